import numpy as np
import pytest

from oncofactor.solvers.mixtures import sparse_mixture


@pytest.mark.parametrize("n_parts", range(1, 8))
def test_a_mixture_of_any_size_is_recovered(n_parts):
    rng = np.random.default_rng(n_parts)
    vectors = rng.gamma(0.5, size=(60, 96))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    weights = rng.permutation(np.r_[rng.uniform(1, 3, n_parts), np.zeros(60 - n_parts)])
    weights /= np.linalg.norm(weights @ vectors)
    between = vectors @ vectors.T
    np.testing.assert_allclose(sparse_mixture(between @ weights, between, np.full(60, 0.3)), weights, atol=1e-8)


def test_copies_and_unrelated_vectors_are_not_used():
    assert list(sparse_mixture(np.ones(2), np.ones((2, 2)), np.array([0.3, 0.1]))) == [0, 1]
    assert not sparse_mixture(np.zeros(2), np.eye(2), np.ones(2)).any()
