"""Reduce the alleles of a record to single substitutions, insertions and deletions."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

LONGEST_INDEL = 1000

_SEQUENCE = re.compile("[ACGT]*")


class Outcome(IntEnum):
    """What became of a record. Of several, the lowest stands for the record."""

    COUNTED = 0
    DUPLICATE = 1
    OUTSIDE_REGIONS = 2
    NEEDS_GENOME = 3
    UNKNOWN_CONTEXT = 4
    REF_MISMATCH = 5
    PAST_CONTIG_END = 6
    ABSENT_CONTIG = 7
    COMPLEX = 8
    STRUCTURAL = 9
    UNKNOWN_ALLELE = 10
    NO_CHANGE = 11
    LOW_VAF = 12
    LOW_DEPTH = 13
    GERMLINE = 14
    NOT_CARRIED = 15
    FILTERED = 16

    @property
    def column(self) -> str:
        """Its name in records.tsv."""
        return f"dropped_{self.name.lower()}" if self else "counted"


REASONS = {
    Outcome.DUPLICATE: "already counted in this sample",
    Outcome.OUTSIDE_REGIONS: "outside the regions",
    Outcome.NEEDS_GENOME: "cannot be classified without a genome",
    Outcome.UNKNOWN_CONTEXT: "at or beside an N or the end of a contig",
    Outcome.REF_MISMATCH: "REF disagrees with the genome or context",
    Outcome.PAST_CONTIG_END: "past the end of its contig",
    Outcome.ABSENT_CONTIG: "on a contig that the genome lacks",
    Outcome.COMPLEX: "a substitution of three or more bases, or a complex indel",
    Outcome.STRUCTURAL: f"a symbolic allele, or an indel of over {LONGEST_INDEL:,} bases",
    Outcome.UNKNOWN_ALLELE: "an allele that is missing or not made of A, C, G and T",
    Outcome.NO_CHANGE: "ALT equals REF, or there is no ALT",
    Outcome.LOW_VAF: "below the lowest allele fraction",
    Outcome.LOW_DEPTH: "below the lowest depth",
    Outcome.GERMLINE: "germline, carried by the normal, or not called somatic",
    Outcome.NOT_CARRIED: "not in this sample's genotype or reads",
    Outcome.FILTERED: "failed a filter",
}


class Change(NamedTuple):
    """A substitution, or a pure insertion or deletion.

    `shift` leads from the record's position to the first changed base, or to the base after an insertion.
    `anchor` is the base before the change, where the record gives it.
    """

    shift: int
    ref: str
    alt: str
    anchor: str = ""

    def as_in_maf(self) -> tuple[int, str, str]:
        """The shift, REF and ALT as a MAF has them: an insertion goes by the base before it, and ``-`` is no base."""
        return self.shift - (not self.ref), self.ref or "-", self.alt or "-"


@lru_cache(maxsize=1 << 14)
def split_alleles(ref: str, alts: str) -> tuple[Change, ...] | Outcome:
    """The changes that a record's comma-separated `alts` make, or why it makes none that can be counted."""
    ref = ref.strip().upper()
    if "," not in alts:
        return _split(ref, alts.strip().upper())
    results = [_split(ref, alt.strip().upper()) for alt in alts.split(",")]
    changes = tuple(change for result in results if isinstance(result, tuple) for change in result)
    return changes or min(result for result in results if isinstance(result, Outcome))


def _split(ref: str, alt: str) -> tuple[Change, ...] | Outcome:
    if isinstance(whole := trim_allele(ref, alt), Outcome):
        return whole
    if not (whole.ref and whole.alt):
        return (whole,)
    if not len(whole.ref) == len(whole.alt) <= 2:
        return Outcome.COMPLEX
    return tuple(Change(whole.shift + i, whole.ref[i], whole.alt[i]) for i in range(len(whole.alt)))


def trim_allele(ref: str, alt: str) -> Change | Outcome:
    """What one ALT, in upper case, replaces once the shared bases are taken off, however long that is."""
    if alt in (".", ref):
        return Outcome.NO_CHANGE
    if not ref or not alt:
        return Outcome.UNKNOWN_ALLELE
    # A table puts an insertion after its position, as if that base were the anchor.
    start = int(ref == "-")
    ref, alt = ("" if allele == "-" else allele for allele in (ref, alt))
    if not _SEQUENCE.fullmatch(ref + alt):
        return Outcome.STRUCTURAL if set(alt) & set("<[]*.") else Outcome.UNKNOWN_ALLELE
    shift, removed, added = _trim(ref, alt)
    if removed and added:
        return Change(shift, removed, added)
    if len(removed + added) > LONGEST_INDEL:
        return Outcome.STRUCTURAL
    return Change(start + shift, removed, added, ref[shift - 1] if shift else "")


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many items two sequences have in common before they first differ."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _trim(ref: str, alt: str) -> tuple[int, str, str]:
    """Remove shared bases. An indel with one anchor base stays where it was written."""
    shortest = min(len(ref), len(alt))
    if shortest == 1 and ref[0] == alt[0]:
        return 1, ref[1:], alt[1:]
    tail = shared_start(ref[::-1], alt[::-1])
    head = min(shared_start(ref, alt), max(shortest - tail, 1))
    tail = min(tail, shortest - head)
    return head, ref[head : len(ref) - tail], alt[head : len(alt) - tail]
