import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from benchmarks.joint import ccle, planted, squared_error
from oncofactor.errors import InputError
from oncofactor.runtime.runner import execution
from oncofactor.solvers.joint.fit import JointSettings, best_fit, fit_joint, solve_scores
from oncofactor.solvers.joint.masked import Block, prepare
from oncofactor.solvers.matching import cosine_similarity


def fit(values, k, seed=0, **settings):
    data = prepare([Block(values)]) if isinstance(values, np.ndarray) else values
    return best_fit(fit_joint(data, [k], JointSettings(**{"n_restarts": 1, **settings}), seed)[k])


def study(missing=0.1):
    """A dense and a sparse block, with missing rows and scattered cells; one feature and one sample lack most."""
    random = np.random.default_rng(0)
    values = np.hstack([planted(60, 30, 3), planted(60, 70, 3, 1, density=0.1)]).astype(np.float64)
    values[random.random(values.shape) < missing] = np.nan
    values[:8, :30] = values[50:, 30:] = values[14:, 2] = values[20, 10:] = np.nan
    return values, prepare([Block(values[:, :30], weight=4), Block(values[:, 30:])]), np.repeat([4, 1], [30, 70])


@pytest.mark.parametrize("missing", [0, 0.1, 0.5, 0.8])
def test_result_is_stationary_for_the_masked_objective(missing):
    values, data, weights = study(missing)
    result = fit(data, 3, ridge=0.2, tol=0, max_iter=400)
    scores, loadings = result.scores.astype(float), result.loadings.astype(float)
    residual = np.nan_to_num(scores @ loadings - values)
    gradients = (residual * weights) @ loadings.T + 0.2 * scores, scores.T @ residual + 0.2 * loadings
    for factor, gradient in zip((scores, loadings), gradients, strict=True):
        assert np.abs(np.minimum(factor, gradient)).max() < 5e-3
    assert result.error == pytest.approx(np.sum(weights * residual**2), 1e-4)
    penalty = 0.2 * (np.sum(scores**2) + np.sum(weights * loadings**2))
    assert result.objective == pytest.approx((result.error + penalty) / np.nansum(weights * values**2), 1e-4)
    assert result.curve[-1] == pytest.approx(result.objective, 1e-4)


def test_agrees_with_the_papers_updates():
    _, data, _ = study()
    ours, oracle = fit(data, 2, ridge=0.5, n_restarts=5), fit(data, 2, ridge=0.5, n_restarts=3, solver="mu")
    assert ours.objective == pytest.approx(oracle.objective, 1e-3)
    np.testing.assert_allclose(ours.scores @ ours.loadings, oracle.scores @ oracle.loadings, atol=0.03)
    assert fit(data, 2, solver="mu", max_iter=5).ridge == 0


def test_exact_low_rank_data_are_completed_with_default_settings():
    random = np.random.default_rng(0)
    truth = random.random((80, 4)) ** 3 @ random.random((4, 120)) ** 3
    result = fit(np.where(random.random(truth.shape) < 0.3, np.nan, truth), 4, n_restarts=3)
    assert np.linalg.norm(result.scores @ result.loadings - truth) < 0.01 * np.linalg.norm(truth)


@given(
    st.integers(1, 12), st.integers(1, 12), st.integers(1, 20), st.sampled_from([None, 0, 1, 1e9]), st.integers(0, 99)
)
def test_any_small_problem_gives_finite_factors_no_worse_than_zero(n, p, k, ridge, seed):
    random = np.random.default_rng(seed)
    values = random.lognormal(0, 3, (n, p)) * (random.random((n, p)) < random.random())
    values.ravel()[1:][random.random(n * p - 1) < random.random()] = np.nan
    result = fit(values, k, seed, ridge=ridge, overlap=seed % 3)
    for factor in (
        result.scores,
        result.loadings,
        solve_scores(prepare([Block(values)]), result.loadings, result.ridge),
    ):
        assert np.isfinite(factor).all()
        assert factor.min() >= 0
    assert (np.diff(result.curve) <= 0).all()
    assert squared_error(values, result.scores, result.loadings) <= np.nansum(values**2) * 1.0001
    assert not result.scores[np.isnan(values).all(axis=1)].any()
    assert not result.loadings[:, np.isnan(values).all(axis=0)].any()


@pytest.mark.parametrize("scale", [1e-250, 1e-30, 1e9, 1e30, 1e250])
def test_the_scale_of_the_data_changes_nothing(scale):
    values = study()[0]
    plain, scaled = fit(values, 3), fit(values * scale, 3)
    assert scaled.ridge / scale == pytest.approx(plain.ridge, 1e-3)
    np.testing.assert_allclose(scaled.scores @ scaled.loadings / scale, plain.scores @ plain.loadings, atol=0.02)
    solved = solve_scores(prepare([Block(values * scale)]), scaled.loadings, scaled.ridge)
    np.testing.assert_allclose(solved / scale**0.5, plain.scores, atol=0.03)


def test_the_order_of_samples_and_features_changes_nothing():
    values, random = planted(90, 70, 6), np.random.default_rng(0)
    rows, columns = random.permutation(90), random.permutation(70)
    plain, shuffled = (fit(table, 12, max_iter=12) for table in (values, values[rows][:, columns]))
    np.testing.assert_allclose(shuffled.scores, plain.scores[rows], atol=2e-3)


def test_threads_change_no_bit():
    values = planted(700, 9000, 5)
    values[np.random.default_rng(0).random(values.shape) < 0.01] = np.nan
    fits = []
    for threads in (1, 3):
        with execution(threads=threads):
            fits.append(fit(values, 5, max_iter=5))
    for first, second in zip(*fits, strict=True):
        np.testing.assert_array_equal(first, second)


def test_components_that_the_data_do_not_support_are_zero_and_last():
    result = fit(np.outer(np.arange(1.0, 21), np.ones(15)) + np.eye(20, 15) * 0.1, 4, ridge=5)
    assert result.loadings.any(axis=1).tolist() == result.scores.any(axis=0).tolist() == [True, False, False, False]


def test_the_overlap_penalty_separates_components_at_little_cost():
    plain, apart = (fit(planted(80, 120, 4), 4, overlap=overlap, n_restarts=3) for overlap in (0, 0.55))
    assert (
        cosine_similarity(apart.scores.T, apart.scores.T).sum()
        < cosine_similarity(plain.scores.T, plain.scores.T).sum()
    )
    assert apart.error < 1.05 * plain.error
    assert apart.ridge == pytest.approx(plain.ridge / 3)


def test_scores_for_fixed_loadings_are_exact():
    values, data, weights = study(0.3)
    loadings = np.random.default_rng(0).random((4, 100))
    solved = solve_scores(data, loadings, ridge=0.7)
    for row, scores in zip(values, solved, strict=True):
        seen = np.isfinite(row)
        basis = np.vstack([(loadings * weights**0.5).T[seen], 0.7**0.5 * np.eye(4)])
        np.testing.assert_allclose(scores, nnls(basis, np.append((row * weights**0.5)[seen], [0] * 4))[0], atol=1e-4)


def test_a_rank_is_the_same_alone_or_among_others():
    data, settings = study()[1], JointSettings(n_restarts=2)
    together, alone = fit_joint(data, [2, 4], settings), fit_joint(data, [2], settings)
    assert list(together) == [2, 4]
    np.testing.assert_array_equal(together[2][1].scores, alone[2][1].scores)
    assert not np.array_equal(alone[2][0].scores, alone[2][1].scores)


@pytest.mark.parametrize(
    "wrong", [{"ridge": -1}, {"ridge": np.nan}, {"n_restarts": 0}, {"max_iter": 1.5}, {"tol": "a"}, {"solver": "cd"}]
)
def test_bad_settings_are_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        JointSettings(**wrong)


@pytest.mark.parametrize(("values", "k"), [(np.eye(3), 0), (np.eye(3), 10**8), (np.full((2, 2), np.nan), 1)])
def test_impossible_problems_are_refused(values, k):
    with pytest.raises(InputError):
        fit(values, k)


def test_default_ridge_bounds_unmeasured_cells_of_ccle(data):
    values = ccle().to_numpy()
    result = fit(values, 40)
    assert result.converged
    assert (result.scores @ result.loadings).max() < 3
    assert squared_error(values, result.scores, result.loadings) < 1.1 * fit(values, 40, ridge=0, max_iter=40).error


def test_missing_blocks_among_scattered_cells_converge_quickly(data):
    values = ccle().to_numpy(copy=True)
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    after_2000_of_the_papers_updates = 55_946
    assert fit(values, 40, ridge=0, max_iter=40).error < after_2000_of_the_papers_updates
