import json
from pathlib import Path

import numpy as np
import pytest

from oncofactor.errors import InputError
from oncofactor.io.output import OutputFolder

RECORD = dict.fromkeys(["finding", "version", "command", "parameters", "inputs", "notes", "seconds"], "")


def write(folder, files, force=False, inputs=()):
    with OutputFolder(folder, force=force) as output:
        output.inputs.add(*inputs)
        for name, text in files.items():
            output.path(name).write_text(text)
        output.commit({**RECORD, "stability": np.float32("nan")})


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("*") if p.is_file()}


def test_force_replaces_a_result_and_nothing_else(tmp_path):
    write(tmp_path, {"a.tsv": "1", "figures/old.svg": "1"})
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="force=True"):
        write(tmp_path, {"a.tsv": "2"})
    write(tmp_path, {"a.tsv": "2"}, force=True)
    found = contents(tmp_path)
    assert json.loads(found.pop("summary.json")) == {**RECORD, "stability": None, "files": ["a.tsv"]}
    assert found == {"a.tsv": "2", "notes.txt": "mine"}


def test_users_files_and_inputs_are_not_overwritten(tmp_path):
    (tmp_path / "a.tsv").write_text("mine")
    with pytest.raises(InputError, match="already has"):
        write(tmp_path, {"a.tsv": "1"})
    with pytest.raises(InputError, match="its own input"):
        write(tmp_path, {"a.tsv": "1"}, force=True, inputs=[tmp_path / "a.tsv"])
    assert contents(tmp_path) == {"a.tsv": "mine"}


def test_a_summary_cannot_name_files_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "keep").write_text("mine")
    (tmp_path / "out/summary.json").write_text(json.dumps({**RECORD, "files": ["../keep"]}))
    write(tmp_path / "out", {"a.tsv": "1"}, force=True)
    assert (tmp_path / "keep").exists()


def test_a_failure_while_moving_puts_the_earlier_result_back(tmp_path, monkeypatch):
    write(tmp_path, {"a.tsv": "1", "b.tsv": "1"})
    before, replace = contents(tmp_path), Path.replace

    def interrupted(source, target):
        if source.parent.name == "files" and target.name == "b.tsv":
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        write(tmp_path, {"a.tsv": "2", "b.tsv": "2"}, force=True)
    assert contents(tmp_path) == before


def test_another_tools_summary_is_left_alone_with_its_files(tmp_path):
    (tmp_path / "summary.json").write_text('{"files": ["thesis.txt"], "version": "2"}')
    (tmp_path / "thesis.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="did not write"):
        write(tmp_path, {"a.tsv": "1"}, force=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("obstacle", ["report.html/mine.txt", "figures"])
def test_something_in_the_way_costs_no_earlier_result(tmp_path, obstacle):
    write(tmp_path, {"a.tsv": "1"})
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="a folder where the result has a file or the reverse"):
        write(tmp_path, {"a.tsv": "2", "report.html": "2", "figures/a.svg": "2"}, force=True)
    assert contents(tmp_path) == before


def test_a_result_that_holds_an_input_is_not_replaced(tmp_path):
    write(tmp_path, {"members.tsv": "1", "model.npz": "1"})
    before = contents(tmp_path)
    with pytest.raises(InputError, match="own input"):
        write(tmp_path, {"pathways.tsv": "2"}, force=True, inputs=[tmp_path / "members.tsv"])
    assert contents(tmp_path) == before


def test_two_runs_cannot_share_a_folder(tmp_path):
    with OutputFolder(tmp_path, force=False), pytest.raises(InputError, match="Another run"):
        write(tmp_path, {"a.tsv": "1"})


def test_an_input_that_changes_before_its_checksum_is_refused(tmp_path):
    (source := tmp_path / "counts.tsv").write_text("old")
    with OutputFolder(tmp_path / "out", force=False) as output:
        output.inputs.add(source)
        source.write_text("corrected")
        with pytest.raises(InputError, match="changed while"):
            output.inputs.checksums()
