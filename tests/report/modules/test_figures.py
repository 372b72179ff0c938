import numpy as np
import pandas as pd
import pytest

from oncofactor.modules.fit import fit_modules
from oncofactor.report.modules.figures import scores_figure, stability_figure
from oncofactor.report.style import render


@pytest.mark.filterwarnings("error:constrained_layout")
def test_long_sample_names_leave_room_for_the_plot():
    names = [f"TCGA-AB-{number:04d}-01A-11R-A00Z-07-long" for number in range(12)]
    result = fit_modules({"rna": pd.DataFrame(np.random.default_rng(0).random((12, 20)), names)}, 2, n_restarts=2)
    assert b"TCGA-AB-0011" in render(scores_figure(result.sample_factors))
    assert b"TCGA-AB-0011" in render(stability_figure(result))


def test_a_hundred_modules_can_be_told_apart():
    scores = pd.DataFrame(np.eye(100)).add_prefix("M")
    assert b">M98<" in render(scores_figure(scores))
