import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.modules.fit import fit_modules
from oncofactor.modules.project import project_samples


@pytest.fixture(scope="module")
def model(expression):
    return fit_modules({"rna": expression()}, 4, n_restarts=2).model


def other_platform(logs):
    random = np.random.default_rng(7)
    return logs * random.uniform(0.5, 1.5, logs.shape[1]) + random.normal(0, 1.5, logs.shape[1])


def memberships(projection):
    return set(projection.sample_members[["module", "sample"]].itertuples(index=False))


@pytest.mark.parametrize(
    "change", [other_platform, lambda logs: logs + 0.7, lambda logs: logs - logs.mean(), lambda logs: 3 * 2**logs]
)
def test_a_platforms_shift_is_removed(model, expression, change):
    new = expression(40, seed=1)
    clean, moved = (project_samples(model, {"rna": table}) for table in (new, change(new)))
    assert not clean.shifts["corrected"].any() and moved.shifts["corrected"].all()
    assert memberships(moved) == memberships(clean) and len(memberships(clean)) == 40


def test_another_mix_of_samples_is_left_alone(model, expression):
    new = expression(seed=1)
    everyone, one_group = (project_samples(model, {"rna": table}) for table in (new, new.iloc[::4]))
    pd.testing.assert_frame_equal(one_group.sample_factors, everyone.sample_factors.iloc[::4], atol=1e-4)


def test_a_model_of_counts_takes_logs(counts, expression):
    model = fit_modules({"rna": counts}, 4, n_restarts=2).model
    placed = project_samples(model, {"rna": other_platform(expression(40, seed=1))}).sample_members
    groups = placed["sample"].str[1:].astype(int) % 4
    assert pd.crosstab(placed["module"], groups).max(axis=1).tolist() == [10] * 4 and len(placed) == 40


def test_a_sample_that_fits_poorly_is_in_no_module(model, expression):
    new = expression(20, seed=1)
    new.loc["S0"] = 2 ** new.loc["S0"]
    new.loc["S1"] = new.loc["S1"].to_numpy()[::-1]
    new.iloc[2, 5:] = np.nan
    placed = project_samples(model, {"rna": new})
    assert placed.sample_fit["fit"].tolist() == ["poor"] * 3 + ["good"] * 17
    assert set(placed.sample_members["sample"]) == set(new.index[3:])


def test_too_few_samples_are_not_corrected(model, expression):
    few = {"rna": expression(4, seed=1) + np.resize([1.0, -1.0], 120)}
    assert project_samples(model, few).sample_members.empty
    with pytest.raises(InputError, match="10 samples or more"):
        project_samples(model, few, platform="correct")


def test_cohorts_are_fitted_together_by_their_batch(expression):
    table = pd.concat([expression(48), other_platform(expression(seed=1)[48:])])
    batch = pd.Series([1] * 48 + [2] * 32, table.index)
    apart = fit_modules({"rna": table}, 4, annotations=batch.to_frame("batch"), n_restarts=2)
    assert "artefact" in apart.model.verdicts
    together = fit_modules({"rna": table}, 4, batch=batch, n_restarts=2)
    assert set(together.model.verdicts) == {"reliable"} and together.summary["samples"].tolist() == [20] * 4
    again = project_samples(together.model, {"rna": table}, batch=batch)
    assert again.shifts["corrected"].tolist() == [False, True] and memberships(again) == memberships(together)
    with pytest.raises(InputError, match="no batch: 'S0'"):
        fit_modules({"rna": table}, 4, batch=batch[1:])
