import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

import oncofactor
from oncofactor.biomarkers.genes import GeneNames
from oncofactor.biomarkers.patients.survival import analyse_survival, kaplan_meier
from oncofactor.errors import InputError


def cohort(n=120, genes=4, seed=0):
    random = np.random.default_rng(seed)
    samples = [f"S{number:03}" for number in range(n)]
    expression = pd.DataFrame(random.normal(size=(genes, n)), [f"G{gene}" for gene in range(genes)], samples)
    clinical = pd.DataFrame(
        {
            "time": random.exponential(np.exp(-0.6 * expression.iloc[0])).round(1),
            "dead": (random.random(n) < 0.7).astype(int),
            "age": random.integers(30, 90, n),
            "stage": random.choice(["I", "II", "III"], n, p=[0.6, 0.25, 0.15]),
        },
        index=samples,
    )
    return expression, clinical


def analyse(expression, clinical, **options):
    return analyse_survival(expression, clinical, **{"time": "time", "event": "dead", **options})


def oracle(clinical, design):
    return PHReg(clinical["time"], np.asarray(design, dtype=float), clinical["dead"], ties="efron").fit()


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_scipy_and_statsmodels(seed):
    expression, clinical = cohort(seed=seed)
    expression.iloc[1, ::7] = np.nan
    result = analyse(expression, clinical, covariates="age,stage")
    for row in result.table.itertuples():
        values = expression.loc[row.gene].dropna()
        kept, high = clinical.loc[values.index], values > values.median()
        groups = [stats.CensoredData.right_censored(g["time"], g["dead"] == 0) for g in (kept[high], kept[~high])]
        assert (row.cut, row.n_high) == (values.median(), high.sum())
        assert row.p == pytest.approx(stats.logrank(*groups).pvalue)
        plain = oracle(kept, high.to_frame())
        assert [row.hazard_ratio_low, row.hazard_ratio_high] == pytest.approx(np.exp(plain.conf_int()[0]), rel=1e-5)
        covariates = [kept["age"], kept["stage"] == "II", kept["stage"] == "III"]
        adjusted = oracle(kept, np.column_stack([high, *covariates]))
        assert [row.adjusted_hazard_ratio, row.adjusted_p] == pytest.approx(
            [np.exp(adjusted.params[0]), adjusted.pvalues[0]], rel=1e-4
        )
        full = oracle(kept, np.column_stack([values / values.std(), *covariates]))
        assert [row.hazard_ratio_per_sd, row.cox_p] == pytest.approx(
            [np.exp(full.params[0]), full.pvalues[0]], rel=1e-4
        )
        terms = result.cox(row.gene)
        np.testing.assert_allclose(terms[["hazard_ratio", "p"]].T, [np.exp(full.params), full.pvalues], rtol=1e-4)
    np.testing.assert_allclose(result.table["q"], stats.false_discovery_control(result.table["p"]))


def test_kaplan_meier_agrees_with_statsmodels_and_scipy():
    clinical = cohort()[1]
    curve = kaplan_meier(clinical["time"], clinical["dead"]).query("events > 0 and survival > 0")
    expected = SurvfuncRight(clinical["time"], clinical["dead"])
    np.testing.assert_allclose(
        curve[["survival", "at_risk"]].T, np.array([expected.surv_prob, expected.n_risk])[:, : len(curve)]
    )
    with np.errstate(all="ignore"):
        censored = stats.CensoredData.right_censored(
            clinical["time"].clip(upper=2), (clinical["dead"] == 0) | (clinical["time"] >= 2)
        )
        band = stats.ecdf(censored).sf.confidence_interval(method="log-log")
    early = curve[curve["time"] < 2]
    np.testing.assert_allclose(early["survival_low"], band.low.evaluate(early["time"]))


@pytest.mark.parametrize("kind", ["continuous", "tied", "mostly zero", "gaps"])
def test_best_cut_is_calibrated(kind):
    expression, clinical = cohort(80, 3001)
    values = expression.iloc[1:]
    gaps = np.random.default_rng(1).random(values.shape) < 0.15
    values = {
        "continuous": values,
        "tied": values.round(),
        "mostly zero": values.clip(lower=0.7),
        "gaps": values.mask(gaps),
    }[kind]
    table = analyse(values, clinical, cut="best").table
    assert 0.035 < (table["p"] <= 0.05).mean() < 0.065
    assert table["q"].min() > 0.01


def test_a_gene_expressed_in_one_early_death_is_no_discovery():
    expression, clinical = cohort()
    clinical.loc["S000", ["time", "dead"]] = 0.0, 1
    clinical.loc["S001":, "time"] += 1
    expression.loc["RARE"] = np.arange(120) == 0
    row = analyse(expression.astype(float), clinical, genes="RARE").table.iloc[0]
    assert (row["n_high"], row["test"]) == (1, "permutation")
    assert row["p"] > 1 / 150


@pytest.mark.parametrize("cut", ["median", "best"])
def test_order_orientation_batch_and_threads_change_nothing(cut):
    expression, clinical = cohort(genes=1200)
    expression = expression.round(1)
    with oncofactor.execution(threads=1):
        expected = analyse(expression, clinical, cut=cut).table
    with oncofactor.execution(threads=2):
        shuffled = analyse(expression.T.sample(frac=1, random_state=0), clinical.iloc[::-1], cut=cut).table
    pd.testing.assert_frame_equal(shuffled, expected, check_exact=True)
    alone = analyse(expression, clinical, cut=cut, genes="G7").table
    assert alone["p"].item() == expected.set_index("gene").loc["G7", "p"]


@pytest.mark.parametrize(
    ("alive", "dead"),
    [
        ("Alive", "Dead"),
        ("0:LIVING", "1:DECEASED"),
        (False, True),
        ("no", "YES"),
        ("0.0", "1.0"),
        ("censored", "event"),
        ("0:DiseaseFree", "1:Recurred/Progressed"),
        ("1:Alive", "0:Dead"),
        ("0:ALIVE OR DEAD TUMOR FREE", "1:DEAD WITH TUMOR"),
    ],
)
def test_event_codings(alive, dead):
    expression, clinical = cohort()
    coded = clinical.assign(dead=clinical["dead"].map({0: alive, 1: dead}))
    pd.testing.assert_frame_equal(analyse(expression, coded).table, analyse(expression, clinical).table)


def test_ambiguous_events_are_asked_about():
    expression, clinical = cohort()
    expected = analyse(expression, clinical).table
    clinical = clinical.assign(status=clinical["dead"] + 1, censored=1 - clinical["dead"])
    for column, value in (("status", 2), ("censored", 0)):
        with pytest.raises(InputError, match="event_value"):
            analyse(expression, clinical, event=column)
        pd.testing.assert_frame_equal(analyse(expression, clinical, event=column, event_value=value).table, expected)
    with pytest.raises(InputError, match="not '3'"):
        analyse(expression, clinical, event="status", event_value=3)


def test_times_in_two_columns():
    expression, clinical = cohort()
    dead = clinical["dead"] == 1
    split = clinical.assign(
        death=clinical["time"].astype(str).where(dead, "'--"), contact=clinical["time"].where(~dead)
    )
    with pytest.raises(InputError, match="censored patients have no time"):
        analyse(expression, split, time="death")
    pd.testing.assert_frame_equal(
        analyse(expression, split, time="death,contact").table, analyse(expression, clinical).table
    )


def test_filter_equals_a_smaller_table():
    expression, clinical = cohort()
    filtered = analyse(expression, clinical, where={"stage": ["i", "II"], "age": ">=50"})
    pd.testing.assert_frame_equal(
        filtered.table, analyse(expression, clinical.query("stage != 'III' and age >= 50")).table
    )


def test_genes_by_alias_probe_and_id():
    expression, clinical = cohort()
    expected = analyse(expression, clinical, genes="G0").table["p"].item()
    names = GeneNames(
        pd.DataFrame({"symbol": ["COPS5"], "alias_symbol": ["JAB1"], "ensembl_gene_id": ["ENSG00000121022"]})
    )
    by_id = analyse(expression.rename({"G0": "ENSG00000121022.14"}), clinical, genes="JAB1,ABSENT", names=names)
    assert (by_id.table["p"].item(), by_id.absent) == (expected, ["ABSENT"])
    probes = pd.Series({"G0": "MYC", "G1": "MYC", "G2": "MYC///OTHER"})
    by_probe = analyse(expression.add([5, 0, 9, 0], axis=0), clinical, probes=probes).table.set_index("gene")
    assert by_probe["feature"].to_dict() == {"MYC": "G0", "OTHER": "G2"}
    with pytest.raises(InputError, match="ABSENT"):
        analyse(expression, clinical, genes="ABSENT")
    for cut in ("median", "best"):
        assert analyse(expression, clinical, genes="ABSENT", missing_ok=True, cut=cut).tables()["survival"].empty


def test_genes_that_cannot_be_split_or_estimated():
    expression, clinical = cohort()
    expression.loc["FLAT"], expression.loc["EMPTY"] = 0.1, np.nan
    expression.loc["SPARED"] = 1.0 - clinical["dead"]
    expression.loc["AGE"] = clinical["age"]
    table = analyse(expression, clinical, covariates="age").table.set_index("gene")
    assert table.loc[["FLAT", "EMPTY"], ["p", "q", "hazard_ratio", "cox_p"]].isna().all(axis=None)
    assert table.loc["SPARED", "hazard_ratio"] == 0
    assert np.isnan(table.loc["AGE", "cox_p"])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"dead": 0}, {}, "0 events"),
        ({"time": "soon"}, {}, "column 'time': 'soon'"),
        ({"time": ["132", "1.081"] * 60}, {}, "thousands separator"),
        ({}, {"time": "years"}, "no column 'years'"),
        ({"age": 50}, {"covariates": "age"}, "does not vary"),
        ({}, {"where": {"stage": "IV"}}, "No sample has 'IV'"),
    ],
)
def test_bad_input_is_named(change, options, message):
    expression, clinical = cohort()
    with pytest.raises(InputError, match=message):
        analyse(expression, clinical.assign(**change), **options)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.booleans(), st.sampled_from([0, 1, 2, np.nan]), st.integers(0, 2)),
        min_size=1,
        max_size=9,
    ),
    st.sampled_from(["median", "best"]),
    st.sampled_from([(), "age"]),
)
def test_tiny_cohorts_give_a_p_or_a_message(rows, cut, covariates):
    table = pd.DataFrame(rows, columns=["time", "dead", "G", "age"]).rename("S{}".format)
    try:
        result = analyse(table[["G"]], table, cut=cut, covariates=covariates)
    except InputError:
        return
    assert result.tables()["survival"]["p"].dropna().between(1e-3, 1).all()
