"""Measure the predictors side by side on samples, clones and groups that they were not trained on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.arrays import Floats
from oncofactor.errors import InputError, examples
from oncofactor.notes import logger, noted
from oncofactor.results import Result
from oncofactor.runtime.runner import run_fits, spawn_seeds
from oncofactor.signatures.supervised.joining import SeveralCatalogues
from oncofactor.signatures.supervised.labelled import LabelledCounts, as_table, categories, label_counts
from oncofactor.signatures.supervised.predict import score_counts
from oncofactor.signatures.supervised.sampling import default_size, oversample, split_replicates
from oncofactor.signatures.supervised.scores import Split, SplitOutcome, bin_probabilities, summarise
from oncofactor.signatures.supervised.train import build_model, check_settings, fit_signatures, plan_fits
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
from oncofactor.tables.sample_ids import match_samples

log = logger(__name__)

CLONE_COLUMN = "parent_clone"

_TEST_PROFILES = 1000
_MOST_HOLDOUTS = 20


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Result, report="evaluation_report"):
    """Scores by what was ``held_out`` (``replicates``, ``clones`` or ``groups``) and by ``method``.

    Attributes
    ----------
    accuracy : DataFrame
        ``accuracy`` with classes weighing equally and no-call counted as wrong, its 95% interval (``low``, ``high``),
        the same without resamples, the share of ``no_call``, ``log_loss`` and ``calibration_error``.
    splits : DataFrame
        The accuracy of each random split of the replicates.
    confusion, group_confusion : DataFrame
        For each class, or each group, the share given each call.
    calibration : DataFrame
        For bins of the top probability: its mean, and how often that class is right.
    k, lambda_c : number
        The number of signatures and the weight of classification.
    stability : float or None
        Of the signatures of all the samples; None with one restart.
    """

    accuracy: pd.DataFrame
    splits: pd.DataFrame
    confusion: pd.DataFrame
    group_confusion: pd.DataFrame
    calibration: pd.DataFrame
    k: int
    lambda_c: float
    stability: float | None

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("accuracy", "splits", "confusion", "group_confusion", "calibration")
        return {name: getattr(self, name) for name in names}

    def headline(self) -> dict[str, Any]:
        scores = {
            str(held_out): dict(zip(part["method"], part["accuracy"].tolist(), strict=True))
            for held_out, part in self.accuracy.groupby("held_out", sort=False)
        }
        fit = {"k": self.k, "lambda_c": self.lambda_c, "stability": self.stability}
        return {**fit, "accuracy": scores["replicates"]["default"], "accuracy_by_held_out": scores}

    def describe(self) -> str:
        words = {"replicates": "new replicates", "clones": "new clones", "groups": "groups that it has not seen"}
        scores = self.accuracy.set_index(["held_out", "method"])
        peer = scores.xs("logistic", level="method").to_dict()["accuracy"]
        return "\n".join(
            f"On {words[str(held_out)]}, the default predictor is right for {own['accuracy']:.1%} and makes no call "
            f"for {own['no_call']:.1%}; logistic regression is right for {peer[held_out]:.1%}."
            for held_out, own in scores.xs("default", level="method").to_dict("index").items()
        )


@noted
def evaluate_signatures(
    counts: SeveralCatalogues,
    labels: pd.DataFrame | pd.Series,
    k: int | None = None,
    *,
    label_column: str | None = None,
    group_column: str | None = None,
    source_column: str | None = None,
    clone_column: str | None = None,
    augment: int | None = None,
    lambda_c: float | None = None,
    lambda_l2: float = LAMBDA_L2,
    n_splits: int = 20,
    n_restarts: int = 10,
    seed: int = 0,
) -> Evaluation:
    """Train and test four predictors on `n_splits` splits made the paper's way, and without each clone and group.

    Parameters
    ----------
    k : int, optional
        By default one more than the number of classes.
    clone_column : str, optional
        Names the parent of related samples. By default ``parent_clone``, if the labels have it.
    lambda_c : float, optional
        By default the value that `train_signatures` would use. That is chosen once, by stability alone.
    n_splits : int
    counts, labels, label_column, group_column, source_column, augment, lambda_l2, n_restarts, seed
        As for `train_signatures`.

    Returns
    -------
    Evaluation
    """
    data = label_counts(
        counts, labels, label_column=label_column, group_column=group_column, source_column=source_column
    )
    k = min(len(data.classes) + 1, *data.counts.shape) if k is None else k
    settings = Settings(k, LAMBDA_C if lambda_c is None else lambda_c, lambda_l2, n_restarts)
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
    fit, settings = fit_signatures(oversample(data, size, seed), settings, seed, adapt=lambda_c is None)
    outcomes = run_fits(_run_split, (data, settings, size), splits, returns=SplitOutcome, label="splits")
    tables = summarise(data.classes, real, units, list(zip(splits, outcomes, strict=True)), seed)
    stability = float(fit.stabilities.mean()) if n_restarts > 1 else None
    return Evaluation(**tables, k=k, lambda_c=settings.lambda_c, stability=stability)


def _clones(real: pd.DataFrame, labels: pd.DataFrame, column: str | None) -> pd.Series:
    """Each real sample's clone. With no such column there is one for each class, and none can be held out."""
    if column is None and find_column(labels, CLONE_COLUMN) is None:
        return real["class"]
    clones = categories(labels, column or CLONE_COLUMN, "--clone-column").dropna()
    found = clones.reset_index(drop=True).reindex(match_samples(real.index, clones.index))
    return found.set_axis(real.index).fillna(real["source"])


def _replicate_splits(data: LabelledCounts, real: pd.DataFrame, n_splits: int, seed: int) -> list[Split]:
    splits = []
    for number, each_seed in enumerate(spawn_seeds(seed, n_splits), 1):
        tested = np.flatnonzero(real["source"].isin(split_replicates(data, each_seed)[1].labels["source"]))
        if not len(tested):
            raise InputError("No class has two real samples, so none can be held out. Evaluation needs replicates.")
        splits.append(Split("replicates", number, tuple(tested.tolist()), each_seed))
    return splits


def _whole_unit_splits(held_out: str, units: pd.Series, classes: pd.Series, seed: int) -> list[Split]:
    """Hold out each unit in turn, or in at most 20 batches, where that leaves every class in training."""
    kept = list(units[units.groupby(classes).transform("nunique") == 1].unique())
    # Taken class by class, the units of one class fall into different batches.
    names = pd.DataFrame({"class": classes, "unit": units}).sort_values(["class", "unit"])["unit"].unique()
    places = pd.Index(names).drop(kept).get_indexer(pd.Index(units))
    batches, splits = np.where(places < 0, -1, places % _MOST_HOLDOUTS), []
    for batch, each_seed in zip(np.unique(batches[places >= 0]), spawn_seeds(seed, _MOST_HOLDOUTS), strict=False):
        tested = batches == batch
        if classes[~tested].nunique() == classes.nunique():
            splits.append(Split(held_out, 0, tuple(np.flatnonzero(tested).tolist()), each_seed))
        else:
            kept += list(units[tested].unique())
    if splits and kept:
        log.info("Of the %s, %s cannot be held out, as a class would have no samples left.", held_out, examples(kept))
    return splits


def _run_split(shared: tuple[LabelledCounts, Settings, int], split: Split) -> SplitOutcome:
    data, settings, size = shared
    sources = pd.Index(data.labels["source"].unique()[list(split.tested)])
    is_tested = data.labels["source"].isin(sources).to_numpy()
    test = oversample(data.take(is_tested), _TEST_PROFILES if size else 0, split.seed + 1)
    probabilities, calls = _apply_methods(data.take(~is_tested), test.counts.to_numpy(), settings, size, split.seed)
    codes, source = test.codes, sources.get_indexer(pd.Index(test.labels["source"]))
    given = slice(int(is_tested.sum()))
    return SplitOutcome(
        calls=np.array([_means(np.eye(len(data.classes) + 1)[each], source) for each in calls]),
        right=np.array([_means((each == codes)[given], source[given])[:, 0] for each in calls]),
        bins=np.array([bin_probabilities(each, codes) for each in probabilities]),
    )


def _apply_methods(
    data: LabelledCounts, counts: Floats, settings: Settings, size: int, seed: int
) -> tuple[list[Floats], list[NDArray[np.intp]]]:
    """Each method's (rows, classes) probabilities and (rows,) calls, in the order of METHODS."""
    resampled = oversample(data, size, seed)
    profiles, targets = shares(resampled.counts), resampled.targets
    training = build_model(
        data, resampled, fit_supervised(profiles, targets, settings, seed), settings, size, "genome", seed
    )
    default = score_counts(training.model, counts, plain=not data.are_counts)
    unsupervised = fit_supervised(profiles, targets, replace(settings, lambda_c=0.0, spare=0), seed)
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
