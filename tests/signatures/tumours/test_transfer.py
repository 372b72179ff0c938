"""A model from the knockouts, applied with the tumour backgrounds."""

import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.io.signatures.catalogues import read_catalogue
from oncofactor.io.signatures.labels import read_labels
from oncofactor.signatures.assay import correct_signatures
from oncofactor.signatures.channels import ID83
from oncofactor.signatures.simulation import simulate_classes
from oncofactor.signatures.supervised.predict import predict_samples
from oncofactor.signatures.supervised.train import train_signatures
from oncofactor.signatures.tumours.model import builtin_model
from oncofactor.signatures.tumours.predict import predict_tumours


@pytest.fixture(scope="module")
def knockouts(data):
    folder = data / "signatures/zou2021"
    return read_catalogue(folder / "sbs96_counts.tsv"), read_labels(folder / "samples.tsv")


@pytest.fixture(scope="module")
def model(knockouts):
    return train_signatures(*knockouts, 5, group_column="gene", n_restarts=3).model


@pytest.fixture(scope="module")
def exomes(data):
    return pd.concat(read_catalogue(data / f"signatures/tcga/{name}_sbs96.tsv.gz") for name in ("COAD", "UCEC"))


def test_msi_is_found_and_stable_tumours_are_left_alone(data, model, exomes):
    truth = read_labels(data / "signatures/tcga/independent_truth_COAD_UCEC.tsv")["msi_status"]
    calls = predict_tumours(exomes, model, assay="exome").predictions["call"][truth.index]
    assert (calls[truth == "MSI-H"] == "MMRd").mean() >= 0.9
    assert (~calls[truth == "MSS"].isin(["MMRd", "no-call"])).mean() >= 0.97


def test_more_knockouts_get_the_models_own_calls(data, model):
    more = read_catalogue(data / "signatures/zou2021/paper_test_sbs96.tsv.gz")[::20]
    found = predict_tumours(more, model, assay="genome").predictions
    assert not found["backgrounds"].any()
    assert found["call"].tolist() == predict_samples(model, more).predictions["call"].tolist()


def test_tumour_genomes_are_not_taken_for_knockouts(data, model):
    labels = read_labels(data / "signatures/wgs/breast560_samples.tsv")["hrd_label"]
    controls = read_catalogue(data / "signatures/wgs/breast560_sbs96.tsv.gz").loc[labels.index[labels == "Control"]]
    found = predict_tumours(controls, model, assay="genome").predictions
    assert found["backgrounds"].all()
    assert (found["call"] == "Control").mean() > 0.95
    assert found.filter(like="p_").sum(axis=1).tolist() == pytest.approx([1] * len(found))


def test_a_sample_scores_the_same_alone(model, knockouts, exomes):
    mixed = pd.concat([knockouts[0][:3], exomes[:3]])
    assays = pd.Series(["genome"] * 3 + ["exome"] * 3, mixed.index)
    batch = predict_tumours(mixed, model, assay=assays, intervals=True)
    for sample in mixed.index[[0, -1]]:
        alone = predict_tumours(mixed.loc[[sample]], model, assay=assays)
        pd.testing.assert_frame_equal(alone.predictions, batch.predictions.loc[[sample]], check_exact=True)


def test_a_control_class_with_another_name_must_be_named(knockouts, exomes, caplog):
    counts, labels = knockouts
    model = train_signatures(counts, labels.replace({"class": {"Control": "A"}}), 5, n_restarts=1).model
    unnamed, named = (predict_tumours(exomes[:40], model, assay="exome", control=name) for name in (None, "A"))
    assert "`control`" in caplog.text
    assert unnamed.predictions["call"].equals(named.predictions["call"].replace("A", "no-call"))
    assert (named.predictions["call"] == "A").sum() > 20
    with pytest.raises(InputError, match="no class 'B'"):
        predict_tumours(exomes, model, assay="exome", control="B")


def test_a_model_of_other_channels_takes_no_assay():
    counts, labels, *_ = simulate_classes({"Control": 6, "A": 6}, channels=ID83)
    model = train_signatures(counts, labels, 2, n_restarts=1).model
    assert predict_tumours({"ID83": counts}, model).predictions["call"].tolist() == labels["class"].tolist()
    with pytest.raises(InputError, match="SBS96"):
        predict_tumours(counts, model, assay="exome")


def test_spoilt_unstable_exomes_are_not_called_controls(data, model, exomes):
    truth = read_labels(data / "signatures/tcga/independent_truth_COAD_UCEC.tsv")["msi_status"]
    unstable = exomes.loc[truth.index[truth == "MSI-H"]]
    added = (1000 * correct_signatures(builtin_model().signatures, "exome")).round()
    panels = unstable * 0 + np.random.default_rng(0).binomial(unstable.astype(int), 0.031)
    for spoilt, most in ((unstable + added.loc["Formalin"], 3), (unstable + added.loc["APOBEC-1"], 5), (panels, 25)):
        assert (predict_tumours(spoilt, model, assay="exome").predictions["call"] == "Control").sum() <= most
