import numpy as np
import pandas as pd
import pytest
from scipy import stats

from oncofactor.errors import InputError
from oncofactor.signatures.exposures.association import associate_exposures
from oncofactor.signatures.exposures.simulation import simulate_cohort


@pytest.fixture
def study():
    """APEX2 rides along with MLH1, which alone raises MMRd."""
    random = np.random.default_rng(0)
    tumours = [f"TCGA-AA-{n:04}-01" for n in range(200)]
    mutated = pd.DataFrame(random.random((200, 4)) < 0.2, tumours, ["MLH1", "MSH2", "APEX2", "TP53"])
    mutated["APEX2"] |= mutated["MLH1"]
    exposures = pd.DataFrame(
        {"MMRd": random.poisson(3 + 10 * mutated["MLH1"]), "Other": random.poisson(20, 200)}, tumours
    )
    status = mutated.melt(ignore_index=False, var_name="gene").rename_axis("sample").reset_index()
    return exposures, status[status["value"]].assign(status="heterozygous"), mutated


@pytest.mark.parametrize("alternative", ["greater", "less"])
def test_agrees_with_scipy_with_and_without_the_pathway(study, alternative):
    exposures, status, mutated = study
    shares = exposures["MMRd"] / exposures.sum(axis=1)
    table = associate_exposures(exposures, status, alternative=alternative, signatures="MMRd", test="paper").table
    for row in table.itertuples():
        own, alone = mutated[row.gene], ~mutated[list({"MLH1", "MSH2"} - {row.gene})].any(axis=1)
        expected = stats.mannwhitneyu(shares[own], shares[~own], alternative=alternative)
        again = stats.mannwhitneyu(shares[own & alone], shares[~own & alone], alternative=alternative)
        assert (row.u1, row.p, row.p_alone) == pytest.approx((expected.statistic, expected.pvalue, again.pvalue))
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(table["p"]))


def test_a_passenger_falls_away_and_cooccurs(study):
    exposures, status, mutated = study
    result = associate_exposures(exposures.rename(columns={"MMRd": "C"}), status, test="paper")
    table = result.table.set_index(["signature", "gene"]).loc["C"]
    assert result.significant()["C"] == ["MLH1", "APEX2"]
    assert table.loc["MLH1", "q_alone"] < 0.05 < table.loc["APEX2", "q_alone"]
    assert result.cooccurrence.iloc[0].tolist()[:2] == ["APEX2", "MLH1"]
    assert result.cooccurrence["jaccard"][0] == mutated["MLH1"].sum() / mutated["APEX2"].sum()


def test_the_same_facts_written_otherwise_change_nothing(study):
    exposures, status, mutated = study
    expected = associate_exposures(exposures, status, test="paper").table
    full = mutated.melt(ignore_index=False, var_name="gene").rename_axis("sample").reset_index()
    full["status"] = np.where(full["value"], "mutated", "Wild-type")
    normals = exposures.rename(lambda name: name[:-2] + "11")
    empty = pd.DataFrame(0, ["TCGA-ZZ-0001-01"], exposures.columns)
    for arguments in [
        (exposures, full),
        (exposures.T, pd.concat([status, status])),
        (exposures.div(exposures.sum(axis=1), axis=0), status.assign(sample=status["sample"].str[:12])),
        (pd.concat([normals, exposures, empty]), status),
    ]:
        pd.testing.assert_frame_equal(associate_exposures(*arguments, test="paper").table, expected)


def test_unknown_status_and_unlisted_tumours(study):
    exposures, status, mutated = study
    unknown = pd.DataFrame({"sample": mutated.index[~mutated["TP53"]][:10], "gene": "TP53", "status": "NA"})
    table = associate_exposures(exposures, pd.concat([status, unknown]), listed_only=False).table
    table = table.query("signature == 'MMRd'").set_index("gene")
    assert (table["n_mutated"] + table["n_wild_type"])[["TP53", "MLH1"]].tolist() == [190, 200]
    assert len(associate_exposures(exposures, status).shares) == mutated.any(axis=1).sum()


@pytest.mark.parametrize("alternative", ["greater", "less"])
@pytest.mark.parametrize("common", [False, True])
def test_a_rare_signature_agrees_with_shuffling(alternative, common):
    shares = np.append(np.linspace(0.5, 0.1, 8), np.zeros(292))
    exposures = pd.DataFrame({"Rare": shares, "Other": 1 - shares}).rename("S{}".format)
    own = exposures.index.isin(["S2", "S50", "S51", "S52"]) != common
    status = pd.DataFrame({"sample": exposures.index[own], "gene": "G", "status": "mutated"})
    found = associate_exposures(exposures, status, alternative=alternative, signatures="Rare", test="paper").table
    found = found["p"].item()
    ranks = stats.rankdata(shares) * (1 if alternative == "greater" else -1)
    shuffled = np.random.default_rng(0).permuted(np.tile(own, (20_000, 1)), axis=1) @ ranks
    assert found == pytest.approx((shuffled >= ranks[own].sum()).mean(), abs=0.01)


def test_bad_input_is_named(study):
    exposures, status, _ = study
    for arguments, options, message in [
        ((exposures.reset_index(drop=True), status), {}, "No sample of the exposures"),
        ((exposures - 5, status), {}, "negative"),
        ((exposures * 0, status), {}, "No tumour"),
        ((exposures, status.drop(columns="gene")), {}, "no column 'gene'"),
        ((exposures, status.head(2)), {}, "No gene is mutated in 3"),
        ((exposures, status.query("gene == 'MLH1'")), {}, "listed_only=False"),
        ((exposures, status), {"cancer_type": "type"}, "clinical table"),
        ((exposures, status), {"signatures": ["SBS1"]}, "no signature 'SBS1'"),
        ((exposures, status), {"signature_pathways": {"MMRd": "X"}}, "no pathway 'X'"),
    ]:
        with pytest.raises(InputError, match=message):
            associate_exposures(*arguments, **options)


def test_numbered_signatures_are_not_taken_for_numbered_tumours(study):
    exposures, status, _ = study
    numbers = dict(zip(exposures.index, range(len(exposures)), strict=True))
    numbered = exposures.rename(index=numbers).set_axis([1, 2], axis=1)
    status = status.assign(sample=status["sample"].map(numbers))
    pd.testing.assert_frame_equal(*(associate_exposures(table, status).table for table in (numbered, numbered.T)))


@pytest.mark.parametrize("seed", range(3))
def test_passengers_pass_only_the_papers_test(seed):
    cohort = simulate_cohort(n_passengers=200, seed=seed)
    adjusted, paper = (
        associate_exposures(cohort["exposures"], cohort["genes"], test=test).significant()["MMRd"]
        for test in ("adjusted", "paper")
    )
    assert adjusted[0] == "MLH1"
    assert len(adjusted) <= 3 < 10 < len(paper)


def test_burden_comes_from_a_column_or_the_genes_if_the_exposures_are_shares(caplog):
    cohort = simulate_cohort(n_passengers=200)
    totals = cohort["exposures"].sum(axis=1)
    shares, expected = (
        cohort["exposures"].div(totals, axis=0),
        associate_exposures(cohort["exposures"], cohort["genes"]),
    )
    given = associate_exposures(shares, cohort["genes"], clinical=totals.to_frame("tmb"), burden="tmb")
    pd.testing.assert_frame_equal(given.table, expected.table)
    assert len(associate_exposures(shares, cohort["genes"]).significant()["MMRd"]) <= 5
    assert "stands in for burden" in caplog.text


def test_a_gene_of_one_cancer_type_does_not_go_with_that_types_signature():
    cohort = simulate_cohort()
    exposures, types = cohort["exposures"], cohort["clinical"][["cancer_type"]]
    hit = np.random.default_rng(1).random(len(types)) < np.where(types["cancer_type"] == "lung", 0.6, 0.05)
    status = pd.DataFrame({"sample": types.index, "gene": "EGFR", "status": np.where(hit, "mutated", "WT")})
    assert associate_exposures(exposures, status).significant()["APOBEC"] == ["EGFR"]
    by_table = associate_exposures(exposures, status, clinical=types)
    assert by_table.adjusted_for == ("cancer type", "mutation burden")
    assert by_table.significant()["APOBEC"] == []
    by_column = associate_exposures(exposures, status.assign(cohort=types["cancer_type"].to_numpy()))
    pd.testing.assert_frame_equal(by_column.table, by_table.table)


def test_the_adjusted_p_is_that_of_logistic_regressions_score_test():
    from sklearn.linear_model import LogisticRegression

    cohort = simulate_cohort(1500, 5)
    exposures, genes = cohort["exposures"], cohort["genes"]
    table = associate_exposures(exposures, genes, signatures="Tobacco", listed_only=False).table.set_index("gene")
    design = np.column_stack([np.ones(len(exposures)), np.log(exposures.sum(axis=1))])
    ranks = stats.rankdata(exposures["Tobacco"] / exposures.sum(axis=1))
    for gene in ("GENE1", "GENE2", "GENE3"):
        hit = exposures.index.isin(genes["sample"][genes["gene"] == gene])
        chance = LogisticRegression(C=1e6, tol=1e-8).fit(design[:, 1:], hit).predict_proba(design[:, 1:])[:, 1]
        root = np.sqrt(chance * (1 - chance))
        rest = ranks - design @ np.linalg.lstsq(design * root[:, None], ranks * root, rcond=None)[0]
        z = (hit - chance) @ rest / np.linalg.norm(root * rest)
        assert table.loc[gene, "p"] == pytest.approx(stats.norm.sf(z), abs=0.02)
