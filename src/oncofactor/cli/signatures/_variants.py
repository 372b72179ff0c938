"""The options of the commands that read variant files."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from oncofactor.cli.job import Job
from oncofactor.cli.options import INPUT_FILE, NAMES, together

# The checksum of a whole human genome would take longer than the counting.
_LARGEST_CHECKSUMMED_GENOME = 100_000_000

_PASSED_ON = ("genome", "regions", "panels", "samples", "join", "sample_column", "min_vaf", "min_depth", "build")
_OPTIONS = (
    click.option(
        "--genome",
        type=click.Path(exists=True, dir_okay=False),
        metavar="FASTA",
        help="The genome that the variants were called on: FASTA (plain or compressed) or 2bit.",
    ),
    click.option(
        "--regions",
        type=INPUT_FILE,
        multiple=True,
        metavar="BED",
        help="Count only the variants in these regions. With --panels, repeat it for each panel.",
    ),
    click.option(
        "--panels", type=INPUT_FILE, metavar="SHEET", help="A table of sample and panel, if the regions are several."
    ),
    click.option("--keep-filtered", is_flag=True, help="Also count records that failed a filter or are germline."),
    click.option("--keep-filters", type=NAMES, help="FILTER values to accept besides PASS."),
    click.option("--min-vaf", type=click.FloatRange(0, 1), default=0, help="Lowest allele fraction in the tumour."),
    click.option(
        "--min-depth", type=click.IntRange(0, 10**9), default=0, help="Fewest reads at the site in the tumour."
    ),
    click.option("--samples", type=INPUT_FILE, metavar="SHEET", help="A table with the columns sample and file."),
    click.option("--join", is_flag=True, help="Files whose names differ only in snv or indel are one sample."),
    click.option("--sample-column", metavar="NAME", help="The column that names the sample in a table of variants."),
    click.option("--normal", "normals", type=NAMES, help="VCF columns that are normals, if the file does not say."),
    click.option("--build", metavar="GRCh37|GRCh38", help="The genome build of segments, if they do not show it."),
)


def variant_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them on as `variants`: the keywords of `count_variants` and `read_mutations`."""

    @functools.wraps(function)
    def gather(job: Job, **options: Any) -> None:
        variants = {name: options.pop(name) for name in _PASSED_ON}
        every, some = options.pop("keep_filtered"), options.pop("keep_filters")
        variants |= {"keep_filtered": every or some or False, "normals": options.pop("normals") or ()}
        if variants["genome"] and (genome := Path(variants["genome"])).stat().st_size <= _LARGEST_CHECKSUMMED_GENOME:
            job.add_inputs(genome)
        function(job, variants=variants, **options)

    return together(*_OPTIONS)(gather)
