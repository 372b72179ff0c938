import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncofactor import execution
from oncofactor.errors import InputError
from oncofactor.io.variants import vcf
from oncofactor.io.variants.mutations import count_variants, read_mutations
from oncofactor.signatures.channels import ID83, mutation_type_table
from tests.variant_files import dropped, found, random_sequence, write_fasta, write_vcf

#           1234567890123456789012345678
SEQUENCE = "ACAGTCGTTTTACCGATNCAGCTAGCTC"
FIRST, SECOND, DELETION = ("1", 2, "C", "A"), ("1", 6, "C", "T"), ("1", 7, "GT", "G")
LONG = random_sequence(400)


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    contigs = {"chr1": SEQUENCE, "chrM": SEQUENCE, "chrX": SEQUENCE, "chr2": LONG}
    return write_fasta(tmp_path_factory.mktemp("genome") / "genome.fa", contigs)


@pytest.fixture
def count(tmp_path, genome):
    def count(rows, samples=(), meta=(), **options):
        counts = count_variants(
            write_vcf(tmp_path / "s.vcf", rows, samples=samples, meta=meta), genome=genome, **options
        )
        records = counts.records
        assert (records["read"] == len(rows)).all()
        assert records["read"].equals(records["counted"] + records.filter(like="dropped").sum(axis=1))
        return counts

    return count


def test_contig_spellings_are_matched_and_absent_ones_counted(count):
    counts = count([(contig, 2, "C", "A") for contig in ("1.0", "MT", "23", "GL000220.1", "NC_000001.10")])
    assert found(counts.sbs96) == {"A[C>A]A": 3}
    assert dropped(counts) == {"duplicate": 1, "absent_contig": 1}


def test_a_wrong_build_is_refused_with_the_share(count):
    right = [("2", i + 1, LONG[i], "ACGT"["CGTA".index(LONG[i])]) for i in range(2, 302, 3)]
    assert dropped(count([*right, ("1", 2, "G", "A"), ("1", 7, "GA", "G"), ("1", 7, "A", "AT")])) == {"ref_mismatch": 3}
    with pytest.raises(InputError, match=r"s\.vcf: REF disagrees with the genome in \d\d of 100 records \([678]\d%\)"):
        count([(contig, position + 1, ref, alt) for contig, position, ref, alt in right])
    with pytest.raises(InputError, match="past the end"):
        count([("1", position + 100, ref, alt) for _, position, ref, alt in right])


def test_filters(count):
    rows = [(*FIRST, "."), (*SECOND, "Tier1"), (*DELETION, "Tier1;weak"), ("1", 13, "C", "G", "")]
    counts = count(rows)
    assert counts.filters == {"Tier1": 1, "Tier1;weak": 1}
    assert counts.records.loc[0, ["counted", "filters"]].tolist() == [2, "Tier1=1, Tier1;weak=1"]
    assert count(rows, keep_filtered=["Tier1"]).filters == {"Tier1;weak": 1}
    assert dropped(count(rows, keep_filtered=True)) == {}


def test_awkward_alleles_and_places(count):
    rows = [("1", 2, "C", "A,G"), ("1", 5, "TCG", "TTG"), ("1", 7, "GTT", "GT,GTTT"), ("1", 13, "CC", "TT")]
    rows += [("1", 20, "AGC", "TTT"), ("1", 22, "C", "<DEL>"), ("1", 1, "A", "G"), ("1", 28, "C", "T")]
    rows += [("1", 17, "T", "C"), ("1", 17, "T", "TA"), ("1", 99, "C", "T"), ("1", 0, "N", ".")]
    counts = count(rows)
    assert found(counts.sbs96) == {"A[C>A]A": 1, "A[C>G]A": 1, "T[C>T]G": 1, "A[C>T]C": 1, "C[C>T]G": 1}
    assert found(counts.dbs78) == {"CC>TT": 1}
    assert found(counts.id83) == {"1:Del:T:3": 1, "1:Ins:T:4": 1}
    assert dropped(counts) == {
        "unknown_context": 4,
        "past_contig_end": 1,
        "complex": 1,
        "structural": 1,
        "no_change": 1,
    }


def test_each_adjacent_pair_is_a_doublet_in_any_order_but_not_across_samples(count):
    run = [("1", 14, "C", "T"), ("1", 12, "A", "G"), ("1", 13, "C", "T")]
    counts = count(run)
    assert (found(counts.dbs78), counts.sbs96.to_numpy().sum()) == ({"AC>GT": 1, "CC>TT": 1}, 3)
    assert not count([(*run[0], ".", "0/1", "0/0"), (*run[2], ".", "0/0", "0/1")], ["a", "b"]).dbs78.any(axis=None)


@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["TUMOR", "NORMAL"], {}),
        (["x", "y"], {"meta": ["##tumor_sample=x"]}),
        (["x", "y"], {"meta": ["##normal_sample=y"]}),
        (["x", "y"], {"meta": ["##PEDIGREE=<Derived=x,Original=y>"]}),
        (["x", "y"], {"normals": ["y"]}),
        (["P1_tumour", "P1_blood"], {}),
        (["P1-T", "P1-N"], {}),
        (["TCGA-AB-2988-03A", "TCGA-AB-2988-11A"], {}),
    ],
)
def test_only_the_tumours_own_variants_count(count, names, options, flip):
    calls = [
        (FIRST, "0/1", "0/0"),
        (SECOND, "0/0", "0/1"),
        (DELETION, "1/1", "0|1"),
        (("1", 13, "C", "A,G"), "1/2", "0/1"),
    ]
    counts = count([(*site, "PASS", *pair[::flip]) for site, *pair in calls], names[::flip], **options)
    assert list(counts.sbs96.index) == ["s"]
    assert found(counts.sbs96) == {"A[C>A]A": 1, "A[C>G]C": 1}
    assert dropped(counts) == {"germline": 1, "not_carried": 1}


def test_each_carrier_of_a_cohort_gets_its_alleles(count):
    rows = [("1", 2, "C", "A,G", ".", "0/1", "2|2", "./.", "0/0"), (*SECOND, ".", "0/1", "0/0", "1", ".")]
    counts = count(rows, ["a", "b", "normal_colon", "d"])
    assert {sample: found(counts.sbs96, sample) for sample in counts.sbs96.index} == {
        "a": {"A[C>A]A": 1, "T[C>T]G": 1},
        "b": {"A[C>G]A": 1},
        "normal_colon": {"T[C>T]G": 1},
        "d": {},
    }


def test_the_tumours_of_one_mutect2_run_go_by_their_reads(tmp_path, genome):
    rows = [
        (*FIRST, ".", "0/1:9,4", "0/1:9,0", "0/0:9,1"),
        ("1", 6, "C", "T,A", ".", "0/1/2:9,0,3", "0/1/2:9,10,0", "0/0:9,0,0"),
    ]
    meta = ["##source=Mutect2", "##normal_sample=n", "##tumor_sample=a", "##tumor_sample=b"]
    path = write_vcf(tmp_path / "s.vcf", rows, samples=["a", "b", "n"], meta=meta)
    path.write_text(path.read_text().replace("GT:DP", "GT:AD:DP"))
    counts = count_variants(path, genome=genome)
    assert (found(counts.sbs96, "a"), found(counts.sbs96, "b")) == ({"A[C>A]A": 1, "T[C>A]G": 1}, {"T[C>T]G": 1})


def test_one_sample_goes_by_genotype_unless_it_carries_nothing(count, caplog):
    assert dropped(count([(*FIRST, ".", "0/1"), (*SECOND, ".", "0/0")], ["x"])) == {"not_carried": 1}
    assert dropped(count([(*FIRST, ".", "./."), (*SECOND, ".", "0/0")], ["x"])) == {}
    assert "genotypes are ignored" in caplog.text


def test_regions(count, tmp_path):
    (tmp_path / "r.bed").write_text("track name=x\nchr1\t5\t6\nchr1\t0\t1\nchr1\t6\t12\nchr1\t6\t7\n")
    counts = count([FIRST, SECOND, DELETION, ("1", 13, "C", "G"), ("MT", 6, "C", "T")], regions=tmp_path / "r.bed")
    assert (found(counts.sbs96), dropped(counts)) == ({"T[C>T]G": 1}, {"outside_regions": 3})


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\t", "  ").encode(),
        lambda text: text.replace("\n", "\t\t\n\n  \n").replace("A,G", '"A,G"').encode(),
        lambda text: text.replace("\tTUMOR", "\tTUMOR\tGene\tScore").replace("30\n", "30\tTP53\t10\n").encode(),
        lambda text: text.replace("\t.\tPASS", "\t\t").rstrip().encode(),
        lambda text: (text + text).encode(),
        lambda text: "\n".join("\t".join(line.split("\t")[:5]) for line in text.splitlines()[2:]).encode(),
    ],
)
@pytest.mark.parametrize("block", [7, 1 << 20])
def test_a_vcf_however_it_was_saved(tmp_path, genome, monkeypatch, save, block):
    monkeypatch.setattr(vcf, "_BLOCK", block)
    rows = [("1", 2, "C", "A,G", "PASS", "1/2"), (*DELETION, "PASS", "0/1")]
    path = write_vcf(tmp_path / "s.vcf", rows, samples=["TUMOR"])
    path.write_bytes(save(path.read_text()))
    counts = count_variants(path, genome=genome)
    assert found(counts.sbs96, "s") | found(counts.id83, "s") == {"A[C>A]A": 1, "A[C>G]A": 1, "1:Del:T:3": 1}
    assert len(counts.sbs96) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1\tsix\t.\tC\tT\t.\t.\t.\tGT\t0/1\n", "line 4: 'six' is no position"),
        ("1\t1.2E+07\t.\tC\tT\t.\t.\t.\tGT\t0/1\n", "line 4: .* is no position"),
        ("1\t6\t.\tC\tT\t.\tPA", "line 4: 7 of 10 .* cut short"),
        ("1\t6\t.\tC\tT\t.\t.\t.\tGT\thet\n", "line 4: 'het' is no genotype"),
        ("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ty\n", "line 4: a second header"),
    ],
)
def test_one_bad_file_is_named_with_its_line(tmp_path, genome, line, message):
    paths = [write_vcf(tmp_path / f"s{i}.vcf", [(*FIRST, ".", "0/1")], samples=["x"]) for i in range(5)]
    paths[3].write_text(paths[3].read_text() + line)
    with pytest.raises(InputError, match=rf"s3\.vcf, {message}"):
        count_variants(tmp_path, genome=genome)


def test_a_file_without_records_is_a_sample_without_mutations(count, tmp_path):
    assert count([], ["NORMAL", "TUMOR"]).totals().to_dict("index") == {"s": {"SBS96": 0, "DBS78": 0, "ID83": 0}}
    (tmp_path / "t.tsv").write_text("chrom\tpos\tref\talt\n")
    assert count_variants(tmp_path / "t.tsv").sbs96.sum(axis=1).to_dict() == {"t": 0}


@pytest.mark.parametrize(
    ("files", "join", "samples"),
    [
        (["P08.S3.pass.vcf.gz", "P08.S4.pass.vcf.gz"], True, ["P08.S3.pass", "P08.S4.pass"]),
        (["a/out/calls.vcf", "b/out/calls.vcf"], False, ["a/calls", "b/calls"]),
        (["a.vcf", "a.vcf.gz"], False, ["a.vcf", "a.vcf.gz"]),
        (["a_snv.vcf", "a_indel.vcf"], False, ["a_snv", "a_indel"]),
        (["a.snvs.vcf", "a.indels.vcf"], True, ["a"]),
        (["snv/a.vcf", "indel/a.vcf"], True, ["a"]),
        (["a/snv.vcf", "a/indel.vcf", "b/snv.vcf"], True, ["a", "b"]),
    ],
)
def test_samples_are_named_after_files(tmp_path, genome, files, join, samples):
    counts = count_variants([write_vcf(tmp_path / file, [FIRST]) for file in files], genome=genome, join=join)
    assert counts.sbs96.sum(axis=1).to_dict() == dict.fromkeys(samples, 1)


def test_a_sample_sheet_joins_files_and_can_list_them(tmp_path, genome):
    paths = [write_vcf(tmp_path / "calls" / f"{i}.vcf", [row]) for i, row in enumerate([FIRST, DELETION, SECOND])]
    expected = {"001": {"SBS96": 1, "DBS78": 0, "ID83": 1}, "NA": {"SBS96": 1, "DBS78": 0, "ID83": 0}}
    (tmp_path / "names.csv").write_text("file,sample\n0.vcf,001\n1.vcf,001\n2.vcf,NA\n")
    (tmp_path / "wide.csv").write_text("Sample,SNV,Indel\n001,calls/0.vcf,calls/1.vcf\nNA,calls/2.vcf,\n")
    assert count_variants(paths, genome=genome, samples=tmp_path / "names.csv").totals().to_dict("index") == expected
    assert count_variants(genome=genome, samples=tmp_path / "wide.csv").totals().to_dict("index") == expected
    with pytest.raises(InputError, match="names none of the files"):
        count_variants(paths, genome=genome, samples={"other.vcf": "a"})


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("sample chrom pos ref alt", ["1 2 C A", "1 7 GT G", "1 13 C CAC"]),
        (
            "Tumor_Sample_Barcode Chromosome Start_Position Reference_Allele Tumor_Seq_Allele1 Tumor_Seq_Allele2",
            ["1 2 C A C", "1 8 T T -", "1 13 - - AC"],
        ),
        (
            "icgc_sample_id chromosome chromosome_start reference_genome_allele mutated_to_allele",
            ["1 2 C A", "1 8 T -", "1 14 - AC"],
        ),
    ],
)
def test_tables_count_a_mutation_once_in_each_sample(tmp_path, genome, header, rows):
    path = tmp_path / "calls.txt"
    path.write_text("\n".join([header, *(f"{sample} {row}" for sample in "aab" for row in rows)]).replace(" ", "\t"))
    for source in (path, pd.read_csv(path, sep="\t")):
        counts = count_variants(source, genome=genome)
        for sample in "ab":
            expected = {"A[C>A]A": 1, "1:Del:T:3": 1, "2:Ins:R:1": 1}
            assert found(counts.sbs96, sample) | found(counts.id83, sample) == expected
        assert dropped(counts) == {"duplicate": 3}


def test_contexts_stand_in_for_a_genome_except_for_indels():
    rows = [(10, "C", "A", "ttACGtt"), (20, "G", "T", "ACG"), (30, "C", "A", "A[C>A]G"), (40, "CC", "TT", "GACCTA")]
    rows += [(50, "T", "-", "AAAATTTTT"), (60, "C", "T", None)]
    frame = pd.DataFrame(rows, columns=["pos", "ref", "alt", "context"]).assign(chrom=1)
    counts = count_variants(frame)
    assert found(counts.sbs96) == {"A[C>A]G": 3, "A[C>T]C": 1, "C[C>T]T": 1}
    assert (found(counts.dbs78), counts.id83) == ({"CC>TT": 1}, None)
    assert dropped(counts) == {"needs_genome": 1, "unknown_context": 1}
    with pytest.raises(InputError, match="`genome`"):
        count_variants(frame.drop(columns="context"))


def test_threads_change_nothing(tmp_path, genome):
    paths = [write_vcf(tmp_path / f"{i}.vcf", [FIRST, SECOND, DELETION][i % 3 :]) for i in range(9)]
    results = []
    for threads in (1, 3):
        with execution(threads=threads):
            results.append(count_variants(paths, genome=genome).tables())
    assert all(table.equals(results[1][name]) for name, table in results[0].items())


def test_a_mixture_is_joined_by_sample_and_uncalled_indels_are_not_zeros(tmp_path, genome):
    paths = [write_vcf(tmp_path / f"{name}.vcf", [FIRST]) for name in ("uncalled", "catalogued")]
    paths.append(write_vcf(tmp_path / "cohort.vcf", [(*DELETION, ".", "0/1", "0/0")], samples=["some", "zero"]))
    paths.append(tmp_path / "id83.csv")
    mutation_type_table(pd.DataFrame(1, ["catalogued"], list(ID83))).to_csv(paths[-1], index=False)
    mutations = read_mutations(paths, genome=genome)
    assert mutations["SBS96"].sum(axis=1).to_dict() == {"uncalled": 1, "catalogued": 1, "some": 0, "zero": 0}
    assert mutations["ID83"].sum(axis=1).to_dict() == {"catalogued": 83, "some": 1, "zero": 0}
    with pytest.raises(InputError, match=r"ID83 counts of 'catalogued' are in .*id83\.csv and the variant files"):
        read_mutations([write_vcf(paths[1], [DELETION]), paths[-1]], genome=genome)


def test_finer_catalogues_come_collapsed_and_as_they_are(data):
    mutations = read_mutations(data / "signatures/layouts/sigprofiler_21BRCA.SBS1536.all")
    assert {kind: table.shape[1] for kind, table in mutations.items()} == {"SBS96": 96, "other": 1536}


SEEDS = [
    "##source=Mutect2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b\n1 2 . C A . . . GT:AD 0/1:3,0 0/1:3,2\n",
    "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT NORMAL TUMOR\n"
    "1 2 . C A,G . PASS . GT:DP 0/0:3 0/2:3\n1 7 . GT G . low . GT 0/0 0/1\n",
    "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c\n1 2 . C A . . . GT 0/0 0/1 1\n1 6 . C CT . . . GT 1|1 . 0\n",
    "Chr Start Ref Alt Otherinfo\n1 2 C A 1 2 . C A . PASS . GT 0/1\n1 6 C T 1 6 . C T . low . GT 0/1\n",
    "#Uploaded_variation Location Allele\n1_2_C/A 1:2 A\n1_8_T/- 1:8 -\n",
    "1 2 . C A\n1 7 . GT G\n",
    "sample chrom pos ref alt context filter\na 1 2 C A ACA PASS\nb 1 8 T - GTT low\n",
]
JUNK = ["", "\t", "\n", "\r", "\0", "#", '"', ",", ":", "-", ".", "/", "9" * 25, "é", "GT", "N", " ", "-1"]


@settings(max_examples=300)
@given(
    seed=st.sampled_from(SEEDS),
    edits=st.lists(
        st.tuples(st.integers(0, 200), st.sampled_from([0, 1, 2, 9, 200]), st.sampled_from(JUNK)), max_size=3
    ),
    with_genome=st.booleans(),
)
def test_damaged_files_reconcile_or_are_refused(tmp_path_factory, genome, seed, edits, with_genome):
    text = seed.replace(" ", "\t")
    for at, length, junk in edits:
        at %= len(text) + 1
        text = text[:at] + junk + text[at + length :]
    path = tmp_path_factory.getbasetemp() / "damaged.txt"
    path.write_bytes(text.encode())
    try:
        counts = count_variants(path, genome=genome if with_genome or "context" not in seed else None)
    except InputError as error:
        assert "damaged.txt" in str(error)
        return
    assert counts.records["read"].le(len(text.splitlines())).all()
    assert counts.records.select_dtypes("number").ge(0).all(axis=None)
    assert counts.records["counted"].sum() <= counts.totals().to_numpy().sum()
