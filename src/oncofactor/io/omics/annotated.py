"""Blocks from AnnData and MuData, and factors back into them. This needs the `anndata` extra."""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from oncofactor.errors import InputError, examples
from oncofactor.io.files import require_file
from oncofactor.io.omics.block_spec import BlockSpec
from oncofactor.modules.encoding import compact, one_hot
from oncofactor.modules.values.sparse_tables import is_sparse, sparse_table, sparse_values
from oncofactor.notes import noted
from oncofactor.runtime.limits import plan

_LIBRARIES = {"h5ad": "anndata", "h5mu": "mudata"}
# A sparse matrix with no more cells than this, or with more than this share of them filled, is expanded.
_MOST_EXPANDED, _MOST_FILLED = 1 << 24, 0.4


def library_for(file_type: str) -> Any:
    """The module that reads and writes "h5ad" or "h5mu" files."""
    try:
        return importlib.import_module(_LIBRARIES[file_type])
    except ImportError as error:
        raise InputError(f"{file_type} files need anndata. Install oncofactor with its `anndata` extra.") from error


@noted
def anndata_blocks(data: Any, name: str = "X", part: str | None = None) -> dict[str, pd.DataFrame]:
    """Take blocks from AnnData or MuData.

    Parameters
    ----------
    data : AnnData or MuData
        AnnData gives one block, and MuData one for each modality.
    name : str
        Of the one block.
    part : str, optional
        One layer, modality or column of `obs` to take instead.

    Returns
    -------
    dict of DataFrame
        Samples by features. A large sparse matrix gives a table of sparse columns.
    """
    modalities = getattr(data, "mod", None)
    parts = data.layers if modalities is None else modalities
    if part is None and modalities is not None:
        return {key: _table(modality, modality.X, key) for key, modality in modalities.items()}
    if part is None:
        return {name: _table(data, data.X, name)}
    if part in parts:
        return {
            name: _table(data, parts[part], name) if modalities is None else _table(parts[part], parts[part].X, name)
        }
    if part not in data.obs:
        choices = examples([*filter(None, parts), *data.obs], 20)
        raise InputError(f"Block {name!r} has no layer, modality or column {part!r}. Give one of {choices}.")
    column = data.obs[part]
    if pd.api.types.is_numeric_dtype(column):
        return {name: pd.DataFrame({part: column.to_numpy(np.float32, na_value=np.nan)}, column.index)}
    return {name: one_hot(column).rename(columns=str)}


def read_annotated(spec: BlockSpec) -> dict[str, pd.DataFrame]:
    """The blocks of an h5ad or h5mu file. With a name, the modalities of the latter are called ``NAME_MODALITY``."""
    data = _open(spec.path)
    blocks = anndata_blocks(data, spec.label, spec.part)
    if spec.name and not spec.part and hasattr(data, "mod"):
        return {f"{spec.name}_{key}": table for key, table in blocks.items()}
    return blocks


def add_factors(
    data: Any,
    scores: pd.DataFrame,
    loadings: Mapping[str, pd.DataFrame],
    parameters: Mapping[str, Any] | None = None,
    key: str = "modules",
) -> None:
    """Store factors in AnnData or MuData, as ``obsm["X_<key>"]``, ``varm["<key>_loadings"]`` and ``uns["<key>"]``.

    Parameters
    ----------
    data : AnnData or MuData
        It is changed in place. Samples and features that were not in the fit get NaN.
    scores : DataFrame
        Samples by modules.
    loadings : mapping of DataFrame
        Modules by features, for each block.
    parameters : mapping, optional
        To keep in `uns`.
    key : str
        In the names above.
    """
    if not data.obs_names.isin(scores.index).any():
        raise InputError(f"The factors are for {examples(scores.index, 3)}, not for {examples(data.obs_names, 3)}.")
    data.obsm[f"X_{key}"] = scores.reindex(data.obs_names).to_numpy()
    if hasattr(data, "mod"):
        for name, modality in data.mod.items():
            table = loadings.get(name, pd.DataFrame(index=scores.columns, dtype=np.float32))
            modality.varm[f"{key}_loadings"] = table.T.reindex(modality.var_names).to_numpy()
        data.varm[f"{key}_loadings"] = np.vstack([part.varm[f"{key}_loadings"] for part in data.mod.values()])
    else:
        data.varm[f"{key}_loadings"] = _side_by_side(loadings).T.reindex(data.var_names).to_numpy()
    given = {name: value for name, value in (parameters or {}).items() if isinstance(value, str | int | float)}
    data.uns[key] = {"names": list(map(str, scores.columns)), "params": given}


def write_annotated(
    path: Path,
    blocks: Mapping[str, pd.DataFrame],
    scores: pd.DataFrame,
    loadings: Mapping[str, pd.DataFrame],
    parameters: Mapping[str, Any] | None = None,
    source: Path | None = None,
) -> None:
    """Write the factors to an h5ad or h5mu file, with the `blocks` or in a copy of the file `source`."""
    file_type = path.suffix[1:].lower()
    library = library_for(file_type)
    with _without_notices():
        if source:
            data = _open(source)
        elif file_type == "h5ad":
            data = _as_anndata(_side_by_side(blocks))
        else:
            if unusable := [name for name in blocks if "/" in name]:
                raise InputError(f"An h5mu file cannot hold a block called {examples(unusable)}. Drop the slash.")
            data = library.MuData({name: _as_anndata(table) for name, table in blocks.items()})
        add_factors(data, scores, loadings, parameters)
        data.write(path)


@contextmanager
def _without_notices() -> Iterator[None]:
    """Both libraries warn of their own future defaults, and of repeated names, which blocks may have between them."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=FutureWarning)
        warnings.filterwarnings("ignore", ".*(not unique|intersecting).*", UserWarning)
        yield


def _open(path: Path) -> Any:
    require_file(path)
    file_type = path.suffix[1:].lower()
    with _without_notices():
        read = getattr(library_for(file_type), f"read_{file_type}")
        try:
            return read(path)
        except Exception as error:  # A damaged file surfaces as almost any exception of h5py or the reader.
            raise InputError(f"{path} is not a readable {file_type} file ({error}). Save or copy it again.") from error


def _table(data: Any, values: Any, name: str) -> pd.DataFrame:
    if values is None:
        raise InputError(f"Block {name!r} has no X. Name a layer, as FILE:LAYER.")
    cells = data.n_obs * data.n_vars
    if sparse.issparse(values) and cells > _MOST_EXPANDED and values.nnz <= _MOST_FILLED * cells:
        plan(f"Block {name!r}", memory=16.0 * values.nnz)
        return sparse_table(values, data.obs_names.copy(), data.var_names.copy())
    plan(f"Block {name!r}", memory=8.0 * cells)
    values = values.astype(np.float32).toarray() if sparse.issparse(values) else np.asarray(values, np.float32)
    return compact(pd.DataFrame(values, data.obs_names.copy(), data.var_names.copy(), copy=False))


def _side_by_side(blocks: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table; with several blocks its columns are called ``BLOCK:FEATURE``."""
    return pd.concat([table.add_prefix(f"{name}:" * (len(blocks) > 1)) for name, table in blocks.items()], axis=1)


def _as_anndata(table: pd.DataFrame) -> Any:
    obs, var = (pd.DataFrame(index=pd.Index(list(map(str, axis)), dtype=object)) for axis in table.axes)
    values = sparse.csr_matrix(sparse_values(table)) if is_sparse(table) else table.to_numpy(np.float32)
    return library_for("h5ad").AnnData(values, obs, var)
