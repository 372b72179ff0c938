import numpy as np
import pandas as pd
import pytest
from scipy import stats

from oncofactor.errors import InputError
from oncofactor.io.omics.annotations import read_annotations
from oncofactor.modules.annotations import annotate_modules


def test_the_tests_are_rank_sums_and_spearmans():
    random = np.random.default_rng(0)
    known = pd.DataFrame({"kind": random.choice(list("abc"), 120), "age": random.normal(size=120)})
    scores = pd.DataFrame({"M01": random.gamma(2, size=120) + (known["kind"] == "a") - 0.3 * known["age"]})
    known["id"] = known.index.astype(str)
    table = annotate_modules(scores, known.iloc[::-1]).set_index(["annotation", "level"])
    first, rest = scores["M01"][known["kind"] == "a"], scores["M01"][known["kind"] != "a"]
    sums, rho = stats.mannwhitneyu(first, rest), stats.spearmanr(scores["M01"], known["age"])
    assert len(table) == 4
    assert table["effect"]["kind", "a"] == pytest.approx(sums.statistic / len(first) / len(rest))
    assert np.log(table["p"]["kind", "a"]) == pytest.approx(np.log(sums.pvalue), rel=0.1)
    assert table.loc[("age", ""), ["effect", "p"]].tolist() == pytest.approx([rho.statistic, rho.pvalue], rel=0.01)
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(table["p"]))


def test_small_groups_and_mostly_zero_scores_give_no_false_discoveries():
    random = np.random.default_rng(1)
    scores = pd.DataFrame(random.random((400, 40)) * (random.random((400, 40)) < 0.1))
    table = annotate_modules(scores, pd.DataFrame({"subtype": random.integers(80, size=400).astype(str)}))
    assert (table["p"] < 0.001).mean() < 0.003 and table["q"].min() > 0.05


def test_repeated_samples_are_refused():
    with pytest.raises(InputError, match="Keep one row"):
        annotate_modules(pd.DataFrame({"M01": [1.0, 2.0]}, ["a", "b"]), pd.DataFrame({"age": [1, 2, 3]}, list("abb")))


def test_a_file_gives_numbers_and_categories(tmp_path):
    (tmp_path / "a.csv").write_text("stage;Sample;age\nII;001;61,5\n3;NA;NA\n;x;40\n")
    table = read_annotations(tmp_path / "a.csv")
    assert table.index.tolist() == ["001", "NA", "x"]
    assert table["stage"].dropna().tolist() == ["II", "3"] and table["age"].dropna().tolist() == [61.5, 40]


def test_text_among_numbers_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("id,age\n" + "".join(f"s{age},{age}\n" for age in range(30, 60)) + "t,old\n")
    with pytest.raises(InputError, match="line 32, column 'age'"):
        read_annotations(tmp_path / "a.csv")


def test_a_category_must_be_in_the_modules_own_samples():
    scores = pd.DataFrame({"M01": np.arange(200.0)})
    members = pd.DataFrame({"module": "M01", "sample": range(170, 200)})
    known = pd.DataFrame({"fusion": np.repeat(["low", "near", "top"], [120, 50, 30])})
    table = annotate_modules(scores, known, members=members).set_index("level")
    assert table["direction"][table["q"] < 0.05].to_dict() == {"top": "enriched", "low": "depleted"}
    assert table.loc["top", ["in_module", "module_size"]].tolist() == [30, 30]


def test_numbered_batches_are_categories_and_ids_are_skipped():
    random = np.random.default_rng(0)
    known = pd.DataFrame(
        {"plate": np.arange(150) % 15, "patient_id": random.permutation(9000)[:150], "row": range(150)}
    )
    table = annotate_modules(pd.DataFrame({"M01": random.random(150) + (known["plate"] == 7)}), known)
    assert set(table["annotation"]) == {"plate"} and table["level"][table["q"] < 0.05].tolist() == ["7"]


@pytest.mark.parametrize(
    ("time", "event", "named"),
    [("OS.time", "OS", False), ("t.dmfs", "e.dmfs", False), ("os_months", "vital", False), ("a", "b", True)],
)
def test_survival_is_tested_with_its_censoring(time, event, named):
    random = np.random.default_rng(0)
    scores = pd.DataFrame(random.random((400, 2)), columns=["risk", "recent"])
    death, contact = random.exponential(np.exp(-2 * scores["risk"])), random.exponential(np.exp(-4 * scores["recent"]))
    known = pd.DataFrame({time: np.minimum(death, contact), event: (death < contact).astype(int)})
    table = annotate_modules(scores, known, **{"time": time, "event": event} if named else {}).set_index("module")
    assert table["measure"].tolist() == ["hazard_ratio"] * 2
    assert table["q"]["risk"] < 1e-3 and table["effect"]["risk"] > 1.5 and table["q"]["recent"] > 0.05


def test_a_survival_time_with_no_event_is_not_a_number(caplog):
    values = np.random.default_rng(0).random((30, 2))
    assert annotate_modules(pd.DataFrame(values), pd.DataFrame({"os_months": values[:, 0]})).empty
    assert "censored times" in caplog.text
