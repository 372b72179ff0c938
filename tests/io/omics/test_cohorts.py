import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncofactor.errors import InputError
from oncofactor.io.inputs import InputFiles
from oncofactor.io.omics.cohorts import read_clinical, read_expression, read_probes

SERIES = """!Series_title\t"A study"

!Sample_title\t"one"\t"two"\t"three"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"
!Sample_characteristics_ch1\t"status: Dead"\t"years: 2.5"\t"status: Alive; years: 7"
!Sample_characteristics_ch1\t"years: 1"\t""\t"Clinical info: Follow up: yes"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"
"1_at"\t1.5\tnull\t3
"2_at"\t4\t5\t6
!series_matrix_table_end
"""


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    path = tmp_path_factory.mktemp("cohorts") / "file.txt"

    def write(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16"), ("\r\n", "utf-8-sig")])
def test_series_fields_are_placed_by_key_and_not_by_line(write, ending, encoding):
    path = write(SERIES.replace("\n", ending), encoding)
    clinical = read_clinical(path).set_index("sample")
    assert clinical["years"].to_dict() == {"GSM1": "1", "GSM2": "2.5", "GSM3": "7"}
    assert clinical[["status", "Follow up"]].to_numpy().tolist() == [["Dead", ""], ["", ""], ["Alive", "yes"]]
    assert read_expression(path).fillna(0).to_numpy().tolist() == [[1.5, 0, 3], [4, 5, 6]]


def test_a_series_with_megabytes_of_annotation(write):
    protocol = "!Sample_protocol" + f'\t"{"words, words; " * 2000}"' * 3 + "\n"
    assert read_expression(write(SERIES.replace("!Sample_title", protocol * 150 + "!Sample_title"))).shape == (2, 3)


def test_a_series_cut_at_a_line_end_is_refused(write):
    with pytest.raises(InputError, match="cut short"):
        read_expression(write(SERIES.partition('"2_at"')[0]))


@settings(max_examples=150)
@given(st.integers(0, len(SERIES)), st.integers(0, 30), st.text('\t\n\r":;!a1\0', max_size=5))
def test_damaged_series_give_a_table_or_a_message(write, start, length, text):
    path = write(SERIES[:start] + text + SERIES[start + length :])
    for read in (read_clinical, read_expression):
        with contextlib.suppress(InputError):
            assert len(read(path))


@pytest.mark.parametrize(
    ("text", "genes"),
    [
        ("Hugo_Symbol\tEntrez_Gene_Id\tA\tB\nMYC\t4609\t1\t2\n\t77\t3\t4\n", ["MYC", "77"]),
        ("#1.2\n2\t2\nName\tDescription\tA\tB\nENSG01.2\tMYC\t1\t2\nENSG02.1\tNA\t3\t4\n", ["MYC", "ENSG02.1"]),
        ("gene_id,gene_name,gene_type,A,B\nENSG01,MYC,coding,1,2\nENSG02,SEPT2,coding,3,4\n", ["MYC", "SEPT2"]),
    ],
)
def test_tables_with_annotation_columns(write, text, genes):
    assert read_expression(write(text)).to_dict() == {
        "A": dict(zip(genes, (1, 3), strict=True)),
        "B": dict(zip(genes, (2, 4), strict=True)),
    }


def test_clinical_numbers_with_decimal_commas(write):
    table = read_clinical(write("sample;years;site\n001;2,5;1,2 and 3\n002;unknown;x\n003;10;y\n"))
    assert table["sample"].tolist() == ["001", "002", "003"]
    assert table["years"].fillna(0).tolist() == [2.5, 0, 10]
    assert table["site"][0] == "1,2 and 3"


def test_probe_maps(write, data):
    assert read_probes(write("probe,gene\na,MYC\na,MYCN\nb,\n")).to_dict() == {"a": "MYC///MYCN"}
    assert read_probes(data / "dlbcl/gpl570_probe_to_gene.tsv.gz")["201652_at"] == "COPS5"
    assert read_probes(data / "dlbcl/geo_layout/GPL97_first1000.annot.gz")["200000_s_at"] == "PRPF8"


def test_a_sequencing_series_has_samples_and_no_values(data):
    path = data / "dlbcl/geo_layout/GSE99709_series_matrix.txt.gz"
    assert len(read_clinical(path)) == 12
    with pytest.raises(InputError, match="supplementary"):
        read_expression(path)


def test_names_are_never_taken_from_a_column_of_values(write):
    assert read_expression(write('"","gene","A","B"\n"1","MYC",1.5,2\n"2","TP53",3.5,4\n')).index.tolist() == [
        "MYC",
        "TP53",
    ]
    with pytest.raises(InputError, match="names first"):
        read_expression(write("A,B,C,gene\n1.5,2,3,MYC\n2.5,4,5,TP53\n"))


@pytest.mark.parametrize(("reference", "tumour"), [(1, 2), (2, 1)])
def test_a_two_colour_array_is_described_by_its_specimen(write, reference, tumour):
    lines = (
        f'!Sample_geo_accession\tGSM1\tGSM2\n!Sample_characteristics_ch{reference}\t"tissue: normal"\t"tissue: normal"'
        "\n"
        f'!Sample_characteristics_ch{tumour}\t"tissue: ovary"\t"tissue: omentum"\n'
    )
    assert read_clinical(write(lines))["tissue"].tolist() == ["ovary", "omentum"]


def test_the_columns_of_a_series_may_be_moved_or_added(tmp_path):
    table = "Symbol\tGSM2\tID_REF\tGSM1\tEntrez\nA\t2\t1_at\t1\t77\nB\t4\t2_at\t3\t78\n"
    (tmp_path / "s.txt").write_text(SERIES[: SERIES.index('"ID_REF"')] + table + "!series_matrix_table_end\n")
    assert read_expression(tmp_path / "s.txt").to_dict() == {
        "GSM1": {"1_at": 1, "2_at": 3},
        "GSM2": {"1_at": 2, "2_at": 4},
    }


def test_cbioportals_patients_get_their_samples_from_the_file_beside(tmp_path):
    patients, samples = tmp_path / "data_clinical_patient.txt", tmp_path / "data_clinical_sample.txt"
    patients.write_text("#Patient\tMonths\n#STRING\tNUMBER\nPATIENT_ID\tOS_MONTHS\nA\t5\nB\t7\nC\t9\n")
    alone = read_clinical(patients)
    samples.write_text("PATIENT_ID\tSAMPLE_ID\tSITE\nB\ts3\tx\nA\ts1\tx\nA\ts2\ty\n")
    rows = [["s1", "A", "5"], ["s2", "A", "5"], ["s3", "B", "7"], ["C", "C", "9"]]
    assert read_clinical(patients).to_numpy().tolist() == rows
    samples.write_text("PATIENT_ID\tSAMPLE_ID\nA\tA\nB\tB\n")
    assert read_clinical(patients).equals(alone)
    (inputs := InputFiles(lambda path: None)).add(patients)
    assert set(inputs.checksums()) == {str(patients), str(samples)}


def test_the_gdcs_treatment_rows_leave_what_is_the_patients(tmp_path):
    rows = ["case_submitter_id,gender,prior_treatment,treatment_type", "A,male,No,Drug", "A,male,'--,Radiation"]
    (path := tmp_path / "clinical.csv").write_text("\n".join([*rows, "B,female,Yes,Drug", ""]))
    assert list(read_clinical(path)) == ["case_submitter_id", "gender", "prior_treatment"]
    path.write_text("case_submitter_id,gender\nA,male\nB,female\n")
    assert read_clinical(path).shape == (2, 2)
