import numpy as np
import pandas as pd
import pytest

from oncofactor.signatures.simulation import invent_signatures
from oncofactor.signatures.supervised.labelled import label_counts
from oncofactor.signatures.supervised.predict import predict_samples
from oncofactor.signatures.supervised.profiles import find_background
from oncofactor.signatures.supervised.train import train_signatures
from oncofactor.solvers.supervised.fit import Settings, fit_supervised, shares
from oncofactor.solvers.supervised.stability import STABLE, fit_stably


def screen(seed, added, size=8):
    """Samples with 300 background mutations, and for each class so many from a signature of its own."""
    signatures, rng = invent_signatures(4, seed=seed), np.random.default_rng(seed)
    means = [300 * signatures.iloc[0] + count * signatures.iloc[row] for row, count in added.values()]
    counts = pd.DataFrame(rng.poisson(np.repeat(means, size, axis=0)), columns=signatures.columns).rename("S{}".format)
    return counts, pd.Series(np.repeat(list(added), size), counts.index)


@pytest.mark.parametrize("seed", range(3))
def test_a_new_process_on_top_of_the_background_is_not_called_a_control(seed):
    counts, classes = screen(seed, {"x": (0, 0), "A": (1, 400), "B": (2, 400), "new": (3, 200)})
    known = classes != "new"
    model = train_signatures(counts[known], classes[known], 3, n_restarts=2, augment=40).model
    assert model.classes[model.classifier.background] == "x"
    table = predict_samples(model, counts).predictions
    assert (table["call"] == classes.where(known, "no-call")).all()
    assert table[~known].filter(regex="^p_").max(axis=None) < 0.5
    np.testing.assert_allclose(table.filter(regex="^p_").sum(axis=1), 1)


def test_equal_burdens_show_no_background_unless_one_is_named():
    counts, classes = screen(0, {"A": (1, 400), "B": (2, 400)})
    assert find_background(label_counts(counts, classes)) is None
    assert find_background(label_counts(counts, classes.replace("B", "Untreated"))) == 1


def test_supervision_gives_way_when_it_unsettles_the_restarts():
    rng = np.random.default_rng(0)
    signatures = invent_signatures(4, seed=0).to_numpy()
    profiles = shares(rng.poisson(3000 * rng.dirichlet([0.3] * 4, 200) @ signatures))
    targets, settings = np.eye(12)[rng.integers(12, size=200)], Settings(4, restarts=6)
    assert fit_supervised(profiles, targets, settings, 0).stabilities.mean() < STABLE
    fit, used = fit_stably(profiles, targets, settings, 0, adapt=True)
    assert fit.stabilities.mean() >= STABLE
    assert used.lambda_c < settings.lambda_c
