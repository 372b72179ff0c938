"""Exact non-negative least squares for many rows that share one basis.

This is Lawson and Hanson's active-set method on the normal equations (Bro and de Jong 1997), with a
Cholesky factor that grows one row at a time. Rows are solved independently, so a row's answer does
not depend on the rest of the batch or on the number of threads.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oncofactor.arrays import Floats
from oncofactor.runtime.jit import kernel
from oncofactor.runtime.runner import run_parallel

_ROWS_PER_CHUNK = 4096
# Both thresholds apply to components scaled to unit length.
_SMALLEST_PIVOT = 1e-13
_SMALLEST_GAIN = 1e-13


def nnls(basis: ArrayLike, rows: ArrayLike) -> Floats:
    """Minimise ``||rows - weights @ basis||`` over ``weights >= 0``.

    ``basis`` is (k, features), ``rows`` is (n, features) and the result is (n, k).
    """
    components = np.ascontiguousarray(basis, dtype=np.float64)
    # Unlike BLAS, einsum adds in the same order whatever the number of rows.
    products = np.einsum("nf,kf->nk", np.ascontiguousarray(rows, dtype=np.float64), components)
    return nnls_gram(components @ components.T, products)


def nnls_gram(gram: ArrayLike, products: ArrayLike) -> Floats:
    """Minimise ``w @ gram @ w / 2 - p @ w`` over ``w >= 0`` for each row ``p`` of ``products``.

    ``gram`` is (k, k), such as ``basis @ basis.T`` plus a ridge on the diagonal, and ``products`` is
    (n, k), such as ``rows @ basis.T``. The result is (n, k). A component that is zero, or a
    combination of those in use, gets no weight.
    """
    square = np.asarray(gram, dtype=np.float64)
    lengths = np.sqrt(np.diagonal(square))
    scale = np.divide(1.0, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    unit_gram = np.ascontiguousarray(square * scale * scale[:, None])
    targets = np.ascontiguousarray(np.asarray(products, dtype=np.float64) * scale)
    weights = np.zeros_like(targets)

    def solve(start: int) -> None:
        chunk = slice(start, start + _ROWS_PER_CHUNK)
        _solve_rows(unit_gram, targets[chunk], weights[chunk])

    if len(targets) <= _ROWS_PER_CHUNK:
        solve(0)
    else:
        run_parallel(solve, list(range(0, len(targets), _ROWS_PER_CHUNK)))
    weights *= scale
    return weights


@kernel
def _extend(gram: Floats, target: Floats, used: NDArray[np.int64], factor: Floats, forward: Floats, at: int) -> bool:
    """Add ``used[at]`` to the Cholesky factor and the forward solve; false if it is dependent."""
    new = used[at]
    pivot = gram[new, new]
    remainder = target[new]
    for i in range(at):
        value = gram[new, used[i]]
        for j in range(i):
            value -= factor[at, j] * factor[i, j]
        value /= factor[i, i]
        factor[at, i] = value
        pivot -= value * value
        remainder -= value * forward[i]
    factor[at, at] = np.sqrt(max(pivot, _SMALLEST_PIVOT))
    forward[at] = remainder / factor[at, at]
    return bool(pivot > _SMALLEST_PIVOT)


@kernel
def _step_towards(weights: Floats, used: NDArray[np.int64], factor: Floats, trial: Floats, size: int) -> bool:
    """Move towards the free optimum of the used components; true if no bound was met.

    ``trial`` holds the forward solve on entry and is overwritten.
    """
    for i in range(size - 1, -1, -1):
        trial[i] /= factor[i, i]
        value = trial[i]
        for j in range(i):
            trial[j] -= factor[i, j] * value
    step, blocking = 1.0, -1
    for i in range(size):
        if trial[i] < 0.0:
            reach = weights[used[i]] / (weights[used[i]] - trial[i])
            if reach <= step:
                step, blocking = reach, i
    for i in range(size):
        moved = (1.0 - step) * weights[used[i]] + step * trial[i]
        weights[used[i]] = 0.0 if i == blocking else max(moved, 0.0)
    return blocking < 0


@kernel
def _solve_rows(gram: Floats, targets: Floats, result: Floats) -> None:
    """Fill the zeroed ``result`` (n, k); ``gram`` has a unit diagonal."""
    k = gram.shape[0]
    used = np.empty(k, np.int64)
    factor = np.empty((k, k))
    forward, trial, gain = np.empty(k), np.empty(k), np.empty(k)
    for row in range(targets.shape[0]):
        target, weights = targets[row], result[row]
        floor = 0.0
        for j in range(k):
            gain[j] = target[j]
            floor = max(floor, _SMALLEST_GAIN * abs(target[j]))
        size = 0
        for _ in range(30 * k):
            best, largest = -1, floor
            for j in range(k):
                if gain[j] > largest and weights[j] == 0.0:
                    best, largest = j, gain[j]
            if best < 0 or size == k:
                break
            used[size] = best
            if not _extend(gram, target, used, factor, forward, size) or forward[size] <= 0.0:
                gain[best] = 0.0
                continue
            size += 1
            settled = False
            while not settled:
                for i in range(size):
                    trial[i] = forward[i]
                settled = _step_towards(weights, used, factor, trial, size)
                kept = 0
                for i in range(size):
                    if weights[used[i]] > 0.0:
                        used[kept] = used[i]
                        if kept < i:
                            _extend(gram, target, used, factor, forward, kept)
                        kept += 1
                size = kept
            for j in range(k):
                gain[j] = target[j]
            for i in range(size):
                component, weight = used[i], weights[used[i]]
                for j in range(k):
                    gain[j] -= weight * gram[component, j]
