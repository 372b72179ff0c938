"""The commands on the reference data, against published values."""

import pandas as pd
import pytest

from benchmarks.accuracy.supervised import paper_exposures
from benchmarks.patients import simulate_assay


@pytest.fixture
def survival(run, data):
    def survival(expression, clinical, time, event, *options, **expected):
        files = ["--expression", data / "dlbcl" / expression, "--clinical", data / "dlbcl" / (clinical or expression)]
        return run("biomarkers", "survival", *files, "--time", time, "--event", event, *options, **expected)

    return survival


def test_maxstat_example(survival):
    result = survival("alizadeh2000_maxstat.tsv", None, "time", "cens", "--genes", "MGE", "--cut", "best")
    row = result.table("survival").iloc[0]
    assert row.index[:7].tolist() == ["gene", "cut", "n_low", "n_high", "hazard_ratio", "p", "q"]
    assert (round(row["statistic"], 4), round(row["cut"], 7)) == (3.1772, 0.1860526)
    assert row["p"] == pytest.approx(0.0102, abs=0.002)
    assert "Number at risk" in (result.folder / "figures/survival_MGE.svg").read_text(encoding="utf-8")


def test_reddy_log_rank(survival):
    options = ("--genes", "MYC,BCL2,BCL6", "--covariates", "ipi,cell_of_origin")
    result = survival("reddy2017_survival_myc_bcl2_bcl6.tsv", None, "os_years", "os_event", *options)
    assert result.table("survival", index_col=0)["p"].to_dict() == pytest.approx(
        {"MYC": 0.0222, "BCL2": 0.0200, "BCL6": 0.736}, rel=0.003
    )
    assert len(result.table("cox")) == 3 * 4


def test_tcga_cops5(survival):
    result = survival(
        "tcga_dlbc_expression.tsv.gz", "tcga_dlbc_survival.tsv", "OS.time", "OS", "--genes", "COPS5", "--no-report"
    )
    assert round(result.table("survival")["p"].item(), 3) == 0.649
    assert (result.summary["n_patients"], result.summary["n_events"]) == (47, 9)


def test_probes_and_a_subgroup(survival, data):
    arguments = (
        "gse10846_expression_3833_probes.tsv.gz",
        "gse10846_survival.tsv",
        "os_years",
        "os_event",
        "--genes",
        "LMO2",
    )
    assert "--probes" in survival(*arguments, status=2).stderr
    probes = data / "dlbcl/gpl570_probe_to_gene.tsv.gz"
    result = survival(*arguments, "--probes", probes, "--where", "treatment=CHOP", "--no-report")
    assert (result.summary["n_patients"], result.summary["n_events"]) == (181, 105)
    assert result.table("survival")["hazard_ratio"].item() < 0.7


def test_a_series_matrix_is_its_own_clinical_table(run, tmp_path):
    numbers = range(12)
    rows = {
        "!Sample_geo_accession": [f"GSM{n}" for n in numbers],
        "!Sample_characteristics_ch1": [f"os months: {n + 1}; status: {'Dead' if n % 4 else 'Alive'}" for n in numbers],
        "!series_matrix_table_begin": [],
        "ID_REF": [f"GSM{n}" for n in numbers],
        "$<b>x$": [str(-n) for n in numbers],
        "!series_matrix_table_end": [],
    }
    (path := tmp_path / "series.txt").write_text(
        "".join("\t".join([name, *cells]) + "\n" for name, cells in rows.items())
    )
    result = run("biomarkers", "survival", "--expression", path, "--time", "os months", "--event", "status")
    assert result.table("survival")["p"].item() < 0.01
    assert "<b>x" not in (result.folder / "report.html").read_text(encoding="utf-8")


def test_tcga_correlations(run, data):
    files = [
        "--expression",
        data / "dlbcl/tcga_dlbc_expression.tsv.gz",
        "--clinical",
        data / "dlbcl/tcga_dlbc_survival.tsv",
    ]
    genes = ["--genes", "COPS5,MYC,BCL2", "--with", "TP53,BCL6,STAT3,MYC"]
    result = run("biomarkers", "correlate", *files, *genes, "--where", "in_toil_recompute=1")
    r = result.table("correlations").set_index(["method", "gene", "partner"])["r"].round(2)
    pairs = [("COPS5", "MYC"), ("COPS5", "TP53"), ("COPS5", "BCL6"), ("COPS5", "STAT3"), ("MYC", "TP53")]
    assert r["pearson"][pairs].tolist() == [0.08, -0.14, 0.07, -0.23, 0.28]
    assert r["spearman"][pairs].tolist() == [0.02, -0.01, 0.07, -0.20, 0.31]


def test_normal_liver_is_left_out_of_a_series(run, data):
    series, probes = (
        data / "dlbcl/geo_layout" / name
        for name in ("GSE14520-GPL571_series_matrix.txt.gz", "GPL97_first1000.annot.gz")
    )
    result = run(
        "biomarkers", "correlate", "--expression", series, "--probes", probes, "--genes", "RPL35", "--with", "RPL28"
    )
    assert result.summary["n_patients"] == 22


def test_competition_assay(run, tmp_path):
    assay = simulate_assay({"NT": 0, "$sgCOPS5$": -0.15}, lines=4)
    assay.to_csv(tmp_path / "assay.csv", sep=";", decimal=",", index=False)
    table = run("biomarkers", "knockout", tmp_path / "assay.csv").table("knockout")
    assert table["effect"].tolist() == pytest.approx([-0.15] * 4, abs=0.02)


@pytest.mark.parametrize("options", [(), ("--lineage", "DLBCL", "--genes", "BCL6,SF3B1,U2AF1")])
def test_depmap_dependencies(run, data, options):
    table = run("biomarkers", "knockout", data / "ccle/depmap_24Q4", *options).table("dependencies", index_col=0)
    assert table["call"][["BCL6", "SF3B1", "U2AF1"]].tolist() == ["selective", "common-essential", "common-essential"]
    assert "DLBCL" in table.loc["BCL6", "selective_for"]
    assert table.loc["BCL6", ["n_lineage", "lineage_effect", "other_effect"]].tolist() == pytest.approx(
        [19, -0.86, -0.11], abs=0.006
    )


def test_dependency_summary(run, data):
    result = run("biomarkers", "knockout", data / "ccle/crispr_gene_summary.tsv.gz", "--genes", "COPS5,BCL6")
    assert result.table("dependencies", index_col=0)["call"].to_dict() == {
        "COPS5": "common-essential",
        "BCL6": "undetermined",
    }


def test_association_in_tcga(run, data, tmp_path):
    exposures = paper_exposures(["COAD", "STAD", "UCEC"])
    exposures.to_csv(tmp_path / "exposures.tsv", sep="\t")
    pd.DataFrame({"call": "MMRd", "p_MMRd": 0.5}, exposures.index).to_csv(tmp_path / "predictions.tsv", sep="\t")
    tcga = data / "signatures/tcga"
    arguments = [
        "signatures",
        "associate",
        tmp_path / "exposures.tsv",
        "--genes",
        tcga / "gene_status.tsv.gz",
        "--signatures",
        "MMRd",
    ]
    result = run(*arguments, "--predictions", tmp_path / "predictions.tsv", "--pathways", tcga / "gene_pathways.tsv")
    table = result.table("associations").set_index("gene")
    assert table.index[0] == "MLH1"
    assert table.loc[["MSH2", "MSH6"], ["n_mutated", "n_mutated_alone"]].to_numpy().tolist() == [[28, 9], [32, 6]]
    assert "Probability" in (result.folder / "figures/association_MMRd.svg").read_text(encoding="utf-8")
    assert run(*arguments, "--alternative", "less", "--no-report").summary["genes"]["MMRd"][0] == "TP53"
