from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncofactor.discover.simulation import simulate_study
from oncofactor.errors import InputError
from oncofactor.io.studies import reading as studies
from oncofactor.io.studies.reading import read_study
from oncofactor.io.studies.simulated import write_simulated_study


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_simulated_study(simulate_study(), tmp_path_factory.mktemp("study"))


def changed(original, old, new, encoding="utf-8"):
    assert old in original.read_text()
    (path := original.with_name("changed.toml")).write_bytes(original.read_text().replace(old, new).encode(encoding))
    return path


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_names_every_input(original, encoding):
    files = []
    study = read_study(changed(original, "\n", "\r\n", encoding), files.append)
    assert (study.k, study.cohorts[0].survival) == (4, {"time": "months", "event": "died"})
    assert set(files) == {*original.parent.glob("*.tsv"), original.with_name("pathways.gmt")}


def test_cancer_types_from_a_block(original):
    types = simulate_study().study.sample_types
    pd.get_dummies(types["lineage"], dtype=int).to_csv(original.with_name("types.csv"))
    path = changed(original, 'file = "cell_lines.tsv"\ncolumns = "lineage"', 'block = "type"')
    path.write_text(path.read_text().replace("[blocks]", '[blocks]\ntype = "types.csv"'))
    assert read_study(path).sample_types["type"].to_dict() == types["lineage"].to_dict()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("k = 4", "k = 4.5", "'k' must be a whole number"),
        ('cancer_type = "Lymphoma"', "", "needs 'cancer_type'"),
        ("k = 4", "k = four", "not valid TOML.*line 10"),
        ("[[cohorts]]", "[cohorts]", r"\[\[cohorts\]\] in double brackets"),
        ("[[cohorts]]", "[[cohort]]", "Did you mean 'cohorts'"),
        ('event = "died"', 'evnet = "died"', r"\[\[cohorts\]\] number 1.*'event'"),
        ('event = "died"', "", "needs all of"),
        ('columns = "lineage"', "", "either 'file' and 'columns'"),
        ("competition.tsv", "lost.tsv", r"lost\.tsv does not exist"),
        ("mutation.tsv", "lost.tsv", r"lost\.tsv does not exist"),
        ("mutation.tsv", "C:\\Users\\me.tsv", "in place of"),
        ("[[screens]]", '[[screens]]\nname = "Screen"\neffects = "x"\n[[screens]]', "one name"),
    ],
)
def test_mistakes_are_named_before_any_table_is_read(original, monkeypatch, old, new, message):
    monkeypatch.setattr(studies, "read_blocks", None)
    with pytest.raises(InputError, match=rf"changed\.toml: .*{message}"):
        read_study(changed(original, old, new))


@given(
    st.integers(0, 40),
    st.sampled_from(["", "1", "[]", "{}", "[[1]]", "true", '"."', '"~nobody/x"', '"\\u0000"', "{a=[]}"]),
)
def test_any_value_is_read_or_refused(original, line, value):
    lines = [text for text in original.read_text().splitlines() if " = " in text]
    old = lines[line % len(lines)]
    with suppress(InputError):
        assert read_study(changed(original, old, f"{old.partition(' = ')[0]} = {value}" if value else "")).blocks


def test_the_number_of_modules_may_be_left_to_the_fit(original):
    assert read_study(changed(original, "[modules]\nk = 4", "")).k is None
