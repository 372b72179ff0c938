"""Read the regions of BED files, and the sheet that says which of them each sample was read on."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oncofactor.errors import InputError, examples
from oncofactor.io.files import COMPRESSED, PathLike
from oncofactor.io.tables.reading import read_table
from oncofactor.io.tables.rows import read_records
from oncofactor.io.variants.positions import parse_positions
from oncofactor.notes import logger
from oncofactor.signatures.variants.records import Labels, contig_key
from oncofactor.signatures.variants.regions import Regions, merge_intervals, region_size
from oncofactor.tables.columns import find_places, require_column

log = logger(__name__)

BedFiles: TypeAlias = PathLike | Sequence[PathLike]
PanelSheet: TypeAlias = "PathLike | Mapping[str, str] | pd.Series[str] | pd.DataFrame"

_COMMENTS = ("#", "@", "track ", "browser ")
_NO_REGION = r"^(#|@|(track|browser)( |$)|[-=_*]{3,}$|```|(?i:total)$)"
_NUMBER = re.compile(r"-?\d[\d.,' e+E]*")
_SUFFIXES = re.compile(rf"(\.(bed|interval_list|tsv|csv|txt|xlsx?))*{COMPRESSED}$", re.IGNORECASE)
_PANEL_COLUMNS = ("panel", "seq_assay_id", "gene_panel")
_ROLES = {"panel": " ".join(_PANEL_COLUMNS), "included": "includeinpanel", "feature": "feature_type"}
# GENIE also lists the baits for fusions and copy number, where no small variant is reported.
_UNREPORTED = {"included": "^false$", "feature": "^(intron|intergenic)$"}


class _Rows(NamedTuple):
    """The rows of a file from its first region on, with their lines and any header that names further columns."""

    rows: pa.ListArray
    lines: np.ndarray
    header: list[str]
    counts_from_one: bool


def read_designs(paths: BedFiles) -> dict[str, Regions]:
    """The regions of each panel, named by a column of its file or else after the file.

    Intervals count from 0 and leave out their end, but in Picard's lists. They may overlap.
    """
    designs: dict[str, Regions] = {}
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        found = _read_file(path)
        if twice := sorted(designs.keys() & found.keys()):
            raise InputError(f"{path} has the targets of {examples(twice)} again. Give each panel in one file.")
        designs |= found
    return designs


def read_panel_sheet(sheet: PanelSheet) -> pd.DataFrame:
    """A table that names samples, with their ``panel``. GENIE's and cBioPortal's own tables will do."""
    if isinstance(sheet, Mapping | pd.Series):
        return pd.DataFrame({"panel": sheet}).rename(str)
    table = sheet if isinstance(sheet, pd.DataFrame) else read_table(sheet)
    return table.rename(columns={require_column(table, *_PANEL_COLUMNS, "mutations", "assay"): "panel"})


def _read_file(path: PathLike) -> dict[str, Regions]:
    rows, lines, header, counts_from_one = _read_rows(path)
    contigs, starts, ends = (_column(rows, place) for place in range(3))
    start, end = (parse_positions(cells, lambda row: f"{path}, line {lines[row]}") for cells in (starts, ends))
    start = start - counts_from_one
    if len(backwards := np.flatnonzero(end < start)):
        raise InputError(f"{path}, line {lines[backwards[0]]}: the region ends before it starts. Correct it.")
    if len(unnamed := np.flatnonzero(pc.equal(contigs, ""))):
        raise InputError(f"{path}, line {lines[unnamed[0]]}: the region has no contig. Name it, or remove the line.")
    more = {role: _column(rows, place) for role, place in find_places(header, _ROLES).items()}
    table = pd.DataFrame({"contig": Labels.encode(contigs).each(contig_key, object), "start": start, "end": end})
    table["panel"] = more["panel"].to_pandas() if "panel" in more else _SUFFIXES.sub("", Path(path).name)
    if "panel" in more or "included" in more:
        for role in more.keys() & _UNREPORTED.keys():
            unreported = pc.match_substring_regex(more[role], _UNREPORTED[role], ignore_case=True)
            table.loc[np.asarray(unreported), "panel"] = None
    designs: dict[str, dict[str, tuple[np.ndarray, np.ndarray]]] = {}
    for (panel, contig), some in table.groupby(["panel", "contig"]).indices.items():
        designs.setdefault(panel, {})[contig] = merge_intervals(start[some], end[some])
    if not designs:
        raise InputError(f"{path} has no exon that is included in a panel. Give the targets of small variants.")
    size = max(map(region_size, designs.values()))
    covered = f"in {len(designs):,} panels of up to" if len(designs) > 1 else "which cover"
    log.info("%s: %s regions, %s %s bases.", path, f"{table['panel'].count():,}", covered, f"{size:,}")
    return dict(designs)


def _read_rows(path: PathLike) -> _Rows:
    batches = list(read_records(path, _COMMENTS))
    rows = pa.concat_arrays([batch.rows for batch in batches] or [pa.array([], pa.list_(pa.string()))])
    contigs, starts, ends = (_column(rows, place) for place in range(3))
    is_blank = pc.equal(pc.binary_join_element_wise(contigs, starts, ends, ""), "")
    kept = np.flatnonzero(pc.invert(pc.or_(is_blank, pc.match_substring_regex(contigs, _NO_REGION))))
    numeric = (
        i for i, row in enumerate(kept) if any(_NUMBER.fullmatch(cells[row].as_py()) for cells in (starts, ends))
    )
    if (first := next(numeric, None)) is None:
        raise InputError(f"{path} is not a BED file. Give three columns: contig, start and end.")
    lines = np.concatenate([batch.lines for batch in batches])
    if first:
        log.info("%s: what comes before line %d is taken for a header.", path, lines[kept[first]])
    regions, above = rows.take(kept[first:]), np.flatnonzero(pc.invert(is_blank[: kept[first]]))
    # Picard's list has a strand and then a name where BED has a name and a score, and may have lost its header.
    is_stranded = pc.and_(pc.is_in(_column(regions, 3), pa.array(["+", "-"])), pc.not_equal(_column(regions, 4), ""))
    is_picard = pc.any(pc.equal(contigs, "@SQ")).as_py() or pc.all(is_stranded).as_py()
    headers = [row for row in rows.take(above[-3:]).to_pylist() if find_places(row, _ROLES)]
    return _Rows(regions, lines[kept[first:]], headers[0] if headers else [], is_picard)


def _column(rows: pa.ListArray, place: int) -> pa.Array:
    """Empty where a row is too short."""
    offsets = rows.offsets.to_numpy()
    cells = rows.values.take(pa.array(offsets[:-1] + place, mask=np.diff(offsets) <= place))
    return pc.utf8_trim_whitespace(cells.fill_null(""))
