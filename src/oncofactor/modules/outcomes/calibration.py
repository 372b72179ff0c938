"""From predictions for held-out samples: the penalty to use, and how to turn a prediction into the outcome's units."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from oncofactor.arrays import Doubles, Floats, Integers
from oncofactor.modules.moments import ratio
from oncofactor.modules.outcomes.outcome import KnownOutcome, spread_of
from oncofactor.stats.cox import cox
from oncofactor.stats.logrank import survival_scores

COVERAGE = 0.95

# A slope is drawn towards the expected one with this standard deviation, and stays above this share of it.
_SLOPE_DOUBT, _LEAST_SLOPE = 0.5, 0.02
# One output's choice of penalty counts the average output this many times beside itself.
_BORROWED = 3.0


@dataclass(frozen=True)
class Calibration:
    """``slope * raw + intercept`` is each number, each class's logit, or the log hazard ratio; (outputs,) each."""

    slope: Doubles
    intercept: Doubles
    margin: Doubles
    """Half the width of the interval of a number; otherwise NaN."""
    handicap: Doubles
    """What is taken off each class's logit before the largest is called; otherwise 0."""

    def apply(self, raw: Floats) -> Doubles:
        """(samples, outputs) predictions."""
        return self.slope * raw + self.intercept


def choose_penalties(outcome: KnownOutcome, raw: Doubles) -> Integers:
    """(outputs,): which of the (penalties, samples, outputs) held-out predictions are best."""
    if outcome.kind == "class":
        return np.full(raw.shape[2], np.argmin([_fit_temperature(outcome.values, each)[0] for each in raw]))
    errors = np.nansum((raw - outcome.targets()) ** 2, axis=1)
    return np.argmin(errors + _BORROWED * errors.mean(axis=1, keepdims=True), axis=0)


def calibrate(outcome: KnownOutcome, raw: Doubles) -> Calibration:
    """Fit (samples, outputs) held-out predictions to the outcome, which every sample has."""
    if outcome.kind == "class":
        fitted = _fit_temperature(outcome.values, raw)[1]
        return replace(fitted, handicap=_handicap(outcome.values, fitted.apply(raw)))
    return _fit_hazard(outcome.values, raw[:, 0]) if outcome.kind == "survival" else _fit_lines(outcome.values, raw)


def _shares(indicators: Doubles) -> Doubles:
    """(classes,): the share of each among the samples; never 0."""
    counts = np.maximum(indicators.sum(axis=0), 0.5)
    return counts / counts.sum()


def _handicap(indicators: Doubles, logits: Doubles) -> Doubles:
    """The likeliest class is called, unless that misses rare classes: then the likeliest relative to its share is.

    That is so if it raises the balanced accuracy by more than the standard error of the gain.
    """
    shares, truth = _shares(indicators), indicators.argmax(axis=1)
    plain, relative = (np.argmax(each, axis=1) == truth for each in (logits, logits - np.log(shares)))
    gains = (relative.astype(float) - plain) / shares[truth]
    return np.log(shares) * (gains.sum() > np.linalg.norm(gains) + 1e-9)


def _fit_temperature(indicators: Doubles, raw: Doubles) -> tuple[float, Calibration]:
    """Multinomial regression with one slope. As in Platt's scaling the labels are softened, so it stays finite."""
    shares, unit = _shares(indicators), raw.std() or 1.0
    softened = (len(raw) * indicators + shares) / (len(raw) + 1)

    def loss(parameters: Doubles) -> tuple[float, Doubles]:
        slope, shifts = parameters[0], parameters[1:]
        logs = log_softmax(slope * raw / unit + shifts + np.log(shares), axis=1)
        excess = np.exp(logs) - softened
        gradient = np.append(np.vdot(excess, raw) / unit, excess.sum(axis=0) + shifts / 2)
        return float(shifts @ shifts / 4 - np.vdot(softened, logs)), gradient

    bounds = [(_LEAST_SLOPE, None), *[(None, None)] * len(shares)]
    best = minimize(loss, np.append(1.0, 0 * shares), jac=True, method="L-BFGS-B", bounds=bounds)
    slope = np.full_like(shares, best.x[0] / unit)
    return best.fun, Calibration(slope, best.x[1:] + np.log(shares), np.nan * shares, 0 * shares)


def _fit_lines(values: Doubles, raw: Doubles) -> Calibration:
    count, mean, deviation = spread_of(values)
    raw = np.where(np.isnan(values), np.nan, raw)
    _, centre, spread = spread_of(raw)
    squares = count * spread**2
    relative = ratio(np.nansum((raw - centre) * (values - mean), axis=0), squares * deviation)
    slope = deviation * _temper(relative, squares / np.maximum(1 - (relative * spread) ** 2, 1e-6))
    intercept = mean - slope * centre
    # Split conformal prediction: the rank that a new error stays below with the chance COVERAGE.
    errors = np.sort(np.abs(values - slope * raw - intercept), axis=0)
    rank = np.minimum(np.ceil(COVERAGE * (count + 1)), count).astype(int) - 1
    return Calibration(slope, intercept, errors[rank, np.arange(len(rank))], 0 * slope)


def _fit_hazard(values: Doubles, raw: Doubles) -> Calibration:
    order = np.argsort(-values[:, 0], kind="stable")
    time, event = np.ascontiguousarray(values[order].T)
    # The scores' regression gives excess events; over the share with an event, that is about a log hazard ratio.
    expected, unit = float(ratio(survival_scores(time, event).std(), event.mean())) or 1.0, raw.std() or 1.0
    fitted = np.empty((1, 2))
    cox(time, event, raw[None, order] / unit, np.empty((len(raw), 0)), np.zeros(1), fitted)
    estimate, error = fitted[0] / (unit * expected)
    slope = expected * (_temper(estimate, error**-2) if np.isfinite(fitted).all() else 1.0)
    return Calibration(np.array([slope]), np.array([-slope * raw.mean()]), np.array([np.nan]), np.zeros(1))


def _temper(slope: Floats, precision: Floats) -> Doubles:
    """A relative slope, drawn towards 1. It stays positive: a reversal in held-out samples is chance."""
    return np.maximum((slope * precision + _SLOPE_DOUBT**-2) / (precision + _SLOPE_DOUBT**-2), _LEAST_SLOPE)
