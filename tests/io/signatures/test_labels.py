import pandas as pd
import pytest

from oncofactor import InputError
from oncofactor.io.signatures.labels import read_labels
from oncofactor.signatures.supervised.labelled import label_counts


@pytest.mark.parametrize(
    "text",
    [
        "id\tclass\n001\tA\nNA\tB\n1e5\tA\n",
        '"","Sample","class"\r\n"1","001","A"\r\n"2","NA","B"\r\n"3","1e5","A"\r\n',
        "class;sample\nA;001\nB;NA\nA;1e5\n",
        "sample,A,B\n001,1,0\nNA,0,1\n1e5,1,0\n",
        "\t001\tNA\t1e5\nA\t1.0\t0.0\t1.0\nB\t0.0\t1.0\t0.0\n",
    ],
)
def test_layouts_give_the_same_classes(tmp_path, text):
    (tmp_path / "labels.txt").write_text(text)
    assert read_labels(tmp_path / "labels.txt")["class"].to_dict() == {"001": "A", "NA": "B", "1e5": "A"}


def test_the_authors_one_hot_file(data):
    classes = read_labels(data / "signatures" / "layouts" / "snmf_Y.text")["class"]
    assert classes.value_counts().to_dict() == {"0": 2, "1": 5, "2": 2, "3": 2}


def test_flags_that_overlap_are_not_one_hot(tmp_path):
    (tmp_path / "labels.csv").write_text("sample,A,B\nx,1,1\ny,0,1\nz,0,0\n")
    assert list(read_labels(tmp_path / "labels.csv")) == ["A", "B"]


def test_names_alone_are_refused(tmp_path):
    (tmp_path / "labels.csv").write_text("sample\nx\ny\n")
    with pytest.raises(InputError, match="one column"):
        read_labels(tmp_path / "labels.csv")


def test_the_first_column_names_the_samples_whatever_the_others_are_called(tmp_path):
    (tmp_path / "labels.csv").write_text("id,sample,class\nx,biopsy,A\ny,biopsy,B\n")
    counts = pd.DataFrame({"loss": [1, 2], "gain": [3, 4]}, ["y", "x"])
    for labels in (read_labels(tmp_path / "labels.csv"), pd.read_csv(tmp_path / "labels.csv")):
        assert label_counts(counts, labels).labels["class"].to_dict() == {"x": "A", "y": "B"}
