"""Null distributions for the overlap of a query with sets of genes."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oncofactor.arrays import Floats, Integers

SMALLEST_P = 1e-300
GROUP_RATIO = 2.0
TABLE_GROUP_RATIO = 4.0


def fisher_p(overlap: Integers, members: Integers, drawn: Integers | int, total: int) -> Floats:
    """One-sided Fisher p of `overlap` or more genes shared by a set of `members` and a query of `drawn`, of `total`.

    The arguments broadcast. Terms are summed away from the mode, where they fall fast, until they stop mattering.
    """
    shape = np.broadcast_shapes(overlap.shape, members.shape, np.shape(drawn))
    k, m, n = (np.broadcast_to(counts, shape).ravel().astype(np.int64) for counts in (overlap, members, drawn))
    p = np.ones(len(k))
    upper = np.flatnonzero(k * total > m * n)
    p[upper] = _falling_tail(k[upper], m[upper], n[upper], total)
    lower = np.flatnonzero((k * total <= m * n) & (k > np.maximum(m + n - total, 0)))
    p[lower] = 1 - _falling_tail(n[lower] - k[lower] + 1, total - m[lower], n[lower], total)
    return np.clip(p, SMALLEST_P, 1.0).reshape(shape)


def _falling_tail(k: Integers, members: Integers, drawn: Integers, total: int) -> Floats:
    term = _hypergeometric(k, members, drawn, total, _log_factorials(total))
    tail, live = term.copy(), np.arange(len(k))
    while len(live):
        term = term * ((members - k) * (drawn - k) / ((k + 1) * (total - members - drawn + k + 1)))
        tail[live] += term
        matters = term > 1e-16 * tail[live]
        live, term, k, members, drawn = (values[matters] for values in (live, term, k + 1, members, drawn))
    return tail


@functools.lru_cache(maxsize=4)
def _log_factorials(largest: int) -> Floats:
    """Log factorials from 0, and infinity at index -1, which makes a table with a negative cell impossible."""
    return np.array([*map(math.lgamma, range(1, largest + 2)), np.inf])


def _hypergeometric(
    k: Integers, members: Integers, drawn: Integers | int, total: int, log_factorials: Floats
) -> Floats:
    cells = (k, members - k, drawn - k, total - members - drawn + k)
    margins = (members, total - members, drawn, total - drawn)
    above = sum(log_factorials[margin] for margin in margins) - log_factorials[total]
    return np.exp(above - sum(log_factorials[np.clip(cell, -1, total)] for cell in cells))


def overdispersed_p(overlap: Integers, limit: Integers, expected: Floats, drawn: Floats) -> Floats:
    """The chance of `overlap` or more, of at most `limit`, for each set whose overlaps vary as those `drawn` do.

    `drawn` is (draws, sets). The distribution is the beta-binomial with the `expected` mean and the draws' spread about
    it. The result is 0 where they vary no more than a binomial, so take the larger of this and an exact p.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        share = expected / limit
        correlation = (((drawn - expected) ** 2).mean(axis=0) / (expected * (1 - share)) - 1) / (limit - 1)
    p = np.zeros(len(overlap))
    tests = np.flatnonzero((correlation > 1e-9) & (limit > 1) & (share < 1) & (overlap > expected))
    if len(tests):
        strength = 1 / np.minimum(correlation[tests], 0.999) - 1
        p[tests] = _beta_binomial_tail(overlap[tests], limit[tests], share[tests] * strength, strength)
    return p


def _beta_binomial_tail(least: Integers, trials: Integers, alpha: Floats, strength: Floats) -> Floats:
    """Every distribution is laid end to end in one array, and built up from the ratios of its successive terms."""
    starts = np.append(0, np.cumsum(trials + 1))
    owner = np.repeat(np.arange(len(trials)), trials + 1)
    k = np.arange(starts[-1]) - starts[owner]
    n, a, b, step = trials[owner], alpha[owner], (strength - alpha)[owner], np.maximum(k, 1)
    logs = np.cumsum(np.log((n - step + 1) * (step - 1 + a) / (step * (n - step + b))) * (k > 0))
    terms = np.exp(logs - np.maximum.reduceat(logs, starts[:-1])[owner])
    return np.add.reduceat(terms * (k >= least[owner]), starts[:-1]) / np.add.reduceat(terms, starts[:-1])


class _Term(NamedTuple):
    """One stratum's count: the chance of each value and of a larger one, both (values, cases), and each test's case."""

    equal: Floats
    larger: Floats
    reach: Integers  # The largest value of each case.
    cases: Integers


class MatchedNull:
    """The overlap of sets with a random query that takes as many genes from each stratum as a real one.

    `members` (sets, strata) counts each set's genes and `sizes` (strata,) all of them; a query is `drawn` (strata,).
    The overlap is a sum of independent hypergeometric counts, so its distribution is their convolution.
    """

    def __init__(self, members: Integers, sizes: Integers) -> None:
        self._members, self._sizes = members, sizes
        self._distinct = [np.unique(column, return_inverse=True) for column in members.T]

    def expected(self, drawn: Integers) -> Floats:
        """The mean overlap of each set with one query."""
        return (self._members * (drawn / self._sizes)).sum(axis=1)

    def mid_p(self, drawn: Integers, overlap: Integers) -> Floats:
        """The chance of a larger overlap plus half that of an equal one; 1 where there is no overlap.

        `drawn` is (queries, strata) and `overlap` (queries, sets), or both lack the first axis.
        """
        p = np.ones(overlap.size)
        for tests, tails in self._tails(np.atleast_2d(drawn), overlap.ravel()):
            p[tests] = tails[overlap.flat[tests], np.arange(len(tests))]
        return np.clip(p, SMALLEST_P, 1.0).reshape(overlap.shape)

    def mid_p_table(self, drawn: Integers, largest: Integers) -> Floats:
        """One query's mid-p of every overlap from 0 up, (overlaps, sets): exact to `largest` (sets,), then level."""
        table = np.ones((largest.max() + 1, len(largest)))
        for tests, tails in self._tails(drawn[None], largest, TABLE_GROUP_RATIO):
            table[1:, tests] = tails[np.minimum(np.arange(1, len(table)), len(tails) - 1)]
        return np.clip(table, SMALLEST_P, 1.0)

    def _tails(
        self, drawn: Integers, largest: Integers, ratio: float = GROUP_RATIO
    ) -> Iterator[tuple[Integers, Floats]]:
        """Groups of tests whose `largest` is within `ratio`, convolved together, and their mid-p (overlaps, tests)."""
        terms = [self._term(stratum, drawn[:, stratum]) for stratum in range(len(self._sizes))]
        groups = np.ceil(np.log2(largest + 1) / np.log2(ratio))
        for group in np.unique(groups[largest > 0]):
            tests = np.flatnonzero(groups == group)
            chances = _convolve(terms, tests, largest[tests].max() + 1)
            yield tests, (np.cumsum(chances[::-1], axis=0)[::-1] - chances / 2)[:-1]

    def _term(self, stratum: int, drawn: Integers) -> _Term:
        (numbers, by_set), (takes, by_query) = self._distinct[stratum], np.unique(drawn, return_inverse=True)
        members, taken = np.tile(numbers, len(takes)), np.repeat(takes, len(numbers))
        reach, log_factorials = np.minimum(members, taken), _log_factorials(int(self._sizes.max()))
        equal = _hypergeometric(
            np.arange(reach.max() + 1)[:, None], members, taken, self._sizes[stratum], log_factorials
        )
        larger = np.cumsum(equal[:0:-1], axis=0)[::-1]
        return _Term(equal, larger, reach, (by_query[:, None] * len(numbers) + by_set).ravel())


def _convolve(terms: list[_Term], tests: Integers, last: int) -> Floats:
    """The distribution of the sum of `terms`, (`last` + 1, tests), whose last row stands for that sum or more."""
    margin = min(max(len(term.larger) for term in terms), last - 1)
    padded = np.zeros((margin + last + 1, len(tests)))
    chances, earlier = padded[margin:], sliding_window_view(padded[:-1], margin + 1, axis=0)[:, :, ::-1]
    chances[0], filled = 1.0, 1
    for term in terms:
        cases = term.cases[tests]
        reach = min(term.reach[cases].max(), last)
        filled = min(filled + reach, last)
        chances[last] += np.einsum("jn,jn->n", term.larger[:reach].take(cases, axis=1), chances[last - 1 :: -1][:reach])
        added = term.equal[: min(reach, margin) + 1].take(cases, axis=1)
        chances[:filled] = np.einsum("jn,knj->kn", added, earlier[:filled, :, : len(added)])
    return chances
