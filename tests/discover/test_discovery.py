from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from oncofactor.discover import discovery
from oncofactor.discover.cancer_types import find_type, module_types, type_membership
from oncofactor.discover.discovery import discover_biomarkers
from oncofactor.discover.evidence import KINDS, judge_correlation, judge_network, overall
from oncofactor.discover.simulation import simulate_study
from oncofactor.discover.sources import CorrelationSource
from oncofactor.errors import InputError
from oncofactor.modules.result import Modules


def quick(seed=0, **changes):
    simulated = simulate_study(seed)
    return simulated, replace(simulated.study, **{"draws": 1000, "modules": {"n_restarts": 3}, **changes})


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_planted_regulator_leads_and_the_hub_is_argued_against(seed):
    simulated, study = quick(seed)
    result = discover_biomarkers(study, seed=seed)
    leader = result.leaders().iloc[0]
    assert leader[["gene", "cancer_type", "rank", "score"]].tolist() == [simulated.regulator, "Lymphoma", 1, 5]
    hub = result.candidates.set_index(["module", "gene"]).loc[leader["module"], simulated.decoy]
    assert (hub["dependency"], hub["knockout"]) == ("against", "inconclusive")
    assert "common-essential" in hub["evidence_against"]
    assert result.pathways.best(1).set_index("query").loc[leader["module"], "pathway"] == "Lymphoma programme"
    prognostic = result.prognostic_modules().iloc[0]
    assert (prognostic["module"], prognostic["own_type"]) == (leader["module"], True)
    assert prognostic["hazard_ratio"] > 2


def test_cohorts_screens_and_knockouts_count_only_for_their_own_cancer_type():
    simulated, study = quick()
    result = discover_biomarkers(replace(study, genes=[simulated.regulator]))
    rows = result.candidates[result.candidates["gene"] == simulated.regulator].set_index("cancer_type")
    assert rows.loc["Melanoma", list(KINDS[1:])].tolist() == ["absent", "absent", "inconclusive", "absent"]
    assert "none of this module's cancer type" in set(result.evidence["finding"])


def test_evidence_that_was_not_supplied_is_absent():
    _, study = quick(cohorts=[], screens=[], knockouts=[], sample_types=None, gene_sets={}, depth=1)
    result = discover_biomarkers(study)
    assert set(result.candidates[list(KINDS[1:])].stack()) == {"absent"}
    assert set(result.evidence.loc[result.evidence["kind"] != "network", "finding"]) == {"not supplied"}
    assert len(result.leaders()) == 4


def test_shuffled_blocks_give_no_leader_and_still_a_report(tmp_path):
    from oncofactor.report.discovery import discovery_report

    _, study = quick()
    blocks = {
        name: block.apply(
            lambda column: column.sample(
                frac=1, random_state=sum(map(ord, column.name)) * 1000 + int(column.sum())
            ).to_numpy()
        )
        for name, block in study.blocks.items()
    }
    result = discover_biomarkers(replace(study, blocks=blocks))
    assert result.leaders().empty
    discovery_report(result).save(tmp_path / "report.html")


def test_mistakes_are_found_before_the_fit(monkeypatch):
    monkeypatch.setattr(discovery, "fit_modules", None)
    _, study = quick()
    (cohort,) = study.cohorts
    numbered = cohort.expression.set_axis([f"{row}_at" for row in range(len(cohort.expression))])
    for changes, message in [
        ({"cohorts": [replace(cohort, cancer_type="Lymfoma")]}, "Patients: .*'Lymphoma'"),
        ({"cohorts": [replace(cohort, survival={"time": "days", "event": "died"})]}, "Patients: .*'days'"),
        ({"cohorts": [replace(cohort, expression=numbered)]}, "probes"),
        ({"sample_types": None}, "cancer_types"),
        ({"sample_types": study.sample_types.rename(index="other {}".format)}, "same sample names"),
        ({"gene_sets": {"S": ["1", "2", "3"]}}, "Entrez"),
        ({"expression_block": "rna"}, "'expression'"),
        ({"depth": 4}, "depth"),
        ({"knockouts": [replace(study.knockouts[0], control=["none"])]}, "Competition assay: "),
    ]:
        with pytest.raises(InputError, match=message):
            discover_biomarkers(replace(study, **changes))


def test_a_type_must_be_enriched_and_a_fair_part_of_the_module():
    samples = [f"S{number}" for number in range(400)]
    spans = {
        "broad": range(60),
        "held": range(6),
        "tiny": range(4),
        "everywhere": range(0, 400, 2),
        "other": range(45, 90),
    }
    membership = pd.DataFrame({name: [row in span for row in range(400)] for name, span in spans.items()}, samples)
    found = module_types(pd.DataFrame({"module": "M01", "sample": samples[:50]}), membership)
    assert found["cancer_type"].tolist() == ["broad", "held"]


def test_verdicts():
    hub = SimpleNamespace(p=0.4, q=1, z=0, depth=1, overlap=40, targets=900, p_overlap=1e-4, p_hub=0.3)
    assert judge_network(hub)[:2] == (
        "against",
        "p = 0.0001 for 40 of 900 targets, but 0.3 once hubs and co-expression count",
    )
    found = SimpleNamespace(**vars(hub) | {"p": 1e-5, "q": 1e-3})
    assert [judge_network(found, calibrated).verdict for calibrated in (True, False)] == ["for", "inconclusive"]
    for r, width, q, verdict in [
        (0.5, 0.1, 0.01, "for"),
        (-0.5, 0.1, 0.01, "against"),
        (0, 0.1, 1, "against"),
        (0, 0.5, 1, "inconclusive"),
    ]:
        row = SimpleNamespace(r=r, r_low=r - width, r_high=r + width, p=q, q=q)
        assert judge_correlation(row, 1).verdict == verdict
    assert [overall(one) for one in (["for", "against"], ["absent", "for", "inconclusive"], [])] == [
        "mixed",
        "for",
        "absent",
    ]


def test_a_study_uses_the_fetched_gene_names(monkeypatch, tmp_path):
    (table := tmp_path / "hgnc.tsv").write_text("symbol\talias_symbol\nTF01\tOTHER\n")
    monkeypatch.setattr("oncofactor.io.knowledge.genes.cached", lambda name: table)
    assert simulate_study().study.names.symbols(["OTHER"]) == ["TF01"]


def test_types_that_differ_in_a_sign_stay_apart():
    study = simulate_study().study
    signs = {"Lymphoma": "ER+/HER2-", "Melanoma": "ER-/HER2+", "Glioma": "ER-/HER2-"}
    membership = type_membership(replace(study, sample_types=study.sample_types.replace(signs)))
    assert membership.sum().to_dict() == dict.fromkeys(["Breast cancer", *signs.values()], 30)
    assert find_type("er-/her2+", membership.columns) == "ER-/HER2+"


def test_a_module_that_is_not_a_programme_gives_no_candidates(monkeypatch):
    verdicts, tables = ["reliable", "artefact", "noise", "baseline"], Modules.tables

    def judged(modules):
        return tables(modules) | {"modules": modules.summary.assign(verdict=verdicts)}

    monkeypatch.setattr(Modules, "tables", judged)
    result = discover_biomarkers(quick(depth=1)[1])
    assert set(result.candidates["module"]) == set(result.module_survival["module"]) == {"M01"}


def test_a_gene_that_only_follows_sample_quality_does_not_go_with_a_module():
    study = simulate_study().study
    (cohort,) = study.cohorts
    quality = np.random.default_rng(0).normal(size=cohort.expression.shape[1])
    cohort = replace(cohort, expression=cohort.expression + quality)
    source = CorrelationSource(cohort, "Lymphoma", study.names, list(cohort.expression.index))
    genes = cohort.expression.index[:30]
    assert cohort.expression.loc[genes].mean().corr(cohort.expression.loc["HUB01"]) > 0.7
    assert abs(source.mean_of(genes).corr(cohort.expression.loc["HUB01"])) < 0.15
