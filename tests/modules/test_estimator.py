import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.joint import planted
from oncofactor.errors import InputError
from oncofactor.modules.estimator import JointNMF
from oncofactor.modules.scaler import BlockScaler


@parametrize_with_checks([JointNMF(n_restarts=2), JointNMF(n_restarts=1, solver="mu", max_iter=100)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def blocks():
    ids = [f"s{number}" for number in range(50)]
    first, second = (pd.DataFrame(planted(50, 20, 3, seed), ids).add_prefix("g") for seed in (0, 1))
    return {"a": first.iloc[:45], "b": second.iloc[:9:-1]}


@pytest.fixture(scope="module")
def model(blocks):
    return JointNMF(3, n_restarts=3, block_weights={"b": 9}).fit(blocks)


def test_factors_approximate_the_joined_blocks_with_weights_undone(model, blocks):
    scores, joined = model.transform(blocks), pd.concat(blocks, axis=1)
    assert list(scores.index) == list(joined.index)
    residual = joined - scores.to_numpy() @ model.components_
    assert np.nansum(residual**2) < 0.7 * np.nansum((joined - joined.mean()) ** 2)
    assert np.nansum(residual["a"] ** 2) + 9 * np.nansum(residual["b"] ** 2) == pytest.approx(
        model.reconstruction_err_**2, 0.01
    )
    np.testing.assert_array_equal(model.block_components_["b"], model.components_[:, 20:])
    np.testing.assert_allclose(model.transform(joined.to_numpy()), scores, atol=1e-4)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).fit_transform(blocks), scores)


def test_new_samples_may_lack_blocks_and_features(model, blocks):
    part = blocks["b"].iloc[:4, :2:-1]
    whole = pd.concat(blocks, axis=1).loc[part.index].to_numpy(copy=True)
    whole[:, :23] = np.nan
    np.testing.assert_allclose(model.transform({"b": part}), model.transform(whole), atol=1e-4)
    np.testing.assert_allclose(model.transform({"b": part.iloc[:1]}), model.transform(whole)[:1], atol=1e-4)


def test_a_sample_with_no_data_gets_no_factors():
    values = planted(20, 10, 2)
    values[3], values[4], values[:, 5] = np.nan, 0, np.nan
    model = JointNMF(2, n_restarts=1)
    scores = model.fit_transform(values)
    assert np.isnan(scores).any(axis=1).tolist() == [row == 3 for row in range(20)]
    assert not scores[4].any()
    assert np.isnan(model.transform(values[3:4])).all()


def test_sparse_and_dense_input_agree():
    values = planted(60, 80, 3, density=0.1).astype(float)
    fitted = [JointNMF(3, n_restarts=1).fit(table) for table in (values, sparse.csc_matrix(values))]
    np.testing.assert_allclose(fitted[0].components_, fitted[1].components_, atol=1e-5)


def test_components_beyond_the_data_are_reported(caplog):
    model = JointNMF(5, n_restarts=1, ridge=1).fit(np.ones((10, 8)))
    assert "4 of them are zero" in caplog.text
    assert np.isfinite(model.transform(np.ones((1, 8)))).all()


def test_blocks_need_a_model_of_blocks(blocks):
    with pytest.raises(InputError, match="one table"):
        JointNMF(2, n_restarts=1).fit(blocks).fit(blocks["a"]).transform(blocks)


def test_a_table_is_aligned_by_its_columns_names(model, blocks):
    table = blocks["a"]
    single = JointNMF(3, n_restarts=1).fit(table)
    np.testing.assert_array_equal(single.transform(table.iloc[:, ::-1].assign(extra=1.0)), single.transform(table))
    np.testing.assert_array_equal(single.transform(table.iloc[:, 1:]), single.transform(table.assign(g0=np.nan)))
    joined = pd.concat(blocks, axis=1)
    np.testing.assert_allclose(model.transform(joined.iloc[:, ::-1]), model.transform(blocks), atol=1e-4)
    with pytest.raises(InputError, match="none of the model's features"):
        single.transform(table.add_prefix("other"))


@pytest.mark.parametrize(
    ("scaler", "form", "weights"),
    [
        (BlockScaler(), lambda table: table, None),
        (BlockScaler(), np.asarray, None),
        (BlockScaler({"b": "reversed"}), lambda table: pd.concat({"a": table, "b": -table}, axis=1), {"b": 2}),
        (MinMaxScaler(), lambda table: table, None),
    ],
)
def test_scaling_and_factorising_can_be_cross_validated(expression, scaler, form, weights):
    pipeline = make_pipeline(scaler, JointNMF(4, n_restarts=1, block_weights=weights), LogisticRegression())
    assert cross_val_score(pipeline, form(expression()), np.arange(80) % 4, cv=2, error_score="raise").min() > 0.95
