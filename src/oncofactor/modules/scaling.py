"""Putting each block on a scale from 0 to 1, in a way that can be stored and undone."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.errors import InputError, examples
from oncofactor.modules.blocks import JoinedBlocks
from oncofactor.notes import logger

log = logger(__name__)

METHODS = ("minmax", "ic50", "reversed", "none")

_LOW_MEANS_SENSITIVE = re.compile(r"ic[-_ .]?50|viabilit|auc(?![a-z])|(?<![a-z])auc", re.IGNORECASE)
_CELLS_PER_SLAB = 1 << 20
# New data with more than this share of cells over half a range outside the old are in other units.
_MOST_FAR_OUTSIDE = 0.25


@dataclass(frozen=True)
class BlockScaling:
    """How one block is scaled, with each feature's extremes in the data that this was learned from."""

    method: str
    features: pd.Index
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    """(features,): NaN, like `low`, for a feature with no values."""

    def __post_init__(self) -> None:
        if self.method not in METHODS or not self.low.shape == self.high.shape == (len(self.features),):
            raise ValueError("a block's scaling does not match its features")

    def apply(self, values: NDArray[Any]) -> NDArray[Any]:
        """Scale (rows, features) `values`. A feature that was constant becomes 0; `none` may make no copy."""
        if self.method == "none":
            return _as_in_a_file(values)
        zero, span = self._zero_and_span()
        divisor = np.where(span == 0, np.inf, span)
        scaled = np.empty(values.shape, np.float32)
        step = max(_CELLS_PER_SLAB // values.shape[1], 1)
        for start in range(0, len(values), step):
            scaled[start : start + step] = (
                _as_in_a_file(values[start : start + step]) - zero
            ) / divisor + 0.0  # Never -0.
        return scaled

    def undo(self, scaled: NDArray[np.floating]) -> NDArray[np.floating]:
        """(rows, features) scaled values in the block's own units."""
        zero, span = self._zero_and_span()
        return scaled * span + zero

    def limits(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(features,) each: the least and greatest value that the scaling was made for."""
        if self.method in ("minmax", "reversed"):
            return self.low, self.high
        return np.full_like(self.low, np.nanmin(self.low)), np.full_like(self.high, np.nanmax(self.high))

    def _zero_and_span(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        low, high = self.limits()
        if self.method == "none":
            return np.zeros_like(low), np.ones_like(low)
        return (low, high - low) if self.method == "minmax" else (high, low - high)


def learn_scalings(joined: JoinedBlocks, scale: Mapping[str, str] | None = None) -> dict[str, BlockScaling]:
    """The scaling of each block: as `scale` names it, else `none` within 0..1 and `minmax` otherwise."""
    if isinstance(scale, str):
        raise InputError(f"scale is {scale!r}. Give a dict with a method for each block that it names.")
    scale = scale or {}
    if unknown := [name for name in scale if name not in joined.blocks]:
        raise InputError(f"There is a scale for {examples(unknown)}, but the blocks are {examples(joined.blocks, 20)}.")
    scalings = {}
    for name, block in joined.blocks.items():
        low, high = (_as_in_a_file(extreme.reduce(block.values)).astype(np.float64) for extreme in (np.fmin, np.fmax))
        method = _choose_method(name, scale.get(name), float(np.nanmin(low)), float(np.nanmax(high)))
        scalings[name] = BlockScaling(method, block.features, low, high)
    return scalings


def apply_scalings(joined: JoinedBlocks, scalings: Mapping[str, BlockScaling]) -> JoinedBlocks:
    """Scale the blocks that `scalings` were learned from."""
    scaled = {name: block._replace(values=scalings[name].apply(block.values)) for name, block in joined.blocks.items()}
    return replace(joined, blocks=scaled)


def scale_new_samples(joined: JoinedBlocks, scalings: Mapping[str, BlockScaling]) -> JoinedBlocks:
    """Scale other samples with the same features. A value that would fall below 0 becomes 0, with a note."""
    for name, block in joined.blocks.items():
        _check_units(name, block.values, scalings[name])
    scaled = apply_scalings(joined, scalings)
    for name, block in scaled.blocks.items():
        if scalings[name].method != "none" and (count := np.count_nonzero(block.values < 0)):
            log.info("Block %r: %s values lie past the zero end of the model's range, and count as 0.", name, count)
            np.maximum(block.values, 0, out=block.values)
    return scaled


def _as_in_a_file(values: NDArray[Any]) -> NDArray[Any]:
    """Rounded to float32, as files are read, so that a table in memory gives the very same fit."""
    if values.itemsize < 4:
        return values
    try:
        with np.errstate(over="raise"):
            return values.astype(np.float32, copy=False)
    except FloatingPointError:
        raise InputError(f"A block holds {np.nanmax(np.abs(values)):g}, which is too large. Rescale it.") from None


def _choose_method(name: str, method: str | None, low: float, high: float) -> str:
    if method is None and _LOW_MEANS_SENSITIVE.search(str(name)):
        raise InputError(
            f"Block {name!r} looks like a drug response in which low means sensitive, so unscaled it would list the "
            f"drugs that a module resists. Give --scale {name}=ic50 to reverse it, or, if high already means "
            f"sensitive, --scale {name}=minmax or {name}=none."
        )
    if method is None:
        method = "none" if low >= 0 and high <= 1 else "minmax"
        if method == "minmax":
            log.info("Block %r runs from %.3g to %.3g: each feature is scaled to 0..1 (minmax).", name, low, high)
    if method not in METHODS:
        raise InputError(f"The scale of block {name!r} is {method!r}. Give one of {', '.join(METHODS)}.")
    return method


def _check_units(name: str, values: NDArray[Any], scaling: BlockScaling) -> None:
    low, high = scaling.limits()
    margin = np.where(high > low, (high - low) / 2, np.inf)
    measured = values.size - np.count_nonzero(np.isnan(values))
    far = np.count_nonzero(values < low - margin) + np.count_nonzero(values > high + margin)
    # A lone value or two may be an outlier.
    if far > max(_MOST_FAR_OUTSIDE * measured, 2):
        raise InputError(
            f"Block {name!r} is not on the model's scale: {far / measured:.0%} of its values lie far outside what the "
            f"model saw. It runs from {np.nanmin(values):.3g} to {np.nanmax(values):.3g}, and the model's data from "
            f"{np.nanmin(low):.3g} to {np.nanmax(high):.3g}. Give the same units and normalisation, or leave it out."
        )
