import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from oncofactor.errors import InputError
from oncofactor.solvers.joint.masked import Block, hold_out, prepare


def restored(data):
    return data.to_array() * data.scale / data.roots


@given(st.integers(0, 999), st.sampled_from([0.05, 1.0]), st.sampled_from([0, 0.3]), st.booleans())
def test_blocks_survive_preparation(seed, density, missing, compressed):
    random = np.random.default_rng(seed)
    values = random.random((9, 12)) * (random.random((9, 12)) < density)
    values[random.random(values.shape) < missing] = np.nan
    other, samples = random.integers(0, 5, (14, 3)), random.permutation(14)[:9]
    given_values = sparse.coo_array(values) if compressed else values.copy()
    data = prepare([Block(other), Block(given_values, samples, weight=7)])
    expected = np.full((14, 15), np.nan)
    expected[:, :3], expected[samples, 3:] = other, values
    np.testing.assert_allclose(restored(data), expected, 1e-5)
    np.testing.assert_array_equal(data.measured_per_sample, np.isfinite(expected).sum(axis=1))
    np.testing.assert_array_equal(given_values.toarray() if compressed else given_values, values)
    assert data.squares == pytest.approx(data.n_measured, 1e-5)


@pytest.mark.parametrize("scattered", [0, 0.2])
def test_blocks_side_by_side_are_found_again(scattered):
    random = np.random.default_rng(0)
    values = np.hstack([random.random((30, 100)), random.random((30, 200)) < 0.05])
    values[:5, :100] = values[20:, 100:] = values[random.random(values.shape) < scattered] = np.nan
    data = prepare([Block(values)])
    dense, _, binary = data.panels
    assert (dense.values.shape, binary.values.shape) == ((25, 96), (20, 172))
    assert sparse.issparse(binary.values)
    np.testing.assert_allclose(restored(data), values, 1e-5)


def test_a_sparse_block_is_never_made_dense():
    values = sparse.random_array((3000, 30_000), density=1e-3, random_state=np.random.default_rng(0), format="csr")
    tracemalloc.start()
    prepare([Block(values)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("density", [0.1, 1])
def test_held_out_cells_leave_the_data(density):
    random = np.random.default_rng(0)
    values = random.random((40, 50)) * (random.random((40, 50)) < density)
    values[random.random(values.shape) < 0.2] = np.nan
    data = prepare([Block(values[:, :20], weight=3), Block(values[:, 20:])])
    training, held = hold_out(data, seed=0, share=0.25)
    assert len(held.values) == pytest.approx(0.25 * data.n_measured, rel=0.1)
    np.testing.assert_allclose(held.values, values[held.samples, held.features], 1e-5)
    np.testing.assert_array_equal(held.blocks, held.features >= 20)
    np.testing.assert_allclose(restored(data), values, 1e-5)
    values[held.samples, held.features] = np.nan
    np.testing.assert_allclose(restored(training), values, 1e-5)
    assert training.squares == pytest.approx(np.nansum(training.to_array() ** 2), 1e-5)
    scores, loadings = random.random((40, 3)), random.random((3, 50))
    np.testing.assert_allclose(held.predict(scores, loadings), (scores @ loadings)[held.samples, held.features])


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (Block(-np.eye(2)), "Negative"),
        (Block(np.full((2, 2), np.inf)), "Infinity"),
        (Block(np.eye(2), None, 0), "weight"),
    ],
)
def test_refusals(block, message):
    with pytest.raises(InputError, match=message):
        prepare([block])
