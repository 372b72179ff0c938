import numpy as np
import pandas as pd
import pytest
from scipy import stats

import oncofactor
from oncofactor.biomarkers.enrichment.regulators import find_regulators
from oncofactor.biomarkers.enrichment.subnetworks import extract_subnetwork
from oncofactor.errors import InputError

GENES = np.array([f"G{number:03}" for number in range(800)])
POPULARITY = 1 / np.sqrt(np.arange(800) + 5)


def some_genes(rng, count):
    return rng.choice(GENES, count, replace=False, p=POPULARITY / POPULARITY.sum())


@pytest.fixture(scope="module")
def regulons():
    rng = np.random.default_rng(0)
    rows = [(f"TF{n}", gene, rng.choice([1, 1, -1])) for n in range(100) for gene in some_genes(rng, 20 + n)]
    return pd.DataFrame(rows, columns=["source", "target", "weight"])


def signalling(*edges):
    return pd.DataFrame(edges, columns=["source", "interaction", "target"])


def response(regulons, *regulators, sign=1):
    edges = regulons[regulons["source"].isin(regulators)]
    return {f"q|{word}": edges.loc[edges["weight"] * sign == way, "target"] for word, way in (("up", 1), ("down", -1))}


def test_overlap_p_and_z_follow_the_published_formulas(regulons):
    weighted = regulons.assign(weight=regulons["weight"] * np.resize([1, 0.5], len(regulons)))
    measured = GENES[::2]
    directions = pd.Series(np.resize([1.0, 1.0, -1.0], 90), measured[:90])
    table = find_regulators(directions, weighted, universe=measured).table
    edges = weighted[weighted["target"].isin(measured)]
    directions = directions[directions.index.isin(edges["target"])]
    assert len(table) == 100
    for row in table[table["overlap"] > 0].itertuples():
        weights = edges[edges["source"] == row.regulator].set_index("target")["weight"]
        x, w = (np.sign(weights) * directions).dropna(), weights.abs()
        expected = stats.hypergeom.sf(len(x) - 1, edges["target"].nunique(), len(weights), len(directions))
        norm, mu = np.sqrt((w[x.index] ** 2).sum()), directions.mean() * np.sign(weights).mean()
        assert (row.p_overlap, row.z_raw, row.z) == pytest.approx(
            (expected, (w * x).sum() / norm, (w * (x - mu)).sum() / norm)
        )
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(table["p"]))


@pytest.mark.parametrize(("sign", "state"), [(1, "activated"), (-1, "inhibited")])
def test_the_planted_regulator_leads_with_its_state(regulons, sign, state):
    table = find_regulators(response(regulons, "TF20", sign=sign), regulons).table
    assert table.loc[0, ["regulator", "state"]].tolist() == ["TF20", state]
    assert table["p"].is_monotonic_increasing


def test_twins_are_told_apart_by_direction_and_by_their_own_gene(regulons):
    edges = regulons[regulons["source"] == "TF20"]
    twins = [edges.assign(source="MUDDLED", weight=np.resize([1, -1], len(edges))), edges.assign(source="CHANGED")]
    query = response(regulons, "TF20")
    table = find_regulators(query | {"q|up": [*query["q|up"], "CHANGED"]}, [regulons, *twins]).table
    assert table["regulator"][:3].tolist() == ["CHANGED", "TF20", "MUDDLED"]
    assert table["p_hub"][:3].nunique() == 1


def test_causal_networks_multiply_signs_along_shortest_paths(regulons):
    paths = signalling(
        *[("KINASE", 1, "TF1"), ("KINASE", 1, "TF2"), ("BRAKE", -1, "KINASE"), ("FAR", 1, "BRAKE")],
        *[("TORN", 1, "KINASE"), ("TORN", 1, "OTHER"), ("OTHER", -1, "TF1"), ("OTHER", -1, "TF2"), ("IDLE", 1, "TF9")],
    )
    result = find_regulators(response(regulons, "TF1", "TF2"), [regulons, paths], depth=3, draws=999)
    rows = result.table[result.table["depth"] > 1].set_index("regulator")
    assert rows["depth"].to_dict() == {"KINASE": 2, "OTHER": 2, "IDLE": 2, "BRAKE": 3}
    assert rows.loc[["KINASE", "BRAKE"], "state"].tolist() == ["activated", "inhibited"]
    assert rows.loc[["KINASE", "IDLE"], "p_hub"].tolist() == [0.001, 1]
    assert set(rows.loc["BRAKE", "via"].split(",")) == {"TF1", "TF2"}
    assert rows.loc["BRAKE", "targets"] == regulons.loc[regulons["source"].isin(["TF1", "TF2"]), "target"].nunique()
    subnetwork = extract_subnetwork(result, "BRAKE")
    roles = subnetwork.nodes.set_index("gene")["role"]
    assert roles[roles != "gene"].to_dict() == {
        "BRAKE": "candidate",
        "KINASE": "relay",
        "TF1": "regulator",
        "TF2": "regulator",
    }
    assert subnetwork.edges["on_path"].all()
    with pytest.raises(InputError, match="none of the networks"):
        extract_subnetwork(result, "NOPE")


@pytest.fixture(scope="module")
def cascades(regulons):
    rng = np.random.default_rng(1)
    lower = [(f"K{n}", rng.choice([1, -1]), f"TF{tf}") for n in range(60) for tf in rng.choice(100, 4)]
    return [regulons, signalling(*lower, *[(f"R{n}", 1, f"K{k}") for n in range(60) for k in rng.choice(60, 3)])]


def test_the_corrected_p_is_calibrated_on_queries_rich_in_hubs_and_fishers_is_not(regulons, cascades):
    rng, degrees, queries = np.random.default_rng(2), regulons["target"].value_counts().sort_index(), {}
    for number in range(80):
        genes = rng.choice(degrees.index, 80, replace=False, p=degrees / degrees.sum())
        queries |= {f"{number}|up": genes[:50], f"{number}|down": genes[50:]}
    table = find_regulators(queries, cascades, depth=3, draws=400).table
    rejected = (table[["p_overlap", "p_hub", "p"]] <= 0.05).groupby(table["depth"]).mean()
    assert rejected["p_hub"].between(0.03, 0.07).all(), rejected
    assert rejected["p"].between(0.02, 0.06).all(), rejected
    assert (rejected["p_overlap"] > 0.12).all(), rejected


def test_order_threads_and_other_queries_change_nothing(regulons, cascades):
    query = response(regulons, "TF5")
    with oncofactor.execution(threads=1):
        alone = find_regulators(query, cascades, depth=3, draws=300).table
    shuffled = [table.sample(frac=1, random_state=0) for table in cascades]
    with oncofactor.execution(threads=2):
        batch = find_regulators(
            {"z": GENES[:30]} | {k: v[::-1] for k, v in query.items()}, shuffled, depth=3, draws=300
        ).table
    pd.testing.assert_frame_equal(batch[batch["query"] == "q"].reset_index(drop=True), alone, check_exact=True)


def test_networks_in_different_naming_schemes_are_refused(regulons):
    with pytest.raises(InputError, match=r"network 2 has Ensembl ids.*HGNC"):
        find_regulators(GENES[:9], [regulons, pd.DataFrame({"gene_a": ["ENSG01"], "gene_b": ["ENSG02"]})])


def test_an_unsigned_list_has_no_z(regulons, cascades):
    table = find_regulators(regulons.loc[regulons["source"] == "TF5", "target"], cascades, depth=2, draws=300).table
    assert table["z"].isna().all()
    assert "TF5" in table.loc[table["depth"] == 2, "via"].iloc[0]


def test_interactions_alone_give_partners_with_a_warning_and_no_causal_networks(regulons, caplog):
    links = regulons[["target", "source"]].set_axis(["gene_a", "gene_b"], axis=1)
    assert find_regulators(response(regulons, "TF5"), links).table["regulator"][0] == "TF5"
    assert "no transcription edges" in caplog.text
    with pytest.raises(InputError, match="depth=1"):
        find_regulators(response(regulons, "TF5"), links, depth=2)


def test_a_saved_result_has_its_sub_networks(regulons, tmp_path):
    query = response(regulons, "TF5")
    for around, expected in (((), ["TF5"]), ("TF7,TF9", ["TF7", "TF9"])):
        folder = find_regulators(query, regulons, around=around).save(tmp_path / expected[0], report=False)
        assert sorted(file.name for file in folder.glob("networks/*")) == [f"{one}_in_q.graphml" for one in expected]
    with pytest.raises(InputError, match="none of the networks"):
        find_regulators(query, regulons, around=["NOPE"])
