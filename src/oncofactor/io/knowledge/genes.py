"""The HGNC table."""

import os

from oncofactor.biomarkers.genes import GeneNames, is_hgnc_column
from oncofactor.errors import blaming
from oncofactor.io.knowledge.resources import cached
from oncofactor.io.tables.reading import read_table


def read_gene_names(path: str | os.PathLike[str] | None = None) -> GeneNames:
    """Gene names from an HGNC table: the one at `path`, else the fetched one, else none.

    Parameters
    ----------
    path : path, optional
        HGNC's complete set or a custom download.

    Returns
    -------
    GeneNames
    """
    path = cached("hgnc") if path is None else path
    if path is None:
        return GeneNames()
    table = read_table(path, keep=is_hgnc_column)
    with blaming(path):
        return GeneNames(table)
