"""Whether the blocks of a module are really linked.

A joint fit pairs up whatever goes best together, so a module's scores follow several blocks even if their samples have
been mixed up. A link is therefore tested on variables that were made without seeing how the samples pair: each block's
features, and the components of that block fitted alone. The module only picks among those, and the test allows for
every pair that it could have picked. Each block's own structure is kept, and no fit is repeated.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr

from oncofactor.arrays import Doubles, Flags, Floats, Integers
from oncofactor.modules.moments import correlate_columns, feature_values
from oncofactor.modules.preparation import OVERLAP, Prepared
from oncofactor.solvers.joint.fit import JointSettings, fit_joint
from oncofactor.solvers.joint.masked import Block, prepare

LEVEL = 0.01
"""The chance that a fit links any two blocks that have nothing to do with each other."""
LEVEL_WHEN_PAIRED = 0.2
"""The level of one test, between blocks that other links have shown to be of the same samples."""
COMPONENT = "(component)"

_MOST_FEATURES, _MOST_COMPONENTS = 10, 3
_LEAST_LIKENESS = 0.4
_ALONE = JointSettings(n_restarts=1, max_iter=40, overlap=OVERLAP)
# Features with features, features with components either way round, and components with components.
_KINDS_OF_PAIR = 4
_COLUMNS = {"module": int, "block": int, "other": int, "by": object, "other_by": object, "r": float, "p": float}


class _Witnesses(NamedTuple):
    """What stands for one block in one module."""

    values: Doubles
    """(samples, witnesses), NaN where not measured."""
    names: list[object]
    choices: Doubles
    """(witnesses,): how many others could have been picked in place of each."""


def find_links(prepared: Prepared, scores: Floats, member: Flags, r: Floats, alone: Sequence[Doubles]) -> pd.DataFrame:
    """For each `module` and two blocks in which it has members, the best-linked pair of witnesses.

    `member` and `r` are (k, features), and `alone` is from `fit_alone`. Modules and blocks are given by position; `p`
    allows for the choice of pair.
    """
    present = np.column_stack([member[:, span].any(axis=1) for span in prepared.spans])
    shared = np.flatnonzero(present.sum(axis=1) > 1)
    needed = np.flatnonzero(present[shared].any(axis=0)).tolist()
    likeness = {block: correlate_columns(scores, alone[block]).r for block in needed}
    tests = _KINDS_OF_PAIR * len(prepared.spans) * (len(prepared.spans) - 1) / 2
    rows = []
    for module in shared:
        witnesses = {
            block: _witnesses(
                prepared, block, np.where(member[module], r[module], 0), alone[block], likeness[block][module]
            )
            for block in np.flatnonzero(present[module]).tolist()
        }
        for (first, one), (second, other) in combinations(witnesses.items(), 2):
            found = correlate_columns(one.values, other.values)
            p = ndtr(-found.z) * np.outer(one.choices, other.choices)
            i, j = np.unravel_index(p.argmin(), p.shape)
            rows.append((module, first, second, one.names[i], other.names[j], found.r[i, j], min(p[i, j], 1.0)))
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    groups = _connected(table.assign(linked=table["p"] * tests <= LEVEL), len(prepared.spans))
    paired = groups[table["block"]] == groups[table["other"]]
    return table.assign(linked=paired & (table["p"] <= LEVEL_WHEN_PAIRED))


def linked_blocks(links: pd.DataFrame, sizes: Floats) -> Flags:
    """(k, blocks): where a module keeps its members. Of its groups of linked blocks, that of most `sizes` does."""
    kept = np.ones(sizes.shape, bool)
    for module, own in links.groupby("module"):
        groups = _connected(own, sizes.shape[1])
        kept[module] = groups == np.bincount(groups, sizes[module]).argmax()
    return kept


def _connected(links: pd.DataFrame, count: int) -> Integers:
    """(blocks,): a number for each group of blocks that `links` join, directly or through others."""
    graph, passed = np.zeros((count, count), bool), links[links["linked"]]
    graph[passed["block"], passed["other"]] = True
    return connected_components(graph, directed=False)[1]


def fit_alone(prepared: Prepared, number: int, k: int, seed: int) -> Doubles:
    """(samples, at most k): the scores of one block's own components, NaN for samples that lack the block."""
    block = list(prepared.sketch.scaled.blocks.values())[number]
    data, rank = prepare([Block(block.values)]), min(k, *block.values.shape)
    scores = np.full((prepared.data.shape[0], rank), np.nan)
    measured = data.measured_per_sample > 0
    scores[block.samples[measured]] = fit_joint(data, [rank], _ALONE, seed)[rank][0].scores[measured]
    return scores


def _witnesses(prepared: Prepared, block: int, r: Floats, components: Doubles, likeness: Floats) -> _Witnesses:
    """The module's leading members in the block, and the block's own components that are most like the module."""
    span, features = prepared.spans[block], list(prepared.scalings.values())[block].features
    leading = np.argsort(-r[span], kind="stable")[: min(_MOST_FEATURES, np.count_nonzero(r[span]))]
    alike = np.argsort(-likeness, kind="stable")[: min(_MOST_COMPONENTS, np.sum(likeness >= _LEAST_LIKENESS))]
    values = np.hstack([feature_values(prepared.data, span.start + leading), components[:, alike]])
    varying = np.count_nonzero(prepared.moments.deviation[span])
    choices = np.repeat([float(varying), components.shape[1]], [len(leading), len(alike)])
    return _Witnesses(_without_outliers(values), [*features[leading], *[COMPONENT] * len(alike)], choices)


def _without_outliers(values: Doubles) -> Doubles:
    """Columns capped at their third largest value and two standard deviations below their mean.

    No link then rests on one or two samples, and what tail remains is the upper one, for which the test allows.
    """
    third = np.sort(np.nan_to_num(values, nan=-np.inf), axis=0)[-min(3, len(values))]
    capped = np.minimum(values, np.maximum(third, np.nanmin(values, axis=0)))
    return np.maximum(capped, np.nanmean(capped, axis=0) - 2 * np.nanstd(capped, axis=0))
