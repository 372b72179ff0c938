import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import nbinom, poisson

from oncofactor.solvers.counts.bootstrap import bootstrap_intervals
from oncofactor.solvers.counts.exposures import fit_exposures


def cohort(seed, n=30, k=8, total=2000, dispersion=0.0, channels=96):
    rng = np.random.default_rng(seed)
    signatures = rng.dirichlet(np.full(channels, 0.3), k)
    exposures = total * rng.dirichlet(np.full(k, 3 / k), n)
    means = exposures @ signatures
    if dispersion:
        means = means * rng.gamma(1 / dispersion, dispersion, means.shape)
    return rng.poisson(means).astype(float), signatures, exposures


def deviance(counts, means, dispersion):
    def log_likelihood(mean):
        if dispersion == 0:
            return poisson.logpmf(counts, mean).sum()
        return nbinom.logpmf(counts, 1 / dispersion, 1 / (1 + dispersion * mean)).sum()

    return 2 * (log_likelihood(counts) - log_likelihood(means))


@pytest.mark.parametrize("dispersion", [0, 0.1])
def test_no_general_optimiser_finds_a_better_fit(dispersion):
    counts, signatures, truth = cohort(0, n=3, k=5, dispersion=dispersion)
    fit = fit_exposures(counts, signatures, dispersion=dispersion)
    for row, start, exposures, reached in zip(counts, truth, *fit[:2], strict=True):
        best = minimize(
            lambda e, row=row: deviance(row, e @ signatures + 1e-12, dispersion),
            start,
            bounds=[(0, None)] * 5,
        )
        assert reached == pytest.approx(deviance(row, exposures @ signatures, dispersion), abs=0.01)
        assert reached <= best.fun + 0.01


@pytest.mark.parametrize("dispersion", [0, 0.03, 1])
@pytest.mark.parametrize("total", [2, 50, 5000, 10**7])
@pytest.mark.parametrize("k", [1, 12, 120])
def test_fits_meet_the_conditions_for_an_optimum(k, total, dispersion):
    counts, signatures, _ = cohort(k, k=k, total=total, dispersion=dispersion)
    counts = counts[counts.any(axis=1)]
    exposures = fit_exposures(counts, signatures, dispersion=dispersion).exposures
    means = exposures @ signatures + 1e-10 * counts.sum(axis=1, keepdims=True)
    weights = 1 / (means * (1 + dispersion * means))
    gradient = ((means - counts) * weights) @ signatures.T
    scale = (means * weights) @ signatures.T
    assert (exposures >= 0).all()
    assert (gradient / scale).min() > -1e-3
    assert np.abs(gradient * exposures).max() < 1e-3 + 1e-9 * total


def test_exact_mixtures_are_recovered_whatever_the_signatures_sum_to():
    _, signatures, truth = cohort(1)
    signatures *= np.arange(1, 9)[:, None]
    fitted = fit_exposures(truth @ signatures, signatures).exposures
    np.testing.assert_allclose(fitted, truth, atol=0.01)


@pytest.mark.parametrize("dispersion", [0, None])
def test_a_sample_is_fitted_the_same_alone(dispersion):
    counts, signatures, _ = cohort(2, n=600, dispersion=0.05)
    together = fit_exposures(counts, signatures, dispersion=dispersion)
    for row in (0, 17, 599):
        alone = fit_exposures(counts[[row]], signatures, dispersion=dispersion)
        for single, batch in zip(alone, together, strict=True):
            np.testing.assert_array_equal(single[0], batch[row])


@pytest.mark.parametrize("dispersion", [0, 0.01, 0.2])
@pytest.mark.parametrize("k", [4, 40])
def test_dispersion_is_estimated_without_bias(dispersion, k):
    counts, signatures, _ = cohort(3, n=100, k=k, total=20_000, dispersion=dispersion)
    estimated = fit_exposures(counts, signatures, dispersion=None).dispersion
    assert estimated.mean() == pytest.approx(dispersion, rel=0.15, abs=5e-4)


@pytest.mark.parametrize("dispersion", [0, None])
def test_empty_samples_barred_signatures_and_impossible_mutations(dispersion):
    signatures = np.array([[0.5, 0.5, 0, 0], [0, 0.5, 0.5, 0], [0.5, 0.5, 0, 0], [0, 0, 0, 0]])
    counts = np.array([[0, 0, 0, 0], [5, 5, 0, 0], [0, 0, 0, 3], [5, 10, 5, 0], [1, 1, 1, 1]])
    allowed = np.ones((5, 4), bool)
    allowed[1, 0] = allowed[4] = False
    fit = fit_exposures(counts, signatures, dispersion=dispersion, allowed=allowed)
    assert np.isfinite(fit.deviance).all()
    assert not fit.exposures[[0, 2, 4]].any()
    np.testing.assert_allclose(fit.exposures[1], [0, 0, 10, 0], atol=1e-4)
    np.testing.assert_allclose(fit.exposures[3] @ signatures, counts[3], atol=1e-4)


@pytest.mark.parametrize("dispersion", [0, 0.05])
def test_intervals_cover_the_truth_and_ignore_the_batch(dispersion):
    counts, signatures, truth = cohort(4, n=60, k=4, total=5000, dispersion=dispersion)

    def estimate(resamples, _):
        return fit_exposures(resamples, signatures, dispersion=dispersion).exposures

    low, high = bootstrap_intervals(counts, estimate, dispersion=dispersion)
    truth = truth * counts.sum(axis=1, keepdims=True) / 5000 if dispersion == 0 else truth
    assert 0.88 < ((low <= truth) & (truth <= high)).mean() < 0.99
    few = bootstrap_intervals([counts[7], 0 * counts[0], counts[2]], estimate, dispersion=dispersion)
    np.testing.assert_array_equal(few.high, [high[7], np.zeros(4), high[2]])
