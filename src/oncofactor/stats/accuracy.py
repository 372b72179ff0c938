"""How well predictions agree with classes, numbers or survival, with standard errors for independent samples."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from oncofactor.arrays import Floats, Integers
from oncofactor.stats.intervals import Z_95

_PAIRS_PER_SLAB = 1 << 22


class Estimate(NamedTuple):
    """A measure, and what it would be by chance."""

    value: float
    error: float
    """The standard error; of Fisher's z if it is a correlation."""
    chance: float
    is_correlation: bool = False

    def interval(self) -> tuple[float, float]:
        """The 95% interval."""
        ends = self._normal + Z_95 * self.error * np.array([-1, 1])
        low, high = np.tanh(ends) if self.is_correlation else np.clip(ends, 0, 1)
        return float(low), float(high)

    def p(self) -> float:
        """One-sided, against chance."""
        return float(ndtr((self.chance - self._normal) / self.error))

    @property
    def _normal(self) -> float:
        return float(np.arctanh(np.clip(self.value, -1 + 1e-12, 1 - 1e-12))) if self.is_correlation else self.value


def balanced_accuracy(truth: Integers, calls: Integers) -> Estimate:
    """The mean over the classes of the share called right. For the error, each gets one more hit and one more miss."""
    _, classes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    right = np.bincount(classes, truth == calls)
    shares = (right + 1) / (counts + 2)
    error = np.sqrt(np.sum(shares * (1 - shares) / counts)) / len(counts)
    return Estimate(float(np.mean(right / counts)), float(error), 1 / len(counts))


def correlation(truth: Floats, predicted: Floats, groups: Integers) -> Estimate:
    """Pearson's r within `groups`, pooled, over the samples whose `truth` is not NaN. NaN with too few."""
    known = ~np.isnan(truth)
    _, groups, counts = np.unique(groups[known], return_inverse=True, return_counts=True)
    if (freedom := known.sum() - len(counts) - 2) < 1:
        return Estimate(np.nan, np.nan, 0.0, is_correlation=True)
    x, y = (each[known] - (np.bincount(groups, each[known]) / counts)[groups] for each in (predicted, truth))
    # Each group's predictions get one spread. What is left of a constant prediction is rounding error.
    spreads = np.sqrt(np.bincount(groups, x * x) / np.maximum(counts - 1, 1))
    x = x / np.where(spreads > 1e-12 * np.abs(predicted[known]).max(), spreads, np.inf)[groups]
    r = x @ y / (np.sqrt((x @ x) * (y @ y)) or 1.0)
    return Estimate(float(r), float(freedom**-0.5), 0.0, is_correlation=True)


def concordance(time: Floats, event: Floats, risk: Floats, groups: Integers) -> Estimate:
    """Harrell's C: among pairs of one group, the share in which the first to have the event had the higher risk."""
    agreement, pairs = np.zeros((2, len(time)))
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        failed = rows[event[rows] > 0]
        for first in np.array_split(failed, len(failed) * len(rows) // _PAIRS_PER_SLAB + 1):
            own = time[first, None]
            outlived = (time[rows] > own) | ((time[rows] == own) & (event[rows] == 0))
            signs = np.sign(risk[first, None] - risk[rows]) * outlived
            for total, cells in ((agreement, signs), (pairs, outlived)):
                total[first] += cells.sum(axis=1)
                total[rows] += cells.sum(axis=0)
    if not pairs.any():
        return Estimate(np.nan, np.nan, 0.5)
    somers = agreement.sum() / pairs.sum()
    # The infinitesimal jackknife, with the variance of one event that is placed at random added for small samples.
    error = np.hypot(np.linalg.norm(agreement - somers * pairs) / pairs.sum(), 0.5 / event.sum())
    return Estimate(float(somers + 1) / 2, float(error), 0.5)
