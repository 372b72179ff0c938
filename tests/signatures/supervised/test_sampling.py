import numpy as np
import pandas as pd
import pytest

from oncofactor import InputError
from oncofactor.io.signatures.catalogues import read_catalogue
from oncofactor.io.signatures.labels import read_labels
from oncofactor.signatures.simulation import simulate_classes
from oncofactor.signatures.supervised.knockouts import choose_knockouts
from oncofactor.signatures.supervised.labelled import label_counts
from oncofactor.signatures.supervised.sampling import assign_folds, default_size, oversample, split_replicates


@pytest.fixture(scope="module")
def screen():
    return simulate_classes({"Control": 8, "A": 12, "B": 8})[:2]


@pytest.fixture(scope="module")
def knockouts(data):
    folder = data / "signatures" / "zou2021"
    return read_catalogue(folder / "sbs96_counts.tsv"), read_labels(folder / "samples.tsv")


def test_labels_are_joined_by_name_and_the_rest_is_counted(screen):
    counts, labels = screen[0].copy(), screen[1].copy()
    counts.iloc[0] = 0
    labels.iloc[1, 0], labels.iloc[2, 0], labels.iloc[3, 0] = "NA", None, " control "
    joined = label_counts(counts, labels.iloc[::-1])
    assert joined.left_out == 3
    assert joined.labels["class"].equals(screen[1]["class"].iloc[3:].astype(str))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda labels: labels.rename(index="{}x".format), "No samples in common"),
        (lambda labels: labels.rename(columns={"class": "kind"}), "no column 'class'.*label_column"),
        (lambda labels: labels.assign(**{"class": "A"}), "two classes"),
        (lambda labels: labels.assign(**{"class": ""}), "nothing in 'class'"),
        (lambda labels: labels.replace("A", "no-call"), "reserve"),
        (lambda labels: pd.concat([labels, labels.head(1).replace("Control", "A")]), "more than once"),
        (lambda labels: labels.rename_axis(labels.index[0]).iloc[1:], "Add a header"),
        (lambda labels: labels.to_numpy(), "DataFrame"),
    ],
)
def test_bad_labels_are_refused(screen, change, message):
    with pytest.raises(InputError, match=message):
        label_counts(screen[0], change(screen[1]))


def test_a_source_column_that_spans_classes_is_not_taken_for_resamples(screen):
    joined = label_counts(screen[0], screen[1].assign(source_sample="parental line"))
    assert joined.labels["source"].is_unique


def test_oversampling_keeps_rows_and_totals(screen):
    joined = label_counts(*screen)
    more = oversample(joined, 50)
    assert set(more.labels["class"].value_counts()) == {50}
    assert more.counts.head(len(joined)).equals(joined.counts)
    np.testing.assert_array_equal(more.counts.sum(axis=1), joined.counts.sum(axis=1)[more.labels["source"]])
    np.testing.assert_allclose(more.sources().counts, joined.counts, atol=25)
    assert (default_size(joined), default_size(oversample(joined, 100))) == (300, 0)


def test_frequencies_are_never_resampled(screen):
    joined = label_counts(screen[0].div(screen[0].sum(axis=1), axis=0), screen[1])
    assert default_size(joined) == 0
    with pytest.raises(InputError, match="frequencies"):
        oversample(joined, 50)


@pytest.mark.parametrize("seed", range(5))
def test_resamples_never_cross_a_split_and_replicates_are_spread(screen, seed):
    rows = oversample(label_counts(*screen, group_column="gene"), 40)
    training, test = split_replicates(rows, seed)
    assert not set(training.labels["source"]) & set(test.labels["source"])
    assert len(training) + len(test) == len(rows)
    labels = rows.labels.assign(fold=assign_folds(rows, 3, seed))
    assert labels.groupby("source")["fold"].nunique().max() == 1
    real = labels.drop_duplicates("source")
    for key in ("group", "class"):
        assert np.ptp(pd.crosstab(real[key], real["fold"]).to_numpy(), axis=1).max() <= 1


def test_splits_are_made_the_papers_way(knockouts):
    _, test = split_replicates(label_counts(*knockouts, group_column="gene"), 1)
    tested = test.labels["group"].value_counts()
    assert tested.pop("ATP2B4") == 2
    assert tested.tolist() == [1] * 9


def test_the_papers_nine_knockouts_are_chosen(knockouts):
    table = choose_knockouts(knockouts[0], knockouts[1]["gene"], "ATP2B4")
    assert " ".join(sorted(table.index[table["chosen"]])) == "EXO1 MLH1 MSH2 MSH6 OGG1 PMS1 PMS2 RNF168 UNG"


def test_a_knockout_is_chosen_for_its_burden_and_not_for_being_small():
    rng = np.random.default_rng(0)
    sizes = {"control": 300, "same": 300, "small": 25, "heavy": 3000}
    genes = pd.Series(np.repeat(list(sizes), 4)).rename(index=str)
    counts = pd.DataFrame(rng.multinomial(genes.map(sizes), rng.dirichlet(np.ones(40))), genes.index).add_prefix("c")
    table = choose_knockouts(counts, genes, "control")
    assert list(table.index[table["chosen"]]) == ["heavy"]
    with pytest.raises(InputError, match="controls are needed"):
        choose_knockouts(counts, genes, "wild type")
