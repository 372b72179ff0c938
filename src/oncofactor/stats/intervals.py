"""Confidence intervals."""

import numpy as np

Z_95 = 1.959963984540054


def wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    """The 95% Wilson interval of a proportion; NaN with no trials."""
    if trials == 0:
        return np.nan, np.nan
    centre = successes + Z_95**2 / 2
    spread = Z_95 * float(np.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4))
    total = trials + Z_95**2
    return max(0.0, (centre - spread) / total), min(1.0, (centre + spread) / total)
