import gzip
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncofactor.errors import InputError
from oncofactor.io.knowledge.gene_lists import read_gene_list, read_gene_sets, read_queries


def write(folder, text, name="genes.txt", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        "TP53\nSEPT2\nT\n",
        "\ufeffGene symbol\r\nTP53 \r\n\r\nSEPT2\r\nT",
        "# my genes\nTP53\nSEPT2\nT\n",
        "TP53, SEPT2, T\n",
        "TP53 SEPT2 T",
        "Table S1\n\ngene\nTP53\nSEPT2\nT\n",
        "TP53,,\nSEPT2,,\nT,,\n",
        "TP53 (7157)\nSEPT2 (4735)\nT (6862)\n",
        '"","x"\n"1","TP53"\n"2","SEPT2"\n"3","T"\n',
        "description\tgene\nsuppressor\tTP53\nseptin\tSEPT2\nbrachyury\tT\n",
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    assert read_gene_list(write(tmp_path, text)) == ["TP53", "SEPT2", "T"]


@pytest.mark.parametrize(
    "text",
    [
        "A\t2.5\nB\t-1\n",
        "A,up\nB,Down\n",
        "gene;logFC;FDR\nA;2,5;0,01\nB;-1,0;0,02\nC;1,5;0,7\n",
        '"logFC" "adj.P.Val"\n"A" 2.5 0.01\n"B" -1 0.02\n"C" 1 NA\n',
        "A\t90\t2\t0.5\t4\t0.001\t0.003\nB\t8\t-3\t1\t-3\t0.003\t0.005\nC\t0\tNA\tNA\tNA\tNA\tNA\n",
        "q|up\tna\tA\nq|down\tna\tB\n",
    ],
)
def test_signed_queries(tmp_path, text):
    genes = read_queries(write(tmp_path, text)).genes
    assert dict(zip(genes["gene"], genes["direction"], strict=True)) == {"A": 1, "B": -1}


def test_gmt_as_people_save_it(tmp_path):
    text, expected = (
        "Set one, a\t\tA\tB\t\r\n\r\n<b>β</b>\turl\t001\tC\tD\r\n",
        {"Set one, a": ["A", "B"], "<b>β</b>": ["001", "C", "D"]},
    )
    assert read_gene_sets(write(tmp_path, text, encoding="utf-16")) == expected
    (tmp_path / "sets.gmt.gz").write_bytes(gzip.compress(text.encode()))
    assert read_gene_sets(tmp_path / "sets.gmt.gz") == expected


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_gene_sets, "A\nB\n", "no gene set"),
        (read_gene_sets, "S\tx\tA\nS\tx\tB\n", "line 2"),
        (read_queries, "gene\tlogFC\nA\t1\nB\thigh\n", "line 3"),
        (read_queries, "A\tB\tC\nD\tE\tF\n", "no header"),
        (read_queries, "baseMean\tlogFC\n20.5\t1\n70\t2\n", "gene names"),
        (read_queries, "", "no table"),
    ],
)
def test_refusals(tmp_path, read, text, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, text))


def test_a_folder_must_be_a_finished_fit(tmp_path):
    with pytest.raises(InputError, match="modules fit"):
        read_queries(tmp_path)


@given(
    st.lists(
        st.lists(
            st.sampled_from(["A", "B", "1", "-1.5", "0", "", "NA", "gene", "p", "fc", "q|up", "#", '"']), max_size=4
        ),
        max_size=4,
    )
)
def test_any_file_is_read_or_refused(tmp_path, rows):
    path = write(tmp_path, "".join("\t".join(row) + "\n" for row in rows))
    with suppress(InputError):
        assert len(read_queries(path).genes)
    with suppress(InputError):
        assert any(read_gene_sets(path).values())


def test_an_infinite_fold_change_is_a_change(tmp_path):
    path = tmp_path / "gene_exp.diff"
    path.write_text("gene\tlog2(fold_change)\tp.adjust\nA\tinf\t0.01\nB\t-Inf\t0.01\nC\t1.5\t0.01\nD\t0.1\t0.9\n")
    genes = read_queries(path).genes
    assert dict(zip(genes["gene"], genes["direction"], strict=True)) == {"A": 1, "B": -1, "C": 1}


@pytest.mark.parametrize(
    "text",
    [
        "S\t\tA,1.0\tB,0.25\tC,1\nT\t\tB,1.0\tA,-2\tD,1e-3\n",
        "S\tA\tB\tC\nT\tB\tA\tD\n",
    ],
)
def test_gmt_with_weights_or_without_descriptions(tmp_path, text):
    assert read_gene_sets(write(tmp_path, text)) == {"S": ["A", "B", "C"], "T": ["B", "A", "D"]}


@pytest.mark.parametrize("seed", range(5))
def test_every_line_of_a_gmt_is_a_set_or_is_counted_in_any_order(tmp_path, caplog, seed):
    caplog.set_level("INFO")
    rng = np.random.default_rng(seed)
    sets = {f"S{n}": [f"G{gene}" for gene in rng.choice(50, n % 5, replace=False)] for n in range(20)}
    lines = ["\t".join([name, "about", *genes]) + "\n" for name, genes in sets.items()]
    read = read_gene_sets(write(tmp_path, "".join(rng.permutation(lines + lines[1:3]))))
    assert read == {name: genes for name, genes in sets.items() if genes}
    assert f"left out {22 - len(read)} lines" in caplog.text


@pytest.mark.parametrize("seed", range(5))
def test_every_row_of_a_table_is_accounted_for_in_any_order(tmp_path, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "gene": rng.choice(["", "NA", *(f"G{n}" for n in range(30))], 200),
        "logFC": rng.choice([np.nan, -2, -1, 1, 2], 200),
        "FDR": rng.choice([np.nan, 0.01, 0.02, 0.5], 200),
        "cluster": rng.choice([2, 10], 200),
    }
    table = pd.DataFrame(columns)
    first, second = (
        read_queries(write(tmp_path, rows.to_csv(index=False)))
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    used = first.records.loc[first.records["outcome"] == "used", "rows"].sum()
    assert (first.records["rows"].sum(), used, first.names) == (200, len(first.genes), ("2", "10"))
    assert sorted(first.genes.to_numpy().tolist()) == sorted(second.genes.to_numpy().tolist())
    assert (sorted(first.universe), first.names) == (sorted(second.universe), second.names)
    pd.testing.assert_frame_equal(first.records, second.records)


@pytest.mark.parametrize("seed", range(3))
def test_every_row_of_a_list_is_accounted_for_in_any_order(tmp_path, seed):
    genes = np.random.default_rng(seed).permutation(["NA", "-", "T", "P", "TP53", "TP53", "7157"])
    queries = read_queries(write(tmp_path, "\n".join(genes)))
    assert sorted(queries.genes["gene"]) == ["7157", "P", "T", "TP53", "TP53"]
    assert queries.records[["outcome", "rows"]].to_numpy().tolist() == [["used", 5], ["no gene name", 2]]


def test_a_quote_in_a_gmt_never_joins_lines(tmp_path):
    text = 'S\t"5 prime\tA\tB\nT\t3 prime"\tC\n"U, saved by Excel"\tx\tD\n'
    assert read_gene_sets(write(tmp_path, text)) == {"S": ["A", "B"], "T": ["C"], "U, saved by Excel": ["D"]}


def test_a_sheet_of_a_workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "results.xlsx") as book:
        for sheet, gene in (("day1", "A"), ("day2", "B")):
            pd.DataFrame({"gene": [gene, "C"], "padj": [0.01, 0.9]}).to_excel(book, sheet_name=sheet, index=False)
    queries = read_queries(f"{tmp_path}/results.xlsx:day2")
    assert (queries.names, queries.genes["gene"].tolist()) == (("results:day2",), ["B"])
