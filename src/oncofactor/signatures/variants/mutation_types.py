"""Put substitutions, doublets and indels in their channels, by SigProfiler's definitions.

Bases are coded 0 to 3 for A, C, G and T, and `UNKNOWN` for anything else.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oncofactor.arrays import Integers
from oncofactor.signatures.spellings import BASES, DBS78, ID83, SBS96, doublet_channel, substitution_channel
from oncofactor.signatures.variants.alleles import Change, Outcome

Bases = NDArray[np.uint8]
Fetch = Callable[[Integers], Bases]
"""The bases of one contig at 0-based positions; `OUTSIDE` beyond its ends."""

UNKNOWN, OUTSIDE = 4, 5
BASE_CODES = np.full(256, UNKNOWN, np.uint8)
BASE_CODES[list(b"ACGTacgt")] = [0, 1, 2, 3, 0, 1, 2, 3]

# No channel tells more than this many repeats apart.
_MOST_REPEATS = 5


class Alleles(NamedTuple):
    """Distinct changes as arrays. The bases that indel `i` adds or removes start at `sequence[start[i]]`."""

    ref: Bases  # UNKNOWN for an indel
    alt: Bases
    anchor: Bases
    length: Integers  # 0 for a substitution
    is_deletion: NDArray[np.bool_]
    start: Integers
    sequence: Bases

    @classmethod
    def from_changes(cls, changes: Sequence[Change]) -> "Alleles":
        indels = ["" if change.ref and change.alt else change.ref + change.alt for change in changes]
        length = np.array([len(bases) for bases in indels], np.int64)
        return cls(
            ref=_encode("".join(change.ref if change.ref and change.alt else "N" for change in changes)),
            alt=_encode("".join(change.alt if change.ref and change.alt else "N" for change in changes)),
            anchor=_encode("".join(change.anchor or "N" for change in changes)),
            length=length,
            is_deletion=np.array([not change.alt for change in changes], np.bool_),
            start=np.cumsum(length) - length,
            sequence=_encode("".join(indels)),
        )


class Classified(NamedTuple):
    """An `Outcome` for each change, and its channel where it is counted."""

    outcome: NDArray[np.uint8]
    channel: NDArray[np.uint8]


def ranges(starts: Integers, lengths: Integers) -> NDArray[np.int64]:
    """``arange(start, start + length)`` for each pair, end to end."""
    ends = np.cumsum(lengths, dtype=np.int64)
    return np.repeat(starts - (ends - lengths), lengths) + np.arange(ends[-1] if len(ends) else 0)


def classify(fetch: Fetch, position: Integers, allele: Integers, alleles: Alleles) -> Classified:
    """Classify the changes of one contig, with one call of `fetch`. A channel is one of SBS96, or of ID83."""
    length = alleles.length[allele]
    flank = np.maximum(length * _MOST_REPEATS, 1)
    width = 2 * flank + np.where(length > 0, length * alleles.is_deletion[allele], 1)
    bases = fetch(ranges(position - flank, width))
    at = np.cumsum(width) - width + flank
    is_outside = (bases[at - 1] == OUTSIDE) & (bases[at] == OUTSIDE) & (position > 0)
    bases = np.minimum(bases, UNKNOWN)
    result = Classified(np.empty(len(at), np.uint8), np.empty(len(at), np.uint8))
    single, indel = np.flatnonzero(length == 0), np.flatnonzero(length)
    context = bases[at[single, None] + np.arange(-1, 2)]
    result.outcome[single], result.channel[single] = classify_substitutions(context, allele[single], alleles)
    result.outcome[indel], result.channel[indel] = _classify_indels(bases, at[indel], allele[indel], alleles)
    result.outcome[is_outside] = Outcome.PAST_CONTIG_END
    return result


def classify_substitutions(context: Bases, allele: Integers, alleles: Alleles) -> Classified:
    """Classify substitutions by their (n, 3) forward-strand contexts."""
    left, centre, right = context.T
    outcome = np.where((context == UNKNOWN).any(axis=1), Outcome.UNKNOWN_CONTEXT, Outcome.COUNTED).astype(np.uint8)
    outcome[(centre != alleles.ref[allele]) & (centre != UNKNOWN)] = Outcome.REF_MISMATCH
    return Classified(outcome, _substitution_table()[left, centre, alleles.alt[allele], right])


def classify_doublets(first: Integers, second: Integers, alleles: Alleles) -> NDArray[np.uint8]:
    """The DBS78 channel of each pair of substitutions at neighbouring positions."""
    return _doublet_table()[alleles.ref[first], alleles.ref[second], alleles.alt[first], alleles.alt[second]]


def _encode(text: str) -> Bases:
    return BASE_CODES[np.frombuffer(text.encode(), np.uint8)]


@cache
def _substitution_table() -> NDArray[np.uint8]:
    table = np.zeros((UNKNOWN + 1,) * 4, np.uint8)
    for codes in product(range(4), repeat=4):
        if channel := substitution_channel(*(BASES[code] for code in codes)):
            table[codes] = SBS96.index(channel.standard)
    return table


@cache
def _doublet_table() -> NDArray[np.uint8]:
    table = np.zeros((4,) * 4, np.uint8)
    for codes in product(range(4), repeat=4):
        word = "".join(BASES[code] for code in codes)
        if channel := doublet_channel(word[:2], word[2:]):
            table[codes] = DBS78.index(channel.standard)
    return table


@cache
def _indel_table() -> NDArray[np.uint8]:
    """Channels by size, whether a deletion, unit (C, T, repeat, microhomology) and number."""
    table = np.zeros((6, 2, 4, 6), np.uint8)
    for channel, name in enumerate(ID83):
        size, kind, unit, number = name.split(":")
        table[int(size), int(kind == "Del"), "CTRM".index(unit), int(number)] = channel
    return table


def _classify_indels(bases: Bases, at: Integers, allele: Integers, alleles: Alleles) -> Classified:
    length, start, is_deletion = alleles.length[allele], alleles.start[allele], alleles.is_deletion[allele]
    after = at + length * is_deletion

    def matching(origin: Integers, step: int, limit: Integers) -> Integers:
        return _matching_run(bases, origin, step, limit, alleles.sequence, start, length)

    left, right = matching(at - 1, -1, _MOST_REPEATS * length), matching(after, 1, _MOST_REPEATS * length)
    repeats, homology = left // length + right // length, np.maximum(left, right)
    is_homology = is_deletion & (repeats == 0) & (homology > 0)
    unit = np.where(length == 1, np.isin(alleles.sequence[start], (0, 3)), 2 + is_homology)
    number = np.minimum(np.where(is_homology, homology, repeats), _MOST_REPEATS)
    channel = _indel_table()[np.minimum(length, 5), is_deletion.astype(np.intp), unit, number]

    outcome = np.full(len(at), Outcome.COUNTED, np.uint8)
    outcome[(bases[at - 1] == UNKNOWN) | (bases[after] == UNKNOWN)] = Outcome.UNKNOWN_CONTEXT
    anchor, deleted = alleles.anchor[allele], matching(at, 1, after - at)
    differs = at + deleted < after
    outcome[differs] = np.where(bases[at + deleted] == UNKNOWN, Outcome.UNKNOWN_CONTEXT, Outcome.REF_MISMATCH)[differs]
    outcome[(anchor != bases[at - 1]) & (anchor != UNKNOWN) & (bases[at - 1] != UNKNOWN)] = Outcome.REF_MISMATCH
    return Classified(outcome, channel)


def _matching_run(
    bases: Bases, origin: Integers, step: int, limit: Integers, sequence: Bases, start: Integers, length: Integers
) -> Integers:
    """For how many bases, up to `limit`, the genome repeats each indel's sequence from `origin` by `step`."""
    run = np.zeros(len(origin), np.int64)
    active = np.flatnonzero(limit)
    for distance in range(limit.max(initial=0)):
        expected = sequence[start[active] + (distance if step > 0 else -1 - distance) % length[active]]
        active = active[bases[origin[active] + step * distance] == expected]
        run[active] += 1
        active = active[limit[active] > distance + 1]
        if not len(active):
            break
    return run
