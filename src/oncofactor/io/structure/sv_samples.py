"""Decide which samples of a structural-variant VCF are tumours, and in which of them each record is somatic."""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np

from oncofactor.arrays import Doubles, Flags, Integers
from oncofactor.errors import InputError, examples, option
from oncofactor.io.structure.calls import Choices
from oncofactor.io.variants.vcf import Preamble
from oncofactor.io.variants.vcf_block import FORMAT
from oncofactor.io.variants.vcf_samples import named_normals
from oncofactor.notes import logger
from oncofactor.signatures.structure.rows import Fate
from oncofactor.signatures.variants.records import UNNAMED

log = logger(__name__)


# The keys whose last numbers add up to the reads of a variant. The first set that a record has is used.
_SUPPORT = {
    "GRIDSS": ("VF",),
    "Lumpy": ("SU",),
    "Delly": ("DV", "RV"),
    "BRASS": ("RC", "PS"),
    "Manta": ("PR", "SR"),
    "Manta, imprecise": ("PR",),
    "others": ("AD",),
}
_NORMAL_FIRST = re.compile(r"##(source=GenerateSVCandidates|gridssVersion)")
_MOST_IN_NORMAL = 0.06  # Of the tumour's reads: tumour cells in the blood, as GRIPSS allows.
_LOPSIDED = 5


def judge_samples(
    path: Path, preamble: Preamble, cells: list[list[str]], flagged: Flags, choices: Choices
) -> tuple[list[str], Integers]:
    """The tumours, and the fate of each record in each, (n_tumours, n_records).

    `cells` are the fields from FORMAT on, and `flagged` the records that the caller marks as SOMATIC.
    """
    names = preamble.header[FORMAT + 1 :]
    if not preamble.header and any(len(row) > 2 for row in cells):
        raise InputError(f"{path} has several sample columns but no #CHROM line to name them. Restore its header.")
    germline = (~flagged & flagged.any())[None]
    if len(names) < 2 or not cells:
        return [UNNAMED], np.where(germline & (choices.keep_filtered is not True), Fate.GERMLINE, Fate.COUNTED)
    reads = np.array([_reads(row, len(names)) for row in cells]).T
    is_normal = np.isin(np.arange(len(names)), _normals(path, preamble, reads, choices))
    tumours = [name for name, normal in zip(names, is_normal, strict=True) if not normal]
    if not tumours or len(set(tumours)) < len(tumours):
        raise InputError(f"{path} has no tumour, or two of one name: {examples(names)}. Check {option('--normal')}.")
    own = reads[~is_normal]
    germline = germline | (~flagged & (reads[is_normal].max(axis=0) > _MOST_IN_NORMAL * own))
    absent = (own == 0) & (len(tumours) > 1 or reads.any(axis=0))
    fates = np.select([absent, germline & (choices.keep_filtered is not True)], [Fate.NOT_CARRIED, Fate.GERMLINE])
    return tumours if len(tumours) > 1 else [UNNAMED], fates


def _reads(row: list[str], n_samples: int) -> list[float]:
    """The reads of the variant in each sample, or else 1 for a genotype that holds it."""
    places, cells = _support_places(row[0]), row[1 : 1 + n_samples]
    if not places:
        return [float(row[0].startswith("GT") and "1" in cell.partition(":")[0]) for cell in cells]
    reads = [0.0] * len(cells)
    for sample, cell in enumerate(cells):
        values = cell.split(":")
        for place in places:
            if place < len(values) and (last := values[place].rpartition(",")[2]).isdecimal():
                reads[sample] += float(last)
    return reads


@lru_cache(maxsize=64)
def _support_places(format_field: str) -> list[int]:
    keys = format_field.split(":")
    return next((list(map(keys.index, wanted)) for wanted in _SUPPORT.values() if set(wanted) <= set(keys)), [])


def _normals(path: Path, preamble: Preamble, reads: Doubles, choices: Choices) -> list[int]:
    """By the user or the header; else the sample that has next to no variants of its own; else the caller's order."""
    names = preamble.header[FORMAT + 1 :]
    if stated := named_normals(preamble.meta, preamble.header, choices.normals):
        return [column - FORMAT - 1 for column in stated]
    others = reads.sum(axis=0) - reads
    private = (others <= _MOST_IN_NORMAL * reads).sum(axis=1, where=reads > 0)
    fewest, next_fewest = np.sort(private)[:2]
    normal = int(np.argmin(private)) if next_fewest > _LOPSIDED * fewest else None
    if not normal and any(map(_NORMAL_FIRST.match, preamble.meta)):
        return [0]
    if normal is None:
        raise InputError(
            f"{path} does not show which of {examples(names)} is the normal. "
            f"Name it with {option('--normal', 'normals')}."
        )
    log.info("%s: sample %d, %s, with few variants of its own, is taken as normal.", path, normal + 1, names[normal])
    return [normal]
