"""Fit the default predictor: its few numbers minimise the log loss on real samples, each scored without it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oncofactor.arrays import Floats
from oncofactor.runtime.runner import run_parallel, spawn_seeds
from oncofactor.signatures.supervised.classifier import (
    LOWEST_COSINE,
    MIN_COSINE,
    MIN_PROBABILITY,
    ClassLikelihoods,
    CountClassifier,
    Decomposition,
    decompose_counts,
)
from oncofactor.signatures.supervised.labelled import LabelledCounts
from oncofactor.signatures.supervised.profiles import find_background, typical_profiles
from oncofactor.signatures.supervised.sampling import assign_folds, oversample
from oncofactor.solvers.supervised.fit import Settings, fit_supervised, shares

_FOLDS = 5
_DRAWS = 2000
_FEWEST_DRAWN = 15
_FEW_SAMPLES = 20
_THINNED_WEIGHT = 0.25  # Most new samples have as many mutations as the training ones.
_REJECTED_SHARE = 0.005
_LOWEST_PROBABILITY = 1 / 3
_USUAL_SHARE = 0.9
_MARGIN = 1.5
_TAILS = np.array([1, 1.5])  # In classes that vary, the shift has a longer tail than the surplus: it sums fewer terms.


class _HeldOut(NamedTuple):
    """One fold, as scored without it, in three equal parts: resampled, as it is, and thinned to fewer mutations."""

    codes: NDArray[np.intp]
    parts: Decomposition
    found: ClassLikelihoods


def fit_classifier(
    data: LabelledCounts, signatures: Floats, settings: Settings, size: int, seed: int
) -> CountClassifier:
    """Learn the typical profiles and calibrate them; `size` is the oversampling that the signatures had."""
    real = data.sources()
    background = find_background(real)
    # Twice what chance gives, which is a half for four classes.
    least = float(np.clip(2 / len(real.classes), _LOWEST_PROBABILITY, MIN_PROBABILITY))
    classifier = replace(typical_profiles(real, signatures, background), min_probability=least)
    folds = assign_folds(real, _FOLDS, seed)
    draws = _DRAWS // (len(real.classes) * _FOLDS) + 1
    seeds = spawn_seeds(seed, _FOLDS)
    quick = replace(settings, restarts=1, solver="newton", max_iter=None, tol=1e-5, spare=0)

    def hold_out(fold: int) -> _HeldOut | None:
        rest = data.take(~data.labels["source"].isin(real.labels["source"][folds == fold]).to_numpy())
        tested = real.take((folds == fold) & np.isin(real.codes, rest.codes))
        return _hold_out(rest, tested, background, quick, size, draws, seeds[fold]) if len(tested) else None

    held = [each for each in run_parallel(hold_out, range(_FOLDS)) if each]
    return _calibrate(classifier, held, len(real)) if held else replace(classifier, sharpness=1.0)


def _hold_out(
    rest: LabelledCounts,
    tested: LabelledCounts,
    background: int | None,
    settings: Settings,
    size: int,
    draws: int,
    seed: int,
) -> _HeldOut:
    training = oversample(rest, size, seed)
    fit = fit_supervised(shares(training.counts), training.targets, settings, seed)
    rng = np.random.default_rng(seed)
    codes = tested.codes
    rows = np.concatenate([np.resize(rng.permutation(np.flatnonzero(codes == c)), draws) for c in np.unique(codes)])
    # Rounding at random, as a mean of resamples is not whole.
    counts = (tested.counts.to_numpy()[rows] + rng.random((len(rows), tested.counts.shape[1]))).astype(np.int64)
    totals = counts.sum(axis=1)
    kept = np.minimum(_FEWEST_DRAWN / np.maximum(totals, 1), 1) ** rng.random(len(rows))
    drawn = np.vstack(
        [rng.multinomial(totals, shares(counts)), counts, rng.binomial(counts, kept[:, None])], dtype=np.float64
    )
    classifier = typical_profiles(rest.sources(), fit.signatures, background)
    parts = decompose_counts(drawn, fit.signatures, fit.weights, classifier.profiles)
    return _HeldOut(np.tile(codes[rows], 3), parts, classifier.compare(drawn, len(rest.classes)))


def _calibrate(classifier: CountClassifier, held: list[_HeldOut], n_real: int) -> CountClassifier:
    """The classifier with the numbers that suit the held-out samples best."""
    from scipy.optimize import minimize  # Slow to import, and predicting does without it.

    # A resample has twice the noise of a real sample. That caution is wanted only while real samples are few.
    thirds = [_FEW_SAMPLES / (_FEW_SAMPLES + n_real), 1, _THINNED_WEIGHT]
    weights = np.concatenate([np.repeat(thirds, len(each.codes) // 3) for each in held])

    def adjusted(values: Floats) -> CountClassifier:
        sharpness, saturation = np.exp(values[:2]).tolist()
        return replace(classifier, sharpness=sharpness, saturation=saturation, trust=float(values[2]))

    def log_loss(values: Floats) -> float:
        trial = adjusted(values)
        right = [trial.probabilities(parts, found)[np.arange(len(codes)), codes] for codes, parts, found in held]
        # The floor keeps one mislabelled sample from flattening every probability.
        return float(np.average(-np.log(np.concatenate(right) + 1e-4), weights=weights))

    bounds = [(np.log(0.01), np.log(3)), (np.log(20), np.log(1e5)), (0.0, 3.0)]
    best = minimize(log_loss, [0.0, np.log(1000), 0.1], bounds=bounds, options={"ftol": 1e-5})
    cosines = np.concatenate([np.split(each.parts.cosines, 3)[0] for each in held])
    # The limit gives way to classes that vary, but only so far: one odd training sample must not let everything in.
    limit = float(np.clip(np.quantile(cosines, _REJECTED_SHARE), LOWEST_COSINE, MIN_COSINE))
    needs = [
        (_MARGIN * found.misfit.signs - found.misfit.chance) / np.maximum(parts.totals, 1)[:, None]
        for _, parts, found in held
    ]
    usual = np.quantile(np.concatenate([np.split(each, 3)[1] for each in needs]), _USUAL_SHARE, axis=0).clip(0)
    return replace(adjusted(best.x), min_cosine=limit, usual_misfit=_TAILS * usual)
