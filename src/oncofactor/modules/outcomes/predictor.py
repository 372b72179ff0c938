"""A whole predictor: modules, with a penalty, calibrations and limits of fit from cross-validation inside its data."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from oncofactor.arrays import Doubles, Flags, Integers
from oncofactor.modules.outcomes.calibration import Calibration, calibrate, choose_penalties
from oncofactor.modules.outcomes.factorisation import ShapedModules, factorise
from oncofactor.modules.outcomes.features import FeatureMatrix
from oncofactor.modules.outcomes.outcome import KnownOutcome
from oncofactor.modules.residuals import ErrorLimits, SampleErrors, error_limits, sample_errors
from oncofactor.runtime.runner import run_parallel

FOLDS = 5
MOST_MODULES = 40

_SAMPLES_PER_MODULE = 4
# With more blocks, only single blocks, all but one and all get a calibration of their own.
_MOST_BLOCKS_COMBINED = 4
_FEWEST_TO_CALIBRATE = 30


class Forecast(NamedTuple):
    """What a predictor says of some samples."""

    scores: Doubles
    """(samples, k)"""
    values: Doubles
    """(samples, outputs): logits, numbers or log hazard ratios."""
    slopes: Doubles
    margins: Doubles
    """(samples, outputs) each, of the calibration that suits the sample's blocks."""
    calls: Integers
    """(samples,): the class, if the outcome is one."""


@dataclass(frozen=True)
class Predictor:
    """Modules, the outcome's regression on their scores, and its calibration for each set of blocks."""

    modules: ShapedModules
    slopes: Doubles
    """(k, outputs), on the centred scores and before calibration."""
    block_sets: Flags
    """(sets, blocks), largest first."""
    calibrations: list[Calibration]
    limits: ErrorLimits

    def forecast(self, cells: FeatureMatrix) -> Forecast:
        """Predict from whichever blocks each sample has."""
        presence = cells.presence()
        scores = self.modules.score_cells(cells)
        scores[~presence.any(axis=1)] = self.modules.score_means
        # The first set that the sample has all of.
        chosen = np.argmax(~presence @ self.block_sets.T == 0, axis=1)
        parts = np.array([[each.slope, each.intercept, each.margin, each.handicap] for each in self.calibrations])
        slopes, intercepts, margins, handicaps = parts[chosen].transpose(1, 0, 2)
        values = slopes * ((scores - self.modules.score_means) @ self.slopes) + intercepts
        return Forecast(scores, values, slopes, margins, np.argmax(values - handicaps, axis=1))


class _Fold(NamedTuple):
    modules: ShapedModules
    slopes: Doubles
    centred: list[Doubles]
    """The (held-out samples, k) centred scores from each set of blocks."""
    errors: SampleErrors | None


def usual_modules(cells: FeatureMatrix, most: int = MOST_MODULES) -> int:
    """The number of modules, unless it is set."""
    samples, features = cells.values.shape
    return max(min(most, samples // _SAMPLES_PER_MODULE, features), min(2, features))


def fit_predictor(cells: FeatureMatrix, outcome: KnownOutcome, k: int, seed: int) -> Predictor:
    """Fit `k` modules to all samples, and again without each fold. Every sample needs a value in some block."""
    folds, presence = outcome.folds(FOLDS, seed), cells.presence()
    block_sets = _block_sets(len(cells.spans))
    held_out = [np.flatnonzero((folds == fold) & outcome.known) for fold in np.unique(folds[folds >= 0])]
    rows = np.concatenate(held_out)
    # A block that only samples with no outcome have is never held out, so its limits of fit come from those.
    unseen = np.flatnonzero(presence @ ~presence[rows].any(axis=0))

    def fit(held: Integers) -> _Fold:
        training = ~np.isin(outcome.patients, outcome.patients[held])
        modules, slopes = factorise(cells.take(training), outcome.take(training), k, seed)
        if not len(judged := held if len(held) else unseen):
            return _Fold(modules, slopes, [], None)
        data = modules.arrange(cells.take(judged))
        scores = [modules.score(data, cells.spans, blocks) for blocks in block_sets]
        errors = sample_errors(data, cells.spans, modules.encoding.mean, scores[0], modules.loadings)
        return _Fold(modules, slopes, [each - modules.score_means for each in scores], errors)

    whole, *parts = run_parallel(fit, [np.empty(0, np.intp), *held_out])
    truth, outputs = outcome.take(rows), np.arange(whole.slopes.shape[2])
    chosen = choose_penalties(truth, np.concatenate([part.centred[0] @ part.slopes for part in parts], axis=1))
    calibrations = []
    for number, blocks in enumerate(block_sets):
        raw = np.concatenate([part.centred[number] @ part.slopes[chosen, :, outputs].T for part in parts])
        used = _calibrating_rows(presence[rows], blocks, truth)
        calibrations.append(calibrate(truth.take(used), np.where(presence[rows] @ blocks, raw.T, 0).T[used]))
    errors = SampleErrors(*np.concatenate([part.errors for part in (whole, *parts) if part.errors], axis=1))
    slopes = whole.slopes[chosen, :, outputs].T
    return Predictor(whole.modules, slopes, block_sets, calibrations, _limits(errors))


def _limits(errors: SampleErrors) -> ErrorLimits:
    """A block with no values at all, which an array can have, gets the limits of no error."""
    cells = np.where(errors.cells.any(axis=0), errors.cells, 1)
    return error_limits(errors._replace(cells=cells), 0)


def _block_sets(count: int) -> Flags:
    if count <= _MOST_BLOCKS_COMBINED:
        sets = np.array(list(product([True, False], repeat=count))[:-1])
        return sets[np.argsort(-sets.sum(axis=1), kind="stable")]
    single = np.eye(count, dtype=bool)
    return np.vstack([np.ones(count, bool), ~single, single])


def _calibrating_rows(presence: Flags, blocks: Flags, truth: KnownOutcome) -> Flags:
    """The samples that have all of `blocks`, or if those are too few for some output, every sample."""
    complete = ~(~presence @ blocks)
    counts = np.count_nonzero(~np.isnan(truth.values[complete]), axis=0)
    return complete if counts.min() >= _FEWEST_TO_CALIBRATE else np.ones(len(presence), bool)
