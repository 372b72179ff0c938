import numpy as np

from oncofactor.modules.fit import fit_modules


def test_planted_modules_are_reliable_and_come_before_spare_ones(expression):
    summary = fit_modules({"rna": expression()}, 7, n_restarts=3).summary
    assert (summary["verdict"] == "reliable").tolist() == [True] * 4 + [False] * 3
    assert summary["reason"].str.endswith(".").all()


def test_one_odd_sample_is_named(expression):
    table = expression()
    table.loc["S9"] += 5 * (np.arange(120) % 6 == 5)
    quality = fit_modules({"rna": table}, 5, n_restarts=3).quality
    (reason,) = quality["reason"][quality["verdict"] == "one sample"]
    assert "'S9'" in reason


def test_a_shared_level_is_the_baseline(expression):
    table = expression()
    level = table.iloc[:, :60] * 0 + np.random.default_rng(0).uniform(0.8, 1, (80, 60))
    verdicts = fit_modules({"level": level, "few": table.iloc[:, :6]}, 2, n_restarts=2).quality["verdict"]
    assert verdicts["M01"] == "baseline"


def test_depth_is_an_artefact_if_counts_are_kept_raw(counts):
    raw = fit_modules({"rna": np.log2(counts + 1)}, 5, n_restarts=2).quality
    assert "artefact" in raw["verdict"].tolist()
    assert "artefact" not in fit_modules({"rna": counts}, 5, n_restarts=2).model.verdicts
