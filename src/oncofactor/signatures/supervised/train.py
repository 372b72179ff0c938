"""Train supervised signatures on labelled samples."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from oncofactor.arrays import Floats
from oncofactor.errors import InputError, examples
from oncofactor.notes import logger, noted
from oncofactor.results import Result
from oncofactor.runtime.limits import plan
from oncofactor.signatures.assay import check_assay
from oncofactor.signatures.channels import mutation_type_table
from oncofactor.signatures.supervised.classifier import fit_classifier
from oncofactor.signatures.supervised.labelled import LabelledCounts, label_counts
from oncofactor.signatures.supervised.model import SignatureModel
from oncofactor.signatures.supervised.sampling import default_size, oversample
from oncofactor.solvers.nnls import nnls
from oncofactor.solvers.supervised.fit import LAMBDA_C, LAMBDA_L2, MAX_ITER, Settings, fit_supervised, shares

log = logger(__name__)

UNSTABLE = 0.8

_SHARED_RATIO = 1.25


@dataclass(frozen=True, repr=False, eq=False)
class Training(Result, report="training_report"):
    """A trained model and how it came about.

    Attributes:
        model: What to save and predict with.
        data: The samples given.
        resampled: What the signatures were fitted to: those samples first, then their resamples.
        exposures: Samples by signatures, in mutations, fitted without the labels.
        runs: (restarts, k, channels), each restart's signatures.
        stabilities: The mean silhouette of each signature; NaN with one restart.
        losses: (restarts,).
        settings: The settings of the fit.
    """

    model: SignatureModel
    data: LabelledCounts
    resampled: LabelledCounts
    exposures: pd.DataFrame
    runs: Floats
    stabilities: pd.Series
    losses: Floats
    settings: Settings

    @property
    def stability(self) -> float | None:
        """The mean silhouette of the restarts' signatures; None with one restart."""
        return float(self.stabilities.mean()) if len(self.runs) > 1 else None

    def tables(self) -> dict[str, pd.DataFrame]:
        about = self.model.meanings.assign(stability=self.stabilities)
        return {
            "signature_summary": about.join(self.model.class_exposures.T.add_prefix("share_in_")),
            "signatures": mutation_type_table(self.model.signatures),
            "exposures": self.exposures,
            "weights": self.model.weights,
        }

    def attachments(self) -> dict[str, object]:
        return {"model.npz": self.model}

    def headline(self) -> dict[str, Any]:
        return {
            "k": self.settings.k,
            "lambda_c": self.settings.lambda_c,
            "lambda_l2": self.settings.lambda_l2,
            "stability": self.stability,
            "objective": float(self.losses.min()),
            "mean_top_exposure": float(shares(self.exposures).max(axis=1).mean()),
            "signatures": list(self.model.signatures.index),
            "classes": dict(Counter(sorted(self.data.labels["class"]))),
            "n_samples": len(self.data),
            "n_left_out": self.data.left_out,
            "n_profiles": len(self.resampled),
        }

    def describe(self) -> str:
        stability = "is unavailable with one restart" if self.stability is None else f"{self.stability:.3f}"
        resampled = f" (resampled to {len(self.resampled):,})" if len(self.resampled) > len(self.data) else ""
        return (
            f"Learnt {self.settings.k} signature{'s' * (self.settings.k > 1)} from {len(self.data):,} samples"
            f"{resampled} in {len(self.data.classes)} classes: {examples(self.model.signatures.index, 10)}. "
            f"Stability {stability}."
        )


@noted
def train_signatures(
    counts: pd.DataFrame,
    labels: pd.DataFrame | pd.Series,
    k: int,
    *,
    label_column: str | None = None,
    group_column: str | None = None,
    source_column: str | None = None,
    augment: int | None = None,
    lambda_c: float = LAMBDA_C,
    lambda_l2: float = LAMBDA_L2,
    n_restarts: int = 10,
    solver: str = "newton",
    assay: str = "genome",
    seed: int = 0,
) -> Training:
    """Learn `k` signatures that tell the classes apart, and the predictors that use them.

    Args:
        counts: Samples by channels. Frequencies will do, but allow no resampling and no calibrated predictor.
        labels: Indexed by sample: a table, or a Series of classes. Samples with no label are left out.
        k: The number of signatures.
        label_column: The column of classes. By default ``class``, or the only column.
        group_column: A subclass, such as the knocked-out gene.
        source_column: For rows that are already resamples, the real sample behind each; by default ``source_sample``.
        augment: Resample each class up to this many profiles; 0 for none. By default, small or uneven classes are
            brought to 300 or to the largest one's size.
        lambda_c: The weight of classification against reconstruction; 0 is plain NMF.
        lambda_l2: The penalty on the classifier's weights, for each 1,000 profiles.
        n_restarts: Random starts, which are clustered and averaged.
        solver: ``newton``, or ``mu`` for the paper's multiplicative updates.
        assay: What the samples were sequenced with: ``genome`` or ``exome``.
        seed: For the starts and the resampling.
    """
    data = label_counts(
        counts, labels, label_column=label_column, group_column=group_column, source_column=source_column
    )
    return train_labelled(data, Settings(k, lambda_c, lambda_l2, n_restarts, solver), augment, assay, seed)


def train_labelled(data: LabelledCounts, settings: Settings, augment: int | None, assay: str, seed: int) -> Training:
    """`train_signatures` for samples that are already joined to their labels, with its warnings."""
    check_assay(assay)
    check_settings(settings, data)
    size = default_size(data) if augment is None else augment
    plan_fits("Training", data, size, [settings])
    training = fit_model(data, settings, size, assay, seed)
    if not data.are_counts:
        log.warning("The table holds frequencies, so nothing was resampled and probabilities cannot be calibrated.")
    if unstable := list(training.stabilities.index[training.stabilities < UNSTABLE]):
        log.warning("The restarts disagree on %s. Try another k or a smaller lambda_c.", examples(unstable))
    sizes = data.labels.groupby("class")["source"].nunique()
    if single := list(sizes.index[sizes == 1]):
        log.warning("Only one real sample stands for %s, so its calls cannot be checked.", examples(single))
    return training


def check_settings(settings: Settings, data: LabelledCounts) -> None:
    """Refuse settings that cannot be fitted to these samples."""
    most = min(data.counts.shape)
    if not isinstance(settings.k, int | np.integer) or not 1 <= settings.k <= most:
        raise InputError(
            f"k is {settings.k}, but {len(data):,} labelled samples with {data.counts.shape[1]:,} channels support "
            f"from 1 to {most:,} signatures. Give a k in that range."
        )
    for name, value in (("lambda_c", settings.lambda_c), ("lambda_l2", settings.lambda_l2)):
        if not (math.isfinite(value) and 0 <= value <= 1e6):
            raise InputError(f"{name} is {value}. Give a number from 0 to 1,000,000.")
    if settings.restarts < 1:
        raise InputError(f"The number of restarts is {settings.restarts}. Give 1 or more.")
    if settings.solver not in MAX_ITER:
        raise InputError(f"There is no solver called {settings.solver!r}. Give one of {examples(MAX_ITER)}.")


def plan_fits(label: str, data: LabelledCounts, size: int, fits: list[Settings]) -> None:
    """Announce, or refuse, these fits of the samples once they are oversampled to `size`."""
    rows = int(data.labels["class"].value_counts().clip(lower=size).sum())
    channels, classes = data.counts.shape[1], len(data.classes)
    steps = sum(
        each.restarts
        * (MAX_ITER["mu"] if each.solver == "mu" else 12 * each.k)
        * each.k
        * (channels + each.k * classes)
        for each in fits
    )
    plan(label, seconds=3e-10 * rows * steps, memory=64 * rows * (channels + classes))


def fit_model(data: LabelledCounts, settings: Settings, size: int, assay: str, seed: int) -> Training:
    """Oversample to `size`, fit, name the signatures and calibrate. The settings are taken as checked."""
    resampled = oversample(data, size, seed)
    fit = fit_supervised(shares(resampled.counts), resampled.targets, settings, seed)
    real = data.sources()
    found = pd.DataFrame(shares(nnls(fit.signatures, real.counts)), real.labels.index)
    meanings = _meanings(found.groupby([real.labels["class"], real.labels["group"]]).mean())
    order, names = meanings.index.to_numpy(), pd.Index(_names(meanings), name="signature")
    signatures = fit.signatures[order]
    burdens = real.counts.sum(axis=1).groupby(real.labels["class"]).median()
    model = SignatureModel(
        signatures=pd.DataFrame(signatures, names, data.counts.columns),
        weights=pd.DataFrame(fit.weights[order], names, list(data.classes)),
        meanings=meanings.set_axis(names),
        class_exposures=found[order].set_axis(names, axis=1).groupby(real.labels["class"]).mean().reindex(data.classes),
        burdens=(burdens if data.are_counts else burdens * np.nan).reindex(data.classes),
        assay=check_assay(assay),
        classifier=fit_classifier(data, signatures, settings, size, seed) if data.are_counts else None,
    )
    exposures = shares(nnls(signatures, data.counts)) * data.counts.to_numpy().sum(axis=1, keepdims=True)
    return Training(
        model=model,
        data=data,
        resampled=resampled,
        exposures=pd.DataFrame(exposures, data.counts.index, list(names)),
        runs=fit.runs[:, order],
        stabilities=pd.Series(fit.stabilities[order], names),
        losses=fit.losses,
        settings=settings,
    )


def _meanings(by_group: pd.DataFrame) -> pd.DataFrame:
    """What each signature stands for, from the mean shares of (class, group) rows, in the order to show them.

    A signature stands for the class that uses it clearly most, or failing that for the class of such a group. It
    stands for that class's leading group alone if the class has other signatures.
    """
    rows = {}
    for position, share in by_group.items():
        label = _clear_leader(share.groupby("class").mean()) or _clear_leader(share.groupby("class").max())
        group = share[label].idxmax() if label and len(share[label]) > 1 else ""
        rows[position] = (not label, label, "" if group == label else group, -share.max())
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["shared", "class", "group", "rank"])
    table["group"] = table["group"].where(table["class"].duplicated(keep=False), "")
    return table.sort_values(list(table.columns))[["class", "group"]]


def _clear_leader(by_class: pd.Series) -> str:
    ranked = by_class.sort_values(ascending=False)
    return str(ranked.index[0]) if ranked.iloc[0] > _SHARED_RATIO * ranked.iloc[1:].max() else ""


def _names(meanings: pd.DataFrame) -> list[str]:
    """``MMRd``, ``BERd-OGG1`` or ``Shared``, with numbers where those would repeat."""
    stems = ["-".join(filter(None, parts)) or "Shared" for parts in meanings.to_numpy().tolist()]
    taken = {"sample", "MutationType", *(stem for stem in stems if stems.count(stem) > 1)}
    names = []
    for stem in stems:
        name, number = stem, 0
        while name in taken or (number and name in stems):
            number += 1
            name = f"{stem}-{number}"
        taken.add(name)
        names.append(name)
    return names
