"""A rank test of signatures' shares in mutated tumours that allows for burden and cancer type.

Within each type, a gene's chance of being hit is a logistic curve in log burden. The statistic is the score for adding
the share's rank to that regression, summed over the types.
"""

from itertools import product
from math import factorial, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from oncofactor.arrays import Flags, Floats
from oncofactor.runtime.runner import single_threaded_blas
from oncofactor.stats.ranks import centred_ranks
from oncofactor.stats.stratified import largest_gaps, membership, upper_tail

_BIN = 0.1  # Of log burden.
_SLOPE_RIDGE = 0.25
_MOST_ROUNDS = 30


class Confounders(NamedTuple):
    """For each tumour, the number of its cancer type and its log burden, which is constant if it is not known."""

    types: NDArray[np.intp]
    burdens: Floats


def adjusted_test(
    shares: Floats, mutated: sparse.csr_array, kept: Flags, confounders: Confounders, alternative: str
) -> tuple[Floats, Floats]:
    """The (genes, signatures) effects and p of (genes, n) mutations on (n, signatures) shares, among those `kept`."""
    totals, steps = np.zeros((5, mutated.shape[0], shares.shape[1])), np.zeros(shares.shape[1])
    for each in np.unique(confounders.types[kept]):
        tumours = np.flatnonzero(kept & (confounders.types == each))
        hits = mutated[:, tumours]
        genes = np.flatnonzero((np.diff(hits.indptr) > 0) & (np.diff(hits.indptr) < len(tumours)))
        if len(genes):
            ranks = centred_ranks(np.ascontiguousarray(shares[tumours].T)).T / len(tumours)
            ranks *= 1 if alternative == "greater" else -1
            with single_threaded_blas:
                totals[:, genes] += _Curves(hits[genes], confounders.burdens[tumours]).sums(ranks, shares[tumours])
            steps = np.maximum(steps, largest_gaps(ranks))
    scores, variances, thirds, excess, weights = totals
    return excess / np.where(weights > 0, weights, np.nan), upper_tail(scores, variances, thirds, steps)


class _Curves:
    """Each gene's chance of a hit in the tumours of one type, which are binned by burden."""

    def __init__(self, hits: sparse.csr_array, burdens: Floats) -> None:
        self.hits, self.bins = hits, np.unique(np.rint(burdens / _BIN), return_inverse=True)[1]
        self.members = membership(self.bins)
        self.sizes = self.members.sum(axis=0)
        self.x = self.members.T @ (burdens - burdens.mean()) / self.sizes
        self.chances = self._fit()
        self.variances = self.chances * (1 - self.chances)

    def sums(self, ranks: Floats, shares: Floats) -> Floats:
        """(5, genes, signatures): the score, its variance and third moment, and the effect's two parts."""
        chances, variances, line, trend = self.chances, self.variances, self._line(ranks), self._line(shares)
        found = [
            self._moment(self.hits, ranks, line, 1) - self._moment(chances, ranks, line, 1),
            self._moment(variances, ranks, line, 2),
            self._moment(variances * (1 - 2 * chances), ranks, line, 3),
            self._moment(self.hits, shares, trend, 1) - self._moment(chances, shares, trend, 1),
            (variances @ self.sizes)[:, None],
        ]
        return np.array(np.broadcast_arrays(*found))

    def _fit(self) -> Floats:
        """(genes, bins) chances by Newton's method. A slight ridge keeps the slope of a gene with few hits finite."""
        counts, along = self.hits.sum(axis=1)[:, None], (self.hits @ self.x[self.bins])[:, None]
        level, slope = special.logit(counts / self.sizes.sum()), np.zeros(counts.shape)
        for _ in range(_MOST_ROUNDS):
            chances = special.expit(level + slope * self.x)
            first = counts - chances @ self.sizes[:, None]
            second = along - chances @ (self.sizes * self.x)[:, None] - _SLOPE_RIDGE * slope
            steps = self._solve(chances * (1 - chances), first, second, _SLOPE_RIDGE)
            length = np.abs(steps[0]) + np.abs(steps[1]) * np.abs(self.x).max()
            level, slope = (
                old + step / np.maximum(length / 3, 1) for old, step in zip((level, slope), steps, strict=True)
            )
            if length.max() < 1e-6:
                break
        return np.asarray(special.expit(level + slope * self.x))

    def _solve(self, weights: Floats, first: Floats, second: Floats, ridge: float) -> tuple[Floats, Floats]:
        """Each gene's intercept and slope from the right-hand sides of its weighted normal equations."""
        total, along, squares = (weights @ (self.sizes * self.x**power)[:, None] for power in range(3))
        slope = (second - first * along / total) / (squares + ridge - along**2 / total)
        return (first - slope * along) / total, slope

    def _line(self, values: Floats) -> tuple[Floats, Floats]:
        """The (genes, columns) intercepts and slopes of (n, columns) values along burden, weighted for each gene."""
        sums = self.members.T @ values
        return self._solve(self.variances, self.variances @ sums, self.variances @ (sums * self.x[:, None]), 1e-9)

    def _moment(self, weights: Any, values: Floats, line: tuple[Floats, Floats], power: int) -> Floats:
        """The weighted sum of ``(values - line) ** power``, multiplied out so that nothing is genes by tumours.

        The weights are dense, for each gene and bin, or sparse, for each gene and tumour.
        """
        total = np.zeros(line[0].shape)
        for i, j in product(range(power + 1), repeat=2):
            if (rest := power - i - j) >= 0:
                terms = values**rest * self.x[self.bins, None] ** j
                ways = (-1) ** (i + j) * factorial(power) // (factorial(i) * factorial(j) * factorial(rest))
                sums = weights @ (terms if sparse.issparse(weights) else self.members.T @ terms)
                total += ways * prod([*[line[0]] * i, *[line[1]] * j, sums])
        return total
