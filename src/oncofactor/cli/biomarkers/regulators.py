"""`oncofactor biomarkers regulators`."""

from typing import Any

import click

from oncofactor.cli.biomarkers._queries import query_options, read_genes
from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import NAMES, ListOption


@job_command(seed=True)
@click.option(
    "--network",
    cls=ListOption,
    multiple=True,
    required=True,
    metavar="FILE...",
    help="Networks: files or fetched resources. transcription=FILE, signalling=FILE or interaction=FILE sets the kind.",
)
@click.option("--depth", type=click.IntRange(1, 3), default=1, help="Steps from a regulator to the genes.")
@query_options
@click.option("--around", type=NAMES, help="Draw and export these genes' sub-networks.  [default: the best regulator]")
@click.option("--min-targets", type=click.IntRange(1), default=1, help="Fewest measured targets of a tested regulator.")
@click.option("--min-score", type=click.FloatRange(0, 1), default=0.7, help="Lowest STRING score of a link.")
@click.option("--draws", type=click.IntRange(100, 10**6), default=10_000, help="Random queries, at depth 2 and 3.")
def command(
    job: Job,
    network: tuple[str, ...],
    depth: int,
    around: list[str] | None,
    min_targets: int,
    min_score: float,
    draws: int,
    seed: int,
    **query: Any,
) -> None:
    """Find the upstream regulators of genes.

    GENES is a `modules fit` folder (a query for each module), a gene list, a differential-expression table, or a GMT
    file in which the sets QUERY|up and QUERY|down make one signed query. A network is CollecTRI, TRRUST, SIGNOR,
    OmniPath, STRING, BioGRID or HuRI as published, or a table of source, target and weight.
    """
    from oncofactor.biomarkers.enrichment.regulators import find_regulators
    from oncofactor.io.knowledge.networks import locate_networks, read_network

    files = locate_networks(network)
    job.add_inputs(*files)
    queries, names = read_genes(job, **query)
    edges = read_network(files, min_score=min_score)
    options: dict[str, Any] = {"depth": depth, "min_targets": min_targets, "draws": draws, "seed": seed}
    job.finish(find_regulators(queries, edges, names=names, around=around or (), **options))
