"""Columns by their plain headers, and their cells as text."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from oncofactor.tables.columns import positions_of
from oncofactor.tables.missing import NO_NUMBER

TEXT = "string[pyarrow]"


def find_columns(table: pd.DataFrame, headers: Iterable[str]) -> list[pd.Series]:
    """The columns with one of the plain `headers`, in the order of `headers`."""
    return [table.iloc[:, place] for place in positions_of(table.columns, " ".join(headers))]


def has_columns(table: pd.DataFrame, *headers: str) -> bool:
    """Whether the table has all of these."""
    return len(positions_of(table.columns, " ".join(headers))) == len(headers)


def first_text(table: pd.DataFrame, *headers: str) -> pd.Series:
    """The first of these columns that the table has, as text; empty texts if it has none."""
    columns = find_columns(table, headers)
    return trimmed(columns[0] if columns else pd.Series("", table.index))


def trimmed(column: pd.Series) -> pd.Series:
    """A column as text without padding."""
    return column.astype(TEXT).fillna("").str.strip()


def is_blank(texts: pd.Series) -> np.ndarray:
    """Which cells stand for the lack of a gene's name. No gene is called by any word for a missing number."""
    return np.asarray(texts.str.lower().isin(NO_NUMBER), dtype=bool)
