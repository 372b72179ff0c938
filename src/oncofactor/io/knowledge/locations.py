"""Where a named file or resource is, and what to call it."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from oncofactor.errors import InputError
from oncofactor.io.files import PathLike, split_part
from oncofactor.io.knowledge.resource_list import RESOURCES
from oncofactor.io.knowledge.resources import cached

_SUFFIXES = re.compile(r"(\.(gmt|rnk|grp|txt|tsv|csv|tab|tabular|sif|xlsx?|gz|bz2|xz))+$", re.IGNORECASE)


def resolve(name: str, folder: Path) -> Path:
    """The path `name`, which may start with ``~``, relative to `folder`."""
    return folder / os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises on an unknown user)


def locate(name: str, folder: Path = Path()) -> Path:
    """The file that `name` means, relative to `folder`, or else the fetched resource of that name."""
    path = resolve(name, folder)
    if os.path.exists(split_part(path)[0]):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return path
    if name not in RESOURCES:
        raise InputError(f"{path} does not exist. Check the path.")
    if (fetched := cached(name)) is None:
        raise InputError(f"{name} has not been fetched. Run `oncofactor resources fetch {name}`, or give a file.")
    return fetched


def short_names(paths: Iterable[PathLike]) -> dict[str, Path]:
    """Each distinct file under its name and sheet, less suffixes, or under its path where two would share a name."""
    files = list(dict.fromkeys(map(Path, paths)))
    stems = [
        ":".join(filter(None, (_SUFFIXES.sub("", file.name) or file.name, part)))
        for file, part in map(split_part, files)
    ]
    return {stem if stems.count(stem) == 1 else str(file): file for stem, file in zip(stems, files, strict=True)}
