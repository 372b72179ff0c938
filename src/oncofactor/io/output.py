"""An output folder, in which a result appears whole or not at all."""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from oncofactor.errors import InputError, examples, option
from oncofactor.io.files import write_atomically
from oncofactor.io.inputs import InputFiles

SUMMARY = "summary.json"
_OWN_KEYS = {"finding", "version", "command", "parameters", "inputs", "notes", "seconds", "files"}
"""What tells a summary.json of ours from another tool's."""


class OutputFolder:
    """Files are written under `DIR/.unfinished`, then moved into `DIR`; summary.json goes last.

    Only files that an earlier result lists as its own are ever removed, and never a result that holds one of `inputs`.
    """

    def __init__(self, folder: Path, *, force: bool) -> None:
        self.folder = folder
        self.inputs = InputFiles(self._refuse_own_input)
        self._force = force
        self._work = folder / ".unfinished"
        self._staged = self._work / "files"
        self._replaced = self._work / "replaced"
        self._journal = self._work / "moving.json"
        self.checkpoints = self._work / "fits"
        self._created = not folder.exists()
        self._lock = FileLock(self._work / "lock", blocking=False)
        self._earlier: set[Path] = set()

    def __enter__(self) -> OutputFolder:
        self._earlier = {(self.folder / name).resolve() for name in self._earlier_files()}
        try:
            self._work.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout as error:
            raise InputError(f"Another run is writing to {self.folder}. Wait, or choose another folder.") from error
        except OSError as error:
            raise InputError(f"Cannot write to {self.folder}: {error.strerror}. Choose another folder.") from error
        shutil.rmtree(self._staged, ignore_errors=True)
        return self

    def __exit__(self, *error: object) -> None:
        shutil.rmtree(self._staged, ignore_errors=True)
        self._lock.release()
        if not self.checkpoints.exists() and not self._journal.exists():
            shutil.rmtree(self._work, ignore_errors=True)
            if self._created:
                with suppress(OSError):
                    self.folder.rmdir()

    def path(self, name: str) -> Path:
        """Where to write the file that will become `DIR/name`."""
        path = self._staged / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def commit(self, summary: dict[str, Any]) -> None:
        """Replace any earlier result with the staged files. If that fails, the earlier result is put back."""
        new = sorted(path.relative_to(self._staged).as_posix() for path in self._staged.rglob("*") if path.is_file())
        earlier = self._earlier_files()
        self._refuse_obstacles(new, earlier)
        for name in new:
            with (self._staged / name).open("r+b") as stream:
                os.fsync(stream.fileno())
        _write_json(self.path(SUMMARY), {**summary, "files": new})
        unfinished = self._journal.exists()
        _write_json(self._journal, {"files": sorted(earlier.union(new))})
        old = [name for name in [SUMMARY, *sorted(earlier.union(new))] if os.path.lexists(self.folder / name)]
        moves = [(self.folder / name, self._replaced / name) for name in old]
        moves += [(self._staged / name, self.folder / name) for name in [*new, SUMMARY]]
        done: list[tuple[Path, Path]] = []
        try:
            for source, target in moves:
                _move(source, target)
                done.append((source, target))
        except BaseException:
            for source, target in reversed(done):
                _move(target, source)
            if not unfinished:
                self._journal.unlink()
            raise
        self._journal.unlink()
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    def _earlier_files(self) -> set[str]:
        """The files of the result that is there, finished or cut short. One that must stay is refused."""
        listed = _read_json(self._journal).get("files", [])
        if os.path.lexists(self.folder / SUMMARY):
            summary = _read_json(self.folder / SUMMARY)
            if not summary.keys() >= _OWN_KEYS or not isinstance(summary["files"], list):
                raise InputError(f"{self.folder} has a {SUMMARY} that oncofactor did not write. Choose another folder.")
            if not self._force:
                raise InputError(f"{self.folder} holds a finished result. {_remedy()}")
            listed += summary["files"]
        inside = self.folder.resolve()
        paths = {str(name): self.folder / str(name) for name in listed if name != SUMMARY}
        return {name for name, path in paths.items() if path.is_file() and path.resolve().is_relative_to(inside)}

    def _refuse_own_input(self, path: Path) -> None:
        if path.resolve() in self._earlier:
            raise InputError(
                f"The result in {self.folder} holds this run's own input, {path}, and would be replaced. "
                "Choose another folder."
            )

    def _refuse_obstacles(self, new: list[str], earlier: set[str]) -> None:
        inputs = self.inputs.resolved()
        if clashes := [name for name in new if (self.folder / name).resolve() in inputs]:
            raise InputError(f"The result would replace its own input, {examples(clashes)}. Choose another folder.")
        folders = {parent.as_posix() for name in new for parent in Path(name).parents} - earlier
        in_the_way = [name for name in new if (self.folder / name).is_dir()]
        in_the_way += [name for name in sorted(folders) if (self.folder / name).is_file()]
        if in_the_way:
            raise InputError(
                f"{self.folder} has {examples(in_the_way)}, a folder where the result has a file or the reverse. "
                "Move it, or choose another folder."
            )
        foreign = [name for name in new if name not in earlier and (self.folder / name).exists()]
        if foreign and not self._force:
            raise InputError(f"{self.folder} already has {examples(foreign)}. {_remedy()}")


def _remedy() -> str:
    return f"Choose another folder, or add {option('--force', 'force=True')}."


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _read_json(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    return {}


def _write_json(path: Path, content: dict[str, Any]) -> None:
    """Strict JSON: NumPy values become plain ones, and NaN and infinity become null."""
    text = json.dumps(content, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    with write_atomically(path) as stream:
        stream.write(json.dumps(json.loads(text, parse_constant=lambda name: None), indent=2).encode() + b"\n")
