"""Quality of the regulator analysis and of `discover`: python -m benchmarks.accuracy.networks [PART...]

The parts are perturbations, decoupler, calibration, planted and ccle.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from oncofactor.biomarkers.enrichment.regulators import find_regulators
from oncofactor.io.knowledge.gene_lists import read_gene_sets, read_queries
from oncofactor.io.knowledge.genes import read_gene_names
from oncofactor.io.knowledge.networks import read_network
from oncofactor.io.tables.reading import read_table

KNOWLEDGE = DATA / "knowledge"
COLLECTRI = KNOWLEDGE / "networks/collectri.csv.gz"
SIGNALLING = [KNOWLEDGE / "networks/signor_human.tsv.gz", KNOWLEDGE / "networks/omnipath_signed.tsv.gz"]
HGNC = KNOWLEDGE / "genes/hgnc_custom_2024.tsv.gz"
EXPERIMENTS = KNOWLEDGE / "perturbations/tf_perturbations.gmt.gz"


def answers():
    return read_table(KNOWLEDGE / "perturbations/tf_perturbations.tsv").set_index("experiment")["regulator"]


def show_ranks(label, table, column, truth):
    """How often the perturbed regulator is near the top by `column`; a tie counts against it."""
    ranks = table.groupby("query")[column].rank(method="max")[table["regulator"] == table["query"].map(truth)]
    counts = ", ".join(f"top {top}: {(ranks <= top).sum()}" for top in (1, 10, 50))
    print(f"{label:52} of {len(ranks)}, {counts}; median rank {ranks.median():.0f}")


def perturbations():
    sets, network, names, truth = read_gene_sets(EXPERIMENTS), read_network(COLLECTRI), read_gene_names(HGNC), answers()
    show_ranks("default, names as they are", find_regulators(sets, network).table, "p", truth)
    truth = pd.Series(names.symbols(truth), truth.index)
    table = find_regulators(sets, network, names=names).table
    for label, column in (("default", "p"), ("hub-corrected overlap", "p_hub"), ("Fisher's test", "p_overlap")):
        show_ranks(label, table, column, truth)
    hidden = {
        name: [gene for gene in names.symbols(genes) if gene != truth[name.rpartition("|")[0]]]
        for name, genes in sets.items()
    }
    show_ranks(
        "default, the regulator's own gene taken out", find_regulators(hidden, network, names=names).table, "p", truth
    )
    for file, expected in (
        ("ifng_macrophage.tsv.gz", "STAT1"),
        ("myc_overexpression_hmec.tsv", "MYC"),
        ("foxa2_knockout_panc1.tsv.gz", "FOXA2"),
    ):
        table = find_regulators(read_queries(KNOWLEDGE / "perturbations" / file), network, names=names).table
        (rank,) = table.index[table["regulator"] == expected] + 1
        print(f"{file}: {', '.join(table['regulator'][:3])}; {expected} is number {rank}")


def decoupler_input():
    """The experiments as rows of -1, 0 and 1 over CollecTRI's targets, and the network."""
    network = pd.read_csv(COLLECTRI)
    sets, genes = read_gene_sets(EXPERIMENTS), pd.Index(network["target"].unique())
    rows = {one: genes.isin(sets[f"{one}|up"]) * 1.0 - genes.isin(sets[f"{one}|down"]) for one in answers().index}
    return pd.DataFrame(rows, genes).T, network


def decoupler():
    try:
        import decoupler as dc
    except ImportError:
        return print("decoupler is not installed")
    signed, network = decoupler_input()
    options = {"tmin": 1, "empty": False}
    scores = {
        "ulm, signed": -dc.mt.ulm(signed, network, **options)[0].abs(),
        "ulm, signs ignored": -dc.mt.ulm(signed.abs(), network.assign(weight=1.0), **options)[0],
    }
    for label, table in scores.items():
        long = table.rename_axis(index="query", columns="regulator").stack().rename("score").reset_index()
        show_ranks(f"decoupler {dc.__version__} {label}", long, "score", answers())


def calibration(n_queries=200, size=300):
    """Random signed queries, in which a gene's chance grows with its number of regulators."""
    network = read_network([COLLECTRI, *SIGNALLING])
    degrees = network.of_kind("transcription").drop_duplicates(["source", "target"]).groupby("target").size()
    rng, sets = np.random.default_rng(1), {}
    for query in range(n_queries):
        genes = rng.choice(degrees.index, size, replace=False, p=degrees / degrees.sum())
        sets |= {f"{query}|up": genes[: 2 * size // 3], f"{query}|down": genes[2 * size // 3 :]}
    table = find_regulators(sets, network, depth=3, draws=1000).table
    table = table.assign(**{column: table[column] <= 0.05 for column in ("p_overlap", "p_hub", "p", "q")})
    print("Share of tests rejected at 5%:")
    print(table.groupby("depth")[["p_overlap", "p_hub", "p"]].mean().round(3))
    large = table[(table["depth"] == 1) & (table["targets"] >= 20)]
    print("depth 1, 20 targets or more:", large[["p_overlap", "p_hub", "p"]].mean().round(3).to_dict())
    print(
        "queries with any q <= 0.05:",
        table.groupby(["depth", "query"])["q"].any().groupby("depth").mean().round(3).to_dict(),
    )


def planted(seeds=30):
    from oncofactor.discover.discovery import discover_biomarkers
    from oncofactor.discover.simulation import simulate_study

    found = 0
    for seed in range(seeds):
        simulated = simulate_study(seed)
        found += discover_biomarkers(simulated.study, seed=seed).leaders()["gene"].iloc[0] == simulated.regulator
    print(f"The planted regulator leads in {found} of {seeds} simulated studies.")


def ccle_study(folder):
    """The worked example's study file, copied to `folder` and pointed at the reference data."""
    text = (Path(__file__).parents[2] / "examples/ccle.toml").read_text(encoding="utf-8")
    (path := folder / "ccle.toml").write_text(text.replace('"data/', f'"{DATA.as_posix()}/'), encoding="utf-8")
    return path


def ccle():
    from oncofactor.discover.discovery import discover_biomarkers
    from oncofactor.io.studies.reading import read_study

    with tempfile.TemporaryDirectory() as folder:
        result = discover_biomarkers(read_study(ccle_study(Path(folder))))
    types, evidence = result.module_types, result.evidence
    for cancer_type in ("Melanoma", "Lymphoid", "Myeloid", "DLBCL", "Breast", "Uterus"):
        for module in types.loc[types["cancer_type"] == cancer_type, "module"]:
            share = types.query("module == @module and cancer_type == @cancer_type").iloc[0]
            print(f"\n{module}, {cancer_type}: {share['samples']} lines, {share['share']:.0%} of the module")
            print(" ", result.modules.summary.loc[module, ["top_drug", "top_mutation", "top_cnv_amp"]].to_dict())
            for found in (result.regulators, result.pathways):
                best = found.significant().query("query == @module").drop_duplicates(found.subject).head(5)
                print(
                    "  "
                    + "; ".join(f"{name} (q = {q:.1g})" for name, q in zip(best[found.subject], best["q"], strict=True))
                )
    regulators = result.regulators.significant()
    print(
        "\nCOPS5 as a regulator:",
        regulators.loc[regulators["regulator"] == "COPS5", ["query", "depth", "q", "via"]],
        sep="\n",
    )
    tests = result.regulators.table.query("regulator == 'COPS5'")
    tests = tests[tests["query"].isin(types.loc[types["cancer_type"] == "DLBCL", "module"])]
    print("\nCOPS5 for the DLBCL module:", tests[["query", "depth", "p_overlap", "p_hub"]], sep="\n")
    named = evidence["gene"].isin(["COPS5", "BCL6", "MYC", "SF3B1", "U2AF1"]) & (evidence["verdict"] != "absent")
    in_dlbcl = evidence["module"].isin(types.loc[types["cancer_type"] == "DLBCL", "module"])
    print(evidence.loc[named & in_dlbcl, ["module", "gene", "source", "verdict", "finding"]].to_string(index=False))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (perturbations, decoupler, calibration, planted, ccle)}
    for name in sys.argv[1:] or parts:
        parts[name]()
