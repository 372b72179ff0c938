import importlib
import inspect

import numpy as np
import pandas as pd
import pytest

import oncofactor
from oncofactor.io.signatures.catalogues import read_catalogue, read_signatures
from oncofactor.io.signatures.labels import read_labels
from oncofactor.signatures.simulation import simulate_classes
from oncofactor.solvers.matching import match_components


@pytest.fixture(scope="module")
def zou(data):
    return data / "signatures" / "zou2021"


@pytest.fixture(scope="module")
def knockout_model(run, zou):
    inputs = zou / "sbs96_counts.tsv", "--labels", zou / "samples.tsv", "--group-column", "gene"
    return run("signatures", "train", *inputs, "-k", 5, "--no-report").folder / "model.npz"


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("screen")
    counts, labels, *_ = simulate_classes({"Control": 8, "<b>$x$": 8, "_缺陷": 8})
    counts.T.rename_axis("MutationType").to_csv(folder / "counts.tsv", sep="\t")
    labels.to_csv(folder / "labels.csv")
    return folder / "counts.tsv", "--labels", folder / "labels.csv", "--group-column", "gene"


def predict(run, model, *arguments, **options):
    return run("signatures", "predict", *arguments, "--model", model, "--no-report", **options)


def test_the_papers_model_is_reproduced_and_beaten(run, zou):
    inputs = zou / "paper_train_sbs96.tsv.gz", "--labels", zou / "paper_train_labels.tsv"
    trained = run("signatures", "train", *inputs, "--group-column", "gene", "-k", 5, "--no-report")
    assert trained.summary["stability"] >= 0.99
    assert trained.summary["n_profiles"] == 1200
    assert trained.summary["signatures"] == ["BERd-OGG1", "BERd-UNG", "Control", "HRd", "MMRd"]
    ours, published = map(read_signatures, (trained.folder / "signatures.tsv", zou / "paper_model/snmf_signatures.tsv"))
    assert match_components(ours.to_numpy(), published.to_numpy()).cosines.min() >= 0.95
    truth = read_labels(zou / "paper_test_labels.tsv")["class"]
    for options, least in ((["--plain"], 0.970), ([], 0.975)):
        calls = predict(run, trained.folder / "model.npz", zou / "paper_test_sbs96.tsv.gz", *options)
        assert (calls.table("predictions", index_col=0)["call"] == truth).mean() >= least


def test_left_out_knockouts_are_controls(run, zou, knockout_model):
    calls = predict(run, knockout_model, zou / "sbs96_counts.tsv").table("predictions", index_col=0)["call"]
    calls = calls[read_labels(zou / "samples.tsv")["class"] == ""]
    assert (calls == "Control").sum() >= 115
    assert (~calls.isin(["Control", "no-call"])).sum() <= 4


def test_stable_tumours_are_not_called_deficient(data, knockout_model):
    tcga = data / "signatures" / "tcga"
    counts = pd.concat([read_catalogue(tcga / f"{cohort}_sbs96.tsv.gz") for cohort in ("COAD", "UCEC")])
    stable = read_labels(tcga / "independent_truth_COAD_UCEC.tsv").query("msi_status == 'MSS'").index
    result = oncofactor.signatures.predict_samples(oncofactor.load_model(knockout_model), counts.loc[stable])
    assert (result.predictions["call"] == "MMRd").mean() <= 0.1


def test_every_layout_of_one_catalogue_gets_the_same_calls(run, data, knockout_model):
    files = "sigprofiler_21BRCA.SBS96.all sigprofiler_21BRCA.SBS1536.all deconstructsigs_21BRCA.csv signal_21BRCA.tsv"
    first, *others = (predict(run, knockout_model, data / "signatures/layouts" / name) for name in files.split())
    assert (first.table("predictions")["reason"] == "no mutations").sum() == 2
    for other in others:
        assert other.table("predictions").equals(first.table("predictions"))


def test_the_authors_own_files_train_and_predict(run, data):
    frequencies, one_hot = (data / "signatures" / "layouts" / f"snmf_{name}.text" for name in "XY")
    model = run("signatures", "train", frequencies, "--labels", one_hot, "-k", 5, "--no-report").folder / "model.npz"
    assert "--plain" in predict(run, model, frequencies, status=2).stderr
    calls = predict(run, model, frequencies, "--plain").table("predictions", dtype=str)["call"]
    assert calls.tolist() == read_labels(one_hot)["class"].tolist()


def test_tuning_and_predicting_keep_names_as_text(run, screen):
    grid = "-k", "2,3", "--lambda-c", "0,0.1", "--lambda-l2", "0.03", "--restarts", 2, "--augment", 30
    tuned = run("signatures", "tune", *screen, *grid)
    assert {path.stem for path in (tuned.folder / "figures").iterdir()} >= {"tuning", "pareto", "profiles"}
    called = run("signatures", "predict", screen[0], "--model", tuned.folder / "model.npz", "--intervals")
    assert called.table("predictions")["call"].tolist() == read_labels(screen[2])["class"].tolist()
    assert list(called.table("exposure_intervals")) == ["sample", "signature", "exposure", "low", "high"]
    for result in (tuned, called):
        assert "<b>$x$" not in (result.folder / "report.html").read_text("utf-8")


def test_evaluation_is_the_same_on_two_threads(run, screen):
    options = "-k", 3, "--splits", 2, "--restarts", 2, "--augment", 30, "--clone-column", "gene"
    one = run("signatures", "evaluate", *screen, *options, "--threads", 1)
    two = run("signatures", "evaluate", *screen, *options, "--threads", 2, "--no-report")
    assert one.table("accuracy").equals(two.table("accuracy"))
    assert list(one.summary["accuracy_by_held_out"]) == ["replicates", "clones", "groups"]
    assert (one.folder / "figures" / "confusion_groups.svg").exists()


@pytest.mark.parametrize(
    ("edit", "k", "message"),
    [
        (lambda table: table.replace(0, -1), 3, "-1"),
        (lambda table: table.astype(object).replace(0, "few"), 3, "few"),
        (lambda table: table.add_prefix("other "), 3, "No samples in common"),
        (lambda table: table.iloc[1:], 3, "A[C>A]A"),
        (lambda table: table, 25, "from 1 to 24"),
    ],
)
def test_bad_input_leaves_an_earlier_result_alone(run, screen, tmp_path, edit, k, message):
    quick = *screen[1:], "--augment", 0, "--restarts", 1, "--no-report", "--force", "-o", tmp_path / "out"
    assert run("signatures", "train", screen[0], *quick, "-k", 3).summary["stability"] is None
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    edit(pd.read_csv(screen[0], sep="\t", index_col=0)).to_csv(tmp_path / "bad.tsv", sep="\t")
    assert message in run("signatures", "train", tmp_path / "bad.tsv", *quick, "-k", k, status=2).stderr
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_damaged_model_is_refused(run, zou, knockout_model, tmp_path):
    (tmp_path / "model.npz").write_bytes(knockout_model.read_bytes()[:3000])
    assert "damaged" in predict(run, tmp_path / "model.npz", zou / "sbs96_counts.tsv", status=2).stderr


@pytest.mark.parametrize("name", ["train", "tune", "evaluate"])
def test_commands_have_the_librarys_defaults(screen, name):
    command = importlib.import_module(f"oncofactor.cli.signatures.{name}").command
    options = command.make_context(name, [*map(str, screen[:3]), "-k", "3", "-o", "out"]).params
    for parameter in inspect.signature(getattr(oncofactor.signatures, f"{name}_signatures")).parameters.values():
        if parameter.default is not parameter.empty and parameter.name != "k":
            assert np.array_equal(options[parameter.name], parameter.default), parameter.name
