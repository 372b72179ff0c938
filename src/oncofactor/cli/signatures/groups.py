"""`oncofactor signatures groups`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.cohort_options import sample_options
from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE, NAMES


@job_command()
@click.argument("exposures", type=INPUT_FILE)
@click.option("--clinical", type=INPUT_FILE, required=True, help="Table of samples or patients.")
@click.option("--by", metavar="COLUMN", required=True, help="Column of groups, or of numbers such as age.")
@click.option("--covariates", type=NAMES, help="Columns to allow for; burden is the number of mutations.")
@click.option(
    "--measure",
    type=click.Choice(["share", "mutations"]),
    default="share",
    help="Compare a signature's part of the mutations, or their number.",
)
@click.option("--as-groups", is_flag=True, help="Take numbers in --by as the names of groups.")
@click.option("--signatures", type=NAMES, help="Signatures to test.  [default: all]")
@sample_options
def command(job: Job, exposures: Path, clinical: Path, covariates: list[str] | None, **options: Any) -> None:
    """Compare signatures between clinical groups, or along a number.

    Each group is set against the other tumours by a two-sided rank test, with FDR across all signatures and groups.
    """
    from oncofactor.io.omics.cohorts import read_clinical
    from oncofactor.io.tables.reading import read_matrix
    from oncofactor.signatures.exposures.groups import compare_groups

    job.finish(compare_groups(read_matrix(exposures), read_clinical(clinical), covariates=covariates or (), **options))
