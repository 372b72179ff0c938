"""Fit supervised signatures that the restarts agree on."""

from dataclasses import replace

from oncofactor.arrays import Floats
from oncofactor.solvers.supervised.fit import Settings, SupervisedFit, fit_supervised

STABLE = 0.9

# Restarts that disagree have often stopped at poor optima. Spare signatures find better ones, at twice the cost.
_SPARE = 3
_WEAKER = ((0.3, 0), (0.1, _SPARE), (0.03, 0), (0.01, _SPARE))
_NEARLY = 0.02


def fit_stably(
    profiles: Floats, targets: Floats, settings: Settings, seed: int, *, adapt: bool
) -> tuple[SupervisedFit, Settings]:
    """The first stable fit, or else the first that is nearly the most stable, and its settings.

    The settings are tried as they are, then with spare signatures, and then, with `adapt`, with less supervision.
    """
    attempts = [settings, *[replace(settings, spare=_SPARE)] * (settings.solver == "newton")]
    if adapt:
        attempts += [
            replace(settings, lambda_c=round(settings.lambda_c * part, 9), spare=spare) for part, spare in _WEAKER
        ]
    tried = []
    for attempt in attempts:
        fit = fit_supervised(profiles, targets, attempt, seed)
        if not fit.stabilities.mean() < STABLE:  # With one restart it is NaN.
            return fit, attempt
        tried.append((fit, attempt))
    best = max(fit.stabilities.mean() for fit, _ in tried)
    return next(pair for pair in tried if pair[0].stabilities.mean() >= best - _NEARLY)
