"""The options that `fit`, `rank` and `project` share, besides the blocks."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oncofactor.cli.options import INPUT_FILE, NAMES

if TYPE_CHECKING:
    import pandas as pd

    from oncofactor.cli.job import Job

Command = Callable[..., None]


def _named(kind: click.ParamType) -> Callable[[click.Context, click.Parameter, tuple[str, ...]], dict[str, Any]]:
    def parse(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
        pairs: dict[str, Any] = {}
        for name, _, value in (text.rpartition("=") for text in texts):
            if not name or name in pairs:
                raise click.BadParameter(f"Write {option.metavar}, once for each block that it applies to.")
            pairs[name] = kind.convert(value, option, context)
        return pairs

    return parse


_FITTING = [
    click.option(
        "--scale",
        multiple=True,
        metavar="NAME=HOW",
        callback=_named(click.STRING),
        help="Scale a block: minmax (each feature to 0..1), reversed (minmax with the least value at 1), ic50 "
        "(reversed over the whole block) or none.  [default: none within 0..1, otherwise minmax]",
    ),
    click.option(
        "--weight",
        "weights",
        multiple=True,
        metavar="NAME=X",
        callback=_named(click.FloatRange(0, min_open=True)),
        help="Multiply a block's squared error by X.  [default: more for a block with less variance]",
    ),
    click.option("--equal-weights", is_flag=True, help="Give every block the weight 1, as the paper does."),
    click.option(
        "--restarts", "n_restarts", type=click.IntRange(1, 1000), default=10, help="Random starts; the best is kept."
    ),
    click.option(
        "--ridge", type=click.FloatRange(0), help="The penalty on the factors' size.  [default: follows the noise]"
    ),
    click.option(
        "--overlap",
        type=click.FloatRange(0, 10),
        help="The penalty on modules that share samples or features, relative to the ridge.  [default: 0.55]",
    ),
    click.option(
        "--solver",
        type=click.Choice(["hals", "mu"]),
        default="hals",
        help="Coordinate descent, or the paper's multiplicative updates with no penalties.",
    ),
    click.option("--max-iter", type=click.IntRange(1), help="The most iterations.  [default: 1000; 2000 for mu]"),
]
_FITTING_NAMES = ("scale", "weights", "n_restarts", "ridge", "overlap", "solver", "max_iter")

_ANNOTATING = [
    click.option(
        "--annotations", type=INPUT_FILE, help="A table of samples whose columns are tested against each module."
    ),
    click.option("--annotation-columns", type=NAMES, help="The columns to test.  [default: all]"),
]

fill_option = click.option(
    "--fill", is_flag=True, help="Also write each block with its missing values predicted, as filled_NAME.tsv."
)


@dataclass(frozen=True)
class AnnotationInput:
    """The annotations that a command was given, if any."""

    path: Path | None
    columns: list[str] | None

    def read(self, id_length: int | None) -> pd.DataFrame | None:
        """The table, indexed by sample."""
        from oncofactor.io.omics.annotations import read_annotations

        return read_annotations(self.path, self.columns, id_length=id_length) if self.path else None


def fitting_options(function: Command) -> Command:
    """Add the options of a fit to a command, whose function gets them as the keyword arguments `fitting`."""

    @functools.wraps(function)
    def gather(*arguments: Any, equal_weights: bool, **options: Any) -> None:
        fitting = {name: options.pop(name) for name in _FITTING_NAMES}
        if equal_weights and fitting["weights"]:
            raise click.UsageError("Give --equal-weights or --weight, not both.")
        function(*arguments, fitting=fitting | ({"weights": "equal"} if equal_weights else {}), **options)

    return _with(_FITTING, gather)


def annotation_options(function: Command) -> Command:
    """Add the annotation options to a command, whose function gets one `AnnotationInput`, `annotations`."""

    @functools.wraps(function)
    def gather(*arguments: Any, annotations: Path | None, annotation_columns: list[str] | None, **options: Any) -> None:
        if annotation_columns and not annotations:
            raise click.UsageError("--annotation-columns needs --annotations FILE.")
        function(*arguments, annotations=AnnotationInput(annotations, annotation_columns), **options)

    return _with(_ANNOTATING, gather)


def write_filled(job: Job, blocks: Iterable[str], filled: Callable[[str], pd.DataFrame]) -> None:
    """Write each block, filled in, under a name that every file system takes."""
    from oncofactor.io.tables.writing import write_table

    taken: set[str] = set()
    for block in blocks:
        stem = re.sub(r"[^\w.-]+", "_", block)[:60]
        while stem.lower() in taken:
            stem += "_"
        taken.add(stem.lower())
        write_table(filled(block), job.path(f"filled_{stem}.tsv"))


def _with(options: list[Any], function: Command) -> Command:
    for option in reversed(options):
        option(function)
    return function
