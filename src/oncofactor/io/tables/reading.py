"""The one table reader: any delimited file or workbook, as text or as a labelled matrix."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from oncofactor.errors import InputError, examples
from oncofactor.io.files import PathLike
from oncofactor.io.tables.layout import Rectangle, read_layout
from oncofactor.notes import logger, noted
from oncofactor.runtime.limits import plan
from oncofactor.tables.numbers import NUMBER, as_numbers, holds_no_number, parse_numbers

log = logger(__name__)

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


class TextBatch(NamedTuple):
    """Some rows of a table as trimmed text."""

    names: list[str]
    """Of all the file's columns, with ``""`` where there is none."""
    columns: dict[int, pa.StringArray]
    """The kept columns, by position."""
    lines: NDArray[np.int64]
    separator: str


def read_batches(
    path: PathLike,
    *,
    header: bool = True,
    keep: Callable[[str], bool] | None = None,
    comments: tuple[str, ...] = ("#",),
) -> Iterator[TextBatch]:
    """What `read_table` reads, a few megabytes at a time, for files that need not be held whole."""
    names, rectangles = read_layout(path, header=header, comments=comments, allow_short_rows=True)
    names = _labels(pa.array(names, pa.string())).to_pylist()
    kept = [position for position, name in enumerate(names) if keep is None or keep(name)]
    for rectangle in rectangles:
        columns = {position: _labels(rectangle.column(position)) for position in kept}
        yield TextBatch(names, columns, rectangle.lines, rectangle.separator)


@noted
def read_table(
    path: PathLike,
    *,
    header: bool = True,
    keep: Callable[[str], bool] | None = None,
    comments: tuple[str, ...] = ("#",),
) -> pd.DataFrame:
    """Read a table with every cell as trimmed text: an empty cell is ``""`` and ``NA`` stays ``"NA"``.

    The index holds each row's line in the file. `keep` chooses columns by name. A column with no name, as all are
    without a `header`, is called ``column 1``, ``column 2``... Use `to_numbers` for a column of numbers.
    """
    batches, size = [], 0
    for batch in read_batches(path, header=header, keep=keep, comments=comments):
        batches.append(batch)
        size += sum(column.nbytes for column in batch.columns.values())
        plan(f"Reading {path}", memory=4 * size)
    names = batches[0].names
    columns = {key: pa.chunked_array([batch.columns[key] for batch in batches]) for key in batches[0].columns}
    columns = {key: column for key, column in columns.items() if names[key] or pc.any(pc.not_equal(column, "")).as_py()}
    titles = [names[position] or f"column {number}" for number, position in enumerate(columns, 1)]
    table = pa.table(list(columns.values()), names=titles).to_pandas()
    table.index = pd.Index(np.concatenate([batch.lines for batch in batches]))
    if 0 in columns and len(table) > 1 and _TOTAL.fullmatch(table.iloc[-1, 0]):
        log.info("%s: the last row, %r, is left out as a row of totals.", path, table.iloc[-1, 0])
        table = table.iloc[:-1]
    table.attrs.update(source=str(path), separator=batches[0].separator)
    return table


def to_numbers(table: pd.DataFrame, column: str) -> pd.Series:
    """A column of `read_table` as floats, NaN where missing. Any other text is refused, naming its line."""
    return as_numbers(table[column], "line")


def read_header(path: PathLike, *, comments: tuple[str, ...] = ("#",)) -> list[str]:
    """The column names, with ``""`` where there is none, from the start of the file alone."""
    return read_layout(path, header=True, comments=comments, allow_short_rows=True)[0]


@noted
def read_matrix(
    path: PathLike,
    *,
    label_columns: int = 1,
    dtype: DTypeLike = np.float64,
    skip_text_columns: bool = False,
    comments: tuple[str, ...] = ("#",),
) -> pd.DataFrame:
    """Read a table of numbers, NaN where missing, whose first `label_columns` name the rows.

    Several label columns give a MultiIndex. Repeated names are kept for the caller to judge. With `skip_text_columns`,
    columns of text with no number in their first rows are left out instead of refused.
    """
    names, rectangles = read_layout(path, header=True, comments=comments, allow_short_rows=False)
    names = _labels(pa.array(names, pa.string())).to_pylist()
    values = np.empty((0, 0), dtype)
    labels: list[list[pa.StringArray]] = []
    positions = range(0)
    for rectangle in rectangles:
        if not labels:
            positions = _label_positions(rectangle, names, label_columns)
            wanted = np.arange(len(names)) >= positions.stop
            if skip_text_columns:
                wanted &= ~_text_columns(rectangle)
            _check_header(columns := list(itertools.compress(names, wanted)), path)
        labels.append([_labels(rectangle.column(position)) for position in positions])
        rows = _numbers(rectangle, wanted, columns, labels[-1][-1], path, dtype)
        plan(f"Reading {path}", memory=2 * (values.nbytes + rows.nbytes))
        values.resize((len(values) + len(rows), rows.shape[1]), refcheck=False)  # In place: no second copy.
        values[-len(rows) :] = rows
    levels = [pa.concat_arrays(level).to_pylist() for level in zip(*labels, strict=True)]
    level_names = [names[position] or None for position in positions]
    if len(levels) == 1:
        index = pd.Index(levels[0], name=level_names[0])
    else:
        index = pd.MultiIndex.from_arrays(levels, names=level_names)
    matrix = _without_margins(pd.DataFrame(values, index, columns, copy=False), path)
    matrix.attrs["source"] = str(path)
    return matrix


def _labels(cells: pa.StringArray) -> pa.StringArray:
    """Text without padding, in one Unicode form, and without the apostrophe that keeps it from being a formula."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pa.array([unicodedata.normalize("NFC", cell) for cell in cells.to_pylist()], pa.string())
        cells = pc.replace_substring(cells, "\N{NO-BREAK SPACE}", " ")
    cells = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, r"^'('*[-=+@].)", r"\1")
    return cells


def _label_positions(rectangle: Rectangle, names: Sequence[str], count: int) -> range:
    first = next((at for at, name in enumerate(names) if name or any(rectangle.column(at).to_pylist())), 0)
    return range(first, min(first + count, len(names)))


def _text_columns(rectangle: Rectangle) -> NDArray[np.bool_]:
    """Which columns hold text, and no number, in the first rows."""
    cells = pc.ascii_lower(pc.utf8_trim_whitespace(rectangle.cells[: 200 * rectangle.width]))
    number = pc.match_substring_regex(cells, f"^({NUMBER.pattern}|true|false)$")
    number, missing = (np.asarray(mask).reshape(-1, rectangle.width) for mask in (number, holds_no_number(cells)))
    return np.asarray(~number.any(axis=0) & ~missing.all(axis=0))


def _check_header(names: Sequence[str], path: PathLike) -> None:
    if not names:
        raise InputError(f"{path} has no columns of numbers. Separate its columns with tabs, commas or semicolons.")
    numeric = all(NUMBER.fullmatch(name) for name in names if name) and any(names)
    if numeric and (len(set(names)) < len(names) or any("." in name or "," in name for name in names)):
        raise InputError(f"{path} starts with a row of numbers ({examples(names, 3)}). Add a row of column names.")


def _numbers(
    rectangle: Rectangle,
    wanted: NDArray[np.bool_],
    names: Sequence[str],
    labels: pa.StringArray,
    path: PathLike,
    dtype: DTypeLike,
) -> NDArray[Any]:
    width = len(names)

    def locate(position: int) -> str:
        row, column = divmod(position, width)
        return f"{path}, line {rectangle.lines[row]} ({labels[row].as_py()[:60]!r}), column {names[column][:60]!r}"

    values = parse_numbers(rectangle.columns(wanted), rectangle.separator, locate)
    if (huge := np.flatnonzero(np.abs(values) > np.finfo(dtype).max)).size:
        raise InputError(f"{locate(int(huge[0]))}: {values[huge[0]]:g} is too large. Rescale the table.")
    return values.reshape(-1, width)


def _without_margins(matrix: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    """Drop empty unnamed columns, and a last row or column of totals; refuse numbers that have no name."""
    if (unnamed := matrix.columns == "").any():
        if matrix.loc[:, unnamed].notna().any(axis=None):
            raise InputError(f"{path} has a column of numbers with no name. Name it in the header, or remove it.")
        matrix = matrix.loc[:, ~unnamed]
    if _ends_with_totals(matrix.to_numpy(), matrix.index.get_level_values(0)):
        log.info("%s: the last row holds totals and is left out.", path)
        matrix = matrix.iloc[:-1]
    if _ends_with_totals(matrix.to_numpy().T, matrix.columns):
        log.info("%s: the last column holds totals and is left out.", path)
        matrix = matrix.iloc[:, :-1]
    if matrix.index.nlevels == 1 and (unnamed := matrix.index == "").any():
        raise InputError(f"{path}: row {np.argmax(unnamed) + 1} below the header has no name. Name it, or remove it.")
    return matrix


def _ends_with_totals(values: NDArray[Any], names: pd.Index) -> bool:
    if len(names) < 2 or not _TOTAL.fullmatch(names[-1]):
        return False
    given = ~np.isnan(values[-1])
    return np.allclose(np.nansum(values[:-1, given], axis=0, dtype=float), values[-1, given], rtol=1e-2, atol=1e-2)
