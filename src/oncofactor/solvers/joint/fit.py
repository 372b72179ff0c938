"""Masked joint NMF: minimise ``sum_b w_b (|M_b o (X_b - W H_b)|^2 + ridge |H_b|^2) + ridge |W|^2`` over W, H >= 0.

W is called the scores and H the loadings.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oncofactor.arrays import Floats
from oncofactor.errors import InputError
from oncofactor.runtime.limits import plan
from oncofactor.runtime.runner import run_fits, single_threaded_blas, spawn_seeds
from oncofactor.solvers.joint.descent import (
    RIDGE_WARM_UP,
    Iterate,
    Problem,
    Start,
    descend,
    descend_from_sketch,
    pose,
    relax,
)
from oncofactor.solvers.joint.masked import MaskedData
from oncofactor.solvers.joint.multiplicative import multiplicative_updates
from oncofactor.solvers.joint.products import padded
from oncofactor.solvers.joint.sides import build_side

ITERATIONS = {"hals": 1000, "mu": 2000}
"""The most iterations of each solver, unless set."""

_WINDOW = 10
_RIDGE_PER_NOISE = 0.3
# The pilot fit ends when this many iterations gain less than this share of its error.
_PILOT_WINDOW, _PILOT_GAIN, _PILOT_ITERATIONS = 5, 0.05, 300
_RELAXED_RIDGE = 1 / 3
# Sizes and errors below these shares of the data's are rounding error.
_SHORTEST, _RESOLUTION = 1e-5, 2e-7
# A component smaller than this share of the ridge is on its way to zero.
_NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class JointSettings:
    """How a fit runs."""

    ridge: float | None = None
    """In the units of the weighted data. None takes `default_ridge`, or with `solver="mu"` none, as in the paper."""
    n_restarts: int = 10
    max_iter: int | None = None
    tol: float = 1e-5
    """Stop when the last ten iterations lowered the objective by less than this share each. 0 never stops early,
    and nor does `solver="mu"`, which has long flat stretches."""
    solver: str = "hals"
    overlap: float = 0.0
    """Each pair of components also pays ``ridge * overlap / sqrt(k)`` times its inner products in both factors, so
    that they share fewer samples and features. The fit then ends with two updates of each factor with a third of the
    ridge and no such penalty, which undoes most of the shrinkage. `solver="mu"` ignores this."""

    def __post_init__(self) -> None:
        if self.solver not in ITERATIONS:
            raise InputError(f"solver is {self.solver!r}. Give 'hals' or 'mu'.")
        for name, value in (
            ("n_restarts", self.n_restarts),
            ("max_iter", 1 if self.max_iter is None else self.max_iter),
        ):
            if not isinstance(value, Integral) or value < 1:
                raise InputError(f"{name} is {value!r}. Give a whole number, 1 or more.")
        for name, number in (
            ("ridge", 0 if self.ridge is None else self.ridge),
            ("tol", self.tol),
            ("overlap", self.overlap),
        ):
            if not isinstance(number, Real) or not 0 <= float(number) < np.inf:
                raise InputError(f"{name} is {number!r}. Give a finite number, 0 or more.")


class JointFit(NamedTuple):
    """One start's result. ``scores @ loadings`` approximates the blocks in their own units, weights undone.

    Components are in falling order of size, and each has the same length in the scores as in the weighted loadings.
    One that died is zero in both, and so are the scores of a sample with no data.
    """

    scores: Floats
    """(samples, k)"""
    loadings: Floats
    """(k, features of all blocks)"""
    objective: float
    """The error plus the penalty, as a share of the data's weighted sum of squares. The best start has the least."""
    error: float
    """The weighted squared error on the measured cells."""
    curve: NDArray[np.float64]
    """The least `objective` so far, after each iteration."""
    converged: bool
    ridge: float
    """The ridge that the scores were last fitted with, and that `solve_scores` needs."""


def fit_joint(
    data: MaskedData, ranks: Sequence[int], settings: JointSettings | None = None, seed: int | None = 0
) -> dict[int, list[JointFit]]:
    """Fit each of `ranks` from `settings.n_restarts` random starts, and give each rank's fits in order of start."""
    settings = settings or JointSettings()
    if not data.n_measured:
        raise InputError("The blocks have no measured value.")
    for k in ranks:
        if not isinstance(k, Integral) or k < 1:
            raise InputError(f"The number of components is {k!r}. Give a whole number, 1 or more.")
    _plan(data, ranks, settings)
    problem = pose(data)
    seeds = spawn_seeds(seed, settings.n_restarts)
    ridges = {int(k): _ridge(problem, settings, int(k)) for k in ranks}
    overlap = settings.overlap if settings.solver == "hals" else 0.0
    # The slowest go first, so that no thread is left alone with one at the end.
    starts = [Start(k, seed, ridges[k], overlap) for k in sorted(ridges, reverse=True) for seed in seeds]
    fits = run_fits(_fit, (problem, settings), starts, returns=JointFit, label="restarts")
    return {k: [fit for fit, start in zip(fits, starts, strict=True) if start.k == k] for k in ridges}


def best_fit(fits: Sequence[JointFit]) -> JointFit:
    """The start with the least objective."""
    return min(fits, key=lambda fit: fit.objective)


def solve_scores(data: MaskedData, loadings: Floats, ridge: float) -> NDArray[np.float64]:
    """The exact (samples, k) scores for fixed (k, features) `loadings`; zero for a sample with no data.

    `data` needs the features and block weights of the fit; a block or feature that was not measured is all missing.
    """
    weighted = loadings.T * data.roots[:, None]
    peak = float(weighted.max(initial=0)) or 1.0
    side = build_side(data, transposed=False, most_refilled=0)
    if not data.panels:
        return np.zeros((data.shape[0], len(loadings)))
    with single_threaded_blas:
        scores = side.solve(side.partners(padded(weighted / peak), len(loadings)), ridge / peak / peak)
    return scores * (data.scale / peak)


def _plan(data: MaskedData, ranks: Sequence[int], settings: JointSettings) -> None:
    lines, cells = sum(data.shape), float(data.shape[0]) * data.shape[1]
    stored = sum(panel.values.size + 8 * panel.missing.nnz for panel in data.panels)
    memory: float = 8 * stored + 4 * lines * (sum(ranks) * settings.n_restarts + 16 * max(ranks)) + 64 * max(ranks) ** 2
    seconds = sum(80 * (stored * (k + 10) + 5 * lines * k * k) for k in ranks) / 4e10
    if settings.solver == "mu":
        memory += 80 * cells
        seconds = sum((settings.max_iter or ITERATIONS["mu"]) * cells * (k + 20) for k in ranks) / 5e9
    plan("Joint NMF", seconds=seconds * settings.n_restarts, memory=memory)


def _ridge(problem: Problem, settings: JointSettings, k: int) -> float:
    """The ridge on the scale of the panels.

    A ridge removes any component whose singular value is below it. The default is a fixed share of the largest
    singular value of pure noise as strong as what a short fit of this rank leaves unexplained.
    """
    data = problem.data
    if settings.ridge is not None:
        return min(settings.ridge / data.scale, 1e12)
    if settings.solver == "mu":
        return 0.0
    with single_threaded_blas:
        errors = [np.inf]
        for pilot in islice(descend(problem, Start(k, seed=0)), _PILOT_ITERATIONS):
            errors.append(min(errors[-1], max(pilot.objective, 0.0)))
            if len(errors) > _PILOT_WINDOW and errors[-1 - _PILOT_WINDOW] <= (1 + _PILOT_GAIN) * errors[-1]:
                break
    samples = np.count_nonzero(data.measured_per_sample)
    noise = np.sqrt(max(errors[-1], _RESOLUTION * data.squares) / data.n_measured)
    return float(_RIDGE_PER_NOISE * noise * (np.sqrt(samples) + np.sqrt(data.n_measured / samples)))


def _fit(shared: tuple[Problem, JointSettings], start: Start) -> JointFit:
    problem, settings = shared
    iterates = (descend_from_sketch if settings.solver == "hals" else _multiply)(problem, start)
    best, curve, converged = Iterate(np.inf, np.empty(0), np.empty(0)), [], False
    for latest in islice(iterates, settings.max_iter or ITERATIONS[settings.solver]):
        if latest.objective < best.objective:
            best = Iterate(max(latest.objective, 0.0), latest.scores.copy(), latest.loadings.copy())
        curve.append(best.objective)
        if settings.tol and len(curve) > _WINDOW + RIDGE_WARM_UP:
            gain = curve[-1 - _WINDOW] - curve[-1]
            converged = gain <= max(_WINDOW * settings.tol * curve[-1], _RESOLUTION * problem.data.squares)
            if converged and settings.solver == "hals":
                break
    return _finish(problem, start, best, np.array(curve), converged)


def _finish(problem: Problem, start: Start, best: Iterate, curve: NDArray[np.float64], converged: bool) -> JointFit:
    data, k = problem.data, start.k
    negligible = _NEGLIGIBLE * start.ridge + _SHORTEST * (np.sqrt(data.squares) + 1)
    scores, loadings = _tidy(best.scores[:, :k], best.loadings[:, :k], negligible)
    ridge, relaxed = start.ridge, bool(start.ridge and start.overlap)
    if relaxed:
        ridge *= _RELAXED_RIDGE
        for _ in range(2):
            scores, loadings = relax(problem, scores, loadings, ridge)
        scores, loadings = _tidy(scores, loadings, negligible)
    partners = problem.samples.partners(padded(loadings), k)
    error = max(problem.samples.update(padded(scores), partners, np.zeros((k, k)), sweeps=0), 0.0)
    root, whole = np.sqrt(data.scale), data.squares or 1.0
    precision = np.float32 if 1e-15 < data.scale < 1e15 else np.float64
    return JointFit(
        np.multiply(scores, root, dtype=precision, order="C"),
        np.multiply(loadings.T, root / data.roots, dtype=precision, order="C"),
        float(curve[-1] if relaxed else error + 2 * ridge * np.square(scores).sum(dtype=float)) / whole,
        error * data.scale * data.scale,
        curve / whole,
        bool(converged),
        ridge * data.scale,
    )


def _tidy(scores: Floats, loadings: Floats, negligible: float) -> tuple[Floats, Floats]:
    """Merge twin components, zero the `negligible` ones, balance the rest and sort them by size.

    A ridge is indifferent to splitting one component into two that point the same way, so spare ones can become twins.
    """
    factors = [factor.T.astype(np.float64, order="C") for factor in (scores, loadings)]
    sizes = _lengths(scores) * _lengths(loadings)
    while True:
        sizes[sizes <= negligible] = 0
        for factor in factors:
            factor *= ((sizes > 0) / np.maximum(_lengths(factor.T), 1e-300))[:, None]
        distances = np.prod([np.sqrt(np.maximum(2 - 2 * (factor @ factor.T), 0)) for factor in factors], axis=0)
        pairs = np.triu(np.outer(sizes, sizes), 1)
        # The size of the part of a pair that one component cannot hold.
        lost = np.where(pairs > 0, distances * pairs / np.add.outer(sizes, sizes + 1e-300), np.inf)
        if lost.min() > negligible:
            break
        twins = list(np.unravel_index(lost.argmin(), lost.shape))
        for factor in factors:
            factor[twins[0]] = sizes[twins] @ factor[twins] / sizes[twins].sum()
        sizes[twins] = sizes[twins].sum() * np.prod([np.linalg.norm(factor[twins[0]]) for factor in factors]), 0
    order = np.argsort(-sizes, kind="stable")
    scores, loadings = (np.multiply(factor.T, np.sqrt(sizes), dtype=np.float32)[:, order] for factor in factors)
    return scores, loadings


def _multiply(problem: Problem, start: Start) -> Iterator[Iterate]:
    random = np.random.default_rng(start.seed)
    n, p = problem.data.shape
    scores, loadings = random.random((n, start.k)), random.random((start.k, p))
    for error in multiplicative_updates(problem.data.to_array(), scores, loadings, start.ridge):
        yield Iterate(error + 2 * start.ridge * float(_lengths(scores) @ _lengths(loadings.T)), scores, loadings.T)


def _lengths(factor: Floats) -> NDArray[np.float64]:
    return np.sqrt(np.einsum("ic,ic->c", factor, factor), dtype=np.float64)
