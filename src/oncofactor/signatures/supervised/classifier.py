"""The default predictor: the likelihood of a sample's counts, joined to the paper's logits.

Each class is a mixture of typical profiles, at several doses. A sample of n mutations, whose misfit has the
dispersion d, has the logits

    sharpness / (1 + n / saturation) * log mean over the class's spectra of likelihood ** (0.35 / d)
        + trust * n / (n + 100) / sqrt(d) * the paper's logit from its exposures

A sample with mutations that no spectrum explains may come from a gene or compound that the model has not seen. Part
of its probability is then spread over the classes.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oncofactor.arrays import Flags, Floats, Integers
from oncofactor.signatures.supervised.likelihood import Misfit, Spectra, log_likelihoods, measure_misfit, with_doses
from oncofactor.solvers.matching import denoised_cosines
from oncofactor.solvers.nnls import nnls
from oncofactor.solvers.supervised.fit import class_logits, shares, softmax

MIN_COSINE = 0.85
LOWEST_COSINE = 0.75
MIN_PROBABILITY = 0.5
MOST_NOVELTY = 0.5

_POWER = 0.35
_HALF_TRUST = 100
_DISTINCT, _ENOUGH = 0.2, 300  # Log likelihood for each mutation, and the fewest mutations that are counted.
# Other members of a class differ too. The odds of a new process are even where its signs reach these shares of what
# the likeliest spectrum explains. They rise slowly with that, and steeply as the signs pass chance.
_TOLERATED, _SLOWLY, _STEEPLY = np.array([0.7, 0.35]), 0.75, 8
_BACKGROUND_ODDS = 0.25
_VAGUE = 0.5  # What is left of a novel sample's evidence, in mutations.
_IMPOSSIBLE = -1e9


class Decomposition(NamedTuple):
    """What the signatures say of n samples.

    Attributes
    ----------
    totals : (n,) mutations.
    exposures : (n, k), by NNLS.
    logits : (n, classes), the paper's.
    cosines : (n,) to the reconstruction or the closest typical profile, with counting noise taken out.
    """

    totals: Floats
    exposures: Floats
    logits: Floats
    cosines: Floats


class ClassLikelihoods(NamedTuple):
    """What the typical profiles say of n samples, before calibration.

    Attributes
    ----------
    scores : (n, classes) the log of each class's mean tempered likelihood, less the best class's.
    best : (n, classes) the log likelihood of each class's likeliest spectrum.
    nearest : (n, classes) the position of that spectrum's typical profile.
    explained : (n,) the log likelihood that the likeliest spectrum gains over the background, or the mean profile.
    misfit : What it leaves.
    """

    scores: Floats
    best: Floats
    nearest: NDArray[np.intp]
    explained: Floats
    misfit: Misfit


class Judgement(NamedTuple):
    """(n, classes) probabilities, the (n,) chance of a new process, and whether the cosine is too low for a call."""

    probabilities: Floats
    novelty: Floats
    poor_fit: Flags


@dataclass(frozen=True)
class CountClassifier:
    """Typical profiles and the calibration.

    Attributes
    ----------
    profiles : (profiles, channels), positive, each summing to 1.
    classes : (profiles,) the position of each profile's class.
    groups : The name of each profile's group.
    priors : (profiles,) each profile's share of its class.
    sharpness : The weight of the likelihood at few mutations.
    saturation : The number of mutations beyond which more add little evidence.
    trust : The weight of the paper's logits.
    min_cosine : A sample that fits worse is not explained.
    background : The position of the class that the others add their mutations to, if there is one.
    usual_misfit : (2,) the `Misfit.signs` for each mutation that the training samples need beyond chance. None: misfit
        is ignored, and the weight of the likelihood is its power.
    min_probability : The likeliest class is called only if it has this much.
    allowances : (profiles,) as in `Spectra`. None: zeros.
    families : (channels,) as in `measure_misfit`.
    """

    profiles: Floats
    classes: NDArray[np.intp]
    groups: list[str]
    priors: Floats
    sharpness: float = 0.5
    saturation: float = 1000.0
    trust: float = 0.0
    min_cosine: float = MIN_COSINE
    background: int | None = None
    usual_misfit: Floats | None = None
    min_probability: float = MIN_PROBABILITY
    allowances: Floats | None = None
    families: Integers | None = None

    def __post_init__(self) -> None:
        given = [each for each in (self.classes, self.groups, self.priors, self.allowances) if each is not None]
        if any(len(each) != len(self.profiles) for each in given):
            raise ValueError("the typical profiles and their labels differ in number")
        if not ((self.profiles > 0).all() and (self.priors > 0).all()):
            raise ValueError("the typical profiles are not positive")
        if self.families is not None and self.families.shape != self.profiles.shape[1:]:
            raise ValueError("the channels and their families differ in number")
        if self.background is not None and self.background not in self.classes:
            raise ValueError("the background has no typical profile")

    @cached_property
    def _base(self) -> Floats:
        """The background's mean profile, or with no background everyone's."""
        weights = self.priors * (True if self.background is None else self.classes == self.background)
        return np.asarray(np.average(self.profiles, axis=0, weights=weights))

    @cached_property
    def _spectra(self) -> Spectra:
        """In the order of their classes."""
        rows = np.argsort(self.classes, kind="stable")
        allowances = np.zeros(len(rows)) if self.allowances is None else self.allowances
        typical = Spectra(self.profiles[rows], rows, self.priors[rows], allowances[rows])
        if self.background is None:
            return typical
        return with_doses(typical, self._base, self.classes[rows] == self.background)

    def compare(self, counts: Floats, n_classes: int) -> ClassLikelihoods:
        """Score C-ordered (n, channels) counts."""
        spectra = self._spectra
        likelihoods = log_likelihoods(counts, spectra)
        misfit = measure_misfit(counts, spectra.values[likelihoods.argmax(axis=1)], self.families)
        power = self._weight(counts.sum(axis=1)) if self.usual_misfit is None else _POWER / misfit.dispersions
        scores, best = np.full((2, len(counts), n_classes), _IMPOSSIBLE)
        nearest = np.zeros(best.shape, np.intp)
        for code, start, size in zip(
            *np.unique(self.classes[spectra.origins], return_index=True, return_counts=True), strict=True
        ):
            own = likelihoods[:, start : start + size]
            best[:, code], nearest[:, code] = own.max(axis=1), spectra.origins[start + own.argmax(axis=1)]
            odds = np.exp(power[:, None] * (own - best[:, code, None])) * spectra.priors[start : start + size]
            scores[:, code] = power * best[:, code] + np.log(odds.sum(axis=1))
        explained = best.max(axis=1) - np.einsum("nf,f->n", counts, np.log(self._base))
        return ClassLikelihoods(scores - scores.max(axis=1, keepdims=True), best, nearest, explained, misfit)

    def _weight(self, totals: Floats) -> Floats:
        return self.sharpness / (1 + totals / self.saturation)

    def probabilities(self, parts: Decomposition, found: ClassLikelihoods) -> Floats:
        """(n, classes) probabilities for samples like the training ones, with classes equally likely beforehand."""
        trust = self.trust * parts.totals / (parts.totals + _HALF_TRUST)
        if self.usual_misfit is None:
            return softmax(found.scores + trust[:, None] * parts.logits)
        # The paper's weights suit the groups that they were learnt on, so they fade with misfit.
        trust /= np.sqrt(found.misfit.dispersions)
        return softmax(self._weight(parts.totals)[:, None] * found.scores + trust[:, None] * parts.logits)

    def judge(self, parts: Decomposition, found: ClassLikelihoods) -> Judgement:
        """The probabilities once the chance of a new process is allowed for."""
        probabilities, poor = self.probabilities(parts, found), parts.cosines < self.min_cosine
        if self.usual_misfit is None:
            return Judgement(probabilities, np.zeros(len(poor)), poor)
        totals, misfit = np.maximum(parts.totals, 1), found.misfit
        flat = -totals * np.log(self.profiles.shape[1])
        second, first = np.sort(np.column_stack([found.best, flat]), axis=1)[:, -2:].T
        # A spectrum that one class alone comes near may be a little further from it.
        poor &= (parts.cosines < LOWEST_COSINE) | (first - second < _DISTINCT * np.maximum(totals, _ENOUGH))
        beyond_chance = misfit.signs / (misfit.chance + np.outer(totals, self.usual_misfit))
        beyond_class = misfit.signs / np.outer(np.maximum(found.explained * ~poor, 1), _TOLERATED)
        odds = np.minimum(beyond_chance**_STEEPLY, beyond_class**_SLOWLY).max(axis=1)
        novelty = odds / (1 + odds)
        vague = softmax(_VAGUE * found.best / totals[:, None])
        if self.background is not None:
            vague[:, self.background] *= _BACKGROUND_ODDS
        doubt = np.where(novelty > MOST_NOVELTY, 1, novelty)[:, None]
        return Judgement(probabilities + doubt * (shares(vague) - probabilities), novelty, poor)


def decompose_counts(counts: Floats, signatures: Floats, weights: Floats, profiles: Floats) -> Decomposition:
    """Fit C-ordered (n, channels) counts. No sum goes through BLAS, so a sample gets the same bits in any batch."""
    exposures = nnls(signatures, counts)
    cosines = denoised_cosines(counts, np.einsum("nk,kf->nf", exposures, signatures))
    if len(profiles):
        directions = profiles / np.linalg.norm(profiles, axis=1, keepdims=True)
        closest = directions[np.einsum("nf,pf->np", counts, directions).argmax(axis=1)]
        cosines = np.maximum(cosines, denoised_cosines(counts, closest))
    return Decomposition(counts.sum(axis=1), exposures, class_logits(exposures, weights), cosines)
