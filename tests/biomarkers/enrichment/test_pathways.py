import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from oncofactor.biomarkers.enrichment.pathways import find_pathways
from oncofactor.biomarkers.genes import GeneNames
from oncofactor.errors import InputError

GENES = [f"G{number}" for number in range(300)]
RNG = np.random.default_rng(0)
SETS = {f"S{number}": RNG.choice(GENES, 40, replace=False).tolist() for number in range(20)}


def test_p_and_q_agree_with_scipy_on_the_measured_genes():
    measured, query = GENES[:200], SETS["S3"][:25] + GENES[:20]
    table = find_pathways(query, SETS, universe=measured).table
    tested = set(query) & set(measured)
    for row in table.itertuples():
        inside = set(SETS[row.pathway]) & set(measured)
        both = len(inside & tested)
        cells = [[both, len(inside) - both], [len(tested) - both, 200 - len(inside | tested)]]
        assert (row.overlap, row.size, row.genes) == (both, len(inside), ",".join(sorted(inside & tested)))
        assert row.p == pytest.approx(stats.fisher_exact(cells, alternative="greater").pvalue)
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(table["p"]))
    assert (len(table), table["pathway"][0], table["p"].is_monotonic_increasing) == (20, "S3", True)
    assert table["z"].isna().all()


def test_z_is_signed_and_corrected_for_the_querys_bias():
    sets = {"falls": GENES[:9], "rises": GENES[9:25]}
    table = find_pathways({"q|down": GENES[:9], "q|up": GENES[9:36]}, sets, universe=GENES).table.set_index("pathway")
    assert table["z_raw"].to_dict() == {"falls": -3, "rises": 4}
    assert table["z"].to_dict() == {"falls": -4.5, "rises": 2}
    assert table["state"].to_dict() == {"falls": "inhibited", "rises": "activated"}


def test_order_repeats_and_other_queries_change_nothing():
    alone = find_pathways({"a": SETS["S1"]}, SETS).table
    sets = {name: genes[::-1] + genes[:3] for name, genes in reversed(SETS.items())}
    batch = find_pathways({"b": SETS["S2"], "a": SETS["S1"][::-1] * 2, "c": []}, sets).table
    pd.testing.assert_frame_equal(batch[batch["query"] == "a"].reset_index(drop=True), alone)


def test_a_viral_gene_is_not_its_human_namesake():
    names = GeneNames(pd.DataFrame({"symbol": ["TAT", "A", "B", "C"]}))
    assert find_pathways(["tat", "a"], {"HIV": ["tat", "A", "B", "C"]}, names=names).table["genes"][0] == "A"


@pytest.mark.parametrize(
    ("query", "options"),
    [
        (["7157", "4609"], {}),
        (["Trp53", "Myc"], {}),
        (GENES[:9], {"universe": ["7157"]}),
        (GENES[:9], {"sets": {"symbols": SETS, "entrez": {"S": ["1", "2", "3"]}}}),
    ],
)
def test_a_poor_match_is_refused_with_the_remedy(query, options):
    with pytest.raises(InputError, match="HGNC table with `names`"):
        find_pathways(query, **{"sets": SETS, **options})


def test_one_text_is_not_read_as_a_list_of_letters():
    genes = ["A", "B", "C"]
    for query, sets, universe in (
        ({"q": "ABC"}, {"s": genes}, None),
        (genes, {"s": "ABC"}, None),
        (genes, {"s": genes}, "ABC"),
    ):
        with pytest.raises(InputError, match="Give a list"):
            find_pathways(query, sets, universe=universe)


def test_pathways_start_without_scipy_or_numba():
    code = "import sys, oncofactor as o; o.biomarkers.find_pathways, o.io.read_queries; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"scipy", "numba"}.isdisjoint(loaded)


def test_a_mouses_names_are_said_to_be_so():
    sets = {"glycolysis": ["GPI", "LDHA", "ENO1"], "anchors": ["PIGQ", "PIGA", "PIGB"]}
    names = GeneNames(
        pd.DataFrame({"symbol": [*sets["anchors"], *sets["glycolysis"]], "alias_symbol": ["GPI1", *[""] * 5]})
    )
    result = find_pathways(["Gpi1", "Ldha", "Eno1"], sets, names=names)
    assert result.table["genes"].tolist() == ["ENO1,LDHA", ""]
    assert any("mouse" in note for note in result.notes)
    with pytest.raises(InputError, match="mouse"):
        find_pathways(["Gpi1", "Ldha", "Eno1"], sets)


def test_every_set_is_tested_or_accounted_for():
    records = find_pathways(GENES[:9], SETS | {"tiny": GENES[:2]}).records
    assert records.to_numpy().tolist() == [["gene sets", "used", 20], ["gene sets", "under 3 measured genes", 1]]
