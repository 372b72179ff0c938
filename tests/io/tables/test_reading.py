import bz2
import gzip
import lzma

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncofactor.errors import InputError
from oncofactor.io import files
from oncofactor.io.tables import rows as records
from oncofactor.io.tables.reading import read_matrix, read_table, to_numbers
from oncofactor.io.tables.writing import write_table
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import find_column, require_column

CLEAN = "sample,TP53,SEPT2,Müller\nNA,1.5,-2,1200.25\n001,,0.125,7\n1e5,3,4,5\nlast,0,1,2.5\n"
EXPECTED = [[1.5, -2, 1200.25], [np.nan, 0.125, 7], [3, 4, 5], [0, 1, 2.5]]
TABS = CLEAN.replace(",", "\t")

SAVED = {
    "clean": CLEAN.encode(),
    "tabs": TABS.encode(),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "  ").encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "decimal comma in tabs": TABS.replace(".", ",").encode(),
    "thousands commas": TABS.replace("1200", "1,200").encode(),
    "thousands points": TABS.replace(".", ",").replace("1200", "1.200").encode(),
    "thousands spaces": CLEAN.replace("1200", "1\u00a0200").encode(),
    "minus sign": CLEAN.replace("-", "−").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": TABS.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308").encode(),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "no last line end": CLEAN.rstrip().encode(),
    "title": ("Table S1. Expression, by line\n\n" + CLEAN).encode(),
    "padded title": ("Table S1,,,\n,,,\n" + CLEAN).encode(),
    "metadata": ("Exported,2024-01-02\nBy,core facility\n" + CLEAN).encode(),
    "separator hint": ("sep=,\n" + CLEAN).encode(),
    "comments": ("# one, two, three, four\n#version 2\n" + CLEAN + "# end\n").encode(),
    "commented header": ("## about\n#" + CLEAN).encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n").encode(),
    "trailing columns": CLEAN.replace("\n", ",,\n").encode(),
    "leading column": ("," + CLEAN.rstrip().replace("\n", "\n,")).encode(),
    "R's header": TABS.removeprefix("sample\t").encode(),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()).encode(),
    "padded cells": CLEAN.replace(",", " , ").encode(),
    "row of totals": (CLEAN + "Total,4.5,3.125,1214.75\n").encode(),
    **{f"missing as {word}": CLEAN.replace(",,", f",{word},").encode() for word in ("NA", "NaN", "null", "#N/A")},
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "table.txt").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "table.txt"

    return save


def assert_clean(matrix):
    assert list(matrix.index) == ["NA", "001", "1e5", "last"]
    assert list(matrix.columns) == ["TP53", "SEPT2", "Müller"]
    np.testing.assert_array_equal(matrix.to_numpy(), EXPECTED)


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_reads_as_the_clean_file(saved, way):
    path = saved(SAVED[way])
    assert_clean(read_matrix(path))
    table = read_table(path)
    assert list(table.iloc[:, 0]) == ["NA", "001", "1e5", "last"]
    np.testing.assert_array_equal(to_numbers(table, "Müller"), [1200.25, 7, 5, 2.5])


def test_workbook_with_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("data")
    for row in [["Table S1"], [], ["sample", "TP53", "SEPT2", "Müller"]]:
        sheet.append(row)
    for name, row in zip(["NA", "001", "1e5", "last"], EXPECTED, strict=True):
        sheet.append([name, *(None if np.isnan(value) else value for value in row)])
    book.save(tmp_path / "book.xlsx")
    assert_clean(read_matrix(tmp_path / "book.xlsx"))
    book.copy_worksheet(sheet)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read_matrix(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("0.125", "high"), r"line 3 \('001'\), column 'SEPT2': 'high' is not a number"),
        (CLEAN.replace("0.125", "inf"), "line 3.*'SEPT2'.*not a finite number"),
        (CLEAN.replace("0.125", "1e999"), "line 3.*not a finite number"),
        (CLEAN[:-7], "line 5.*cut short"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (CLEAN.replace("3,4,5", "3,4,5,6"), "line 4: 5 cells for 4 columns"),
        (CLEAN.replace("001", '"001'), "line 3: a quote is not closed"),
        ("id\ta\nx\t1,234\ny\t12\n", "line 2.*decimal mark or a thousands separator"),
        ("id\ta\tb\tc\nx\t869\t1.002\t560\ny\t460\t2.500\t7\n", "line 2.*among whole numbers"),
        ("x,1.5,2.5\ny,2.5,3.5\n", "row of numbers"),
        ("id,a,b\n,1,2\ny,3,4\n", "has no name"),
        ("id,a,\nx,1,2\ny,3,4\n", "column of numbers with no name"),
        ("id,a,b\n", "no rows"),
        ("", "no table"),
        (bytes(range(256)) * 4, "not text"),
    ],
)
def test_bad_tables_are_refused_by_place(saved, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_matrix(saved(content))
    assert "table.txt" in str(refusal.value)


def test_names_that_look_like_comments_or_totals_are_kept(saved):
    matrix = read_matrix(saved("id,a,b\n#1,1,\nx,3,4\nTotal,9,1\n"))
    assert list(matrix.index) == ["#1", "x", "Total"]


def test_two_column_text_tables(saved):
    body = "s1\tMMRd\ns2\tHRd\ns3\t\ns4\tMMRd\n"
    for head in ("sample\tclass\n", "class\n", "My labels\nsample\tclass\n", "Date:\ttoday\nsample\tclass\n"):
        table = read_table(saved(head + body))
        assert list(table["class"]) == ["MMRd", "HRd", "", "MMRd"]
        assert list(table.iloc[:, 0]) == ["s1", "s2", "s3", "s4"]


def test_columns_are_found_in_any_spelling(saved):
    table = read_table(saved("Cell Line,OS.time\na,1\n"))
    assert find_column(table, "line", "cell_line") == "Cell Line"
    with pytest.raises(InputError, match=r"no column 'day'; it has 'Cell Line', 'OS\.time'"):
        require_column(table, "day")


def test_spellings_of_a_category_are_merged(saved):
    table = read_table(saved("id,class\na,HRd\nb,HRd\nc,HRD\nd,HRd.\ne,NA\nf,None\n"))
    assert to_categories(table, "class").fillna("-").tolist() == ["HRd"] * 4 + ["-", "None"]


def test_batches_join_up_and_keep_line_numbers(saved, monkeypatch):
    monkeypatch.setattr(records, "_BATCH_CHARACTERS", 16)
    text = "id,a,b\n" + "".join(f'"s\n{row}",{row},1\n' if row % 7 == 0 else f"s{row},{row},1\n" for row in range(99))
    assert read_matrix(saved(text))["a"].tolist() == list(range(99))
    with pytest.raises(InputError, match=f"line {text.count(chr(10)) + 1} "):
        read_matrix(saved(text + "z,x,1\n"))


def test_input_past_a_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(files, "MAX_EXPANDED_BYTES", 40_000_000)
    with pytest.raises(InputError, match="expands more than"):
        read_matrix(saved(gzip.compress(b"0,0\n" * 20_000_000, 1)))
    monkeypatch.setattr(records, "MAX_LINE_CHARACTERS", 1000)
    with pytest.raises(InputError, match="line of over"):
        read_matrix(saved("a" * 6_000_000))


def test_formulas_stay_text(tmp_path):
    names = ["=1+1", "@SUM(A1)", "+Dox", "-2+3", "'=x", "-", "-5"]
    write_table(pd.DataFrame({"=name": names, "value": -1.5}), tmp_path / "out.tsv")
    written = [line.split("\t")[0] for line in (tmp_path / "out.tsv").read_text().splitlines()]
    assert written == ["'=name", "'=1+1", "'@SUM(A1)", "'+Dox", "'-2+3", "''=x", "-", "-5"]
    assert list(read_table(tmp_path / "out.tsv")["=name"]) == names


names = st.text("abcXY019 _.,;\"'\t<>$=+@é細", min_size=1, max_size=12).map(lambda text: f"{text.strip()}n")


@given(st.lists(names, min_size=1, max_size=6, unique=True), st.lists(names, min_size=1, max_size=6, unique=True))
def test_what_is_written_is_read_back(tmp_path, rows, columns):
    values = np.random.default_rng(len(rows)).normal(size=(len(rows), len(columns))) * 10.0 ** len(rows[0])
    table = pd.DataFrame(values, pd.Index(rows, name="sample"), columns)
    write_table(table, tmp_path / "out.tsv")
    pd.testing.assert_frame_equal(read_matrix(tmp_path / "out.tsv"), table, check_exact=True)


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 30), st.text(',;\t\n"# a1.\0é', max_size=4))))
def test_mangled_tables_are_read_or_refused(saved, edits):
    text = CLEAN
    for start, length, insert in edits:
        text = text[:start] + insert + text[start + length :]
    for read in (read_matrix, read_table):
        try:
            assert len(read(saved(text))) <= text.count("\n") + 1
        except InputError as error:
            assert "table.txt" in str(error)


def test_a_header_may_end_in_a_colon_and_a_name_start_with_a_hash(saved):
    assert read_table(saved("Sample:\tclass\ns1\ta\n# 2\tb\n"))["Sample:"].tolist() == ["s1", "# 2"]


def test_quotes_hold_long_cells_and_swallow_no_rows(saved):
    assert read_table(saved(f'id,x\na,"{"y," * 100_000}"\nb,z\n'))["id"].tolist() == ["a", "b"]
    with pytest.raises(InputError, match="line 2: a quote is not closed"):
        read_table(saved('id\tx\na\t"5 prime\nb\t3 prime"\nc\tz\n'))
