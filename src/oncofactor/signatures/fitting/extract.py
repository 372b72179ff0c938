"""Learn signatures from a cohort with no labels, and recommend how many there are."""

from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from oncofactor.arrays import Floats
from oncofactor.errors import InputError
from oncofactor.notes import logger, noted
from oncofactor.results import Result
from oncofactor.runtime.limits import plan
from oncofactor.runtime.runner import available_threads, run_fits, run_parallel, spawn_seeds
from oncofactor.signatures.channels import check_catalogue, mutation_type_table
from oncofactor.signatures.fitting.assign import Assignment, assign_signatures
from oncofactor.solvers.counts.exposures import fit_exposures
from oncofactor.solvers.counts.nmf import Factorisation, factorise, factorise_afresh
from oncofactor.solvers.matching import cluster_runs, match_components

log = logger(__name__)

MAX_K = 200
MAX_RESTARTS = 1000
MIN_STABILITY = 0.8
MIN_WEAKEST = 0.2
RULE = (
    f"the lowest AIC among the stable values of k, those with a mean silhouette of at least {MIN_STABILITY} "
    f"and no signature below {MIN_WEAKEST}"
)

# No sample is damped below this many mutations for each channel.
_LEAST_CAP = 20
# Channels are weighted as if counts had this dispersion, or the tallest peaks' own noise would become signatures.
_PEAK_DISPERSION = 0.002


class _Cohort(NamedTuple):
    """Counts (samples, channels) and the weight of each sample (samples, 1) and channel (channels,) in the loss."""

    counts: Floats
    sample_weights: Floats
    channel_weights: Floats


class _Solution(NamedTuple):
    """Signatures (k, channels), their 5th and 95th percentiles over restarts (2, k, channels), and silhouettes (k,)."""

    signatures: Floats
    spread: Floats
    stability: Floats


@dataclass(frozen=True, repr=False, eq=False)
class Extraction(Result, report="extraction_report"):
    """Signatures learnt from a cohort.

    Attributes:
        k: The recommended number of signatures.
        ranks: For each k tried, `stability`, `min_stability`, `deviance`, `aic`, `stable` and `verdict`.
        solutions: The signatures by channels for each k.
        stability: The silhouette of each recommended signature; NaN with one restart.
        spread: The 5th and 95th percentiles of the recommended signatures over the restarts.
        assignment: The recommended signatures fitted to each sample.
        n_damped: The hypermutated samples that were given less weight.
    """

    k: int
    ranks: pd.DataFrame
    solutions: dict[int, pd.DataFrame]
    stability: "pd.Series[float]"
    spread: tuple[pd.DataFrame, pd.DataFrame]
    assignment: Assignment
    n_damped: int

    @property
    def signatures(self) -> pd.DataFrame:
        """The recommended signatures by channels; each sums to 1."""
        return self.solutions[self.k]

    @property
    def exposures(self) -> pd.DataFrame:
        """Samples by the recommended signatures, in mutations."""
        return self.assignment.exposures

    @property
    def near_ties(self) -> list[int]:
        """Other values of k that the data would also bear."""
        return [int(k) for k in self.ranks.index[self.ranks["verdict"] == "near tie"]]

    def tables(self) -> dict[str, pd.DataFrame]:
        by_k = pd.concat([table.add_prefix(f"k{k}_", axis=0) for k, table in self.solutions.items()])
        return {
            "signatures": mutation_type_table(self.signatures),
            "exposures": self.exposures,
            "ranks": self.ranks,
            "stability": self.assignment.prevalence().assign(stability=self.stability),
            "fit": self.assignment.fit.drop(columns="assay"),
            "signatures_by_k": mutation_type_table(by_k),
        }

    def headline(self) -> dict[str, Any]:
        fit = self.assignment.headline()
        return {
            "k": self.k,
            "rule": RULE,
            "near_ties": self.near_ties,
            "stability": None if self.stability.isna().any() else float(self.stability.mean()),
            "n_damped": self.n_damped,
            **{key: fit[key] for key in ("n_samples", "median_cosine", "n_unexplained")},
        }

    def describe(self) -> str:
        headline = self.headline()
        stability = "unavailable with one restart" if headline["stability"] is None else f"{headline['stability']:.2f}"
        found = (
            f"Extracted {self.k} signature{'s' * (self.k > 1)} from {headline['n_samples']:,} samples: "
            f"stability {stability}, median cosine to the fit {headline['median_cosine']:.3f}."
        )
        if len(self.ranks) == 1:
            return found
        ties = ", ".join(map(str, self.near_ties)) or "none"
        return f"{found}\nRecommended k = {self.k}, by {RULE}. Near ties: {ties}."


@noted
def extract_signatures(
    counts: pd.DataFrame, ks: int | Iterable[int] = range(2, 11), *, n_restarts: int = 20, seed: int = 0
) -> Extraction:
    """Learn signatures by Poisson NMF for each k, and recommend one k.

    Args:
        counts: Samples by channels, whole numbers, all from one assay.
        ks: The numbers of signatures to try. The solution for one k does not depend on the others.
        n_restarts: Fits for each k, each to counts drawn afresh around the observed ones.
        seed: Sets the draws and the starts.
    """
    counts = check_catalogue(counts, counts=True)
    channels = counts.columns.sort_values()
    cohort = _weigh(counts[channels].to_numpy())
    ranks = _check_ranks(ks, *cohort.counts.shape)
    if not 1 <= n_restarts <= MAX_RESTARTS:
        raise InputError(f"{n_restarts} restarts were asked for. Give 1 to {MAX_RESTARTS:,}.")
    plan(
        "Extraction",
        seconds=cohort.counts.size * (n_restarts + 1) * sum(k + 5 for k in ranks) * 1.5e-7,
        memory=cohort.counts.nbytes * (8 + 4 * available_threads()) + 8 * n_restarts * sum(ranks) * len(channels),
    )
    tasks = [(k, each) for k in ranks for each in spawn_seeds(seed, n_restarts)]
    fits = run_fits(_fit_resample, cohort, tasks, returns=Factorisation, label="restarts")
    batches = [fits[first : first + n_restarts] for first in range(0, len(fits), n_restarts)]
    solutions = dict(zip(ranks, run_parallel(lambda batch: _combine(cohort, batch), batches), strict=True))
    table = _judge_ranks(cohort.counts, solutions)
    k = int(table.index[table["verdict"] == "recommended"][0])

    def labelled(signatures: Floats) -> pd.DataFrame:
        return pd.DataFrame(signatures, _names(len(signatures)), channels)[counts.columns]

    chosen = solutions[k]
    return Extraction(
        k=k,
        ranks=table,
        solutions={rank: labelled(solution.signatures) for rank, solution in solutions.items()},
        stability=pd.Series(chosen.stability, _names(k), name="stability"),
        spread=(labelled(chosen.spread[0]), labelled(chosen.spread[1])),
        assignment=assign_signatures(counts, labelled(chosen.signatures), flat_prior=True),
        n_damped=int((cohort.sample_weights < 1).sum()),
    )


def _weigh(counts: Floats) -> _Cohort:
    """Drop empty samples, put the rest in an order of their own, and damp hypermutators and the tallest peaks."""
    counts = counts[counts.any(axis=1)]
    if len(counts) < 2:
        raise InputError("Extraction needs a cohort, and under two samples have mutations. Use `signatures assign`.")
    counts = np.ascontiguousarray(counts[np.lexsort(counts.T)])
    totals = counts.sum(axis=1, keepdims=True)
    lower, upper = np.quantile(totals, [0.25, 0.75], method="lower")
    sample_weights = np.minimum(max(upper + 1.5 * (upper - lower), _LEAST_CAP * counts.shape[1]) / totals, 1)
    damped = counts * sample_weights
    spectrum = damped.sum(axis=0)
    weights = 1 / (1 + _PEAK_DISPERSION * (damped**2).sum(axis=0) / (spectrum + 1))
    return _Cohort(counts, sample_weights, weights / np.average(weights, weights=spectrum))


def _check_ranks(ks: int | Iterable[int], n_samples: int, n_channels: int) -> list[int]:
    asked: list[Any] = list(ks) if isinstance(ks, Iterable) else [ks]
    if not asked or not all(isinstance(k, int | np.integer) and k >= 1 for k in asked):
        raise InputError(f"k is {ks!r}. Give one or more whole numbers from 1 up.")
    most = min(n_samples, n_channels, MAX_K)
    ranks = sorted({int(k) for k in asked if k <= most})
    limit = (
        f"At most {most} signatures can be learnt from {n_samples:,} samples with mutations in {n_channels} channels"
    )
    if not ranks:
        raise InputError(f"{limit}. Give a smaller k.")
    if max(asked) > most:
        log.warning("%s, so larger values of k were not tried.", limit)
    return ranks


def _fit_resample(cohort: _Cohort, task: tuple[int, int]) -> Factorisation:
    k, rng = task[0], np.random.default_rng(task[1])
    return factorise_afresh(rng.poisson(cohort.counts) * cohort.sample_weights * cohort.channel_weights, k, rng)


def _combine(cohort: _Cohort, fits: list[Factorisation]) -> _Solution:
    """Cluster the restarts, then refine their centroids on the observed counts, which have half the noise."""

    def unweighted(signatures: Floats) -> Floats:
        spectra = signatures / cohort.channel_weights
        return spectra / spectra.sum(axis=-1, keepdims=True)

    weighted = np.array([fit.signatures for fit in fits])
    runs = unweighted(weighted)
    clustering = cluster_runs(runs, start=int(np.argmin([fit.loss for fit in fits])))
    aligned = np.arange(len(fits))[:, None], clustering.order
    final = factorise(cohort.counts * cohort.sample_weights * cohort.channel_weights, weighted[aligned].mean(axis=0))
    signatures = unweighted(final.signatures)[np.argsort(-final.mutations, kind="stable")]
    clusters = match_components(clustering.centroids, signatures).rows
    spread = np.quantile(runs[aligned], [0.05, 0.95], axis=0)
    return _Solution(signatures, spread[:, clusters], clustering.cluster_stability[clusters].astype(np.float64))


def _judge_ranks(counts: Floats, solutions: dict[int, _Solution]) -> pd.DataFrame:
    """Score each k and give the verdicts. One set of dispersions, from the largest k, makes deviances comparable."""
    dispersion = fit_exposures(counts, solutions[max(solutions)].signatures, dispersion=None).dispersion
    table = pd.DataFrame(
        [
            (stability.mean(), stability.min(), fit_exposures(counts, signatures, dispersion=dispersion).deviance.sum())
            for signatures, _, stability in solutions.values()
        ],
        pd.Index(solutions, name="k"),
        ["stability", "min_stability", "deviance"],
    )
    price = 2 * sum(counts.shape)
    table["aic"] = table["deviance"] + price * table.index
    table["stable"] = ~((table["stability"] < MIN_STABILITY) | (table["min_stability"] < MIN_WEAKEST))
    k = table["aic"][table["stable"]].idxmin() if table["stable"].any() else table["stability"].idxmax()
    excess = table["aic"] - table.at[k, "aic"]
    # Noise alone repays about half of a signature's price, so a tie has to be closer than that.
    ties = (table["stable"] & (excess < price / 4)) | ((table["stability"] >= MIN_STABILITY - 0.1) & (excess < 0))
    table["verdict"] = np.select([table.index == k, ties], ["recommended", "near tie"], "")
    _note_doubts(table, k)
    return table


def _note_doubts(table: pd.DataFrame, k: int) -> None:
    if table["stability"].isna().any():
        log.info("With one restart there is no measure of stability, so k is judged by AIC alone.")
    elif not table["stable"].any():
        log.warning("No k gives stable signatures; k = %d is the least unstable. Try a smaller k or more samples.", k)
    if len(table) > 1 and k == table.index[-1]:
        log.warning("The recommended k is the largest that was tried. Try larger values too.")
    elif len(table) > 1 and k == table.index[0] > 1:
        log.info("The recommended k is the smallest that was tried. Try smaller values too.")


def _names(k: int) -> pd.Index:
    """Letters, not numbers, so that no new signature can be taken for one of COSMIC's."""
    letters = [first + second for first in ("", *ascii_uppercase) for second in ascii_uppercase]
    return pd.Index([f"Signature_{letter}" for letter in letters[:k]], name="signature")
