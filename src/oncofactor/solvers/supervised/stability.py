"""Fit supervised signatures that the restarts agree on."""

from dataclasses import replace

from oncofactor.arrays import Floats
from oncofactor.solvers.supervised.fit import LAMBDA_C, Settings, SupervisedFit, fit_supervised

STABLE = 0.9
LAMBDA_C_LADDER = (LAMBDA_C, 0.03, 0.01, 0.003, 0.001, 0.0)

_SPARE_SIGNATURES = 3


def fit_stably(
    profiles: Floats, targets: Floats, settings: Settings, lambdas: tuple[float, ...], seed: int
) -> tuple[SupervisedFit, Settings]:
    """The fit with the first of `lambdas` that is stable, or else the most stable one, and its settings.

    Restarts that disagree have often stopped at poor optima, so they are first tried again with spare signatures.
    """
    tried = []
    spares = (0, _SPARE_SIGNATURES) if settings.solver == "newton" else (0,)
    for attempt in (replace(settings, lambda_c=each, spare=spare) for each in lambdas for spare in spares):
        fit = fit_supervised(profiles, targets, attempt, seed)
        if not fit.stabilities.mean() < STABLE:  # With one restart it is NaN.
            return fit, attempt
        tried.append((fit, attempt))
    return max(tried, key=lambda pair: pair[0].stabilities.mean())
