"""Reports on training supervised signatures and on predicting with them."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from oncofactor.report.figures import (
    DIVERGING,
    GREY,
    MARKERS,
    PALETTE,
    colours,
    heat_map,
    label,
    labels,
    new_figure,
    room_for,
    styled,
)
from oncofactor.report.page import Page
from oncofactor.report.signatures.spectra import exposures_figure, spectra_figure
from oncofactor.signatures.supervised.labelled import NO_CALL
from oncofactor.signatures.supervised.model import SignatureModel
from oncofactor.signatures.supervised.predict import Prediction
from oncofactor.signatures.supervised.train import Training
from oncofactor.solvers.supervised.fit import shares

_MOST_SPECTRA = 30
_MOST_SAMPLE_SPECTRA = 6
_MOST_POINTS = 5000
_MOST_KINDS = 17


def training_report(training: Training) -> Page:
    """Signatures with their spread across restarts, exposures, the training profiles and the classifier."""
    page = Page("Supervised signatures", training.describe())
    add_training(page, training)
    return page


def add_training(page: Page, training: Training) -> None:
    """Add the sections on a trained model."""
    model, settings = training.model, training.settings
    page.section("Signatures").facts(
        {
            "Signatures": settings.k,
            "Stability": "unavailable" if training.stability is None else f"{training.stability:.3f}",
            "Samples": len(training.data),
            "Left out": training.data.left_out,
            "Profiles fitted": len(training.resampled),
            "Mean largest share": training.headline()["mean_top_exposure"],
        }
    )
    page.figure(
        "signatures",
        lambda: _signatures_figure(training),
        f"Each signature is the mean of {settings.restarts} restarts, and the lines span them; they vanish where the "
        f"restarts agree. Stability is the mean silhouette, 1 at best.{_first(len(model.signatures), _MOST_SPECTRA)}",
    )
    page.table(
        training.tables()["signature_summary"].round(3), "What each signature stands for, and its mean share by class."
    )
    page.section("Exposures").figure(
        "exposures",
        lambda: exposures_figure(training.exposures, groups=training.data.labels["class"]),
        "The training samples by class. Exposures are fitted without the labels, as they are for new samples.",
    )
    page.section("Training profiles").figure(
        "profiles",
        lambda: _profiles_figure(training),
        "Principal components of the profiles. Real samples are outlined, and their resamples are pale.",
    )
    page.section("Classifier", _about_classifier(model)).figure(
        "weights",
        lambda: _weights_figure(model),
        "The paper's classifier: the logit of a class is the sum of exposure shares times these weights.",
    )
    samples = pd.concat([training.data.labels[["class", "group"]], training.exposures], axis=1)
    page.section("Samples").table(samples, "Exposures, in mutations." if training.data.are_counts else "Exposures.")


def prediction_report(prediction: Prediction) -> Page:
    """The calls, the exposures behind them, and the samples that fit worst."""
    table, model = prediction.predictions, prediction.model
    page = Page("Predicted classes", prediction.describe())
    page.facts(prediction.headline()["calls"])
    page.text(
        "These are the paper's calls: every sample is put in a class, however poorly it fits. Applied to tumours, a "
        "model from cell lines calls most of them deficient."
        if prediction.plain
        else f"The model takes these samples to be {model.assay}s like those it was trained on, and every class to be "
        "equally likely beforehand. For research, not diagnosis.",
        warning=prediction.plain,
    )
    page.section("Calls").table(
        table.round(3), "Each call, its probabilities and the signature with the largest share."
    )
    if not prediction.plain:
        page.figure(
            "fit",
            lambda: _fit_figure(prediction),
            "How well the model explains each sample: the cosine to its reconstruction or to the closest training "
            "profile, with counting noise taken out.",
        )
    page.section("Exposures").figure(
        "exposures", lambda: exposures_figure(prediction.exposures, groups=table["call"]), "The samples by call."
    )
    if prediction.intervals is None:
        page.table(prediction.exposures, "Exposures, on the scale of the input.")
    else:
        page.table(prediction.intervals, "Exposures in mutations, with 95% bootstrap intervals.")
    page.section("Spectra").figure(
        "samples",
        lambda: _samples_figure(prediction),
        "Spectra against their reconstructions"
        + (f", for the {_MOST_SAMPLE_SPECTRA} least certain samples." if len(table) > _MOST_SAMPLE_SPECTRA else "."),
    )
    page.figure(
        "signatures",
        lambda: spectra_figure(model.signatures.head(_MOST_SPECTRA)),
        f"The model's signatures.{_first(len(model.signatures), _MOST_SPECTRA)}",
    )
    return page


def _first(count: int, most: int) -> str:
    return f" The first {most} of {count} are shown." if count > most else ""


def _about_classifier(model: SignatureModel) -> str:
    if model.classifier is None:
        return "The model was trained on frequencies, so it has the paper's classifier alone."
    return (
        f"The default predictor joins the weights below to the likelihood of a sample's counts under "
        f"{len(model.classifier.profiles)} typical profiles, and is calibrated on held-out training samples. It makes "
        f"no call on a sample whose cosine to the model is below {model.classifier.min_cosine:.2f}. To measure its "
        "accuracy, run signatures evaluate."
    )


@styled
def _signatures_figure(training: Training) -> Figure:
    signatures = training.model.signatures
    low, high = (
        pd.DataFrame(ends, signatures.index, signatures.columns)
        for ends in (training.runs.min(axis=0), training.runs.max(axis=0))
    )
    notes = {name: f"stability {value:.2f}" for name, value in training.stabilities.dropna().items()}
    return spectra_figure(signatures.head(_MOST_SPECTRA), spread=(low, high), notes=notes)


@styled
def _profiles_figure(training: Training) -> Figure:
    step = -(-len(training.resampled) // _MOST_POINTS)
    is_real = np.arange(len(training.resampled)) < len(training.data)
    # Among rows that came as resamples, the real ones are not known.
    is_real &= training.data.labels["source"].is_unique
    shown = (np.arange(len(is_real)) % step == 0) | (is_real & (is_real.sum() <= _MOST_POINTS))
    data, is_real = training.resampled.take(shown), is_real[shown]
    points, explained = _principal_components(shares(data.counts))
    kinds = data.labels.groupby(["class", "group"]).indices
    if len(kinds) > _MOST_KINDS:
        kinds = {(name, name): rows for name, rows in data.labels.groupby("class").indices.items()}
    figure, panels = new_figure(10, 4.2, 1, 2)
    for axes, vertical in zip(panels, (1, 2), strict=True):
        handles = []
        for ((name, _), rows), colour in zip(kinds.items(), colours(len(kinds)), strict=True):
            style = {"linestyle": "", "color": colour, "marker": MARKERS[data.classes.index(name) % len(MARKERS)]}
            pale, real = points[rows[~is_real[rows]]], points[rows[is_real[rows]]]
            axes.plot(pale[:, 0], pale[:, vertical], ms=3, mew=0, alpha=0.35, **style)
            size = 6 if is_real.sum() <= 200 else 3
            handles += axes.plot(real[:, 0], real[:, vertical], ms=size, mec="black", mew=size / 10, zorder=3, **style)
        axes.set(xlabel=f"PC1 ({explained[0]:.0%})", ylabel=f"PC{vertical + 1} ({explained[vertical]:.0%})")
    names = [name if name == group else f"{name}: {group}" for name, group in kinds]
    figure.legend(handles[:_MOST_KINDS], labels(names)[:_MOST_KINDS], loc="outside right center")
    return figure


def _principal_components(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 3) first components, by subspace iteration, and their shares of the variance."""
    centred = profiles - profiles.mean(axis=0)
    basis = np.random.default_rng(0).normal(size=(centred.shape[1], 12))
    for _ in range(5):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    left, lengths, _ = np.linalg.svd(centred @ basis, full_matrices=False)
    points = np.pad(left * lengths, ((0, 0), (0, 2)))[:, :3]
    return points, (points**2).sum(axis=0) / max(float((centred**2).sum()), 1e-300)


@styled
def _weights_figure(model: SignatureModel) -> Figure:
    rows, columns = model.weights.shape
    width, height = min(2.5 + 0.6 * columns, 9), min(0.8 + 0.35 * rows, 9)
    figure, axes = new_figure(width + room_for(model.weights.index), height + room_for(model.weights.columns))
    reach = float(np.abs(model.weights.to_numpy()).max()) or 1.0
    numbers = ".1f" if rows <= 25 and columns <= 12 else None
    heat_map(axes, model.weights, legend="Weight", numbers=numbers, cmap=DIVERGING, vmin=-reach, vmax=reach)
    axes.set(xlabel="Class", ylabel="Signature")
    return figure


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
        handles["Limit for a call"] = axes.axhline(classifier.min_cosine, color="black", linewidth=0.8, linestyle="--")
    axes.set(xscale="log", xlabel="Mutations", ylabel="Cosine to the model", ylim=(0, 1.03))
    axes.set_xlim(1, 2 * max(table["n_mutations"].to_numpy(float).max(initial=0), 50))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    figure.legend(list(handles.values())[-_MOST_KINDS:], list(handles)[-_MOST_KINDS:], loc="outside right center")
    return figure


@styled
def _samples_figure(prediction: Prediction) -> Figure:
    table = prediction.predictions
    certainty = table[[f"p_{name}" for name in prediction.model.classes]].max(axis=1) - (table["call"] == NO_CALL)
    certainty = certainty.mask(~prediction.exposures.any(axis=1), 2)
    shown = table.index[np.sort(np.argsort(certainty.to_numpy(), kind="stable")[:_MOST_SAMPLE_SPECTRA])]
    fitted = prediction.exposures.loc[shown].to_numpy() @ prediction.model.signatures.to_numpy()
    notes = {name: " – ".join(filter(None, table.loc[name, ["call", "reason"]])) for name in shown}
    counts = prediction.counts.loc[shown]
    return spectra_figure(counts, overlay=pd.DataFrame(fitted, shown, counts.columns), notes=notes)
