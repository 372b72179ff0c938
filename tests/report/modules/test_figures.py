import numpy as np
import pandas as pd
import pytest

from oncofactor.modules.fit import fit_modules
from oncofactor.modules.project import project_samples
from oncofactor.modules.rank import rank_modules
from oncofactor.modules.simulation import simulate_modules
from oncofactor.report.modules.figures import scores_drawing


def test_long_sample_names_are_shown():
    names = [f"TCGA-AB-{number:04d}-01A-11R-A00Z-07-long" for number in range(12)]
    assert b"TCGA-AB-0011" in scores_drawing(pd.DataFrame(np.eye(12, 2), names)).svg()


def test_a_hundred_modules_can_be_told_apart():
    assert b">M99<" in scores_drawing(pd.DataFrame(np.eye(100)).add_prefix("M")).svg()


@pytest.mark.parametrize("n_restarts", [1, 2])
def test_every_column_is_explained_and_every_figure_is_drawn(n_restarts, tmp_path):
    study = simulate_modules(0)
    known = study.sample_modules.to_frame("kind").assign(time=np.arange(45.0) + 1, event=np.arange(45) % 2)
    fit = fit_modules(study.blocks, 5, annotations=known, n_restarts=n_restarts)
    results = [fit, project_samples(fit.model, study.blocks, annotations=known)]
    for result in results + [rank_modules(study.blocks, [3, 4], n_restarts=1)] * (n_restarts == 1):
        page = result.report()
        page.save(tmp_path / "report.html")
        assert page.unexplained() == []
        assert all((tmp_path / "figures" / f"{name}.svg").stat().st_size for name in page.plots())
