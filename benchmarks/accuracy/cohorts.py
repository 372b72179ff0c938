"""Modules on patients' cohorts: `python -m benchmarks.accuracy.cohorts [PART...] [--half design|held-out]`.

The rules and constants were chosen on the `DESIGN` cohorts, BeatAML, CCLE, the whole CLL study, expos and vdxs. The
solver was made steady against one empty cell on cll, gbm and uvm as well.
"""

import argparse
import functools
import logging

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.accuracy.modules import cll_blocks
from benchmarks.harness import DATA
from oncofactor.errors import InputError
from oncofactor.io.omics.annotations import read_annotations
from oncofactor.io.omics.blocks import BlockOptions, read_blocks
from oncofactor.modules.encoding import most_variable
from oncofactor.modules.fit import fit_modules
from oncofactor.modules.moments import correlate_columns
from oncofactor.modules.project import project_samples
from oncofactor.modules.rank import rank_modules

DESIGN = ("acc", "brca", "crc", "kirc", "luad", "skcm", "ucec")
HELD_OUT = ("blca", "cll", "gbm", "lgg", "paad", "stad", "uvm")
HALVES = {"design": DESIGN, "held-out": HELD_OUT}
PUBLISHED = DATA / "patients" / "as_published"
MEK_INHIBITORS = ("Trametinib", "Selumetinib", "CI-1040")


@functools.cache
def cohort(name):
    return read_blocks(sorted((DATA / "patients" / "subtypes" / name).glob("*.tsv.gz")))


@functools.cache
def beataml(response="auc"):
    return read_blocks({"drugs": PUBLISHED / "beataml" / f"{response}.tsv.gz"}) | read_blocks(
        [PUBLISHED / "beataml" / "mutations.tsv.gz"]
    )


@functools.cache
def arrays(name):
    return read_blocks({"expression": PUBLISHED / "breast_arrays" / f"{name}_expression.tsv.gz"})["expression"]


def is_linked(members, block):
    """Whether any module lists `block` together with another."""
    return any(block in own and len(own) > 1 for own in members.groupby("module")["block"].agg(set))


def permuted_fits(blocks, count, seed, **options):
    """Of `count` fits, each with one block's samples permuted in turn, how many link that block to another."""
    linked = 0
    for number in range(count):
        name = list(blocks)[number % len(blocks)]
        order = np.random.default_rng([seed, number]).permutation(len(blocks[name]))
        mixed = blocks | {name: blocks[name].iloc[order].set_axis(blocks[name].index)}
        linked += is_linked(fit_modules(mixed, 10, seed=seed + number, **options).members, name)
    return linked


def aml_pairs(members):
    """Whether FLT3-ITD goes with sorafenib, and NRAS with a MEK inhibitor."""
    modules = members.groupby("module")["feature"].agg(set)
    return (
        any({"FLT3_ITD", "Sorafenib"} <= own for own in modules),
        any("NRAS" in own and any(name.startswith(MEK_INHIBITORS) for name in own) for own in modules),
    )


def least_correlation(first, second):
    """Between the scores of two fits, with their modules paired."""
    r = correlate_columns(first.to_numpy(), second.loc[first.index].to_numpy()).r
    return float(r[linear_sum_assignment(r, maximize=True)][first.std() > 0].min())


def links(names, seed):
    studies = {name: (cohort(name), {}) for name in names if len(cohort(name)) > 1}
    if "acc" in names:
        studies |= {"BeatAML": (beataml(), {"scale": {"drugs": "ic50"}}), "CLL study": (cll_blocks(), {})}
        for response, k in (("auc", 10), ("auc", None), ("ic50", 10)):
            fits = [fit_modules(beataml(response), k, scale={"drugs": "ic50"}, seed=seed + n) for n in range(5)]
            found = np.sum([aml_pairs(fit.members) for fit in fits], axis=0)
            print(
                f"BeatAML {response}, k = {k}: FLT3-ITD with sorafenib in {found[0]} of 5, NRAS with MEK in {found[1]}"
            )
    for name, (blocks, options) in studies.items():
        real = fit_modules(blocks, 10, seed=seed, **options).members.groupby("module")["block"].nunique()
        count = permuted_fits(blocks, 20, seed, **options)
        print(f"{name}: {count} of 20 permuted fits link; unpermuted, {(real > 1).sum()} of {len(real)} modules do")


def flaws(names, seed):
    random = np.random.default_rng(seed)
    studies = {name: cohort(name) for name in names}
    studies |= {name: {"expression": arrays(name)} for name in (("vdxs", "expos") if "acc" in names else ("nkis",))}
    for name, blocks in studies.items():
        block = max(blocks, key=lambda each: blocks[each].shape[1] * (blocks[each].max(axis=None) > 1))
        clean, table = fit_modules(blocks, 10, seed=seed).sample_factors, blocks[block]
        row, column = (random.integers(size) for size in table.shape)
        changes = {
            "empty cell": (column, np.nan),
            "code": (column, -999),
            "unlogged": (slice(None), 2 ** table.iloc[row]),
        }
        found = {}
        for flaw, (cells, value) in changes.items():
            flawed = table.copy()
            flawed.iloc[row, cells] = value
            try:
                scores = fit_modules(blocks | {block: flawed}, 10, seed=seed).sample_factors
                found[flaw] = round(least_correlation(clean, scores), 3)
            except InputError as error:
                found[flaw] = "refused by name" if table.index[row] in str(error) else "refused"
        print(name, found)


def counts(names, seed):
    if "crc" not in names:
        return
    file = {"expression": PUBLISHED / "crc_counts" / "counts.tsv.gz"}
    raw = read_blocks(file)["expression"]
    subtype = read_annotations(PUBLISHED / "crc_counts" / "samples.tsv.gz", ["CMS.Syn"]).iloc[:, 0].dropna()
    logs = np.log2(raw.div(raw.sum(axis=1), axis=0) * 1e6 + 1)
    inputs = {
        "counts": {"expression": raw},
        "log-CPM": {"expression": logs},
        "counts, top 1,500": read_blocks(file, BlockOptions(top=1500)),
        "log-CPM, top 1,500": {"expression": most_variable(logs, 1500)},
    }
    for label, blocks in inputs.items():
        scores = fit_modules(blocks, 6, seed=seed).sample_factors.loc[subtype.index]
        folds = RepeatedStratifiedKFold(n_repeats=4, random_state=seed)
        accuracy = cross_val_score(make_pipeline(StandardScaler(), LogisticRegression()), scores, subtype, cv=folds)
        print(f"CMS from {label}: {accuracy.mean():.3f}")


def ranks(names, seed):
    for name in names:
        chosen = {top: rank_modules(cohort(name), range(2, top + 1), seed=seed).k for top in (8, 12)}
        fit = fit_modules(cohort(name), seed=seed)
        dead = [int((~fit_modules(cohort(name), k, seed=seed).feature_factors.any()).sum()) for k in {*chosen.values()}]
        verdicts = fit.quality["verdict"].value_counts().to_dict()
        print(f"{name}: k by top of range {chosen}, with no k {fit.k}; dead {sum(dead)}; {verdicts}")


def shares(projection):
    """Each module's share of the samples: as members, and as the module in which they are furthest above its mean."""
    model, scores = projection.model, projection.sample_factors
    leading = (scores - model.score_means).idxmax(axis=1)
    counted = (
        each.value_counts().reindex(model.modules, fill_value=0)
        for each in (projection.sample_members["module"], leading)
    )
    return np.array(list(counted)) / len(scores)


def platforms(names, seed):
    expos, other = arrays("expos"), "vdxs" if "acc" in names else "nkis"
    er = read_annotations(PUBLISHED / "breast_arrays" / "expos_clinical.tsv.gz", ["er"])["er"]
    for k in (3, 5, 10):
        fit = fit_modules({"expression": expos}, k, seed=seed)
        new = arrays(other)[arrays(other).columns.intersection(expos.columns)]
        z = ((new - new.mean()) / new.std() * expos.std() + expos.mean())[new.columns]
        ours = project_samples(fit.model, {"expression": arrays(other)})
        gap = np.abs(shares(ours) - shares(project_samples(fit.model, {"expression": z}, platform="keep"))).max()
        negative = er.index[er == 0]
        before = fit.sample_members[fit.sample_members["sample"].isin(negative)]
        after = project_samples(fit.model, {"expression": expos.loc[negative]}).sample_members
        kept = len(before.merge(after, on=["module", "sample"])) / len(before)
        poor = ours.headline()["samples_with_poor_fit"]
        print(f"k = {k}: {other} within {100 * gap:.1f} points ({poor} poor fits); ER-negative keep {kept:.1%}")
    for name in names:
        samples = read_annotations(DATA / "patients" / "subtypes" / name / "samples.tsv")
        if "subtype" in samples:
            model = fit_modules(cohort(name), 5, seed=seed).model
            groups = [own.index for _, own in samples.groupby("subtype") if len(own) >= 10]
            parts = ({block: table.loc[ids] for block, table in cohort(name).items()} for ids in groups)
            shifts = pd.concat([project_samples(model, part).shifts for part in parts])
            print(
                f"{name}: {shifts['corrected'].sum()} of {len(shifts)} blocks of one subtype are taken for a platform"
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (links, flaws, counts, ranks, platforms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--half", choices=list(HALVES))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.disable()
    for half in [arguments.half] if arguments.half else HALVES:
        for part in arguments.parts or parts:
            print(f"\n{part}, {half}", flush=True)
            parts[part](HALVES[half], arguments.seed)
