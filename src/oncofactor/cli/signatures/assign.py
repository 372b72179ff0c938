"""`oncofactor signatures assign`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE, INPUT_PATH, NAMES
from oncofactor.cli.signatures._reference import ASSAY, per_mutation_option, read_inputs, reference_assay_option
from oncofactor.cli.signatures._variants import variant_options


@job_command(seed=True)
@click.argument("inputs", metavar="INPUT...", nargs=-1, type=INPUT_PATH)
@click.option("--reference", type=INPUT_FILE, required=True, help="Known signatures, such as a COSMIC download.")
@click.option("--only", type=NAMES, help="Offer only these signatures.")
@click.option("--exclude", type=NAMES, help="Do not offer these signatures.")
@click.option("--assay", metavar=ASSAY, help="How the samples were sequenced.  [default: told from the counts]")
@click.option("--assays", type=INPUT_FILE, help="A table of sample and assay, for a mixed cohort.")
@reference_assay_option
@click.option("--tissue", metavar="NAME", help="Where the tumours arose, such as breast, lung or COAD.")
@click.option("--tissues", type=INPUT_FILE, help="A table of sample and tissue, for a mixed cohort.")
@click.option("--flat-prior", is_flag=True, help="Do not favour the signatures that are common in human tumours.")
@click.option("--intervals", is_flag=True, help="Add bootstrap 95% intervals to activities.tsv.")
@per_mutation_option
@variant_options
def command(
    job: Job,
    inputs: tuple[Path, ...],
    reference: Path,
    assays: Path | None,
    tissues: Path | None,
    per_mutation: bool,
    variants: dict[str, Any],
    **options: Any,
) -> None:
    """Fit known signatures to each sample.

    INPUT is a table of mutation counts by channel, variant files, or folders of them. Each sample gets the few
    signatures that its own counts support, and a flag if they do not explain it.
    """
    for name, table in (("assay", assays), ("tissue", tissues)):
        if options[name] and table:
            raise click.UsageError(f"Give --{name} or --{name}s, not both.")
    from oncofactor.io.signatures.catalogues import read_assays, read_signatures
    from oncofactor.io.tables.reading import read_table
    from oncofactor.signatures.fitting.assign import assign_signatures

    options |= {"assay": read_assays(assays)} if assays else {}
    options |= {"tissue": read_table(tissues)} if tissues else {}
    signatures = read_signatures(reference)
    job.finish(assign_signatures(read_inputs(job, inputs, variants, per_mutation), signatures, **options))
