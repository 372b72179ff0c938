"""Columns that name groups."""

import unicodedata

import pandas as pd

from oncofactor.errors import examples
from oncofactor.notes import logger
from oncofactor.tables.columns import source_of
from oncofactor.tables.missing import as_text

log = logger(__name__)

_DASHES = str.maketrans("−–‐‑_", "---- ")


def category_key(value: object) -> str:
    """What the spellings of one category share. Punctuation counts: ``ER+`` and ``ER-`` have different keys.

    Case (but for a single letter), letter width, the kind of space or dash, and a final full stop do not.
    """
    text = " ".join(unicodedata.normalize("NFKC", str(value)).translate(_DASHES).split())
    return text.casefold().removesuffix(".") if len(text) > 1 else text


def to_categories(table: pd.DataFrame, column: str) -> pd.Series:
    """A column as text, NaN where missing. Spellings with one `category_key` become the commonest of them."""
    text = as_text(table[column])
    usual: dict[str, str] = {}
    counts = text[text != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    spellings = {spelling: usual.setdefault(category_key(spelling), spelling) for spelling in counts.index}
    if merged := [f"{spelling} as {kept}" for spelling, kept in spellings.items() if spelling != kept]:
        log.info("%s, column %r: read %s.", source_of(table), column, examples(merged))
    return text.map(spellings).astype(object)
