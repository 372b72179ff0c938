from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncofactor.biomarkers.enrichment.networks import merge_edges
from oncofactor.errors import InputError
from oncofactor.io.knowledge.networks import locate_networks, read_network

T, S, U = "transcription", "signalling", "interaction"


def edges(network):
    return list(network.edges[["source", "target", "weight", "kind"]].itertuples(index=False, name=None))


def write(folder, text, name="network.txt"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    ("file", "counts", "edge"),
    [
        ("networks/collectri.csv.gz", {T: 43178}, ("COPS5", "CDKN1B", -1, T)),
        ("networks/trrust_rawdata.human.tsv", {T: 9396}, ("AATF", "BAX", -1, T)),
        ("networks/signor_human.tsv.gz", {S: 19966, T: 3202}, ("COPS5", "SMAD4", -1, S)),
        ("networks/omnipath_signed.tsv.gz", {S: 19830}, ("COPS5", "MYC", 1, S)),
        ("networks/string_v12_score800.tsv.gz", {U: 156186}, ("A1BG", "AHSG", 0, U)),
        ("networks/huri_supplementary_table_9.tsv.gz", {U: 52569}, ("ENSG00000000005", "ENSG00000061656", 0, U)),
        ("layouts/omnipath_interactions_excerpt.tsv.gz", None, ("CALM1", "TRPC1", -1, S)),
        ("layouts/omnipath_interactions_excerpt.tsv.gz", None, ("EWSR1", "TRPV5", 0, U)),
        ("layouts/signor_export_excerpt.csv", None, ("RELA", "MET", 1, T)),
        ("layouts/signor_export_excerpt.csv", None, ("CASP3", "PARP1", -1, S)),
    ],
)
def test_published_layouts(data, file, counts, edge):
    network = read_network(data / "knowledge" / file)
    assert counts is None or network.edges["kind"].value_counts().to_dict() == counts
    assert edge in edges(network)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Source;Target;Weight\nA;B;-0,5\nA;C;1\n", ("A", "B", -0.5, T)),
        ("tf,confidence,target,mor\nA,A,B,-1\n", ("A", "B", -1, T)),
        ("regulator\ttarget\nA\tB\n", ("A", "B", 0, T)),
        ("A\tB\nA\tC\n", ("A", "B", 0, T)),
        ("A B -1\nA C 1\n", ("A", "B", -1, T)),
        ("A\tinhibits\tB\nA\tactivates\tC\n", ("A", "B", -1, S)),
        ("tf,confidence,target,mor\nX,E,Y,1\nA,C,B,-1\n", ("A", "B", -1, T)),
        ("A\tpp\tB\n", ("A", "B", 0, U)),
        ("ENSG01\tENSG02\n", ("ENSG01", "ENSG02", 0, U)),
        ("#node1\tnode2\tcombined_score\nX\tY\t0.4\nA\tB\t0.9\nC\tD\t0.8\n", ("A", "B", 0, U)),
    ],
)
def test_plain_lists(tmp_path, text, first):
    assert edges(read_network(write(tmp_path, text)))[0] == first


def test_strings_own_files(tmp_path):
    links = write(tmp_path, "protein1 protein2 combined_score\n9606.ENSP1 9606.ENSP2 900\n9606.ENSP2 9606.ENSP3 300\n")
    names = "#string_protein_id\tpreferred_name\tprotein_size\tannotation\n9606.ENSP1\tA\t5\tx y\n9606.ENSP2\tB\t7\tz\n"
    assert edges(read_network([links, write(tmp_path, names, "info.txt")])) == [("A", "B", 0, U)]
    with pytest.raises(InputError, match=r"protein\.info"):
        read_network(links)


def test_a_prefix_sets_the_kind_and_conflicting_signs_cancel(tmp_path):
    path = write(tmp_path, "A\tB\tActivation\nA\tB\tRepression\nA\tC\tUnknown\nA\tC\tRepression\n")
    network = read_network(locate_networks([f"signalling={path}"]))
    assert set(network.edges["kind"]) == {S}
    assert merge_edges(network.edges)["weight"].tolist() == [0, -1]


@pytest.mark.parametrize(
    "text",
    [
        "A\nB\n",
        "source,weight\nA,1\n",
        "TF name,Target name\nA,B\n",
        "source,target,weight\nA,B,lots\n",
        "source,target\nA,\n",
        "a\tb\tc\nA\tB\t1\n",
    ],
)
def test_refusals_name_the_file(tmp_path, text):
    with pytest.raises(InputError, match="network"):
        read_network(write(tmp_path, text))


WORDS = ["A", "B", "1", "-1", "", "NA", "source", "target", "weight", "ENTITYA", "ENTITYB", "pp", "inf", '"', "#"]


@given(st.lists(st.lists(st.sampled_from([*WORDS, "is_stimulation", "is_inhibition"]), max_size=4), max_size=4))
def test_any_file_is_read_or_refused(tmp_path, rows):
    with suppress(InputError):
        assert len(read_network(write(tmp_path, "".join("\t".join(row) + "\n" for row in rows))).edges)


def test_a_sif_line_may_have_several_targets(tmp_path):
    network = read_network(write(tmp_path, "A\tpp\tB\tC\nD\tpp\tE\t\n"))
    assert sorted(edge[:2] for edge in edges(network)) == [("A", "B"), ("A", "C"), ("D", "E")]


def test_omnipaths_archive_gives_what_its_service_would(tmp_path):
    header = "source_genesymbol,target_genesymbol,is_stimulation,is_inhibition,omnipath,collectri,dorothea,"
    rows = [
        header + "dorothea_level,type,entity_type_source,ncbi_tax_id_target",
        "A,G,1,0,True,False,False,,post_translational,protein,9606",
        "B,G,0,1,False,True,True,D,transcriptional,protein,9606",
        "C,G,0,0,False,False,True,B;D,transcriptional,protein,9606",
        "D,G,1,0,False,False,True,C,transcriptional,protein,9606",
        "E,G,1,0,False,False,False,,post_translational,protein,9606",
        "miR,G,0,1,False,False,False,,post_transcriptional,mirna,9606",
        "B_C,G,1,0,False,True,False,,transcriptional,complex,9606",
        "Myc,G,1,0,False,True,False,,transcriptional,protein,10090",
    ]
    network = read_network(write(tmp_path, "\n".join(rows)))
    assert edges(network) == [("A", "G", 1, S), ("B", "G", -1, T), ("C", "G", 0, T)]
    assert network.records["rows"].tolist() == [3, 1, 2, 2]


GENES, FLAGS = ["", "NA", *"ABCDEFGH"], ["0", "1"]
LAYOUTS = [
    {"source": GENES, "target": GENES, "weight": ["1", "-1", ""]},
    {"tf": GENES, "target": GENES, "confidence": list("ABCDE")},
    {"ENTITYA": GENES, "ENTITYB": GENES, "TYPEA": ["protein", "complex"], "EFFECT": ["up-regulates", "unknown"]},
    {"source": GENES, "target": GENES, "type": ["transcriptional", "mirna_transcriptional"]}
    | dict.fromkeys(["is_stimulation", "is_inhibition", "omnipath", "dorothea"], FLAGS),
    {"node1": GENES, "node2": GENES, "combined_score": ["0.4", "0.9"]},
    {"Official Symbol Interactor A": GENES, "Official Symbol Interactor B": GENES}
    | {"Organism ID Interactor B": ["9606", "10090"]},
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_row_is_an_edge_or_is_accounted_for_in_any_order(tmp_path, layout):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(values, 150) for name, values in layout.items()})
    first, second = (
        read_network(write(tmp_path, rows.to_csv(index=False)))
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    rows = first.records.set_index("outcome")["rows"]
    assert (rows.sum(), rows["used"]) == (150, len(first.edges))
    assert sorted(edges(first)) == sorted(edges(second))
    pd.testing.assert_frame_equal(first.records, second.records)
