"""`oncofactor biomarkers correlate`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.cohort_options import expression_option, gene_options, read_cohort, sample_options
from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE, NAMES


@job_command()
@expression_option
@click.option("--genes", type=NAMES, required=True, help="Genes of interest.")
@click.option("--with", "partners", type=NAMES, help="Genes to correlate each of them with.  [default: all]")
@click.option(
    "--method",
    "methods",
    type=NAMES,
    default="pearson,spearman,kendall",
    help="Coefficients to compute; the first orders the report.",
)
@click.option("--clinical", type=INPUT_FILE, help="Table of samples, for --where and --patient.")
@sample_options
@gene_options
def command(
    job: Job, expression: Path, clinical: Path | None, probes: Path | None, hgnc: Path | None, **options: Any
) -> None:
    """Correlate genes across patients, with intervals and scatter plots.

    Raw counts are brought to one library size, and other values used as they are. Each patient counts once, and normal
    tissue is left out.
    """
    from oncofactor.biomarkers.patients.correlation import correlate_genes

    result = correlate_genes(**read_cohort(job, expression, clinical, probes, hgnc), **options)
    job.finish(result)
