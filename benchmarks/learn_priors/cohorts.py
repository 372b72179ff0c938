"""The real tumours that `signatures assign` learns from and is judged on, and what is known to be true of them.

Each cohort is halved by a hash of the donor's name. Only benchmarks.accuracy.assignment reads the reporting halves.
"""

import hashlib
import os

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from oncofactor.io.signatures.catalogues import read_catalogue, read_signatures
from oncofactor.signatures.fitting.causes import MISMATCH_REPAIR, PROOFREADING, SUNLIGHT, TOBACCO, proposed_causes
from oncofactor.signatures.fitting.tissues import find_tissue

SEED = int(os.environ.get("SEED", "16"))  # Another halves the donors anew.
HYPERMUTATED = 15_000
SMOKED = ("lung", "head", "liver", "bladder")
SELDOM_HR_DEFICIENT = ("brain", "colorectal", "kidney", "lymphoid", "myeloid", "skin", "thyroid", "neuroendocrine")


def held_out(names):
    """The half of the donors that is kept for reporting."""
    return np.array([hashlib.sha256(f"{SEED}:{name}".encode()).digest()[0] % 2 == 1 for name in names])


def cosmic(version, kind="SBS"):
    return read_signatures(DATA / f"signatures/reference/COSMIC_v{version}_{kind}_GRCh37.txt")


def pcawg(kind="sbs96", *, reporting=False):
    """Counts, and a table with `tissue` and `chord_status`, of one half of the donors."""
    samples = pd.read_csv(DATA / "signatures/wgs/pcawg_samples.tsv", sep="\t", index_col=0)
    samples = samples[held_out(samples["donor"]) == reporting]
    counts = read_catalogue(DATA / f"signatures/wgs/pcawg_{kind}.tsv.gz").loc[samples.index]
    return counts, samples.assign(tissue=samples["cancer_type"].map(find_tissue))


def published_exposures():
    table = pd.read_csv(DATA / "signatures/wgs/pcawg_published_exposures.tsv.gz", sep="\t", index_col=0)
    return table.filter(like="SBS")


def genomics_england(*, reporting=False):
    """Counts, and a table with `tissue`, of one half of the genomes."""
    samples = pd.read_csv(DATA / "tumours/cohorts/genomics_england_samples.tsv.gz", sep="\t", index_col=0)
    samples = samples[held_out(samples.index) == reporting]
    counts = read_catalogue(DATA / "tumours/cohorts/genomics_england_sbs96.tsv.gz").loc[samples.index]
    return counts, samples.assign(tissue=samples["organ"].map(find_tissue))


def breast560():
    """Counts and samples of the 560 breast genomes, less those that PCAWG has. All are learnt from."""
    counts = read_catalogue(DATA / "signatures/wgs/breast560_sbs96.tsv.gz")
    samples = pd.read_csv(DATA / "signatures/wgs/breast560_samples.tsv", sep="\t", index_col=0).loc[counts.index]
    others = read_catalogue(DATA / "signatures/wgs/pcawg_sbs96.tsv.gz")[counts.columns].to_numpy()
    # Two tumours with one spectrum would be 1 apart, from counting alone.
    own = np.array([((others - row) ** 2 / (others + row + 1)).mean(axis=1).min() > 0.7 for row in counts.to_numpy()])
    return counts[own], samples[own].assign(tissue="breast")


def rearrangements(*, reporting=False):
    """SV32 counts and samples of PCAWG's breast, ovarian and liver genomes in one half, and the reference."""
    tables = [read_catalogue(DATA / f"tumours/sv/pcawg_{name}_sv32.tsv.gz") for name in ("breast", "ovary_liver")]
    counts, samples = pd.concat(tables).align(pcawg(reporting=reporting)[1], join="inner", axis=0)
    return counts, samples, read_signatures(DATA / "tumours/sv/COSMIC_v3.6_SV_GRCh38.txt")


def copy_numbers(*, reporting=False):
    """CN48 counts and samples of TCGA's ovarian and uterine tumours in one half, and the reference."""
    tables = {
        tissue: read_catalogue(DATA / f"tumours/cn/tcga_{cohort}_cn48_published.tsv.gz")
        for tissue, cohort in (("ovary", "OV"), ("uterus", "UCEC"))
    }
    counts = pd.concat(tables, names=["tissue"])
    counts = counts[held_out(counts.index.get_level_values(1)) == reporting]
    samples = counts[[]].reset_index("tissue")
    return counts.droplevel(0), samples, read_signatures(DATA / "tumours/cn/COSMIC_v3.6_CN_GRCh37.txt")


def hr_deficiency(samples):
    """CHORD's call as 1 or 0, or NaN."""
    return samples.reindex(columns=["chord_status"])["chord_status"].map({"HR_deficient": 1.0, "HR_proficient": 0.0})


def known_absent(names, samples, totals):
    """Samples by signatures: those that tissue, CHORD's call or the number of mutations rule out."""
    causes, tissue = proposed_causes(names), samples["tissue"]
    groups, deficient = causes["group"].to_numpy(), hr_deficiency(samples)
    proficient = (deficient == 0) | (deficient.isna() & tissue.isin(SELDOM_HR_DEFICIENT))
    rules = [
        (groups == SUNLIGHT, ~tissue.isin(["skin", "head"])),
        ((groups == TOBACCO) & (names != "DBS2"), ~tissue.isin(SMOKED)),
        (names.isin(["SBS92", "SBS100", "SBS109"]), tissue == "liver"),
        (names.isin(["SBS100", "SBS109"]), tissue == "bladder"),
        (np.isin(groups, [MISMATCH_REPAIR, PROOFREADING]) & names.str.startswith("SBS"), totals < HYPERMUTATED),
        (causes["cause"] == "aristolochic acid", ~tissue.isin(["kidney", "liver", "biliary", "bladder"])),
        (groups == "AID", ~tissue.isin(["lymphoid", "myeloid"])),
        (
            names.isin(["SBS3", "ID6", "SV3"]),
            proficient,
        ),
    ]
    return np.any([np.outer(where, which) for which, where in rules], axis=0)
