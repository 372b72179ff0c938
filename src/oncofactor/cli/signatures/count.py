"""`oncofactor signatures count`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_PATH
from oncofactor.cli.signatures._variants import variant_options


@job_command()
@click.argument("files", nargs=-1, type=INPUT_PATH)
@variant_options
def command(job: Job, files: tuple[Path, ...], variants: dict[str, Any]) -> None:
    """Count the mutations in variant files by channel: SBS96, DBS78 and ID83.

    FILES are VCFs, tables such as MAF, or folders of them. With none, the files of --samples are read. A genome is
    needed, except for the substitutions of a table that has a context column. Copy-number segments and structural
    variants give CN48, SV32 and the scar scores, and need no genome.
    """
    from oncofactor.io.variants.mutations import count_variants, list_inputs

    paths = list_inputs(files, variants["samples"])
    job.add_inputs(*paths)
    result = count_variants(paths, **variants)
    job.finish(result)
