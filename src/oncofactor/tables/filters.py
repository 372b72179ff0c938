"""Choosing samples by the values in their rows."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.errors import InputError, examples
from oncofactor.tables.categories import category_key
from oncofactor.tables.numbers import NUMBER, as_numbers, number_share

Where = Mapping[str, Any]
"""Maps a column to a value, a list of values, or a comparison such as ``">=60"``; ``"!=x"`` excludes."""

_COMPARISON = re.compile(r"(<=|>=|<|>)\s*(-?[\d.]+)")
_COMPARE = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


def passes(text: pd.Series, wanted: Any) -> NDArray[np.bool_]:
    """Which cells of a column from `as_text` have any of the plain values, and meet all comparisons and exclusions."""
    passing, chosen = (text != "") & ((text != "-") | (number_share(text) != 1)), []
    for value in [wanted] if np.ndim(wanted) == 0 and not isinstance(wanted, set) else wanted:
        condition = str(value).strip()
        if (comparison := _COMPARISON.fullmatch(condition)) and condition not in text.to_numpy():
            passing &= _COMPARE[comparison[1]](as_numbers(text), as_numbers(pd.Series([comparison[2]])).iloc[0])
        elif condition.startswith("!="):
            passing &= ~_equals(text, condition[2:].strip())
        else:
            chosen.append(_equals(text, condition))
    if chosen:
        passing &= np.any(chosen, axis=0)
    if not passing.any():
        raise InputError(f"No sample passes the filter on {text.name!r}. Widen it.")
    return passing.to_numpy()


def _equals(text: pd.Series, wanted: str) -> pd.Series:
    values = [value for value in text.unique() if value]
    alike = [value for value in values if _key(value) == _key(wanted)]
    if not (alike := alike or [value for value in values if value.lower() == wanted.lower()]):
        raise InputError(f"No sample has {wanted!r} in column {text.name!r}. Choose from {examples(values, 12)}.")
    return text.isin(alike)


def _key(value: str) -> str:
    """So that 2 is 2.0."""
    return category_key(re.sub(r"\.0*$|(\.\d*?[1-9])0+$", r"\1", value) if NUMBER.fullmatch(value) else value)
