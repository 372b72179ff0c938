import numpy as np
import pandas as pd
import pytest
from scipy import stats

from oncofactor.errors import InputError
from oncofactor.signatures.exposures.groups import compare_groups
from oncofactor.signatures.exposures.simulation import simulate_cohort


@pytest.fixture(scope="module")
def cohort():
    tables = simulate_cohort()
    return tables["exposures"], tables["clinical"]


def rows(result):
    return result.table.set_index(["signature", "group"])


def test_two_groups_agree_with_mann_whitney(cohort):
    exposures, clinical = cohort
    halves = clinical.assign(half=np.arange(len(clinical)) % 2)
    table, shares = rows(compare_groups(exposures, halves, "half")), exposures.div(exposures.sum(axis=1), axis=0)
    for name, share in shares.items():
        one, other = share[halves["half"] == 1], share[halves["half"] == 0]
        assert table.loc[(name, "1"), "p"] == pytest.approx(stats.mannwhitneyu(one, other).pvalue, abs=0.02)
        assert table.loc[(name, "1"), "effect"] == pytest.approx(one.mean() - other.mean())
    first = table.xs("0", level="group")
    np.testing.assert_allclose(first["q"], stats.false_discovery_control(first["p"]))


def test_a_number_agrees_with_spearman(cohort):
    exposures, clinical = cohort
    result = compare_groups(exposures, clinical, "age", measure="mutations")
    assert result.findings() == {"Ageing": "rises with age"}
    expected = stats.spearmanr(exposures["Tobacco"], clinical["age"])
    assert rows(result).loc[("Tobacco", "age"), ["correlation", "p"]].tolist() == pytest.approx(expected, abs=0.02)


def test_a_covariate_removes_only_what_it_explains(cohort):
    assert "APOBEC" in compare_groups(*cohort, "smoking", measure="mutations").significant()
    adjusted = compare_groups(*cohort, "smoking", measure="mutations", covariates="cancer_type,age")
    assert adjusted.findings() == {"Tobacco": "is higher in smoker"}


@pytest.mark.parametrize("covariates", [[], ["type", "burden"]])
def test_rare_signatures_and_uneven_groups_keep_the_level(covariates):
    rng = np.random.default_rng(0)
    types = np.repeat(["a", "b"], [60, 240])
    present = rng.random((300, 1500)) < np.geomspace(0.003, 0.9, 1500) * np.where(types == "a", 1, 0.1)[:, None]
    exposures = pd.DataFrame(present * rng.lognormal(3, 1, present.shape)).rename("T{}".format).assign(flat=1e4)
    chance = np.where(types == "a", 0.5, 0.03) if covariates else 0.1
    clinical = pd.DataFrame({"type": types, "group": np.where(rng.random(300) < chance, "x", "y")}, exposures.index)
    p = compare_groups(exposures, clinical, "group", covariates=covariates).table["p"].dropna()
    assert 0 < (p < 0.05).mean() < 0.06
    assert (p < 0.005).mean() < 0.008


def test_gaps_spellings_and_order_change_nothing(cohort):
    exposures, clinical = cohort
    messy = clinical.assign(smoking=[*["[Not Available]"] * 5, "SMOKER ", *clinical["smoking"].iloc[6:]])
    clean = clinical.assign(smoking=[*[""] * 5, "smoker", *clinical["smoking"].iloc[6:]]).iloc[5:]
    found = compare_groups(exposures.iloc[::-1].T, messy.reset_index(), "Smoking")
    pd.testing.assert_frame_equal(found.table, compare_groups(exposures, clean, "smoking").table)
    assert (found.samples["left_out"] == "no smoking").sum() == 5


def test_bad_input_is_named(cohort):
    exposures, clinical = cohort
    clinical = clinical.assign(same="x", copy=clinical["smoking"], name=clinical.index)
    for table, by, options, message in [
        (exposures, "sex", {}, "no column 'sex'"),
        (exposures, "same", {}, "All 300 tumours"),
        (exposures, "name", {}, "300 groups"),
        (exposures, "smoking", {"covariates": ["smoking"]}, "both"),
        (exposures, "smoking", {"covariates": ["copy"]}, "no difference within the covariates"),
        (exposures.div(exposures.sum(axis=1), axis=0), "age", {"measure": "mutations"}, "are shares"),
        (exposures.rename(lambda name: name + "b"), "age", {}, "No sample"),
    ]:
        with pytest.raises(InputError, match=message):
            compare_groups(table, clinical, by, **options)


@pytest.mark.parametrize("by", ["smoking", "age"])
def test_the_command_writes_the_table_and_a_plot_of_each_signature(run, cohort, tmp_path, by):
    for table, name in zip(cohort, ("exposures.csv", "clinical.csv"), strict=True):
        table.to_csv(tmp_path / name)
    result = run(
        "signatures", "groups", tmp_path / "exposures.csv", "--clinical", tmp_path / "clinical.csv", "--by", by
    )
    expected = compare_groups(*cohort, by)
    assert list(result.table("groups"))[:5] == ["signature", "group", "effect", "p", "q"]
    np.testing.assert_allclose(result.table("groups")["q"], expected.table["q"], rtol=1e-4)
    assert (result.folder / "figures" / "groups_Tobacco.svg").exists()
    assert expected.report().unexplained() == []
