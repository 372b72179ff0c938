"""Knockout data: a competition assay, or DepMap's gene effects."""

from pathlib import Path

import pandas as pd

from oncofactor.io.files import PathLike
from oncofactor.io.tables.reading import read_header, read_matrix
from oncofactor.notes import noted
from oncofactor.tables.columns import column_key


def is_competition_assay(path: PathLike) -> bool:
    """Whether the file is meant as a competition assay, as opposed to gene effects."""
    return not {"guide", "day", "fraction"}.isdisjoint(map(column_key, read_header(path)))


@noted
def read_gene_effects(path: PathLike) -> pd.DataFrame:
    """DepMap's gene effects, cell lines by genes or the reverse, or a summary with a row for each gene.

    Parameters
    ----------
    path : path
        CRISPRGeneEffect.csv or the like.

    Returns
    -------
    DataFrame
    """
    return read_matrix(path, skip_text_columns=True)


def find_release_file(folder: PathLike, name: str) -> Path | None:
    """`name`.csv in the folder of a DepMap release, compressed or not."""
    return min(Path(folder).glob(f"{name}.csv*"), default=None)
