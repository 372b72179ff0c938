"""Compare signatures with a reference by cosine."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from oncofactor.errors import InputError
from oncofactor.notes import noted
from oncofactor.results import Result
from oncofactor.signatures.assay import check_assay
from oncofactor.signatures.fitting.reference import assay_of_reference, check_signatures, reference_for_assay
from oncofactor.solvers.matching import cosine_similarity

GOOD_MATCH = 0.9
MAX_SIGNATURES = 2000


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result, report="comparison_report"):
    """Signatures beside a reference.

    Attributes:
        matches: For each signature, its `best_match` and `cosine`, the runner-up, and the closest mixture of two.
        cosines: Signatures by reference signatures.
        signatures: The signatures, by the reference's channels.
        reference: The reference as compared, after any correction.
    """

    matches: pd.DataFrame
    cosines: pd.DataFrame
    signatures: pd.DataFrame
    reference: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"matches": self.matches, "cosines": self.cosines}

    def headline(self) -> dict[str, Any]:
        return {
            "n_matched": int((self.matches["cosine"] >= GOOD_MATCH).sum()),
            "best_matches": {str(name): str(match) for name, match in self.matches["best_match"].items()},
        }

    def describe(self) -> str:
        shown = self.matches.head(12)
        pairs = ", ".join(f"{row.Index}: {row.best_match} ({row.cosine:.2f})" for row in shown.itertuples())
        return (
            f"{self.headline()['n_matched']} of {len(self.matches)} signatures match the reference at a cosine of "
            f"{GOOD_MATCH} or more.\nNearest: {pairs}{', ...' if len(shown) < len(self.matches) else '.'}"
        )


@noted
def compare_signatures(
    signatures: pd.DataFrame, reference: pd.DataFrame, *, assay: str | None = None, reference_assay: str | None = None
) -> Comparison:
    """Give the cosine of every signature to every reference signature, and the best matches.

    Args:
        signatures: Signatures by channels, on any scale. Channels are matched by name.
        reference: Reference signatures by channels.
        assay: What the signatures were learnt from, `genome` or `exome`. The reference is corrected to it.
        reference_assay: What the reference describes. By default `genome`, unless its file's name says exome.
    """
    source = assay_of_reference(reference, reference_assay)
    reference = reference_for_assay(check_signatures(reference), source, check_assay(assay or source))
    signatures = check_signatures(signatures, reference.columns, name="the table of signatures")
    if (most := max(len(signatures), len(reference))) > MAX_SIGNATURES:
        raise InputError(f"{most:,} signatures are over the limit of {MAX_SIGNATURES:,} a side. Compare fewer.")
    cosines = cosine_similarity(signatures.to_numpy(), reference.to_numpy())
    order = np.argsort(-cosines, axis=1, kind="stable")
    ranked = np.take_along_axis(cosines, order, axis=1)
    matches = pd.DataFrame({"best_match": reference.index[order[:, 0]], "cosine": ranked[:, 0]}, signatures.index)
    if len(reference) > 1:
        matches["second_match"], matches["second_cosine"] = reference.index[order[:, 1]], ranked[:, 1]
        matches["mixture"], matches["mixture_cosine"] = _best_mixtures(cosines, order[:, :20], reference)
    return Comparison(
        matches, pd.DataFrame(cosines, signatures.index, reference.index.rename(None)), signatures, reference
    )


def _best_mixtures(cosines: Any, leads: Any, reference: pd.DataFrame) -> tuple[list[str], list[float]]:
    """For each signature, the closest mixture of one of its `leads` with any other reference signature.

    Processes that always act together, such as SBS2 and SBS13, are extracted as one signature that matches neither.
    """
    profiles = reference.to_numpy()
    between, norms = cosine_similarity(profiles, profiles), np.linalg.norm(profiles, axis=1)
    names, reached = [], []
    for row, lead in zip(cosines, leads, strict=True):
        overlap, own = between[lead], row[lead, None]
        weights = np.array([own - overlap * row, row - overlap * own]) / np.maximum(1 - overlap**2, 1e-9)
        squared = np.where((weights > 1e-6).all(axis=0), weights[0] * own + weights[1] * row, 0)
        position, other = np.unravel_index(squared.argmax(), squared.shape)
        if squared[position, other] <= row.max() ** 2 + 1e-6:
            names.append(f"100% {reference.index[lead[0]]}")
            reached.append(row.max())
            continue
        pair = [lead[position], other]
        amounts = weights[:, position, other] / norms[pair]
        shares = pd.Series(amounts / amounts.sum(), reference.index[pair]).sort_values(ascending=False)
        names.append(" + ".join(f"{share:.0%} {name}" for name, share in shares.items()))
        reached.append(min(np.sqrt(squared[position, other]), 1.0))
    return names, reached
