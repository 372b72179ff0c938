"""`oncofactor discover`."""

from pathlib import Path

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE


@job_command(seed=True, cluster=True)
@click.argument("study", type=INPUT_FILE, metavar="STUDY.toml")
def command(job: Job, study: Path, seed: int) -> None:
    """Go from blocks to ranked candidate biomarkers.

    The study file names the blocks, the knowledge bases, and any patient cohorts, CRISPR screens and competition
    assays. Each module's candidates are listed with their evidence for and against. `oncofactor demo` writes a study
    file to start from.
    """
    from oncofactor.discover.discovery import discover_biomarkers
    from oncofactor.io.studies.reading import read_study

    job.finish(discover_biomarkers(read_study(study, job.add_inputs), seed=seed))
