"""The maximally selected log-rank statistic (Hothorn and Lausen 2003) and its permutation p, for many genes.

Every gene is compared with the same random orders of the patients, each at its own cuts and without its own missing
patients, so ties and gaps are handled exactly and a gene's p does not depend on the other genes. Half of the orders
are tilted towards extreme statistics and weighted back (importance sampling), which resolves p far below one over
their number. Patients are in order of decreasing time.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oncofactor.arrays import Flags, Floats
from oncofactor.runtime.jit import kernel
from oncofactor.runtime.runner import run_parallel

SMALLEST_P = 1e-12
MOST_ORDERS = 65_536
# A gene is finished at this many effective exceedances. One with gaps costs 20 times as much for each order.
ENOUGH, ENOUGH_WITH_GAPS = 2_000.0, 200.0
CELLS = 64  # Tilts are aimed at the cuts that leave 1/64, 2/64, ... of the patients below.
TILT_STRENGTHS = (2.5, 3.5, 5.0, 7.0, 10.0, 15.0)  # The statistic that each would give if the scores were normal.
BATCH_VALUES = 200_000
GENES_PER_TASK = 1_024


class _Tilts(NamedTuple):
    """Ways to draw an order. Each patient gets a place in 0..1, below the tilt's edge with a tilted probability."""

    edge: NDArray[np.int64]  # (tilts,), in cells
    slope: Floats
    intercept: Floats
    log_normaliser: Floats
    below: NDArray[np.float32]  # (tilts + 1, n); the last row is not tilted


class _Orders(NamedTuple):
    patients: NDArray[np.int32]  # (orders, n)
    weights: Floats
    statistics: NDArray[np.float32]  # (orders, n): with this position the last below the cut
    peak_positions: NDArray[np.int64]
    peaks: NDArray[np.float32]


def logrank_scores(time: Floats, event: Floats, present: Flags) -> Floats:
    """Event minus cumulative hazard, centred, among the patients `present` (genes, n), and 0 for the others.

    As in R's maxstat, tied times share their highest rank; without ties this is the Nelson-Aalen hazard.
    """
    first_tied = np.searchsorted(-time, -time, "left")
    outlasting: NDArray[np.int64] = (np.cumsum(present, axis=1) - present)[:, first_tied]
    hazard = np.cumsum((event * present / (outlasting + 1))[:, ::-1], axis=1)[:, ::-1][:, first_tied]
    scores = (event - hazard) * present
    means = scores.sum(axis=1, keepdims=True) / np.maximum(present.sum(axis=1, keepdims=True), 1)
    return np.ascontiguousarray((scores - means) * present)


def cut_statistics(scores: Floats, order: NDArray[np.int64], counts: NDArray[np.int64]) -> Floats:
    """The standardised sum of `scores` (genes, n) up to each position of `order`; `counts` patients are present."""
    sums = np.abs(np.cumsum(np.take_along_axis(scores, order, axis=1), axis=1))
    low, total = np.arange(1.0, scores.shape[1] + 1), counts[:, None]
    variance = low * (total - low) * ((scores**2).sum(axis=1, keepdims=True) / np.maximum(total * (total - 1), 1))
    return np.divide(sums, np.sqrt(np.abs(variance)), out=np.zeros_like(sums), where=variance > 1e-20)


def permutation_p(time: Floats, event: Floats, present: Flags, cuts: Flags, statistics: Floats, seed: int) -> Floats:
    """The chance that a gene's largest statistic over its `cuts` reaches `statistics` when outcomes are shuffled.

    `present` and `cuts` are (genes, n); ``cuts[g, k]`` allows the k + 1 lowest of the patients present as a group.
    """
    n = len(time)
    scores = logrank_scores(time, event, np.ones((1, n), dtype=bool))[0]
    has_gaps = ~present.all(axis=1)
    own_scores = logrank_scores(time, event, present[has_gaps])
    own_row = np.where(has_gaps, np.cumsum(has_gaps) - 1, -1)
    tilts, random = _make_tilts(scores), np.random.default_rng(seed)
    searched = np.asarray(cuts[~has_gaps].any(axis=0))
    sums = np.zeros((len(statistics), 3))  # Weights of all orders, of exceedances, and squared weights of exceedances.
    finished = np.zeros(len(statistics), dtype=bool)
    thresholds = statistics * (1 - 1e-6)
    batch = min(max(BATCH_VALUES // n, 256), 2_048)
    for _ in range(0, MOST_ORDERS, batch):
        active = np.flatnonzero(~finished)
        if not len(active):
            break
        orders = _draw_orders(scores, tilts, searched, random, batch)
        count = partial(_count, *orders, cuts, thresholds, present, own_scores, own_row, sums, finished)
        run_parallel(count, np.split(active, range(GENES_PER_TASK, len(active), GENES_PER_TASK)))
    return np.clip(sums[:, 1] / sums[:, 0], SMALLEST_P, 1.0)


def _make_tilts(scores: Floats) -> _Tilts:
    strengths = np.concatenate([TILT_STRENGTHS, np.negative(TILT_STRENGTHS)])
    edge = np.repeat(np.arange(1, CELLS), len(strengths))
    share = edge / CELLS
    slope = np.tile(strengths, CELLS - 1) / np.sqrt(share * (1 - share) * (scores @ scores))
    slope = np.clip(slope, -40 / np.ptp(scores), 40 / np.ptp(scores))
    # Any intercept is valid; this one keeps the expected number of patients below the edge.
    typical = np.quantile(scores, (np.arange(CELLS) + 0.5) / CELLS) if len(scores) > CELLS else scores
    odds = (share / (1 - share))[:, None] * np.exp(np.outer(slope, typical))
    intercept = np.zeros(len(edge))
    for halving in range(16):
        too_many = (1 - 1 / (1 + odds * np.exp(intercept)[:, None])).mean(axis=1) > share
        intercept += np.where(too_many, -20.0, 20.0) / 2**halving
    tilted = share[:, None] * np.exp(np.outer(slope, scores) + intercept[:, None])
    total = tilted + (1 - share)[:, None]
    below = np.vstack([tilted / total, np.full(len(scores), 0.5)]).astype(np.float32)
    return _Tilts(edge, slope, intercept, np.log(total).sum(axis=1), below)


def _draw_orders(scores: Floats, tilts: _Tilts, searched: Flags, random: np.random.Generator, size: int) -> _Orders:
    n, kinds = len(scores), len(tilts.edge)
    chosen = np.minimum(random.integers(2 * kinds, size=size), kinds)
    edges = np.append(tilts.edge, CELLS // 2)[chosen] / CELLS
    places, cells = random.random((size, n)), np.zeros((2, size, CELLS))
    _place(places, tilts.below, chosen, edges, scores, cells)
    sums, counts = np.cumsum(cells, axis=2)[:, :, tilts.edge - 1]
    ratios = np.exp(np.minimum(tilts.slope * sums + tilts.intercept * counts - tilts.log_normaliser, 200.0))
    patients = np.argsort(places, axis=1)
    low = np.arange(1.0, n + 1)
    scale = np.sqrt(n * (n - 1) / (scores @ scores) / (low * np.maximum(n - low, 1))) * searched
    statistics = (np.abs(np.cumsum(scores[patients], axis=1)) * scale).astype(np.float32)
    weights = 2 / (1 + ratios.mean(axis=1))
    return _Orders(patients.astype(np.int32), weights, statistics, statistics.argmax(axis=1), statistics.max(axis=1))


@kernel
def _place(
    places: Floats, below: NDArray[np.float32], chosen: NDArray[np.int64], edges: Floats, scores: Floats, cells: Floats
) -> None:
    """Turn uniform draws into tilted places, and add up the scores and the patients in each cell."""
    for order in range(len(places)):
        edge, chances, row = edges[order], below[chosen[order]], places[order]
        for patient in range(len(scores)):
            draw, chance = row[patient], np.float64(chances[patient])
            row[patient] = draw / chance * edge if draw < chance else 1 - (1 - draw) / (1 - chance) * (1 - edge)
        for patient in range(len(scores)):
            cell = min(max(int(row[patient] * CELLS), 0), CELLS - 1)
            cells[0, order, cell] += scores[patient]
            cells[1, order, cell] += 1.0


@kernel
def _count(
    patients: NDArray[np.int32],
    weights: Floats,
    statistics: NDArray[np.float32],
    peak_positions: NDArray[np.int64],
    peaks: NDArray[np.float32],
    cuts: Flags,
    thresholds: Floats,
    present: Flags,
    own_scores: Floats,
    own_row: NDArray[np.int64],
    sums: Floats,
    finished: Flags,
    genes: NDArray[np.int64],
) -> None:
    """Add one batch of orders to the `sums` of each of `genes`, until it has enough exceedances."""
    n = patients.shape[1]
    bounds, sum_bounds, listed = np.empty(n, dtype=np.float32), np.empty(n + 1), np.empty(n, dtype=np.uint32)
    for gene in genes:
        threshold, has_gaps = np.float32(thresholds[gene]), own_row[gene] >= 0
        n_cuts = 0
        for position in range(n):
            bounds[position] = threshold if cuts[gene, position] else np.inf
            listed[n_cuts] = position
            n_cuts += cuts[gene, position]
        if has_gaps:
            _bound_sums(own_scores[own_row[gene]], present[gene], bounds, sum_bounds)
        total, exceeding, squares = sums[gene, 0], sums[gene, 1], sums[gene, 2]
        for order in range(len(weights)):
            total += weights[order]
            if has_gaps:
                reached = _walk(patients[order], own_scores[own_row[gene]], present[gene], sum_bounds)
            elif peaks[order] < threshold:
                continue
            elif n_cuts * 16 < n:
                reached = False
                for cut in range(n_cuts):
                    reached |= statistics[order, listed[cut]] >= threshold
            else:
                reached = cuts[gene, peak_positions[order]] or _reaches(statistics[order], bounds)
            if reached:
                exceeding += weights[order]
                squares += weights[order] ** 2
                if exceeding**2 > squares * (ENOUGH_WITH_GAPS if has_gaps else ENOUGH):
                    finished[gene] = True
                    break
        sums[gene, 0], sums[gene, 1], sums[gene, 2] = total, exceeding, squares


@kernel
def _reaches(statistics: NDArray[np.float32], bounds: NDArray[np.float32]) -> bool:
    reached = False
    for position in range(len(bounds)):
        reached |= statistics[position] >= bounds[position]
    return reached


@kernel
def _bound_sums(scores: Floats, present: Flags, bounds: NDArray[np.float32], out: Floats) -> None:
    """The sum of scores that reaches the bound with 0, 1, ... of the patients present below the cut."""
    total = squares = 0.0
    for patient in range(len(scores)):
        total += present[patient]
        squares += scores[patient] ** 2
    out[0] = np.inf
    for low in range(1, len(out)):
        spread = np.sqrt(low * max(total - low, 1.0) * squares / (total * (total - 1)))
        out[low] = bounds[low - 1] * spread


@kernel
def _walk(patients: NDArray[np.int32], scores: Floats, present: Flags, bounds: Floats) -> bool:
    total, low = 0.0, np.uint64(0)
    for position in range(len(patients)):
        patient = np.uint32(patients[position])
        total += scores[patient]
        low += np.uint64(present[patient])
        if abs(total) >= bounds[low]:
            return True
    return False
