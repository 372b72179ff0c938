"""Quality of `signatures assign` and `extract`: `python -m benchmarks.accuracy.fitting [PART...]`.

The parts are attribution, simulated, real, exomes, spiked, calibration, synthetic, recovery and cohorts; all run by
default. Real tumours are those that benchmarks.learn_priors holds out. SigProfilerAssignment is shown beside `assign`
on simulations if it is installed. Times are CPU seconds on one thread, after compilation.
"""

import logging
import sys
import time
from importlib.util import find_spec

import numpy as np
import pandas as pd

from benchmarks.extract_peer import COMMON, COSMIC, planted_cohort, recovered
from benchmarks.fitting import PCAWG, sigprofiler_assignment
from benchmarks.harness import DATA
from benchmarks.learn_priors import cosmic as cosmic_signatures
from benchmarks.learn_priors import genomics_england, held_out, pcawg
from oncofactor.io.signatures.catalogues import read_catalogue, read_signatures
from oncofactor.runtime.runner import execution, single_threaded_blas
from oncofactor.signatures.fitting.assign import assign_signatures
from oncofactor.signatures.fitting.causes import SUNLIGHT, TOBACCO, proposed_causes
from oncofactor.signatures.fitting.compare import compare_signatures
from oncofactor.signatures.fitting.extract import extract_signatures
from oncofactor.signatures.fitting.sequencing import guess_assays
from oncofactor.signatures.simulation import simulate_tumours

FOLDER = DATA / "signatures"
TOOLS = {
    "oncofactor": lambda counts, reference: assign_signatures(counts, reference).exposures,
    "oncofactor --flat-prior": lambda counts, reference: (
        assign_signatures(counts, reference, flat_prior=True).exposures
    ),
    **({"SigProfilerAssignment": sigprofiler_assignment} if find_spec("SigProfilerAssignment") else {}),
}


def scores(found, truth):
    """For each tumour: precision + recall + 1 - the scaled Manhattan distance (Jiang, Wu and Rozen 2025)."""
    found, truth = (table.to_numpy(float) for table in found.align(truth.loc[found.index], fill_value=0))
    hits = ((found > 0) & (truth > 0)).sum(axis=1)
    distance = np.abs(found - truth).sum(axis=1) / truth.sum(axis=1)
    return hits / np.maximum((found > 0).sum(axis=1), 1) + hits / (truth > 0).sum(axis=1) + 1 - distance


def cpu_timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def read_table(path):
    return pd.read_csv(FOLDER / path, sep="\t", index_col=0)


def attribution():
    counts = read_catalogue(FOLDER / "attribution/counts.tsv")
    reference = read_signatures(FOLDER / "attribution/signatures.tsv")
    truth, candidates = read_table("attribution/true_exposures.tsv"), read_table("attribution/candidates.tsv")
    catalogue = reference.combine_first(read_signatures(FOLDER / "reference/COSMIC_v3.6_SBS_GRCh37.txt"))
    by_type = [
        (counts[counts.index.str.startswith(f"{cancer}::")], reference.loc[names.split(",")])
        for cancer, names in candidates["candidates"].items()
    ]
    for name, jobs in (
        ("each type's candidates", by_type),
        (f"all {len(catalogue)} signatures", [(counts, catalogue)]),
    ):
        for tool in list(TOOLS)[:2]:
            found, seconds = zip(*(cpu_timed(TOOLS[tool], *job) for job in jobs), strict=True)
            score = np.concatenate([scores(table, truth) for table in found]).mean()
            print(f"{name}, {tool}: score {score:.3f}, {sum(seconds) * 900 / len(counts):.1f} s for 900 tumours")


def cancer_type(cosmic, seed, n_tumours, mutations, clock=1.0, dispersion=0.0):
    """8 to 17 candidates, most of them rare. SBS1 and SBS5 are each in a share `clock` of the tumours."""
    rng = np.random.default_rng(seed)
    names = [*COMMON[:2], *rng.choice(COMMON[2:], rng.integers(6, 16), replace=False)]
    prevalence = [clock, clock, *rng.beta(0.8, 2, len(names) - 2)]
    options = {"mutations": mutations, "burden_spread": 0, "prevalence": prevalence, "dispersion": dispersion}
    return simulate_tumours(cosmic.loc[names], n_tumours, **options, seed=seed)


def simulated():
    cosmic, rows, levels = read_signatures(COSMIC), [], (100, 2000, 50_000)
    settings = {"candidates": (1.0, 16, False), "SBS1, SBS5 in 30%": (0.3, 8, False), "all COSMIC": (1.0, 6, True)}
    for setting, (clock, n_tumours, whole) in settings.items():
        for seed in range(200, 205):
            cohorts = {level: cancer_type(cosmic, seed, n_tumours, level, clock) for level in levels}
            counts, truth = (
                pd.concat(
                    [getattr(cohort, field).add_prefix(f"m{level}_", axis=0) for level, cohort in cohorts.items()]
                )
                for field in ("counts", "exposures")
            )
            for tool, run in TOOLS.items():
                found = run(counts, cosmic if whole else cohorts[100].signatures).loc[counts.index]
                rows.append((setting, tool, *scores(found, truth).reshape(len(levels), -1).mean(axis=1)))
    table = pd.DataFrame(rows, columns=["setting", "tool", *levels])
    print(table.groupby(["setting", "tool"], sort=False).mean().round(2))


def real():
    """Real genomes have no known exposures, but some signatures are known to be absent or present."""
    (genomes, samples), (more, others) = pcawg(reporting=True), genomics_england(reporting=True)
    others = others[::3]
    deficient = samples["chord_status"].map({"HR_deficient": 1.0, "HR_proficient": 0.0})
    for version in ("3.2", "3.6"):
        reference = cosmic_signatures(version)
        for name, tissue in (("no tissue", None), ("with tissue", samples["tissue"])):
            result = assign_signatures(genomes, reference, tissue=tissue)
            present, stated = result.exposures > 0, result.probabilities["SBS3"]
            sbs3 = present["SBS3"].groupby(deficient).agg(["sum", "size", "mean"])
            bins = deficient.groupby(pd.cut(stated, [-1, 0.1, 0.5, 0.9, 1]), observed=False).agg(["mean", "count"])
            print(
                f"PCAWG, COSMIC v{version}, {name}: {present.sum(axis=1).mean():.1f} signatures each; SBS3 in "
                f"{sbs3.at[1, 'mean']:.1%} of {sbs3.at[1, 'size']} deficient and "
                f"{sbs3.at[0, 'mean']:.1%} of {sbs3.at[0, 'size']} proficient; {out_of_place(present, samples)}\n"
                "  deficient at a probability <0.1, <0.5, <0.9, above: "
                + ", ".join(f"{share:.0%} of {n}" for share, n in bins.itertuples(index=False))
            )
        present = assign_signatures(more.loc[others.index], reference).exposures > 0
        print(f"Genomics England, COSMIC v{version}: {out_of_place(present, others)}")


def out_of_place(present, samples):
    foreign = proposed_causes(present.columns)["group"].isin([SUNLIGHT, TOBACCO])
    sheltered = present.loc[~samples["tissue"].isin(["skin", "head", "lung", "liver"]), foreign]
    best_known = sheltered.filter(regex="^SBS(4|7[a-d])$")
    return (
        f"sunlight or tobacco in {sheltered.any(axis=1).mean():.1%} of {len(sheltered):,} sheltered tumours "
        f"(SBS4 or SBS7 in {best_known.any(axis=1).mean():.1%})"
    )


def exomes():
    """TCGA's exomes, with no assay given."""
    counts = read_catalogue(DATA / "tumours/cn/tcga_exome_sbs96.tsv.gz")
    counts = counts[held_out(counts.index) & counts.any(axis=1)]
    lung = read_table("../tumours/cn/tcga_samples.tsv.gz")["cohort"].reindex(counts.index).isin(["LUAD", "LUSC"])
    for version in ("3.2", "3.6"):
        result = assign_signatures(counts, cosmic_signatures(version))
        sunlit = result.exposures.loc[lung, proposed_causes(result.exposures)["group"] == SUNLIGHT].any(axis=1)
        print(
            f"COSMIC v{version}: fitted as {result.headline()['assays']}; SBS1 missing from "
            f"{(result.exposures['SBS1'] == 0).mean():.1%}; sunlight in {sunlit.mean():.1%} of {lung.sum()} in lung"
        )
    for name, table in (("exome", counts[::20]), ("genome", pcawg(reporting=True)[0][::7])):
        alone = [guess_assays(table.loc[[sample]], result.signatures, "genome").item() for sample in table.index]
        print(f"{name}s given one at a time: {np.mean(np.array(alone) == name):.1%} of {len(alone)} are told rightly")


def spiked():
    """The price of caution: how often a signature that is added to a real genome is found."""
    reference, (genomes, samples) = cosmic_signatures("3.6"), pcawg(reporting=True)
    names = np.repeat([f"SBS{n}" for n in "2 4 7a 8 9 10a 11 17b 18 24 30 31 32 35 36 44 45 88".split()], 20)  # noqa: SIM905
    usual = genomes.sum(axis=1).between(1500, 15_000) & ~samples["tissue"].isin(["skin", "head", "lung", "liver"])
    genomes = genomes[usual].sample(len(names), random_state=0)
    for share in (0.05, 0.1, 0.2):
        means = reference.loc[names].to_numpy() * genomes.to_numpy().sum(axis=1, keepdims=True) * share / (1 - share)
        exposures = assign_signatures(genomes + np.random.default_rng(0).poisson(means), reference).exposures
        found = exposures.to_numpy()[np.arange(len(names)), reference.index.get_indexer(names)] > 0
        print(f"as {share:.0%} of the mutations: found in {found.mean():.0%}")


def calibration():
    cosmic = read_signatures(COSMIC)
    for dispersion in (0, 0.02):
        covered, stated, flagged, caught = [], [], [], []
        for seed in range(210, 220):
            counts, signatures, truth = cancer_type(cosmic, seed, 20, 2000, dispersion=dispersion)
            result = assign_signatures(counts, signatures, intervals=True)
            truth = truth.mul(counts.sum(axis=1) / 2000, axis=0)  # Exposures share out the mutations seen.
            inside = (result.intervals.low - 1e-6 <= truth) & (truth <= result.intervals.high + 1e-6)
            covered += list(inside.to_numpy()[result.exposures > 0])
            stated += zip(result.probabilities.to_numpy().ravel(), (truth > 0).to_numpy().ravel(), strict=True)
            flagged += list(result.fit["flag"] == "unexplained")
            for name in signatures.index:
                if (large := truth[name] > 0.3 * 2000).any():
                    caught += list(assign_signatures(counts[large], signatures.drop(name)).fit["flag"] == "unexplained")
        probability, active = np.array(stated).T
        bins = pd.Series(active).groupby(pd.cut(probability, [-1, 0.1, 0.5, 0.9, 1]), observed=True).mean()
        print(
            f"dispersion {dispersion}: intervals cover {np.mean(covered):.0%} of assigned exposures; active at "
            f"probability <0.1, <0.5, <0.9, above: {', '.join(f'{share:.0%}' for share in bins)}; flagged "
            f"{np.mean(flagged):.1%}, and {np.mean(caught):.0%} when a signature of over 30% is not offered"
        )


def synthetic():
    """The published benchmark cohorts, with no k given. Only pancreas and random15 guided the design."""
    totals = np.zeros(3, int)
    for name in ("pancreas", "random15", "kidney_ovary", "random25", "indels"):
        planted = read_signatures(FOLDER / f"synthetic/{name}_signatures.tsv.gz")
        result, seconds = cpu_timed(extract_signatures, read_catalogue(FOLDER / f"synthetic/{name}_counts.tsv.gz"))
        hits = recovered(result.signatures, planted)
        totals += hits, len(planted), result.k - hits
        print(f"{name}: {hits} of {len(planted)} found, {result.k - hits} false, {seconds:.0f} s", flush=True)
    print("in all: {} of {} found, {} false".format(*totals))


def recovery():
    cosmic = read_signatures(COSMIC)
    for mutations, dispersion in ((5000, 0), (500, 0), (5000, 0.02)):
        planted = found = hits = exact = 0
        for k in range(5, 13):
            cohort = planted_cohort(cosmic, k, seed=200 + k, mutations=mutations, dispersion=dispersion)
            result = extract_signatures(cohort.counts)
            planted, found, exact = planted + k, found + result.k, exact + (result.k == k)
            hits += recovered(result.signatures, cohort.signatures)
        print(
            f"{mutations} mutations, dispersion {dispersion}: {hits} of {planted} recovered, {found - hits} false, "
            f"k right in {exact} of 8 cohorts"
        )


def cohorts():
    cosmic = read_signatures(COSMIC)
    breast = extract_signatures(read_catalogue(FOLDER / "layouts/sigprofiler_21BRCA.SBS96.all"))
    print(compare_signatures(breast.signatures, cosmic).matches.round(3).to_string())
    genomes, seconds = cpu_timed(extract_signatures, read_catalogue(PCAWG))
    print(f"PCAWG, no k: {seconds:.0f} s. {genomes}\n{compare_signatures(genomes.signatures, cosmic)}")


def main():
    logging.disable(logging.WARNING)
    every = (attribution, simulated, real, exomes, spiked, calibration, synthetic, recovery, cohorts)
    parts = {part.__name__: part for part in every}
    with execution(threads=1), single_threaded_blas:
        extract_signatures(simulate_tumours(2, 10).counts, 2)
        for name in sys.argv[1:] or parts:
            print(f"\n## {name}", flush=True)
            parts[name]()


if __name__ == "__main__":
    main()
