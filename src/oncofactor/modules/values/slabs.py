"""Looking at a large (rows, features) array a part at a time, so that it is never copied whole."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oncofactor.arrays import Doubles

_CELLS_PER_SLAB = 1 << 19
_GLIMPSE = 1000


def row_slabs(values: NDArray[Any]) -> Iterator[slice]:
    """Runs of rows with about half a million cells each."""
    step = max(_CELLS_PER_SLAB // max(values.shape[1], 1), 1)
    return (slice(start, start + step) for start in range(0, len(values), step))


def spaced(count: int, most: int = _GLIMPSE) -> slice:
    """At most `most` of `count` positions, evenly spaced."""
    return slice(0, count, max(-(-count // most), 1))


def glimpse(values: NDArray[Any]) -> NDArray[Any]:
    """A view of evenly spaced rows and features, for judging what kind of values a block holds."""
    return values[spaced(len(values), _GLIMPSE // 4), spaced(values.shape[1])]


def medians(values: NDArray[Any], axis: int) -> Doubles:
    """The medians of the measured values along `axis`; NaN where there are none."""
    ordered = np.sort(values, axis)
    count = np.count_nonzero(~np.isnan(ordered), axis, keepdims=True)
    upper, lower = (np.take_along_axis(ordered, np.maximum(count - odd, 0) // 2, axis) for odd in (0, 1))
    return np.squeeze(np.add(upper, lower, dtype=np.float64) / 2, axis)


def column_spread(values: NDArray[Any]) -> tuple[Doubles, Doubles, Doubles]:
    """(features,) each: the count, mean and standard deviation of the measured values. With none, the mean is NaN."""
    count, total, squares = np.zeros((3, values.shape[1]))
    for rows in row_slabs(values):
        slab = values[rows].astype(np.float64)
        missing = np.isnan(slab)
        slab[missing] = 0
        count += len(slab) - missing.sum(axis=0)
        total += slab.sum(axis=0)
        squares += np.einsum("ij,ij->j", slab, slab)
    mean, square = (each / np.where(count > 0, count, np.nan) for each in (total, squares))
    variance = square - mean * mean
    return count, mean, np.sqrt(np.where(variance > 1e-12 * square, variance, 0))
