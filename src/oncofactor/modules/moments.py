"""Each feature's moments over its measured samples, and how strongly it follows a score."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from oncofactor.arrays import Floats, Integers
from oncofactor.solvers.joint.masked import MaskedData, Panel

_CELLS_PER_SLAB = 1 << 19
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
        sums[1:, panel.features] = _power_sums(panel.values)
    return moments_from_sums(*sums)


def associate_features(data: MaskedData, moments: Moments, scores: Floats) -> Association:
    """Correlate each of the (samples, k) `scores` with every feature."""
    r, z = np.zeros((2, scores.shape[1], data.shape[1]), np.float32)
    for panel in data.panels:
        count, mean, deviation, skewness = (moment[panel.features, None] for moment in moments)
        centred = scores[panel.samples].astype(np.float64)
        centred -= centred.mean(axis=0)
        own = moments_from_sums(*_measured_sums(panel, centred))
        covariance = (panel.values.T @ centred.astype(np.float32)) / np.maximum(count, 1) - mean * own.mean
        correlation = np.clip(ratio(covariance, deviation * own.deviation), -1, 1).astype(np.float32)
        r[:, panel.features] = correlation.T
        z[:, panel.features] = normal_deviate(correlation, count, skewness * own.skewness).T
    return Association(r, z)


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
            part = panel.values[:, columns]
            part = part if isinstance(part, np.ndarray) else part.toarray()
            if panel.missing.nnz:
                part[panel.missing[:, columns].nonzero()] = np.nan
            values[np.ix_(panel.samples, own)] = part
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


def _power_sums(values: Any) -> NDArray[np.float64]:
    height, width = values.shape
    if sparse.issparse(values):
        stored = values.data.astype(np.float64)
        return np.array([np.bincount(values.indices, stored**power, width) for power in (1, 2, 3)])
    sums, step = np.zeros((3, width)), max(_CELLS_PER_SLAB // width, 1)
    for start in range(0, height, step):
        slab = values[start : start + step].astype(np.float64)
        square = slab * slab
        sums += slab.sum(axis=0), square.sum(axis=0), np.einsum("ij,ij->j", square, slab)
    return sums


def _measured_sums(panel: Panel, scores: NDArray[np.float64]) -> list[Any]:
    """The count and power sums of `scores` over each feature's measured rows; one row serves a complete panel."""
    powers = [np.ones((len(scores), 1)), scores, scores * scores, scores * scores * scores]
    totals = [power.sum(axis=0, keepdims=True) for power in powers]
    if not panel.missing.nnz:
        return totals
    missing = panel.missing.T.astype(np.float64)
    return [total - missing @ power for total, power in zip(totals, powers, strict=True)]
