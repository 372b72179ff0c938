"""What one file of a block holds: measurements, mutations, columns of a sample table, or AnnData."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.io.files import split_part
from oncofactor.io.omics.block_spec import BlockSpec
from oncofactor.io.omics.geo import is_series_matrix
from oncofactor.io.omics.long_tables import find_long_columns
from oncofactor.io.omics.measurements import read_measurements
from oncofactor.io.omics.sample_files import list_sample_files
from oncofactor.io.omics.wide_tables import find_layout
from oncofactor.io.tables.layout import TableFile, open_table
from oncofactor.io.tables.reading import read_text, require_header, to_numbers
from oncofactor.modules.assembly import RawBlock
from oncofactor.modules.encoding import compact, one_hot
from oncofactor.notes import logger
from oncofactor.tables.accounts import RowAccount
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import column_key, require_column
from oncofactor.tables.numbers import NotANumberError, number_share
from oncofactor.tables.samples import sample_column

log = logger(__name__)

_VARIANT_SUFFIXES = {".maf", ".vcf", ".bcf"}


def parse_spec(text: str | Path) -> BlockSpec:
    """Split ``[NAME=]FILE[:PART]``. A file that exists under the whole text is taken as it is."""
    name, equals, rest = str(text).partition("=")
    for label, place in [(None, str(text)), *[(name.strip() or None, rest)] * bool(equals)]:
        path, part = split_part(os.path.expanduser(place))  # noqa: PTH111 (these never raise)
        if place and os.path.exists(path):  # noqa: PTH110
            return BlockSpec(label, path, part)
    raise InputError(f"{rest if equals else text} does not exist. Give each block as FILE or NAME=FILE.")


def read_block_file(spec: BlockSpec, kind: str | None) -> dict[str, RawBlock]:
    """The tables of one file or folder, by block name."""
    if spec.path.suffix.lower() in (".h5ad", ".h5mu"):
        from oncofactor.io.omics.annotated import read_annotated

        return {name: RawBlock(table, str(spec.path)) for name, table in read_annotated(spec).items()}
    source = f"{spec.path}:{spec.part}" if spec.part else str(spec.path)
    path = Path(source)
    if kind is None and _VARIANT_SUFFIXES.intersection(spec.path.suffixes) and _holds_mutations(path):
        kind = "maf"  # Spares it a second opening.
    file = None if kind == "maf" else _open(path, source)
    if kind == "maf" or (kind is None and _may_hold_words(file) and _holds_mutations(path)):
        from oncofactor.io.variants.genes import read_mutation_block

        return {spec.label: RawBlock(read_mutation_block(path), source, absent_is_zero=True)}
    if file and (kind == "categories" or (kind is None and _holds_categories(file))):
        return {spec.label: _read_columns(file, kind == "categories")}
    try:
        views = read_measurements(file or source, np.float32)
    except NotANumberError as error:
        remedy = "Give the block as FILE:COLUMN for a column of categories, or as FILE:!COLUMN to leave one out."
        raise InputError(f"{error} {remedy}") from error
    views = {view: replace(raw, table=compact(raw.table)) for view, raw in views.items()}
    if len(views) == 1:
        return {spec.label: views.popitem()[1]}
    return {f"{spec.name}_{view}" if spec.name else view or spec.label: raw for view, raw in views.items()}


def files_of(spec: BlockSpec) -> list[Path]:
    """The files that reading a block will open."""
    if not spec.path.is_dir():
        return [spec.path]
    from oncofactor.io.variants.inputs import list_inputs

    return list_inputs(spec.path) if _holds_mutations(spec.path) else list(list_sample_files(spec.path))


def _open(path: Path, source: str) -> TableFile | None:
    """The table, or None for a folder, a series matrix or what is no table; its own reader then says what is wrong."""
    with suppress(InputError):
        return None if is_series_matrix(path) else open_table(source)
    return None


def _may_hold_words(file: TableFile | None) -> bool:
    """Whether it is worth looking for variants: a plain matrix is spared a second opening."""
    return file is None or len(file.names) < 4 or any(map(file.holds_text, range(1, min(len(file.names), 200))))


def _holds_mutations(path: Path) -> bool:
    from oncofactor.io.variants.genes import holds_mutations  # The variant readers are slow to import.

    if not (folder := split_part(path)[0]).is_dir():
        return holds_mutations(path)
    files = list_sample_files(folder)
    return (
        not files
        or any(map(holds_mutations, list(files)[:3]))
        or any(_VARIANT_SUFFIXES.intersection(map(str.lower, file.suffixes)) for file in folder.iterdir())
    )


def _holds_categories(file: TableFile) -> bool:
    """Whether words are what was asked for: among the chosen columns, or as the table's only one."""
    if find_layout(file) and not file.choice:
        return False
    if file.choice is None:
        named = [position for position, name in enumerate(file.names) if name and position]
        return len(named) == 1 and _is_text(pd.Series(file.first_cells(named[0]), dtype=object))
    if re.search(r"[!*]", file.choice) and file.choice not in file.names:
        return False
    if _is_keyword(file) or find_long_columns(file):
        return False
    chosen = [position for position in np.flatnonzero(file.chosen())[:200] if position]
    return any(_is_text(pd.Series(file.first_cells(position), dtype=object)) for position in chosen)


def _is_keyword(file: TableFile) -> bool:
    """Whether the part may name a measure, such as MaxQuant's iBAQ or one of Firehose's units."""
    layout = find_layout(file)
    return bool(layout and layout.values) or column_key(file.names[0]) == "hybridizationref"


def _is_text(cells: pd.Series) -> bool:
    """Whether most of a column's values are words, so that a stray word among numbers is still refused."""
    return number_share(cells[~cells.str.lower().isin(["true", "false"])]) < 0.5


def _read_columns(file: TableFile, all_categories: bool) -> RawBlock:
    """Columns of a table of samples: words are one-hot coded, and numbers stay numbers."""
    require_header(file)
    account = RowAccount(file)
    table = read_text(file, account)
    key = require_column(table, sample_column(table))
    chosen = {name for name, wanted in zip(file.names, file.chosen(), strict=True) if wanted}
    names = [require_column(table, name) for name in table.columns if name != key and name in chosen]
    if file.choice and set(file.choice.split(",")) == set(names):
        names = list(dict.fromkeys(file.choice.split(",")))
    if not names:
        raise InputError(f"{file} has one column. Give the samples and then their categories.")
    if (unnamed := table[key] == "").any():
        raise InputError(f"{file}, line {unnamed.idxmax()}: the sample has no name. Name it, or remove the row.")
    parts, coded = [], []
    for name in names:
        coded.append(all_categories or _is_text(table[name]))
        if not coded[-1]:
            parts.append(to_numbers(table, name).to_frame())
            continue
        block = one_hot(to_categories(table, name))
        log.info("%s: column %r is one-hot coded as %s.", file, name, examples(block.columns, 3))
        parts.append(block.add_prefix(f"{name}: ") if len(names) > 1 else block)
    joined = pd.concat(parts, axis=1).astype(np.float32).set_axis(pd.Index(table[key]))
    return RawBlock(account.close(compact(joined)), str(file), absent_is_zero=all(coded))
