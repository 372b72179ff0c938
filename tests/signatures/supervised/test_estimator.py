import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from oncofactor import SupervisedNMF
from oncofactor.signatures.simulation import simulate_classes


@parametrize_with_checks([SupervisedNMF(n_restarts=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def screen():
    counts, labels, *_ = simulate_classes({"Control": 20, "A": 20, "B": 20})
    return counts, labels["class"]


@pytest.mark.parametrize("options", [{}, {"solver": "mu", "max_iter": 1000, "n_restarts": 2}])
def test_either_solver_learns_the_classes(screen, options):
    model = SupervisedNMF(3, **options).fit(*screen)
    assert model.score(*screen) > 0.95
    assert model.stability_ > 0.9


def test_counts_and_frequencies_give_one_model(screen):
    counts, classes = screen
    frequencies = counts.div(counts.sum(axis=1), axis=0)
    one, other = SupervisedNMF(3).fit(counts, classes), SupervisedNMF(3).fit(frequencies, classes)
    np.testing.assert_allclose(one.predict_proba(counts), other.predict_proba(frequencies), atol=1e-6)
    np.testing.assert_allclose(one.inverse_transform(one.transform(counts)), frequencies, atol=0.06)


def test_one_restart_has_no_stability_and_an_empty_sample_no_exposure(screen):
    counts, classes = screen
    model = SupervisedNMF(3, n_restarts=1).fit(counts, classes)
    assert model.stability_ is None
    assert not model.transform(counts.head(1) * 0).any()


def test_an_impossible_rank_is_refused(screen):
    with pytest.raises(ValueError, match="n_components is 61"):
        SupervisedNMF(61).fit(*screen)
