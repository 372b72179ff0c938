"""Columns by their plain headers, their cells as text, and an account of every row."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from oncofactor.tables.columns import column_key
from oncofactor.tables.missing import NO_NUMBER

TEXT = "string[pyarrow]"
USED = "used"


def find_columns(table: pd.DataFrame, headers: Iterable[str]) -> list[pd.Series]:
    """The columns with one of the plain `headers`, in the order of `headers`."""
    present = [column_key(column) for column in table.columns]
    return [table.iloc[:, present.index(header)] for header in headers if header in present]


def has_columns(table: pd.DataFrame, *headers: str) -> bool:
    """Whether the table has all of these."""
    return set(map(column_key, table.columns)).issuperset(headers)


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


def count_outcomes(
    source: str, rows: int, reasons: Mapping[str, ArrayLike], otherwise: str = USED
) -> tuple[np.ndarray, pd.DataFrame]:
    """Which rows have none of the `reasons`, and the records: how many rows have each as their first."""
    left, counts = np.ones(rows, dtype=bool), {}
    for reason, applies in reasons.items():
        counts[reason] = int((found := left & np.asarray(applies, dtype=bool)).sum())
        left &= ~found
    counts = {otherwise: int(left.sum()), **counts}
    return left, make_records([(source, outcome, count) for outcome, count in counts.items() if count])


def make_records(rows: Sequence[tuple[str, str, int]] = ()) -> pd.DataFrame:
    """A table of `source`, `outcome` and `rows`, in which each source's rows add up to those that were read."""
    return pd.DataFrame(list(rows), columns=["source", "outcome", "rows"]).astype({"rows": int})


def join_records(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Several tables of records as one."""
    return make_records([row for part in parts for row in part.itertuples(index=False, name=None)])


def describe_left_out(records: pd.DataFrame) -> str:
    """The rows that were not used, as a sentence to append to a note; empty if there are none."""
    unused = records[records["outcome"] != USED]
    listed = "; ".join(f"{outcome}: {rows:,}" for outcome, rows in zip(unused["outcome"], unused["rows"], strict=True))
    return f" Rows left out ({listed})." if listed else ""
