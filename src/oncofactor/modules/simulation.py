"""The planted modules of Dai et al. (2024)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncofactor.errors import InputError

_MODULES = 4
_SAMPLES_PER_MODULE = 10
_SAMPLES = 45
# Each block's features, its features in a module, and the modules that it has.
_BLOCKS = {"drug": (130, 30, (1, 2, 3, 4)), "expression": (170, 40, (1, 2, 3)), "mutation": (215, 50, (1, 2, 4))}


@dataclass(frozen=True)
class SimulatedModules:
    """Blocks of samples by features, and the truth about them. Modules count from 1, and 0 is none.

    Attributes
    ----------
    blocks : dict of DataFrame
    sample_modules : Series
    feature_modules : Series
        Indexed by block and feature.
    """

    blocks: dict[str, pd.DataFrame]
    sample_modules: pd.Series
    feature_modules: pd.Series

    def f1(self, members: pd.DataFrame) -> float:
        """The F1 score of a table of `module`, `block` and `feature`, with modules paired to share most members."""
        from scipy.optimize import linear_sum_assignment

        truth = self.feature_modules.reindex(pd.MultiIndex.from_frame(members[["block", "feature"]])).to_numpy()
        shared = pd.crosstab(members["module"].to_numpy(), truth).drop(columns=0, errors="ignore").to_numpy()
        right = shared[linear_sum_assignment(shared, maximize=True)].sum()
        return float(2 * right / (len(members) + np.count_nonzero(self.feature_modules)))


def simulate_modules(
    seed: int = 0, *, missing: str = "cells", missing_share: float = 0.1, noise: float = 0.4, flips: float = 0.05
) -> SimulatedModules:
    """Simulate four modules of ten samples, and five samples in none, in drug, expression and mutation blocks.

    Parameters
    ----------
    seed : int
    missing : {"cells", "rows"}
        What is missing: cells, as the paper says, or rows, as its code does. No sample loses every block.
    missing_share : float
    noise : float
        Continuous values are 0 or 1 plus normal noise of this size, reflected into 0..1.
    flips : float
        The share of mutation calls that are wrong.

    Returns
    -------
    SimulatedModules
        With its samples and features shuffled.
    """
    if missing not in ("cells", "rows"):
        raise InputError(f"missing is {missing!r}. Give 'cells' or 'rows'.")
    if not (0 <= missing_share < 1 and 0 <= flips <= 1 and noise >= 0):
        raise InputError("missing_share and flips are shares from 0 to 1, and noise is 0 or more.")
    random = np.random.default_rng(seed)
    samples = pd.Index([f"S{number + 1:02d}" for number in range(_SAMPLES)], name="sample")
    sample_modules = _planted(random, _SAMPLES, _SAMPLES_PER_MODULE, tuple(range(1, _MODULES + 1)))
    blocks, truth, lost = {}, {}, np.zeros(_SAMPLES, int)
    for name, (width, size, modules) in _BLOCKS.items():
        features = pd.Index([f"{name}_{number + 1:03d}" for number in range(width)])
        feature_modules = _planted(random, width, size, modules)
        planted = (sample_modules[:, None] == feature_modules) & (feature_modules > 0)
        if name == "mutation":
            values = (planted ^ (random.random(planted.shape) < flips)).astype(float)
        else:
            values = 1 - np.abs((planted + random.normal(0, noise, planted.shape)) % 2 - 1)
        if missing == "cells":
            values.flat[random.choice(values.size, round(missing_share * values.size), replace=False)] = np.nan
        else:
            rows = random.permutation(np.flatnonzero(lost < len(_BLOCKS) - 1))[: round(missing_share * _SAMPLES)]
            values[rows] = np.nan
            lost[rows] += 1
        blocks[name], truth[name] = pd.DataFrame(values, samples, features), pd.Series(feature_modules, features)
    return SimulatedModules(blocks, pd.Series(sample_modules, samples), pd.concat(truth, names=["block", "feature"]))


def _planted(random: np.random.Generator, count: int, size: int, modules: tuple[int, ...]) -> np.ndarray:
    return random.permutation(np.pad(np.repeat(modules, size), (0, count - size * len(modules))))
