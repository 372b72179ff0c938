"""Notes and progress bars on stderr."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from oncofactor.notes import WARNING

LOG_INTERVAL_SECONDS = 10.0


class Notes(logging.Handler):
    """Prints the library's notes, and keeps those about the result. A `transient` note is about this run alone."""

    def __init__(self, *, quiet: bool) -> None:
        super().__init__()
        self.quiet = quiet
        self.kept: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        message = WARNING * (record.levelno >= logging.WARNING) + record.getMessage()
        if message in self.kept:
            return
        if not getattr(record, "transient", False):
            self.kept.append(message)
        if not self.quiet:
            click.echo(message, file=sys.stderr)


@contextmanager
def collect_notes(*, quiet: bool) -> Iterator[list[str]]:
    """Show the library's notes for the length of the block, and give the list in which they are kept."""
    log, notes = logging.getLogger("oncofactor"), Notes(quiet=quiet)
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(notes)
    try:
        yield notes.kept
    finally:
        log.removeHandler(notes)
        log.setLevel(level)


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[], None]]:
    """A bar on a terminal; in a log file, a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=total)
            yield lambda: bar.advance(task)
        return
    done, shown = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, shown
        done += 1
        if time.monotonic() - shown >= LOG_INTERVAL_SECONDS:
            shown = time.monotonic()
            click.echo(f"{label}: [{'#' * (20 * done // total):<20}] {done:,} of {total:,}", err=True)

    yield advance
