"""How well a fit predicts values that it has not seen: single cells, and whole blocks of a sample."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.modules.moments import feature_moments, ratio
from oncofactor.modules.preparation import Sketch
from oncofactor.modules.scoring import rescore
from oncofactor.modules.values.screening import is_discrete
from oncofactor.runtime.runner import spawn_seeds
from oncofactor.solvers.joint.fit import JointSettings, best_fit, fit_joint
from oncofactor.solvers.joint.masked import HeldOut, MaskedData, hold_out

CELL_SHARE = 0.1
ROW_SHARE = 0.15

_MOST_REPEATS = 5
# Small cohorts are held out several times, until about this many samples have had a turn.
_SAMPLES_FOR_A_FIT = 400
_SAMPLES_FOR_A_RANK = 700
# One start that ends in a poor optimum would count against its rank.
_STARTS_FOR_A_RANK = 2
# The last iterations of a fit do not show in its held-out error.
_TOLERANCE = 1e-4
_FEWEST_CELLS = 20


class Errors(NamedTuple):
    """Sums over held-out cells in the scaled units, (samples, blocks) each."""

    cells: NDArray[np.float64]
    model: NDArray[np.float64]
    """The squared error of the fit."""
    means: NDArray[np.float64]
    """The squared error of each feature's mean."""


class RankErrors(NamedTuple):
    """Of one rank."""

    hidden: Errors
    left: NDArray[np.floating]
    """(blocks,): the error as a share of the means'. It is that of the hidden cells, but in a block of calls that of
    seen ones: a mutation's module is worth having, though only the mutation itself tells who is in it."""


def rank_errors(sketch: Sketch, ranks: Sequence[int], settings: JointSettings, seed: int) -> dict[int, RankErrors]:
    """The errors of each rank on the same cells."""
    data = sketch.to_masked()
    settings = replace(settings, n_restarts=min(settings.n_restarts, _STARTS_FOR_A_RANK))
    calls = np.array([is_discrete(block.values) for block in sketch.scaled.blocks.values()])
    totals = {k: np.zeros((2, 3, data.shape[0], len(calls))) for k in ranks}
    for repeat_seed in _seeds(data, _SAMPLES_FOR_A_RANK, seed):
        seen, hidden = hold_out(data, repeat_seed, CELL_SHARE)
        means, scored = _means(seen), [hidden]
        if panels := tuple(panel for panel in seen.panels if calls[panel.block]):
            scored.append(hold_out(replace(seen, panels=panels), repeat_seed + 1, share=1.0)[1])
        for k, fits in fit_joint(seen, ranks, settings, repeat_seed).items():
            best = best_fit(fits)
            for total, cells in zip(totals[k], scored, strict=False):
                total += _errors(sketch, cells, cells.predict(best.scores, best.loadings), means)
    sums = {k: np.where(calls, own.sum(axis=1), held.sum(axis=1)) for k, (held, own) in totals.items()}
    return {k: RankErrors(Errors(*totals[k][0]), ratio(model, means)) for k, (_, model, means) in sums.items()}


def filling_errors(sketch: Sketch, k: int, settings: JointSettings, seed: int) -> pd.DataFrame:
    """For each block, how well hidden cells and hidden rows are filled in.

    The columns are `block`, `hidden` ("cells" or "rows"), `samples`, `cells`, `rmse` in the scaled units, and `r2`
    against each feature's mean.
    """
    data = sketch.to_masked()
    totals = {kind: np.zeros((3, data.shape[0], len(sketch.spans))) for kind in ("cells", "rows")}
    for repeat_seed in _seeds(data, _SAMPLES_FOR_A_FIT, seed):
        rows = _choose_rows(data, len(sketch.spans), repeat_seed)
        kept, removed = _select_rows(data, ~rows), _select_rows(data, rows)
        if max((np.prod(panel.values.shape) - panel.missing.nnz for panel in kept.panels), default=0) < _FEWEST_CELLS:
            continue
        hidden = {}
        seen, hidden["cells"] = hold_out(kept, repeat_seed, CELL_SHARE)
        del kept
        if removed.panels:
            hidden["rows"] = hold_out(removed, repeat_seed, share=1.0)[1]
        fits = fit_joint(seen, [k], replace(settings, n_restarts=1, tol=_TOLERANCE), repeat_seed)[k]
        (fit,) = rescore(seen, sketch.spans, fits, settings)
        means = _means(seen)
        for kind, cells in hidden.items():
            totals[kind] += _errors(sketch, cells, cells.predict(fit.scores, fit.loadings), means)
    table = pd.DataFrame(_describe(sketch, totals), columns=["block", "hidden", "samples", "cells", "rmse", "r2"])
    return table.astype({"samples": int, "cells": int, "rmse": float, "r2": float})


def _describe(sketch: Sketch, totals: dict[str, NDArray[np.float64]]) -> Iterator[tuple[object, ...]]:
    for number, name in enumerate(sketch.weights):
        for kind, total in totals.items():
            cells, model, means = total[:, :, number].sum(axis=1)
            if cells:
                samples = np.count_nonzero(total[0, :, number])
                yield name, kind, samples, cells, np.sqrt(model / cells), 1 - model / means if means else np.nan


def _seeds(data: MaskedData, wanted: int, seed: int) -> list[int]:
    repeats = int(np.clip(round(wanted / np.count_nonzero(data.measured_per_sample)), 1, _MOST_REPEATS))
    return spawn_seeds(seed, repeats)


def _choose_rows(data: MaskedData, n_blocks: int, seed: int) -> NDArray[np.bool_]:
    """(samples, blocks): rows to hide. No sample loses more than one block, or its only one."""
    present = np.zeros((data.shape[0], n_blocks), bool)
    for panel in data.panels:
        present[panel.samples, panel.block] = True
    turn = np.argsort(np.random.default_rng(seed).random(len(present))) / len(present)
    block = (turn / min(ROW_SHARE, 1 / n_blocks)).astype(int)
    return present & (block[:, None] == np.arange(n_blocks)) & (present.sum(axis=1, keepdims=True) > 1)


def _select_rows(data: MaskedData, chosen: NDArray[np.bool_]) -> MaskedData:
    panels = []
    for panel in data.panels:
        rows = np.flatnonzero(chosen[panel.samples, panel.block])
        if len(rows) == len(panel.samples):
            panels.append(panel)
        elif len(rows):
            panels.append(panel.select(rows))
    return replace(data, panels=tuple(panels))


def _means(data: MaskedData) -> NDArray[np.floating]:
    return feature_moments(data).mean * ratio(data.scale, data.roots)


def _errors(
    sketch: Sketch, hidden: HeldOut, predicted: NDArray[np.float64], means: NDArray[np.floating]
) -> NDArray[np.float64]:
    """The fields of `Errors`, stacked."""
    shape = (len(sketch.scaled.samples), len(sketch.spans))
    place = np.ravel_multi_index((hidden.samples, hidden.blocks), shape)
    terms = (None, (hidden.values - predicted) ** 2, (hidden.values - means[hidden.features]) ** 2)
    return np.array([np.bincount(place, term, shape[0] * shape[1]).reshape(shape) for term in terms], np.float64)
