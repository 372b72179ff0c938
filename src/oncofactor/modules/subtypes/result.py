"""What `find_subtypes` returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from oncofactor.modules.outcomes.explanation import ModuleStory, leading
from oncofactor.modules.outcomes.model import OutcomeModel
from oncofactor.modules.subtypes.describe import GroupSurvival
from oncofactor.modules.subtypes.structure import LEVEL
from oncofactor.results import Result

CONFIDENT = 0.8

_ANNOTATION_FDR = 0.05


@dataclass(frozen=True, repr=False, eq=False)
class Subtypes(Result, report="subtypes_report"):
    """A subtype for each sample, and what sets each subtype apart.

    Attributes
    ----------
    subtypes : DataFrame
        By sample: `subtype` (``S1`` is the largest), `confidence`, and `map_x` and `map_y`, its place on the map.
    structure_p : float
        The chance that one Gaussian cloud would split as well.
    numbers : DataFrame
        Each number of subtypes that was tried: `k`, `gap`, `stability`, `merit` and `chosen`.
    markers : DataFrame
        `subtype`, `block`, `feature`, `direction`, and the `difference` from the others in standard deviations.
    profiles : DataFrame
        The z of each subtype's leading markers (rows) in each sample.
    clinical : DataFrame
        The annotations that could be compared, by sample.
    annotations : DataFrame or None
        Each subtype against the others, in every annotation.
    survival : GroupSurvival or None
        The patients, their `curves()`, and the log-rank `chi_square` and permutation `p`.
    story : ModuleStory or None
        The modules that tell the subtypes apart. None, like `model`, if there are no subtypes.
    model : OutcomeModel or None
        For `predict_outcomes`.
    """

    subtypes: pd.DataFrame
    structure_p: float
    numbers: pd.DataFrame
    markers: pd.DataFrame
    profiles: pd.DataFrame
    clinical: pd.DataFrame
    annotations: pd.DataFrame | None
    survival: GroupSurvival | None
    story: ModuleStory | None
    model: OutcomeModel | None

    @property
    def k(self) -> int:
        """The number of subtypes; 1 if the cohort has none."""
        return int(self.subtypes["subtype"].nunique())

    def raised_modules(self) -> pd.DataFrame:
        """The rows of `story.effects` that raise a subtype's odds at least a third as much as its leading module."""
        effects = self.story.effects if self.story else pd.DataFrame(columns=["outcome", "module", "effect"])
        return effects[effects["effect"] > effects.groupby("outcome")["effect"].transform("max").abs() / 3]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each subtype's size and mean confidence, its leading modules, markers and annotations, and its survival."""
        table = self.subtypes.groupby("subtype")["confidence"].agg(samples="size", confidence="mean")
        table = table.sort_index(key=lambda names: names.str[1:].astype(int))
        if self.story is not None:
            raised = self.raised_modules()
            table["modules"] = leading(raised["outcome"], raised["module"], table.index, 3)
        high = self.markers[self.markers["direction"] == "high"]
        table["markers"] = leading(high["subtype"], high["feature"], table.index, 5)
        if self.annotations is not None:
            tests = self.annotations
            found = tests[(tests["q"] <= _ANNOTATION_FDR) & (tests["direction"] != "depleted")]
            words = found["annotation"] + ": " + found["level"].where(found["level"] != "", found["direction"])
            table["annotations"] = leading(found["subtype"], words, table.index, 3)
        if self.survival is not None:
            curves = self.survival.curves()
            table["events"] = curves.groupby("subtype")["events"].sum().reindex(table.index, fill_value=0)
            table["median_survival"] = curves[curves["survival"] <= 0.5].groupby("subtype")["time"].min()
        return table

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table under the stem of its file."""
        tables = {
            "subtypes": self.subtypes,
            "subtype_summary": self.summary,
            "numbers": self.numbers,
            "markers": self.markers,
            "annotations": self.annotations,
            "curves": self.survival.curves() if self.survival else None,
            **(self.story.tables() if self.story else {}),
        }
        return {name: table for name, table in tables.items() if table is not None}

    def attachments(self) -> dict[str, object]:
        return {} if self.model is None else {"model.npz": self.model}

    def headline(self) -> dict[str, Any]:
        """The figures for summary.json."""
        return {
            "k": self.k,
            "samples": int(self.subtypes["subtype"].count()),
            "sizes": self.summary["samples"].to_dict(),
            "confident_samples": int((self.subtypes["confidence"] >= CONFIDENT).sum()),
            "structure_p": self.structure_p,
            "survival_p": self.survival.p if self.survival else None,
        }

    def describe(self) -> str:
        """What was found."""
        figures = self.headline()
        if self.k == 1:
            asked = "No subtypes were asked for" if self.structure_p <= LEVEL else "There are no subtypes"
            return (
                f"{asked}: the {figures['samples']:,} samples are kept as one group. The chance that one cloud would "
                f"split as well as they do is {self.structure_p:.2g}."
            )
        lines = [
            f"{figures['samples']:,} samples fall into {self.k} subtypes, of "
            f"{', '.join(f'{size:,}' for size in figures['sizes'].values())} samples. "
            f"{figures['confident_samples']:,} keep their subtype in at least {CONFIDENT:.0%} of resamples."
        ]
        if self.structure_p > LEVEL:
            lines.append(f"They split no better than one cloud would (p = {self.structure_p:.2g}).")
        if self.survival is not None:
            verdict = "differs" if self.survival.p < 0.05 else "does not clearly differ"
            lines.append(f"Survival {verdict} between them (permutation log-rank p = {self.survival.p:.2g}).")
        return "\n".join(lines)
