"""`oncofactor modules rank`."""

from __future__ import annotations

from typing import Any

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.modules._blocks import BlockInput, block_options
from oncofactor.cli.modules._study import fitting_options
from oncofactor.cli.options import RANKS


@job_command(seed=True, cluster=True)
@click.option("-k", "ranks", type=RANKS, required=True, help="The numbers of modules to try: 2..10 or 10,20,40.")
@fitting_options
@block_options
def command(job: Job, blocks: BlockInput, ranks: list[int], fitting: dict[str, Any], seed: int) -> None:
    """Recommend a number of modules.

    It is the smallest that predicts held-out cells within one standard error of the best. The cophenetic coefficient
    and stability of each are reported beside it. The blocks are as for `modules fit`.
    """
    from oncofactor.modules.rank import rank_modules

    result = rank_modules(blocks.read(), ranks, seed=seed, **fitting)
    job.finish(result)
