"""The built-in model on made-up tumours. test_builtin.py has real ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncofactor import execution
from oncofactor.errors import InputError
from oncofactor.signatures.channels import SBS96
from oncofactor.signatures.spellings import CN48, ID83, SCARS, SV32
from oncofactor.signatures.tumours.model import builtin_model
from oncofactor.signatures.tumours.predict import predict_tumours
from tests.tumour_examples import calls, indels, table, typical

STRUCTURE = {"CN48": CN48, "SV32": SV32, "scars": SCARS}


@pytest.fixture(scope="module")
def genomes():
    return table(
        quiet=3000 * typical("Prost", HRd=0),
        brca=9000 * typical("Breast", HRd=1),
        msi=80_000 * typical("ColoRect", MMRd=1),
        empty=0 * typical("Prost", HRd=0),
    )


def test_statuses_are_answered_separately_with_reasons(genomes):
    result = predict_tumours(genomes, assay="genome")
    found = result.predictions
    assert found["call"].tolist() == ["none", "HRd", "MMRd", "no-call"]
    assert found["status_MMRd"].tolist() == ["proficient", "proficient", "deficient", "no-call"]
    assert found["status_HRd"].tolist() == ["proficient", "deficient", "no-call", "no-call"]
    assert "MMR deficiency hides" in found.at["msi", "reason"]
    assert "no mutations" in found.at["empty", "reason"]
    np.testing.assert_allclose(result.exposures.sum(axis=1), found["n_mutations"], rtol=1e-4)
    assert "BERd-OGG1" in result.exposures
    assert "status_BERd" not in found


def test_the_evidence_adds_up_to_the_probability(genomes):
    result = predict_tumours(genomes, assay="genome", indels=indels(brca={"5:Del:M:3": 20, "1:Del:C:0": 30}))
    log_odds = result.evidence[["HRd_spectrum", "HRd_burden", "HRd_indels"]].sum(axis=1)
    np.testing.assert_allclose(1 / (1 + np.exp(-log_odds)), result.predictions["p_HRd"])


def test_a_small_exome_rules_out_mmr_deficiency_only():
    found = calls(table(small=65 * typical("Uterus", "exome", MMRd=0)), "exome").iloc[0]
    assert (found["status_MMRd"], found["status_HRd"], found["call"]) == ("proficient", "no-call", "no-call")
    assert 0 < found["p_HRd"] < 1


def test_an_exome_given_as_a_genome_is_not_called_proficient():
    assert calls(table(msi=700 * typical("ColoRect", "exome", MMRd=1)))["status_MMRd"].item() != "proficient"


def test_a_cohort_of_the_wrong_assay_is_noted(genomes, caplog):
    calls(pd.concat([genomes.iloc[:3]] * 4, ignore_index=True), "exome")
    assert "Check `assay`" in caplog.text


def test_an_unknown_process_gets_no_call(genomes):
    strange = genomes.loc[["quiet"]].assign(**{"G[T>A]G": 5000})
    found = calls(strange).iloc[0]
    assert found["status_MMRd"] == found["status_HRd"] == "no-call"
    assert "poor fit" in found["reason"]


def test_pole_is_flagged(genomes):
    found = calls(pd.concat([genomes, table(pole=1e6 * builtin_model().signatures.loc["POLE-1"])]))
    assert found["flags"].tolist() == ["", "", "", "", "POLE"]
    assert "POLE" in found.at["pole", "reason"]


def test_absent_indels_and_zero_indels_are_no_evidence(genomes):
    without = calls(genomes)
    pd.testing.assert_frame_equal(calls(genomes, indels=indels(brca={}, msi={})), without, check_exact=True)
    assert calls(genomes, indels=indels(brca={"1:Del:C:0": 1}, msi={"1:Del:C:0": 1}))["call"].equals(without["call"])


@given(st.integers(0, 300), st.integers(0, 300), st.integers(100, 20_000))
def test_more_typical_indels_never_lower_a_doubtful_tumours_odds(typical_count, others, size):
    spectrum = size * typical("Ovary", HRd=0)
    found = indels(
        fewer={"5:Del:M:3": typical_count, "1:Del:C:0": others + 1},
        more={"5:Del:M:3": typical_count + 1, "1:Del:C:0": others},
    )
    fewer, more = calls(table(fewer=spectrum, more=spectrum), indels=found)["p_HRd"]
    assert more >= fewer


def test_indels_decide_a_doubtful_genome():
    mixed = 3500 * (typical("Breast", HRd=1) + typical("Breast", HRd=0))
    found = indels(scarred={"5:Del:M:3": 150, "1:Del:C:0": 150}, clean={"5:Del:M:3": 10, "1:Del:C:0": 150})
    assert calls({"SBS96": table(scarred=mixed, clean=mixed), "ID83": found})["call"].tolist() == ["HRd", "none"]


def test_a_tumour_scores_the_same_alone_shuffled_and_on_any_threads():
    rng = np.random.default_rng(0)
    spectra = builtin_model().references.to_numpy()[rng.integers(0, 200, 2200)]
    counts = pd.DataFrame(rng.poisson(spectra * 10 ** rng.uniform(0, 5, (2200, 1))), columns=list(SBS96))
    found = pd.DataFrame(rng.poisson(0.3, (2200, 83)), columns=list(ID83))
    assays = pd.Series(rng.choice(["genome", "exome"], 2200))
    counts.iloc[::5] += rng.poisson(300, (440, 1)) * counts.columns.str.contains("C>T")
    more = {
        kind: pd.DataFrame(rng.poisson(3, (2200, len(names))), columns=list(names)) for kind, names in STRUCTURE.items()
    }
    more["scars"] = more["scars"][::2]
    with execution(threads=2):
        batch = predict_tumours({"SBS96": counts, **more}, assay=assays, indels=found)
    for row in (0, 5, 7, 10, 15, 2199):
        own = {kind: each.loc[[row]] for kind, each in more.items() if row in each.index}
        alone = predict_tumours({"SBS96": counts.iloc[[row], ::-1], **own}, assay=assays[row], indels=found.iloc[[row]])
        for name in ("predictions", "exposures", "evidence"):
            pd.testing.assert_frame_equal(getattr(alone, name), getattr(batch, name).iloc[[row]], check_exact=True)


def test_intervals_hold_the_exposures_and_do_not_depend_on_the_batch(genomes):
    ranges = predict_tumours(genomes, assay="genome", intervals=True).intervals.set_index(["sample", "signature"])
    assert (ranges["low"] <= ranges["exposure"]).all() and (ranges["exposure"] <= ranges["high"]).all()
    assert ranges.at[("brca", "HRd"), "low"] > 1000 and ranges.at[("msi", "MMRd (total)"), "low"] > 40_000
    alone = predict_tumours(genomes.loc[["brca"]], assay="genome", intervals=True).intervals
    np.testing.assert_array_equal(alone[["low", "high"]], ranges.loc["brca"][["low", "high"]])


def test_indels_alone_give_calls():
    found = indels(
        scarred={"5:Del:M:3": 150, "1:Del:C:0": 150}, clean={"5:Del:M:3": 5, "1:Del:C:0": 150}, few={"5:Del:M:3": 3}
    )
    assert calls(found)["status_HRd"].tolist() == ["deficient", "proficient", "no-call"]


def test_a_reason_names_only_evidence_that_speaks_for_the_call():
    mixed = 3500 * (typical("Breast", HRd=1) + 2 * typical("Breast", HRd=0))
    scars = pd.DataFrame([[25, 25, 30, 80]], ["scars"], list(SCARS))
    tables = {"SBS96": table(indels=mixed, scars=mixed), "ID83": indels(indels={"5:Del:M:3": 250, "1:Del:C:0": 100})}
    reasons = calls(tables | {"scars": scars})["reason"].str.split("HR ").str[1]
    assert reasons.tolist() == [
        "deficient: 250 of 350 indels are deletions at microhomology.",
        "deficient: a high scar score of 80.",
    ]


def test_min_mutations_raises_the_limit(genomes):
    assert calls(genomes, min_mutations=5000)["call"].tolist() == ["no-call", "HRd", "MMRd", "no-call"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda counts: {"assay": None}, "assay="),
        (lambda counts: {"plain": True}, "`model`"),
        (lambda counts: {"assay": {"quiet": "genome"}}, "No assay is given"),
        (lambda counts: {"counts": counts / 7}, "frequencies"),
        (lambda counts: {"counts": {"DBS78": counts}}, "needs counts of SBS96"),
        (lambda counts: {"indels": indels(stranger={})}, "same names"),
        (lambda counts: {"assay": "panel"}, "regions"),
        (lambda counts: {"counts": {"scars": pd.DataFrame({"loh": [3]})}}, "scar scores"),
        (lambda counts: {"model": "model.npz"}, "not a model"),
    ],
)
def test_bad_input_is_refused(genomes, change, message):
    with pytest.raises(InputError, match=message):
        predict_tumours(**{"counts": genomes, "assay": "genome", **change(genomes)})


def test_a_model_whose_parts_disagree_is_refused():
    model = builtin_model()
    for change in ({"weights": model.weights[1:]}, {"references": -model.references}, {"meanings": model.meanings[1:]}):
        with pytest.raises(ValueError, match="its"):
            replace(model, **change)
