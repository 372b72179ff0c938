"""How far one sample's counts may lie from a mixture of reference signatures.

Beyond counting, there are two kinds of error. Each channel is off by itself, which is the dispersion. And whole
patterns of channels are off together, because real tumours hold processes that no reference describes exactly:

    mean = mixture * (1 + scale * z @ patterns),  z standard normal

Both are estimated from the sample alone. With no patterns, the reference is taken to be exact, and the scale is 0.
"""

import math

import numpy as np

from oncofactor.arrays import Floats, Integers
from oncofactor.runtime.jit import kernel
from oncofactor.solvers.counts.exposures import VECTORISED, add_up, dot, fisher_weights, invert, match_dispersion

_SCALES = (0.7, 1.0, 1.5, 2.2)


@kernel(fastmath=VECTORISED)
def estimate_misfit(
    counts: Floats, means: Floats, signatures: Floats, members: Integers, patterns: Floats, dispersion: float
) -> tuple[float, float]:
    """Return the dispersion and the scale, by restricted likelihood, given the active signatures and rough means."""
    n_patterns, n_channels = patterns.shape
    design = np.empty((n_patterns + len(members), n_channels))
    for a in range(len(design)):
        for c in range(n_channels):
            design[a, c] = patterns[a, c] * means[c] if a < n_patterns else signatures[members[a - n_patterns], c]
    weights, fitted, free, scale = np.empty(n_channels), np.empty(n_channels), np.empty(n_channels), 0.0
    for _ in range(4):
        fisher_weights(means, dispersion, weights)
        scale, inverse = _likeliest_scale(counts, design, weights, n_patterns)
        influence = np.dot(inverse, design)
        for c in range(n_channels):
            fitted[c], free[c] = 0.0, 1.0
        for a in range(len(design)):
            coefficient = 0.0
            for c in range(n_channels):
                coefficient += influence[a, c] * weights[c] * counts[c]
            for c in range(n_channels):
                fitted[c] += coefficient * design[a, c]
                free[c] -= weights[c] * influence[a, c] * design[a, c]
        for c in range(n_channels):
            fitted[c] = max(fitted[c], 0.3 * means[c])
        previous, dispersion = dispersion, match_dispersion(counts, fitted, free)
        if abs(dispersion - previous) <= 0.15 * (dispersion + n_channels / add_up(counts)):
            break
    return dispersion, scale


@kernel(fastmath=VECTORISED)
def _likeliest_scale(counts: Floats, design: Floats, weights: Floats, n_patterns: int) -> tuple[float, Floats]:
    """Return the scale, and the inverse information of the design's coefficients, whose first are the patterns'."""
    weighted = scale_columns(design, weights)
    information, slopes = np.dot(weighted, design.T), np.empty(len(design))
    ridge = 1 / add_up(counts) ** 2
    for a in range(len(design)):
        slopes[a] = dot(weighted[a], counts)
    best, best_scale, best_inverse = -np.inf, 0.0, information
    for scale in _SCALES:
        inverse = information.copy()
        for a in range(len(design)):
            inverse[a, a] += 1 / scale**2 if a < n_patterns else ridge
        evidence = -invert(inverse, ridge) / 2 - n_patterns * math.log(scale)
        for a in range(len(design)):
            evidence += slopes[a] * dot(inverse[a], slopes) / 2
        if n_patterns == 0:
            return 0.0, inverse
        if evidence > best:
            best, best_scale, best_inverse = evidence, scale, inverse
    return best_scale, best_inverse


@kernel(fastmath=VECTORISED)
def scale_columns(matrix: Floats, factors: Floats) -> Floats:
    """Return a matrix with each column multiplied by its factor."""
    scaled = np.empty(matrix.shape)
    for a in range(len(matrix)):
        for c in range(len(factors)):
            scaled[a, c] = matrix[a, c] * factors[c]
    return scaled
