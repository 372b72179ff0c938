"""Quality of the regulator analysis and of `discover`: python -m benchmarks.accuracy.networks [PART...]

The parts are perturbations, decoupler, calibration, no_universe, null_modules, planted and ccle.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from oncofactor.biomarkers.enrichment.pathways import find_pathways
from oncofactor.biomarkers.enrichment.queries import module_queries
from oncofactor.biomarkers.enrichment.regulators import find_regulators
from oncofactor.biomarkers.genes import GeneNames
from oncofactor.io.knowledge.gene_lists import read_gene_sets, read_queries
from oncofactor.io.knowledge.genes import read_gene_names
from oncofactor.io.knowledge.networks import read_network
from oncofactor.io.tables.reading import read_table
from oncofactor.stats.coexpression import principal_loadings
from oncofactor.stats.fdr import fdr

KNOWLEDGE = DATA / "knowledge"
COLLECTRI = KNOWLEDGE / "networks/collectri.csv.gz"
SIGNALLING = [KNOWLEDGE / "networks/signor_human.tsv.gz", KNOWLEDGE / "networks/omnipath_signed.tsv.gz"]
HGNC = KNOWLEDGE / "genes/hgnc_custom_2024.tsv.gz"
SETS = [KNOWLEDGE / "gene_sets/h.all.v7.5.1.symbols.gmt", KNOWLEDGE / "gene_sets/ReactomePathways.gmt"]
EXPERIMENTS = KNOWLEDGE / "perturbations/tf_perturbations.gmt.gz"


def answers():
    return read_table(KNOWLEDGE / "perturbations/tf_perturbations.tsv").set_index("experiment")["regulator"]


def first_half(truth):
    """The experiments on which the ranking was chosen: those of a seeded half of the regulators."""
    regulators = sorted(set(truth))
    return truth.index[truth.isin(np.random.default_rng(0).permutation(regulators)[: len(regulators) // 2])]


def show_ranks(label, table, column, truth):
    """How often the perturbed regulator is near the top by `column`; a tie counts against it."""
    ranks = table.groupby("query")[column].rank(method="max")[table["regulator"] == table["query"].map(truth)]
    guided = table["query"][ranks.index].isin(first_half(truth))
    counts = ", ".join(f"top {top}: {(ranks <= top).sum()}" for top in (1, 10, 50))
    halves = " and ".join(f"{(ranks[half] <= 10).sum()} of {half.sum()}" for half in (guided, ~guided))
    print(f"{label:46} of {len(ranks)}, {counts}; median rank {ranks.median():.0f}; top 10 by half: {halves}")


def without_own_gene(sets, truth, names):
    return {
        name: [gene for gene in names.symbols(genes) if gene != truth[name.rpartition("|")[0]]]
        for name, genes in sets.items()
    }


def perturbations():
    sets, network, names, truth = read_gene_sets(EXPERIMENTS), read_network(COLLECTRI), read_gene_names(HGNC), answers()
    for kind, known in (("no HGNC", GeneNames()), ("HGNC", names)):
        truth = pd.Series(known.symbols(truth), truth.index)
        hidden = find_regulators(without_own_gene(sets, truth, known), network, names=known).table
        show_ranks(f"{kind}: default, own gene taken out", hidden, "p", truth)
        table = find_regulators(sets, network, names=known).table
        for label, column in (("default", "p"), ("hub-corrected overlap", "p_hub"), ("Fisher's test", "p_overlap")):
            show_ranks(f"{kind}: {label}", table, column, truth)
    for file, expected, top in (
        ("ifng_macrophage.tsv.gz", "STAT1", None),
        ("myc_overexpression_hmec.tsv", "MYC", None),
        ("foxa2_knockout_panc1.tsv.gz", "FOXA2", 500),
    ):
        table = find_regulators(read_queries(KNOWLEDGE / "perturbations" / file, top=top), network, names=names).table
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


def show_null(label, table):
    """Of the tests on 20 genes or more: the share rejected, and of queries: the share with any discovery."""
    for column in ("p_overlap", "p"):
        large = table.loc[table.get("size", table.get("targets")) >= 20, column]
        found = table.groupby("query")[column].agg(lambda p: (fdr(p.to_numpy()) <= 0.05).sum())
        rates = ", ".join(f"{(large <= level).mean():.2%} at {level:.1%}" for level in (0.05, 0.001))
        print(f"{label:44} {column:9} {rates}; any at FDR 5%: {(found > 0).mean():.0%}, {found.mean():.1f} a query")


def no_universe(n_queries=20):
    """Random lists of the well-expressed genes of two tissues that had no part in the table of usual expression."""
    sets, network, rng = (
        read_gene_sets(SETS[0]) | read_gene_sets(SETS[1]),
        read_network(COLLECTRI),
        np.random.default_rng(0),
    )
    for file, gene, level in (("ifng_macrophage", "SYMBOL", "baseMean"), ("foxa2_knockout_panc1", "ID", "AveExpr")):
        genes = pd.read_csv(KNOWLEDGE / f"perturbations/{file}.tsv.gz", sep="\t").sort_values(level)[gene].dropna()
        for pool in (2000, 5000, 10_000):
            lists = {str(query): rng.choice(genes[-pool:], 300, replace=False) for query in range(n_queries)}
            show_null(f"{file}, top {pool}: pathways", find_pathways(lists, sets).table)
            show_null(f"{file}, top {pool}: regulators", find_regulators(lists, network).table)


def random_modules(values, count, size, rng):
    """The tables of a fit whose modules are the genes that are highest in random tenths of the samples."""
    index = pd.MultiIndex.from_product([["rna"], values.columns], names=["block", "feature"])
    z, group = ((values - values.mean()) / values.std()).fillna(0).to_numpy(), len(values) // 10
    columns = {f"M{n}": z[rng.permutation(len(z))[:group]].sum(axis=0) / np.sqrt(group) for n in range(count)}
    contrasts = pd.DataFrame(columns, index)
    members = [(module, *feature) for module in contrasts for feature in contrasts[module].nlargest(size).index]
    return {
        "members": pd.DataFrame(members, columns=["module", "block", "feature"]),
        "feature_contrasts": contrasts,
        "feature_components": pd.DataFrame(principal_loadings(values.to_numpy()), index),
    }


def null_modules(n_modules=100):
    sets, names = read_gene_sets(SETS[0]) | read_gene_sets(SETS[1]), read_gene_names(HGNC)
    network = read_network([COLLECTRI, *SIGNALLING])
    for file in ("ccle/expression", "cll/mrna", "dlbcl/tcga_dlbc_expression"):
        values = pd.read_csv(DATA / f"{file}.tsv.gz", sep="\t", index_col=0)
        if len(values) > values.shape[1]:  # Genes are in rows, and most of them hardly vary.
            values = values.loc[values.std(axis=1).nlargest(5000).index].T
        values = values.loc[:, ~values.T.duplicated(keep=False)]
        queries = module_queries(random_modules(values, n_modules, 120, np.random.default_rng(1)))
        show_null(f"{file}: pathways", find_pathways(queries, sets, names=names).table)
        table = find_regulators(queries, network, names=names, depth=3, draws=2000).table
        for depth, rows in table.groupby("depth"):
            show_null(f"{file}: depth {depth}", rows if depth == 1 else rows.assign(targets=20))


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
    parts = {
        part.__name__: part
        for part in (
            perturbations,
            decoupler,
            calibration,
            no_universe,
            null_modules,
            no_universe,
            null_modules,
            planted,
            ccle,
        )
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
