import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from oncofactor.stats.fdr import fdr
from oncofactor.stats.intervals import wilson_interval
from oncofactor.stats.ranks import auroc


def test_fdr_agrees_with_scipy_and_passes_over_nan():
    p = np.random.default_rng(0).random(50) ** 3
    q = fdr(np.append(p, np.nan))
    np.testing.assert_allclose(q[:-1], stats.false_discovery_control(p))
    assert np.isnan(q[-1])


@pytest.mark.parametrize(("successes", "trials"), [(0, 5), (3, 11), (37, 37)])
def test_wilson_interval_agrees_with_scipy(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected))


def test_auroc_agrees_with_scikit_learn_on_ties():
    random = np.random.default_rng(0)
    scores, positive = random.integers(0, 5, 80), random.random(80) < 0.4
    assert auroc(scores, positive) == pytest.approx(roc_auc_score(positive, scores))
