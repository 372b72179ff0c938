"""Options of the commands that analyse patients."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oncofactor.cli.options import INPUT_FILE, INPUT_PATH, NAMES, together

if TYPE_CHECKING:
    from oncofactor.cli.job import Job


def _conditions(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for text in texts:
        if not (parts := re.fullmatch(r"(.+?)\s*(==|!=|<=|>=|=|<|>)\s*(.+)", text)):
            raise click.BadParameter(f"{text!r} is not a condition. Write treatment=CHOP, stage!=IV or age>=60.")
        where.setdefault(parts[1].strip(), []).append(parts[3] if parts[2] in ("=", "==") else parts[2] + parts[3])
    return where


def survival_options(*, required: bool) -> Callable[..., Any]:
    """Add `time`, `event` and `event_value`, as `read_survival` takes them."""
    return together(
        click.option(
            "--time",
            required=required,
            metavar="COLUMN",
            help="Time to the event or last contact; A,B if they are in two columns.",
        ),
        click.option(
            "--event", required=required, metavar="COLUMN", help="Whether it happened: 0/1, Dead/Alive, 1:DECEASED..."
        ),
        click.option("--event-value", type=NAMES, help="The values that mean an event, for a coding such as 1/2."),
    )


sample_options = together(
    click.option(
        "--where",
        multiple=True,
        callback=_conditions,
        metavar="CONDITION",
        help="Keep a subgroup of the clinical table: treatment=CHOP, stage!=IV or age>=60. Repeat for more "
        "conditions, or for more values of one column.",
    ),
    click.option("--patient", metavar="COLUMN", help="Clinical column that names each sample's patient."),
)
hgnc_option = click.option(
    "--hgnc", type=INPUT_FILE, help="HGNC table, for aliases and ids.  [default: the fetched one]"
)
gene_options = together(
    click.option("--probes", type=INPUT_FILE, help="Probe map: a GEO platform annotation, or probes and genes."),
    hgnc_option,
)
expression_option = click.option(
    "--expression",
    type=INPUT_PATH,
    required=True,
    help="Table of genes and samples, a GEO series matrix, or a folder with a file for each sample.",
)


def read_cohort(
    job: Job, expression: Path, clinical: Path | None, probes: Path | None, hgnc: Path | None
) -> dict[str, Any]:
    """The arguments that the files give to an analysis. A series matrix is its own clinical table by default."""
    from oncofactor.io.files import split_part
    from oncofactor.io.knowledge.genes import read_gene_names
    from oncofactor.io.knowledge.resources import cached
    from oncofactor.io.omics.cohorts import read_clinical, read_expression, read_probes
    from oncofactor.io.omics.geo import is_series_matrix
    from oncofactor.io.omics.sample_files import list_sample_files

    if hgnc := hgnc or cached("hgnc"):
        job.add_inputs(hgnc)
    if (folder := split_part(expression)[0]).is_dir():
        job.add_inputs(*list_sample_files(folder))
    clinical = clinical or (expression if not folder.is_dir() and is_series_matrix(expression) else None)
    return {
        "expression": read_expression(expression),
        "clinical": read_clinical(clinical) if clinical else None,
        "probes": read_probes(probes) if probes else None,
        "names": read_gene_names(hgnc),
    }
