"""Reading a DepMap release folder, in the layouts from 23Q4 on, and a drug screen's long table."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.io.files import PathLike
from oncofactor.io.tables.reading import read_header, read_matrix, read_table, to_numbers
from oncofactor.modules.depmap import DepMapRelease, linear_copy_number
from oncofactor.modules.encoding import changes_protein, mutation_block
from oncofactor.notes import logger, noted
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import column_key, find_column, require_column

log = logger(__name__)

_EXPRESSION = (
    "OmicsExpressionProteinCodingGenesTPMLogp1",
    "OmicsExpressionTPMLogp1HumanProteinCodingGenes",
    "OmicsExpressionProteinCodingGenesTPMLogp1BatchCorrected",
    "OmicsExpressionTPMLogp1HumanProteinCodingGenesStranded",
)
_MUTATION_MATRICES = ("OmicsSomaticMutationsMatrixHotspot", "OmicsSomaticMutationsMatrixDamaging")
_MODEL_ID = ("ModelID", "DepMap_ID")
_IS_DEFAULT = ("IsDefaultEntryForModel", "is_default_entry")
_OTHER_IDS = ("ProfileID", "SequencingID", "ModelConditionID", "IsDefaultEntryForMC")
_SCREEN_LINE = (
    *_MODEL_ID,
    "CCLE Cell Line Name",
    "ccle_name",
    "SANGER_MODEL_ID",
    "cell_line_name",
    "cell_line",
    "sample",
)
_SCREEN_DRUG = ("Compound", "drug_name", "drug", "name")
_SCREEN_VALUE = ("IC50 (uM)", "IC50 (µM)", "IC50", "LN_IC50")


def read_depmap(folder: PathLike, *, copy_number_scale: str | None = None) -> DepMapRelease:
    """Read the models and whichever of expression, copy number and mutations a release folder has.

    `copy_number_scale` is "linear" or "log2", for log2(x + 1). By default it is told from the file's name and values.
    """
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds Model.csv.")
    files = _Files(Path(folder))
    path = files.first("Model")
    if path is None:
        raise InputError(f"{folder} has no Model.csv. Download it from the same DepMap release.")
    models = read_table(path)
    models = models.set_index(require_column(models, *_MODEL_ID))
    _refuse_repeats(models.index, path)
    expression = _read_genes(path) if (path := files.first(*_EXPRESSION)) else None
    copy_number, mutations = _read_copy_number(files, copy_number_scale), _read_mutations(files)
    if expression is None and copy_number is None and mutations is None:
        raise InputError(
            f"{folder} has no expression, copy-number or mutation file. Add {_EXPRESSION[0]}.csv, OmicsCNGene.csv or "
            "OmicsSomaticMutations.csv, or their successors, under the names that DepMap gives them."
        )
    return DepMapRelease(models, expression, copy_number, mutations, tuple(files.used))


@noted
def read_drug_screen(path: PathLike, value: str | None = None) -> pd.DataFrame:
    """Cell lines by drugs, from a table with a row for each pair. Repeats are averaged.

    `value` names the column of responses, by default the IC50; its name is kept as ``columns.name``.
    """
    table = read_table(path)
    long_table = "Give a table with a row for each cell line and drug."
    lines = table[require_column(table, *_SCREEN_LINE, remedy=long_table)]
    drugs = to_categories(table, require_column(table, *_SCREEN_DRUG, remedy=long_table))
    value = require_column(table, *([value] if value else _SCREEN_VALUE), remedy="Name one with --drug-value.")
    responses = to_numbers(table, value)
    if (unnamed := ((lines == "") | drugs.isna()) & responses.notna()).any():
        raise InputError(f"{path}, line {unnamed.idxmax()}: the cell line or drug has no name. Name it, or remove it.")
    groups = responses.dropna().groupby([lines.rename("sample"), drugs.rename(value)])
    if not groups.ngroups:
        raise InputError(f"{path} has no number in column {value!r}. Name another with --drug-value.")
    if repeats := int((groups.size() > 1).sum()):
        log.info("%s: %s pairs of a line and a drug have several values, which are averaged.", path, f"{repeats:,}")
    return groups.mean().unstack()


class _Files:
    """The tables of a folder, by their DepMap names, which may be followed by a tag such as ``_24Q4``."""

    def __init__(self, folder: Path) -> None:
        self._paths = sorted(path for path in folder.iterdir() if path.is_file())
        self.used: list[Path] = []

    def first(self, *names: str) -> Path | None:
        for name in names:
            for tag in ("", r"[-_ .].*"):
                pattern = re.compile(rf"{name}{tag}\.(csv|tsv|txt|xlsx)(\.(gz|bz2|xz))?", re.IGNORECASE)
                found = [path for path in self._paths if pattern.fullmatch(path.name)]
                if tag and len(found) > 1:
                    listed = examples(path.name for path in found)
                    raise InputError(f"{found[0].parent} has {listed}. Keep one release in a folder.")
                if found:
                    self.used.append(found[0])
                    return found[0]
        return None


def _read_genes(path: Path) -> pd.DataFrame:
    """Models by gene symbols, from each model's default profile, without the genes that have no value."""
    known = {column_key(name) for name in (*_MODEL_ID, *_IS_DEFAULT, *_OTHER_IDS)}
    ids = [position for position, name in enumerate(read_header(path)[:10]) if column_key(name) in known]
    table = read_matrix(path, label_columns=max(ids, default=0) + 1, dtype=np.float32)
    if table.index.nlevels > 1:
        labels = table.index.to_frame(index=False, allow_duplicates=True).rename(columns=str)
        labels.attrs["source"] = str(path)
        table = table.set_axis(labels[require_column(labels, *_MODEL_ID)])[_is_default(labels)]
    _refuse_repeats(table.index, path)
    if not table.index.str.startswith("ACH-").any():
        raise InputError(f"{path} has the rows {examples(table.index, 3)}. Give DepMap's file, with a row per model.")
    symbols = table.columns.str.replace(r"\s*\(\w+\)$", "", regex=True)
    table.columns = symbols.where(~symbols.duplicated(keep=False), table.columns)
    wanted = table.notna().any().to_numpy() & ~table.columns.duplicated()
    return table if wanted.all() else table.loc[:, wanted]


def _is_default(table: pd.DataFrame) -> np.ndarray:
    column = find_column(table, *_IS_DEFAULT)
    return table[column].str.lower().isin(["yes", "true", "1"]).to_numpy() if column else np.ones(len(table), bool)


def _refuse_repeats(models: pd.Index, path: Path) -> None:
    if models.has_duplicates:
        repeats = examples(models[models.duplicated()].unique())
        raise InputError(f"{path} has several rows for {repeats}, and does not mark one as the default. Keep one each.")


def _read_copy_number(files: _Files, scale: str | None) -> pd.DataFrame | None:
    """Linear relative copy number. Where a release splits it, exomes stand in for models with no genome."""
    if path := files.first("OmicsCNGene"):
        return linear_copy_number(_read_genes(path), scale, str(path))
    if paths := list(filter(None, map(files.first, ("OmicsCNGeneWGS", "OmicsCNGeneWES")))):
        table = pd.concat([linear_copy_number(_read_genes(path), scale or "linear", str(path)) for path in paths])
        return table[~table.index.duplicated()]
    if path := files.first("PortalOmicsCNGeneLog2", "OmicsCNGeneLog2"):
        return linear_copy_number(_read_genes(path), scale or "log2", str(path))
    return None


def _read_mutations(files: _Files) -> pd.DataFrame | None:
    """Every protein-changing mutation if the release's full list is there; else the hotspot and damaging ones."""
    if path := files.first("OmicsSomaticMutations"):
        wanted = {column_key(name) for name in (*_MODEL_ID, *_IS_DEFAULT, "HugoSymbol", "VariantInfo", "Hotspot")}
        table = read_table(path, keep=lambda name: column_key(name) in wanted)
        table = table[_is_default(table)]
        models, genes = (table[require_column(table, *names)] for names in (_MODEL_ID, ["HugoSymbol"]))
        counted = changes_protein(table[require_column(table, "VariantInfo")])
        if hotspot := find_column(table, "Hotspot"):  # These include TERT's promoter.
            counted = counted | table[hotspot].str.lower().isin(["true", "yes"]).to_numpy()
        return mutation_block(models, genes, counted & (genes != "").to_numpy())
    tables = [_read_genes(path) > 0 for path in filter(None, map(files.first, _MUTATION_MATRICES))]
    if not tables:
        return None
    first, last = tables[0].align(tables[-1], fill_value=False)
    return pd.DataFrame((first.to_numpy(bool) | last.to_numpy(bool)).view(np.uint8), first.index, first.columns)
