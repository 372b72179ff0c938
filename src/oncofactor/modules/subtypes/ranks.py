"""Normal scores of ranks, in which skewed features, outliers and 0/1 calls look as Gaussian as any other."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from oncofactor.arrays import Flags, Singles

_ROUNDS, _MOST_COMPONENTS = 20, 20
_LEAST_VARIANCE = 0.02
_TIES_PER_CHANGE = 2
# Chances are kept this far from 0 and 1.
_TAIL = 1e-6


def normal_scores(values: Singles, random: np.random.Generator) -> Singles:
    """(samples, features), with 0 where missing.

    Ties broken blindly would leave thresholds of one cloud looking like groups. So a coarse feature's tied samples
    are drawn, within the scores that their tie spans, around what the block's leading components expect of each.
    """
    scores, coarse = _shuffled_scores(values, random), coarse_features(values)
    if not coarse.any():
        return scores
    table = pd.DataFrame(values[:, coarse])
    ranks = table.rank(method="min") - 1, table.rank(method="max")
    low, high = (ndtri((each / table.count()).fillna(0.5).to_numpy(np.float32)) for each in ranks)
    for _ in range(_ROUNDS):
        axes = _shared_axes(scores)
        if not axes.size:
            break
        own = scores[:, coarse]
        expected = axes @ (axes.T @ own)
        spread = np.sqrt(np.maximum((own * (own - expected)).mean(axis=0), _LEAST_VARIANCE))
        start, stop = ndtr((low - expected) / spread), ndtr((high - expected) / spread)
        chances = np.clip(start + (stop - start) * random.random(own.shape, np.float32), _TAIL, 1 - _TAIL)
        drawn = np.clip(expected + spread * ndtri(chances), low, high)
        scores[:, coarse] = drawn / np.maximum(drawn.std(axis=0), _TAIL)
    return scores - scores.mean(axis=0)


def coarse_features(values: Singles) -> Flags:
    """(features,): which vary, but with most of their values tied, as calls and sparse counts do."""
    steps = np.diff(np.sort(values, axis=0), axis=0)
    changes, ties = (steps > 0).sum(axis=0), (steps == 0).sum(axis=0)
    return np.asarray((changes > 0) & (ties > _TIES_PER_CHANGE * changes))


def _shuffled_scores(values: Singles, random: np.random.Generator) -> Singles:
    """With ties broken at random."""
    by_feature = np.ascontiguousarray(values.T)
    # The jitter is far below the precision of the values.
    order = np.argsort(by_feature + 1e-10 * random.random(by_feature.shape), axis=1)
    counts, column = np.unique(np.count_nonzero(~np.isnan(by_feature), axis=1), return_inverse=True)
    quantiles = (np.arange(len(values)) + 0.5) / np.maximum(counts, 0.25)[:, None]
    scores = ndtri(np.where(quantiles < 1, quantiles, 0.5)).astype(np.float32)
    result = np.empty(by_feature.shape, np.float32)
    np.put_along_axis(result, order, scores[column], axis=1)
    return result.T


def _shared_axes(scores: Singles) -> Singles:
    """(samples, components): those that stand above noise, each shrunk by the share of it that is noise."""
    samples, features = scores.shape
    count = min(_MOST_COMPONENTS, max(samples // 4, 1), features - 1, samples - 1)
    centred = scores - scores.mean(axis=0)
    sizes, axes = np.linalg.eigh(centred @ centred.T)
    sizes, axes = sizes[::-1], axes[:, ::-1]
    noise = max(sizes[count:].sum() / ((samples - count) * (features - count)), _TAIL)
    kept = np.flatnonzero(sizes[:count] > noise * (samples**0.5 + features**0.5) ** 2)
    return (axes[:, kept] * np.sqrt(1 - noise * (samples + features) / sizes[kept])).astype(np.float32)
