"""Kendall's tau-b of one variable with many others, in n log n each."""

import numpy as np
from scipy import special

from oncofactor.arrays import Floats, Integers
from oncofactor.runtime.jit import kernel
from oncofactor.stats.ranks import tie_runs


def kendall(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Tau-b of each row of `y` (genes, n) with `x` (genes or 1, n), and its two-sided normal p, corrected for ties.

    `x` and `y` are NaN in the same cells.
    """
    counts = (~np.isnan(y)).sum(axis=1)
    by_x = np.argsort(x, axis=1)
    x_first, x_last = tie_runs(np.take_along_axis(x, by_x, axis=1))
    y = np.take_along_axis(y, by_x, axis=1)
    order = np.argsort(y, axis=1)
    first, last = tie_runs(np.take_along_axis(y, order, axis=1))
    ranks = np.empty(y.shape, dtype=np.int64)
    np.put_along_axis(ranks, order, first, axis=1)
    excess, n = _concordance(x_last, ranks, counts), np.maximum(counts, 3)
    (x_pairs, x_triples, x_spread), (pairs, triples, spread) = _tie_sums(x_last - x_first), _tie_sums(last - first)
    total = n * (n - 1.0)
    variance = (total * (2 * n + 5) - x_spread - spread) / 18 + x_pairs * pairs / (2 * total)
    variance += x_triples * triples / (9 * total * (n - 2))
    with np.errstate(divide="ignore", invalid="ignore"):
        tau = 2 * excess / np.sqrt((total - x_pairs) * (total - pairs))
        return tau, np.where(np.isnan(tau), np.nan, 2 * special.ndtr(-np.abs(excess) / np.sqrt(variance)))


def _tie_sums(others: Integers) -> tuple[Floats, Floats, Floats]:
    """Sums over runs of t ties of t(t-1), t(t-1)(t-2) and t(t-1)(2t+5), from each value's number of equals."""
    pairs, squares = others.sum(axis=1, dtype=np.float64), (others**2).sum(axis=1, dtype=np.float64)
    return pairs, squares - pairs, 2 * squares + 7 * pairs


@kernel
def _concordance(x_last: Integers, ranks: Integers, counts: Integers) -> Floats:
    """Concordant less discordant pairs, from a Fenwick tree of the ranks seen at lower x."""
    genes, n = ranks.shape
    excess, tree, seen = np.empty(genes), np.empty(n + 1, dtype=np.int64), np.empty(n, dtype=np.int64)
    for gene in range(genes):
        tree[:] = 0
        seen[:] = 0
        total = added = 0
        run_ends = x_last[gene % len(x_last)]
        for patient in range(counts[gene]):
            node, lower = ranks[gene, patient], 0
            while node > 0:
                lower += tree[node]
                node &= node - 1
            total += 2 * lower + seen[ranks[gene, patient]] - added
            while run_ends[patient] == patient and added <= patient:
                seen[ranks[gene, added]] += 1
                node = ranks[gene, added] + 1
                while node <= n:
                    tree[node] += 1
                    node += node & -node
                added += 1
        excess[gene] = total
    return excess
