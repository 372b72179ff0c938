import numpy as np
import pandas as pd
import pytest

from benchmarks.extract_peer import recovered
from oncofactor.errors import InputError
from oncofactor.runtime.runner import execution
from oncofactor.signatures.channels import ID83, SBS96
from oncofactor.signatures.fitting.extract import extract_signatures
from oncofactor.signatures.simulation import invent_signatures, simulate_tumours


@pytest.fixture(scope="module")
def cohort():
    return simulate_tumours(4, 80, seed=5)


@pytest.mark.parametrize(
    ("channels", "dispersion"), [(SBS96, 0), (SBS96, 0.03), (ID83, 0), (list("abcdefghijklmnop"), 0)]
)
def test_the_planted_signatures_and_their_number_are_found(channels, dispersion):
    counts, signatures, exposures = simulate_tumours(invent_signatures(4, channels), 100, dispersion=dispersion)
    result = extract_signatures(counts, range(2, 7), n_restarts=8)
    assert result.k == recovered(result.signatures, signatures) == 4
    assert list(result.signatures.index) == ["Signature_A", "Signature_B", "Signature_C", "Signature_D"]
    assert result.stability.min() > 0.9
    np.testing.assert_allclose(result.exposures.sum(axis=1), counts.sum(axis=1))
    assert np.corrcoef(result.exposures.T, exposures.T)[:4, 4:].max(axis=0).min() > 0.97


def test_order_threads_empty_samples_and_other_ranks_change_nothing(cohort):
    with execution(threads=1):
        first = extract_signatures(cohort.counts, [3, 4, 5], n_restarts=4)
    shuffled = cohort.counts.sample(frac=1, random_state=0).iloc[:, ::-1]
    shuffled.loc["empty"] = 0
    with execution(threads=2):
        second = extract_signatures(shuffled, 4, n_restarts=4)
    pd.testing.assert_frame_equal(first.signatures, second.signatures, check_exact=True)
    pd.testing.assert_frame_equal(first.exposures, second.exposures.loc[cohort.counts.index], check_exact=True)


def test_hypermutators_do_not_take_over(cohort):
    options = {"mutations": 2e6, "prevalence": 1, "dispersion": 0.02}
    giants = simulate_tumours(cohort.signatures.iloc[[1]], 3, **options).counts.add_prefix("giant", axis=0)
    result = extract_signatures(pd.concat([cohort.counts, giants]), range(3, 7), n_restarts=8)
    assert result.n_damped >= 3
    assert result.k == recovered(result.signatures, cohort.signatures) == 4


def test_one_process_gives_one_signature():
    assert extract_signatures(simulate_tumours(1, 60).counts, range(1, 4), n_restarts=6).k == 1


def test_one_restart_has_no_stability(cohort):
    result = extract_signatures(cohort.counts, range(3, 6), n_restarts=1)
    assert (result.k, result.headline()["stability"]) == (4, None)
    assert "unavailable" in result.describe()


@pytest.mark.parametrize(
    ("ks", "message"), [([2, 3], "largest that was tried"), ([8, 9], "No k gives stable"), ([4, 90], "At most 80")]
)
def test_a_doubtful_range_is_pointed_out(cohort, caplog, ks, message):
    result = extract_signatures(cohort.counts, ks, n_restarts=6)
    assert message in caplog.text
    assert np.isfinite(result.signatures).all(axis=None)


@pytest.mark.parametrize(("k", "n_tumours"), [(1, 30), (13, 120)])
def test_with_no_k_the_search_finds_the_number(k, n_tumours):
    counts, signatures, _ = simulate_tumours(k, n_tumours, prevalence=0.3)
    result = extract_signatures(counts, n_restarts=4)
    assert result.k == recovered(result.signatures, signatures) == k
    assert k + 1 in result.ranks.index and result.stable


def test_an_unstable_k_is_not_recommended(cohort):
    result = extract_signatures(cohort.counts, [8, 9], n_restarts=6)
    assert sorted(result.ranks["verdict"]) == ["", "least unstable"]
    assert result.headline()["stable"] is False
    assert "not recommended" in result.describe() and "among the stable" not in result.rule


def test_a_cohort_that_is_pooled_keeps_its_rare_signature():
    counts, signatures, _ = simulate_tumours(4, 1200, prevalence=[0.6, 0.6, 0.6, 0.005], mutations=1000)
    result = extract_signatures(counts, 4, n_restarts=3, reference=signatures[:3])
    assert recovered(result.signatures, signatures) == 4
    assert list(result.comparison.assignment.exposures) == [*signatures.index[:3], "Signature_D"]


def test_bad_input_is_refused(cohort):
    for counts, ks, restarts, message in [
        (cohort.counts / 3, 2, 5, "not counts"),
        (cohort.counts[:1], 1, 5, "needs a cohort"),
        (cohort.counts[:3], 4, 5, "At most 3"),
        (cohort.counts, [0, 2], 5, "whole numbers"),
        (cohort.counts, 2.5, 5, "whole numbers"),
        (cohort.counts, 2, 0, "restarts"),
    ]:
        with pytest.raises(InputError, match=message):
            extract_signatures(counts, ks, n_restarts=restarts)
