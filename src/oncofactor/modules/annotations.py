"""Tests of module scores against what else is known about the samples."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtr

from oncofactor.errors import InputError, examples
from oncofactor.modules.moments import Moments, moments_from_sums, normal_deviate, ratio
from oncofactor.notes import logger, noted
from oncofactor.stats.fdr import fdr

log = logger(__name__)

FEWEST_SAMPLES = 3

_COLUMNS = {"module": object, "annotation": object, "level": object, "n": int, "measure": object, "effect": float}


@noted
def annotate_modules(sample_factors: pd.DataFrame, annotations: pd.DataFrame) -> pd.DataFrame:
    """Test every module against every column of `annotations`; both tables are indexed by sample.

    Each level of a column of categories with at least three samples is tested for higher scores than the other
    samples (a rank-sum test; `effect` is the AUROC). A column of numbers is tested for a rank correlation of either
    sign (`effect` is Spearman's rho). `q` is the false discovery rate over all tests. Best first within a module.
    """
    scores = sample_factors.dropna()
    aligned = align_annotations(annotations, scores.index)
    parts, untested = [], []
    for name, column in aligned.items():
        known = column.notna().to_numpy()
        test = _test_numbers if column.dtype.kind in "iuf" else _test_levels
        part = test(scores[known].rank(), column[known]) if column.nunique() > 1 else None
        if part is None:
            untested.append(name)
        else:
            parts.append(part.assign(annotation=name))
    if untested:
        log.info("Annotations with nothing to compare, such as ids, are not tested: %s.", examples(untested))
    table = pd.concat(parts) if parts else pd.DataFrame(columns=[*_COLUMNS, "p"])
    table = table[[*_COLUMNS, "p"]].astype(_COLUMNS | {"p": float})
    table["q"] = fdr(table["p"])
    position = sample_factors.columns.get_indexer(table["module"])
    return table.iloc[np.lexsort((-table["effect"].abs(), table["p"], position))].reset_index(drop=True)


def align_annotations(annotations: pd.DataFrame, samples: pd.Index) -> pd.DataFrame:
    """The rows of `annotations` for `samples`. Repeated ids, or none in common, are refused."""
    annotations = pd.DataFrame(annotations)
    shared = annotations[annotations.index.isin(samples)]
    if shared.index.has_duplicates:
        repeated = examples(shared.index[shared.index.duplicated()].unique())
        raise InputError(f"The annotations have samples more than once: {repeated}. Give each one row.")
    if not len(shared):
        raise InputError(
            f"The annotations have none of the samples: they have {examples(annotations.index, 3)}, and the blocks "
            f"{examples(samples, 3)}. Put the same ids in their first column."
        )
    return shared.reindex(samples)


def _moments(values: NDArray[np.float64]) -> Moments:
    return moments_from_sums(len(values), *((values**power).sum(axis=0) for power in (1, 2, 3)))


def _test_numbers(ranks: pd.DataFrame, column: pd.Series) -> pd.DataFrame | None:
    count = len(column)
    if count <= FEWEST_SAMPLES:
        return None
    centred, other = (each.to_numpy(np.float64) - (count + 1) / 2 for each in (ranks, column.rank()))
    first, second = _moments(centred), _moments(other)
    rho = ratio(other @ centred / count, first.deviation * second.deviation)
    p = 2 * ndtr(-np.abs(normal_deviate(rho, count, first.skewness * second.skewness)))
    return pd.DataFrame({"module": ranks.columns, "level": "", "n": count, "measure": "rho", "effect": rho, "p": p})


def _test_levels(ranks: pd.DataFrame, column: pd.Series) -> pd.DataFrame | None:
    count = len(column)
    codes, levels = pd.factorize(column)
    sizes = np.bincount(codes)
    tested = np.flatnonzero(sizes >= FEWEST_SAMPLES)
    if not len(tested):
        return None
    centred = ranks.to_numpy(np.float64) - (count + 1) / 2
    sums = (sparse.csr_array((np.ones(count), (codes, np.arange(count)))) @ centred)[tested]
    size = sizes[tested, None].astype(np.float64)
    first, second = _moments(centred), moments_from_sums(count, size, size, size)
    r = ratio(sums / count, first.deviation * second.deviation)
    k = ranks.shape[1]
    return pd.DataFrame(
        {
            "module": np.tile(ranks.columns, len(tested)),
            "level": np.repeat([str(level) for level in levels[tested]], k),
            "n": np.repeat(sizes[tested], k),
            "measure": "auroc",
            "effect": (0.5 + sums / (size * (count - size))).ravel(),
            "p": ndtr(-normal_deviate(r, count, first.skewness * second.skewness)).ravel(),
        }
    )
