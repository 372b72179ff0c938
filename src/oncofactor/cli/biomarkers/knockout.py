"""`oncofactor biomarkers knockout`."""

from pathlib import Path

import click

from oncofactor.cli.cohort_options import hgnc_option
from oncofactor.cli.job import Job, job_command
from oncofactor.cli.options import INPUT_FILE, INPUT_PATH, NAMES
from oncofactor.errors import InputError


@job_command()
@click.argument("file", type=INPUT_PATH)
@click.option("--control", type=NAMES, help="Assay: the control guides.  [default: those named NT, sgCtrl or the like]")
@click.option("--models", type=INPUT_FILE, help="DepMap: the Model table.  [default: Model.csv beside FILE]")
@click.option("--genes", type=NAMES, help="DepMap: genes to classify.  [default: all]")
@click.option("--lineage", help="DepMap: an OncoTree code, disease or lineage, such as DLBCL or Skin.  [default: each]")
@hgnc_option
def command(
    job: Job,
    file: Path,
    control: list[str] | None,
    models: Path | None,
    genes: list[str] | None,
    lineage: str | None,
    hgnc: Path | None,
) -> None:
    """Measure what a knockout does to growth, in your own assay or in DepMap.

    FILE is a competition assay, with the columns cell_line, guide, day, fraction and optionally replicate and gene.
    Or it is DepMap's CRISPRGeneEffect table, the folder that holds it, or a summary with each gene's
    mean_gene_effect; each gene is then called selective for a lineage, common-essential, or neither.
    """
    from oncofactor.biomarkers.knockouts.competition import analyse_competition
    from oncofactor.biomarkers.knockouts.dependency import classify_dependencies
    from oncofactor.io.knowledge.genes import read_gene_names
    from oncofactor.io.knowledge.resources import cached
    from oncofactor.io.omics.cohorts import read_clinical
    from oncofactor.io.omics.knockouts import find_release_file, is_competition_assay, read_gene_effects

    if not file.is_dir() and is_competition_assay(file):
        if models or genes or lineage:
            raise InputError(f"{file} is a competition assay. Leave out --models, --genes and --lineage.")
        assay = analyse_competition(read_clinical(file), control=control)
        job.finish(assay)
        return
    effects = find_release_file(file, "CRISPRGeneEffect") if file.is_dir() else file
    if effects is None:
        raise InputError(f"{file} holds no CRISPRGeneEffect.csv. Give that table, or a competition assay.")
    if control:
        raise InputError(f"--control is for a competition assay, and {file} has no guide, day or fraction column.")
    models, hgnc = models or find_release_file(effects.parent, "Model"), hgnc or cached("hgnc")
    job.add_inputs(*filter(None, (effects, models, hgnc)))
    result = classify_dependencies(
        read_gene_effects(effects),
        read_clinical(models) if models else None,
        genes=genes,
        lineage=lineage,
        names=read_gene_names(hgnc),
    )
    job.finish(result)
