"""Which samples an analysis of patients uses: matched to their clinical rows, filtered, and one tumour each."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.errors import InputError, examples, option
from oncofactor.notes import logger
from oncofactor.tables.columns import column_key, text_column
from oncofactor.tables.filters import Where, passes
from oncofactor.tables.gene_symbols import gene_family
from oncofactor.tables.missing import as_text
from oncofactor.tables.sample_ids import is_normal_barcode, tissue_code
from oncofactor.tables.samples import find_rows, patients_of, refuse_disagreement

log = logger(__name__)

_TISSUE_COLUMN = re.compile(
    r"(?:samples)?(?:sample|tissue|specimen)type|tissue|sourcename|diseasestat(?:e|us)|condition"
)
_NORMAL = re.compile(r"\b(?:normal|non[- ]?(?:tumou?r|cancer|malignant)\w*|adjacent|healthy)\b(?= (?!cd\d)(\w+)|)")
_GENOME = r"(?:[ck]aryotyp|metaphas|cytogenetic|chromosom|ploid|genotyp)\w*"
_NORMAL_TUMOUR = re.compile(
    rf"\bnormal[- ]?(?:(?:breast[- ])?like|{_GENOME}|copy|expression|level|weight|diet|oxygen|available)"
    rf"|(?:{_GENOME}|with)\W+normal|(?<=tumor|umour) adjacent to"
)
"""Phrases in which something other than the tissue is normal."""


@dataclass(frozen=True)
class SampleSelection:
    """The samples kept, as `positions` among those offered, with their `clinical` rows under the sample's name."""

    positions: NDArray[np.int64]
    clinical: pd.DataFrame
    samples: pd.DataFrame  # Every sample offered: `sample`, `patient`, and `left_out`, the reason or "".


def select_cohort(
    samples: pd.Index,
    clinical: pd.DataFrame | None = None,
    *,
    where: Where | None = None,
    patient: str | None = None,
    needed: Iterable[str] = (),
    covariates: Iterable[str] = (),
) -> SampleSelection:
    """Choose one tumour for each patient among the `samples` that have a `clinical` row and pass `where`.

    `patient` names the column that tells patients apart, if its name is not a usual one. The rows of one patient must
    agree in the `needed` columns, and those of one sample in the `covariates` too.
    """
    names = pd.Index([str(sample) for sample in samples], dtype=object, name="sample")
    if names.has_duplicates:
        raise InputError(f"Samples {examples(names[names.duplicated()].unique())} occur twice. Keep one of each.")
    if clinical is None and (where or patient):
        raise InputError(f"A filter or a patient column needs a clinical table. Give one with {option('--clinical')}.")
    needed = list(needed)
    reasons = np.full(len(names), "", dtype=object)
    rows = pd.DataFrame(index=names)
    if clinical is not None:
        rows, found, _ = find_rows(clinical, names, "the clinical table", [*needed, *covariates, *(where or ())])
        reasons[~found] = "no clinical row"
    for column, wanted in (where or {}).items():
        reasons[(reasons == "") & ~passes(text_column(rows, column), wanted)] = "filtered out"
    normal = _is_normal(rows) & (reasons == "")
    if (~normal & (reasons == "")).any():
        reasons[normal] = "normal tissue"
    elif normal.any():
        log.warning("All the samples used are of normal tissue.")
    patients = patients_of(rows, patient)
    reasons[_repeats(rows, patients, reasons == "", needed)] = "another sample of the same patient"
    for reason in dict.fromkeys(reasons[reasons != ""]):
        left = names[reasons == reason]
        log.info("Left out %s of %s samples: %s (%s).", f"{len(left):,}", f"{len(names):,}", reason, examples(left, 3))
    kept = np.flatnonzero(reasons == "")
    kept = kept[np.argsort(names[kept])]  # So that the order of a file changes nothing.
    return SampleSelection(
        kept, rows.iloc[kept], pd.DataFrame({"sample": names, "patient": patients, "left_out": reasons})
    )


def says_normal_tissue(text: str) -> bool:
    """Whether a description of a sample says that it is not a tumour."""
    plain = _NORMAL_TUMOUR.sub("", text.lower().replace("_", " "))
    return any(not gene_family(found[1] or "") for found in _NORMAL.finditer(plain))  # Not "normal FLT3".


def _is_normal(rows: pd.DataFrame) -> NDArray[np.bool_]:
    normal = np.array([is_normal_barcode(name) for name in rows.index], dtype=bool)
    for position, name in enumerate(rows.columns):
        if _TISSUE_COLUMN.fullmatch(column_key(name)):
            normal |= np.array([says_normal_tissue(cell) for cell in as_text(rows.iloc[:, position])], dtype=bool)
    return normal


def _repeats(rows: pd.DataFrame, patients: NDArray, kept: NDArray[np.bool_], needed: list[str]) -> NDArray[np.int64]:
    """The positions of all but each patient's first tumour: the best annotated, then the primary, then by name."""
    positions = np.flatnonzero(kept)
    positions = positions[pd.Index(patients[positions]).duplicated(keep=False)]
    rows, patients = rows.iloc[positions], patients[positions]
    codes = np.array([tissue_code(name) for name in rows.index], dtype=np.int64)
    blanks = np.zeros(len(rows))
    for name in needed:
        blanks += (text_column(rows, name) == "").to_numpy()
    rivals = (codes == 0) & (blanks == pd.Series(blanks).groupby(patients).transform("min").to_numpy())
    remedy = (
        f"Choose one sample of each patient with {option('--where')}, or name the column that identifies them with "
        f"{option('--patient')}."
    )
    refuse_disagreement(rows[rivals], patients[rivals], needed, remedy)
    order = np.lexsort((rows.index.to_numpy(dtype=str), codes, blanks))
    return positions[order][pd.Index(patients[order]).duplicated()]
