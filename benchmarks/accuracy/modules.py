"""The quality of modules: `python -m benchmarks.accuracy.modules [PART...] [--first-seed N]`."""

import argparse
import functools
import logging

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from oncofactor.io.omics.annotations import read_annotations
from oncofactor.io.omics.blocks import read_blocks
from oncofactor.modules.estimator import JointNMF
from oncofactor.modules.fit import fit_modules
from oncofactor.modules.rank import rank_modules
from oncofactor.modules.simulation import simulate_modules
from oncofactor.stats.ranks import auroc

CCLE = ("drug_ic50", "mutation", "cnv_amp", "cnv_loss", "expression", "tumour_type")
CCLE_SCALE = {"drug_ic50": "ic50"}
PAPER_ERROR = 62_911
"""The squared error of 2,000 of the paper's updates on CCLE at k = 40."""
PAPER_ERROR_DISTINCT = 62_835
"""The same on `distinct_ccle`; the part `paper` measures it."""

_KNOWN = {
    "melanoma": {("drug_ic50", "PLX4720"), ("mutation", "BRAF"), ("tumour_type", "SKIN")},
    "HER2": {("drug_ic50", "Lapatinib"), ("cnv_amp", "ERBB2")},
    "blood": {("tumour_type", "HAEMATOPOIETIC_AND_LYMPHOID_TISSUE")},
    "endometrium": {("tumour_type", "ENDOMETRIUM")},
}


@functools.cache
def _read(folder, names):
    return read_blocks({name: DATA / folder / f"{name}.tsv.gz" for name in names})


def ccle_blocks():
    return _read("ccle", CCLE)


def cll_blocks():
    blocks = _read("cll", ("drugs", "methylation", "mrna", "mutations"))
    return blocks | {"mutations": blocks["mutations"].drop(columns=["IGHV", "trisomy12"])}


def scaled_ccle():
    """The paper's scaling, written out."""
    blocks = dict(ccle_blocks())
    drugs, genes = blocks["drug_ic50"], blocks["expression"]
    blocks["drug_ic50"] = (drugs.max(axis=None) - drugs) / (drugs.max(axis=None) - drugs.min(axis=None))
    blocks["expression"] = (genes - genes.min()) / (genes.max() - genes.min())
    return pd.concat(blocks, axis=1, names=["block", "feature"]).astype(float)


def distinct_ccle():
    """`scaled_ccle` with one of its 385 identical columns."""
    scaled = scaled_ccle()
    copies = scaled.eq(scaled["expression", "SATB1"], axis=0).sum() == scaled["expression", "SATB1"].count()
    return scaled.loc[:, ~copies | (copies.cumsum() == 1)]


def error_over_papers(product):
    """The squared error on the distinct columns, over that of the paper's updates when fitted to those."""
    distinct = distinct_ccle()
    return np.nansum((product[distinct.columns] - distinct) ** 2) / PAPER_ERROR_DISTINCT


def known_modules(members):
    """Whether each known module is found; the two with a drug must have at most 6 drugs and 3 tissues."""
    found = dict.fromkeys(_KNOWN, False)
    for _, own in members.groupby("module"):
        features, sizes = set(zip(own["block"], own["feature"], strict=True)), own["block"].value_counts()
        specific = sizes.get("drug_ic50", 0) <= 6 and sizes.get("tumour_type", 0) <= 3
        for name, wanted in _KNOWN.items():
            found[name] |= wanted <= features and (bool(specific) or len(wanted) == 1)
    return found


def shuffled(blocks, seed):
    random = np.random.default_rng(seed)

    def shuffle(block):
        values = block.to_numpy(np.float32, copy=True)
        for column in values.T:
            column[column == column] = random.permutation(column[column == column])
        return pd.DataFrame(values, block.index, block.columns)

    return {name: shuffle(block) for name, block in blocks.items()}


def golub_misplaced(seed):
    """How many samples' largest module is not that of their class, at ranks 2 and 3."""
    truth = read_annotations(DATA / "golub" / "samples.tsv")
    for k, column in ((2, "class"), (3, "subtype")):
        scores = fit_modules(_read("golub", ("expression",)), k, scale={"expression": "none"}, seed=seed).sample_factors
        yield int(len(truth) - pd.crosstab(scores.idxmax(axis=1), truth[column]).max(axis=1).sum())


def best_aurocs(scores, *, either_sign=False):
    """The AUROC of the best single factor for IGHV status and for trisomy 12."""
    truth = read_annotations(DATA / "cll" / "samples.tsv", ["IGHV", "trisomy12"])
    for _, status in truth.items():
        known = status.dropna()
        values = np.array([auroc(score[known.index], known == 1) for _, score in scores.items()])
        yield round(float(np.maximum(values, 1 - values).max() if either_sign else values.max()), 3)


def cll_aurocs(seed, **options):
    return list(best_aurocs(fit_modules(cll_blocks(), 10, seed=seed, **options).sample_factors))


def simulation(first):
    for missing in ("cells", "rows"):
        rows = []
        for seed in range(first, first + 20):
            study = simulate_modules(seed, missing=missing)
            rules = ("tested", "zscore", "zscore-module")
            row = {rule: study.f1(fit_modules(study.blocks, 4, membership=rule, seed=seed).members) for rule in rules}
            k = rank_modules(study.blocks, range(2, 9), seed=seed).k
            spare = k == 5 and fit_modules(study.blocks, 5, seed=seed).members["module"].nunique() == 4
            rows.append(row | {"rank 4": k == 4, "rank 5, one empty": spare})
        print(f"Missing {missing}: mean F1 of each rule, and share of 20 seeds with each rank")
        print(pd.DataFrame(rows).mean().round(3).to_string())


def ccle(first):
    rows = {}
    for seed in range(first, first + 10):
        result = fit_modules(ccle_blocks(), 40, scale=CCLE_SCALE, seed=seed)
        product = result.sample_factors @ result.feature_factors.T
        rows[seed] = known_modules(result.members) | {
            "cophenetic": result.cophenetic,
            "members": len(result.members),
            "largest": product.max(axis=None),
            "error/paper": error_over_papers(product),
            "on all columns": np.nansum((product - scaled_ccle()) ** 2) / PAPER_ERROR,
        }
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())
    print(f"Held-out r2, seed {seed}")
    print(result.held_out.pivot(index="block", columns="hidden", values="r2").round(2).to_string())


def paper(first):
    model = JointNMF(40, n_restarts=1, solver="mu").fit(distinct_ccle().to_numpy())
    print(f"The squared error of the paper's updates on the distinct columns: {model.reconstruction_err_**2:,.0f}")


def noise(first):
    for seed, rule in ((first, "tested"), (first + 1, "tested"), (first + 2, "tested"), (first, "zscore")):
        result = fit_modules(shuffled(ccle_blocks(), seed), 40, scale=CCLE_SCALE, membership=rule, seed=seed)
        print(f"Shuffled CCLE, seed {seed}, {rule}: {len(result.members)} members, {result.headline()['verdicts']}")


def golub(first):
    print("Misplaced at ranks 2 and 3:", [tuple(golub_misplaced(seed)) for seed in range(first, first + 10)])


def cll(first):
    print("AUROC for mutated IGHV and trisomy 12:", [cll_aurocs(seed) for seed in range(first, first + 10)])
    for options in ({"overlap": 0}, {"weights": "equal"}, {"scale": {"drugs": "ic50"}}):
        print(f"With {options}:", cll_aurocs(first, **options))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (simulation, ccle, paper, noise, golub, cll)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.disable()
    for name in arguments.parts or parts:
        print(f"\n{name}", flush=True)
        parts[name](arguments.first_seed)
