"""`oncofactor modules depmap`."""

from pathlib import Path

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE


@job_command()
@click.argument("release_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--drugs", type=INPUT_FILE, help="A drug screen with a row for each cell line and drug. Only its lines are kept."
)
@click.option("--drug-value", metavar="COLUMN", help="The screen's column of responses.  [default: its IC50]")
@click.option(
    "--copy-number-scale",
    type=click.Choice(["linear", "log2"]),
    help="Relative copy number x, or log2(x + 1).  [default: recognised]",
)
@click.option("--gain", default=1.75, help="Linear relative copy number from which a gene is amplified.")
@click.option("--loss", default=0.4, help="Linear relative copy number up to which a gene is lost.")
@click.option("--type-column", default="OncotreeLineage", help="The column of Model.csv that gives the tumour type.")
def command(
    job: Job,
    release_dir: Path,
    drugs: Path | None,
    drug_value: str | None,
    copy_number_scale: str | None,
    gain: float,
    loss: float,
    type_column: str,
) -> None:
    """Turn a DepMap release folder into scaled blocks.

    Writes expression, mutation, cnv_amp, cnv_loss, tumour_type and, with --drugs, drug_sensitivity, as TSV files that
    `modules fit` takes with no further option.
    """
    from oncofactor.io.omics.depmap import read_depmap
    from oncofactor.io.omics.long_tables import read_drug_screen
    from oncofactor.modules.depmap import depmap_blocks

    screen = read_drug_screen(drugs, drug_value) if drugs else None
    release = read_depmap(release_dir, copy_number_scale=copy_number_scale, on_file=job.add_inputs)
    job.finish(depmap_blocks(release, screen, gain=gain, loss=loss, type_column=type_column))
