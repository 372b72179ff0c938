"""Reading the blocks of a study as tables of samples by features."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa

from oncofactor.errors import InputError, examples
from oncofactor.io.omics.block_files import parse_spec, read_block_file
from oncofactor.io.omics.block_spec import BlockSpec
from oncofactor.modules.assembly import BlockOptions as BlockOptions
from oncofactor.modules.assembly import RawBlock, add_blocks, assemble_blocks
from oncofactor.notes import noted

KINDS = ("matrix", "maf", "gistic", "categories")

Specs = Iterable[str | Path | BlockSpec] | Mapping[str, str | Path]


@noted
def read_blocks(
    specs: Specs, options: BlockOptions | None = None, features: Mapping[str, pd.Index] | None = None
) -> dict[str, pd.DataFrame]:
    """Read files as blocks of samples by features.

    Parameters
    ----------
    specs : str, list or dict
        ``[NAME=]FILE[:PART]`` texts, or files by name.
    options : BlockOptions, optional
        How the files become blocks.
    features : mapping, optional
        To project onto a model, its features by block.

    Returns
    -------
    dict of DataFrame
        float32, or uint8 in a complete 0/1 block. GISTIC scores give two blocks, ``NAME_gain`` and ``NAME_loss``.
    """
    options = options or BlockOptions()
    if unknown := set(options.kinds.values()) - set(KINDS):
        raise InputError(f"There is no kind of block called {examples(unknown)}. Give one of {examples(KINDS)}.")
    raw: dict[str, RawBlock] = {}
    for spec in _parse(specs):
        add_blocks(raw, read_block_file(spec, options.kinds.get(spec.label)))
    pa.default_memory_pool().release_unused()
    return assemble_blocks(raw, options, features or {})


def _parse(specs: Specs) -> list[BlockSpec]:
    if isinstance(specs, Mapping):
        return [parse_spec(path)._replace(name=name) for name, path in specs.items()]
    listed = [specs] if isinstance(specs, str | Path) else specs
    return [spec if isinstance(spec, BlockSpec) else parse_spec(spec) for spec in listed]
