import itertools

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from oncofactor.stats.accuracy import balanced_accuracy, concordance, correlation


@pytest.mark.parametrize("seed", range(3))
def test_concordance_counts_the_pairs_of_each_group(seed):
    time, event, risk, groups = np.random.default_rng(seed).integers(0, [[8], [2], [5], [2]], (4, 40))
    credits = [
        (np.sign(risk[first] - risk[second]) + 1) / 2
        for first, second in itertools.permutations(range(40), 2)
        if groups[first] == groups[second] and event[first] and (time[first], 0) < (time[second], 1 - event[second])
    ]
    assert concordance(time, event, risk, groups).value == pytest.approx(np.mean(credits))


def test_balanced_accuracy_and_correlation_are_the_usual_ones():
    random = np.random.default_rng(0)
    truth, calls = random.integers(0, 3, (2, 60))
    assert balanced_accuracy(truth, calls).value == pytest.approx(balanced_accuracy_score(truth, calls))
    x, y = random.normal(size=(2, 60))
    assert correlation(x, y, np.zeros(60, int)).value == pytest.approx(np.corrcoef(x, y)[0, 1])


def test_a_correlation_ignores_each_groups_offset_and_scale():
    x, y = np.random.default_rng(0).normal(size=(2, 60))
    groups = np.arange(60) % 3
    assert correlation(x, y * (1 + groups) + 5 * groups, groups).value == pytest.approx(correlation(x, y, groups).value)
    assert correlation(x, 0.1 + groups / 3, groups).value == 0
    assert np.isnan(correlation(x[:5], y[:5], groups[:5]).value)


def test_the_standard_errors_are_the_spread_by_chance():
    random, groups = np.random.default_rng(0), np.arange(120) % 5
    measures = (
        lambda: balanced_accuracy(random.choice(3, 120, p=[0.6, 0.25, 0.15]), random.integers(0, 3, 120)),
        lambda: correlation(*random.normal(size=(2, 120)), groups),
        lambda: concordance(random.exponential(size=120), random.random(120) < 0.5, random.random(120), groups),
    )
    for measure in measures:
        z = [(each.value - each.chance) / each.error for each in (measure() for _ in range(200))]
        assert abs(np.mean(z)) < 0.2
        assert 0.82 < np.std(z) < 1.12
