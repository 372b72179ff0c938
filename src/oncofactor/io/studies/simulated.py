"""The simulated study as files."""

from pathlib import Path

from oncofactor.discover.simulation import SimulatedStudy
from oncofactor.io.files import PathLike
from oncofactor.io.tables.writing import write_table

_STUDY = """\
# Every name and number in this study is simulated. Paths are relative to this file.
title = "{study.title}"

[blocks]
expression = "expression.tsv"
mutation = "mutation.tsv"
drug_sensitivity = "drug_sensitivity.tsv"

[modules]
k = {study.k}

[cancer_types]
file = "cell_lines.tsv"
columns = "lineage"

[knowledge]
networks = ["regulons.tsv", "signalling.tsv"]
gene_sets = "pathways.gmt"

[candidates]
genes = ["{decoy}"]  # Examined in every module, whatever the networks say.

[[cohorts]]
name = "{study.cohorts[0].name}"
cancer_type = "{cancer_type}"
expression = "patient_expression.tsv"
clinical = "patient_outcomes.tsv"
time = "months"
event = "died"

[[screens]]
name = "{study.screens[0].name}"
effects = "gene_effects.tsv"
models = "cell_lines.tsv"

[[knockouts]]
name = "{study.knockouts[0].name}"
cancer_type = "{cancer_type}"
file = "competition.tsv"
"""


def write_simulated_study(simulated: SimulatedStudy, folder: PathLike) -> Path:
    """Write the files of `simulate_study`'s result.

    Parameters
    ----------
    simulated : SimulatedStudy
        What to write.
    folder : path
        It is made if need be.

    Returns
    -------
    Path
        Its study.toml.
    """
    study, folder = simulated.study, Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tables = {
        **study.blocks,
        **study.network,
        "cell_lines": study.sample_types,
        "patient_expression": study.cohorts[0].expression,
        "patient_outcomes": study.cohorts[0].clinical,
        "gene_effects": study.screens[0].effects,
        "competition": study.knockouts[0].assay,
    }
    for name, table in tables.items():
        write_table(table, folder / f"{name}.tsv")
    sets = "".join("\t".join([name, "simulated", *genes]) + "\n" for name, genes in study.gene_sets.items())
    (folder / "pathways.gmt").write_text(sets, encoding="utf-8")
    (folder / "study.toml").write_text(_STUDY.format(**simulated._asdict()), encoding="utf-8")
    return folder / "study.toml"
