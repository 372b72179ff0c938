import hashlib

import pytest

from oncofactor import __version__
from oncofactor.discover import simulate_study
from oncofactor.io import write_simulated_study
from oncofactor.io.tables.writing import write_table
from oncofactor.signatures.channels import mutation_type_table
from oncofactor.signatures.simulation import invent_signatures


@pytest.fixture
def compare(tmp_path):
    write_table(mutation_type_table(invent_signatures(3, seed=0)), path := tmp_path / "signatures.tsv")
    return "signatures", "compare", path, "--reference", path, "--no-report"


def test_version_is_one_line(run):
    assert run("--version", output=False).stdout == f"oncofactor {__version__}\n"


def test_summary_records_how_the_result_was_made(run, compare):
    finished = run(*compare, "--seed", 3)
    summary = finished.summary
    assert (summary["version"], summary["command"]) == (__version__, "signatures compare")
    assert summary["parameters"]["seed"] == 3
    assert summary["inputs"] == {str(compare[2]): hashlib.sha256(compare[2].read_bytes()).hexdigest()}
    assert sorted([*summary["files"], "summary.json"]) == sorted(path.name for path in finished.folder.iterdir())
    assert finished.stderr.endswith(f"{summary['finding']}\nResults: {finished.folder}\n")


def test_quiet_is_silent(run, compare):
    finished = run(*compare, "--quiet")
    assert finished.stdout + finished.stderr == ""


def test_bad_input_leaves_an_earlier_result_and_makes_no_folder(run, compare, tmp_path):
    folder = run(*compare).folder
    before = {path: path.read_bytes() for path in folder.iterdir()}
    compare[2].write_text("not a table")
    refused = run(*compare, "-o", folder, "--force", status=2)
    assert refused.stderr.count("\n") == 1
    assert "signatures.tsv" in refused.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert not run(*compare, "-o", tmp_path / "new", status=2).folder.exists()


def test_pathways_cannot_replace_the_fit_that_they_read(run, tmp_path):
    write_simulated_study(simulate_study(), tmp_path)
    fit = run("modules", "fit", tmp_path / "expression.tsv", "-k", 4, "--restarts", 2, "--no-report").folder
    before = {path: path.read_bytes() for path in fit.iterdir()}
    refused = run("biomarkers", "pathways", fit, "--sets", tmp_path / "pathways.gmt", "-o", fit, "--force", status=2)
    assert "own input" in refused.stderr
    assert {path: path.read_bytes() for path in fit.iterdir()} == before


@pytest.mark.parametrize("option", ["--restarts", "--threads", "--seed"])
def test_an_absurd_whole_number_is_refused(run, compare, option):
    assert option in run("signatures", "extract", compare[2], "-k", 2, option, 10**30, status=2).stderr
