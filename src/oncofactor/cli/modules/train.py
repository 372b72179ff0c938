"""`oncofactor modules train`."""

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
@click.option(
    "--outcome",
    type=INPUT_FILE,
    required=True,
    metavar="FILE[:COL,...]",
    help="A table of samples: a column of words is a class, and columns of numbers are each predicted.",
)
@survival_options(required=False)
@click.option("--classes", is_flag=True, help="Take a column of numbers, such as 0 and 1, as classes.")
@click.option("--patient", metavar="COLUMN", help="The outcome table's column of patients; each stays in one fold.")
@click.option("-k", type=click.IntRange(1), help="The number of modules.  [default: 40, or a quarter of the samples]")
@scale_option
@batch_option
@block_options
def command(job: Job, blocks: BlockInput, outcome: Path, batch: str | None, **options: Any) -> None:
    """Learn modules that predict a class, drug responses or survival, and measure how well they do.

    Blocks are as for `modules fit`. Samples with no outcome still shape the modules. Each outcome is cross-validated
    beside ridge regression and a constant, and model.npz is for `modules predict`.
    """
    from oncofactor.io.omics.cohorts import read_clinical
    from oncofactor.modules.outcomes.train import train_modules

    table = read_clinical(outcome)
    batches = read_batch(batch, None, blocks.options.id_length)
    job.finish(train_modules(blocks.read(), table, batch=batches, **options))
