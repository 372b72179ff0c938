"""Reference signatures: which to use, and how they look in an assay."""

from collections.abc import Iterable
from pathlib import PurePath

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.errors import InputError, examples, option
from oncofactor.notes import logger
from oncofactor.signatures.assay import check_assay, correct_signatures
from oncofactor.signatures.channels import check_catalogue

log = logger(__name__)


def check_signatures(
    signatures: pd.DataFrame, channels: pd.Index | None = None, *, name: str = "the reference"
) -> pd.DataFrame:
    """Signatures by channels, aligned as by `check_catalogue` and scaled to sum to 1."""
    checked = check_catalogue(signatures, channels, name=name)
    totals = checked.sum(axis=1)
    if len(empty := totals.index[totals == 0]):
        raise InputError(f"In {name}, the signature {examples(empty)} holds only zeros. Remove it.")
    return checked.div(totals, axis=0).rename_axis(index="signature")


def assay_of_reference(reference: pd.DataFrame, stated: str | None) -> str:
    """The assay that the reference describes: as stated, or exome if its file's name says so, as COSMIC's do."""
    if stated is not None:
        return check_assay(stated)
    return "exome" if "exome" in PurePath(reference.attrs.get("source", "")).name.lower() else "genome"


def reference_for_assay(reference: pd.DataFrame, source: str, assay: str) -> pd.DataFrame:
    """The reference as it would look in `assay`, with a note of any correction."""
    corrected = correct_signatures(reference, assay, source=source)
    if not np.allclose(corrected, reference):
        log.info("The reference was corrected from %s to %s sequence content.", source, assay)
    elif assay != source:
        log.info("No %s correction is known for these channels; the reference is used as it is.", assay)
    return corrected


def choose_signatures(
    reference: pd.DataFrame, only: Iterable[str] | None, exclude: Iterable[str] | None
) -> pd.DataFrame:
    """The rows named in `only`, or all, less those in `exclude`, in the reference's order."""
    kept = np.ones(len(reference), bool) if only is None else _named(reference.index, only)
    if exclude is not None:
        kept &= ~_named(reference.index, exclude)
    if not kept.any():
        raise InputError(
            f"No signature of the reference is left to fit. Name more in {option('--only')}, or fewer in "
            f"{option('--exclude')}."
        )
    return reference[kept]


def _named(names: pd.Index, wanted: Iterable[str]) -> NDArray[np.bool_]:
    texts = np.array([str(name) for name in names])
    folded, found = np.char.lower(texts), np.zeros(len(names), bool)
    for name in map(str, wanted.split(",") if isinstance(wanted, str) else wanted):
        matches = texts == name if name in texts else folded == name.strip().lower()
        if not matches.any():
            similar = texts[np.char.startswith(folded, name.lower())]
            raise InputError(
                f"The reference has no signature {name!r}. Use its own names, such as "
                f"{examples(similar if len(similar) else texts)}."
            )
        found |= matches
    return found
