import numpy as np
import pytest
from statsmodels.duration.survfunc import survdiff

from oncofactor.stats.logrank import PERMUTATIONS, logrank_groups, survival_scores


def cohort(seed, effect, count=300):
    random = np.random.default_rng(seed)
    groups = random.integers(0, 3, count)
    return np.ceil(random.exponential(30 * np.exp(effect * groups))), 1.0 * (random.random(count) < 0.7), groups


def test_scores_are_events_less_the_hazard():
    scores = survival_scores(np.array([2.0, 1.0, 2.0, 3.0]), np.array([1.0, 1.0, 0.0, 1.0]))
    assert scores == pytest.approx([1 - 1 / 4 - 1 / 3, 1 - 1 / 4, -1 / 4 - 1 / 3, -1 / 4 - 1 / 3])


@pytest.mark.parametrize("seed", range(3))
def test_a_large_cohort_gives_the_usual_test(seed):
    statistic, p = logrank_groups(*cohort(seed, 0.1), 0)
    expected = survdiff(*cohort(seed, 0.1))
    assert statistic == pytest.approx(expected[0], rel=0.15)
    assert p == pytest.approx(expected[1], rel=0.4)


def test_the_ends_of_p():
    time, event, groups = cohort(0, 2.0, 60)
    assert logrank_groups(time, event, groups, 0)[1] == 1 / (PERMUTATIONS + 1)
    assert logrank_groups(time, 0 * event, groups, 0) == logrank_groups(time, event, 0 * groups, 0) == (0, 1)
