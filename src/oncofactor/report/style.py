"""Matplotlib's house style, and figures as files."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
"""Okabe and Ito's colours, which stay distinct with colour blindness."""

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
Drawn = TypeVar("Drawn")


@contextmanager
def house_style() -> Iterator[None]:
    """Matplotlib's settings for everything that is made or drawn in the block."""
    import matplotlib

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def styled(draw: Callable[Parameters, Drawn]) -> Callable[Parameters, Drawn]:
    """Make a function draw its figure in the house style."""
    return house_style()(draw)


def render(figure: Figure, kind: str = "svg", **options: Any) -> bytes:
    """The figure as a file of that kind: svg, pdf or png. Equal figures make equal bytes."""
    stream = io.BytesIO()
    with house_style():
        figure.savefig(stream, format=kind, metadata=dict.fromkeys(_STAMPS[kind]), **options)
    return stream.getvalue()
