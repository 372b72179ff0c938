import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import oncofactor
from oncofactor.errors import InputError
from oncofactor.modules import consensus
from oncofactor.modules.fit import fit_modules
from oncofactor.modules.rank import rank_modules
from oncofactor.modules.simulation import simulate_modules


@pytest.fixture(scope="module")
def study():
    return simulate_modules(100)


@pytest.fixture(scope="module")
def result(study):
    return fit_modules(study.blocks, 4)


@pytest.mark.parametrize("missing", ["cells", "rows"])
def test_the_simulation_is_the_papers(missing):
    study = simulate_modules(1, missing=missing)
    assert [block.shape for block in study.blocks.values()] == [(45, 130), (45, 170), (45, 215)]
    assert study.sample_modules.value_counts().sort_index().tolist() == [5, 10, 10, 10, 10]
    assert study.feature_modules["mutation"].value_counts().to_dict() == {0: 65, 1: 50, 2: 50, 4: 50}
    for block in study.blocks.values():
        assert block.isna().mean(axis=None) == pytest.approx(0.1, abs=0.015)
        assert block.isna().all(axis=1).any() == (missing == "rows")
        assert block.min(axis=None) >= 0 and block.max(axis=None) <= 1


def test_f1_pairs_modules_and_counts_both_kinds_of_error(study):
    truth = study.feature_modules[study.feature_modules > 0].rename("module").reset_index()
    assert study.f1(truth.assign(module=9 - truth["module"])) == 1
    assert study.f1(truth.head(130)) == 0.5
    assert study.f1(study.feature_modules.clip(lower=1).rename("module").reset_index()) == 780 / (390 + 515)


@pytest.mark.parametrize("missing", ["cells", "rows"])
def test_planted_members_and_rank_are_found(missing):
    study = simulate_modules(101, missing=missing)
    result = fit_modules(study.blocks, 4)
    assert study.f1(result.members) > 0.95
    planted = study.sample_modules[result.sample_members["sample"]].to_numpy()
    assert pd.crosstab(result.sample_members["module"].to_numpy(), planted).max(axis=1).sum() >= 39
    assert rank_modules(study.blocks, range(2, 8), n_restarts=2).k == 4


@pytest.mark.parametrize(("shape", "k"), [((45, 500), 2), ((200, 30), 5), ((12, 2000), 3), ((300, 300), 10)])
def test_noise_has_no_members(shape, k):
    random = np.random.default_rng(k)
    blocks = {"dense": random.normal(size=shape), "rare": random.random(shape) < 0.04}
    result = fit_modules({name: pd.DataFrame(values) for name, values in blocks.items()}, k, n_restarts=3)
    assert result.members.empty and result.sample_members.empty
    assert set(result.model.verdicts) <= {"noise", "baseline"}
    assert "None of the" in result.describe()


def test_the_product_of_the_factors_is_the_unweighted_data(study):
    result = fit_modules(study.blocks, 4, weights={"drug": 9.0}, n_restarts=2)
    errors = (result.sample_factors @ result.feature_factors.T - pd.concat(study.blocks, axis=1)) ** 2
    assert result.blocks["weight"]["drug"] == 9
    for name, block in study.blocks.items():
        assert errors[name].sum().sum() == pytest.approx(result.blocks["squared_error"][name], rel=1e-4)
        explained = 1 - errors[name].sum().sum() / ((block - block.mean()) ** 2).sum().sum()
        assert 0.1 < explained == pytest.approx(result.blocks["variance_explained"][name], abs=1e-4)


def test_order_and_threads_change_nothing(study, result):
    with oncofactor.execution(threads=3):
        again = fit_modules(study.blocks, 4)
    for name, table in result.tables().items():
        pd.testing.assert_frame_equal(again.tables()[name], table, check_exact=True)
    turned = fit_modules({name: block.iloc[::-1, ::-1] for name, block in study.blocks.items()}, 4)
    np.testing.assert_allclose(turned.sample_factors.iloc[::-1], result.sample_factors, atol=0.02)
    assert turned.cophenetic == pytest.approx(result.cophenetic)


@pytest.mark.parametrize("rule", ["zscore", "zscore-module"])
def test_the_papers_rule(study, rule):
    result = fit_modules(study.blocks, 6, membership=rule, ridge=0, n_restarts=2)
    factors = result.feature_factors
    if rule == "zscore":
        z = factors.sub(factors.mean(axis=1), axis=0).div(factors.std(axis=1, ddof=0), axis=0)
    else:
        z = factors.groupby("block").transform(lambda values: (values - values.mean()) / values.std(ddof=0))
    expected = z.stack()[lambda values: values > 1.96].sort_index()
    found = result.members.set_index(["block", "feature", "module"])["z"].sort_index()
    assert list(found.index) == list(expected.index) and len(found)
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_contrasts_have_the_sign_of_the_difference(study, result):
    inside = study.blocks["drug"].index.isin(result.sample_members.query("module == 'M01'")["sample"])
    difference = study.blocks["drug"][inside].mean() - study.blocks["drug"][~inside].mean()
    assert np.corrcoef(difference, result.contrasts.loc["drug", "M01"])[0, 1] > 0.98
    assert (difference * result.contrasts.loc["drug", "M01"] >= 0).all()


def test_the_cophenetic_coefficient_is_brunets():
    result = fit_modules({"noise": pd.DataFrame(np.random.default_rng(0).random((60, 400)))}, 12)
    distances = squareform(1 - result.consensus.to_numpy(np.float64))
    assert 0.5 < result.cophenetic < 0.99
    assert result.cophenetic == pytest.approx(hierarchy.cophenet(hierarchy.average(distances), distances)[0], abs=0.01)


def test_a_large_cohort_has_a_bounded_consensus(study, monkeypatch):
    monkeypatch.setattr(consensus, "MOST_SAMPLES", 20)
    assert fit_modules(study.blocks, 4, n_restarts=2).consensus.shape == (20, 20)


def test_one_restart_has_no_stability(study):
    result = fit_modules(study.blocks, 4, n_restarts=1)
    assert result.headline()["cophenetic"] is result.headline()["stability"] is result.consensus is None
    assert len(result.members) and result.members["support"].isna().all()


def test_empty_and_constant_rows_and_columns_are_listed(study):
    blocks = {name: block.assign(zero=0.0, same=0.5, absent=np.nan) for name, block in study.blocks.items()}
    for block in blocks.values():
        block.loc["S01"] = np.nan
    result = fit_modules(blocks, 4, n_restarts=2)
    assert result.sample_factors.isna().any(axis=1)[lambda empty: empty].index.tolist() == ["S01"]
    assert np.isfinite(result.feature_factors).all(axis=None)
    assert set(result.uninformative["name"]) >= {"S01", "zero", "same", "absent"}
    assert not result.members["feature"].isin(["zero", "same", "absent"]).any()


def test_a_module_that_dies_is_reported(caplog):
    table = pd.DataFrame(np.outer(np.arange(20), np.arange(15)) / 300)
    result = fit_modules({"a": table, "b": table}, 6, n_restarts=2)
    assert "support fewer than 6" in caplog.text
    assert np.isfinite(result.sample_factors).all(axis=None) and np.isfinite(
        result.quality[["stability", "evidence"]]
    ).all(axis=None)


def test_spare_modules_have_no_members(study):
    result = fit_modules(study.blocks, 30, n_restarts=3)
    assert result.members["module"].nunique() == 4


@pytest.mark.parametrize("shape", [(2, 2), (3, 1), (5, 40)])
def test_tiny_blocks(shape):
    result = fit_modules({"a": pd.DataFrame(np.random.default_rng(0).random(shape))}, 1, n_restarts=2)
    assert result.sample_factors.notna().all(axis=None) and result.cophenetic is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 46}, "45 samples"),
        ({"k": 2.5}, "whole number"),
        ({"k": 4, "membership": "z"}, "one of tested"),
        ({"k": 4, "weights": {"drugs": 2}}, "weight for 'drugs'"),
        ({"k": 4, "annotations": pd.DataFrame({"a": [1]}, ["x"])}, "No sample"),
    ],
)
def test_bad_arguments(study, options, message):
    with pytest.raises(InputError, match=message):
        fit_modules(study.blocks, **options)


def test_held_out_error_tells_a_predictable_block_from_noise(study):
    noise = pd.DataFrame(np.random.default_rng(0).random((45, 100)), study.sample_modules.index)
    r2 = fit_modules(study.blocks | {"noise": noise}, 4, n_restarts=2).held_out.set_index(["block", "hidden"])["r2"]
    assert (r2["mutation"] > 0.4).all() and (r2["noise"] < 0).all()
