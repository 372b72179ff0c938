"""A spoilt sample gets the right call or none, and a flag."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncofactor.signatures.assay import correct_signatures
from oncofactor.signatures.tumours.artefacts import source_spectra
from oncofactor.signatures.tumours.model import builtin_model
from tests.tumour_examples import calls, indels, table, typical


def source(name, assay="genome"):
    return correct_signatures(source_spectra(), assay).loc[name]


def test_the_reverse_of_a_germline_mutation_keeps_its_neighbours():
    spectra = source_spectra()
    assert spectra.at["Germline-2", "A[T>C]G"] == pytest.approx(spectra.at["Germline-1", "A[C>T]G"])
    assert spectra.at["Germline-2", "G[T>G]T"] == pytest.approx(spectra.at["Germline-1", "A[C>A]C"])
    np.testing.assert_allclose(spectra.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("name", "flag", "states"),
    [
        ("Formalin", "FFPE", ["deficient", "proficient"]),
        ("CpG", "CpG", ["deficient", "proficient"]),
        ("Oxidation", "oxidation", ["deficient", "proficient"]),
        ("Germline-1", "germline", ["no-call", "no-call"]),
    ],
)
def test_genomes_are_called_from_what_an_artefact_leaves(name, flag, states):
    added = 30_000 * source(name)
    found = calls(table(brca=8000 * typical("Breast", HRd=1) + added, quiet=3000 * typical("Prost", HRd=0) + added))
    assert found["flags"].tolist() == [flag] * 2
    assert found["status_HRd"].tolist() == states
    assert "deficient" not in set(found["status_MMRd"])


@given(st.sampled_from(list(source_spectra().index)), st.floats(0, 4))
def test_no_amount_of_an_artefact_reverses_mmr_status(name, power):
    added = 10**power * source(name, "exome")
    stable, unstable = (size * typical("ColoRect", "exome", MMRd=state) for size, state in ((140, 0), (1200, 1)))
    found = calls(table(stable=stable + added, unstable=unstable + added), "exome")["status_MMRd"]
    assert found["stable"] != "deficient" and found["unstable"] != "proficient"


def test_a_temozolomide_hypermutator_is_not_cleared():
    found = calls(table(treated=60 * typical("CNS", "exome", MMRd=0) + 2000 * source("Temozolomide", "exome")), "exome")
    assert found[["flags", "status_MMRd"]].to_numpy().tolist() == [["temozolomide", "no-call"]]


def test_the_wrong_assay_gets_no_call():
    exome, genome = 150 * typical("Ovary", "exome", HRd=1), 6000 * typical("Prost", HRd=0)
    found = calls(table(exome=exome, genome=genome), {"exome": "genome", "genome": "exome"})
    assert found["flags"].tolist() == ["assay"] * 2
    assert (found[["status_MMRd", "status_HRd"]] == "no-call").all(axis=None)


def test_damage_that_shares_a_peak_with_pole_is_not_pole():
    damaged = 60 * typical("SoftTissue", "exome", MMRd=0)
    damaged["G[C>A]T"] += 300
    assert "POLE" not in calls(table(damaged=damaged), "exome")["flags"].item()


def test_a_pole_tumour_needs_indels_to_be_mmr_deficient():
    pole = correct_signatures(builtin_model().signatures, "exome").loc["POLE-1"]
    both = 5000 * pole + 7000 * typical("Uterus", "exome", MMRd=1)
    found = calls(table(alone=both, slipped=both), "exome", indels=indels(slipped={"1:Del:T:5": 400}))
    assert found["flags"].tolist() == ["POLE"] * 2
    assert found["status_MMRd"].tolist() == ["no-call", "deficient"]


def test_inherited_variants_hide_nothing_in_a_genome_too_quiet_for_a_deficiency():
    mixture = 0.3 * typical("Breast", HRd=0, MMRd=0) + 0.7 * source("Germline-1")
    found = calls(table(quiet=3000 * mixture, usual=30_000 * mixture))
    assert found["flags"].tolist() == ["germline"] * 2
    assert found["status_HRd"].tolist() == found["status_MMRd"].tolist() == ["proficient", "no-call"]


@pytest.mark.parametrize("seed", range(3))
def test_a_dominant_process_does_not_clear_the_deficient_tumour_beneath_it(seed):
    apobec, rng = builtin_model().signatures.loc[["APOBEC-1"]], np.random.default_rng(seed)
    added = correct_signatures(apobec, "exome").iloc[0] * rng.uniform(1500, 4000)
    exomes = table(**{str(state): added + 400 * typical("Uterus", "exome", MMRd=state) for state in (0, 1)})
    stable, unstable = calls(exomes * 0 + rng.poisson(exomes), "exome")["status_MMRd"]
    assert stable == "proficient" and unstable != "proficient"
    genomes = table(**{str(state): 20_000 * apobec.iloc[0] + 8000 * typical("Breast", HRd=state) for state in (0, 1)})
    assert (calls(genomes)["status_HRd"] == "proficient").tolist() == [True, False]


def test_inherited_indels_alone_make_no_call():
    inherited = {"1:Del:T:5": 200, "1:Ins:T:5": 220, "1:Del:C:0": 150, "2:Del:R:0": 250, "3:Del:M:2": 30}
    unstable = {"1:Del:T:5": 200, "1:Ins:T:5": 40, "1:Del:C:0": 20}
    found = calls({"ID83": indels(inherited=inherited, unstable=unstable)}, "exome")
    assert found["call"].tolist() == ["no-call", "MMRd"]


def test_a_little_of_another_process_does_not_clear_an_hr_deficient_exome():
    others = correct_signatures(builtin_model().backgrounds, "exome")
    found = calls((100 * others + 110 * typical("Breast", "exome", HRd=1)).round(), "exome")
    assert "proficient" not in set(found["status_HRd"])
    assert "another process may hide it" in " ".join(found["reason"])


@given(st.floats(0, 5))
def test_no_number_of_false_indels_clears_an_hr_deficient_genome(power):
    own = {"5:Del:M:2": 250, "1:Del:C:0": 200 + round(10**power)}
    found = calls(table(brca=8000 * typical("Breast", HRd=1)), indels=indels(brca=own)).iloc[0]
    assert found["status_HRd"] != "proficient"
    if power > 3.5:
        assert (found["status_HRd"], found["flags"]) == ("deficient", "indels")


@given(st.integers(1, 2000))
def test_no_number_of_false_slips_makes_a_stable_exome_unstable(number):
    exomes = table(stable=120 * typical("ColoRect", "exome", MMRd=0), unstable=900 * typical("Uterus", "exome", MMRd=1))
    found = calls(exomes, "exome", indels=indels(stable={"1:Del:T:5": number}, unstable={"1:Del:T:5": number}))
    assert (found["status_MMRd"] == "deficient").tolist() == [False, True]
