"""Name the sample of each variant file: from a sample sheet, or after the file."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from oncofactor.errors import InputError, examples
from oncofactor.io.files import PathLike
from oncofactor.io.tables.reading import read_table
from oncofactor.signatures.variants.alleles import shared_start
from oncofactor.tables.columns import find_column, require_column

SampleSheet = PathLike | Mapping[str, str] | Mapping[Path, str]

_SUFFIXES = re.compile(r"(\.(vcf|maf|tsv|csv|txt|tab|xlsx?))*(\.(gz|bgz|bz2|xz))?$", re.IGNORECASE)
_KIND = re.compile(r"(^|[._-])(snvs?|snps?|mnvs?|subs|sbs|indels?)(?=$|[._-])", re.IGNORECASE)
_FILE_COLUMNS = ("file", "path", "filename", "filepath", "vcf", "maf", "snv", "snvs", "indel", "indels")


def names_from_files(paths: Sequence[Path], *, join: bool) -> dict[Path, str]:
    """Each file's name less its suffixes. Files that would share one also get the folders in which they differ.

    With `join`, words such as ``snv`` and ``indels`` are ignored, so files that differ only in them are one sample.
    """
    groups: defaultdict[str, dict[Path, tuple[str, ...]]] = defaultdict(dict)
    for path in paths:
        *folders, stem = (*absolute(path).parent.parts, _SUFFIXES.sub("", path.name) or path.name)
        if join:
            folders = [kept for folder in folders if (kept := _without_kind(folder))]
            stem = _without_kind(stem) or (folders[-1] if folders else stem)
        groups[stem][path] = tuple(folders)
    names: dict[Path, str] = {}
    for stem, group in groups.items():
        distinct = _differences(set(group.values()))
        clash = not join and len(distinct) < len(group)
        names |= {path: "/".join([*distinct[folders], path.name if clash else stem]) for path, folders in group.items()}
    return names


def absolute(path: PathLike) -> Path:
    """Without following links, whose names are the ones that the user chose."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _without_kind(name: str) -> str:
    return _KIND.sub("", name).lstrip("._-") if _KIND.search(name) else name


def _differences(folders: set[tuple[str, ...]]) -> dict[tuple[str, ...], tuple[str, ...]]:
    """Each folder less the start and the end that all share."""
    head = shared_start(min(folders), max(folders))
    backwards = [parts[head:][::-1] for parts in folders]
    tail = shared_start(min(backwards), max(backwards))
    return {parts: parts[head : len(parts) - tail] for parts in folders}


def read_sample_sheet(sheet: SampleSheet) -> dict[Path, str]:
    """The sample of each file. A relative path is looked for beside the sheet, and otherwise kept as it is."""
    if isinstance(sheet, Mapping):
        return {Path(file): str(sample) for file, sample in sheet.items()}
    table = read_table(sheet)
    remedy = "A sample sheet has the columns sample and file."
    sample = require_column(table, "sample", "sample_id", "sample_name", remedy=remedy)
    require_column(table, *_FILE_COLUMNS, remedy=remedy)
    columns = [column for name in _FILE_COLUMNS if (column := find_column(table, name))]
    samples: dict[Path, str] = {}
    for line, name, *files in table[[sample, *columns]].itertuples():
        for file in filter(None, files):
            path = beside if os.path.isfile(beside := Path(sheet).parent / file) else Path(file)  # noqa: PTH113
            if not name or samples.setdefault(path, name) != name:
                raise InputError(f"{sheet}, line {line}: {file} must belong to exactly one sample. Correct the row.")
    return samples


def names_from_sheet(paths: Sequence[Path], sheet: Mapping[Path, str]) -> dict[Path, str]:
    """Match by the whole path, or else by its end, such as the bare file name."""
    by_parts = {file.parts: name for file, name in sheet.items()}
    by_parts |= {absolute(file).parts: name for file, name in sheet.items()}
    names = {}
    for path in paths:
        parts = absolute(path).parts
        if ending := next((parts[i:] for i in range(len(parts)) if parts[i:] in by_parts), None):
            names[path] = by_parts[ending]
    if sheet and not names:
        raise InputError(
            f"The sample sheet names none of the files: it has {examples(sheet, 3)}, and the files are "
            f"{examples(paths, 3)}. Write each file's name or path in its file column."
        )
    return names
