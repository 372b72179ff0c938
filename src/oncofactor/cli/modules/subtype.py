"""`oncofactor modules subtype`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.cohort_options import survival_options
from oncofactor.cli.job import Job, job_command
from oncofactor.cli.modules._blocks import BlockInput, block_options
from oncofactor.cli.modules._study import batch_option, read_batch, scale_option
from oncofactor.cli.options import INPUT_FILE


@job_command(seed=True)
@click.option("-k", type=click.IntRange(1), help="The number of subtypes.  [default: chosen from 1 to 8]")
@click.option(
    "--clinical",
    type=INPUT_FILE,
    metavar="FILE[:COL,...]",
    help="A table of samples whose columns describe the subtypes. It takes no part in finding them.",
)
@survival_options(required=False)
@scale_option
@batch_option
@block_options
def command(job: Job, blocks: BlockInput, clinical: Path | None, batch: str | None, **options: Any) -> None:
    """Give each sample one subtype, or find that the cohort has none.

    Blocks are as for `modules fit`, and samples may lack some. Each subtype is described by its modules, markers,
    annotations and survival, and model.npz lets `modules predict` call it in new samples.
    """
    from oncofactor.io.omics.cohorts import read_clinical
    from oncofactor.modules.subtypes.find import find_subtypes

    table = read_clinical(clinical) if clinical else None
    batches = read_batch(batch, clinical, blocks.options.id_length)
    job.finish(find_subtypes(blocks.read(), clinical=table, batch=batches, **options))
