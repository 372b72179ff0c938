"""Finished fits on disk, so that a killed command goes on where it stopped."""

from __future__ import annotations

import hashlib
import shutil
import time
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from oncofactor.errors import InputError, option
from oncofactor.io.files import write_atomically
from oncofactor.notes import logger

log = logger(__name__)

LONG_RUN_SECONDS = 1.0
"""Fits are written once the fitting has lasted this long; a shorter run is quicker to repeat."""


class CheckpointFolder:
    """The fits of one command. `fingerprint` gives a digest of its inputs and parameters."""

    def __init__(self, folder: Path, fingerprint: Callable[[], str], *, discard_others: bool) -> None:
        self._folder = folder
        self._fingerprint = fingerprint
        self._discard_others = discard_others
        self._batches = 0
        self._batch = ""
        self._started = 0.0
        self._unsaved: dict[Path, Any] = {}

    def begin(self, tasks: Sequence[Any], returns: Any) -> dict[int, Any]:
        """Start the next batch, and return the fits that an earlier run finished, by position."""
        if not self._batches:
            self._fingerprint()  # The inputs have just been read: take their checksums before they can change.
            self._refuse_other_inputs()
            self._started = time.monotonic()
        self._batches += 1
        shape = hashlib.sha256(repr((len(tasks), returns.__name__, returns._fields)).encode()).hexdigest()[:8]
        self._batch = f"{self._batches}-{shape}"
        fits = {}
        for path in self._folder.glob(f"{self._batch}-*.npz"):
            with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as saved:
                fields = {name: saved[name] for name in returns._fields}
                position = int(path.stem.rpartition("-")[2])
                fits[position] = returns(**{name: v if v.ndim else v.item() for name, v in fields.items()})
        if fits:
            log.info("Going on from %d of %d finished fits.", len(fits), len(tasks), extra={"transient": True})
        return fits

    def save(self, position: int, fit: Any) -> None:
        """Keep one fit of the current batch."""
        self._unsaved[self._folder / f"{self._batch}-{position}.npz"] = fit
        if time.monotonic() - self._started < LONG_RUN_SECONDS:
            return
        if not (self._folder / "fingerprint").exists():
            self._folder.mkdir(exist_ok=True)
            with write_atomically(self._folder / "fingerprint") as stream:
                stream.write(self._fingerprint().encode())
        while self._unsaved:
            path, fit = self._unsaved.popitem()
            with path.open("wb") as stream:  # A file cut short fails its CRC when read, and that fit is run again.
                np.savez(stream, **fit._asdict())

    def _refuse_other_inputs(self) -> None:
        if not self._folder.exists():
            return
        marker = self._folder / "fingerprint"
        if marker.exists() and marker.read_text() == self._fingerprint():
            return
        if marker.exists() and not self._discard_others:
            raise InputError(
                f"{self._folder.parent.parent} holds an unfinished run with other inputs, options or version. "
                f"Repeat that command to finish it, choose another folder, or add {option('--force')} to discard it."
            )
        shutil.rmtree(self._folder)
