"""Whether the samples fall into groups at all."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import stdtr

from oncofactor.arrays import Doubles
from oncofactor.modules.subtypes.embedding import Embedding
from oncofactor.modules.subtypes.graph import link, spectrum
from oncofactor.runtime.runner import run_parallel, spawn_seeds

LEVEL = 0.01
MOST_SAMPLES = 400
"""Give no more than this. With more, the test is slower and finds ever slighter departures from a cloud."""

_CLOUDS = 25
# The statistics for the numbers of groups are so alike that they count as this many tests.
_TESTS = 3
_SOFTENING = 0.02
# The ranks rule out subtypes above the first p, and leave no doubt below the second.
_RANKS_DENY, _RANKS_SETTLE = 0.05, 1e-4


def structure_p(values: Embedding | None, ranks: Embedding, most: int, seed: int) -> float:
    """`one_cloud_p` of the same samples' `values`, where their `ranks` leave the matter open.

    Values show groups more sharply, but skewed features alone can pass for groups in them. Give none if a
    block is of calls, whose values nearly always do.
    """
    p = one_cloud_p(ranks, most, seed)
    return one_cloud_p(values, most, seed) if values is not None and _RANKS_SETTLE < p <= _RANKS_DENY else p


def one_cloud_p(samples: Embedding, most: int, seed: int) -> float:
    """The chance that one Gaussian cloud with the same covariance, across blocks too, splits as well as the samples.

    Such a cloud is the samples under a random rotation (Langsrud 2005). How well a graph splits in 2 to `most` groups
    is read from its eigenvalues, and the best of these is compared with the clouds' by Student's t.
    """

    def separation(cloud: int | None) -> Doubles:
        own = samples if cloud is None else _rotated(samples, np.random.default_rng(cloud))
        return -np.cumsum(np.log(1 + _SOFTENING - spectrum(link(own), most)[0][1:]))

    observed, *clouds = run_parallel(separation, [None, *spawn_seeds(seed, _CLOUDS)])
    spread = np.maximum(np.std(clouds, axis=0, ddof=1), 1e-3) * np.sqrt(1 + 1 / _CLOUDS)
    return min(_TESTS * float(stdtr(_CLOUDS - 1, -np.max((observed - np.mean(clouds, axis=0)) / spread))), 1.0)


def _rotated(samples: Embedding, random: np.random.Generator) -> Embedding:
    """Samples that have the same blocks are mixed among themselves, which keeps their means and covariances."""
    places = np.hstack(samples.places)
    for _, rows in samples.patterns():
        if len(rows) > 1:
            mean = places[rows].mean(axis=0)
            _, sizes, axes = np.linalg.svd(places[rows] - mean, full_matrices=False)
            rank = min(len(sizes), len(rows) - 1)
            draws = random.standard_normal((len(rows), rank))
            places[rows] = mean + np.linalg.qr(draws - draws.mean(axis=0))[0] @ (sizes[:rank, None] * axes[:rank])
    edges = np.cumsum([each.shape[1] for each in samples.places])[:-1]
    return replace(samples, places=np.split(places, edges, axis=1))
