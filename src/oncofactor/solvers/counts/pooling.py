"""Shrink a large cohort by adding up samples that have nearly the same spectrum.

A sum of Poisson counts is a Poisson count of the summed exposures, so pools hold the same signatures as their samples,
and every mutation. Unlike a random subset, they keep the rare samples that alone show a signature.
"""

import numpy as np

from oncofactor.arrays import Floats

_REFINEMENTS = 3


def pool_samples(counts: Floats, most: int) -> Floats:
    """Return at most `most` sums of the rows of (samples, channels) counts, none of which is empty."""
    if len(counts) <= most:
        return counts
    totals = counts.sum(axis=1)
    roots = np.sqrt(counts / totals[:, None]).astype(np.float32)
    # Each new pool begins at the sample that would lose the most likelihood by joining an existing one.
    losses, nearest, centre = np.full(len(counts), np.inf), np.zeros(len(counts), np.intp), int(totals.argmax())
    for pool in range(most):
        joining = totals * (1 - roots @ roots[centre])
        nearest[joining < losses] = pool
        losses = np.minimum(losses, joining)
        losses[centre] = -np.inf
        centre = int(losses.argmax())
    pools = _sums(counts, nearest)
    for _ in range(_REFINEMENTS):
        centres = np.sqrt(pools / pools.sum(axis=1, keepdims=True)).astype(np.float32)
        blocks = np.array_split(roots, len(roots) // 4096 + 1)
        pools = _sums(counts, np.concatenate([(block @ centres.T).argmax(axis=1) for block in blocks]))
    return pools


def _sums(counts: Floats, pools: np.ndarray) -> Floats:
    order = np.argsort(pools, kind="stable")
    return np.add.reduceat(counts[order], np.flatnonzero(np.diff(pools[order], prepend=-1)))
