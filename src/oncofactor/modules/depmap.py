"""The six blocks of Dai et al. (2024), from a DepMap release and a drug screen."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, examples, option
from oncofactor.modules.drug_response import capped, low_is_sensitive
from oncofactor.modules.encoding import gains_and_losses, merge_duplicates, one_hot
from oncofactor.modules.scaling import scale_blocks
from oncofactor.notes import logger, noted
from oncofactor.results import Result

log = logger(__name__)

# On the log2(x + 1) scale this would be 4,000 times the normal copy number.
_LARGEST_LOG = 12
# The 99th percentile of DepMap's relative copy number is near 1.95, and that of its log2(x + 1) near 1.56.
_LOG_UP_TO, _LINEAR_FROM = 1.68, 1.78


@dataclass(frozen=True)
class DepMapRelease:
    """Tables indexed by model id; one that the release lacks is None."""

    models: pd.DataFrame
    expression: pd.DataFrame | None = None
    """log2(TPM + 1)."""
    copy_number: pd.DataFrame | None = None
    """Linear, relative to the line's ploidy."""
    mutations: pd.DataFrame | None = None
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False, eq=False)
class DepMapBlocks(Result):
    """The blocks of a DepMap release.

    Attributes
    ----------
    blocks : dict of DataFrame
        Within 0..1, ready to fit.
    samples : DataFrame
        The release's annotations of their samples.
    unmatched : list of str
        The screen's lines that are not in the release. They keep their own names and have drug responses only.
    """

    blocks: dict[str, pd.DataFrame]
    samples: pd.DataFrame
    unmatched: list[str]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {**self.blocks, "annotations/samples": self.samples}

    def headline(self) -> dict[str, Any]:
        shapes = {name: {"samples": len(block), "features": block.shape[1]} for name, block in self.blocks.items()}
        return {"samples": len(self.samples), "blocks": shapes, "unmatched": self.unmatched}

    def describe(self) -> str:
        shapes = ", ".join(f"{name} {len(block):,} x {block.shape[1]:,}" for name, block in self.blocks.items())
        return f"{len(self.blocks)} blocks for {len(self.samples):,} cell lines: {shapes}."


@noted
def depmap_blocks(
    release: DepMapRelease,
    screen: pd.DataFrame | None = None,
    *,
    gain: float = 1.75,
    loss: float = 0.4,
    type_column: str = "OncotreeLineage",
) -> DepMapBlocks:
    """Make the blocks for the lines of a drug `screen`, or without one for every model that was profiled.

    Parameters
    ----------
    release : DepMapRelease
        From `read_depmap`.
    screen : DataFrame, optional
        Lines by drugs. Its ``columns.name`` says what it measures; with none, that is IC50.
    gain, loss : float
        Thresholds on linear relative copy number.
    type_column : str
        The column of the models that gives the tumour type.

    Returns
    -------
    DepMapBlocks
        Ready to fit.
    """
    if type_column not in release.models:
        raise InputError(f"The models have no column {type_column!r}. Give one of {examples(release.models, 12)}.")
    if not 0 <= loss < 1 < gain:
        raise InputError(f"The thresholds are {loss:g} and {gain:g}. Give a loss from 0 to 1, and a gain above 1.")
    omics = {"mutation": release.mutations, "copy-number": release.copy_number, "expression": release.expression}
    blocks, unmatched = {}, []
    if screen is None:
        samples = pd.Index(sorted({model for table in omics.values() if table is not None for model in table.index}))
    else:
        models = _match_lines(screen.index, release.models)
        unmatched = list(screen.index[~models.isin(release.models.index)])
        _note_unmatched(unmatched, len(screen), release.models)
        blocks["drug_sensitivity"] = _sensitivity(merge_duplicates(screen.set_axis(models), "mean").sort_index())
        samples = blocks["drug_sensitivity"].index
    for kind, table in omics.items():
        if table is None or not table.shape[1] or not samples.isin(table.index).any():
            log.warning("The release has no %s data for these lines, so no such block is written.", kind)
            continue
        table = table.loc[samples[samples.isin(table.index)]]
        if kind == "copy-number":
            blocks["cnv_amp"], blocks["cnv_loss"] = gains_and_losses(table, gain, loss)
        else:
            blocks[kind] = table if kind == "mutation" else _scaled(kind, table, "minmax")
    annotations = release.models.reindex(samples)
    if len(types := annotations[type_column].mask(annotations[type_column] == "").dropna()):
        blocks["tumour_type"] = one_hot(types)
    named = {name: block.rename_axis(index="sample", columns=None) for name, block in blocks.items()}
    return DepMapBlocks(named, annotations.rename_axis("sample"), unmatched)


def linear_copy_number(table: pd.DataFrame, scale: str | None, source: str) -> pd.DataFrame:
    """Relative copy number from a table on the `scale` "linear" or "log2", for log2(x + 1); None tells which it is."""
    if scale not in (None, "linear", "log2"):
        raise InputError(f"The copy-number scale is {scale!r}. Give 'linear' or 'log2'.")
    values = table.to_numpy()
    if np.fmin.reduce(values, axis=None, initial=0) < -0.01:
        raise InputError(f"{source} has negative values. Give DepMap's relative copy number, where 1 is neutral.")
    if scale is None and np.fmax.reduce(values, axis=None, initial=0) <= _LARGEST_LOG and values.size:
        high = np.nanquantile(values[:: max(len(values) // 200, 1)], 0.99)
        if _LOG_UP_TO < high < _LINEAR_FROM:
            raise InputError(
                f"{source} could be linear or log2(x + 1). Say which with {option('--copy-number-scale')}."
            )
        scale = "log2" if high <= _LOG_UP_TO else "linear"
    log.info("%s is read as %s copy number.", source, "log2(x + 1)" if scale == "log2" else "linear")
    return np.exp2(table) - 1 if scale == "log2" else table


def _match_lines(lines: pd.Index, models: pd.DataFrame) -> pd.Index:
    """The model of each line, or else the line's own name.

    An id or CCLE name comes first. Then comes the bare name, with no tissue or punctuation, if only one model and one
    line have it and no other line has that model.
    """
    found = pd.Series(lines.where(lines.isin(models.index)), lines, dtype=object)
    for column in models.columns.intersection(["CCLEName", "SangerModelID"]):
        names = models[column].drop_duplicates(keep=False)
        found = found.where(found.notna(), lines.map(dict(zip(names, names.index, strict=True))).to_numpy(object))
    for column in models.columns.intersection(["CCLEName", "StrippedCellLineName"]):
        names, bare = _bare(pd.Index(models[column].fillna(""))), _bare(lines)
        free = ~names.duplicated(keep=False) & ~models.index.isin(found) & (names != "")
        guesses = bare.map(dict(zip(names[free], models.index[free], strict=True))).to_numpy(object)
        found = found.where(found.notna() | bare.duplicated(keep=False), guesses)
    return pd.Index(found.where(found.notna(), lines.to_numpy(object)).tolist())


def _bare(names: pd.Index) -> pd.Index:
    return names.astype(str).str.upper().str.replace(r"_.*|[^A-Z0-9]", "", regex=True)


def _note_unmatched(unmatched: list[str], lines: int, models: pd.DataFrame) -> None:
    if len(unmatched) == lines:
        raise InputError(
            f"No line of the drug screen ({examples(unmatched, 3)}) is a model of the release "
            f"({examples(models.index, 3)}). Name lines by ModelID, CCLEName, SangerModelID or cell line name."
        )
    if unmatched:
        log.warning("Lines of the screen that are not in the release have drug data only: %s.", examples(unmatched))


def _sensitivity(screen: pd.DataFrame) -> pd.DataFrame:
    """Responses from 0, the most resistant in the whole screen, to 1."""
    measure = str(screen.columns.name or "IC50")
    if (is_reversed := low_is_sensitive(measure)) is None:
        raise InputError(
            f"It is not clear whether a high {measure!r} is sensitive or resistant. Put 'sensitivity' or 'viability' "
            "in the column's name."
        )
    values = capped(pd.Series(screen.to_numpy(np.float64).ravel(), name=measure)).to_numpy().reshape(screen.shape)
    return _scaled(
        "drugs", pd.DataFrame(values if is_reversed else -values, screen.index, screen.columns), "linear-ic50"
    )


def _scaled(name: str, table: pd.DataFrame, how: str) -> pd.DataFrame:
    values = scale_blocks({name: table}, {name: how}).scaled.blocks[name].values
    return pd.DataFrame(values, table.index, table.columns, copy=False)
