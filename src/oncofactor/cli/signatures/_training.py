"""The options that `train`, `tune` and `evaluate` share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from oncofactor.cli.options import INPUT_FILE, together

if TYPE_CHECKING:
    import pandas as pd


def read_counts(paths: tuple[Path, ...]) -> pd.DataFrame | dict[str, pd.DataFrame]:
    """The one catalogue, or each of several."""
    from oncofactor.io.signatures.catalogues import read_catalogue

    tables = {f"file {path}": read_catalogue(path) for path in paths}
    return tables if len(tables) > 1 else next(iter(tables.values()))


labelled_options = together(
    click.argument("counts", metavar="COUNTS...", nargs=-1, required=True, type=INPUT_FILE),
    click.option("--labels", type=INPUT_FILE, required=True, help="Table whose first column names the sample."),
    click.option("--label-column", metavar="NAME", help="Column of classes.  [default: class, or the only one]"),
    click.option("--group-column", metavar="NAME", help="Column of subclasses, such as the knocked-out gene."),
    click.option(
        "--source-column",
        metavar="NAME",
        help="For samples that are resamples already, the column that names the real one.  [default: source_sample]",
    ),
    click.option(
        "--augment",
        type=click.IntRange(0),
        metavar="N",
        help="Resample each class up to N profiles; 0 for none.  [default: 300 or more for small or uneven classes]",
    ),
    click.option(
        "--restarts", "n_restarts", type=click.IntRange(1, 10_000), default=10, help="Random starts of a fit."
    ),
)

penalty_options = together(
    click.option(
        "--lambda-c",
        type=float,
        help="Weight of classification; 0 is plain NMF.  [default: 0.1, or less if the restarts disagree]",
    ),
    click.option("--lambda-l2", type=float, default=0.03, help="Penalty on the classifier, for each 1,000 profiles."),
)

assay_option = together(
    click.option("--assay", metavar="genome|exome", default="genome", help="How the samples were sequenced.")
)
