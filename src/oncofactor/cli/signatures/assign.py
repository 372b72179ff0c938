"""`oncofactor signatures assign`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE, NAMES
from oncofactor.cli.signatures._reference import ASSAY, reference_assay_option


@job_command(seed=True)
@click.argument("counts", type=INPUT_FILE)
@click.option("--reference", type=INPUT_FILE, required=True, help="Known signatures, such as a COSMIC download.")
@click.option("--only", type=NAMES, help="Offer only these signatures.")
@click.option("--exclude", type=NAMES, help="Do not offer these signatures.")
@click.option("--assay", metavar=ASSAY, help="How the samples were sequenced.  [default: as the reference]")
@click.option("--assays", type=INPUT_FILE, help="A table of sample and assay, for a mixed cohort.")
@reference_assay_option
@click.option("--flat-prior", is_flag=True, help="Do not favour the signatures that are common in human tumours.")
@click.option("--intervals", is_flag=True, help="Add bootstrap 95% intervals to activities.tsv.")
def command(job: Job, counts: Path, reference: Path, assay: str | None, assays: Path | None, **options: Any) -> None:
    """Fit known signatures to each sample.

    COUNTS is a table of mutation counts by channel. Each sample gets the few signatures that its own counts support,
    and a flag if they do not explain it.
    """
    if assay and assays:
        raise click.UsageError("Give --assay or --assays, not both.")
    from oncofactor.io.signatures.catalogues import read_assays, read_catalogue, read_signatures
    from oncofactor.signatures.fitting.assign import assign_signatures

    result = assign_signatures(
        read_catalogue(counts), read_signatures(reference), assay=read_assays(assays) if assays else assay, **options
    )
    job.finish(result)
