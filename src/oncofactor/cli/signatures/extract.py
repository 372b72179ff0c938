"""`oncofactor signatures extract`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE, INPUT_PATH, RANKS
from oncofactor.cli.signatures._reference import ASSAY, per_mutation_option, read_inputs, reference_assay_option
from oncofactor.cli.signatures._variants import variant_options


@job_command(seed=True, cluster=True)
@click.argument("inputs", metavar="INPUT...", nargs=-1, type=INPUT_PATH)
@click.option("-k", "ranks", type=RANKS, help="Numbers of signatures to try: 5, 2..10 or 10,20,40.  [default: search]")
@click.option("--restarts", type=click.IntRange(1), default=20, help="Resampled fits for each k.")
@click.option(
    "--kind",
    metavar="SBS96|DBS78|ID83|CN48|SV32",
    help="The catalogue to use, where the input gives several.  [default: the reference's, or the first of these]",
)
@click.option("--reference", type=INPUT_FILE, help="Known signatures to decompose the result into.")
@click.option(
    "--assay", metavar=ASSAY, help="With a reference: how the samples were sequenced.  [default: as they look]"
)
@reference_assay_option
@per_mutation_option
@variant_options
def command(
    job: Job,
    inputs: tuple[Path, ...],
    ranks: list[int] | None,
    restarts: int,
    reference: Path | None,
    per_mutation: bool,
    variants: dict[str, Any],
    **options: Any,
) -> None:
    """Learn signatures from a cohort, without labels.

    INPUT is a table of mutation counts by channel, variant files, or folders of them, all from one assay. One k is
    recommended, by fit and by stability across restarts. With a reference, each signature is also written as a mixture
    of known ones or kept as new, and the exposures are refitted in those terms.
    """
    from oncofactor.io.signatures.catalogues import read_signatures
    from oncofactor.signatures.fitting.extract import extract_signatures

    known = read_signatures(reference) if reference else None
    counts = read_inputs(job, inputs, variants, per_mutation)
    job.finish(extract_signatures(counts, ranks, reference=known, n_restarts=restarts, **options))
