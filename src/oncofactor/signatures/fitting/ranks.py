"""Judge the numbers of signatures that were tried, and search for the best."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from oncofactor.signatures.fitting.consensus import RankSolution

MIN_STABILITY = 0.8
MIN_WEAKEST = 0.2
RECOMMENDED, NEAR_TIE, LEAST_UNSTABLE = "recommended", "near tie", "least unstable"

# Around a k with this mean silhouette, or more, another may be stable.
_NEARLY_STABLE = 0.75


def judge_ranks(solutions: dict[int, RankSolution], shape: tuple[int, ...]) -> pd.DataFrame:
    """Score each k for counts of this shape, and give the verdicts."""
    table = pd.DataFrame(
        [(each.stability.mean(), each.stability.min(), each.deviance) for each in solutions.values()],
        pd.Index(solutions, name="k"),
        ["stability", "min_stability", "deviance"],
    ).sort_index()
    price = 2 * sum(shape) * min(each.noise for each in solutions.values())
    table["aic"] = table["deviance"] + price * table.index
    table["stable"] = ~((table["stability"] < MIN_STABILITY) | (table["min_stability"] < MIN_WEAKEST))
    if not table["stable"].any():
        table["verdict"] = np.where(table.index == table["stability"].idxmax(), LEAST_UNSTABLE, "")
        return table
    k = table["aic"][table["stable"]].idxmin()
    excess = table["aic"] - table.at[k, "aic"]
    # Noise alone repays about half of a signature's price, so a tie has to be closer than that.
    ties = (table["stable"] & (excess < price / 4)) | ((table["stability"] >= MIN_STABILITY) & (excess < 0))
    table["verdict"] = np.select([table.index == k, ties], [RECOMMENDED, NEAR_TIE], "")
    return table


def chosen_rank(table: pd.DataFrame) -> int:
    """The k whose signatures are reported."""
    return int(table.index[table["verdict"].isin([RECOMMENDED, LEAST_UNSTABLE])][0])


def search_ranks(
    solve: Callable[[list[int]], dict[int, RankSolution]], shape: tuple[int, ...], most: int
) -> dict[int, RankSolution]:
    """Climb from 1 in growing steps while more signatures may be found, then try the values passed over that matter."""
    solutions, k = solve([1]), 1
    while k < most and _worth_climbing(judge_ranks(solutions, shape)):
        k = min(k + 1 + k // 6, most)
        solutions |= solve([k])
    while (gap := _best_gap(judge_ranks(solutions, shape))) is not None:
        solutions |= solve([gap])
    return dict(sorted(solutions.items()))


def _worth_climbing(table: pd.DataFrame) -> bool:
    """Until two steps have not improved the AIC, or k is far past the last whose restarts nearly agreed."""
    agreed = table.index[~(table["stability"] < MIN_STABILITY)].max()
    return bool(table["aic"].idxmin() in table.index[-2:] and not table.index[-1] >= 1.3 * agreed + 3)


def _best_gap(table: pd.DataFrame) -> int | None:
    """The largest k not yet tried that might be stable and beat the one chosen."""
    k, last = chosen_rank(table), table.index[-1]
    gaps = pd.RangeIndex(1, last).difference(table.index)
    below, above = (table.reindex(gaps, method=method) for method in ("ffill", "bfill"))
    lowest = table["aic"].idxmin()
    may_be_better = (np.minimum(below["aic"], above["aic"]) <= table.at[k, "aic"]) & (
        gaps < table.index[table.index > lowest].min() if lowest < last else True
    )
    may_be_stable = ~((below["stability"] < MIN_STABILITY) & (above["stability"] < _NEARLY_STABLE))
    # While the AIC still falls past the k chosen, no smaller k can win.
    wanted = gaps[may_be_better & may_be_stable & ((gaps > k) | (lowest <= k) & ((gaps + 1).isin([k])))]
    return int(wanted.max()) if len(wanted) else None
