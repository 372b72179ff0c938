"""Whole commands on the papers' own studies and other public data, and the cost of a first run."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import pandas as pd

from benchmarks.accuracy.modules import CCLE
from benchmarks.accuracy.networks import KNOWLEDGE
from benchmarks.harness import DATA, Case, Comparison, timed
from oncofactor.cli.main import run
from oncofactor.io.signatures.catalogues import read_catalogue, read_signatures
from oncofactor.runtime.runner import execution
from oncofactor.signatures.fitting.assign import assign_signatures

SIGNATURES = DATA / "signatures"
ZOU = SIGNATURES / "zou2021"
BLOCKS = [*(DATA / "ccle" / f"{block}.tsv.gz" for block in CCLE), "--scale", "drug_ic50=ic50"]
FIT = ["modules", "fit", *BLOCKS, "-k", 40]
TRAIN = ["signatures", "train", ZOU / "paper_train_sbs96.tsv.gz", "--labels", ZOU / "paper_train_labels.tsv", "-k", 5]
PREDICT = ["signatures", "predict", SIGNATURES / "variants/context/TCGA_LUSC_gdc.maf.gz", "--assay", "exome"]


def assign_benchmark():
    """A function that fits the attribution benchmark's 450 tumours twice, on one thread."""
    folder = SIGNATURES / "attribution"
    counts, reference = read_catalogue(folder / "counts.tsv"), read_signatures(folder / "signatures.tsv")
    candidates = pd.read_csv(folder / "candidates.tsv", sep="\t").to_numpy().tolist()

    def assign():
        with execution(threads=1):
            for cancer, names in candidates * 2:
                assign_signatures(counts[counts.index.str.startswith(cancer)], reference, only=names.split(","))

    return assign


def cases(size, scratch):
    if size != "usual" or not DATA.is_dir():
        return
    yield Case("modules fit", "CCLE, k = 40", FIT)
    yield Case("modules rank", "CCLE, k = 10, 20 ... 70", ["modules", "rank", *BLOCKS, "-k", "10,20,30,40,50,60,70"])
    run([*map(str, FIT), "--no-report", "--quiet", "-o", str(scratch / "modules")])
    pathways = ["biomarkers", "pathways", scratch / "modules", "--sets", KNOWLEDGE / "gene_sets/ReactomePathways.gmt"]
    yield Case("biomarkers pathways", "those 40 modules, Reactome", pathways)
    yield Case("signatures train", "the paper's 1,200 profiles", TRAIN)
    labelled = [ZOU / "sbs96_counts.tsv", "--labels", ZOU / "samples.tsv", "--group-column", "gene"]
    yield Case("signatures tune", "the knockouts, the paper's grid", ["signatures", "tune", *labelled, "-k", "3..7"])
    yield Case("signatures extract", "PCAWG, no k", ["signatures", "extract", SIGNATURES / "wgs/pcawg_sbs96.tsv.gz"])
    yield Case("signatures assign", "900 benchmark tumours, one thread", python=assign_benchmark())
    yield Case("signatures predict", "a MAF of 3 exomes, no report", [*PREDICT, "--no-report"])


def comparisons():
    """Each command with its kernels cached, against its first run."""
    for command in [["demo"], *([FIT, TRAIN, PREDICT] if DATA.is_dir() else [])]:
        with tempfile.TemporaryDirectory() as folder:
            whole = [
                sys.executable,
                "-m",
                "oncofactor",
                *map(str, command),
                "--quiet",
                "--force",
                "-o",
                f"{folder}/out",
            ]
            call = partial(subprocess.run, whole, check=True, env=os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache"})
            first, cached = timed(call)[0], timed(call)[0]
        yield Comparison(" ".join(command[:2]), "its first run", cached, first)
