"""Fit whole-genome signatures to tumours that were each sequenced as a genome or an exome."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from oncofactor.arrays import Flags, Floats
from oncofactor.runtime.limits import plan
from oncofactor.signatures.assay import opportunity_ratios
from oncofactor.signatures.channels import SBS96
from oncofactor.solvers.counts.bootstrap import bootstrap_intervals
from oncofactor.solvers.counts.exposures import fit_exposures
from oncofactor.solvers.matching import denoised_cosines
from oncofactor.solvers.supervised.fit import shares

# Roughly the share of a genome's substitutions that an exome finds. Training varies it widely.
EXOME_SHARE = 0.013
RESAMPLES = 100


class TumourFit(NamedTuple):
    """What a model makes of n tumours.

    Attributes:
        signatures: The k fitted, as whole-genome spectra, by channels.
        meanings: The ``process`` and ``description`` of each.
        exposures: (n, k), in mutations.
        calls: n rows of the columns of predictions.tsv but the assay.
        evidence: n rows of what the calls rest on, where there is more to say.
        allowed: (n, k) the signatures that each tumour was fitted with, if not all.
    """

    signatures: pd.DataFrame
    meanings: pd.DataFrame
    exposures: Floats
    calls: pd.DataFrame
    evidence: pd.DataFrame | None = None
    allowed: Flags | None = None


@cache
def exome_ratios() -> Floats:
    """(96,) how much commoner each context is in the exome."""
    return opportunity_ratios(SBS96)


def in_assay(spectra: Floats, exome: bool) -> Floats:
    """(k, 96) whole-genome spectra as frequencies in one assay."""
    return shares(spectra * exome_ratios() if exome else spectra)


def as_genome(counts: Floats, exome: Flags) -> Floats:
    """(n, 96) counts with the exomes' contexts weighted as a genome's. Each row keeps its total."""
    return shares(np.where(exome[:, None], counts / exome_ratios(), counts)) * counts.sum(axis=1, keepdims=True)


def fit_tumours(
    counts: Floats, exome: Flags, signatures: Floats, allowed: Flags | None = None
) -> tuple[Floats, Floats]:
    """(n, k) Poisson exposures, and (n,) deviances. `allowed` (n, k) limits each tumour's signatures."""
    exposures, deviances = np.zeros((len(counts), len(signatures))), np.zeros(len(counts))
    for is_exome in np.unique(exome):
        rows = exome == is_exome
        fit = fit_exposures(
            counts[rows], in_assay(signatures, is_exome), allowed=True if allowed is None else allowed[rows]
        )
        exposures[rows], deviances[rows] = fit.exposures, fit.deviance
    return exposures, deviances


def fit_cosines(counts: Floats, exome: Flags, signatures: Floats, exposures: Floats) -> Floats:
    """(n,) the highest cosine between a tumour's true spectrum and its reconstruction that the counts allow.

    What counting noise could explain is taken off the residual, so few mutations are no sign of a poor fit.
    """
    means = np.empty_like(counts)
    for is_exome in np.unique(exome):
        rows = exome == is_exome
        means[rows] = np.einsum("nk,kc->nc", exposures[rows], in_assay(signatures, is_exome))
    return denoised_cosines(counts, means, margin=2)


def exposure_intervals(counts: pd.DataFrame, exome: Flags, found: TumourFit, seed: int) -> pd.DataFrame:
    """95% bootstrap intervals, as a long table, of each signature and of the total of each process that has several."""
    plan("Bootstrap intervals", seconds=5e-5 * RESAMPLES * len(counts))
    processes, allowed = found.meanings["process"], found.allowed
    several = processes[processes.duplicated()].unique()
    sums = np.column_stack([np.eye(len(processes)), *((processes == process).to_numpy() for process in several)])
    spectra = [in_assay(found.signatures.to_numpy(), is_exome) for is_exome in (False, True)]

    def estimate(resamples: Floats, row: int) -> Floats:
        fit = fit_exposures(resamples, spectra[int(exome[row])], allowed=True if allowed is None else allowed[row])
        return fit.exposures @ sums

    low, high = bootstrap_intervals(counts.to_numpy(), estimate, n_resamples=RESAMPLES, seed=seed)
    point = np.einsum("nk,kj->nj", found.exposures, sums)
    names = [*found.signatures.index, *(total_name(process) for process in several)]
    index = pd.MultiIndex.from_product([counts.index, names], names=["sample", "signature"])
    ends = {"exposure": point, "low": np.minimum(low, point), "high": np.maximum(high, point)}
    return pd.DataFrame({name: values.ravel() for name, values in ends.items()}, index).reset_index()


def total_name(process: str) -> str:
    """What the sum of a process's signatures is called among the intervals."""
    return f"{process} (total)"
