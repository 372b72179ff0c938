"""Clinical columns as the terms of a regression."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oncofactor.errors import InputError
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import text_column
from oncofactor.tables.numbers import as_numbers, holds_numbers

MOST_LEVELS = 40


def read_covariates(clinical: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """A column for each number, and for each level of a category but its commonest. NaN where a value is missing."""
    terms: dict[str, pd.Series] = {}
    for column in columns:
        text = text_column(clinical, column)
        known = text != ""
        levels = to_categories(text.to_frame(column), column)
        counts = levels.value_counts().sort_index()
        if len(counts) < 2:
            raise InputError(f"Covariate {column!r} does not vary among these patients. Leave it out.")
        if holds_numbers(text):
            terms[column] = as_numbers(text)
            continue
        if len(counts) > MOST_LEVELS:
            raise InputError(
                f"Covariate {column!r} has {len(counts):,} categories and the limit is {MOST_LEVELS}. Merge some."
            )
        reference = counts.idxmax()
        for level in counts.index.drop(reference):
            terms[f"{column}: {level} vs {reference}"] = (levels == level).astype(np.float64).where(known)
    return pd.DataFrame(terms, index=clinical.index, dtype=np.float64)
