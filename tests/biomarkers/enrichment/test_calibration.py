import numpy as np
import pandas as pd
import pytest

import oncofactor
from benchmarks.accuracy.networks import KNOWLEDGE, SETS, random_modules
from oncofactor.biomarkers.enrichment.pathways import find_pathways
from oncofactor.biomarkers.enrichment.queries import module_queries
from oncofactor.biomarkers.enrichment.regulators import find_regulators
from oncofactor.io.knowledge.gene_lists import read_collections

GENES = [f"G{number}" for number in range(900)]
CLUSTERS = {f"C{number}": GENES[30 * number : 30 * number + 30] for number in range(20)}
NETWORK = [
    pd.DataFrame([(name, gene, 1) for name in CLUSTERS for gene in CLUSTERS[name]], columns=["tf", "target", "mor"]),
    pd.DataFrame({"source": [f"K{name}" for name in CLUSTERS], "interaction": 1, "target": list(CLUSTERS)}),
]


@pytest.fixture(scope="module")
def expression():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150, len(GENES)))
    values[:, :600] += 0.6 * rng.normal(size=(150, 20)).repeat(30, axis=1)
    return pd.DataFrame(values, columns=GENES)


def test_random_modules_are_not_enriched_for_whatever_is_co_expressed(expression):
    queries = module_queries(random_modules(expression, 40, 60, np.random.default_rng(1)))
    regulators = find_regulators(queries, NETWORK, depth=2, draws=1000).table
    for table in (find_pathways(queries, CLUSTERS).table, *(rows for _, rows in regulators.groupby("depth"))):
        assert (table["p_overlap"] <= 0.01).mean() > 0.04
        assert (table["p"] <= 0.01).mean() < 0.02


def test_a_module_that_is_a_programme_is_still_found_at_any_thread_count(expression):
    tables = random_modules(expression, 2, 60, np.random.default_rng(1))
    contrast = 6 * expression.corrwith(expression[CLUSTERS["C3"]].mean(axis=1))
    tables["feature_contrasts"]["M0"] = contrast.to_numpy()
    tables["members"].loc[:59, "feature"] = contrast.nlargest(60).index
    found = []
    for threads in (1, 2):
        with oncofactor.execution(threads=threads):
            found.append(find_pathways(module_queries(tables), CLUSTERS).table)
    pd.testing.assert_frame_equal(*found, check_exact=True)
    assert (found[0]["pathway"][0], found[0]["q"][0] < 1e-6) == ("C3", True)


def test_a_list_with_no_universe_is_enriched_for_its_biology_and_not_for_being_expressed(data):
    table = pd.read_csv(KNOWLEDGE / "perturbations/foxa2_knockout_panc1.tsv.gz", sep="\t")
    expressed, sets = table.nlargest(3000, "AveExpr")["ID"], read_collections(SETS)
    lists = {str(seed): expressed.sample(300, random_state=seed).tolist() for seed in range(5)}
    ribosome = sets["ReactomePathways"]["Peptide chain elongation"][::2]
    found = find_pathways(lists | {"ribosome": ribosome + lists["0"][:50]}, sets).table.groupby("query")
    assert (found["p_overlap"].min() < 1e-5).all()
    assert (found["q"].min() < 0.05).to_dict() == dict.fromkeys(lists, False) | {"ribosome": True}
