"""Read VCF files as they really come, a block at a time, touching only the fields that counting needs."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import NamedTuple, NoReturn, TextIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from oncofactor.arrays import Integers
from oncofactor.errors import InputError
from oncofactor.io.tables.rows import rest_of_line
from oncofactor.io.variants.positions import parse_positions
from oncofactor.io.variants.vcf_samples import FORMAT, SampleColumns, find_samples
from oncofactor.notes import logger
from oncofactor.signatures.variants.alleles import Outcome
from oncofactor.signatures.variants.records import Labels, Records, combinations

log = logger(__name__)

UNNAMED = ""
"""The sample of a file that holds one, until it is named after the file."""

_CHROM, _POS, _REF, _ALT, _FILTER = 0, 1, 3, 4, 6
_BLOCK = 1 << 22
_MOST_HEADER_LINES = 2_000_000
_SAMPLED_ROWS = 20
_LONGEST_SUBFIELD = 256
_EVERY_ALLELE = -1
_HEADER = re.compile(r"#?CHROM\sPOS\sID\sREF\sALT(\s.*)?", re.IGNORECASE)
_RECORD = re.compile(r"[^\s,;]+\s+\d+\s+(\S*\s+|\t)[ACGTN-]+\s+([ACGTN,.*-]+|\S*[<\[\]]\S*)(\s.*)?", re.IGNORECASE)
_ENDS_SUBFIELD = np.isin(np.arange(256), list(b":\t\n"))


class Preamble(NamedTuple):
    """What precedes the records, and the first of them."""

    meta: list[str]
    header: list[str]
    first_record: str
    lines: int


def read_preamble(stream: TextIO, source: str) -> Preamble | None:
    """Read up to the first record; None if this is not a VCF."""
    meta: list[str] = []
    header: list[str] = []
    for number in range(_MOST_HEADER_LINES):
        raw = rest_of_line(stream, source)
        line = raw.replace('"', "").strip()
        if not line.startswith("##") and _HEADER.fullmatch(line if "\t" in line else " ".join(line.split())):
            header = [name.strip() for name in line.split("\t" if "\t" in line else None)]
        elif line.startswith("#"):
            meta += [line] * (not line.startswith("##contig"))
        elif line or not raw:
            declared = any(one.startswith("##fileformat=VCF") for one in meta)
            if declared and not header and not line:
                raise InputError(f"{source} ends inside its header. Copy or download it again.")
            return Preamble(meta, header, raw, number) if header or declared or _RECORD.fullmatch(line) else None
    raise InputError(f"{source} has over {_MOST_HEADER_LINES:,} header lines, the limit. Is it a variant file?")


class _Block:
    """Whole lines of a VCF, cut into fields. Blank lines and comments are passed over."""

    def __init__(self, text: str, lines_before: int, source: str) -> None:
        self.source = source
        self.text = np.frombuffer(text.encode() + b"\n" * (not text.endswith("\n")), np.uint8)
        self.bounds = np.concatenate([[-1], np.flatnonzero(self.text <= ord("\n"))])
        marks = self.text[self.bounds[1:]]
        ends = np.flatnonzero(marks == ord("\n")) + 1
        if marks.min() < ord("\t"):
            line = lines_before + 1 + np.searchsorted(ends, np.argmin(marks >= ord("\t")), side="right")
            raise InputError(f"{source}, line {line}: bytes that are not text. Copy or download the file again.")
        first = np.concatenate([[0], ends[:-1]])
        is_blank = self.bounds[ends] - self.bounds[first] == ends - first
        is_comment = self.text[self.bounds[first] + 1] == ord("#")
        for row in np.flatnonzero(self.text[self.bounds[first] + 1] == ord(" ")):
            is_blank[row] = self.text[self.bounds[first[row]] + 1 : self.bounds[ends[row]]].tobytes().isspace()
        rows = np.flatnonzero(~is_blank & ~is_comment)
        self.first, self.widths, self.lines = first[rows], (ends - first)[rows], lines_before + 1 + rows
        self.last_line = lines_before + len(ends)
        self.has_comments = bool(is_comment.any())

    def refuse(self, row: int, problem: str) -> NoReturn:
        raise InputError(f"{self.source}, line {self.lines[row]}: {problem}")

    def slices(self, start: Integers, stop: Integers) -> pa.Array:
        """Pieces of the text, which must be in order: every other item of an array that spans it without a copy."""
        offsets = np.append(np.column_stack([start, stop]), len(self.text)).astype(np.int32)
        spans = pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(self.text))
        return spans.take(np.arange(0, len(spans), 2))

    def field(self, column: int) -> pa.Array:
        return self.slices(self.bounds[self.first + column] + 1, self.bounds[self.first + column + 1])

    def first_rows(self) -> list[list[str]]:
        ends = zip(self.bounds[self.first[:_SAMPLED_ROWS]], self.bounds[self.first + self.widths], strict=False)
        return [self.text[start + 1 : stop].tobytes().decode().split("\t") for start, stop in ends]

    def genotypes(self, columns: list[int], rows: Integers) -> NDArray[np.int64]:
        """Rows by columns: the ALT alleles in each genotype, with one bit for each."""
        codes, genotypes = self._subfields(columns, rows, 0)
        bits = []
        for code, genotype in enumerate(genotypes):
            if not re.fullmatch(rb"[/|]?(\.|\d{1,3})([/|](\.|\d{1,3}))* *|", genotype):
                shown = genotype[:30].decode(errors="replace")
                self.refuse(rows[np.argmax(codes == code) // len(columns)], f"{shown!r} is no genotype. Correct it.")
            bits.append(_as_bits(map(int, re.findall(rb"\d+", genotype))))
        return np.array(bits, np.int64)[codes].reshape(len(rows), len(columns))

    def with_reads(self, columns: list[int], rows: Integers) -> NDArray[np.int64]:
        """Likewise the ALT alleles whose depth is not 0, where AD follows GT."""
        codes, depths = self._subfields(columns, rows, 1)
        bits = [~_as_bits(n for n, depth in enumerate(text.split(b",")) if depth == b"0") for text in depths]
        return np.array(bits, np.int64)[codes].reshape(len(rows), len(columns))

    def _subfields(self, columns: list[int], rows: Integers, number: int) -> tuple[Integers, list[bytes]]:
        """A code for each cell, row by row, and the distinct texts. A cell that is too short gives an empty one."""
        start = stop = self.bounds[(self.first[rows, None] + columns).ravel()] + 1
        for skipped in range(number + 1):
            start = stop + (self.text[stop] == ord(":")) if skipped else stop
            stop, open_ended = start.copy(), np.arange(len(start))
            for _ in range(_LONGEST_SUBFIELD):
                if not len(open_ended := open_ended[~_ENDS_SUBFIELD[self.text[stop[open_ended]]]]):
                    break
                stop[open_ended] += 1
        encoded = self.slices(start, stop).cast(pa.binary()).dictionary_encode()
        return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()

    def format_starts_with(self, keys: bytes) -> NDArray[np.bool_]:
        start = self.bounds[self.first + FORMAT] + 1
        return np.all([self.text.take(start + i, mode="clip") == byte for i, byte in enumerate(keys)], axis=0)


def _as_bits(alleles: Iterable[int]) -> int:
    return sum({1 << min(allele - 1, 62) for allele in alleles if allele})


class VcfReader:
    """The records of an open VCF. `carries_nothing` tells afterwards that its one tumour had no ALT in any genotype."""

    def __init__(self, source: str, normals: Collection[str], *, keep_germline: bool, use_genotypes: bool) -> None:
        self.source, self.normals, self.keep_germline = source, normals, keep_germline
        self.use_genotypes = use_genotypes
        self._carried = self._not_carried = self._is_mutect2 = False

    @property
    def carries_nothing(self) -> bool:
        return self._not_carried and not self._carried

    def read(self, stream: TextIO, preamble: Preamble) -> Iterator[Records]:
        blocks = self._blocks(stream, preamble)
        head = next(blocks)
        self._is_mutect2 = "##source=Mutect2" in preamble.meta
        samples = find_samples(self.source, preamble.meta, preamble.header, head.first_rows(), self.normals)
        width = min(head.widths.max(initial=0), FORMAT)
        if len(samples.tumours) > 1 or head.widths.max(initial=0) > FORMAT:
            width = max([width - 1, *samples.tumours, *samples.normals]) + 1
        names = [preamble.header[column] for column in samples.tumours] if len(samples.tumours) > 1 else [UNNAMED]
        for block in chain([head], blocks):
            if len(short := np.flatnonzero(block.widths < max(width, _ALT + 1))):
                found = f"{block.widths[short[0]]} of {max(width, _ALT + 1)} tab-separated fields"
                block.refuse(short[0], f"{found}. Is the file cut short? Complete the line, or remove it.")
            records = self._sites(block, names, has_filter=width > _FILTER)
            yield self._by_genotype(records, block, samples) if width > FORMAT and self.use_genotypes else records

    def _blocks(self, stream: TextIO, preamble: Preamble) -> Iterator[_Block]:
        """At least one, and the first holds a record if the file does."""
        spaced, line = "\t" not in preamble.first_record, preamble.lines
        text = (preamble.first_record or "\n") + stream.read(_BLOCK)
        while text:
            text = (text + rest_of_line(stream, self.source)).replace('"', "")
            block = _Block(re.sub(r"[^\S\n]+", "\t", text) if spaced else text, line, self.source)
            for again in re.finditer(r"^#CHROM\b.*", text, re.MULTILINE) if block.has_comments else ():
                if again[0].split()[FORMAT:] != " ".join(preamble.header[FORMAT:]).split():
                    raise InputError(
                        f"{self.source}, line {line + 1 + text.count(chr(10), 0, again.start())}: a second header "
                        "names other samples. Give the files one by one, without pasting them together."
                    )
            yield block
            line, text = block.last_line, stream.read(_BLOCK)

    def _sites(self, block: _Block, names: list[str], *, has_filter: bool) -> Records:
        size = len(block.lines)
        return Records(
            sample=Labels(np.zeros(size, np.int32), names),
            contig=Labels.encode(block.field(_CHROM)),
            position=parse_positions(block.field(_POS), lambda row: f"{self.source}, line {block.lines[row]}"),
            ref=Labels.encode(block.field(_REF)),
            alt=Labels.encode(block.field(_ALT)),
            filter=Labels.encode(block.field(_FILTER)) if has_filter else Labels.constant("", size),
            outcome=np.zeros(size, np.uint8),
        )

    def _by_genotype(self, sites: Records, block: _Block, samples: SampleColumns) -> Records:
        """Keep for each tumour the alleles that it carries and no normal does."""
        typed = block.format_starts_with(b"GT")
        several = len(samples.tumours) > 1
        if several and not typed.all():
            block.refuse(
                int(np.argmin(typed)),
                "there are several samples but no GT to tell which has the variant. "
                "Name the normal with --normal, or give one file for each sample.",
            )
        if not several and not typed.any():
            self._carried = True
            return sites
        columns = sorted(samples.tumours + samples.normals)
        is_normal = np.isin(columns, samples.normals)
        carried = np.tile(np.where(is_normal, 0, _EVERY_ALLELE), (len(typed), 1))
        carried[typed] = block.genotypes(columns, np.flatnonzero(typed))
        tumours = carried[:, ~is_normal]
        if several and self._is_mutect2:  # It writes 0/1 for every tumour of a run, whichever has the variant.
            rows = np.flatnonzero(block.format_starts_with(b"GT:AD"))
            tumours[rows] &= block.with_reads(samples.tumours, rows)
        row, sample = np.nonzero(tumours if several else np.ones_like(tumours))
        own = tumours[row, sample]
        somatic = own if self.keep_germline else own & ~np.bitwise_or.reduce(carried[:, is_normal], axis=1)[row]
        self._carried |= several or bool(own.any())
        self._not_carried |= not own.all()
        return Records(
            sample=Labels(sample, sites.sample.names),
            contig=sites.contig.take(row),
            position=sites.position[row],
            ref=sites.ref.take(row),
            alt=_chosen_alleles(sites.alt.take(row), somatic),
            filter=sites.filter.take(row),
            outcome=np.select([own == 0, somatic == 0], [Outcome.NOT_CARRIED, Outcome.GERMLINE]).astype(np.uint8),
            lines=len(typed),
        )


def _chosen_alleles(alts: Labels, bits: NDArray[np.int64]) -> Labels:
    if not any("," in text for text in alts.names) and ((bits == 0) | (bits & 1 == 1)).all():
        return alts
    codes, pairs = combinations(alts, Labels.encode(pa.array(bits)))

    def choose(text: str, chosen: int) -> str:
        return ",".join(alt for n, alt in enumerate(text.split(",")) if chosen >> n & 1 or not chosen)

    return Labels(codes, [choose(text, int(chosen)) for text, chosen in pairs])
