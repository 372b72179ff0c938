"""The default predictor: the likelihood of a sample's counts, joined to the paper's logits.

Each class is a mixture of typical profiles. A sample of n mutations has the logits

    log mean over the class's profiles of likelihood ** (sharpness / (1 + n / saturation))
        + trust * n / (n + 100) * the paper's logit from its exposures

A sample that fits no profile as well as held-out training samples do may come from a gene or compound that the model
has not seen. Part of its probability is then spread evenly over the classes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from oncofactor.arrays import Flags, Floats
from oncofactor.solvers.matching import denoised_cosines
from oncofactor.solvers.nnls import nnls
from oncofactor.solvers.supervised.fit import class_logits, shares, softmax

MIN_COSINE = 0.85
LOWEST_COSINE = 0.75
MIN_PROBABILITY = 0.5
MOST_NOVELTY = 0.5

_HALF_TRUST = 100
_HALF_MISFIT = 10
# Twice the counting noise is allowed for, which is what a resample of a real sample has.
_ALLOWANCE = 2
_MOST_DOUBT = 0.4
_HALF_DOUBT = 0.15
_CHANCE_MISFIT = 5.5  # Standard deviations.
_BACKGROUND_ODDS = 0.5
_VAGUE = 0.5  # What is left of a novel sample's evidence, in mutations.
_DISTINCT = 0.15  # Log likelihood for each mutation.
_ENOUGH = 300


class ClassLikelihoods(NamedTuple):
    """What n samples say before calibration.

    Attributes
    ----------
    totals : (n,) mutations.
    exposures : (n, k), by NNLS.
    logits : (n, classes), the paper's.
    likelihoods : (n, profiles), logarithms.
    cosines : (n,) to the reconstruction or the closest typical profile, with counting noise taken out.
    misfits : (n,) the log likelihood by which the likeliest profile falls short of a perfect fit, beyond noise.
    noise : (n,) the same shortfall as counting noise alone gives it.
    """

    totals: Floats
    exposures: Floats
    logits: Floats
    likelihoods: Floats
    cosines: Floats
    misfits: Floats
    noise: Floats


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
    sharpness : The power of the likelihood at few mutations; 1 takes it at face value.
    saturation : The number of mutations beyond which more add little evidence.
    trust : The weight of the paper's logits.
    min_cosine : A sample that fits worse is not explained.
    background : The position of the class that the others add their mutations to, if there is one.
    usual_misfit : The misfit for each mutation that few training samples exceed. None: every sample is taken to be
        like the training ones.
    min_probability : The likeliest class is called only if it has this much.
    flattening : The power that the classes' probabilities are raised to, at most 1.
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
    usual_misfit: float | None = None
    min_probability: float = MIN_PROBABILITY
    flattening: float = 1.0

    def __post_init__(self) -> None:
        if not len(self.profiles) == len(self.classes) == len(self.groups) == len(self.priors):
            raise ValueError("the typical profiles and their labels differ in number")
        if not ((self.profiles > 0).all() and (self.priors > 0).all()):
            raise ValueError("the typical profiles are not positive")
        if self.background is not None and self.background not in self.classes:
            raise ValueError("the background has no typical profile")

    def probabilities(self, evidence: ClassLikelihoods) -> Floats:
        """(n, classes) probabilities for samples like the training ones, with classes equally likely beforehand."""
        totals = evidence.totals[:, None]
        power = self.sharpness / (1 + totals / self.saturation)
        logits = self.trust * totals / (totals + _HALF_TRUST) * evidence.logits
        if self.usual_misfit is not None:  # The paper's weights suit the groups that they were learnt on.
            logits /= 1 + np.maximum(evidence.misfits[:, None] - self.usual_misfit * totals, 0) / _HALF_MISFIT
        each_profile = softmax(power * evidence.likelihoods + np.log(self.priors) + logits[:, self.classes])
        by_class = np.asarray(np.einsum("np,pc->nc", each_profile, np.eye(logits.shape[1])[self.classes]))
        return by_class if self.flattening == 1 else shares(by_class**self.flattening)

    def judge(self, evidence: ClassLikelihoods) -> Judgement:
        """The probabilities once the chance of a new process is allowed for."""
        probabilities, poor = self.probabilities(evidence), evidence.cosines < self.min_cosine
        if self.usual_misfit is None:
            return Judgement(probabilities, np.zeros(len(poor)), poor)
        totals, classes = np.maximum(evidence.totals, 1), range(probabilities.shape[1])
        best = np.column_stack(
            [evidence.likelihoods[:, self.classes == c].max(axis=1, initial=-1e300) for c in classes]
        )
        flat = -totals * np.log(self.profiles.shape[1])
        second, first = np.sort(np.column_stack([best, flat]), axis=1)[:, -2:].T
        # A spectrum that one class alone comes near may be a little further from it.
        poor &= (evidence.cosines < LOWEST_COSINE) | (first - second < _DISTINCT * np.maximum(totals, _ENOUGH))
        excess = np.maximum(evidence.misfits - self.usual_misfit * totals, 0)
        novelty = _MOST_DOUBT * excess**2 / (excess**2 + (_HALF_DOUBT * totals) ** 2)
        vague = softmax(_VAGUE * best / totals[:, None])
        if self.background is not None:
            # A new process leaves more of a sample's difference from the background than the best profile explains.
            explained = best.max(axis=1) - best[:, self.background]
            spread = np.sqrt(_ALLOWANCE * evidence.noise + (self.usual_misfit * totals / 3) ** 2 + 1)
            unseen = special.expit(excess / spread - np.maximum(explained / spread, _CHANCE_MISFIT))
            novelty = np.maximum(novelty, unseen * (excess > 0))
            vague[:, self.background] *= _BACKGROUND_ODDS
        novelty[poor & (excess > 0)] = 1
        doubt = np.where(novelty > MOST_NOVELTY, 1, novelty)[:, None]
        return Judgement(probabilities + doubt * (shares(vague) - probabilities), novelty, poor)


def weigh_evidence(counts: Floats, signatures: Floats, weights: Floats, profiles: Floats) -> ClassLikelihoods:
    """Score (n, channels) counts. No sum goes through BLAS, so a sample gets the same bits in any batch."""
    counts = np.ascontiguousarray(counts)
    totals = counts.sum(axis=1)
    exposures = nnls(signatures, counts)
    cosines = denoised_cosines(counts, np.einsum("nk,kf->nf", exposures, signatures))
    likelihoods = np.einsum("nf,pf->np", counts, np.log(profiles))
    noise: Floats = np.zeros(len(counts))
    misfits = noise
    if len(profiles):
        directions = profiles / np.linalg.norm(profiles, axis=1, keepdims=True)
        closest = directions[np.einsum("nf,pf->np", counts, directions).argmax(axis=1)]
        cosines = np.maximum(cosines, denoised_cosines(counts, closest))
        perfect = np.einsum("nf,nf->n", counts, np.log(np.maximum(counts, 1))) - special.xlogy(totals, totals)
        noise = _counting_noise(totals[:, None] * profiles[likelihoods.argmax(axis=1)])
        misfits = perfect - likelihoods.max(axis=1) - _ALLOWANCE * noise
    return ClassLikelihoods(totals, exposures, class_logits(exposures, weights), likelihoods, cosines, misfits, noise)


def _counting_noise(means: Floats) -> Floats:
    """Half the expected Poisson deviance of each row. A channel's is about 1, and falls as it becomes rare."""
    return np.asarray(np.minimum(0.75 * np.sqrt(means), 0.5).sum(axis=1))
