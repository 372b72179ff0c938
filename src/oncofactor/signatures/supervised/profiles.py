"""The typical profiles of each class, which the default predictor compares a sample with."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.arrays import Floats
from oncofactor.signatures.supervised.classifier import CountClassifier
from oncofactor.signatures.supervised.labelled import LabelledCounts
from oncofactor.solvers.nnls import nnls
from oncofactor.solvers.supervised.fit import shares

# The share of a profile's difference from the background that each version keeps, and the version's weight.
_DOSES = {1.0: 0.6, 0.7: 0.2, 0.5: 0.2}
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


def typical_profiles(real: LabelledCounts, signatures: Floats) -> CountClassifier:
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


def with_doses(found: CountClassifier, background: int) -> CountClassifier:
    """Add weaker versions of the other classes' profiles: a new compound or gene may act less strongly."""
    plain = found.classes == background
    base = found.priors[plain] @ found.profiles[plain]
    versions = [
        (row, dose, weight)
        for row, is_plain in enumerate(plain)
        for dose, weight in ({1.0: 1.0} if is_plain else _DOSES).items()
    ]
    rows, doses, weights = map(np.array, zip(*versions, strict=True))
    return replace(
        found,
        profiles=base + doses[:, None] * (found.profiles[rows] - base),
        classes=found.classes[rows],
        groups=[found.groups[row] for row in rows],
        priors=found.priors[rows] * weights,
    )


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
