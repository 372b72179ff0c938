import dataclasses

import numpy as np
import pandas as pd
import pytest

from oncofactor import InputError, execution, load_model, save_model
from oncofactor.signatures.simulation import invent_signatures, simulate_classes
from oncofactor.signatures.supervised.evaluate import evaluate_signatures
from oncofactor.signatures.supervised.naming import name_signatures
from oncofactor.signatures.supervised.predict import predict_samples
from oncofactor.signatures.supervised.train import train_signatures
from oncofactor.signatures.supervised.tune import choose_k, pareto_front, rank_settings, tune_signatures


@pytest.fixture(scope="module")
def screen():
    return simulate_classes({"Control": 12, "A": 12, "B": 12}, seed=1)


@pytest.fixture(scope="module")
def training(screen):
    return train_signatures(screen.counts, screen.labels, 3, group_column="gene")


def test_signatures_are_named_after_their_classes(screen, training):
    found = training.model.signatures
    assert list(found.index) == ["A", "B", "Control"]
    assert found.corrwith(screen.signatures, axis=1).min() > 0.85
    np.testing.assert_allclose(training.exposures.sum(axis=1), screen.counts.sum(axis=1))


def test_names_never_repeat():
    meanings = pd.DataFrame({"class": ["A", "A", "A-1", "sample", "", "B"], "group": ["", "", "", "", "", "x"]})
    assert name_signatures(meanings) == ["A-2", "A-3", "A-1", "sample-1", "Shared", "B-x"]


def test_order_of_channels_and_thread_count_change_nothing(screen, training):
    with execution(threads=3):
        again = train_signatures(screen.counts.iloc[:, ::-1], screen.labels.iloc[::-1], 3, group_column="gene")
    assert again.model.signatures.equals(training.model.signatures)
    assert again.model.classifier.sharpness == training.model.classifier.sharpness


@pytest.mark.parametrize("plain", [False, True])
def test_a_sample_scores_the_same_alone_in_a_batch_and_after_saving(screen, training, tmp_path, plain):
    save_model(training.model, tmp_path / "model.npz")
    many = pd.concat([screen.counts] * 120, ignore_index=True)
    batch = predict_samples(training.model, many, plain=plain)
    for row in (0, 4200):
        alone = predict_samples(load_model(tmp_path / "model.npz"), many.iloc[[row], ::-1], plain=plain)
        pd.testing.assert_frame_equal(alone.predictions, batch.predictions.iloc[[row]], check_exact=True)
        pd.testing.assert_frame_equal(alone.exposures, batch.exposures.iloc[[row]], check_exact=True)


def test_no_call_has_a_reason_and_leaves_the_others_alone(screen, training):
    rng = np.random.default_rng(0)
    real = screen.counts.iloc[-1]
    foreign = invent_signatures(1, seed=99).iloc[0]
    rows = [real, real * 0, rng.multinomial(8, real / real.sum()), rng.multinomial(2000, foreign)]
    result = predict_samples(training.model, pd.DataFrame(np.array(rows), columns=screen.counts.columns))
    assert result.predictions["call"].tolist() == ["B", "no-call", "no-call", "no-call"]
    reasons = result.predictions["reason"].str.partition(":")[0].tolist()
    assert reasons == ["", "no mutations", "too few mutations", "not explained by the signatures"]
    assert not result.exposures.iloc[1].any()
    np.testing.assert_allclose(result.predictions.filter(regex="^p_").sum(axis=1), 1)


def test_frequencies_need_the_plain_predictor(screen, training):
    frequencies = screen.counts.div(screen.counts.sum(axis=1), axis=0)
    for options in ({}, {"plain": True, "intervals": True}):
        with pytest.raises(InputError, match="frequencies"):
            predict_samples(training.model, frequencies, **options)
    found, expected = (predict_samples(training.model, each, plain=True) for each in (frequencies, screen.counts))
    assert found.predictions["n_mutations"].isna().all()
    np.testing.assert_allclose(found.predictions["p_A"], expected.predictions["p_A"])


def test_a_model_from_frequencies_says_that_it_is_not_calibrated(screen, caplog):
    model = train_signatures(screen.counts.div(screen.counts.sum(axis=1), axis=0), screen.labels, 3).model
    assert model.classifier is None
    assert (predict_samples(model, screen.counts).predictions["call"] == screen.labels["class"]).all()
    assert "not calibrated" in caplog.text


def test_intervals_cover_the_true_exposures(training):
    signatures = training.model.signatures
    truth = np.array([300.0, 200.0, 500.0])
    counts = np.random.default_rng(0).multinomial(1000, truth @ signatures / 1000, 100)
    table = predict_samples(training.model, pd.DataFrame(counts, columns=signatures.columns), intervals=True).intervals
    assert 0.88 < ((table["low"] <= np.tile(truth, 100)) & (np.tile(truth, 100) <= table["high"])).mean() < 0.99


@pytest.mark.parametrize(("mutations", "dispersion"), [(60, 0.0), (3000, 0.3)])
def test_probabilities_are_calibrated_on_new_samples(mutations, dispersion):
    classes = dict.fromkeys(["Control", "A", "B"], 700)
    counts, labels, *_ = simulate_classes(classes, mutations=mutations, effect=0.08, dispersion=dispersion)
    known = np.arange(len(counts)) % 7 == 0
    model = train_signatures(counts[known], labels[known], 3, n_restarts=3).model
    probabilities = predict_samples(model, counts[~known]).predictions.filter(regex="^p_")
    right = probabilities.idxmax(axis=1).str[2:] == labels["class"][~known]
    assert 0.4 < right.mean() < 0.99
    assert probabilities.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.06)


def test_shuffled_labels_give_no_confidence_and_no_accuracy():
    counts, labels, *_ = simulate_classes({"Control": 60, "A": 60}, effect=0.0)
    model = train_signatures(counts[::2], labels[::2], 2, n_restarts=2).model
    assert predict_samples(model, counts[1::2]).predictions[["p_A", "p_Control"]].max(axis=1).mean() < 0.65
    accuracy = evaluate_signatures(counts, labels, 2, n_splits=3, n_restarts=2).accuracy
    assert accuracy["accuracy"].between(0.35, 0.65).all()


def test_unlabelled_subgroups_get_their_own_profiles(screen):
    model = train_signatures(screen.counts, screen.labels["class"].replace("B", "A"), 3, n_restarts=2).model
    assert model.classifier.groups.count("A") >= 2
    assert list(model.signatures.index) == ["A-1", "A-2", "Control"]


def test_any_channels_and_a_class_of_one_will_do(caplog):
    counts, labels, *_ = simulate_classes({"Control": 5, "A": 1}, channels=list("uvwxyz"))
    model = train_signatures(counts, labels, 2).model
    assert (predict_samples(model, counts.iloc[:, ::-1]).predictions["call"] == labels["class"]).all()
    assert "Only one real sample" in caplog.text


@pytest.mark.parametrize(
    "options",
    [{"k": 0}, {"k": 37}, {"k": 2.5}, {"lambda_c": -1}, {"lambda_l2": np.nan}, {"n_restarts": 0}, {"solver": "cd"}],
)
def test_impossible_settings_are_refused(screen, options):
    with pytest.raises(InputError, match="Give"):
        train_signatures(screen.counts, screen.labels, **{"k": 3, **options})


def test_an_inconsistent_model_cannot_be_made(training):
    with pytest.raises(ValueError, match="different signatures"):
        dataclasses.replace(training.model, weights=training.model.weights.iloc[1:])


def test_the_papers_rule():
    rows = [(3, 0.78, 1.0), (5, 0.942, 1.0), (5, 0.95, 0.97), (5, 0.93, 0.99), (6, 0.945, 0.99), (7, 0.964, 0.46)]
    scores = pd.DataFrame(rows, columns=["k", "accuracy", "stability"]).assign(reconstruction_error=1.0)
    assert choose_k(scores)["chosen"].to_dict() == {3: False, 5: True, 6: False, 7: False}
    assert rank_settings(scores).query("k == 5")["pareto"].to_dict() == {1: True, 2: True, 3: False}
    assert pareto_front(np.array([[1, 1], [1, 1], [1, 0]])).tolist() == [True, True, False]


def test_tuning_finds_the_planted_rank():
    counts, labels, *_ = simulate_classes(dict.fromkeys(["Control", "A", "B", "C"], 6), effect=0.5, seed=2)
    tuning = tune_signatures(counts, labels, [2, 4, 6], lambda_c=[0, 0.01], lambda_l2=[0.03], n_restarts=3, augment=90)
    assert tuning.headline()["k"] == 4
    assert (len(tuning.grid), len(tuning.folds), tuning.grid["chosen"].sum()) == (6, 18, 1)
    with pytest.raises(InputError, match="2 restarts"):
        tune_signatures(counts, labels, [2], n_restarts=1)


def test_a_group_unlike_the_rest_of_its_class_fails_only_when_held_out_whole(screen):
    labels = pd.DataFrame({"class": screen.labels["class"].replace("B", "A"), "gene": screen.labels["class"]})
    result = evaluate_signatures(screen.counts, labels, group_column="gene", n_splits=2, n_restarts=2, augment=60)
    scores = result.accuracy.query("method == 'default'").set_index("held_out")
    assert scores["accuracy"].to_dict() == pytest.approx({"replicates": 1, "groups": 0}, abs=0.05)
    assert (scores["low"] < scores["high"]).all()
    np.testing.assert_allclose(result.group_confusion.select_dtypes("number").sum(axis=1), 1)
    assert result.splits.query("method == 'nmf'")["accuracy"].mean() == pytest.approx(result.accuracy["accuracy"][2])


def test_one_odd_training_sample_does_not_open_the_door(screen):
    odd, foreign = np.rint(2000 * invent_signatures(2, seed=98).to_numpy())
    counts = screen.counts.astype(float)
    counts.iloc[-1] = odd
    model = train_signatures(counts, screen.labels, 3, n_restarts=2).model
    assert model.classifier.min_cosine == 0.75
    assert predict_samples(model, pd.DataFrame([foreign], columns=counts.columns)).predictions["call"][0] == "no-call"
