"""Speed of `biomarkers pathways`, `biomarkers regulators` and `discover`."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.accuracy.networks import COLLECTRI, HGNC, KNOWLEDGE, SIGNALLING, ccle_study
from benchmarks.harness import Case
from oncofactor.biomarkers.enrichment.pathways import find_pathways
from oncofactor.biomarkers.enrichment.regulators import find_regulators
from oncofactor.discover.discovery import discover_biomarkers
from oncofactor.discover.simulation import simulate_study
from oncofactor.io.knowledge.gene_lists import read_gene_sets
from oncofactor.io.knowledge.networks import read_network
from oncofactor.io.studies.reading import read_study
from oncofactor.io.studies.simulated import write_simulated_study

QUERIES = {"small": 1, "usual": 40, "large": 400}
CAUSAL_QUERIES = {"small": 1, "usual": 2, "large": 20}
GENES = 500
REACTOME = KNOWLEDGE / "gene_sets/ReactomePathways.gmt"


def signed_queries(count, network):
    """Queries in which half of the genes are targets of a few regulators, so that causal networks have work to do."""
    rng, edges, queries = np.random.default_rng(0), network.of_kind("transcription"), {}
    genes = edges["target"].unique().tolist()
    for query in range(count):
        sources = edges["source"].iloc[rng.choice(len(edges), 6)]
        targets = rng.permutation(edges.loc[edges["source"].isin(sources), "target"].unique().tolist())[: GENES // 2]
        chosen = list(dict.fromkeys([*targets.tolist(), *rng.permutation(genes).tolist()]))[:GENES]
        queries |= {f"Q{query}|up": chosen[: GENES * 2 // 3], f"Q{query}|down": chosen[GENES * 2 // 3 :]}
    return queries


def write_gmt(sets, path):
    path.write_text("".join("\t".join([name, "na", *genes]) + "\n" for name, genes in sets.items()))
    return path


def decoupler_fisher(queries, network):
    import decoupler as dc

    universe = network["target"].nunique()
    for up, down in zip(*[iter(queries.values())] * 2, strict=True):
        dc.mt.query_set(up + down, network, n_bg=universe, tmin=1)


def decoupler_linear_model(queries, network):
    import decoupler as dc

    genes = pd.Index(network["target"].unique())
    rows = [genes.isin(up) * 1.0 - genes.isin(down) for up, down in zip(*[iter(queries.values())] * 2, strict=True)]
    dc.mt.ulm(pd.DataFrame(rows, [f"Q{row}" for row in range(len(rows))], genes), network, tmin=1, empty=False)


def cases(size, scratch):
    sets, regulons, network = read_gene_sets(REACTOME), read_network(COLLECTRI), read_network([COLLECTRI, *SIGNALLING])
    queries, few = signed_queries(QUERIES[size], regulons), signed_queries(CAUSAL_QUERIES[size], regulons)
    file = write_gmt(queries, scratch / "queries.gmt")
    described = f"{QUERIES[size]} x {GENES} genes"
    long_sets = pd.Series(sets).explode().rename_axis("source").reset_index(name="target").drop_duplicates()
    collectri = pd.read_csv(COLLECTRI)
    yield Case(
        "biomarkers pathways",
        f"{described}, {len(sets):,} pathways",
        ["biomarkers", "pathways", file, "--sets", REACTOME, "--hgnc", HGNC],
        partial(find_pathways, queries, sets),
        {"decoupler query_set": partial(decoupler_fisher, queries, long_sets)} if size == "small" else {},
    )
    peers = {"decoupler ulm (a linear model, with no exact or hub-corrected p)": decoupler_linear_model}
    peers |= {"decoupler query_set": decoupler_fisher} if size == "small" else {}
    yield Case(
        "biomarkers regulators",
        f"{described}, CollecTRI",
        ["biomarkers", "regulators", file, "--network", COLLECTRI, "--hgnc", HGNC],
        partial(find_regulators, queries, regulons),
        {name: partial(peer, queries, collectri) for name, peer in peers.items()},
    )
    yield Case(
        "biomarkers regulators --depth 3",
        f"{CAUSAL_QUERIES[size]} x {GENES} genes, 10,000 draws, CollecTRI, SIGNOR and OmniPath",
        [
            "biomarkers",
            "regulators",
            write_gmt(few, scratch / "few.gmt"),
            "--network",
            COLLECTRI,
            *SIGNALLING,
            "--depth",
            3,
        ],
        partial(find_regulators, few, network, depth=3),
    )
    if size != "large":
        path = ccle_study(scratch) if size == "usual" else write_simulated_study(simulate_study(), scratch / "study")
        described = "CCLE, 40 modules, depth 3" if size == "usual" else "the simulated study"
        yield Case("discover", described, ["discover", path], partial(discover_biomarkers, read_study(path)))
