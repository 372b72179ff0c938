"""Join whatever is known of each tumour: catalogues, a panel's calls, copy number and structural variants."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from oncofactor.arrays import Flags, Floats
from oncofactor.errors import InputError, examples, option
from oncofactor.notes import logger
from oncofactor.signatures.assay import ASSAYS, Assay, sample_assays
from oncofactor.signatures.channels import ID83, SBS96, check_catalogue
from oncofactor.signatures.spellings import SCARS, SHORT_SEGMENTS
from oncofactor.signatures.tumours.evidence import Tumours
from oncofactor.signatures.tumours.panels import (
    SHARE_PER_MEGABASE,
    Panels,
    faint_samples,
    suspect_calls,
    tally_calls,
    tally_catalogues,
)
from oncofactor.signatures.tumours.structure import COLUMNS, Structure
from oncofactor.signatures.tumours.targets import Tables, find_panels, off_target

log = logger(__name__)

TUMOUR_ASSAYS = (*ASSAYS, "panel")


class Samples(NamedTuple):
    """All the evidence on n tumours.

    Attributes:
        assays: How the small variants were found; empty for a tumour with none.
        off_target: The panels whose mutations do not suit their regions, and the exomes that seem panels.
        suspect: (n, 10) the part of `panels` that has the allele fractions of artefacts.
        faint: The panels whose mutations are all near the least allele fraction that is called.
    """

    assays: np.ndarray
    tumours: Tumours
    panels: Panels
    structure: Structure
    off_target: Flags
    suspect: Floats
    faint: Flags

    def take(self, rows: slice | np.ndarray) -> "Samples":
        """Some of the tumours."""
        parts = self.tumours.take(rows), self.panels.take(rows), self.structure.take(rows)
        return Samples(self.assays[rows], *parts, self.off_target[rows], self.suspect[rows], self.faint[rows])

    def indels_alone(self) -> Flags:
        """(n,) the tumours with indels and no substitutions."""
        return (self.tumours.indels.sum(axis=1) > 0) & (self.tumours.counts.sum(axis=1) == 0)


def gather_samples(tables: Tables, assay: "Assay | None") -> tuple[pd.Index, Samples]:
    """The names of the tumours and their evidence, from tables as `read_mutations` gives them."""
    checked = _checked(tables)
    calls = tables.get("calls")
    called = None if calls is None else _count_by_sample(calls)
    names, sequenced = _names(checked, called)
    assays = _assays(assay, sequenced).reindex(names, fill_value="").to_numpy(object)
    on_panel, megabases = assays == "panel", np.full(len(names), np.nan)
    if on_panel.any():
        designs = find_panels(tables, names[on_panel])
        megabases[on_panel] = designs["megabases"]
    counts, indels = (
        _rows(checked.get(kind), names, len(channels), 0.0) for kind, channels in (("SBS96", SBS96), ("ID83", ID83))
    )
    tumours = Tumours.of(counts, indels, on_panel | (assays == "exome"))
    tumours.coverage[on_panel] = megabases[on_panel] * SHARE_PER_MEGABASE
    kinds, known = tally_catalogues(counts, indels), _has(checked.get("ID83"), names)
    (misfits, faint), suspect = np.zeros((2, len(names)), dtype=bool), np.zeros(kinds.shape)
    if calls is not None and called is not None:
        _require_context(names[_has(called[called > 0], names) & ~on_panel & ~_has(checked.get("SBS96"), names)])
        if (rows := _has(called, names) & on_panel).any():
            kinds[rows], known = tally_calls(calls).loc[names[rows]], known | rows
            suspect[rows] = tally_calls(calls[suspect_calls(calls)]).reindex(names[rows], fill_value=0)
            faint[rows] = names[rows].isin(faint_samples(calls))
            misfits[rows] = off_target(calls, tables["regions"], designs["panel"][names[rows]])
    if unused := int((_has(checked.get("SV32"), names) & tumours.exome).sum()):
        log.warning("The structural variants of %d exomes or panels are not used: they need a whole genome.", unused)
    structure = Structure(
        {kind: _rows(checked.get(kind), names, len(columns), np.nan) for kind, columns in COLUMNS.items()}
    )
    if (filtered := structure.incomplete() & ~tumours.exome).any():
        log.warning(
            "The structural variants of %s lack translocations or any under 10 kb, so they are not used.",
            examples(names[filtered]),
        )
    panels = Panels(kinds, np.where(known, megabases, np.nan))
    return names, Samples(assays, tumours, panels, structure, misfits, suspect, faint)


def _count_by_sample(calls: pd.DataFrame) -> pd.Series:
    """With zeros for the samples that have no mutation."""
    samples = calls["sample"].astype("category").cat
    return pd.Series(np.bincount(samples.codes, minlength=len(samples.categories)), samples.categories)


def _checked(tables: Tables) -> dict[str, pd.DataFrame]:
    channels = {"SBS96": SBS96, "ID83": ID83, "CN48": COLUMNS["CN48"], "SV32": COLUMNS["SV32"]}
    checked = {
        kind: check_catalogue(tables[kind], columns, counts=True, name=f"the {kind} table")
        for kind, columns in channels.items()
        if kind in tables
    }
    if "scars" in tables:
        scars = tables["scars"].reindex(columns=list(COLUMNS["scars"])).apply(pd.to_numeric, errors="coerce")
        scars = scars.fillna({SHORT_SEGMENTS: 0})
        if not (np.isfinite(scars) & (scars >= 0)).all(axis=None) or scars.index.has_duplicates:
            raise InputError(f"The scar scores need one row for each sample, with counts under {examples(SCARS)}.")
        checked["scars"] = scars
    return checked


def _names(checked: Tables, called: pd.Series | None) -> tuple[pd.Index, pd.Index]:
    """All the tumours to score, and those of them with small variants."""
    substituted = _union(checked.get("SBS96"), called)
    structured, with_indels = _union(*map(checked.get, COLUMNS)), _union(checked.get("ID83"))
    small = substituted if len(substituted) else with_indels
    if not len(names := _union(small, structured).rename("sample")):
        raise InputError(
            "The tumour model needs counts of SBS96, ID83, CN48 or SV32, variant files or segments, and the input has "
            "none. Add one of them."
        )
    if len(with_indels):
        _note_indels(small, with_indels, names)
    if len(small) and len(structured) and not small.isin(structured).any():
        log.warning(
            "No sample has both small variants (%s) and copy number or structural variants (%s), so each is scored "
            "apart. Give a tumour the same name in every file.",
            examples(small, 2),
            examples(structured, 2),
        )
    return names, names[names.isin(small) | names.isin(with_indels)]


def _note_indels(small: pd.Index, with_indels: pd.Index, names: pd.Index) -> None:
    if not (shared := int(small.isin(with_indels).sum())):
        raise InputError(
            f"No sample has both substitutions ({examples(small, 3)}) and indels ({examples(with_indels, 3)}). "
            "Give them the same names, or leave the indels out."
        )
    if unscored := int((~with_indels.isin(names)).sum()):
        log.info("%d samples have indels but no substitutions, and are not scored.", unscored)
    if shared < len(small):
        log.info("%d samples have no indel calls, and are scored without.", len(small) - shared)


def _union(*tables: pd.DataFrame | pd.Series | pd.Index | None) -> pd.Index:
    indexes = [getattr(table, "index", table) for table in tables if table is not None and len(table)]
    return indexes[0].append(indexes[1:]).unique() if indexes else pd.Index([])


def _has(table: pd.DataFrame | pd.Series | None, names: pd.Index) -> Flags:
    return names.isin([] if table is None else table.index)


def _rows(table: pd.DataFrame | None, names: pd.Index, width: int, absent: float) -> Floats:
    if table is None:
        return np.broadcast_to(absent, (len(names), width))
    return np.ascontiguousarray(table.reindex(names, fill_value=absent), np.float64)


def _assays(assay: "Assay | None", sequenced: pd.Index) -> pd.Series:
    if assay is None and len(sequenced):
        raise InputError(
            "The tumour model must know how the small variants were sequenced. "
            f"Add {option('--assay genome')}, {option('--assay exome')} or {option('--assay panel')}."
        )
    return sample_assays("genome" if assay is None else assay, sequenced, TUMOUR_ASSAYS)


def _require_context(lacking: pd.Index) -> None:
    if len(lacking):
        raise InputError(
            f"The variants of {examples(lacking, 3)} do not carry the sequence around them, which a genome or exome "
            f"needs. Give the genome that they were called on with {option('--genome')}."
        )
