"""The terms whose weighted sum is a tumour's log odds of a deficiency.

Training and prediction share these functions. No sum goes through BLAS, so a tumour gets the same bits in any batch.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from oncofactor.arrays import Flags, Floats
from oncofactor.runtime.jit import kernel
from oncofactor.signatures.channels import ID83, SBS96
from oncofactor.signatures.tumours.fitting import EXOME_SHARE, exome_ratios, in_assay
from oncofactor.solvers.supervised.fit import shares


class Tumours(NamedTuple):
    """The small variants of n tumours.

    Attributes:
        counts: (n, 96) substitutions.
        indels: (n, 83), with zeros where none are known.
        exome: Whether each has the contexts of coding sequence, as a panel does too.
        coverage: The share of a whole genome's mutations that each could show.
    """

    counts: Floats
    indels: Floats
    exome: Flags
    coverage: Floats

    @classmethod
    def of(cls, counts: Floats, indels: Floats, exome: Flags) -> "Tumours":
        """Genomes and exomes."""
        return cls(counts, indels, exome, np.where(exome, EXOME_SHARE, 1))

    @classmethod
    def join(cls, parts: "Iterable[Tumours]") -> "Tumours":
        """One set after another."""
        return cls(*(np.concatenate(fields) for fields in zip(*parts, strict=True)))

    def take(self, rows: slice | np.ndarray) -> "Tumours":
        """Some of the tumours."""
        return Tumours(self.counts[rows], self.indels[rows], self.exome[rows], self.coverage[rows])


def _indel_channels(pattern: str) -> Flags:
    return np.asarray(pd.Index(ID83).str.fullmatch(pattern), dtype=bool)


# Polymerase slippage: a unit lost from a run of five or more bases, or of four or more longer units.
REPEAT_DELETIONS = _indel_channels(r"1:Del:.:[45]|.:Del:R:[345]")
REPEAT_INDELS = REPEAT_DELETIONS | _indel_channels(r"1:Ins:.:5")
# End joining: three or more bases lost between microhomologies of two or more.
MICROHOMOLOGY_DELETIONS = _indel_channels(r"[345]:Del:M:[2-5]")


class _Pathway(NamedTuple):
    """What is typical of a deficiency.

    Attributes:
        burdens: Substitutions in a genome: the low end for a deficient tumour, and where more stop adding evidence.
        indels: The typical indels.
        among: The indels that they are a share of.
        pivot: The share that favours neither state.
        many: The number in an exome, and in a genome, from which their count begins to matter.
    """

    burdens: tuple[float, float]
    indels: Flags
    among: Flags
    pivot: float
    many: tuple[float, float]


PATHWAYS = {
    "MMRd": _Pathway((15_000, 60_000), REPEAT_DELETIONS, np.ones(len(ID83), dtype=bool), 0.5, (15, 2000)),
    "HRd": _Pathway((5_000, 15_000), MICROHOMOLOGY_DELETIONS, ~REPEAT_INDELS, 0.2, (2, 100)),
}

# Tumours differ from their references by more than counting noise: no spectrum counts for more than so many mutations.
_MOST_MUTATIONS = 100
# The numbers of substitutions and indels at which shares are half trusted.
_HALF_TRUST, _HALF_TRUST_INDELS = 300, 20
_PRIOR_INDELS = 4
# Any hypermutated tumour has some indels of every kind.
_INDELS_PER_SUBSTITUTION = 0.005


def reference_likelihoods(tumours: Tumours, references: Floats) -> Floats:
    """(n, references) tempered likelihoods of each spectrum, relative to that of the best reference."""
    tempered = tumours.counts / (1 + tumours.counts.sum(axis=1, keepdims=True) / _MOST_MUTATIONS)
    logs = np.empty((len(tempered), len(references)))
    for is_exome in np.unique(tumours.exome):
        rows = tumours.exome == is_exome
        _log_likelihoods(tempered, np.log(in_assay(references, is_exome) + 1e-300).T.copy(), rows, logs)
    logs -= logs.max(axis=1, keepdims=True)
    return np.exp(logs, out=logs)


@kernel
def _log_likelihoods(counts: Floats, logs: Floats, chosen: Flags, found: Floats) -> None:
    """Fill the chosen rows with ``counts @ logs``. Most channels of an exome are empty."""
    for row in np.flatnonzero(chosen):
        found[row] = 0
        for channel in np.flatnonzero(counts[row]):
            count = counts[row, channel]
            for reference in range(logs.shape[1]):
                found[row, reference] += count * logs[channel, reference]


def resemblance(likelihoods: Floats, labels: pd.DataFrame, status: str) -> Floats:
    """(n,) the log likelihood ratio of the deficient references to the proficient ones, with its tails drawn in."""
    sizes = labels["size"].to_numpy(np.float64)
    priors = shares([sizes * (labels[status].to_numpy() == state) for state in (1, 0)])
    deficient, proficient = np.log(np.einsum("nr,sr->sn", likelihoods, priors) + 1e-30)
    return 3 * np.arcsinh((deficient - proficient) / 3)


def spectrum_terms(tumours: Tumours, alike: Floats, exposures: Floats, signatures: Floats, repair: Flags) -> Floats:
    """(n, 4 + k): `SPECTRUM_TERMS`, then the root of each signature's share, which counts for more with more mutations.

    `alike` is the `resemblance`, and `repair` (k,) marks the signatures of the deficiency.
    """
    totals = tumours.counts.sum(axis=1)
    trust = totals / (totals + _HALF_TRUST)
    in_genome = shares(
        np.where(tumours.exome[:, None], exposures / (signatures * exome_ratios()).sum(axis=1), exposures)
    )
    repair_share = np.ascontiguousarray(in_genome[:, repair]).sum(axis=1)
    return np.column_stack(
        [alike, alike * trust, 10 * repair_share * trust, trust, np.sqrt(in_genome) * trust[:, None]]
    )


def burden_terms(tumours: Tumours, status: str) -> Floats:
    """(n, 2): `BURDEN_TERMS`. The first is never above 0, and is 0 at the burdens of deficient tumours."""
    low, high = PATHWAYS[status].burdens
    burden = np.log((tumours.counts.sum(axis=1) + 1) / tumours.coverage / low)
    return np.column_stack([np.minimum(burden, 0), np.clip(burden, 0, np.log(high / low))])


def is_hypermutated(tumours: Tumours) -> Flags:
    """(n,) whether the substitutions are twice as many as the fewest of an MMR-deficient tumour."""
    return np.asarray(tumours.counts.sum(axis=1) >= 2 * PATHWAYS["MMRd"].burdens[0] * tumours.coverage)


def count_indels(indels: Floats, channels: Flags) -> Floats:
    """(n,) the indels of some kinds."""
    return indels[:, channels].sum(axis=1)


def indel_terms(tumours: Tumours, status: str, log_odds: Floats) -> Floats:
    """(n, 4): `INDEL_TERMS`, given the `log_odds` from substitutions.

    Every term is 0 for a tumour without indels, and nothing here grows as indels get fewer: a caller that finds
    few gives weak evidence, not evidence of proficiency.
    """
    pathway = PATHWAYS[status]
    typical, total = count_indels(tumours.indels, pathway.indels), count_indels(tumours.indels, pathway.among)
    odds = np.log1p(typical / (_PRIOR_INDELS * pathway.pivot)) - np.log1p(
        (total - typical) / (_PRIOR_INDELS * (1 - pathway.pivot))
    )
    odds = np.clip(odds, -2.5, 2.5)
    trust = total / (total + _HALF_TRUST_INDELS)
    usual = np.where(tumours.exome, *pathway.many) + _INDELS_PER_SUBSTITUTION * tumours.counts.sum(axis=1)
    count = np.log(np.clip(typical / usual, 1, 10))
    return np.column_stack([odds, odds * trust, count, log_odds * trust])


@cache
def substitution_channels(pattern: str) -> Floats:
    """(96,) 1 for the channels that match, else 0."""
    return np.asarray(pd.Index(SBS96).str.fullmatch(pattern), dtype=np.float64)


# Oxidation and tobacco also make C>A before T, but as much before A, which a failed proofreader does not.
POLE_CONTRAST = substitution_channels(r"[AGT]\[C>A\]T|T\[T>G\]T") - substitution_channels(r"[AGT]\[C>A\]A")
POLE_EXCESS = 0.08
_POLE_MUTATIONS = 100


def looks_like_pole(tumours: Tumours) -> Flags:
    """(n,) whether the marks of a POLE proofreading defect are in clear excess, with or without MMR deficiency."""
    totals = tumours.counts.sum(axis=1)
    spectra = _as_exomes(tumours)
    excess, marked = (spectra * POLE_CONTRAST).sum(axis=1), (spectra * np.abs(POLE_CONTRAST)).sum(axis=1)
    return (totals >= _POLE_MUTATIONS) & (excess - 2 * np.sqrt(marked / np.maximum(totals, 1)) >= POLE_EXCESS)


def pole_leads(tumours: Tumours) -> Flags:
    """(n,) whether C>A in TCT is common. It is rare in a POLE tumour that lost mismatch repair early."""
    return _as_exomes(tumours)[:, SBS96.index("T[C>A]T")] >= 0.05


def _as_exomes(tumours: Tumours) -> Floats:
    return shares(np.where(tumours.exome[:, None], tumours.counts, tumours.counts * exome_ratios()))
