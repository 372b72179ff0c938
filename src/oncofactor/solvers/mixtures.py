"""Write a vector as a non-negative mixture of a few others, by beam search on the cosine."""

import numpy as np

from oncofactor.arrays import Floats, Integers

_WIDTH = 40
# A squared sine below this counts for no better than an exact match.
_RESOLUTION = 1e-3


def sparse_mixture(cosines: Floats, between: Floats, prices: Floats) -> Floats:
    """Return the (k,) weights of unit vectors whose sum best matches a unit target, with few of them positive.

    `cosines` (k,) are to the target and `between` (k, k) to each other. The mixture minimises the log of its squared
    sine to the target plus the `prices` (k,) of its parts.
    """
    beam, best, lowest, idle = np.empty((1, 0), np.intp), np.zeros(len(cosines)), np.inf, 0
    while len(beam) and idle < 2:
        weights, added, residuals = _additions(beam, cosines, between)
        costs = np.log(residuals + _RESOLUTION) + prices[beam].sum(axis=1, keepdims=True) + prices
        order = np.argsort(costs, axis=None, kind="stable")[: 3 * _WIDTH]
        parents, parts = np.unravel_index(order[np.isfinite(costs.flat[order])], costs.shape)
        idle += 1
        if len(parents) and costs[parent := parents[0], part := parts[0]] < lowest:
            best, lowest, idle = np.zeros(len(cosines)), costs[parent, part], 0
            best[beam[parent]], best[part] = weights[parent, :, part], added[parent, part]
        sets = np.sort(np.column_stack([beam[parents], parts]), axis=1)
        beam = np.array(list(dict.fromkeys(map(tuple, sets.tolist())))[:_WIDTH], np.intp)
    return best


def _additions(beam: Integers, cosines: Floats, between: Floats) -> tuple[Floats, Floats, Floats]:
    """For (sets, m) members with each vector added: their (sets, m, k) weights, its own, and the squared sine.

    The last is infinite where any weight is not positive.
    """
    overlaps = between[beam]
    inverse = np.linalg.inv(between[beam[:, :, None], beam[:, None, :]])
    weights, shifts = (inverse @ cosines[beam][:, :, None]), inverse @ overlaps
    novelty, slopes = 1 - (shifts * overlaps).sum(axis=1), cosines - (weights * overlaps).sum(axis=1)
    added = np.where(novelty > 1e-9, slopes / np.maximum(novelty, 1e-9), 0)
    residuals = 1 - (weights[:, :, 0] * cosines[beam]).sum(axis=1, keepdims=True) - added * slopes
    weights = weights - shifts * added[:, None, :]
    return weights, added, np.where((added > 1e-9) & (weights > 1e-9).all(axis=1), np.maximum(residuals, 0), np.inf)
