"""What every analysis command does around its library call: common options, staging, summary.json, last lines."""

from __future__ import annotations

import functools
import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oncofactor import __version__
from oncofactor.cli.console import collect_notes, progress_bar
from oncofactor.cli.options import NAMES, ListCommand

if TYPE_CHECKING:
    from oncofactor.io.output import OutputFolder
    from oncofactor.results import Result

_RUNNING = ("force", "quiet", "threads", "no_report", "figures", "scheduler")
"""The options that change how a command runs, and not what it finds."""


class Job:
    """One run of a command. Files that Path options name are its inputs; `add_inputs` names any others."""

    def __init__(
        self, name: str, output: OutputFolder, parameters: dict[str, Any], notes: list[str], *, figures: Sequence[str]
    ) -> None:
        self.name = name
        self.figures = figures
        self.wants_report = bool(figures)
        self.last_lines = ""
        self._output = output
        self._parameters = parameters
        self._notes = notes
        self._started = time.perf_counter()
        self.add_inputs(*_paths_in(list(parameters.values())))

    def add_inputs(self, *paths: Path) -> None:
        """Record input files, before they are read, for summary.json and checkpoints. A folder is passed over."""
        self._output.inputs.add(*paths)

    def path(self, name: str) -> Path:
        """Where to write an extra file, which becomes `DIR/name` when the job finishes."""
        return self._output.path(name)

    def fingerprint(self) -> str:
        """A digest of everything that decides the result."""
        identity = [__version__, self.name, self._parameters, self._output.inputs.checksums()]
        return hashlib.sha256(json.dumps(identity, default=str, sort_keys=True).encode()).hexdigest()

    def finish(self, result: Result, **report_options: Any) -> None:
        """Write all of the result, and then summary.json. `report_options` go to `result.report`."""
        from oncofactor.io.results import write_result

        shown = write_result(
            result,
            self._output,
            command=self.name,
            parameters=self._parameters,
            notes=self._notes,
            report=lambda: result.report(**report_options) if self.wants_report else None,
            figures=self.figures,
            started=self._started,
        )
        self.last_lines = f"{result.describe()}\nResults: {shown}"


@contextmanager
def start_job(
    name: str,
    folder: Path,
    parameters: dict[str, Any],
    *,
    force: bool,
    quiet: bool,
    threads: int | None,
    no_report: bool = False,
    figures: Sequence[str] = ("svg",),
    scheduler: str | None = None,
) -> Iterator[Job]:
    """Run the block as one command that writes to `folder`."""
    from oncofactor.io.checkpoints import CheckpointFolder
    from oncofactor.io.output import OutputFolder
    from oncofactor.runtime.runner import execution, single_threaded_blas

    with OutputFolder(folder, force=force) as output, collect_notes(quiet=quiet) as notes, single_threaded_blas:
        job = Job(name, output, parameters, notes, figures=() if no_report else figures)
        checkpoints = CheckpointFolder(output.checkpoints, job.fingerprint, discard_others=force)
        progress = None if quiet else progress_bar
        with execution(threads=threads, scheduler=scheduler, checkpoints=checkpoints, progress=progress):
            yield job
    if not quiet:
        click.echo(job.last_lines, err=True)


def job_command(
    *, seed: bool = False, cluster: bool = False, default_output: str | None = None
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command of ``function(job, **options)``, which ends by calling `job.finish`. Put it above its options.

    With `seed` the function gets a `seed` argument; `cluster` adds `--scheduler`.
    """

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def callback(output: Path, **options: Any) -> None:
            running = {name: options.pop(name, None) for name in _RUNNING}
            name = click.get_current_context().command_path.removeprefix("oncofactor ")
            with start_job(name, output, dict(options), **running) as job:
                if not seed:
                    del options["seed"]
                function(job, **options)

        command = click.command(function.__module__.rpartition(".")[2], cls=ListCommand)(callback)
        command.params += _common_options(seed, cluster, default_output)
        return command

    return decorate


def _common_options(seed: bool, cluster: bool, default_output: str | None) -> list[click.Parameter]:
    folder: dict[str, Any] = {"default": default_output} if default_output else {"required": True}
    return [
        click.Option(
            ["-o", "--output"], type=click.Path(path_type=Path), metavar="DIR", help="Output folder.", **folder
        ),
        click.Option(["--force"], is_flag=True, help="Replace a finished result in DIR."),
        click.Option(["--seed"], type=click.IntRange(0, 2**32 - 1), default=0, hidden=not seed, help="Random seed."),
        click.Option(["--threads"], type=click.IntRange(1, 4096), help="Threads to use.  [default: the allotted CPUs]"),
        *[click.Option(["--scheduler"], metavar="ADDRESS", help="Run the fits on this Dask scheduler.")] * cluster,
        click.Option(["--no-report"], is_flag=True, help="Write no report or figures."),
        click.Option(["--figures"], type=NAMES, default="svg", callback=_formats, help="Any of svg, pdf and png."),
        click.Option(["--quiet"], is_flag=True, help="Print errors only."),
    ]


def _formats(context: click.Context, option: click.Parameter, names: list[str]) -> list[str]:
    return [click.Choice(["svg", "pdf", "png"], case_sensitive=False).convert(name, option, context) for name in names]


def _paths_in(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(item)
