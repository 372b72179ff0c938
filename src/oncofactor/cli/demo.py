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

    from oncofactor.io.demo import write_demo_inputs
    from oncofactor.io.tables.reading import read_table

    with contextlib.chdir(job.path("inputs").parent):
        regulator, classes = write_demo_inputs(Path("inputs"), seed)
        steps = [_run_step(folder, f"{step} --seed {seed}", job.wants_report) for folder, step in STEPS.items()]
        leader = next(iter(_summary("discover")["leaders"].values()), "none")
        calls = read_table("predictions/predictions.tsv").set_index("sample")["call"]
    result = Demo(pd.DataFrame(steps), regulator, leader, float((calls[classes.index] == classes).mean()))
    job.finish(result)


def _run_step(folder: str, step: str, report: bool) -> dict[str, str]:
    """Run a command as a user would."""
    shown = f"oncofactor {step} -o {folder}"
    logging.getLogger(__name__).info("$ %s", shown, extra={"transient": True})
    arguments = [*shown.split()[1:], "--quiet", *([] if report else ["--no-report"])]
    click.get_current_context().find_root().command.main(arguments, "oncofactor", standalone_mode=False)
    return {"folder": folder, "command": shown, "finding": _summary(folder)["finding"]}


def _summary(folder: str) -> dict[str, Any]:
    return json.loads(Path(folder, "summary.json").read_bytes())
