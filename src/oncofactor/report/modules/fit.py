"""The reports of `modules fit` and `modules project`."""

from __future__ import annotations

import pandas as pd
from matplotlib.figure import Figure

from oncofactor.modules.blocks import JoinedBlocks
from oncofactor.modules.project import Projection
from oncofactor.modules.result import ANNOTATION_FDR, Modules
from oncofactor.report.figures import new_figure, styled
from oncofactor.report.modules import figures
from oncofactor.report.modules.maps import MOST_COLUMNS, draw_module
from oncofactor.report.page import Page

_MOST_NAMED_SAMPLES = 12

_RULES = {
    "tested": "A member follows the module's scores beyond chance, is among the leaders of its block, and is found "
    "again in at least half of the restarts. A module has members only if its features follow it at least twice as "
    "strongly as those of any module fitted to shuffled data.",
    "zscore": "A member's loading has z above 1.96 across the modules. This rule also finds members in noise.",
    "zscore-module": "A member's loading has z above 1.96 within its module and block. This rule also finds members "
    "in noise.",
}
_HELD_OUT = (
    "Cells, and whole rows of a block, were hidden from a separate fit and then filled in. r2 is the share of their "
    "variance that was recovered: at or below 0, a filled-in value says no more than the feature's mean."
)


def modules_report(result: Modules) -> Page:
    """The report of `fit_modules`."""
    headline = result.headline()
    page = Page("Modules", result.describe())
    page.facts(
        {
            "Modules with members": f"{headline['modules_with_members']} of {result.k}",
            "Samples": f"{headline['samples']:,}",
            "Features": f"{headline['features']:,}",
            "Blocks": len(result.blocks),
            "Cophenetic coefficient": _or_unavailable(result.cophenetic),
            "Mean stability": _or_unavailable(headline["stability"]),
        }
    )
    _add_overview(page, result)
    _add_annotations(page, result.annotations)
    _add_fit(page, result)
    _add_each_module(page, result)
    return page


def projection_report(result: Projection) -> Page:
    """The report of `project_samples`."""
    page = Page("Projected samples", result.describe())
    others = "the sample's other scores" if result.model.membership == "zscore" else "the samples of the fit"
    page.section("Scores", f"Scores are on the scale of the fit, and z compares each with {others}.")
    page.figure("scores", lambda: figures.scores_figure(result.sample_factors), "Each sample's score in each module.")
    page.table(result.sample_members, "The samples in each module.")
    _add_annotations(page, result.annotations)
    page.section("Data", "A module that rests on a block that a sample lacks is estimated from its other blocks.")
    page.figure("missing_data", lambda: _coverage_figure(result.joined), "The model's features that each sample has.")
    return page.table(result.model.held_out, _HELD_OUT)


def _or_unavailable(value: float | None) -> float | str:
    return "unavailable" if value is None else value


@styled
def _coverage_figure(joined: JoinedBlocks) -> Figure:
    figure, axes = new_figure(8, min(1.2 + 0.35 * len(joined.blocks), 9))
    figures.draw_coverage(axes, joined)
    return figure


def _add_overview(page: Page, result: Modules) -> None:
    page.section(
        "Modules",
        f"{_RULES[result.membership]} Stability is the mean correlation of a module's scores with its match in the "
        "other restarts.",
    )
    table = result.summary.drop(columns="evidence").round({"stability": 2})
    table.columns = [name.removeprefix("top_") for name in table.columns]
    page.fragment("module_table.html")
    page.table(table, "The strongest members in each block. A module's name leads to its heat map.", rows=10, link="")
    page.section("Members", "Search for a gene, drug or sample to see its modules.")
    page.table(
        result.members.iloc[_strongest_first(result.members)], "Features, each module's strongest first.", rows=10
    )
    page.table(result.sample_members, "Samples.", rows=10)


def _strongest_first(members: pd.DataFrame) -> pd.Series:
    """Rows in an order that keeps the leaders of every module and block if the table has to be cut."""
    return members.groupby(["module", "block"]).cumcount().argsort(kind="stable")


def _add_annotations(page: Page, tests: pd.DataFrame | None) -> None:
    if tests is None:
        return
    found = tests[tests["q"] <= ANNOTATION_FDR]
    page.section("Annotations", f"{len(found):,} of {len(tests):,} tests pass a false discovery rate of 5%.")
    if len(found):
        caption = "Module scores against the annotations; a dot marks q ≤ 0.05. For a category it is 2 × AUROC − 1."
        page.figure("annotations", lambda: figures.annotations_figure(tests), caption)
    page.table((found if len(found) else tests).sort_values("p", kind="stable"), rows=10)


def _add_fit(page: Page, result: Modules) -> None:
    page.section("Factors")
    page.figure("scores", lambda: figures.scores_figure(result.sample_factors), "Each sample's score in each module.")
    page.figure(
        "factorisation",
        lambda: figures.factorisation_figure(result),
        "The scaled input, the factors and their product, with samples in rows. Grey is missing. Of a wide block, each "
        "module's leading members are shown.",
    )
    page.section("Stability")
    consensus = "" if result.consensus is None else "How often two samples have the same leading module. "
    page.figure("stability", lambda: figures.stability_figure(result), f"{consensus}The objective of each restart.")
    page.section("Data")
    page.figure("blocks", lambda: figures.data_figure(result), "What was measured, and how much the modules explain.")
    page.table(result.blocks, "variance_share is each block's part in the weighted variance.")
    page.table(result.held_out, _HELD_OUT)
    if len(result.uninformative):
        page.table(result.uninformative, "Samples and features that carry no information in a block.", rows=5)


def _add_each_module(page: Page, result: Modules) -> None:
    page.section(
        "Each module",
        "Rows are the strongest members of each block, each from its least to its greatest value. Columns are samples "
        f"in falling order of score; where there are over {MOST_COLUMNS}, neighbours are averaged.",
    )
    members = dict(iter(result.members.groupby("module")))
    samples = result.sample_members.groupby("module")["sample"].agg(list)
    for module, row in result.summary.iterrows():
        stability = "" if pd.isna(row["stability"]) else f", stability {row['stability']:.2f}"
        text = f"{row['features']:,} features, {row['samples']:,} samples{stability}."
        if row.get("annotations"):
            text += f" Annotations: {row['annotations']}."
        page.section(str(module), text if module in members else "No members.", anchor=str(module), level=3)
        if module in members:
            leading = ", ".join(map(str, samples.get(module, [])[:_MOST_NAMED_SAMPLES]))
            caption = f"Highest samples: {leading}." if leading else f"The members of {module}."
            page.svg(str(module), draw_module(result, str(module), members[module]).encode(), caption)
