import gzip

import pandas as pd
import pytest

from oncofactor.io.variants.inputs import read_files
from oncofactor.io.variants.request import Reading
from oncofactor.signatures.structure import builds
from oncofactor.signatures.variants.ledger import Ledger
from oncofactor.signatures.variants.selection import Criteria
from tests.variant_files import write_calls, write_fasta, write_lines, write_vcf

KINDS = ["sbs96", "dbs78", "id83"]


@pytest.fixture
def variants(data):
    return data / "signatures/variants"


def expected(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def test_a_folder_of_real_files_equals_sigprofiler(run, variants):
    folder = variants / "chr22"
    result = run("signatures", "count", folder, "--genome", folder / "GRCh37_chr22_1-22000000.fa.gz")
    for kind in KINDS:
        wanted = expected(folder / f"expected_{kind}.tsv")
        assert result.table(kind, index_col=0).equals(wanted[sorted(wanted.columns)])
        assert (result.folder / f"figures/{kind}.svg").is_file()
    assert result.summary["records_read"] == result.summary["records_counted"] == 189
    assert len(result.summary["inputs"]) == 13


def test_a_whole_genome_in_two_files_equals_sigprofiler(run, variants):
    folder = variants / "windows"
    result = run("signatures", "count", folder, "--genome", folder / "windows.fa", "--join", "--no-report")
    for kind in KINDS:
        assert result.table(kind, index_col=0)["MCF10A_strelka"].equals(
            expected(folder / f"expected_{kind}.tsv")["sigprofiler"]
        )


def test_context_columns_need_no_genome(run, variants):
    result = run("signatures", "count", variants / "context", "--keep-filtered", "--no-report")
    counts = result.table("sbs96", index_col=0)
    assert counts[sorted(counts.columns[:3])].equals(expected(variants / "context/TCGA_LUSC_expected_sbs96.tsv"))
    assert counts.iloc[:, 3:].equals(expected(variants.parent / "zou2021/sbs96_counts.tsv")[counts.columns[3:]])
    assert not (result.folder / "id83.tsv").exists()
    assert "19 indels" in result.stderr


def test_every_callers_file_parses_and_reconciles(variants):
    paths = sorted((variants / "callers").iterdir())
    ledger = Ledger(read_files(paths, Reading(Criteria(["Tier1"])), {})[0])
    records = ledger.table()
    for path in paths:
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        lines = sum(not line.startswith(b"#") for line in text.splitlines()) - (".vcf" not in path.name)
        assert records.loc[records["file"] == str(path), "read"].sum() == lines
    assert ledger.failed_filters()["REJECT"] == 495
    assert "Tier1" not in ledger.failed_filters()
    somatic = sum(";SS=2;" in line and "\tPASS\t" in line for line in paths[-1].read_text().splitlines())
    assert records.set_index("sample").loc["varscan", "counted"] == somatic


def test_a_wrong_genome_leaves_no_result(run, variants, tmp_path):
    genome = write_fasta(tmp_path / "wrong.fa", {"1": "ACGT" * 10_000})
    result = run("signatures", "count", variants / "windows/MCF10A_strelka_snv.vcf.gz", "--genome", genome, status=2)
    assert "REF disagrees" in result.stderr
    assert not (result.folder / "sbs96.tsv").exists()


@pytest.mark.parametrize("records", [1, 0])
def test_the_report_shows_names_as_text_with_or_without_mutations(run, tmp_path, records):
    vcf = write_vcf(tmp_path / "s.vcf", [("1", 2, "C", "T", ".", "0/1", "0/0")] * records, samples=["<i>$x^$", "細胞"])
    result = run("signatures", "count", vcf, "--genome", write_fasta(tmp_path / "g.fa", {"1": "ACGT"}))
    assert list(result.table("sbs96").columns[1:]) == ["<i>$x^$", "細胞"]
    assert "<i>$x" not in (result.folder / "report.html").read_text(encoding="utf-8")


def test_segments_and_junctions_join_the_small_variants_of_a_sheet(run, tmp_path):
    write_calls(tmp_path / "a.vcf", "x", "GT:AD", [". 0/1:30,10", ". 0/1:99,1"])
    segments = (f"{contig} 1 {int(length)} 2 1" for contig, length in enumerate(builds._TABLE[:, 0], 1))
    write_lines(tmp_path / "b.tsv", "chr startpos endpos nMajor nMinor", *segments)
    write_lines(tmp_path / "c.bedpe", "chrom1 start1 end1 chrom2 start2 end2 svclass", "1 9 10 2 9 10 translocation")
    sheet = write_lines(tmp_path / "sheet.txt", "sample snv_vcf segments sv", "P1 a.vcf b.tsv c.bedpe")
    genome = write_fasta(tmp_path / "g.fa", {"1": "C" * 50})
    result = run(
        "signatures",
        "count",
        "--samples",
        sheet,
        "--genome",
        genome,
        "--min-vaf",
        0.05,
        "--build",
        "GRCh37",
        "--no-report",
    )
    assert [result.table(kind)["P1"].sum() for kind in ("sbs96", "cn48", "sv32")] == [1, 22, 1]
    assert list(result.table("scars")["sample"]) == ["P1"]
    records = result.table("records")
    assert list(records["read"]) == list(records["counted"] + records.filter(like="dropped").sum(axis=1)) == [2, 22, 1]
    alone = run("signatures", "count", tmp_path / "c.bedpe")
    assert sorted(path.name for path in alone.folder.glob("*.tsv")) == ["records.tsv", "sv32.tsv"]
