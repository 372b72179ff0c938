"""Learn the tables in signatures/fitting/learnt from public genomes: `python -m benchmarks.learn_priors`.

Half of PCAWG's donors and of the Genomics England genomes take no part; benchmarks.accuracy.fitting reports on those.
The patterns of misfit are the principal components of what small, plausible sets of signatures leave over. Each round
then assigns signatures, leaving out those that a tumour is known not to have, and counts what each tissue was given.
"""

import hashlib

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import entr, expit, logit

from benchmarks.harness import DATA
from oncofactor.io.signatures.catalogues import read_catalogue, read_signatures
from oncofactor.signatures.fitting.causes import (
    ARTEFACT,
    MISMATCH_REPAIR,
    PROOFREADING,
    SUNLIGHT,
    THERAPY,
    TOBACCO,
    proposed_causes,
)
from oncofactor.signatures.fitting.priors import (
    BARE,
    EARLY,
    HYPERMUTATORS,
    KINDS,
    LATE,
    LEARNT,
    LEAST_SHARE,
    prior_by_name,
)
from oncofactor.signatures.fitting.tissues import TISSUES, find_tissue
from oncofactor.solvers.counts.exposures import fit_exposures
from oncofactor.solvers.counts.selection import SetPrior, select_signatures

SEED = 16
ROUNDS = 2
PATTERNS = 24
MOST_PER_TISSUE = 100
HYPERMUTATED = 15_000
# A tissue's prevalences are drawn towards those of all tissues as if by this many tumours.
SHRINKAGE, HR_SHRINKAGE = 3, 20
# The least usual share of a wholly flat signature; of one that PCAWG seldom or never gave; and the most for any.
LEAST_IF_FLAT, LEAST_IF_RARE, MOST_LEAST = 0.3, 0.5, 0.4
# Prevalences are counted with the misfit this much larger, or each round would raise those that soak it up.
CAUTION = 1.5
CLEAR_SHARE, LEAST_INDEL_SHARE = 0.2, 0.1
COMMON_INDELS = ["ID1", "ID2", "ID3", "ID4", "ID5", "ID6", "ID7", "ID8", "ID9", "ID13"]
CLOCKS = ("SBS1", "SBS5", "SBS40", "SBS40a")
SMOKED = ("lung", "head", "liver", "bladder")
SELDOM_HR_DEFICIENT = ("brain", "colorectal", "kidney", "lymphoid", "myeloid", "skin", "thyroid", "neuroendocrine")
START = {"SBS1": 0.95, "SBS5": 0.95, "ID1": 0.9, "ID2": 0.9}
START |= dict.fromkeys(["SBS2", "SBS3", "SBS4", "SBS7a", "SBS7b", "SBS13", "SBS18", "SBS40", "SBS40a"], 0.3)


def held_out(names):
    """The half of the donors that is kept for reporting."""
    return np.array([hashlib.sha256(f"{SEED}:{name}".encode()).digest()[0] % 2 == 1 for name in names])


def cosmic(version, kind="SBS"):
    return read_signatures(DATA / f"signatures/reference/COSMIC_v{version}_{kind}_GRCh37.txt")


def pcawg(kind="sbs96", *, reporting=False):
    """Counts, and a table with `tissue` and `chord_status`, of one half of the donors."""
    samples = pd.read_csv(DATA / "signatures/wgs/pcawg_samples.tsv", sep="\t", index_col=0)
    samples = samples[held_out(samples["donor"]) == reporting]
    counts = read_catalogue(DATA / f"signatures/wgs/pcawg_{kind}.tsv.gz").loc[samples.index]
    return counts, samples.assign(tissue=samples["cancer_type"].map(find_tissue))


def published_exposures():
    table = pd.read_csv(DATA / "signatures/wgs/pcawg_published_exposures.tsv.gz", sep="\t", index_col=0)
    return table.filter(like="SBS")


def genomics_england(*, reporting=False):
    """Counts, and a table with `tissue`, of one half of the genomes."""
    samples = pd.read_csv(DATA / "tumours/cohorts/genomics_england_samples.tsv.gz", sep="\t", index_col=0)
    samples = samples[held_out(samples.index) == reporting]
    counts = read_catalogue(DATA / "tumours/cohorts/genomics_england_sbs96.tsv.gz").loc[samples.index]
    return counts, samples.assign(tissue=samples["organ"].map(find_tissue))


def known_absent(names, samples, totals):
    """Samples by signatures: those that tissue, CHORD's call or the number of mutations rule out."""
    groups, tissue = proposed_causes(names)["group"].to_numpy(), samples["tissue"]
    chord = samples["chord_status"]
    rules = [
        (groups == SUNLIGHT, ~tissue.isin(["skin", "head"])),
        ((groups == TOBACCO) & names.str.startswith("SBS"), ~tissue.isin(SMOKED)),
        (names.isin(["SBS92", "SBS100", "SBS109"]), tissue == "liver"),
        (names.isin(["SBS100", "SBS109"]), tissue == "bladder"),
        (np.isin(groups, [MISMATCH_REPAIR, PROOFREADING]) & names.str.startswith("SBS"), totals < HYPERMUTATED),
        (np.isin(groups, [ARTEFACT, THERAPY]), totals >= 0),
        (names.isin(["SBS3", "ID6"]), (chord == "HR_proficient") | (chord.isna() & tissue.isin(SELDOM_HR_DEFICIENT))),
    ]
    return np.any([np.outer(where, which) for which, where in rules], axis=0)


def assign(counts, samples, reference, table, patterns):
    """Exposures and probabilities, samples by signatures, with nothing that is known to be absent."""
    absent = known_absent(reference.index, samples, counts.sum(axis=1))
    prevalence, weights, least, _ = prior_by_name(reference.index, samples["tissue"], table)
    exposures, probabilities = np.zeros((2, *absent.shape))
    for ruled_out in np.unique(absent, axis=0):
        rows, kept = (absent == ruled_out).all(axis=1), ~ruled_out
        prior = SetPrior(prevalence[:, kept], weights[rows], least[kept])
        found = select_signatures(counts[reference.columns][rows], reference[kept], prior, patterns)
        exposures[np.ix_(rows, kept)], probabilities[np.ix_(rows, kept)] = found.exposures, found.probabilities
    return (pd.DataFrame(values, counts.index, reference.index) for values in (exposures, probabilities))


def prevalence_of(probabilities, kinds):
    """Kinds by signatures."""
    groups = probabilities.groupby(kinds)
    overall = groups.mean().reindex(TISSUES).median()
    table = (groups.sum() + SHRINKAGE * overall).div(groups.size() + SHRINKAGE, axis=0)
    return table.reindex(KINDS).fillna(overall)


def kinds_of(exposures, tissues):
    """Each tumour's tissue, or the failed repair that makes a quarter of its substitutions."""
    shares = exposures.T.groupby(proposed_causes(exposures.columns)["group"]).sum() / exposures.sum(axis=1)
    for kind in HYPERMUTATORS:
        tissues = tissues.mask(shares.loc[kind] > 0.25, kind)
    return tissues


def patterns_of(counts, means, fewest=2000):
    """The leading components of the relative residuals, beyond what each channel does alone."""
    enough = counts.sum(axis=1) >= fewest
    residuals = np.log((counts[enough] + 5) / (means[enough] + 5))
    sizes = (residuals**2).sum(axis=1)
    residuals *= np.sqrt(np.minimum(np.quantile(sizes, 0.9) / sizes, 1))[:, None]
    variances, directions = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    excess = variances[::-1][:PATTERNS] - np.median(variances)
    directions = directions[:, ::-1][:, :PATTERNS].T
    return np.sqrt(excess)[:, None] * directions * np.sign(directions[:, :1])


def plausible_exposures(counts, samples, reference):
    """Each genome fitted with the signatures that PCAWG gave it and the clock-like ones, less those known absent.

    These sets are small and suit the tissue. Sets of our own choosing would soak up the misfit that is sought.
    """
    published = published_exposures()
    then = [name if name in published else name.rstrip("abc") for name in reference.index]
    allowed = (published.loc[samples.index].reindex(columns=then, fill_value=0) > 0).set_axis(reference.index, axis=1)
    foreign = proposed_causes(reference.index)["group"].isin([SUNLIGHT, TOBACCO]) | (reference.index == "SBS3")
    allowed &= ~(known_absent(reference.index, samples, counts.sum(axis=1)) & foreign.to_numpy())
    allowed.loc[samples["tissue"] != "kidney", reference.index.isin(["SBS40b", "SBS40c"])] = False
    allowed.loc[:, reference.index.isin(CLOCKS)] = True
    allowed["SBS3"] |= samples["chord_status"] == "HR_deficient"
    fit = fit_exposures(counts, reference[counts.columns], allowed=allowed)
    return pd.DataFrame(fit.exposures, counts.index, reference.index)


def least_shares_of(exposures, reference):
    """The lower quartile of a signature's shares or, if that is more, a share that grows with its flatness."""
    shares = exposures.div(exposures.sum(axis=1), axis=0).where(exposures > 0)
    quartiles = shares.quantile(0.25).where(shares.count() >= 10)
    flatness = np.exp(entr(reference).sum(axis=1)) / reference.shape[1]
    least = np.fmax(quartiles, flatness * np.where(quartiles.isna(), LEAST_IF_RARE, LEAST_IF_FLAT)).clip(
        upper=MOST_LEAST
    )
    return least.mask(reference.index.str.rstrip("abc").isin(CLOCKS), 0)


def calibrate_sbs3(table, counts, samples, reference, patterns):
    """Give SBS3 each tissue's odds of HR deficiency, scaled so that its probabilities add up to CHORD's calls."""
    called = samples[samples["chord_status"].isin(["HR_deficient", "HR_proficient"])]
    deficient = called["chord_status"] == "HR_deficient"
    by_tissue = deficient.groupby(called["tissue"]).agg(["sum", "size"]).reindex(TISSUES, fill_value=0)
    rates = (by_tissue["sum"] + HR_SHRINKAGE * deficient.mean()) / (by_tissue["size"] + HR_SHRINKAGE)
    table.loc["SBS3", rates.index] = rates
    prior = prior_by_name(reference.index, table=table)
    found = select_signatures(counts.loc[called.index], reference[counts.columns], prior, patterns)
    log_odds = logit(found.probabilities[:, reference.index.get_loc("SBS3")].clip(1e-4, 1 - 1e-4))
    shift = brentq(lambda shift: expit(log_odds + shift).sum() - deficient.sum(), -5, 5)
    table.loc["SBS3", rates.index] = expit(logit(rates) + shift)


def learn_table(counts, samples, reference, least_shares=0.0, patterns=None, kinds=None):
    """Signatures by kinds, with the least shares; and each tumour's kind, unless it is given."""
    table = pd.DataFrame({kind: [START.get(name, 0.01) for name in reference.index] for kind in KINDS}, reference.index)
    table[LEAST_SHARE] = least_shares
    for _ in range(ROUNDS):
        exposures, probabilities = assign(counts, samples, reference, table, patterns)
        if patterns is None:  # With nothing else to take the misfit, small shares would raise the prevalences.
            probabilities *= exposures.ge(CLEAR_SHARE * exposures.sum(axis=1), axis=0)
        found = kinds_of(exposures, samples["tissue"]) if kinds is None else kinds
        table[KINDS] = prevalence_of(probabilities, found).T
    return table, found


def learn_indels(samples, kinds):
    """Write the patterns that the commonest indel signatures leave over, and return the table for all of them."""
    reference = cosmic("3.6", "ID")
    counts = pcawg("id83")[0][reference.columns].loc[lambda table: table.sum(axis=1) >= 10]
    samples, common = samples.loc[counts.index], reference.loc[COMMON_INDELS]
    allowed = ~known_absent(common.index, samples, counts.sum(axis=1))
    means = fit_exposures(counts, common, allowed=allowed).exposures @ common.to_numpy()
    patterns = pd.DataFrame(patterns_of(counts.to_numpy(), means, fewest=300), columns=counts.columns)
    write_patterns({BARE: patterns}, "misfit_id83")
    return learn_table(
        counts, samples, reference, LEAST_INDEL_SHARE * ~reference.index.isin(list(START)), patterns, kinds
    )[0]


def write_patterns(frames, name):
    pd.concat(frames, names=["edition", "pattern"]).to_csv(LEARNT / f"{name}.tsv", sep="\t", float_format="%.3f")


def main():
    (counts, samples), (more, others) = pcawg(), genomics_england()
    others = others.sample(frac=1, random_state=SEED).groupby("tissue").head(MOST_PER_TISSUE)
    both = pd.concat([counts, more.loc[others.index]]), pd.concat([samples, others])
    references = {EARLY: cosmic("3.2"), LATE: cosmic("3.6"), BARE: cosmic("3.2").drop("SBS40")}
    tables, patterns, means = {}, {}, []
    for edition, reference in references.items():
        exposures = plausible_exposures(counts, samples, reference)
        means.append(exposures @ reference[counts.columns])
        patterns[edition] = patterns_of(np.vstack([counts] * len(means)), np.vstack(means))
        if edition != BARE:
            least = least_shares_of(exposures, reference)
            tables[edition], kinds = learn_table(*both, reference, least, CAUTION * patterns[edition])
            calibrate_sbs3(tables[edition], counts, samples, reference, patterns[edition])
    doublets = pcawg("dbs78")[0].loc[lambda table: table.sum(axis=1) >= 10]
    table, _ = learn_table(doublets, samples.loc[doublets.index], cosmic("3.6", "DBS"), kinds=kinds)
    tables[LATE] = pd.concat([tables[LATE], table, learn_indels(samples, kinds)])
    pd.concat(tables, names=["edition"]).to_csv(LEARNT / "prevalence.tsv", sep="\t", float_format="%.4f")
    frames = {edition: pd.DataFrame(values, columns=counts.columns) for edition, values in patterns.items()}
    write_patterns(frames, "misfit_sbs96")


if __name__ == "__main__":
    main()
