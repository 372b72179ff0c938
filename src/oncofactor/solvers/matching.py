"""Match components between runs, and measure how well the runs agree.

Components are rows throughout. Only their directions matter, and an all-zero component has a
cosine of 0 with everything.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oncofactor.arrays import Floats

_MAX_ROUNDS = 100


class Matching(NamedTuple):
    """One-to-one pairs: ``components[rows[i]]`` goes with ``reference[reference_rows[i]]``."""

    rows: NDArray[np.intp]
    reference_rows: NDArray[np.intp]
    cosines: Floats


@dataclass(frozen=True)
class Clustering:
    """The components of several runs in k clusters, each with one member from every run.

    Attributes:
        order: (runs, k). ``runs[r][order[r]]`` is run r in cluster order.
        centroids: (k, features). The mean of each cluster's members, on the scale they came in.
        cosines: (runs, k). Each member's cosine to its cluster's mean direction, in cluster order.
        silhouettes: (runs, k). Cosine silhouettes in cluster order; NaN with one run.
    """

    order: NDArray[np.intp]
    centroids: Floats
    cosines: Floats
    silhouettes: Floats

    @property
    def cluster_stability(self) -> Floats:
        """(k,) mean silhouette of each cluster; NaN with one run."""
        return np.asarray(self.silhouettes.mean(axis=0))

    @property
    def stability(self) -> float | None:
        """The mean silhouette, or None with one run, which cannot disagree with itself."""
        return float(self.silhouettes.mean()) if len(self.order) > 1 else None


def cosine_similarity(components: Floats, reference: Floats) -> Floats:
    """Return the (m, n) cosines between the rows of (m, features) and (n, features) arrays."""
    products = components @ reference.T
    return _as_cosines(products * _inverse_norms(components)[:, None], reference)


def paired_cosines(first: Floats, second: Floats) -> Floats:
    """Return the (n,) cosines between the same rows of two (n, features) arrays."""
    products = np.einsum("ij,ij->i", first, second, dtype=np.float64)
    return np.asarray(np.clip(products * _inverse_norms(first) * _inverse_norms(second), -1, 1))


def denoised_cosines(counts: Floats, means: Floats, *, margin: float | None = None) -> Floats:
    """Return the (n,) cosines between the true spectra behind (n, channels) counts and their fitted means.

    Counting adds the total to a sum of squares, and that is taken off, so few mutations are no sign of a poor fit.
    With a `margin` the result is not an estimate but the highest cosine that the counts allow: the noise is taken to
    be that many standard deviations above its mean. Only then does the scale of the means matter.
    """
    counts, means = np.ascontiguousarray(counts), np.ascontiguousarray(means)  # Rows then round alike in any batch.
    totals, length = counts.sum(axis=1), (counts**2).sum(axis=1)
    along = (counts * means).sum(axis=1) ** 2 / np.maximum((means**2).sum(axis=1), 1e-12)
    if margin is None:
        return np.asarray(np.sqrt(np.minimum(along / np.maximum(length - totals, 1e-12), 1)))
    noise, length = totals + margin * np.sqrt((2 * means**2 + means).sum(axis=1)), np.maximum(length, 1)
    return np.asarray(np.sqrt(1 - np.clip((length - along - noise) / length, 0, 1)))


def match_components(components: Floats, reference: Floats) -> Matching:
    """Pair (m, features) with (n, features) rows one to one, for the largest total cosine.

    There are min(m, n) pairs, in the reference's order, so with m = n ``components[rows]`` lines
    up with the reference.
    """
    cosines = cosine_similarity(components, reference)
    reference_rows, rows = _best_pairs(cosines)
    return Matching(rows, reference_rows, cosines[rows, reference_rows])


def _best_pairs(cosines: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The columns, in order, and the rows of the one-to-one pairs with the largest sum."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and those who only want cosines do without it.

    columns, rows = linear_sum_assignment(cosines.T, maximize=True)
    return columns, rows


def cluster_runs(runs: Sequence[Floats] | Floats, start: int = 0) -> Clustering:
    """Cluster the (k, features) components of each run, taking one from every run per cluster.

    Each run is matched to the clusters' mean directions until no match changes. The clusters
    begin as, and keep the order of, run ``start``: pass the run with the best fit. Time is linear
    in runs and features, and the runs are not copied.
    """
    scales = np.array([_inverse_norms(run) for run in runs])
    sums = runs[start] * scales[start][:, None].astype(runs[start].dtype)
    order = np.full(scales.shape, -1, dtype=np.intp)
    for remaining in reversed(range(_MAX_ROUNDS)):
        products = np.array([run @ sums.T for run in runs]) * scales[:, :, None]
        cosines = _as_cosines(products, sums)
        matched = np.array([_best_pairs(each)[1] for each in cosines])
        if remaining == 0 or np.array_equal(matched, order):
            break
        order = matched
        sums = _cluster_sums(runs, order, scales)
    each_run, each_cluster = np.arange(len(order))[:, None], np.arange(len(sums))
    return Clustering(
        order=order,
        centroids=_cluster_sums(runs, order, np.full(order.shape, 1 / len(order))),
        cosines=cosines[each_run, order, each_cluster],
        silhouettes=_silhouettes(products[each_run, order], scales[each_run, order] > 0),
    )


def _inverse_norms(components: Floats) -> Floats:
    norms = np.sqrt(np.einsum("ij,ij->i", components, components, dtype=np.float64))
    return np.asarray(np.divide(1.0, norms, out=np.zeros_like(norms), where=norms > 0))


def _as_cosines(products: Floats, reference: Floats) -> Floats:
    """Turn the products of unit vectors with the reference's rows into cosines."""
    return np.asarray(np.clip(products * _inverse_norms(reference), -1.0, 1.0))


def _cluster_sums(runs: Sequence[Floats] | Floats, order: NDArray[np.intp], weights: Floats) -> Floats:
    sums = np.zeros_like(runs[0])
    for run, rows, weight in zip(runs, order, weights, strict=True):
        sums += run[rows] * weight[rows, None].astype(sums.dtype)
    return sums


def _silhouettes(products: Floats, alive: NDArray[np.bool_]) -> Floats:
    """Silhouettes from the (runs, k, k) products of unit members with each cluster's sum.

    The mean cosine to a cluster is the product with its sum over its size, so no distance between
    two members is ever formed. With k = 1 the other cluster is taken to be orthogonal.
    """
    n_runs, k, _ = products.shape
    if n_runs == 1:
        return np.full((1, k), np.nan)
    own = np.eye(k, dtype=bool)
    within = np.maximum(1 - (products[:, own] - alive) / (n_runs - 1), 0)
    nearest = np.maximum(1 - np.where(own, 0, products).max(axis=2) / n_runs, 0)
    # The floor keeps rounding from deciding between two clusters that coincide.
    return np.asarray((nearest - within) / np.maximum(np.maximum(within, nearest), 1e-5))
