"""Values that are no measurements: codes for missing, samples on another scale, and identical columns."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.arrays import Flags
from oncofactor.modules.values.slabs import glimpse, medians, row_slabs, spaced

LARGEST_LOG = 45
"""No logarithm of a measurement is above this."""

_CODE = re.compile(r"-9+(\.9+)?|9{2,}(\.9+)?|-?[78]{3,}|-999[0-8]|-10{3,}")
_FEWEST_SAMPLES, _FEWEST_FEATURES = 5, 10
_FEWEST_FOR_A_LOG = 20
_GAP, _FAR_GAP, _BETTER = 1.5, 2.5, 0.8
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


def stray_samples(values: NDArray[Any], *, linear: bool) -> Flags:
    """(rows,): the samples that are plainly on another scale than most; `linear` says which scale that is."""
    lows, peaks = (extreme.reduce(values, axis=1).astype(np.float64) for extreme in (np.fmin, np.fmax))
    measured = ~np.isnan(peaks)
    if measured.sum() < _FEWEST_SAMPLES or values.shape[1] < _FEWEST_FEATURES or is_discrete(values):
        return np.zeros(len(values), bool)
    part = values[:, spaced(values.shape[1], 500)].astype(np.float32)
    typical = medians(part[measured][spaced(measured.sum())], axis=0).astype(np.float32)
    if linear:
        return _logged_rows(part, typical, peaks)
    floor, ceiling = (
        np.quantile(lows[measured], 0.1, method="higher"),
        np.quantile(peaks[measured], 0.9, method="lower"),
    )
    margin = 2 * (ceiling - floor)
    outside = (part < floor - margin) | (part > ceiling + margin)
    far = outside.sum(axis=1) > np.maximum((~np.isnan(part)).sum(axis=1) / 4, 2)
    far &= np.maximum(peaks, -lows) > _FAR_GAP * np.fmax.reduce(np.maximum(peaks, -lows)[~far], initial=0)
    candidates = (lows >= 0) & (peaks > np.nanmedian(peaks)) & ((~np.isnan(part)).sum(axis=1) >= _FEWEST_FOR_A_LOG)
    return (far & (margin > 0)) | _unlogged_rows(part, typical, candidates)


def _unlogged_rows(part: NDArray[np.float32], typical: NDArray[np.float32], candidates: Flags) -> Flags:
    """The `candidates` that are far from the typical row, while their logarithms are as near to it as other rows."""
    distances = _distances(part, typical)
    usual = np.median(distances[distances > 0]) if (distances > 0).any() else np.inf
    negative = np.median((part < 0).mean(axis=1))
    stray = candidates & (distances > 1.5 * usual)
    rows, far = part[stray], distances[stray]
    logs = [np.log2(rows + offset) * base for offset in (1e-3, 1) for base in (1, np.log(2), np.log10(2))]
    nearest = np.min([_distances(each, typical) for each in logs], axis=0)
    # A sample that is merely extreme comes as near by a plain change of size.
    resized = np.min([_distances(rows / size, typical) for size in 2 ** np.arange(0.25, 5, 0.25)], axis=0)
    raised = (rows > typical).sum(axis=1) > 4 * (rows < typical).sum(axis=1)
    plain = (far > np.where(raised, 2.5, 10) * usual) & (nearest < np.minimum(far / 2, resized))
    # Nor is it the end of a long tail of samples of every size, as non-negative data can have.
    if negative == 0:
        plain &= nearest < _BETTER * resized
        plain &= far > _GAP * np.delete(distances, np.flatnonzero(stray)[plain]).max(initial=0)
    # Among log ratios, an unlogged sample has values below 1 where others have negative ones, and none below 0.
    ratios = (negative * part.shape[1] > _FEWEST_FOR_A_LOG) & ((rows < 1).mean(axis=1) > negative / 2)
    stray[stray] = (nearest < 3 * usual) & (plain | (ratios & (nearest < far)))
    return stray


def _logged_rows(part: NDArray[np.float32], typical: NDArray[np.float32], peaks: NDArray[np.float64]) -> Flags:
    """Rows of small values that are mostly not whole numbers, among counts or intensities."""
    small = (peaks < LARGEST_LOG) & (np.nanmedian(peaks) > 20 * peaks)
    rows, large = part[small], typical > LARGEST_LOG
    fractions = (rows[:, large] % 1 > 0).sum(axis=1) > max(large.sum() / 2, 2)
    small[small] = fractions
    return small


def _distances(rows: NDArray[np.float32], typical: NDArray[np.float32]) -> NDArray[np.float64]:
    gaps = np.abs(rows - typical)
    count = (~np.isnan(gaps)).sum(axis=1)
    return np.nansum(gaps, axis=1, dtype=np.float64) / np.where(count >= _FEWEST_FEATURES, count, np.inf)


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
