"""A second cohort: the stored units and scaling, and the removal of a platform's shift."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.arrays import Floats
from oncofactor.errors import InputError, option
from oncofactor.modules.blocks import JoinedBlocks, join_blocks, upright
from oncofactor.modules.scaling import BlockScaling, block_spans, check_range, floor_at_zero, mask_codes
from oncofactor.modules.values.batches import number_batches, standardise_to
from oncofactor.modules.values.screening import LARGEST_LOG, is_discrete
from oncofactor.modules.values.slabs import column_spread, spaced
from oncofactor.modules.values.strays import stray_samples
from oncofactor.modules.values.units import learn_units
from oncofactor.notes import logger

log = logger(__name__)

PLATFORMS = ("auto", "correct", "keep")
FEWEST_FOR_A_SHIFT = 10

# All in standard deviations of the model's features. See `_measure_shift`.
_MOST_UNEXPLAINED = 0.6
# In a wide block, an offset of this size is a platform's too, if it accounts for most of what the modules do not.
_LEAST_OFFSET, _OFFSET_SHARE = 0.3, 0.5
_SPREADS = (1 / 3, 1.75)
_FEATURES_PER_MODULE, _WIDE = 2, 50


class NewCohort(NamedTuple):
    """New samples, with exactly a model's blocks and features."""

    joined: JoinedBlocks
    """In their own units."""
    scaled: JoinedBlocks
    shifts: pd.DataFrame
    """For each `block` and `batch` that could be judged: `samples`, the measures of its shift, and `corrected`."""


class Shift(NamedTuple):
    """How a cohort's features differ from a model's, in the model's standard deviations."""

    shift: float
    """The root mean square difference of the means, less what chance gives."""
    unexplained: float
    """The part of it that no mix of the modules gives."""
    offset: float
    """The constant that was added to all features, as far as the modules do not give it."""
    spread: float
    """The typical ratio of the standard deviations."""
    corrected: bool


def match_cohort(
    blocks: Mapping[str, pd.DataFrame],
    scalings: Mapping[str, BlockScaling],
    loadings: Floats,
    platform: str = "auto",
    batch: pd.Series | None = None,
) -> NewCohort:
    """Scale new samples as a model's were, and give a block from another platform the model's means and spreads.

    `loadings`, (any number, features of all blocks) in scaled units, span what a different mix of samples can change.
    `platform` is "auto", "correct" or "keep". Each `batch` is judged and corrected on its own.
    """
    if platform not in PLATFORMS:
        raise InputError(f"{option('--platform')} is {platform!r}. Give one of {', '.join(PLATFORMS)}.")
    features = {name: scaling.features for name, scaling in scalings.items()}
    blocks = upright(blocks, features)
    joined = mask_codes(join_blocks(blocks, features))
    batches = np.zeros(len(joined.samples), int) if batch is None else number_batches(batch, joined.samples)
    scaled, found = dict(joined.blocks), []
    for (name, block), span in zip(joined.blocks.items(), block_spans(scalings), strict=True):
        if name not in blocks:
            continue
        scaling, values = scalings[name], np.empty(block.values.shape, np.float32)
        for number in np.unique(batches[block.samples]):
            rows = batches[block.samples] == number if batch is not None else slice(None)
            logs = _comparable(name, blocks[name].iloc[rows], block.values[rows], scaling)
            values[rows], shift = _match_block(name, logs, scaling, loadings[:, span], platform)
            found += [(name, number + 1, len(logs), *shift)] if shift else []
        scaled[name] = block._replace(values=floor_at_zero(name, values, scaling))
    shifts = pd.DataFrame(found, columns=["block", "batch", "samples", *Shift._fields])
    return NewCohort(joined, replace(joined, blocks=scaled), shifts)


def _comparable(name: str, table: pd.DataFrame, values: NDArray[Any], scaling: BlockScaling) -> NDArray[Any]:
    """The values as logs if the model's were, whichever of the two came linear."""
    units, present = scaling.units, ~np.isnan(np.fmax.reduce(values, axis=0) + scaling.high)
    if not present.any() or scaling.mean is None:
        return values
    peak, known = float(np.nanmax(values)), float(units.undo(scaling.high[present]).max())
    if units.offset is not None:
        fractions = bool((values[:, spaced(values.shape[1])] % 1 > 0).any())
        if np.nanmin(values) < 0 or (peak < LARGEST_LOG and known > 20 * peak and fractions and units.offset >= 1):
            log.info("Block %r already holds logarithms, unlike the model's, and is not logged again.", name)
            return values
        return units.apply(values, units.libraries_of(table))
    if 1 < known < LARGEST_LOG < peak:
        whole = table.to_numpy(np.float32, na_value=np.nan)
        units = learn_units(table, whole)
        if units.offset is not None:
            log.info("Block %r is linear, unlike the model's, and is first turned into its %s.", name, units.name)
            return units.apply(values, units.estimate_libraries(whole) if units.shares is not None else None)
    return values


def _match_block(
    name: str, logs: NDArray[Any], scaling: BlockScaling, loadings: Floats, platform: str
) -> tuple[NDArray[Any], Shift | None]:
    usable = ~np.isnan(np.fmax.reduce(logs, axis=1)) & ~stray_samples(logs, linear=False)
    shift = None
    if scaling.mean is not None and scaling.deviation is not None and not is_discrete(logs):
        if usable.sum() >= FEWEST_FOR_A_SHIFT:
            shift = _measure_shift(logs[usable], scaling.mean, scaling.deviation, loadings * scaling.span)
        if shift and platform != "auto":
            shift = shift._replace(corrected=platform == "correct")
        if shift and shift.corrected:
            logs = logs.astype(np.float32)
            logs[usable] = standardise_to(logs[usable], scaling.mean, scaling.deviation)
            log.info(
                "Block %r lies %.1f standard deviations from the model's, as on another platform. Each feature is "
                "given the model's mean and spread, which takes the cohorts to be alike; %s would not.",
                *(name, shift.shift, option("--platform keep")),
            )
            return scaling.rescale(logs), shift
    if platform == "correct" and not shift and not is_discrete(logs):
        raise InputError(
            f"Block {name!r} cannot be corrected: that takes {FEWEST_FOR_A_SHIFT} samples or more, and a model fitted "
            f"after version 0.1.0. Leave out {option('--platform correct')}."
        )
    check_range(name, logs, scaling)
    return scaling.rescale(logs), shift


def _measure_shift(logs: NDArray[Any], mean: Floats, deviation: Floats, loadings: Floats) -> Shift | None:
    """A different mix of samples moves the means along the `loadings`; a platform moves each feature on its own."""
    count, own_mean, own_deviation = column_spread(logs)
    used = np.flatnonzero((count >= FEWEST_FOR_A_SHIFT / 2) & (deviation > 0))
    if not len(used):
        return None
    # A feature that barely varied in the fit would make any difference look huge.
    unit = np.maximum(deviation[used], np.quantile(deviation[used], 0.1))
    gaps, spreads = (own_mean[used] - mean[used]) / unit, own_deviation[used] / deviation[used]
    chance = np.mean((own_deviation[used] / unit) ** 2 / (count[used] - 1))
    basis = (loadings[: len(used) // _FEATURES_PER_MODULE, used] / unit).T
    left = _regress(basis, gaps)[1]
    weights, rest = _regress(np.column_stack([basis, 1 / unit]), gaps)
    shift, unexplained = np.sqrt(np.maximum([np.mean(gaps**2) - chance, left - chance], 0)).tolist()
    offset, spread = float(weights[-1] / np.median(unit)), float(np.median(spreads))
    raised = abs(offset) > _LEAST_OFFSET and rest < (1 - _OFFSET_SHARE) * left
    stretched = not _SPREADS[0] < spread < _SPREADS[1]
    foreign = unexplained > _MOST_UNEXPLAINED or (len(used) >= _WIDE and (raised or stretched))
    return Shift(shift, unexplained, offset, spread, bool(foreign))


def _regress(basis: Floats, gaps: Floats) -> tuple[Floats, float]:
    """The least-squares weights, and the variance that is left."""
    weights, _, rank, _ = np.linalg.lstsq(basis, gaps, rcond=1e-6)
    return weights, float(np.sum((gaps - basis @ weights) ** 2) / max(len(gaps) - int(rank), 1))
