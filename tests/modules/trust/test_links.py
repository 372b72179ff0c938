import numpy as np
import pandas as pd
import pytest
from scipy import stats

from oncofactor.modules.fit import fit_modules
from oncofactor.modules.moments import correlate_columns


def study(seed):
    """A mutation that sensitises to ten drugs, a frequent one that does nothing, and drugs that go together."""
    random = np.random.default_rng(seed)
    mutations = pd.DataFrame(random.random((200, 30)) < [0.25, 0.25] + [0.03] * 28).add_prefix("gene")
    drugs = random.normal(size=(200, 40)) + 1.5 * random.normal(size=(200, 4)).repeat(10, axis=1)
    drugs[:, :10] += 3 * mutations[["gene0"]].to_numpy()
    return {"mutations": mutations, "drugs": pd.DataFrame(drugs).add_prefix("drug")}


def test_a_real_link_is_listed_and_a_lone_feature_keeps_its_module():
    result = fit_modules(study(0), 6, n_restarts=3)
    members = result.members.groupby("module")["feature"].agg(set).tolist()
    assert {"gene0", *(f"drug{number}" for number in range(10))} in members and {"gene1"} in members
    assert result.links["linked"].all() and result.links["p"].max() < 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_blocks_whose_samples_are_mixed_up_are_not_listed_together(seed):
    blocks = study(seed)
    blocks["drugs"].index = np.random.default_rng(seed).permutation(200)
    members = fit_modules(blocks, 4, n_restarts=2).members
    assert len(members) and members.groupby("module")["block"].nunique().max() == 1


def test_columns_are_correlated_over_the_samples_that_both_have():
    random = np.random.default_rng(0)
    first, second = (np.where(random.random((50, 3)) < 0.2, np.nan, random.normal(size=(50, 3))) for _ in range(2))
    both = ~np.isnan(first[:, 1] + second[:, 2])
    expected = stats.pearsonr(first[both, 1], second[both, 2]).statistic
    assert correlate_columns(first, second).r[1, 2] == pytest.approx(expected)
