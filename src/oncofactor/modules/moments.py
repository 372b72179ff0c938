"""Each feature's moments over its measured samples, and how strongly it follows a score."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oncofactor.arrays import Doubles, Floats, Integers
from oncofactor.runtime.runner import run_parallel
from oncofactor.solvers.joint.masked import MaskedData, Panel
from oncofactor.solvers.joint.products import multiply, padded
from oncofactor.solvers.joint.storage import (
    part,
)
from oncofactor.solvers.joint.sums import power_sums

_CORRELATIONS_AT_ONCE = 1 << 16
# A variance below this share of the mean square is rounding error.
_FLAT = 1e-9


class Moments(NamedTuple):
    """Of one or more variables; the deviation and skewness of a constant are 0."""

    count: Floats  # type: ignore[assignment]
    mean: Floats
    deviation: Floats
    skewness: Floats


class Association(NamedTuple):
    """(scores, features) each, over the samples in which the feature is measured."""

    r: Floats
    """Pearson's correlation; 0 where either is constant."""
    z: Floats
    """The normal deviate with the same tail probability as `r` has under shuffling."""


def moments_from_sums(count: Any, first: Any, second: Any, third: Any) -> Moments:
    """The moments that go with the sums of `count` values, of their squares and of their cubes."""
    mean, square, cube = (total / np.maximum(count, 1) for total in (first, second, third))
    variance = square - mean * mean
    deviation = np.sqrt(np.where(variance > _FLAT * square, variance, 0))
    return Moments(count, mean, deviation, ratio(cube - mean * (3 * variance + mean * mean), deviation * variance))


def feature_moments(data: MaskedData) -> Moments:
    """(features,) each, on the scale of the panels."""
    sums = np.zeros((4, data.shape[1]))
    for panel in data.panels:
        height, width = panel.values.shape
        sums[0, panel.features] = height - np.bincount(panel.missing.indices, minlength=width)
        sums[1:, panel.features] = power_sums(panel.values, axis=0)[1:]
    return moments_from_sums(*sums)


def associate_features(data: MaskedData, moments: Moments, scores: Floats) -> Association:
    """Correlate each of the (samples, k) `scores` with every feature."""
    found = Association(*(np.zeros((scores.shape[1], data.shape[1]), np.float32) for _ in Association._fields))
    for panel in data.panels:
        _associate_panel(found, panel, moments, scores[panel.samples].astype(np.float64))
    return found


def _associate_panel(found: Association, panel: Panel, moments: Moments, centred: Doubles) -> None:
    centred -= centred.mean(axis=0)
    powers = np.hstack([np.ones((len(centred), 1)), centred, centred * centred, centred * centred * centred])
    totals, factor, missing = powers.sum(axis=0, keepdims=True), padded(centred), panel.missing.T.tocsr()
    k, width = centred.shape[1], panel.values.shape[1]
    step = max(_CORRELATIONS_AT_ONCE // k, 1)

    def fill(start: int) -> None:
        own = slice(start, min(start + step, width))
        features = slice(panel.features.start + own.start, panel.features.start + own.stop)
        count, mean, deviation, skewness = (moment[features, None] for moment in moments)
        # The power sums of the scores over each feature's measured rows; one row serves a complete panel.
        sums = totals - missing[own] @ powers if missing.nnz else totals
        known = moments_from_sums(*np.split(sums, [1, 1 + k, 1 + 2 * k], axis=1))
        covariance = multiply(panel.values, True, own, factor, k)[:, :k] / np.maximum(count, 1) - mean * known.mean
        correlation = np.clip(ratio(covariance, deviation * known.deviation), -1, 1).astype(np.float32)
        found.r[:, features] = correlation.T
        found.z[:, features] = normal_deviate(correlation, count, skewness * known.skewness).T

    run_parallel(fill, range(0, width, step))


def correlate_columns(first: Floats, second: Floats) -> Association:
    """Correlate each column of one (samples, any) array with each of another, over the samples where neither is NaN."""
    (has, x), (other_has, y) = _centred(first), _centred(second)
    count = has.T @ other_has
    own = moments_from_sums(count, *(power.T @ other_has for power in (x, x * x, x * x * x)))
    other = moments_from_sums(count, *(has.T @ power for power in (y, y * y, y * y * y)))
    r = np.clip(ratio(ratio(x.T @ y, count) - own.mean * other.mean, own.deviation * other.deviation), -1, 1)
    return Association(r, normal_deviate(r, count, own.skewness * other.skewness))


def feature_values(data: MaskedData, features: Integers) -> NDArray[np.float64]:
    """(samples, these features) on the scale of the panels, NaN where not measured."""
    values = np.full((data.shape[0], len(features)), np.nan)
    for panel in data.panels:
        if len(own := np.flatnonzero((features >= panel.features.start) & (features < panel.features.stop))):
            columns = features[own] - panel.features.start
            cells = part(panel.values, columns=columns)
            if panel.missing.nnz:
                cells[panel.missing[:, columns].nonzero()] = np.nan
            values[np.ix_(panel.samples, own)] = cells
    return values


def normal_deviate(r: Floats, count: Any, skewness: Any) -> Floats:
    """The z of a correlation of `count` pairs, where `skewness` is the product of the two variables' skewnesses.

    With skewed variables, such as a rare mutation and a score that few samples have, chance alone gives large
    correlations. The tail is therefore that of a Poisson variable as skewed as the shuffled correlation. With no skew
    this is Student's test, through Wallace's (1959) approximation.
    """
    count, skewness = np.maximum(count, 3).astype(r.dtype), np.asarray(skewness, r.dtype)
    excess = np.maximum(r * skewness, 0)
    large = np.maximum(excess, 0.02)
    shrinkage = np.where(excess < large, 1 - excess / 3, 2 * ((1 + large) * np.log1p(large) - large) / (large * large))
    squared = np.minimum(r * r * shrinkage, 1 - 1e-6)
    return np.copysign(np.sqrt((2.5 - count) * np.log1p(-squared)), r)


def ratio(numerator: Any, denominator: Any) -> Floats:
    """The quotient, or 0 where the denominator is not above 0."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _centred(values: Floats) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Where `values` are measured, and their differences from their columns' means, with 0 elsewhere."""
    has, filled = ~np.isnan(values), np.nan_to_num(values.astype(np.float64))
    centred = filled - ratio(filled.sum(axis=0), has.sum(axis=0))
    # Rounding error about a constant would pass for variation.
    return has.astype(np.float64), np.where(has & (np.abs(centred) > 1e-12 * np.abs(filled)), centred, 0)
