"""The reports on pathways and on regulators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from oncofactor.biomarkers.enrichment.result import SIGNIFICANT_Q, EnrichmentResult
from oncofactor.biomarkers.genes import UNRESOLVED
from oncofactor.report.figures import DIVERGING, GREY, labels, new_figure, styled
from oncofactor.report.page import Page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from oncofactor.biomarkers.enrichment.pathways import PathwayResult
    from oncofactor.biomarkers.enrichment.regulators import RegulatorResult
    from oncofactor.biomarkers.enrichment.subnetworks import Subnetwork

ROWS_IN_REPORT = 2000
ROWS_IN_FIGURE = 20
QUERIES_IN_FIGURE = 40
GENES_IN_CELL = 6
_LARGEST_Z = 4
_LARGEST_EVIDENCE = 10
_BLUES = np.array([(247, 251, 255), (107, 174, 214), (8, 48, 107)])


def pathway_report(result: PathwayResult) -> Page:
    """The report of `find_pathways`."""
    page = _start("Pathways", result)
    page.section(
        "Table",
        "p is Fisher's one-sided test against the universe, and q its false discovery rate within the query. z is "
        "positive where a set's genes go up more often than the query's do; it does not know which genes inhibit.",
    )
    columns = ["query", "pathway", "overlap", "size", "enrichment", "p", "q", "z", "state", "genes"]
    return _finish(page.table(_listed(result, columns), "The best rows of each query; pathways.tsv has all."), result)


def regulator_report(result: RegulatorResult, subnetworks: Sequence[Subnetwork] | None = None) -> Page:
    """The report of `find_regulators`, with `subnetworks` drawn (default: the result's own)."""
    from oncofactor.report.biomarkers.subnetworks import add_subnetwork

    page = _start("Upstream regulators", result)
    page.section(
        "Table",
        "p_overlap is Fisher's test, which favours regulators of well-studied genes; p_hub corrects that. p joins "
        "p_hub with whether the targets move together and whether the regulator is in the query itself, and q is its "
        "false discovery rate within the query and depth. z is positive for a regulator that looks activated. At "
        "depth 2 and 3, a gene acts via the regulators listed.",
    )
    columns = ["query", "regulator", "depth", "p", "q", "z", "overlap", "targets", "p_overlap", "p_hub", "in_query"]
    columns += ["via", "genes"]
    page.table(_listed(result, columns), "The best rows of each query; regulators.tsv has all.")
    if drawn := result.subnetworks if subnetworks is None else subnetworks:
        page.section("Sub-networks", "Each is also in networks/ as GraphML, whole, for Cytoscape.")
    for subnetwork in drawn:
        add_subnetwork(page.section(f"{subnetwork.candidate} in {subnetwork.query}", level=3), subnetwork)
    return _finish(page, result)


def shorten_list(genes: str) -> str:
    """A list joined by commas, with spaces so that it wraps, and cut after the first few."""
    listed = genes.split(",")
    return ", ".join(listed[:GENES_IN_CELL]) + (" …" if len(listed) > GENES_IN_CELL else "")


def pathway_title(name: str) -> str:
    """A pathway's name without WikiPathways' trailing fields, and with spaces for underscores."""
    return name.partition("%WikiPathways")[0].replace("_", " ")


def _start(title: str, result: EnrichmentResult) -> Page:
    queries, counts = result.queries, result.matched.name_counts()
    facts = {"Queries": len(queries), "Genes tested" + " (median)" * (len(queries) > 1): queries["tested"].median()}
    facts |= {"Universe": queries["universe"].max(), "Rows at FDR 5%": len(result.significant())}
    unresolved = counts["unresolved_gene_names"]
    facts["Names not resolved"] = (
        "no HGNC table" if unresolved is None else f"{unresolved:,} of {counts['gene_names']:,}"
    )
    page = Page(title, result.describe()).facts(facts)
    if len(queries) == 1 and len(result.best(1)):
        caption = "The best rows. The dot's area is the overlap; a hollow dot is not significant at an FDR of 5%."
        page.section("Overview").figure(f"{result.subject}s", lambda: _dot_plot(result), caption)
    elif len(result.significant()):
        caption = f"The best {result.subject}s of the most significant queries, up to {QUERIES_IN_FIGURE}."
        page.section("Overview").svg(f"{result.subject}s", enrichment_map(result), caption)
    return page


def _finish(page: Page, result: EnrichmentResult) -> Page:
    page.section("Genes", "A gene is tested if it is in the universe.").table(result.queries, rows=10)
    spellings = result.matched.spellings
    if len(lost := spellings[spellings["match"].isin(UNRESOLVED)]):
        page.table(lost[["name", "match"]].head(ROWS_IN_REPORT), "Names that HGNC does not resolve.", rows=10)
    return page


def _listed(result: EnrichmentResult, columns: list[str]) -> pd.DataFrame:
    rows = result.best(max(ROWS_IN_REPORT // len(result.queries), 5))[columns]
    lists = {name: rows[name].map(shorten_list) for name in ("via", "genes") if name in rows}
    rows = rows.assign(**lists, **{result.subject: _titles(rows, result.subject)})
    unused = [name for name in ("query", "depth", "via") if name in rows and rows[name].nunique() == 1 < len(rows)]
    rows = rows.drop(columns=unused)
    if "via" in rows:
        rows["genes"] = ("via " + rows["via"]).where(rows.pop("via") != "", rows["genes"])
    return rows


def _titles(rows: pd.DataFrame, subject: str) -> list[str]:
    return [pathway_title(name) if subject == "pathway" else name for name in rows[subject].tolist()]


@styled
def _dot_plot(result: EnrichmentResult) -> Figure:
    rows = result.best(ROWS_IN_FIGURE * 3).drop_duplicates(result.subject).head(ROWS_IN_FIGURE)
    names = _titles(rows, result.subject)
    if "depth" in rows:
        names = [
            name if depth == 1 else f"{name} (depth {depth})" for name, depth in zip(names, rows["depth"], strict=True)
        ]
    figure, axes = new_figure(5 + 0.06 * min(max(map(len, names)), 60), 1.6 + 0.22 * len(rows))
    evidence, places = -np.log10(rows["p"].to_numpy()), np.arange(len(rows))
    areas, found = (
        15 + 165 * (rows["overlap"] / rows["overlap"].max()).to_numpy(),
        (rows["q"] <= SIGNIFICANT_Q).to_numpy(),
    )
    axes.hlines(places, 0, evidence, color="#DDDDDD", zorder=1)
    axes.scatter(evidence[~found], places[~found], areas[~found], facecolors="white", edgecolors=GREY)
    z = rows["z"].to_numpy()[found]
    signed = {"c": np.nan_to_num(z), "cmap": DIVERGING, "vmin": -_LARGEST_Z, "vmax": _LARGEST_Z}
    colour = signed if np.isfinite(z).any() else {"color": GREY}
    dots = axes.scatter(evidence[found], places[found], areas[found], edgecolors="black", linewidths=0.6, **colour)
    if colour is signed:
        figure.colorbar(dots, ax=axes, label="Activation z", shrink=0.6, aspect=20, extend="both")
    for place, (x, overlap) in enumerate(zip(evidence, rows["overlap"], strict=True)):
        axes.annotate(str(overlap), (x, place), (9, 0), textcoords="offset points", va="center", fontsize=7)
    axes.set_yticks(places, labels(names, 60))
    axes.set(xlabel="−log10 p", xlim=(0, 1.15 * max(evidence.max(), 1)), ylim=(len(rows) - 0.3, -0.7))
    return figure


def enrichment_map(result: EnrichmentResult) -> bytes:
    """A heat map of the best pathways or regulators of each query, as SVG."""
    found, subject = result.significant(), result.subject
    strongest = found.groupby("query", sort=False)["p"].min().nsmallest(QUERIES_IN_FIGURE).index
    queries = [query for query in result.matched.names if query in strongest]
    best = found[found["query"].isin(queries)].groupby("query", sort=False).head(QUERIES_IN_FIGURE // len(queries))
    best = best.drop_duplicates(subject)
    rows = result.table[result.table["query"].isin(queries) & result.table[subject].isin(best[subject])]
    q = rows.groupby([subject, "query"])["q"].min().unstack().loc[best[subject], queries]
    names, columns = labels(_titles(best, subject), 60), labels(queries)
    fills = map(_blues, -np.log10(q.to_numpy()) / _LARGEST_EVIDENCE)
    return Page.render(
        "enrichment_map.html",
        rows=list(zip(names, fills, strict=True)),
        columns=columns,
        left=_room(names),
        below=_room(columns),
        scale=_blues(np.linspace(0, 1, len(_BLUES))),
        largest=_LARGEST_EVIDENCE,
    ).encode()


def _blues(shares: np.ndarray) -> list[str]:
    channels = [np.interp(shares, np.linspace(0, 1, len(_BLUES)), channel).astype(int).tolist() for channel in _BLUES.T]
    return [f"#{bytes(colour).hex()}" for colour in zip(*channels, strict=True)]


def _room(names: list[str]) -> int:
    """The pixels that the longest name takes at most."""
    return 15 + max(
        sum(6 if "a" <= letter <= "z" else 8 if letter.isascii() else 11 for letter in name) for name in names
    )
