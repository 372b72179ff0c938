import numpy as np
import pandas as pd
import pytest

from oncofactor.io import read_catalogue, read_labels
from oncofactor.signatures.channels import ID83, SBS96, channel_families
from oncofactor.signatures.simulation import invent_signatures
from oncofactor.signatures.supervised.labelled import label_counts
from oncofactor.signatures.supervised.likelihood import measure_misfit
from oncofactor.signatures.supervised.predict import predict_samples
from oncofactor.signatures.supervised.profiles import find_background, typical_profiles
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


@pytest.mark.parametrize("seed", range(3))
def test_shrinking_brings_a_small_group_nearer_its_spectrum_and_keeps_its_own_peak(seed):
    signatures, rng = invent_signatures(2, seed=seed).to_numpy(), np.random.default_rng(seed)
    peak = signatures.sum(axis=0).argmin()
    truths = np.array([signatures[0], signatures.mean(axis=0), [0.7, 0.22] @ signatures + 0.08 * np.eye(96)[peak]])
    counts = pd.DataFrame(rng.multinomial([20_000, 20_000, 400], truths), columns=SBS96).rename("S{}".format)
    data = label_counts(counts, pd.Series(["A", "B", "C"], counts.index))
    found = typical_profiles(data, signatures, None)
    own = shares(counts)[2]
    assert np.abs(found.profiles[2] - truths[2]).sum() < 0.75 * np.abs(own - truths[2]).sum()
    assert found.profiles[2, peak] == pytest.approx(own[peak], rel=0.35)


def test_a_known_process_is_called_at_doses_that_training_never_had():
    counts, classes = screen(0, {"x": (0, 0), "A": (1, 400), "B": (2, 400)})
    model = train_signatures(counts, classes, 3, n_restarts=2, augment=40).model
    others, doses = screen(0, {"weak": (1, 130), "strong": (1, 4000)})
    assert (predict_samples(model, others).predictions["call"] == "A").groupby(doses).mean().min() > 0.8


@pytest.mark.parametrize("channels", [6, 96, 1536])
@pytest.mark.parametrize("mutations", [50, 500, 5000])
def test_counting_noise_seldom_passes_for_a_new_process(channels, mutations):
    rng = np.random.default_rng(0)
    spectra = rng.dirichlet(np.ones(channels), 500)
    misfit = measure_misfit(rng.multinomial(mutations, spectra).astype(float), spectra, np.arange(channels) % 6)
    assert (misfit.signs > misfit.chance).mean(axis=0).max() <= 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_faint_new_process_with_no_peak_is_not_taken_for_a_known_one(seed):
    rng, channels = np.random.default_rng(seed), pd.Index(SBS96)
    deaminated, slipped = channels.str.contains("C>T"), channels.str.contains("C>T|T>C")
    means = {"Control": 3 + 0 * slipped, "known": 3 + 30 * slipped, "new": 3 + 5 * deaminated}
    classes = pd.Series(np.repeat(list(means), 10)).rename("S{}".format)
    counts = pd.DataFrame(rng.poisson([means[name] for name in classes]), classes.index, channels)
    model = train_signatures(counts[:20], classes[:20], 2, n_restarts=2, augment=40).model
    right = predict_samples(model, counts).predictions["call"] == classes.replace("new", "no-call")
    assert right.groupby(classes).mean().min() >= 0.8


def test_the_families_are_the_substitutions_with_cpg_apart_and_each_other_set():
    sizes = np.bincount(channel_families([*SBS96, *ID83, "mine", "yours"]))
    assert sorted(sizes) == [2, 4, 12, *[16] * 5, 83]


@pytest.mark.parametrize("gene", ["UNG", "PMS1", "OGG1"])
def test_a_real_knockout_of_an_unseen_gene_gets_no_wrong_call(data, gene):
    counts = read_catalogue(data / "signatures/zou2021/sbs96_counts.tsv")
    labels = read_labels(data / "signatures/zou2021/samples.tsv")
    model = train_signatures(counts, labels[labels["gene"] != gene], 5, group_column="gene", n_restarts=3).model
    unseen = labels[labels["gene"] == gene]
    calls = predict_samples(model, counts.loc[unseen.index]).predictions["call"]
    assert set(calls) <= {"no-call", *unseen["class"]}
