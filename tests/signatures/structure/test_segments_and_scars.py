import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.signatures.structure.builds import BUILDS
from oncofactor.signatures.structure.scars import score_scars
from oncofactor.signatures.structure.segments import count_segments
from oncofactor.signatures.structure.simulation import simulate_segments

COLUMNS = ["sample", "chrom", "start", "end", "major", "minor"]
MB = 1_000_000


def genome(*pieces, build="GRCh38", short_by=0):
    """Normal but for chromosome 1, whose pieces are (end in Mb, major, minor); the last runs to the telomere."""
    lengths = BUILDS[build].length - short_by
    ends = [*(int(piece[0] * MB) for piece in pieces[:-1]), lengths[0]]
    rows = [("T", 1, a + 1, b, *piece[1:]) for a, b, piece in zip([0, *ends], ends, pieces, strict=False)]
    return pd.DataFrame(rows + [("T", n, 1, end, 1, 1) for n, end in enumerate(lengths[1:], 2)], columns=COLUMNS)


@pytest.mark.parametrize(
    ("length", "major", "minor", "channel"),
    [
        (100_000, 0, 0, "0:homdel:0-100kb"),
        (50 * MB, 0.2, -0.3, "0:homdel:>1Mb"),
        (100_001, 0, 1, "1:LOH:100kb-1Mb"),
        (10 * MB, 0.98, 0.97, "2:het:1Mb-10Mb"),
        (40 * MB, 4, 0, "3-4:LOH:10Mb-40Mb"),
        (41 * MB, 7, 1, "5-8:het:>40Mb"),
        (5, 8, 1, "9+:het:0-100kb"),
    ],
)
def test_the_channel_of_a_segment(length, major, minor, channel):
    counts = count_segments(pd.DataFrame([("T", "chrX", 1, 1 + length, major, minor)], columns=COLUMNS)).iloc[0]
    assert counts[counts > 0].to_dict() == {channel: 1}


@pytest.mark.parametrize(
    ("pieces", "loh_tai_lst"),
    [
        ([(0, 1, 1)], [0, 0, 0]),
        ([(60, 1, 0), (0, 2, 0)], [0, 1, 1]),  # LOH of the whole chromosome is no scar.
        ([(20, 1, 0), (0, 1, 1)], [1, 1, 1]),
        ([(9, 1, 0), (0, 1, 1)], [0, 1, 0]),
        ([(0.5, 1, 0), (0, 1, 1)], [0, 0, 0]),
        ([(150, 2, 1), (0, 1, 1)], [0, 0, 1]),  # It crosses the centromere.
        ([(123, 2, 2), (0, 1, 1)], [0, 0, 0]),  # It breaks in the centromere.
        ([(30, 1, 1), (38, 1, 0), (46, 3, 0), (0, 1, 1)], [1, 0, 0]),
        ([(30, 1, 1), (36, 2, 1), (38, 5, 1), (40, 2, 1), (42, 1, 1), (44, 2, 1), (0, 1, 1)], [0, 0, 2]),
        ([(30, 1, 1), (32, 5, 1), (34, 4, 1), (0, 2, 2)], [0, 0, 0]),  # The two are over 3 Mb apart.
    ],
)
def test_each_scar_follows_its_definition(pieces, loh_tai_lst):
    assert score_scars(genome(*pieces)).loc["T", :"score"].tolist() == [*loh_tai_lst, sum(loh_tai_lst)]


def test_the_build_is_worked_out_and_asked_for_only_where_it_matters():
    pieces = [(127, 1, 1), (0, 2, 1)]  # Past the centromere of GRCh38, and inside that of GRCh37.
    assert [score_scars(genome(*pieces, build=build)).loc["T", "tai"] for build in BUILDS] == [0, 1]
    unclear = genome(*pieces, short_by=3 * MB)
    assert score_scars(unclear).empty
    assert "`build`" in score_scars(unclear).attrs["notes"][0]
    assert score_scars(unclear, build="hg38").loc["T", "tai"] == 1
    assert score_scars(genome((20, 1, 0), (0, 1, 1), short_by=3 * MB)).loc["T", "score"] == 3
    with pytest.raises(InputError, match="fit GRCh38"):
        score_scars(genome(*pieces), build="GRCh37")
    assert score_scars(genome(*pieces, short_by=-9 * MB)).empty


def test_part_of_a_genome_and_total_copy_number_get_no_score():
    segments = simulate_segments(3)
    segments = segments[(segments["sample"] != "T1") | (segments["chrom"] < 9)]
    segments = segments.assign(total=segments["major"] + segments["minor"])
    segments = segments.assign(minor=segments["minor"].where(segments["sample"] != "T2"))
    assert list(score_scars(segments).index) == ["T3"]
    assert list(count_segments(segments).index) == ["T1", "T3"]


def test_two_segmentations_of_one_tumour_are_refused_and_slight_overlaps_are_not():
    segments = simulate_segments(2)
    with pytest.raises(InputError, match="overlaps another of 'T'"):
        count_segments(segments.assign(sample="T"))
    assert score_scars(segments.assign(end=segments["end"] + 5)).equals(score_scars(segments))


@pytest.mark.parametrize("seed", range(5))
def test_order_repeats_and_company_change_nothing(seed):
    segments = simulate_segments(6, seed=seed)
    mixed = pd.concat([segments, segments[::3]]).sample(frac=1, random_state=seed)
    mixed = mixed.rename(columns={"major": "minor", "minor": "major"})
    for analyse in (count_segments, score_scars):
        expected = analyse(segments)
        assert analyse(mixed).sort_index().equals(expected)
        assert analyse(segments[segments["sample"] == "T4"]).equals(expected.loc[["T4"]])
    assert count_segments(mixed).to_numpy().sum() == len(segments)


@pytest.mark.parametrize("seed", range(3))
def test_cutting_segments_in_two_changes_no_scar(seed):
    segments = simulate_segments(6, seed=seed)
    cut = np.random.default_rng(seed).integers(segments["start"], segments["end"])
    halves = pd.concat([segments.assign(end=cut), segments.assign(start=cut + 1)])
    assert score_scars(halves).equals(score_scars(segments))


def test_ovarian_scores_agree_with_published_ones(data):
    segments = pd.read_csv(data / "tumours/cn/tcga_OV_ascat2_GRCh38.tsv.gz", sep="\t", dtype={"chrom": str})
    segments = segments.rename(columns={"patient": "sample"})
    published = pd.read_csv(data / "tumours/cn/tcga_samples.tsv.gz", sep="\t", index_col=0, low_memory=False)
    assert score_scars(segments)["score"].corr(published["takamatsu_hrd_score"]) > 0.96
    expected = pd.read_csv(data / "tumours/examples/cn/tcga_OV_first40.expected_cn48.tsv", sep="\t", index_col=0).T
    assert (count_segments(segments).loc[expected.index] == expected).all(axis=None)
