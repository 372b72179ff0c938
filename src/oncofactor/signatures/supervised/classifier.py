"""The default predictor: the likelihood of a sample's counts, joined to the paper's logits and calibrated.

Each class is a mixture of typical profiles, one for each group of training samples, or more where a group's samples
differ by more than counting noise. A sample of n mutations has the logits

    log mean over the class's profiles of likelihood ** (sharpness / (1 + n / saturation))
        + trust * n / (n + 100) * the paper's logit from its exposures

The three numbers minimise the log loss on real training samples, each scored by a model that was fitted without it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.arrays import Floats
from oncofactor.runtime.runner import run_parallel, spawn_seeds
from oncofactor.signatures.supervised.labelled import LabelledCounts
from oncofactor.signatures.supervised.sampling import assign_folds, oversample
from oncofactor.solvers.matching import denoised_cosines
from oncofactor.solvers.nnls import nnls
from oncofactor.solvers.supervised.fit import Settings, class_logits, fit_supervised, shares, softmax

MIN_COSINE = 0.85

_FOLDS = 5
_DRAWS = 2000
_FEWEST_DRAWN = 15
_FEW_SAMPLES = 20
_HALF_TRUST = 100
_MOST_SPLITS = 7
_REJECTED_SHARE = 0.005
_LOWEST_LIMIT = 0.75


class ClassLikelihoods(NamedTuple):
    """What n samples say before calibration.

    Attributes:
        totals: (n,) mutations.
        exposures: (n, k), by NNLS.
        logits: (n, classes), the paper's.
        likelihoods: (n, profiles), logarithms.
        cosines: (n,) to the reconstruction or the closest typical profile, with counting noise taken out.
    """

    totals: Floats
    exposures: Floats
    logits: Floats
    likelihoods: Floats
    cosines: Floats


@dataclass(frozen=True)
class CountClassifier:
    """Typical profiles and the calibration.

    Attributes:
        profiles: (profiles, channels), positive, each summing to 1.
        classes: (profiles,) the position of each profile's class.
        groups: The name of each profile's group.
        priors: (profiles,) each profile's share of its class.
        sharpness: The power of the likelihood at few mutations; 1 takes it at face value.
        saturation: The number of mutations beyond which more add little evidence.
        trust: The weight of the paper's logits.
        min_cosine: A sample that fits worse is not explained.
    """

    profiles: Floats
    classes: NDArray[np.intp]
    groups: list[str]
    priors: Floats
    sharpness: float = 0.5
    saturation: float = 1000.0
    trust: float = 0.0
    min_cosine: float = MIN_COSINE

    def __post_init__(self) -> None:
        if not len(self.profiles) == len(self.classes) == len(self.groups) == len(self.priors):
            raise ValueError("the typical profiles and their labels differ in number")
        if not ((self.profiles > 0).all() and (self.priors > 0).all()):
            raise ValueError("the typical profiles are not positive")

    def probabilities(self, evidence: ClassLikelihoods) -> Floats:
        """(n, classes) calibrated probabilities, for classes that are equally likely beforehand."""
        totals = evidence.totals[:, None]
        power = self.sharpness / (1 + totals / self.saturation)
        logits = self.trust * totals / (totals + _HALF_TRUST) * evidence.logits
        each_profile = softmax(power * evidence.likelihoods + np.log(self.priors) + logits[:, self.classes])
        return np.asarray(np.einsum("np,pc->nc", each_profile, np.eye(logits.shape[1])[self.classes]))


def weigh_evidence(counts: Floats, signatures: Floats, weights: Floats, profiles: Floats) -> ClassLikelihoods:
    """Score (n, channels) counts. No sum goes through BLAS, so a sample gets the same bits in any batch."""
    counts = np.ascontiguousarray(counts)
    totals = counts.sum(axis=1)
    exposures = nnls(signatures, counts)
    cosines = denoised_cosines(counts, np.einsum("nk,kf->nf", exposures, signatures))
    if len(profiles):
        directions = profiles / np.linalg.norm(profiles, axis=1, keepdims=True)
        closest = directions[np.einsum("nf,pf->np", counts, directions).argmax(axis=1)]
        cosines = np.maximum(cosines, denoised_cosines(counts, closest))
    likelihoods = np.einsum("nf,pf->np", counts, np.log(profiles))
    return ClassLikelihoods(totals, exposures, class_logits(exposures, weights), likelihoods, cosines)


def fit_classifier(
    data: LabelledCounts, signatures: Floats, settings: Settings, size: int, seed: int
) -> CountClassifier:
    """Learn the typical profiles and calibrate them; `size` is the oversampling that the signatures had."""
    real = data.sources()
    classifier = _typical_profiles(real, signatures)
    folds = assign_folds(real, _FOLDS, seed)
    draws = _DRAWS // (len(real.classes) * _FOLDS) + 1
    seeds = spawn_seeds(seed, _FOLDS)
    quick = replace(settings, restarts=1, solver="newton", max_iter=None, tol=1e-5)

    def hold_out(fold: int) -> _HeldOut | None:
        rest = data.take(~data.labels["source"].isin(real.labels["source"][folds == fold]).to_numpy())
        tested = real.take((folds == fold) & np.isin(real.codes, rest.codes))
        return _score_held_out(rest, tested, quick, size, draws, seeds[fold]) if len(tested) else None

    held = [each for each in run_parallel(hold_out, range(_FOLDS)) if each]
    return _calibrate(classifier, held, len(real)) if held else classifier


class _HeldOut(NamedTuple):
    """One fold, as scored without it, in three equal parts: resampled, as it is, and thinned to fewer mutations."""

    classifier: CountClassifier
    evidence: ClassLikelihoods
    codes: NDArray[np.intp]


def _score_held_out(
    rest: LabelledCounts, tested: LabelledCounts, settings: Settings, size: int, draws: int, seed: int
) -> _HeldOut:
    training = oversample(rest, size, seed)
    fit = fit_supervised(shares(training.counts), training.targets, settings, seed)
    classifier = _typical_profiles(rest.sources(), fit.signatures)
    rng = np.random.default_rng(seed)
    codes = tested.codes
    rows = np.concatenate([np.resize(rng.permutation(np.flatnonzero(codes == c)), draws) for c in np.unique(codes)])
    # Rounding at random, as a mean of resamples is not whole.
    counts = (tested.counts.to_numpy()[rows] + rng.random((len(rows), tested.counts.shape[1]))).astype(np.int64)
    totals = counts.sum(axis=1)
    kept = np.minimum(_FEWEST_DRAWN / np.maximum(totals, 1), 1) ** rng.random(len(rows))
    drawn = np.vstack([rng.multinomial(totals, shares(counts)), counts, rng.binomial(counts, kept[:, None])])
    evidence = weigh_evidence(drawn.astype(np.float64), fit.signatures, fit.weights, classifier.profiles)
    return _HeldOut(classifier, evidence, np.tile(codes[rows], 3))


def _calibrate(classifier: CountClassifier, held: list[_HeldOut], n_real: int) -> CountClassifier:
    from scipy.optimize import minimize  # Slow to import, and predicting does without it.

    # A resample has twice the noise of a real sample. That caution is wanted only while real samples are few.
    parts = [_FEW_SAMPLES / (_FEW_SAMPLES + n_real), 1, 1]
    weights = np.concatenate([np.repeat(parts, len(each.codes) // 3) for each in held])

    def adjusted(base: CountClassifier, values: Floats) -> CountClassifier:
        sharpness, saturation = np.exp(values[:2]).tolist()
        return replace(base, sharpness=sharpness, saturation=saturation, trust=float(values[2]))

    def log_loss(values: Floats) -> float:
        right = [
            adjusted(base, values).probabilities(evidence)[np.arange(len(codes)), codes]
            for base, evidence, codes in held
        ]
        # The floor keeps one mislabelled sample from flattening every probability.
        return float(np.average(-np.log(np.concatenate(right) + 1e-4), weights=weights))

    bounds = [(np.log(0.01), 0.0), (np.log(10), np.log(1e5)), (0.0, 1.5)]
    best = minimize(log_loss, [np.log(0.5), np.log(500), 0.2], bounds=bounds, options={"ftol": 1e-6})
    cosines = np.concatenate([each.evidence.cosines[: len(each.codes) // 3] for each in held])
    # The limit gives way to classes that vary, but only so far: one odd training sample must not let everything in.
    limit = float(np.clip(np.quantile(cosines, _REJECTED_SHARE), _LOWEST_LIMIT, MIN_COSINE))
    return replace(adjusted(classifier, best.x), min_cosine=limit)


def _typical_profiles(real: LabelledCounts, signatures: Floats) -> CountClassifier:
    """Pool each group's counts, and add one mutation for each channel, spread as the signatures reconstruct them."""
    counts, codes = real.counts.to_numpy(), real.codes
    totals = counts.sum(axis=1)
    pooled, classes, groups, sizes = [], [], [], []
    for (_, group), rows in real.labels.groupby(["class", "group"]).indices.items():
        # One hypermutated sample must not stand for its whole group.
        capped = counts[rows] * np.minimum(2 * np.median(totals[rows]) / totals[rows], 1)[:, None]
        for part in _subgroups(capped):
            pooled.append(part.sum(axis=0))
            classes.append(codes[rows[0]])
            groups.append(str(group))
            sizes.append(len(part))
    channels = counts.shape[1]
    prior = 0.9 * channels * shares(nnls(signatures, pooled) @ signatures) + 0.1
    priors = np.array(sizes) / pd.Series(sizes).groupby(classes).transform("sum").to_numpy()
    return CountClassifier(shares(np.array(pooled) + prior), np.array(classes), groups, priors)


def _subgroups(counts: Floats) -> list[Floats]:
    """Divide samples, best split first, while the gain is well beyond what counting noise gives."""
    parts = [(counts, *_best_split(counts))]
    for _ in range(_MOST_SPLITS):
        best = max(range(len(parts)), key=lambda position: parts[position][1])
        if parts[best][1] <= 0:
            break
        part, _, side = parts.pop(best)
        parts += [(half, *_best_split(half)) for half in (part[side], part[~side])]
    return [part for part, _, _ in parts]


def _best_split(counts: Floats) -> tuple[float, NDArray[np.bool_]]:
    """Halve samples along their main axis, and refine; return the fall in deviance less its noise, and the halves."""
    roots = np.sqrt(shares(counts))
    roots -= roots.mean(axis=0)
    axis = roots[np.einsum("nf,nf->n", roots, roots).argmax()]
    for _ in range(10):
        axis = roots.T @ (roots @ axis)
        axis /= np.linalg.norm(axis) + 1e-300
    side = roots @ axis > 0
    for _ in range(5):
        halves = shares(np.array([counts[side].sum(axis=0), counts[~side].sum(axis=0)]) + 0.5)
        side = counts @ np.log(halves[0] / halves[1]) > 0
    gain = 2 * (_log_likelihood(counts[side]) + _log_likelihood(counts[~side]) - _log_likelihood(counts))
    # Noise alone gains less than the largest eigenvalue of a random matrix of this shape.
    return gain - 2 * float(np.sqrt(counts.shape).sum()) ** 2, side


def _log_likelihood(counts: Floats) -> float:
    pooled = counts.sum(axis=0)
    pooled = pooled[pooled > 0]
    return float(pooled @ np.log(pooled / pooled.sum()))
