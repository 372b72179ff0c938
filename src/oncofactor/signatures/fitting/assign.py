"""Assign each sample's mutations to known signatures."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from oncofactor.arrays import Floats
from oncofactor.errors import InputError, examples
from oncofactor.notes import logger, noted
from oncofactor.results import Result
from oncofactor.runtime.limits import plan
from oncofactor.signatures.assay import Assay, sample_assays
from oncofactor.signatures.channels import check_catalogue, mutation_type_table
from oncofactor.signatures.fitting.reference import (
    assay_of_reference,
    check_signatures,
    choose_signatures,
    prior_by_name,
    reference_for_assay,
)
from oncofactor.solvers.counts.bootstrap import Intervals, bootstrap_intervals
from oncofactor.solvers.counts.selection import Selection, select_signatures, share_out
from oncofactor.solvers.matching import paired_cosines

log = logger(__name__)

UNEXPLAINED = "unexplained"
MIN_COSINE = 0.95
FEW_MUTATIONS = 50
MAX_SIGNATURES = 500
# A signature this probable is listed, and takes part in the intervals, even if it is not assigned.
_POSSIBLE = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class Assignment(Result, report="assignment_report"):
    """Known signatures fitted to samples.

    Attributes:
        exposures: Samples by signatures, in mutations; exactly 0 where a signature is not assigned.
        probabilities: Samples by signatures: the probability that each is active.
        fit: For each sample, `n_mutations`, `assay`, `n_signatures`, `cosine`, `dispersion` and `flag`.
        signatures: The signatures offered, by channels, before any correction.
        counts: The samples by channels.
        reconstruction: What the exposures predict for `counts`.
        intervals: Bootstrap 95% intervals, laid out like `exposures`, if they were asked for.
    """

    exposures: pd.DataFrame
    probabilities: pd.DataFrame
    fit: pd.DataFrame
    signatures: pd.DataFrame
    counts: pd.DataFrame
    reconstruction: pd.DataFrame
    intervals: Intervals | None

    def activities(self) -> pd.DataFrame:
        """One row for each sample and signature that is assigned or possible, largest first within a sample."""
        exposures, probabilities = self.exposures.to_numpy(), self.probabilities.to_numpy()
        rows, columns = np.nonzero((exposures > 0) | (probabilities >= _POSSIBLE))
        order = np.lexsort((-probabilities[rows, columns], -exposures[rows, columns], rows))
        cells = rows[order], columns[order]
        table = pd.DataFrame(
            {
                "sample": self.exposures.index[cells[0]],
                "signature": self.exposures.columns[cells[1]],
                "exposure": exposures[cells],
                "share": exposures[cells] / exposures.sum(axis=1)[cells[0]],
                "probability": probabilities[cells],
            }
        )
        if self.intervals is not None:
            table["low"], table["high"] = self.intervals.low[cells], self.intervals.high[cells]
        return table

    def prevalence(self) -> pd.DataFrame:
        """For each signature, the samples that have it, its mutations, and its median share in those samples."""
        shares = self.exposures.div(self.exposures.sum(axis=1), axis=0)
        return pd.DataFrame(
            {
                "n_samples": (self.exposures > 0).sum(),
                "mutations": self.exposures.sum(),
                "median_share": shares.where(shares > 0).median(),
            }
        ).rename_axis("signature")

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "exposures": self.exposures,
            "fit": self.fit,
            "activities": self.activities(),
            "signatures": mutation_type_table(self.signatures),
        }

    def headline(self) -> dict[str, Any]:
        cosines = self.fit["cosine"].dropna()
        return {
            "n_samples": len(self.fit),
            "n_signatures": int((self.exposures > 0).any().sum()),
            "median_cosine": float(cosines.median()) if len(cosines) else None,
            "n_unexplained": int((self.fit["flag"] == UNEXPLAINED).sum()),
            "assays": {str(assay): int(n) for assay, n in self.fit["assay"].value_counts().items()},
        }

    def describe(self) -> str:
        headline = self.headline()
        if headline["median_cosine"] is None:
            return "No mutations could be assigned."
        commonest = self.prevalence().query("n_samples > 0").nlargest(5, ["n_samples", "mutations"])["n_samples"]
        return (
            f"Found {headline['n_signatures']} of {len(self.signatures)} signatures in {len(self.fit):,} "
            f"sample{'s' * (len(self.fit) > 1)}; commonest: "
            f"{', '.join(f'{name} ({n:,})' for name, n in commonest.items())}.\n"
            f"Median cosine to the fit {headline['median_cosine']:.3f}; {headline['n_unexplained']:,} not explained."
        )


@noted
def assign_signatures(
    counts: pd.DataFrame,
    reference: pd.DataFrame,
    *,
    only: Iterable[str] | None = None,
    exclude: Iterable[str] | None = None,
    assay: "Assay | None" = None,
    reference_assay: str | None = None,
    flat_prior: bool = False,
    intervals: bool = False,
    seed: int = 0,
) -> Assignment:
    """Find the few reference signatures that each sample's counts support, and the mutations due to each.

    Every sample is fitted alone, with its own dispersion, so the rest of the batch changes nothing.

    Args:
        counts: Samples by channels, whole numbers.
        reference: Signatures by channels. Channels are matched by name.
        only: The signatures to offer; all by default.
        exclude: Signatures not to offer.
        assay: `genome` or `exome`, for all samples or by sample. By default that of the reference.
        reference_assay: What the reference describes. By default `genome`, unless its file's name says exome.
        flat_prior: Treat all signatures alike, instead of favouring those that are common in human tumours.
        intervals: Add bootstrap 95% intervals.
        seed: Sets the bootstrap's draws; nothing else is random.
    """
    signatures = choose_signatures(check_signatures(reference), only, exclude)
    if len(signatures) > MAX_SIGNATURES:
        raise InputError(f"The reference has {len(signatures):,} signatures. Choose at most {MAX_SIGNATURES}.")
    counts = check_catalogue(counts, signatures.columns, counts=True).rename_axis(index="sample")
    source = assay_of_reference(reference, reference_assay)
    assays = sample_assays(source if assay is None else assay, counts.index)
    plan(
        "Assignment",
        seconds=counts.size * (len(signatures) * 5e-7 + intervals * 5e-5),
        memory=8 * len(counts) * (6 * counts.shape[1] + 8 * len(signatures)),
    )
    prior = () if flat_prior else prior_by_name(signatures.index)
    observed = counts.to_numpy()
    exposures, probabilities, low, high = np.zeros((4, len(counts), len(signatures)))
    expected, dispersion = np.zeros(counts.shape), np.zeros(len(counts))
    for name in assays.unique():
        rows, profiles = (assays == name).to_numpy(), reference_for_assay(signatures, source, name).to_numpy()
        selection = select_signatures(observed[rows], profiles, *prior)
        exposures[rows], probabilities[rows], dispersion[rows] = selection
        # Unlike BLAS, einsum rounds a row the same way in any batch.
        expected[rows] = np.einsum("ik,kc->ic", selection.exposures, np.ascontiguousarray(profiles))
        if intervals:
            low[rows], high[rows] = _bootstrap(observed[rows], profiles, selection, seed)
    fit = pd.DataFrame(
        {
            "n_mutations": np.rint(observed.sum(axis=1)).astype(np.int64),
            "assay": assays,
            "n_signatures": (exposures > 0).sum(axis=1),
            "cosine": np.where(observed.any(axis=1), paired_cosines(np.ascontiguousarray(observed), expected), np.nan),
            "dispersion": dispersion,
            "flag": _flags(observed, expected),
        }
    )
    _note_flags(fit["flag"])
    names = signatures.index.rename(None)
    return Assignment(
        exposures=pd.DataFrame(exposures, counts.index, names),
        probabilities=pd.DataFrame(probabilities, counts.index, names),
        fit=fit,
        signatures=signatures,
        counts=counts,
        reconstruction=pd.DataFrame(expected, counts.index, counts.columns),
        intervals=Intervals(low, high) if intervals else None,
    )


def _bootstrap(counts: Floats, signatures: Floats, selection: Selection, seed: int) -> Intervals:
    """Refit every possible signature, so that doubt over which are active widens the intervals."""
    possible = (selection.exposures > 0) | (selection.probabilities >= _POSSIBLE)

    def estimate(resamples: Floats, row: int) -> Floats:
        return share_out(resamples, signatures, possible[row])

    low, high = bootstrap_intervals(counts, estimate, dispersion=selection.dispersion, seed=seed)
    return Intervals(np.minimum(low, selection.exposures), np.maximum(high, selection.exposures))


def _flags(observed: Floats, expected: Floats) -> Any:
    """A sample is unexplained if its residual is too large even after the most that sampling could add to it."""
    totals = observed.sum(axis=1)
    noise = totals + 4 * np.sqrt((2 * expected**2 + expected).sum(axis=1))
    misfit = ((observed - expected) ** 2).sum(axis=1) - noise
    unexplained = (misfit > (1 - MIN_COSINE**2) * (observed**2).sum(axis=1)) | ~expected.any(axis=1)
    return np.select(
        [totals == 0, unexplained, totals < FEW_MUTATIONS], ["no mutations", UNEXPLAINED, "few mutations"], "ok"
    )


def _note_flags(flags: "pd.Series[str]") -> None:
    notes = {
        UNEXPLAINED: "The signatures do not explain %s: a process may be missing from them, or the assay may be wrong.",
        "few mutations": f"With under {FEW_MUTATIONS} mutations, the exposures of %s are rough.",
        "no mutations": "There are no mutations, and so no exposures, in %s.",
    }
    for flag, note in notes.items():
        if len(samples := flags.index[flags == flag]):
            log.log(logging.WARNING if flag == UNEXPLAINED else logging.INFO, note, examples(samples, 3))
