import numpy as np
import pandas as pd
import pytest

from oncofactor.report.signatures.spectra import exposures_figure, spectra_figure, spectrum_bars
from oncofactor.report.style import render
from oncofactor.signatures.channels import CHANNEL_SETS, DBS78, ID83, SBS96


def heights(axes):
    return [np.ptp(path.vertices[:, 1]) for path in axes.collections[0].get_paths()]


@pytest.mark.parametrize(
    ("channels", "channel", "place"),
    [
        (SBS96, "A[C>T]G", 34),
        ([f"{strand}:{name}" for strand in "TU" for name in SBS96], "U:A[C>T]G", 34),
        (DBS78, "CC>TT", 23),
        (ID83, "1:Ins:T:5", 23),
        (["loss", "$gain"], "$gain", 0),
    ],
)
def test_a_bar_stands_where_readers_expect_it(channels, channel, place):
    spectra = pd.DataFrame(0, ["$x^$", "empty"], list(channels)[::-1])
    spectra.loc["$x^$", channel] = 7
    figure = spectra_figure(spectra, spread=(spectra * 0.9, spectra * 1.1), overlay=spectra.iloc[::-1, ::-1])
    assert np.flatnonzero(heights(figure.axes[0])).tolist() == [place]
    assert figure.axes[0].lines[0].get_ydata()[place] == 7
    assert b"$x^$" in render(figure)


def test_frequencies_are_shown_in_percent():
    assert heights(spectra_figure(pd.DataFrame([[0.25, 0.75]], columns=["a", "b"])).axes[0]) == [25, 75]


def test_exposures_stack_to_one_and_an_empty_sample_stays_empty():
    exposures = pd.DataFrame({"A": [1, 0], "B": [3, 0], "absent": [0, 0]}, ["s", "t"])
    figure = exposures_figure(exposures, groups=pd.Series({"t": "y", "s": "x"}))
    assert heights(figure.axes[0]) == [0.25, 0.75, 0, 0]
    assert [text.get_text() for text in figure.legends[0].texts] == ["B", "A"]


def test_a_large_cohort_gives_a_small_figure():
    exposures = pd.DataFrame(np.random.default_rng(0).random((10_000, 40)))
    image = render(exposures_figure(exposures))
    assert b"24 others" in image
    assert len(image) < 1_500_000


@pytest.mark.parametrize(
    ("kind", "unit", "words"),
    [("CN48", "Segments", {"Both lost", "9+", ">40Mb"}), ("SV32", "Rearrangements", {"Clustered", "Inversion"})],
)
def test_structural_spectra_get_their_usual_plots(kind, unit, words):
    channels = list(CHANNEL_SETS[kind])
    counts = pd.DataFrame([range(len(channels))], ["T"], channels)
    figure = spectra_figure(counts.iloc[:, ::-1])
    assert {text.get_text() for text in (*figure.texts, *figure.axes[0].texts)} >= {unit, *words}
    bars = spectrum_bars(counts.iloc[:, ::-1])
    assert (bars["label"], bars["values"].iloc[0].tolist()) == (unit, list(range(len(channels))))
