"""The outcome, out of a user's table."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from oncofactor.arrays import Doubles
from oncofactor.errors import InputError, examples, option
from oncofactor.modules.outcomes.outcome import Kind, KnownOutcome
from oncofactor.notes import logger
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import column_key, named_columns, source_of
from oncofactor.tables.missing import is_missing
from oncofactor.tables.numbers import as_numbers, holds_numbers
from oncofactor.tables.samples import PATIENT_COLUMN, SAMPLE_COLUMN, align_rows, patients_of
from oncofactor.tables.survival import read_survival

log = logger(__name__)

NO_CALL = "no-call"
FEWEST_PATIENTS = 12
FEWEST_VALUES = 5
"""Of one number; or events."""
FEWEST_IN_A_CLASS = 3
MOST_CLASSES = 100

_OTHER_COLUMNS = ("sample", "call", "reason", "fold")


class NamedOutcome(NamedTuple):
    """An outcome and what its parts are called."""

    outcome: KnownOutcome
    title: str
    """The column of classes or of times; empty for numbers."""
    outputs: pd.Index
    """The classes, the numbers, or `risk`."""


def read_outcome(
    table: pd.DataFrame | pd.Series,
    samples: pd.Index,
    *,
    time: str | Iterable[str] | None,
    event: str | None,
    event_value: Any,
    classes: bool,
    patient: str | None,
) -> NamedOutcome:
    """The outcome of each of the `samples`. The arguments are those of `train_modules`."""
    if (time is None) != (event is None):
        raise InputError(f"Survival needs both {option('--time')} and {option('--event')}.")
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise InputError(f"The outcome is a {type(table).__name__}. Give a Series or DataFrame indexed by sample.")
    if isinstance(table, pd.Series):
        table = table.to_frame("outcome" if table.name is None else table.name)
    table = table.rename(columns=str)
    needed = None if time is None else [*named_columns(time, table), str(event)]
    rows = align_rows(table, samples, what="the outcome", needed=needed)
    patients = pd.factorize(patients_of(rows, patient))[0]
    kind: Kind
    if time is not None and event is not None:
        kind, title, outputs = "survival", " or ".join(named_columns(time, rows)), pd.Index(["risk"])
        values = _survival(rows, time, event, event_value)
    elif (columns := _outcome_columns(rows, patient)).shape[1] == 1 and (classes or _holds_words(columns.iloc[:, 0])):
        kind, title = "class", columns.columns[0]
        outputs, values = _classes(columns)
    else:
        kind, title = "numbers", ""
        outputs, values = _numbers(columns, classes)
    outcome = KnownOutcome(kind, values, patients)
    _check_patients(outcome, source_of(rows))
    return NamedOutcome(outcome, title, outputs)


def _outcome_columns(rows: pd.DataFrame, patient: str | None) -> pd.DataFrame:
    if rows.columns.has_duplicates:
        repeated = examples(rows.columns[rows.columns.duplicated()].unique())
        raise InputError(f"{source_of(rows)} has columns more than once: {repeated}. Rename or remove the others.")
    ids = [
        name
        for name in rows.columns
        if (patient and column_key(name) == column_key(patient))
        or (_names_an_id(name) and rows[name].nunique() > max(2, len(rows) / 20))
    ]
    if len(ids) == rows.shape[1]:
        raise InputError(f"{source_of(rows)} has only ids. Add a column with the outcome.")
    return rows.drop(columns=ids)


def _names_an_id(name: str) -> bool:
    return bool(SAMPLE_COLUMN.fullmatch(column_key(name)) or PATIENT_COLUMN.fullmatch(column_key(name)))


def _holds_words(column: pd.Series) -> bool:
    is_category = isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind == "b"
    return is_category or not (holds_numbers(column) or is_missing(column).all())


def _survival(rows: pd.DataFrame, time: str | Iterable[str], event: str, event_value: Any) -> Doubles:
    values = read_survival(rows, time, event, event_value).reindex(rows.index).to_numpy(np.float64)
    if (events := int(np.nansum(values[:, 1]))) < FEWEST_VALUES:
        raise InputError(
            f"{source_of(rows)} has {events} events among these samples, and training takes {FEWEST_VALUES} or more. "
            f"Check {option('--event')} and {option('--event-value')}."
        )
    return values


def _classes(columns: pd.DataFrame) -> tuple[pd.Index, Doubles]:
    name = columns.columns[0]
    labels = to_categories(columns, name)
    counts = labels.value_counts()
    kept = pd.Index(sorted(counts.index[counts >= FEWEST_IN_A_CLASS]), dtype=object)
    where = f"{source_of(columns)}, column {name!r},"
    if not 2 <= len(kept) <= MOST_CLASSES:
        raise InputError(
            f"{where} has {len(kept):,} classes with {FEWEST_IN_A_CLASS} or more of the samples, and training takes "
            f"2 to {MOST_CLASSES}. It holds {examples(counts.index) or 'nothing'}. Merge some or name another column."
        )
    if NO_CALL in kept:
        raise InputError(f"{where} has the class {NO_CALL!r}. Leave those cells empty, or rename it.")
    if len(rare := counts.index.difference(kept)):
        log.warning("Classes with under %d samples count as unknown: %s.", FEWEST_IN_A_CLASS, examples(rare))
    codes = kept.get_indexer(labels)[:, None]
    return kept, np.where(codes < 0, np.nan, codes == np.arange(len(kept)))


def _numbers(columns: pd.DataFrame, classes: bool) -> tuple[pd.Index, Doubles]:
    source = source_of(columns)
    if words := [name for name, column in columns.items() if classes or _holds_words(column)]:
        choice = option(f"--outcome FILE:{words[0]}", f"table[{words[0]!r}]")
        raise InputError(
            f"{source} has several columns ({examples(columns.columns)}), and classes in {examples(words)}. One model "
            f"predicts one class, or numbers, or survival: name the columns, as in {choice}, or give "
            f"{option('--time')} and {option('--event')}."
        )
    numbers = pd.DataFrame({name: as_numbers(column, "sample") for name, column in columns.items()})
    if len(endless := numbers.columns[np.isinf(numbers).any()]):
        raise InputError(f"{source} holds infinity in {examples(endless)}. Leave those cells empty.")
    usable = (numbers.count() >= FEWEST_VALUES) & (numbers.nunique() > 1)
    if not usable.any():
        raise InputError(f"No column of {source} varies over {FEWEST_VALUES} or more of the samples. Check it.")
    if not usable.all():
        left_out = examples(numbers.columns[~usable])
        log.warning("Outcomes that are constant or have under %d values are left out: %s.", FEWEST_VALUES, left_out)
    names = numbers.columns[usable]
    derived = [f"{name}_{end}" for name in names for end in ("low", "high", "observed")]
    if len(taken := names.intersection([*_OTHER_COLUMNS, *derived])):
        raise InputError(f"{source} has the column {taken[0]!r}, a name that the predictions need. Rename it.")
    if len(names) == 1 and numbers[names[0]].nunique() == 2:
        log.info("%r has two values and is predicted as a number; %s gives calls.", names[0], option("--classes"))
    return names, numbers[names].to_numpy(np.float64)


def _check_patients(outcome: KnownOutcome, source: str) -> None:
    samples, patients = int(outcome.known.sum()), len(np.unique(outcome.patients[outcome.known]))
    if patients < FEWEST_PATIENTS:
        raise InputError(
            f"{source} gives an outcome for {patients} of the blocks' patients, and training takes {FEWEST_PATIENTS} "
            "or more. Check its sample names and columns."
        )
    if patients < samples:
        log.info("%s samples are of %s patients, who are never parted by a fold.", f"{samples:,}", f"{patients:,}")
    if unknown := len(outcome.known) - samples:
        log.info("Samples with no outcome help to shape the modules: %s of them.", f"{unknown:,}")
