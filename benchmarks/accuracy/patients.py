"""Quality figures of survival, correlation and knockouts: python -m benchmarks.accuracy.patients"""

import logging

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.harness import DATA
from benchmarks.patients import simulate_assay, simulate_cohort
from oncofactor.biomarkers.knockouts.competition import analyse_competition
from oncofactor.biomarkers.knockouts.dependency import classify_dependencies
from oncofactor.biomarkers.patients.correlation import correlate_genes
from oncofactor.biomarkers.patients.survival import analyse_survival
from oncofactor.io.omics.cohorts import read_clinical, read_expression
from oncofactor.io.omics.knockouts import read_gene_effects

DLBCL = DATA / "dlbcl"
SHUFFLES, GENES_PER_SHUFFLE = 40, 500


def cohort(expression, clinical=None):
    return read_expression(DLBCL / expression), read_clinical(DLBCL / (clinical or expression))


def show(title, table):
    print(f"\n{title}\n{table.to_string(index=False, float_format='{:.7g}'.format)}")


def published_values():
    best = analyse_survival(*cohort("alizadeh2000_maxstat.tsv"), time="time", event="cens", genes="MGE", cut="best")
    show("Alizadeh (maxstat: M 3.1772, cut 0.1860526, p 0.0102)", best.table[["statistic", "cut", "p"]])
    reddy = cohort("reddy2017_survival_myc_bcl2_bcl6.tsv")
    table = analyse_survival(*reddy, time="os_years", event="os_event", genes="MYC,BCL2,BCL6").table
    show("Reddy (MYC 0.0222, BCL2 0.0200, BCL6 0.736)", table[["gene", "p"]])
    expression, clinical = cohort("tcga_dlbc_expression.tsv.gz", "tcga_dlbc_survival.tsv")
    show(
        "TCGA-DLBC (0.649)",
        analyse_survival(expression, clinical, time="OS.time", event="OS", genes="COPS5").table[["gene", "p"]],
    )
    options = {"clinical": clinical, "where": {"in_toil_recompute": 1}, "methods": "pearson"}
    table = correlate_genes(expression, "COPS5", "MYC,TP53,BCL6,STAT3", **options).table
    show("TCGA-DLBC correlations", table[["partner", "n", "r", "q"]].round(2))


def shuffled_outcomes():
    """Each shuffle tests other genes, with another seed."""
    random = np.random.default_rng(0)
    counts, clinical = simulate_cohort(20_000, 200)
    simulated = clinical.reset_index()
    cohorts = {
        "GSE10846": (
            *cohort("gse10846_expression_3833_probes.tsv.gz", "gse10846_survival.tsv"),
            "os_years",
            "os_event",
        ),
        "TCGA-DLBC": (*cohort("tcga_dlbc_expression.tsv.gz", "tcga_dlbc_survival.tsv"), "OS.time", "OS"),
        "tied counts and times": (counts.round(), simulated.assign(time=simulated["time"] // 365), "time", "event"),
        "20% missing": (counts.mask(random.random(counts.shape) < 0.2), simulated, "time", "event"),
    }
    rows = []
    for name, (expression, clinical, time, event) in cohorts.items():
        for cut in ("best", "median"):
            tables = []
            for seed in range(SHUFFLES):
                shuffled = clinical[[time, event]].set_axis(random.permutation(clinical["sample"]))
                genes = expression.sample(GENES_PER_SHUFFLE, random_state=seed)
                tables.append(analyse_survival(genes, shuffled, time=time, event=event, cut=cut, seed=seed).tested())
            table = pd.concat(tables)
            row = {"cohort": name, "cut": cut, "tests": len(table)}
            row |= {f"p<={level}": (table["p"] <= level).mean() for level in (0.05, 0.01, 0.001)}
            row["uncorrected"] = (2 * stats.norm.sf(table["statistic"]) <= 0.05).mean()
            row["cox_p<=0.05"] = (table["cox_p"] <= 0.05).mean()
            row["shuffles with a q<0.05"] = sum(each["q"].min() < 0.05 for each in tables)
            row["with a cox_q<0.05"] = sum(each["cox_q"].min() < 0.05 for each in tables)
            rows.append(row)
    show(f"Share rejected over {SHUFFLES} shuffles of the outcome", pd.DataFrame(rows).round(4))


def counted_assay(guides, controls, drift, cells):
    """1,000 assays of a guide with effect -0.1, with that many cultures, each read from that many cells."""
    assay = simulate_assay({"NT": 0, "sgG": -0.1}, 1000, max(guides, controls), drift=drift)
    assay = assay[assay["replicate"] <= np.where(assay["guide"] == "NT", controls, guides)]
    return assay.assign(fraction=np.random.default_rng(1).binomial(cells, assay["fraction"]) / cells)


def assays():
    rows = []
    for cultures in ((3, 3), (2, 2), (2, 6), (1, 3), (3, 1), (1, 2), (1, 1)):
        rows.append({"guide, control": cultures})
        for drift, cells in ((0.0, 10**6), (0.01, 10**6), (0.0, 500)):
            table = analyse_competition(counted_assay(*cultures, drift, cells)).table.query("call != 'untested'")
            covered = (table["effect_low"] < -0.1) & (table["effect_high"] > -0.1)
            rows[-1][f"drift {drift}, {cells} cells"] = covered.mean()
    show("Coverage in simulated competition assays", pd.DataFrame(rows).round(3))


def knockouts():
    release, columns = DATA / "ccle/depmap_24Q4", ["gene", "call", "selective_for", "mean_effect", "share_dependent"]
    effects, models = read_gene_effects(release / "CRISPRGeneEffect.csv.gz"), read_clinical(release / "Model.csv.gz")
    table = classify_dependencies(effects, models).table.query("gene in ['BCL6', 'SF3B1', 'U2AF1']")
    show("DepMap 24Q4", table[[*columns, "lineage_effect", "other_effect", "q"]])
    summary = read_gene_effects(DATA / "ccle/crispr_gene_summary.tsv.gz")
    show("Summary for each gene", classify_dependencies(summary, genes="COPS5,SF3B1,U2AF1").table[columns])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    published_values()
    shuffled_outcomes()
    assays()
    knockouts()
