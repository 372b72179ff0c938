import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from oncofactor import JointNMFClassifier, JointNMFRegressor
from oncofactor.modules import predict_outcomes, simulate_patients, train_modules

COHORT = simulate_patients(90, 100, strength=2)
X = np.hstack(list(COHORT.blocks.values()))


@parametrize_with_checks([JointNMFClassifier(), JointNMFRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_is_the_model_of_train_modules():
    labels = COHORT.clinical["subtype"].mask(np.arange(90) < 9)
    estimator = JointNMFClassifier(6, random_state=0).fit(COHORT.blocks, labels[::-1])
    blocks = {"expression": COHORT.blocks["expression"]}
    expected = predict_outcomes(train_modules(COHORT.blocks, labels, 6).model, blocks).predictions
    assert estimator.predict_proba(blocks) == pytest.approx(expected.filter(like="p_").to_numpy(), abs=0.02)


def test_survival_is_scored_by_the_c_index():
    y = np.rec.fromarrays([np.ones(90, bool), np.exp(-COHORT.clinical["drug_a"])], names=["event", "time"])
    assert cross_val_score(JointNMFRegressor(6, block_sizes=[60, 30, 10], random_state=0), X, y, cv=2).mean() > 0.6


def test_intervals_surround_the_predictions():
    model = JointNMFRegressor(6, random_state=0).fit(X, COHORT.clinical[["drug_a", "drug_b"]])
    low, high = model.predict_interval(X)
    assert (low < high).all()
    assert (low + high) / 2 == pytest.approx(model.predict(X))
    with pytest.raises(ValueError, match="add up to 100"):
        JointNMFRegressor(block_sizes=[60, 30]).fit(X, X[:, 0])
