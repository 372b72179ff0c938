"""Which features and samples belong to each module."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from oncofactor.arrays import Flags, Floats
from oncofactor.modules.blocks import JoinedBlocks, LabelledBlock
from oncofactor.modules.moments import Association, Moments, associate_features, feature_moments, ratio
from oncofactor.modules.preparation import Prepared
from oncofactor.modules.scoring import rescore
from oncofactor.runtime.runner import run_parallel, spawn_seeds
from oncofactor.solvers.joint.fit import JointSettings, fit_joint
from oncofactor.solvers.joint.masked import MaskedData

RULES = ("tested", "zscore", "zscore-module")

FALSE_DISCOVERY_RATE = 0.05
LEAST_SHARE_OF_BEST = 0.4
LEAST_SUPPORT = 0.5
PAPER_Z = 1.96

_EVIDENCE_FROM_Z = 3.0
# What one more feature of noise adds at most, on average.
_EVIDENCE_PER_FEATURE = 0.001
_NOISE_MARGIN = 2.0
_LEAST_EVIDENCE = 1.0
_FEATURES_PER_SLAB = 256


class Factors(NamedTuple):
    """One fit, with loadings of unit length."""

    scores: Floats
    """(samples, k)"""
    loadings: Floats
    """(k, features)"""


class Calls(NamedTuple):
    """(k, features) or (k, samples) each."""

    member: Flags
    z: Floats
    support: Floats
    """The share of restarts that make the same call; NaN with one restart."""


class Membership(NamedTuple):
    """The members of every module."""

    features: Calls
    samples: Calls
    r: Floats
    """(k, features): the correlation of each feature with each module's scores."""
    evidence: Floats
    """(k,): how strongly the module's features follow it, where 1 is the least that counts; NaN if not tested."""


def find_members(prepared: Prepared, chosen: Factors, others: Sequence[Factors], rule: str, noise: float) -> Membership:
    """The members of the `chosen` fit's modules.

    The `others` are the other restarts, with modules in its order. `noise` is from `evidence_in_noise`.
    """
    data, measured = prepared.data, prepared.data.measured_per_sample > 0
    association = associate_features(data, prepared.moments, chosen.scores)

    def call(fit: Factors) -> tuple[Flags, Flags]:
        if rule != "tested":
            features, samples = _paper_z(fit, prepared.spans, measured, rule)
            return features > PAPER_Z, samples > PAPER_Z
        own = association if fit is chosen else associate_features(data, prepared.moments, fit.scores)
        return _tested_features(own, fit.loadings, prepared.spans), _upper_group(fit.scores, measured)

    feature_calls, sample_calls = zip(*run_parallel(call, [chosen, *others]), strict=True)
    feature_z, sample_z = _paper_z(chosen, prepared.spans, measured, rule)
    features, samples = _with_support(feature_calls, feature_z), _with_support(sample_calls, sample_z)
    evidence = np.full(len(chosen.loadings), np.nan)
    if rule == "tested":
        evidence = _evidence(association.z) / (_NOISE_MARGIN * noise + _LEAST_EVIDENCE)
        features = _confirmed(features._replace(z=association.z), evidence >= 1)
        samples = _confirmed(samples, np.count_nonzero(features.member, axis=1) > 0)
    return Membership(features, samples, association.r, evidence)


def evidence_in_noise(prepared: Prepared, k: int, settings: JointSettings, seed: int) -> float:
    """The most evidence that any module has when the same fit is made to shuffled features.

    A module is fitted to the features that it is then tested against, so even in noise some follow it.
    """
    sketch = replace(prepared.sketch, scaled=_shuffle_features(prepared.sketch.scaled, seed))
    data = sketch.to_masked()
    (fit,) = rescore(data, sketch.spans, fit_joint(data, [k], replace(settings, n_restarts=1), seed)[k], settings)
    strongest = float(_evidence(associate_features(data, feature_moments(data), fit.scores).z).max())
    return strongest + _EVIDENCE_PER_FEATURE * (prepared.data.shape[1] - data.shape[1])


def contrast_features(data: MaskedData, moments: Moments, samples: Flags) -> Floats:
    """(k, features): the signed z of each feature in a module's (k, samples) members against the other samples."""
    return associate_features(data, moments, samples.T.astype(np.float32)).z


def _shuffle_features(joined: JoinedBlocks, seed: int) -> JoinedBlocks:
    """The blocks with each feature shuffled on its own, across the samples that its block has measured."""
    seeds = spawn_seeds(seed, len(joined.blocks))
    return replace(joined, blocks=dict(zip(joined.blocks, map(_shuffle, joined.blocks.values(), seeds), strict=True)))


def _shuffle(block: LabelledBlock, seed: int) -> LabelledBlock:
    rows = np.flatnonzero(block.measured_rows())
    values = np.empty((len(rows), len(block.features)), block.values.dtype)

    def shuffle_slab(start: int) -> None:
        columns = slice(start, start + _FEATURES_PER_SLAB)
        slab = np.ascontiguousarray(block.values[rows, columns].T)
        values[:, columns] = np.random.default_rng([seed, start]).permuted(slab, axis=1, out=slab).T

    run_parallel(shuffle_slab, range(0, len(block.features), _FEATURES_PER_SLAB))
    return block._replace(values=values, samples=block.samples[rows])


def _tested_features(association: Association, loadings: Floats, spans: list[slice]) -> Flags:
    """Features that load on a module, follow its scores beyond chance, and are among the leaders of their block."""
    member = loadings > 0
    for span in spans:
        r, z = association.r[:, span], association.z[:, span]
        count = z.shape[1]
        critical = -ndtri(FALSE_DISCOVERY_RATE * np.arange(count, 0, -1) / count)
        rising = np.sort(z, axis=1)
        least_z = rising.min(axis=1, where=rising >= critical, initial=np.inf, keepdims=True)
        significant = z >= least_z
        best = r.max(axis=1, where=significant, initial=0, keepdims=True)
        member[:, span] &= significant & (r >= LEAST_SHARE_OF_BEST * best)
    return member


def _upper_group(scores: Floats, measured: Flags) -> Flags:
    """(k, samples): the upper of the two groups that explain most of the variance of each module's scores."""
    rising = np.sort(scores[measured].astype(np.float64), axis=0)
    count = len(rising)
    below = np.arange(1, count)[:, None]
    between = np.cumsum(rising - rising.mean(axis=0), axis=0)[:-1] ** 2 / (below * (count - below))
    cuts = np.take_along_axis(rising, between.argmax(axis=0, keepdims=True), axis=0)
    return (scores > cuts).T & measured


def _paper_z(fit: Factors, spans: list[slice], measured: Flags, rule: str) -> tuple[Floats, Floats]:
    """The z of loadings and of scores: across the modules for `zscore`, and otherwise within each module."""
    axis = 0 if rule == "zscore" else 1
    samples = np.zeros(fit.scores.shape[::-1], np.float32)
    samples[:, measured] = standardise(fit.scores[measured].T, axis)
    return np.hstack([standardise(fit.loadings[:, span], axis) for span in spans]), samples


def standardise(values: Floats, axis: int) -> Floats:
    """The z of `values` along `axis`; 0 where they are constant."""
    centred = values - values.mean(axis, np.float64, keepdims=True)
    return ratio(centred, centred.std(axis, keepdims=True)).astype(np.float32)


def _with_support(calls: Sequence[Flags], z: Floats) -> Calls:
    support = np.mean(calls, axis=0) if len(calls) > 1 else np.full(z.shape, np.nan)
    return Calls(calls[0], z, support)


def _confirmed(calls: Calls, modules: Flags) -> Calls:
    return calls._replace(member=calls.member & ~(calls.support < LEAST_SUPPORT) & modules[:, None])


def _evidence(z: Floats) -> Floats:
    """(k,): the squared excess of z, summed over all features but the first, since a module can be made of one."""
    excess = np.maximum(z - _EVIDENCE_FROM_Z, 0) ** 2
    return np.maximum(excess.sum(axis=1, dtype=np.float64) - excess.max(axis=1), 0)
