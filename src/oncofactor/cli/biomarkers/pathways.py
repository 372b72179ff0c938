"""`oncofactor biomarkers pathways`."""

from typing import Any

import click

from oncofactor.cli.biomarkers._queries import query_options, read_genes
from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import ListOption


@job_command(seed=True)
@click.option(
    "--sets",
    cls=ListOption,
    multiple=True,
    required=True,
    metavar="GMT...",
    help="Gene sets: files or fetched resources.",
)
@query_options
@click.option("--min-size", type=click.IntRange(1), default=3, help="Fewest measured genes in a set that is tested.")
def command(job: Job, sets: tuple[str, ...], min_size: int, seed: int, **query: Any) -> None:
    """Find the pathways that genes are enriched for.

    GENES is a `modules fit` folder (a query for each module), a gene list, a differential-expression table, or a GMT
    file in which the sets QUERY|up and QUERY|down make one signed query.
    """
    from oncofactor.biomarkers.enrichment.pathways import find_pathways
    from oncofactor.io.knowledge.gene_lists import read_collections
    from oncofactor.io.knowledge.locations import locate

    files = [locate(name) for name in sets]
    job.add_inputs(*files)
    queries, names = read_genes(job, **query)
    result = find_pathways(queries, read_collections(files), names=names, min_size=min_size, seed=seed)
    job.finish(result)
