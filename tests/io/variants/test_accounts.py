"""Every row that is read is used or accounted for, and the order of the rows changes nothing."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.io.variants import vcf
from oncofactor.io.variants.genes import read_mutation_block
from oncofactor.io.variants.mutations import count_variants, read_calls, read_mutations
from oncofactor.io.variants.regions import read_designs
from oncofactor.io.variants.sample_names import read_sample_sheet
from oncofactor.signatures.variants.regions import covers, region_size
from tests.variant_files import COLUMNS, dropped, random_sequence, write_calls, write_fasta, write_lines

SEQUENCE = random_sequence(600)
FATES = ["counted", "filtered", "germline", "not_carried", "low_vaf", "absent_contig"]
ANNOVAR = "Chr Start End Ref Alt Func.refGene Gene.refGene ExonicFunc.refGene Otherinfo"
MAF = (
    "Hugo_Symbol Chromosome Start_Position Reference_Allele Tumor_Seq_Allele2 Tumor_Sample_Barcode FILTER "
    "Match_Norm_Seq_Allele2 t_ref_count t_alt_count"
)
VCF = "{contig} {at} . {ref} {alt} . {filter} ANN={alt}|stop_gained||G{at} GT:AD {normal} {tumour}"
# The header, a row, and the fates that the layout can tell.
LAYOUTS = {
    "pair.vcf": (f"{COLUMNS} FORMAT NORMAL TUMOR", VCF, FATES),
    "merged.vcf": (f"{COLUMNS} FORMAT A_N A_T B_N B_T", VCF + " {normal} {tumour}", FATES),
    "annovar.txt": (ANNOVAR, "{contig} {at} {at} {ref} {alt} exonic G{at} stopgain " + VCF, FATES),
    "cohort.maf": (MAF, "G{at} {contig} {at} {ref} {alt} P{sample} {filter} {in_normal} 30 {reads}", FATES),
    "vep.txt": (
        "#Uploaded_variation Location Allele Gene Consequence",
        "{contig}_{at}_{ref}/{alt} {contig}:{at} {alt} G{at} stop_gained",
        ["counted", "absent_contig"],
    ),
}


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    return write_fasta(tmp_path_factory.mktemp("genome") / "genome.fa", {"1": SEQUENCE})


def simulate(template, fates, random):
    """Rows, of which five come twice, and what must become of them."""
    rows, expected = [], Counter(duplicate=5)
    for number, at in enumerate(random.choice(np.arange(20, 580), 150, replace=False)):
        fate, ref = "counted" if number < 5 else random.choice(fates), SEQUENCE[at - 1]
        alt = ref + "AC" if random.random() < 0.2 else "ACGT"["CGTA".index(ref)]
        reads = {"not_carried": 0, "low_vaf": 1}.get(fate, 10)
        fields = {"at": at, "ref": ref, "alt": alt, "reads": reads, "sample": random.integers(12)}
        fields |= {"contig": "9" if fate == "absent_contig" else "1", "in_normal": alt if fate == "germline" else ref}
        fields |= {"filter": random.choice(["a", "b"]) if fate == "filtered" else "PASS"}
        fields |= {"normal": f"0/{int(fate == 'germline')}", "tumour": f"0/{int(reads > 0)}:30,{reads}"}
        rows.append(template.format(**fields))
        expected[fate] += 1
    return rows + rows[:5], expected


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("seed", range(2))
def test_records_in_are_counted_or_dropped_in_any_order(tmp_path, genome, monkeypatch, name, seed):
    monkeypatch.setattr(vcf, "_BLOCK", 3000)
    (header, template, fates), random = LAYOUTS[name], np.random.default_rng(seed)
    rows, expected = simulate(template, fates, random)
    options, results = {"min_vaf": 0.05 * ("low_vaf" in fates)}, []
    for order in (rows, random.permutation(rows)):
        path = write_lines(tmp_path / name, header, *order)
        counts = count_variants(path, genome=genome, per_mutation=True, **options)
        results.append([*counts.tables().values(), read_calls(path, **options), read_mutation_block(path)])
    for one, other in zip(*results, strict=True):
        pd.testing.assert_frame_equal(one, other)
    copies = 2 if name == "merged.vcf" else 1
    assert counts.records["read"].sum() == copies * len(rows)
    assert dropped(counts) | {"counted": counts.records["counted"].sum()} == {
        k: copies * n for k, n in expected.items()
    }
    listed = pd.crosstab(counts.mutations["sample"], counts.mutations["channel"], dropna=False)
    catalogues = pd.concat(counts.catalogues().values(), axis=1)
    assert (listed.loc[catalogues.index, catalogues.columns].to_numpy() == catalogues.to_numpy()).all()


def test_counted_mutations_are_written_as_in_a_maf(tmp_path):
    path = write_lines(tmp_path / "s.tsv", "chrom pos ref alt", "chr1 2 CC TT", "chr1 5 GA G", "chr1 8 C CAT")
    genome = write_fasta(tmp_path / "g.fa", {"1": "ACCTGACCGG"})
    mutations = read_mutations(path, genome=genome, per_mutation=True)["mutations"]
    assert mutations[["position", "ref", "alt", "channel"]].to_numpy().tolist() == [
        [2, "C", "T", "A[C>T]C"],
        [2, "CC", "TT", "CC>TT"],
        [3, "C", "T", "C[C>T]T"],
        [6, "A", "-", "1:Del:T:0"],
        [8, "-", "AT", "2:Ins:R:0"],
    ]
    assert list(read_mutations(path, with_calls=True)) == ["calls"]
    assert read_mutations(path, genome=genome)["calls"]["position"].tolist() == [2, 3, 6, 9]
    assert "calls" not in read_mutations(path, genome=genome, with_calls=False)
    with pytest.raises(InputError, match="does not carry the sequence"):
        read_mutations(path)


@pytest.mark.parametrize("row", ["T weak . 0/0 0/1", ". 0/1 0/1", "<NON_REF> PASS . 0/0 0/1"])
def test_a_file_that_lost_all_its_calls_is_refused_unless_its_sample_has_others(tmp_path, row):
    genome = write_fasta(tmp_path / "g.fa", {"1": "C" * 50})
    for name, rows in (("a.snv", [". 0/0 0/1"]), ("a.indel", [row]), ("none", [])):
        write_calls(tmp_path / f"{name}.vcf", "NORMAL TUMOR", "GT", rows)
    with pytest.raises(InputError, match=r"a\.indel\.vcf: all its calls were dropped \(1: "):
        count_variants(tmp_path, genome=genome)
    assert count_variants(tmp_path, genome=genome, join=True).sbs96.sum(axis=1).to_dict() == {"a": 1, "none": 0}


@pytest.mark.parametrize("rows", [[". 0/1 0/0"], ["T weak . 0/0 0/1"] * 2])
def test_a_misread_file_or_the_greater_part_of_a_sample_may_not_be_lost(tmp_path, rows):
    for name, calls in (("a.snv", rows), ("a.indel", [". 0/0 0/1"])):
        write_calls(tmp_path / f"{name}.vcf", "NORMAL TUMOR", "GT", calls)
    with pytest.raises(InputError, match=r"a\.snv\.vcf: all its calls were dropped"):
        read_calls(tmp_path, join=True)


def test_a_damaged_table_in_a_folder_of_its_kind_is_not_passed_over(tmp_path):
    write_lines(tmp_path / "a.tsv", "chrom pos ref alt", "1 5 C T")
    (tmp_path / "notes.txt").touch()
    assert len(read_calls(tmp_path)) == 1
    (tmp_path / "b.tsv").touch()
    with pytest.raises(InputError, match=r"b\.tsv holds no table"):
        read_calls(tmp_path)


@pytest.mark.parametrize("seed", range(5))
def test_every_row_of_a_bed_file_is_a_region(tmp_path, seed):
    random, inside, rows = np.random.default_rng(seed), np.zeros(1100, bool), []
    for start, length in random.integers(1, (1000, 40), (30, 2)):
        inside[start : start + length] = True
        rows.append(f"{random.choice(['1', 'chr1'])} {start} {start + length}" + " x" * random.choice([0, 1, 3, 9]))
    for order in (sorted(rows, key=len), random.permutation(rows)):
        regions = read_regions(write_lines(tmp_path / "r.bed", *["chrom start end"] * (seed % 2), *order))
        assert (covers(regions, "1", np.arange(1100)) == inside).all()
        assert region_size(regions) == inside.sum()
    for order in (["1 x 9", *rows], [*rows, "1 5"]):
        with pytest.raises(InputError, match=r"line \d+: .* is no position"):
            read_regions(write_lines(tmp_path / "r.bed", *order))


def read_regions(path):
    (regions,) = read_designs(path).values()
    return regions


@pytest.mark.parametrize("header", [["@HD VN:1.6", "@SQ SN:1"], []])
def test_picards_intervals_count_from_one(tmp_path, header):
    assert region_size(read_regions(write_lines(tmp_path / "r", *header, "1 5 9 + x"))) == 5
    assert region_size(read_regions(write_lines(tmp_path / "r", "1 5 9 +"))) == 4


@pytest.mark.parametrize("seed", range(3))
def test_every_row_of_a_sample_sheet_is_used_or_refused(tmp_path, seed):
    random, header = np.random.default_rng(seed), "sample snv_vcf indel_vcf bam_file normal_vcf"
    paths = [write_calls(tmp_path / f"{i}.vcf", "x", "GT", [". 0/1"] * (i + 1)) for i in range(8)]
    owners = {paths[2 * i + j]: f"P{i}" for i in range(4) for j in (0, 1)}
    rows = random.permutation([f"P{i} {2 * i}.vcf {2 * i + 1}.vcf {i}.bam n{i}.vcf" for i in range(4)])
    sheet = write_lines(tmp_path / "sheet.tsv", header, *rows)
    assert read_sample_sheet(sheet) == owners
    assert read_calls(samples=sheet)["sample"].value_counts(sort=False).to_dict() == {
        "P0": 2,
        "P1": 4,
        "P2": 6,
        "P3": 8,
    }
    assert "Left out, since their files were not given: 'P3'" in " ".join(
        read_calls(paths[:6], samples=sheet).attrs["notes"]
    )
    with pytest.raises(InputError, match=r"7\.vcf' to 'P3', but no such file is among the inputs"):
        read_calls(paths[:7], samples=sheet)
    with pytest.raises(InputError, match=r"'typo\.vcf' to 'P9'"):
        read_calls(paths, samples=write_lines(sheet, header, *random.permutation([*rows, "P9 typo.vcf NA ~ ~"])))


@pytest.mark.parametrize("step", [1, -1])
def test_sites_come_once_with_their_genes_from_all_files(tmp_path, step):
    rows = ["b chr1 2 C T AAX Silent", "b chr1 2 C T BBX Missense_Mutation", "a 1 3 C T CCX Silent"][::step]
    named = write_lines(tmp_path / "m.tsv", "sample chrom pos ref alt gene consequence", *rows)
    plain = write_lines(tmp_path / "c.tsv", "chrom pos ref alt", "1 7 C A")
    sites = read_mutations([named, plain], genome=write_fasta(tmp_path / "g.fa", {"1": "ACCTGACCGG"}))["calls"]
    assert sorted(sites.to_numpy().tolist()) == [["a", "1", 3, "CCX"], ["b", "1", 2, "BBX"], ["c", "1", 7, ""]]


@pytest.mark.parametrize("alt", [".", "C", "N"])
def test_calls_that_change_nothing_are_not_a_tumour_without_mutations(tmp_path, alt):
    header = "#CHROM POS ID REF ALT QUAL FILTER INFO"
    with pytest.raises(InputError, match="all its calls were dropped"):
        read_calls(write_lines(tmp_path / "a.vcf", header, f"1 5 . C {alt} . PASS ."))
    assert len(read_calls(write_lines(tmp_path / "b.vcf", header, f"1 5 . C T,{alt} . PASS ."))) == 1


@pytest.mark.parametrize(("ours", "theirs"), [("23", "chrX"), ("Y", "24")])
def test_numbered_sex_chromosomes_lie_in_the_regions(tmp_path, ours, theirs):
    calls = write_lines(tmp_path / "a.tsv", "chrom pos ref alt", f"{ours} 5 C T", f"{ours} 50 C T")
    assert read_calls(calls, regions=write_lines(tmp_path / "r.bed", f"{theirs} 0 9"))["position"].tolist() == [5]
