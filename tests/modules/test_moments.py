import numpy as np
import pytest
from scipy import special, stats

from oncofactor.modules.moments import associate_features, feature_moments, normal_deviate
from oncofactor.solvers.joint.masked import Block, prepare


@pytest.mark.parametrize("density", [1, 0.1])
def test_moments_and_correlations_are_those_of_the_measured_samples(density):
    random = np.random.default_rng(0)
    values = random.gamma(2, size=(80, 12)) * (random.random((80, 12)) < density)
    values[random.random(values.shape) < 0.1] = values[:7] = np.nan
    scores = random.gamma(1, size=(80, 3))
    data = prepare([Block(values)])
    moments = feature_moments(data)
    np.testing.assert_allclose(moments.mean * data.scale, np.nanmean(values, axis=0), rtol=1e-5)
    np.testing.assert_allclose(moments.skewness, stats.skew(values, nan_policy="omit"), atol=1e-4)
    expected = [[np.corrcoef(x[x == x], w[x == x])[0, 1] for x in values.T] for w in scores.T]
    np.testing.assert_allclose(associate_features(data, moments, scores).r, expected, atol=1e-5)


def test_constants_correlate_with_nothing():
    data = prepare([Block(np.column_stack([np.full(9, 0.3), np.arange(9)]))])
    r = associate_features(data, feature_moments(data), np.column_stack([np.arange(9.0), np.full(9, 0.7)])).r
    np.testing.assert_allclose(r, [[0, 1], [0, 0]], atol=1e-6)


@pytest.mark.parametrize("count", [12, 45, 500])
def test_without_skew_it_is_students_test(count):
    r = np.array([-0.3, 0.05, 0.2, 0.5])
    exact = stats.norm.isf(stats.t.sf(r * np.sqrt((count - 2) / (1 - r * r)), count - 2))
    np.testing.assert_allclose(normal_deviate(r, count, 0), exact, rtol=0.01)


def test_rare_mutations_do_not_follow_a_rare_score_by_chance():
    random = np.random.default_rng(1)
    data = prepare([Block(random.random((300, 20_000)) < 0.01)])
    association = associate_features(data, feature_moments(data), random.gamma(0.05, size=(300, 5)))
    assert np.mean(special.ndtr(-association.r * np.sqrt(299)) < 1e-3) > 0.01
    assert np.mean(special.ndtr(-association.z) < 1e-3) < 0.003
