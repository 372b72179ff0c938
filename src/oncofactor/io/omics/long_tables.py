"""Tables with a row for each sample and feature, drug screens among them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from oncofactor.errors import InputError, examples, option
from oncofactor.io.files import PathLike
from oncofactor.io.omics.layouts import LONG, MELTED, SCREEN, LongLayout, recognise
from oncofactor.io.tables.layout import TableFile, open_table
from oncofactor.io.tables.reading import read_text, to_numbers
from oncofactor.modules.assembly import RawBlock
from oncofactor.modules.drug_response import capped, low_is_sensitive
from oncofactor.notes import logger, noted
from oncofactor.runtime.limits import plan
from oncofactor.tables.accounts import RowAccount
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import find_column, positions_of
from oncofactor.tables.features import UNASSIGNED
from oncofactor.tables.missing import NO_NAME

log = logger(__name__)

_OTHER_COLUMNS = "view drugid passedstrprofiling"
_INFINITIES = {"inf": np.inf, "+inf": np.inf, "infinity": np.inf, "-inf": -np.inf, "-infinity": -np.inf}


class LongColumns(NamedTuple):
    """Where a long table has its samples, features and values; several that name one thing come best first."""

    layout: LongLayout
    samples: list[int]
    features: list[int]
    value: int
    is_oriented: bool = True
    """Whether the headings say which are the samples."""


def find_long_columns(file: TableFile) -> LongColumns | None:
    """The columns of a file that names a sample and a feature in each row, and some sample more than once."""
    if len(file.names) > 100:
        return None
    for layout in recognise(file.names, LONG):
        samples, features = positions_of(file.names, layout.samples), positions_of(file.names, layout.features)
        melted = [] if layout.is_screen else positions_of(file.names, MELTED)
        is_oriented = bool(samples or features)
        features = features or melted[:1]
        samples = samples or [position for position in melted if position not in features][:1]
        if not samples or not features or not (layout.signs or _repeats(file, samples[0], features[0])):
            continue
        if (value := _find_value(file, layout, [*samples, *features])) is not None:
            if file.holds_text(features[0]) or positions_of(file.names, layout.values):
                return LongColumns(layout, samples, features, value, is_oriented)
        elif layout is LONG[-1] and file.choice is None and _is_crossed(file, samples[0], features[0]):
            raise InputError(
                f"{file} has a row for each {file.names[samples[0]]!r} and {file.names[features[0]]!r}, but no one "
                f"column of values among {examples(file.names, 12)}. Name it, as {file}:COLUMN."
            )
    return None


def _repeats(file: TableFile, sample: int, feature: int) -> bool:
    """Whether a sample comes again or, as when a long table is sorted by feature, the first rows have one feature."""
    names = file.first_cells(sample)
    return len(set(names)) < len(names) or len(set(file.first_cells(feature))) == 1 < len(names)


def _is_crossed(file: TableFile, sample: int, feature: int) -> bool:
    """Whether samples come several times, and each time with another feature."""
    pairs = set(zip(file.first_cells(sample), file.first_cells(feature), strict=True))
    return file.holds_text(feature) and len(pairs) >= 1.5 * len(set(file.first_cells(sample)))


def read_long(file: TableFile, columns: LongColumns, dtype: DTypeLike) -> dict[str, RawBlock]:
    """Samples by features, under "" or for each of MOFA's views. A pair with several values repeats its feature."""
    account = RowAccount(file)
    pairs, other_ids = _read_pairs(file, columns, account)
    log.info("%s is read as %s, with the values in %r.", file, columns.layout.name, file.names[columns.value])
    if columns.layout.is_screen:
        tables = {"": _average(pairs, file, columns).astype(dtype)}
    else:
        pairs = account.without(pairs, pairs["feature"].isin(UNASSIGNED), "of unassigned reads")
        pairs = account.without(pairs, pairs.duplicated(), "that repeat another")
        tables = {view: _pivot(rows, dtype).T for view, rows in pairs.groupby("view")}
    transposed = False if columns.is_oriented else None
    direction = low_is_sensitive(file.names[columns.value])
    for table in tables.values():
        account.close(table).attrs.update({} if direction is None else {"low_is_sensitive": direction})
    return {view: RawBlock(table, str(file), transposed, other_ids=other_ids) for view, table in tables.items()}


@noted
def read_drug_screen(path: PathLike, value: str | None = None) -> pd.DataFrame:
    """Read a table with a row for each cell line and drug, such as CCLE's, GDSC's or PRISM's.

    Parameters
    ----------
    path : path
        The table.
    value : str, optional
        The column of responses; by default the IC50.

    Returns
    -------
    DataFrame
        Lines by drugs, with the value's name as ``columns.name``. Repeats are averaged, and extrapolated IC50s capped.
    """
    file, account = open_table(path), RowAccount(path)
    layout = next(layout for layout in recognise(file.names, LONG) if layout.is_screen)
    file.choice = value or file.choice
    samples, features = positions_of(file.names, SCREEN.samples), positions_of(file.names, SCREEN.features)
    if not samples or not features:
        raise InputError(
            f"{path} has no column {'cell_line' if not samples else 'drug'!r}; it has {examples(file.names, 12)}. "
            "Give a table with a row for each cell line and drug."
        )
    if (position := _find_value(file, layout, [*samples, *features])) is None:
        remedy = option("--drug-value", "value")
        raise InputError(f"{path} has no column of IC50s; it has {examples(file.names, 12)}. Name one with {remedy}.")
    columns = LongColumns(layout, samples, features, position)
    return account.close(_average(_read_pairs(file, columns, account)[0], file, columns))


def _find_value(file: TableFile, layout: LongLayout, labels: list[int]) -> int | None:
    """The column that ``FILE:COLUMN`` names, or one with a usual name, or the only one of numbers."""
    if file.choice is None and (usual := positions_of(file.names, layout.values)):
        return usual[0]
    if file.choice is None and layout.is_screen:
        return None
    candidates = np.flatnonzero(file.chosen() & ~file.text_columns()).tolist()
    candidates = [at for at in candidates if at not in labels and file.names[at]]
    if (
        file.choice
        and layout is SCREEN
        and len(candidates) == 1
        and not positions_of(file.names, "compound drugname drug")
    ):
        return None
    return candidates[0] if len(candidates) == 1 else None


def _read_pairs(file: TableFile, columns: LongColumns, account: RowAccount) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`sample`, `feature`, `view` and `value` by line, and the other ids of each sample."""
    positions = {*columns.samples, *columns.features, columns.value, *positions_of(file.names, _OTHER_COLUMNS)}
    table = read_text(file, account, sorted(positions))
    if passed := find_column(table, "passed_str_profiling"):
        table = account.without(table, table[passed].str.lower() == "false", "of lines that failed their identity test")
    samples, features = ([file.names[at] for at in places] for places in (columns.samples, columns.features))
    view = find_column(table, "view")
    pairs = pd.DataFrame(
        {
            "sample": _first_name(table, samples),
            "feature": _drugs(table, features) if columns.layout.is_screen else _first_name(table, features),
            "view": to_categories(table, view).fillna("") if view else "",
            "value": _values(table, file.names[columns.value], columns.layout.is_screen),
        }
    )
    unnamed = (pairs["sample"] == "") | (pairs["feature"] == "")
    if (lost := unnamed & pairs["value"].notna()).any():
        kinds = "cell line or drug" if columns.layout.is_screen else "sample or feature"
        raise InputError(f"{file}, line {lost.idxmax()}: the {kinds} has no name. Name it, or remove it.")
    other_ids = table[samples].set_axis(pd.Index(pairs["sample"]))
    pairs = account.without(pairs, pairs["value"].isna(), "with no value")
    if pairs.empty:
        raise InputError(f"{file} has no number in column {file.names[columns.value]!r}. Name another, as FILE:COLUMN.")
    return pairs, other_ids[~other_ids.index.duplicated()]


def _first_name(table: pd.DataFrame, columns: list[str]) -> pd.Series:
    names = table[columns[0]]
    for column in columns[1:]:
        names = names.where(~names.isin(NO_NAME) | table[column].isin(NO_NAME), table[column])
    return names


def _drugs(table: pd.DataFrame, columns: list[str]) -> pd.Series:
    """GDSC screened some drugs twice, at other doses and under another id. Those stay apart."""
    named = _first_name(table, columns).to_frame(columns[0])
    drugs = to_categories(named, columns[0]).fillna("")
    if ids := find_column(table, "DRUG_ID"):
        drugs = drugs.where(
            table[ids].groupby(drugs).transform("nunique") == 1, drugs + " (" + table[ids].str.removesuffix(".0") + ")"
        )
    return drugs


def _values(table: pd.DataFrame, column: str, may_be_infinite: bool) -> pd.Series:
    if not may_be_infinite:
        return to_numbers(table, column)
    infinite = table[column].str.lower().map(_INFINITIES).astype(np.float64)
    return to_numbers(table[infinite.isna()], column).reindex(table.index).fillna(infinite)


def _average(pairs: pd.DataFrame, file: TableFile, columns: LongColumns) -> pd.DataFrame:
    measure = file.names[columns.value]
    responses = capped(pairs["value"].sort_values().rename(measure), columns.layout.top_dose)
    groups = responses.groupby([pairs["sample"], pairs["feature"].rename(measure)])
    if repeats := int((groups.size() > 1).sum()):
        log.info("%s: %s pairs of a line and a drug have several values, which are averaged.", file, f"{repeats:,}")
    return groups.mean().unstack()


def _pivot(pairs: pd.DataFrame, dtype: DTypeLike) -> pd.DataFrame:
    rows, features = pd.factorize(pairs["feature"], sort=True)
    columns, samples = pd.factorize(pairs["sample"], sort=True)
    values = pairs["value"].to_numpy()
    if (cells := pd.Series(rows * len(samples) + columns)).duplicated().any():
        turns = pd.Series(values).groupby(cells).rank(method="first").to_numpy(np.int64) - 1
        rows, places = pd.factorize(rows * (turns.max() + 1) + turns, sort=True)
        features = features[places // (turns.max() + 1)]
    plan("A long table", memory=8.0 * len(features) * len(samples))
    matrix = np.full((len(features), len(samples)), np.nan, dtype)
    matrix[rows, columns] = values
    return pd.DataFrame(matrix, features, samples, copy=False)
