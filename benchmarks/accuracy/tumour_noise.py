"""For benchmarks/accuracy/tumours.py: tumours with another process added, and with other callers' errors."""

import numpy as np
import pandas as pd

from benchmarks.accuracy.tumour_artefacts import TUMOURS, by_truth, contaminants
from benchmarks.accuracy.tumour_splits import as_tables
from benchmarks.harness import DATA
from oncofactor.io.signatures.catalogues import read_catalogue
from oncofactor.signatures.assay import correct_signatures
from oncofactor.signatures.structure.scars import score_scars
from oncofactor.signatures.tumours.fitting import EXOME_SHARE
from oncofactor.signatures.tumours.views import thin

# The signatures of each deficiency, which would rightly change a call.
OWN = {"MMRd": r"SBS(6|14|15|20|21|26|44)|ID[127]", "HRd": r"SBS3|ID6"}
# A rough picture of one person's structural variants over 1 kb, as SV32's unclustered channels.
INHERITED_SV = [750, 80, 6, 1, 1, 120, 40, 8, 1, 1, 30, 15, 6, 3, 4, 60]


def labelled(split, status):
    """The tables of the deficient tumours and of up to 100 proficient ones: exomes for MMR, and genomes for HR."""
    samples = split.samples[split.samples.index.isin(split.cohort.indels.index) & ~split.samples["repeat"]]
    samples = samples[samples["source"].isin(["COAD", "UCEC"] if status == "MMRd" else ["PCAWG"])]
    deficient = samples.index[samples["MMRd" if status == "MMRd" else "brca"] == 1]
    proficient = samples[samples[status] == 0].sample(100, random_state=0).index
    return split.tables(split.samples.index.isin(deficient.union(proficient)), indels=True)


def as_exomes(split, tables, rng):
    names = split.samples.index.isin(tables["SBS96"].index)
    genomes = split.cohort.take(names).tumours()
    exomes = thin(genomes, np.full(names.sum(), EXOME_SHARE), ~genomes.exome, rng)
    return as_tables(exomes, split.samples.index[names])


def other_processes(split):
    """Each of COSMIC's signatures in turn is added to every tumour. None had a part in training."""
    rng = np.random.default_rng(0)
    indels = read_catalogue(DATA / "signatures/reference/COSMIC_v3.6_ID_GRCh37.txt")
    substitutions = contaminants().filter(like="SBS", axis=0)
    exomes, genomes = labelled(split, "MMRd"), labelled(split, "HRd")
    cut = as_exomes(split, genomes, rng)
    for status, assay, tables, kind, number, used in (
        ("MMRd", "exome", exomes, "SBS96", 1000, ["SBS96"]),
        ("MMRd", "exome", exomes, "SBS96", 1000, ["SBS96", "ID83"]),
        ("HRd", "genome", genomes, "SBS96", 10_000, ["SBS96"]),
        ("HRd", "genome", genomes, "SBS96", 10_000, ["SBS96", "ID83"]),
        ("HRd", "exome", cut, "SBS96", 100, ["SBS96"]),
        ("HRd", "genome", genomes, "ID83", 3000, ["SBS96", "ID83"]),
    ):
        spectra = (
            correct_signatures(substitutions, assay) if kind == "SBS96" else indels.div(indels.sum(axis=1), axis=0)
        )
        spectra, given = spectra[~spectra.index.str.fullmatch(OWN[status])], {name: tables[name] for name in used}
        counts = tables[kind]
        spoilt = pd.concat(
            split.score(given | {kind: counts + rng.multinomial(number, spectrum, len(counts))}, assay).assign(by=name)
            for name, spectrum in spectra[counts.columns].iterrows()
        )
        has, calls = spoilt[status] == 1, spoilt[f"status_{status}"]
        cleared = (calls[has] == "proficient").groupby(spoilt["by"][has]).mean()
        clean = split.score(given, assay).query(f"{status} == 1")[f"status_{status}"]
        yield {
            "status": status[:-1],
            "sample": f"{assay} + {number:,} of {kind}" + ", with indels" * (len(used) > 1),
            "deficient ones cleared, clean": f"{(clean == 'proficient').mean():.1%}",
            "with a signature": f"{cleared.mean():.1%}",
            "worst": ", ".join(f"{name} {share:.0%}" for name, share in cleared.nlargest(3).items()),
            "false": f"{(calls[~has] == 'deficient').mean():.1%}",
        }


def heavy_genomes(split):
    """Whether real genomes with many substitutions are cleared wrongly more often. The truth is mostly from indels."""
    table = split.score(split.tables((split.samples["assay"] == "genome") & split.samples["HRd"].notna()))
    cleared = table[table["status_HRd"] == "proficient"]
    for heavy, states in cleared["HRd"].groupby(cleared["n_mutations"] > 15_000):
        yield {"over 15,000 substitutions": heavy, "cleared": len(states), "HRd": int(states.sum())}


def counted(name, table, status):
    return {"sample": name, **by_truth(table, status, status)}


def other_callers(split):
    rng, exomes = np.random.default_rng(0), labelled(split, "MMRd")
    for number in (0, 50, 200):
        slipped = exomes["ID83"].assign(**{"1:Del:T:5": exomes["ID83"]["1:Del:T:5"] + number})
        yield counted(f"MMR, exome + {number} deletions at repeats", split.score(exomes | {"ID83": slipped}), "MMRd")
    found, genomes = split.cohort.structure["SV32"].align(split.cohort.counts, join="inner", axis=0)
    inherited = np.array([0] * 16 + INHERITED_SV)
    for name, counts in {
        "all SVs": found,
        "a quarter of the SVs": found * 0 + rng.binomial(found.astype(int), 0.25),
        "no SV under 10 kb": found * ~found.columns.str.endswith("_1-10Kb"),
        "no translocation": found * ~found.columns.str.endswith("trans"),
        "+ a person's inherited SVs": found + rng.poisson(inherited, found.shape),
        "+ a twentieth of those": found + rng.poisson(inherited / 20, found.shape),
    }.items():
        yield counted(f"HR, genome, {name}", split.score({"SBS96": genomes, "SV32": counts}), "HRd")
        yield counted("the same without substitutions", split.score({"SV32": counts}), "HRd")


def other_segments(split):
    """The ovarian tumours that their segments make deficient or proficient, once these or their exomes are spoilt."""
    segments = pd.read_csv(TUMOURS / "cn/tcga_OV_ascat2_GRCh38.tsv.gz", sep="\t").rename(columns={"patient": "sample"})
    exomes = split.tables(split.samples.index.isin(segments["sample"]))["SBS96"]
    segments, rng = segments[segments["sample"].isin(exomes.index)], np.random.default_rng(0)
    scars, spectra = score_scars(segments, build="GRCh38"), correct_signatures(contaminants(), "exome")
    before = split.score({"scars": scars})["status_HRd"].map({"deficient": 1, "proficient": 0})
    shifted = segments.assign(major=segments["major"] + 1, minor=segments["minor"] + 1)
    given = {"a copy too many of every allele": {"scars": score_scars(shifted, build="GRCh38")}}
    for source, number in (("SBS2", 200), ("SBS17b", 200), ("SBS45", 60)):
        added = rng.multinomial(number, spectra.loc[source, exomes.columns], len(exomes))
        given[f"exome + {number} {source}"] = {"scars": scars, "SBS96": exomes + added}
    for name, tables in given.items():
        yield counted(f"HR, segments, {name}", split.score(tables).assign(HRd=before), "HRd")
