from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from oncofactor.biomarkers.patients.correlation import correlate_genes
from oncofactor.errors import InputError

ORACLES = {
    "pearson": stats.pearsonr,
    "spearman": stats.spearmanr,
    "kendall": partial(stats.kendalltau, method="asymptotic"),
}


def table(seed=0, n=50):
    random = np.random.default_rng(seed)
    values = random.normal(size=(5, n)) + random.normal(size=n)
    return pd.DataFrame(values, list("ABCDE"), [f"S{number}" for number in range(n)])


@pytest.mark.parametrize("digits", [0, 8])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_agrees_with_scipy(digits, gaps):
    expression = table().round(digits).mask(np.random.default_rng(1).random((5, 50)) < gaps)
    result = correlate_genes(expression, "A,B").table
    assert len(result) == 7 * 3
    for row in result.itertuples():
        x, y = expression.loc[[row.gene, row.partner]].dropna(axis=1).to_numpy()
        expected = ORACLES[row.method](x, y)
        assert (row.n, row.r, row.p) == pytest.approx((len(x), expected.statistic, expected.pvalue))
        if row.method == "pearson":
            assert (row.r_low, row.r_high) == pytest.approx(expected.confidence_interval())


def test_intervals_cover_the_true_coefficients():
    truth = {"pearson": 0.5, "spearman": 6 / np.pi * np.arcsin(0.25), "kendall": 1 / 3}
    rows = pd.concat([correlate_genes(table(seed), "A,B", "C,D,E").table for seed in range(60)])
    true = rows["method"].map(truth)
    assert true.between(rows["r_low"], rows["r_high"]).groupby(rows["method"]).mean().between(0.9, 0.99).all()


def test_orientation_and_a_column_of_names_change_nothing():
    expected = correlate_genes(table(), "A", "B,C").table
    for expression in (table().T, table().reset_index(), table().assign(Entrez_Gene_Id=range(5))):
        pd.testing.assert_frame_equal(correlate_genes(expression, "A", "B,C").table, expected)


@pytest.mark.filterwarnings("error")
def test_constant_empty_and_absent_genes():
    expression = table()
    expression.loc["B"], expression.loc["C"] = 0.1, np.nan
    assert correlate_genes(expression, "A", "B,C").table[["r", "p"]].isna().all(axis=None)
    for genes in (("X", "A"), ("A", "X")):
        assert correlate_genes(expression, *genes, missing_ok=True).headline()["n_pairs"] == 0
    with pytest.raises(InputError, match="'X'"):
        correlate_genes(expression, "A", "X")
    with pytest.raises(InputError, match="infinite"):
        correlate_genes(expression.replace(0.1, -np.inf), "A", "B")


def test_sequencing_depth_makes_no_correlation():
    random = np.random.default_rng(0)
    counts = pd.DataFrame(random.poisson(200 * random.uniform(1, 4, 40), (1000, 40))).rename("G{}".format)
    table = correlate_genes(counts.add_prefix("S"), "G0", methods="pearson").table
    assert abs(table["r"].median()) < 0.05
