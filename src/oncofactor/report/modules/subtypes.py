"""The report of `modules subtype`."""

from __future__ import annotations

from functools import partial

from oncofactor.modules.outcomes.explanation import ModuleStory
from oncofactor.modules.subtypes.resampling import RESAMPLES
from oncofactor.modules.subtypes.result import CONFIDENT, Subtypes
from oncofactor.modules.subtypes.structure import LEVEL
from oncofactor.report.drawing import Drawing
from oncofactor.report.modules import outcome_terms as terms
from oncofactor.report.modules.outcome_modules import add_modules
from oncofactor.report.modules.outcome_plots import colour_of, groups_drawing, survival_drawing
from oncofactor.report.modules.subtype_figures import subtype_heat_map, subtype_map
from oncofactor.report.page import Page

_ANNOTATION_COLUMNS = ["subtype", "annotation", "level", "direction", "in_subtype", "subtype_size", "n", "q"]
_MAP = "Samples that are alike lie close together."


def subtypes_report(result: Subtypes) -> Page:
    """The subtypes as a heat map and a map, how far to trust them, their survival, and a view of each.

    Parameters
    ----------
    result : Subtypes

    Returns
    -------
    Page
    """
    figures = result.headline()
    page = Page("Subtypes", result.describe(), terms.output_terms("class", []) | terms.MODULES | terms.SUBTYPES)
    if result.story is None:
        page.facts({"Samples": figures["samples"], "Subtypes": "none"})
        page.figure("map", partial(subtype_map, result), _MAP)
        return page.text(
            "The samples may still differ by degrees: `oncofactor modules fit` finds such modules. Faint subtypes can "
            "also be missed, above all in a small cohort."
        )
    page.facts({"Samples": figures["samples"], "Subtypes": result.k, "Confident samples": figures["confident_samples"]})
    page.figure(
        "subtypes",
        partial(subtype_heat_map, result),
        "Each column is a sample, and each row one of the leading markers; grey is not measured. In the tracks above, "
        "darker is higher. Markers are chosen because they differ, so they describe subtypes and prove nothing.",
    )
    page.section("The subtypes", "Open one for all its markers, modules, annotations and samples.")
    page.table(result.summary, name="subtype_summary")
    _add_survival(page, result)
    if result.annotations is not None:
        page.section(
            "Annotations", "Each subtype against the other samples. The annotations took no part in finding them."
        )
        page.table(result.annotations, name="annotations", show=_ANNOTATION_COLUMNS, rows=10)
    _add_trust(page, result)
    page.section("Each sample").table(result.subtypes, name="subtypes", show=["subtype", "confidence"], rows=10)
    page.section("Modules", "These groups of features tell the subtypes apart, and call them in new samples.")
    caption = "Each sample's score, with the median and the middle half of each subtype."
    add_modules(page, result.story, "class", result.summary.index.tolist(), partial(_scores, result), caption)
    _add_views(page, result, result.story)
    return page


def _add_survival(page: Page, result: Subtypes) -> None:
    if (survival := result.survival) is None:
        return
    patients, colour = survival.patients, colour_of(result.summary.index)
    page.section("Survival").figure(
        "survival",
        partial(survival_drawing, patients, patients["subtype"], colour, survival.label),
        f"{len(patients):,} patients, with {int(patients['event'].sum()):,} events; dots are patients last seen then. "
        f"Shuffling the patients gives curves this far apart with p = {survival.p:.2g}. Age, stage and treatment are "
        "not allowed for.",
    )


def _add_trust(page: Page, result: Subtypes) -> None:
    verdict = "better than" if result.structure_p <= LEVEL else "no better than"
    p = "< 0.0001" if result.structure_p < 1e-4 else f"= {result.structure_p:.2g}"
    page.section(
        "How far to trust them",
        f"The samples split {verdict} one smooth cloud of samples would (p {p}). Subtypes can still shade into each "
        "other, or come from a batch or from tumour purity, so confirm them in another cohort. The clustering was "
        f"repeated on {RESAMPLES} random parts of this one, which gives the confidence and the stability.",
    )
    faint = f"Faint ones keep their subtype in under {CONFIDENT:.0%} of resamples."
    page.figure(
        "map", partial(subtype_map, result), f"{_MAP} {faint} Subtypes that overlap here may part in other directions."
    )
    page.table(result.numbers, "The numbers of subtypes that were tried.", name="numbers")


def _add_views(page: Page, result: Subtypes, story: ModuleStory) -> None:
    summary = result.summary
    views = page.views("subtype", summary.index, columns=["subtype", "outcome", "raises", "lowers"])
    views.facts(
        summary,
        "subtype",
        show=summary.columns.intersection(["samples", "confidence", "events", "median_survival"]).tolist(),
    )
    leaders = result.raised_modules().groupby("outcome").head(2)
    views.figures(
        (
            name,
            f"{name}_{module}",
            partial(_scores, result, module),
            f"{module}: {story.modules['top_members'][module]}",
        )
        for name, module in zip(leaders["outcome"], leaders["module"], strict=True)
    )
    views.heading("Markers").table(result.markers, "subtype", name="markers", rows=10)
    if result.annotations is not None:
        views.heading("Annotations").table(
            result.annotations, "subtype", name="annotations", show=_ANNOTATION_COLUMNS, rows=8
        )
    views.heading("Modules").table(story.effects, "outcome", name="effects", rows=5)
    views.heading("Samples").table(result.subtypes, "subtype", name="subtypes", show=["subtype", "confidence"], rows=10)


def _scores(result: Subtypes, module: str) -> Drawing:
    assert result.story is not None
    scores, colour = result.story.sample_factors[module], colour_of(result.summary.index)
    return groups_drawing(scores, result.subtypes["subtype"], colour, f"Score in {module}")
