import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.tables.cohort import says_normal_tissue, select_cohort
from oncofactor.tables.sample_ids import match_samples

TCGA = pd.Index(
    ["TCGA-AA-0001-11A", "TCGA-AA-0001-06A", "TCGA-AA-0001-01B", "TCGA-AA-0001-01A", "TCGA.AA.0002.01A.11R.A28M.07"]
)


def kept(cohort):
    return cohort.clinical.index.tolist()


@pytest.mark.parametrize(
    "keys",
    [
        None,
        ["TCGA-AA-0001", "tcga-aa-0002"],
        ["TCGA-AA-0001-01", "TCGA-AA-0002-01"],
        ["TCGA-AA-0001-01A-22D", "TCGA-AA-0002-01A-22D"],
    ],
)
def test_one_primary_tumour_for_each_tcga_patient(keys):
    clinical = None if keys is None else pd.DataFrame({"uuid": ["x", "y"], "barcode": keys})
    assert kept(select_cohort(TCGA, clinical)) == [TCGA[3], TCGA[4]]


def test_reasons_are_recorded():
    reasons = select_cohort(TCGA).samples["left_out"].tolist()
    assert reasons == ["normal tissue", *["another sample of the same patient"] * 2, "", ""]


def test_a_patient_matches_their_primary_tumour_and_tissues_do_not_cross():
    assert match_samples(["TCGA-AA-0001", "TCGA-AA-0001-11", "TCGA-AA-0002-06"], TCGA[1:]).tolist() == [2, -1, -1]


def test_normals_and_repeats_by_clinical_columns():
    clinical = pd.DataFrame(
        {
            "sample": list("abcdef"),
            "Patient ID": ["P1", "P1", "P2", "P2", "P3", "P4"],
            "tissue": ["Non-Tumor", "Tumor", "Tumor", "Tumor", "Normal-like tumor", "adjacent_normal"],
            "time": [1, 1, None, 2, 3, 4],
        }
    )
    samples = pd.Index(list("abcdef"))
    assert kept(select_cohort(samples, clinical, needed=["time"])) == ["b", "d", "e"]
    assert kept(select_cohort(samples, clinical, where={"tissue": "non-tumor"})) == ["a"]
    with pytest.raises(InputError, match="'P2' disagree on 'time'"):
        select_cohort(samples, clinical.fillna(9), needed=["time"])


def test_repeated_clinical_rows_must_agree():
    clinical = pd.DataFrame({"sample": ["a", "a", "b"], "time": [1, 1, 2], "drug": ["x", "y", "x"]})
    assert kept(select_cohort(pd.Index(["a", "b"]), clinical, needed=["time"])) == ["a", "b"]
    with pytest.raises(InputError, match="'a' disagree on 'drug'"):
        select_cohort(pd.Index(["a", "b"]), clinical, where={"drug": "y"})


def test_numbered_samples_match_neither_row_numbers_nor_ages():
    clinical = pd.DataFrame({"sample": [3, 1, 2], "age": [1, 2, 3]}, index=[1, 2, 3])
    assert select_cohort(pd.Index(["1", "2", "3"]), clinical).clinical["age"].tolist() == [2, 3, 1]
    with pytest.raises(InputError, match=r"No sample \('1', '2'\) is in the clinical table \('x'"):
        select_cohort(pd.Index(["1", "2"]), clinical.assign(sample=list("xyz")))


def test_a_sample_twice_is_refused():
    with pytest.raises(InputError, match="'a' occur twice"):
        select_cohort(pd.Index(["a", "a"]))


@pytest.mark.parametrize("first", ["column 1", "No.", "patient_id"])
def test_row_numbers_are_not_taken_for_numbered_samples(first):
    clinical = pd.DataFrame({first: [1, 2, 3, 4], "Sample ID": [4, 3, 2, 1], "age": [40, 30, 20, 10]})
    assert select_cohort(pd.Index([1, 2, 3, 4]), clinical).clinical["age"].tolist() == [10, 20, 30, 40]


def test_two_columns_that_could_number_the_samples_are_refused():
    clinical = pd.DataFrame({"column 1": [1, 2, 3, 4], "id": [4, 3, 2, 1]})
    with pytest.raises(InputError, match="both 'column 1' and 'id'"):
        select_cohort(pd.Index([1, 2, 3, 4]), clinical)
    assert len(select_cohort(pd.Index([1, 2, 3, 4]), clinical.assign(id=[1, 2, 3, 4])).positions) == 4


@pytest.mark.parametrize("text", ["AML, normal FLT3", "normal caryotype", "tumor adjacent to a vessel"])
def test_other_things_than_the_tissue_may_be_normal(text):
    assert not says_normal_tissue(text)
    assert all(map(says_normal_tissue, ["normal colon", "normal CD34 cells", "tissue adjacent to tumor", "Normal"]))


def test_rows_agree_whether_or_not_a_whole_number_has_a_point():
    clinical = pd.DataFrame({"sample": ["a", "a", "b"], "days": ["207", "207.0", "3"]})
    assert len(select_cohort(pd.Index(["a", "b"]), clinical, needed=["days"]).clinical) == 2
