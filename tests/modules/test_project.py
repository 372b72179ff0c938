import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.io.models import load_model, save_model
from oncofactor.modules.fit import _score_cuts, fit_modules
from oncofactor.modules.project import project_samples
from oncofactor.modules.simulation import simulate_modules


@pytest.fixture(scope="module")
def study():
    study = simulate_modules(7, missing="rows", noise=0.25)
    study.blocks["drug"] = 8 - 8 * study.blocks["drug"]
    study.blocks["expression"] = (10 * study.blocks["expression"] - 4).mask(np.eye(45, 170, dtype=bool))
    return study


@pytest.fixture(scope="module")
def result(study):
    return fit_modules(study.blocks, 4, scale={"drug": "ic50"}, n_restarts=3)


def test_a_saved_model_gives_the_fits_own_samples_their_scores(study, result, tmp_path):
    save_model(result.model, tmp_path / "model.npz")
    projected = project_samples(load_model(tmp_path / "model.npz"), study.blocks)
    pd.testing.assert_frame_equal(projected.sample_factors, result.sample_factors, atol=1e-4)
    pd.testing.assert_frame_equal(projected.sample_members, result.sample_members.drop(columns="support"), atol=1e-4)


@pytest.mark.parametrize("membership", ["zscore", "zscore-module"])
def test_the_papers_rules_give_the_fits_own_samples_their_modules(study, membership, tmp_path):
    fitted = fit_modules(study.blocks, 6, scale={"drug": "ic50"}, n_restarts=1, membership=membership)
    save_model(fitted.model, tmp_path / "model.npz")
    projected = project_samples(load_model(tmp_path / "model.npz"), study.blocks)
    assert len(projected.sample_members)
    pd.testing.assert_frame_equal(projected.sample_members, fitted.sample_members.drop(columns="support"), atol=1e-4)


def test_the_papers_updates_give_the_fits_own_samples_their_scores(study, tmp_path):
    fitted = fit_modules(study.blocks, 4, scale={"drug": "ic50"}, n_restarts=1, solver="mu", weights="equal")
    save_model(fitted.model, tmp_path / "model.npz")
    projected = project_samples(load_model(tmp_path / "model.npz"), study.blocks)
    pd.testing.assert_frame_equal(projected.sample_factors, fitted.sample_factors, atol=0.02)


def test_one_low_member_does_not_lower_the_cut():
    scores = np.array([9.0, 8, 7, 4, 3, 2, 1])[:, None].repeat(2, axis=1)
    member = np.array([[1, 1, 1, 0, 0, 1, 0], [0] * 7], bool).T
    assert _score_cuts(scores, member).tolist() == [5.5, np.inf]


def test_blocks_with_no_id_in_common_are_pointed_out(study, result, caplog):
    project_samples(
        result.model, {"drug": study.blocks["drug"], "mutation": study.blocks["mutation"].add_prefix("other", axis=0)}
    )
    assert "no samples in common" in caplog.text


def test_a_sample_scores_the_same_alone_and_with_its_columns_in_any_order(study, result):
    drug = study.blocks["drug"].dropna()
    together = project_samples(result.model, {"drug": drug}).sample_factors
    alone = project_samples(result.model, {"drug": drug.iloc[[5], ::-1]}).sample_factors
    np.testing.assert_allclose(alone, together.iloc[[5]], atol=1e-4)


def test_new_samples_are_placed_and_filled_in_from_part_of_one_block(study):
    new = study.blocks["drug"].dropna().index.intersection(study.blocks["mutation"].dropna().index)[:10]
    fitted = fit_modules({name: block.drop(new) for name, block in study.blocks.items()}, 4, scale={"drug": "ic50"})
    projected = project_samples(fitted.model, {"drug": study.blocks["drug"].loc[new].iloc[:, :90]})
    planted = fitted.sample_members.groupby("module")["sample"].first().map(study.sample_modules)
    called = projected.sample_members.set_index("sample")["module"].map(planted)
    assert called.reindex(new, fill_value=0).tolist() == study.sample_modules[new].tolist()
    assert (projected.filled("mutation").round() == study.blocks["mutation"].loc[new]).mean(axis=None) > 0.9
    assert projected.coverage.iloc[0].tolist() == [90 / 130, 0, 0]


def test_filling_keeps_measured_values_and_the_blocks_units(study, result):
    given, filled = study.blocks["drug"], result.filled("drug")
    pd.testing.assert_frame_equal(filled.where(given.notna()), given)
    planted = study.sample_modules.to_numpy()[:, None] == study.feature_modules["drug"].replace(0, -1).to_numpy()
    assert (
        filled.to_numpy()[planted & given.isna()].mean() < 3.5 < 5 < filled.to_numpy()[~planted & given.isna()].mean()
    )


def test_lacking_a_block_does_not_shrink_the_scores(study, result):
    drug = study.blocks["drug"].dropna()
    partial = project_samples(result.model, {"drug": drug}).sample_factors
    np.testing.assert_allclose(partial.mean(), result.sample_factors.loc[drug.index].mean(), rtol=0.1)


def test_an_unknown_block_is_refused(study, result):
    with pytest.raises(InputError, match="no block 'rna'"):
        project_samples(result.model, {"rna": study.blocks["expression"]})
