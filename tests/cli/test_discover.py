from dataclasses import replace

from benchmarks.accuracy.networks import ccle_study
from oncofactor.discover.discovery import discover_biomarkers
from oncofactor.discover.simulation import simulate_study
from oncofactor.io.studies.reading import read_study
from oncofactor.io.studies.simulated import write_simulated_study


def test_a_study_file_gives_one_ranked_table_and_a_folder_of_modules(run, tmp_path):
    simulated = simulate_study(5)
    done = run("discover", write_simulated_study(simulated, tmp_path))
    best = done.table("candidates").nlargest(1, "score").iloc[0]
    assert best["gene"] == done.summary["leaders"][best["module"]] == simulated.regulator
    assert (done.folder / f"networks/{best['gene']}_in_{best['module']}.graphml").exists()
    assert str(tmp_path / "competition.tsv") in done.summary["inputs"]
    again = run("biomarkers", "pathways", done.folder, "--sets", tmp_path / "pathways.gmt", "--no-report")
    assert again.table("pathways").equals(done.table("pathways"))


def test_the_worked_example(data, tmp_path):
    study = read_study(ccle_study(tmp_path))
    result = discover_biomarkers(replace(study, depth=1, modules={**study.modules, "n_restarts": 3}))
    module_of = result.module_types.sort_values("q").groupby("cancer_type")["module"].first()
    regulators, pathways = result.regulators.best(3), result.pathways.best(3)
    assert {"MITF", "SOX10"} <= set(regulators.loc[regulators["query"] == module_of["Melanoma"], "regulator"])
    lymphoid = pathways.loc[pathways["query"] == module_of["Lymphoid"], "pathway"]
    assert lymphoid.str.contains("Immune|ALLOGRAFT|BCR|TCR").any()
    tested = result.module_survival.query("own_type and untested == ''")
    assert set(tested["cohort"]) == {"TCGA-DLBC", "GSE10846"}
    lymphoma = result.candidates[result.candidates["module"] == module_of["DLBCL"]].set_index("gene")
    assert "selective for Diffuse Large B-Cell Lymphoma" in lymphoma.loc["BCL6", "evidence_for"]
    assert lymphoma.loc[["COPS5", "SF3B1", "U2AF1"], "evidence_against"].str.contains("common-essential").all()
    assert set(result.candidates.loc[result.candidates["module"] == module_of["Melanoma"], "survival"]) == {"absent"}
