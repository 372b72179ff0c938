import gzip
from contextlib import suppress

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
