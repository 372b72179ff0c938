import tracemalloc

import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.modules.blocks import join_blocks
from oncofactor.solvers.joint.fit import JointSettings, fit_joint


def table(values, samples, features="xyz"):
    return pd.DataFrame(values, list(samples), list(features)[: len(values[0])])


def test_blocks_are_joined_by_id_and_the_overlap_is_shown(caplog):
    caplog.set_level("INFO")
    joined = join_blocks({"a": table([[1, 2], [3, 4]], "pq"), "b": table([[5.0], [6.0]], "rp")})
    data = joined.to_masked()
    assert list(joined.samples) == ["p", "q", "r"]
    np.testing.assert_allclose(data.to_array() * data.scale, [[1, 2, 6], [3, 4, np.nan], [np.nan, np.nan, 5]], 1e-6)
    assert list(joined.features) == [("a", "x"), ("a", "y"), ("b", "x")]
    assert joined.presence().to_numpy().tolist() == [[True, True], [True, False], [False, True]]
    assert "3 samples, of which 1 have every block" in caplog.text


def test_blocks_may_be_linked_through_a_third():
    blocks = {"a": table([[1]], "p"), "b": table([[1]], "q"), "c": table([[1], [2]], "pq")}
    assert len(join_blocks(blocks).samples) == 2


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (table([[1]], ["ACH-1"]), "no samples in common.*'p'.*'ACH-1'.*id_length"),
        (table([[1], [2]], "pp"), "samples more than once: 'p'"),
        (table([[1, 2]], "p", "xx"), "features more than once: 'x'"),
        (table([[1, "high"]], "p"), "Block 'b', sample 'p', column 'y': 'high'"),
        (table([[1, -np.inf]], "p"), "Infinity.*feature 'y'"),
        (table([[1, -0.5]], "p"), "Negative.*-0.5 for sample 'p', feature 'y'"),
        (table([[np.nan]], "p"), "'b' has no values"),
        (table([[1]], [None]), "no name"),
        (pd.DataFrame(index=["p"]), "no features"),
        (np.ones((1, 1)), "DataFrame"),
    ],
)
def test_refusals(other, message):
    with pytest.raises(InputError, match=message):
        join_blocks({"a": table([[1]], "p"), "b": other}).to_masked()


@pytest.mark.parametrize("dtype", ["bool", "Int64", "Float32", "boolean", "object", "Sparse[int64]", "Sparse[float64]"])
def test_any_numeric_type_is_read(dtype):
    values = join_blocks({"a": table([[1, 0], [0, 1]], "pq").astype(dtype)}).blocks["a"].values
    np.testing.assert_array_equal(values, np.eye(2))


def test_rows_and_columns_without_information_are_listed():
    block = table([[0, 2, np.nan, 1], [0, 2, np.nan, 3], [np.nan] * 4], "pqr", "wxyz")
    listed = join_blocks({"a": block}).uninformative().set_index("name")["reason"].to_dict()
    assert listed == {"r": "no values", "w": "all zero", "x": "constant", "y": "no values"}


def test_new_blocks_must_fit_the_model():
    features = {"a": pd.Index(["x"])}
    with pytest.raises(InputError, match="no block 'b'"):
        join_blocks({"b": table([[1]], "p")}, features)
    with pytest.raises(InputError, match="none of the model's features"):
        join_blocks({"a": table([[1]], "p", "z")}, features)


def test_a_wide_block_takes_memory_near_its_own_size():
    block = pd.DataFrame(np.random.default_rng(0).random((200, 120_000), np.float32), copy=False)
    settings = JointSettings(ridge=1, n_restarts=1, max_iter=2)
    fit_joint(join_blocks({"a": block.iloc[:5, :5]}).to_masked(), [3], settings)
    tracemalloc.start()
    fit_joint(join_blocks({"a": block}).to_masked(), [3], settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * block.to_numpy().nbytes
