"""`oncofactor modules rank`."""

from __future__ import annotations

from typing import Any

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.modules._blocks import BlockInput, block_options
from oncofactor.cli.modules._study import batch_option, fitting_options, read_batch
from oncofactor.cli.options import RANKS


@job_command(seed=True, cluster=True)
@click.option(
    "-k",
    "ranks",
    type=RANKS,
    help="The numbers of modules to try: 2..10 or 10,20,40.  [default: from 2 until more stop paying]",
)
@fitting_options
@batch_option
@block_options
def command(
    job: Job, blocks: BlockInput, ranks: list[int] | None, batch: str | None, fitting: dict[str, Any], seed: int
) -> None:
    """Recommend a number of modules.

    It is the one beyond which another module explains too little, and at which none comes out as zero. The cophenetic
    coefficient and stability of each are reported beside it. The blocks are as for `modules fit`.
    """
    from oncofactor.modules.rank import rank_modules

    batches = read_batch(batch, None, blocks.options.id_length)
    result = rank_modules(blocks.read(), ranks, batch=batches, seed=seed, **fitting)
    job.finish(result)
