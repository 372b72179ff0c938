"""The figures of one page: named when they are added, and drawn only when they are needed."""

from __future__ import annotations

import base64
import functools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from oncofactor.errors import InputError, examples
from oncofactor.report.drawing import Drawing
from oncofactor.report.markup import fill
from oncofactor.report.style import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("svg", "pdf", "png")

Draw = Callable[[], "Figure | Drawing"]


@dataclass
class Illustration:
    """A figure with the stem of its file and its caption."""

    name: str
    caption: str
    draw: Draw

    @functools.cached_property
    def svg(self) -> bytes:
        """The figure as an SVG file."""
        drawn = self.draw()
        return drawn.svg() if isinstance(drawn, Drawing) else render(drawn)

    def figure(self) -> Figure:
        """A new Matplotlib figure."""
        drawn = self.draw()
        return drawn.figure() if isinstance(drawn, Drawing) else drawn

    def __html__(self) -> str:
        return fill("figure.html", name=self.name, image=base64.b64encode(self.svg).decode(), caption=self.caption)


class Gallery:
    """Illustrations under names that differ on any file system."""

    def __init__(self) -> None:
        self._illustrations: dict[str, Illustration] = {}

    def add(self, name: str, draw: Draw, caption: str) -> Illustration:
        """Keep a figure under `name`, or under the nearest name that is safe and free."""
        name = re.sub(r"[^a-z0-9_-]+", "_", name, flags=re.IGNORECASE | re.ASCII)[:80]
        while name.lower() in self._illustrations:
            name = f"{name}_{len(self._illustrations)}"
        self._illustrations[name.lower()] = Illustration(name, caption, draw)
        return self._illustrations[name.lower()]

    def names(self) -> list[str]:
        """The stems of the figures' files, in order."""
        return [illustration.name for illustration in self._illustrations.values()]

    def figure(self, name: str) -> Figure:
        """A Matplotlib figure of the illustration with that name."""
        if name.lower() not in self._illustrations:
            raise InputError(f"There is no figure {name!r}. Choose from {examples(self.names(), 30) or 'none'}.")
        return self._illustrations[name.lower()].figure()

    def save(self, folder: Path, formats: Iterable[str]) -> None:
        """Write every figure in each format."""
        if unknown := set(formats) - set(FORMATS):
            raise InputError(f"Figures cannot be written as {examples(sorted(unknown))}. Choose from svg, pdf and png.")
        others = [kind for kind in formats if kind != "svg"]
        for illustration in self._illustrations.values():
            files = {"svg": illustration.svg} if "svg" in formats else {}
            if others:
                figure = illustration.figure()
                files |= {kind: render(figure, kind) for kind in others}
            folder.mkdir(exist_ok=True)
            for kind, content in files.items():
                (folder / f"{illustration.name}.{kind}").write_bytes(content)
