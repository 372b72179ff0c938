"""Samples that are on another scale than the rest of their block."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from oncofactor.arrays import Doubles, Flags, Floats, Integers, Singles
from oncofactor.modules.moments import correlate_columns
from oncofactor.modules.values.screening import LARGEST_LOG, is_discrete
from oncofactor.modules.values.slabs import medians, row_slabs, spaced
from oncofactor.solvers.joint.storage import (
    Values,
    part,
)
from oncofactor.solvers.joint.sums import extremes

_FEWEST_SAMPLES, _FEWEST_FEATURES = 5, 20
# In multiples of the largest values of other samples: how far those may differ, and how far above is another unit.
_ALIKE, _GAP = 1.7, 8
# The least correlation with the typical sample, and what the right scale must add to it.
_LEAST_LIKENESS, _STRAIGHTER = 0.3, 0.1


def stray_samples(values: Any, *, linear: bool) -> Flags:
    """(rows,): the samples that are plainly on another scale than the rest; `linear` says which scale that is.

    Being large or small is not enough: a logarithm or a change of units must make the sample like the others.
    """
    peaks = extremes(values, axis=1)[1].astype(np.float64)
    measured = ~np.isnan(peaks)
    if measured.sum() < _FEWEST_SAMPLES or values.shape[1] < _FEWEST_FEATURES or is_discrete(values):
        return np.zeros(len(peaks), bool)
    some = values[:, spaced(values.shape[1], 500)]
    typical = medians(_rows(some, np.flatnonzero(measured)[spaced(measured.sum())]), axis=0).astype(np.float32)
    if linear:
        return _logged_rows(some, typical, peaks)
    distances, negative = np.empty((2, len(peaks)))
    for run in row_slabs(some):
        slab = _rows(some, run)
        distances[run], negative[run] = _distances(slab, typical), (slab < 0).sum(axis=1) / np.maximum(_count(slab), 1)
    usual = float(np.median(distances[distances > 0])) if (distances > 0).any() else np.inf
    odd, stray = distances > 1.5 * usual, np.zeros(len(peaks), bool)
    rows, far = _rows(some, np.flatnonzero(odd)), distances[odd]
    unlogged, resized = np.zeros((2, len(rows)), bool)
    for run in row_slabs(rows):
        unlogged[run], resized[run] = (fits(rows[run], typical, usual) for fits in (_fits_if_logged, _fits_if_resized))
    stray[odd] = (far > 2.5 * usual) & (unlogged | resized)
    # The rest must be of one size, with a gap above them.
    rest = peaks[measured & ~stray]
    alike = len(rest) > 0 and np.quantile(rest, 0.9) <= _ALIKE * np.quantile(rest, 0.1)
    stray[odd] &= alike and peaks[odd] > rest.max() * np.where(unlogged, _GAP / 3, _GAP)
    as_ratios = _distances(np.log2(np.maximum(rows, 1e-6)), typical)
    stray[odd] |= _are_unlogged_ratios(rows, negative[measured]) & (as_ratios < np.minimum(far, 3 * usual))
    return stray | _are_centred_on_one(some, negative > 0, measured)


def _are_centred_on_one(some: Values, signed: Flags, measured: Flags) -> Flags:
    """Where most samples are log ratios centred on 0, as copy number is, the positive ones that are centred on 1."""
    positive = measured & ~signed
    if not 0 < positive.sum() < signed.sum():
        return np.zeros(len(signed), bool)
    centres = np.concatenate([medians(_rows(some, run), axis=1) for run in row_slabs(some)])
    widest = np.abs(centres[signed]).max()
    near_one = (np.abs(np.log2(np.maximum(centres, 1e-6))) < max(1.5 * widest, 0.1)) & (centres > 2 * widest)
    # Positive samples of other sizes would show that the block is not one of ratios.
    return positive & bool(widest < 0.4 and near_one[positive].all())


def _rows(values: Values, rows: slice | Integers) -> Singles:
    return part(values, rows).astype(np.float32, copy=False)


def _logarithms(rows: Singles) -> Iterator[Singles]:
    """The rows in each usual kind of logarithm."""
    positive = np.maximum(rows, 0)
    return (np.log2(positive + offset) * base for offset in (1e-3, 1) for base in (1, np.log(2), np.log10(2)))


def _fits_if_logged(rows: Singles, typical: Singles, usual: float) -> Flags:
    """Whether logarithms bring most of a row's values nearer the typical ones, and do so better than any factor."""
    nearest, gaps = np.min([_distances(each, typical) for each in _logarithms(rows)], axis=0), np.abs(rows - typical)
    mostly = np.any(
        [(np.abs(each - typical) < gaps).sum(axis=1) > 0.5 * _count(gaps) for each in _logarithms(rows)], axis=0
    )
    follows = _likeness(np.log2(np.maximum(rows, 0) + 1e-3), typical) > np.maximum(
        _LEAST_LIKENESS, _likeness(rows, typical) + _STRAIGHTER
    )
    resized = _distances(_resize(rows, typical), typical)
    could_be_logs = np.fmax.reduce(typical) > 1
    return could_be_logs & ~(rows < 0).any(axis=1) & mostly & follows & (nearest < np.minimum(3 * usual, resized))


def _fits_if_resized(rows: Singles, typical: Singles, usual: float) -> Flags:
    """Whether a factor makes a row like the others, where those share a clear profile."""
    clear = usual < np.nanstd(typical) / 2
    near = _distances(_resize(rows, typical), typical) < 2 * usual
    return clear & near & (_likeness(rows, typical) > 2 * _LEAST_LIKENESS)


def _are_unlogged_ratios(rows: Singles, negative: Doubles) -> Flags:
    """Among log ratios, an unlogged row has values below 1 where others have negative ones, and none below 0.

    `negative` is each sample's share of those.
    """
    usual = np.median(negative)
    centred = np.quantile(negative, 0.1) > 0.08 and usual > 0.25 and usual * rows.shape[1] > _FEWEST_FEATURES
    return centred & ~(rows <= 0).any(axis=1) & ((rows < 1).sum(axis=1) > usual / 2 * _count(rows))


def _logged_rows(some: Values, typical: Singles, peaks: Doubles) -> Flags:
    """Rows among counts or intensities that are small, not whole, and like the logarithm of the typical row."""
    small = (peaks < LARGEST_LOG) & (np.nanmedian(peaks) > 20 * peaks)
    rows, logs, large = _rows(some, np.flatnonzero(small)), np.log2(typical + np.float32(1)), typical > LARGEST_LOG
    fractions = (rows[:, large] % 1 > 0).sum(axis=1) > max(large.sum() / 2, 2)
    as_logs = np.min([_distances(rows / base, logs) for base in (1, np.log(2), np.log10(2))], axis=0)
    as_linear = _distances(np.log2(np.maximum(_resize(rows, typical), 0) + 1), logs)
    shifted = _distances(rows - medians(rows - logs, axis=1)[:, None].astype(np.float32), logs)
    small[small] = (
        fractions
        & (_likeness(rows, logs) > np.maximum(2 * _LEAST_LIKENESS, _likeness(rows, typical) + _STRAIGHTER))
        & (np.minimum(as_logs, shifted) < as_linear)
    )
    return small


def _resize(rows: Singles, typical: Singles) -> Singles:
    """Each row times the factor that gives it the typical row's size."""
    sizes, wanted = np.nansum(np.abs(rows), axis=1), ~np.isnan(rows) @ np.nan_to_num(np.abs(typical))
    return rows * (wanted / np.where(sizes > 0, sizes, np.inf))[:, None]


def _likeness(rows: Singles, typical: Singles) -> Floats:
    return correlate_columns(rows.T, typical[:, None]).r[:, 0]


def _count(rows: Floats) -> Integers:
    return np.count_nonzero(~np.isnan(rows), axis=1)


def _distances(rows: Floats, typical: Floats) -> Doubles:
    gaps = np.abs(rows - typical)
    count = _count(gaps)
    return np.nansum(gaps, axis=1, dtype=np.float64) / np.where(count >= _FEWEST_FEATURES, count, np.inf)
