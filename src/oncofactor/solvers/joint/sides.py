"""The data seen from the samples or from the features, and the update of that side's factor.

Lines that have the same panels share one Gram matrix, so whole missing blocks cost nothing. A line with scattered
missing cells has them refilled from the model, which bounds its loss from above and has the same minima; if it lacks
most of its cells, or many more than other lines do, that would be slow to converge and it gets its own Gram matrix.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from oncofactor.arrays import Singles
from oncofactor.runtime.runner import run_parallel
from oncofactor.solvers.joint import hals
from oncofactor.solvers.joint.hals import Offsets, Positions
from oncofactor.solvers.joint.masked import MaskedData, Panel
from oncofactor.solvers.joint.products import Cuts, cut_rows, multiply, padded, zeros
from oncofactor.solvers.joint.storage import Values
from oncofactor.solvers.nnls import nnls_gram

_MOST_REFILLED, _UNUSUAL_GAP = 0.6, 0.15
_SWEEPS = (3, 8)
_CELLS_PER_CHUNK = 1 << 21
_LINES_PER_CHUNK = (256, 4096)
# A sparse panel with no more entries is copied row by row, which halves the time of its product for the samples.
_MOST_COPIED = 1 << 24


class _Cells(NamedTuple):
    """The places of a compressed sparse row matrix, in the kernels' types."""

    bounds: Offsets
    partners: Positions


class _Product(NamedTuple):
    """The part of a panel that falls in a chunk."""

    panel: int
    part: slice
    lines: slice | Positions
    cuts: Cuts


class _Chunk(NamedTuple):
    """Adjacent lines, updated by one thread. Positions count from the chunk's start."""

    lines: slice
    products: list[_Product]
    panels: Singles
    """(groups, panels): 1 where a group of lines has a panel."""
    shared: list[Positions]
    """For each group, the lines that use its Gram matrix."""
    alone: list[Positions]
    """For each group, the lines that need their own."""
    refilled: Positions


class Partners(NamedTuple):
    """The fixed factor, its rows in each panel, and their (panels, k, width) Gram matrices."""

    factor: Singles
    rows: list[Singles]
    grams: Singles


@dataclass(frozen=True)
class Side:
    """The samples or the features, cut into chunks that do not depend on the number of threads."""

    data: MaskedData
    transposed: bool
    operands: list[tuple[Values, bool]]
    """For each panel, a table and whether its columns are this side's lines."""
    missing: _Cells
    chunks: list[_Chunk]
    cells_per_line: float

    def partners(self, other: Singles, k: int) -> Partners:
        """Arrange the `other` side's factor for an update."""
        rows = [self._rows(other, panel) for panel in self.data.panels]
        grams = np.stack([multiply(part, True, slice(0, k), part, k) for part in rows])
        return Partners(other, rows, grams)

    def update(
        self, factor: Singles, partners: Partners, penalty: NDArray[np.float64], sweeps: int | None = None
    ) -> float:
        """Improve `factor` in place, and return its squared error plus ``f @ penalty @ f`` for each of its rows.

        With refilled cells that is an upper bound, unless `sweeps` is 0. By default longer lines get more sweeps.
        A component that is zero in `partners` is left as it is, so that it can come back.
        """
        if sweeps is None:
            sweeps = int(np.clip(2 + self.cells_per_line / (3 * len(penalty)), *_SWEEPS))
        extra, free = padded(penalty), np.einsum("pcc->c", partners.grams[:, :, : len(penalty)]) > 0

        def update_chunk(chunk: _Chunk) -> float:
            own, targets = factor[chunk.lines], self._targets(chunk, partners)
            bounds = self.missing.bounds[chunk.lines.start :]
            error = 0.0
            if len(chunk.refilled):
                error = hals.add_refills(targets, chunk.refilled, bounds, self.missing.partners, own, partners.factor)
            for lines, gram in self._grams(chunk, partners):
                error += hals.sweep(own, targets, lines, gram + extra, free, sweeps)
            return error

        errors = run_parallel(update_chunk, self.chunks) if len(self.chunks) > 1 else map(update_chunk, self.chunks)
        return self.data.squares + sum(errors)

    def solve(self, partners: Partners, ridge: float) -> NDArray[np.float64]:
        """The (lines, k) factor that is best for `partners`, on a side built with no refilled cells."""
        k = partners.grams.shape[1]

        def solve_chunk(chunk: _Chunk) -> NDArray[np.float64]:
            targets = self._targets(chunk, partners)[:, :k]
            solved = np.zeros(targets.shape)
            for lines, gram in self._grams(chunk, partners):
                solved[lines] = nnls_gram(gram[:, :k] + ridge * np.eye(k), targets[lines])
            return solved

        return np.concatenate(run_parallel(solve_chunk, self.chunks))

    def _rows(self, other: Singles, panel: Panel) -> Singles:
        if not self.transposed:
            return other[panel.features]
        if len(panel.samples) == len(other):
            return other
        return other.take(panel.samples, axis=0, out=zeros(len(panel.samples), other.shape[1]), mode="clip")

    def _targets(self, chunk: _Chunk, partners: Partners) -> Singles:
        (_, k, width), count = partners.grams.shape, chunk.lines.stop - chunk.lines.start
        products = [
            multiply(*self.operands[panel], part, partners.rows[panel], k, cuts)
            for panel, part, _, cuts in chunk.products
        ]
        if len(products) == 1 and len(products[0]) == count:
            return products[0]
        targets = zeros(count, width)
        for placed, product in zip(chunk.products, products, strict=True):
            targets[placed.lines] += product
        return targets

    def _grams(self, chunk: _Chunk, partners: Partners) -> Iterator[tuple[Positions, Singles]]:
        count, k, width = partners.grams.shape
        grams = (chunk.panels @ partners.grams.reshape(count, k * width)).reshape(-1, k, width)
        bounds = self.missing.bounds[chunk.lines.start :]
        for gram, shared, alone in zip(grams, chunk.shared, chunk.alone, strict=True):
            yield shared, gram
            for at, line in enumerate(alone):
                missing = self.missing.partners[bounds[line] : bounds[line + 1]]
                yield alone[at : at + 1], hals.without_cells(gram, missing, partners.factor)


def build_side(data: MaskedData, *, transposed: bool, most_refilled: float = _MOST_REFILLED) -> Side:
    """The samples' side of `data`, or the features' if `transposed`."""
    length, missing = data.shape[transposed], _gather_missing(data, transposed)
    cells_per_line = sum(panel.values.size for panel in data.panels) / length
    has = np.zeros((length, len(data.panels)), bool)
    for number, panel in enumerate(data.panels):
        has[panel.features if transposed else panel.samples, number] = True
    gaps = np.diff(missing.bounds)
    shares = gaps / np.maximum(has @ [panel.values.shape[not transposed] for panel in data.panels], 1)
    alone = shares > min(most_refilled, np.median(shares) + _UNUSUAL_GAP)
    count = -(-length // int(np.clip(_CELLS_PER_CHUNK // max(cells_per_line, 1), *_LINES_PER_CHUNK)))
    step = -(-length // (count * hals.TILE)) * hals.TILE
    operands = [_operand(panel.values, transposed) for panel in data.panels]
    chunks = [
        _build_chunk(operands, slice(start, min(start + step, length)), has, alone, gaps)
        for start in range(0, length, step)
    ]
    return Side(data, transposed, operands, missing, chunks, cells_per_line)


def _operand(values: Any, transposed: bool) -> tuple[Values, bool]:
    if sparse.issparse(values) and not transposed and values.nnz <= _MOST_COPIED:
        return values.tocsr().T, True
    return values, transposed


def _build_chunk(
    operands: list[tuple[Values, bool]], lines: slice, has: NDArray[np.bool_], alone: NDArray[np.bool_], gaps: Offsets
) -> _Chunk:
    products = []
    for number, (values, transposed) in enumerate(operands):
        inside = _positions(has[lines, number])
        if len(inside):
            before = np.count_nonzero(has[: lines.start, number])
            adjacent = inside[-1] - inside[0] == len(inside) - 1
            where = slice(int(inside[0]), int(inside[-1]) + 1) if adjacent else inside
            part = slice(before, before + len(inside))
            cuts = cut_rows(values, part) if sparse.issparse(values) and not transposed else None
            products.append(_Product(number, part, where, cuts))
    keys = np.packbits(np.column_stack([has[lines], np.ones_like(alone[lines])]), axis=1)
    _, first, group = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), return_index=True, return_inverse=True)
    members = [group == number for number in range(len(first))]
    return _Chunk(
        lines,
        products,
        has[lines][first].astype(np.float32),
        [_positions(member & ~alone[lines]) for member in members],
        [_positions(member & alone[lines]) for member in members],
        _positions((gaps[lines] > 0) & ~alone[lines]),
    )


def _positions(chosen: NDArray[np.bool_]) -> Positions:
    return np.flatnonzero(chosen).astype(np.int32)


def _gather_missing(data: MaskedData, transposed: bool) -> _Cells:
    """Place the panels' missing cells in the whole table."""
    nothing = np.empty(0, np.int32)
    cells = [(nothing, nothing)]
    for panel in data.panels:
        rows = np.repeat(panel.samples, np.diff(panel.missing.indptr))
        cells.append((rows, panel.missing.indices + panel.features.start))
    rows, columns = map(np.concatenate, zip(*cells, strict=True))
    whole = sparse.coo_array((np.ones(len(rows), bool), (rows, columns)), shape=data.shape)
    whole = (whole.T if transposed else whole).tocsr()
    return _Cells(whole.indptr.astype(np.int64), whole.indices.astype(np.int32, copy=False))
