"""`oncofactor signatures predict`."""

from pathlib import Path
from typing import Any

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE, INPUT_PATH
from oncofactor.cli.signatures._variants import variant_options


@job_command(seed=True)
@click.argument("inputs", metavar="INPUT...", nargs=-1, type=INPUT_PATH)
@click.option("--model", type=INPUT_FILE, help="A model.npz from `signatures train`.  [default: the built-in model]")
@click.option(
    "--assay", metavar="genome|exome|panel", help="How the small variants were found. A panel needs --regions."
)
@click.option("--assays", type=INPUT_FILE, help="A table of sample and assay, for a mixture of assays.")
@click.option("--plain", is_flag=True, help="Use the paper's predictor as published. Needs --model.")
@click.option("--control", metavar="CLASS", help="With --model and --assay: the class that stands for no deficiency.")
@click.option("--min-mutations", type=click.IntRange(0), help="Make no call on fewer substitutions than this.")
@click.option(
    "--intervals/--no-intervals",
    default=None,
    help="Bootstrap the exposures.  [default: for a report on up to 3,000 samples with an assay]",
)
@variant_options
def command(
    job: Job,
    inputs: tuple[Path, ...],
    model: Path | None,
    assay: str | None,
    assays: Path | None,
    variants: dict[str, Any],
    **options: Any,
) -> None:
    """Call repair deficiencies in tumours or cell lines.

    INPUT is variant files, copy-number segments, structural variants, folders of them, or tables of counts, which are
    joined by sample. The built-in model calls MMR and HR status from whatever each tumour has, and needs --assay for
    small variants. Your own --model takes the input to be like its training samples; with --assay it is fitted
    together with the other processes of tumours. For research, not diagnosis.
    """
    from oncofactor.io.models import load_model
    from oncofactor.io.signatures.catalogues import read_assays
    from oncofactor.io.variants.mutations import list_inputs, read_mutations
    from oncofactor.signatures.assay import check_assay
    from oncofactor.signatures.supervised.model import SignatureModel
    from oncofactor.signatures.tumours.inputs import TUMOUR_ASSAYS
    from oncofactor.signatures.tumours.model import TumourModel
    from oncofactor.signatures.tumours.predict import check_route, predict_tumours
    from oncofactor.signatures.tumours.result import TumourPrediction
    from oncofactor.signatures.tumours.targets import require_regions

    if assay and assays:
        raise click.UsageError("Give --assay for all samples or --assays for each, not both.")
    sequenced = read_assays(assays) if assays else None if assay is None else check_assay(assay, TUMOUR_ASSAYS)
    loaded = load_model(model, SignatureModel, TumourModel) if model else None
    check_route(loaded, has_assay=sequenced is not None, plain=options["plain"])
    used = set() if sequenced is None else {sequenced} if isinstance(sequenced, str) else set(sequenced)
    if "panel" in used:
        require_regions(bool(variants["regions"]))
        if len(used) > 1 and variants["panels"] is None:  # The regions are for the panels alone.
            variants["panels"] = sequenced
    job.add_inputs(*(files := list_inputs(inputs, variants["samples"])))
    needs_calls = not used.isdisjoint(["exome", "panel"]) and not isinstance(loaded, SignatureModel)
    counts = read_mutations(files, with_calls=None if needs_calls else False, **variants)
    result = predict_tumours(counts, loaded, assay=sequenced, **options)
    job.finish(result.for_report() if job.wants_report and isinstance(result, TumourPrediction) else result)
