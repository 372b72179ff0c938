"""The style, colours and basic plots that all figures share."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ParamSpec

import numpy as np
import pandas as pd

if TYPE_CHECKING:  # Matplotlib is imported where it draws: some reports need only the colours and labels.
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
"""Okabe and Ito's colours, which stay distinct with colour blindness."""
MARKERS = "os^DvPX*"
GREY = "#999999"
SEQUENTIAL = "viridis"
DIVERGING = "RdBu_r"

_MORE_COLOURS = ("#332288", "#882255", "#44AA99", "#999933", "#AA4499", "#DDCC77", "#117733", "#661100", "#6699CC")
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # Text stays text: editable, and in any script that the reader's fonts have.
    "svg.hashsalt": "oncofactor",
    "text.parse_math": False,
    "text.usetex": False,
}
_STAMPS = {"svg": ("Date", "Creator", "Format", "Type"), "pdf": ("CreationDate",), "png": ()}

Parameters = ParamSpec("Parameters")


@contextmanager
def house_style() -> Iterator[None]:
    """Matplotlib's settings for everything that is made or drawn in the block."""
    import matplotlib

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def styled(draw: Callable[Parameters, Figure]) -> Callable[Parameters, Figure]:
    """Make a function draw its figure in the house style."""
    return house_style()(draw)


def render(draw: Callable[[], Figure], kind: str = "svg", **options: Any) -> bytes:
    """Call `draw` in the house style and return its figure as a file of that kind: svg, pdf or png."""
    stream = io.BytesIO()
    with house_style():
        draw().savefig(stream, format=kind, metadata=dict.fromkeys(_STAMPS[kind]), **options)
    return stream.getvalue()


def new_figure(width: float, height: float, rows: int = 1, columns: int = 1, **grid: Any) -> tuple[Figure, Any]:
    """A figure of that many inches and its axes, as `pyplot.subplots` gives them, but with no global state."""
    from oncofactor.report.canvas import StyledFigure

    figure = StyledFigure(figsize=(width, height))
    return figure, figure.subplots(rows, columns, **grid)


def colours(count: int) -> list[str]:
    """Colours for `count` categories; they repeat after 17."""
    known = PALETTE + _MORE_COLOURS
    return [known[position % len(known)] for position in range(count)]


def label(name: object, most: int = 32) -> str:
    """A user's name for an axis or legend: on one line, shortened in the middle, and never hidden by Matplotlib."""
    text = "".join(character if character.isprintable() else " " for character in str(name))
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"
    return "\u200b" + text if text.startswith("_") else text


def labels(names: Iterable[object], most: int = 32) -> list[str]:
    """`label` for each name."""
    return [label(name, most) for name in names]


def room_for(names: Iterable[object]) -> float:
    """The inches that the longest of these tick labels takes."""
    return 0.08 * max(map(len, labels(names)), default=0)


def heat_map(
    axes: Axes,
    table: pd.DataFrame,
    *,
    legend: str | None = None,
    numbers: str | None = None,
    most_labels: int = 60,
    **image: Any,
) -> Any:
    """Draw a table as an image, grey where missing, with names on each axis that has at most `most_labels`.

    `legend` titles a colour bar, `numbers` is a format such as ``.2f`` for text in the cells, and `image` goes to
    `imshow`.
    """
    import matplotlib

    values = table.to_numpy(dtype=np.float32)
    colour_map = matplotlib.colormaps[image.pop("cmap", SEQUENTIAL)].with_extremes(bad="#DDDDDD")
    interpolation = "none" if max(values.shape) <= 1000 else "antialiased"
    drawn = axes.imshow(values, aspect="auto", cmap=colour_map, interpolation=interpolation, **image)
    for axis, names, rotation in ((axes.xaxis, table.columns, 90), (axes.yaxis, table.index, 0)):
        shown = labels(names) if len(names) <= most_labels else []
        upright = all(len(name) <= 3 for name in shown) and len(shown) <= 20
        axis.set_ticks(range(len(shown)), shown, rotation=0 if upright else rotation, fontsize=8 - (len(shown) > 30))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if numbers:
        for row, column in np.argwhere(~np.isnan(values)):
            dark = np.dot(drawn.to_rgba(values[row, column])[:3], (0.3, 0.6, 0.1)) < 0.5
            text = format(values[row, column], numbers)
            axes.text(column, row, text, ha="center", va="center", fontsize=8, color="white" if dark else "black")
    if legend:
        axes.figure.colorbar(drawn, ax=axes, label=legend, shrink=0.7, aspect=25)
    return drawn
