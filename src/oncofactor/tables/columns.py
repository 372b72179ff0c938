"""Columns of a user's table, whether it was read from a file or built in Python: finding them, and their categories."""

import re
import unicodedata

import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.notes import logger

log = logger(__name__)

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "[not available]", "[not applicable]")
"""Cells that stand for a missing value, in lower case."""


def source_of(table: pd.DataFrame | pd.Series, otherwise: str = "The table") -> str:
    """The file that a table was read from, for a message."""
    return table.attrs.get("source", otherwise)


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The column with the first of `names` that the table has, whatever its case, spaces and punctuation."""
    for name in names:
        found = [column for column in table.columns if column == name]
        found = found or [column for column in table.columns if column_key(column) == column_key(name)]
        if len(found) > 1:
            raise InputError(
                f"{source_of(table)} has {len(found)} columns called {name!r}. Rename or remove the others."
            )
        if found:
            return found[0]
    return None


def require_column(table: pd.DataFrame, *names: str, remedy: str = "Add or rename it.") -> str:
    """As `find_column`, but a table with no such column is refused."""
    if (column := find_column(table, *names)) is None:
        raise InputError(
            f"{source_of(table)} has no column {names[0]!r}; it has {examples(table.columns, 12)}. {remedy}"
        )
    return column


def column_key(name: str) -> str:
    """A column name without case, spaces or punctuation: ``Cell line`` and ``cell_line`` have one key."""
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def to_categories(table: pd.DataFrame, column: str) -> pd.Series:
    """A column that names groups, as text, NaN where missing.

    Spellings that differ only in case, letter width or a final full stop become the commonest of them.
    """
    usual: dict[str, str] = {}
    spellings, merged = {}, []
    for value in table[column].value_counts().index:
        spelling = f"{value:.15g}" if isinstance(value, float) else str(value).strip()
        key = unicodedata.normalize("NFKC", spelling).casefold()
        if key not in MISSING:
            spellings[value] = usual.setdefault(key.removesuffix(".") if len(key) > 1 else spelling, spelling)
            if spellings[value] != spelling:
                merged.append(f"{spelling} as {spellings[value]}")
    if merged:
        log.info("%s, column %r: read %s.", source_of(table), column, examples(merged))
    return table[column].astype(object).map(spellings).astype(object)
