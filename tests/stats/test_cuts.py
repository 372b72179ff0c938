import itertools

import numpy as np
import pytest
from scipy import stats

from oncofactor.stats.cuts import cut_statistics, logrank_scores, permutation_p


def outcome(n, seed, digits=1):
    random = np.random.default_rng(seed)
    return np.sort(random.exponential(size=n).round(digits))[::-1].copy(), (random.random(n) < 0.6).astype(float)


def plain_scores(time, event):
    scores = event - np.array(
        [sum(e / ((time > t).sum() + 1) for t, e in zip(time, event, strict=True) if t <= own) for own in time]
    )
    return scores - scores.mean()


def largest(orders, scores, sizes):
    n = len(scores)
    sums = np.cumsum(scores[orders], axis=1)[:, sizes - 1]
    return (np.abs(sums) / np.sqrt(sizes * (n - sizes) / (n - 1) * scores.var())).max(axis=1)


def p_of(time, event, present, sizes, statistics):
    cuts = np.zeros((len(statistics), len(time)), dtype=bool)
    cuts[:, sizes - 1] = True
    return permutation_p(time, event, np.tile(present, (len(statistics), 1)), cuts, np.asarray(statistics), 0)


def test_scores_and_statistics_follow_the_formulas():
    time, event = outcome(30, 0)
    present = np.arange(30) % 4 > 0
    scores = logrank_scores(time, event, present[None])
    np.testing.assert_allclose(scores[0, present], plain_scores(time[present], event[present]), atol=1e-12)
    order = np.argsort(~present, kind="stable")[None]
    found = cut_statistics(scores, order, present.sum(keepdims=True))[0, 6]
    assert found == pytest.approx(largest(np.arange(22)[None], scores[0, present], np.array([7]))[0])


@pytest.mark.parametrize("sizes", [range(1, 8), [2, 5], [4]])
def test_p_matches_every_order_of_eight_patients(sizes):
    time, event = outcome(8, 1)
    sizes = np.array(sizes)
    null = largest(np.array(list(itertools.permutations(range(8)))), plain_scores(time, event), sizes)
    statistics = np.quantile(null, [0.3, 0.9, 1.0], method="nearest")
    exact = [(null >= statistic - 1e-9).mean() for statistic in statistics]
    np.testing.assert_allclose(p_of(time, event, np.ones(8, dtype=bool), sizes, statistics), exact, rtol=0.08)


@pytest.mark.parametrize(("gaps", "tolerance"), [(False, 0.15), (True, 0.25)])
def test_p_matches_plain_shuffling(gaps, tolerance):
    time, event = outcome(60, 2)
    present = np.arange(60) % 3 >= gaps
    scores, sizes = plain_scores(time[present], event[present]), np.arange(6, 36, 2)
    orders = np.random.default_rng(3).permuted(np.tile(np.arange(len(scores)), (200_000, 1)), axis=1)
    levels = np.array([0.5, 0.05, 0.003])
    statistics = np.quantile(largest(orders, scores, sizes), 1 - levels)
    np.testing.assert_allclose(p_of(time, event, present, sizes, statistics), levels, rtol=tolerance)


def test_far_tail_matches_the_hypergeometric():
    """With all at one time there are two scores, so the sum at one cut counts events."""
    n, events, size = 200, 80, 50
    time, event = np.ones(n), (np.arange(n) < events).astype(float)
    counts = np.array([34, 37, 39])
    statistics = (counts - 20) / np.sqrt(size * (n - size) / (n - 1) * event.var())
    null = stats.hypergeom(n, events, size)
    exact = null.sf(counts - 1) + null.cdf(40 - counts)
    assert exact[-1] < 1e-9
    np.testing.assert_allclose(p_of(time, event, np.ones(n, dtype=bool), np.array([size]), statistics), exact, rtol=0.3)
