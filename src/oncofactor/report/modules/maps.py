"""One module's heat map across blocks. There can be a hundred, so it is drawn from a template."""

from __future__ import annotations

import base64
import io
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from oncofactor.modules.result import Modules
from oncofactor.report.figures import GREY, PALETTE, SEQUENTIAL, label
from oncofactor.report.page import Page

MOST_COLUMNS = 200

_MOST_ROWS = 48
_ROWS_PER_BLOCK = (4, 16)
_LEFT, _RIGHT, _TOP, _GAP = 330, 940, 62, 8
_ROW_HEIGHT, _SCORE_HEIGHT = 14, 36
_REVERSED = ("ic50", "reversed")


class _Side(NamedTuple):
    title: str
    samples: NDArray[np.intp]
    x: int
    width: int
    colour: str
    outline: str


def draw_module(result: Modules, module: str, members: pd.DataFrame) -> str:
    """The leading `members` of each block, by the samples in falling order of their score, as SVG."""
    sides = _sides(result, module)
    by_block = members.groupby("block", sort=False)
    most = int(np.clip(_MOST_ROWS // len(by_block), *_ROWS_PER_BLOCK))
    groups, y = [], _TOP
    for block, own in by_block:
        shown = own.head(most)
        positions = result.joined.blocks[block].features.get_indexer(shown["feature"])
        values = relative_values(result, block, positions)
        rows = [
            (label(name, 28), f"{r:.2f}", "" if np.isnan(support) else f"{support:.0%}")
            for name, r, support in zip(shown["feature"], shown["r"], shown["support"], strict=True)
        ]
        images = [_png(average_rows(values[side.samples], MOST_COLUMNS).T) for side in sides]
        groups.append({"name": label(block, 16), "y": y, "rows": rows, "images": images})
        y += _ROW_HEIGHT * len(rows) + _GAP
    return Page.render(
        "module_map.html",
        module=module,
        sides=sides,
        groups=groups,
        left=_LEFT,
        right=_RIGHT,
        bottom=y,
        row_height=_ROW_HEIGHT,
        scale=_png(np.linspace(0, 1, 60)[None]),
        reversed=any(result.model.scalings[block].method in _REVERSED for block in members["block"].unique()),
    )


def relative_values(result: Modules, block: str, positions: NDArray[np.intp]) -> NDArray[np.float32]:
    """(samples, positions): a block's features, each from 0 to 1 in the direction that was fitted; NaN if missing."""
    given, scaling = result.joined.blocks[block], result.model.scalings[block]
    low, high = scaling.low[positions], scaling.high[positions]
    shares = (given.values[:, positions] - low) / np.where(high > low, high - low, 1)
    values = np.full((len(result.joined.samples), len(positions)), np.nan, np.float32)
    values[given.samples] = 1 - shares if scaling.method in _REVERSED else shares
    return values


def average_rows(values: NDArray[Any], most: int) -> NDArray[np.floating]:
    """At most `most` rows, each the mean of the known values in a run of adjacent ones."""
    if len(values) <= most:
        return values
    starts = np.arange(most) * len(values) // most
    known = np.add.reduceat(~np.isnan(values), starts, dtype=np.int64)
    return np.add.reduceat(np.nan_to_num(values), starts, dtype=np.float64) / np.where(known, known, np.nan)


def _sides(result: Modules, module: str) -> list[_Side]:
    scores = result.sample_factors[module].to_numpy()
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]
    inside = result.sample_members.loc[result.sample_members["module"] == module, "sample"]
    member = result.sample_factors.index.isin(inside)[order]
    whole = _RIGHT - _LEFT
    first = round(whole * np.clip(member.mean(), 0.33, 0.67)) if member.any() else -_GAP
    parts = [
        ("in the module", order[member], _LEFT, first if not member.all() else whole, PALETTE[1]),
        ("outside it", order[~member], _LEFT + first + _GAP, whole - first - _GAP, GREY),
    ]
    heights = scores * (_SCORE_HEIGHT / (np.nanmax(scores) or 1))
    return [
        _Side(
            f"{len(samples):,} sample{'s' * (len(samples) > 1)} {where}",
            samples,
            x,
            width,
            colour,
            _outline(average_rows(heights[samples], MOST_COLUMNS), width),
        )
        for where, samples, x, width, colour in parts
        if len(samples)
    ]


def _outline(heights: NDArray[np.floating], width: int) -> str:
    """The corners of a row of bars."""
    x = np.repeat(np.linspace(0, width, len(heights) + 1), 2)
    y = np.pad(np.repeat(-heights, 2), 1)
    return " ".join(f"{across:.1f},{up:.1f}" for across, up in zip(x.tolist(), y.tolist(), strict=True))


def _png(values: NDArray[np.floating]) -> str:
    colours = matplotlib.colormaps[SEQUENTIAL].with_extremes(bad="#DDDDDD")(values, bytes=True)
    stream = io.BytesIO()
    Image.fromarray(colours[..., :3]).save(stream, "png")
    return base64.b64encode(stream.getvalue()).decode()
