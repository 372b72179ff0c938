"""The report on training supervised signatures, and the parts of it that other reports show too."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from oncofactor.report.figures import DIVERGING, MARKERS, colours, heat_map, labels, new_figure, room_for, styled
from oncofactor.report.page import Page
from oncofactor.report.signatures.spectra import exposures_figure, spectra_figure, spectrum_bars
from oncofactor.report.signatures.supervised_terms import TRAINING
from oncofactor.report.views import Views
from oncofactor.signatures.channels import recognise
from oncofactor.signatures.spellings import SET_OF
from oncofactor.signatures.supervised.model import SignatureModel
from oncofactor.signatures.supervised.train import Training
from oncofactor.solvers.supervised.fit import shares

_MOST_SPECTRA = 30
_MOST_POINTS = 5000
_MOST_KINDS = 17
_MOST_CLASSES = 4


def training_report(training: Training) -> Page:
    """Signatures with their spread across restarts, exposures, the training profiles and the classifier.

    Parameters
    ----------
    training : Training

    Returns
    -------
    Page
    """
    page = Page("Supervised signatures", training.describe(), TRAINING)
    page.facts(
        {
            "Signatures": training.settings.k,
            "Classes": len(training.data.classes),
            "Samples used": len(training.data),
            "Left out": training.data.left_out,
            "Stability": "unavailable" if training.stability is None else f"{training.stability:.2f}",
        }
    )
    add_training(page, training)
    return page


def add_training(page: Page, training: Training) -> None:
    """Add the sections on a trained model."""
    model, signatures = training.model, training.model.signatures
    low, high = (pd.DataFrame(ends, *signatures.axes) for ends in (training.runs.min(0), training.runs.max(0)))
    add_signature_figures(
        page.section("Signatures"),
        signatures,
        f"Each signature is the mean of {training.settings.restarts} fits from random starts. Black lines span the "
        "fits, and vanish where they agree.",
        spread=(low, high),
        notes={name: f"stability {value:.2f}" for name, value in training.stabilities.dropna().items()},
    )
    page.text(
        "Stability says whether the signatures can be found again, not whether the calls are right. To measure that, "
        "run signatures evaluate."
    )
    summary = training.tables()["signature_summary"]
    show = list(summary.columns if len(model.classes) <= _MOST_CLASSES else summary.columns[:3])
    page.table(
        summary, "Each signature is named after the class that uses it most.", name="signature_summary", show=show
    )
    page.section("Exposures").figure(
        "exposures",
        lambda: exposures_figure(training.exposures, groups=training.data.labels["class"]),
        "The training samples by class, each as a bar that is divided among the signatures. The labels play no part "
        "in that, as for new samples.",
    )
    page.section("Training profiles").figure(
        "profiles",
        lambda: _profiles_figure(training),
        "Samples with similar spectra lie together (principal components). Real samples are outlined, and any "
        "resamples of them are pale. Classes that overlap here may be hard to tell apart.",
    )
    page.section("Classifier", _about_classifier(model)).figure(
        "weights",
        lambda: _weights_figure(model),
        "The paper's classifier. Red means that a signature speaks for a class, and blue that it speaks against it.",
    )
    found = shares(training.exposures)
    samples = training.data.labels[["class", "group"]].assign(
        signature=training.exposures.columns[found.argmax(axis=1)], share=found.max(axis=1)
    )
    page.section("Samples").table(samples, "Each training sample, and its largest signature.", name="samples")
    add_signature_views(page, model, summary).table(samples, "signature", "Samples in which it leads.", name="samples")


def add_signature_figures(page: Page, signatures: pd.DataFrame, caption: str, **options: Any) -> None:
    """Add a figure of the signatures for each kind of mutation; `options` are those of `spectra_figure`."""
    kinds = _kinds(signatures.columns)
    caption += f" The first {_MOST_SPECTRA} of {len(signatures)} are shown." * (len(signatures) > _MOST_SPECTRA)
    for position, (kind, channels) in enumerate(kinds.items()):
        unit = "Share of all the signature's mutations" if len(kinds) > 1 else None
        draw = partial(spectra_figure, signatures[channels].head(_MOST_SPECTRA), ylabel=unit, **options)
        page.figure(
            f"signatures_{kind}" if position else "signatures",
            draw,
            f"The {kind} channels. " * (len(kinds) > 1) + caption,
        )


def add_signature_views(page: Page, model: SignatureModel, summary: pd.DataFrame) -> Views:
    """Start a view of each signature, with its row of `summary` and its spectrum."""
    views = page.views("signature", model.signatures.index, columns=["signature", "top_signature"])
    views.facts(summary, "signature", show=list(summary.columns))
    add_spectra(views, 100 * model.signatures, "The kinds of mutation that the signature makes.", unit="Percent")
    return views


def add_spectra(
    views: Views,
    spectra: pd.DataFrame,
    caption: str,
    *,
    unit: str | None = None,
    fitted: tuple[pd.DataFrame, pd.DataFrame] | None = None,
) -> None:
    """Add each item's spectrum, one kind of mutation at a time. `fitted` is the exposures and the signatures."""
    for kind, channels in _kinds(spectra.columns).items():
        bars = spectrum_bars(spectra[channels]) | ({"label": unit} if unit else {})
        dots = fitted and (fitted[0], spectrum_bars(fitted[1][channels])["values"])
        views.bars(f"spectrum_{kind}", caption=caption, fitted=dots, **bars)


def _kinds(channels: pd.Index) -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    for name, channel in zip(channels, recognise(channels), strict=True):
        kinds.setdefault(SET_OF[channel.standard] if channel else "other", []).append(name)
    return kinds


def _about_classifier(model: SignatureModel) -> str:
    if model.classifier is None:
        return "The model was trained on frequencies, so it has the paper's classifier alone."
    background = model.classifier.background
    return (
        "A new sample is called by the weights below and by how likely its mutations are under each group's typical "
        "spectrum. It gets no call if it is unlike them all."
        + (
            ""
            if background is None
            else f" The other classes are taken to add mutations to {model.classes[background]}."
        )
    )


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
