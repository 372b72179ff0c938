"""How likely a sample's counts are under typical profiles, and what the likeliest one leaves unexplained.

No sum goes through BLAS, so a sample gets the same bits in any batch.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oncofactor.arrays import Floats, Integers
from oncofactor.solvers.supervised.fit import shares

_STEPS = np.arange(-4, 4)
_DOSES, _DOSE_ODDS = 1.33**_STEPS, np.exp(-0.6 * np.abs(_STEPS))
_FAINTEST = 0.15  # Log likelihood for each mutation. Fainter doses would take controls for their own.
_LEAST_LEFT = 0.3  # Of a channel, where a strong dose would take it below zero.
_MOST_NOISE = 2  # Times the counting noise, which is what a resample of a real sample has.


class Spectra(NamedTuple):
    """The spectra that samples are compared with.

    Attributes
    ----------
    values : (spectra, channels), each summing to 1.
    origins : (spectra,) the position of the typical profile that each is a version of.
    priors : (spectra,) each one's share of its class.
    allowances : (spectra,) the log likelihood for each mutation that noise in the estimate is expected to cost.
    """

    values: Floats
    origins: NDArray[np.intp]
    priors: Floats
    allowances: Floats


class Misfit(NamedTuple):
    """What the likeliest spectrum leaves of n samples.

    Attributes
    ----------
    dispersions : (n,) the log likelihood that it lacks, as a multiple of twice the counting noise; at least 1.
    signs : (n, 2) the parts of it that suggest a new process: the surplus in single channels with clearly too many
        mutations, and the shift between whole families of channels, which shows a process with no tall peak.
    chance : (n, 2) the signs that counting noise seldom passes.
    """

    dispersions: Floats
    signs: Floats
    chance: Floats


def with_doses(typical: Spectra, base: Floats, fixed: NDArray[np.bool_]) -> Spectra:
    """Add weaker and stronger versions of each spectrum's difference from `base`, except where it is `fixed`."""
    own = typical.values[:, None]
    versions = np.maximum(base + _DOSES[:, None] * (own - base), _LEAST_LEFT * np.minimum(base, own))
    versions /= versions.sum(axis=2, keepdims=True)
    distinct = (versions * np.log(versions / base)).sum(axis=2) > _FAINTEST
    kept = (_STEPS == 0) | (~fixed[:, None] & (distinct | (_STEPS > 0)))
    rows = np.nonzero(kept)[0]
    priors, allowances = typical.priors[:, None] * shares(kept * _DOSE_ODDS), typical.allowances[:, None] * _DOSES**2
    return Spectra(versions[kept], typical.origins[rows], priors[kept], allowances[kept])


def log_likelihoods(counts: Floats, spectra: Spectra) -> Floats:
    """(n, spectra) multinomial log likelihoods of (n, channels) counts, with the allowances."""
    return np.asarray(np.einsum("nf,pf->np", counts, np.log(spectra.values) + spectra.allowances[:, None]))


def measure_misfit(counts: Floats, fitted: Floats, families: Integers | None) -> Misfit:
    """Compare (n, channels) counts with a spectrum for each. `families` numbers each channel's; None is one for all."""
    means = np.maximum(counts.sum(axis=1, keepdims=True), 1) * fitted
    each, noise = _lack_of_fit(counts, means)
    ratios = np.maximum(each.sum(axis=1) / noise, 1)
    # A new process adds mutations, mostly to a few channels, whereas noise moves all of them both ways.
    # One mutation is no surplus, however rare its channel.
    raised = each * (counts > np.maximum(means, 1)) / np.minimum(ratios, _MOST_NOISE)[:, None]
    surpluses = np.maximum(raised - 1, 0).sum(axis=1)
    members = np.ones((fitted.shape[1], 1)) if families is None else np.eye(families.max() + 1)[families]
    pooled, pooled_noise = _lack_of_fit(*(np.einsum("nf,fg->ng", part, members) for part in (counts, means)))
    shifts = pooled.sum(axis=1).clip(0) / np.minimum(ratios, _MOST_NOISE)
    # Noise has a mean surplus of 0.14 times itself, and the rest is nearly four standard deviations. Its shift has a
    # gamma distribution, of which this is the last thousandth.
    chance = 0.14 * noise + 1.2 * np.sqrt(noise) + 4, pooled_noise + 2.8 * np.sqrt(pooled_noise) + 2.5
    return Misfit(np.maximum(ratios / _MOST_NOISE, 1), np.column_stack([surpluses, shifts]), np.column_stack(chance))


def _lack_of_fit(counts: Floats, means: Floats) -> tuple[Floats, Floats]:
    """Half the Poisson deviance of each cell, and (n,) what a row is expected to have in all."""
    # A cell's deviance is about 1, and falls as it becomes rare.
    noise = np.minimum(0.75 * np.sqrt(means), 0.5).sum(axis=1)
    return counts * np.log(np.maximum(counts, 1) / means) - counts + means, noise
