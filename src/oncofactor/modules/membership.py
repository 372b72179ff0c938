"""Which features and samples belong to each module."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from oncofactor.arrays import Doubles, Flags, Floats, Integers
from oncofactor.modules.moments import Association, associate_features, feature_values, ratio
from oncofactor.modules.preparation import Prepared
from oncofactor.modules.trust.links import LEVEL, find_links, linked_blocks
from oncofactor.modules.trust.noise import strength
from oncofactor.modules.values.slabs import row_slabs
from oncofactor.runtime.limits import release_memory
from oncofactor.runtime.runner import run_parallel
from oncofactor.solvers.joint.fit import threads_for

RULES = ("tested", "zscore", "zscore-module")

FALSE_DISCOVERY_RATE = 0.05
LEAST_SHARE_OF_BEST = 0.4
LEAST_SUPPORT = 0.5
PAPER_Z = 1.96

# One feature makes a module if it follows the scores this closely, and varies this many times as much as is usual in
# its block, or the block is narrow.
_LEAD_R, _LEAD_VARIANCE, _NARROW = 0.9, 2.0, 10
# One sample, or two, make a module if they have these shares of the scores' variation among enough samples.
_LONE_SHARES, _SAMPLES_FOR_A_LONE = np.array([[0.5], [0.7]]), np.array([[10], [40]])


class Factors(NamedTuple):
    """One fit, with loadings of unit length."""

    scores: Floats
    """(samples, k)"""
    loadings: Floats
    """(k, features)"""


class Outline(NamedTuple):
    """What the calls need of a fit, in a quarter of its memory."""

    scores: Floats
    """(samples, k)"""
    features: Flags
    """(k, features): those that load on each module or, by one of the paper's rules, its members."""

    def in_order(self, order: Integers) -> Outline:
        """With its modules in another order."""
        return Outline(self.scores[:, order], self.features[order])


class Calls(NamedTuple):
    """(k, features) or (k, samples) each."""

    member: Flags
    z: Floats
    votes: Integers
    """How many of the `restarts` make the same call."""
    restarts: int

    def support(self, cells: Any) -> Doubles:
        """The share of restarts that make the same call in these `cells`; NaN with one restart."""
        return self.votes[cells] / (self.restarts if self.restarts > 1 else np.nan)

    def doubted(self) -> Flags:
        """Where too few restarts make the call."""
        return (self.votes < math.ceil(LEAST_SUPPORT * self.restarts)) & (self.restarts > 1)


class Membership(NamedTuple):
    """The members of every module."""

    features: Calls
    samples: Calls
    r: Floats
    """(k, features): the correlation of each feature with each module's scores."""
    r_copies: Floats
    """(k,): the largest correlation with one of a group of identical columns, which have 0 in `r`."""
    evidence: Floats
    """(k,): how strongly the module's features follow it, where 1 is the least that counts."""
    leads: Integers
    """(k,): the one feature that makes a module with less evidence, or -1."""
    lone_samples: Integers
    """(k,): the one sample that makes a module, or -1."""
    real: Flags
    """(k,): whether the module has evidence, or a lead to which other features are related."""
    links: pd.DataFrame
    """As from `find_links`."""


def outline(prepared: Prepared, fit: Factors, rule: str) -> Outline:
    """What `find_members` needs of another restart."""
    features = fit.loadings > 0 if rule == "tested" else _feature_z(fit.loadings, prepared.spans, rule) > PAPER_Z
    return Outline(fit.scores, features & prepared.single)


def find_members(
    prepared: Prepared,
    chosen: Factors,
    others: list[Outline],
    rule: str,
    least_strength: float,
    alone: Sequence[Doubles],
) -> Membership:
    """The members of the `chosen` fit's modules. The `others` are the other restarts, with modules in its order.

    `others` is emptied, to free its memory. `alone` has the scores of each block's own components.
    """
    data, measured, single = prepared.data, prepared.data.measured_per_sample > 0, prepared.single

    def associate(scores: Floats) -> tuple[Association, Floats]:
        found = associate_features(data, prepared.moments, scores)
        with_copies = found.r.max(axis=1, where=~single, initial=0)
        found.r[:, ~single] = found.z[:, ~single] = 0
        return found, with_copies

    def call(fit: Outline) -> tuple[Flags, Flags]:
        if rule != "tested":
            return fit.features, _sample_z(fit.scores, measured, rule) > PAPER_Z
        own = association if fit.scores is chosen.scores else associate(fit.scores)[0]
        return tested_features(own, fit.features, prepared.spans), _upper_group(fit.scores, measured)

    release_memory()
    association, r_copies = associate(chosen.scores)
    others.insert(0, outline(prepared, chosen, rule))
    # Large fits go one at a time, and the threads share the features of each.
    large = threads_for(data, len(chosen.loadings)) > 1
    turns = (others.pop(0) for _ in range(len(others)))
    feature_calls, sample_calls = zip(*(map(call, turns) if large else run_parallel(call, turns)), strict=True)
    feature_z = association.z if rule == "tested" else _feature_z(chosen.loadings, prepared.spans, rule)
    features = _with_support(feature_calls, feature_z)
    samples = _with_support(sample_calls, _sample_z(chosen.scores, measured, rule))
    del feature_calls
    release_memory()
    lone = _lone_samples(chosen.scores, measured)
    strongest = np.where(lone < 0, _leads(prepared, association.r * features.member), -1)
    # A feature that makes a module stays in it, however few of the other restarts have that module.
    is_lead = strongest[:, None] == np.arange(data.shape[1])
    candidates = _supported(features) | is_lead if rule == "tested" else features.member
    links = find_links(prepared, chosen.scores, candidates, association.r, alone)
    allowed = _in_linked_blocks(prepared, links, association.r * candidates) if rule == "tested" else np.True_
    evidence = strength(association.z * allowed) / least_strength
    leads = np.where((evidence < 1) & (is_lead & allowed).any(axis=1), strongest, -1)
    confirmed, real = _confirm(prepared, evidence, leads)
    if rule == "tested":
        features = features._replace(member=candidates & allowed & confirmed)
        has_members = np.count_nonzero(features.member, axis=1) > 0
        rare = (is_lead & features.doubted()).any(axis=1, keepdims=True)
        samples = samples._replace(member=np.where(rare, samples.member, _supported(samples)) & has_members[:, None])
        links = links[has_members[links["module"]]]
    return Membership(features, samples, association.r, r_copies, evidence, leads, lone, real, links)


def contrast_features(prepared: Prepared, samples: Flags) -> Floats:
    """(k, features): the signed z of each feature in a module's (k, samples) members against the other samples."""
    return associate_features(prepared.data, prepared.moments, samples.T.astype(np.float32)).z * prepared.single


def _in_linked_blocks(prepared: Prepared, links: pd.DataFrame, r: Floats) -> Flags:
    """(k, features): all but those of blocks whose members are not linked to the ones that explain most."""
    variation = prepared.moments.count * prepared.moments.deviation**2
    sizes = np.column_stack([np.einsum("kj,kj,j->k", r[:, own], r[:, own], variation[own]) for own in prepared.spans])
    kept = linked_blocks(links, sizes) | (sizes == 0)
    return np.repeat(kept, [span.stop - span.start for span in prepared.spans], axis=1)


def _lone_samples(scores: Floats, measured: Flags) -> Integers:
    excess = np.where(measured[:, None], scores - np.median(scores[measured], axis=0), 0).astype(np.float64)
    highest = np.maximum(np.sort(excess, axis=0)[:-3:-1], 0)
    shares = ratio(np.cumsum(highest**2, axis=0), (excess**2).sum(axis=0))
    lone = ((shares > _LONE_SHARES) & (measured.sum() >= _SAMPLES_FOR_A_LONE)).any(axis=0)
    return np.where(lone, excess.argmax(axis=0), -1)


def _leads(prepared: Prepared, r: Floats) -> Integers:
    strong = np.zeros(r.shape[1], bool)
    for span in prepared.spans:
        variances = prepared.moments.deviation[span] ** 2
        varying = variances[variances > 0]
        strong[span] = len(varying) <= _NARROW or variances >= _LEAD_VARIANCE * np.median(varying)
    return np.where((r * strong).max(axis=1) >= _LEAD_R, (r * strong).argmax(axis=1), -1)


def _confirm(prepared: Prepared, evidence: Floats, leads: Integers) -> tuple[Flags, Flags]:
    """(k, features): which may be members; and (k,): which modules are real.

    In a module that one feature makes, the others are tested against that feature, which was not fitted to them.
    """
    real = evidence >= 1
    confirmed = np.repeat(real[:, None], prepared.data.shape[1], axis=1)
    if len(led := np.flatnonzero(leads >= 0)):
        values = feature_values(prepared.data, leads[led])
        values = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
        z = associate_features(prepared.data, prepared.moments, values).z * prepared.single
        least = -ndtri(LEVEL / (2 * z.size))
        z[np.arange(len(led)), leads[led]] = 0
        confirmed[led], real[led] = z >= least, (np.abs(z) >= least).any(axis=1)
        confirmed[led, leads[led]] = True
    return confirmed, real


def tested_features(association: Association, loadings: Floats | Flags, spans: list[slice]) -> Flags:
    """Features that load on a module, follow its scores beyond chance, and are among the leaders of their block."""
    member = loadings > 0
    for span in spans:
        count = member[:, span].shape[1]
        critical = -ndtri(FALSE_DISCOVERY_RATE * np.arange(count, 0, -1) / count)
        for rows in row_slabs(member[:, span]):
            r, z = association.r[rows, span], association.z[rows, span]
            rising = np.sort(z, axis=1)
            significant = z >= rising.min(axis=1, where=rising >= critical, initial=np.inf, keepdims=True)
            best = r.max(axis=1, where=significant, initial=0, keepdims=True)
            member[rows, span] &= significant & (r >= LEAST_SHARE_OF_BEST * best)
    return member


def _upper_group(scores: Floats, measured: Flags) -> Flags:
    """(k, samples): the upper of the two groups that explain most of the variance of each module's scores."""
    rising = np.sort(scores[measured], axis=0)
    count = len(rising)
    below = np.arange(1, count)[:, None]
    between = rising[:-1] - rising.mean(axis=0, dtype=np.float64)
    np.square(np.cumsum(between, axis=0, out=between), out=between)
    between /= below * (count - below)
    cuts = np.take_along_axis(rising, between.argmax(axis=0, keepdims=True), axis=0)
    return (scores > cuts).T & measured


def _feature_z(loadings: Floats, spans: list[slice], rule: str) -> Floats:
    """The paper's z of loadings: across the modules for `zscore`, and otherwise within each module and block."""
    return np.hstack([standardise(loadings[:, span], 0 if rule == "zscore" else 1) for span in spans])


def _sample_z(scores: Floats, measured: Flags, rule: str) -> Floats:
    z = np.zeros(scores.shape[::-1], np.float32)
    z[:, measured] = standardise(scores[measured].T, 0 if rule == "zscore" else 1)
    return z


def standardise(values: Floats, axis: int) -> Floats:
    """The z of `values` along `axis`; 0 where they are constant."""
    centred = values - values.mean(axis, np.float64, keepdims=True)
    return ratio(centred, centred.std(axis, keepdims=True)).astype(np.float32)


def _with_support(calls: Sequence[Flags], z: Floats) -> Calls:
    votes = np.zeros(z.shape, np.min_scalar_type(len(calls)))
    for each in calls:
        votes += each
    return Calls(calls[0], z, votes, len(calls))


def _supported(calls: Calls) -> Flags:
    return calls.member & ~calls.doubted()
