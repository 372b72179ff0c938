import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.io.signatures.catalogues import read_assays, read_catalogue, read_signatures
from oncofactor.signatures.channels import CHANNEL_SETS, SBS96, channel_set, check_catalogue, mutation_type_table


@pytest.fixture
def layouts(data):
    return data / "signatures/layouts"


@pytest.mark.parametrize("name", ["deconstructsigs_21BRCA.csv", "signal_21BRCA.tsv", "sigprofiler_21BRCA.SBS1536.all"])
def test_one_cohort_in_every_layout(layouts, name):
    expected = pd.read_csv(layouts / "sigprofiler_21BRCA.SBS96.all", sep="\t", index_col=0).T
    assert check_catalogue(read_catalogue(layouts / name), SBS96).equals(expected.astype(float))


@pytest.mark.parametrize(("name", "kind"), [("96", "SBS96"), ("dinucs", "DBS78"), ("indels", "ID83")])
def test_several_label_columns(data, layouts, name, kind):
    expected = pd.read_csv(data / f"signatures/wgs/pcawg_{kind.lower()}.tsv.gz", sep="\t", index_col=0).T
    catalogue = read_catalogue(layouts / f"pcawg.{name}.csv")
    assert tuple(catalogue.columns) == CHANNEL_SETS[kind]
    np.testing.assert_array_equal(catalogue, expected.iloc[:10][catalogue.columns])


def test_purine_centred_channels(layouts):
    catalogue = read_catalogue(layouts / "signatureanalyzer_word.tsv")
    assert catalogue.equals(read_catalogue(layouts / "signatureanalyzer_arrow.tsv"))
    assert catalogue.loc["sample_135", "C[T>G]T"] == 6  # A[A>C]G in the file


def test_every_layout_and_reference_reads(data, layouts):
    paths = [*layouts.iterdir(), *(data / "signatures/reference").glob("COSMIC*.txt")]
    other = {path.name for path in paths if channel_set(read_catalogue(path).columns) is None}
    assert other == {"sigprofiler_21BRCA.SBS1536.all", "snmf_Y.text"}


def test_cosmic_versions_agree_whatever_their_row_order(data, layouts):
    old = read_signatures(layouts / "cosmic_v3.0_download.csv")
    new = read_signatures(data / "signatures/reference/COSMIC_v3.2_SBS_GRCh37.txt")
    np.testing.assert_allclose(old.loc["SBS10a"], new.loc["SBS10a"], atol=1e-3)
    assert read_signatures(layouts / "cosmic_v2_download.txt").loc["Signature 10"].idxmax() == "T[C>A]T"


def test_messages_name_the_file(layouts, tmp_path):
    with pytest.raises(InputError, match=r"snmf_X\.text holds frequencies"):
        check_catalogue(read_catalogue(layouts / "snmf_X.text"), counts=True)
    with pytest.raises(InputError, match=r"breast_genomes_all.*only zeros"):
        read_signatures(layouts / "signal_21BRCA.tsv")
    mutation_type_table(read_catalogue(layouts / "pcawg.96.csv")).iloc[1:].to_csv(tmp_path / "short.csv")
    with pytest.raises(InputError, match=r"short\.csv lacks the channel 'A\[C>A\]A'"):
        read_catalogue(tmp_path / "short.csv")


def test_custom_channels_either_way_round(tmp_path):
    (tmp_path / "rows.csv").write_text("MutationType,001,NA\nloss,1,2\ngain,3,4\n")
    (tmp_path / "columns.csv").write_text("Sample,loss,gain\n001,1,3\nNA,2,4\n")
    catalogue = read_catalogue(tmp_path / "rows.csv")
    assert catalogue.to_dict("index") == {"001": {"loss": 1, "gain": 3}, "NA": {"loss": 2, "gain": 4}}
    assert catalogue.equals(read_catalogue(tmp_path / "columns.csv"))


def test_a_column_of_remarks_is_left_out(layouts, tmp_path):
    catalogue = read_catalogue(layouts / "signal_21BRCA.tsv")
    mutation_type_table(catalogue).assign(remarks="checked").to_csv(tmp_path / "notes.csv", index=False)
    assert read_catalogue(tmp_path / "notes.csv").equals(catalogue)
    table = catalogue.T.copy()
    table.insert(2, "remarks", "checked")
    table.to_csv(tmp_path / "within.csv")
    assert read_catalogue(tmp_path / "within.csv").equals(catalogue)


def test_assays(tmp_path):
    (tmp_path / "assays.csv").write_text("id,note,Assay\na,x,WGS\nb,y,exome\n")
    assert read_assays(tmp_path / "assays.csv").to_dict() == {"a": "genome", "b": "exome"}
    (tmp_path / "assays.csv").write_text("sample,assay\na,WGS\nb,array\n")
    with pytest.raises(InputError, match=r"line 3.*array"):
        read_assays(tmp_path / "assays.csv")


def test_a_sample_has_one_assay(tmp_path):
    (tmp_path / "assays.csv").write_text("sample,assay\na,WGS\na,WES\n")
    with pytest.raises(InputError, match=r"assays\.csv, line 3.*repeated"):
        read_assays(tmp_path / "assays.csv")


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("cell", ["1.503", "2.000"])
def test_thousands_points_are_never_taken_as_decimals(tmp_path, separator, cell):
    text = f"MutationType,P.1,P.2\nloss,12,0\ngain,3,{cell}\n"
    (tmp_path / "counts.txt").write_text(text.replace(",", separator))
    with pytest.raises(InputError, match=rf"line 3.*{cell}.*thousands"):
        read_catalogue(tmp_path / "counts.txt")


@pytest.mark.parametrize("rows", ["a,12.000,0.000\nb,3.000,2.000", "1.503,12,0\n2.000,3,2", "a,12.0,0\nb,3,2.000"])
def test_other_points_are_no_thousands(tmp_path, rows):
    (tmp_path / "counts.csv").write_text(f"sample,loss,gain\n{rows}\n")
    assert read_catalogue(tmp_path / "counts.csv").to_numpy().tolist() == [[12, 0], [3, 2]]


def test_labels_in_the_last_column(layouts, tmp_path):
    catalogue = read_catalogue(layouts / "signal_21BRCA.tsv")
    for table in (catalogue.T.assign(type=catalogue.columns), catalogue.assign(id=catalogue.index)):
        table.to_csv(tmp_path / "last.csv", index=False)
        assert read_catalogue(tmp_path / "last.csv").equals(catalogue)


def test_odd_frames(layouts):
    catalogue = read_catalogue(layouts / "signal_21BRCA.tsv")
    assert check_catalogue(catalogue.reset_index()).equals(catalogue)
    with pytest.raises(InputError, match="levels"):
        check_catalogue(pd.concat({"breast": catalogue}))
    with pytest.raises(InputError, match="at most"):
        check_catalogue(catalogue * 1e20)
