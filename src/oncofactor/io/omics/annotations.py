"""Tables of what is known about each sample."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.io.files import PathLike
from oncofactor.io.omics.cohorts import read_sample_table
from oncofactor.io.tables.reading import to_numbers
from oncofactor.modules.encoding import shorten_ids
from oncofactor.notes import noted
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import require_column
from oncofactor.tables.samples import sample_column

# A column with more different numbers than this, and ten for each different word, holds numbers.
_MOST_CODES = 12


@noted
def read_annotations(
    path: PathLike, columns: Sequence[str] | None = None, *, id_length: int | None = None
) -> pd.DataFrame:
    """Read what is known about each sample, as numbers or categories.

    Parameters
    ----------
    path : path
        Any table that `read_clinical` reads.
    columns : sequence of str, optional
        By default all.
    id_length : int, optional
        How many characters of each sample id are kept.

    Returns
    -------
    DataFrame
        Indexed by the column called ``sample``, ``sample_id`` or the like, or else the first.
    """
    table = read_sample_table(path)
    key = sample_column(table)
    names = [require_column(table, name) for name in columns] if columns else [n for n in table if n and n != key]
    if not names:
        raise InputError(f"{path} has only sample ids. Add a column for each annotation.")
    if repeated := [name for name in (key, *names) if name and list(table.columns).count(name) > 1]:
        raise InputError(f"{path} has columns more than once: {examples(set(repeated))}. Rename or remove the others.")
    ids = pd.Index(table.iloc[:, list(table.columns).index(key)], name="sample")
    annotations = pd.DataFrame({name: _numbers_or_categories(table, name) for name in names}).set_axis(ids)
    annotations.attrs = table.attrs
    return shorten_ids(annotations, id_length) if id_length else annotations


def _numbers_or_categories(table: pd.DataFrame, column: str) -> pd.Series:
    try:
        return to_numbers(table, column)
    except InputError:
        categories = to_categories(table, column)
        numeric = pd.Series(categories.dropna().unique(), dtype=object).str.fullmatch(r"[-+\d.,]+")
        if numeric.sum() > max(_MOST_CODES, 10 * (len(numeric) - numeric.sum())):
            raise
        return categories
