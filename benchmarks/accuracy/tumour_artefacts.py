"""For benchmarks/accuracy/tumours.py: the calls and flags of spoilt samples, and of fresh ones."""

import numpy as np
import pandas as pd

from benchmarks.accuracy.tumour_splits import in_third
from benchmarks.harness import DATA
from oncofactor.io.signatures.catalogues import read_catalogue
from oncofactor.io.variants.mutations import read_calls
from oncofactor.signatures.assay import correct_signatures
from oncofactor.signatures.tumours.predict import predict_tumours

TUMOURS = DATA / "tumours"
STATES = ("deficient", "no-call", "proficient")
ARTEFACT_FLAGS = "FFPE|germline|CpG|temozolomide|oxidation|indels|assay"


def tally(table, status):
    """Deficient / no-call / proficient."""
    return " / ".join(f"{(table[f'status_{status}'] == state).sum():,}" for state in STATES)


def by_truth(table, status, truth):
    """The `tally` of the deficient tumours, and of the proficient."""
    states = {"truly deficient": 1, "truly proficient": 0}
    return {label: tally(table[table[truth] == state], status) for label, state in states.items()}


def contaminants():
    """Measured spectra, as in genomes. None had a part in training."""
    cosmic = read_catalogue(DATA / "signatures/reference/COSMIC_v3.6_SBS_GRCh37.txt")
    germline = correct_signatures(read_catalogue(TUMOURS / "artefacts/germline_sbs96.tsv"), "genome", source="exome")
    spectra = pd.concat([cosmic, germline, read_catalogue(TUMOURS / "artefacts/ffpe_spectra.tsv")])
    spectra.loc["clock-like germline"] = 0.2 * cosmic.loc["SBS1"] + 0.7 * cosmic.loc["SBS5"] + 0.1 * cosmic.loc["SBS54"]
    return spectra.div(spectra.sum(axis=1), axis=0)


def artefacts(split):
    samples, spectra, rng = split.samples, contaminants(), np.random.default_rng(0)
    catalogues = split.tables(samples["source"].isin(["COAD", "UCEC"]), indels=True)
    exomes = catalogues["SBS96"]
    genomes = split.tables(
        (samples["source"] == "PCAWG")
        & ((samples["brca"] == 1) | (samples["HRd"] == 0) & (samples["tissue"] == "Breast"))
    )["SBS96"]

    def row(name, status, truth, counts, assay, *, alone=False, **more):
        batches = [[sample] for sample in counts.index] if alone else [counts.index]
        tables = {"SBS96": counts, **more}
        table = pd.concat(
            split.score({kind: each[each.index.isin(batch)] for kind, each in tables.items()}, assay)
            for batch in batches
        )
        flagged = f"{table['flags'].str.contains(ARTEFACT_FLAGS).mean():.0%}"
        return {"status": status[:-1], "sample": name, **by_truth(table, status, truth), "flagged": flagged}

    def added(counts, source, number, assay):
        spectrum = correct_signatures(spectra.loc[[source]], assay).iloc[0][counts.columns]
        return f"{assay} + {number:,} {source}", counts + rng.multinomial(number, spectrum, len(counts))

    yield row("exome", "MMRd", "MMRd", exomes, "exome")
    for source, number in (
        ("SBS1", 300),
        ("SBS54", 300),
        ("SBS54", 1000),
        ("germline", 1000),
        ("clock-like germline", 1000),
        ("unrepaired", 300),
        ("SBS11", 1000),
        ("SBS45", 500),
    ):
        name, counts = added(exomes, source, number, "exome")
        yield row(name, "MMRd", "MMRd", counts, "exome")
    yield row("exome given as a genome", "MMRd", "MMRd", exomes, "genome")
    panels, indels = (table * 0 + rng.binomial(table.astype(int), 0.031) for table in catalogues.values())
    yield row("1.2 Mb of an exome given as an exome, in a cohort", "MMRd", "MMRd", panels, "exome")
    unstable = panels[samples["MMRd"][panels.index] == 1]
    yield row("the same, with no stable tumour beside it", "MMRd", "MMRd", unstable, "exome")
    yield row("the same, one at a time", "MMRd", "MMRd", unstable, "exome", alone=True)
    yield row("one at a time, with indels", "MMRd", "MMRd", unstable, "exome", alone=True, ID83=indels)
    yield row("genome", "HRd", "brca", genomes, "genome")
    fixed = read_catalogue(TUMOURS / "artefacts/brca_null_with_ffpe_sbs96.tsv.gz").rename(
        lambda name: name.split("::")[1]
    )
    yield row("genome with formalin, as published", "HRd", "brca", fixed[fixed.index.isin(samples.index)], "genome")
    for source, number in (
        ("unrepaired", 10_000),
        ("repaired", 10_000),
        ("SBS1", 10_000),
        ("germline", 5000),
        ("germline", 25_000),
        ("clock-like germline", 5000),
        ("clock-like germline", 10_000),
        ("clock-like germline", 25_000),
    ):
        name, counts = added(genomes, source, number, "genome")
        yield row(name, "HRd", "brca", counts, "genome")
    yield row("genome given as an exome", "HRd", "brca", genomes, "exome")
    ovarian = split.tables((samples["source"] == "TCGA") & (samples["tissue"] == "Ovary"))["SBS96"]
    yield row("ovarian exome", "HRd", "brca", ovarian, "exome")
    for source, number in (("repaired", 60), ("unrepaired", 500), ("germline", 1000)):
        name, counts = added(ovarian, source, number, "exome")
        yield row(f"ovarian {name}", "HRd", "brca", counts, "exome")
    yield row("ovarian exome given as a genome", "HRd", "brca", ovarian, "genome")


def fresh(split, chosen=in_third):
    """The flags of tumours that were not fixed, and the calls of the stable ones with POLE."""
    english = read_catalogue(TUMOURS / "cohorts/genomics_england_sbs96.tsv.gz")
    english = predict_tumours(english[chosen(english.index)], split.models[0], assay="genome").predictions
    table = split.score(split.tables(split.samples["assay"] != ""))
    for name, calls in {
        "Genomics England": english,
        "other genomes": table[table["assay"] == "genome"],
        "exomes": table[table["assay"] == "exome"],
    }.items():
        flags = {flag: f"{calls['flags'].str.contains(flag).mean():.2%}" for flag in ARTEFACT_FLAGS.split("|")}
        yield {
            "tumours": name,
            "n": f"{len(calls):,}",
            **flags,
            "any": f"{calls['flags'].str.contains(ARTEFACT_FLAGS).mean():.2%}",
        }


def pole(split):
    samples = split.samples
    for indels in (False, True):
        table = split.score(split.tables(samples["pole"] | (samples["tissue"] == "SoftTissue"), indels=indels))
        stable, sarcomas = table[table["pole"] & (table["MMRd"] == 0)], table[~table["pole"]]
        yield {
            "indels": indels,
            "stable POLE tumours": tally(stable, "MMRd"),
            "flagged POLE": stable["flags"].str.contains("POLE").sum(),
            "sarcomas flagged POLE": f"{sarcomas['flags'].str.contains('POLE').sum()} of {len(sarcomas)}",
        }


def given_as_exomes():
    """Real exomes, and panels that had no part in the model, with `--assay exome`.

    Most of these MAFs lack contexts, so each tumour's substitutions are drawn from one spectrum.
    """
    panels = read_calls(TUMOURS / "panel/msk_impact_2017.maf.gz")
    tested = pd.read_csv(TUMOURS / "panel/msk_impact_2017_samples.tsv.gz", sep="\t", index_col=0)["mmr_ihc"].dropna()
    panels = panels[panels["sample"].isin(tested.index)]
    spectra = read_catalogue(TUMOURS / "panel/msk_impact_2017_sbs96.tsv.gz")
    usual = spectra.sum() / spectra.sum().sum()

    def row(name, tables, size=None):
        counts, size = tables["SBS96"], size or len(tables["SBS96"])
        batches = (tables | {"SBS96": counts[start : start + size]} for start in range(0, len(counts), size))
        table = pd.concat(predict_tumours(batch, assay="exome").predictions for batch in batches)
        flagged = table["flags"].str.contains("assay").sum()
        return {"input": name, "n": len(table), "flagged `assay`": flagged, "MMR": tally(table, "MMRd")}

    def with_counts(calls):
        calls = calls.assign(sample=calls["sample"].cat.remove_unused_categories())
        burdens = (calls["kind"] == "substitution").groupby(calls["sample"].astype(str)).sum()
        counts = np.random.default_rng(0).multinomial(burdens, usual)
        return {"SBS96": pd.DataFrame(counts, burdens.index, usual.index), "calls": calls}

    spectra = spectra[spectra.index.isin(tested.index)]
    yield row("MSK-IMPACT, counts, as a cohort", {"SBS96": spectra})
    yield row("MSK-IMPACT, counts, one at a time", {"SBS96": spectra}, size=1)
    yield row(
        "the deficient ones, one at a time",
        {"SBS96": spectra[tested[spectra.index].str.lower().str.startswith("def")]},
        size=1,
    )
    yield row("MSK-IMPACT, MAF", with_counts(panels))
    yield row("MSK-IMPACT, MAF without gene names", with_counts(panels.assign(gene="")))
    for name, file in (("leukaemia", "callers/tcga_laml.maf.gz"), ("lung", "context/TCGA_LUSC_gdc.maf.gz")):
        yield row(f"{name} exomes, MAF", with_counts(read_calls(DATA / "signatures/variants" / file)))


def named(split):
    """A uveal melanoma that has lost MBD4, and a fixed colon tumour."""
    melanoma = split.score(split.tables(split.samples.index == "TCGA-YZ-A985"))
    fixed = predict_tumours(read_catalogue(TUMOURS / "artefacts/real_ffpe_colon_sbs96.tsv"), assay="genome").predictions
    table = pd.concat([melanoma[fixed.columns], fixed])[["n_mutations", "status_MMRd", "status_HRd", "flags"]]
    return table.reset_index().to_dict("records")
