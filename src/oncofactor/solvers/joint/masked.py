"""Blocks with missing rows and cells, arranged once for any number of fits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from oncofactor.arrays import Singles
from oncofactor.errors import InputError
from oncofactor.runtime.runner import run_parallel
from oncofactor.solvers.joint.hals import Positions

# Up to this share of non-zero cells a block is kept sparse, which is then both smaller and faster.
_SPARSE_SHARE = 0.2
_CELLS_PER_SLAB = 1 << 21
# Blocks that were laid side by side are looked for in steps of this many features, unless they would be too many.
_SHORTEST_RUN, _MOST_RUNS = 32, 64


class Block(NamedTuple):
    """One table of non-negative measurements."""

    values: Any
    """(rows, features): an array or a SciPy sparse matrix. NaN is missing."""
    samples: NDArray[np.integer] | None = None
    """The sample of each row, in any order, without repeats. By default row i is sample i."""
    weight: float = 1.0
    """What the block's squared error is multiplied by."""
    spare: bool = False
    """Whether `values` may be overwritten, to save a copy."""


@dataclass(frozen=True)
class Panel:
    """Adjacent features of one block, and the samples that have any of them."""

    block: int
    samples: Positions
    """In rising order."""
    features: slice
    values: Singles | sparse.csr_array
    """(samples, features), times the block's gain, with zero in the missing cells."""
    missing: sparse.csr_array
    """(samples, features), true in the missing cells."""


@dataclass(frozen=True)
class MaskedData:
    """Weighted blocks, scaled so that the mean square of a measured cell is 1."""

    shape: tuple[int, int]
    panels: tuple[Panel, ...]
    roots: NDArray[np.float64]
    """(features,): the square root of each feature's block weight."""
    scale: float
    """The root mean square of the weighted, measured cells. Panels hold ``values * roots / scale``."""

    @cached_property
    def measured_per_sample(self) -> NDArray[np.int64]:
        """(samples,): how many cells each sample has."""
        counts = np.zeros(self.shape[0], np.int64)
        for panel in self.panels:
            counts[panel.samples] += panel.values.shape[1] - np.diff(panel.missing.indptr)
        return counts

    @cached_property
    def n_measured(self) -> int:
        """How many cells are measured."""
        return int(self.measured_per_sample.sum())

    @cached_property
    def squares(self) -> float:
        """The sum of the panels' squares."""
        return sum(_sum_of_squares(panel.values) for panel in self.panels)

    def to_array(self) -> NDArray[np.float64]:
        """The panels as one (samples, features) array, with NaN in the missing cells."""
        whole = np.full(self.shape, np.nan)
        for panel in self.panels:
            whole[panel.samples, panel.features] = np.where(panel.missing.toarray(), np.nan, _dense(panel.values))
        return whole


class HeldOut(NamedTuple):
    """Measured cells that a fit does not see; each field has one entry per cell."""

    blocks: Positions
    samples: Positions
    features: Positions
    """Positions among the features of all blocks."""
    values: NDArray[np.float64]
    """In the units of the blocks, without weights."""

    def predict(self, scores: NDArray[np.floating], loadings: NDArray[np.floating]) -> NDArray[np.float64]:
        """``scores @ loadings`` in these cells, for (samples, k) scores and (k, features) loadings."""
        by_feature = np.ascontiguousarray(loadings.T)
        predicted = np.empty(len(self.values))
        for start in range(0, len(predicted), 8192):
            part = slice(start, start + 8192)
            predicted[part] = np.einsum("ik,ik->i", scores[self.samples[part]], by_feature[self.features[part]])
        return predicted


def prepare(blocks: Sequence[Block], n_samples: int | None = None) -> MaskedData:
    """Arrange `blocks` for the solver, in one float32 copy that is sparse where they are mostly zero.

    Features are numbered through the blocks in order. `n_samples` is by default the first block's number of rows.
    """
    for block in blocks:
        if not 0 < block.weight < np.inf:
            raise InputError(f"A block's weight is {block.weight}. Give a number above 0.")
    widths = [block.values.shape[1] for block in blocks]
    starts = np.cumsum([0, *widths]).tolist()
    copies = run_parallel(lambda number: _copy_block(blocks[number], number, starts[number]), range(len(blocks)))
    panels = [panel for copied, _ in copies for panel in copied]
    roots = np.sqrt([float(block.weight) for block in blocks])
    peaks = roots * [peak for _, peak in copies]
    top = float(peaks.max()) or 1.0
    cells = sum(int(np.prod(panel.values.shape)) - panel.missing.nnz for panel in panels)
    squares = sum(_sum_of_squares(panel.values) * (peaks[panel.block] / top) ** 2 for panel in panels)
    spread = float(np.sqrt(squares / cells)) if squares else 1.0
    for panel in panels:
        _stored(panel.values)[...] *= np.float32(peaks[panel.block] / top / spread)
    shape = (blocks[0].values.shape[0] if n_samples is None else n_samples, starts[-1])
    return MaskedData(shape, tuple(panels), np.repeat(roots, widths), top * spread)


def hold_out(data: MaskedData, seed: int, share: float = 0.1, most: int = 100_000) -> tuple[MaskedData, HeldOut]:
    """Hide a random `share` of the measured cells, but at most about `most` of each block."""
    random = np.random.default_rng(seed)
    sizes = np.bincount([p.block for p in data.panels], [np.prod(p.values.shape) for p in data.panels])
    panels, hidden = [], []
    for panel in data.panels:
        height, width = panel.values.shape
        count = round(height * width * min(share, most / sizes[panel.block]))
        if not count:
            panels.append(panel)
            continue
        rows, columns = np.divmod(np.sort(random.choice(height * width, count, replace=False, shuffle=False)), width)
        measured = ~panel.missing[rows, columns]
        rows, columns = rows[measured].astype(np.int32), columns[measured].astype(np.int32)
        chosen = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(height, width))
        if isinstance(panel.values, np.ndarray):
            values = panel.values.copy()
            values[rows, columns] = 0
        else:
            values = panel.values - panel.values.multiply(chosen)
        panels.append(replace(panel, values=values, missing=panel.missing + chosen))
        features = columns + panel.features.start
        truth = panel.values[rows, columns] * (data.scale / data.roots[features]) if len(rows) else np.empty(0)
        hidden.append((np.full(len(rows), panel.block, np.int32), panel.samples[rows], features, truth))
    if not hidden:
        raise InputError("The blocks have too few measured cells to hold any out.")
    return replace(data, panels=tuple(panels)), HeldOut(*map(np.concatenate, zip(*hidden, strict=True)))


def _dense(values: Any) -> Any:
    return values.toarray() if sparse.issparse(values) else values


def _stored(values: Any) -> Any:
    return values.data if sparse.issparse(values) else values


def _sum_of_squares(values: Any) -> float:
    flat = _stored(values).ravel(order="K")
    return float(np.einsum("i,i->", flat, flat, dtype=np.float64))


def _copy_block(block: Block, number: int, start: int) -> tuple[list[Panel], float]:
    """The panels of a block, divided by its largest value, and that value."""
    values = sparse.csr_array(block.values) if sparse.issparse(block.values) else np.asarray(block.values)
    if values.dtype.kind != "f" and sparse.issparse(values):
        values = values.astype(np.float32)
    low, peak = (float(extreme.reduce(_stored(values), axis=None, initial=0)) for extreme in (np.fmin, np.fmax))
    if low < 0:
        raise InputError(f"Negative values in data, down to {low:g}. Scale them first, with minmax for example.")
    if peak == np.inf:
        raise InputError("Infinity in data. Give NaN for a missing value.")
    samples = np.arange(values.shape[0]) if block.samples is None else np.asarray(block.samples)
    panels = []
    for columns, present in _runs(values):
        rows = np.flatnonzero(present)
        rows = rows[np.argsort(samples[rows])]
        if len(rows):
            copy: Callable[..., Any] = (
                _copy_sparse if sparse.issparse(values) else partial(_copy_dense, spare=block.spare)
            )
            features = slice(start + columns.start, start + columns.stop)
            panels.append(
                Panel(number, samples[rows].astype(np.int32), features, *copy(values, rows, columns, peak or 1))
            )
    return panels, peak


def _slabs(height: int, width: int) -> Iterator[slice]:
    step = max(_CELLS_PER_SLAB // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, height, step))


def _runs(values: Any) -> Iterator[tuple[slice, NDArray[np.bool_]]]:
    """Split the columns where blocks were laid side by side, and give the rows that each run has any value in."""
    height, width = values.shape
    if not width:
        return
    if sparse.issparse(values):
        missing_before = np.concatenate([[0], np.cumsum(np.isnan(values.data))])
        yield slice(0, width), np.diff(missing_before[values.indptr]) < width
        return
    step = max(_SHORTEST_RUN, width // 512)
    starts = np.arange(max(width // step, 1)) * step
    present = np.empty((height, len(starts)), bool)
    for rows in _slabs(height, width):
        present[rows] = np.logical_or.reduceat(~np.isnan(values[rows]), starts, axis=1)
    new = np.flatnonzero(np.concatenate([[True], (present[:, 1:] != present[:, :-1]).any(axis=0)]))
    if len(new) > _MOST_RUNS:
        yield slice(0, width), np.logical_or.reduce(present, axis=1)
        return
    for run, stop in zip(new, [*starts[new[1:]], width], strict=True):
        yield slice(int(starts[run]), int(stop)), present[:, run]


def _copy_sparse(values: sparse.csr_array, rows: NDArray[np.intp], _: slice, peak: float) -> tuple[Any, Any]:
    kept = values[rows]
    kept.sum_duplicates()
    missing = sparse.csr_array((np.isnan(kept.data), kept.indices.copy(), kept.indptr.copy()), shape=kept.shape)
    kept.data = np.nan_to_num(kept.data / peak).astype(np.float32)
    missing.eliminate_zeros()
    kept.eliminate_zeros()
    return (kept if kept.nnz <= _SPARSE_SHARE * np.prod(kept.shape) else kept.toarray(order="C")), missing


def _copy_dense(
    values: NDArray[Any], rows: NDArray[np.intp], columns: slice, peak: float, spare: bool
) -> tuple[Any, Any]:
    """Copy a slab at a time, so that a block that is mostly zero is never held in full a second time."""
    values = values[:, columns]
    shape = (len(rows), values.shape[1])
    filled = sum(np.count_nonzero(values[slab] > 0) for slab in _slabs(*values.shape))
    reused = spare and values.dtype == np.float32 and values.flags.c_contiguous and (np.diff(rows) > 0).all()
    dense = None
    if filled > _SPARSE_SHARE * shape[0] * shape[1]:
        dense = values[: len(rows)] if reused else np.empty(shape, np.float32)
    parts, gaps = [], []
    for slab in _slabs(*shape):
        part = (values[rows[slab]] / peak).astype(np.float32, order="C", copy=False)
        missing = np.isnan(part)
        np.copyto(part, 0, where=missing)
        gaps.append(_compress(missing, missing))
        if dense is None:
            parts.append(_compress(part, part > 0))
        else:
            dense[slab] = part
    return sparse.vstack(parts, format="csr") if dense is None else dense, sparse.vstack(gaps, format="csr")


def _compress(values: NDArray[Any], keep: NDArray[np.bool_]) -> sparse.csr_array:
    height, width = values.shape
    cells = np.flatnonzero(keep).astype(np.int32)
    bounds = np.searchsorted(cells, np.arange(height + 1) * width).astype(np.int32)
    return sparse.csr_array((values.ravel()[cells], cells % width, bounds), shape=values.shape)
