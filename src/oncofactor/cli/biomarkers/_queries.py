"""The GENES argument and its options, which `pathways` and `regulators` share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oncofactor.cli.options import INPUT_FILE, INPUT_PATH, together

if TYPE_CHECKING:
    from oncofactor.biomarkers.enrichment.queries import Queries
    from oncofactor.biomarkers.genes import GeneNames
    from oncofactor.cli.job import Job

_PARAMETERS = (
    click.argument("genes", type=INPUT_PATH),
    click.option("--universe", type=INPUT_FILE, help="The measured genes.  [default: the table's or block's genes]"),
    click.option("--hgnc", type=INPUT_FILE, help="HGNC table that translates names.  [default: the fetched one]"),
    click.option("--block", help="The block of a modules folder that holds gene expression.  [default: by its name]"),
    click.option("--max-q", type=click.FloatRange(0, 1), default=0.05, help="FDR for a gene of a table to count."),
    click.option("--min-log-fold", type=click.FloatRange(0), default=0.0, help="Smallest |log2 fold change| to count."),
    click.option("--top", type=click.IntRange(1), help="Take this many genes of a table, whatever their FDR."),
)


def query_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the parameters that `read_genes` takes."""
    return together(*_PARAMETERS)(function)


def read_genes(job: Job, genes: Path, hgnc: Path | None, **options: Any) -> tuple[Queries, GeneNames]:
    """The queries and the HGNC names."""
    from oncofactor.io.knowledge.gene_lists import read_queries
    from oncofactor.io.knowledge.genes import read_gene_names
    from oncofactor.io.knowledge.module_folder import MODULE_FILES
    from oncofactor.io.knowledge.resources import cached

    hgnc = hgnc or cached("hgnc")
    job.add_inputs(*(genes / name for name in MODULE_FILES), *filter(None, [hgnc]))
    return read_queries(genes, **options), read_gene_names(hgnc)
