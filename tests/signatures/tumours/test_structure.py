"""HR status from copy number and structural variants, with and without small variants."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oncofactor.io.models import load_model
from oncofactor.signatures.assay import correct_signatures
from oncofactor.signatures.structure.rearrangements import count_rearrangements
from oncofactor.signatures.structure.scars import score_scars
from oncofactor.signatures.structure.segments import count_segments
from oncofactor.signatures.structure.simulation import simulate_rearrangements, simulate_segments
from oncofactor.signatures.tumours.artefacts import source_spectra
from oncofactor.signatures.tumours.model import builtin_model
from oncofactor.signatures.tumours.predict import predict_tumours
from tests.tumour_examples import calls, table, typical


@pytest.fixture(scope="module")
def tables():
    segments = simulate_segments(2)
    return {
        "scars": score_scars(segments),
        "CN48": count_segments(segments),
        "SV32": count_rearrangements(simulate_rearrangements(2)),
    }


@pytest.mark.parametrize("kind", ["scars", "CN48", "SV32"])
def test_each_kind_alone_gives_hr_status_and_no_mmr_status(tables, kind):
    found = calls(tables[kind], None)
    assert found["status_HRd"].tolist() == ["proficient", "deficient"]
    assert found["status_MMRd"].tolist() == ["no-call"] * 2


def test_segments_answer_for_small_variants_that_cannot(tables):
    small = 60 * typical("Ovary", "exome", HRd=1)
    inherited = 8000 * typical("Breast", HRd=1) + 30_000 * source_spectra().loc["Germline-1"]
    for counts, assay in ((small, "exome"), (inherited, "genome"), (small * 0, "exome")):
        assert calls(table(T2=counts), assay)["status_HRd"].item() == "no-call"
        assert calls({"SBS96": table(T2=counts), "scars": tables["scars"]}, assay).at["T2", "status_HRd"] == "deficient"


def test_both_deficiencies_can_be_found_and_the_parts_add_up(tables):
    result = predict_tumours({"SBS96": table(T2=80_000 * typical("ColoRect", MMRd=1)), **tables}, assay="genome")
    assert result.predictions.at["T2", "call"] == "MMRd+HRd"
    parts = result.evidence.filter(regex="^HRd_(spectrum|burden|indels|copy_number|rearrangements)$")
    np.testing.assert_allclose(1 / (1 + np.exp(-parts.sum(axis=1))), result.predictions["p_HRd"])


def test_very_many_short_segments_count_against_the_scars_and_few_do_not_count(tables):
    def chance(short):
        return calls(tables["scars"].assign(short_segments=short), None).at["T2", "p_HRd"]

    unknown = calls(tables["scars"].drop(columns="short_segments"), None).at["T2", "p_HRd"]
    assert unknown == chance(5) == chance(60) > chance(200)
    noisy = pd.DataFrame({"loh": 14, "tai": 16, "lst": 18, "score": 48, "short_segments": [150, 400]})
    assert calls(noisy.rename(str), None)["status_HRd"].tolist() == ["proficient", "no-call"]


@pytest.mark.parametrize("seed", range(3))
def test_cutting_segments_into_pieces_of_one_state_changes_no_call(seed):
    whole, size = simulate_segments(6, seed=seed), np.random.default_rng(seed).integers(2_000_000, 9_000_000)
    pieces = whole.assign(start=[range(*row, size) for row in whole[["start", "end"]].to_numpy()]).explode("start")
    pieces = pieces.astype({"start": int}).assign(end=lambda table: np.minimum(table["end"], table["start"] + size - 1))
    before, after = (
        calls({"scars": score_scars(each), "CN48": count_segments(each)}, None) for each in (whole, pieces)
    )
    pd.testing.assert_frame_equal(before, after)


def test_too_little_structure_clears_no_tumour(tables):
    flat = tables["CN48"] * 0 + 22 * (tables["CN48"].columns == "2:het:>40Mb")
    for little in (flat, tables["CN48"] // 8, tables["scars"] * 0, tables["SV32"] * 0):
        assert set(calls(little, None)["status_HRd"]) == {"no-call"}


def test_the_rearrangements_of_an_exome_are_not_used(tables):
    exomes = table(T1=60 * typical("Ovary", "exome", HRd=1))
    result = predict_tumours({"SBS96": exomes, "SV32": tables["SV32"][:1]}, assay="exome")
    pd.testing.assert_frame_equal(result.predictions, calls(exomes, "exome"))
    assert "not used" in result.notes[0]


def test_a_model_of_format_1_keeps_to_small_variants(tables):
    old = load_model(Path(__file__).parents[2] / "models/format_1/tumours.npz")
    counts = table(T2=8000 * typical("Breast", HRd=1) + 30_000 * source_spectra().loc["Formalin"])
    found = calls({"SBS96": counts, **tables}, model=old)
    pd.testing.assert_frame_equal(found, calls(counts, model=old))
    assert found[["call", "flags"]].to_numpy().tolist() == [["none", ""]]


def test_inherited_rearrangements_are_flagged_and_the_call_is_from_the_rest(tables):
    genomes = table(T1=5000 * typical("Breast", HRd=0), T2=9000 * typical("Breast", HRd=1))
    spoilt = tables["SV32"].loc[genomes.index].copy()
    spoilt[["non-clustered_del_1-10Kb", "non-clustered_del_10-100Kb", "non-clustered_tds_1-10Kb"]] += [700, 80, 120]
    assert calls({"SV32": spoilt}, None)[["status_HRd", "flags"]].to_numpy().tolist() == [["no-call", "germline"]] * 2
    found = calls({"SV32": spoilt, "SBS96": genomes})
    assert found["status_HRd"].tolist() == ["proficient", "deficient"]
    assert set(found["flags"]) == {"germline"} and set(found["status_MMRd"]) == {"proficient"}


def test_rearrangements_do_not_overturn_a_clearly_proficient_genome(tables):
    scarred = 3 * tables["SV32"].loc[["T2"]]
    assert calls({"SV32": scarred}, None)["status_HRd"].item() == "deficient"
    genomes = table(**{f"G{n}": 3000 * typical("Prost", HRd=0) + 250 * n * typical("Breast", HRd=1) for n in range(20)})
    cleared = genomes[calls(genomes)["status_HRd"] == "proficient"]
    found = calls({"SV32": pd.concat([scarred] * len(cleared)).set_axis(cleared.index), "SBS96": cleared})
    assert "deficient" not in set(found["status_HRd"]) and "only structural variants" in found["reason"].iloc[-1]


@pytest.mark.parametrize("lost", ["_1-10Kb", "trans"])
def test_rearrangements_that_lack_a_kind_are_left_out(tables, lost):
    filtered = 3 * tables["SV32"].loc[["T2"]] * ~tables["SV32"].columns.str.endswith(lost)
    assert "seem to be missing" in calls({"SV32": filtered}, None)["reason"].item()
    genome = {"SBS96": table(T2=8000 * typical("Breast", HRd=1))}
    pd.testing.assert_frame_equal(calls(genome | {"SV32": filtered}), calls(genome))


@pytest.mark.parametrize("kind", ["SV32", "scars"])
def test_structure_does_not_clear_a_genome_that_looks_deficient(tables, kind):
    assert calls({kind: tables[kind].loc[["T1"]]}, None)["status_HRd"].item() == "proficient"
    found = calls({kind: tables[kind].loc[["T1"]], "SBS96": table(T1=8000 * typical("Breast", HRd=1))})
    assert found["status_HRd"].item() != "proficient"


@pytest.mark.parametrize("seed", range(3))
def test_a_copy_too_many_of_every_allele_clears_no_deficient_tumour(seed):
    segments = simulate_segments(seed=seed)
    shifted = segments.assign(major=segments["major"] + 1, minor=segments["minor"] + 1)
    for kind, count in (("scars", score_scars), ("CN48", count_segments)):
        right, wrong = (calls({kind: count(each)}, None)["status_HRd"] for each in (segments, shifted))
        assert (right == "deficient").any() and "proficient" not in set(wrong[right == "deficient"])


def test_no_process_in_an_exome_outweighs_high_scars(tables):
    exomes = (200 * correct_signatures(builtin_model().backgrounds, "exome")).round()
    scars = pd.DataFrame({"loh": 14, "tai": 20, "lst": 20, "score": 54}, exomes.index)
    assert "proficient" not in set(calls({"SBS96": exomes, "scars": scars}, "exome")["status_HRd"])
