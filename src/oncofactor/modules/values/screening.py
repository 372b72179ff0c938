"""Values that are no measurements: codes for missing, and identical columns."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.modules.values.slabs import glimpse, row_slabs

LARGEST_LOG = 45
"""No logarithm of a measurement is above this."""

_CODE = re.compile(r"-9+(\.9+)?|9{2,}(\.9+)?|-?[78]{3,}|-999[0-8]|-10{3,}")
_MOST_LEVELS = 5
_FEWEST_COPIES = 10
_FEW_GROUPS, _FEW_GROUPS_SHARE = 3, 0.01


def without_codes(values: NDArray[Any]) -> tuple[NDArray[Any], dict[float, int]]:
    """(rows, features) `values` with codes such as -999 made missing, and how often each was found.

    A code is the block's extreme, and lies far from all other values or below a block that is otherwise not negative.
    """
    found: dict[float, int] = {}
    while (code := _find_code(values)) is not None:
        values = values if found else values.astype(np.result_type(values, np.float32))
        cells = values == values.dtype.type(code)
        values[cells], found[code] = np.nan, int(cells.sum())
    return values, found


def _find_code(values: NDArray[Any]) -> float | None:
    extremes = [extreme.reduce(values, axis=None) for extreme in (np.fmin, np.fmax)]
    codes = [extreme for extreme in extremes if _CODE.fullmatch(f"{extreme:.7g}")]
    if not codes:
        return None
    rest = ~np.isin(values, codes) & ~np.isnan(values)
    if not rest.any():
        return float(codes[0]) if codes[0] < -9 else None
    low, high = (
        float(extreme.reduce(values, axis=None, where=rest, initial=values.flat[rest.argmax()]))
        for extreme in (np.fmin, np.fmax)
    )
    for code in map(float, codes):
        if code < 0 <= low or max(low - code, code - high) > 2 * (high - low) > 0:
            return code
        # Another code, such as -99 beside -999, hides the gap.
        if code < -9 and low < -9 and _CODE.fullmatch(f"{low:.7g}"):
            return code
    return None


def is_discrete(values: NDArray[Any]) -> bool:
    """Whether a block holds calls, such as 0/1 or GISTIC scores, and not measurements."""
    seen = glimpse(values)
    return len(pd.unique(seen[~np.isnan(seen)])) <= _MOST_LEVELS


def count_copies(values: NDArray[Any]) -> NDArray[np.int32] | None:
    """(features,): how many columns are the same as each, where ten or more are; 1 for the rest. None if all are 1.

    Measurements do not agree in every sample, so such columns were filled in from one source. In calls, and where
    repeats are common, as among the genes of copy-number segments, they are real and are not counted.
    """
    if values.shape[1] < _FEWEST_COPIES or is_discrete(values):
        return None
    keys, random = np.zeros(values.shape[1], np.uint64), np.random.default_rng(0)
    for rows in row_slabs(values):
        bits = np.nan_to_num(values[rows].astype(np.float32) + 0.0, nan=np.inf).view(np.uint32)
        keys += np.einsum("i,ij->j", random.integers(2**63, size=len(bits), dtype=np.uint64) | 1, bits)
    _, first, group, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    if sizes.max() < _FEWEST_COPIES:
        return None
    repeated = [number for number in np.flatnonzero(sizes > 1) if not is_discrete(values[:, first[number], None])]
    copied = [number for number in repeated if sizes[number] >= _FEWEST_COPIES]
    if not copied or len(repeated) > max(_FEW_GROUPS, _FEW_GROUPS_SHARE * len(sizes)):
        return None
    return np.where(np.isin(group, copied), sizes[group], 1).astype(np.int32)
