"""Choosing the number of modules."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.errors import InputError
from oncofactor.modules.blocks import upright
from oncofactor.modules.consensus import align_restarts, find_consensus
from oncofactor.modules.held_out import Errors, cell_errors
from oncofactor.modules.preparation import Prepared, Weights, prepare_blocks
from oncofactor.modules.scoring import rescore
from oncofactor.notes import noted
from oncofactor.results import Result
from oncofactor.runtime.runner import single_threaded_blas
from oncofactor.solvers.joint.fit import JointFit, JointSettings, best_fit, fit_joint

NEAR_TIE = 0.01
"""A held-out error within this share of the least, or within two standard errors of it, is a near tie."""

# Differences in held-out error below this, where the features' means have 1, can come from the penalties alone.
_RESOLUTION = 5e-4
_BYTES_PER_BATCH = 400_000_000


@dataclass(frozen=True, repr=False, eq=False)
class ModuleRanks(Result, report="module_ranks_report"):
    """A scan over the number of modules, with one recommended."""

    ranks: pd.DataFrame
    """One row for each k. `held_out_error` is 1 for a fit that does no better than each feature's mean."""
    blocks: pd.DataFrame
    """The held-out `r2` of each `k` and `block`."""
    k: int
    reason: str
    near_ties: list[int]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table under the stem of its file."""
        return {"ranks": self.ranks, "block_errors": self.blocks}

    def headline(self) -> dict[str, Any]:
        """The figures for summary.json."""
        return {"k": self.k, "reason": self.reason, "near_ties": self.near_ties}

    def describe(self) -> str:
        """The recommendation, its reason and the near ties."""
        ties = ", ".join(map(str, self.near_ties)) or "none"
        return f"Recommended k: {self.k}. {self.reason}\nNear ties: {ties}."


@noted
def rank_modules(
    blocks: Mapping[str, pd.DataFrame],
    ranks: Iterable[int],
    *,
    scale: Mapping[str, str] | None = None,
    weights: Weights = None,
    n_restarts: int = JointSettings.n_restarts,
    ridge: float | None = None,
    overlap: float | None = None,
    solver: str = "hals",
    max_iter: int | None = None,
    seed: int = 0,
) -> ModuleRanks:
    """Fit each of `ranks`, and recommend the least that predicts hidden cells within a standard error of the best.

    The other arguments are those of `fit_modules`.
    """
    given = list(ranks) if isinstance(ranks, Iterable) else [ranks]
    if not given:
        raise InputError("There are no ranks to try. Give some, such as range(2, 11).")
    with single_threaded_blas:
        prepared = prepare_blocks(upright(blocks), scale, weights)
        prepared.check_ranks(given)
        tried = sorted(set(map(int, given)))
        settings = prepared.settings(n_restarts, ridge, overlap, solver, max_iter)
        rows = [
            _describe_fits(prepared, fits, settings, seed)
            for batch in _batches(tried, 4 * sum(prepared.data.shape) * settings.n_restarts)
            for fits in fit_joint(prepared.data, batch, settings, seed).values()
        ]
        errors = cell_errors(prepared.sketch, tried, settings, seed)
    table = pd.DataFrame(rows, dtype=float).astype({"modules_alive": int})
    table.insert(0, "k", tried)
    table["held_out_error"], table["standard_error"] = _compare(errors, np.array(list(prepared.weights.values())))
    k, reason, near_ties = recommend_rank(table)
    table["recommended"] = (table["k"] == k).astype(int)
    return ModuleRanks(table, _by_block(errors, list(prepared.weights)), k, reason, near_ties)


def recommend_rank(table: pd.DataFrame) -> tuple[int, str, list[int]]:
    """The rank, the reason and the near ties, from rising `k` with their `held_out_error` and `standard_error`."""
    ranks, error, spread = (table[name].to_numpy() for name in ("k", "held_out_error", "standard_error"))
    least, excess = error.argmin(), error - error.min()
    chosen = np.argmax(excess <= np.maximum(spread, _RESOLUTION))
    near = excess <= np.maximum(2 * spread, max(NEAR_TIE * error.min(), _RESOLUTION))
    reason = f"It predicts held-out cells best (error {error[chosen]:.3f}, where each feature's mean has 1)."
    if chosen != least:
        margin = "one standard error" if excess[chosen] <= spread[chosen] else _RESOLUTION
        reason = (
            f"It is the smallest whose error on held-out cells ({error[chosen]:.3f}, where each feature's mean has 1) "
            f"is within {margin} of the least ({error[least]:.3f}, at k = {ranks[least]})."
        )
    if error[least] >= 1:
        reason += " No rank does better than the means, so these data may hold no modules."
    elif chosen == len(ranks) - 1:
        reason += " It is the largest tried, so a larger one may do better."
    elif chosen == 0 and ranks[0] > 2:
        reason += " It is the smallest tried, so a smaller one may do as well."
    return int(ranks[chosen]), reason, [int(k) for k in ranks[near] if k != ranks[chosen]]


def _batches(ranks: list[int], bytes_per_module: int) -> list[list[int]]:
    """The ranks in runs whose restarts can be held together; usually there is one."""
    batch = np.cumsum(ranks) * bytes_per_module // _BYTES_PER_BATCH
    return [np.array(ranks)[batch == number].tolist() for number in np.unique(batch)]


def _describe_fits(
    prepared: Prepared, fits: list[JointFit], settings: JointSettings, seed: int
) -> dict[str, float | None]:
    data, moments = prepared.data, prepared.moments
    fits = rescore(data, prepared.spans, fits, settings)
    best = best_fit(fits)
    consensus = find_consensus(data, fits, seed)
    return {
        "cophenetic": consensus.cophenetic if consensus else None,
        "stability": float(align_restarts(data, fits, best)[1].mean()),
        "variance_explained": 1 - best.error / data.scale**2 / float(moments.count @ moments.deviation**2),
        "modules_alive": int(best.loadings.any(axis=1).sum()),
    }


def _compare(errors: dict[int, Errors], weights: NDArray[np.float64]) -> tuple[Any, Any]:
    """Each rank's weighted error, and the standard error over samples of its difference from the least."""
    shared = next(iter(errors.values()))
    tested = shared.cells.any(axis=1)
    by_sample = np.array([each.model[tested] @ weights for each in errors.values()])
    by_sample /= (shared.means @ weights).sum() or 1.0
    totals = by_sample.sum(axis=1)
    return totals, (by_sample - by_sample[totals.argmin()]).std(axis=1) * np.sqrt(tested.sum())


def _by_block(errors: dict[int, Errors], names: list[str]) -> pd.DataFrame:
    rows = [
        (k, name, 1 - model / means if means else np.nan)
        for k, each in errors.items()
        for name, model, means in zip(names, each.model.sum(axis=0), each.means.sum(axis=0), strict=True)
    ]
    return pd.DataFrame(rows, columns=["k", "block", "r2"])
