import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from oncofactor import JointNMF
from oncofactor.errors import InputError
from oncofactor.modules.preparation import balance_blocks, prepare_blocks
from oncofactor.modules.scaler import BlockScaler

TABLE = pd.DataFrame({"a": [-2.0, 0, 2], "b": [5.0, 5, 5], "c": [1, np.nan, 6], "d": np.nan}, list("xyz"))


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        (None, [[0, 0, 0], [0.5, 0, np.nan], [1, 0, 1]]),
        ("reversed", [[1, 0, 1], [0.5, 0, np.nan], [0, 0, 0]]),
        ("ic50", [[1, 1 / 8, 5 / 8], [0.75, 1 / 8, np.nan], [0.5, 1 / 8, 0]]),
    ],
)
def test_methods(method, expected):
    scaled = BlockScaler(method and {"block": method}).fit_transform({"block": TABLE})["block"]
    np.testing.assert_allclose(scaled[["a", "b", "c"]], expected)
    assert scaled["d"].isna().all()


def test_a_block_within_0_and_1_is_left_alone():
    table = pd.DataFrame([[0.2, 0.5], [0.3, 0.5]])
    pd.testing.assert_frame_equal(BlockScaler().fit_transform({"beta": table})["beta"], table)


@pytest.mark.parametrize("name", ["drug_ic50", "IC50", "lnIC-50", "drugAUC", "auc_gdsc", "Viability", "gi50", "EC50"])
def test_a_drug_response_needs_its_direction(name):
    with pytest.raises(InputError, match=f'"{name}": "ic50"'):
        BlockScaler().fit({name: pd.DataFrame([[0.1], [0.9]])})


def test_a_word_that_holds_auc_needs_none():
    assert BlockScaler().fit({"glaucoma": TABLE}).scalings_["glaucoma"].method == "minmax"


@pytest.mark.parametrize(
    ("scale", "message"),
    [({"other": "none"}, "blocks are 'block'"), ({"block": "sqrt"}, "one of minmax"), ({"block": "none"}, "Negative")],
)
def test_bad_scales(scale, message):
    with pytest.raises(InputError, match=message):
        prepare_blocks({"block": TABLE}, scale, None)


@given(
    arrays(float, (5, 3), elements=st.integers(-999, 999).map(float)), st.sampled_from(["minmax", "reversed", "ic50"])
)
def test_scaling_stays_in_range_and_is_undone(values, method):
    blocks = {"block": pd.DataFrame(values)}
    scaler = BlockScaler({"block": method}).fit(blocks)
    scaled = scaler.transform(blocks)
    assert scaled["block"].stack().between(0, 1).all()
    np.testing.assert_allclose(scaler.inverse_transform(scaled)["block"], values, atol=1e-3)


def test_new_samples_get_the_stored_scaling_and_a_note(caplog):
    caplog.set_level("INFO")
    new = pd.DataFrame({"c": [7.0], "a": [-3.0]})
    scaled = BlockScaler().fit({"block": TABLE}).transform({"block": new})["block"]
    np.testing.assert_allclose(scaled, [[0, np.nan, 1.2, np.nan]])
    assert "count as 0" in caplog.text


def test_new_samples_in_other_units_are_refused():
    logs = pd.DataFrame(np.random.default_rng(0).uniform(2, 12, (30, 8)))
    with pytest.raises(InputError, match="not on the model's scale"):
        BlockScaler().fit({"rna": logs}).transform({"rna": 2**logs})


def test_the_scaler_feeds_the_estimator():
    blocks = {"z": pd.DataFrame(np.random.default_rng(0).normal(size=(12, 6)))}
    assert clone(make_pipeline(BlockScaler(), JointNMF(2, n_restarts=1))).fit_transform(blocks).shape == (12, 2)


def test_weights_favour_small_blocks_and_ignore_units():
    variances = np.array([8.0, 1.0])
    weights = balance_blocks(variances, np.ones(2))
    assert weights[1] / weights[0] == pytest.approx(2)
    assert weights @ variances == pytest.approx(9)
    shares = balance_blocks(variances * [1, 1e6], np.array([1, 1e3])) * variances * [1, 1e6]
    assert shares[0] / shares[1] == pytest.approx(4)
