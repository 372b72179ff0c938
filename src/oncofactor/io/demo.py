"""A simulated file of each kind, for the demo and the tutorials."""

from pathlib import Path

import pandas as pd

from oncofactor.discover.simulation import simulate_study
from oncofactor.io.studies.simulated import write_simulated_study
from oncofactor.io.tables.writing import write_table
from oncofactor.io.variants.simulated import write_simulated_calls
from oncofactor.modules.outcomes.simulation import simulate_patients
from oncofactor.signatures.channels import mutation_type_table
from oncofactor.signatures.exposures.simulation import simulate_cohort
from oncofactor.signatures.simulation import simulate_classes, simulate_tumours
from oncofactor.signatures.structure.simulation import simulate_rearrangements, simulate_segments
from oncofactor.signatures.tumours.simulation import simulate_exomes, simulate_panel


def write_demo_inputs(folder: Path, seed: int) -> tuple[str, pd.Series]:
    """Write them. Returns the study's planted regulator and the classes of the held-out knockouts."""

    study = simulate_study(seed)
    write_simulated_study(study, folder)
    write_simulated_calls(folder, seed)
    screen = simulate_classes(dict.fromkeys(["Control", "MMRd", "HRd", "BERd"], 16), seed=seed)
    held_out = screen.labels.index[::4]
    write_table(mutation_type_table(screen.counts.drop(held_out)), folder / "counts.tsv")
    write_table(screen.labels.drop(held_out), folder / "labels.tsv")
    write_table(mutation_type_table(screen.counts.loc[held_out]), folder / "new_counts.tsv")
    cohort = simulate_tumours(6, 100, seed=seed)
    write_table(mutation_type_table(cohort.counts), folder / "cohort_counts.tsv")
    write_table(mutation_type_table(cohort.signatures[:-1]), folder / "known_signatures.tsv")
    write_table(simulate_segments(seed=seed), folder / "segments.tsv")
    write_table(simulate_rearrangements(seed=seed), folder / "rearrangements.bedpe")
    write_table(mutation_type_table(simulate_exomes(seed=seed)), folder / "exome_counts.tsv")
    for table, name in zip(simulate_panel(seed=seed), ("panel.maf", "panel.bed"), strict=True):
        write_table(table, folder / name)
    for name, table in simulate_cohort(seed=seed).items():
        write_table(table, folder / f"tumour_{name}.tsv")
    (folder / "cohort").mkdir()
    for name, table in simulate_patients(150, strength=1.6, seed=seed).example_files().items():
        write_table(table, folder / "cohort" / f"{name}.tsv")
    return study.regulator, screen.labels.loc[held_out, "class"]
