"""Learn the tables in signatures/fitting/learnt from public genomes: `python -m benchmarks.learn_priors`.

Only the cohorts' learning halves take part; benchmarks.accuracy.assignment reports on the others. The patterns of
misfit come first. Each round then assigns signatures, leaving out those that a tumour is known not to have, and counts
what each tissue was given. The calibration comes next, and the cut for SBS3 last.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from benchmarks.learn_priors.cohorts import (
    SEED,
    breast560,
    copy_numbers,
    cosmic,
    genomics_england,
    hr_deficiency,
    pcawg,
    rearrangements,
)
from benchmarks.learn_priors.misfit import (
    CLOCKS,
    clear_patterns,
    labelled_findings,
    learn_calibration,
    patterns_of,
    plausible_exposures,
    weigh_possible,
)
from oncofactor.signatures.fitting.assign import assign_signatures
from oncofactor.signatures.fitting.causes import proposed_causes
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
from oncofactor.signatures.fitting.tissues import TISSUES
from oncofactor.solvers.counts.search import weigh_signatures
from oncofactor.solvers.counts.selection import flatness_of

ROUNDS = 2
MOST_PER_TISSUE = 100
# A tissue's prevalences are drawn towards those of all tissues as if by this many tumours.
SHRINKAGE, HR_SHRINKAGE = 3, 20
# The least usual share of a wholly flat signature; of one that PCAWG seldom or never gave; and the most for any.
LEAST_IF_FLAT, LEAST_IF_RARE, MOST_LEAST = 0.3, 0.5, 0.4
# Prevalences are counted with the misfit this much larger, or each round would raise those that soak it up.
CAUTION = 1.5
# The least usual share of a doublet or indel signature.
LEAST_OTHER_SHARE = 0.1
# SBS3 is assigned from the probability that this share of the HR-proficient reach. New donors reach it more often.
FALSE_SBS3 = 0.02
START = {"SBS1": 0.95, "SBS5": 0.95, "ID1": 0.9, "ID2": 0.9}
START |= dict.fromkeys(["SBS2", "SBS3", "SBS4", "SBS7a", "SBS7b", "SBS13", "SBS18", "SBS40", "SBS40a"], 0.3)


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


def least_shares_of(exposures, reference):
    """The lower quartile of a signature's shares or, if that is more, a share that grows with its flatness."""
    shares = exposures.div(exposures.sum(axis=1), axis=0).where(exposures > 0)
    quartiles = shares.quantile(0.25).where(shares.count() >= 10)
    flatness = flatness_of(reference.to_numpy())
    least = np.fmax(quartiles, flatness * np.where(quartiles.isna(), LEAST_IF_RARE, LEAST_IF_FLAT)).clip(
        upper=MOST_LEAST
    )
    return least.mask(reference.index.str.rstrip("abc").isin(CLOCKS), 0)


def scale_sbs3(table, counts, samples, reference, patterns):
    """Give SBS3 each tissue's odds of HR deficiency, scaled so that its probabilities add up to CHORD's calls."""
    deficient = hr_deficiency(samples).dropna()
    called = samples.loc[deficient.index]
    by_tissue = deficient.groupby(called["tissue"]).agg(["sum", "size"]).reindex(TISSUES, fill_value=0)
    rates = (by_tissue["sum"] + HR_SHRINKAGE * deficient.mean()) / (by_tissue["size"] + HR_SHRINKAGE)
    table.loc["SBS3", rates.index] = rates
    prior = prior_by_name(reference.index, table=table)
    found = weigh_signatures(counts.loc[called.index], reference[counts.columns], prior, patterns)
    log_odds = logit(found.probabilities[:, reference.index.get_loc("SBS3")].clip(1e-4, 1 - 1e-4))
    shift = brentq(lambda shift: expit(log_odds + shift).sum() - deficient.sum(), -5, 5)
    table.loc["SBS3", rates.index] = expit(logit(rates) + shift)


def learn_table(counts, samples, reference, least_shares, patterns, kinds=None):
    """Signatures by kinds, with the least shares; and each tumour's kind, unless it is given."""
    table = pd.DataFrame({kind: [START.get(name, 0.01) for name in reference.index] for kind in KINDS}, reference.index)
    table[LEAST_SHARE] = least_shares
    for _ in range(ROUNDS):
        prior = prior_by_name(reference.index, samples["tissue"], table)
        exposures, probabilities = weigh_possible(counts, samples, reference, prior, CAUTION * patterns)
        found = kinds_of(exposures, samples["tissue"]) if kinds is None else kinds
        table[KINDS] = prevalence_of(probabilities, found).T
    return table, found


def editions():
    return {EARLY: cosmic("3.2"), LATE: cosmic("3.6"), BARE: cosmic("3.2").drop("SBS40")}


def learn_substitutions():
    """The tables and patterns of each edition, the calibration, and each tumour's kind."""
    (counts, samples), (more, others), breast = pcawg(), genomics_england(), breast560()
    others = others.sample(frac=1, random_state=SEED).groupby("tissue").head(MOST_PER_TISSUE)
    both = pd.concat([counts, more.loc[others.index]]), pd.concat([samples, others])
    labelled = [pd.concat(parts) for parts in zip(both, breast, strict=True)]
    tables, patterns, means, findings = {}, {}, [], []
    for edition, reference in editions().items():
        exposures = plausible_exposures(counts, samples, reference)
        means.append(exposures @ reference[counts.columns])
        patterns[edition] = patterns_of(pd.concat([counts] * len(means)), pd.concat(means), fewest=2000)
        if edition != BARE:
            least = least_shares_of(exposures, reference)
            tables[edition], kinds = learn_table(*both, reference, least, patterns[edition])
            scale_sbs3(tables[edition], counts, samples, reference, patterns[edition])
            prior = prior_by_name(reference.index, table=tables[edition])
            findings.append(labelled_findings(*labelled, reference, prior, patterns[edition]))
    return tables, patterns, learn_calibration(pd.concat(findings)), kinds


def learn_cut(reference):
    """From the tables as they were just written."""
    counts, samples = pcawg()
    found = assign_signatures(counts[hr_deficiency(samples) == 0], reference, assay="genome")
    return found.probabilities[["SBS3"]].quantile(1 - FALSE_SBS3).clip(upper=0.5).to_frame("cut")


def write(frames, name, levels, digits):
    pd.concat(frames, names=levels).to_csv(LEARNT / f"{name}.tsv", sep="\t", float_format=f"%.{digits}f")


def main():
    tables, substitutions, calibration, kinds = learn_substitutions()
    patterns = {"sbs96": substitutions}
    for name, kind, fewest in (("dbs78", "DBS", 60), ("id83", "ID", 300)):
        (counts, samples), reference = pcawg(name), cosmic("3.6", kind)
        patterns[name] = {BARE: clear_patterns(counts, samples, reference, fewest)}
        enough, least = counts.sum(axis=1) >= 10, LEAST_OTHER_SHARE * ~reference.index.isin(list(START))
        table, _ = learn_table(counts[enough], samples[enough], reference, least, patterns[name][BARE], kinds)
        tables[LATE] = pd.concat([tables[LATE], table])
    for name, cohort in (("cn48", copy_numbers()), ("sv32", rearrangements())):
        patterns[name] = {BARE: clear_patterns(*cohort, fewest=60)}
    write(tables, "prevalence", ["edition"], 4)
    for name, frames in patterns.items():
        write(frames, f"misfit_{name}", ["edition", "pattern"], 3)
    pd.DataFrame([calibration]).to_csv(LEARNT / "calibration.tsv", sep="\t", float_format="%.3f", index=False)
    write({name: learn_cut(reference) for name, reference in editions().items()}, "cuts", ["edition", "signature"], 2)


if __name__ == "__main__":
    main()
