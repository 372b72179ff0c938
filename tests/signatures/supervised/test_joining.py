import numpy as np
import pandas as pd
import pytest

from oncofactor import InputError, io, load_model
from oncofactor.signatures.channels import DBS78, ID83, mutation_type_table
from oncofactor.signatures.simulation import simulate_classes
from oncofactor.signatures.supervised.joining import join_catalogues
from oncofactor.signatures.supervised.labelled import label_counts
from oncofactor.signatures.supervised.predict import predict_samples
from oncofactor.signatures.supervised.train import train_signatures

CLASSES = {"Control": 8, "A": 8, "B": 8}


@pytest.fixture(scope="module")
def kinds():
    """Only the indels tell the classes apart."""
    substitutions = simulate_classes(CLASSES, effect=0.0)
    doublets = simulate_classes(CLASSES, channels=DBS78, effect=0.0, mutations=2).counts
    indels = simulate_classes(CLASSES, channels=ID83, effect=0.7, mutations=200).counts
    return [substitutions.counts, doublets, indels], substitutions.labels


@pytest.fixture(scope="module")
def model(kinds):
    return train_signatures(*kinds, 3, n_restarts=2, augment=40).model


def test_order_and_division_of_the_tables_change_nothing(kinds):
    substitutions, doublets, indels = kinds[0]
    expected = pd.concat(kinds[0], axis=1).astype(float)
    for tables in (
        {"b": indels.iloc[::-1], "a": substitutions, "c": doublets},
        [substitutions[:5], substitutions[5:], doublets[doublets.any(axis=1)], indels.T],
        [pd.concat([substitutions, indels], axis=1), doublets, indels],
    ):
        joined = join_catalogues(tables)
        pd.testing.assert_frame_equal(joined.counts.loc[expected.index], expected, check_names=False)
        assert (joined.lacking == "").all()


def test_a_sample_with_no_indel_counts_is_not_one_with_no_indels(kinds, model):
    (substitutions, doublets, indels), labels = kinds
    tables = [substitutions, doublets, indels.iloc[1:]]
    assert label_counts(tables, labels).left_out == 1
    table = predict_samples(model, tables).predictions
    assert table["call"].tolist() == ["no-call", *labels["class"].iloc[1:]]
    assert "ID83" in table["reason"].iloc[0]


def test_tables_that_cannot_be_joined_are_refused(kinds, model):
    substitutions, _, indels = kinds[0]
    for tables, message in [
        ([substitutions, substitutions], "Give each sample once"),
        ([substitutions, indels.rename(lambda name: name + "_indels")], "No samples in common"),
        (np.ones((2, 2)), "no catalogue"),
    ]:
        with pytest.raises(InputError, match=message):
            join_catalogues(tables)
    with pytest.raises(InputError, match="needs counts of DBS78"):
        predict_samples(model, [substitutions, indels])


def test_the_commands_join_standard_and_other_channels(run, kinds, tmp_path):
    (substitutions, doublets, indels), labels = kinds
    files = [tmp_path / f"{name}.tsv" for name in ("substitutions", "doublets", "indels")]
    tables = substitutions, doublets.set_axis(range(78), axis=1).add_prefix("pair "), indels.add_prefix("own ")
    for table, file in zip(tables, files, strict=True):
        mutation_type_table(table).to_csv(file, sep="\t", index=False)
    labels.to_csv(tmp_path / "labels.csv")
    quick = "-k", 3, "--restarts", 2, "--augment", 40, "--no-report"
    model = run("signatures", "train", *files, "--labels", tmp_path / "labels.csv", *quick).folder / "model.npz"
    prediction = predict_samples(load_model(model), io.read_mutations(files[::-1]))
    assert prediction.predictions["call"].to_dict() == labels["class"].to_dict()
    assert prediction.report().unexplained() == []
