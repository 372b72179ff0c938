"""The yardstick: ridge regression on all features, with a missing value at its feature's mean."""

from __future__ import annotations

import numpy as np
from scipy import linalg

from oncofactor.arrays import Doubles, Floats, Singles
from oncofactor.modules.outcomes.calibration import calibrate, choose_penalties
from oncofactor.modules.outcomes.factorisation import PENALTIES, shared_gaps
from oncofactor.modules.outcomes.features import FeatureMatrix, standardise
from oncofactor.modules.outcomes.outcome import KnownOutcome
from oncofactor.modules.values.slabs import spaced

# The penalty is chosen on at most this many samples, since that takes their number cubed.
_MOST_FOR_PENALTY = 1000


def ridge_forecast(cells: FeatureMatrix, outcome: KnownOutcome, new: FeatureMatrix) -> Doubles:
    """(samples, outputs) predictions for `new`; of classes, the largest is called.

    The penalty and the calibration come from leaving one sample out.
    """
    cells, outcome = cells.take(outcome.known), outcome.take(outcome.known)
    encoding, targets = standardise(cells), outcome.targets()
    features, new_features = encoding.centred(cells), encoding.centred(new)
    some = np.arange(len(features))[spaced(len(features), _MOST_FOR_PENALTY)]
    penalties = PENALTIES * (float(encoding.variance.sum()) or 1.0) * len(some)
    left_out = _leave_one_out(features[some], np.nan_to_num(targets[some]), penalties)
    chosen = choose_penalties(outcome.take(some), left_out)
    raw = new_features @ _solve(features, targets, penalties[chosen])
    calibration = calibrate(outcome.take(some), left_out[chosen, :, np.arange(len(chosen))].T)
    return calibration.apply(raw) - calibration.handicap


def _leave_one_out(features: Singles, targets: Doubles, penalties: Doubles) -> Doubles:
    """(penalties, samples, outputs): each sample's prediction from the others, less the others' mean."""
    features, targets, count = features - features.mean(axis=0), targets - targets.mean(axis=0), len(features)
    sizes, axes = np.linalg.eigh((features @ features.T).astype(np.float64))
    kept = np.maximum(sizes, 0) / (np.maximum(sizes, 0) + penalties[:, None])
    residuals = targets - axes @ (kept[:, :, None] * (axes.T @ targets))
    leverages = kept @ (axes * axes).T + 1 / count
    return targets * count / (count - 1) - residuals / (1 - leverages[:, :, None])


def _solve(features: Singles, targets: Doubles, penalties: Doubles) -> Floats:
    """(features, outputs) slopes, each output from the samples that have it, through the smaller Gram matrix."""
    wide = features.shape[1] > len(features)
    kernel = features @ features.T if wide else None
    weights = np.zeros((len(features) if wide else features.shape[1], targets.shape[1]))
    for rows, outputs in shared_gaps(targets):
        gram = features[rows].T @ features[rows] if kernel is None else kernel[np.ix_(rows, rows)]
        for penalty in np.unique(penalties[outputs]):
            alike = np.array(outputs)[penalties[outputs] == penalty]
            known, system = targets[:, alike][rows], gram.astype(np.float64)
            system.flat[:: len(gram) + 1] += penalty
            factor = linalg.cho_factor(system, overwrite_a=True, check_finite=False)
            solved = linalg.cho_solve(factor, known if wide else features[rows].T @ known)
            weights[np.ix_(np.flatnonzero(rows) if wide else np.arange(len(gram)), alike)] = solved
    return features.T @ weights.astype(np.float32) if wide else weights
