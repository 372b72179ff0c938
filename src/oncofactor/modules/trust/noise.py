"""How strongly features follow a module, and how strongly they would in noise."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from oncofactor.arrays import Floats
from oncofactor.modules.blocks import LabelledBlock
from oncofactor.modules.moments import associate_features, feature_moments
from oncofactor.modules.preparation import Prepared
from oncofactor.modules.scoring import rescore
from oncofactor.runtime.runner import spawn_seeds
from oncofactor.solvers.joint.fit import JointSettings, fit_joint

_FROM_Z = 3.0
# What one more feature of noise adds to a strength at most, on average.
_PER_FEATURE = 0.001
_MARGIN, _LEAST = 2.0, 1.0


def strength(z: Floats) -> Floats:
    """(k,): the squared excess of z, summed over all features but the first, since a module can be made of one."""
    excess = np.maximum(z - _FROM_Z, 0) ** 2
    return np.maximum(excess.sum(axis=1, dtype=np.float64) - excess.max(axis=1), 0)


def least_strength(prepared: Prepared, k: int, settings: JointSettings, seed: int) -> float:
    """The `strength` that a module needs: well above any when the same fit is made to shuffled features.

    A module is fitted to the features that it is then tested against, so even in noise some follow it.
    """
    sketch, blocks = prepared.sketch, prepared.sketch.scaled.blocks
    shuffled = dict(zip(blocks, map(_shuffle, blocks.values(), spawn_seeds(seed, len(blocks))), strict=True))
    data = replace(sketch, scaled=replace(sketch.scaled, blocks=shuffled)).to_masked()
    (fit,) = rescore(data, sketch.spans, fit_joint(data, [k], replace(settings, n_restarts=1), seed)[k], settings)
    strongest = float(strength(associate_features(data, feature_moments(data), fit.scores).z).max())
    return _MARGIN * (strongest + _PER_FEATURE * (prepared.data.shape[1] - data.shape[1])) + _LEAST


def _shuffle(block: LabelledBlock, seed: int) -> LabelledBlock:
    """Each feature shuffled on its own, across the samples that the block has measured."""
    rows = np.flatnonzero(block.measured_rows())
    values = block.values[rows]
    np.random.default_rng(seed).permuted(values, axis=0, out=values)
    return block._replace(values=values, samples=block.samples[rows])
