"""Figures of a whole set of modules."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from oncofactor.modules.blocks import JoinedBlocks
from oncofactor.modules.consensus import leading_modules
from oncofactor.modules.moments import ratio
from oncofactor.modules.project import measured_shares
from oncofactor.modules.result import ANNOTATION_FDR, Modules
from oncofactor.report.figures import DIVERGING, GREY, PALETTE, heat_map, label, labels, new_figure, room_for, styled
from oncofactor.report.modules.maps import average_rows

MOST_BLOCKS = 8
MOST_SAMPLES = 600
MOST_FEATURES = 240

_MOST_LEVELS = 50
_MOST_NAMES = 60


@styled
def factorisation_figure(result: Modules) -> Figure:
    """The input, the factors and their product side by side, as in Figure 2 of Dai et al. (2024).

    Samples and features are grouped by module. Of a large study it shows evenly spaced samples, each module's leading
    features, and the first eight blocks.
    """
    blocks = list(result.joined.blocks)[:MOST_BLOCKS]
    samples = _spaced(_by_module(result.sample_factors.to_numpy()), MOST_SAMPLES)
    scores = result.sample_factors.to_numpy()[samples]
    features = [_leading_features(result, block) for block in blocks]
    small = len(samples) < MOST_SAMPLES and int(result.blocks["features"].max()) <= MOST_FEATURES
    titles = ["Loadings H", *["Input as given"] * small, "Input by module", "Product W H"]
    figure, grid = new_figure(
        11,
        1.9 * len(titles) + 0.2,
        len(titles),
        len(blocks) + 1,
        width_ratios=[9, *(np.sqrt(len(each)) + 3 for each in features)],
        height_ratios=[0.5 if result.k < 15 else 1] + [1] * (len(titles) - 1),
    )
    for axes in grid[:-1, 0]:
        axes.set_axis_off()
    names = result.model.modules if result.k <= 8 else [""] * result.k
    _image(grid[-1, 0], ratio(scores, scores.max(axis=0)), columns=names).set(title="Scores W", ylabel="Samples")
    for column, block, shown in zip(grid.T[1:], blocks, features, strict=True):
        loadings = result.feature_factors.loc[block].to_numpy()[shown].T
        values = _scaled(result, block, samples, shown)
        top = np.nanmax(values, initial=0) or 1.0
        sized = loadings * scores.max(axis=0)[:, None]
        _image(column[0], sized / top, rows=names if block == blocks[0] else None).set_title(label(block, 18))
        if small:
            _image(column[1], values[np.argsort(samples)][:, np.argsort(shown)] / top)
        _image(column[-2], values / top)
        _image(column[-1], scores @ loadings / top)
    for axes, title in zip(grid[:, -1], titles, strict=True):
        axes.yaxis.set_label_position("right")
        axes.set_ylabel(title)
    figure.colorbar(grid[-1, 0].images[0], ax=grid[0, 0], location="left", fraction=0.5, aspect=8, label="Scaled value")
    return figure


@styled
def scores_figure(sample_factors: pd.DataFrame) -> Figure:
    """Modules by samples, each module relative to its highest score."""
    values = sample_factors.to_numpy()
    order = _by_module(values)
    shown = average_rows(ratio(values[order], values[order].max(axis=0)), 1000)
    names = sample_factors.index[order] if len(order) <= _MOST_NAMES else None
    figure, axes = new_figure(10, min(1.9 + 0.13 * values.shape[1], 9) + (0 if names is None else room_for(names)))
    heat_map(
        axes, pd.DataFrame(shown.T, columns=names), legend="Relative score", vmin=0, vmax=1, most_labels=_MOST_NAMES
    )
    _name_modules(axes.yaxis, sample_factors.columns)
    axes.set_xlabel(f"{len(order):,} samples, by their leading module")
    return figure


@styled
def stability_figure(result: Modules) -> Figure:
    """The consensus matrix, if there is one, and each restart's convergence."""
    count = 1 if result.consensus is None else 2
    names = result.consensus.index if result.consensus is not None and len(result.consensus) <= 30 else None
    figure, panels = new_figure(5 * count + (0 if names is None else room_for(names)), 4.3, 1, count)
    *others, curves = np.atleast_1d(panels)
    if result.consensus is not None:
        matrix = average_rows(average_rows(result.consensus.to_numpy(), 1000).T, 1000)
        table = pd.DataFrame(matrix, names)
        heat_map(others[0], table, legend="Share of restarts together", cmap="Blues", vmin=0, vmax=1, most_labels=30)
        others[0].set(title="Consensus", xlabel="Samples, in the same order", ylabel="Samples", xticks=[])
    least = result.convergence["objective"].min()
    for (chosen, restart), curve in result.convergence.groupby(["chosen", "restart"]):
        style = {"color": PALETTE[1], "label": f"Restart {restart}, the best"} if chosen else {"color": GREY, "lw": 0.8}
        curves.plot(curve["iteration"], curve["objective"] / (least or 1) - 1, **style)
    curves.set_yscale("symlog", linthresh=1e-4)
    curves.yaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    curves.set(title="Convergence", xlabel="Iteration", ylabel="Objective above the least")
    curves.xaxis.set_major_locator(MaxNLocator(integer=True))
    curves.legend()
    return figure


@styled
def data_figure(result: Modules) -> Figure:
    """Which samples each block has, and how much of each block the modules explain."""
    blocks = result.blocks
    figure, (left, right) = new_figure(10, min(1.5 + 0.4 * len(blocks), 9), 1, 2, width_ratios=(3, 2), sharey=True)
    draw_coverage(left, result.joined)
    held_out = result.held_out.pivot(index="block", columns="hidden", values="r2").reindex(blocks.index)
    series = {"Fitted cells": blocks["variance_explained"]} | {f"Held-out {kind}": held_out[kind] for kind in held_out}
    for number, (name, values) in enumerate(series.items()):
        right.barh(np.arange(len(blocks)) + 0.27 * (number - 1), values.clip(lower=-0.5), 0.25, label=name)
    right.axvline(0, color="black", lw=0.8)
    right.xaxis.set_major_formatter(PercentFormatter(1, 0))
    right.set_xlabel("Variance explained")
    right.tick_params(axis="y", length=0)
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def draw_coverage(axes: Any, joined: JoinedBlocks) -> None:
    """The missing-data map: blocks by samples, with those that have the same blocks together."""
    shares = measured_shares(joined)
    order = np.lexsort(shares.to_numpy().T[::-1] == 0)
    table = pd.DataFrame(average_rows(shares.to_numpy()[order], 1000).T, shares.columns)
    heat_map(axes, table, legend="Share measured", cmap="Blues", vmin=0, vmax=1)
    axes.set(xticks=[], xlabel=f"{len(shares):,} samples")
    axes.hlines(np.arange(1, len(table)) - 0.5, -0.5, table.shape[1] - 0.5, color="white", lw=2)


@styled
def annotations_figure(tests: pd.DataFrame) -> Figure:
    """The annotations that go best with some module, by modules. A dot marks a discovery."""
    found = tests[tests["q"] <= ANNOTATION_FDR].sort_values("p", kind="stable")
    keys = ["annotation", "level"]
    best = pd.concat([found.drop_duplicates("module"), found]).drop_duplicates(keys).head(_MOST_LEVELS)
    rows = pd.MultiIndex.from_frame(best.sort_values(["annotation", "module"])[keys])
    signed = tests.assign(effect=tests["effect"].where(tests["measure"] == "rho", 2 * tests["effect"] - 1))
    modules = tests["module"].unique()
    effect, q = (signed.pivot(index=keys, columns="module", values=name).loc[rows, modules] for name in ("effect", "q"))
    figure, axes = new_figure(min(5 + 0.16 * len(modules), 11), 1.5 + 0.17 * len(rows))
    heat_map(axes, effect, legend="Rank correlation", cmap=DIVERGING, vmin=-1, vmax=1)
    _name_modules(axes.xaxis, effect.columns, rotation=90 * (len(modules) > 12))
    names = [f"{label(name, 18)}: {level}" if level else name for name, level in rows]
    axes.set_yticks(range(len(rows)), labels(names, 52))
    axes.scatter(*np.nonzero(q.to_numpy().T <= ANNOTATION_FDR), s=7, c="black", edgecolors="white", linewidths=0.4)
    return figure


def _name_modules(axis: Any, modules: pd.Index, rotation: int = 0) -> None:
    """Name every module or, of many, evenly spaced ones."""
    step = -(-len(modules) // _MOST_NAMES)
    axis.set_ticks(range(0, len(modules), step), modules[::step], rotation=rotation, fontsize=8 - (len(modules) > 30))


def _image(axes: Any, values: NDArray[Any], rows: Any = None, columns: Any = None) -> Any:
    table = pd.DataFrame(values, rows, columns)
    heat_map(axes, table, vmin=0, vmax=1, most_labels=0 if rows is None and columns is None else 8)
    return axes


def _by_module(scores: NDArray[np.floating]) -> NDArray[np.intp]:
    """The samples that have scores, by their leading module and then by their score in it."""
    known = np.flatnonzero(~np.isnan(scores[:, 0]))
    modules = leading_modules(scores[known])
    return known[np.lexsort((-scores[known, modules], modules))]


def _spaced(items: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]


def _leading_features(result: Modules, block: str) -> NDArray[np.intp]:
    """A block's positions, by module with non-members last; of a wide block, each module's first members."""
    names = result.joined.blocks[block].features
    members = result.members[result.members["block"] == block]
    members = members.sort_values("r", ascending=False, kind="stable").drop_duplicates("feature")
    turn = members.groupby("module").cumcount().to_numpy()
    members = members.iloc[np.argsort(turn, kind="stable")[:MOST_FEATURES]].sort_values("module", kind="stable")
    first = names.get_indexer(members["feature"])
    if len(first) and len(names) > MOST_FEATURES:
        return first
    return np.concatenate([first, _spaced(np.setdiff1d(np.arange(len(names)), first), MOST_FEATURES)])


def _scaled(result: Modules, block: str, samples: NDArray[np.intp], features: NDArray[np.intp]) -> NDArray[np.float32]:
    given = result.joined.blocks[block]
    rows = pd.Index(given.samples).get_indexer(samples)
    values = result.model.scalings[block].apply(given.values[rows])[:, features].astype(np.float32)
    values[rows < 0] = np.nan
    return values
