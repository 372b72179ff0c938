"""`oncofactor demo`."""

from __future__ import annotations

import contextlib
import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oncofactor.cli.job import Job, job_command
from oncofactor.results import Result

if TYPE_CHECKING:
    import pandas as pd

    from oncofactor.report.page import Page

STEPS = {
    "modules": "modules fit inputs/expression.tsv inputs/mutation.tsv inputs/drug_sensitivity.tsv -k 4",
    "discover": "discover inputs/study.toml",
    "signatures": "signatures train inputs/counts.tsv --labels inputs/labels.tsv --group-column gene -k 4",
    "predictions": "signatures predict inputs/new_counts.tsv --model signatures/model.npz",
}
"""Each output folder and the command that fills it."""


@dataclass(frozen=True, repr=False, eq=False)
class Demo(Result):
    """What each step found, beside what was planted."""

    steps: pd.DataFrame
    planted_regulator: str
    leading_candidate: str
    accuracy: float

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"steps": self.steps}

    def headline(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("planted_regulator", "leading_candidate", "accuracy")}

    def describe(self) -> str:
        return (
            f"The planted regulator is {self.planted_regulator}; the leading candidate is {self.leading_candidate}.\n"
            f"{self.accuracy:.0%} of the held-out knockouts were given their true class."
        )

    def report(self, **options: Any) -> Page:
        from oncofactor.report.page import Page

        page = Page("oncofactor demo", f"Every name and number here is simulated.\n{self.describe()}")
        return page.fragment("demo.html", steps=self.steps.to_dict("records"))


@job_command(seed=True, default_output="oncofactor-demo")
def command(job: Job, seed: int) -> None:
    """Run both jobs on simulated data, offline.

    It writes the input files, then finds modules, ranks candidate biomarkers, trains signatures and calls new samples.
    The files in DIR/inputs show how to lay out your own.
    """
    import pandas as pd

    from oncofactor.io.tables.reading import read_table

    with contextlib.chdir(job.path("inputs").parent):
        regulator, classes = _write_inputs(Path("inputs"), seed)
        steps = [_run_step(folder, f"{step} --seed {seed}", job.wants_report) for folder, step in STEPS.items()]
        leader = next(iter(_summary("discover")["leaders"].values()), "none")
        calls = read_table("predictions/predictions.tsv").set_index("sample")["call"]
    result = Demo(pd.DataFrame(steps), regulator, leader, float((calls[classes.index] == classes).mean()))
    job.finish(result)


def _write_inputs(folder: Path, seed: int) -> tuple[str, pd.Series]:
    """Simulate a study and a knockout screen. Returns the planted regulator and the held-out samples' classes."""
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


def _run_step(folder: str, step: str, report: bool) -> dict[str, str]:
    """Run a command as a user would."""
    shown = f"oncofactor {step} -o {folder}"
    logging.getLogger(__name__).info("$ %s", shown, extra={"transient": True})
    arguments = [*shown.split()[1:], "--quiet", *([] if report else ["--no-report"])]
    click.get_current_context().find_root().command.main(arguments, "oncofactor", standalone_mode=False)
    return {"folder": folder, "command": shown, "finding": _summary(folder)["finding"]}


def _summary(folder: str) -> dict[str, Any]:
    return json.loads(Path(folder, "summary.json").read_bytes())
