import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.modules.fit import fit_modules
from oncofactor.modules.scaling import scale_blocks
from oncofactor.modules.values.screening import count_copies, without_codes


@pytest.mark.parametrize("centre", [0, 8])
@pytest.mark.parametrize("codes", [[-999], [9999], [-99.9], [-999, -99], [-999, 999]])
def test_codes_become_missing(codes, centre):
    values = np.random.default_rng(0).normal(centre, 1, (9, 12)).astype(np.float32)
    coded = values.copy()
    coded[: len(codes)] = np.array(codes)[:, None]
    values[: len(codes)] = np.nan
    np.testing.assert_array_equal(without_codes(coded)[0], values)


@pytest.mark.parametrize("values", [[0, 40, 600, 999], [-9, -4, 0, 7], [-2, -1, 0, 2], [1, 50, 99]])
def test_ordinary_extremes_are_no_codes(values):
    assert without_codes(np.array([values], float))[1] == {}


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        (lambda logs: logs, lambda row: 2**row),
        (lambda logs: logs, lambda row: 100 * row),
        (lambda logs: logs - logs.mean(), lambda row: 2**row),
        (lambda logs: (2**logs).round(), np.log2),
    ],
)
def test_a_sample_on_another_scale_is_refused_by_name(expression, kind, change):
    table = kind(expression())
    scale_blocks({"rna": table})
    table.loc["S7"] = change(table.loc["S7"])
    with pytest.raises(InputError, match=r"rest: 'S7'\."):
        scale_blocks({"rna": table})


def test_a_sample_with_a_wide_spread_is_no_stray():
    logs = np.random.default_rng(0).normal(size=(100, 150)) * np.array([[3], *[[0.7]] * 99])
    assert scale_blocks({"a": pd.DataFrame(np.exp(logs / 2))}).scalings["a"].method == "minmax"


@pytest.mark.parametrize("size", [1, 30, 1000])
@pytest.mark.parametrize(
    "draw",
    [
        lambda random, shape: random.random(shape),
        lambda random, shape: random.gamma(0.3, 1, shape),
        lambda random, shape: random.lognormal(0, 1.5, shape),
        lambda random, shape: random.pareto(1.5, shape),
        lambda random, shape: random.uniform(1, 20, shape) * (random.random(shape) < 0.05),
    ],
)
def test_planted_factors_are_never_refused(draw, size):
    for seed in range(12):
        random, k = np.random.default_rng(seed), 1 + seed % 4
        loadings = random.random((k, 80)) if seed % 2 else draw(random, (k, 80))
        noise = random.normal(0, 0.1, (60, 80))
        values = size * (draw(random, (60, k)) @ loadings + (noise if seed % 3 == 0 else abs(noise)))
        joined = scale_blocks({"a": pd.DataFrame(values)}).joined
        np.testing.assert_array_equal(joined.blocks["a"].values, values)


def test_a_shallow_library_is_no_stray(counts):
    shallow = counts.copy()
    shallow.loc["S7"] //= 500
    assert scale_blocks({"rna": shallow}).scalings["rna"].units.shares is not None


def test_identical_columns_count_once_and_are_no_members(expression):
    table, column = expression(), np.random.default_rng(5).normal(size=80)
    copies = pd.DataFrame({f"copy{number}": column for number in range(60)}, table.index)
    once, many = (fit_modules({"rna": table.join(part)}, 4, n_restarts=3) for part in (copies[["copy0"]], copies))
    assert np.corrcoef(once.sample_factors.T, many.sample_factors.T)[:4, 4:].max(axis=1).min() > 0.98
    assert many.sample_factors.corrwith(copies["copy0"]).max() < 0.4
    assert not many.members["feature"].isin(copies.columns).any()
    assert many.uninformative.query("reason == 'identical'")["name"].tolist() == list(copies)


def test_the_genes_of_copy_number_segments_are_not_copies():
    assert count_copies(np.random.default_rng(0).normal(size=(30, 20)).repeat(15, axis=1)) is None


def test_one_empty_cell_changes_little(expression):
    table = expression()
    whole, holed = (
        fit_modules({"rna": each}, 7, n_restarts=3).sample_factors
        for each in (table, table.mask(table == table.iat[5, 5]))
    )
    assert whole.corrwith(holed).min() > 0.99


def test_unlogged_copy_number_is_refused_though_the_sample_is_mostly_gained():
    random = np.random.default_rng(0)
    ratios = pd.DataFrame(random.normal(0.02, 0.02, (40, 300)) + random.choice([0, 0, 0, 0, 0.6, -0.1], (40, 300)))
    ratios.iloc[7] = 2 ** ratios.iloc[7].abs()
    with pytest.raises(InputError, match=r"rest: 'S7'\."):
        scale_blocks({"copies": ratios.add_prefix("S", axis=0)})
