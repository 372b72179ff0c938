"""The quality of subtypes and predictions: `python -m benchmarks.accuracy.outcomes [PART...] [--half H] [--seed N]`.

The design was chosen on the half called `design`. The half called `held` was run only to report it.
"""

import argparse
import logging

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import DATA
from oncofactor.modules.outcomes.predict import predict_outcomes
from oncofactor.modules.outcomes.simulation import simulate_patients
from oncofactor.modules.outcomes.train import train_modules
from oncofactor.modules.subtypes.find import find_subtypes
from oncofactor.stats.accuracy import concordance

PATIENTS = DATA / "patients"
COHORTS = {
    "design": ("acc", "cll", "kirc", "stad", "blca", "gbm", "skcm"),
    "held": ("brca", "crc", "lgg", "ucec", "luad", "paad", "uvm"),
}
TASKS = {
    "design": ("brca_diablo", "stad:subtype", "kirc:time", "gdsc"),
    "held": ("brca:subtype", "dlbcl", "breast_vdx_nki", "cll_drugs"),
}
SURVIVAL = {"time": "time", "event": "event"}
RUNS = 20


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def cohort(folder):
    blocks = {path.name.partition(".")[0]: read(path) for path in sorted(folder.glob("*.tsv.gz"))}
    return blocks, read(folder / "samples.tsv")


def rows_of(blocks, samples):
    chosen = {name: block[block.index.isin(samples)].dropna(how="all") for name, block in blocks.items()}
    return {name: block for name, block in chosen.items() if len(block)}


def peer(name, method, measure):
    table = pd.read_csv(PATIENTS / "peers.tsv", sep="\t").set_index(["cohort", "method", "measure"])["value"]
    return table.get((name, method, measure), np.nan)


def in_halves(names, halves):
    return [(half, name) for half in halves for name in names[half]]


def summarise(rows):
    table = pd.DataFrame(rows).set_index(["half", "name"])
    means = pd.concat([table.groupby("half").mean(), table.mean().to_frame("both").T])
    print(table.round(3).to_string(), means.round(3).to_string(), sep="\n")


def subtypes(halves, seed):
    """The adjusted Rand index at the true number and at the chosen one, and whether survival differs."""
    rows = []
    for half, name in in_halves(COHORTS, halves):
        blocks, clinical = cohort(PATIENTS / "subtypes" / name)
        survival = {"clinical": clinical[["time", "event"]], **SURVIVAL} if "time" in clinical else {}
        own = find_subtypes(blocks, seed=seed, **survival)
        row = {"half": half, "name": name, "k": own.k}
        if "subtype" in clinical:
            truth = clinical["subtype"].dropna()
            for column, result in (("ari", find_subtypes(blocks, truth.nunique(), seed=seed)), ("ari_own", own)):
                row[column] = adjusted_rand_score(truth, result.subtypes["subtype"][truth.index])
            row |= {"nemo": peer(name, "NEMO-style", "ARI"), "nemo_own": peer(name, "NEMO-style", "ARI_own")}
        if survival:
            row["survival_p"] = own.survival.p if own.survival else 1.0
            row["differs"] = float(row["survival_p"] < 0.05)
        rows.append(row)
    summarise(rows)


def clouds(_, seed):
    """How often subtypes are found in one Gaussian cloud with correlated features, and in thresholds of one."""
    for samples, features in ((60, 1000), (200, 500)):
        cohorts = (simulate_patients(samples, features, 1, seed=RUNS * seed + run) for run in range(RUNS))
        found = sum(find_subtypes(each.blocks, seed=seed).k > 1 for each in cohorts)
        print(f"{samples} x {features}: subtypes in {found} of {RUNS}")
    for share in (0.5, 0.1):
        found = sum(find_subtypes(calls(share, RUNS * seed + run), seed=seed).k > 1 for run in range(RUNS))
        print(f"0/1 calls, {share:.0%} of them 1: subtypes in {found} of {RUNS}")


def calls(share, seed):
    """A block of thresholds of one cloud, whose three factors each explain as much of a member as its noise does."""
    random = np.random.default_rng([seed, 1])
    values = random.standard_normal((150, 3)) @ (random.random((3, 200)) < 0.3) + random.standard_normal((150, 200))
    return {"calls": pd.DataFrame(values > np.quantile(values, 1 - share, axis=0), dtype=float).add_prefix("G")}


def task(name):
    """The blocks, the outcome, and which of its rows train."""
    folder, _, column = name.partition(":")
    blocks, samples = cohort(PATIENTS / ("subtypes" if column else "outcomes") / folder)
    columns = ["subtype"] if "subtype" in samples and column != "time" else ["time", "event"]
    outcome = blocks.pop("outcome").reindex(samples.index) if "outcome" in blocks else samples[columns].dropna()
    if column:
        return blocks, outcome, np.random.default_rng(0).permutation(len(outcome)) < 0.7 * len(outcome)
    return blocks, outcome, (samples["split"][outcome.index] == "train").to_numpy()


def filled(predicted):
    """A sample with no figures gets the mean prediction."""
    return predicted.fillna(predicted.mean(numeric_only=True))


def score(predicted, truth):
    """Balanced accuracy, in which a no-call is wrong; the C-index; or the mean of Pearson's r."""
    predicted = predicted.loc[truth.index]
    if "subtype" in truth:
        right = predicted["call"] == truth["subtype"]
        return right.groupby(truth["subtype"]).mean().mean()
    predicted = filled(predicted)
    if "time" in truth:
        time, event = truth.to_numpy(float).T
        return concordance(time, event, predicted["risk"].to_numpy(), np.zeros(len(truth), int)).value
    return truth.corrwith(predicted[truth.columns]).mean()


def tasks(halves, seed):
    """Each task's test samples, beside ridge's published score and our own cross-validation."""
    rows = []
    for half, name in in_halves(TASKS, halves):
        blocks, outcome, trains = task(name)
        known, truth = outcome[trains], outcome[~trains]
        trained = train_modules(rows_of(blocks, known.index), known, seed=seed, **SURVIVAL if "time" in known else {})
        predicted = predict_outcomes(trained.model, rows_of(blocks, truth.index)).predictions
        row = {"half": half, "name": name, "score": score(predicted, truth), "ridge": peer(name, "ridge", "score")}
        validation = trained.outcomes[["value", "ridge"]].mean().set_axis(["cv", "cv_ridge"])
        rows.append(row | {"no_calls": (predicted["call"] == "no-call").mean(), **validation})
    summarise(rows)


def beataml(_, seed):
    """Drug responses from mutations: trained on waves 1 and 2, and tested on 3 and 4."""
    folder = PATIENTS / "as_published" / "beataml"
    mutations, drugs, clinical = (read(folder / f"{name}.tsv.gz") for name in ("mutations", "auc", "clinical"))
    both = clinical.loc[drugs.index.intersection(mutations.index), "cohort"]
    training, test = (both.index[both == waves] for waves in ("Waves1+2", "Waves3+4"))
    trained = train_modules({"mutations": mutations.loc[training]}, drugs.loc[training], seed=seed)
    predicted = filled(predict_outcomes(trained.model, {"mutations": mutations.loc[test]}).predictions)
    features, rows = mutations.fillna(0), []
    for drug, values in drugs.items():
        known, truth = values[training].dropna(), values[test].dropna()
        if len(known) >= 50 and len(truth) >= 30:
            ridge = RidgeCV(np.logspace(-1, 4, 11)).fit(features.loc[known.index], known)
            theirs = pd.Series(ridge.predict(features.loc[truth.index]), truth.index)
            rows.append((truth.corr(predicted[drug]), truth.corr(theirs)))
    ours, theirs = np.median(rows, axis=0)
    print(f"Median r over {len(rows)} drugs: {ours:.3f}; scikit-learn's RidgeCV for each drug: {theirs:.3f}")


def permuted(_, seed):
    """How often the cross-validated interval holds chance when the outcome is shuffled."""
    blocks, clinical = cohort(PATIENTS / "subtypes" / "stad")
    clinical = clinical.dropna().iloc[:150]
    kinds = {"class": ["subtype"], "numbers": ["days"], "survival": ["time", "event"]}
    for kind, columns in kinds.items():
        outcome, held = clinical.assign(days=clinical["time"])[columns], 0
        for run in range(RUNS * seed, RUNS * (seed + 1)):
            shuffled = outcome.set_axis(np.random.default_rng(run).permutation(outcome.index))
            survival = SURVIVAL if kind == "survival" else {}
            row = train_modules(rows_of(blocks, outcome.index), shuffled, seed=run, **survival).outcomes.iloc[0]
            held += row["low"] <= row["chance"] <= row["high"]
        print(f"{kind}: {held} of {RUNS}")


PARTS = {part.__name__: part for part in (subtypes, clouds, tasks, beataml, permuted)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--half", choices=list(COHORTS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in options.parts or PARTS:
        print(f"\n{name}: {PARTS[name].__doc__}")
        PARTS[name]([options.half] if options.half else list(COHORTS), options.seed)
