"""MMR and HR calls in tumours. No Python peer makes them; benchmarks/fitting.py races the fit of exposures."""

import numpy as np
import pandas as pd

from benchmarks.harness import Case
from oncofactor import save_model
from oncofactor.io.tables.writing import write_table
from oncofactor.signatures.channels import ID83, SBS96, mutation_type_table
from oncofactor.signatures.simulation import simulate_classes
from oncofactor.signatures.supervised.train import train_signatures
from oncofactor.signatures.tumours.fitting import in_assay
from oncofactor.signatures.tumours.model import builtin_model
from oncofactor.signatures.tumours.predict import predict_tumours
from oncofactor.signatures.tumours.simulation import simulate_panel

TUMOURS = {"small": 20, "usual": 10_000, "large": 100_000}
TUMOURS_IN_REPORT = {"small": 20, "usual": 300, "large": 3000}


def simulate_exomes(n):
    """Substitutions and indels of `n` exomes, each a blend of two reference spectra."""
    rng = np.random.default_rng(3)
    references = in_assay(builtin_model().references.to_numpy(), exome=True)
    spectra = references[rng.integers(len(references), size=(2, n))].mean(axis=0)
    sizes, names = rng.lognormal(5, 1.2, (n, 1)), [f"tumour{number}" for number in range(n)]
    return {
        "SBS96": pd.DataFrame(rng.poisson(spectra * sizes), names, list(SBS96)),
        "ID83": pd.DataFrame(rng.poisson(sizes / 1000, (n, len(ID83))), names, list(ID83)),
    }


def write_exomes(n, folder):
    tables = simulate_exomes(n)
    files = [folder / f"{kind}-{n}.tsv" for kind in tables]
    for file, table in zip(files, tables.values(), strict=True):
        write_table(mutation_type_table(table), file)
    return tables, ["signatures", "predict", *files, "--assay", "exome"]


def cases(size, scratch):
    tables, command = write_exomes(TUMOURS[size], scratch)
    shape = f"{TUMOURS[size]:,} exomes, no report"
    yield Case(
        "signatures predict --assay",
        shape,
        [*command, "--no-report"],
        lambda: predict_tumours(tables, assay="exome"),
    )
    panel = simulate_panel(TUMOURS[size])
    write_table(panel.mutations, scratch / "panel.maf")
    write_table(panel.regions, scratch / "panel.bed")
    yield Case(
        "signatures predict --assay panel",
        f"{TUMOURS[size]:,} panels, no report",
        [
            "signatures",
            "predict",
            scratch / "panel.maf",
            "--assay",
            "panel",
            "--regions",
            scratch / "panel.bed",
            "--no-report",
        ],
    )
    counts, labels, *_ = simulate_classes({"Control": 8, "MMRd": 8, "HRd": 8})
    model = train_signatures(counts, labels, 4, n_restarts=2).model
    save_model(model, scratch / "model.npz")
    yield Case(
        "signatures predict --model --assay",
        shape,
        [*command, "--model", scratch / "model.npz", "--no-report"],
        lambda: predict_tumours(tables, model, assay="exome"),
    )
    _, command = write_exomes(TUMOURS_IN_REPORT[size], scratch)
    yield Case("signatures predict, with intervals and report", f"{TUMOURS_IN_REPORT[size]:,} exomes", command)
