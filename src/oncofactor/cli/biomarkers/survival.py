"""`oncofactor biomarkers survival`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.cohort_options import expression_option, gene_options, read_cohort, sample_options, survival_options
from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE, NAMES


@job_command(seed=True)
@expression_option
@click.option("--clinical", type=INPUT_FILE, help="Table of outcomes.  [default: the expression file's own columns]")
@survival_options(required=True)
@click.option("--genes", type=NAMES, help="Genes to test.  [default: all]")
@click.option(
    "--cut",
    type=click.Choice(["median", "best"]),
    default="median",
    help="Split at the median, or where the groups differ most, with p corrected for that search.",
)
@click.option("--covariates", type=NAMES, help="Clinical columns to adjust the Cox models for.")
@sample_options
@gene_options
def command(
    job: Job,
    expression: Path,
    clinical: Path | None,
    probes: Path | None,
    hgnc: Path | None,
    covariates: list[str] | None,
    **options: Any,
) -> None:
    """Test whether survival differs with a gene's expression.

    Gives Kaplan-Meier curves, the log-rank test, hazard ratios from Cox regression, and FDR across the genes. Each
    patient counts once, and normal tissue is left out.
    """
    from oncofactor.biomarkers.patients.survival import analyse_survival
    from oncofactor.io.omics.cohorts import read_clinical

    cohort = read_cohort(job, expression, clinical, probes, hgnc)
    if cohort["clinical"] is None:
        cohort["clinical"] = read_clinical(expression)
    result = analyse_survival(**cohort, covariates=covariates or (), **options)
    job.finish(result)
