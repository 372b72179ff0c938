"""Giving each feature the same mean and spread in one cohort as in another."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.arrays import Doubles, Integers
from oncofactor.errors import InputError, examples
from oncofactor.modules.values.slabs import column_spread
from oncofactor.notes import logger
from oncofactor.tables.samples import align_rows

log = logger(__name__)

FEWEST_IN_A_BATCH = 5

# A feature's ratio of spreads is drawn towards the block's typical one as if by this many samples.
_PRIOR_SAMPLES = 5


def standardise_to(values: NDArray[Any], mean: Doubles, deviation: Doubles) -> NDArray[np.float32]:
    """(rows, features) `values` with these means and standard deviations, (features,) each."""
    count, own_mean, own_deviation = column_spread(values)
    both = (own_deviation > 0) & (deviation > 0)
    typical = np.median(own_deviation[both] / deviation[both]) if both.any() else 1.0
    variance = (count * own_deviation**2 + _PRIOR_SAMPLES * (typical * deviation) ** 2) / (count + _PRIOR_SAMPLES)
    gain = deviation / np.sqrt(np.where(variance > 0, variance, np.inf))
    moved = values - own_mean.astype(np.float32)
    moved *= gain.astype(np.float32)
    moved += mean.astype(np.float32)
    return moved.astype(np.float32, copy=False)


def number_batches(batch: pd.Series, samples: pd.Index) -> Integers:
    """(samples,): each sample's batch, numbered from the largest down."""
    if not isinstance(batch, pd.Series):
        raise InputError(f"The batches are a {type(batch).__name__}. Give a Series indexed by sample.")
    labels = align_rows(batch.to_frame("batch"), samples, what="the batches")["batch"]
    if labels.isna().any():
        raise InputError(f"Samples have no batch: {examples(samples[labels.isna()])}. Give each one.")
    names = labels.astype(str)
    return pd.Index(names.value_counts().sort_index().sort_values(ascending=False, kind="stable").index).get_indexer(
        names
    )


def align_batches(name: str, values: NDArray[Any], batches: Integers) -> NDArray[np.float32]:
    """A copy of a block's `values` in which each feature is, in each of the rows' `batches`, as in the first."""
    aligned = values.astype(np.float32)
    mean, deviation = np.full((2, values.shape[1]), np.nan)
    numbers, sizes = np.unique(batches, return_counts=True)
    if few := int(sizes[sizes < FEWEST_IN_A_BATCH].sum()):
        log.warning("Block %r: %d samples are in batches of under five, which cannot be aligned.", name, few)
    for number in numbers[sizes >= FEWEST_IN_A_BATCH]:
        rows = batches == number
        part, unset = aligned[rows], np.isnan(mean)
        aligned[rows] = np.where(unset, part, standardise_to(part, mean, deviation))
        mean[unset], deviation[unset] = (each[unset] for each in column_spread(part)[1:])
    return aligned
