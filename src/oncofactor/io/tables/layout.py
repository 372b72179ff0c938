"""Where a table's header is, among titles and comments, and the rectangle of cells below it."""

from __future__ import annotations

import itertools
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from oncofactor.errors import InputError
from oncofactor.io.files import PathLike
from oncofactor.io.tables.rows import Rows, read_records
from oncofactor.tables.numbers import NUMBER as NUMBER

_SAMPLE_ROWS = 500
_SAMPLE_CELLS = 200_000
_RULE = re.compile(r"[-=_*]{3,}|```\w*")


class NoRowsError(InputError):
    """A table that ends at its header."""


@dataclass(frozen=True)
class Rectangle:
    """Rows of equal length as one flat array of cells, with each row's line."""

    cells: pa.StringArray
    lines: NDArray[np.int64]
    width: int
    separator: str

    def column(self, position: int) -> pa.StringArray:
        return self.cells.take(np.arange(len(self.lines)) * self.width + position)

    def columns(self, wanted: NDArray[np.bool_]) -> pa.StringArray:
        """The cells of the wanted columns, row by row."""
        return self.cells.filter(np.tile(wanted, len(self.lines)))


@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]
    """Trimmed, up to the last that is not empty."""
    length: int
    comment: bool


def read_layout(
    path: PathLike, *, header: bool, comments: tuple[str, ...], allow_short_rows: bool
) -> tuple[list[str], Iterator[Rectangle]]:
    """The column names (empty where there is none) and the rows below them, less blank rows and comments."""
    batches = read_records(path, comments)
    first = next(batches, None)
    rows = _sample(first, comments) if first else []
    if first is None or all(row.comment for row in rows):
        raise InputError(f"{path} holds no table. Check that it is the right file.")
    position = _find_first_row(rows)
    if header:
        names, after = _names(rows[position], rows[position + 1 :]), rows[position].line
    else:
        plain = [row for row in rows[position:] if not row.comment]
        names, after = [""] * max(len(row.cells) for row in plain), plain[0].line - 1

    def rectangles() -> Iterator[Rectangle]:
        count = 0
        for batch in itertools.chain([first], batches):
            rectangle = _rectangle(batch, after, len(names), path, comments, allow_short_rows)
            count += len(rectangle.lines)
            if len(rectangle.lines):
                yield rectangle
        if not count:
            raise NoRowsError(f"{path} has a header and no rows. Check that it is the right file, and whole.")

    return names, rectangles()


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_filler(cells: list[str]) -> bool:
    """Whether a trimmed row is blank or a ruled line."""
    return all(not cell or _RULE.fullmatch(cell) for cell in cells)


def _sample(records: Rows, comments: tuple[str, ...]) -> list[_Row]:
    rows: list[_Row] = []
    count = size = 0
    for line, scalar in zip(records.lines, records.rows, strict=True):
        cells = _trimmed(scalar.as_py())
        if _is_filler(cells):
            continue
        rows.append(_Row(int(line), cells, len(scalar), cells[0].startswith(comments)))
        if not rows[-1].comment:
            count, size = count + 1, size + len(cells)
        if count >= _SAMPLE_ROWS or (count >= 12 and size >= _SAMPLE_CELLS):
            break
    return rows


def _find_first_row(rows: list[_Row]) -> int:
    """The first row that is as wide as the table and is neither a title nor a comment."""
    plain = [row for row in rows if not row.comment]
    width = statistics.median_high(len(row.cells) for row in plain[len(plain) // 2 :])
    for position, row in enumerate(rows):
        below = rows[position + 1 :]
        if row.comment:
            found = len(row.cells) >= width > 1 and not row.cells[0].startswith("##") and _starts_with_data(below)
        elif len(row.cells) < width:
            found = (2 * len(row.cells) > width or _lacks_first_name(row, below)) and _starts_with_data(below)
        else:
            found = not row.cells[0].endswith(":") and not _is_preamble(rows[position:])
        if found:
            return position
    return rows.index(plain[0])


def _starts_with_data(rows: list[_Row]) -> bool:
    """Whether the first row is like those below it: a number above numbers, or a value that comes again."""
    if not rows or rows[0].comment:
        return False
    for position, cell in enumerate(rows[0].cells[:50]):
        column = [row.cells[position] for row in rows[1:] if position < len(row.cells)]
        if cell and (cell in column or (NUMBER.fullmatch(cell) and (not column or any(map(NUMBER.fullmatch, column))))):
            return True
    return False


def _is_preamble(rows: list[_Row]) -> bool:
    """Whether the rows start with a few lines that are no table, then a blank line, a header and data."""
    for position in range(1, min(len(rows), 8)):
        if rows[position].line > rows[position - 1].line + 1:
            narrow = all(len(row.cells) <= 2 for row in rows[:position]) and len(rows[position].cells) >= 2
            below = rows[position:]
            return narrow and not _starts_with_data(below) and _starts_with_data(below[1:]) and _has_numbers(below[1])
    return False


def _has_numbers(row: _Row) -> bool:
    return any(map(NUMBER.fullmatch, row.cells))


def _lacks_first_name(header: _Row, below: list[_Row]) -> bool:
    """Whether this is R's header, which has no cell above the row names."""
    plain = [row for row in below if not row.comment]
    longer = sum(row.length == header.length + 1 for row in plain)
    return 2 * longer > len(plain) and any(len(row.cells) > len(header.cells) for row in plain)


def _names(header: _Row, below: list[_Row]) -> list[str]:
    names = [header.cells[0].lstrip("# "), *header.cells[1:]] if header.comment else header.cells
    if _lacks_first_name(header, below):
        return ["", *names]
    widest = max((len(row.cells) for row in below if row.length <= header.length), default=0)
    return names + [""] * (widest - len(names))


def _rectangle(
    records: Rows, after: int, width: int, path: PathLike, comments: tuple[str, ...], allow_short_rows: bool
) -> Rectangle:
    """The rows below line `after`. Only rows of another length, or with an unusual first cell, are looked at singly."""
    skipped = int(np.searchsorted(records.lines, after, "right"))
    rows, lines = records.rows[skipped:], records.lines[skipped:]
    offsets = rows.offsets.to_numpy().astype(np.int64)
    starts, lengths = offsets[:-1], np.diff(offsets)
    cells = rows.values
    first = cells.take(pa.array(starts, mask=lengths == 0)).fill_null("")
    unusual_start = rf"^\s*($|{_RULE.pattern}{''.join('|' + re.escape(mark) for mark in comments)})"
    suspect = pc.match_substring_regex(first, unusual_start).to_numpy(zero_copy_only=False)
    keep = np.ones(len(rows), dtype=bool)
    for position in np.flatnonzero(suspect):
        row = _trimmed(rows[position].as_py())
        is_prose = len(row) == 1 or lengths[position] != width or (row and row[0][1:2] in " #")
        is_comment = row and row[0].startswith(comments) and is_prose
        keep[position] = not (_is_filler(row) or is_comment)
    for position in np.flatnonzero(keep & (lengths != width)):
        last = records.unterminated and position == len(rows) - 1
        if lengths[position] < width and (last or not allow_short_rows):
            cause = "Is the file cut short? Complete the row, or remove it."
        elif lengths[position] > width and len(_trimmed(rows[position].values[width:].to_pylist())):
            cause = "Put quotes around text that holds the separator, or name the extra column."
        else:
            continue
        raise InputError(f"{path}, line {lines[position]}: {lengths[position]:,} cells for {width:,} columns. {cause}")
    if keep.all() and (lengths == width).all():
        return Rectangle(rows.flatten(), lines, width, records.separator)
    columns = np.arange(width)
    picks = pa.array((starts[keep, None] + columns).ravel(), mask=(columns >= lengths[keep, None]).ravel())
    return Rectangle(cells.take(picks).fill_null(""), lines[keep], width, records.separator)
