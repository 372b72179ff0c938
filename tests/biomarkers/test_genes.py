import pandas as pd
import pytest

from oncofactor.biomarkers.genes import GeneNames
from oncofactor.errors import InputError
from oncofactor.io.knowledge.genes import read_gene_names

HGNC = pd.DataFrame(
    [
        ("AAA1", "Approved", "SHARED|BBB1|OLDC", "", 11.0, "ENSG00000000011"),
        ("BBB1", "Approved", "SHARED|ONLYB", "NA", None, None),
        ("C1orf5", "Approved", None, "OLDC", 33.0, None),
        ("GONE", "Entry Withdrawn", None, None, 44.0, None),
    ],
    columns=["symbol", "status", "alias_symbol", "prev_symbol", "entrez_id", "ensembl_gene_id"],
)


@pytest.mark.parametrize("file", ["hgnc_custom_2024.tsv.gz", "hgnc_complete_set_2018-11.txt.gz"])
def test_both_layouts_resolve_every_spelling(data, file):
    names = read_gene_names(data / "knowledge/genes" / file)
    spellings = ["COPS5", "cops5", " JAB1", "10987", 10987, 10987.0, "ENSG00000121022", "ENSG00000121022.13", "Q92905"]
    spellings += ["COPS5 (10987)", "?|10987", "WRONG (10987)", "COPS5|ENSG00000121022.4", "HGNC:2240"]
    assert set(names.symbols(spellings)) == {"COPS5"}
    assert names.symbols(["HLA.DRA", "AL627309.1"]) == ["HLA-DRA", "AL627309.1"]


@pytest.mark.parametrize(
    ("name", "symbol", "match"),
    [
        ("BBB1", "BBB1", "symbol"),
        ("C1ORF5", "C1orf5", "symbol"),
        ("OLDC", "C1orf5", "previous symbol"),
        ("ONLYB", "BBB1", "alias"),
        ("11", "AAA1", "entrez"),
        ("AAA1 (99)", "AAA1", "symbol"),
        ("SHARED", "SHARED", "ambiguous"),
        ("onlyb", "BBB1", "alias"),
        ("Bbb1", "BBB1", "symbol"),
        ("Onlyb", "Onlyb", "not human"),
        ("Oldc", "Oldc", "not human"),
        ("44", "44", "unknown"),
        ("NA", "NA", "unknown"),
        ("2-Sep", "2-Sep", "spreadsheet date"),
    ],
)
def test_precedence_and_nothing_is_guessed(name, symbol, match):
    assert GeneNames(HGNC).explain([name]).iloc[0].tolist() == [name, symbol, match]


def test_unresolved_names_are_counted(caplog):
    caplog.set_level("INFO")
    GeneNames(HGNC).symbols(["AAA1", "SHARED", "NOPE", "NOPE"], "the list")
    assert "2 of 3 gene names in the list" in caplog.text


def test_without_a_table_only_decoration_goes():
    names = ["JAB1", "TP53 (7157)", "ENSG00000121022.13", "001", "1e5", "SEPT2", "Myc"]
    assert GeneNames().symbols(names) == ["JAB1", "TP53", "ENSG00000121022", "001", "1e5", "SEPT2", "Myc"]


def test_another_table_is_refused(tmp_path):
    (tmp_path / "other.tsv").write_text("a\tb\n1\t2\n")
    with pytest.raises(InputError, match=r"other\.tsv.*Approved symbol"):
        read_gene_names(tmp_path / "other.tsv")


@pytest.mark.parametrize("form", ["{0}|{1}", "{1}|{0}", "{0}_{1}", "{1}_{0}", "{0} ({1})", "{1} ({0})", "{0}:{1}"])
def test_an_ensembl_id_joined_to_a_symbol(form):
    assert GeneNames().symbols([form.format("ENSG00000000011.5", "HLA-A")]) == ["HLA-A"]
    assert GeneNames(HGNC).symbols([form.format("ENSG00000000011", "OUTDATED")]) == ["AAA1"]
    assert GeneNames().symbols(["ENSG00000000011.5_2", "ENSG00000000011.5_PAR_Y"]) == ["ENSG00000000011"] * 2
