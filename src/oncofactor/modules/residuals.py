"""How well modules describe each sample."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from oncofactor.arrays import Doubles, Floats
from oncofactor.modules.moments import ratio
from oncofactor.solvers.joint.fit import weigh_loadings
from oncofactor.solvers.joint.masked import MaskedData

# A sample fits poorly if its error is this many times that of the fit's sample at this quantile.
_MARGIN, _QUANTILE = 1.5, 0.95
# Or if its error is raised, and the modules explain under this share of what they usually do and less than they do for
# nearly all of the fit's samples.
_RAISED, _LEAST_OF_USUAL, _NEARLY_ALL = 1.25, 0.25, 0.99
_LEAST_COVERAGE, _ENOUGH_CELLS = 0.2, 50


class SampleErrors(NamedTuple):
    """Weighted sums over the measured cells, (samples, blocks) each."""

    cells: Doubles
    model: Doubles
    """The squared error of the modules."""
    means: Doubles
    """The squared error of each feature's mean in the fit."""


@dataclass(frozen=True)
class ErrorLimits:
    """The squared error of a cell in samples like those of a fit, (blocks,) each."""

    typical: Doubles
    largest: Doubles
    most_left: Doubles
    """As a share of the squared error of the features' means."""


def sample_errors(
    data: MaskedData, spans: list[slice], means: Floats, scores: Floats, loadings: Floats
) -> SampleErrors:
    """The errors of ``scores @ loadings``, which approximates the scaled blocks, and of their (features,) `means`."""
    sums = np.zeros((3, data.shape[0], len(spans)))
    means = (np.nan_to_num(means) * data.roots / data.scale).astype(np.float32)
    weighted, peak = weigh_loadings(data, loadings)
    for panel in data.panels:
        own = (scores[panel.samples] * np.float64(peak / data.scale)).astype(np.float32)
        sums[0, panel.samples, panel.block] += panel.values.shape[1] - np.diff(panel.missing.indptr)
        squares = np.zeros((2, len(own)))
        for rows, columns, values, missing in panel.tiles():
            residual = np.matmul(
                own[rows], weighted[panel.features][columns, : len(loadings)].T, out=np.empty_like(values)
            )
            for total, predicted in zip(squares, (residual, means[panel.features][columns]), strict=True):
                np.subtract(values, predicted, out=residual)[missing] = 0
                total[rows] += np.einsum("ij,ij->i", residual, residual)
        sums[1:, panel.samples, panel.block] += squares * np.float64(data.scale) ** 2
    return SampleErrors(*sums)


def error_limits(errors: SampleErrors, k: int) -> ErrorLimits:
    """What to expect of new samples, from the `errors` of those that `k` modules were fitted to."""
    limits = np.zeros((3, errors.cells.shape[1]))
    for block, (cells, model, means) in enumerate(zip(*(each.T for each in errors), strict=True)):
        has = cells > 0
        # Loadings fit their own samples better than new ones.
        optimism = (has.sum() + k) / max(has.sum() - k, 1)
        own = model[has] / cells[has] * optimism
        own = np.maximum(own, 1e-3 * means.sum() / cells.sum())
        left = ratio(model[has], means[has])
        most_left = max(np.quantile(left, _NEARLY_ALL), 1 - _LEAST_OF_USUAL * (1 - np.median(left)))
        limits[:, block] = np.median(own), _MARGIN * np.quantile(own, _QUANTILE), most_left
    return ErrorLimits(*limits)


def judge_samples(errors: SampleErrors, limits: ErrorLimits | None, coverage: pd.DataFrame) -> pd.DataFrame:
    """For the samples of `coverage`: `error` (1 is usual), `r2` against the features' means, `fit` and `reason`."""
    model = errors.model.sum(axis=1)
    if limits is None:
        return pd.DataFrame({"error": np.nan, "r2": np.nan, "fit": "unknown", "reason": ""}, coverage.index)
    error, r2 = ratio(model, errors.cells @ limits.typical), 1 - ratio(model, errors.means.sum(axis=1))
    faults = {
        "too few features": (coverage.max(axis=1) < _LEAST_COVERAGE) & (errors.cells.sum(axis=1) < _ENOUGH_CELLS),
        "far from the model's samples": model > errors.cells @ limits.largest,
        "follows no module": (error > _RAISED) & (model > errors.means @ limits.most_left),
    }
    reason = np.select(list(faults.values()), list(faults), "")
    table = pd.DataFrame({"error": error, "r2": r2}, coverage.index).where(coverage.any(axis=1), axis=0)
    return table.assign(fit=np.where(reason == "", "good", "poor"), reason=reason)
