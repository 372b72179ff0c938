"""The paper's test of one signature's share between the tumours that are mutated in each gene and the rest."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from oncofactor.arrays import Flags, Floats
from oncofactor.stats.ranks import centred_ranks, rank_sum_p

FEWEST_TUMOURS = 3


def mann_whitney(values: Floats, mutated: sparse.csr_array, kept: Flags, alternative: str) -> dict[str, NDArray]:
    """The paper's test of each of (genes, tumours) `mutated` among the tumours `kept`, with the groups' figures."""
    ranks = centred_ranks(np.where(kept, values, np.nan)[None])[0]
    total, sign = int(kept.sum()), 1 if alternative == "greater" else -1
    inside, sums, shares = (mutated @ np.column_stack([kept, ranks, values * kept])).T
    outside = total - inside
    tested = np.minimum(inside, outside) >= FEWEST_TUMOURS
    p = np.where(tested, rank_sum_p(sign * sums, inside, total, ranks @ ranks), np.nan)
    active = kept & (values > 0)
    if 0 < 2 * active.sum() < total:
        rare = tested & (np.minimum(inside, outside) * active.sum() < 5 * total)
        flip = np.where(inside[rare] <= outside[rare], 1, -1)  # The smaller group's rank sum says the same.
        p[rare] = _mostly_zero_p(
            flip * sums[rare], np.minimum(inside, outside)[rare], ranks[active], total, sign * flip
        )
    pairs = inside * outside
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "n_mutated": inside.astype(np.int64),
            "n_wild_type": outside.astype(np.int64),
            "mean_mutated": shares / inside,
            "mean_wild_type": np.where(outside > 0, (values[kept].sum() - shares) / outside, np.nan),
            "u1": pairs / 2 + sums,
            "u2": pairs / 2 - sums,
            "auc": 0.5 + sums / pairs,
            "p": p,
        }


def _mostly_zero_p(sums: Floats, inside: Floats, active_ranks: Floats, total: int, signs: NDArray) -> Floats:
    """The rank sum's tail, which is far from normal, where few of a group are expected to have the signature.

    It is summed over the hypergeometric number that do, and is normal only given that number.
    """
    active = len(active_ranks)
    drawn, inside = np.arange(min(active, inside.max(initial=0)) + 1.0), inside[:, None]
    sizes, which = np.unique(inside.ravel(), return_inverse=True)
    ways = _log_choose(active, drawn) + _log_choose(total - active, sizes[:, None] - drawn)
    chances = np.exp(ways - _log_choose(total, sizes[:, None]))[which]
    means = drawn * active_ranks.mean() - (inside - drawn) * active / 2
    spreads = np.sqrt(drawn * (active - drawn) * active_ranks.var() / max(active - 1, 1))
    with np.errstate(divide="ignore"):
        tails = special.ndtr((signs[:, None] * (means - sums[:, None]) + 0.25) / spreads)
    return np.minimum((chances * tails).sum(axis=1), 1.0)


def _log_choose(total: int, drawn: Floats) -> Floats:
    return special.gammaln(total + 1) - special.gammaln(drawn + 1) - special.gammaln(total - drawn + 1)
