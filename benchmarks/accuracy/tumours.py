"""How well MMR and HR status are called in tumours that had no part in the model.

    python -m benchmarks.accuracy.tumours [FOLDER]

Five models are made, each without one group of tissues, and each tumour is scored by the model that never saw its
tissue. FOLDER keeps those models between runs. The tables are those of docs/model-card.md.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from oncofactor.io.models import load_model, save_model
from oncofactor.io.signatures.catalogues import read_catalogue
from oncofactor.io.signatures.labels import read_labels
from oncofactor.io.signatures.tumour_cohort import read_tumour_cohort
from oncofactor.io.tables.reading import read_table
from oncofactor.signatures.channels import ID83
from oncofactor.signatures.supervised.train import train_signatures
from oncofactor.signatures.tumours.calls import call_statuses
from oncofactor.signatures.tumours.evidence import REPEAT_INDELS, Tumours
from oncofactor.signatures.tumours.fitting import EXOME_SHARE
from oncofactor.signatures.tumours.training import PRIORS, build_tumour_model, thin
from oncofactor.signatures.tumours.transfer import transfer_model
from oncofactor.stats.intervals import wilson_interval
from oncofactor.stats.ranks import auroc

FOLDER = DATA / "signatures"
FOLDS = (
    ("ColoRect", "Prost", "Eso", "Biliary"),
    ("Uterus", "CNS", "Skin", "Bone", "Stomach", "Cervix"),
    ("Breast", "Lung", "SoftTissue"),
    ("Ovary", "Liver", "Kidney", "Myeloid", "Thy", "Bladder"),
    ("Panc", "Lymph", "Head"),
)


class Validation:
    """The cohort, and a model for each fold."""

    def __init__(self, folder=None, seed=0):
        self.cohort = read_tumour_cohort(FOLDER)
        self.samples, self.tumours = self.cohort.samples, self.cohort.tumours()
        self.folds = self.samples["tissue"].map({name: fold for fold, names in enumerate(FOLDS) for name in names})
        assert self.folds.notna().all()
        self.models = [self._model(fold, folder, seed) for fold in range(len(FOLDS))]
        self.plain = self.tumours._replace(indels=np.zeros_like(self.tumours.indels))
        self.rng = np.random.default_rng(seed)

    def _model(self, fold, folder, seed):
        path = folder and Path(folder) / f"fold-{fold}-seed-{seed}.npz"
        if path and path.exists():
            return load_model(path)
        model = build_tumour_model(self.cohort, hold_out=FOLDS[fold], seed=seed).model
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            save_model(model, path)
        return model

    def score(self, tumours, predict=call_statuses):
        """The labels, with the calls of each tumour's own fold."""
        parts = []
        for fold, model in enumerate(self.models):
            rows = (self.folds == fold).to_numpy()
            parts.append(predict(model, tumours.take(rows), 0).calls.set_axis(self.samples.index[rows]))
        return self.samples.assign(n=tumours.counts.sum(axis=1)).join(pd.concat(parts))

    def count_rule(self, status):
        """Scored tumours under the rule of a count alone, cut where it does best on the other folds."""
        burden = self.tumours.counts.sum(axis=1) / np.where(self.tumours.exome, EXOME_SHARE, 1)
        cuts = {}
        for fold in range(len(FOLDS)):
            state = self.samples[status].where((self.folds != fold) & ~self.samples["repeat"]).to_numpy()
            gains = {
                cut: (burden[state == 1] >= cut).mean() - (burden[state == 0] >= cut).mean()
                for cut in burden[state == 1]
            }
            cuts[fold] = max(gains, key=gains.get)
        called = np.where(burden >= self.folds.map(cuts), "deficient", "proficient")
        return self.samples.assign(
            **{"n": self.tumours.counts.sum(axis=1), f"status_{status}": called, f"p_{status}": burden}
        )

    def thinned(self, fraction, assay):
        n = len(self.samples)
        return thin(self.tumours, np.full(n, fraction), np.full(n, assay == "exome"), self.rng)


def rate(hits):
    if not len(hits):
        return ""
    low, high = wilson_interval(hits.sum(), len(hits))
    return f"{hits.mean():.3f} ({low:.3f}-{high:.3f})"


def percent(hits):
    return f"{hits.mean():.1%}"


def accuracy(table, status, truth):
    """Sensitivity and specificity, with no-call as an error on both sides."""
    state, calls = table[truth], table[f"status_{status}"]
    area = auroc(table[f"p_{status}"][state.notna()], state.dropna() == 1)
    return {
        "with / without": f"{(state == 1).sum()} / {(state == 0).sum()}",
        "sensitivity": rate(calls[state == 1] == "deficient"),
        "specificity": rate(calls[state == 0] == "proficient"),
        "false deficient": percent(calls[state == 0] == "deficient"),
        "no-call": percent(calls[state.notna()] == "no-call"),
        "AUROC": "" if np.isnan(area) else f"{area:.3f}",
    }


def show(title, rows):
    print(f"\n{title}\n\n| {' | '.join(rows[0])} |\n|{'---|' * len(rows[0])}")
    for row in rows:
        print(f"| {' | '.join(map(str, row.values()))} |")


def by_group(title, groups, methods, status, truth):
    rows = [
        {"tumours": group, "from": method, **accuracy(table[chosen], status, truth)}
        for group, chosen in groups.items()
        for method, table in methods.items()
        if method != "with indels" or not group.startswith("breast")
    ]
    show(title, rows)


def mismatch_repair(check, scored):
    table = scored["substitutions"]
    exome, n = table["assay"] == "exome", table["n"]
    methods = scored | {"count alone": check.count_rule("MMRd")}
    cohorts = {"both": exome, **{name: table["source"] == name for name in ("COAD", "UCEC")}}
    by_group("MSI in exomes", cohorts, methods, "MMRd", "MMRd")
    sizes = {
        "under 100": n < 100,
        "100-299": n.between(100, 299),
        "300-999": n.between(300, 999),
        "1,000 or more": n >= 1000,
    }
    by_group(
        "MSI in exomes, by substitutions", {name: exome & rows for name, rows in sizes.items()}, methods, "MMRd", "MMRd"
    )
    print()
    for method, calls in scored.items():
        pole = calls[calls["pole"] & (calls["MMRd"] == 0)]
        called, flagged = pole["status_MMRd"] == "deficient", pole["flags"] == "POLE"
        known = calls[exome].dropna(subset="MMRd")
        brier = ((known["p_MMRd"] - known["MMRd"]) ** 2).mean()
        print(f"{method}: Brier score {brier:.4f}; {called.sum()} of {len(pole)} MSS POLE tumours called MMRd,")
        print(f"  {(called & flagged).sum()} of them flagged as POLE; {flagged.sum()} flagged in all.")
    others = table[exome & ~table["pole"] & (table["MMRd"] == 0)]
    print(f"Other MSS exomes flagged as POLE: {(others['flags'] == 'POLE').sum()}.")
    fewer = check.thinned(0.25, "exome")
    both = {"substitutions": check.score(fewer._replace(indels=check.plain.indels)), "with indels": check.score(fewer)}
    by_group("MSI in exomes that lost calls", {"a quarter of the calls": exome}, both, "MMRd", "MMRd")
    del methods["with indels"]
    by_group("MSI in genomes, as their indels show it", {"PCAWG": table["source"] == "PCAWG"}, methods, "MMRd", "MMRd")


def recombination(check, scored):
    table = scored["substitutions"]
    pcawg, n = table["source"] == "PCAWG", table["n"]
    methods = scored | {"count alone": check.count_rule("HRd")}
    cohorts = {"PCAWG": pcawg, "breast genomes": table["source"] == "breast"}
    cohorts |= {f"PCAWG {name}": pcawg & (table["tissue"] == name) for name in ("Breast", "Ovary", "Panc", "Prost")}
    by_group("Biallelic BRCA1/2 loss", cohorts, methods, "HRd", "brca")
    sizes = {"under 3,000": n < 3000, "3,000-9,999": n.between(3000, 9999), "10,000 or more": n >= 10000}
    by_group(
        "The same in PCAWG, by substitutions",
        {name: pcawg & rows for name, rows in sizes.items()},
        methods,
        "HRd",
        "brca",
    )
    print()
    for method, calls in methods.items():
        scarred = calls[(calls["source"] == "UCEC") & (calls["MMRd"] == 0) & ~calls["pole"]].dropna(subset="hrd_score")
        high = scarred["hrd_score"] >= 42
        area = auroc(scarred["p_HRd"], high)
        print(f"UCEC exomes, HRD score of 42 or more ({high.sum()} of {len(high)}), {method}: AUROC {area:.3f}.")


def even_odds(scored):
    """The main figures with no chosen cut-off and no no-call: deficient wherever p is 0.5 or more."""
    table = scored["substitutions"].copy()
    for status in ("MMRd", "HRd"):
        table[f"status_{status}"] = np.where(table[f"p_{status}"] >= 0.5, "deficient", "proficient")
    methods = {"substitutions": table}
    by_group("Cut at even odds: MSI", {"exomes": table["assay"] == "exome"}, methods, "MMRd", "MMRd")
    by_group("Cut at even odds: BRCA1/2 loss", {"breast genomes": table["source"] == "breast"}, methods, "HRd", "brca")


def sizes(check):
    rows = []
    chord = read_table(FOLDER / "wgs/pcawg_samples.tsv").set_index("sample")["chord_status"]
    for fraction, assay in (
        (1, "genome"), (0.3, "genome"), (0.1, "genome"), (0.013, "genome"), (0.05, "exome"), (0.025, "exome"),
        (0.013, "exome"), (0.005, "exome"), (0.002, "exome"), (0.0005, "exome"),
    ):  # fmt: skip
        thinned = check.thinned(fraction, assay)
        for method, tumours in (
            ("substitutions", thinned._replace(indels=check.plain.indels)),
            ("with indels", thinned),
        ):
            table = check.score(tumours)
            table = table[table["assay"] == "genome"]
            hr, mmr = table["status_HRd"], table["status_MMRd"]
            known = table[table["brca"].notna() & (table["source"] == "PCAWG")]
            intact = known[known["brca"] == 0]
            false = intact["status_HRd"] == "deficient"
            rows.append(
                {
                    "kept": f"{fraction * 100:g}%, as {assay}",
                    "median": f"{table['n'].median():,.0f}",
                    "from": method,
                    "false HRd": percent(false[chord[intact.index] != "HR_deficient"]),
                    "HRd, no BRCA loss": percent(false),
                    "HRd, breast controls": percent(
                        hr[(table["source"] == "breast") & (table["brca"] == 0)] == "deficient"
                    ),
                    "BRCA loss: HRd": percent(hr[table["brca"] == 1] == "deficient"),
                    "BRCA loss: proficient": percent(hr[table["brca"] == 1] == "proficient"),
                    "HR no-call": percent(hr == "no-call"),
                    "AUROC": f"{auroc(known['p_HRd'], known['brca'] == 1):.3f}",
                    "of count": f"{auroc(known['n'], known['brca'] == 1):.3f}",
                    "false MMRd": percent(mmr[table["MMRd"] == 0] == "deficient"),
                    "MMR no-call": percent(mmr == "no-call"),
                    "call is no-call": percent(table["call"] == "no-call"),
                }
            )
    show("Thinned genomes", rows)


def indel_callers(check):
    indels, rng = check.tumours.indels.astype(np.int64), check.rng
    long = np.array([channel.startswith("5") for channel in ID83])
    slips = indels[:, REPEAT_INDELS].sum(axis=0)
    false = np.zeros(indels.shape)
    false[:, REPEAT_INDELS] = rng.poisson(np.where(check.tumours.exome, 10, 1000)[:, None] * slips / slips.sum())
    rows = []
    for name, found in {
        "no indels": indels * 0,
        "as published": indels,
        "a fifth of them": rng.binomial(indels, 0.2),
        "none at repeats": indels * ~REPEAT_INDELS,
        "a third of those of 5 bases or more": rng.binomial(indels, np.where(long, 1 / 3, 1)),
        "10 false ones at repeats in an exome, 1,000 in a genome": indels + false,
    }.items():
        table = check.score(Tumours(check.tumours.counts, found.astype(float), check.tumours.exome))
        msi = accuracy(table[table["assay"] == "exome"], "MMRd", "MMRd")
        brca = accuracy(table[table["source"] == "PCAWG"], "HRd", "brca")
        figures = {f"MSI {key}": msi[key][:5] for key in ("sensitivity", "specificity")}
        rows.append(
            {
                "indels": name,
                **figures,
                **{f"BRCA {key}": brca[key][:5] for key in ("sensitivity", "false deficient", "AUROC")},
            }
        )
    show("Other indel callers", rows)


def calibration(check, scored):
    exomes = check.score(check.thinned(EXOME_SHARE, "exome")._replace(indels=check.plain.indels))
    table = scored["substitutions"]
    rows = []
    for name, status, chosen in (
        ("MMRd, exomes", "MMRd", table[table["assay"] == "exome"]),
        ("HRd, genomes", "HRd", table[table["assay"] == "genome"]),
        ("HRd, genomes thinned to exomes", "HRd", exomes[exomes["assay"] == "genome"]),
    ):
        known = chosen[chosen[status].notna() & ~chosen["repeat"]]
        state, p = known[status], known[f"p_{status}"]
        weight = np.where(state == 1, PRIORS[status] / state.mean(), (1 - PRIORS[status]) / (1 - state.mean()))
        row = {"status": name}
        for low, high in ((0, 0.05), (0.05, 0.25), (0.25, 0.5), (0.5, 0.9), (0.9, 1)):
            inside = p.between(low, high)
            mean, seen = (
                (np.average(values[inside], weights=weight[inside]) for values in (p, state))
                if inside.any()
                else (np.nan, np.nan)
            )
            row[f"p {low}-{high}"] = f"{mean:.2f} / {seen:.2f} ({inside.sum():,})"
        rows.append(row)
    show("Calibration from substitutions: mean p / share deficient at the prior (tumours)", rows)


def knockout_model(check):
    counts = read_catalogue(FOLDER / "zou2021/sbs96_counts.tsv")
    model = train_signatures(counts, read_labels(FOLDER / "zou2021/samples.tsv"), 5, group_column="gene").model
    table = check.score(
        check.plain, lambda reference, tumours, fewest: transfer_model(model, reference, tumours, None, fewest)
    )
    for status in ("MMRd", "HRd"):
        table[f"status_{status}"] = np.select(
            [table["call"] == status, table["call"] == "no-call"], ["deficient", "no-call"], "proficient"
        )
    exome = table["assay"] == "exome"
    cohorts = {"both": exome, **{name: table["source"] == name for name in ("COAD", "UCEC")}}
    by_group("A model trained on the knockouts alone: MSI", cohorts, {"substitutions": table}, "MMRd", "MMRd")
    by_group(
        "The same: BRCA1/2 loss",
        {"breast genomes": table["source"] == "breast"},
        {"substitutions": table},
        "HRd",
        "brca",
    )


def main(folder=None, seed=0):
    logging.disable(logging.WARNING)
    check = Validation(folder, int(seed))
    scored = {"substitutions": check.score(check.plain), "with indels": check.score(check.tumours)}
    mismatch_repair(check, scored)
    recombination(check, scored)
    even_odds(scored)
    sizes(check)
    indel_callers(check)
    calibration(check, scored)
    knockout_model(check)


if __name__ == "__main__":
    main(*sys.argv[1:])
