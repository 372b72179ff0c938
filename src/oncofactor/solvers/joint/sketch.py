"""A weighted sample of the data's longer side, on which a start does its early iterations at a fraction of the cost.

A line (a sample or a feature) is drawn with a chance that follows its variance, and divided by the root of that chance.
The error and the penalties of a sketch are then unbiased estimates of those of the whole.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from oncofactor.arrays import Doubles, Integers
from oncofactor.solvers.joint.masked import MaskedData, Panel
from oncofactor.solvers.joint.storage import map_stored, part, scale_columns
from oncofactor.solvers.joint.sums import power_sums, weighted_sums

_LINES_PER_COMPONENT, _FEWEST_LINES, _SMALLEST_SHARE, _LARGEST_SHARE = 30, 600, 1 / 12, 1 / 3
_KEYS_PER_PANEL = 3
_EVEN_SHARE = 0.1  # Of the draws, so that a line that hardly varies cannot get a huge weight.


class LongSide(NamedTuple):
    """The lines that sketches draw from."""

    transposed: bool
    """Whether they are the features."""
    order: Integers
    """The lines in an order that their values decide, so that a sketch does not depend on the order of the input."""
    variation: Doubles
    """Each line's sum of squares about its mean in each panel, to the nearest power of two, so that one changed cell
    seldom changes a sketch."""

    def sketch_size(self, k: int) -> int:
        """The lines in a sketch for rank `k`, or 0 if it would save too little."""
        size = max(_LINES_PER_COMPONENT * k, _FEWEST_LINES, int(_SMALLEST_SHARE * len(self.order)))
        return size if size <= _LARGEST_SHARE * len(self.order) and self.variation.any() else 0


def order_lines(data: MaskedData, *, transposed: bool) -> Integers:
    """The samples, or the features if `transposed`, sorted by keys that only their values decide.

    The first keys are their values in each panel's most variable places, so that one changed cell seldom moves any
    line, and the starts stay the same. A key from all their values breaks ties.
    """
    keys, first = np.zeros(data.shape[transposed]), []
    for panel in data.panels:
        count, totals, squares, _ = power_sums(panel.values, axis=int(transposed))
        keys[_lines(panel, transposed)] += weighted_sums(panel.values, int(not transposed), totals)
        if not sparse.issparse(panel.values):
            chosen = np.argsort(totals**2 / count - squares, kind="stable")[:_KEYS_PER_PANEL]
            first.append(np.full((len(chosen), len(keys)), -1, np.float32))
            values = part(panel.values, chosen) if transposed else part(panel.values, columns=chosen).T
            first[-1][:, _lines(panel, transposed)] = values
    return np.lexsort(np.vstack([*first, keys])[::-1])


def find_long_side(data: MaskedData, sample_order: Integers) -> LongSide | None:
    """What sketches of `data` need, unless it is too small for any."""
    if max(data.shape) * _LARGEST_SHARE < _FEWEST_LINES:
        return None
    transposed = data.shape[1] > data.shape[0]
    variation = np.zeros(max(data.shape))
    for panel in data.panels:
        count, totals, squares, _ = power_sums(panel.values, axis := int(not transposed))
        measured = np.maximum(count - panel.missing.sum(axis=axis), 1)
        variation[_lines(panel, transposed)] += squares - totals**2 / measured
    order = order_lines(data, transposed=True) if transposed else sample_order
    return LongSide(transposed, order, np.exp2(np.round(np.log2(np.maximum(variation, 1e-30)))) * (variation > 0))


def draw_sketch(data: MaskedData, side: LongSide, size: int, seed: int) -> MaskedData:
    """About `size` weighted lines of `data`, and all of its other side."""
    chances = side.variation + _EVEN_SHARE * side.variation.mean()
    for _ in range(6):
        chances = np.minimum(chances * (size / chances.sum()), 1)
    steps = np.cumsum(chances[side.order]) + np.random.default_rng(seed).random()
    chosen = np.sort(side.order[np.diff(steps.astype(np.int64), prepend=0) > 0])
    gains = (chances[chosen] ** -0.5).astype(np.float32)
    cut = _cut_features if side.transposed else _cut_samples
    panels = tuple(panel for panel in (cut(whole, chosen, gains) for whole in data.panels) if all(panel.values.shape))
    if side.transposed:
        return replace(data, shape=(data.shape[0], len(chosen)), panels=panels, roots=data.roots[chosen])
    return replace(data, shape=(len(chosen), data.shape[1]), panels=panels)


def _lines(panel: Panel, transposed: bool) -> Any:
    return panel.features if transposed else panel.samples


def _cut_features(panel: Panel, chosen: Integers, gains: Any) -> Panel:
    kept = slice(*np.searchsorted(chosen, [panel.features.start, panel.features.stop]).tolist())
    columns = chosen[kept] - panel.features.start
    values = panel.values.take(columns, axis=1) if isinstance(panel.values, np.ndarray) else panel.values[:, columns]
    return replace(panel, features=kept, values=scale_columns(values, gains[kept]), missing=panel.missing[:, columns])


def _cut_samples(panel: Panel, chosen: Integers, gains: Any) -> Panel:
    _, rows, kept = np.intersect1d(panel.samples, chosen, assume_unique=True, return_indices=True)
    own, gains = panel.select(rows), gains[kept]
    if sparse.issparse(own.values):
        values = map_stored(own.values, lambda data, rows, _: data * gains[rows])
    else:
        values = part(own.values)
        values *= gains[:, None]
    return replace(own, samples=kept.astype(np.int32), values=values)
