"""Positions in a genome, as text."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from oncofactor.errors import InputError
from oncofactor.signatures.variants.records import LAST_POSITION

_GROUPED = re.compile(r"\d{1,3}(,\d{3})+|\d{1,3}(\.\d{3}){2,}|\d{1,3}([ '\xa0\u202f]\d{3})+")
# R writes round numbers as 1e+05, exactly. A spreadsheet's 1.23E+08 has lost digits, and is refused.
_WHOLE = re.compile(r"\d{1,15}(\.00?)?|\d(\.\d{1,4})?e\+0[5-9]")


def parse_positions(texts: pa.Array, locate: Callable[[int], str]) -> NDArray[np.int64]:
    """Whole numbers from 0 to `LAST_POSITION`. `locate` names the file and line of a row that holds anything else."""
    try:
        positions = texts.cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        positions = np.array([_position(text.strip()) for text in texts.to_pylist()], np.int64)
    if len(bad := np.flatnonzero((positions < 0) | (positions > LAST_POSITION))):
        raise InputError(
            f"{locate(int(bad[0]))}: {texts[bad[0]].as_py()[:40]!r} is no position. "
            f"Write a whole number of at most {LAST_POSITION:,}, with all its digits."
        )
    return positions


def ungrouped(text: str) -> str:
    """A whole number without its thousands separators."""
    return re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text


def _position(text: str) -> int:
    return round(float(plain)) if _WHOLE.fullmatch(plain := ungrouped(text)) else -1
