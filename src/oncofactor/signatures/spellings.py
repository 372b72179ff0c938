"""The standard mutation channels, and the ways that other tools spell them."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import product
from typing import NamedTuple

BASES = "ACGT"
SUBSTITUTIONS = ("C>A", "C>G", "C>T", "T>A", "T>C", "T>G")

# Each reference doublet with the alternatives that name its channels. AT, CG, GC and TA
# are their own reverse complements, so they have six, not nine.
_DOUBLETS = {
    "AC": "CA CG CT GA GG GT TA TG TT",
    "AT": "CA CC CG GA GC TA",
    "CC": "AA AG AT GA GG GT TA TG TT",
    "CG": "AT GC GT TA TC TT",
    "CT": "AA AC AG GA GC GG TA TC TG",
    "GC": "AA AG AT CA CG TA",
    "TA": "AT CG CT GC GG GT",
    "TC": "AA AG AT CA CG CT GA GG GT",
    "TG": "AA AC AT CA CC CT GA GC GT",
    "TT": "AA AC AG CA CC CG GA GC GG",
}

SBS96 = tuple(f"{a}[{change}]{b}" for a, change, b in product(BASES, SUBSTITUTIONS, BASES))
DBS78 = tuple(f"{ref}>{alt}" for ref, alts in _DOUBLETS.items() for alt in alts.split())
ID83 = (
    *(f"1:{kind}:{base}:{n}" for kind, base, n in product(("Del", "Ins"), "CT", range(6))),
    *(f"{size}:{kind}:R:{n}" for kind, size, n in product(("Del", "Ins"), "2345", range(6))),
    *(f"{size}:Del:M:{n}" for size in range(2, 6) for n in range(1, 6 if size == 5 else size)),
)
_SEGMENT_SIZES = ("0-100kb", "100kb-1Mb", "1Mb-10Mb", "10Mb-40Mb", ">40Mb")
_COPIES = ("1", "2", "3-4", "5-8", "9+")
CN48 = (
    *(f"0:homdel:{size}" for size in (*_SEGMENT_SIZES[:2], ">1Mb")),
    *(f"{copies}:LOH:{size}" for copies, size in product(_COPIES, _SEGMENT_SIZES)),
    *(f"{copies}:het:{size}" for copies, size in product(_COPIES[1:], _SEGMENT_SIZES)),
)
_SPANS = ("1-10Kb", "10-100Kb", "100Kb-1Mb", "1Mb-10Mb", ">10Mb")
_REARRANGEMENTS = (*(f"{kind}_{span}" for kind, span in product(("del", "tds", "inv"), _SPANS)), "trans")
SV32 = tuple(f"{setting}_{kind}" for setting, kind in product(("clustered", "non-clustered"), _REARRANGEMENTS))
CHANNEL_SETS = {"SBS96": SBS96, "DBS78": DBS78, "ID83": ID83, "CN48": CN48, "SV32": SV32}
SCARS = ("loh", "tai", "lst", "score")
"""The columns of a table of scar scores, which are no channels."""
SHORT_SEGMENTS = "short_segments"
"""Its optional column: the stretches of one state from 1 to 10 Mb, very many of which inflate the scores."""
SET_OF = {name: kind for kind, names in CHANNEL_SETS.items() for name in names}


class Channel(NamedTuple):
    """What a label means: a standard channel, or a finer division of one.

    `detail` is a template around the standard name, such as ``T:A{}G`` for the
    transcribed strand with one more base on each side.
    """

    standard: str
    detail: str = "{}"

    @property
    def name(self) -> str:
        return self.detail.format(self.standard)


def reverse_complement(sequence: str) -> str:
    return sequence[::-1].translate(str.maketrans(BASES, BASES[::-1]))


def substitution_channel(left: str, ref: str, alt: str, right: str) -> Channel | None:
    """The SBS96 channel of a substitution on either strand; None if nothing changes."""
    if ref in "AG":
        right, ref, alt, left = map(reverse_complement, (left, ref, alt, right))
    name = f"{left[-1]}[{ref}>{alt}]{right[0]}"
    return Channel(name, f"{left[:-1]}{{}}{right[1:]}") if name in SET_OF else None


def doublet_channel(ref: str, alt: str) -> Channel | None:
    """The DBS78 channel of a doublet on either strand; None unless both bases change."""
    for name in (f"{ref}>{alt}", f"{reverse_complement(ref)}>{reverse_complement(alt)}"):
        if name in SET_OF:
            return Channel(name)
    return None


def _in_context(ref: str, alt: str, left: str, centre: str, right: str) -> Channel | None:
    return substitution_channel(left, ref, alt, right) if centre in (ref, ".") else None


def _flanked_doublet(left: str, ref: str, alt: str, right: str) -> Channel | None:
    name = f"{ref}>{alt}"
    return Channel(name, f"{left}[{{}}]{right}") if name in SET_OF else None


def _indel(size: str, kind: str, unit: str, length: str) -> Channel | None:
    name = f"{size}:{kind.title()}:{unit[0]}:{length}"
    return Channel(name) if name in SET_OF else None


# Upper-case patterns in which B is a base and ~ a separator, with the reader of each.
_SPELLINGS: dict[str, Callable[..., Channel | None]] = {
    r"(B+)[\[(.](B)[>./](B)[\]).](B+)": substitution_channel,  # A[C>A]A, R's A.C.A.A
    r"(B)>?(B)~(B)(B|\.)(B)": _in_context,  # C>A ACA, CA A.A
    r"(B)(B)(B)~(B)>(B)": lambda a, centre, b, ref, alt: _in_context(ref, alt, a, centre, b),
    r"(B)(B)(B)>\1(B)\3": lambda a, ref, b, alt: substitution_channel(a, ref, alt, b),
    r"(B)(B)(B)>(B)": lambda a, ref, b, alt: substitution_channel(a, ref, alt, b),
    r"(BB)(?:>|~)(BB)": doublet_channel,
    r"(B)\[(BB)>(BB)\](B)": _flanked_doublet,
    r"X?([1-5])~(DEL|INS)~([CTRM])~([0-5])": _indel,  # 1:Del:C:0
    r"(DEL|INS)~(C|T|REPEATS|MH)~([1-5])\+?~([0-5])\+?": (  # DEL repeats 2 5+
        lambda kind, unit, size, length: _indel(size, kind, unit, length)
    ),
}
_STRANDED = re.compile(r"([TUBNQ]:)?(.*?)(-(?:(?:UN)?TRANSCRIBED|LEFT|RIGHT))?", re.DOTALL)

# Four bare letters mean different things to different tools; only the whole set tells which.
_WORDS: tuple[Callable[[str], Channel | None], ...] = (
    lambda word: substitution_channel(word[2], word[0], word[1], word[3]),  # SignatureAnalyzer
    lambda word: substitution_channel(word[0], word[1], word[3], word[2]),  # ICAMS
    lambda word: doublet_channel(word[:2], word[2:]),  # ICAMS
)


@lru_cache(maxsize=1)
def _patterns() -> list[tuple[re.Pattern[str], Callable[..., Channel | None]]]:
    return [
        (re.compile(pattern.replace("B", "[ACGT]").replace("~", "[ _:.,-]")), read)
        for pattern, read in _SPELLINGS.items()
    ]


def _structural_key(label: str) -> str:
    """A name of CN48 or SV32 less what differs between tools: case, punctuation, R's X, and the words for a type."""
    key = re.sub(r"^x(?=\d)|(?<=\d)[km]b(?=.\d)|[\W_]", "", label.strip().lower())
    for pattern, word in _STRUCTURAL_WORDS.items():
        key = re.sub(pattern, word, key)
    return key


_STRUCTURAL_WORDS = {
    "^(un|not)clustered": "nonclustered",
    "deletion": "del",
    "(tandem)?dup(lication)?|tds?": "tds",
    "inversion": "inv",
    "tra(ns(location)?)?$": "trans",
    "^0hd": "0homdel",
}
_STRUCTURAL = {_structural_key(name): name for name in (*CN48, *SV32)}


def _parse(label: str) -> Channel | None:
    if name := _STRUCTURAL.get(_structural_key(label)):
        return Channel(name)
    parts = _STRANDED.fullmatch(label.strip().upper())
    assert parts is not None
    prefix, core, suffix = parts.groups("")
    for pattern, read in _patterns():
        if (match := pattern.fullmatch(core)) and (channel := read(*match.groups())):
            return channel._replace(detail=prefix + channel.detail + suffix.lower())
    return None


def _parse_words(words: list[str]) -> list[Channel | None]:
    for read in _WORDS:
        channels = [read(word) for word in words]
        if all(channels) and len(set(channels)) == len(set(words)):
            return channels
    return [None] * len(words)


@lru_cache(maxsize=16)
def parse_channels(labels: tuple[str, ...]) -> tuple[Channel | None, ...]:
    """The meaning of each label of one catalogue, or None where it is no standard channel."""
    words = [label.strip().upper() for label in labels]
    if len(words) > len(DBS78) // 2 and all(re.fullmatch("[ACGT]{4}", word) for word in words):
        return tuple(_parse_words(words))
    return tuple(Channel(label) if label in SET_OF else _parse(label) for label in labels)
