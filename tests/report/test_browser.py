"""Every report in headless Chromium, with names that would be markup or mathematics if they were not kept as text."""

import re
from contextlib import chdir
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import oncofactor
from oncofactor.discover.simulation import simulate_study
from oncofactor.io.studies.simulated import write_simulated_study
from oncofactor.io.tables.writing import write_table
from oncofactor.signatures.channels import mutation_type_table
from oncofactor.signatures.simulation import simulate_classes, simulate_tumours

pytestmark = [pytest.mark.whole_product, pytest.mark.filterwarnings("error:constrained_layout")]

HOSTILE = "</script><x-bad>$\\q$&lt細"
BLOCKS = "expression.tsv mutation.tsv drug_sensitivity.tsv"
LABELLED = "counts.tsv --labels labels.tsv --group-column gene"
PATIENTS = "--expression patient_expression.tsv"
COMMANDS = {
    "fit": f"modules fit {BLOCKS} -k 4 --annotations cell_lines.tsv",
    "rank": f"modules rank {BLOCKS} -k 3..5 --restarts 3",
    "project": "modules project fit/model.npz expression.tsv",
    "subtype": "modules subtype expression.tsv mutation.tsv -k 3 --clinical cell_lines.tsv",
    "outcomes": "modules train expression.tsv --outcome drug_sensitivity.tsv -k 5",
    "predict-outcomes": "modules predict outcomes/model.npz expression.tsv",
    "train": f"signatures train {LABELLED} -k 3",
    "tune": f"signatures tune {LABELLED} -k 3 --restarts 2",
    "evaluate": f"signatures evaluate {LABELLED} -k 3 --splits 2 --restarts 2",
    "predict": "signatures predict counts.tsv --model train/model.npz --intervals",
    "own-tumours": "signatures predict counts.tsv --model train/model.npz --assay exome",
    "tumours": "signatures predict counts.tsv --assay genome",
    "count": "signatures count variants.tsv",
    "extract": "signatures extract counts.tsv -k 2..3 --restarts 3",
    "assign": "signatures assign counts.tsv --reference train/signatures.tsv",
    "compare": "signatures compare extract/signatures.tsv --reference train/signatures.tsv",
    "associate": "signatures associate predict/exposures.tsv --genes status.tsv",
    "groups": "signatures groups predict/exposures.tsv --clinical labels.tsv --by class",
    "pathways": "biomarkers pathways fit --sets pathways.gmt",
    "regulators": "biomarkers regulators fit --network regulons.tsv signalling.tsv --depth 2",
    "correlate": f"biomarkers correlate {PATIENTS} --genes TF01{HOSTILE} --with TF02{HOSTILE}",
    "survival": f"biomarkers survival {PATIENTS} --clinical patient_outcomes.tsv --time months --event died "
    f"--genes TF01{HOSTILE}",
    "competition": "biomarkers knockout competition.tsv",
    "dependency": "biomarkers knockout gene_effects.tsv --models cell_lines.tsv",
    "discover": "discover study.toml",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("reports")
    write_simulated_study(simulate_study(), folder)
    screen = simulate_classes({"Control": 8, "MMRd": 8, "HRd": 8})
    write_table(mutation_type_table(screen.counts), folder / "counts.tsv")
    write_table(screen.labels, folder / "labels.tsv")
    write_table(screen.labels[["gene"]].assign(status="homozygous"), folder / "status.tsv")
    variants = {"sample": screen.labels.index, "chrom": "1", "pos": 100, "ref": "C", "alt": "T", "context": "ACG"}
    write_table(pd.DataFrame(variants), folder / "variants.tsv")
    for path in folder.iterdir():
        suffix = HOSTILE.replace("\\", "\\\\") if path.suffix == ".toml" else HOSTILE
        names = (
            r"\b(?:(?:LINE|GENE|TF|DRUG|PATIENT|KINASE|Clone|Random set )\d+|(?:MMRd|HRd)(?:_gene\d+)?)(?![A-Za-z\d])"
        )
        path.write_text(re.sub(names, lambda name, suffix=suffix: name[0] + suffix, path.read_text()), "utf-8")
    with chdir(folder):
        for name, command in COMMANDS.items():
            run(*command.split(), "-o", name)
    return folder


def test_every_command_with_a_report_is_here():
    from oncofactor.cli import biomarkers, modules, signatures
    from oncofactor.cli.main import PackageGroup

    commands = {name for group in (modules, signatures, biomarkers) for name in PackageGroup(group).list_commands(None)}
    assert commands - {command.split()[1] for command in COMMANDS.values()} == {"depmap", "build"}


@pytest.mark.parametrize("name", COMMANDS)
def test_report_opens_offline_and_names_stay_text(results, visit, name):
    page = visit(results / name / "report.html")
    assert page.locator("x-bad").count() == 0
    assert name == "rank" or name == "tune" or HOSTILE in page.locator("body").inner_text()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator(".table:not(:has(th))").count() == 0
    for figure in (results / name).glob("figures/*.svg"):
        assert not any("x-bad" in element.tag for element in ElementTree.parse(figure).iter())


@pytest.mark.parametrize("name", COMMANDS)
def test_report_opens_with_a_picture_and_explains_every_column(results, visit, name):
    page = visit(results / name / "report.html")
    assert page.locator("main :is(figure, .table)").first.evaluate("part => part.tagName") == "FIGURE"
    assert page.locator('th[title=""]').all_text_contents() == []
    for address in page.evaluate(
        "[...VIEWS].flatMap(([kind, { names }]) => names.slice(0, 1).map(addressOf.bind(0, kind)))"
    ):
        page.evaluate("address => { location.hash = address; }", address)
        page.locator(".view:not([hidden]) .content").wait_for()
        page.wait_for_function("() => document.querySelector('.view:not([hidden]) .content').innerText.trim()")
        assert page.locator('x-bad, .facts [title=""]').count() == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_a_download_equals_the_file_of_that_name(results, visit, name):
    page, compared = visit(results / name / "report.html"), 0
    for button in page.get_by_role("button", name="Download all rows").all():
        with page.expect_download() as started:
            button.click()
        if (file := results / name / started.value.suggested_filename).exists():
            assert Path(started.value.path()).read_bytes() == file.read_bytes(), file.name
            compared += 1
    assert compared


def assert_light(page, path):
    assert path.stat().st_size < 20e6
    assert page.evaluate("document.querySelectorAll('*').length") < 60_000


def test_ten_thousand_tumours(visit, tmp_path):
    counts = simulate_tumours(6, 10_000, mutations=500).counts
    result = oncofactor.signatures.predict_tumours(counts, assay="exome")
    oncofactor.report.tumour_report(result).save(tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert_light(page, tmp_path / "report.html")
    page.get_by_role("searchbox").first.fill(counts.index[-1])
    page.get_by_role("link", name=counts.index[-1]).first.click()
    page.get_by_role("heading", name=counts.index[-1]).wait_for()


def test_a_hundred_modules(visit, tmp_path):
    random = np.random.default_rng(0)
    values = np.kron(np.eye(100), np.ones((5, 8))) * 0.8 + random.random((500, 800)) * 0.2
    block = pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)
    result = oncofactor.modules.fit_modules({"rna": block}, 100, n_restarts=2)
    oncofactor.report.modules_report(result).save(tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert_light(page, tmp_path / "report.html")
    page.get_by_role("searchbox").first.fill("M100")
    page.get_by_role("link", name="M100").first.click()
    page.get_by_role("heading", name="M100").wait_for()
