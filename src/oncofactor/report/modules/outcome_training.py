"""The report of `modules train`."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from oncofactor.modules.outcomes.train import TrainedModules
from oncofactor.modules.outcomes.verdicts import PREDICTED
from oncofactor.report.drawing import Drawing, Plot
from oncofactor.report.figures import GREY, PALETTE, label
from oncofactor.report.modules import outcome_terms as terms
from oncofactor.report.modules.heat import swatch
from oncofactor.report.modules.outcome_modules import add_modules
from oncofactor.report.modules.outcome_plots import (
    MOST_GROUPS,
    colour_of,
    grid_drawing,
    groups_drawing,
    padded,
    room,
    scatter_drawing,
    survival_drawing,
)
from oncofactor.report.page import Page

MOST_OUTCOMES_DRAWN = 25
MOST_OUTCOME_FIGURES = 200

_THIRDS = {"low": PALETTE[0], "middle": GREY, "high": PALETTE[1]}


def outcome_training_report(result: TrainedModules) -> Page:
    """How well each outcome is predicted, the held-out predictions, and the modules behind them.

    Parameters
    ----------
    result : TrainedModules

    Returns
    -------
    Page
    """
    kind, figures, outputs = result.model.kind, result.headline(), result.model.outputs.tolist()
    known = terms.MODULES | terms.PREDICTIONS | terms.VALIDATION | {"value": terms.MEASURES[kind]}
    page = Page("Modules that predict an outcome", result.describe(), terms.output_terms(kind, outputs) | known)
    predicted = f"{len(figures['predicted']):,} of {len(result.outcomes):,}"
    page.facts(
        {"Samples with an outcome": len(result.predictions), "Modules": figures["k"], "Outcomes predicted": predicted}
    )
    some = f" These are the {MOST_OUTCOMES_DRAWN} clearest outcomes." * (len(result.outcomes) > MOST_OUTCOMES_DRAWN)
    caption = f"Accuracy in held-out patients, with 95% intervals. The dashed line is chance.{some}"
    page.figure("accuracy", partial(_accuracy, result), f"{caption} {terms.MEASURES[kind].meaning}")
    page.section(
        "How far to trust it",
        "Each fifth of the patients was predicted by a model that was built from the start without them. Expect this "
        "accuracy in new patients like these, and less in another hospital or on another platform.",
    )
    show = [
        "verdict",
        "samples",
        "value",
        "low",
        "high",
        "ridge",
        *(["r2", "coverage"] if kind == "numbers" else ["chance"]),
    ]
    page.table(result.outcomes, name="outcomes", show=show, rows=12)
    page.section("Predicted against observed")
    {"class": _add_classes, "numbers": _add_numbers, "survival": _add_survival}[kind](page, result)
    page.section("Modules", "A prediction is the sum of the effects of the sample's modules. Open one for its members.")
    if not figures["predicted"]:
        page.text("Nothing was predicted, so the modules' links to the outcome may all be chance.", warning=True)
    caption = "Scores of the training samples. The outcome shaped the module, so new samples will follow it less well."
    drawn = result.outcomes.index.tolist() if kind == "numbers" else outputs
    add_modules(page, result.story, kind, drawn, partial(_scores, result), caption)
    page.section("Biomarkers", "The features that count most, over all modules. None has been tested on its own.")
    page.table(result.story.biomarkers, name="biomarkers", rows=10)
    return page


def _add_classes(page: Page, result: TrainedModules) -> None:
    classes, table = result.model.outputs, result.predictions
    if len(classes) <= MOST_GROUPS:
        page.figure("calls", partial(_confusion, result), "Held-out samples by their true class (rows) and their call.")
    caption = "Held-out probabilities, in five ranges. On the dashed line, a probability means what it says."
    page.figure("calibration", partial(_calibration, result), caption)
    show = ["fold", "observed", "call", *(f"p_{name}" for name in classes[:5])]
    page.table(table, "Each sample, as called by the model that never saw it.", name="predictions", show=show, rows=10)


def _add_numbers(page: Page, result: TrainedModules) -> None:
    names, table = result.outcomes.index, result.predictions
    first, caption = names[0], "Each held-out sample. On the dashed line, the prediction is exact."
    others = " Open an outcome in the table above for its own figure and modules." * (len(names) > 1)
    page.figure("predicted", partial(_predicted, table, first), caption + others)
    show = ["fold", f"{first}_observed", first, f"{first}_low", f"{first}_high"]
    page.table(table, "The download has every outcome.", name="predictions", show=show, rows=10)
    views = page.views("outcome", names, columns=["outcome"])
    views.facts(result.outcomes, "outcome", show=["verdict", "samples", "value", "low", "high", "ridge"])
    doubtful = names[result.outcomes["verdict"] != PREDICTED]
    views.text(dict.fromkeys(doubtful, "This outcome was not predicted, so its modules may be chance."), warning=True)
    drawn = names[:MOST_OUTCOME_FIGURES]
    views.figures((name, f"predicted_{name}", partial(_predicted, table, name), caption) for name in drawn)
    views.heading("Modules").table(result.story.effects, "outcome", name="effects", rows=10)
    views.heading("Biomarkers").table(result.story.biomarkers, "outcome", name="biomarkers", rows=10)


def _add_survival(page: Page, result: TrainedModules) -> None:
    table = result.predictions
    thirds = _thirds(table["risk"].groupby(table["fold"]).rank(pct=True))
    caption = "Survival of held-out patients, in thirds by their predicted risk. Dots are patients last seen then."
    page.figure("survival", partial(survival_drawing, table, thirds, _THIRDS, result.model.title), caption)
    page.table(table, "Each patient's risk, from the model that never saw them.", name="predictions", rows=10)


def _thirds(ranks: pd.Series) -> pd.Series:
    return pd.cut(ranks, [0, 1 / 3, 2 / 3, 1], labels=list(_THIRDS))


def _predicted(table: pd.DataFrame, name: str) -> Drawing:
    return scatter_drawing(table[name], table[f"{name}_observed"], f"Predicted {name}", "Observed", diagonal=True)


def _scores(result: TrainedModules, module: str) -> Drawing:
    """A module's scores against the outcome that it bears on most."""
    model, table, what = result.model, result.predictions, f"Score in {module}"
    scores = result.story.sample_factors.loc[table.index, module]
    if model.kind == "class":
        return groups_drawing(scores, table["observed"], colour_of(model.outputs), what)
    if model.kind == "survival":
        return survival_drawing(table, _thirds(scores.rank(pct=True)), _THIRDS, model.title)
    row = result.story.modules.loc[module]
    name = row["raises"] or row["lowers"] or model.outputs[0]
    return scatter_drawing(scores, table[f"{name}_observed"], what, name)


def _accuracy(result: TrainedModules) -> Drawing:
    names = result.outcomes.index[:MOST_OUTCOMES_DRAWN]
    table = result.validation[result.validation["outcome"].isin(names)].set_index(["method", "outcome"])
    step, left, chance = 44 if len(names) < 4 else 22, room(names) + 20, result.outcomes["chance"].iloc[0]
    limits = padded([chance, 1, *table["low"]])
    drawing, height = Drawing(left + 560, step * len(names) + 70), step * len(names)
    plot = Plot(drawing, (left, 26, 530, height), limits, (0, 1), terms.MEASURES[result.model.kind].title)
    drawing.line(plot.x([chance, chance]), [26, 26 + height], GREY, 1, (4, 3))
    methods = (("modules", "Modules", PALETTE[0], 0.34), ("ridge", "Ridge on all features", PALETTE[4], 0.68))
    for position, (method, title, colour, offset) in enumerate(methods):
        swatch(drawing, left + 100 * position, 4, colour, title)
        rows, heights = table.loc[method].loc[names], 26 + step * (np.arange(len(names)) + offset)
        for low, high, y in zip(rows["low"], rows["high"], heights, strict=True):
            drawing.line(plot.x([low, high]), [y, y], colour, 1.6)
        drawing.dots(plot.x(rows["value"]), heights, colour, 3.4)
    for row, name in enumerate(names):
        drawing.text(left - 8, 30 + step * (row + 0.5), label(name), "end")
    return drawing


def _confusion(result: TrainedModules) -> Drawing:
    classes, table = result.model.outputs, result.predictions
    counts = pd.crosstab(table["observed"], table["call"]).reindex(index=classes, columns=classes, fill_value=0)
    return grid_drawing(counts.div(counts.sum(axis=1), axis=0), counts, "Called")


def _calibration(result: TrainedModules) -> Drawing:
    classes, table = result.model.outputs, result.predictions
    given = table[[f"p_{name}" for name in classes]].to_numpy().ravel()
    true = (table["observed"].to_numpy()[:, None] == classes.to_numpy()).ravel()
    ranges = pd.DataFrame({"given": given, "true": true}).groupby(np.minimum(given * 5, 4).astype(int))
    means, drawing = ranges.mean(), Drawing(380, 330)
    plot = Plot(drawing, (64, 20, 270, 265), (0, 1), (0, 1), "Probability given to a class", "Share that had the class")
    drawing.line(plot.x([0, 1]), plot.y([0, 1]), GREY, 0.8, (3, 3))
    drawing.line(x := plot.x(means["given"]), y := plot.y(means["true"]), PALETTE[0], 1.4)
    drawing.dots(x, y, PALETTE[0], 4)
    for across, down, count in zip(x, y, ranges.size(), strict=True):
        drawing.text(across + 6, down - 8, f"n = {count:,}", size=9)
    return drawing
