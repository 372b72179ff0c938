"""How well restarts agree on which samples belong together (Brunet et al. 2004)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from oncofactor.arrays import Floats
from oncofactor.solvers.joint.masked import MaskedData
from oncofactor.solvers.matching import cosine_similarity

MOST_SAMPLES = 2000
"""A larger cohort is represented by this many of its samples, drawn at random."""


class Consensus(NamedTuple):
    """The share of restarts in which two samples have the same leading module."""

    samples: NDArray[np.intp]
    """Their positions, in the order of the leaves of the average-linkage tree."""
    matrix: NDArray[np.float32]
    cophenetic: float | None
    """The correlation of ``1 - matrix`` with the tree's distances; None if all pairs agree equally."""


def loading_lengths(loadings: NDArray[np.floating], roots: NDArray[np.float64]) -> NDArray[np.float64]:
    """(k,): the length of each module's weighted loadings. Scores times this can be compared between modules."""
    return np.array([np.linalg.norm(module * roots) for module in loadings])


def leading_modules(scores: NDArray[np.floating]) -> NDArray[np.intp]:
    """(samples,): the module in which each sample is furthest above the mean.

    The largest score itself would give most samples to whichever module carries the features' baseline.
    """
    return (scores - scores.mean(axis=0)).argmax(axis=1)


def find_consensus(data: MaskedData, fits: Sequence[Floats], seed: int) -> Consensus | None:
    """The consensus of the scores of `fits` with loadings of unit length, or None if there is only one."""
    samples = np.flatnonzero(data.measured_per_sample)
    if len(fits) < 2 or len(samples) < 2:
        return None
    if len(samples) > MOST_SAMPLES:
        samples = np.sort(np.random.default_rng(seed).choice(samples, MOST_SAMPLES, replace=False))
    labels = np.column_stack([leading_modules(scores[samples].astype(np.float64)) for scores in fits])
    order = np.lexsort(labels.T)  # Linkage breaks ties by position, which must not be that of the input.
    distances = pdist(labels[order], "hamming")
    tree = hierarchy.linkage(distances, "average")
    heights = hierarchy.cophenet(tree)
    varies = np.ptp(distances) > 0 and np.ptp(heights) > 0
    leaves = hierarchy.leaves_list(tree)
    matrix = squareform(distances.astype(np.float32))[np.ix_(leaves, leaves)]
    for each in (distances, heights):
        each -= each.mean()
    cophenetic = (
        min(float(distances @ heights / np.sqrt((distances @ distances) * (heights @ heights))), 1.0)
        if varies
        else None
    )
    return Consensus(samples[order][leaves], 1 - matrix, cophenetic)


def align_restarts(
    data: MaskedData, fits: Sequence[Floats], chosen: Floats
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Match each restart's modules to those of the `chosen` one, by the correlation of their scores.

    Returns the (restarts, k) position of each match, and each module's stability: its mean correlation with its
    matches in the other restarts, or NaN if there are none.
    """

    def centred(fit: Floats) -> NDArray[np.float64]:
        scores = fit[data.measured_per_sample > 0].astype(np.float64)
        return (scores - scores.mean(axis=0)).T

    reference = centred(chosen)
    matches = [_closest_first(cosine_similarity(reference, centred(fit))) for fit in fits]
    others = [cosines for (_, cosines), fit in zip(matches, fits, strict=True) if fit is not chosen]
    stability = np.mean(others, axis=0) if others else np.full(len(reference), np.nan)
    return np.array([columns for columns, _ in matches]), stability


def _closest_first(cosines: NDArray[np.floating]) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
    """Each row's column and their cosine, pairing the closest first.

    The pairing with the largest total would part a real module from its match to spare two spurious ones a bad one.
    """
    left, columns = cosines.copy(), np.empty(len(cosines), np.intp)
    for _ in columns:
        row, column = np.unravel_index(left.argmax(), left.shape)
        columns[row], left[row], left[:, column] = column, -np.inf, -np.inf
    return columns, cosines[np.arange(len(columns)), columns]
