"""`oncofactor signatures associate`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.cohort_options import sample_options
from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE, NAMES


def _pairs(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if wrong := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f"{wrong[0]!r} names no pathway. Write SBS44=MMR.")
    return dict(text.rsplit("=", 1) for text in texts)


@job_command()
@click.argument("exposures", type=INPUT_FILE)
@click.option(
    "--genes", type=INPUT_FILE, required=True, help="Long table of sample, gene, status and optionally pathway."
)
@click.option(
    "--alternative",
    type=click.Choice(["greater", "less"]),
    default="greater",
    help="Look for a higher or a lower share in the mutated tumours.",
)
@click.option(
    "--test",
    type=click.Choice(["adjusted", "paper"]),
    default="adjusted",
    help="Allow for burden and cancer type, or use the paper's plain Mann-Whitney test.",
)
@click.option("--signatures", type=NAMES, help="Signatures to test.  [default: all]")
@click.option("--pathways", type=INPUT_FILE, help="Table of genes and their pathways, in its first two columns.")
@click.option(
    "--pathway",
    "signature_pathways",
    multiple=True,
    callback=_pairs,
    metavar="SIGNATURE=PATHWAY",
    help="A signature's pathway.  [default: the one in its name, or else its leading gene's]",
)
@click.option(
    "--listed-only/--unlisted-wild-type",
    default=None,
    help="Tumours that --genes does not list at all.  [default: left out, but wild type with --test paper]",
)
@click.option("--predictions", type=INPUT_FILE, help="predictions.tsv, to draw its probabilities above the mutations.")
@click.option("--clinical", type=INPUT_FILE, help="Table of samples, for the options below.")
@click.option("--cancer-type", metavar="COLUMN", help="Compare within its values.  [default: cancer_type or the like]")
@click.option("--burden", metavar="COLUMN", help="Each tumour's mutation burden.  [default: the sum of its exposures]")
@sample_options
def command(
    job: Job,
    exposures: Path,
    genes: Path,
    pathways: Path | None,
    predictions: Path | None,
    clinical: Path | None,
    **options: Any,
) -> None:
    """Find the mutated genes that go with each signature.

    Compares the signature's share of the mutations between mutated and wild-type tumours of like burden and cancer
    type (a one-sided rank test, with FDR), and again without the tumours mutated in other genes of the signature's
    pathway. A gene that --genes does not list for a tumour is wild type.
    """
    from oncofactor.io.omics.cohorts import read_clinical, read_pathways
    from oncofactor.io.tables.reading import read_matrix, read_table
    from oncofactor.signatures.exposures.association import associate_exposures

    probabilities = read_matrix(predictions, skip_text_columns=True) if predictions else None
    result = associate_exposures(
        read_matrix(exposures),
        read_table(genes),
        pathways=read_pathways(pathways) if pathways else None,
        clinical=read_clinical(clinical) if clinical else None,
        **options,
    )
    job.finish(result, predictions=probabilities)
