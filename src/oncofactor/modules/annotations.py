"""Tests of modules against what else is known about the samples."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr

from oncofactor.arrays import Doubles, Flags, Floats
from oncofactor.modules.annotation_kinds import SortedAnnotations, sort_annotations
from oncofactor.modules.moments import correlate_columns, moments_from_sums, normal_deviate, ratio
from oncofactor.notes import noted
from oncofactor.stats.cox import logrank
from oncofactor.stats.cuts import logrank_scores
from oncofactor.stats.fdr import fdr
from oncofactor.stats.overlap import fisher_p

FEWEST_SAMPLES = 3

_COLUMNS = {"module": object, "annotation": object, "level": object, "n": int, "measure": object, "effect": float}
_COUNTS = {"direction": object, "in_module": int, "module_size": int}


@noted
def annotate_modules(
    sample_factors: pd.DataFrame,
    annotations: pd.DataFrame,
    *,
    members: pd.DataFrame | None = None,
    time: str | Iterable[str] | None = None,
    event: str | None = None,
    event_value: Any = None,
) -> pd.DataFrame:
    """Test every module against every column of `annotations`, in both directions.

    Parameters
    ----------
    sample_factors : DataFrame
        Samples by modules.
    annotations : DataFrame
        Indexed by sample. Words and numbered groups are categories, and ids are skipped.
    members : DataFrame, optional
        `module` and `sample`. A category or survival must then set a module's own samples apart, as well as its scores.
    time, event, event_value : optional
        The columns of survival and the values that mean an event, where their names do not show it.

    Returns
    -------
    DataFrame
        Best first within a module. `effect` is an AUROC, Spearman's rho or a hazard ratio, as `measure` says; `q` is
        the false discovery rate over all tests. `in_module` of the module's `module_size` samples have the level.
    """
    known = sort_annotations(annotations, sample_factors.index, time, event, event_value)
    return compare_annotations(sample_factors, known or SortedAnnotations({}, {}, {}), members)


def compare_annotations(scores: pd.DataFrame, known: SortedAnnotations, members: pd.DataFrame | None) -> pd.DataFrame:
    """The table of `annotate_modules`, from annotations that are sorted and have the rows of `scores`."""
    inside = np.zeros(scores.shape, bool)
    if members is not None:
        rows, columns = scores.index.get_indexer(members["sample"]), scores.columns.get_indexer(members["module"])
        inside[rows[rows >= 0], columns[rows >= 0]] = True
    parts = []
    kinds: list[tuple[dict[str, Any], Any]] = [
        (known.categories, _compare_levels),
        (known.numbers, _compare_numbers),
        (known.survivals, _compare_survival),
    ]
    for columns_of_kind, compare in kinds:
        for name, column in columns_of_kind.items():
            has = (pd.DataFrame(column).notna().all(axis=1) & scores.notna().all(axis=1)).to_numpy()
            if has.sum() > FEWEST_SAMPLES:
                ranks = scores[has].rank().to_numpy(np.float64) - (has.sum() + 1) / 2
                part = pd.DataFrame(compare(ranks, inside[has], column[has]))
                modules = np.resize(scores.columns.to_numpy(), len(part))
                sizes = np.resize(inside[has].sum(axis=0), len(part))
                parts += [part.assign(module=modules, annotation=name, module_size=sizes)] if len(part) else []
    types = _COLUMNS | {"p": float} | _COUNTS
    table = (pd.concat(parts) if parts else pd.DataFrame(columns=list(types)))[list(types)].astype(types)
    if inside.any():  # A module with no sample of its own has nothing to describe.
        table["p"] = table["p"].mask((table["module_size"] == 0) & (table["measure"] != "rho"), 1.0)
    table.insert(len(_COLUMNS) + 1, "q", fdr(table["p"]))
    position = scores.columns.get_indexer(table["module"])
    return table.iloc[np.lexsort((-table["effect"], table["p"], position))].reset_index(drop=True)


def _both(z: Floats, own_p: Floats, inside: Flags) -> Floats:
    """Two-sided p, from the scores' `z` and the members' one-sided p in its direction: the weaker of the two."""
    return np.minimum(2 * np.maximum(ndtr(-np.abs(z)), np.where(inside.any(axis=0), own_p, 0)), 1)


def _compare_numbers(ranks: Doubles, inside: Flags, column: pd.Series) -> dict[str, Any]:
    rho, z = (each[0] for each in correlate_columns(column.rank().to_numpy(np.float64)[:, None], ranks))
    figures = {"effect": rho, "p": 2 * ndtr(-np.abs(z)), "direction": np.where(rho > 0, "high", "low")}
    return {"level": "", "n": len(column), "measure": "rho", "in_module": inside.sum(axis=0), **figures}


def _compare_levels(ranks: Doubles, inside: Flags, column: pd.Series) -> dict[str, Any]:
    count, k = ranks.shape
    codes, levels = pd.factorize(column)
    sizes = np.bincount(codes)
    tested = np.flatnonzero((sizes >= FEWEST_SAMPLES) & (sizes < count))
    of_level = sparse.csr_array((np.ones(count), (codes, np.arange(count))))[tested]
    sums, held, size = of_level @ ranks, (of_level @ inside.astype(float)).astype(int), sizes[tested, None]
    first = moments_from_sums(count, *((ranks**power).sum(axis=0) for power in (1, 2, 3)))
    second = moments_from_sums(count, size, size, size)
    r = ratio(sums / count, first.deviation * second.deviation)
    members = inside.sum(axis=0)
    own = np.where(r > 0, fisher_p(held, size, members, count), fisher_p(members - held, count - size, members, count))
    return {
        "level": np.repeat([str(level) for level in levels[tested]], k),
        "n": np.repeat(sizes[tested], k),
        "measure": "auroc",
        "effect": (0.5 + sums / (size * (count - size))).ravel(),
        "p": _both(normal_deviate(r, count, first.skewness * second.skewness), own, inside).ravel(),
        "direction": np.where(r > 0, "enriched", "depleted").ravel(),
        "in_module": held.ravel(),
    }


def _compare_survival(ranks: Doubles, inside: Flags, outcomes: pd.DataFrame) -> dict[str, Any]:
    """The scores' trend in log-rank scores, and Peto's hazard ratio of the members, or else of the upper half."""
    order = np.argsort(-outcomes["time"].to_numpy(), kind="stable")
    time, event = (outcomes[name].to_numpy(np.float64)[order] for name in ("time", "event"))
    excess = logrank_scores(time, event, np.ones((1, len(time)), bool)).T
    z = correlate_columns(excess, ranks[order]).z[0]
    groups, sums = np.where(inside.any(axis=0), inside, ranks > 0)[order], np.empty((ranks.shape[1], 2))
    logrank(time, event, np.ascontiguousarray(groups.T, np.float64), sums)
    own = ndtr(-np.sign(z) * ratio(sums[:, 0], np.sqrt(sums[:, 1])))
    return {
        "level": "",
        "n": len(time),
        "measure": "hazard_ratio",
        "effect": np.exp(ratio(sums[:, 0], sums[:, 1])),
        "p": _both(z, own, inside),
        "direction": np.where(z > 0, "shorter", "longer"),
        "in_module": (event @ inside[order]).astype(int),
    }
