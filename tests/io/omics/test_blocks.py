import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncofactor.errors import InputError
from oncofactor.io.omics.block_files import parse_spec
from oncofactor.io.omics.blocks import BlockOptions, read_blocks
from oncofactor.modules.blocks import join_blocks

MAF = """#version 2.4
Hugo_Symbol,Variant_Classification,Tumor_Sample_Barcode,FILTER
TP53,Missense_Mutation,p,PASS
TP53,Nonsense_Mutation,p,PASS
KRAS,Silent,q,PASS
BRAF,Missense_Mutation,r,PASS
EGFR,Missense_Mutation,r,panel_of_normals
"""
GISTIC = "Gene Symbol,Locus ID,Cytoband,p,q\nMYC,4609,8q24,2,1\nPTEN,5728,10q23,-1,-2\n"
SAMPLES = "id,site,age,stage\np,lung,50,1\nq,NA,60,2\nr,skin,,1\n"


@pytest.fixture
def read(tmp_path):
    """Read each text, or (text, part), as a block of that name."""

    def read(options=None, features=None, **texts):
        specs = []
        for name, text in texts.items():
            text, part = text if isinstance(text, tuple) else (text, "")
            (path := tmp_path / f"{name}.csv").write_text(text)
            specs.append(f"{path}:{part}" if part else path)
            specs[-1] = f"{name}={specs[-1]}"
        return read_blocks(specs, BlockOptions(**options or {}), features)

    return read


def matrix(samples, features, transposed=False, corner=""):
    table = pd.DataFrame(np.arange(len(samples) * len(features)).reshape(len(samples), -1), [*samples], [*features])
    return (table.T if transposed else table).to_csv(index_label=corner)


def test_specs(tmp_path):
    (path := tmp_path / "k=4.rna.TSV.gz").touch()
    assert parse_spec(path).label == "k=4.rna"
    assert parse_spec(f"rna={path}:a:b") == ("rna", path, "a:b")
    with pytest.raises(InputError, match=r"absent\.tsv does not exist"):
        parse_spec("rna=absent.tsv")
    with pytest.raises(InputError, match="NAME=FILE"):
        parse_spec("x" * 9000 + "\0")


@pytest.mark.parametrize(
    "texts",
    [
        [matrix("pqr", "xy"), matrix("rq", "xy")],
        [matrix("pqr", "xy"), matrix("rq", "uvw", True)],
        [matrix("pqr", "xy", True), matrix("rq", "uvw"), matrix("qp", "st")],
        [matrix("pqr", "xy", True, "gene"), matrix("rq", "xy", True)],
        [matrix("pqr", "xy", True), matrix("rq", "xy", corner="sample")],
        [matrix("pqr", "xy", True, "sample"), matrix("rq", "uv", corner="sample"), matrix("rq", "s", corner="sample")],
        [matrix("pqr", "xy", True, "sample"), MAF],
        [matrix("pqr", "xy", True, "Hugo_Symbol")],
    ],
)
def test_orientation_is_worked_out(read, texts):
    blocks = read(**dict(zip("abc", texts, strict=False)))
    assert all(set(block.index) <= set("pqr") for block in blocks.values())
    np.testing.assert_array_equal(blocks["a"], [[0, 1], [2, 3], [4, 5]])


def test_unclear_orientation_needs_the_option(read):
    texts = {"a": matrix("pqr", "xy"), "b": matrix("pqr", "xy", True)}
    with pytest.raises(InputError, match="transpose"):
        read(**texts)
    assert list(read({"transpose": ["b"]}, **texts)["b"].index) == ["p", "q", "r"]
    assert list(read(features={"b": pd.Index(["y"])}, b=texts["b"])["b"].index) == ["p", "q", "r"]


def test_shared_genes_are_not_taken_for_shared_samples(read):
    with pytest.raises(InputError, match="no samples in common"):
        join_blocks(read(a=matrix("pq", "xyz"), b=matrix("rs", "xyz")))


def test_barcodes_are_shortened_without_mixing_in_normal_tissue(read):
    aliquots = ["TCGA.AB.0001.11A", "TCGA.AB.0001.01A", "TCGA.AB.0002.06A"]
    texts = {"a": matrix(aliquots, "x", True, "sample"), "b": matrix(["TCGA-AB-0001", "TCGA-AB-0002"], "y")}
    with pytest.raises(InputError, match="id_length"):
        join_blocks(read(**texts))
    assert read({"id_length": 12}, **texts)["a"]["x"].to_dict() == {"TCGA-AB-0001": 1, "TCGA-AB-0002": 2}


def test_duplicates_are_listed_or_merged(read):
    with pytest.raises(InputError, match=r"a\.csv has features more than once: 'x'.*duplicates"):
        read(a=matrix("pq", "xyx"))
    assert read({"duplicates": "mean"}, a=matrix("pp", "xyx"))["a"].to_dict("index") == {"p": {"x": 2.5, "y": 2.5}}


def test_maf(read):
    expected = {"p": {"BRAF": 0, "TP53": 1}, "q": {"BRAF": 0, "TP53": 0}, "r": {"BRAF": 1, "TP53": 0}}
    assert read(m=MAF)["m"].to_dict("index") == expected
    assert read(features={"m": pd.Index(["TP53", "APC"])}, m=MAF)["m"].loc["p"].to_dict() == {"TP53": 1, "APC": 0}


def test_real_maf(data):
    block = read_blocks(data / "signatures/variants/callers/tcga_laml.maf.gz")["tcga_laml"]
    assert len(block) == 193
    assert block.sum().nlargest(3).to_dict() == {"FLT3": 52, "DNMT3A": 48, "NPM1": 33}


def test_gistic(read):
    blocks = read(cn=GISTIC)
    assert blocks["cn_gain"].to_dict("index") == {"p": {"MYC": 1, "PTEN": 0}, "q": {"MYC": 0, "PTEN": 0}}
    assert blocks["cn_loss"].to_dict("index") == {"p": {"MYC": 0, "PTEN": 0}, "q": {"MYC": 0, "PTEN": 1}}
    assert read({"gistic_level": 1}, cn=GISTIC)["cn_loss"]["PTEN"].all()
    assert list(read({"kinds": {"cn": "matrix"}}, cn=GISTIC)) == ["cn"]
    assert list(read(features={"cn_gain": pd.Index(["MYC"])}, cn="id,MYC\np,0\nq,1\n")) == ["cn_gain", "cn_loss"]


def test_cbioportal_rows_with_no_symbol_take_their_id(read):
    assert list(read(a="Hugo_Symbol,Entrez_Gene_Id,p,q\nMYC,4609,1.5,2\n,100,3,4\n")["a"]) == ["MYC", "100"]


@pytest.mark.parametrize("text", [",sample,x\n0,7,5\n1,8,6\n", ",sample,x\n,7,5\n,8,6\n", ",gene,7,8\n1,x,5,6\n"])
def test_row_numbers_and_empty_margins_are_not_names(read, text):
    assert read(a=text)["a"].to_dict() == {"x": {"7": 5, "8": 6}}


def test_categories(read):
    site = read(a=(SAMPLES, "site"))["a"]
    assert list(site) == ["lung", "skin"]
    np.testing.assert_array_equal(site, [[1, 0], [np.nan, np.nan], [0, 1]])
    assert list(read(a=(SAMPLES, "site,age"))["a"]) == ["site: lung", "site: skin", "age"]
    assert list(read({"kinds": {"a": "categories"}}, a=(SAMPLES, "stage"))["a"]) == ["1", "2"]
    assert list(read(a="sample,site\np,lung\nq,skin\nr,lung\n")["a"]) == ["lung", "skin"]
    projected = read(features={"a": pd.Index(["bone", "skin"])}, a=(SAMPLES, "site"))["a"]
    np.testing.assert_array_equal(projected, [[0, 0], [np.nan, np.nan], [0, 1]])


def test_most_variable_features(read):
    texts = {"a": "sample,x,y\np,1,1\nq,2,9\n", "b": matrix("pq", "uv")}
    assert [list(block) for block in read({"top": {"a": 1}}, **texts).values()] == [["y"], ["u", "v"]]
    assert [block.shape[1] for block in read({"top": 1}, **texts).values()] == [1, 1]


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        ({}, SAMPLES, "'lung' is not a number.*FILE:COLUMN"),
        ({}, "sample,x\np,1\nq,high\nr,3\n", "'high' is not a number"),
        ({}, (SAMPLES, "sex"), "no column 'sex'"),
        ({"kinds": {"a": "gistic"}}, matrix("pq", "xy"), "thresholded"),
        ({"kinds": {"a": "vcf"}}, MAF, "no kind"),
        ({"transpose": ["typo"]}, MAF, "'typo'"),
        ({"top": {"typo": 1}}, MAF, "'typo'"),
    ],
)
def test_refusals(read, options, text, message):
    with pytest.raises(InputError, match=message):
        read(options, a=text)


@pytest.mark.parametrize("text", [MAF, GISTIC, SAMPLES, "sample,site\np,lung\nq,skin\n"])
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), st.text(",\n-2x ", max_size=3)), min_size=1, max_size=3))
def test_damaged_files_give_blocks_or_a_message(read, text, edits):
    for place, length, inserted in edits:
        at = int(place * len(text))
        text = text[:at] + inserted + text[at + length :]
    try:
        data = join_blocks(read({"id_length": 5}, a=text)).to_masked()
    except InputError:
        return
    assert np.isfinite(data.squares)


def test_cbioportal_partial_deletions_are_losses(read):
    assert read(cn=GISTIC.replace("-2", "-1.5"))["cn_loss"]["PTEN"].tolist() == [0, 1]
