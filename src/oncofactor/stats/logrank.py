"""The log-rank test of several groups, by permutation."""

import numpy as np

from oncofactor.arrays import Doubles, Floats, Integers

PERMUTATIONS = 20_000
_ENOUGH_EXCEEDANCES = 200
_CELLS_PER_BATCH = 1 << 19


def survival_scores(time: Floats, event: Floats) -> Doubles:
    """Each patient's event less the Nelson-Aalen hazard at their time. They sum to 0; a high one died early."""
    _, position, leaving = np.unique(time, return_inverse=True, return_counts=True)
    hazard = np.cumsum(np.bincount(position, event) / np.cumsum(leaving[::-1])[::-1])
    return event - hazard[position]


def logrank_groups(time: Floats, event: Floats, groups: Integers, seed: int) -> tuple[float, float]:
    """The chi-square of the groups' excess events, and the share of shuffles of the patients that reach it.

    The usual chi-square p is too small with small groups or few events. This one is at least 1 / (PERMUTATIONS + 1).
    """
    scores = survival_scores(time, event)[np.argsort(groups, kind="stable")]
    sizes = np.unique(groups, return_counts=True)[1]
    if len(sizes) < 2 or not scores.any():
        return 0.0, 1.0

    def chi_square(rows: Doubles) -> Doubles:
        return np.add.reduceat(rows, np.cumsum(sizes) - sizes, axis=1) ** 2 @ (1 / sizes) / scores.var(ddof=1)

    observed, random = float(chi_square(scores[None])[0]), np.random.default_rng(seed)
    drawn = reached = 0
    while drawn < PERMUTATIONS and reached < _ENOUGH_EXCEEDANCES:
        count = min(max(_CELLS_PER_BATCH // len(scores), 1), PERMUTATIONS - drawn)
        shuffled = random.permuted(np.broadcast_to(scores, (count, len(scores))), axis=1)
        reached += int(np.count_nonzero(chi_square(shuffled) >= observed * (1 - 1e-12)))
        drawn += count
    return observed, (reached + 1) / (drawn + 1)
