"""Which way a measure of drug response points, and responses that a fitted curve has thrown far out."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from oncofactor.notes import logger

log = logger(__name__)

_HIGH_IS_SENSITIVE = re.compile(r"act(ivity)?[\W_]*area|aac|sensitivity|dss|pic50|-\s*log", re.IGNORECASE)
_LOW_IS_SENSITIVE = re.compile(r"[ieg][ci][\W_]*50|auc|viability|amax|lfc", re.IGNORECASE)
_DOSE = re.compile(r"(?!.*(ln|log|pic50)).*[ieg][ci][\W_]*50", re.IGNORECASE)
_FAR = 10
"""A dose this many times the screen's 90th percentile was not among those given."""


def low_is_sensitive(measure: str) -> bool | None:
    """Whether a low value of a measure with this name means sensitive; None if the name does not say."""
    if _HIGH_IS_SENSITIVE.search(measure):
        return False
    return True if _LOW_IS_SENSITIVE.search(measure) else None


def capped(responses: pd.Series, top_dose: float | None = None) -> pd.Series:
    """Responses, named for their measure, with infinite ones and extrapolated doses brought back to the others' range.

    Scaled over the whole screen, one IC50 of a billion would make every other line look wholly sensitive.
    """
    usual, is_dose = responses[np.isfinite(responses)], _DOSE.match(str(responses.name))
    if is_dose and (usual > 0).all():
        usual = usual[usual <= _FAR * usual.quantile(0.9)]
    highest = min(usual.max(), top_dose) if is_dose and top_dose else usual.max()
    kept = responses.clip(min(usual.min(), highest), highest) if len(usual) else responses * np.nan
    if count := int((responses.notna() & (kept != responses)).sum()):
        log.info(
            "Values of %s that are infinite or far out are capped at %g: %s.", responses.name, highest, f"{count:,}"
        )
    return kept
