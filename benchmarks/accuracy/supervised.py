"""Every quality figure of supervised signatures. Add `tune` for the paper-size grid and the choice of defaults."""

import sys
import time

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from oncofactor import signatures
from oncofactor.io.signatures.catalogues import read_catalogue, read_signatures
from oncofactor.io.signatures.labels import read_labels
from oncofactor.io.tables.reading import read_table
from oncofactor.signatures.exposures.association import associate_exposures
from oncofactor.signatures.fitting.compare import compare_signatures
from oncofactor.solvers.matching import match_components
from oncofactor.solvers.supervised.fit import shares

FOLDER = DATA / "signatures"
ZOU, TCGA = FOLDER / "zou2021", FOLDER / "tcga"


def show(title, found):
    print(f"\n## {title}\n{found.to_string(float_format='{:.3g}'.format) if hasattr(found, 'to_string') else found}")


def calls(model, counts, plain=False):
    return signatures.predict_samples(model, counts, plain=plain).predictions["call"]


def papers_split(counts, labels):
    """Return the model from the paper's own training set."""
    paper = read_catalogue(ZOU / "paper_train_sbs96.tsv.gz"), read_labels(ZOU / "paper_train_labels.tsv")
    test, truth = read_catalogue(ZOU / "paper_test_sbs96.tsv.gz"), read_labels(ZOU / "paper_test_labels.tsv")
    published = read_signatures(ZOU / "paper_model" / "snmf_signatures.tsv").to_numpy()
    trainings = {
        "the paper's 1,200 profiles": signatures.train_signatures(*paper, 5, group_column="gene"),
        "the same, plain NMF": signatures.train_signatures(*paper, 5, group_column="gene", lambda_c=0),
        "its 35 genomes": signatures.train_signatures(counts, labels.query("split == 'train'"), 5, group_column="gene"),
    }
    rows = {}
    for name, training in trainings.items():
        exposures = signatures.predict_samples(training.model, test[truth["is_real"] == "1"]).exposures
        rows[name] = {
            "plain": f"{(calls(training.model, test, plain=True) == truth['class']).mean():.4f}",
            "default": f"{(calls(training.model, test) == truth['class']).mean():.4f}",
            "stability": training.stability,
            "least cosine": match_components(training.model.signatures.to_numpy(), published).cosines.min(),
            "top exposure, real test samples": shares(exposures).max(axis=1).mean(),
        }
    show("The paper's test set", pd.DataFrame.from_dict(rows, orient="index"))
    return trainings["the paper's 1,200 profiles"].model


def other_samples(counts, labels, tumours):
    training = signatures.train_signatures(counts, labels, 5, group_column="gene")
    stable = read_labels(TCGA / "independent_truth_COAD_UCEC.tsv").query("msi_status == 'MSS'").index
    sets = {"left-out knockouts": counts[labels["class"] == ""], "stable tumours": tumours.loc[stable]}
    found = {
        (name, "plain" if plain else "default"): calls(training.model, samples, plain).value_counts()
        for name, samples in sets.items()
        for plain in (False, True)
    }
    show("Calls of the model from all 46 genomes", pd.DataFrame(found).fillna(0).astype(int))


def findings(model, tumours):
    comparison = compare_signatures(model.signatures, read_signatures(FOLDER / "reference/COSMIC_v3.2_SBS_GRCh37.txt"))
    show("COSMIC v3.2", comparison.matches[["best_match", "cosine"]].join(comparison.cosines[["SBS3", "SBS30"]]))
    result = signatures.predict_samples(model, tumours, plain=True)
    samples = read_labels(TCGA / "samples.tsv").loc[tumours.index]
    show("Homozygous tumours, --plain", pd.crosstab(samples["paper_set"], result.predictions["call"]).drop(""))
    status, is_breast = read_table(TCGA / "gene_status.tsv.gz"), samples["cohort"] == "BRCA"
    for name, chosen, alternative in (
        ("MMRd", ~is_breast, "greater"),
        ("MMRd", ~is_breast, "less"),
        ("HRd", is_breast, "greater"),
    ):
        table = associate_exposures(result.exposures[chosen], status, signatures=[name], alternative=alternative).table
        show(f"Genes with a {alternative} {name} exposure", table[table["p"] <= 0.05][["gene", "p", "q", "p_alone"]])


def tuning(counts, labels):
    start = time.perf_counter()
    tuned = signatures.tune_signatures(counts, labels, range(3, 8), group_column="gene")
    show(f"6,000 fits in {time.perf_counter() - start:.0f} s", f"{tuned}\n{tuned.by_k}")
    options = {"group_column": "gene", "lambda_c": [0.03, 0.1, 0.3, 1], "lambda_l2": [0.01, 0.03, 0.1, 0.3]}
    training = labels.query("split == 'train'")
    grids = [signatures.tune_signatures(counts, training, [5], seed=seed, **options).grid for seed in range(5)]
    scores = pd.concat(grids).groupby(["lambda_c", "lambda_l2"])[["accuracy", "stability"]].mean()
    show("Penalties, on five sets of folds of the 35 training genomes", scores)


def heterogeneous_classes():
    counts = read_catalogue(FOLDER / "wgs/pcawg_sbs96.tsv.gz")
    types = read_labels(FOLDER / "wgs/pcawg_samples.tsv").drop_duplicates("donor")["cancer_type"]
    types = types[types.map(types.value_counts()) >= 80]
    tested = np.arange(len(types)) % 4 == 0
    model = signatures.train_signatures(counts, types[~tested], 20).model
    rows = {}
    for plain in (False, True):
        table = signatures.predict_samples(model, counts.loc[types.index[tested]], plain=plain).predictions
        probabilities = table.filter(regex="^p_")
        scores = {
            "accuracy": table["call"] == types[tested],
            "no-call": table["call"] == "no-call",
            "likeliest is right": probabilities.idxmax(axis=1).str[2:] == types[tested],
            "its probability": probabilities.max(axis=1),
        }
        rows["plain" if plain else "default"] = pd.DataFrame(scores).groupby(types[tested]).mean().mean()
    show(f"{types.nunique()} cancer types in PCAWG, {tested.sum()} held-out donors", pd.DataFrame(rows))


def main():
    counts, labels = read_catalogue(ZOU / "sbs96_counts.tsv"), read_labels(ZOU / "samples.tsv")
    if sys.argv[1:] == ["tune"]:
        return tuning(counts, labels)
    tumours = pd.concat([read_catalogue(TCGA / f"{name}_sbs96.tsv.gz") for name in ("BRCA", "COAD", "STAD", "UCEC")])
    show("Knockouts", signatures.choose_knockouts(counts, labels["gene"], "ATP2B4").head(11))
    findings(papers_split(counts, labels), tumours)
    other_samples(counts, labels, tumours)
    evaluation = signatures.evaluate_signatures(counts, labels, 5, group_column="gene")
    show("Repeated splits", evaluation.accuracy)
    show("Whole genes held out", evaluation.group_confusion.query("held_out == 'groups' and method == 'default'"))
    heterogeneous_classes()


if __name__ == "__main__":
    main()
