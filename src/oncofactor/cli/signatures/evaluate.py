"""`oncofactor signatures evaluate`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.signatures._training import labelled_options, penalty_options, read_counts


@job_command(seed=True, cluster=True)
@labelled_options
@click.option("-k", type=int, help="Number of signatures.  [default: one more than the classes]")
@penalty_options
@click.option("--splits", "n_splits", type=click.IntRange(1, 10_000), default=20, help="Random splits of the samples.")
@click.option("--clone-column", metavar="NAME", help="Column that names related samples.  [default: parent_clone]")
def command(job: Job, counts: tuple[Path, ...], labels: Path, **options: Any) -> None:
    """Measure four predictors on samples that they were not trained on.

    The default predictor, supervised NMF, plain NMF with logistic regression, and logistic regression on profiles are
    compared on random splits of the replicates, and with whole clones and whole groups held out.
    """
    from oncofactor.io.signatures.labels import read_labels
    from oncofactor.signatures.supervised.evaluate import evaluate_signatures

    result = evaluate_signatures(read_counts(counts), read_labels(labels), **options)
    job.finish(result)
