"""`oncofactor signatures train`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.signatures._training import assay_option, labelled_options, penalty_options, read_counts


@job_command(seed=True, cluster=True)
@labelled_options
@click.option("-k", type=int, required=True, help="Number of signatures.")
@penalty_options
@assay_option
@click.option(
    "--solver", type=click.Choice(["newton", "mu"]), default="newton", help="mu is the paper's far slower updates."
)
def command(job: Job, counts: tuple[Path, ...], labels: Path, **options: Any) -> None:
    """Learn signatures that tell labelled samples apart.

    COUNTS is a catalogue of mutations with any channels, or several that are joined by sample: substitutions, doublets
    and indels, say. Samples with no label are left out. The model, model.npz, is for `signatures predict --model`.
    """
    from oncofactor.io.signatures.labels import read_labels
    from oncofactor.signatures.supervised.train import train_signatures

    result = train_signatures(read_counts(counts), read_labels(labels), **options)
    job.finish(result)
