import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.io.signatures.catalogues import holds_scars, read_catalogue, read_scars
from oncofactor.io.structure.files import count_structure, holds_structure
from oncofactor.io.variants.mutations import count_variants, read_mutations
from oncofactor.signatures.structure.rearrangements import count_rearrangements
from oncofactor.signatures.structure.scars import score_scars
from oncofactor.signatures.structure.segments import count_segments
from oncofactor.signatures.structure.simulation import simulate_rearrangements, simulate_segments

SEGMENTS = simulate_segments(2).query("sample == 'T2'").eval("total = major + minor").assign(two=2, one=1, none="NA")
HEADERS = {
    "ASCAT": "sample=sample chr=chrom startpos=start endpos=end nMajor=major nMinor=minor",
    "ascatNgs": "seg_no=one Chromosome=chrom chromStart=start chromEnd=end total.copy.number.inNormal=two "
    "minor.copy.number.inNormal=one total.copy.number.inTumour=total minor.copy.number.inTumour=minor",
    "FACETS": "ID=sample chrom=chrom loc.start=start loc.end=end tcn=two lcn=one tcn.em=total lcn.em=minor",
    "Sequenza": "chromosome=chrom start.pos=start end.pos=end Bf=one CNt=total A=major B=minor LPP=one",
    "PURPLE": "chromosome=chrom start=start end=end copyNumber=total minorAllelePloidy=minor majorAllelePloidy=major",
    "Battenberg": "chr=chrom startpos=start endpos=end nMaj1_A=major nMin1_A=minor frac1_A=one nMaj2_A=none "
    "nMin2_A=none",
    "TITAN": "Sample=sample Chromosome=chrom Start=start End=end MinorCN=one MajorCN=one Corrected_MajorCN=major "
    "Corrected_MinorCN=minor",
    "CNVkit": "chromosome=chrom start=start end=end gene=none log2=one cn=total cn1=major cn2=minor",
    "PureCN": "Sampleid=sample chr=chrom start=start end=end arm=none C=total M=minor seg.mean=one M.flagged=none",
    "GDC": "GDC_Aliquot=sample Chromosome=chrom Start=start End=end Major_Copy_Number=major Minor_Copy_Number=minor",
}


def save(table, path, **options):
    table.to_csv(path, **{"sep": "\t", "index": False, **options})
    return path


def vcf(path, *records, samples="NORMAL TUMOR", meta=()):
    columns = "#CHROM POS ID REF ALT QUAL FILTER INFO" + f" FORMAT {samples}" * bool(samples)
    rows = ["\t".join(row.split()) for row in (columns, *records)]
    path.write_text("\n".join(["##fileformat=VCFv4.2", "##INFO=<ID=SVTYPE,Number=1>", *meta, *rows, ""]))
    return path


def count(*paths, **options):
    assert all(map(holds_structure, paths))
    counts = count_structure(paths, **options)
    assert counts.records["read"].equals(counts.records.filter(regex="counted|dropped_").sum(axis=1))
    return counts


def found(counts, sample=None):
    row = counts.sv32.iloc[0] if sample is None else counts.sv32.loc[sample]
    return {name.removeprefix("non-clustered_"): n for name, n in row.items() if n}


def dropped(counts):
    return {fate.name.lower(): n for fate, n in counts.dropped().items()}


@pytest.mark.parametrize("caller", HEADERS)
def test_each_layout_of_segments(tmp_path, caller):
    table = pd.DataFrame({name: SEGMENTS[role] for name, role in (one.split("=") for one in HEADERS[caller].split())})
    paths = [save(table.sample(frac=1, random_state=0), tmp_path / "T2.tsv")]
    paths += [save(table, tmp_path / "T2.csv", sep=",", header=False)] * (caller == "ascatNgs")
    for counts in map(count, paths):
        assert counts.cn48.equals(count_segments(SEGMENTS))
        assert counts.scars.equals(score_scars(SEGMENTS))


def test_the_vcf_of_cnv_facets(tmp_path):
    rows = [
        f"{row.chrom} {row.start} . N <CNV> . PASS SVTYPE=DUP;END={row.end};TCN_EM={row.total};LCN_EM={row.minor}"
        for row in SEGMENTS.itertuples()
    ]
    counts = count(vcf(tmp_path / "T2.vcf", *rows, samples="", meta=["##INFO=<ID=LCN_EM,Number=1>"]))
    assert counts.scars.equals(score_scars(SEGMENTS))
    assert counts.sv32 is None


def test_battenbergs_scars_follow_most_cells_and_cn48_counts_both_states(tmp_path):
    table = SEGMENTS[["chrom", "start", "end"]].assign(
        nMaj1_A=1, nMin1_A=1, frac1_A=0.2, nMaj2_A=SEGMENTS["major"], nMin2_A=SEGMENTS["minor"]
    )
    counts = count(save(table, tmp_path / "T2.txt"))
    assert counts.scars.equals(score_scars(SEGMENTS))
    assert counts.cn48.to_numpy().sum() == 2 * len(table)


def test_total_copy_number_is_refused_and_part_of_a_genome_is_not_passed_on(tmp_path):
    with pytest.raises(InputError, match="total copy number only"):
        count(save(SEGMENTS[["chrom", "start", "end", "total"]], tmp_path / "total.seg"))
    counts = count(save(SEGMENTS[:40], tmp_path / "part.tsv"))
    assert (list(counts.tables()), counts.catalogues()) == (["cn48"], {})


def test_other_files_are_not_claimed(tmp_path):
    maf = SEGMENTS.assign(Reference_Allele="C", Tumor_Seq_Allele2="T")
    small = "1 100 . C T . PASS . GT 0/0 0/1"
    paths = [
        save(maf, tmp_path / "a.maf"),
        save(SEGMENTS[["chrom", "start", "end"]], tmp_path / "b.bed"),
        vcf(tmp_path / "c.vcf", small, small, "1 900 . N <DEL> . PASS SVTYPE=DEL;END=5000 GT 0/0 0/1"),
        vcf(tmp_path / "d.vcf", "1 100 . CAT C . PASS SVTYPE=DEL;END=102 GT 0/0 0/1"),
    ]
    assert not any(map(holds_structure, paths))


@pytest.mark.parametrize(
    ("alt", "mate", "channel"),
    [
        ("N[1:9000[", "]1:2000]N", "del"),
        ("]1:9000]N", "N[1:2000[", "tds"),
        ("N]1:9000]", "N]1:2003]", "inv"),
        ("[1:9000[N", "[1:2003[N", "inv"),
    ],
)
def test_a_pair_of_breakends_counts_once(tmp_path, alt, mate, channel):
    one = f"1 2000 a N {alt} . PASS SVTYPE=BND;MATEID=b VF 0 9"
    other = f"1 9000 b N {mate} . PASS SVTYPE=BND;MATEID=a VF 0 9"
    for records in ([one, other], [other, one], [one], [other]):
        counts = count(vcf(tmp_path / "T.vcf", *records))
        assert (found(counts), dropped(counts)) == ({f"{channel}_1-10Kb": 1}, {"mate": 1} if records[1:] else {})


@pytest.mark.parametrize(
    ("keys", "none", "some"),
    [
        ("REF:VF", "30:0", "30:9"),
        ("GT:SU:PE:SR", "./.:0:0:0", "./.:9:4:5"),
        ("GT:RC:DV:RV", "0/0:500:0:0", "0/1:500:0:9"),
        ("RC:PS", "0:0", "4:5"),
        ("PR:SR", "30,0:20,0", "30,0:20,9"),
        ("GT", "0/0", "0/1"),
    ],
)
def test_only_the_tumours_passing_somatic_events_count(tmp_path, keys, none, some):
    cases = [("PASS", none, some), ("PON", none, some), ("PASS", some, some), ("PASS", some, none)]
    rows = [
        f"{n} 100 . N <DEL> . {passed} SVTYPE=DEL;END=5000 {keys} {tumour} {normal}"
        for n, (passed, normal, tumour) in enumerate(cases, 1)
    ]
    path = vcf(tmp_path / "T.vcf", *rows, samples="x y")
    with pytest.raises(InputError, match="which of 'x', 'y' is the normal"):
        count(path)
    assert dropped(count(path, normals=["y"])) == {"filtered": 1, "germline": 1, "not_carried": 1}
    assert found(count(path, normals=["y"], keep_filtered=["PON"])) == {"del_1-10Kb": 2}
    assert found(count(vcf(path, *rows[:3], samples="x y"))) == {"del_1-10Kb": 1}


def test_several_tumours_of_one_vcf(tmp_path):
    rows = ["1 100 . N <DUP:TANDEM> . . END=5000 SU 0 8 0", "2 9 . N <BND> . . SVTYPE=BND;CHR2=3;POS2=7 SU 0 8 8"]
    counts = count(vcf(tmp_path / "P.vcf", *rows, samples="NORMAL a b"))
    assert (found(counts, "a"), found(counts, "b")) == ({"tds_1-10Kb": 1, "trans": 1}, {"trans": 1})


@pytest.mark.parametrize(
    ("meta", "passed", "message"),
    [
        ("##source=GenerateSVCandidates 1.6.0", "PASS", "Give its somaticSV file"),
        ("##source=CNVkit v0.9", "PASS", "not junctions"),
        ("##source=LUMPY", "LowQual", "was dropped"),
    ],
)
def test_a_vcf_without_somatic_junctions_is_refused(tmp_path, meta, passed, message):
    with pytest.raises(InputError, match=message):
        count(vcf(tmp_path / "T.vcf", f"1 100 . N <DEL> . {passed} SVTYPE=DEL;END=5000", samples="", meta=[meta]))


def test_a_file_with_no_records_is_a_tumour_with_none(tmp_path):
    empty = vcf(tmp_path / "a.vcf", meta=["##source=LUMPY"]), save(simulate_rearrangements(1)[:0], tmp_path / "b.bedpe")
    assert count(*empty).sv32.sum(axis=1).to_dict() == {"a": 0, "b": 0}


@pytest.mark.parametrize(
    ("header", "tail", "channel"),
    [
        ("", "sv1 60 + -", "del"),
        ("#chrom1 start1 end1 chrom2 start2 end2 name score strand1 strand2", "sv1 60 + +", "inv"),
        ("#chr1 start1 end1 chr2 start2 end2 id/name brass_score strand1 strand2 sample", "1 9 - - T,N", "tds"),
        ("chrom1 start1 end1 chrom2 start2 end2 sample strand1 strand2 svclass", "T + - DEL", "del"),
        (
            "##fileformat=BEDPE\n#CHROM_A START_A END_A CHROM_B START_B END_B ID QUAL STRAND_A STRAND_B",
            "1 . - +",
            "tds",
        ),
    ],
)
def test_each_layout_of_bedpe(tmp_path, header, tail, channel):
    path = tmp_path / "T.bedpe"
    path.write_text(f"{header}\n1 99 100 1 4999 5000 {tail}\n2 9 10 . -1 -1 {tail}\n".lstrip().replace(" ", "\t"))
    counts = count(path)
    assert (found(counts, "T"), dropped(counts)) == ({f"{channel}_1-10Kb": 1}, {"no_junction": 1})


def test_strands_after_the_sample_are_brasss_only_with_its_empty_intervals(tmp_path):
    row = {"chrom1": 1, "start1": 9, "end1": 9, "chrom2": 1, "start2": 5000, "end2": 5000, "sample": "T"}
    table = pd.DataFrame([row]).assign(strand1="+", strand2="+")
    assert found(count(save(table, tmp_path / "T.bedpe"))) == {"del_1-10Kb": 1}
    with pytest.raises(InputError, match="Add a column svclass"):
        count(save(table.assign(end1=10, end2=5001), tmp_path / "T.bedpe"))


def test_files_are_joined_by_their_bare_names_or_a_sheet(tmp_path):
    segments = save(SEGMENTS.drop(columns="sample"), tmp_path / "P1.purple.cnv.somatic.tsv")
    junctions = save(simulate_rearrangements(1).drop(columns="sample"), tmp_path / "P1.manta.bedpe")
    for options, name in [
        ({}, "P1"),
        ({"known": ["P1.mutect2", "P10"]}, "P1.mutect2"),
        ({"listed": {segments: "x", junctions: "x"}}, "x"),
    ]:
        counts = count(segments, junctions, **options)
        assert list(counts.scars.index) == list(counts.sv32.index) == [name]


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize(
    ("ours", "known", "expected"),
    [
        (["T1_hisens", "T2_cluster1"], ["T1", "T2"], ["T1", "T2"]),
        (["T1__N1_hisens", "T2__N2_hisens"], ["T1", "T2__N2"], ["T1", "T2__N2"]),
        (["T1_vs_N.tumour", "T2"], ["T1", "T2_vs_N.mutect2_VEP.ann"], ["T1", "T2_vs_N.mutect2_VEP.ann"]),
        (["N_vs_T1.cnvs", "N_vs_T2.cnvs"], ["N_vs_T1", "N_vs_T2"], ["N_vs_T1", "N_vs_T2"]),
        (["N_vs_T1", "P__post"], ["N_vs_T2", "P"], ["N_vs_T1", "P__post"]),
        (["T1_cluster1", "T1_cluster2"], ["T1"], ["T1_cluster1", "T1_cluster2"]),
    ],
)
def test_pipelines_names_join_their_own_tumour_and_no_other(tmp_path, stated, ours, known, expected):
    tables = {name: SEGMENTS.assign(sample=name) if stated else SEGMENTS.drop(columns="sample") for name in ours}
    paths = [save(table, tmp_path / f"{name}.tsv") for name, table in tables.items()]
    assert list(count(*paths, known=known).scars.index) == expected


@pytest.mark.parametrize(
    ("final", "other"),
    [
        (".segments.txt", ".segments_raw.txt"),
        (".purple.cnv.somatic.tsv", ".purple.segment.tsv.gz"),
        ("_copynumber.txt", "_copynumber_extended.txt"),
        (".call.cns", ".bintest.cns"),
    ],
)
def test_a_callers_other_files_are_passed_over_only_beside_its_final_one(tmp_path, final, other):
    table = SEGMENTS.drop(columns="sample")
    for name, rows in ((f"A{final}", table), (f"A{other}", table[:9]), (f"B{other}", table[:7])):
        save(rows, tmp_path / name)
    assert count_variants(tmp_path).structure.cn48.sum(axis=1).tolist() == [len(table), 7]


def test_mantas_folders_give_each_tumours_somatic_calls(tmp_path):
    meta, record = ["##source=GenerateSVCandidates"], "1 100 . N <DEL> . PASS SVTYPE=DEL;END=5000"
    for name in "AB":
        (folder := tmp_path / name / "results/variants").mkdir(parents=True)
        vcf(folder / "somaticSV.vcf", f"{record};SOMATIC", samples="", meta=meta)
        vcf(folder / "diploidSV.vcf", record, samples="", meta=meta)
    segments = save(pd.concat([SEGMENTS.assign(sample=name) for name in "AB"]), tmp_path / "A/segments.tsv")
    assert read_mutations([tmp_path, segments])["SV32"].sum(axis=1).to_dict() == {"A": 1, "B": 1}


def test_totals_of_the_same_sample_in_another_file_change_nothing(tmp_path):
    totals = SEGMENTS[["sample", "chrom", "start", "end"]].assign(**{"seg.mean": 0.1})
    paths = [save(SEGMENTS, tmp_path / "a.tsv"), save(totals, tmp_path / "b.seg"), save(totals, tmp_path / "c.seg")]
    assert count(*paths).cn48.equals(count_segments(SEGMENTS))


def test_gatks_segments_are_refused_for_what_they_lack(tmp_path):
    top = "@HD\tVN:1.6\n" + "@SQ\tSN:1\tLN:9\n" * 400 + "CONTIG\tSTART\tEND\tNUM_POINTS_COPY_RATIO\tCALL\n"
    (path := tmp_path / "T.modelFinal.seg").write_text(top + "1\t5\t900\t4\t0\n" * 2)
    with pytest.raises(InputError, match="need the copies of each allele"):
        count_variants(path)


@pytest.mark.parametrize("seed", range(4))
def test_every_row_is_accounted_for_in_any_order_and_split(tmp_path, seed):
    random = np.random.default_rng(seed)
    for table, analyse, kind in (
        (simulate_segments(3, seed=seed), count_segments, "cn48"),
        (simulate_rearrangements(3, seed=seed), count_rearrangements, "sv32"),
    ):
        strays = table.sample(5, random_state=seed).assign(**{table.filter(like="chrom").columns[0]: "chrUn_1"})
        rows = pd.concat([table, strays]).sample(frac=1, random_state=seed)
        cut = random.integers(20, len(rows) - 20)
        counts = count(save(rows[: cut + 3], tmp_path / "a.tsv"), save(rows[cut:], tmp_path / "b.tsv"))
        assert counts.records[["read", "counted"]].sum().tolist() == [len(rows) + 3, len(table)]
        assert getattr(counts, kind).sort_index().equals(analyse(table))


def test_the_tables_are_read_back(tmp_path):
    counts = count(save(simulate_segments(), tmp_path / "a.tsv"), save(simulate_rearrangements(), tmp_path / "b.tsv"))
    paths = {name: save(table, tmp_path / f"{name}.tsv") for name, table in counts.tables().items()}
    assert [holds_scars(path) for path in paths.values()] == [False, False, True]
    assert read_scars(paths["scars"]).equals(counts.scars)
    assert all(read_catalogue(paths[name]).equals(getattr(counts, name).astype(float)) for name in ("cn48", "sv32"))


@pytest.mark.parametrize(
    "name",
    [
        "cn/ascatngs_breast.tsv",
        "cn/facets_HCC2218_cncf.tsv",
        "cn/pcawg_3samples.tsv",
        "sv/brass_breast50.bedpe",
        "sv/delly.vcf",
        "sv/lumpy.vcf",
        "sv/manta_HCC2218.vcf",
    ],
)
def test_catalogues_equal_sigprofilers_which_ignores_filters(data, name):
    folder = data / "tumours/examples"
    expected = read_catalogue(next(folder.glob(name.partition(".")[0] + ".expected_*")))
    counts = count(folder / f"{name}.gz", keep_filtered=True)
    ours = counts.sv32 if counts.cn48 is None else counts.cn48
    assert np.array_equal(ours.sort_index(), expected.sort_index())


def test_battenberg_equals_sigprofiler(data):
    folder = data / "tumours/examples/cn"
    expected = pd.read_csv(folder / "battenberg.expected_cn48.tsv", sep="\t").T  # The first sample has lost its name.
    assert np.array_equal(count(folder / "battenberg.tsv.gz").cn48, expected)


def test_real_files_that_sigprofiler_misreads(data):
    pcawg = count(data / "tumours/sv/pcawg_ovary_liver.bedpe.gz").sv32
    assert np.array_equal(pcawg, read_catalogue(data / "tumours/sv/pcawg_ovary_liver_sv32.tsv.gz").loc[pcawg.index])
    purple = count(data / "tumours/examples/sv/purple_COLO829.vcf.gz").sv32
    assert [purple.filter(like=kind).to_numpy().sum() for kind in ("del", "tds", "inv")] == [32, 7, 8]


def test_scarhrds_example(data):
    assert count(data / "tumours/examples/cn/scarhrd_test2_GRCh38.tsv.gz").scars.iloc[0, :4].tolist() == [
        25,
        35,
        33,
        93,
    ]


def test_two_callers_of_one_tumour_count_each_junction_once(tmp_path):
    junctions = simulate_rearrangements(2)
    other = junctions[::2].assign(start1=junctions["start1"] + 30)
    counts = count(save(junctions, tmp_path / "a.bedpe"), save(other, tmp_path / "b.bedpe"))
    assert counts.sv32.equals(count_rearrangements(junctions))
    assert dropped(counts) == {"duplicate": len(other)}


def test_a_file_that_gives_nothing_is_left_out_beside_others(tmp_path, caplog):
    total = save(SEGMENTS[["chrom", "start", "end", "total"]], tmp_path / "total.seg")
    failed = vcf(tmp_path / "T.vcf", "1 100 . N <DEL> . LowQual SVTYPE=DEL;END=5000", samples="")
    assert count(total, failed, known=["T"]).tables() == {}
    assert "total copy number only" in caplog.text
    assert "no SV32 of 'T'" in caplog.text


def test_a_folder_gives_the_same_as_the_tables_counted_from_it(tmp_path):
    (tmp_path / "calls").mkdir()
    save(SEGMENTS.drop(columns="sample"), tmp_path / "calls/P1.segments.tsv")
    save(simulate_rearrangements(1).drop(columns="sample"), tmp_path / "calls/P1.bedpe")
    count_variants(tmp_path / "calls").save(tmp_path / "counts")
    direct, again = read_mutations(tmp_path / "calls"), read_mutations(tmp_path / "counts")
    assert direct.keys() == again.keys() == {"CN48", "SV32", "scars"}
    assert all(list(table.index) == ["P1"] and np.array_equal(table, again[kind]) for kind, table in direct.items())


@pytest.mark.parametrize("step", [1, -1])
def test_ascats_vcf_gives_the_tumours_segments(tmp_path, step):
    cells = ((row, ["./.:2:1", f"./.:{row.total}:{row.minor}"][::step]) for row in SEGMENTS.itertuples())
    records = [f"{s.chrom} {s.start} . N <CNV> . . SVTYPE=CNV;END={s.end} GT:TCN:MCN {a} {b}" for s, (a, b) in cells]
    path = vcf(tmp_path / "T2.vcf", *records, samples=" ".join(["NORMAL", "TUMOUR"][::step]))
    assert count_variants(path).cn48.to_numpy().tolist() == count_segments(SEGMENTS).to_numpy().tolist()
