"""A run gives the same tables wherever it runs and however it is interrupted, and never half a result."""

import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oncofactor.io.checkpoints import CheckpointFolder
from oncofactor.io.tables.writing import write_table
from oncofactor.runtime.runner import execution, run_fits
from oncofactor.signatures.channels import mutation_type_table
from oncofactor.signatures.simulation import simulate_classes

pytestmark = [pytest.mark.whole_product, pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")]

# Each fit is slowed and each is saved, so that a signal arrives in the middle of the run on any machine.
SLOWED = """
import signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
from oncofactor.cli.main import main
from oncofactor.io import checkpoints
checkpoints.LONG_RUN_SECONDS = 0
save = checkpoints.CheckpointFolder.save
checkpoints.CheckpointFolder.save = lambda *arguments: (save(*arguments), time.sleep(0.5))
main()
"""


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    random = np.random.default_rng(0)
    scores = random.random((150, 4)) ** 4
    samples = pd.Index([f"s{row}" for row in range(150)], name="sample")
    dense = scores @ random.random((4, 3000)) ** 4 + random.random((150, 3000)) / 5
    dense[random.random(dense.shape) < 0.02] = np.nan
    write_table(pd.DataFrame(dense, samples).add_prefix("g").iloc[10:], folder / "rna.tsv")
    write_table(pd.DataFrame(random.random((150, 500)) < 0.02, samples, dtype=int).add_prefix("m"), folder / "dna.tsv")
    knockouts = simulate_classes({"Control": 8, "MMRd": 8, "HRd": 8}, seed=0)
    write_table(mutation_type_table(knockouts.counts), folder / "counts.tsv")
    write_table(knockouts.labels.rename_axis("sample"), folder / "labels.tsv")
    blocks, labelled = (
        [folder / "rna.tsv", folder / "dna.tsv"],
        [folder / "counts.tsv", "--labels", folder / "labels.tsv"],
    )
    jobs = {
        "fit": ["modules", "fit", *blocks, "-k", "4", "--restarts", "12"],
        "rank": ["modules", "rank", *blocks, "-k", "3..5", "--restarts", "3"],
        "tune": ["signatures", "tune", *labelled, "-k", "3..4", "--restarts", "2"],
        "extract": ["signatures", "extract", folder / "counts.tsv", "-k", "2..4", "--restarts", "4"],
    }
    return {name: [*map(str, job), "--no-report"] for name, job in jobs.items()}


def tables(folder):
    assert (folder / "summary.json").exists()
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix in (".tsv", ".npz")}


@pytest.fixture(scope="module")
def expected(jobs, run):
    return {name: tables(run(*job, "--threads", 1).folder) for name, job in jobs.items()}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@contextmanager
def start_cluster(folder):
    """A scheduler and two worker processes on loopback."""
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack, (folder / "log").open("w") as log:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            process = subprocess.Popen([*command, "--dashboard-address", "127.0.0.1:0"], stderr=log, cwd=folder)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        address = wait_until(lambda: re.search(r"Scheduler at: +(\S+)", (folder / "log").read_text()))[1]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield address, [*workers, scheduler], client


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


def test_threads_change_nothing(jobs, expected, run):
    for name, job in jobs.items():
        assert tables(run(*job, "--threads", 2).folder) == expected[name], name


def test_a_cluster_changes_nothing(jobs, expected, run, cluster):
    address, _, client = cluster
    for name, job in jobs.items():
        before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert tables(run(*job, "--scheduler", address).folder) == expected[name], name
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > before + 2


def test_each_worker_gets_the_data_once(cluster):
    def copy_used(data, task):
        import os
        import time
        import uuid

        time.sleep(0.1)
        return os.getpid(), data.setdefault("copy", {}).setdefault(os.getpid(), uuid.uuid4().hex)

    with execution(scheduler=cluster[0]):
        used = run_fits(copy_used, {"values": np.zeros(100_000)}, range(30), returns=tuple, label="fits")
    assert len(set(used)) == len({worker for worker, _ in used})


def test_a_killed_worker_changes_nothing(jobs, expected, cluster, tmp_path):
    address, workers, client = cluster
    command = [sys.executable, "-m", "oncofactor", *jobs["tune"], "--scheduler", address, "-o", tmp_path]
    with subprocess.Popen(command) as process:
        wait_until(lambda: all(client.processing().values()))
        workers[0].kill()
        assert process.wait(120) == 0
    assert tables(tmp_path) == expected["tune"]


def test_a_lost_scheduler_is_one_line(jobs, tmp_path):
    with start_cluster(tmp_path) as (address, (*_, scheduler), client):
        command = [sys.executable, "-m", "oncofactor", *jobs["tune"], "--scheduler", address, "--quiet", "-o", "out"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as process:
            wait_until(lambda: all(client.processing().values()))
            client.close()
            scheduler.kill()
            assert process.wait(120) == 1
            assert re.fullmatch(r"Error: The Dask scheduler at \S+ was lost[^\n]*\n", process.stderr.read())


def test_fits_of_an_input_that_was_then_corrected_are_not_taken_up(jobs, run, tmp_path, monkeypatch):
    path = tmp_path / "rna.tsv"
    path.write_bytes(Path(jobs["fit"][2]).read_bytes())
    job, save = ["modules", "fit", path, "-k", 3, "--no-report", "-o", tmp_path / "out"], CheckpointFolder.save

    def correct_save_and_stop(*arguments):
        path.write_text(path.read_text().replace("\t0.1", "\t0.9"))
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("oncofactor.io.checkpoints.LONG_RUN_SECONDS", 0)
        patch.setattr(CheckpointFolder, "save", correct_save_and_stop)
        run(*job, status=130)
    assert "other inputs" in run(*job, status=2).stderr


@pytest.mark.parametrize(("how", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_stopped_run_goes_on_and_takes_no_other_input(jobs, expected, run, tmp_path, how, status):
    with subprocess.Popen([sys.executable, "-c", SLOWED, *jobs["fit"], "-o", tmp_path]) as process:
        wait_until(lambda: len(list(tmp_path.rglob("*.npz"))) >= 3)
        process.send_signal(getattr(signal, how))
        assert process.wait(60) == status
    assert [path.name for path in tmp_path.iterdir()] == [".unfinished"]
    assert "other inputs" in run(*jobs["fit"], "--seed", 1, "-o", tmp_path, status=2).stderr
    assert re.search(r"Going on from \d+ of", run(*jobs["fit"], "-o", tmp_path).stderr)
    assert tables(tmp_path) == expected["fit"]
    assert not (tmp_path / ".unfinished").exists()


def test_a_failed_write_leaves_the_earlier_result(jobs, expected, run):
    import resource

    folder = run(*jobs["fit"]).folder
    finished = subprocess.run(
        [sys.executable, "-m", "oncofactor", *jobs["fit"], "--seed", "1", "--force", "-o", folder],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)),
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 1
    assert "Nothing was finished" in finished.stderr
    assert "Traceback" not in finished.stderr
    assert tables(folder) == expected["fit"]
