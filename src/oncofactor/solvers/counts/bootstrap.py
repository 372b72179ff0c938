"""Bootstrap intervals for anything estimated from one sample's mutation counts."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oncofactor.arrays import Floats
from oncofactor.runtime.runner import run_parallel


class Intervals(NamedTuple):
    """The (samples, k) lower and upper ends of percentile intervals."""

    low: Floats
    high: Floats


def bootstrap_intervals(
    counts: ArrayLike,
    estimate: Callable[[Floats, int], Floats],
    *,
    dispersion: ArrayLike = 0.0,
    n_resamples: int = 200,
    level: float = 0.95,
    seed: int = 0,
) -> Intervals:
    """Resample each sample's mutations and give the central range of the estimates.

    A sample's draws are seeded from its own counts, so its interval is the same in any batch.

    Args:
        counts: (samples, channels) whole numbers, with at least one sample.
        estimate: Takes one sample's (n_resamples, channels) resamples and its row number, and
            returns (n_resamples, k) estimates. It may be called from several threads.
        dispersion: The negative-binomial dispersion of all samples, or of each. It widens the draws.
        n_resamples: Draws for each sample.
        level: The share of the estimates that an interval holds.
        seed: Changes every sample's draws.
    """
    observed = np.asarray(counts, dtype=np.float64)
    dispersions = np.broadcast_to(np.asarray(dispersion, dtype=np.float64), len(observed))
    tails = [(1 - level) / 2, (1 + level) / 2]

    def interval(row: int) -> Floats:
        digest = hashlib.sha256(np.rint(observed[row]).astype("<i8").tobytes()).digest()
        rng = np.random.default_rng([seed, int.from_bytes(digest[:16], "little")])
        resamples = _resample(observed[row], dispersions[row], n_resamples, rng)
        return np.quantile(estimate(resamples, row), tails, axis=0)

    ends = np.array(run_parallel(interval, range(len(observed))))
    return Intervals(ends[:, 0], ends[:, 1])


def _resample(counts: Floats, dispersion: float, n: int, rng: np.random.Generator) -> Floats:
    """Draw (n, channels) catalogues with the sample's total, around its own spectrum."""
    total = round(counts.sum())
    if total == 0:
        return np.zeros((n, len(counts)))
    weights = np.tile(counts, (n, 1))
    if dispersion > 0:
        weights *= rng.gamma(1 / dispersion, dispersion, weights.shape)
    return rng.multinomial(total, weights / weights.sum(axis=1, keepdims=True)).astype(np.float64)
