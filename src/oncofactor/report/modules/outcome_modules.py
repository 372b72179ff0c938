"""The part of a report that tells of a model's modules."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import pandas as pd

from oncofactor.modules.outcomes.explanation import ModuleStory
from oncofactor.report.drawing import Drawing
from oncofactor.report.modules.heat import SIGNED
from oncofactor.report.modules.outcome_plots import grid_drawing
from oncofactor.report.modules.outcome_terms import EFFECT_UNITS
from oncofactor.report.page import Page

MOST_DRAWN = 15

_MOST_COLUMNS = 12


def add_modules(
    page: Page, story: ModuleStory, kind: str, outcomes: list[str], draw: Callable[[str], Drawing], caption: str
) -> None:
    """Add the modules' effects on `outcomes`, their variance and table, and a view of each, drawn by `draw`."""
    modules = story.modules
    which = f"the {MOST_DRAWN} most important modules" if len(modules) > MOST_DRAWN else "each module"
    page.figure(
        "effects",
        partial(_effects, story, outcomes[:_MOST_COLUMNS]),
        f"What one standard deviation of the score of {which} adds, in {EFFECT_UNITS[kind]}. Red raises and blue "
        "lowers. Each module is named after its leading members.",
    )
    show = ["importance", "raises", "lowers", "features", "top_members"]
    members = story.members["feature"].astype(str).groupby(story.members["module"]).agg(" ".join)
    keywords = members.reindex(modules.index, fill_value="")
    page.table(
        modules, "Search for a feature to find its modules.", name="modules", show=show, keywords=keywords, rows=10
    )
    page.figure(
        "variance",
        partial(_variance, story),
        f"How much of each block's variance follows the score of {which}, with features weighted as in the model. "
        "Modules overlap, so the shares do not add up.",
    )
    views = page.views("module", modules.index, columns=["module"], titles=modules["top_members"].to_dict())
    views.facts(modules, "module", show=show[:-1])
    views.figures((name, f"scores_{name}", partial(draw, name), caption) for name in modules.index)
    views.heading("Members").text(
        dict.fromkeys(modules.index[modules["features"] == 0], "No feature clearly follows it.")
    )
    views.table(story.members, "module", "Features that are high when the module's score is.", name="members")
    views.heading("Effects").table(story.effects, "module", name="effects")


def _leading(story: ModuleStory, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the most important modules, named after their members."""
    modules = story.modules.head(MOST_DRAWN)
    names = [f"{name} {', '.join(members.split(', ')[:2])}".strip() for name, members in modules["top_members"].items()]
    return table.loc[modules.index].set_axis(names)


def _effects(story: ModuleStory, outcomes: list[str]) -> Drawing:
    effects = _leading(story, story.effects.pivot(index="module", columns="outcome", values="effect")[outcomes])
    shades = 0.5 + (effects / effects.abs().max()).fillna(0) / 2
    return grid_drawing(shades, effects.map(lambda value: f"{float(f'{value:.2g}'):g}"), "Effect on", SIGNED)


def _variance(story: ModuleStory) -> Drawing:
    shares = _leading(story, story.modules.filter(regex="^variance_"))
    shares = shares.rename(columns=lambda name: name.removeprefix("variance_"))
    return grid_drawing(shares / (shares.max(axis=None) or 1), shares.map("{:.0%}".format), "Variance of")
