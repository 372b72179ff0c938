import numpy as np
import pandas as pd
import pytest

from oncofactor.biomarkers.enrichment.queries import make_queries, module_queries
from oncofactor.errors import InputError


def signs(queries, query=None):
    rows = queries.genes[queries.genes["query"] == (query or queries.names[0])]
    return dict(zip(rows["gene"], rows["direction"], strict=True))


@pytest.mark.parametrize(
    "columns",
    [
        ("gene", "log2FoldChange", "padj"),
        ("Gene.symbol", "logFC", "adj.P.Val"),
        ("Unnamed: 0", "logFC", "FDR"),
        ("names", "logfoldchanges", "pvals_adj"),
        ("probe set", "avg_log2FC", "p_val_adj"),
    ],
)
def test_tables_of_the_usual_tools(columns):
    table = pd.DataFrame([("A", 2.0, 0.001), ("B", -1.0, 0.04), ("C", 3.0, 0.6), ("D", 1.0, None)], columns=columns)
    for given in (table, table.set_index(columns[0]), table.set_axis([7, 90, 3, 12])):
        queries = make_queries(given)
        assert (signs(queries), queries.universe) == ({"A": 1, "B": -1}, ("A", "B", "C"))
    assert signs(make_queries(table, min_log_fold=1.5)) == {"A": 1}
    assert signs(make_queries(table, top=3)) == {"A": 1, "B": -1, "C": 1}


def test_a_table_of_changed_genes_only_is_not_its_own_universe():
    assert make_queries(pd.DataFrame({"gene": ["A", "B"], "logFC": [1, -1], "p": [0.001, 0.01]})).universe is None


def test_a_missing_symbol_takes_an_ensembl_id_but_never_a_row_number():
    table = pd.DataFrame({"": ["7157", "4609"], "ensembl": ["ENSG1", "NA"], "symbol": ["NA", ""], "logFC": [1.0, 2.0]})
    assert signs(make_queries(table)) == {"ENSG1": 1}


@pytest.mark.parametrize("folds", [[2.0, 0.5, 1.1], [2.0, -2.0, 1.0001], [0.5, -0.5, 3.0], [0.5, -2.0, 3.0]])
def test_fold_changes_as_ratios_signed_ratios_and_logarithms(folds):
    table = pd.DataFrame({"gene": ["A", "B", "C"], "FoldChange": folds})
    assert signs(make_queries(table)) == {"A": 1, "B": -1, "C": 1}


def test_absolute_changes_take_their_sign_from_words():
    table = pd.DataFrame({"gene": ["A", "B"], "FC (abs)": [2.0, 3.0], "Regulation": ["up", "Down"]})
    assert signs(make_queries(table)) == {"A": 1, "B": -1}


def test_headers_that_name_their_comparison():
    columns = {"gene": list("ABC"), "log2FoldChange_T_vs_N": [1, -1, 2], "T vs N adj.P.Val": [0.01, 0.02, 0.7]}
    table = pd.DataFrame({**columns, "-log10(p value)": [3, 2, 0]})
    assert signs(make_queries(table)) == {"A": 1, "B": -1}
    with pytest.raises(InputError, match="several comparisons"):
        make_queries(table.assign(log2FoldChange_M_vs_N=1.0))


@pytest.mark.parametrize("count", [1, 15])
def test_a_weak_experiment_gives_only_the_genes_that_pass(count):
    p = np.append(np.full(count, 1e-9), np.random.default_rng(0).uniform(0.01, 1, 5000 - count))
    queries = make_queries(pd.DataFrame({"gene": [f"G{i}" for i in range(5000)], "logFC": 1.0, "p": p}))
    assert set(signs(queries)) == {f"G{i}" for i in range(count)}
    assert "top=" in queries.notes[0]


def test_clusters_and_signed_sets_are_separate_queries():
    markers = make_queries(pd.DataFrame({"cluster": [0, 1], "gene": ["A", "B"], "avg_log2FC": [1.0, -1.0]}))
    assert (signs(markers, "0"), signs(markers, "1")) == ({"A": 1}, {"B": -1})
    sets = make_queries({"x|up": ["A"], "x|DOWN": ["B"], "y": ["C"]})
    assert (sets.names, signs(sets, "x"), signs(sets, "y")) == (("x", "y"), {"A": 1, "B": -1}, {"C": 0})


@pytest.mark.parametrize(
    ("genes", "message"),
    [
        ([], "empty"),
        ("genes.txt", "read_queries"),
        (pd.DataFrame({"gene": ["A"], "padj": [7.0]}), "within 0..1"),
        (pd.DataFrame({"gene": ["A"], "logFC": ["high"]}), "'high'"),
        (pd.DataFrame({"gene": ["A"], "padj": [0.9]}), "top="),
        (pd.DataFrame({"logFC": [1.0]}), "gene names"),
    ],
)
def test_refusals(genes, message):
    with pytest.raises(InputError, match=message):
        make_queries(genes)


def test_a_module_takes_its_block_as_universe_and_its_lowest_genes_as_down():
    tables = {
        "feature_contrasts": pd.DataFrame(
            [("mrna", "A", 9, -1), ("mrna", "B", -8, 1), ("mrna", "C", -3, 1)]
            + [("mutation", g, 1, 0) for g in "WXYZ"],
            columns=["block", "feature", "M01", "M02"],
        ),
        "members": pd.DataFrame({"module": "M01", "block": ["mrna", "mutation"], "feature": ["A", "W"]}),
    }
    queries = module_queries(tables)
    assert (queries.names, queries.universe) == (("M01", "M02"), ("A", "B", "C"))
    assert queries.genes.to_numpy().tolist() == [["M01", "A", 1, True], ["M01", "B", -1, False]]
    assert module_queries(tables, "mutation").universe == tuple("WXYZ")
    with pytest.raises(InputError, match="'mrna'"):
        module_queries(tables, "protein")


def test_artefacts_noise_and_uninformative_features_are_not_interpreted():
    index = pd.MultiIndex.from_product([["rna"], list("ABCD")], names=["block", "feature"])
    modules = pd.Index(["M01", "M02", "M03"], name="module")
    tables = {
        "feature_contrasts": pd.DataFrame(0.0, index, modules),
        "members": pd.DataFrame({"module": modules, "block": "rna", "feature": list("ABC")}),
        "modules": pd.DataFrame({"verdict": ["reliable", "noise", "artefact"]}, modules),
        "uninformative": pd.DataFrame({"block": ["rna"], "kind": "feature", "name": ["D"]}),
    }
    queries = module_queries(tables)
    assert (queries.genes["gene"].tolist(), queries.universe) == (["A"], ("A", "B", "C"))
