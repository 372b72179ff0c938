"""The rows of a clinical or annotation table that belong to given samples, and whose samples they are."""

import re
from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.errors import InputError, examples
from oncofactor.notes import logger
from oncofactor.tables.categories import category_key
from oncofactor.tables.columns import column_key, source_of, text_column
from oncofactor.tables.missing import as_text
from oncofactor.tables.numbers import number_share
from oncofactor.tables.sample_ids import match_samples, spellings, without_file_parts

log = logger(__name__)

SAMPLE_COLUMN = re.compile(r"(?:tumou?r)?samples?(?:id|identifier|name|number|no|barcode)?")
PATIENT_COLUMN = re.compile(
    r"(?:bcr)?(?:patient|individual|subject|donor|case|cases(?=submitter))(?:submitter)?(?:id|identifier|barcode|number)?"
)
"""The `column_key` of a column that names samples, or patients."""


def sample_column(table: pd.DataFrame) -> str:
    """The column that is called after samples, or else the first: for a table whose samples are not known yet."""
    named = [name for name in table.columns if SAMPLE_COLUMN.fullmatch(column_key(name))]
    return min(named, key=lambda name: column_key(name) != "sample", default=table.columns[0])


def sample_keys(samples: pd.Index, table: pd.DataFrame) -> tuple[pd.Series, int]:
    """The table's index or column that names most of the `samples`, and how many. `sample` is tried first."""
    index = table.index.to_series()
    if table.index.equals(samples) or not table.shape[1]:
        return index.astype(str), int((match_samples(samples, index) >= 0).sum())
    candidates = [table.iloc[:, position] for position in range(table.shape[1])]
    if index.name is not None or index.dtype.kind != "i":  # Unnamed whole numbers only count the rows.
        candidates.insert(0, index)
    first = candidates[0]
    candidates.sort(key=lambda column: not SAMPLE_COLUMN.fullmatch(column_key(column.name)))
    skeletons = cache(lambda: {_skeleton(sample) for sample in samples.tolist()})
    best, most = first, 0
    for column in candidates:
        if most >= min(len(samples), len(table)) / 2:
            break
        # A later column of numbers, such as an age, could match numbered samples by chance.
        if column is not first and not _holds_names(column):
            continue
        if column.isin(samples).any() or not skeletons().isdisjoint(map(_skeleton, column.unique().tolist())):
            count = int((match_samples(samples, column) >= 0).sum())
            best, most = (column, count) if count > most else (best, most)
    return best.astype(str), most


def align_rows(
    table: pd.DataFrame, samples: pd.Index, *, what: str = "the table", needed: Iterable[str] | None = None
) -> pd.DataFrame:
    """The rows of `table` under the names of `samples`, NaN for a sample with none, and a note of how many have one.

    The column that names the samples is left out. See `find_rows` for the rest.
    """
    rows, found, key = find_rows(table, samples, what, needed)
    if not found.all():
        (log.warning if found.mean() < 0.5 else log.info)(
            "%s of %s samples are in %s. Not there: %s.",
            *(f"{found.sum():,}", f"{len(found):,}", source_of(table, what), examples(samples[~found], 3)),
        )
    return rows.drop(columns=key, errors="ignore") if key != table.index.name else rows


def find_rows(
    table: pd.DataFrame, samples: pd.Index, what: str, needed: Iterable[str] | None
) -> tuple[pd.DataFrame, NDArray[np.bool_], object]:
    """A row for each sample, which samples were found, and the name of the column that they were found in.

    Several rows of one sample fill each other's gaps, and must agree in the `needed` columns (None: all).
    """
    keys, matched = sample_keys(samples, table)
    if (least := max(2 * matched, 1)) < table.shape[1] and least < (match_samples(samples, table.columns) >= 0).sum():
        log.info("%s has its samples in columns.", source_of(table, what.capitalize()))
        table = samples_into_rows(table.reset_index() if table.index.dtype.kind != "i" else table)
        keys, matched = sample_keys(samples, table)
    if not matched:
        _refuse_missing_header(samples, table, what)
        raise InputError(
            f"No sample ({examples(samples, 3)}) is in {source_of(table, what)} ({examples(keys, 3)}). "
            "Use the same sample names in both."
        )
    positions = match_samples(samples, keys)
    _refuse_missing_header(samples[positions < 0], table, what)
    if not _holds_names(keys):
        _refuse_rival_keys(samples, table, keys, positions, what)
    _note_respellings(samples[positions >= 0], keys.iloc[positions[positions >= 0]], source_of(table, what))
    rows = table.reset_index(drop=True)
    repeated = (keys.duplicated(keep=False) & keys.isin(keys.iloc[positions[positions >= 0]])).to_numpy()
    if repeated.any():
        owners = keys.to_numpy()[repeated]
        refuse_disagreement(rows[repeated], owners, table if needed is None else needed, "Keep one row for each.")
        rows = _fill_gaps(rows, repeated, owners)
    rows = rows.reindex(positions).set_axis(samples)
    rows.attrs["source"] = source_of(table, what.capitalize())
    return rows, positions >= 0, keys.name


def samples_into_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Turn a table that has a column for each sample, after a first one that names the rows."""
    turned = table.iloc[:, 1:].set_axis(table.iloc[:, 0].tolist()).T
    turned.insert(0, "sample", turned.index, allow_duplicates=True)
    return turned.reset_index(drop=True)


def patients_of(rows: pd.DataFrame, column: str | None = None) -> NDArray[np.object_]:
    """The patient of each sample in the index of `rows`: from `column`, one with a usual name, or a TCGA barcode.

    Failing those, each sample is its own patient. `rows` may have no columns.
    """
    own = np.array([spellings(name)[-1] for name in rows.index], dtype=object)
    if column is not None:
        named = [text_column(rows, column)]
    else:
        named = [text_column(rows, name) for name in rows.columns if PATIENT_COLUMN.fullmatch(column_key(name))]
        # A column such as "case: yes/no" is a category, not a name.
        named = [text for text in named if text.nunique() > max(2, (text != "").sum() / 20)]
    return np.where(named[0] == "", own, named[0]) if named else own


def refuse_disagreement(rows: pd.DataFrame, owners: NDArray[np.object_], columns: Iterable[str], remedy: str) -> None:
    """Refuse rows of one owner that have different values in one of `columns`. A gap is no disagreement."""
    for name in columns:
        if len(differing := _disagreeing(text_column(rows, name), owners)):
            source = source_of(rows, "the table")
            raise InputError(f"In {source}, the rows of {examples(differing, 3)} disagree on {name!r}. {remedy}")


def _disagreeing(text: pd.Series, owners: NDArray[np.object_]) -> pd.Index:
    """The owners with several values. The GDC writes 207 in one row and 207.0 in another."""
    keys = text.map({value: category_key(re.sub(r"^(-?\d+)\.0+$", r"\1", value)) for value in text.unique() if value})
    values = keys.groupby(owners).nunique()
    return values.index[values > 1]


def _fill_gaps(rows: pd.DataFrame, repeated: NDArray[np.bool_], owners: NDArray[np.object_]) -> pd.DataFrame:
    """Give each of an owner's rows the value that those rows agree on, or none."""
    rows, places = rows.copy(), np.flatnonzero(repeated)
    for position in range(rows.shape[1]):
        text = as_text(rows.iloc[places, position])
        usable = (text != "") & ~pd.Index(owners).isin(_disagreeing(text, owners))
        donors = pd.Series(places, owners)[usable.to_numpy()].groupby(level=0).first()
        taken = np.arange(len(rows))
        taken[places] = donors.reindex(owners, fill_value=-1).to_numpy()
        rows.isetitem(position, rows.iloc[:, position].reindex(taken).set_axis(rows.index))
    return rows


def _skeleton(name: object) -> str:
    """What all the names that can match `name` share."""
    return column_key(without_file_parts(spellings(name)[-1])).lstrip("x")


def _holds_names(column: pd.Series) -> bool:
    key = column_key(column.name)
    if key.endswith(("id", "sample", "patient")) or SAMPLE_COLUMN.fullmatch(key) or PATIENT_COLUMN.fullmatch(key):
        return True
    return not number_share(column.head(50)) > 0


def _note_respellings(samples: pd.Index, keys: pd.Series, source: str) -> None:
    pairs = zip(samples.tolist(), keys.tolist(), strict=True)
    if other := [f"{key} as {name}" for name, key in pairs if spellings(name)[-1] != spellings(key)[-1]]:
        log.info("Names in %s differ only in case, or as R rewrites them: read %s.", source, examples(other, 3))


def _refuse_missing_header(unmatched: pd.Index, table: pd.DataFrame, what: str) -> None:
    heads = [name for name in (table.index.name, *table.columns[:1]) if name is not None]
    if len(lost := unmatched[match_samples(unmatched, heads) >= 0]):
        raise InputError(
            f"{source_of(table, what.capitalize())} starts with the sample {lost[0]!r}, so it has no header. "
            "Add a first row that names the columns."
        )


def _refuse_rival_keys(
    samples: pd.Index, table: pd.DataFrame, keys: pd.Series, positions: NDArray[np.int64], what: str
) -> None:
    """Numbers under no telling name may only count the rows, as R's row names do, and so match by chance."""
    for name, column in table.items():
        if _holds_names(column):
            rivals = match_samples(samples, column)
            if 2 * ((rivals >= 0) & (rivals != positions)).sum() >= (positions >= 0).sum():
                raise InputError(
                    f"In {source_of(table, what)}, both {keys.name or 'the index'!r} and {name!r} could name the "
                    "samples. Call the one that does 'sample'."
                )
