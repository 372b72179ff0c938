"""Permutation tests of a sum of products within strata, from its exact moments and so without permuting."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from oncofactor.arrays import Floats

_LEAST_SKEW = 1e-3


def membership(strata: NDArray[np.intp]) -> sparse.csr_array:
    """The (n, strata) matrix of 0 and 1 for strata that are numbered from 0."""
    return sparse.csr_array((np.ones(len(strata)), (np.arange(len(strata)), strata)))


def centred(values: Floats, members: sparse.csr_array) -> Floats:
    """(n, columns) values less the mean of their stratum."""
    return np.asarray(values - members @ ((members.T @ values) / members.sum(axis=0)[:, None]))


def permutation_moments(x: Floats, scores: Floats, members: sparse.csr_array) -> tuple[Floats, Floats]:
    """The (tests, columns) variance and third moment of ``x.T @ scores`` when x is shuffled within each stratum.

    Both the (n, tests) `x` and the (n, columns) `scores` are centred within strata.
    """
    n = members.sum(axis=0)[:, None]
    variances = np.einsum("st,sc->tc", members.T @ x**2, members.T @ scores**2 / np.maximum(n - 1, 1))
    thirds = np.einsum(
        "st,sc->tc", members.T @ (x * x**2), members.T @ (scores * scores**2) * n / np.maximum((n - 1) * (n - 2), 1)
    )
    return variances, thirds


def largest_gaps(values: Floats) -> Floats:
    """The largest step between the sorted values of each column: how coarsely a sum of them moves."""
    return np.asarray(np.diff(np.sort(values, axis=0), axis=0).max(axis=0, initial=0))


def upper_tail(sums: Floats, variances: Floats, thirds: Floats, steps: Floats) -> Floats:
    """The chance of a sum at least this large; NaN where it cannot vary. It moves by `steps`.

    The tail is that of a gamma distribution with the same moments, or the normal one where that is longer.
    """
    deviations = np.sqrt(np.where(variances > 1e-9, variances, np.nan))
    z, skew = (sums - steps / 2) / deviations, np.maximum(thirds / deviations**3, _LEAST_SKEW)
    p, shape = special.ndtr(-z), 4 / skew**2
    long = (z > 0) & (skew > _LEAST_SKEW)
    p[long] = np.maximum(p[long], special.gammaincc(shape[long], shape[long] + z[long] * np.sqrt(shape[long])))
    return np.asarray(p)
