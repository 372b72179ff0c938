"""ANNOVAR's tables, whose Otherinfo columns keep the VCF that was annotated: its FILTER and its genotypes."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncofactor.errors import InputError
from oncofactor.io.tables.reading import TextBatch
from oncofactor.io.tables.rows import Rows, read_records
from oncofactor.io.variants.effects import effects_of_rows, make_effects
from oncofactor.io.variants.request import Reading
from oncofactor.io.variants.table_layouts import as_maf, is_annovar_with_vcf, place_columns
from oncofactor.io.variants.variant_tables import read_variant_batches
from oncofactor.io.variants.vcf import VcfReader
from oncofactor.io.variants.vcf_block import FORMAT, VcfBlock
from oncofactor.signatures.variants.reads import Sightings
from oncofactor.signatures.variants.records import UNNAMED, Effects, Labels, Records
from oncofactor.tables.columns import column_key

_VCF_START = re.compile(r"\d[^\t]*\t[^\t]*\t[ACGTN]+\t[^\t]+\t[-+.,\deE]*\t[^\t]*\t.*", re.IGNORECASE)  # POS to INFO


def read_annovar(path: Path, reading: Reading, reader: VcfReader) -> Iterator[Records]:
    """By the VCF inside it or, if there is none, as a plain table."""
    batches = _read_ragged(path)
    head = next(batches)
    if (inner := _find_vcf(head, str(path))) is None:
        yield from read_variant_batches(chain([head], batches), reading, str(path))
        return
    places, current = place_columns(head.names, reading.sample_column), head
    if reading.sample_column is not None and "sample" not in places:
        raise InputError(f"{path} has no column {reading.sample_column!r}. Name one of its columns.")

    def blocks() -> Iterator[VcfBlock]:
        nonlocal current
        for current in chain([head], batches):
            yield _as_vcf(current, inner, str(path))

    def annotate(block: VcfBlock, _: Records, seen: Sightings) -> Effects | None:
        columns = as_maf({role: current.columns[place] for role, place in places.items()})
        if "gene" not in columns:
            return None
        consequence = Labels.encode(columns["consequence"]) if "consequence" in columns else None
        effects = make_effects(np.arange(len(block.lines)), columns["gene"], consequence)
        return effects_of_rows(effects, len(block.lines), seen)

    for records in reader.read(blocks(), [], [head.names[place] for place in inner], annotate):
        if "sample" in places and records.sample.names == [UNNAMED]:  # Tables of several samples, one below the other.
            rows = records.numbers(np.arange(len(records.outcome)))
            records = records._replace(sample=Labels.encode(current.columns[places["sample"]]).take(rows))
        yield records


def _read_ragged(path: Path) -> Iterator[TextBatch]:
    """At least one batch. Older versions name only the first of the Otherinfo columns."""
    batches = read_records(path, ("#",))
    head = next(batches)
    after, names = _header(head, path)
    start, width = place_columns(names)["position"], 0
    for batch in chain([head], batches):
        split = batch.rows
        if batch.separator != "\t":  # Its CSV has all of Otherinfo in one cell, with the tabs.
            split = pc.split_pattern(pc.binary_join(split, "\t"), "\t")
        offsets, cells = split.offsets.to_numpy(), pc.utf8_trim_whitespace(split.values)
        starts, lengths = offsets[:-1], np.diff(offsets)
        column = _column_getter(cells, starts, lengths)
        is_header = np.asarray(pc.or_(pc.equal(column(start), names[start]), pc.starts_with(column(0), "#")))
        is_blank = np.asarray(pc.and_(pc.equal(column(start), ""), pc.equal(column(0), "")))
        if not len(rows := np.flatnonzero(~is_header & ~is_blank & (batch.lines > after))):
            continue
        if not width:
            named = sum(column_key(name).startswith("otherinfo") for name in names)
            width = max(len(names), int(lengths[rows].max()))
            names = names + [f"Otherinfo{named + extra + 1}" for extra in range(width - len(names))]
        if batch.unterminated and lengths[rows[-1]] < width:
            raise InputError(f"{path}, line {batch.lines[rows[-1]]} lacks cells. Is the file cut short?")
        column = _column_getter(cells, starts[rows], lengths[rows])
        yield TextBatch(names, {place: column(place) for place in range(width)}, batch.lines[rows], "\t")
    if not width:
        yield TextBatch(names, dict.fromkeys(range(len(names)), pa.array([], pa.string())), np.zeros(0, np.int64), "\t")


def _header(batch: Rows, path: Path) -> tuple[int, list[str]]:
    """Its line and its names."""
    for line, row in zip(batch.lines.tolist(), batch.rows, strict=True):
        if is_annovar_with_vcf(names := [cell.strip() for cell in row.as_py()]):
            return line, names[: max(place for place, name in enumerate(names) if name) + 1]
    raise InputError(f"{path}: ANNOVAR's header is not separated as its rows are. Separate both with tabs.")


def _column_getter(cells: pa.Array, starts: np.ndarray, lengths: np.ndarray) -> Callable[[int], pa.Array]:
    return lambda place: cells.take(pa.array(starts + place, mask=lengths <= place)).fill_null("")


def _find_vcf(batch: TextBatch, source: str) -> list[int] | None:
    """The places of the VCF's columns. Up to three columns of ANNOVAR's own come before them."""
    other = [place for place, name in enumerate(batch.names) if column_key(name).startswith("otherinfo")]
    other.sort(key=lambda place: int(re.sub(r"\D", "", batch.names[place])[:9] or 1))
    cells = [batch.columns[place][0].as_py() for place in other] if len(batch.lines) else []
    for skipped in range(len(cells) - FORMAT + 1):
        if _VCF_START.fullmatch("\t".join(cells[skipped + 1 : skipped + FORMAT])):
            return other[skipped:]
    has_filters = any(pc.equal(batch.columns[place], "PASS").true_count for place in other)
    if has_filters and "filter" not in place_columns(batch.names):
        raise InputError(
            f"{source}: the Otherinfo columns hold only part of a VCF record, so its filters cannot be told. "
            "Give the whole table or the annotated VCF, or call the column of filters FILTER."
        )
    return None


def _as_vcf(batch: TextBatch, places: Iterable[int], source: str) -> VcfBlock:
    lines = pc.binary_join_element_wise(*(batch.columns[place] for place in places), "\t").to_pylist()
    if broken := [row for row, line in enumerate(lines) if line.startswith(("\t", "#")) or "\n" in line]:
        raise InputError(
            f"{source}, line {batch.lines[broken[0]]}: the Otherinfo columns hold no VCF record. Remove it."
        )
    return VcfBlock("\n".join(lines), batch.lines, source)
