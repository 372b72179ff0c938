"""The report on the calls of a supervised model."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from oncofactor.report.figures import GREY, MARKERS, PALETTE, colours, label, new_figure, styled
from oncofactor.report.page import Page
from oncofactor.report.signatures.spectra import exposures_figure
from oncofactor.report.signatures.supervised import add_signature_figures, add_signature_views, add_spectra
from oncofactor.report.signatures.supervised_terms import PREDICTION
from oncofactor.signatures.supervised.labelled import NO_CALL
from oncofactor.signatures.supervised.predict import Prediction

_MOST_POINTS = 5000
_MOST_KINDS = 17
_MOST_CLASSES = 4
_MOST_SPECTRA = 20_000


def prediction_report(prediction: Prediction) -> Page:
    """The calls, the exposures behind them, and a view of each sample and signature.

    Parameters
    ----------
    prediction : Prediction

    Returns
    -------
    Page
    """
    table, model = prediction.predictions, prediction.model
    page = Page("Predicted classes", prediction.describe(), PREDICTION)
    page.facts(prediction.headline()["calls"])
    page.figure(
        "exposures",
        lambda: exposures_figure(prediction.exposures, groups=table["call"]),
        "The samples by call, each as a bar that is divided among the model's signatures.",
    )
    page.text(
        "These are the paper's calls: every sample is put in a class, however poorly it fits. Applied to tumours, a "
        "model from cell lines calls most of them deficient."
        if prediction.plain
        else f"The model takes these samples to be {model.assay}s like those it was trained on, and every class to be "
        "equally likely beforehand. A no-call means that it cannot tell. For research, not diagnosis.",
        warning=prediction.plain,
    )
    called = table["call"].value_counts().reindex(model.classes, fill_value=0).nlargest(_MOST_CLASSES).index
    show = ["n_mutations", "call", *(f"p_{name}" for name in model.classes if name in called), "reason"]
    more = " A sample's own page has every class." * (len(model.classes) > _MOST_CLASSES)
    page.section("Calls").table(table, f"Follow a name for its spectrum.{more}", name="predictions", show=show)
    if not prediction.plain:
        caption = "How well the model matches each sample's spectrum, with counting noise taken out."
        page.section("Fit").figure("fit", partial(_fit_figure, prediction), caption)
    page.section("Signatures")
    add_signature_figures(page, model.signatures, "The model's signatures.")
    page.table(model.meanings, "What each signature stands for.", name="signature_summary")
    _add_sample_views(page, prediction)
    add_signature_views(page, model, model.meanings)
    return page


def _add_sample_views(page: Page, prediction: Prediction) -> None:
    table, exposures = prediction.predictions, prediction.exposures
    views = page.views("sample", table.index, columns=["sample"], titles=table["call"].to_dict())
    views.text(("No call: " + table["reason"] + ".")[table["reason"] != ""], warning=True)
    probabilities = [f"p_{name}" for name in prediction.model.classes]
    views.facts(table, "sample", show=probabilities)
    views.facts(table, "sample", show=list(table.columns.drop(["call", "reason", *probabilities])))
    if len(table) > _MOST_SPECTRA:
        return
    caption = "Bars are the sample's mutations, and dots the best mixture of the model's signatures."
    add_spectra(views, prediction.counts, caption, fitted=(exposures, prediction.model.signatures))
    rows = prediction.intervals
    if rows is None:
        index = pd.MultiIndex.from_product(exposures.axes, names=["sample", "signature"])
        rows = pd.DataFrame({"exposure": np.ravel(exposures)}, index).reset_index()
    views.table(rows, "sample", name="exposures" if prediction.intervals is None else "exposure_intervals")


@styled
def _fit_figure(prediction: Prediction) -> Figure:
    table = prediction.predictions.dropna(subset="cosine")
    figure, axes = new_figure(8, 3.6)
    names = [*prediction.model.classes, NO_CALL]
    fills = [*colours(len(names) - 1), GREY] if len(names) <= _MOST_KINDS else [PALETTE[0]] * (len(names) - 1) + [GREY]
    handles = {}
    for position, (name, fill) in enumerate(zip(names, fills, strict=True)):
        part = table[table["call"] == name]
        if len(part):
            marker = "x" if name == NO_CALL else MARKERS[position % len(MARKERS)]
            style = {"linestyle": "", "marker": marker, "ms": 4, "alpha": 0.7, "rasterized": len(table) > _MOST_POINTS}
            (handles[label(name)],) = axes.plot(
                part["n_mutations"].to_numpy(float), part["cosine"], color=fill, **style
            )
    if classifier := prediction.model.classifier:
        handles["Usual limit for a call"] = axes.axhline(
            classifier.min_cosine, color="black", linewidth=0.8, linestyle="--"
        )
    axes.set(xscale="log", xlabel="Mutations", ylabel="Fit to the model (cosine)", ylim=(0, 1.03))
    axes.set_xlim(1, 2 * max(table["n_mutations"].to_numpy(float).max(initial=0), 50))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    figure.legend(list(handles.values())[-_MOST_KINDS:], list(handles)[-_MOST_KINDS:], loc="outside right center")
    return figure
