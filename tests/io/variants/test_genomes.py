import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncofactor.errors import InputError
from oncofactor.io.variants import genomes
from tests.variant_files import bgzip, random_sequence, two_bit, write_fasta

CONTIGS = {"chr1": random_sequence(9001, 1, "ACGTacgtN"), "empty": "", "chr2": random_sequence(120, 2)}
FORMS = [
    "plain",
    "indexed",
    "crlf",
    "indexed crlf",
    "ragged",
    "gzip",
    "bgzip",
    "bgzip fai",
    "bgzip gzi",
    "2bit",
    ">2bit",
]


def write(folder, form):
    indexed = form in ("indexed", "indexed crlf", "gzip", "bgzip fai", "bgzip gzi")
    path = write_fasta(folder / "genome", CONTIGS, newline="\r\n" if "crlf" in form else "\n", index=indexed)
    text = path.read_bytes()
    if form == "ragged":
        text = text.replace(b"AC", b"A \n\nC").rstrip()
    elif form == "gzip":
        text = gzip.compress(text)
    elif "bgzip" in form:
        text, index = bgzip(text)
        if "gzi" in form.split():
            (folder / "genome.gzi").write_bytes(index)
    elif "2bit" in form:
        text = two_bit(CONTIGS, ">" if ">" in form else "<")
    path.write_bytes(text)
    return path


def read(path):
    """Overlapping stretches from left to right, which pass both ends of each contig."""
    contigs = {}
    for name, fetch in genomes.open_genome(path)():
        codes = np.concatenate([fetch(np.arange(start - 50, start + 1000))[50:] for start in range(-2, 10_000, 1000)])
        contigs[name] = "".join("ACGTN "[code] for code in codes).rstrip()
    return contigs


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_bases_and_nothing_is_written(tmp_path, monkeypatch, form):
    monkeypatch.setattr(genomes, "_CHUNK", 97)
    path = write(tmp_path, form)
    before = set(tmp_path.iterdir())
    assert read(path) == {name: f"  {sequence.upper()}".rstrip() for name, sequence in CONTIGS.items()}
    assert set(tmp_path.iterdir()) == before


def test_a_stale_index_is_refused(tmp_path):
    write(tmp_path, "indexed")
    with pytest.raises(InputError, match="samtools faidx"):
        read(write_fasta(tmp_path / "genome", CONTIGS, width=70))


@pytest.mark.parametrize("form", ["indexed", "gzip", "bgzip fai", "bgzip gzi", "2bit"])
def test_a_genome_cut_short_is_refused(tmp_path, form):
    path = write(tmp_path, form)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match="damaged"):
        read(path)


def test_damage_deep_in_a_compressed_genome_is_refused(tmp_path):
    member = gzip.compress(random_sequence(1 << 20).encode(), 1)
    (tmp_path / "genome").write_bytes(gzip.compress(b">1\n") + (member * 30)[:-99])
    contigs = genomes.open_genome(tmp_path / "genome")()
    _, fetch = next(contigs)
    with pytest.raises(InputError, match="cut short"):
        fetch(np.array([40_000_000]))


def test_another_kind_of_file_is_refused(tmp_path):
    write(tmp_path, "indexed")
    with pytest.raises(InputError, match="not a genome"):
        genomes.open_genome(tmp_path / "genome.fai")


@settings(max_examples=150)
@given(
    form=st.sampled_from(FORMS),
    which=st.integers(0, 2),
    at=st.integers(0, 60) | st.integers(0, 5000),
    junk=st.binary(max_size=6),
)
def test_damage_never_gives_a_traceback(tmp_path_factory, form, which, at, junk):
    path = write(tmp_path_factory.mktemp("fuzz"), form)
    victim = (sorted(path.parent.iterdir()) * 3)[which]
    content = victim.read_bytes()
    at %= len(content)
    victim.write_bytes(content[:at] + junk + content[at + 3 :])
    try:
        assert all(set(sequence) <= set("ACGTN ") for sequence in read(path).values())
    except InputError as error:
        assert str(path) in str(error)
