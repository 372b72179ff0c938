import pandas as pd
import pytest

from oncofactor.biomarkers.knockouts.dependency import classify_dependencies
from oncofactor.biomarkers.type_names import types_containing, types_spelled

TYPES = ["ER+/HER2-", "ER-/HER2+", "ER-/HER2-", "Non-Small Cell Lung Cancer", "ER-positive", "HER2++"]


@pytest.mark.parametrize(
    ("name", "spelled", "containing"),
    [
        ("er+/her2-", [0], [0]),
        ("ER+ HER2−", [0], []),
        ("ER/HER2", [], []),
        ("ER+", [], [0]),
        ("ER-", [], [1, 2]),
        ("HER2+", [], [1]),
        ("HER2", [], []),
        ("non small cell lung cancer", [3], []),
        ("lung", [], [3]),
    ],
)
def test_signs_count_and_other_punctuation_does_not(name, spelled, containing):
    assert types_spelled(name, TYPES) == [TYPES[at] for at in spelled]
    assert types_containing(name, TYPES) == [TYPES[at] for at in containing]


@pytest.mark.parametrize("types", [TYPES[:3], ["ER+", "ER-", "ER"]])
def test_a_lineage_with_a_sign_is_only_its_own_lines(types):
    lines = [f"ACH-{number:06}" for number in range(30)]
    models = pd.DataFrame({"ModelID": lines, "lineage": types * 10})
    effects = pd.DataFrame({"ESR1": [-1.0, 0.0, 0.1] * 10, "MYC": -2.0}, lines)
    row = classify_dependencies(effects, models, genes="ESR1", lineage="ER+").table.iloc[0]
    assert (row["call"], row["n_lineage"], row["lineage_effect"]) == ("selective", 10, -1)
