"""Reports on tumours: the cohort, then a page for each tumour that the browser draws when it is chosen."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from oncofactor.report.figures import GREY, PALETTE, colours, label, new_figure, styled
from oncofactor.report.page import MAX_TABLE_ROWS, Page
from oncofactor.report.signatures.spectra import GROUP_COLOURS, exposures_figure, spectra_figure
from oncofactor.signatures.channels import SBS96
from oncofactor.signatures.spellings import SUBSTITUTIONS
from oncofactor.signatures.supervised.labelled import NO_CALL
from oncofactor.signatures.tumours.calls import DEFICIENT, PROFICIENT, RULES
from oncofactor.signatures.tumours.fitting import in_assay, total_name
from oncofactor.signatures.tumours.model import BACKGROUND, STATUSES, TumourModel
from oncofactor.signatures.tumours.predict import TumourPrediction

if TYPE_CHECKING:
    from oncofactor.signatures.tumours.training import TumourTraining

_ANCHOR = "tumour:"
_PATHWAYS = {"MMRd": "Mismatch repair", "HRd": "Homologous recombination"}
_STYLES = {PROFICIENT: (PALETTE[0], "o"), NO_CALL: (GREY, "x"), DEFICIENT: (PALETTE[1], "^")}
_RESEARCH = "For research, not diagnosis. Confirm any call with a validated clinical test before acting on it."


def tumour_report(result: TumourPrediction) -> Page:
    """The calls, what they rest on, and each tumour's spectrum, exposures and evidence."""
    table, figures = result.predictions, result.headline()
    page = Page("Repair deficiency in tumours").text(_RESEARCH, warning=True)
    if result.evidence is None:
        facts = {f"Called {name}": count for name, count in figures["calls"].items()}
        shown = table.drop(columns=["reason", "cosine", "backgrounds"])
    else:
        facts = {
            f"{status[:-1]} {state}": figures[f"status_{status}"][state]
            for status in STATUSES
            for state in (DEFICIENT, PROFICIENT, NO_CALL)
        }
        shown = table[
            ["assay", "n_mutations", "n_indels", "call", "status_MMRd", "p_MMRd", "status_HRd", "p_HRd", "flags"]
        ]
    page.facts({"Tumours": len(table), **facts, "Flagged as POLE": figures["n_pole"]})
    if len(table) > 1:
        _add_cohort(page, result, shown)
    page.section("Each tumour", anchor="tumours").fragment("tumour.html", data=_page_data(result), research=_RESEARCH)
    return page.section("Signatures").table(
        result.meanings,
        "BER signatures resemble common oxidative damage and deamination, so their exposures are shown with no status. "
        "Background numbers are this model's own, not COSMIC's."
        if result.evidence is not None
        else "Your model's signatures, then the built-in backgrounds, whose numbers are not COSMIC's.",
        rows=10,
    )


def tumour_model_report(model: "TumourModel | TumourTraining") -> Page:
    """A tumour model's signatures, weights and sources."""
    model = model if isinstance(model, TumourModel) else model.model
    page = Page("Tumour model", "\n".join(model.credits))
    page.section("Signatures").table(model.meanings, rows=50)
    repair = model.signatures.drop(model.backgrounds.index)
    page.figure("repair_signatures", lambda: spectra_figure(repair), "The signatures of repair deficiency.")
    page.figure("backgrounds", lambda: spectra_figure(model.backgrounds), "The signatures of proficient tumours.")
    page.section("Weights").table(model.weights.rename_axis("term"), "Log odds from substitutions.", rows=50)
    return page.table(model.indel_weights.rename_axis("term"), "What indels add.")


def _add_cohort(page: Page, result: TumourPrediction, shown: pd.DataFrame) -> None:
    page.section("Calls").table(shown, "Choose a tumour to see why it got its call.", rows=10, link=_ANCHOR)
    if result.evidence is None:
        page.figure("calls", lambda: _class_figure(result), "The score of the likeliest class, against the count.")
    else:
        page.figure(
            "calls",
            lambda: _status_figure(result),
            "The probability of each deficiency against the number of substitutions. Black dots are what the count "
            "alone would say. Between the dotted lines no call is made.",
        )
    meanings = result.meanings
    stems = meanings.index.str.split("-").str[0].str.replace("Background", "Other backgrounds")
    groups = np.where(meanings["process"] == BACKGROUND, stems, meanings["process"])
    summed = result.exposures.T.groupby(groups, sort=False).sum().T
    page.figure(
        "exposures",
        lambda: exposures_figure(summed, groups=result.predictions["call"]),
        "The share of each tumour's substitutions that each process explains, by call.",
    )


def _count_axis(axes: Any, counts: pd.Series) -> dict[str, Any]:
    """Label the axes of a probability against `counts`, over whole decades, and return the style of its points."""
    decades = np.log10(counts if len(counts) else [1])
    limits = (0.9 * 10 ** np.floor(decades.min()), 1.1 * 10 ** (np.floor(decades.max()) + 1))
    axes.set(xscale="log", xlim=limits, xlabel="Substitutions", ylim=(-0.04, 1.04))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter("")
    many = len(counts) > 500
    return {"markersize": 3 if many else 5, "alpha": 0.6, "linestyle": "", "markeredgewidth": 0.8, "rasterized": many}


@styled
def _status_figure(result: TumourPrediction) -> Figure:
    assert result.evidence is not None
    table = result.predictions.join(result.evidence).query("n_mutations > 0")
    figure, panels = new_figure(9.5, 3.3, 1, 2)
    for axes, status in zip(panels, STATUSES, strict=True):
        style = _count_axis(axes, table["n_mutations"])
        for state, (colour, marker) in _STYLES.items():
            some = table[table[f"status_{status}"] == state]
            axes.plot(some["n_mutations"], some[f"p_{status}"], marker=marker, color=colour, label=state, **style)
        baseline = style | {"marker": ".", "markersize": 2.5, "color": "black", "zorder": 1, "label": "count alone"}
        axes.plot(table["n_mutations"], table[f"{status}_p_count_alone"], **baseline)
        for limit in RULES[status][:2]:
            axes.axhline(limit, color=GREY, linestyle=":", linewidth=0.8)
        axes.set(title=_PATHWAYS[status], ylabel="Probability of deficiency")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


@styled
def _class_figure(result: TumourPrediction) -> Figure:
    table = result.predictions.query("n_mutations > 0")
    figure, axes = new_figure(7, 3.3)
    style, calls = _count_axis(axes, table["n_mutations"]), table.groupby("call")
    for position, (colour, (call, some)) in enumerate(zip(colours(len(calls)), calls, strict=True)):
        best = some.filter(regex="^p_").max(axis=1)
        axes.plot(some["n_mutations"], best, marker="o^sDvx"[position % 6], color=colour, label=label(call), **style)
    axes.set(ylabel="Score of the likeliest class")
    if len(calls):
        figure.legend(loc="outside right upper")
    return figure


def _page_data(result: TumourPrediction) -> dict[str, Any]:
    """What tumour.js draws from, as columns."""
    table = result.predictions.head(MAX_TABLE_ROWS)
    if result.evidence is not None:
        table = table.drop(columns="reason").join(result.evidence)
    rounded = table.round(4).astype(object).where(table.notna(), None)
    processes = result.meanings["process"]
    totals = {
        total_name(name): np.flatnonzero(processes == name).tolist() for name in processes[processes.duplicated()]
    }
    ends = None
    if result.intervals is not None:
        ends = np.rint(result.intervals[["low", "high"]].to_numpy()).reshape(len(result.predictions), -1)
    return {
        "anchor": _ANCHOR,
        "samples": list(map(str, table.index)),
        "columns": {name: column.tolist() for name, column in rounded.items()},
        "pathways": None if result.evidence is None else list(_PATHWAYS.items()),
        "channels": SBS96,
        "colours": dict(zip(SUBSTITUTIONS, GROUP_COLOURS["SBS96"].split(), strict=True)),
        "counts": result.counts.head(len(table)).to_numpy(np.int64).tolist(),
        "exposures": result.exposures.head(len(table)).round(1).to_numpy().tolist(),
        "intervals": None if ends is None else ends[: len(table)].astype(np.int64).tolist(),
        "signatures": [
            {"name": name, "repair": process != BACKGROUND, "about": about}
            for name, process, about in result.meanings.itertuples()
        ],
        "totals": [
            {"name": name, "repair": name != total_name(BACKGROUND), "members": members}
            for name, members in totals.items()
        ],
        "spectra": {
            assay: in_assay(result.signatures.to_numpy(), assay == "exome").round(6).tolist()
            for assay in table["assay"].unique()
        },
    }
