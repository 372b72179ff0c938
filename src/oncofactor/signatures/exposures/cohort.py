"""The tumours whose exposures are compared, with their clinical rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncofactor.arrays import Flags
from oncofactor.errors import InputError, examples, option
from oncofactor.notes import logger
from oncofactor.tables.cohort import select_cohort
from oncofactor.tables.filters import Where
from oncofactor.tables.numbers import as_numbers
from oncofactor.tables.orientation import Count, orient

log = logger(__name__)


@dataclass(frozen=True)
class ExposedTumours:
    """Tumours by signatures, the same tumours' `clinical` rows, and what became of all the `samples` offered."""

    exposures: pd.DataFrame
    clinical: pd.DataFrame
    samples: pd.DataFrame

    @property
    def shares(self) -> pd.DataFrame:
        """Each signature's part of its tumour's total, rounded so that equal shares stay tied whatever the totals."""
        return self.exposures.div(self.exposures.sum(axis=1), axis=0).round(14)

    @property
    def burdens(self) -> pd.Series | None:
        """Each tumour's number of mutations; None if the exposures are shares or percentages."""
        totals = self.exposures.sum(axis=1)
        return None if totals.max() < 1.05 or (totals / 100 - 1).abs().max() < 0.05 else totals

    def without(self, dropped: Flags, reason: str) -> ExposedTumours:
        """Leave out some tumours, with a note."""
        if not dropped.any():
            return self
        if dropped.all():
            raise InputError(f"No tumour is left, as all have this in common: {reason}. Check the tables.")
        left = self.exposures.index[dropped]
        log.info("Left out %s tumours: %s (%s).", f"{len(left):,}", reason, examples(left, 3))
        reasons = self.samples["left_out"].mask(self.samples["sample"].isin(left), reason)
        return ExposedTumours(self.exposures[~dropped], self.clinical[~dropped], self.samples.assign(left_out=reasons))

    def choose_signatures(self, names: Iterable[str] | None) -> list[str]:
        """The signatures named, or all."""
        known = self.exposures.columns
        chosen = list(known if names is None else dict.fromkeys([names] if isinstance(names, str) else names))
        if unknown := [name for name in chosen if name not in known]:
            raise InputError(f"There is no signature {examples(unknown)}. Choose from {examples(known, 12)}.")
        return chosen


def select_tumours(
    exposures: pd.DataFrame,
    known: Count,
    clinical: pd.DataFrame | None,
    where: Where | None,
    patient: str | None,
    needed: Sequence[str] = (),
    covariates: Sequence[str] = (),
) -> ExposedTumours:
    """One tumour with any exposure for each patient. `known` counts the sample names on an axis of `exposures`."""
    if "sample" in exposures.columns:
        exposures = exposures.set_index("sample")
    if orient(exposures, samples=known).transposed:
        exposures = exposures.T
    cohort = select_cohort(
        exposures.index, clinical, where=where, patient=patient, needed=needed, covariates=covariates
    )
    values = exposures.iloc[cohort.positions].set_axis(cohort.clinical.index).rename(columns=str)
    if values.columns.has_duplicates:
        raise InputError(f"Signature {examples(values.columns[values.columns.duplicated()])} occurs twice. Keep one.")
    if not all(map(pd.api.types.is_numeric_dtype, values.dtypes)):
        values = values.apply(as_numbers)
    values = values.astype(np.float64)
    if len(wrong := values.index[((values < 0) | np.isinf(values)).any(axis=1)]):
        raise InputError(
            f"The exposures of {examples(wrong)} are negative or infinite. Give mutation counts or shares."
        )
    if values.shape[1] < 2:
        raise InputError(
            f"Shares need the exposures of all signatures. Give them all, and choose one with {option('--signatures')}."
        )
    if values.empty:
        raise InputError(f"No tumour is left. Check {option('--where')} and the clinical table.")
    empty = ~(values.sum(axis=1, skipna=False) > 0).to_numpy()
    return ExposedTumours(values, cohort.clinical, cohort.samples).without(empty, "no exposures")
