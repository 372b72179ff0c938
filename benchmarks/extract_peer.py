"""`signatures extract` beside SigProfilerExtractor on simulated cohorts: signatures recovered, false ones, CPU time.

    python -m benchmarks.extract_peer DIR

Needs SigProfilerExtractor, and about an hour for it. Its results are kept in DIR and used again.
Both tools get the same ranks and restarts and one thread, and are timed as whole processes. The peer keeps its other
defaults, but stops before its decomposition into COSMIC signatures, which `extract` does not do.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from oncofactor.io.signatures.catalogues import read_signatures
from oncofactor.io.tables.writing import write_table
from oncofactor.signatures.channels import mutation_type_table
from oncofactor.signatures.simulation import SimulatedTumours, simulate_tumours
from oncofactor.solvers.matching import match_components

COSMIC = DATA / "signatures/reference/COSMIC_v3.2_SBS_GRCh37.txt"
# The COSMIC signatures of common cancers. Every cohort has the first two.
COMMON = [f"SBS{n}" for n in "1 5 2 3 4 7a 7b 8 9 10a 11 12 13 15 16 17b 18 22 26 28 31 40 44".split()]  # noqa: SIM905
RESTARTS = 10
PEER = """
import sys
from SigProfilerExtractor.sigpro import sigProfilerExtractor
counts, out, low, high, restarts = sys.argv[1:]
sigProfilerExtractor("matrix", out, counts, minimum_signatures=int(low), maximum_signatures=int(high),
                     nmf_replicates=int(restarts), cpu=1, stop_after_extraction=True)
"""


def planted_cohort(cosmic: pd.DataFrame, k: int, seed: int, **options: float) -> SimulatedTumours:
    """200 tumours. SBS1 and SBS5 are in all of them, and each of k - 2 other signatures in 15% to 60%."""
    rng = np.random.default_rng([seed, k])
    names = [*COMMON[:2], *rng.choice(COMMON[2:], k - 2, replace=False)]
    prevalence = [1, 1, *rng.uniform(0.15, 0.6, k - 2)]
    return simulate_tumours(cosmic.loc[names], 200, prevalence=prevalence, seed=seed, **options)


def recovered(found: pd.DataFrame, planted: pd.DataFrame) -> int:
    """The planted signatures that have a match of their own at a cosine of 0.9 or more."""
    return int((match_components(found[planted.columns].to_numpy(), planted.to_numpy()).cosines >= 0.9).sum())


def cpu_seconds(*command: object) -> float:
    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    before = os.times()
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL, env=os.environ | one_thread)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def run_peer(counts: Path, low: int, high: int) -> tuple[pd.DataFrame, float]:
    out, seconds = counts.parent / "peer", counts.parent / "peer_seconds.txt"
    if not seconds.exists():
        seconds.write_text(str(cpu_seconds(sys.executable, "-c", PEER, counts, out, low, high, RESTARTS)))
    statistics = pd.read_csv(out / "SBS96" / "All_solutions_stat.csv", dtype=str)
    k = next(rank for rank in statistics["Signatures"] if "*" in rank).strip("*")
    solution = out / "SBS96" / "All_Solutions" / f"SBS96_{k}_Signatures" / "Signatures" / f"SBS96_S{k}_Signatures.txt"
    return read_signatures(solution), float(seconds.read_text())


def run_oncofactor(counts: Path, low: int, high: int) -> tuple[pd.DataFrame, float]:
    out = counts.parent / "oncofactor"
    command = [Path(sys.executable).with_name("oncofactor"), "signatures", "extract", counts, "-k", f"{low}..{high}"]
    command += ["--restarts", RESTARTS, "--threads", 1, "--quiet", "--force", "-o", out]
    cpu_seconds(*command)  # The first run compiles.
    seconds = cpu_seconds(*command)
    return read_signatures(out / "signatures.tsv"), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    cosmic = read_signatures(COSMIC)
    print("planted  ranks   tool                  k  recovered  false  CPU s")
    for k in (5, 8, 12):
        cohort = planted_cohort(cosmic, k, seed=0)
        counts = arguments.work / f"planted{k}" / "counts.tsv"
        counts.parent.mkdir(parents=True, exist_ok=True)
        write_table(mutation_type_table(cohort.counts), counts)
        for tool, run in (("SigProfilerExtractor", run_peer), ("oncofactor", run_oncofactor)):
            found, seconds = run(counts, k - 2, k + 2)
            hits = recovered(found, cohort.signatures)
            ranks = f"{k - 2}..{k + 2}"
            print(f"{k:7}  {ranks:6}  {tool:20} {len(found):2}  {hits:9}  {len(found) - hits:5}  {seconds:5.1f}")


if __name__ == "__main__":
    main()
