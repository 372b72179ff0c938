"""Reports on tumours: the cohort's calls, and a tumour model's parts."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from oncofactor.errors import counted
from oncofactor.report.figures import GREY, PALETTE, colours, label, new_figure, styled
from oncofactor.report.page import Page
from oncofactor.report.signatures.spectra import OTHERS, exposures_figure, spectra_figure
from oncofactor.report.signatures.tumour_terms import CLASS_TERMS, FLAG_ADVICE, PATHWAYS, STATUS_TERMS, WEIGHT_TERMS
from oncofactor.report.signatures.tumour_views import RESEARCH, add_tumour_views
from oncofactor.signatures.supervised.labelled import NO_CALL
from oncofactor.signatures.tumours.model import ARTEFACT, BACKGROUND, PRIORS, STATUSES, TumourModel
from oncofactor.signatures.tumours.reasons import DEFICIENT, PROFICIENT
from oncofactor.signatures.tumours.result import TumourPrediction, listed

if TYPE_CHECKING:
    from oncofactor.signatures.tumours.training import TumourTraining

_STYLES = {PROFICIENT: (PALETTE[0], "o"), NO_CALL: (GREY, "x"), DEFICIENT: (PALETTE[1], "^")}
_TRUST = (
    "A deficiency can be missed where there are few mutations, as on a panel or in a sample with little tumour. HR "
    "deficiency is no test for BRCA loss or drug response: a tumour that has regained repair keeps its marks. The "
    "model card in the manual gives the accuracy for each assay."
)


def tumour_report(result: TumourPrediction) -> Page:
    """The calls, what they rest on, and each tumour's spectrum, exposures and evidence.

    Parameters
    ----------
    result : TumourPrediction

    Returns
    -------
    Page
    """
    built_in = result.evidence is not None
    page = Page("Repair deficiency in tumours", _finding(result), STATUS_TERMS if built_in else CLASS_TERMS)
    page.text(RESEARCH, warning=True)
    if built_in:
        page.figure(
            "calls",
            lambda: _status_figure(result),
            "The chance of each deficiency, in every tumour that has evidence on it. "
            "A grey cross has no call, whatever its height: its evidence was scant, doubtful or spoilt.",
        )
        _add_no_calls(page.text(_TRUST), result)
    else:
        page.figure("calls", lambda: _class_figure(result), "The score of each tumour's likeliest class.")
    if flags := result.headline()["flags"]:
        page.section("Flags")
        for flag, count in flags.items():
            page.text(f"{counted(count, 'tumour')} flagged {flag}: {FLAG_ADVICE[flag]}.")
    page.section("Each tumour").table(
        result.predictions,
        "Choose a tumour to see why it got its call.",
        name="predictions",
        show=_shown_columns(result),
        rows=10,
    )
    if result.counts.any(axis=None):
        _add_signatures(page, result)
    add_tumour_views(page, result)
    return page


def tumour_model_report(model: "TumourModel | TumourTraining") -> Page:
    """A tumour model's signatures, weights and sources.

    Parameters
    ----------
    model : TumourModel or TumourTraining

    Returns
    -------
    Page
    """
    made = "" if isinstance(model, TumourModel) else f"{model.describe()} "
    model = model if isinstance(model, TumourModel) else model.model
    summary = f"{made}This page shows what the model holds, not how accurate it is: test it on other tumours."
    page = Page("Tumour model", summary, WEIGHT_TERMS)
    repair = model.signatures[~model.meanings["process"].isin([BACKGROUND, ARTEFACT])]
    page.figure("repair_signatures", lambda: spectra_figure(repair), "The signatures of repair deficiency.")
    page.section("Signatures").table(model.meanings, name="signature_summary", rows=50)
    page.figure("backgrounds", lambda: spectra_figure(model.backgrounds), "The signatures of proficient tumours.")
    page.section("Weights").table(model.weights.rename_axis("term"), "Of substitutions.", name="weights", rows=50)
    page.table(model.indel_weights.rename_axis("term"), "Of indels.", name="indel_weights")
    return page.section("Sources", "\n".join(model.credits))


def _with_evidence(result: TumourPrediction) -> dict[str, pd.DataFrame]:
    """For each status that has any, the tumours whose probability is not just the prior."""
    table = result.predictions
    found = {status: table[~np.isclose(table[f"p_{status}"], PRIORS[status], rtol=1e-9)] for status in STATUSES}
    return {status: rows for status, rows in found.items() if len(rows)}


def _shown_columns(result: TumourPrediction) -> list[str]:
    table = result.predictions
    if result.evidence is None:
        return ["n_mutations", "call", *table.filter(regex="^p_").columns[:5], "flags"]
    assessed = list(_with_evidence(result)) or STATUSES
    columns = ["n_mutations"] * bool(table["n_mutations"].any()) + ["call"] * (len(assessed) > 1)
    return [*columns, *(f"{part}_{status}" for status in assessed for part in ("status", "p")), "flags"]


def _finding(result: TumourPrediction) -> str:
    figures = result.headline()
    if result.evidence is None:
        return (
            f"Your model's calls in {counted(figures['n_samples'], 'tumour')}: {listed(figures['calls'])}. Its scores "
            "are not calibrated, and a class whose signature resembles ordinary tumours is seldom found."
        )
    found = [f"{name} ({status[:-1]}): {listed(figures[f'status_{status}'])}." for status, name in PATHWAYS.items()]
    unknown = any(figures[f"status_{status}"][NO_CALL] for status in STATUSES)
    return "\n".join(
        [
            f"DNA repair was assessed from the changes to the genome in {counted(figures['n_samples'], 'tumour')}.",
            *found,
            *["No-call means that the evidence cannot tell; it does not mean proficient."] * unknown,
        ]
    )


def _add_no_calls(page: Page, result: TumourPrediction) -> None:
    assert result.evidence is not None
    reasons = {
        status: result.evidence[f"{status}_reason"][result.predictions[f"status_{status}"] == NO_CALL].value_counts()
        for status in STATUSES
    }
    if any(map(len, reasons.values())):
        page.section("Why some have no call")
    for status, counts in reasons.items():
        if len(counts):
            page.section(
                PATHWAYS[status], "\n".join(f"{counted(n, 'tumour')}: {why}." for why, n in counts.items()), level=3
            )


def _add_signatures(page: Page, result: TumourPrediction) -> None:
    meanings, some = result.meanings, result.counts.any(axis=1)
    stems = meanings.index.str.split("-").str[0].str.replace("Background", OTHERS)
    groups = np.where((meanings["process"] == BACKGROUND) | (stems == "CpG"), stems, meanings["process"])
    summed = result.exposures[some].T.groupby(groups, sort=False).sum().T
    if ARTEFACT in summed:  # Without a flag, these signatures only stand in for the backgrounds that they resemble.
        chance = summed[ARTEFACT].where(result.predictions["flags"][some].isin(["", "POLE", "indels"]), 0)
        summed[OTHERS] += chance
        summed[ARTEFACT] -= chance
    page.section("Signatures").figure(
        "exposures",
        lambda: exposures_figure(summed, groups=result.predictions["call"]),
        "The share of each tumour's substitutions that each process explains, by call. With few mutations the shares "
        "are noisy, and a share alone is no evidence of a deficiency.",
    )
    page.table(meanings, name="signature_summary", rows=10)


def _count_axis(axes: Any, counts: pd.Series) -> dict[str, Any]:
    """Label the axes of a probability against `counts`, over whole decades, and return the style of its points."""
    decades = np.log10(counts if len(counts) else [1])
    limits = (0.9 * 10 ** np.floor(decades.min()), 1.1 * 10 ** (np.floor(decades.max()) + 1))
    axes.set(xscale="log", xlim=limits, xlabel="Substitutions", ylim=(-0.04, 1.04))
    axes.xaxis.set_major_formatter(lambda x, _: f"{x:,.0f}" if x < 1e6 else f"{x / 1e6:g} M")
    axes.xaxis.set_minor_formatter("")
    many = len(counts) > 500
    return {"markersize": 3 if many else 5, "alpha": 0.6, "linestyle": "", "markeredgewidth": 0.8, "rasterized": many}


@styled
def _status_figure(result: TumourPrediction) -> Figure:
    tables = _with_evidence(result) or {status: result.predictions.head(0) for status in STATUSES}
    figure, panels = new_figure(9.5, 3.3, 1, len(tables), squeeze=False)
    for axes, (status, table) in zip(panels[0], tables.items(), strict=True):
        x, style = table["n_mutations"], _count_axis(axes, table["n_mutations"].clip(lower=1))
        if not (len(table) and x.all()):
            x = table[f"p_{status}"].rank(method="first")
            order = (
                f"{counted(len(table), 'tumour')}, in order of that chance"
                if len(table)
                else "No tumour has evidence on it"
            )
            axes.set(xscale="linear", xlim=(0, len(table) + 1), xlabel=order, xticks=[])
        for state, (colour, marker) in _STYLES.items():
            rows = table[f"status_{status}"] == state
            axes.plot(x[rows], table[f"p_{status}"][rows], marker=marker, color=colour, label=state, **style)
        axes.set(title=PATHWAYS[status], ylabel="Chance of deficiency")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=1.5)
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
