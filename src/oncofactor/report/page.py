"""The frame of every report: one HTML file that opens offline, with its figures also saved beside it."""

from __future__ import annotations

import base64
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from oncofactor import __version__
from oncofactor.errors import InputError, examples
from oncofactor.report.figures import render, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TABLE_ROWS = 20_000
MAX_TABLE_CELLS = 400_000


def format_value(value: Any) -> str:
    """A cell as text: three significant digits or whole thousands, and nothing where it is missing."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | float | np.number):
        return "" if np.isnan(value) else f"{value:,.0f}" if 999.5 <= abs(float(value)) < 1e12 else f"{value:.3g}"
    return "" if value is None or value is pd.NA else str(value)


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("oncofactor.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["value"] = format_value
    return environment


@dataclass
class _Illustration:
    """A figure that is drawn when the page is first shown or saved."""

    file: str
    caption: str
    draw: Callable[[], Figure] | bytes

    @functools.cached_property
    def svg(self) -> bytes:
        return self.draw if isinstance(self.draw, bytes) else render(self.draw)

    def __html__(self) -> str:
        image = base64.b64encode(self.svg).decode()
        return Page.render("figure.html", file=self.file, image=image, caption=self.caption)


class Page:
    """A report, built from top to bottom. Every string given to it is shown as text."""

    def __init__(self, title: str, summary: str = "") -> None:
        self._title = title
        self._summary = summary
        self._notes: Sequence[str] = ()
        self._parts: list[Markup | _Illustration] = []
        self._contents: dict[str, str] = {}
        self._figures: dict[str, _Illustration] = {}

    def with_notes(self, notes: Sequence[str]) -> Self:
        """Show a result's notes: warnings at the top, and the rest at the foot."""
        self._notes = notes
        return self

    def section(self, title: str, text: str = "", *, anchor: str | None = None, level: int = 2) -> Self:
        """Start a section, with an opening paragraph. Those of level 2 are listed at the top of the page."""
        anchor = anchor or f"section-{len(self._parts)}"
        if level == 2:
            self._contents[anchor] = title
        self._parts.append(Markup('<h{0} id="{1}">{2}</h{0}>').format(level, anchor, title))
        return self.text(text) if text else self

    def text(self, text: str, *, warning: bool = False) -> Self:
        """Add a paragraph."""
        self._parts.append(Markup('<p class="{}">{}</p>').format("warning" if warning else "text", text))
        return self

    def facts(self, facts: Mapping[str, Any]) -> Self:
        """Add a row of headline figures."""
        return self.fragment("facts.html", facts=facts)

    def table(self, table: pd.DataFrame, caption: str = "", *, rows: int = 20, link: str | None = None) -> Self:
        """Add a table that can be searched and sorted, `rows` at a time. A named index is shown.

        With `link`, each first cell leads to the anchor that is `link` followed by the cell's text.
        """
        if any(name is not None for name in table.index.names):
            table = table.reset_index(allow_duplicates=True)
        shown = table.head(min(MAX_TABLE_ROWS, MAX_TABLE_CELLS // max(table.shape[1], 1)))
        if len(shown) < len(table):
            caption = f"{caption} The first {len(shown):,} of {len(table):,} rows; the TSV file has all."
        columns = [
            {
                "name": str(name),
                "numeric": column.dtype.kind in "iuf",
                "cells": list(map(format_value, column.tolist())),
            }
            for name, column in shown.items()
        ]
        return self.fragment("table.html", caption=caption, table={"columns": columns, "rows": rows, "link": link})

    def figure(self, name: str, draw: Callable[[], Figure], caption: str) -> Self:
        """Add the figure that `draw` makes in the house style. It is also saved as `figures/<name>.svg`."""
        return self._illustrate(name, draw, caption)

    def svg(self, name: str, image: bytes, caption: str) -> Self:
        """Add a figure that is SVG already."""
        return self._illustrate(name, image, caption)

    def _illustrate(self, name: str, draw: Callable[[], Figure] | bytes, caption: str) -> Self:
        file = stem = re.sub(r"[^a-z0-9_-]+", "_", name, flags=re.IGNORECASE | re.ASCII)[:80]
        while file.lower() in map(str.lower, self._figures):
            file = stem = f"{stem}_{len(self._figures)}"
        self._figures[file] = _Illustration(file, caption, draw)
        self._parts.append(self._figures[file])
        return self

    def plots(self) -> list[str]:
        """The names that `plot` takes."""
        return [name for name, figure in self._figures.items() if callable(figure.draw)]

    def plot(self, name: str | None = None) -> Figure:
        """One of the page's figures, by default the first, as a Matplotlib figure."""
        names = self.plots()
        if (name := name or next(iter(names), "")) not in names:
            raise InputError(f"There is no figure {name!r}. Choose from {examples(names, 30)}.")
        draw = self._figures[name].draw
        assert callable(draw)
        return styled(draw)()

    def fragment(self, template: str, **context: Any) -> Self:
        """Add a template from report/templates. Pass data to its scripts with `|tojson`, and set `textContent`."""
        self._parts.append(Markup(self.render(template, **context)))
        return self

    @staticmethod
    def render(template: str, **context: Any) -> str:
        """A template from report/templates, with every value escaped."""
        return _templates().get_template(template).render(**context)

    def save(self, path: str | Path, *, record: Mapping[str, Any] | None = None) -> None:
        """Write the page, and its figures in `figures/` beside it. `record` is how the result was made."""
        for name, figure in self._figures.items():
            (folder := Path(path).parent / "figures").mkdir(exist_ok=True)
            (folder / f"{name}.svg").write_bytes(figure.svg)
        Path(path).write_text(self._html(record), encoding="utf-8", errors="replace")

    def _html(self, record: Mapping[str, Any] | None = None) -> str:
        return self.render(
            "page.html",
            title=self._title,
            summary=self._summary,
            contents=self._contents,
            parts=self._parts,
            notes=self._notes,
            record=record,
            version=__version__,
        )

    def __repr__(self) -> str:
        return f"Page {self._title!r}, with {len(self._figures)} figures. Write it with .save('report.html')."

    def _repr_html_(self) -> str:
        frame = '<iframe srcdoc="{}" sandbox="allow-scripts allow-downloads allow-modals" style="{}"></iframe>'
        return str(Markup(frame).format(self._html(), "width: 100%; height: 720px; border: 1px solid #ccc"))
