"""From a user's blocks to the solver's input: joining, scaling, block weights and the default penalties."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.errors import InputError
from oncofactor.modules.blocks import JoinedBlocks, join_blocks
from oncofactor.modules.moments import Moments, feature_moments
from oncofactor.modules.scaling import BlockScaling, apply_scalings, learn_scalings
from oncofactor.notes import logger
from oncofactor.runtime.limits import plan
from oncofactor.solvers.joint.fit import JointSettings
from oncofactor.solvers.joint.masked import MaskedData

log = logger(__name__)

Weights = Mapping[str, float] | str | None

OVERLAP = 0.55
_BALANCE = 1 / 3
# At the peak: the input, the solver's copy, and a shuffled copy in both forms.
_COPIES = 4


@dataclass(frozen=True)
class Prepared:
    """Blocks that are ready to fit."""

    joined: JoinedBlocks
    """As they were given."""
    scalings: dict[str, BlockScaling]
    weights: dict[str, float]
    data: MaskedData
    moments: Moments
    """Of each feature of `data`."""
    spans: list[slice]
    """Where each block's features lie among all."""

    def check_ranks(self, ranks: Sequence[int]) -> None:
        """Refuse a number of modules that the data cannot have."""
        samples, features = np.count_nonzero(self.data.measured_per_sample), np.count_nonzero(self.moments.count)
        for k in ranks:
            if not isinstance(k, Integral) or not 1 <= k <= min(samples, features):
                raise InputError(
                    f"k is {k!r}, and the blocks have {samples:,} samples and {features:,} features with values. "
                    f"Give a whole number from 1 to {min(samples, features):,}, and usually far less."
                )

    def settings(
        self, n_restarts: int, ridge: float | None, overlap: float | None, solver: str, max_iter: int | None
    ) -> JointSettings:
        """The solver's settings. One complete table is an ordinary NMF, and by default gets no penalty."""
        ordinary = len(self.spans) == 1 and self.data.n_measured == np.count_nonzero(
            self.data.measured_per_sample
        ) * np.count_nonzero(self.moments.count)
        if ridge is None and overlap is None and ordinary:
            ridge = 0.0
        if overlap is None:
            overlap = 0.0 if solver == "mu" else OVERLAP
        return JointSettings(ridge=ridge, n_restarts=n_restarts, max_iter=max_iter, solver=solver, overlap=overlap)


def prepare_blocks(blocks: Mapping[str, pd.DataFrame], scale: Mapping[str, str] | None, weights: Weights) -> Prepared:
    """Join, scale and weigh `blocks`. `weights` is "equal", or gives those of some blocks in place of the default."""
    if isinstance(weights, str) and weights != "equal":
        raise InputError(f"weights is {weights!r}. Give 'equal', or a number for each block that it names.")
    joined = join_blocks(blocks)
    plan("Finding modules", memory=_COPIES * sum(block.values.nbytes for block in joined.blocks.values()))
    scalings = learn_scalings(joined, scale)
    scaled = apply_scalings(joined, scalings)
    spans = block_spans(scalings)
    data = scaled.to_masked()
    moments = feature_moments(data)
    if not moments.deviation.any():
        raise InputError("No feature varies between samples, so there are no modules to find. Check the blocks.")
    chosen = dict.fromkeys(scalings, 1.0)
    if not isinstance(weights, str):
        variances = [float(moments.count[span] @ moments.deviation[span] ** 2) * data.scale**2 for span in spans]
        peaks = [float(np.nanmax(each.high)) if each.method == "none" else 1.0 for each in scalings.values()]
        chosen = dict(zip(chosen, balance_blocks(np.array(variances), np.array(peaks)).tolist(), strict=True))
        chosen |= weights or {}
    if set(chosen.values()) != {1.0} or len(chosen) > len(scalings):
        data = replace(data, panels=())  # Frees the first copy before the second is made.
        data = scaled.to_masked(chosen)
        moments = feature_moments(data)
    return Prepared(joined, scalings, {name: float(weight) for name, weight in chosen.items()}, data, moments, spans)


def balance_blocks(variances: NDArray[np.float64], peaks: NDArray[np.float64]) -> NDArray[np.float64]:
    """Weights for blocks with these total `variances` about their features' means, and these largest values.

    A block that exceeds 1 is first brought into 0..1. Then one with eight times the variance of another gets half its
    weight, and so counts four times as much. The weights keep the total variance as it is.
    """
    if len(variances) == 1:
        return np.ones(1)
    units = np.maximum(peaks, 1) ** 2
    sizes = variances / units
    weights = np.where(sizes > 0, sizes, sizes.max()) ** -_BALANCE / units
    return weights * variances.sum() / (weights @ variances)


def block_spans(scalings: Mapping[str, BlockScaling]) -> list[slice]:
    """Where each block's features lie among all."""
    edges = np.cumsum([0, *(len(scaling.features) for scaling in scalings.values())]).tolist()
    return list(map(slice, edges, edges[1:]))
