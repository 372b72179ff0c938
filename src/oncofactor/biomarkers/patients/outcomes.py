"""Times, events and covariates, out of clinical columns as people code them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.notes import logger
from oncofactor.tables.cohort import as_numbers, parse_numbers, text_column
from oncofactor.tables.columns import source_of, to_categories

log = logger(__name__)

MOST_LEVELS = 40

_EVENT = re.compile(
    r"dead|death|died|deceased|dod|event|expired|relapsed?|recurred|recurrence|progress(?:ed|ion)|recurred/progressed"
)
_NO_EVENT = re.compile(
    r"alive|living|live|censor(?:ed)?|ned|awd|lost to follow.?up|(?:disease|event|progression|relapse).?free"
    r"|(?:no|not|non).?(?:event|relapsed?|recurrence|progress(?:ed|ion)|dead)"
)
_FLAGS = {"1": 1.0, "true": 1.0, "yes": 1.0, "y": 1.0, "0": 0.0, "false": 0.0, "no": 0.0, "n": 0.0}
_REVERSIBLE_COLUMN = re.compile(r"censor|alive|living|survived|survivor", re.IGNORECASE)


def read_times(clinical: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Each patient's time from the first of `columns` that has one. Negative times count as missing."""
    times = pd.Series(np.nan, index=clinical.index)
    for column in columns:
        text = text_column(clinical, column)
        whole, grouped = text.str.fullmatch(r"\d{1,3}"), text.str.fullmatch(r"[1-9]\d?\.\d{3}")
        if grouped.any() and (whole | grouped | (text == "")).all() and (parse_numbers(text[whole]) >= 100).any():
            raise InputError(
                f"{source_of(clinical)} has {text[grouped].iloc[0]!r} among whole numbers in column {column!r}. "
                "Save the times with no thousands separator."
            )
        times = times.fillna(as_numbers(text))
    if len(negative := times.index[times < 0]):
        log.warning("Negative survival times are treated as missing: %s.", examples(negative))
    return times.where(times >= 0)


def read_events(clinical: pd.DataFrame, column: str, event_values: Sequence[str]) -> pd.Series:
    """1 for an event, 0 for censoring, NaN if unknown. `event_values` are the events, where the coding leaves doubt."""
    text = text_column(clinical, column)
    codes = {value: _plain_code(value) for value in text.unique() if value}
    if event_values:
        events = {_plain_code(value) for value in event_values}
        if not events <= set(codes.values()):
            raise InputError(
                f"Column {column!r} holds {examples(codes)}, not {examples(event_values)}. Check --event-value."
            )
        meanings = {value: float(code in events) for value, code in codes.items()}
    else:
        meanings = {value: _meaning(code, column) for value, code in codes.items()}
        if np.isnan(list(meanings.values())).any():
            raise InputError(
                f"Column {column!r} holds {examples(sorted(codes), 8)}, and it is not certain which means that the "
                "event (death, say) happened. Name it with --event-value; all other values then count as censored."
            )
    if meanings:
        kinds = [[value for value, meaning in sorted(meanings.items()) if meaning == kind] for kind in (1.0, 0.0)]
        log.info("In column %r, %s is an event and %s is censored.", column, *(examples(k) or "nothing" for k in kinds))
    return text.map(meanings).astype(np.float64)


def _plain_code(value: str) -> str:
    try:
        return f"{float(value):g}"
    except ValueError:
        return value.strip().lower()


def _meaning(code: str, column: str) -> float:
    if code in _FLAGS:
        return np.nan if _REVERSIBLE_COLUMN.search(column) else _FLAGS[code]
    labelled = re.fullmatch(r"(\d) ?[:=] ?(.+)", code)
    word = labelled[2] if labelled else code
    if _EVENT.fullmatch(word):
        return 1.0
    if _NO_EVENT.fullmatch(word):
        return 0.0
    return _FLAGS.get(labelled[1], np.nan) if labelled else np.nan


def read_covariates(clinical: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """A column for each number, and for each level of a category but its commonest. NaN where a value is missing."""
    terms: dict[str, pd.Series] = {}
    for column in columns:
        text = text_column(clinical, column)
        known = text != ""
        levels = to_categories(text.to_frame(column), column)
        counts = levels.value_counts().sort_index()
        if len(counts) < 2:
            raise InputError(f"Covariate {column!r} does not vary among these patients. Leave it out.")
        if parse_numbers(text[known]).notna().mean() > 0.5:
            terms[column] = as_numbers(text)
            continue
        if len(counts) > MOST_LEVELS:
            raise InputError(
                f"Covariate {column!r} has {len(counts):,} categories and the limit is {MOST_LEVELS}. Merge some."
            )
        reference = counts.idxmax()
        for level in counts.index.drop(reference):
            terms[f"{column}: {level} vs {reference}"] = (levels == level).astype(np.float64).where(known)
    return pd.DataFrame(terms, index=clinical.index, dtype=np.float64)
