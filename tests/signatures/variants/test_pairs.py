import pytest

from oncofactor.io import read_calls
from tests.variant_files import by_sample, write_calls

NORMAL, TUMOUR, HET, ABSENT = "0/0:30,0", "0/1:20,10", "0/1:15,15", "./.:."
MERGED = "##bcftools_mergeCommand=merge x y"


def read(folder, columns, rows, *meta):
    lines = [" ".join([".", *cells]) for cells in rows]
    return by_sample(read_calls(write_calls(folder / "s.vcf", columns, "GT:AD", lines, meta)))


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("names", "meta"),
    [
        (["a", "b"], "##source=Mutect2"),
        (["a", "b"], "##source=pindel"),
        (["P1-blood", "b"], "##source=freeBayes"),
        (["HCC1395BL", "b"], "##source=freeBayes"),
    ],
)
def test_an_undeclared_normal_is_told_by_its_calls(tmp_path, names, meta, step):
    rows = [cells[::step] for cells in ([NORMAL, TUMOUR], [HET, HET])]
    assert read(tmp_path, " ".join(names[::step]), rows, meta) == {"b": "10T"}


@pytest.mark.parametrize("columns", ["P1_R P1_T", "P1_blood P1_marrow"])
def test_a_relapse_or_a_leukaemia_is_no_normal(tmp_path, columns):
    found = read(tmp_path, columns, [[NORMAL, TUMOUR], [TUMOUR, NORMAL]])
    assert found == dict(zip(columns.split(), ["20T", "10T"], strict=True))


@pytest.mark.parametrize("absent", [ABSENT, "0/0:."])
def test_merged_pairs_of_which_the_header_names_only_the_first(tmp_path, absent):
    rows = [[NORMAL, TUMOUR, absent, absent], [absent, absent, TUMOUR, NORMAL], [absent, absent, HET, HET]]
    assert read(tmp_path, "a b c d", rows, MERGED, "##normal_sample=a", "##tumor_sample=b") == {"b": "10T", "c": "20T"}


@pytest.mark.parametrize("meta", ["##tumor_sample=b", "##DRAGENCommandLine=<ID=dragen>"])
def test_merged_tumours_stay_two_however_unequal(tmp_path, meta):
    found = read(tmp_path, "a b", [[TUMOUR, ABSENT], *[[ABSENT, TUMOUR]] * 12], MERGED, meta)
    assert {sample: len(calls.split()) for sample, calls in found.items()} == {"a": 1, "b": 12}


def test_sage_passes_a_little_tumour_in_the_normal(tmp_path):
    rows = [["./.:40,2", "./.:90,8"], ["./.:20,20", "./.:20,20"], ["./.:40,0", "./.:20,20"]]
    assert read(tmp_path, "a b", rows, "##sageVersion=3.4") == {"b": "10T 30T"}


@pytest.mark.parametrize("meta", ["##source=Mutect2", "##DRAGENCommandLine=<ID=dragen>"])
def test_a_primary_is_not_the_normal_of_a_metastasis_that_was_merged_with_it(tmp_path, meta):
    found = read(tmp_path, "a b", [[ABSENT, TUMOUR], *[[TUMOUR, TUMOUR]] * 12], MERGED, meta)
    assert {sample: len(calls.split()) for sample, calls in found.items()} == {"a": 12, "b": 13}
