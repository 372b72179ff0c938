"""Sums and extremes of each row or column of a table in any form. As in NumPy, axis 0 gives one for each column."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from oncofactor.arrays import Doubles
from oncofactor.runtime.jit import kernel
from oncofactor.solvers.joint.storage import (
    Values,
    by_columns,
    part,
    pieces,
    stored_cells,
    tiles,
)

Cellwise = Callable[[NDArray[Any]], NDArray[Any]]


def power_sums(values: Values, axis: int) -> Doubles:
    """(4, lines): the count of the measured values, and the sums of them, of their squares and of their cubes."""
    sums = np.zeros((4, values.shape[1 - axis]))
    if sparse.issparse(values):
        sums[0] = values.shape[axis]
        for data, *places in stored_cells(values):
            _add_stored(sums, data.astype(np.float64), places[1 - axis].astype(np.intp))
        return sums
    turned = by_columns(values)
    for tile in tiles(values):
        cells = part(values, *tile).T if turned else part(values, *tile)
        cells = np.ascontiguousarray(cells, np.result_type(cells, np.float32)).view()
        cells.flags.writeable = False
        counts, firsts, seconds, thirds = sums[:, tile[1 - axis]]
        (_add_along if axis != turned else _add_across)(counts, firsts, seconds, thirds, cells)
    return sums


def weighted_sums(values: Values, axis: int, weights: Doubles, of: Cellwise | None = None) -> Doubles:
    """(lines,): the sums of the measured values, or `of` all, times the `weights` of their places along `axis`.

    `of` must take 0 to 0.
    """
    sums, of = np.zeros(values.shape[1 - axis]), of or _known
    if sparse.issparse(values):
        for data, *places in stored_cells(values):
            sums += np.bincount(places[1 - axis], of(data) * weights[places[axis]], len(sums))
        return sums
    for tile in tiles(values):
        formula = "ij,j->i" if axis else "ij,i->j"
        sums[tile[1 - axis]] += np.einsum(formula, of(part(values, *tile)), weights[tile[axis]])
    return sums


def extremes(values: Values, axis: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """(lines,) each: the least and the greatest measured value, or NaN if there is none."""
    if isinstance(values, np.ndarray) and values.size:
        return np.fmin.reduce(values, axis), np.fmax.reduce(values, axis)
    if sparse.issparse(values):
        return _stored_extremes(values, axis)
    low, high = np.full((2, values.shape[1 - axis]), np.nan, np.float32)
    for tile in tiles(values):
        for found, extreme, own in zip(
            (low, high), (np.fmin, np.fmax), extremes(part(values, *tile), axis), strict=True
        ):
            extreme(found[tile[1 - axis]], own, out=found[tile[1 - axis]])
    return low, high


def value_range(values: Values, of: Cellwise = np.asarray) -> tuple[float, float]:
    """The least and greatest measured value of the table, or of what `of` keeps of it; NaN if there is none."""
    kept = map(of, pieces(values))
    ends = [(np.fmin.reduce(each, axis=None), np.fmax.reduce(each, axis=None)) for each in kept if each.size]
    lows, highs = np.array([*ends, (np.nan, np.nan)], float).T
    return float(np.fmin.reduce(lows)), float(np.fmax.reduce(highs))


def _known(cells: NDArray[Any]) -> NDArray[Any]:
    return np.where(np.isnan(cells), 0, cells) if np.isnan(cells.max(initial=0)) else cells


def _stored_extremes(values: sparse.csc_array, axis: int) -> tuple[Doubles, Doubles]:
    low, high = np.full((2, values.shape[1 - axis]), np.nan)
    stored = np.zeros(len(low), np.int64)
    for data, *places in stored_cells(values):
        _widen(low, high, stored, data.astype(np.float64), places[1 - axis].astype(np.intp))
    zeros = np.where(stored < values.shape[axis], 0.0, np.nan)
    return np.fmin(low, zeros), np.fmax(high, zeros)


@kernel
def _widen(low: Doubles, high: Doubles, stored: NDArray[np.int64], data: Doubles, lines: NDArray[np.intp]) -> None:
    for i, line in enumerate(lines):
        low[line], high[line] = np.fmin(low[line], data[i]), np.fmax(high[line], data[i])
        stored[line] += 1


@kernel
def _add_stored(sums: Doubles, data: Doubles, lines: NDArray[np.intp]) -> None:
    for i, line in enumerate(lines):
        value = data[i]
        if np.isnan(value):
            sums[0, line] -= 1
        else:
            sums[1, line] += value
            sums[2, line] += value * value
            sums[3, line] += value * value * value


@kernel(fastmath={"reassoc"})
def _add_along(counts: Doubles, firsts: Doubles, seconds: Doubles, thirds: Doubles, cells: Any) -> None:
    """Add each row's sums."""
    for i in range(len(cells)):
        count = first = second = third = 0.0
        for j in range(cells.shape[1]):
            known = cells[i, j] == cells[i, j]
            value = np.float64(cells[i, j]) if known else 0.0
            count += 1.0 if known else 0.0
            first, second, third = first + value, second + value * value, third + value * value * value
        counts[i] += count
        firsts[i] += first
        seconds[i] += second
        thirds[i] += third


@kernel
def _add_across(counts: Doubles, firsts: Doubles, seconds: Doubles, thirds: Doubles, cells: Any) -> None:
    """Add each column's sums."""
    for i in range(len(cells)):
        for j in range(cells.shape[1]):
            known = cells[i, j] == cells[i, j]
            value = np.float64(cells[i, j]) if known else 0.0
            counts[j] += 1.0 if known else 0.0
            firsts[j] += value
            seconds[j] += value * value
            thirds[j] += value * value * value
