"""A delimited file or a worksheet as batches of rows of text cells."""

from __future__ import annotations

import csv
import io
import itertools
import re
import statistics
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from oncofactor.errors import InputError
from oncofactor.io.files import PathLike, open_binary, open_text

MAX_LINE_CHARACTERS = 50_000_000
MAX_TABLE_BYTES = 20 * 10**9
MAX_WORKBOOK_BYTES = 10**9

_BATCH_CHARACTERS = 1 << 21
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ROW_TYPE = pa.list_(pa.string())


@dataclass(frozen=True)
class Rows:
    """Rows of any length, with the line on which each starts."""

    rows: pa.ListArray
    lines: NDArray[np.int64]
    separator: str
    unterminated: bool = False
    """Whether the file ends inside the last row, with no line end."""


def read_records(path: PathLike, comments: tuple[str, ...]) -> Iterator[Rows]:
    """Every row of the file. Lines that start with one of `comments` have no say in which separator is found."""
    with open_binary(path) as stream:
        magic = stream.read(4)
    if Path(path).stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is over {MAX_TABLE_BYTES / 1e9:.0f} GB, the limit for a table. Give a part of it.")
    if magic in _WORKBOOK_MAGIC:
        yield _read_workbook(path)
        return
    with open_text(path) as text:
        yield from _read_delimited(text, path, comments)


def _read_delimited(stream: TextIO, path: PathLike, comments: tuple[str, ...]) -> Iterator[Rows]:
    line, separator = 1, ""
    while text := stream.read(_BATCH_CHARACTERS):
        text += rest_of_line(stream, path)
        if not separator:
            text += "".join(rest_of_line(stream, path) for _ in range(20))
            separator = _find_separator(text, comments)
        if '"' in text or separator == " ":
            rows, lines, line = _split_quoted(text, stream, separator, line, path)
        else:
            whole_lines = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").flatten()
            rows = pc.split_pattern(whole_lines, separator)
            lines, line = np.arange(line, line + len(rows)), line + len(rows)
        yield Rows(rows, lines, separator, unterminated=not text.endswith("\n"))


def rest_of_line(stream: TextIO, path: PathLike) -> str:
    """The text up to the next line end, refusing a line past the limit."""
    text = stream.readline(MAX_LINE_CHARACTERS)
    if len(text) == MAX_LINE_CHARACTERS:
        raise InputError(f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters, the limit. Is it a table?")
    return text


def _split_quoted(
    text: str, rest: TextIO, separator: str, first_line: int, path: PathLike
) -> tuple[pa.ListArray, NDArray[np.int64], int]:
    """Split by the CSV rules, reading on into `rest` to finish a quoted cell. Returns the next line's number too."""
    source = io.StringIO(text).readlines()
    reader = csv.reader(itertools.chain(source, rest), delimiter=separator, skipinitialspace=True)
    rows, starts = [], []
    try:
        while (start := reader.line_num) < len(source):
            starts.append(first_line + start)
            rows.append(next(reader))
            if start + 1 < reader.line_num <= len(source):  # A stray quote would swallow rows; be strict with these.
                list(csv.reader(source[start : reader.line_num], dialect=reader.dialect, strict=True))
    except csv.Error as error:
        raise InputError(f"{path}, line {starts[-1]}: a quote is not closed. Close or remove it.") from error
    return pa.array(rows, _ROW_TYPE), np.array(starts), first_line + reader.line_num


def _find_separator(text: str, comments: tuple[str, ...]) -> str:
    """The separator that splits the most lines into one number of cells."""
    lines = (line for line in io.StringIO(text) if line.strip() and not line.startswith(comments))
    unquoted = [re.sub(r'"[^"]*"', "x", line).strip(" \n") for line in itertools.islice(lines, 200)]
    if not unquoted:
        return "\t"

    def agreement(separator: str) -> float:
        counts = [line.count(separator) for line in unquoted]
        usual = statistics.mode(reversed(counts))
        return counts.count(usual) / len(counts) if usual else 0.0

    if 2 * sum("\t" in line for line in unquoted) >= len(unquoted):
        return "\t"
    best = max("\t;,", key=agreement)
    return best if agreement(best) or 2 * sum(" " in line for line in unquoted) <= len(unquoted) else " "


def _read_workbook(path: PathLike) -> Rows:
    """The one visible sheet that holds a table; sheets of notes, one column wide, are passed over."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                    raise InputError(f"{path} unpacks to over 1 GB, the limit for a workbook. Save it as CSV.")
        with Path(path).open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = sorted(
            (book.get_sheet_by_name(name, load_merged_cells=False) for name in visible), key=lambda sheet: -sheet.height
        )
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Unzip it, or save it as CSV.") from error
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1] or sheets[:1]
    if len(tables) != 1:
        names = ", ".join(repr(sheet.name) for sheet in tables)
        raise InputError(f"{path} has tables on several sheets ({names}). Save the one to use as its own file.")
    rows = [[_cell_text(cell) for cell in row] for row in tables[0].to_python()]
    return Rows(pa.array(rows, _ROW_TYPE), np.arange(len(rows)) + (tables[0].start or (0, 0))[0] + 1, "\t")


def _cell_text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else str(cell)
