"""The typical profiles of each class, which the default predictor compares a sample with."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import special

from oncofactor.arrays import Floats
from oncofactor.signatures.channels import channel_families
from oncofactor.signatures.supervised.classifier import CountClassifier
from oncofactor.signatures.supervised.labelled import LabelledCounts
from oncofactor.solvers.nnls import nnls
from oncofactor.solvers.supervised.fit import shares

_MOST_DONORS = 100
_FOREIGN_START = 0.1
_MIXTURE_STEPS = 60
# A prior's strength is in mutations. One channel in a hundred is free of it: its prior is six places weaker.
_STRENGTHS, _FREE_SHARE, _FREE_PLACES = 2.0 ** np.arange(-2, 15), 0.01, 6
_MOST_SPLITS = 7
_MORE_MUTATIONS = 1.2
_CONTAINED = 0.75
_CONTROL_NAME = re.compile(
    "controls?|ctrl|wt|wild.?type|none|normal|parental|untreated|mock|neg(ative)?|other|background"
    "|mss|(mmr|hr|ber)p|.*proficient|non.+",
    re.IGNORECASE,
)


def named_control(classes: Iterable[str]) -> str | None:
    """The one class whose name says that nothing is the matter with it."""
    named = [name for name in classes if _CONTROL_NAME.fullmatch(name)]
    return named[0] if len(named) == 1 else None


def find_background(real: LabelledCounts) -> int | None:
    """The position of the class whose mutations every other class has too, with more on top; else of the control."""
    classes = real.labels["class"]
    burdens = real.counts.sum(axis=1).groupby(classes).median().sort_values()
    typical = shares(real.counts.groupby(classes).sum().loc[burdens.index]) * burdens.to_numpy()[:, None]
    contained = np.minimum(typical[1:], typical[0]).sum(axis=1) >= _CONTAINED * burdens.iloc[0]
    underlies = contained.all() and burdens.iloc[1] >= _MORE_MUTATIONS * burdens.iloc[0]
    name = burdens.index[0] if underlies else named_control(real.classes)
    return None if name is None else real.classes.index(name)


def typical_profiles(real: LabelledCounts, signatures: Floats, background: int | None) -> CountClassifier:
    """Pool each group's counts, and shrink them towards what the other groups predict."""
    counts, codes = real.counts.to_numpy(), real.codes
    totals = counts.sum(axis=1)
    sums, owners, groups = [], [], []
    for (_, group), rows in real.labels.groupby(["class", "group"]).indices.items():
        # One hypermutated sample must not stand for its whole group.
        capped = counts[rows] * np.minimum(2 * np.median(totals[rows]) / totals[rows], 1)[:, None]
        for part in _subgroups(capped):
            sums.append(part.sum(axis=0))
            owners.append(codes[rows[0]])
            groups.append(str(group))
    pooled, classes = np.array(sums), np.array(owners)
    background = background if background in owners else None
    profiles, allowances = _shrink(pooled, _predict_from_others(pooled, classes, background, signatures))
    priors = 1 / np.bincount(classes)[classes]
    return CountClassifier(
        profiles,
        classes,
        groups,
        priors,
        background=background,
        usual_misfit=np.zeros(2),
        allowances=allowances,
        families=channel_families(real.counts.columns),
    )


def _predict_from_others(
    pooled: Floats, classes: NDArray[np.intp], background: int | None, signatures: Floats
) -> Floats:
    """Fit each row as a mixture of the others and a flat spectrum, starting from its own class and the background."""
    channels = pooled.shape[1]
    donors = np.argsort(-pooled.sum(axis=1), kind="stable")[:_MOST_DONORS]
    smooth = 0.9 * channels * shares(nnls(signatures, pooled[donors]) @ signatures) + 0.1
    spectra = shares(np.vstack([pooled[donors] + smooth, np.ones(channels)]))
    related = (classes[:, None] == classes[donors]) | (classes[donors] == background)
    weights = np.full((len(pooled), len(spectra)), _FOREIGN_START)
    weights[:, :-1][related] = 1
    weights[donors, np.arange(len(donors))] = 0
    for _ in range(_MIXTURE_STEPS):
        weights = shares(weights * ((pooled / (weights @ spectra)) @ spectra.T))
    return weights @ spectra


def _shrink(pooled: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """Posterior mean profiles under gamma priors around `expected`, each of the strength that its counts favour.

    Also returns the log likelihood for each mutation that the noise left in a profile costs a new sample. Without
    that allowance, groups with few mutations lose their own samples to groups with many.
    """
    totals, strengths = pooled.sum(axis=1, keepdims=True), _STRENGTHS[:, None, None]
    shapes, rates = strengths * expected, strengths + totals
    marginals = special.gammaln(shapes + pooled) - special.gammaln(shapes)
    marginals += shapes * np.log(strengths) - (shapes + pooled) * np.log(rates)
    free = marginals[:-_FREE_PLACES] + np.log(_FREE_SHARE)
    either = np.logaddexp(free, marginals[_FREE_PLACES:] + np.log1p(-_FREE_SHARE))
    weak, rows = either.sum(axis=2).argmax(axis=0), np.arange(len(pooled))
    chance = np.exp(free[weak, rows] - either[weak, rows])
    pulls = [(chance, weak), (1 - chance, weak + _FREE_PLACES)]
    own = np.sum([share * totals / rates[place, rows] for share, place in pulls], axis=0)
    profiles = shares(own * pooled / totals + (1 - own) * expected)
    return profiles, (own**2 * np.minimum(totals * profiles, 1)).sum(axis=1) / (2 * totals[:, 0])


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
