"""The blocks side by side, and how an outcome weighs their features."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from oncofactor.arrays import Doubles, Flags, Integers, Singles
from oncofactor.modules.blocks import JoinedBlocks
from oncofactor.modules.moments import ratio
from oncofactor.modules.preparation import balance_blocks
from oncofactor.modules.scaling import BlockScaling, block_spans
from oncofactor.modules.values.slabs import column_spread
from oncofactor.solvers.joint.masked import Block

_CLIP = 3.0
# A feature that most samples lack, such as a mutation, is measured in at least this share of its range.
_LEAST_UNIT = 0.25
# The shares of the weight that are spread evenly, by the squared correlation with the outcome, and by its square.
_FOCUS = (0.4, 0.45, 0.15)


@dataclass(frozen=True)
class FeatureMatrix:
    """All blocks in one array."""

    values: Singles
    """(samples, features), NaN where missing."""
    spans: list[slice]
    gains: Doubles
    """(features,): below 1 for identical columns, which count as one."""

    @classmethod
    def of(cls, scaled: JoinedBlocks, scalings: Mapping[str, BlockScaling]) -> Self:
        """Lay `scaled` blocks side by side."""
        gains = np.concatenate([scaling.gains for scaling in scalings.values()])
        return cls(side_by_side(scaled), block_spans(scalings), gains)

    def take(self, rows: Flags | Integers) -> Self:
        """Some samples."""
        return replace(self, values=self.values[rows])

    def presence(self) -> Flags:
        """(samples, blocks): whether the sample has any value in the block."""
        return np.column_stack([~np.isnan(np.fmax.reduce(self.values[:, span], axis=1)) for span in self.spans])

    def measured(self) -> Flags:
        """(samples,): which have any value."""
        return ~np.isnan(np.fmax.reduce(self.values, axis=1))

    def blocks(self) -> list[Block]:
        """For the solver."""
        return [Block(self.values[:, span]) for span in self.spans]


@dataclass(frozen=True)
class Encoding:
    """A feature is cut to `floor`..`ceiling`, measured from `floor` and multiplied by `gain`; (features,) each."""

    floor: Singles
    ceiling: Singles
    gain: Singles
    mean: Singles
    variance: Singles
    """Of the encoded values in training."""

    def apply(self, cells: FeatureMatrix) -> FeatureMatrix:
        """The encoded values, which are never negative."""
        values = np.clip(cells.values, self.floor, self.ceiling)
        values -= self.floor
        values *= self.gain
        return replace(cells, values=values)

    def centred(self, cells: FeatureMatrix) -> Singles:
        """The encoded values less their means in training, and 0 where missing."""
        values = self.apply(cells).values
        values -= self.mean
        np.copyto(values, 0, where=np.isnan(values))
        return values

    def weighted(self, weights: Doubles) -> Encoding:
        """With each feature's variance multiplied by its weight."""
        roots = np.sqrt(weights).astype(np.float32)
        return replace(self, gain=self.gain * roots, mean=self.mean * roots, variance=self.variance * roots**2)


def side_by_side(joined: JoinedBlocks) -> Singles:
    """(samples, features of all blocks), with NaN where a sample lacks a block."""
    edges = np.cumsum([0, *(len(block.features) for block in joined.blocks.values())])
    values = np.full((len(joined.samples), edges[-1]), np.nan, np.float32)
    for block, start, stop in zip(joined.blocks.values(), edges, edges[1:], strict=False):
        values[block.samples, start:stop] = block.values
    return values


def standardise(cells: FeatureMatrix) -> Encoding:
    """Give each feature unit variance, and draw its outliers in to three standard deviations."""
    values = cells.values
    count, mean, deviation = map(np.nan_to_num, column_spread(values))
    low, high = (np.nan_to_num(extreme.reduce(values)) for extreme in (np.fmin, np.fmax))
    rare = 2 * np.maximum((values == low).sum(axis=0), (values == high).sum(axis=0)) > count
    unit = np.where(rare, np.maximum(deviation, _LEAST_UNIT * (high - low)), deviation)
    floor = np.where(rare, low, np.maximum(low, mean - _CLIP * deviation))
    ceiling = np.where(rare, high, mean + _CLIP * deviation)
    gain = ratio(np.sqrt(cells.gains), unit)
    parts = floor, ceiling, gain, (mean - floor) * gain, (deviation * gain) ** 2
    return Encoding(*(part.astype(np.float32) for part in parts))


def weigh_by_outcome(cells: FeatureMatrix, targets: Doubles) -> Encoding:
    """Standardise, balance the blocks, and give more weight to the features that follow the `targets`."""
    encoding = standardise(cells)
    sizes = np.array([encoding.variance[span].sum() for span in cells.spans], np.float64)
    if not sizes.any():
        return encoding
    balance = np.repeat(balance_blocks(sizes, np.ones(len(sizes))), [span.stop - span.start for span in cells.spans])
    observed = ~np.isnan(targets)
    known = np.flatnonzero(observed.any(axis=1))
    centred = encoding.centred(cells if len(known) == len(targets) else cells.take(known))
    products = centred.T @ np.nan_to_num(targets[known]).astype(np.float32)
    # The mean over the outputs of the squared z of the correlation, up to a factor that all features share.
    strength = ratio(products**2 @ ratio(1.0, observed.sum(axis=0)), np.einsum("ij,ij->j", centred, centred))
    powers = (strength**power for power in range(len(_FOCUS)))
    weights = sum(share * ratio(each, each.mean()) for share, each in zip(_FOCUS, powers, strict=True))
    return encoding.weighted(balance * weights)
