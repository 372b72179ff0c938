import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.signatures.structure.clusters import _fit_pieces
from oncofactor.signatures.structure.rearrangements import count_rearrangements
from oncofactor.signatures.structure.simulation import simulate_rearrangements

COLUMNS = ["sample", "chrom1", "start1", "chrom2", "start2", "svclass"]
OTHER_END = {"chrom1": "chrom2", "chrom2": "chrom1", "start1": "start2", "start2": "start1"}


@pytest.mark.parametrize(
    ("chrom2", "span", "word", "channel"),
    [
        (1, 999, "DEL", None),
        (1, 1000, "deletion", "del_1-10Kb"),
        (1, 10_001, "tandem-duplication", "tds_10-100Kb"),
        ("chr1", 10**7, "h2hINV", "inv_1Mb-10Mb"),
        (2, 5, "BND", "trans"),
        (1, 5000, "INS", None),
        ("MT", 5000, "TRA", None),
    ],
)
def test_the_channel_of_a_junction(chrom2, span, word, channel):
    counts = count_rearrangements(pd.DataFrame([("T", 1, 500, chrom2, 500 + span, word)], columns=COLUMNS)).iloc[0]
    assert counts[counts > 0].to_dict() == ({f"non-clustered_{channel}": 1} if channel else {})


def test_a_planted_cluster_is_found():
    counts = count_rearrangements(simulate_rearrangements(20))
    share = counts.filter(regex="^clustered").sum(axis=1) / counts.sum(axis=1)
    assert share[::2].min() > 0.2
    assert share[1::2].max() < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_the_pruned_fit_is_the_best(seed):
    random = np.random.default_rng(seed)
    values, penalty = random.normal(np.repeat(random.normal(0, 2, 8), random.integers(3, 30, 8))), 3.0 * seed
    cost = [0, *[np.inf] * len(values)]
    for stop in range(10, len(values) + 1):
        cost[stop] = min(cost[at] + values[at:stop].var() * (stop - at) + penalty for at in range(stop - 9))
    openings, stop, found = _fit_pieces(values, penalty), len(values), 0
    while stop:
        found, stop = found + values[openings[stop] : stop].var() * (stop - openings[stop]) + penalty, openings[stop]
    assert found == pytest.approx(cost[-1])


@pytest.mark.parametrize("seed", range(5))
def test_order_mirrors_and_repeats_change_nothing(seed):
    junctions = simulate_rearrangements(4, seed=seed)
    expected = count_rearrangements(junctions)
    assert expected.to_numpy().sum() == len(junctions)
    for again in (junctions[::50].rename(columns=OTHER_END), junctions[::2]):
        mixed = pd.concat([junctions, again]).sample(frac=1, random_state=seed)
        assert count_rearrangements(mixed).sort_index().equals(expected)


@pytest.mark.parametrize("second", ["-++-", "+--+"], ids=["usual", "BRASS"])
def test_the_way_of_the_strands_is_worked_out_or_refused(second):
    junctions = simulate_rearrangements(30)
    random = np.random.default_rng(0)
    junctions = junctions[(junctions["svclass"] != "DUP") | (random.random(len(junctions)) < 0.3)]
    code = junctions["svclass"].map({"DEL": 0, "DUP": 1}).fillna(2).astype(int)
    code += (code == 2) * random.integers(2, size=len(code))
    stranded = junctions.assign(strand1=np.array(list("+-+-"))[code], strand2=np.array(list(second))[code])
    stranded = stranded.drop(columns="svclass")
    assert count_rearrangements(stranded).equals(count_rearrangements(junctions))
    with pytest.raises(InputError, match="Add a column svclass"):
        count_rearrangements(stranded[:4])


def test_germline_calls_are_refused_by_their_alu_deletions():
    starts = np.arange(1, 400) * 500_000
    germline = pd.DataFrame(dict(zip(COLUMNS, ["T1", 1, starts, 1, starts + 315, "DEL"], strict=True)))
    with pytest.raises(InputError, match="'T1' include the germline's"):
        count_rearrangements(pd.concat([simulate_rearrangements(2), germline]))
