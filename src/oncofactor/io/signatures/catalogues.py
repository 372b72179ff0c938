"""Read catalogues of mutations and sets of signatures, in the layouts of the common tools."""

from itertools import dropwhile

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from oncofactor.errors import InputError, examples
from oncofactor.io.files import PathLike
from oncofactor.io.tables.layout import TableFile, open_table
from oncofactor.io.tables.reading import read_header, read_matrix, read_table, to_numbers
from oncofactor.notes import logger, noted
from oncofactor.signatures.assay import ASSAYS, check_assay
from oncofactor.signatures.channels import check_catalogue, complete_sets, count_channels, recognise
from oncofactor.signatures.fitting.reference import check_signatures
from oncofactor.signatures.spellings import SHORT_SEGMENTS
from oncofactor.tables.accounts import RowAccount
from oncofactor.tables.columns import column_key, find_column, require_column
from oncofactor.tables.numbers import NUMBER
from oncofactor.tables.orientation import Certainty, orient

log = logger(__name__)

_NUMBERED_LABELS = ("indelsize", "repeatmhsize")  # PCAWG's indels
_SCARS = {"loh": ("loh", "hrd_loh", "HRD"), "tai": ("tai", "ntai", "Telomeric AI"), "lst": ("lst",)}
_THOUSANDS_POINT = r"^\s*[1-9]\d{0,2}\.\d{3}\s*$"


@noted
def read_catalogue(path: PathLike) -> pd.DataFrame:
    """Read counts or frequencies as samples by channels, whichever way round the file has them.

    Parameters
    ----------
    path
        A table. Channels that are not standard are taken to be its rows, unless its first column is headed ``sample``.

    Returns
    -------
    DataFrame of samples by channels. Standard channels get SigProfiler's spelling and order; others keep their names.
    """
    file = open_table(path)
    table = _read_numbers(file)
    _refuse_thousands_points(table, file)
    table = table.set_axis(_row_names(table.index).rename(table.index.names[0]))
    transposed, certainty = orient(table, features=count_channels, omics=False)
    if certainty == Certainty.NONE:
        log.info("%s has no standard channels. Its rows, %s, are taken as channels.", path, examples(table.index, 3))
    if transposed or certainty == Certainty.NONE:
        table = table.T
    table.attrs["source"] = str(path)
    table = check_catalogue(table)
    others = [name for name, channel in zip(table.columns, recognise(table.columns), strict=True) if not channel]
    if others and (kinds := complete_sets(table.columns)):
        log.warning("%s has %s besides %s. Remove them unless they are channels.", path, examples(others), kinds[0])
    return table.rename_axis(index="sample", columns=None)


@noted
def read_signatures(path: PathLike) -> pd.DataFrame:
    """Read a set of signatures.

    Parameters
    ----------
    path
        A table in any layout of `read_catalogue`.

    Returns
    -------
    DataFrame of signatures by channels, each scaled to sum to 1.
    """
    signatures = check_signatures(read_catalogue(path), name=str(path))
    signatures.attrs["source"] = str(path)
    return signatures


def holds_scars(path: PathLike) -> bool:
    """Whether a table has a column for each of the three scar scores."""
    names = set(map(column_key, read_header(path)))
    return all(names.intersection(map(column_key, spellings)) for spellings in _SCARS.values())


@noted
def read_scars(path: PathLike) -> pd.DataFrame:
    """Read the scar scores that `signatures count` or scarHRD wrote.

    Parameters
    ----------
    path
        A table with a row for each sample, and the columns loh, tai and lst.

    Returns
    -------
    DataFrame of samples by loh, tai, lst and their sum, score, with any short_segments. A sample that lacks a scar
    has no row.
    """
    table = read_table(path)
    samples = _sample_names(table, path)
    scars = pd.DataFrame({scar: to_numbers(table, require_column(table, *names)) for scar, names in _SCARS.items()})
    if len(lines := scars.index[((scars < 0) | (scars % 1 > 0)).any(axis=1)]):
        raise InputError(f"{path}, line {lines[0]}: a scar score is no count. Give whole numbers, not adjusted ones.")
    scars = scars.assign(score=scars.sum(axis=1)).set_axis(samples)
    if len(lacking := scars.index[scars.isna().any(axis=1)]):
        log.warning("%s lacks a scar score of %s, which are left out.", path, examples(lacking))
    scars = scars.dropna().astype(np.int64)
    if short := find_column(table, SHORT_SEGMENTS):
        scars[SHORT_SEGMENTS] = to_numbers(table, short).set_axis(samples).fillna(0).astype(np.int64)
    scars.attrs["source"] = str(path)
    return scars


def read_assays(path: PathLike) -> "pd.Series[str]":
    """Read the assay of each sample.

    Parameters
    ----------
    path
        A table whose first column names the sample. The column assay, or else the second, says genome, exome or panel.

    Returns
    -------
    Series of assays, by sample.
    """
    table = read_table(path)
    if table.shape[1] < 2:
        raise InputError(f"{path} has one column. Give two: the sample, and its assay (genome or exome).")
    assays = table[find_column(table, "assay") or table.columns[1]]
    samples = _sample_names(table, path)
    known = {}
    for line, assay in assays.drop_duplicates().items():
        try:
            known[assay] = check_assay(assay, (*ASSAYS, "panel"))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return pd.Series(assays.map(known).to_numpy(), samples, name="assay")


def _sample_names(table: pd.DataFrame, path: PathLike) -> pd.Index:
    samples = table[find_column(table, "sample") or table.columns[0]]
    if len(lines := samples.index[samples.duplicated() | (samples == "")]):
        raise InputError(f"{path}, line {lines[0]}: the sample is unnamed or repeated. Give each sample one row.")
    return pd.Index(samples, name="sample")


def _read_numbers(file: TableFile) -> pd.DataFrame:
    """The table as it lies in the file, indexed by its labels.

    They are the first column and the text that follows it, but no remarks further on: the samples before those are
    data. Only if the channels show that the first column is data too are the labels looked for in the last.
    """
    names = file.names
    first, last = (file.first_cells(at) for at in (0, len(names) - 1))
    if _has_numbers(first) and _is_text(last) and names[0] and (count_channels(last) or count_channels(names[:1])):
        text = read_table(file)
        numbers = [to_numbers(text.iloc[:, [at]], name) for at, name in enumerate(text.columns[:-1])]
        return pd.concat(numbers, axis=1).set_axis(pd.Index(text.iloc[:, -1]))
    columns = [(column_key(name), file.first_cells(at)) for at, name in enumerate(names[:10])]
    are_labels = [
        name in _NUMBERED_LABELS or _is_text(cells)
        for name, cells in dropwhile(lambda column: not column[0] and not any(column[1]), columns)
    ]
    return read_matrix(file, label_columns=1 + [*are_labels[1:-1], False].index(False), skip_text_columns=True)


def _has_numbers(cells: list[str]) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in cells)


def _is_text(cells: list[str]) -> bool:
    return any(cells) and not _has_numbers(cells)


def _refuse_thousands_points(table: pd.DataFrame, file: TableFile) -> None:
    """Refuse whole numbers under 1,000 among which the only points are like those of 1.503 and 2.000.

    This takes the file's text, because 2.000 has become a whole number in `table`.
    """
    if (table.to_numpy() >= 1000).any():
        return
    wanted, suspects = pd.Index(file.names).isin(table.columns), []
    for rectangle in file.rectangles(RowAccount(file), short_rows=False):
        if b"." not in rectangle.cells.buffers()[2].to_pybytes():
            continue
        cells = rectangle.columns(wanted)
        places = np.flatnonzero(pc.match_substring(cells, "."))
        if not pc.all(pc.match_substring_regex(cells.take(places), _THOUSANDS_POINT), min_count=0).as_py():
            return
        suspects += [(rectangle.lines[at // wanted.sum()], cells[at].as_py()) for at in places[:1]]
    if suspects:
        line, cell = suspects[0]
        raise InputError(
            f"{file}, line {line}: {cell!r} stands among whole numbers, so its point may separate thousands. "
            "Save the counts with no thousands separator."
        )


def _row_names(index: pd.Index) -> pd.Index:
    """One name from several label columns: the one, or the whole, that names channels; else one that is unique."""
    if index.nlevels == 1:
        return index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    joined = pd.Index([" ".join(labels) for labels in index])
    best = max([*levels, joined], key=count_channels)
    return best if count_channels(best) else next((level for level in levels if level.is_unique), joined)
