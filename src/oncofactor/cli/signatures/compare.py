"""`oncofactor signatures compare`."""

from pathlib import Path

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE
from oncofactor.cli.signatures._reference import ASSAY, reference_assay_option


@job_command()
@click.argument("signatures", type=INPUT_FILE)
@click.option("--reference", type=INPUT_FILE, required=True, help="Known signatures, such as a COSMIC download.")
@click.option(
    "--counts", type=INPUT_FILE, help="The samples' counts, to refit their exposures in the reference's terms."
)
@click.option("--assay", metavar=ASSAY, help="What the signatures were learnt from.  [default: as they look]")
@reference_assay_option
def command(job: Job, signatures: Path, reference: Path, counts: Path | None, **options: str | None) -> None:
    """Compare signatures with a reference, and write each as a mixture of it.

    SIGNATURES is a table such as the signatures.tsv of `extract` or `train`.
    """
    from oncofactor.io.signatures.catalogues import read_catalogue, read_signatures
    from oncofactor.signatures.fitting.compare import compare_signatures

    samples = read_catalogue(counts) if counts else None
    job.finish(compare_signatures(read_signatures(signatures), read_signatures(reference), counts=samples, **options))
