"""Splits, folds and oversampling. Real samples are split first, so their resamples never cross a split."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.errors import InputError, option
from oncofactor.runtime.limits import plan
from oncofactor.signatures.supervised.labelled import LabelledCounts
from oncofactor.solvers.supervised.fit import shares

PROFILES_PER_CLASS = 300

_SMALL_CLASS = 100
_UNEVEN_RATIO = 2


def split_replicates(data: LabelledCounts, seed: int = 0) -> tuple[LabelledCounts, LabelledCounts]:
    """Split into training and test samples as the paper does.

    The test set takes one replicate of each group (a tenth of a large group), and a quarter of a class that has no
    groups. Every class stays in the training set.

    Parameters
    ----------
    data : LabelledCounts
        From `label_counts`.
    seed : int

    Returns
    -------
    tuple of LabelledCounts
        The training and the test samples.
    """
    real, source_of_row = _shuffled_sources(data, seed)
    alone = real.groupby(["class", "group"])["source"].transform("size") == 1
    real["group"] = real["group"].mask(alone, "")
    strata = real.groupby(["class", "group"])
    size = strata["source"].transform("size").to_numpy()
    undivided = (real.groupby("class")["group"].transform("nunique") == 1) | alone
    held = np.minimum(np.maximum(np.where(undivided, size // 4, size // 10), 1), size - 1)
    tested = (strata.cumcount().to_numpy() < held)[source_of_row]
    return data.take(~tested), data.take(tested)


def assign_folds(data: LabelledCounts, folds: int = 3, seed: int = 0) -> NDArray[np.intp]:
    """Give each row a fold from 0, spreading each group's and each class's real samples evenly.

    Parameters
    ----------
    data : LabelledCounts
        From `label_counts`.
    folds, seed : int

    Returns
    -------
    ndarray of int
    """
    real, source_of_row = _shuffled_sources(data, seed)
    order = np.argsort(real.groupby(["class", "group"]).ngroup().to_numpy(), kind="stable")
    return (np.argsort(order) % folds)[source_of_row]


def oversample(data: LabelledCounts, size: int, seed: int = 0) -> LabelledCounts:
    """Bring each class up to `size` rows with multinomial resamples of its rows; 0 adds none.

    A resample draws as many mutations as its row has, with replacement. Rows are used evenly, and all are kept.

    Parameters
    ----------
    data : LabelledCounts
        From `label_counts`.
    size, seed : int

    Returns
    -------
    LabelledCounts
        The rows given, then the resamples.
    """
    if size < 0:
        raise InputError(
            f"{option('--augment')} is {size}. Give the number of profiles for each class, or 0 for no resampling."
        )
    codes = data.codes
    members = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    if all(len(rows) >= size for rows in members):
        return data
    if not data.are_counts:
        raise InputError(
            "The table holds frequencies, and resampling needs numbers of mutations. "
            f"Give counts, or {option('--augment 0')}."
        )
    plan("Resampling", memory=48 * size * len(members) * data.counts.shape[1])
    rng = np.random.default_rng(seed)
    values = data.counts.to_numpy()
    members = [rows[np.argsort(data.counts.index[rows])] for rows in members]
    drawn = np.concatenate([np.resize(rng.permutation(rows), max(size - len(rows), 0)) for rows in members])
    resamples = rng.multinomial(np.rint(values[drawn].sum(axis=1)).astype(np.int64), shares(values[drawn]))
    names = [*data.counts.index, *(f"{name}~{i}" for i, name in enumerate(data.counts.index[drawn], 1))]
    index = pd.Index(names, name="sample")
    return replace(
        data,
        counts=pd.DataFrame(np.vstack([values, resamples]), index, data.counts.columns),
        labels=data.labels.iloc[np.concatenate([np.arange(len(data)), drawn])].set_axis(index),
    )


def default_size(data: LabelledCounts) -> int:
    """The size to oversample to: 0 for frequencies, and where the classes are large and even."""
    sizes = data.labels["class"].value_counts()
    if not data.are_counts or (sizes.min() >= _SMALL_CLASS and sizes.max() <= _UNEVEN_RATIO * sizes.min()):
        return 0
    return max(PROFILES_PER_CLASS, int(sizes.max()))


def _shuffled_sources(data: LabelledCounts, seed: int) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """The labels of each real sample in a random order, and each row's position among them."""
    real = data.labels.drop_duplicates("source").sort_values("source")
    real = real.iloc[np.random.default_rng(seed).permutation(len(real))].reset_index(drop=True)
    return real, pd.Index(real["source"]).get_indexer(pd.Index(data.labels["source"]))
