from dataclasses import replace

import pytest

from oncofactor.biomarkers import analyse_survival, correlate_genes
from oncofactor.discover import discover_biomarkers, simulate_study

SIMULATED = simulate_study()


@pytest.fixture(scope="module")
def result():
    return discover_biomarkers(replace(SIMULATED.study, draws=500, modules={"n_restarts": 3}))


def test_the_leading_gene_has_every_plot_and_its_module_a_survival_curve(result):
    gene, module = result.leaders().iloc[0][["gene", "module"]]
    sources = (
        "correlation_Patients",
        "survival_Patients",
        "dependency_Screen",
        "knockout_Competition_assay",
        "network",
    )
    page = result.report()
    for name in (*(f"{source}_{gene}" for source in sources), f"survival_Patients_{module}"):
        assert any(gene in text.get_text() or module in text.get_text() for text in page.plot(name).axes[0].texts)


def test_every_column_of_every_biomarker_page_is_explained(result):
    (cohort,) = SIMULATED.study.cohorts
    clinical = cohort.clinical.assign(age=range(len(cohort.clinical)))
    genes = cohort.expression.index[:10]
    results = [result, result.pathways, result.regulators, *(one.result for one in result.sources if one.result)]
    results.append(analyse_survival(cohort.expression, clinical, genes=genes, covariates="age", **cohort.survival))
    results.append(correlate_genes(cohort.expression, genes[:2], genes[2:]))
    assert {type(one).__name__: one.report().unexplained() for one in results if one.report().unexplained()} == {}
