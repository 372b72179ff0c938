"""Cuts, log-rank tests and Cox models of many genes against one outcome, whose patients are latest first."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from oncofactor.arrays import Floats
from oncofactor.errors import InputError
from oncofactor.notes import logger
from oncofactor.runtime.runner import run_parallel
from oncofactor.stats import cox, cuts
from oncofactor.stats.fdr import fdr
from oncofactor.stats.intervals import Z_95

log = logger(__name__)


FEWEST_PATIENTS = 4
LOPSIDED = 0.25  # With a smaller share than this in one group, the chi-squared tail is too thin.
VALUES_PER_TASK = 100_000


class _Study(NamedTuple):
    """What all genes share. Patients are in order of decreasing time."""

    time: Floats
    event: Floats
    adjusted: NDArray[np.bool_]  # The patients who have every covariate.
    covariates: Floats  # (adjusted patients, terms), standardised
    start: Floats  # Coefficients to start each adjusted fit from.


def screen_genes(values: Floats, outcomes: pd.DataFrame, design: pd.DataFrame, cut: str, seed: int) -> dict[str, Any]:
    """The columns of the survival table for `values` (genes, patients), with the covariates in `design`."""
    study = _make_study(outcomes, design)
    size = max(VALUES_PER_TASK // len(outcomes), 16)
    blocks = run_parallel(partial(_test_block, study, cut), np.split(values, range(size, len(values), size)))
    columns: dict[str, Any] = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    allowed = columns.pop("allowed")
    if (permuted := allowed.any(axis=1)).any():
        present, statistics = ~np.isnan(values)[permuted], columns["statistic"][permuted]
        columns["p"][permuted] = cuts.permutation_p(
            study.time, study.event, present, allowed[permuted], statistics, seed
        )
    columns["q"], columns["cox_q"] = fdr(columns["p"]), fdr(columns["cox_p"])
    columns["test"] = np.where(np.isnan(columns["p"]), "none", np.where(permuted, "permutation", "chi-squared"))
    first = ["cut", "n_low", "n_high", "hazard_ratio", "p", "q"]
    return {name: columns[name] for name in [*first, *columns]}


def fit_terms(outcomes: pd.DataFrame, design: pd.DataFrame, values: Floats) -> pd.DataFrame:
    """One Cox model in full: the hazard ratio per standard deviation of `values`, and per unit of each covariate."""
    terms = np.vstack([_standardise(values[None]), design.to_numpy().T])
    kept = np.asarray(~np.isnan(terms).any(axis=0))
    scales = np.append(1.0, terms[1:, kept].std(axis=1))
    scaled = (terms - terms[:, kept].mean(axis=1, keepdims=True)) / np.where(scales > 0, scales, 1.0)[:, None]
    time, event = (np.array(outcomes[name], dtype=np.float64) for name in ("time", "event"))
    fits = []
    for term in range(len(terms)):  # The solver gives the error of the last term only.
        others = np.ascontiguousarray(np.delete(scaled, term, axis=0)[:, kept].T)
        fits.append(
            _fit(_Study(time, event, kept, others, np.zeros(len(terms))), scaled[[term]])[0, -2:] / scales[term]
        )
    ratios, p = _hazard_ratios("hazard_ratio", np.array(fits))
    return pd.DataFrame({"term": ["expression, per standard deviation", *design.columns], **ratios, "p": p})


def _make_study(outcomes: pd.DataFrame, design: pd.DataFrame) -> _Study:
    time, event = (np.array(outcomes[name], dtype=np.float64) for name in ("time", "event"))
    adjusted = design.notna().all(axis=1).to_numpy()
    if event[adjusted].sum() <= design.shape[1]:
        raise InputError(
            f"The {adjusted.sum()} patients who have every covariate have {event[adjusted].sum():.0f} events, too few "
            f"for {design.shape[1] + 1} coefficients. Use fewer covariates."
        )
    if not adjusted.all():
        log.info("The Cox models with covariates use the %s patients who have them all.", f"{adjusted.sum():,}")
    covariates = np.ascontiguousarray(_standardise(design.to_numpy()[adjusted].T).T)
    study = _Study(time, event, adjusted, covariates, np.zeros(design.shape[1] + 1))
    without_gene = _fit(study, np.zeros((1, len(time))))[0, :-2]
    # A coefficient on its way to infinity is no place to start from.
    return study._replace(start=np.append(np.where(np.abs(without_gene) < 3, without_gene, 0.0), 0.0))


def _standardise(values: Floats) -> Floats:
    counts = (~np.isnan(values)).sum(axis=1, keepdims=True)
    centred = values - np.nansum(values, axis=1, keepdims=True) / np.maximum(counts, 1)
    spread = np.sqrt(np.nansum(centred**2, axis=1, keepdims=True) / np.maximum(counts - 1, 1))
    return centred / np.where(spread > 0, spread, 1.0)


def _fit(study: _Study, values: Floats) -> Floats:
    out, kept = np.empty((len(values), len(study.start) + 1)), study.adjusted
    cox.cox(
        study.time[kept], study.event[kept], np.ascontiguousarray(values[:, kept]), study.covariates, study.start, out
    )
    return out


def _hazard_ratios(name: str, fits: Floats) -> tuple[dict[str, Floats], Floats]:
    """The hazard ratio with its 95% interval, and the Wald p."""
    coefficient, error = fits[:, -2:].T
    with np.errstate(over="ignore"):
        ratios = np.exp([coefficient, coefficient - Z_95 * error, coefficient + Z_95 * error])
    p = 2 * special.ndtr(-np.abs(coefficient / error))
    return dict(zip((name, f"{name}_low", f"{name}_high"), ratios, strict=True)), p


def _test_block(study: _Study, cut: str, values: Floats) -> dict[str, NDArray]:
    """Everything but the permutation p, for which `allowed` holds the cuts of the genes that need one."""
    present = ~np.isnan(values)
    thresholds, allowed, searched = _choose_cuts(study, cut, values, present)
    high = np.where(present & ~np.isnan(thresholds)[:, None], values > thresholds[:, None], np.nan)
    excess_and_variance = np.empty((len(values), 2))
    cox.logrank(study.time, study.event, high, excess_and_variance)
    excess, variance = excess_and_variance.T
    statistic = np.abs(excess) / np.sqrt(np.where(variance > 1e-12, variance, np.nan))
    allowed &= ~np.isnan(statistic)[:, None] & (searched > 0)[:, None]
    everyone = np.ones(len(study.time), dtype=bool)
    plain = study._replace(adjusted=everyone, covariates=np.empty((len(everyone), 0)), start=np.zeros(1))
    columns = {
        "cut": thresholds,
        "n_low": (high == 0).sum(axis=1),
        "n_high": (high == 1).sum(axis=1),
        "p": 2 * special.ndtr(-statistic),
        **_hazard_ratios("hazard_ratio", _fit(plain, high))[0],
        "events_low": ((high == 0) & (study.event > 0)).sum(axis=1),
        "events_high": ((high == 1) & (study.event > 0)).sum(axis=1),
        "statistic": np.where(allowed.any(axis=1), searched, statistic),
        "allowed": allowed,
    }
    if study.covariates.shape[1]:
        ratios, p = _hazard_ratios("adjusted_hazard_ratio", _fit(study, high))
        columns |= ratios | ({"adjusted_p": p} if cut == "median" else {})
    ratios, p = _hazard_ratios("hazard_ratio_per_sd", _fit(study, _standardise(values)))
    return columns | {"n_cox": present[:, study.adjusted].sum(axis=1), **ratios, "cox_p": p}


def _choose_cuts(study: _Study, cut: str, values: Floats, present: NDArray) -> tuple[Floats, NDArray, Floats]:
    """Each gene's cut (NaN if none), the cuts that a permutation test must search, and their largest statistic."""
    filled = np.where(present, values, np.inf)
    ordered, counts, rows = np.sort(filled, axis=1), present.sum(axis=1), np.arange(len(values))
    n_low, total = np.arange(1, values.shape[1] + 1), counts[:, None]
    allowed = (n_low < total) & (total >= FEWEST_PATIENTS)
    allowed[:, :-1] &= ordered[:, 1:] > ordered[:, :-1]
    if cut == "best":
        allowed &= (n_low >= total // 10) & (n_low <= total * 9 // 10)
        thresholds = np.full(len(values), np.nan)
    else:
        median = (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2
        # Where the median is also the highest value, the next value down still makes two groups.
        below_top = ordered[rows, np.maximum((allowed * n_low).max(axis=1) - 1, 0)]
        thresholds = np.where(median < ordered[rows, counts - 1], median, below_top)
        thresholds[~allowed.any(axis=1)] = np.nan
        allowed &= n_low == (filled <= thresholds[:, None]).sum(axis=1, keepdims=True)
        allowed &= np.minimum(n_low, total - n_low) < LOPSIDED * total
    searched, some = np.zeros(len(values)), np.flatnonzero(allowed.any(axis=1))
    complete = present[some].all()
    scores = cuts.logrank_scores(study.time, study.event, present[some[:1] if complete else some])
    statistics = cuts.cut_statistics(scores, np.argsort(filled[some], axis=1), counts[some])
    statistics = np.where(allowed[some], statistics.round(10), -1.0)
    searched[some] = statistics.max(axis=1)
    if cut == "best":
        thresholds[some] = ordered[some, statistics.argmax(axis=1)]
    return thresholds, allowed, searched
