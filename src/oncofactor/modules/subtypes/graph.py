"""A graph of neighbours in each block and in all together, and its spectral clusters."""

from __future__ import annotations

import numpy as np
from scipy import linalg

from oncofactor.arrays import Doubles, Flags, Floats, Integers, Singles
from oncofactor.modules.subtypes.embedding import Embedding

NEIGHBOUR_SHARE = 0.1

_FEWEST_NEIGHBOURS = 5
# Samples are compared by their angle from a point this far off the centre, so that those near it are neighbours too.
_LIFT = 0.5
_MOST_ROUNDS = 50


def link(samples: Embedding, others: Embedding | None = None, share: float = NEIGHBOUR_SHARE) -> Singles:
    """(samples, others): each sample's weights on its nearest `share` of the `others`, or else of the other samples.

    A row sums to 1. Half of it comes from each of the sample's blocks on its own, and half from all of them together,
    among the others that have them all. So samples are never compared on a block that one of them lacks.
    """
    alone, others = others is None, others or samples
    own, theirs = _directions(samples), _directions(others)
    links = np.zeros((len(samples), len(others)), np.float32)

    def add(blocks: Flags, rows: Integers, weight: float) -> None:
        columns = np.flatnonzero(others.presence[:, blocks].all(axis=1))
        if len(rows) and len(columns) > alone + 1:
            chosen = np.flatnonzero(blocks)
            first, second = (np.hstack([side[b][at] for b in chosen]) for side, at in ((own, rows), (theirs, columns)))
            similarity = first @ second.T
            if alone:
                similarity[np.arange(len(rows)), np.searchsorted(columns, rows)] = -np.inf
            cells = slice(None) if similarity.shape == links.shape else np.ix_(rows, columns)
            links[cells] += np.float32(weight) * _nearest(similarity, share, len(columns) - alone)

    for blocks, weight in zip(np.eye(len(own), dtype=bool), samples.weights, strict=True):
        add(blocks, np.flatnonzero(samples.presence @ blocks), weight)
    if len(own) > 1:
        for blocks, rows in samples.patterns():
            add(blocks, rows, samples.weights[blocks].sum())
    return links / np.maximum(links.sum(axis=1, keepdims=True), np.float32(1e-30))


def spectrum(links: Singles, count: int) -> tuple[Doubles, Doubles]:
    """The `count` largest eigenvalues of the normalised graph, falling from 1, and their (samples, count) vectors.

    A graph of k separate groups has k eigenvalues of 1.
    """
    graph = links + links.T
    roots = np.maximum(graph.sum(axis=1), np.float32(1e-30)) ** -0.5
    graph *= roots
    graph *= roots[:, None]
    wanted = [len(graph) - count, len(graph) - 1]
    sizes, vectors = linalg.eigh(graph, subset_by_index=wanted, overwrite_a=True, check_finite=False)
    return sizes[::-1].astype(np.float64), vectors[:, ::-1].astype(np.float64)


def partition(vectors: Doubles, k: int) -> Integers:
    """(samples,): k-means on the directions of the first `k` eigenvectors, from the start of Damle et al. (2019)."""
    leading = vectors[:, :k]
    pivots = linalg.qr(leading.T, mode="r", pivoting=True)[1][:k]
    left, _, right = np.linalg.svd(leading[pivots].T)
    labels, points = np.abs(leading @ left @ right).argmax(axis=1), _unit(leading)
    labels[pivots] = np.arange(k)
    for _ in range(_MOST_ROUNDS):
        members = labels == np.arange(k)[:, None]
        centres = members @ points / members.sum(axis=1, keepdims=True)
        nearest = np.argmax(points @ centres.T - np.square(centres).sum(axis=1) / 2, axis=1)
        if (nearest == labels).all() or len(np.unique(nearest)) < k:
            break
        labels = nearest
    return labels


def _directions(samples: Embedding) -> list[Singles]:
    lifted = (np.column_stack([places, np.full(len(places), _LIFT)]) for places in samples.places)
    return [
        (_unit(each) * weight**0.5).astype(np.float32) for each, weight in zip(lifted, samples.weights, strict=True)
    ]


def _unit(points: Floats) -> Floats:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)


def _nearest(similarity: Singles, share: float, candidates: int) -> Singles:
    """Weights that fall to 0 at the first sample that is not a neighbour. If all are tied, they share equally."""
    count = min(max(round(share * candidates), _FEWEST_NEIGHBOURS), candidates - 1)
    edge = np.partition(similarity, -count - 1, axis=1)[:, [-count - 1]]
    similarity -= edge - np.float32(1e-6)
    np.maximum(similarity, 0, out=similarity)
    return similarity / similarity.sum(axis=1, keepdims=True)
