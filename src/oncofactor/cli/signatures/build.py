"""`oncofactor signatures build`."""

from pathlib import Path

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import NAMES


@job_command(seed=True)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--hold-out", type=NAMES, help="Tissues to leave out of every step, such as Breast,Ovary.")
@click.option("--restarts", type=click.IntRange(1), default=4, help="Restarts of each extraction.")
def command(job: Job, folder: Path, hold_out: list[str] | None, restarts: int, seed: int) -> None:
    """Remake the built-in tumour model from public data.

    FOLDER holds the knockouts and labelled tumours that the model card lists. `signatures predict --model` takes the
    result.
    """
    from oncofactor.io.signatures.tumour_cohort import cohort_files, read_tumour_cohort
    from oncofactor.signatures.tumours.training import build_tumour_model

    job.add_inputs(*cohort_files(folder))
    result = build_tumour_model(read_tumour_cohort(folder), hold_out=hold_out or (), n_restarts=restarts, seed=seed)
    job.finish(result)
