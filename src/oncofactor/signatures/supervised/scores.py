"""Accuracy, its interval, confusion and calibration, from the outcomes of held-out splits."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.arrays import Floats
from oncofactor.signatures.supervised.labelled import NO_CALL

METHODS = {
    "default": "Default predictor",
    "snmf": "Supervised NMF (the paper's)",
    "nmf": "NMF, then logistic regression",
    "logistic": "Logistic regression on profiles",
}

_BINS = 10
_BOOTSTRAPS = 1000


class Split(NamedTuple):
    """What kind of unit is held out, and the positions of the real samples that are tested."""

    held_out: str
    number: int
    tested: tuple[int, ...]
    seed: int


class SplitOutcome(NamedTuple):
    """One split, for each method.

    Attributes
    ----------
    calls : (methods, tested real samples, classes + 1), the share of a sample's rows given each call, no-call last.
    right : (methods, tested real samples), the share that is right among the rows given, without resamples.
    bins : (methods, bins, 4), by top probability: the rows, and their sums of that, of hits and of log loss.
    """

    calls: Floats
    right: Floats
    bins: Floats


def bin_probabilities(probabilities: Floats, codes: NDArray[np.intp]) -> Floats:
    """One method's `SplitOutcome.bins`."""
    top = probabilities.max(axis=1)
    loss = -np.log(np.maximum(probabilities[np.arange(len(codes)), codes], 1e-15))
    bins = np.minimum((top * _BINS).astype(np.intp), _BINS - 1)
    sums = (None, top, probabilities.argmax(axis=1) == codes, loss)
    return np.column_stack([np.bincount(bins, each, _BINS) for each in sums]).astype(np.float64)


def summarise(
    classes: tuple[str, ...],
    real: pd.DataFrame,
    units: dict[str, pd.Series],
    results: list[tuple[Split, SplitOutcome]],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """The tables of an evaluation, from the labels of the `real` samples and the `units` that were held out."""
    tables: list[dict[str, pd.DataFrame]] = []
    for held_out, unit in units.items():
        chosen = [(split, outcome) for split, outcome in results if split.held_out == held_out]
        if not chosen:
            continue
        tested = np.concatenate([split.tested for split, _ in chosen])
        numbers = np.concatenate([[split.number] * len(split.tested) for split, _ in chosen])
        samples = real.assign(unit=unit).iloc[tested].assign(split=numbers).reset_index(drop=True)
        for position, method in enumerate(METHODS):
            outcome = SplitOutcome(
                np.concatenate([each.calls[position] for _, each in chosen]),
                np.concatenate([each.right[position] for _, each in chosen]),
                np.sum([each.bins[position] for _, each in chosen], axis=0),
            )
            tables.append(
                {
                    name: pd.DataFrame({"held_out": held_out, "method": method}, table.index).join(table)
                    for name, table in _tables(classes, samples, outcome, seed).items()
                }
            )
    joined = {name: pd.concat([each[name] for each in tables], ignore_index=True) for name in tables[0]}
    joined["splits"] = joined["splits"].query("held_out == 'replicates'").drop(columns="held_out")
    return joined


def _tables(
    classes: tuple[str, ...], samples: pd.DataFrame, outcome: SplitOutcome, seed: int
) -> dict[str, pd.DataFrame]:
    """One method's tables, from its outcome for each row of `samples`: a real sample in one split."""
    calls = pd.DataFrame(outcome.calls, columns=[f"called_{name}" for name in classes] + [NO_CALL])
    hits = outcome.calls[np.arange(len(samples)), pd.Index(classes).get_indexer(pd.Index(samples["class"]))]
    scores = pd.DataFrame({"accuracy": hits, "without_resamples": outcome.right, "no_call": calls[NO_CALL]})
    overall = scores.groupby(samples["class"]).mean().mean()
    rows, top, right, loss = outcome.bins[outcome.bins[:, 0] > 0].T
    low, high = _interval(hits, samples, seed)
    accuracy = {
        "accuracy": overall["accuracy"],
        "low": low,
        "high": high,
        **overall.drop("accuracy"),
        "log_loss": loss.sum() / rows.sum(),
        "calibration_error": np.abs(top - right).sum() / rows.sum(),
        "n_samples": samples["source"].nunique(),
    }
    by_split = scores["accuracy"].groupby([samples["split"], samples["class"]]).mean().groupby("split").mean()
    return {
        "accuracy": pd.DataFrame([accuracy]),
        "splits": by_split.reset_index(),
        "confusion": calls.groupby(samples["class"]).mean().reset_index(),
        "group_confusion": calls.groupby([samples["class"], samples["group"]]).mean().reset_index(),
        "calibration": pd.DataFrame({"probability": top / rows, "right": right / rows, "n_profiles": rows.astype(int)}),
    }


def _interval(hits: Floats, samples: pd.DataFrame, seed: int) -> Floats:
    """The 95% interval of the accuracy by a Bayesian bootstrap of the held-out units, not of resamples or splits."""
    rng = np.random.default_rng(seed)
    totals = pd.Series(hits).groupby([samples["class"], samples["unit"]]).agg(["sum", "size"])
    by_class = []
    for _, part in totals.groupby("class"):
        right, tried = part.to_numpy(np.float64).T
        weights = rng.standard_exponential((_BOOTSTRAPS, len(part)))
        # Half a unit that is all right and half that is all wrong, shared among the classes (Jeffreys' prior), keep a
        # few flawless units from giving an interval of no width.
        prior = rng.gamma(0.5 / samples["class"].nunique(), tried.mean(), (2, _BOOTSTRAPS))
        by_class.append((weights @ right + prior[0]) / (weights @ tried + prior.sum(axis=0)))
    low, high = np.quantile(np.mean(by_class, axis=0), [0.025, 0.975])
    estimate = (totals["sum"].groupby("class").sum() / totals["size"].groupby("class").sum()).mean()
    return np.array([min(low, estimate), max(high, estimate)])
