"""What every analysis returns."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import oncofactor
from oncofactor.errors import InputError
from oncofactor.notes import WARNING, Origin

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result(ABC):
    """Tables, figures, notes and a few sentences. A notebook shows them, and `save` writes them.

    Attributes
    ----------
    notes : tuple of str
        What was left out, changed or doubted on the way, from the reading of the files on.
    origin : Origin
        The function and the arguments that made the result.
    """

    notes: tuple[str, ...] = ()
    origin: Origin = Origin()
    _report: ClassVar[str | None] = None

    def __init_subclass__(cls, report: str | None = None) -> None:
        """`report` names the function of `oncofactor.report` that draws the result; it is imported when called."""
        cls._report = report or cls._report

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table under the stem of its file, main table first. A named index is written, an unnamed one is not."""

    @abstractmethod
    def headline(self) -> dict[str, Any]:
        """The figures for the top level of summary.json."""

    @abstractmethod
    def describe(self) -> str:
        """What was found, in a line or a few."""

    def attachments(self) -> dict[str, object]:
        """The models and sub-networks that are saved beside the tables, under the names of their files."""
        return {}

    def report(self, **options: Any) -> oncofactor.report.Page | None:
        """The page that the command writes as report.html.

        Parameters
        ----------
        **options
            Further arguments of this result's function in `oncofactor.report`.

        Returns
        -------
        Page or None
            A notebook displays it. None if this kind of result has only tables.
        """
        if self._report is None:
            return None
        page: oncofactor.report.Page = getattr(oncofactor.report, self._report)(self, **options)
        return page.with_notes(self.notes)

    def plots(self) -> list[str]:
        """The names that `plot` takes, which are also those of the files in ``figures/``."""
        return page.plots() if (page := self.report()) else []

    def plot(self, name: str | None = None) -> Figure:
        """Draw one figure of the report.

        Parameters
        ----------
        name : str, optional
            One of `plots()`; by default the first.

        Returns
        -------
        matplotlib.figure.Figure
        """
        if (page := self.report()) is None:
            raise InputError(f"A {type(self).__name__} has no figures. Use its tables().")
        return page.plot(name)

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        force: bool = False,
        report: bool = True,
        figures: Sequence[str] = ("svg",),
    ) -> Path:
        """Write the folder that the command writes: tables, any model, figures, report.html and summary.json.

        Parameters
        ----------
        folder : path
            It is made if need be. The result appears in it whole or not at all.
        force : bool
            Replace a finished result.
        report : bool
            Write the report and figures too.
        figures : sequence of str
            The formats of the files in ``figures/``: svg, pdf or png.

        Returns
        -------
        Path
            The folder.
        """
        return oncofactor.io.save_result(self, folder, force=force, report=report, figures=figures)

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        tables = ", ".join(f"{name} ({len(table):,} rows)" for name, table in self.tables().items())
        return "\n".join([f"{type(self).__name__}: {self.describe()}", *self.notes, f"Tables: {tables}."])

    def _repr_html_(self) -> str:
        parts = [f"<p style='white-space: pre-line'>{escape(self.describe())}</p>"]
        notes = [
            f"<li><b>{escape(note)}</b></li>" if note.startswith(WARNING) else f"<li>{escape(note)}</li>"
            for note in self.notes
        ]
        parts.append(f"<ul>{''.join(notes)}</ul>" * bool(notes))
        for position, (name, table) in enumerate(self.tables().items()):
            parts.append(
                f"<details{'' if position else ' open'}><summary>{escape(name)} ({len(table):,} rows)</summary>"
                f"{table.to_html(max_rows=10, max_cols=12)}</details>"
            )
        return f"<div class='tex2jax_ignore mathjax_ignore'>{''.join(parts)}</div>"
