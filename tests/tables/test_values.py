import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.tables.categories import to_categories
from oncofactor.tables.cohort import says_normal_tissue, select_cohort
from oncofactor.tables.columns import find_column
from oncofactor.tables.covariates import read_covariates
from oncofactor.tables.missing import MISSING, is_missing
from oncofactor.tables.numbers import as_numbers
from oncofactor.tables.sample_ids import match_samples
from oncofactor.tables.samples import align_rows
from oncofactor.tables.survival import read_survival


def test_one_list_of_words_is_missing_everywhere():
    words = pd.Series([word.upper() for word in MISSING])
    assert is_missing(words).all()
    assert as_numbers(words).isna().all()
    assert to_categories(words.to_frame("x"), "x").isna().all()


@pytest.mark.parametrize(
    "values", [["ER+/HER2-", "ER-/HER2+", "ER-/HER2-"], ["-", "+", "++", "+++"], ["--", "+-", "-+"], ["None", "A", "a"]]
)
def test_punctuation_is_part_of_a_value(values):
    clinical = pd.DataFrame({"x": values}, [f"s{n}" for n in range(len(values))])
    assert to_categories(clinical, "x").tolist() == values
    assert read_covariates(clinical, ["x"]).notna().sum().tolist() == [len(values)] * (len(values) - 1)
    assert select_cohort(clinical.index, clinical, where={"x": values[0]}).positions.tolist() == [0]


def test_a_dash_among_numbers_is_missing_and_a_sign_tells_columns_apart():
    table = pd.DataFrame({"CD8+": ["1,5", "-", "2"], "CD8-": 0})
    np.testing.assert_array_equal(as_numbers(table["CD8+"]), [1.5, np.nan, 2])
    assert (find_column(table, "cd8-"), find_column(table, "cd8")) == ("CD8-", None)


def test_other_spellings_match_only_where_one_name_can_be_meant():
    samples = ["X1B", "a.1", "pd1", "T1", "b-1", "Q"]
    keys = ["1B", "a-1", "PD1", "bam/T1.sorted.bam", "b+1", "q", "Q"]
    assert match_samples(samples, keys).tolist() == [0, 1, 2, 3, -1, 6]
    assert match_samples(["c.1", "pd2a", "PD2A"], ["c-1", "c+1", "Pd2a"]).tolist() == [-1, -1, -1]


def test_few_matches_are_announced_and_rows_fill_each_others_gaps(caplog):
    table = pd.DataFrame({"id": ["s0", "s0", "s1"], "age": ["'--", "50", "60"]})
    rows = align_rows(table, pd.Index([f"S{n}" for n in range(9)]))
    assert rows["age"].dropna().to_dict() == {"S0": "50", "S1": "60"}
    assert "2 of 9 samples" in caplog.text
    assert align_rows(table[1:].set_index("id").T, pd.Index(["s1", "s0"]))["age"].tolist() == ["60", "50"]


def test_normal_tissue_is_told_from_a_tumour_with_something_normal():
    assert all(map(says_normal_tissue, ["Solid Tissue Normal", "tumour, adjacent normal", "non_tumor liver"]))
    assert not any(map(says_normal_tissue, ["AML, normal karyotype", "cytogenetically normal AML", "Normal-like"]))


@pytest.mark.parametrize("names", [["days_to_death", "last_follow_up"], ["a", "b"]])
def test_a_death_has_the_time_of_death(names):
    dead = np.arange(60) % 2 == 0
    times = {names[0]: np.where(dead, 9, np.nan), names[1]: np.where(np.arange(60) % 4 == 0, np.nan, 5)}
    clinical = pd.DataFrame({**times, "dead": dead})
    for order in (names, names[::-1]):
        assert read_survival(clinical, order, "dead")["time"].tolist() == [9, 5] * 30
    with pytest.raises(InputError, match="15 of the 30 patients with an event have no time"):
        read_survival(clinical, names[1], "dead")
