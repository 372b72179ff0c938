"""Every quality figure of supervised signatures, `associate` and `groups`. Name parts to run only those, or `tune`."""

import sys
import time

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from oncofactor import signatures
from oncofactor.io.signatures.catalogues import read_catalogue, read_signatures
from oncofactor.io.signatures.labels import read_labels
from oncofactor.io.tables.reading import read_table
from oncofactor.signatures.channels import DBS78
from oncofactor.signatures.exposures.association import associate_exposures
from oncofactor.signatures.fitting.compare import compare_signatures
from oncofactor.solvers.matching import match_components
from oncofactor.solvers.nnls import nnls
from oncofactor.solvers.supervised.fit import shares

FOLDER = DATA / "signatures"
ZOU, TCGA, KUCAB = FOLDER / "zou2021", FOLDER / "tcga", FOLDER / "kucab"
COSMIC = FOLDER / "reference/COSMIC_v3.2_SBS_GRCh37.txt"
SEEDS = (0, 1, 2)
COLON_SIGNATURES = ["SBS1", "SBS5", "SBS10a", "SBS10b", "SBS18", "SBS44"]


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
        **{
            f"the same, seed {seed}": signatures.train_signatures(*paper, 5, group_column="gene", seed=seed)
            for seed in SEEDS[1:]
        },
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
    models = [signatures.train_signatures(counts, labels, 5, group_column="gene", seed=seed).model for seed in SEEDS]
    stable = read_labels(TCGA / "independent_truth_COAD_UCEC.tsv").query("msi_status == 'MSS'").index
    sets = {"left-out knockouts": counts[labels["class"] == ""], "stable tumours": tumours.loc[stable]}
    found = {
        (name, "plain" if plain else "default", seed): calls(model, samples, plain).value_counts()
        for name, samples in sets.items()
        for plain in (False, True)
        for seed, model in zip(SEEDS, models, strict=True)
    }
    show("Calls of the model from all 46 genomes", pd.DataFrame(found).fillna(0).astype(int))


def findings(model, tumours):
    comparison = compare_signatures(model.signatures, read_signatures(COSMIC))
    show("COSMIC v3.2", comparison.matches[["best_match", "cosine"]].join(comparison.cosines[["SBS3", "SBS30"]]))
    result = signatures.predict_samples(model, tumours, plain=True)
    samples = read_labels(TCGA / "samples.tsv").loc[tumours.index]
    show("Homozygous tumours, --plain", pd.crosstab(samples["paper_set"], result.predictions["call"]).drop(""))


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


def held_out(title, counts, labels, column, k=None):
    runs = {seed: signatures.evaluate_signatures(counts, labels, k, group_column=column, seed=seed) for seed in SEEDS}
    fits = "; ".join(f"k = {run.k}, lambda_c = {run.lambda_c}, stability {run.stability:.3f}" for run in runs.values())
    scores = pd.concat({seed: run.accuracy for seed, run in runs.items()}, names=["seed"]).reset_index("seed")
    show(f"{title}: {fits}", scores.drop(columns="seed").groupby(["held_out", "method"], sort=False).mean())
    compared = scores[scores["method"].isin(["default", "logistic"])].set_index(["held_out", "method", "seed"])
    show("By seed", compared[["accuracy", "calibration_error"]].unstack().round(4).astype(str))
    groups = pd.concat([run.group_confusion for run in runs.values()]).query("held_out == 'groups'")
    groups = groups[groups["method"] == "default"].groupby(["class", "group"]).mean(numeric_only=True)
    show(f"Each {column} held out", groups)


def knockouts():
    counts, labels = read_knockouts()
    tumours = pd.concat([read_catalogue(TCGA / f"{name}_sbs96.tsv.gz") for name in ("BRCA", "COAD", "STAD", "UCEC")])
    show("Knockouts", signatures.choose_knockouts(counts, labels["gene"], "ATP2B4").head(11))
    findings(papers_split(counts, labels), tumours)
    other_samples(counts, labels, tumours)
    held_out("Knockouts", counts, labels, "gene", 5)


def joined():
    counts, labels = read_knockouts()
    records, reverse = read_table(ZOU / "doublets.tsv"), str.maketrans("ACGT", "TGCA")
    pairs = [
        f"{ref}>{alt}" if f"{ref}>{alt}" in DBS78 else f"{ref[::-1]}>{alt[::-1]}".translate(reverse)
        for ref, alt in zip(records["ref"], records["alt"], strict=True)
    ]
    doublets = pd.crosstab(records["sample"], np.array(pairs)).reindex(columns=list(DBS78), fill_value=0)
    held_out(
        "With doublets and indels", [counts, doublets, read_catalogue(ZOU / "indel15_counts.tsv")], labels, "gene", 5
    )


def mutagens():
    counts, labels = read_mutagens()
    held_out("Mutagens", counts, labels.drop(columns="parent_clone"), "compound")
    fits = {k: signatures.train_signatures(counts, labels, k, group_column="compound") for k in range(5, 11)}
    show("Stability by k", pd.DataFrame({k: fit.headline() for k, fit in fits.items()}).loc[["lambda_c", "stability"]])


def unseen_processes():
    """Real genomes of a class that the model lacks: any call is wrong, but for controls."""
    screens = {"knockouts": (*read_knockouts(), "gene", 5), "mutagens": (*read_mutagens(), "compound", 8)}
    rows = {}
    for (name, (counts, labels, column, k)), (others, known, *_) in zip(
        screens.items(), reversed(screens.values()), strict=True
    ):
        model = signatures.train_signatures(counts, labels, k, group_column=column).model
        known = known["class"][known["class"] != ""]
        table = signatures.predict_samples(model, others.loc[known.index]).predictions
        rows[f"the other screen, by a model of {name}"] = table[known != "Control"]
        rows[f"its controls, by a model of {name}"] = table[known == "Control"]
    counts, labels = read_mutagens()
    rows["each class of mutagens, by a model of the rest"] = pd.concat(
        signatures.predict_samples(
            signatures.train_signatures(counts, labels[labels["class"] != name], 7, group_column="compound").model,
            counts.loc[labels.index[labels["class"] == name]],
        ).predictions
        for name in sorted(set(labels["class"]) - {"", "Control"})
    )
    tallies = {
        name: {
            "n": len(table),
            "no-call": (table["call"] == "no-call").sum(),
            "Control": (table["call"] == "Control").sum(),
            "another class": (called := ~table["call"].isin(["no-call", "Control"])).sum(),
            "with p over 0.9": (called & (table.filter(regex="^p_").max(axis=1) > 0.9)).sum(),
        }
        for name, table in rows.items()
    }
    show("Processes that the model has not seen", pd.DataFrame(tallies).T)


def genes():
    """The test was designed on COAD alone."""
    status, rng, rows = read_table(TCGA / "gene_status.tsv.gz"), np.random.default_rng(0), {}
    for cohort in ("COAD", "STAD", "UCEC"):
        exposures = fitted_exposures(cohort)
        burdens = exposures.sum(axis=1).to_numpy()[:, None]
        tumours, hit = np.nonzero(
            rng.random((len(burdens), 1000)) < burdens / burdens.mean() * rng.uniform(0.03, 0.3, 1000)
        )
        passengers = pd.DataFrame({"sample": exposures.index[tumours], "gene": hit, "status": "mutated"})
        for test in ("adjusted", "paper"):
            idle, real = (
                associate_exposures(exposures, each, signatures="SBS44", test=test).table
                for each in (passengers, status)
            )
            rows[cohort, test] = {"passengers at FDR 5%": (idle["q"] < 0.05).mean(), **real.iloc[0][["gene", "q"]]}
    show("SBS44: 1,000 passengers, and the leading real gene", pd.DataFrame(rows).T)


def paper_exposures(cohorts):
    """TCGA's exomes, fitted to the paper's published signatures as it fits them."""
    published = read_signatures(ZOU / "paper_model" / "snmf_signatures.tsv")
    published = published.set_axis(["HRd", "Control", "MMRd", "UNG", "OGG1"])
    counts = pd.concat([read_catalogue(TCGA / f"{cohort}_sbs96.tsv.gz") for cohort in cohorts])
    return pd.DataFrame(nnls(published.to_numpy(), counts.to_numpy()), counts.index, published.index)


def papers_genes():
    status, columns = (
        read_table(TCGA / "gene_status.tsv.gz"),
        ["gene", "n_mutated", "p", "q", "n_mutated_alone", "p_alone"],
    )
    for name, cohorts, alternative in (
        ("MMRd", ["COAD", "STAD", "UCEC"], "greater"),
        ("MMRd", ["COAD", "STAD", "UCEC"], "less"),
        ("HRd", ["BRCA"], "greater"),
    ):
        exposures = paper_exposures(cohorts)
        for test in ("paper", "adjusted"):
            table = associate_exposures(exposures, status, signatures=name, alternative=alternative, test=test).table
            found = f"{(table['p'] <= 0.05).sum()} at p <= 0.05, {(table['q'] <= 0.05).sum()} at FDR 5%"
            show(f"{name}, {alternative}, {test} test: {found}", table.loc[table["p"] <= 0.05, columns])


def groups():
    clinical, rng, rows = read_labels(TCGA / "independent_truth_COAD_UCEC.tsv"), np.random.default_rng(0), {}
    exposures = pd.concat([fitted_exposures("COAD"), fitted_exposures("UCEC")])
    for by in ("msi_status", "subtype", "hrd_score"):
        for covariates in ([], ["cohort", "burden"]):
            shuffled = (clinical.assign(**{by: rng.permutation(clinical[by].to_numpy())}) for _ in range(200))
            tables = [signatures.compare_groups(exposures, each, by, covariates=covariates).table for each in shuffled]
            rows[by, " and ".join(covariates)] = {
                "p < 0.05": (pd.concat(tables)["p"] < 0.05).mean(),
                "any at FDR 5%": np.mean([(table["q"] < 0.05).any() for table in tables]),
            }
    show("Groups with 200 permutations of the labels", pd.DataFrame(rows).T)


def fitted_exposures(cohort):
    counts = read_catalogue(TCGA / f"{cohort}_sbs96.tsv.gz")
    return signatures.assign_signatures(counts, read_signatures(COSMIC), assay="exome", only=COLON_SIGNATURES).exposures


def read_knockouts():
    return read_catalogue(ZOU / "sbs96_counts.tsv"), read_labels(ZOU / "samples.tsv")


def read_mutagens():
    return read_catalogue(KUCAB / "sbs96.tsv.gz"), read_labels(KUCAB / "samples.tsv")


def main():
    parts = [knockouts, joined, mutagens, unseen_processes, heterogeneous_classes, genes, papers_genes, groups]
    named = {part.__name__: part for part in parts} | {"tune": lambda: tuning(*read_knockouts())}
    for part in [named[name] for name in sys.argv[1:]] or parts:
        part()


if __name__ == "__main__":
    main()
