import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.io.models import load_model, save_model
from oncofactor.modules.encoding import most_variable
from oncofactor.modules.fit import fit_modules
from oncofactor.modules.project import project_samples
from oncofactor.modules.scaling import scale_blocks


def log_normalised(counts):
    totals = counts.sum(axis=1)
    return np.log2(counts.div(totals, axis=0) * totals.median() + 1)


def scaled(table, how=None):
    return scale_blocks({"a": table}, how and {"a": how}).scaled.blocks["a"].values


def test_counts_are_scaled_as_their_normalised_logs(counts):
    np.testing.assert_allclose(scaled(counts), scaled(log_normalised(counts)), atol=1e-4)
    tpm = counts.div(counts.sum(axis=1), axis=0) * 1e6
    np.testing.assert_allclose(scaled(tpm), scaled(np.log2(tpm + 1)), atol=1e-4)


def test_a_normalised_panel_is_only_logged(expression):
    panel = (2 ** expression()).assign(huge=np.random.default_rng(0).lognormal(13, 1, 80))
    assert scale_blocks({"a": panel}).scalings["a"].units.name == "log"


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.normal(25, 4, (40, 80)),  # Log intensities
        lambda random: (100 * random.beta(0.3, 1, (40, 80))).round(),  # Percent methylation
        lambda random: 286 - random.gamma(2, 25, (40, 80)),  # Area under a curve
        lambda random: random.poisson(0.2, (40, 80)),  # Mutations in each gene
    ],
)
def test_other_large_or_whole_numbers_are_left_alone(draw):
    table = pd.DataFrame(draw(np.random.default_rng(0)))
    assert scale_blocks({"a": table}).scalings["a"].units.offset is None


def test_the_top_features_of_counts_are_those_of_their_logs_and_keep_whole_libraries(counts):
    kept, logs = most_variable(counts, 30), log_normalised(counts)
    pd.testing.assert_frame_equal(kept, counts[most_variable(logs, 30).columns])
    np.testing.assert_allclose(scaled(kept), scaled(logs[kept.columns]), atol=1e-4)


@pytest.mark.parametrize("top", [120, 60])
def test_a_stored_model_places_counts_of_any_depth(counts, top, tmp_path):
    fit = fit_modules({"rna": most_variable(counts, top)}, 4, n_restarts=1)
    save_model(fit.model, tmp_path / "model.npz")
    placed = project_samples(load_model(tmp_path / "model.npz"), {"rna": 7 * counts.iloc[[3]]})
    np.testing.assert_allclose(placed.sample_factors, fit.sample_factors.iloc[[3]], atol=1e-3)


def test_counts_are_filled_in_at_their_samples_depth(counts):
    hidden = np.eye(80, 120, dtype=bool)
    filled = fit_modules({"rna": counts.mask(hidden)}, 4, n_restarts=1).filled("rna").to_numpy()
    np.testing.assert_array_equal(filled[~hidden], counts.to_numpy()[~hidden])
    assert np.std(np.log2(filled[hidden] / counts.to_numpy()[hidden])) < 0.8


def test_linear_ic50s_are_logged_unless_they_crowd_at_a_top_dose():
    logs = pd.DataFrame(np.random.default_rng(0).normal(2, 2, (60, 20)))
    np.testing.assert_allclose(scaled(np.exp(logs), "ic50"), scaled(logs, "ic50"), atol=1e-3)
    capped = np.exp(logs).clip(upper=8)
    np.testing.assert_array_equal(scaled(capped, "ic50"), scaled(capped, "linear-ic50"))
    np.testing.assert_allclose(scaled(capped, "log-ic50"), scaled(np.log(capped), "ic50"), atol=1e-3)


def test_a_drug_response_is_known_by_its_file_or_its_reader(expression):
    table = expression()
    table.attrs["source"] = "screens/auc.tsv"
    with pytest.raises(InputError, match="low means sensitive"):
        scale_blocks({"drugs": table})
    table.attrs["low_is_sensitive"] = True
    assert scale_blocks({"drugs": table}).scalings["drugs"].method == "ic50"
