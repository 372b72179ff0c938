"""What a result gives in Python is what the command gives."""

import json

import pytest
from matplotlib.figure import Figure

from oncofactor import InputError, io, signatures
from oncofactor.errors import option
from oncofactor.notes import logger, muted, noted, speaking_of
from oncofactor.signatures.channels import mutation_type_table


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("screen")
    screen = signatures.simulate_classes({"Control": 8, "<MMRd>": 8})
    io.write_table(mutation_type_table(screen.counts), folder / "counts.tsv")
    io.write_table(screen.labels.iloc[1:], folder / "labels.tsv")
    return folder / "counts.tsv", folder / "labels.tsv"


@pytest.fixture(scope="module")
def result(files):
    return signatures.train_signatures(io.read_catalogue(files[0]), io.read_labels(files[1]), 2, assay="WES")


def test_saving_writes_the_commands_folder(result, files, run, tmp_path):
    command = run("signatures", "train", files[0], "--labels", files[1], "-k", 2, "--assay", "exome")
    summary = json.loads((result.save(tmp_path) / "summary.json").read_text())
    assert summary.keys() == command.summary.keys()
    assert [summary[key] for key in ("files", "notes")] == [command.summary[key] for key in ("files", "notes")]
    assert summary["parameters"]["k"] == 2
    for name in set(summary["files"]) - {"report.html"}:
        assert (tmp_path / name).read_bytes() == (command.folder / name).read_bytes(), name
    with pytest.raises(InputError, match="force=True"):
        result.save(tmp_path)


def test_a_result_shows_its_notes_with_no_logging_set_up(result):
    (note,) = (note for note in result.notes if "label" in note)
    assert note in repr(result)
    for html in (result._repr_html_(), result.report()._repr_html_()):
        assert note[:15] in html
        assert "<MMRd>" not in html


def test_every_figure_has_a_name_and_is_a_matplotlib_figure(result):
    assert all(isinstance(result.plot(name), Figure) for name in result.plots())
    assert result.plot()._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=result.plots()[0]):
        result.plot("nothing")


def test_notes_pass_from_a_reader_through_an_analysis(files):
    log = logger("oncofactor.test")

    @noted
    def step(table, text):
        with speaking_of("Step"):
            log.warning("%s at 100%%", text)
        with muted():
            log.warning("inner")
        log.info("progress", extra={"transient": True})
        return table.copy()

    table = step(step(io.read_labels(files[1]), "first"), "second")
    assert table.attrs["notes"] == ("Warning: Step: first at 100%", "Warning: Step: second at 100%")


def test_python_is_told_its_own_arguments():
    assert [option("--min-size"), option("--assay exome"), option("--augment 0")] == [
        "`min_size`",
        '`assay="exome"`',
        "`augment=0`",
    ]
