import pandas as pd
import pytest

from oncofactor import load_model
from oncofactor.modules import find_subtypes, predict_outcomes, simulate_patients, train_modules

COHORT = simulate_patients(60, 150, strength=2.5)
HOSTILE = "<img src=x onerror=alert(1)>"
CLINICAL = COHORT.clinical.replace("type 1", HOSTILE)
SURVIVAL = {"time": "months", "event": "died"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patients")
    for name, table in (COHORT.blocks | {"clinical": CLINICAL}).items():
        table.to_csv(folder / f"{name}.csv")
    return folder / "clinical.csv", [folder / f"{name}.csv" for name in COHORT.blocks]


def check_page(result, finished):
    assert result.report().unexplained() == []
    assert HOSTILE not in (finished.folder / "report.html").read_text()
    assert {path.stem for path in finished.folder.glob("*.tsv")} == set(result.tables())


def test_subtype_then_predict(run, files):
    clinical, blocks = files
    finished = run("modules", "subtype", *blocks, "--clinical", clinical, "--time", "months", "--event", "died")
    result = find_subtypes(COHORT.blocks, clinical=CLINICAL, **SURVIVAL)
    table = finished.table("subtypes", index_col="sample")
    assert finished.summary["k"] == 3
    assert table["subtype"].tolist() == result.subtypes["subtype"].tolist()
    assert {"subtypes", "map", "survival", "variance"} <= set(result.plots())
    check_page(result, finished)
    calls = run("modules", "predict", finished.folder / "model.npz", blocks[0]).table("predictions", index_col="sample")
    assert (calls["call"] == table["subtype"]).mean() > 0.95


def test_a_cohort_with_no_subtypes_has_no_model(run, tmp_path):
    simulate_patients(40, 50, 1).blocks["expression"].to_csv(tmp_path / "expression.csv")
    finished = run("modules", "subtype", tmp_path / "expression.csv")
    assert finished.summary["k"] == 1
    assert "There are no subtypes" in finished.stderr
    assert not (finished.folder / "model.npz").exists()


@pytest.mark.parametrize(
    ("columns", "options", "predicted"),
    [
        (["subtype"], {}, ["p_type 2", "p_type 3"]),
        (["drug_a", "drug_c"], {}, ["drug_a", "drug_c", "drug_a_low", "drug_a_high"]),
        (["months", "died"], SURVIVAL, ["risk"]),
    ],
)
def test_train_then_predict(run, files, columns, options, predicted):
    clinical, blocks = files
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    trained = run("modules", "train", blocks[0], "--outcome", f"{clinical}:{','.join(columns)}", "-k", 5, *flags)
    expression = {"expression": COHORT.blocks["expression"]}
    result = train_modules(expression, CLINICAL[columns], 5, **options)
    assert trained.table("validation").columns.tolist() == ["outcome", "method", "measure", "value", "low", "high"]
    assert trained.table("validation")["value"].to_numpy() == pytest.approx(result.validation["value"], abs=1e-5)
    check_page(result, trained)
    finished = run("modules", "predict", trained.folder / "model.npz", blocks[0])
    expected = predict_outcomes(load_model(trained.folder / "model.npz"), expression)
    table = finished.table("predictions", index_col="sample")
    pd.testing.assert_frame_equal(table[predicted], expected.predictions[predicted], atol=1e-4, check_index_type=False)
    check_page(expected, finished)


def test_a_table_of_several_outcomes_is_refused_with_the_remedy(run, files):
    clinical, blocks = files
    assert "--outcome FILE:subtype" in run("modules", "train", blocks[0], "--outcome", clinical, status=2).stderr
