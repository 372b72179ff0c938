"""`oncofactor modules predict`."""

from __future__ import annotations

from pathlib import Path

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.modules._blocks import BlockInput, block_options
from oncofactor.cli.modules._study import batch_option, platform_option, read_batch
from oncofactor.cli.options import INPUT_PATH


@job_command()
@click.argument("model", type=INPUT_PATH)
@platform_option
@batch_option
@block_options
def command(job: Job, model: Path, blocks: BlockInput, platform: str, batch: str | None) -> None:
    """Predict the subtype, class, drug responses or risk of new samples.

    MODEL is the model.npz of `modules train` or `modules subtype`. Give any of its blocks, under the same names. A
    platform's shift is removed, and a sample that the model does not fit gets no call.
    """
    from oncofactor.io.models import load_model
    from oncofactor.modules.outcomes.model import OutcomeModel
    from oncofactor.modules.outcomes.predict import predict_outcomes

    fitted = load_model(model, OutcomeModel)
    batches = read_batch(batch, None, blocks.options.id_length)
    job.finish(predict_outcomes(fitted, blocks.read(fitted.features), platform=platform, batch=batches))
