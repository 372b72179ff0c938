import pandas as pd
import pytest

from benchmarks.accuracy import modules as accuracy
from oncofactor.io.tables.writing import write_table
from oncofactor.modules.simulation import simulate_modules


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, study = tmp_path_factory.mktemp("blocks"), simulate_modules(3, missing="rows")
    for name, block in study.blocks.items():
        write_table(block.dropna().rename(columns=lambda name: f"<b>${name}$"), folder / f"{name}.tsv")
    write_table(study.sample_modules.map("kind {}".format).to_frame("kind"), folder / "samples.tsv")
    return folder


@pytest.fixture(scope="module")
def blocks(files):
    return [f"drug={files / 'drug.tsv'}", files / "expression.tsv", files / "mutation.tsv"]


@pytest.fixture(scope="module")
def fit(run, files, blocks):
    return run("modules", "fit", *blocks, "-k", 4, "--annotations", files / "samples.tsv", "--fill")


def test_fit_writes_its_tables_and_report(fit):
    modules = ["M01", "M02", "M03", "M04"]
    assert list(fit.table("sample_factors")) == ["sample", *modules]
    assert list(fit.table("feature_factors")) == ["block", "feature", *modules]
    assert list(fit.table("members"))[:5] == ["module", "block", "feature", "z", "support"]
    assert list(fit.table("sample_members"))[:3] == ["module", "sample", "z"]
    assert sorted(fit.table("modules")["annotations"].str[:12]) == [f"kind: kind {number}" for number in (1, 2, 3, 4)]
    assert fit.table("filled_drug").shape == (45, 131) and fit.table("filled_drug").notna().all(axis=None)
    assert fit.summary["cophenetic"] > 0.95
    assert "<b>$" not in (fit.folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$drug_" in (fit.folder / "figures" / "M01.svg").read_text(encoding="utf-8")


def test_project_takes_some_blocks_and_fills_the_others(run, fit, blocks):
    projected = run("modules", "project", fit.folder / "model.npz", blocks[0], "--fill")
    new, old = (each.table("sample_factors", index_col=0) for each in (projected, fit))
    assert new.corrwith(old).min() > 0.9
    assert projected.table("filled_mutation").shape == (41, 216)
    pd.testing.assert_frame_equal(projected.table("held_out"), fit.table("held_out"))


def test_rank_recommends_one_k(run, blocks):
    ranks = run("modules", "rank", *blocks, "-k", "2..5", "--restarts", 2)
    assert list(ranks.table("ranks"))[:2] == ["k", "cophenetic"]
    assert ranks.summary["k"] == 4 and "Recommended k: 4" in ranks.stderr


def test_fit_needs_no_k_and_takes_batches(run, files, blocks):
    (files / "sites.csv").write_text("id,site\n" + "".join(f"S{number:02d},{number % 2}\n" for number in range(1, 46)))
    fit = run("modules", "fit", *blocks, "--batch", f"{files / 'sites.csv'}:site", "--restarts", 2, "--no-report")
    assert fit.table("modules")["verdict"].tolist() == ["reliable"] * 4
    assert "FILE:COLUMN" in run("modules", "fit", *blocks, "--batch", "site", status=2).stderr


def test_the_papers_procedure_and_a_report_with_no_members(run, blocks):
    options = ["--solver", "mu", "--max-iter", 50, "--equal-weights", "--membership", "zscore", "--restarts", 1]
    paper = run("modules", "fit", *blocks, "-k", 4, *options)
    assert paper.summary["ridge"] == 0 and set(paper.summary["weights"].values()) == {1}
    assert paper.table("members").empty and paper.summary["cophenetic"] is None
    assert "No z across 4 modules can exceed 1.96" in paper.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-k", 99], "from 1 to 45"),
        (["-k", 4, "--scale", "minmax"], "NAME=HOW"),
        (["-k", 4, "--scale", "drugs=ic50"], "scale for 'drugs'"),
        (["-k", 4, "--weight", "drug=nan"], "above 0"),
    ],
)
def test_bad_options_leave_an_earlier_result_untouched(run, fit, blocks, options, message):
    before = fit.summary
    assert message in run("modules", "fit", *blocks, *options, "-o", fit.folder, "--force", status=2).stderr
    assert fit.summary == before


def test_ccle_has_the_papers_modules_and_bounded_factors(run, data):
    files = [data / "ccle" / f"{name}.tsv.gz" for name in accuracy.CCLE]
    fit = run("modules", "fit", *files, "--scale", "drug_ic50=ic50", "-k", 40, "--no-report")
    scores, loadings = fit.table("sample_factors", index_col=0), fit.table("feature_factors", index_col=[0, 1])
    product = scores @ loadings.T
    assert product.max(axis=None) < 3
    assert accuracy.error_over_papers(product) < 1.1
    assert all(accuracy.known_modules(fit.table("members")).values())
    assert fit.summary["cophenetic"] >= 0.93


def test_golub_and_cll(data):
    assert max(accuracy.golub_misplaced(seed=0)) <= 2
    assert min(accuracy.cll_aurocs(seed=0)) >= 0.95
