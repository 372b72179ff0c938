"""`oncofactor signatures extract`."""

from pathlib import Path

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE, RANKS


@job_command(seed=True, cluster=True)
@click.argument("counts", type=INPUT_FILE)
@click.option("-k", "ranks", type=RANKS, default="2..10", help="Numbers of signatures to try: 5, 2..10 or 10,20,40.")
@click.option("--restarts", type=click.IntRange(1), default=20, help="Resampled fits for each k.")
def command(job: Job, counts: Path, ranks: list[int], restarts: int, seed: int) -> None:
    """Learn signatures from a cohort, without labels.

    COUNTS is a table of mutation counts by channel, all from one assay. One k is recommended, by fit and by stability
    across restarts. `signatures compare` then relates the result to a reference.
    """
    from oncofactor.io.signatures.catalogues import read_catalogue
    from oncofactor.signatures.fitting.extract import extract_signatures

    result = extract_signatures(read_catalogue(counts), ranks, n_restarts=restarts, seed=seed)
    job.finish(result)
