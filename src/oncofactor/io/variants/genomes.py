"""Look up bases in a FASTA or 2bit genome. Nothing is written beside it, and only a short stretch is ever in memory."""

# The libraries give one interval for each call, and here all positions are gathered at once: for 50,000 contexts that
# is 14 times as fast as pyfaidx and 60 times as fast as twobitreader. Besides, pyfaidx refuses a gzip FASTA and writes
# its index beside the genome, and py2bit (4 times slower) has no Windows wheels.

import mmap
import struct
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from isal import isal_zlib

from oncofactor.arrays import Integers
from oncofactor.errors import InputError
from oncofactor.io.files import open_binary
from oncofactor.notes import logger
from oncofactor.runtime.runner import run_parallel
from oncofactor.signatures.variants.alleles import LONGEST_INDEL
from oncofactor.signatures.variants.counting import Genome
from oncofactor.signatures.variants.mutation_types import BASE_CODES, OUTSIDE, UNKNOWN, Bases, Fetch

log = logger(__name__)

Contigs = Iterator[tuple[str, Fetch]]
Gather = Callable[[Integers], Bases]
"""The bytes at some offsets of a file, as it is when not compressed."""

_TWO_BIT_ORDERS = {b"\x43\x27\x41\x1a": "<", b"\x1a\x41\x27\x43": ">"}
_TWO_BIT_CODES = BASE_CODES[list(b"TCAG")]
_CHUNK = 1 << 20
_BLOCKS_PER_TASK = 32
_LARGEST_BLOCK = 1 << 16
_GZIP = 31
_DAMAGE: tuple[Any, ...] = (ValueError, IndexError, OverflowError, struct.error, isal_zlib.error)


def open_genome(path: Path) -> Genome:
    """Recognise a genome file by its content. An index beside it (.fai, .gzi) is used, but not needed."""
    with open_binary(path) as stream:
        text = stream.read(256)
    with path.open("rb") as file:
        start = file.read(256)
    if start[:4] in _TWO_BIT_ORDERS:
        return partial(_two_bit_contigs, path, _TWO_BIT_ORDERS[start[:4]])
    if not text.lstrip().startswith(b">"):
        raise InputError(f"{path} is not a genome. Give a FASTA file (plain or compressed) or a 2bit file.")
    is_bgzip = start[:4] == b"\x1f\x8b\x08\x04" and start[12:14] == b"BC"
    if Path(f"{path}.fai").is_file() and (is_bgzip or start == text):
        return partial(_indexed_contigs, path, is_bgzip)
    if path.stat().st_size > 200e6:
        log.info("Reading through all of %s. With an index (samtools faidx; plain or bgzip) this is quicker.", path)
    return partial(_streamed_contigs, path)


@contextmanager
def _intact(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or does not match the .fai or .gzi index beside it. "
            "Fetch the genome again, or rebuild the index with samtools faidx."
        ) from error


def _bounded(path: Path, length: int, look_up: Fetch, positions: Integers) -> Bases:
    inside = (positions >= 0) & (positions < length)
    bases = np.full(len(positions), OUTSIDE, np.uint8)
    if inside.any():
        with _intact(path):
            bases[inside] = look_up(positions[inside])
    return bases


def _gather_plain(file: BinaryIO, offsets: Integers) -> Bases:
    """Maps only the stretch in hand: pages that stay mapped count towards the memory of the process."""
    start = int(offsets.min()) // mmap.ALLOCATIONGRANULARITY * mmap.ALLOCATIONGRANULARITY
    with mmap.mmap(file.fileno(), int(offsets.max()) + 1 - start, offset=start, access=mmap.ACCESS_READ) as mapped:
        return np.frombuffer(mapped, np.uint8)[offsets - start]


class _Bgzip:
    """Inflates only the blocks that are asked for."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.file = file
        size = path.stat().st_size
        starts = np.zeros((1, 2), np.int64)
        if (index := Path(f"{path}.gzi")).is_file():
            starts = np.vstack([starts, np.frombuffer(index.read_bytes(), "<i8", offset=8).reshape(-1, 2)])
        packed, plain = starts[-1].tolist()
        rest = []
        while packed < size:
            packed += 1 + int.from_bytes(self._read(packed + 16, 2), "little")
            plain += int.from_bytes(self._read(packed - 4, 4), "little")
            rest.append((packed, plain))
        self.packed, self.plain = np.vstack([starts, *rest]).T.copy()

    def _read(self, offset: int, size: int) -> bytes:
        if offset < 0 or not 0 < size <= _LARGEST_BLOCK:
            raise ValueError("not a bgzip block")
        self.file.seek(offset)
        if not any(data := self.file.read(size)) and size == 2:
            raise ValueError("not a bgzip block")
        return data

    def __call__(self, offsets: Integers) -> Bases:
        block = np.searchsorted(self.plain, offsets, side="right") - 1
        order = np.argsort(block, kind="stable")
        needed, firsts = np.unique(block[order], return_index=True)
        within, cuts = (offsets - self.plain[block])[order], [*firsts.tolist(), len(order)]
        packed = [self._read(int(self.packed[i]), int(self.packed[i + 1] - self.packed[i])) for i in needed]
        gathered = np.empty(len(offsets), np.uint8)

        def inflate(first: int) -> None:
            for i in range(first, min(first + _BLOCKS_PER_TASK, len(packed))):
                rows = slice(cuts[i], cuts[i + 1])
                text = np.frombuffer(isal_zlib.decompress(packed[i], _GZIP, _LARGEST_BLOCK), np.uint8)
                gathered[order[rows]] = text[within[rows]]

        run_parallel(inflate, range(0, len(packed), _BLOCKS_PER_TASK))
        return gathered


def _indexed_contigs(path: Path, is_bgzip: bool) -> Contigs:
    with path.open("rb", buffering=0) as file, _intact(path):
        gather: Gather = _Bgzip(path, file) if is_bgzip else partial(_gather_plain, file)
        for line in filter(None, Path(f"{path}.fai").read_text("utf-8").splitlines()):
            name, length, *layout = line.split("\t")[:5]
            start, bases_per_line, bytes_per_line = map(int, layout)
            look_up = partial(_look_up_fasta, gather, start, bases_per_line, bytes_per_line)
            yield name, partial(_bounded, path, int(length), look_up)


def _look_up_fasta(gather: Gather, start: int, bases_per_line: int, bytes_per_line: int, positions: Integers) -> Bases:
    line = positions // max(bases_per_line, 1)
    offsets = start + positions + line * (bytes_per_line - bases_per_line)
    # Under a stale index, lines do not start where it says.
    text = gather(np.append(offsets, start + line[-1] * bytes_per_line - 1))
    if text[-1] != ord("\n"):
        raise ValueError("stale index")
    return BASE_CODES[text[:-1]]


class _FastaStream:
    """Reads a FASTA file once, from left to right, whatever the lengths of its lines."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks = chunks
        self.unread = b""
        self.window = bytearray()
        self.start = 0

    def next_contig(self) -> str | None:
        while self._sequence():
            pass
        if not self.unread:
            return None
        if b"\n" not in self.unread:
            self.unread += next(self.chunks, b"")
        header, _, self.unread = self.unread.partition(b"\n")
        self.window, self.start = bytearray(), 0
        return "".join(header[1:].decode(errors="replace").split()[:1])

    def _sequence(self) -> bytes:
        """The next piece of this contig, with its line ends; empty at the next header."""
        text = self.unread or next(self.chunks, b"")
        end = text.find(b">")
        piece, self.unread = (text, b"") if end < 0 else (text[:end], text[end:])
        return piece

    def fetch(self, positions: Integers) -> Bases:
        # The flanks of a later indel may reach back past this stretch.
        keep, stop = int(positions.min()) - 6 * LONGEST_INDEL, int(positions.max()) + 1
        while True:
            passed = min(max(keep - self.start, 0), len(self.window))
            del self.window[:passed]
            self.start += passed
            if self.start + len(self.window) >= stop or not (piece := self._sequence()):
                break
            for space in b"\n\r \t":
                piece = piece.replace(bytes([space]), b"") if space in piece else piece
            self.window += piece
        text = np.frombuffer(self.window, np.uint8)
        return _bounded(Path(), len(text), lambda inside: BASE_CODES[text[inside]], positions - self.start)


def _chunks(path: Path) -> Generator[bytes]:
    with open_binary(path) as stream:
        yield from iter(partial(stream.read, _CHUNK), b"")


def _streamed_contigs(path: Path) -> Contigs:
    with closing(_chunks(path)) as chunks:
        fasta = _FastaStream(chunks)
        while (name := fasta.next_contig()) is not None:
            yield name, fasta.fetch


def _two_bit_contigs(path: Path, order: str) -> Contigs:
    with path.open("rb") as file, _intact(path):
        _, version, count, _ = struct.unpack(f"{order}4I", file.read(16))
        offset = struct.Struct(order + "IQ"[version])
        index = [(file.read(file.read(1)[0]).decode(), offset.unpack(file.read(offset.size))[0]) for _ in range(count)]
        for name, start in index:
            file.seek(start)
            length, n_gaps = struct.unpack(f"{order}2I", file.read(8))
            if 8 * n_gaps > path.stat().st_size:
                raise ValueError("more gaps than the file can hold")
            gaps = np.frombuffer(file.read(8 * n_gaps), f"{order}u4").astype(np.int64).reshape(2, n_gaps)
            (n_masks,) = struct.unpack(f"{order}I", file.read(4))
            look_up = partial(_look_up_two_bit, file, file.tell() + 8 * n_masks + 4, gaps)
            yield name, partial(_bounded, path, length, look_up)


def _look_up_two_bit(file: BinaryIO, start: int, gaps: Integers, positions: Integers) -> Bases:
    bases = _TWO_BIT_CODES[(_gather_plain(file, start + positions // 4) >> (6 - 2 * (positions % 4))) & 3]
    edges = np.column_stack([gaps[0], gaps[0] + gaps[1]]).ravel()
    bases[np.searchsorted(edges, positions, side="right") % 2 == 1] = UNKNOWN
    return bases
