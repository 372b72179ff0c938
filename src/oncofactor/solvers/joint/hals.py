"""Kernels for one half-step of masked NMF by coordinate descent (HALS).

A *line* is a sample or a feature; the kernels do not know which. Its row ``f`` of the factor being updated minimises
``f G f - 2 f t`` over ``f >= 0``. The *target* ``t`` is the line's data times the *other* factor
and ``G`` is the other factor's Gram matrix over the line's measured cells, plus any penalty. Factors are
(lines, width) float32 arrays whose width is the rank, padded with zeros to a multiple of `LANES`.
"""

import numpy as np
from numpy.typing import NDArray

from oncofactor.arrays import Singles
from oncofactor.runtime.jit import kernel
from oncofactor.solvers.joint.vectors import add_product, load, spread, store, total, zero_below

Positions = NDArray[np.int32]
Offsets = NDArray[np.int64]

LANES = 16
TILE = 64
"""Lines that are swept together, one in each lane."""

# The data have unit mean square, so these are relative. Flushing to zero keeps slow subnormal numbers away.
_SMALLEST_VALUE = 1e-15
_SMALLEST_CURVATURE = 1e-12
# What is left of a Gram matrix's diagonal below this share, after its missing cells are taken out, is rounding error.
_SMALLEST_REMAINDER = 2e-5
_BATCH = 128


@kernel(inline="always")
def _add_rows(out: Singles, row: int, table: Singles, picks: Positions, weights: Singles) -> None:
    """``out[row] += weights @ table[picks]``."""
    width = table.shape[1]
    for left in range(0, width, 4 * LANES):
        at, wide = row * width + left, width - left
        first = load(out, at, LANES)
        second = third = fourth = spread(0.0, LANES)
        if wide > LANES:
            second = load(out, at + LANES, LANES)
        if wide > 2 * LANES:
            third = load(out, at + 2 * LANES, LANES)
        if wide > 3 * LANES:
            fourth = load(out, at + 3 * LANES, LANES)
        for i in range(len(picks)):
            start, weight = picks[i] * width + left, spread(weights[i], LANES)
            first = add_product(first, weight, load(table, start, LANES))
            if wide > LANES:
                second = add_product(second, weight, load(table, start + LANES, LANES))
            if wide > 2 * LANES:
                third = add_product(third, weight, load(table, start + 2 * LANES, LANES))
            if wide > 3 * LANES:
                fourth = add_product(fourth, weight, load(table, start + 3 * LANES, LANES))
        store(out, at, first)
        if wide > LANES:
            store(out, at + LANES, second)
        if wide > 2 * LANES:
            store(out, at + 2 * LANES, third)
        if wide > 3 * LANES:
            store(out, at + 3 * LANES, fourth)


@kernel
def add_sparse(targets: Singles, bounds: Offsets, partners: Positions, values: Singles, other: Singles) -> None:
    """Add to `targets` the product of a compressed sparse row matrix with `other`."""
    for line in range(len(targets)):
        start, stop = bounds[line], bounds[line + 1]
        _add_rows(targets, line, other, partners[start:stop], values[start:stop])


@kernel
def add_scattered(
    targets: Singles, first: int, starts: Offsets, stops: Offsets, lines: Positions, values: Singles, other: Singles
) -> None:
    """As `add_sparse`, for the rows from `first` on of a matrix in compressed columns.

    In each column these rows have the entries from `starts` to `stops`.
    """
    width = other.shape[1]
    for partner in range(len(starts)):
        rows, weights = lines[starts[partner] : stops[partner]], values[starts[partner] : stops[partner]]
        for left in range(0, width, LANES):
            own = load(other, partner * width + left, LANES)
            for i in range(len(rows)):
                at = (rows[i] - first) * width + left
                store(targets, at, add_product(load(targets, at, LANES), spread(weights[i], LANES), own))


@kernel
def find_row(bounds: Offsets, lines: Positions, row: int) -> Offsets:
    """In each column of a matrix in compressed columns, the first entry that is in `row` or below it."""
    found = bounds[:-1].copy()
    for column in range(len(found)):
        low, high = bounds[column], bounds[column + 1]
        while low < high:
            middle = low + (high - low) // 2
            low, high = (middle + 1, high) if lines[middle] < row else (low, middle)
        found[column] = low
    return found


@kernel
def add_refills(
    targets: Singles, lines: Positions, bounds: Offsets, partners: Positions, factor: Singles, other: Singles
) -> float:
    """Add to the targets of `lines` what their missing cells would give if they held the model's values.

    Returns the sum of those values' squares.
    """
    width = other.shape[1]
    fills = np.empty(_BATCH, np.float32)
    squares = 0.0
    for line in lines:
        for start in range(bounds[line], bounds[line + 1], _BATCH):
            picks = partners[start : min(start + _BATCH, bounds[line + 1])]
            for i in range(len(picks)):
                dot = spread(0.0, LANES)
                for left in range(0, width, LANES):
                    own = load(factor, line * width + left, LANES)
                    dot = add_product(dot, own, load(other, picks[i] * width + left, LANES))
                fill = total(dot)
                fills[i] = fill
                squares += fill * fill
            _add_rows(targets, line, other, picks, fills)
    return squares


@kernel
def without_cells(gram: Singles, missing: Positions, other: Singles) -> Singles:
    """The (k, width) Gram matrix `gram` less the outer products of the rows `missing` of `other`."""
    k, width = gram.shape
    left = np.zeros((k, width), np.float32)
    weights = np.empty(_BATCH, np.float32)
    for start in range(0, len(missing), _BATCH):
        picks = missing[start : start + _BATCH]
        for c in range(k):
            for i in range(len(picks)):
                weights[i] = -other[picks[i], c]
            _add_rows(left, c, other, picks, weights)
    for c in range(k):
        for d in range(k):
            left[c, d] += gram[c, d]
    for c in range(k):
        if left[c, c] < _SMALLEST_REMAINDER * gram[c, c]:
            for d in range(k):
                left[c, d] = left[d, c] = 0.0
    return left


@kernel
def sweep(
    factor: Singles, targets: Singles, lines: Positions, gram: Singles, free: NDArray[np.bool_], sweeps: int
) -> float:
    """Improve the rows `lines` of `factor`, which share `gram`; return the sum of their ``f G f - 2 f t``.

    Only the `free` components change.
    """
    k = len(gram)
    rows, goals = np.zeros((k, TILE), np.float32), np.zeros((k, TILE), np.float32)
    steps = np.zeros(k, np.float32)
    against = np.zeros((k, k), np.float32)
    for c in range(k):
        steps[c] = 1.0 / gram[c, c] if gram[c, c] > _SMALLEST_CURVATURE else 0.0
        for d in range(k):
            against[c, d] = 0.0 if c == d else -gram[c, d]
    nothing, floor = spread(0.0, TILE), spread(_SMALLEST_VALUE, TILE)
    losses = np.empty(TILE, np.float32)
    loss = 0.0
    for start in range(0, len(lines), TILE):
        tile = lines[start : start + TILE]
        for lane in range(len(tile)):
            for c in range(k):
                rows[c, lane], goals[c, lane] = factor[tile[lane], c], targets[tile[lane], c]
        for _ in range(sweeps):
            for c in range(k):
                if free[c]:
                    rest = load(goals, c * TILE, TILE)
                    for d in range(k):
                        rest = add_product(rest, spread(against[c, d], TILE), load(rows, d * TILE, TILE))
                    store(rows, c * TILE, zero_below(add_product(nothing, rest, spread(steps[c], TILE)), floor))
        for c in range(k):
            row = load(rows, c * TILE, TILE)
            rest = add_product(load(goals, c * TILE, TILE), spread(-0.5 * gram[c, c], TILE), row)
            for d in range(c):
                rest = add_product(rest, spread(against[c, d], TILE), load(rows, d * TILE, TILE))
            store(losses, 0, add_product(load(losses, 0, TILE) if c else nothing, rest, row))
        for lane in range(len(tile)):
            loss -= 2.0 * losses[lane]
            for c in range(k):
                factor[tile[lane], c] = rows[c, lane]
    return loss


@kernel(fastmath=True)
def extrapolate(ahead: Singles, previous: Singles, momentum: float) -> None:
    """Move the new values in `ahead` further along their step from `previous`, which then takes the new values."""
    push = np.float32(momentum)
    for line in range(len(ahead)):
        for c in range(ahead.shape[1]):
            new = ahead[line, c]
            ahead[line, c] = max(new + push * (new - previous[line, c]), np.float32(0.0))
            previous[line, c] = new
