"""The Kaplan-Meier estimate."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oncofactor.stats.intervals import Z_95


def survival_curve(time: ArrayLike, event: ArrayLike) -> dict[str, NDArray[Any]]:
    """At each distinct `time`: `at_risk`, `events`, `censored`, and `survival` with its 95% log-log interval."""
    times, position, leaving = np.unique(np.asarray(time, dtype=np.float64), return_inverse=True, return_counts=True)
    events = np.bincount(position, np.asarray(event, dtype=np.float64), len(times)).astype(np.int64)
    at_risk = np.cumsum(leaving[::-1])[::-1]
    survival = np.cumprod(1 - events / at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = Z_95 * np.sqrt(np.cumsum(events / (at_risk * (at_risk - events)))) / -np.log(survival)
    spread = np.where((survival > 0) & (survival < 1), spread, 0.0)
    return {
        "time": times,
        "at_risk": at_risk,
        "events": events,
        "censored": leaving - events,
        "survival": survival,
        "survival_low": survival ** np.exp(spread),
        "survival_high": survival ** np.exp(-spread),
    }
