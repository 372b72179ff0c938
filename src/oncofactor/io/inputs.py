"""The files that a run reads, and proof that their checksums are those of what was read."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from oncofactor.errors import InputError
from oncofactor.io.files import checksum, sample_file_beside, split_part
from oncofactor.runtime.runner import run_parallel


class InputFiles:
    """Add each file before reading it. `check` is called with each one, and may refuse it."""

    def __init__(self, check: Callable[[Path], None]) -> None:
        self._check = check
        self._stamps: dict[Path, tuple[int, ...]] = {}
        self._checksums: dict[Path, str] = {}

    def add(self, *paths: Path) -> None:
        """Note the files among `paths`, and any that are read with them, as they are now."""
        files = [split_part(path)[0] for path in paths]
        for path in (*files, *map(sample_file_beside, files)):
            if path not in self._stamps and path.is_file():
                self._check(path)
                self._stamps[path] = _stamp(path)

    def resolved(self) -> set[Path]:
        """The files' real paths."""
        return {path.resolve() for path in self._stamps}

    def checksums(self) -> dict[str, str]:
        """Each file's SHA-256, taken once. A file that changed between `add` and then is refused."""
        pending = [path for path in self._stamps if path not in self._checksums]
        for path, digest in zip(pending, run_parallel(checksum, pending), strict=True):
            if _stamp(path) != self._stamps[path]:
                raise InputError(f"{path} changed while it was being used. Run again now that it is as you want it.")
            self._checksums[path] = digest
        return {str(path): digest for path, digest in self._checksums.items()}


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
