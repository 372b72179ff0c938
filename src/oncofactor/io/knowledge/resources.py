"""The cache of public files, and the only code that uses the network."""

import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Any

import platformdirs

from oncofactor.errors import InputError, examples, option
from oncofactor.io.knowledge.resource_list import RESOURCES, Download
from oncofactor.notes import logger

log = logger(__name__)

Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]

CACHE_VARIABLE = "ONCOFACTOR_CACHE"
TIMEOUT_SECONDS = 60
MEGABYTE = 10**6


class DownloadError(OSError):
    """A file that could not be downloaded whole and stored."""


def cache_folder() -> Path:
    """`ONCOFACTOR_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("oncofactor", False)).expanduser()


def resource_name(name: str) -> str:
    """A resource's name as it is listed, from that name in any case."""
    if found := [known for known in RESOURCES if known.lower() == name.lower()]:
        return found[0]
    raise InputError(f"There is no resource {name!r}. Choose from {examples(RESOURCES, len(RESOURCES))}.")


def cached(name: str) -> Path | None:
    """A fetched resource's file, or its folder if it has several; this never downloads.

    Parameters
    ----------
    name : str
        As `oncofactor resources list` shows it.

    Returns
    -------
    Path or None
        None if it is not all there.
    """
    resource = RESOURCES[resource_name(name)]
    paths = [cache_folder() / resource.folder / download.file for download in resource.downloads]
    if not all(map(os.path.isfile, paths)):  # Path.is_file raises where the home folder cannot be entered.
        return None
    return paths[0] if len(paths) == 1 else paths[0].parent


def fetch(name: str, *, mirror: str | None = None, progress: Progress | None = None) -> Path:
    """Download what the cache lacks of a resource, or holds damaged.

    Parameters
    ----------
    name : str
        As `oncofactor resources list` shows it. A file with no published checksum is held to its first download's.
    mirror : str, optional
        The address of a copy of a cache folder.
    progress : callable, optional
        Makes a progress bar of a label and a total.

    Returns
    -------
    Path
        What `cached` then gives.
    """
    name = resource_name(name)
    resource = RESOURCES[name]
    log.info("%s: %s. Licence: %s.", name, resource.description, resource.licence)
    for download in resource.downloads:
        url = f"{mirror.rstrip('/')}/{resource.folder}/{download.file}" if mirror else download.url
        _retrieve(download, url, cache_folder() / resource.folder, progress)
    path = cached(name)
    assert path is not None
    return path


def _retrieve(download: Download, url: str, folder: Path, progress: Progress | None) -> None:
    import pooch
    import requests

    from oncofactor.io.files import checksum, write_atomically

    pooch.get_logger().setLevel(logging.ERROR)
    record = folder / f"{download.file}.sha256"
    try:
        expected = download.checksum or (record.read_text(errors="replace").strip() if record.exists() else None)
        with ExitStack() as stack:
            bar = _Bar(stack, progress or (lambda *_: nullcontext(lambda: None)), download)
            get = pooch.HTTPDownloader(progressbar=bar, chunk_size=MEGABYTE, timeout=TIMEOUT_SECONDS)
            pooch.retrieve(url, expected, download.file, folder, downloader=_refusing_web_pages(get))
        if expected is None:
            digest = checksum(folder / download.file)
            with write_atomically(record) as stream:
                stream.write(f"sha256:{digest}\n".encode())
            log.info("No published checksum is known for %s. Its SHA-256 is recorded: %s", download.file, digest)
    except requests.HTTPError as error:
        problem = str(error).partition(" for url")[0]
        raise DownloadError(
            f"{url} answered {problem}. If it has moved, use {option('--mirror')} or download it by hand"
        ) from error
    except requests.RequestException as error:
        problem = type(error).__name__
        raise DownloadError(f"{url} was out of reach or the connection was cut ({problem})") from error
    except DownloadError:
        raise
    except OSError as error:
        problem = f"The cache {folder} cannot be written ({error.strerror})"
        raise DownloadError(f"{problem}. Set {CACHE_VARIABLE} to a writable folder with room") from error
    except ValueError as error:
        remedy = "" if download.checksum else f". To accept a changed file, delete {record}"
        raise DownloadError(f"{url} does not have the checksum {expected}, so it was not kept{remedy}") from error


def _refusing_web_pages(get: Callable[..., None]) -> Callable[[str, str, Any], None]:
    """A proxy's login page must not be recorded as the first download of a file that has no checksum."""

    def download(url: str, path: str, owner: Any) -> None:
        get(url, path, owner)
        with Path(path).open("rb") as stream:
            start = stream.read(1024).strip().lower()
        if not start or b"<html" in start or b"<!doctype" in start:
            raise DownloadError(f"{url} gave a web page or nothing in place of the file. Check any proxy or login")

    return download


class _Bar:
    """The progress bar that pooch drives, in megabytes."""

    total = 0

    def __init__(self, stack: ExitStack, progress: Progress, download: Download) -> None:
        self._stack, self._progress, self._download = stack, progress, download
        self._advance: Callable[[], None] | None = None
        self._left = 0

    def update(self, _: int) -> None:
        if self._advance is None:
            self._left = (self.total or self._download.size or 0) // MEGABYTE + 1
            self._advance = self._stack.enter_context(self._progress(f"{self._download.file} (MB)", self._left))
        if self._left:
            self._left -= 1
            self._advance()

    def reset(self) -> None:
        pass

    def close(self) -> None:
        pass
