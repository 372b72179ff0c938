"""What goes into a tumour model, and what must stay out of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.io.models import load_model, save_model
from oncofactor.io.signatures.tumour_cohort import RESERVED_PROJECTS, cohort_files, read_tumour_cohort
from oncofactor.io.tables.reading import read_table
from oncofactor.signatures.tumours.predict import predict_tumours
from oncofactor.signatures.tumours.training import build_tumour_model
from oncofactor.signatures.tumours.views import thin


@pytest.fixture(scope="module")
def cohort(data):
    return read_tumour_cohort(data / "signatures")


def test_the_external_test_stays_out(data, cohort):
    projects = read_table(data / "signatures/wgs/pcawg_samples.tsv", keep=lambda name: name in ("sample", "project"))
    reserved = projects["sample"][projects["project"].isin(RESERVED_PROJECTS)]
    assert len(reserved) == 129
    assert not any(table.index.isin(reserved).any() for table in (cohort.counts, cohort.indels, cohort.samples))
    patients = read_table(data / "tumours/cn/tcga_samples.tsv.gz", keep=lambda name: name in ("patient", "cohort"))
    assert not cohort.samples.index.isin(patients["patient"][patients["cohort"].isin(["BRCA", "STAD"])]).any()
    training = cohort.for_training()
    assert all(table.index.isin(training.samples.index).all() for table in training.structure.values())
    assert cohort.indels.index.isin(cohort.samples.index).all()
    names = [path.name for path in cohort_files(data)]
    assert not [name for name in names if name.startswith(("BRCA", "STAD", "COSMIC", "gene_status"))]


def test_no_patient_with_immunohistochemistry_is_learnt_from(data, cohort):
    samples = read_table(data / "tumours/panel/msk_impact_2017_samples.tsv.gz").set_index("sample")
    learnt = samples.loc[cohort.panels.index]
    assert len(learnt) > 4000
    assert not learnt["patient"].isin(samples["patient"][samples["mmr_ihc"] != ""]).any()
    assert not learnt["msisensor_source"].str.contains("mimsi").any()


def test_donors_in_two_sets_count_once_and_are_held_out_together(cohort):
    samples = cohort.samples
    assert 60 <= samples["repeat"][samples["source"] == "breast"].sum() <= 75
    assert set(samples["source"][samples["tissue"] == "ColoRect"]) == {"PCAWG", "COAD", "TCGA", "colorectal"}
    kept = cohort.for_training(["Breast", "Uterus"])
    assert not kept.samples["source"].isin(["breast", "UCEC"]).any()
    assert not kept.panels["tissue"].isin(["Breast", "Uterus"]).any()
    with pytest.raises(InputError, match="no tissue 'Brest'"):
        cohort.for_training(["Brest"])


def test_a_held_out_tissue_changes_nothing_and_is_called_well(cohort, tmp_path):
    small = cohort.take(np.arange(len(cohort.samples)) % 7 == 0)
    colon = small.samples["tissue"] == "ColoRect"
    spoilt = replace(small, counts=small.counts.mask(colon, 7.0, axis=0))
    for name, each in (("first", small), ("second", spoilt)):
        save_model(build_tumour_model(each, hold_out=["ColoRect"], n_restarts=1).model, tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    truth = cohort.samples["MMRd"][cohort.samples["source"] == "COAD"].dropna()
    found = predict_tumours(cohort.counts.loc[truth.index], load_model(tmp_path / "first"), assay="exome").predictions
    assert (found["status_MMRd"] == truth.map({0: "proficient", 1: "deficient"})).mean() > 0.95


def test_too_few_deficient_tumours_are_refused(cohort):
    with pytest.raises(InputError, match="Hold out fewer"):
        build_tumour_model(cohort, hold_out=["ColoRect", "Uterus", "Liver", "Panc", "Stomach"])


def test_thinning_keeps_the_fraction_and_takes_the_exomes_contexts(cohort):
    genomes = cohort.tumours().take(slice(200))
    exomes = thin(genomes, np.full(200, 0.02), np.ones(200, dtype=bool), np.random.default_rng(0))
    kept = pd.Series(exomes.counts.sum(axis=0) / genomes.counts.sum(axis=0), cohort.counts.columns)
    assert exomes.counts.sum() / genomes.counts.sum() == pytest.approx(0.02, rel=0.03)
    assert kept["C[C>T]G"] > 4 * kept["A[T>C]T"]
