"""Speed of `signatures assign`, `extract` and `compare`. SigProfilerExtractor is timed in extract_peer."""

import contextlib
import io
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.extract_peer import COMMON, COSMIC, planted_cohort
from benchmarks.harness import DATA, Case, Comparison, timed
from oncofactor.io.signatures.catalogues import read_catalogue, read_signatures
from oncofactor.io.tables.writing import write_table
from oncofactor.runtime.runner import execution
from oncofactor.signatures.channels import mutation_type_table
from oncofactor.signatures.fitting.assign import assign_signatures
from oncofactor.signatures.fitting.compare import compare_signatures
from oncofactor.signatures.fitting.extract import extract_signatures
from oncofactor.signatures.simulation import invent_signatures, simulate_tumours
from oncofactor.solvers.counts.nmf import factorise

PCAWG = DATA / "signatures/wgs/pcawg_sbs96.tsv.gz"


def saved(table, path):
    write_table(mutation_type_table(table), path)
    return path


def sigprofiler_assignment(counts, reference):
    """SigProfilerAssignment's exposures, with its defaults, on one process and without plots."""
    from SigProfilerAssignment.Analyzer import cosmic_fit

    chatter = io.StringIO()
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(chatter),
        contextlib.redirect_stderr(chatter),
    ):
        samples, database = saved(counts, Path(folder, "counts.txt")), saved(reference, Path(folder, "reference.txt"))
        options = {"make_plots": False, "export_probabilities": False, "cpu": 1}
        cosmic_fit(str(samples), f"{folder}/out", signature_database=str(database), **options)
        activities = f"{folder}/out/Assignment_Solution/Activities/Assignment_Solution_Activities.txt"
        return pd.read_csv(activities, sep="\t", index_col=0).reindex(columns=reference.index, fill_value=0)


def cases(size, scratch):
    n = {"small": 20, "usual": 300, "large": 3000}[size]
    cosmic = read_signatures(COSMIC)
    tumours = simulate_tumours(cosmic.loc[COMMON[:12]], n, prevalence=0.4, dispersion=0.01, seed=7).counts
    counts = saved(tumours, scratch / "tumours.tsv")
    for name, only in (("short list", COMMON[:12]), ("all COSMIC", list(cosmic.index))):
        yield Case(
            f"signatures assign, {name}",
            f"{n:,} tumours, {len(only)} signatures",
            ["signatures", "assign", counts, "--reference", COSMIC, "--only", ",".join(only)],
            lambda only=only: assign_signatures(tumours, cosmic, only=only),
            {"SigProfilerAssignment": lambda only=only: sigprofiler_assignment(tumours, cosmic.loc[only])}
            if size == "small"
            else {},
        )
    yield Case(
        "signatures extract",
        f"{n:,} tumours, k 10 to 13, 10 restarts",
        ["signatures", "extract", counts, "-k", "10..13", "--restarts", 10],
        lambda: extract_signatures(tumours, range(10, 14), n_restarts=10),
    )
    yield Case(
        "signatures extract, no k",
        f"{n:,} tumours, decomposed into COSMIC",
        ["signatures", "extract", counts, "--reference", COSMIC],
        lambda: extract_signatures(tumours, reference=cosmic),
    )
    signatures = invent_signatures({"small": 5, "usual": 20, "large": 200}[size])
    yield Case(
        "signatures compare",
        f"{len(signatures)} by {len(cosmic)} signatures",
        ["signatures", "compare", saved(signatures, scratch / "signatures.tsv"), "--reference", COSMIC],
        lambda: compare_signatures(signatures, cosmic),
    )


def comparisons():
    """Plain KL NMF from one random start, to the loss of scikit-learn's multiplicative updates."""
    from sklearn.decomposition import NMF

    simulated = planted_cohort(read_signatures(COSMIC), 10, seed=7).counts
    for name, table, k in (("200 simulated tumours", simulated, 10), ("PCAWG", read_catalogue(PCAWG), 20)):
        counts = table.to_numpy(np.float32)
        start = np.random.default_rng(0).dirichlet(np.full(counts.shape[1], 3), k)
        exposures = np.repeat(counts.sum(axis=1, keepdims=True) / k, k, axis=1)
        peer = NMF(k, init="custom", solver="mu", beta_loss="kullback-leibler", max_iter=3000, tol=0)
        with warnings.catch_warnings(action="ignore"), execution(threads=1):
            peer_seconds, _ = timed(lambda: peer.fit(counts, W=exposures, H=start.astype(np.float32)))  # noqa: B023
            target = peer.reconstruction_err_**2 / 2
            for iterations in (100, 200, 300, 400, 600, 800, 1200, 2000, 3000):
                options = {"volume": 0, "tolerance": 0, "max_iterations": iterations}
                seconds, fit = timed(lambda: factorise(counts, start, **options))  # noqa: B023
                if fit.loss <= target:
                    break
        note = f"loss {fit.loss:,.0f} in {iterations} iterations against {target:,.0f} in 3,000"
        yield Comparison(f"KL NMF, {name}, k={k}", "scikit-learn", seconds, peer_seconds, note)
