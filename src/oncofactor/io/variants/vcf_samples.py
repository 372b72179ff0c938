"""Decide which columns of a VCF are tumours, which are normals, and which are not samples at all."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from oncofactor.errors import InputError, examples
from oncofactor.notes import logger

log = logger(__name__)

FORMAT = 8

_GENOTYPE = re.compile(r"(\.|\d\d?)([/|](\.|\d\d?))*(:.*)?")
_DECLARED = {
    "tumour": re.compile(r"##(?:tumou?r_sample=(.+)|PEDIGREE=<.*?Derived=([^,>]+).*)"),
    "normal": re.compile(r"##(?:normal_sample=(.+)|PEDIGREE=<.*?Original=([^,>]+).*)"),
}
_ROLE_WORD = {"tumour": re.compile("tumou?r", re.IGNORECASE), "normal": re.compile("normal", re.IGNORECASE)}


class SampleColumns(NamedTuple):
    """Column numbers. With at most one tumour, the sample is named after the file."""

    tumours: list[int]
    normals: list[int]


def find_samples(
    source: str, meta: list[str], header: list[str], rows: list[list[str]], normals: Collection[str]
) -> SampleColumns:
    """Choose by the user's `normals`, then the `meta` lines, then the names in `header`. `rows` are a few records."""
    named = {column: name for column, name in enumerate(header) if column > FORMAT and name}
    declared = {role: _declared(role, meta, named) for role in _DECLARED}
    if chosen := [column for column, name in named.items() if name in normals]:
        declared = {"normal": chosen, "tumour": [column for column in declared["tumour"] if column not in chosen]}
    columns = _sample_columns(header, rows)
    if declared["tumour"] and (declared["normal"] or len(columns) == 2):
        normal = declared["normal"] or columns
        return SampleColumns(declared["tumour"], [column for column in normal if column not in declared["tumour"]])
    if not header and len(columns) > 1:
        raise InputError(f"{source} has several sample columns but no #CHROM line to name them. Restore its header.")
    normal = declared["normal"] or (_normal_of_pair(columns, header) if len(columns) == 2 else [])
    tumours = [column for column in columns if column not in normal]
    if len(columns) < 2:
        return SampleColumns(columns, [])
    if not tumours:
        raise InputError(f"{source}: every sample column is named as a normal. Leave the tumour out of --normal.")
    if len(tumours) == 2 and not normal:
        log.warning(
            "%s has two samples, %s, which are both counted. If one is the normal, name it with --normal.",
            source,
            examples(header[column] for column in tumours),
        )
    name, copies = Counter(header[column] for column in tumours).most_common(1)[0]
    if copies > 1:
        raise InputError(f"{source} has more than one column for the sample {name!r}. Give each its own name.")
    return SampleColumns(tumours, normal)


def _declared(role: str, meta: list[str], named: dict[int, str]) -> list[int]:
    stated = {match[1] or match[2] for line in meta if (match := _DECLARED[role].fullmatch(line))}
    return [column for column, name in named.items() if name in stated or _ROLE_WORD[role].fullmatch(name)]


def _sample_columns(header: list[str], rows: list[list[str]]) -> list[int]:
    """Annotation that was pasted after the samples does not follow FORMAT."""

    def follows_format(row: list[str], column: int) -> bool:
        keys, cell = row[FORMAT], row[column]
        if keys.startswith("GT"):
            return bool(_GENOTYPE.fullmatch(cell)) and (not cell.isdigit() or (keys == "GT" and len(cell) == 1))
        return cell == "." or cell.count(":") == keys.count(":")

    has_format = header[FORMAT : FORMAT + 1] == ["FORMAT"]
    if not (has_format or any("".join(row[FORMAT : FORMAT + 1]).startswith("GT") for row in rows)):
        return []
    width = len(header) or max(map(len, rows), default=0)
    columns = []
    for column in range(FORMAT + 1, width):
        fits = [follows_format(row, column) for row in rows if column < len(row)]
        if 2 * sum(fits) >= len(fits):
            columns.append(column)
    return columns


def _normal_of_pair(columns: list[int], header: list[str]) -> list[int]:
    """The normal of pairs such as P1_tumour and P1_blood, P1-T and P1-N, PD4116a and PD4116b or TCGA's 01 and 10."""
    for normal, tumour in (columns, columns[::-1]):
        one, other = header[normal], header[tumour]
        says = {role: (bool(word.search(one)), bool(word.search(other))) for role, word in _ROLE_WORD.items()}
        pair = f"{one}\t{other}"
        if (
            says["normal"] == (True, False)
            or (says["tumour"] == (False, True) and re.search("blood|germline|control", one, re.IGNORECASE))
            or re.fullmatch(r"((?:.*[\d_.-])?)N([\d_.-].*|)\t\1T\2", pair, re.IGNORECASE)
            or re.fullmatch(r"(PD\d+)b\t\1a|(TCGA-..-....-)1\d.*\t(?:\2)0\d.*", pair)
        ):
            return [normal]
    return []
