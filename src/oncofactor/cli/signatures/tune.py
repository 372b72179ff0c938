"""`oncofactor signatures tune`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import NAMES, RANKS
from oncofactor.cli.signatures._training import assay_option, labelled_options, read_counts


def _numbers(context: click.Context, parameter: click.Parameter, value: list[Any]) -> list[float]:
    return [click.FLOAT.convert(each, parameter, context) for each in value]


@job_command(seed=True, cluster=True)
@labelled_options
@click.option("-k", "ks", type=RANKS, required=True, help="Numbers of signatures to try, such as 3..7.")
@click.option(
    "--lambda-c",
    type=NAMES,
    callback=_numbers,
    default="0,0.001,0.003,0.01,0.03,0.1,0.3,1",
    help="Weights of classification to try.",
)
@click.option(
    "--lambda-l2",
    type=NAMES,
    callback=_numbers,
    default="0.001,0.01,0.03,0.1,0.3",
    help="Penalties on the classifier to try, for each 1,000 profiles.",
)
@click.option("--folds", "n_folds", type=int, default=3, help="Cross-validation folds.")
@assay_option
def command(job: Job, counts: tuple[Path, ...], labels: Path, **options: Any) -> None:
    """Choose k and both penalties by cross-validation, and train the best.

    Every combination is scored for accuracy, stability and reconstruction, with each group's replicates spread over
    the folds. The output holds all that `signatures train` writes.
    """
    from oncofactor.io.signatures.labels import read_labels
    from oncofactor.signatures.supervised.tune import tune_signatures

    result = tune_signatures(read_counts(counts), read_labels(labels), **options)
    job.finish(result)
