"""Opening, naming, checksumming and safely replacing files."""

from __future__ import annotations

import codecs
import hashlib
import io
import json
import lzma
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast
from uuid import uuid4

from isal.igzip_lib import IsalError
from xopen import xopen

from oncofactor.errors import InputError

PathLike = str | os.PathLike[str]

COMPRESSED = r"(\.(gz|bgz|bz2|xz))?"
"""A pattern for the suffix that compression may add to a file's name."""

MAX_EXPANSION = 100
MAX_EXPANDED_BYTES = 2 * 10**9
"""A compressed file may expand more than MAX_EXPANSION-fold only up to this size."""

_DAMAGE: tuple[Any, ...] = (EOFError, OSError, zlib.error, IsalError, lzma.LZMAError)
_BLOCK_BYTES = 1 << 22
_READ_AHEAD_BYTES = 1 << 20


def split_part(path: PathLike) -> tuple[Path, str | None]:
    """The file and the part of ``FILE:PART``. A file that exists under the whole text is taken as it is."""
    text = os.fspath(path)
    for end in (len(text), *(at for at in reversed(range(1, len(text))) if text[at] == ":")):
        if os.path.exists(text[:end]):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            return Path(text[:end]), text[end + 1 :] or None
    return Path(text), None


@contextmanager
def open_binary(path: PathLike) -> Iterator[io.BufferedReader]:
    """The bytes of a plain, gzip, bgzip, bzip2 or xz file. A failure to read, in the block too, names the file."""
    file = split_part(path)[0]
    require_file(file)
    try:
        with file.open("rb") as raw:
            _refuse_runaway_expansion(raw, path)
        with file.open("rb") as raw, xopen(raw, "rb", threads=0) as stream:
            yield cast(io.BufferedReader, stream)
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: permission denied. Check its owner and mode.") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is cut short or damaged ({error}). Copy or download it again.") from error


@contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, compressed or not, with every line end as a newline."""
    try:
        with open_binary(path) as stream:
            yield io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)), errors="windows-1252")
    except UnicodeError as error:
        raise InputError(f"{path} holds bytes that are not text. Save it as CSV or TSV in UTF-8.") from error


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Windows-1252's accents are never valid UTF-8, so one pass reads both, however late the first accent comes."""
    if not isinstance(error, UnicodeDecodeError) or error.encoding != "utf-8":
        raise error
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


def require_file(path: PathLike) -> None:
    """Refuse anything but an existing, ordinary file."""
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"{path} does not exist. Check the path.")
    if not Path(path).is_file():
        kind = "a folder" if Path(path).is_dir() else "a pipe or device"
        raise InputError(f"{path} is {kind}. Give an ordinary file.")


def sample_file_beside(file: Path) -> Path:
    """For cBioPortal's file of patients, that of their samples, which is read with it. For any other file, itself."""
    return file.parent / re.sub(r"(?<=^data_clinical_)patient", "sample", file.name)


def checksum(path: PathLike) -> str:
    """The SHA-256 of a file."""
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def write_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` when the block ends, and leave it as it was on any failure."""
    temporary = Path(path).with_name(f".{uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _refuse_runaway_expansion(raw: BinaryIO, path: PathLike) -> None:
    """Read on only while the file expands unusually fast, which is quick, and stop at the limit."""
    expanded = 0
    with xopen(raw, "rb", threads=0) as stream:
        if stream is raw:
            return
        while expanded <= MAX_EXPANDED_BYTES:
            block = stream.read(_BLOCK_BYTES)
            expanded += len(block)
            if not block or expanded < MAX_EXPANSION * (raw.tell() - _READ_AHEAD_BYTES):
                return
    raise InputError(
        f"{path} expands more than {MAX_EXPANSION}-fold to over {MAX_EXPANDED_BYTES / 1e9:.0f} GB, which is the limit. "
        "If it is the right file, decompress it first."
    )
