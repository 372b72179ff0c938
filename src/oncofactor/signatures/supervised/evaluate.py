"""Measure the predictors side by side on samples, clones and groups that they were not trained on."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.arrays import Floats
from oncofactor.errors import InputError, examples
from oncofactor.notes import logger, noted
from oncofactor.results import Result
from oncofactor.runtime.runner import run_fits, spawn_seeds
from oncofactor.signatures.supervised.labelled import NO_CALL, LabelledCounts, as_table, categories, label_counts
from oncofactor.signatures.supervised.predict import score_counts
from oncofactor.signatures.supervised.sampling import default_size, oversample, split_replicates
from oncofactor.signatures.supervised.train import check_settings, fit_model, plan_fits
from oncofactor.solvers.nnls import nnls
from oncofactor.solvers.supervised.fit import (
    LAMBDA_C,
    LAMBDA_L2,
    Settings,
    class_logits,
    fit_supervised,
    regress,
    shares,
    softmax,
)
from oncofactor.tables.columns import find_column

log = logger(__name__)

METHODS = {
    "default": "Default predictor",
    "snmf": "Supervised NMF (the paper's)",
    "nmf": "NMF, then logistic regression",
    "logistic": "Logistic regression on profiles",
}
CLONE_COLUMN = "parent_clone"

_TEST_PROFILES = 1000
_MOST_HOLDOUTS = 20
_BINS = 10
_BOOTSTRAPS = 1000


class _Split(NamedTuple):
    held_out: str
    number: int
    tested: tuple[int, ...]
    seed: int


class _Outcome(NamedTuple):
    """One split, for each method.

    Attributes:
        calls: (methods, tested real samples, classes + 1), the share of a sample's rows given each call, no-call last.
        right: (methods, tested real samples), the share that is right among the rows given, without resamples.
        bins: (methods, bins, 4), by top probability: the rows, and their sums of that, of hits and of log loss.
    """

    calls: Floats
    right: Floats
    bins: Floats


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Result, report="evaluation_report"):
    """Scores by what was ``held_out`` (``replicates``, ``clones`` or ``groups``) and by ``method``.

    Attributes:
        accuracy: ``accuracy`` with classes weighing equally and no-call counted as wrong, its 95% interval (``low``,
            ``high``), the same without resamples, the share of ``no_call``, ``log_loss`` and ``calibration_error``.
        splits: The accuracy of each random split of the replicates.
        confusion: For each class, the share given each call.
        group_confusion: The same for each group.
        calibration: For bins of the top probability: its mean, and how often that class is right.
        k: The number of signatures.
    """

    accuracy: pd.DataFrame
    splits: pd.DataFrame
    confusion: pd.DataFrame
    group_confusion: pd.DataFrame
    calibration: pd.DataFrame
    k: int

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("accuracy", "splits", "confusion", "group_confusion", "calibration")
        return {name: getattr(self, name) for name in names}

    def headline(self) -> dict[str, Any]:
        scores = {
            str(held_out): dict(zip(part["method"], part["accuracy"].tolist(), strict=True))
            for held_out, part in self.accuracy.groupby("held_out", sort=False)
        }
        return {"k": self.k, "accuracy": scores["replicates"]["default"], "accuracy_by_held_out": scores}

    def describe(self) -> str:
        return "\n".join(
            f"Accuracy with {held_out} held out: {', '.join(f'{name} {value:.3f}' for name, value in scores.items())}."
            for held_out, scores in self.headline()["accuracy_by_held_out"].items()
        )


@noted
def evaluate_signatures(
    counts: pd.DataFrame,
    labels: pd.DataFrame | pd.Series,
    k: int | None = None,
    *,
    label_column: str | None = None,
    group_column: str | None = None,
    source_column: str | None = None,
    clone_column: str | None = None,
    augment: int | None = None,
    lambda_c: float = LAMBDA_C,
    lambda_l2: float = LAMBDA_L2,
    n_splits: int = 20,
    n_restarts: int = 10,
    seed: int = 0,
) -> Evaluation:
    """Train and test four predictors on `n_splits` splits made the paper's way, and without each clone and group.

    `k` is by default one more than the number of classes. `clone_column` names the parent of related samples; by
    default it is ``parent_clone``, if the labels have it. The other arguments are `train_signatures`'s.
    """
    data = label_counts(
        counts, labels, label_column=label_column, group_column=group_column, source_column=source_column
    )
    settings = Settings(
        min(len(data.classes) + 1, *data.counts.shape) if k is None else k, lambda_c, lambda_l2, n_restarts
    )
    check_settings(settings, data)
    if n_splits < 1:
        raise InputError(f"The number of splits is {n_splits}. Give 1 or more.")
    if not data.are_counts:
        log.warning("The table holds frequencies, so nothing is resampled and the default predictor is the paper's.")
    size = default_size(data) if augment is None else augment
    real = data.labels.drop_duplicates("source")
    units = {
        "replicates": real["source"],
        "clones": _clones(real, as_table(labels, data.counts.index), clone_column),
        "groups": real["group"],
    }
    splits = _replicate_splits(data, real, n_splits, seed)
    for held_out in ("clones", "groups"):
        splits += _whole_unit_splits(held_out, units[held_out], real["class"], seed)
    plan_fits("Evaluation", data, size, [settings] * 3 * len(splits))
    outcomes = run_fits(_run_split, (data, settings, size), splits, returns=_Outcome, label="splits")
    return _summarise(data.classes, real, units, list(zip(splits, outcomes, strict=True)), settings.k, seed)


def _clones(real: pd.DataFrame, labels: pd.DataFrame, column: str | None) -> pd.Series:
    """Each real sample's clone. With no such column there is one for each class, and none can be held out."""
    if column is None and find_column(labels, CLONE_COLUMN) is None:
        return real["class"]
    clones = categories(labels, column or CLONE_COLUMN, "--clone-column").dropna()
    return clones[~clones.index.duplicated()].reindex(real.index).fillna(real["source"])


def _replicate_splits(data: LabelledCounts, real: pd.DataFrame, n_splits: int, seed: int) -> list[_Split]:
    splits = []
    for number, each_seed in enumerate(spawn_seeds(seed, n_splits), 1):
        tested = np.flatnonzero(real["source"].isin(split_replicates(data, each_seed)[1].labels["source"]))
        if not len(tested):
            raise InputError("No class has two real samples, so none can be held out. Evaluation needs replicates.")
        splits.append(_Split("replicates", number, tuple(tested.tolist()), each_seed))
    return splits


def _whole_unit_splits(held_out: str, units: pd.Series, classes: pd.Series, seed: int) -> list[_Split]:
    """Hold out each unit in turn, or in at most 20 batches, where that leaves every class in training."""
    batches = units.groupby(units).ngroup().to_numpy() % _MOST_HOLDOUTS
    splits, kept = [], []
    for batch, each_seed in zip(np.unique(batches), spawn_seeds(seed, _MOST_HOLDOUTS), strict=False):
        tested = batches == batch
        if classes[~tested].nunique() == classes.nunique():
            splits.append(_Split(held_out, 0, tuple(np.flatnonzero(tested).tolist()), each_seed))
        else:
            kept += list(units[tested].unique())
    if splits and kept:
        log.info("Of the %s, %s cannot be held out, as a class would have no samples left.", held_out, examples(kept))
    return splits


def _run_split(shared: tuple[LabelledCounts, Settings, int], split: _Split) -> _Outcome:
    data, settings, size = shared
    sources = pd.Index(data.labels["source"].unique()[list(split.tested)])
    is_tested = data.labels["source"].isin(sources).to_numpy()
    test = oversample(data.take(is_tested), _TEST_PROFILES if size else 0, split.seed + 1)
    probabilities, calls = _apply_methods(data.take(~is_tested), test.counts.to_numpy(), settings, size, split.seed)
    codes, source = test.codes, sources.get_indexer(pd.Index(test.labels["source"]))
    given = slice(int(is_tested.sum()))
    return _Outcome(
        calls=np.array([_means(np.eye(len(data.classes) + 1)[each], source) for each in calls]),
        right=np.array([_means((each == codes)[given], source[given])[:, 0] for each in calls]),
        bins=np.array([_bin(each, codes) for each in probabilities]),
    )


def _apply_methods(
    data: LabelledCounts, counts: Floats, settings: Settings, size: int, seed: int
) -> tuple[list[Floats], list[NDArray[np.intp]]]:
    """Each method's (rows, classes) probabilities and (rows,) calls, in the order of METHODS."""
    training = fit_model(data, settings, size, "genome", seed)
    profiles, targets = shares(training.resampled.counts), training.resampled.targets
    default = score_counts(training.model, counts, plain=not data.are_counts)
    unsupervised = fit_supervised(profiles, targets, replace(settings, lambda_c=0.0), seed)
    # At about unit length, profiles feel the penalty as exposure shares do.
    length = np.linalg.norm(profiles, axis=1).mean()
    others = [
        score_counts(training.model, counts, plain=True).probabilities,
        softmax(class_logits(nnls(unsupervised.signatures, counts), unsupervised.weights)),
        softmax(shares(counts) / length @ regress(profiles / length, targets, settings.lambda_l2)),
    ]
    return [default.probabilities, *others], [default.calls, *(each.argmax(axis=1) for each in others)]


def _means(values: NDArray[Any], keys: NDArray[np.intp]) -> Floats:
    return pd.DataFrame(values).groupby(keys).mean().to_numpy(np.float64)


def _bin(probabilities: Floats, codes: NDArray[np.intp]) -> Floats:
    top = probabilities.max(axis=1)
    loss = -np.log(np.maximum(probabilities[np.arange(len(codes)), codes], 1e-15))
    bins = np.minimum((top * _BINS).astype(np.intp), _BINS - 1)
    sums = (None, top, probabilities.argmax(axis=1) == codes, loss)
    return np.column_stack([np.bincount(bins, each, _BINS) for each in sums]).astype(np.float64)


def _summarise(
    classes: tuple[str, ...],
    real: pd.DataFrame,
    units: dict[str, pd.Series],
    results: list[tuple[_Split, _Outcome]],
    k: int,
    seed: int,
) -> Evaluation:
    tables: list[dict[str, pd.DataFrame]] = []
    for held_out, unit in units.items():
        chosen = [(split, outcome) for split, outcome in results if split.held_out == held_out]
        if not chosen:
            continue
        tested = np.concatenate([split.tested for split, _ in chosen])
        numbers = np.concatenate([[split.number] * len(split.tested) for split, _ in chosen])
        samples = real.assign(unit=unit).iloc[tested].assign(split=numbers).reset_index(drop=True)
        for position, method in enumerate(METHODS):
            outcome = _Outcome(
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
    return Evaluation(**joined, k=k)


def _tables(classes: tuple[str, ...], samples: pd.DataFrame, outcome: _Outcome, seed: int) -> dict[str, pd.DataFrame]:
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
