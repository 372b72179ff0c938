"""The result of fitting known signatures."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from oncofactor.errors import counted
from oncofactor.results import Result
from oncofactor.signatures.channels import mutation_type_table
from oncofactor.signatures.fitting.causes import ARTEFACT, THERAPY, known_causes, proposed_causes
from oncofactor.signatures.fitting.inputs import unit_of
from oncofactor.solvers.counts.bootstrap import Intervals

UNEXPLAINED, UNCLEAR, FEW, EMPTY = "unexplained", "assay unclear", "few mutations", "no mutations"
# A signature this probable is listed, and takes part in the intervals, even if it is not assigned.
POSSIBLE = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class Assignment(Result, report="assignment_report"):
    """Known signatures fitted to samples.

    Attributes
    ----------
    exposures : DataFrame
        Samples by signatures, in mutations; exactly 0 where a signature is not assigned.
    probabilities : DataFrame
        Samples by signatures: the probability that each is active. It is assigned from 0.5, or SBS3 from less.
    fit : DataFrame
        For each sample, `n_mutations`, `assay`, `n_signatures`, `cosine`, `dispersion`, `flag`, and any `tissue`.
    signatures : DataFrame
        The signatures offered, by channels, before any correction.
    counts, reconstruction : DataFrame
        The samples by channels, and what the exposures predict for them.
    intervals : tuple of array or None
        The `low` and `high` ends of bootstrap 95% intervals, laid out like `exposures`, if they were asked for.
    mutations : DataFrame or None
        If the mutations themselves were given: for each, its likeliest `signature`, that one's `probability`, and the
        probability of every signature found.
    source : str
        The assay that `signatures` describe.
    """

    exposures: pd.DataFrame
    probabilities: pd.DataFrame
    fit: pd.DataFrame
    signatures: pd.DataFrame
    counts: pd.DataFrame
    reconstruction: pd.DataFrame
    intervals: Intervals | None
    mutations: pd.DataFrame | None = None
    source: str = "genome"

    def activities(self) -> pd.DataFrame:
        """One row for each sample and signature that is assigned or possible, largest first within a sample."""
        exposures, probabilities = self.exposures.to_numpy(), self.probabilities.to_numpy()
        rows, columns = np.nonzero((exposures > 0) | (probabilities >= POSSIBLE))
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
        return table.join(self.causes(), on="signature")

    def causes(self) -> pd.DataFrame:
        """Each signature's proposed `cause` and `group`; no columns unless some have COSMIC's names."""
        return known_causes(self.signatures.index)

    def prevalence(self) -> pd.DataFrame:
        """For each signature, the samples that have it, its mutations, its median share in them, and its cause.

        The commonest come first.
        """
        shares = self.exposures.div(self.exposures.sum(axis=1), axis=0)
        table = pd.DataFrame(
            {
                "n_samples": (self.exposures > 0).sum(),
                "mutations": self.exposures.sum(),
                "median_share": shares.where(shares > 0).median(),
            }
        )
        return (
            table.join(self.causes()).rename_axis("signature").sort_values(["n_samples", "mutations"], ascending=False)
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "exposures": self.exposures,
            "fit": self.fit,
            "activities": self.activities(),
            "signatures": mutation_type_table(self.signatures),
            "prevalence": self.prevalence(),
        } | ({} if self.mutations is None else {"mutations": self.mutations})

    def headline(self) -> dict[str, Any]:
        cosines = self.fit["cosine"].dropna()
        return {
            "n_samples": len(cosines),
            "n_empty": len(self.fit) - len(cosines),
            "n_signatures": int((self.exposures > 0).any().sum()),
            "median_cosine": float(cosines.median()) if len(cosines) else None,
            "n_unexplained": int((self.fit["flag"] == UNEXPLAINED).sum()),
            "assays": dict(Counter(self.fit.get("assay", ()))),
        }

    def describe(self) -> str:
        headline = self.headline()
        if headline["median_cosine"] is None:
            return f"No {unit_of(self.counts.columns)} could be assigned."
        found = self.prevalence().query("n_samples > 0")
        commonest, groups = found["n_samples"].head(5), proposed_causes(found.index)["group"]
        marked = "".join(
            f"\n{words}: {', '.join(map(str, names[:8]))}{', ...' if len(names) > 8 else '.'}"
            for group, words in ((THERAPY, "Left by therapy"), (ARTEFACT, "Likely artefacts"))
            if len(names := groups.index[groups == group])
        )
        return (
            f"Found {headline['n_signatures']} of {len(self.signatures)} signatures in "
            f"{counted(headline['n_samples'], 'sample')}; commonest: "
            f"{', '.join(f'{name} ({n:,})' for name, n in commonest.items())}.\n"
            f"Median cosine to the fit {headline['median_cosine']:.3f}; {headline['n_unexplained']:,} not explained."
            f"{marked}"
        )
