"""Which samples an analysis of patients uses: matched to their clinical rows, filtered, and one tumour each."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.errors import InputError, examples
from oncofactor.notes import logger
from oncofactor.tables.columns import MISSING, column_key, require_column, source_of, to_categories

log = logger(__name__)

Where = Mapping[str, Any]

_BARCODE = re.compile(r"(TCGA)[-._](\w\w)[-._](\w{4})(?:[-._](\d\d)([A-Z]?)((?:[-._]\w+)*))?", re.IGNORECASE)
_SAMPLE_COLUMN = re.compile(r"samples?(?:id|name|number|no|barcode)?")
_PATIENT_COLUMN = re.compile(r"(?:bcr)?(?:patient|individual|subject|donor|case)(?:submitter)?(?:id|barcode|number)?")
_TISSUE_COLUMN = re.compile(r"(?:sample|tissue|specimen)type|tissue|sourcename|diseasestat(?:e|us)|condition")
_NORMAL = re.compile(r"\b(?:normal(?![- ]?like)|non[- ]?(?:tumou?r|cancer|malignant)\w*|adjacent|healthy)\b")
_UNRECORDED = re.compile(
    r"\?|'?-+|\[?(?:unknown|missing|discrepancy|not[ _](?:available|reported|applicable|evaluated|assessed|tested))\]?"
)
_COMPARISON = re.compile(r"(<=|>=|<|>)\s*(-?[\d.]+)")


@dataclass(frozen=True)
class SampleSelection:
    """The samples kept, as `positions` among those offered, with their `clinical` rows under the sample's name."""

    positions: NDArray[np.int64]
    clinical: pd.DataFrame
    samples: pd.DataFrame  # Every sample offered: `sample`, `patient`, and `left_out`, the reason or "".


def text_column(table: pd.DataFrame, name: str) -> pd.Series:
    """`as_text` of a column that must be there."""
    return as_text(table[require_column(table, name)])


def as_text(column: pd.Series) -> pd.Series:
    """Trimmed text, with "" for every usual way of writing that a value is missing."""
    codes, distinct = pd.factorize(column)
    texts = [f"{value:.15g}" if isinstance(value, float) else str(value).strip() for value in distinct]
    kept = np.array(["" if _is_missing(text.lower()) else text for text in texts] + [""], dtype=object)
    text = pd.Series(kept[codes], index=column.index, name=column.name, dtype=object)
    text.attrs = column.attrs
    return text


def parse_numbers(text: pd.Series) -> pd.Series:
    """The numbers in a column from `as_text`; NaN where a cell is not a finite number."""
    numbers = pd.to_numeric(text, errors="coerce").astype(np.float64)
    return numbers.where(np.isfinite(numbers))


def as_numbers(column: pd.Series) -> pd.Series:
    """A column's numbers, NaN where missing. Other text is refused."""
    text = as_text(column)
    numbers = parse_numbers(text)
    if len(wrong := text[numbers.isna() & (text != "")]):
        raise InputError(
            f"{source_of(column)} has {wrong.iloc[0]!r} in column {column.name!r}, row {wrong.index[0]!r}, "
            "where a number belongs. Write it with a decimal point and no thousands separator, or leave it empty."
        )
    return numbers


def spellings(sample: object) -> list[str]:
    """The names that a sample may go by, longest first: for a TCGA barcode, its vial, sample and patient too."""
    text = str(sample).strip()
    if not (parts := _BARCODE.fullmatch(text.upper())):
        return [text]
    names = ["-".join(parts.group(1, 2, 3))]
    for piece in (f"-{parts[4]}" if parts[4] else "", parts[5], re.sub("[._]", "-", parts[6] or "")):
        if piece:
            names.append(names[-1] + piece)
    return names[::-1]


def match_samples(samples: Iterable[object], keys: Iterable[object]) -> NDArray[np.int64]:
    """The position of the first key that names each sample, or -1.

    A TCGA barcode matches the same tissue sample at any length, and a patient's barcode matches their tumour.
    """
    exact: dict[str, int] = {}
    shortened: dict[str, int] = {}
    for row, names in sorted(enumerate(map(spellings, keys)), key=lambda pair: _tissue_code(pair[1])):
        exact.setdefault(names[0], row)
        if _tissue_code(names) < 10:
            shortened.update({name: row for name in names if name not in shortened})
    rows = []
    for names in map(spellings, samples):
        tissue_names = names[:-1] or names
        found = [table[name] for name in tissue_names for table in (exact, shortened) if name in table]
        rows.append(found[0] if found else exact.get(names[-1], -1))
    return np.array(rows, dtype=np.int64)


def sample_keys(samples: pd.Index, clinical: pd.DataFrame) -> tuple[pd.Series, int]:
    """The clinical table's index or column that names most of the `samples`, and how many. `sample` is tried first."""
    index = clinical.index.to_series()
    if clinical.index.equals(samples) or not clinical.shape[1]:
        return index.astype(str), int((match_samples(samples, index) >= 0).sum())
    candidates = [clinical.iloc[:, position] for position in range(clinical.shape[1])]
    if index.name is not None or index.dtype.kind != "i":  # Unnamed whole numbers only count the rows.
        candidates.insert(0, index)
    first = candidates[0]
    candidates.sort(key=lambda column: not _SAMPLE_COLUMN.fullmatch(column_key(column.name)))
    known = {name for sample in samples.tolist() for name in spellings(sample)}
    best, most = first, 0
    for column in candidates:
        if most >= min(len(samples), len(clinical)) / 2:
            break
        # A later column of numbers, such as an age, could match numbered samples by chance.
        if column is not first and not _holds_names(column):
            continue
        if any(not known.isdisjoint(spellings(key)) for key in column.unique().tolist()):
            count = int((match_samples(samples, column) >= 0).sum())
            best, most = (column, count) if count > most else (best, most)
    return best.astype(str), most


def select_cohort(
    samples: pd.Index,
    clinical: pd.DataFrame | None = None,
    *,
    where: Where | None = None,
    patient: str | None = None,
    needed: Iterable[str] = (),
) -> SampleSelection:
    """Choose one tumour for each patient among the `samples` that have a `clinical` row and pass `where`.

    `where` maps a column to a value, a list of values, or a comparison such as ``">=60"``; ``"!=x"`` excludes.
    `patient` names the column that tells patients apart, if its name is not a usual one. The rows of one sample or
    patient must agree in the `needed` columns.
    """
    names = pd.Index([str(sample) for sample in samples], dtype=object, name="sample")
    if names.has_duplicates:
        raise InputError(f"Samples {examples(names[names.duplicated()].unique())} occur twice. Keep one of each.")
    if clinical is None and (where or patient):
        raise InputError("A filter or a patient column needs a clinical table. Give one with --clinical.")
    needed = list(needed)
    reasons = np.full(len(names), "", dtype=object)
    rows = pd.DataFrame(index=names)
    if clinical is not None:
        rows, found = _clinical_rows(names, clinical, [*needed, *(where or ())])
        reasons[~found] = "no clinical row"
    for column, wanted in (where or {}).items():
        reasons[(reasons == "") & ~_passes(text_column(rows, column), wanted)] = "filtered out"
    normal = _is_normal(rows, reasons == "")
    if (~normal & (reasons == "")).any():
        reasons[normal & (reasons == "")] = "normal tissue"
    elif normal.any():
        log.warning("All the samples used are of normal tissue.")
    patients = _patients(rows, patient)
    reasons[_repeats(rows, patients, reasons == "", needed)] = "another sample of the same patient"
    for reason in dict.fromkeys(reasons[reasons != ""]):
        left = names[reasons == reason]
        log.info("Left out %s of %s samples: %s (%s).", f"{len(left):,}", f"{len(names):,}", reason, examples(left, 3))
    kept = np.flatnonzero(reasons == "")
    kept = kept[np.argsort(names[kept])]  # So that the order of a file changes nothing.
    return SampleSelection(
        kept, rows.iloc[kept], pd.DataFrame({"sample": names, "patient": patients, "left_out": reasons})
    )


def _is_missing(text: str) -> bool:
    return text in MISSING or bool(_UNRECORDED.fullmatch(text))


def _tissue_code(names: list[str]) -> int:
    """TCGA's sample type: 1 to 9 are tumours, primary first, and 10 to 29 normals and controls. 0 if there is none."""
    return int(names[-2][-2:]) if len(names) > 1 else 0


def _holds_names(column: pd.Series) -> bool:
    key = column_key(column.name)
    if key.endswith(("id", "sample", "patient")) or _SAMPLE_COLUMN.fullmatch(key) or _PATIENT_COLUMN.fullmatch(key):
        return True
    return bool(parse_numbers(as_text(column.head(50))).isna().all())


def _clinical_rows(names: pd.Index, clinical: pd.DataFrame, needed: list[str]) -> tuple[pd.DataFrame, NDArray]:
    keys, matched = sample_keys(names, clinical)
    if not matched:
        raise InputError(
            f"No sample ({examples(names, 3)}) is in {source_of(clinical, 'the clinical table')} "
            f"({examples(keys, 3)}). Use the same sample names in both."
        )
    positions = match_samples(names, keys)
    if not _holds_names(keys):
        _refuse_rival_keys(names, clinical, keys, positions)
    used = keys.isin(keys.iloc[positions[positions >= 0]]).to_numpy()
    _refuse_disagreement(clinical[used], keys.to_numpy()[used], needed, "Keep one row for each sample.")
    rows = clinical.reset_index(drop=True).reindex(positions).set_axis(names)
    rows.attrs["source"] = source_of(clinical, "The clinical table")
    return rows, positions >= 0


def _refuse_rival_keys(names: pd.Index, clinical: pd.DataFrame, keys: pd.Series, positions: NDArray[np.int64]) -> None:
    """Numbers under no telling name may only count the rows, as R's row names do, and so match by chance."""
    for name, column in clinical.items():
        if _holds_names(column):
            rivals = match_samples(names, column)
            if 2 * ((rivals >= 0) & (rivals != positions)).sum() >= (positions >= 0).sum():
                raise InputError(
                    f"In {source_of(clinical, 'the clinical table')}, both {keys.name or 'the index'!r} and {name!r} "
                    "could name the samples. Call the one that does 'sample'."
                )


def _refuse_disagreement(rows: pd.DataFrame, owners: NDArray, columns: list[str], remedy: str) -> None:
    for name in columns:
        values = text_column(rows, name).groupby(owners).nunique()
        if len(differing := values.index[values > 1]):
            raise InputError(f"The clinical rows of {examples(differing, 3)} disagree on {name!r}. {remedy}")


def _passes(text: pd.Series, wanted: Any) -> NDArray[np.bool_]:
    """Any of the plain values, and all of the comparisons and exclusions."""
    lowered = to_categories(text.to_frame(), text.name).fillna("").str.lower()
    numbers = parse_numbers(text)
    passes, chosen = text != "", []
    for value in [wanted] if np.ndim(wanted) == 0 and not isinstance(wanted, set) else wanted:
        condition = str(value).strip()
        if comparison := _COMPARISON.fullmatch(condition):
            compare = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}[comparison[1]]
            passes &= compare(as_numbers(text), pd.to_numeric(comparison[2], errors="coerce"))
            continue
        name = condition.removeprefix("!=").strip()
        equal = (lowered == name.lower()) | (numbers == pd.to_numeric(name, errors="coerce"))
        if not equal.any():
            raise InputError(
                f"No sample has {name!r} in column {text.name!r}. "
                f"Choose from {examples(text[text != ''].unique(), 12)}."
            )
        if condition.startswith("!="):
            passes &= ~equal
        else:
            chosen.append(equal)
    if chosen:
        passes &= np.any(chosen, axis=0)
    if not passes.any():
        raise InputError(f"No sample passes the filter on {text.name!r}. Widen it.")
    return passes.to_numpy()


def _is_normal(rows: pd.DataFrame, candidates: NDArray[np.bool_]) -> NDArray[np.bool_]:
    normal = np.array([10 <= _tissue_code(spellings(name)) < 30 for name in rows.index], dtype=bool)
    for position, name in enumerate(rows.columns):
        if _TISSUE_COLUMN.fullmatch(column_key(name)):
            text = as_text(rows.iloc[:, position])
            normal |= np.array([bool(_NORMAL.search(cell.lower().replace("_", " "))) for cell in text], dtype=bool)
    return normal & candidates


def _patients(rows: pd.DataFrame, column: str | None) -> NDArray:
    own = np.array([spellings(name)[-1] for name in rows.index], dtype=object)
    if column is not None:
        named = [text_column(rows, column)]
    else:
        usual = [name for name in rows.columns if _PATIENT_COLUMN.fullmatch(column_key(name))]
        named = [text_column(rows, name) for name in usual]
        # A column such as "case: yes/no" is a category, not a name.
        named = [text for text in named if text.nunique() > max(2, (text != "").sum() / 20)]
    return np.where(named[0] == "", own, named[0]) if named else own


def _repeats(rows: pd.DataFrame, patients: NDArray, kept: NDArray[np.bool_], needed: list[str]) -> NDArray[np.int64]:
    """The positions of all but each patient's first tumour: the best annotated, then the primary, then by name."""
    positions = np.flatnonzero(kept)
    positions = positions[pd.Index(patients[positions]).duplicated(keep=False)]
    rows, patients = rows.iloc[positions], patients[positions]
    codes = np.array([_tissue_code(spellings(name)) for name in rows.index], dtype=np.int64)
    blanks = np.zeros(len(rows))
    for name in needed:
        blanks += (text_column(rows, name) == "").to_numpy()
    rivals = (codes == 0) & (blanks == pd.Series(blanks).groupby(patients).transform("min").to_numpy())
    remedy = "Choose one sample of each patient with --where, or name the column that identifies them with --patient."
    _refuse_disagreement(rows[rivals], patients[rivals], needed, remedy)
    order = np.lexsort((rows.index.to_numpy(dtype=str), codes, blanks))
    return positions[order][pd.Index(patients[order]).duplicated()]
