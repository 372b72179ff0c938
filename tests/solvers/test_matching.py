from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import silhouette_samples
from sklearn.metrics.pairwise import cosine_similarity as reference_cosines

from oncofactor.solvers.matching import (
    cluster_runs,
    cosine_similarity,
    denoised_cosines,
    match_components,
    paired_cosines,
)


def shuffled_runs(seed, n_runs=6, k=5, noise=0.3, dtype=np.float64):
    rng = np.random.default_rng(seed)
    truth = rng.gamma(0.3, size=(k, 60))
    orders = np.array([rng.permutation(k) for _ in range(n_runs)])
    return [(truth[order] + noise * rng.random((k, 60))).astype(dtype) for order in orders], orders


def test_cosines_agree_with_scikit_learn_and_zero_rows_give_zero():
    first, second = np.random.default_rng(0).random((2, 4, 9))
    first[2] = 0
    expected = reference_cosines(first, second)
    np.testing.assert_allclose(cosine_similarity(first, second), expected)
    np.testing.assert_allclose(paired_cosines(first, second), expected.diagonal())


@pytest.mark.parametrize("n_components", [3, 5])
def test_matching_is_the_best_of_all_pairings(n_components):
    rng = np.random.default_rng(n_components)
    components, reference = rng.random((n_components, 6)), rng.random((5, 6))
    cosines = reference_cosines(components, reference)
    best = max(cosines[range(n_components), columns].sum() for columns in permutations(range(5), n_components))
    matching = match_components(components, reference)
    assert matching.cosines.sum() == pytest.approx(best)
    assert list(matching.reference_rows) == sorted(matching.reference_rows)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(3))
def test_clusters_undo_the_shuffle_and_silhouettes_agree_with_scikit_learn(seed, dtype):
    runs, orders = shuffled_runs(seed, dtype=dtype)
    clustering = cluster_runs(runs, start=2)
    assert (np.take_along_axis(orders, clustering.order, axis=1) == orders[2]).all()
    aligned = np.array([run[order] for run, order in zip(runs, clustering.order, strict=True)])
    np.testing.assert_allclose(clustering.centroids, aligned.mean(axis=0), rtol=1e-5)
    expected = silhouette_samples(aligned.reshape(30, 60), np.tile(range(5), 6), metric="cosine")
    np.testing.assert_allclose(clustering.silhouettes.ravel(), expected, atol=1e-4)
    assert clustering.stability == pytest.approx(expected.mean(), abs=1e-4)


def test_one_run_has_no_stability():
    clustering = cluster_runs(shuffled_runs(0, n_runs=1)[0])
    assert clustering.stability is None
    assert np.isnan(clustering.cluster_stability).all()


def test_one_component_and_dead_components_give_numbers():
    assert cluster_runs(shuffled_runs(0, k=1, noise=0)[0]).stability == pytest.approx(1)
    runs, _ = shuffled_runs(1)
    runs[0][1] = 0
    clustering = cluster_runs(runs)
    assert np.isfinite(clustering.silhouettes).all()
    assert clustering.silhouettes[0, list(clustering.order[0]).index(1)] == 0


@pytest.mark.parametrize("total", [200, 20_000])
def test_denoised_cosines_do_not_depend_on_the_number_of_mutations(total):
    rng = np.random.default_rng(0)
    truth, other = rng.dirichlet(np.ones(96), 2)
    counts = rng.poisson(total * truth, (400, 96)).astype(float)
    means = np.tile(total * (truth + other) / 2, (400, 1))
    expected = cosine_similarity(truth[None], means[:1]).item()
    assert denoised_cosines(counts, means).mean() == pytest.approx(expected, abs=0.01)
    assert (denoised_cosines(counts, means, margin=4) >= expected - 0.02).mean() > 0.95
