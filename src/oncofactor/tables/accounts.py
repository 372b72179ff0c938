"""What became of the rows of a file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from oncofactor.errors import examples
from oncofactor.notes import logger

log = logger(__name__)

Table = TypeVar("Table", pd.DataFrame, pd.Series)


class RowAccount:
    """Counts the rows read and, by reason, those left out. `close` makes the note, and ``attrs["rows"]``."""

    def __init__(self, source: object) -> None:
        self.source = str(source)
        self.read = 0
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def leave_out(self, reason: str, names: Iterable[object]) -> None:
        """Count rows that were read and are not used, by their names or lines."""
        if listed := [str(name) for name in names]:
            self._counts[reason] += len(listed)
            self._examples[reason] = sorted({*self._examples.get(reason, ()), *listed})[:3]

    def without(self, table: pd.DataFrame, dropped: ArrayLike, reason: str) -> pd.DataFrame:
        """A table that is indexed by line, less the `dropped` rows."""
        mask = np.asarray(dropped, dtype=bool)
        self.leave_out(reason, (f"line {line}" for line in table.index[mask]))
        return table[~mask] if mask.any() else table

    def add(self, rows: Mapping[str, int]) -> None:
        """Take in the ``attrs["rows"]`` of a table from another file."""
        self.read += sum(rows.values())
        self._counts.update({reason: count for reason, count in rows.items() if reason != "used"})

    def close(self, table: Table) -> Table:
        """Note any rows left out, and give `table` its source and the counts."""
        used = self.read - self._counts.total()
        if self._counts:
            reasons = "; ".join(self._describe(reason) for reason in self._counts)
            log.info("%s: %s of %s rows are used. Left out: %s.", self.source, f"{used:,}", f"{self.read:,}", reasons)
        table.attrs.update(source=self.source, rows={"used": used, **self._counts})
        return table

    def _describe(self, reason: str) -> str:
        count, names = self._counts[reason], self._examples.get(reason, [])
        return f"{count:,} {reason}" + f" ({'such as ' * (count > len(names))}{examples(names)})" * bool(names)
