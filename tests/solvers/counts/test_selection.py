import math
from itertools import product

import numpy as np
import pytest

from oncofactor.signatures.simulation import simulate_tumours
from oncofactor.solvers.counts.exposures import fit_exposures
from oncofactor.solvers.counts.selection import select_signatures


def probabilities_over_all_sets(counts, signatures, dispersion, log_odds):
    k, total = len(signatures), counts.sum()
    sets = np.array(list(product([False, True], repeat=k))[1:])
    fit = fit_exposures(np.tile(counts, (len(sets), 1)), signatures, dispersion=dispersion, allowed=sets)
    scores = np.full(len(sets), -np.inf)
    for row in np.flatnonzero(((fit.exposures > 0) == sets).all(axis=1)):
        members, means = signatures[sets[row]], fit.exposures[row] @ signatures
        m = len(members)
        information = total**2 * (members / (means + dispersion * means**2)) @ members.T + m**2 * np.eye(m)
        prior = math.log(0.7**m / math.comb(k, m) * math.factorial(m - 1)) + log_odds[sets[row]].sum()
        scores[row] = prior - (fit.deviance[row] + np.linalg.slogdet(information / (2 * np.pi))[1]) / 2
    weights = np.exp(scores - scores.max())
    return weights @ sets / weights.sum()


@pytest.mark.parametrize(("mutations", "dispersion"), [(60, 0), (1000, 0), (1000, 0.05)])
def test_the_search_agrees_with_trying_every_set(mutations, dispersion):
    cohort = simulate_tumours(7, 15, mutations=mutations, prevalence=0.4, dispersion=dispersion, seed=3)
    counts, signatures = cohort.counts.to_numpy(float), cohort.signatures.to_numpy()
    log_odds = np.linspace(-2, 2, 7)
    selection = select_signatures(counts, signatures, log_odds)
    for row, probabilities, estimated in zip(counts, selection.probabilities, selection.dispersion, strict=True):
        expected = probabilities_over_all_sets(row, signatures, estimated, log_odds)
        np.testing.assert_allclose(probabilities, expected, atol=0.03)
    np.testing.assert_allclose(selection.exposures.sum(axis=1), counts.sum(axis=1))


def test_two_copies_of_a_signature_share_its_mutations():
    cohort = simulate_tumours(3, 10, prevalence=1, seed=4)
    counts, signatures = cohort.counts.to_numpy(float), cohort.signatures.to_numpy()
    once = select_signatures(counts, signatures).exposures
    twice = select_signatures(counts, signatures[[0, 1, 2, 2]]).exposures
    np.testing.assert_allclose(twice[:, 2:].sum(axis=1), once[:, 2], rtol=0.01)


@pytest.mark.parametrize("seed", range(30))
def test_any_small_problem_gives_a_whole_answer(seed):
    rng = np.random.default_rng(seed)
    k, n_channels = rng.integers(1, 12, 2)
    signatures = rng.random((k, n_channels)) * (rng.random((k, n_channels)) < 0.5)
    signatures[:, 0] += 10.0 ** rng.integers(-12, 0, k)
    signatures /= signatures.sum(axis=1, keepdims=True)
    counts = np.rint(rng.random((40, n_channels)) ** 4 * 10.0 ** rng.integers(0, 9, (40, 1)))
    exposures, probabilities, dispersion = select_signatures(counts, signatures)
    possible = counts[:, signatures.any(axis=0)].any(axis=1)
    np.testing.assert_allclose(exposures.sum(axis=1), counts.sum(axis=1) * possible)
    assert (exposures >= 0).all() and (dispersion >= 0).all()
    assert ((probabilities >= 0) & (probabilities <= 1)).all()


def test_caution_acts_only_on_overdispersed_samples():
    signatures = simulate_tumours(4, 1).signatures.to_numpy()
    means = np.array([3000, 3000, 3000, 1000]) @ signatures
    counts = np.rint([means, means * np.random.default_rng(0).gamma(50, 1 / 50, 96)])
    assert select_signatures(counts, signatures).exposures.all()
    assert list(select_signatures(counts, signatures, caution=1e4 * np.eye(4)[3]).exposures[:, 3] > 0) == [True, False]
