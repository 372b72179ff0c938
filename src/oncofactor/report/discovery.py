"""The report of a whole study."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from oncofactor.discover.discovery import Discovery
from oncofactor.discover.evidence import ABSENT, AGAINST, FOR, INCONCLUSIVE, KINDS, MIXED
from oncofactor.discover.sources import Source
from oncofactor.report.biomarkers.enrichment import enrichment_map, pathway_title
from oncofactor.report.biomarkers.knockout import competition_figure, dependency_figure
from oncofactor.report.biomarkers.subnetworks import add_subnetwork
from oncofactor.report.biomarkers.survival import survival_figure
from oncofactor.report.figures import GREY, PALETTE, label, new_figure, styled
from oncofactor.report.modules.figures import stability_figure
from oncofactor.report.modules.maps import draw_module
from oncofactor.report.page import Page

ROWS_IN_FIGURE = 30
CURVES_PER_COHORT = 2
PATHWAYS_PER_MODULE = 5

_MARKS = {
    FOR: {"marker": "P", "color": PALETTE[0], "s": 80},
    AGAINST: {"marker": "X", "color": PALETTE[1], "s": 80},
    MIXED: {"marker": "D", "color": PALETTE[3], "s": 35},
    INCONCLUSIVE: {"marker": "o", "facecolors": "white", "edgecolors": "#555555", "s": 35},
    ABSENT: {"marker": "_", "color": GREY, "s": 15},
}
_READABLE = ["gene", "score", "evidence_for", "evidence_against"]


def discovery_report(result: Discovery) -> Page:
    """The report of `discover_biomarkers`."""
    candidates, leaders = result.candidates, result.leaders()
    page = Page(result.title, result.describe())
    facts = {
        "Modules": result.headline()["k"],
        "With a supported candidate": len(leaders),
        "Candidates": len(candidates),
    }
    page.facts(facts | {f"{kind.title()} sources": _supplied(result, kind) for kind in KINDS[1:]})
    page.section(
        "Candidates",
        "A candidate is a regulator of a module's genes, or a gene that the study names. Its score is the number of "
        "kinds of evidence for it, less the number against. Cohorts and knockouts count only for modules of their own "
        "cancer type, so compare scores within a module; evidence that is absent counts neither way.",
    )
    if len(leaders):
        caption = "The best supported candidates, up to three of each module."
        page.figure("evidence", partial(evidence_figure, result), caption)
        page.table(leaders[["module", "cancer_type", *_READABLE]], "Each module's leader.", rows=10, link="candidates-")
    by_score = candidates.sort_values(["score", "p"], ascending=[False, True])
    page.table(by_score[["module", "rank", "gene", "score", *KINDS, "depth", "q", "z"]], "Every candidate.", rows=10)
    _add_requested(page, result)
    page.section(
        "Evidence", "What each source says of each candidate. The figures show findings for one, and named genes."
    )
    found = by_score[["module", "gene"]].merge(result.evidence[result.evidence["verdict"] != ABSENT])
    page.table(found.iloc[:, :6], "evidence.tsv also says what is absent, and why.", rows=10)
    for source in result.sources:
        _add_figures(page, source, result)
    if result.pathways is not None and len(result.pathways.significant()):
        page.section("Pathways").svg("pathways", enrichment_map(result.pathways), "Each module's best pathways.")
    _add_modules(page, result)
    return page


@styled
def evidence_figure(result: Discovery) -> Figure:
    """The verdict of each kind of evidence on the best supported candidates."""
    rows = result.candidates[result.candidates["network"] == FOR].groupby("module").head(3)
    rows = rows.sort_values(["score", "p"], ascending=[False, True]).head(ROWS_IN_FIGURE)
    rows = rows.sort_values("module", key=lambda modules: pd.Series(pd.factorize(modules)[0]), kind="stable")
    figure, axes = new_figure(7.2, 1.3 + 0.21 * len(rows))
    for verdict, style in _MARKS.items():
        down, across = (rows[list(KINDS)].to_numpy() == verdict).nonzero()
        if len(down):
            axes.scatter(across, down, label=verdict, linewidths=0.8, **style)
    axes.set_yticks(range(len(rows)), [label(gene, 16) for gene in rows["gene"]], fontstyle="italic")
    axes.set_xticks(range(len(KINDS)), [kind.title() for kind in KINDS])
    axes.set(xlim=(-0.5, len(KINDS) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    axes.tick_params(length=0, top=True, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    for place in (~rows["module"].duplicated()).to_numpy().nonzero()[0]:
        row = rows.iloc[place]
        axes.axhline(place - 0.5, color="#DDDDDD", linewidth=0.8)
        axes.text(
            len(KINDS) - 0.45,
            place,
            f"{row['module']}  {label(row['cancer_type'].partition('; ')[0], 28)}",
            va="center",
        )
    figure.legend(loc="outside lower center", ncols=len(_MARKS))
    return figure


def _supplied(result: Discovery, kind: str) -> int | str:
    return sum(source.kind == kind for source in result.sources) or ABSENT


def _add_requested(page: Page, result: Discovery) -> None:
    """Each gene that the study names, in the module where most is known of it, and then where it does best."""
    rows = result.candidates[result.candidates["requested"]]
    if len(rows):
        known = (rows[list(KINDS)] != ABSENT).sum(axis=1)
        rows = rows.assign(known=known).sort_values(
            ["gene", "known", "score", "p"], ascending=[True, False, False, True]
        )
        shown = rows.drop_duplicates("gene")[["gene", "module", "cancer_type", *_READABLE[1:]]]
        page.table(shown, "The genes that the study names, each in the module with most evidence on it.")


def _add_figures(page: Page, source: Source, result: Discovery) -> None:
    found = result.evidence[(result.evidence["source"] == source.name) & (result.evidence["kind"] == source.kind)]
    found = found[found["verdict"] != ABSENT]
    if found.empty:
        return
    requested = result.candidates.loc[result.candidates["requested"], "gene"].unique().tolist()
    shown = list(dict.fromkeys([*found.loc[found["verdict"] == FOR].sort_values("p")["gene"], *requested]))
    shown = [gene for gene in shown if gene in set(found["gene"])]
    if source.kind == "survival":
        for gene in shown[:CURVES_PER_COHORT]:
            caption = f"{source.name}: survival by the expression of {gene}."
            page.figure(f"survival_{source.name}_{gene}", partial(survival_figure, source.result, gene), caption)
    elif source.kind == "knockout":
        caption = f"{source.name}: the share of cells with each guide, relative to the first day and the control."
        page.figure(f"knockout_{source.name}", partial(competition_figure, source.result), caption)
    elif source.kind == "dependency" and source.result.effects.shape[1] and shown:
        caption = f"{source.name}: gene effect in each cell line, for selective and named candidates."
        page.figure(f"dependency_{source.name}", partial(dependency_figure, source.result, shown), caption)


def _add_modules(page: Page, result: Discovery) -> None:
    modules = result.modules
    types = result.module_types.groupby("module")["cancer_type"].agg("; ".join)
    page.section("Modules", modules.describe())
    page.table(modules.summary.join(types).dropna(axis=1, how="all"), "The strongest members in each block.", rows=5)
    caption = "Agreement between the restarts, and the objective of each."
    page.figure("stability", partial(stability_figure, modules), caption)
    page.section(
        "Module by module", "The modules with a candidate that the networks support, the best supported first."
    )
    pathways = None if result.pathways is None else result.pathways.significant()
    for subnetwork in result.subnetworks:
        module = subnetwork.query
        rows = result.candidates[result.candidates["module"] == module]
        page.section(f"{module}  {rows['cancer_type'].iloc[0]}", anchor=f"candidates-{module}", level=3)
        if pathways is not None and len(best := pathways[pathways["query"] == module].head(PATHWAYS_PER_MODULE)):
            page.text(
                "Pathways: "
                + "; ".join(f"{pathway_title(row.pathway)} (q = {row.q:.1g})" for row in best.itertuples())
                + "."
            )
        page.table(rows[_READABLE], rows=5)
        heat_map = draw_module(modules, module, modules.members[modules.members["module"] == module])
        page.svg(module, heat_map.encode(), "The strongest members of each block, in samples of falling score.")
        add_subnetwork(page, subnetwork)
