"""GEO series matrices: the table, and the samples' annotations above it."""

import csv
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import TextIO

import pandas as pd

from oncofactor.errors import InputError
from oncofactor.io.files import PathLike, open_binary, open_text
from oncofactor.io.tables.reading import read_matrix


def is_series_matrix(path: PathLike) -> bool:
    """Whether the file starts as a GEO series matrix does."""
    with open_binary(path) as stream:
        start = stream.read(4096).replace(b"\0", b"")
    return b"!Series_" in start or b"!Sample_" in start


def read_series_values(path: PathLike) -> pd.DataFrame:
    """The table of probes by samples. It is read from a copy, since megabytes of annotation can lie above it."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "table"
        with copy.open("w", encoding="utf-8") as stream:
            rows = _copy_table(path, stream)
        if rows < 2:
            raise InputError(
                f"{path} holds no expression values, as is usual for a sequencing series. Give the series' "
                "supplementary table as the expression, and this file as the clinical table."
            )
        try:
            table = read_matrix(copy)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from None
    table.attrs["source"] = str(path)
    return table


def _copy_table(path: PathLike, stream: TextIO) -> int:
    """Write the table's lines under their own line numbers, and count them."""
    inside, rows = False, 0
    with open_text(path) as lines:
        for line in lines:
            if "!series_matrix_table_end" in line[:30]:
                return rows
            stream.write(line if inside else "\n")
            rows += inside and not line.isspace()
            inside = inside or "!series_matrix_table_begin" in line[:30]
    raise InputError(f"{path} is cut short: it has no '!series_matrix_table_end'. Download it again.")


def read_series_samples(path: PathLike) -> pd.DataFrame:
    """A row for each sample: `sample`, `title`, `source_name`, and a column for each ``key: value`` characteristic."""
    rows = _sample_lines(path)
    samples = next((cells for field, cells in rows if field == "geo_accession"), None)
    if not samples:
        raise InputError(f"{path} has no '!Sample_geo_accession' line. Download the series matrix again.")
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * len(samples), sample=samples)
    for field, cells in rows:
        if field not in ("title", "source_name", "description") and not field.startswith("characteristics"):
            continue
        if any(cells[len(samples) :]):
            raise InputError(f"{path}: a '!Sample_{field}' line has more cells than samples. Download it again.")
        for position, cell in enumerate(cells):
            for key, value in _pairs(cell) if field.startswith("characteristics") else [(field, cell)]:
                column = columns[f"{key} (characteristic)" if key == "sample" else key or field]
                if value:
                    column[position] = f"{column[position]}; {value}" if column[position] else value
    return pd.DataFrame({name: cells for name, cells in columns.items() if any(cells)})


def _sample_lines(path: PathLike) -> list[tuple[str, list[str]]]:
    rows = []
    with open_text(path) as lines:
        for line in lines:
            if "!series_matrix_table_begin" in line[:30]:
                break
            if line.lstrip('" ').startswith("!Sample_"):
                try:
                    field, *cells = next(csv.reader([line], delimiter="\t" if "\t" in line else ","))
                except csv.Error as error:
                    raise InputError(f"{path} has a damaged '!Sample_' line ({error}). Download it again.") from error
                cells = [cell.strip() for cell in cells]
                while cells and not cells[-1]:
                    cells.pop()
                rows.append((field.strip().removeprefix("!Sample_").removesuffix("_ch1"), cells))
    return rows


def _pairs(cell: str) -> list[tuple[str, str]]:
    """The keys and values in a cell. Older series pack several into one, or put a heading before the key."""
    parts = [part for part in cell.split(";") if part.strip()]
    pairs = []
    for part in parts if all(":" in part for part in parts) else [cell]:
        key, _, value = part.rpartition(": ") if ": " in part else part.partition(":")
        if ":" not in part:
            key, value = "", part
        pairs.append((key.strip().removeprefix("Clinical info: "), value.strip()))
    return pairs
