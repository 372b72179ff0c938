"""A Matplotlib figure that keeps the house style wherever it is drawn. Importing this imports Matplotlib."""

from typing import Any

from matplotlib.figure import Figure

from oncofactor.report.style import house_style, render


class StyledFigure(Figure):
    """Ticks and their labels are made late, so the style must also hold while the figure is drawn."""

    def draw(self, renderer: Any) -> None:
        with house_style():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with house_style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        return render(self, "png", dpi=110)
