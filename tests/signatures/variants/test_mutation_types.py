from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncofactor.io.variants.mutations import count_variants
from oncofactor.signatures.spellings import reverse_complement
from oncofactor.signatures.variants import pool
from oncofactor.signatures.variants.alleles import Change, Outcome, split_alleles
from tests.variant_files import found, random_sequence, write_fasta


def oracle(before, ref, alt, after):
    """The channel of a change between two flanks, on plain strings."""
    if ref and alt:
        if ref in "AG":
            after, ref, alt, before = map(reverse_complement, (before, ref, alt, after))
        return f"{before[-1]}[{ref}>{alt}]{after[0]}"
    unit, kind = ref or alt, "Del" if ref else "Ins"
    repeats = max(n for n in range(6) if before.endswith(unit * n))
    repeats = min(repeats + max(n for n in range(6) if after.startswith(unit * n)), 5)
    if len(unit) == 1:
        return f"1:{kind}:{'C' if unit in 'CG' else 'T'}:{repeats}"
    homology = max(n for n in range(len(unit)) if after.startswith(unit[:n]) or before.endswith(unit[-n:]))
    if ref and homology and not repeats:
        return f"{min(len(unit), 5)}:Del:M:{min(homology, 5)}"
    return f"{min(len(unit), 5)}:{kind}:R:{repeats}"


def random_changes(sequence, count, seed):
    random = np.random.default_rng(seed)
    for start in random.choice(np.arange(60, len(sequence) - 70), count, replace=False).tolist():
        here = sequence[start : start + random.integers(1, 9)]
        other = random.choice([base for base in "ACGT" if base != here[0]])
        yield start, *[(here[0], other), (here, ""), ("", here), ("", other + here[1:])][random.integers(4)]


def count(folder, sequence, changes):
    rows = [("1", start, sequence[start - 1] + ref, sequence[start - 1] + alt) for start, ref, alt in changes]
    frame = pd.DataFrame(rows, columns=["chrom", "pos", "ref", "alt"])
    return count_variants(frame, genome=write_fasta(folder / "genome.fa", {"1": sequence}))


@pytest.mark.parametrize("stretch", [500, 1 << 24])
def test_every_indel_channel_agrees_with_the_oracle(tmp_path, monkeypatch, stretch):
    monkeypatch.setattr(pool, "_STRETCH_SPAN", stretch)
    random = np.random.default_rng(0)
    sequence = "".join(random_sequence(random.integers(1, 9), seed) * random.integers(1, 10) for seed in range(1200))
    changes = list(random_changes(sequence, 20_000, 0))
    counts = count(tmp_path, sequence, changes)
    flanked = ((sequence[at - 60 : at], ref, alt, sequence[at + len(ref) :][:60]) for at, ref, alt in changes)
    assert found(counts.sbs96) | found(counts.id83) == Counter(oracle(*change) for change in flanked)
    assert counts.id83.all(axis=None)


@given(seed=st.integers(0, 10**6), letters=st.sampled_from(["ACGT", "AAAC", "CT"]))
def test_a_variant_and_its_reverse_complement_share_a_channel(tmp_path_factory, seed, letters):
    folder, sequence = tmp_path_factory.mktemp("strand"), random_sequence(400, seed, letters)
    changes = list(random_changes(sequence, 120, seed))
    turned = [(len(sequence) - at - len(ref), *map(reverse_complement, (ref, alt))) for at, ref, alt in changes]
    forward, reverse = count(folder, sequence, changes), count(folder, reverse_complement(sequence), turned)
    assert forward.records["counted"].item() == 120
    for kind, catalogue in forward.catalogues().items():
        assert catalogue.equals(reverse.catalogues()[kind])


@pytest.mark.parametrize(
    ("ref", "alt", "expected"),
    [
        ("acg", "atg", (Change(1, "C", "T"),)),
        ("CC", "TT", (Change(0, "C", "T"), Change(1, "C", "T"))),
        ("TAT", "T", (Change(1, "AT", "", "T"),)),
        ("CATAG", "CAG", (Change(1, "AT", "", "C"),)),
        ("AT", "T", (Change(0, "A", ""),)),
        ("-", "GG", (Change(1, "", "GG"),)),
        ("GG", "-", (Change(0, "GG", ""),)),
        ("A", "<NON_REF>,G", (Change(0, "A", "G"),)),
        ("ACG", "TTT", Outcome.COMPLEX),
        ("AC", "GTT", Outcome.COMPLEX),
        ("A", "A]2:321]", Outcome.STRUCTURAL),
        ("A", "A" + "C" * 1001, Outcome.STRUCTURAL),
        ("A", "N", Outcome.UNKNOWN_ALLELE),
        ("A", ".", Outcome.NO_CHANGE),
    ],
    ids=range(14),
)
def test_alleles_are_split_and_trimmed(ref, alt, expected):
    assert split_alleles(ref, alt) == expected


@given(*[st.text("AC", min_size=1, max_size=5)] * 2)
def test_changes_rebuild_the_alt(ref, alt):
    changes = split_alleles(ref, alt)
    if isinstance(changes, Outcome):
        assert changes == (Outcome.NO_CHANGE if ref == alt else Outcome.COMPLEX)
        return
    for change in changes:
        assert ref[change.shift :].startswith(change.ref)
        ref = ref[: change.shift] + change.alt + ref[change.shift + len(change.ref) :]
    assert ref == alt
