import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from oncofactor import InputError, execution
from oncofactor.modules import find_subtypes, predict_outcomes, simulate_patients
from oncofactor.modules.subtypes import resampling

COHORT = simulate_patients(210, 300, strength=2)
OLD, NEW = ({name: block[rows] for name, block in COHORT.blocks.items()} for rows in (slice(150), slice(150, None)))


def agreement(result, truth=COHORT.clinical["subtype"]):
    return adjusted_rand_score(truth[result.subtypes.index], result.subtypes["subtype"])


@pytest.fixture(scope="module")
def found():
    return find_subtypes(OLD, clinical=COHORT.clinical, time="months", event="died")


def test_planted_subtypes_are_found_and_described(found):
    assert found.k == 3
    assert agreement(found) > 0.95
    assert found.summary["samples"].is_monotonic_decreasing
    assert sorted(found.summary["annotations"].str[:15]) == [f"subtype: type {number}" for number in (1, 2, 3)]
    assert found.survival.p < 0.01
    for marker in found.markers.groupby("subtype").head(3).itertuples():
        means = OLD[marker.block][marker.feature].groupby(found.subtypes["subtype"]).mean()
        assert means.idxmax() == marker.subtype


def test_the_model_calls_new_samples(found):
    names = found.subtypes["subtype"].groupby(COHORT.clinical["subtype"]).first()
    calls = predict_outcomes(found.model, {"expression": NEW["expression"]}).predictions["call"]
    assert (calls == COHORT.clinical["subtype"][150:].map(names)).mean() > 0.9


@pytest.mark.parametrize("k", [2, 5])
def test_the_number_is_chosen(k):
    cohort = simulate_patients(100, 300, k, strength=2.5, seed=k)
    assert agreement(find_subtypes(cohort.blocks), cohort.clinical["subtype"]) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_one_cloud_has_none_even_if_skewed_or_incomplete(seed):
    blocks = simulate_patients(80, 200, 1, seed=seed).blocks
    blocks["expression"] = np.exp(blocks["expression"][:60] / 4)
    result = find_subtypes(blocks)
    assert (result.k, result.model) == (1, None)
    assert result.describe().startswith("There are no subtypes")


@pytest.mark.parametrize(("seed", "share"), [(0, 0.5), (1, 0.5), (2, 0.2)])
def test_thresholds_of_one_cloud_have_none(seed, share):
    random = np.random.default_rng(seed)
    values = random.normal(size=(150, 3)) @ (random.random((3, 200)) < 0.3) + random.normal(size=(150, 200))
    calls = pd.DataFrame(values > np.quantile(values, 1 - share, axis=0), dtype=float).add_prefix("G")
    assert find_subtypes({"calls": calls.mask(random.random(calls.shape) < 0.02)}).k == 1


def test_subtypes_are_found_in_calls_alone():
    result = find_subtypes({name: (block > block.quantile(0.7)).astype(float) for name, block in OLD.items()})
    assert result.k == 3
    assert agreement(result) > 0.9


def test_cuts_of_a_cloud_are_called_arbitrary_and_are_uncertain(found):
    result = find_subtypes(simulate_patients(80, 200, 1).blocks, 4)
    assert result.k == 4
    assert any("arbitrary cuts" in note for note in result.notes)
    assert result.subtypes["confidence"].mean() < 0.9 < found.subtypes["confidence"].mean()


def test_samples_need_no_block_in_common_and_noise_does_no_harm():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 500)), OLD["protein"].index)
    blocks = {"expression": OLD["expression"][:100], "methylation": OLD["methylation"][50:], "noise": noise}
    assert agreement(find_subtypes(blocks)) > 0.9


def test_a_large_cohort_is_clustered_through_a_part(monkeypatch):
    monkeypatch.setattr(resampling, "_MOST_CLUSTERED", 60)
    assert agreement(find_subtypes(OLD, 3)) > 0.95


def test_subtypes_that_are_batches_get_a_warning():
    result = find_subtypes({"expression": NEW["expression"]}, 3, clinical=COHORT.clinical["subtype"].to_frame("batch"))
    assert any("largely follow the annotation 'batch'" in note for note in result.notes)


def test_neither_order_nor_threads_change_anything():
    with execution(threads=1):
        first = find_subtypes(NEW, 3)
    with execution(threads=3):
        second = find_subtypes({name: block[::-1] for name, block in NEW.items()}, 3)
    pd.testing.assert_frame_equal(first.subtypes, second.subtypes[::-1])
    pd.testing.assert_frame_equal(first.story.effects, second.story.effects)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [(8, {}, "take 12 or more"), (30, {"k": 11}, "from 1 to 10"), (30, {"time": "t", "event": "e"}, "`clinical`")],
)
def test_what_cannot_be_done_is_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        find_subtypes({"protein": OLD["protein"][:rows]}, **options)


def test_leukaemias_split_by_ighv_status(data):
    folder = data / "patients" / "subtypes" / "cll"
    blocks = {name: pd.read_csv(folder / f"{name}.tsv.gz", sep="\t", index_col=0) for name in ("mrna", "methylation")}
    truth = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)["subtype"].dropna()
    assert adjusted_rand_score(truth, find_subtypes(blocks, 2).subtypes["subtype"][truth.index]) > 0.65
