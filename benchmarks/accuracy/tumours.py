"""How well MMR and HR status are called in tumours that had no part in the model.

    python -m benchmarks.accuracy.tumours [FOLDER]

One model is made without the tumours that were set aside, and five more each without a group of tissues. FOLDER keeps
them between runs. The tables are those of docs/model-card.md.
"""

import logging
import sys

import numpy as np
import pandas as pd

from benchmarks.accuracy.tumour_artefacts import TUMOURS, artefacts, fresh, given_as_exomes, named, pole
from benchmarks.accuracy.tumour_noise import heavy_genomes, other_callers, other_processes, other_segments
from benchmarks.accuracy.tumour_panels import impure_panels, mixed_panels, spoilt_panels, wider_regions
from benchmarks.accuracy.tumour_splits import Split, as_tables
from benchmarks.harness import DATA
from oncofactor.io.signatures.catalogues import read_catalogue
from oncofactor.io.signatures.labels import read_labels
from oncofactor.io.signatures.tumour_cohort import read_tumour_cohort
from oncofactor.io.variants.mutations import read_mutations
from oncofactor.signatures.channels import ID83
from oncofactor.signatures.supervised.train import train_signatures
from oncofactor.signatures.tumours.evidence import REPEAT_INDELS
from oncofactor.signatures.tumours.fitting import EXOME_SHARE
from oncofactor.signatures.tumours.model import PRIORS, builtin_model
from oncofactor.signatures.tumours.predict import predict_tumours
from oncofactor.signatures.tumours.transfer import transfer_model
from oncofactor.signatures.tumours.views import thin
from oncofactor.stats.intervals import wilson_interval
from oncofactor.stats.ranks import auroc


def labels(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def rate(hits):
    low, high = wilson_interval(hits.sum(), len(hits))
    return f"{hits.mean():.3f} ({low:.2f}-{high:.2f})"


def accuracy(table, status, truth):
    """Sensitivity and specificity, with no-call as an error on both sides."""
    table = table.dropna(subset=truth)
    has, calls = table[truth] == 1, table[f"status_{status}"]
    return {
        "with / without": f"{has.sum()} / {(~has).sum():,}",
        "sensitivity": rate(calls[has] == "deficient"),
        "specificity": rate(calls[~has] == "proficient"),
        "false": f"{(calls[~has] == 'deficient').mean():.1%}",
        "no-call": f"{(calls == 'no-call').mean():.1%}",
        "AUROC": f"{auroc(table[f'p_{status}'], has):.3f}",
    }


def show(title, rows):
    rows = list(rows)
    print(f"\n{title}\n\n| {' | '.join(rows[0])} |\n|{'---|' * len(rows[0])}")
    for row in rows:
        print(f"| {' | '.join(map(str, row.values()))} |", flush=True)


def small_variants(split, status, truth, groups):
    for name, chosen in groups.items():
        for method in ("substitutions", "with indels") if chosen.any() else ():
            tables = split.tables(chosen, indels=method == "with indels")
            if all(map(len, tables.values())):
                yield {"tumours": name, "from": method, **accuracy(split.score(tables), status, truth)}


def mismatch_repair(split):
    source = split.samples["source"]
    groups = {
        "COAD and UCEC exomes": source.isin(["COAD", "UCEC"]),
        "other TCGA exomes": source == "TCGA",
        "Genentech exomes": source == "colorectal",
        "gastric genomes": source == "gastric",
        "PCAWG, model-labelled": source == "PCAWG",
    }
    return small_variants(split, "MMRd", "MMRd", groups)


def recombination(split):
    source, tissue = split.samples["source"], split.samples["tissue"]
    groups = {"PCAWG": source == "PCAWG", "breast genomes": source == "breast"}
    return small_variants(split, "HRd", "brca", groups | {"ovarian exomes": (source == "TCGA") & (tissue == "Ovary")})


def copy_number(split):
    """Ovarian truth is any known loss of BRCA1/2 against all the rest, as for the published score."""
    samples, found = split.samples, split.cohort.structure
    ovarian = (samples["source"] == "TCGA") & (samples["tissue"] == "Ovary") & samples.index.isin(found["scars"].index)
    exomes = split.tables(ovarian, indels=True)
    catalogues = {
        name: found["CN48"][~found["CN48"].index.duplicated(keep)]
        for name, keep in (("GDC", "first"), ("published", "last"))
    }
    segments = {"scars": found["scars"], "CN48": catalogues["GDC"]}
    published = labels(TUMOURS / "cn/tcga_samples.tsv.gz")["takamatsu_hrd_score"]
    for name, tables, names in (
        ("exome and segments", exomes | segments, exomes["SBS96"].index),
        ("segments", segments, samples.index[ovarian]),
        ("CN48 of those segments", {"CN48": catalogues["GDC"]}, samples.index[ovarian]),
        ("CN48 as published", {"CN48": catalogues["published"]}, samples.index[ovarian]),
    ):
        table = split.score(tables).loc[names].fillna({"brca": 0})
        score = published[names].dropna()
        yield {"tumours": "ovarian", "from": name, **accuracy(table, "HRd", "brca")} | {
            "peer": f"{auroc(score, table['brca'][score.index] == 1):.3f}"
        }


def rearrangements(split):
    """The peers are HRDetect in the breast genomes, which it was trained on, and CHORD in PCAWG."""
    samples, found = split.samples, split.cohort.structure
    peers = pd.concat(
        [
            labels(DATA / "signatures/wgs/pcawg_samples.tsv")["chord_p_hrd"],
            labels(DATA / "signatures/wgs/breast560_samples.tsv")["hrdetect_score"],
        ]
    )
    rearranged = samples.index.isin(found["SV32"].index)
    for name, chosen in {
        "breast genomes": rearranged & (samples["source"] == "breast"),
        "PCAWG": rearranged & (samples["source"] == "PCAWG"),
        "PCAWG, less other HRd": rearranged & (samples["source"] == "PCAWG") & (samples["brca"] == samples["HRd"]),
    }.items():
        small = split.tables(chosen, indels=True)
        alone, truth = {"SV32": found["SV32"].loc[small["SBS96"].index]}, samples["brca"][chosen].dropna()
        peer = f"{auroc(peers[truth.index], truth == 1):.3f}"
        for method, tables in (("genome and SV32", small | alone), ("SV32", alone)):
            yield {"tumours": name, "from": method, **accuracy(split.score(tables), "HRd", "brca"), "peer": peer}


def panels(model):
    """No patient with immunohistochemistry is in any model's training."""
    truth = labels(TUMOURS / "panel/msk_impact_2017_samples.tsv.gz").dropna(subset="mmr_ihc")
    files = TUMOURS / "panel/msk_impact_2017.maf.gz", TUMOURS / "panel/IMPACT410_GRCh37.bed.gz"
    calls = predict_tumours(read_mutations(files[0], regions=files[1]), model, assay="panel").predictions
    table = truth.assign(lost=truth["mmr_ihc"].str.lower().str.startswith("def") * 1.0).join(calls)
    yield {"from": "the MAF", **accuracy(table.dropna(subset="call"), "MMRd", "lost")}
    whole = table.fillna({"status_MMRd": "no-call", "p_MMRd": 0})
    yield {"from": "the same, counting those with no mutation as no-call", **accuracy(whole, "MMRd", "lost")}
    sensor = table.dropna(subset="msisensor")
    sensor = sensor.assign(
        status_MMRd=np.where(sensor["msisensor"] >= 10, "deficient", "proficient"), p_MMRd=sensor["msisensor"]
    )
    yield {"from": "MSIsensor, on the BAM files", **accuracy(sensor, "MMRd", "lost")}


def poorer_calls(split):
    """PCAWG's genomes and the COAD and UCEC exomes, with fewer mutations or other indels."""
    part = split.cohort.take(split.samples["source"].isin(["PCAWG", "COAD", "UCEC"]))
    tumours, rng, n = part.tumours(), np.random.default_rng(0), len(part.samples)
    indels, long = tumours.indels.astype(np.int64), np.array([channel.startswith("5") for channel in ID83])
    slips = indels.sum(axis=0) * REPEAT_INDELS
    false = rng.poisson(np.where(tumours.exome, 10, 1000)[:, None] * slips / slips.sum())
    for name, changed, assay in (
        ("a quarter of the calls", thin(tumours, np.full(n, 0.25), tumours.exome, rng), None),
        (
            "genomes cut to exomes",
            thin(tumours, np.where(tumours.exome, 1, EXOME_SHARE), np.ones(n, dtype=bool), rng),
            "exome",
        ),
        ("a fifth of the indels", tumours._replace(indels=rng.binomial(indels, 0.2)), None),
        ("no indels at repeats", tumours._replace(indels=indels * ~REPEAT_INDELS), None),
        ("a third of the long indels", tumours._replace(indels=rng.binomial(indels, np.where(long, 1 / 3, 1))), None),
        ("10 false indels at repeats (1,000 in a genome)", tumours._replace(indels=indels + false), None),
    ):
        table = split.score(as_tables(changed, part.samples.index), assay)
        msi, brca = (
            accuracy(table[table["assay"] == "exome"], "MMRd", "MMRd"),
            accuracy(table[table["assay"] == "genome"], "HRd", "brca"),
        )
        yield {
            "input": name,
            **{f"MSI {key}": msi[key][:5] for key in ("sensitivity", "specificity")},
            **{f"BRCA {key}": brca[key][:5] for key in ("sensitivity", "false", "no-call", "AUROC")},
        }


def calibration(split):
    """Mean p / share deficient at the prior (tumours)."""
    for status, sources in (("MMRd", ["COAD", "UCEC"]), ("HRd", ["PCAWG", "breast"])):
        known = split.score(split.tables(split.samples["source"].isin(sources) & ~split.samples["repeat"])).dropna(
            subset=status
        )
        state, p, row = known[status], known[f"p_{status}"], {"status": status}
        weight = np.where(state == 1, PRIORS[status] / state.mean(), (1 - PRIORS[status]) / (1 - state.mean()))
        for low, high in ((0, 0.05), (0.05, 0.25), (0.25, 0.5), (0.5, 0.9), (0.9, 1)):
            inside = p.between(low, high)
            means = (f"{np.average(each[inside], weights=weight[inside]):.2f}" for each in (p, state) if inside.any())
            row[f"p {low}-{high}"] = f"{' / '.join(means)} ({inside.sum():,})"
        yield row


def knockout_model(split):
    folder = DATA / "signatures/zou2021"
    model = train_signatures(
        read_catalogue(folder / "sbs96_counts.tsv"), read_labels(folder / "samples.tsv"), 5, group_column="gene"
    ).model
    for name, sources, status, truth in (
        ("MSI exomes", ["COAD", "UCEC"], "MMRd", "MMRd"),
        ("breast genomes", ["breast"], "HRd", "brca"),
    ):
        parts = [
            split.cohort.take(split.samples["source"].isin(sources) & (split.numbers == i))
            for i in range(len(split.models))
        ]
        table = pd.concat(
            part.samples.join(
                transfer_model(model, reference, part.tumours(), None, 0).calls.set_axis(part.samples.index)
            )
            for part, reference in zip(parts, split.models, strict=True)
            if len(part.samples)
        )
        table[f"status_{status}"] = table["call"].map({status: "deficient", "no-call": "no-call"}).fillna("proficient")
        yield {"tumours": name, **accuracy(table, status, truth)}


def main(folder=None):
    logging.disable(logging.WARNING)
    cohort = read_tumour_cohort(DATA)
    aside, tissues = Split.set_aside(cohort, folder), Split.by_tissue(cohort, folder)
    for check in (mismatch_repair, recombination, copy_number, rearrangements, artefacts, fresh, pole):
        show(f"Set aside: {check.__name__}", check(aside))
    for name, split in (("Set aside", aside), ("Tissue held out", tissues)):
        for check in (other_processes, heavy_genomes, other_callers, other_segments):
            show(f"{name}: {check.__name__}", check(split))
    show("Set aside: panels, by the model that ships", panels(None))
    show("Set aside: panels with artefacts", spoilt_panels())
    show("Set aside: panels with little tumour", impure_panels())
    show("Mixed panels, by the model that ships", mixed_panels())
    show("Cohorts refused for their regions", wider_regions())
    show("Given as exomes, by the model that ships", given_as_exomes())
    for check in (mismatch_repair, recombination, artefacts, pole, poorer_calls, calibration, knockout_model):
        show(f"Tissue held out: {check.__name__}", check(tissues))
    show("Tissue held out: rearrangements", rearrangements(tissues))
    show("Cross-fitted: copy_number", copy_number(tissues.cross_fitted("Ovary")))
    shipped = Split(cohort, [builtin_model()], tissues.numbers * 0)
    for check in (artefacts, named):
        show(f"The model that ships, on its training tumours: {check.__name__}", check(shipped))


if __name__ == "__main__":
    main(*sys.argv[1:])
