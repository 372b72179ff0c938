"""Find where a tumour's breakpoints lie ten times closer than its average, after Nik-Zainal et al. (2016).

The distances between neighbours on a chromosome are fitted by a piecewise constant function (Nilsen et al. 2012).
"""

from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from oncofactor.arrays import Doubles, Flags, Integers
from oncofactor.runtime.jit import kernel
from oncofactor.signatures.structure.rows import changes, place

_GENOME = 3e9
_DENSER = 10
_LEAST_BREAKPOINTS = 10
_PENALTY_IN_DEVIATIONS = 25
_WINDOW = 25


def find_clustered(sample: Integers, chromosome: Integers, position: Integers) -> Flags:
    """Which breakpoints are in a cluster. They may come in any order."""
    order = np.argsort(place(sample, chromosome, position), kind="stable")
    sample, sorted_position = sample[order], position[order].astype(np.float64)
    opens = changes(sample, chromosome[order])
    distance = np.maximum(np.where(opens, sorted_position, np.diff(sorted_position, prepend=0)), 1)
    clustered = np.zeros(len(order), np.bool_)
    for first, stop in pairwise([*np.flatnonzero(changes(sample)), len(sample)]):
        bounds = np.append(np.flatnonzero(opens[first:stop]), stop - first)
        if np.diff(bounds).max() > _LEAST_BREAKPOINTS:
            own = distance[first:stop]
            penalty = _PENALTY_IN_DEVIATIONS * _deviation(own)
            clustered[order[first:stop]] = _mark_clusters(sorted_position[first:stop], own, bounds, penalty)
    return clustered


def _deviation(distance: Doubles) -> float:
    """The median absolute deviation about a running median."""
    residual = distance - median_filter(distance, _WINDOW, mode="constant")
    return float(np.median(np.abs(residual - np.median(residual))))


@kernel
def _mark_clusters(position: Doubles, distance: Doubles, bounds: Integers, penalty: float) -> Flags:
    """Mark the pieces that are dense for the tumour, and at least as dense as their own chromosome."""
    clustered = np.zeros(len(position), np.bool_)
    threshold = _GENOME / len(position) / _DENSER
    for number in range(len(bounds) - 1):
        first, stop = bounds[number], bounds[number + 1]
        size, span = stop - first, position[stop - 1] - position[first]
        if size <= _LEAST_BREAKPOINTS:
            continue
        openings = _fit_pieces(distance[first:stop], penalty)
        while stop > first:
            start = first + openings[stop - first]
            is_dense = (stop - start) * span >= size * (position[stop - 1] - position[start])
            if is_dense and distance[start:stop].mean() <= threshold:
                for breakpoint in range(start, stop):
                    clustered[breakpoint] = True
            stop = start
    return clustered


@kernel
def _fit_pieces(values: Doubles, penalty: float) -> Integers:
    """Where the last piece opens in the best fit of the first n values, by least squares with a penalty for a piece.

    Once an opening loses even without its penalty, so do all that lie a whole piece before it (Killick et al. 2012).
    """
    cost = np.full(len(values) + 1, np.inf)
    cost[0] = 0
    openings = np.zeros(len(values) + 1, np.int64)
    for stop in range(_LEAST_BREAKPOINTS, len(values) + 1):
        mean = squares = 0.0
        start, earliest = stop, 0
        while start > earliest:
            start -= 1
            step = values[start] - mean
            mean += step / (stop - start)
            squares += step * (values[start] - mean)
            if stop - start < _LEAST_BREAKPOINTS:
                continue
            if cost[start] + squares + penalty <= cost[stop]:
                cost[stop], openings[stop] = cost[start] + squares + penalty, start
            elif cost[start] + squares > cost[stop]:
                earliest = max(earliest, start - _LEAST_BREAKPOINTS)
    return openings
