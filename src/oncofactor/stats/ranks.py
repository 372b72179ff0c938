"""Rank statistics for many rows at once."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from oncofactor.arrays import Floats


def tie_runs(ordered: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first and last position of the run of equal values that each cell of sorted rows is in."""
    n = ordered.shape[1]
    starts = np.ones(ordered.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    begins = np.flatnonzero(starts)
    lengths = np.diff(begins, append=starts.size)
    first = np.repeat(begins % max(n, 1), lengths).reshape(ordered.shape)
    return first, first + np.repeat(lengths - 1, lengths).reshape(ordered.shape)


def centred_ranks(values: Floats) -> Floats:
    """Ranks within each row, less their mean. Ties share their average rank, and NaN gets 0."""
    missing = np.isnan(values)
    order = np.argsort(np.where(missing, np.inf, values), axis=1)
    first, last = tie_runs(np.take_along_axis(values, order, axis=1))
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (first + last) / 2, axis=1)
    ranks -= (values.shape[1] - missing.sum(axis=1, keepdims=True) - 1) / 2
    ranks[missing] = 0.0
    return ranks


def rank_sum_p(sums: Floats, inside: Floats, total: Floats | int, squares: Floats | float) -> Floats:
    """The Mann-Whitney p that a group is higher than the rest, with corrections for ties and continuity.

    The group holds `inside` of `total` values; `sums` adds its centred ranks, and `squares` everyone's squared.
    """
    variance = inside * (total - inside) * squares / np.maximum(total * (total - 1), 1)
    with np.errstate(divide="ignore"):
        return special.ndtr((0.5 - sums) / np.sqrt(variance))


def auroc(scores: ArrayLike, positive: ArrayLike) -> float:
    """The chance that a positive outscores a negative, ties counting half; NaN without both kinds."""
    values, is_positive = np.asarray(scores, dtype=np.float64), np.asarray(positive, dtype=bool)
    positives, negatives = values[is_positive], np.sort(values[~is_positive])
    if not len(positives) or not len(negatives) or np.isnan(values).any():
        return np.nan
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))
