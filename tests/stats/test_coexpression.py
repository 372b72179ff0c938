import numpy as np

from oncofactor.stats.coexpression import CorrelatedDraws, principal_loadings


def clustered(seed=0):
    """Two clusters of 30 features that correlate at 0.8, and 240 independent features."""
    rng = np.random.default_rng(seed)
    factors, values = rng.normal(size=(200, 2)), rng.normal(size=(200, 300))
    values[:, :60] += 2 * factors.repeat(30, axis=1)
    return factors, values


def test_loadings_give_the_correlations_whatever_the_gaps_and_constants():
    _, values = clustered()
    values[0, 0], values[:, 298], values[:, 299] = np.nan, 0.1, np.nan
    loadings = principal_loadings(values, 5)
    expected = np.corrcoef(values[1:, :60].T)
    assert np.abs(np.triu(loadings[:60] @ loadings[:60].T - expected, 1)).max() < 0.07
    assert not loadings[298:].any()
    few = principal_loadings(values[1:7, :50])
    np.testing.assert_allclose(few @ few.T, np.corrcoef(values[1:7, :50].T), atol=1e-4)


def test_draws_keep_the_strata_and_every_cluster_but_the_contrasts_own():
    factors, values = clustered()
    strata, members = np.arange(300) % 2, np.arange(30)
    draws = CorrelatedDraws(principal_loadings(values), factors[:, 0] @ values, members, strata)
    drawn = draws.draw(1000, np.random.default_rng(0))
    assert (strata[drawn] == strata[members]).all()
    assert (np.diff(np.sort(drawn), axis=1) > 0).all()
    own, other = ((drawn // 30 == cluster).sum(axis=1).var() for cluster in (0, 1))
    assert own < 5 < 20 < other
