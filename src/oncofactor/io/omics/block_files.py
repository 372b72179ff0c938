"""What one file of a block holds: a matrix, a MAF, columns of a sample table, or AnnData."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.io.omics.block_spec import BlockSpec
from oncofactor.io.tables.reading import read_header, read_matrix, read_table, to_numbers
from oncofactor.modules.assembly import RawBlock
from oncofactor.modules.encoding import changes_protein, compact, mutation_block, one_hot
from oncofactor.notes import logger
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import column_key, find_column, require_column
from oncofactor.tables.missing import MISSING
from oncofactor.tables.numbers import NotANumberError, number_share
from oncofactor.tables.orientation import FEATURE_HEADING, SAMPLE_HEADING
from oncofactor.tables.samples import sample_column

log = logger(__name__)

_FEATURE_NOTES = ("cytoband", "description")
_MAF_COLUMNS = ("hugosymbol", "tumorsamplebarcode", "variantclassification", "filter", "mutationstatus")


def parse_spec(text: str | Path) -> BlockSpec:
    """Split ``[NAME=]FILE[:PART]``. A file that exists under the whole text is taken as it is."""
    text = str(text)
    name, equals, rest = text.partition("=")
    for label, place in [(None, text), *[(name.strip() or None, rest)] * bool(equals)]:
        splits = [(place[: colon.start()], place[colon.end() :]) for colon in re.finditer(":", place)]
        for path, part in [(place, ""), *splits]:
            if path and os.path.exists(os.path.expanduser(path)):  # noqa: PTH110, PTH111 (these never raise)
                return BlockSpec(label, Path(path).expanduser(), part or None)
    raise InputError(f"{rest if equals else text} does not exist. Give each block as FILE or NAME=FILE.")


def read_block_file(spec: BlockSpec, kind: str | None) -> dict[str, RawBlock]:
    """The tables of one file, by block name."""
    source = str(spec.path)
    if spec.path.suffix.lower() in (".h5ad", ".h5mu"):
        from oncofactor.io.omics.annotated import read_annotated

        return {name: RawBlock(table, source) for name, table in read_annotated(spec).items()}
    header = read_header(spec.path)
    if kind == "maf" or (kind is None and set(_MAF_COLUMNS[:2]) <= set(map(column_key, header))):
        return {spec.label: RawBlock(read_maf(spec.path), source, absent_is_zero=True)}
    if spec.part or kind == "categories" or (kind is None and _is_one_category(spec.path, header)):
        return {spec.label: _read_columns(spec, kind == "categories")}
    return {spec.label: _read_numbers(spec.path, header)}


def read_maf(path: Path) -> pd.DataFrame:
    """Samples by genes, 1 where the MAF has a protein-changing somatic mutation that passed its filters."""
    table = read_table(path, keep=lambda name: column_key(name) in _MAF_COLUMNS)
    samples, genes = (table[require_column(table, name)] for name in ("Tumor_Sample_Barcode", "Hugo_Symbol"))
    if (samples == "").any():
        raise InputError(f"{path}, line {(samples == '').idxmax()}: no Tumor_Sample_Barcode. Is the file cut short?")
    drops = {"with no gene": genes.isin(["", ".", "Unknown"]).to_numpy()}
    if column := find_column(table, "Variant_Classification"):
        drops["that change no protein"] = ~changes_protein(table[column])
    if column := find_column(table, "FILTER"):
        drops["that failed a filter"] = ~table[column].str.lower().isin(["pass", *MISSING]).to_numpy()
    if column := find_column(table, "Mutation_Status"):
        drops["germline"] = (table[column].str.lower() == "germline").to_numpy()
    counted, reasons = np.ones(len(table), bool), []
    for reason, dropped in drops.items():
        if count := np.count_nonzero(counted & dropped):
            reasons.append(f"{count:,} {reason}")
        counted &= ~dropped
    if not counted.any():
        raise InputError(f"{path} has no usable mutation: {', '.join(reasons)}. Check that it is the right file.")
    left_out = f" (left out: {', '.join(reasons)})" if reasons else ""
    log.info("%s: %s of %s mutations are used%s.", path, f"{counted.sum():,}", f"{len(table):,}", left_out)
    return mutation_block(samples, genes, counted)


def _is_one_category(path: Path, header: list[str]) -> bool:
    return sum(map(bool, header[1:])) == 1 and _is_text(read_table(path).iloc[:, -1])


def _is_text(cells: pd.Series) -> bool:
    """Whether most of a column's values are words, so that a stray word among numbers is still refused."""
    return number_share(cells[~cells.str.lower().isin(["true", "false"])]) < 0.5


def _read_columns(spec: BlockSpec, all_categories: bool) -> RawBlock:
    """Columns of a table of samples: words are one-hot coded, and numbers stay numbers."""
    table = read_table(spec.path)
    key = require_column(table, sample_column(table))
    if spec.part:
        wanted: Collection[str] = [spec.part] if find_column(table, spec.part) else spec.part.split(",")
        names = [require_column(table, name, remedy="Give one of these after the colon.") for name in wanted]
    else:
        names = [require_column(table, name) for name in table.columns.drop(key)]
    if not names:
        raise InputError(f"{spec.path} has one column. Give the samples and then their categories.")
    if (unnamed := table[key] == "").any():
        raise InputError(f"{spec.path}, line {unnamed.idxmax()}: the sample has no name. Name it, or remove the row.")
    parts, coded = [], []
    for name in names:
        coded.append(all_categories or _is_text(table[name]))
        if not coded[-1]:
            parts.append(to_numbers(table, name).to_frame())
            continue
        block = one_hot(to_categories(table, name))
        log.info("%s: column %r is one-hot coded as %s.", spec.path, name, examples(block.columns, 3))
        parts.append(block.add_prefix(f"{name}: ") if len(names) > 1 else block)
    joined = pd.concat(parts, axis=1).astype(np.float32).set_axis(pd.Index(table[key]))
    return RawBlock(compact(joined), str(spec.path), absent_is_zero=all(coded))


def _read_numbers(path: Path, header: list[str]) -> RawBlock:
    keys = [column_key(name) for name in header]
    first = next((position for position, key in enumerate(keys) if key), 0)
    first -= bool(first and not FEATURE_HEADING.fullmatch(keys[first]) and not SAMPLE_HEADING.fullmatch(keys[first]))
    by_feature = bool(FEATURE_HEADING.fullmatch(keys[first])) or keys[first : first + 2] == ["name", "description"]
    labels = 1
    while by_feature and first + labels < len(keys) - 1 and _describes_features(keys[first + labels]):
        labels += 1
    # R and pandas put row numbers, with no header, before the names.
    numbered = read_table(path, keep=lambda name: not name).shape[1] if first and not keys[0] else 0
    numbered = min(numbered, int(bool(SAMPLE_HEADING.fullmatch(keys[first]) or by_feature)))
    try:
        table = compact(read_matrix(path, label_columns=numbered + labels, dtype=np.float32))
    except NotANumberError as error:
        raise InputError(f"{error} For a column of categories, give the block as FILE:COLUMN.") from error
    if numbered:
        table = table.droplevel(0)
    if labels > 1:  # cBioPortal leaves the symbol empty where it has only an Entrez id.
        table.index = pd.Index([next(filter(None, names), "") for names in table.index])
    return RawBlock(table.rename_axis("gene") if by_feature else table, str(path), None)


def _describes_features(key: str) -> bool:
    return key in _FEATURE_NOTES or bool(FEATURE_HEADING.fullmatch(key))
