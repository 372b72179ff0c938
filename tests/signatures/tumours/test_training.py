"""What goes into a tumour model, and what must stay out of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.io.models import load_model, save_model
from oncofactor.io.signatures.tumour_cohort import cohort_files, read_tumour_cohort
from oncofactor.io.tables.reading import read_table
from oncofactor.signatures.tumours.cohort import RESERVED_PROJECTS
from oncofactor.signatures.tumours.predict import predict_tumours
from oncofactor.signatures.tumours.training import build_tumour_model, thin


@pytest.fixture(scope="module")
def cohort(data):
    return read_tumour_cohort(data / "signatures")


def test_the_external_test_stays_out(data, cohort):
    projects = read_table(data / "signatures/wgs/pcawg_samples.tsv", keep=lambda name: name in ("sample", "project"))
    reserved = projects["sample"][projects["project"].isin(RESERVED_PROJECTS)]
    assert len(reserved) == 129
    assert not any(table.index.isin(reserved).any() for table in (cohort.counts, cohort.indels, cohort.samples))
    assert set(cohort.samples["source"]) == {"PCAWG", "breast", "COAD", "UCEC"}
    assert cohort.indels.index.isin(cohort.samples.index).all()
    names = [path.name for path in cohort_files(data)]
    assert not [name for name in names if name.startswith(("BRCA", "STAD", "COSMIC", "gene_status"))]


def test_donors_in_two_sets_count_once_and_are_held_out_together(cohort):
    samples = cohort.samples
    assert 60 <= samples["repeat"][samples["source"] == "breast"].sum() <= 75
    assert set(samples["source"][samples["tissue"] == "ColoRect"]) == {"PCAWG", "COAD"}
    assert set(samples["source"][samples["tissue"] == "Uterus"]) == {"PCAWG", "UCEC"}
    assert set(cohort.for_training(["Breast", "Uterus"]).samples["source"]) == {"PCAWG", "COAD"}
    with pytest.raises(InputError, match="no tissue 'Brest'"):
        cohort.for_training(["Brest"])


def test_a_held_out_tissue_changes_nothing_and_is_called_well(cohort, tmp_path):
    small = replace(cohort, counts=cohort.counts[::7], samples=cohort.samples[::7])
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
        build_tumour_model(cohort, hold_out=["ColoRect", "Uterus", "Liver", "Panc"])


def test_thinning_keeps_the_fraction_and_takes_the_exomes_contexts(cohort):
    genomes = cohort.tumours().take(slice(200))
    exomes = thin(genomes, np.full(200, 0.02), np.ones(200, dtype=bool), np.random.default_rng(0))
    kept = pd.Series(exomes.counts.sum(axis=0) / genomes.counts.sum(axis=0), cohort.counts.columns)
    assert exomes.counts.sum() / genomes.counts.sum() == pytest.approx(0.02, rel=0.03)
    assert kept["C[C>T]G"] > 4 * kept["A[T>C]T"]
