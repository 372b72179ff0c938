"""A user's blocks, scaled and side by side."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.modules.outcomes.features import FeatureMatrix
from oncofactor.modules.scaling import BlockScaling, scale_blocks
from oncofactor.notes import logger
from oncofactor.runtime.limits import plan
from oncofactor.runtime.runner import available_threads

log = logger(__name__)

# Each thread holds a fold's values, their encoding and the solver's copy, and the like for the fold that it is inside.
_COPIES, _COPIES_PER_THREAD, _MOST_THREADS = 3, 4, 6


class ScaledCohort(NamedTuple):
    """The samples that have any value, in order of name, so that the order of the input changes nothing."""

    samples: pd.Index
    features: pd.MultiIndex
    cells: FeatureMatrix
    scalings: dict[str, BlockScaling]
    given: pd.Index
    """All samples, in the order of the input."""

    def as_given(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of `samples`, with a row for each that was given."""
        return table.reindex(self.given)

    def as_sorted(self, table: Any) -> Any:
        """A table that has the input's very rows, which may be plain numbers, in the order of `samples`."""
        same = isinstance(table, pd.DataFrame | pd.Series) and table.index.equals(self.given)
        return table.loc[self.samples] if same else table


def scale_cohort(
    blocks: Mapping[str, pd.DataFrame], scale: Mapping[str, str] | None, batch: pd.Series | None
) -> ScaledCohort:
    """Check, join and scale `blocks` as a fit of modules does."""
    _, scaled, scalings = scale_blocks(blocks, scale, batch)
    copies = _COPIES + _COPIES_PER_THREAD * min(available_threads(), _MOST_THREADS)
    plan("Fitting the modules", memory=4.0 * copies * len(scaled.samples) * len(scaled.features))
    cells = FeatureMatrix.of(scaled, scalings)
    if not any(np.nanmax(each.high - each.low) > 0 for each in scalings.values()):
        raise InputError("No feature varies between samples. Check the blocks.")
    measured = cells.measured()
    if not measured.all():
        log.warning("Samples with no values are left out: %s.", examples(scaled.samples[~measured]))
    order = np.argsort([str(name) for name in scaled.samples], kind="stable")
    order = order[measured[order]]
    return ScaledCohort(scaled.samples[order], scaled.features, cells.take(order), scalings, scaled.samples)
