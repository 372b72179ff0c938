import numpy as np
import pandas as pd
import pytest

from oncofactor.modules.fit import fit_modules
from oncofactor.modules.rank import rank_modules, recommend_rank


def test_rank_and_fit_agree_with_no_k_and_whatever_the_range(expression):
    blocks = {"rna": expression()}
    fit = fit_modules(blocks, n_restarts=2)
    assert fit.k == rank_modules(blocks, n_restarts=2).k == rank_modules(blocks, [3, 4, 12], n_restarts=1).k == 4
    pd.testing.assert_frame_equal(fit.sample_factors, fit_modules(blocks, 4, n_restarts=2).sample_factors)


def test_a_tiny_table_needs_no_k():
    assert fit_modules({"a": pd.DataFrame(np.random.default_rng(0).random((3, 30)))}, n_restarts=1).k == 1


@pytest.mark.parametrize(
    ("costs", "most_alive", "k", "ties", "words"),
    [
        ([0.9, 0.7, 0.705, 0.75], 5, 3, [4], "3% of the error"),
        ([0.9, 0.8, 0.7, 0.6], 5, 5, [], "largest tried"),
        ([0.9, 0.8, 0.7, 0.6], 4, 4, [], "5 would be better, but leaves a module at zero"),
        ([0.9, 0.8, 0.7, 0.6], 1, 2, [], "try smaller"),
        ([1.01, 1.1, 1.2, 1.3], 5, 2, [], "no modules"),
    ],
)
def test_the_recommendation_gives_its_reason(costs, most_alive, k, ties, words):
    table = pd.DataFrame({"cost": costs, "held_out_error": costs}, [2, 3, 4, 5])
    found = recommend_rank(table, 0.03, lambda k: k <= most_alive)
    assert (found.k, found.near_ties) == (k, ties) and words in found.reason
