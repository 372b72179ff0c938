"""Reading the blocks of a study as tables of samples by features."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from oncofactor.errors import InputError, examples
from oncofactor.io.omics.block_files import Certainty, RawBlock, parse_spec, read_block_file
from oncofactor.io.omics.block_spec import BlockSpec
from oncofactor.modules.encoding import gains_and_losses, holds_only, merge_duplicates, most_variable, shorten_ids
from oncofactor.notes import logger, noted

log = logger(__name__)

KINDS = ("matrix", "maf", "gistic", "categories")

_MEASUREMENT = r"-?\d*[.,]\d{2,}([eE][-+]?\d+)?"

Specs = Iterable[str | Path | BlockSpec] | Mapping[str, str | Path]


@dataclass(frozen=True)
class BlockOptions:
    """How files become blocks. Names are those of the blocks."""

    kinds: Mapping[str, str] = field(default_factory=dict)
    """One of `KINDS`, where it is not to be recognised from the file."""
    transpose: Collection[str] = ()
    """Blocks whose samples are in columns, where that is not to be worked out."""
    duplicates: str | None = None
    """How samples or features with one name are merged: mean, max, sum or first. By default they are refused."""
    id_length: int | None = None
    """How many characters of each sample id are kept."""
    top: int | Mapping[str, int] | None = None
    """How many of the most variable features are kept, of every block or of those named."""
    gistic_level: int = 2
    """The GISTIC score from which a gene is gained or, if negative, lost."""


@noted
def read_blocks(
    specs: Specs, options: BlockOptions | None = None, features: Mapping[str, pd.Index] | None = None
) -> dict[str, pd.DataFrame]:
    """Read ``[NAME=]FILE[:PART]`` texts, or a dict of files by name, as blocks of samples by features.

    Values are float32, or uint8 in a complete 0/1 block. GISTIC scores give two blocks, ``NAME_gain`` and
    ``NAME_loss``. To project onto a model, give its `features` by block.
    """
    options, features = options or BlockOptions(), features or {}
    if unknown := set(options.kinds.values()) - set(KINDS):
        raise InputError(f"There is no kind of block called {examples(unknown)}. Give one of {examples(KINDS)}.")
    raw: dict[str, RawBlock] = {}
    for spec in _parse(specs):
        _add(raw, read_block_file(spec, options.kinds.get(spec.label)))
    pa.default_memory_pool().release_unused()
    _check_names([*options.kinds, *options.transpose], raw)
    for name, block in raw.items():
        _settle(block, name in options.transpose, features.get(name, features.get(f"{name}_gain")))
    flipped = _orient(raw, lambda ids: ids.str[: options.id_length])
    blocks: dict[str, pd.DataFrame] = {}
    origins = {}
    for name in list(raw):
        made = _finish(name, raw.pop(name), name in flipped, options, features)
        _add(blocks, made)
        origins.update(dict.fromkeys(made, name))
    top = options.top if isinstance(options.top, Mapping) else dict.fromkeys(blocks, options.top)
    _check_names(top, {*blocks, *origins.values()})
    for name, table in blocks.items():
        count = top.get(name, top.get(origins[name]))
        if count is not None and count < table.shape[1] and not features:
            blocks[name] = most_variable(table, count)
            log.info(
                "Block %r: the %s most variable of %s features are kept.", name, f"{count:,}", f"{table.shape[1]:,}"
            )
    return blocks


def _parse(specs: Specs) -> list[BlockSpec]:
    if isinstance(specs, Mapping):
        return [parse_spec(path)._replace(name=name) for name, path in specs.items()]
    listed = [specs] if isinstance(specs, str | Path) else specs
    return [spec if isinstance(spec, BlockSpec) else parse_spec(spec) for spec in listed]


def _add(blocks: dict, new: dict) -> None:
    if clashes := blocks.keys() & new.keys():
        raise InputError(f"Two blocks are called {examples(clashes)}. Give each its own name, as NAME=FILE.")
    blocks.update(new)


def _check_names(names: Iterable[str], blocks: Collection[str]) -> None:
    if unknown := [name for name in names if name not in blocks]:
        raise InputError(
            f"An option names the block {examples(unknown)}, but there are {examples(sorted(blocks), 20)}."
        )


def _settle(block: RawBlock, transpose: bool, features: pd.Index | None) -> None:
    """Take the orientation from the user, or from the features of a model."""
    if transpose:
        block.evidence, block.transposed = Certainty.CERTAIN, True
    elif features is not None and block.evidence < Certainty.CERTAIN:
        in_rows, in_columns = (features.isin(axis).sum() for axis in block.table.axes)
        if in_rows or in_columns:
            block.evidence, block.transposed = Certainty.CERTAIN, bool(in_rows > 2 * in_columns)


def _orient(raw: dict[str, RawBlock], shorten: Callable[[pd.Index], pd.Index]) -> set[str]:
    """The blocks whose samples are in columns. The best-known block leads, and the rest follow by overlap with it."""
    order = sorted(raw, key=lambda name: -raw[name].evidence)
    ids = {name: [set(shorten(axis)) for axis in block.table.axes] for name, block in raw.items()}

    def follow(transposed: bool) -> dict[str, bool]:
        linked, samples = {order[0]: transposed}, set(ids[order[0]][transposed])
        for name in order * len(order):
            if name not in linked:
                in_rows, in_columns = (len(samples & axis) for axis in ids[name])
                known = raw[name].evidence >= Certainty.SAMPLE_IDS
                if known or in_rows or in_columns:
                    linked[name] = raw[name].transposed if known else in_columns > 2 * in_rows
                    samples |= ids[name][linked[name]]
        return linked

    def rank(linked: dict[str, bool]) -> tuple[int, ...]:
        """Blocks that share genes but no sample also link up if all are turned, so that counts for nothing."""
        against = [raw[name].evidence for name, turned in linked.items() if turned != raw[name].transposed]
        return len(linked) * (len(against) < len(linked)), -sum(against), -len(against)

    chosen = follow(raw[order[0]].transposed)
    if raw[order[0]].evidence < Certainty.SAMPLE_IDS:
        other = follow(not raw[order[0]].transposed)
        if rank(other) == rank(chosen):
            raise InputError(
                f"The blocks {examples(chosen)} share both samples and features, and do not all have their samples in "
                "rows. Name those with samples in columns with --transpose NAME."
            )
        chosen = max(chosen, other, key=rank)
    return {name for name in raw if chosen.get(name, raw[name].transposed)}


def _finish(
    name: str, raw: RawBlock, flipped: bool, options: BlockOptions, features: Mapping[str, pd.Index]
) -> dict[str, pd.DataFrame]:
    table = raw.table.T if flipped else raw.table
    if flipped:
        log.info("%s has its samples in columns: %s.", raw.source, examples(table.index, 3))
    elif raw.evidence is Certainty.NONE and table.index[:100].str.fullmatch(_MEASUREMENT).mean() > 0.5:
        raise InputError(
            f"{raw.source} seems to have no sample ids: its first column holds {examples(table.index, 3)}. Put the ids "
            f"first, under the header 'sample', or if the samples are in columns add --transpose {name}."
        )
    elif raw.evidence is Certainty.NONE and len(table) > max(1000, 10 * table.shape[1]):
        log.info(
            "%s is read as %s samples (%s). If those are features, add --transpose %s.",
            *(raw.source, f"{len(table):,}", examples(table.index, 3), name),
        )
    if options.id_length:
        table = shorten_ids(table, options.id_length)
    tables = {name: table}
    if _is_gistic(name, table, options.kinds.get(name), features, raw.source):
        calls = gains_and_losses(table, options.gistic_level, -options.gistic_level)
        tables = dict(zip((f"{name}_gain", f"{name}_loss"), calls, strict=True))
        log.info(
            "%s holds GISTIC scores, which become the blocks %s; --kind %s=matrix would keep the scores.",
            *(raw.source, examples(tables), name),
        )
    for label, made in tables.items():
        made = _without_duplicates(made, options.duplicates, raw.source)
        if raw.absent_is_zero and label in features:
            made = made.reindex(columns=features[label], fill_value=0).mask(made.isna().all(axis=1), axis=0)
        made.index.name, made.columns.name = "sample", None
        tables[label] = made
    return tables


def _is_gistic(name: str, table: pd.DataFrame, kind: str | None, features: Collection[str], source: str) -> bool:
    expected = kind == "gistic" or (f"{name}_gain" in features and name not in features)
    if not expected and (kind is not None or name in features or table.empty):
        return False
    values = table.to_numpy()
    if not expected and np.fmin.reduce(values, axis=None) >= 0:
        return False
    scores = holds_only(values, (-2, -1, 0, 1, 2, np.nan))
    if expected and not scores:
        raise InputError(f"{source} holds values other than -2, -1, 0, 1 and 2. Give GISTIC's thresholded scores.")
    return expected or (scores and bool((np.abs(values) == 2).any()))


def _without_duplicates(table: pd.DataFrame, how: str | None, source: str) -> pd.DataFrame:
    for kind, labels in zip(("samples", "features"), table.axes, strict=True):
        if labels.has_duplicates:
            repeats = f"{source} has {kind} more than once: {examples(labels[labels.duplicated()].unique())}"
            if how is None:
                raise InputError(f"{repeats}. Remove the repeats, or merge them with --duplicates mean.")
            log.info("%s. They are merged by their %s.", repeats, how)
    return merge_duplicates(table, how) if how and any(axis.has_duplicates for axis in table.axes) else table
