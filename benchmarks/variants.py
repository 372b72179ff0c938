"""Counting variants, on a simulated genome of human size, and beside SigProfilerMatrixGenerator on chromosome 22."""

import contextlib
import gzip
import hashlib
import io
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import DATA, Case, Comparison, Size, timed
from oncofactor.io.variants.mutations import count_variants

_LINE = 60
_LETTERS = np.frombuffer(b"ACGT", np.uint8)
_HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tNORMAL\tTUMOR\n"
_TAIL = (
    ".\tPASS\tDP=70;ECNT=1;NLOD=8.43;POPAF=6.00;TLOD=44.96\tGT:AD:AF:DP:F1R2:F2R1"
    "\t0/0:28,0:0.034:28:12,0:16,0\t0/1:23,15:0.400:38:12,6:11,9\n"
)


def write_genome(path: Path, contigs: int, length: int) -> np.ndarray:
    """An indexed FASTA whose contigs all have the same random bases, which are returned."""
    bases = _LETTERS[np.random.default_rng(0).integers(4, size=length // _LINE * _LINE, dtype=np.uint8)]
    if not path.exists():
        lines = np.pad(bases.reshape(-1, _LINE), ((0, 0), (0, 1)), constant_values=ord("\n"))
        with path.open("wb") as fasta, Path(f"{path}.fai").open("w") as index:
            for contig in range(1, contigs + 1):
                fasta.write(b">chr%d\n" % contig)
                index.write(f"chr{contig}\t{len(bases)}\t{fasta.tell()}\t{_LINE}\t{_LINE + 1}\n")
                fasta.write(lines.data)
    return bases


def write_vcf(path: Path, bases: np.ndarray, contigs: list[str], records: int, seed: int = 0, first: int = 0) -> None:
    """Paired calls in the style of Mutect2, of which a tenth are indels, from position `first` on."""
    random = np.random.default_rng(seed)
    size = records // len(contigs)

    def slices(start: np.ndarray, length: np.ndarray) -> pa.Array:
        offsets = np.concatenate([[0], np.cumsum(length)]).astype(np.int32)
        text = bases[np.repeat(start - offsets[:-1], length) + np.arange(offsets[-1])]
        return pa.StringArray.from_buffers(size, pa.py_buffer(offsets), pa.py_buffer(text))

    with path.open("wb") as stream:
        stream.write(_HEADER.encode())
        for contig in contigs:
            start = first + 200 + np.sort(random.choice(len(bases) - first - 400, size, replace=False))
            kind, length = random.random(size), 1 + np.minimum(random.geometric(0.4, size), 30)
            ref = slices(start, np.where(kind < 0.05, length, 1))
            other = (np.searchsorted(_LETTERS, bases[start]) + random.integers(1, 4, size)) % 4
            indel = slices(start, np.where(kind < 0.05, 1, length))
            alt = pc.if_else(kind < 0.1, indel, pa.array(list("ACGT")).take(other))
            lines = pc.binary_join_element_wise(
                contig, pa.array(start + 1).cast(pa.string()), ".", ref, alt, _TAIL, "\t"
            )
            stream.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def cases(size: Size, scratch: Path) -> Iterator[Case]:
    """One large file, which touches all of the genome, and a cohort of exome-sized files."""
    length, records, files = {
        "small": (100_000, 1_200, 2),
        "usual": (129_000_000, 1_000_008, 200),
        "large": (129_000_000, 10_000_008, 2_000),
    }[size]
    genome, vcf, cohort = scratch / f"genome-{length}.fa", scratch / f"{size}.vcf", scratch / f"cohort-{size}"
    bases, contigs = write_genome(genome, 24, length), [f"chr{number}" for number in range(1, 25)]
    write_vcf(vcf, bases, contigs, records)
    cohort.mkdir(exist_ok=True)
    for number in range(files):
        write_vcf(cohort / f"tumour{number}.vcf", bases, contigs[:4], 200, seed=number)
    for path, described in ((vcf, f"{records:,} records"), (cohort, f"{files:,} files of 200 records")):
        yield Case(
            "signatures count" + " (cohort)" * (path == cohort),
            f"{described}, {24 * length / 1e6:,.0f} Mb genome",
            command=["signatures", "count", path, "--genome", genome],
            python=partial(count_variants, path, genome=genome),
        )
    yield Case(
        "signatures count --min-vaf",
        f"{records:,} records, {24 * length / 1e6:,.0f} Mb genome",
        command=["signatures", "count", vcf, "--genome", genome, "--min-vaf", "0.05"],
        python=partial(count_variants, vcf, genome=genome, min_vaf=0.05),
    )


def comparisons() -> Iterator[Comparison]:
    """Both tools count the same records on real sequence, and must agree in every channel."""
    try:
        from SigProfilerMatrixGenerator.scripts import reference_genome_manager
        from SigProfilerMatrixGenerator.scripts.SigProfilerMatrixGeneratorFunc import SigProfilerMatrixGeneratorFunc
    except ImportError:
        return
    genome = DATA / "signatures" / "variants" / "chr22" / "GRCh37_chr22_1-22000000.fa.gz"
    sequence = b"".join(gzip.decompress(genome.read_bytes()).upper().splitlines()[1:])
    # The peer's own form of a chromosome, with no transcripts, registered as a custom genome.
    installed = sequence.translate(bytes.maketrans(b"ACGTN", bytes([0, 1, 2, 3, 16])))
    reference_genome_manager.CHECKSUMS["GRCh37"] = {"22": hashlib.md5(installed).hexdigest()}
    with tempfile.TemporaryDirectory() as scratch:
        calls, chromosomes = Path(scratch, "calls"), Path(scratch, "tsb", "GRCh37")
        calls.mkdir()
        chromosomes.mkdir(parents=True)
        (chromosomes / "22.txt").write_bytes(installed)
        write_vcf(calls / "tumour.vcf", np.frombuffer(sequence, np.uint8), ["22"], 100_000, first=sequence.rindex(b"N"))
        ours, counts = timed(partial(count_variants, calls / "tumour.vcf", genome=genome), repeats=3)
        with contextlib.redirect_stdout(io.StringIO()):
            peer = partial(SigProfilerMatrixGeneratorFunc, "race", "GRCh37", str(calls), seqInfo=False, volume=scratch)
            theirs, matrices = timed(peer)
    differences = sum(
        int((matrices[key]["tumour"].reindex(table.columns) - table.loc["tumour"]).abs().sum(skipna=False))
        for key, table in (("96", counts.sbs96), ("DINUC", counts.dbs78), ("ID", counts.id83))
    )
    note = f"{differences} counts differ; the peer also writes finer tables"
    yield Comparison("Counting 100,000 records", "SigProfilerMatrixGenerator", ours, theirs, note)
