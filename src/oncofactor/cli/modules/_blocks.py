"""The NAME=FILE arguments and the options that say how files become blocks."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from oncofactor.cli.options import together

if TYPE_CHECKING:
    import pandas as pd

    from oncofactor.cli.job import Job
    from oncofactor.io.omics.block_spec import BlockSpec
    from oncofactor.io.omics.blocks import BlockOptions


@dataclass(frozen=True)
class BlockInput:
    """The blocks that a command was given."""

    specs: tuple[BlockSpec, ...]
    options: BlockOptions

    def read(self, features: Mapping[str, pd.Index] | None = None) -> dict[str, pd.DataFrame]:
        """The blocks by name; to project, give the model's `features`."""
        from oncofactor.io.omics.blocks import read_blocks

        return read_blocks(self.specs, self.options, features)

    def save_as(
        self,
        job: Job,
        file_type: str | None,
        blocks: Mapping[str, pd.DataFrame],
        scores: pd.DataFrame,
        loadings: Mapping[str, pd.DataFrame],
        parameters: Mapping[str, Any],
    ) -> None:
        """Write the file that `save_as_option` asks for, if any: a copy of the input if that is one such file."""
        if file_type:
            from oncofactor.io.omics.annotated import write_annotated

            spec = self.specs[0]
            renamed = self.options.id_length or (file_type == "h5mu" and spec.name)
            alone = len(self.specs) == 1 and spec.path.suffix.lower() == f".{file_type}" and not renamed
            path = job.path(f"modules.{file_type}")
            write_annotated(path, blocks, scores, loadings, parameters, spec.path if alone else None)


def _spec(text: str) -> BlockSpec:
    from oncofactor.io.omics.block_files import parse_spec

    return parse_spec(text)


def _pairs(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """Each NAME=VALUE; a bare VALUE has the name ""."""
    return {name: value for name, _, value in (text.rpartition("=") for text in texts)}


def _counts(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> int | dict[str, int] | None:
    pairs = _pairs(context, option, texts)
    counts = {name: click.IntRange(1)(count, option, context) for name, count in pairs.items()}
    if "" in counts and len(counts) > 1:
        raise click.BadParameter("Give either one N for all blocks, or NAME=N for each.")
    return counts.get("", counts or None)


def _installed(context: click.Context, option: click.Parameter, file_type: str | None) -> str | None:
    if file_type:
        from oncofactor.io.omics.annotated import library_for

        library_for(file_type)
    return file_type


save_as_option = click.option(
    "--save-as",
    type=click.Choice(["h5ad", "h5mu"]),
    callback=_installed,
    help="Also write the blocks with their factors as AnnData or MuData.",
)

_PARAMETERS = [
    click.argument(
        "blocks",
        nargs=-1,
        required=True,
        metavar="NAME=FILE...",
        callback=lambda _, __, texts: tuple(map(_spec, texts)),
    ),
    click.option(
        "--kind",
        "kinds",
        multiple=True,
        metavar="NAME=KIND",
        callback=_pairs,
        help="Read a block as matrix, maf, gistic or categories.  [default: recognised]",
    ),
    click.option("--transpose", multiple=True, metavar="NAME", help="A block whose samples are in columns."),
    click.option("--no-transpose", multiple=True, metavar="NAME", help="A block whose samples are in rows."),
    click.option(
        "--duplicates",
        type=click.Choice(["mean", "max", "sum", "first"]),
        help="Merge samples or features that share a name.  [default: refuse them]",
    ),
    click.option(
        "--id-length",
        type=click.IntRange(1),
        metavar="N",
        help="Cut sample ids to N characters: 12 for TCGA patients, 15 for their samples.",
    ),
    click.option(
        "--top",
        multiple=True,
        metavar="[NAME=]N",
        callback=_counts,
        help="Keep the N most variable features of one block, or of all.",
    ),
    click.option(
        "--gistic-level",
        type=click.IntRange(1, 2),
        default=2,
        help="The GISTIC score that counts as a gain or, negative, as a loss.",
    ),
]


def block_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the blocks and their options to a command, whose function gets them as one `BlockInput`, `blocks`."""

    @functools.wraps(function)
    def gather(job: Job, *, blocks: tuple[BlockSpec, ...], **options: Any) -> None:
        from oncofactor.io.omics.block_files import files_of
        from oncofactor.io.omics.blocks import BlockOptions

        job.add_inputs(*(path for spec in blocks for path in files_of(spec)))
        own = {name: options.pop(name) for name in BlockOptions.__dataclass_fields__}
        function(job, blocks=BlockInput(blocks, BlockOptions(**own)), **options)

    return together(*_PARAMETERS)(gather)
