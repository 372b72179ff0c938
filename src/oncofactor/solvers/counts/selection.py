"""Choose, for each sample alone, the few signatures that its counts support.

A set of signatures is scored by its posterior probability: the negative-binomial likelihood, integrated over the
exposures by Laplace's method, times a prior that prefers small sets. The search starts from the fit of all signatures,
and always tries next the most promising set that is one signature away from any set seen.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oncofactor.arrays import Floats
from oncofactor.runtime.jit import kernel
from oncofactor.runtime.runner import run_parallel
from oncofactor.solvers.counts.exposures import (
    VECTORISED,
    add_up,
    dot,
    expect,
    fisher_weights,
    fit_exposures,
    invert_information,
    maximise,
    support,
)

# Beforehand, each further signature makes a sample this much less likely.
_SIZE_RATIO = 0.7
# Sets forecast to fall this far below the best log posterior are not tried.
_WINDOW = 8.0
# The search may try this many sets beyond two for each signature in the full fit.
_EXTRA_SETS = 60
# The set reported is at least this likely, relative to the likeliest.
_PLAUSIBLE = 0.02
_CHUNK = 64


class Selection(NamedTuple):
    """Sparse exposures (samples, k), the probability (samples, k) that each is not 0, and each sample's dispersion."""

    exposures: Floats
    probabilities: Floats
    dispersion: Floats


def select_signatures(
    counts: Floats, signatures: Floats, log_odds: Floats | float = 0.0, caution: Floats | float = 0.0
) -> Selection:
    """Share out each sample's mutations among the signatures that it supports.

    Args:
        counts: (samples, channels) whole numbers. An empty sample gets zeros.
        signatures: (k, channels), each summing to 1.
        log_odds: (k,) what is added to each signature's prior log odds of being active.
        caution: (k,) what is taken off them, times the share of a sample's variance that is beyond Poisson.
    """
    observed = np.require(counts, np.float64, ["C", "W"])
    profiles = np.array(signatures, dtype=np.float64, order="C")
    odds, size_prior = np.zeros(len(profiles)) + log_odds, _log_size_prior(len(profiles))
    codes = np.random.default_rng(0).integers(2**62, size=len(profiles))
    exposures, probabilities = np.zeros((2, len(observed), len(profiles)))
    dispersion = np.zeros(len(observed))

    def select_rows(rows: NDArray[np.intp]) -> None:
        for row in rows:
            excess = dispersion[row] * observed[row].mean()
            prior = odds - caution * excess / (1 + excess), size_prior
            fits, scores = _search(observed[row], profiles, dispersion[row], exposures[row], *prior, codes)
            exposures[row], probabilities[row] = _choose(fits, scores)

    def select_chunk(start: int) -> None:
        rows = slice(start, start + _CHUNK)
        exposures[rows], _, dispersion[rows] = fit_exposures(observed[rows], profiles, dispersion=None)
        select_rows(start + np.flatnonzero(exposures[rows].any(axis=1)))
        # A large catalogue soaks up real misfit as well as noise, which hides some of the dispersion.
        revised = fit_exposures(observed[rows], profiles, dispersion=None, allowed=exposures[rows] > 0).dispersion
        risen = np.flatnonzero(revised > 1.1 * dispersion[rows])
        dispersion[start + risen] = revised[risen]
        select_rows(start + risen)
        exposures[rows] = share_out(observed[rows], profiles, exposures[rows] > 0)

    run_parallel(select_chunk, range(0, len(observed), _CHUNK), label="samples" if len(observed) > 2000 else None)
    return Selection(exposures, probabilities, dispersion)


def share_out(counts: Floats, signatures: Floats, allowed: NDArray[np.bool_]) -> Floats:
    """Poisson exposures (samples, k) of the allowed signatures, scaled to add up to each sample's mutations.

    Amounts are not left to the negative binomial, which heeds the tall peaks too little where the reference is inexact.
    """
    exposures = fit_exposures(counts, signatures, allowed=allowed).exposures
    return exposures / np.maximum(exposures.sum(axis=1, keepdims=True), 1e-300) * counts.sum(axis=1, keepdims=True)


def _choose(fits: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Return the plausible fit expected to be wrong about the fewest signatures, and each signature's probability."""
    weights, active = np.exp(scores - scores.max()), fits > 0
    probabilities = (weights[:, None] * active).sum(axis=0) / weights.sum()
    merits = (active * (probabilities - 0.5)).sum(axis=1) + 1e-6 * weights
    return fits[np.where(weights >= _PLAUSIBLE, merits, -np.inf).argmax()], np.minimum(probabilities, 1)


def _log_size_prior(k: int) -> Floats:
    """For sizes 0 to k + 1: the log prior of one set, the density of its uniform shares, and Laplace's constant."""
    log_priors = [
        m * math.log(_SIZE_RATIO) - math.log(math.comb(k, m)) + math.lgamma(m) + m / 2 * math.log(2 * math.pi)
        for m in range(1, k + 1)
    ]
    return np.array([-np.inf, *log_priors, -np.inf])


@kernel
def _search(
    counts: Floats,
    signatures: Floats,
    dispersion: float,
    start: Floats,
    log_odds: Floats,
    size_prior: Floats,
    codes: NDArray[np.int64],
) -> tuple[Floats, Floats]:
    """Return the exposures (sets, k) and log posterior (sets,) of each set tried.

    A set is known by the exclusive or of its members' codes.
    """
    k, total = len(signatures), add_up(counts)
    most = _EXTRA_SETS + 2 * len(support(start))
    fits, forecasts = np.empty((most, k)), np.empty((most, k))
    scores, keys = np.empty(most), np.empty(most, np.int64)
    next_move, allowed = np.empty(most, np.intp), np.empty(k, np.bool_)
    for j in range(k):
        fits[0, j] = start[j]
    found, best = 0, -np.inf
    while found < most:
        fit = fits[found]
        for j in range(k):
            allowed[j] = fit[j] > 0
        deviance = maximise(counts, signatures, dispersion, allowed, fit)
        keys[found] = 0
        for j in support(fit):
            keys[found] ^= codes[j]
        if keys[found] and not _seen(keys, found, keys[found]):
            scores[found] = _score(
                counts, signatures, dispersion, fit, deviance, log_odds, size_prior, forecasts[found]
            )
            best, next_move[found] = max(best, scores[found]), _largest(forecasts[found])
            found += 1
        while True:
            parent = 0
            for i in range(found):
                if forecasts[i, next_move[i]] > forecasts[parent, next_move[parent]]:
                    parent = i
            move = next_move[parent]
            if found == most or not forecasts[parent, move] > best - _WINDOW:
                return fits[:found], scores[:found]
            forecasts[parent, move] = -np.inf
            next_move[parent] = _largest(forecasts[parent])
            if not _seen(keys, found, keys[parent] ^ codes[move]):
                break
        for j in range(k):
            fits[found, j] = fits[parent, j]
        fits[found, move] = 0.0 if fits[parent, move] > 0 else 0.02 * total
    return fits, scores


@kernel(fastmath=VECTORISED)
def _score(
    counts: Floats,
    signatures: Floats,
    dispersion: float,
    exposures: Floats,
    deviance: float,
    log_odds: Floats,
    size_prior: Floats,
    forecasts: Floats,
) -> float:
    """Return a fitted set's log posterior, and forecast it for the set with each signature added or taken out."""
    total, n_channels, members = add_up(counts), len(counts), support(exposures)
    size = len(members)
    means, weights, weighted = np.empty(n_channels), np.empty(n_channels), np.empty(n_channels)
    expect(signatures, exposures, total, means)
    fisher_weights(means, dispersion, weights)
    # However few the mutations, the prior itself confines each exposure to about its equal share.
    ridge = (size / total) ** 2
    inverse, log_determinant = invert_information(signatures, members, weights, ridge)
    fit = -deviance / 2 - log_determinant / 2 - size * math.log(total)
    for j in members:
        fit += log_odds[j]
    for c in range(n_channels):
        means[c] = counts[c] - means[c]
    overlaps = np.empty(size)
    for j in range(len(signatures)):
        forecasts[j] = -np.inf
        for c in range(n_channels):
            weighted[c] = weights[c] * signatures[j, c]
        slope = dot(weighted, means)
        if exposures[j] == 0 and slope > 0:
            for a in range(size):
                overlaps[a] = dot(weighted, signatures[members[a]])
            information = dot(weighted, signatures[j])
            for a in range(size):
                information -= overlaps[a] * dot(inverse[a], overlaps)
            information = max(information, 0.0) + ridge
            gain = slope**2 / information - math.log(information * total**2)
            forecasts[j] = fit + gain / 2 + log_odds[j] + size_prior[size + 1]
    for a in range(size):
        j, variance = members[a], inverse[a, a]
        loss = exposures[j] ** 2 / variance + math.log(variance / total**2)
        forecasts[j] = fit - loss / 2 - log_odds[j] + size_prior[size - 1]
    return fit + size_prior[size]


@kernel
def _seen(keys: NDArray[np.int64], count: int, key: int) -> bool:
    seen = False
    for i in range(count):
        seen |= keys[i] == key
    return seen


@kernel
def _largest(values: Floats) -> int:
    index = 0
    for i in range(len(values)):
        if values[i] > values[index]:
            index = i
    return index
