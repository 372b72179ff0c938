"""Decide which samples of a structural-variant VCF are tumours, and in which of them each record is somatic."""

import re
from pathlib import Path

import numpy as np

from oncofactor.arrays import Doubles, Flags, Integers
from oncofactor.errors import InputError, examples, option
from oncofactor.io.structure.calls import UNNAMED, Choices
from oncofactor.io.variants.vcf import Preamble
from oncofactor.io.variants.vcf_samples import named_normals
from oncofactor.notes import logger
from oncofactor.signatures.structure.rows import Fate

log = logger(__name__)

FORMAT = 8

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
    keys = row[0].split(":")
    wanted = next((wanted for wanted in _SUPPORT.values() if all(key in keys for key in wanted)), ())
    reads = []
    for cell in row[1 : 1 + n_samples]:
        values = dict(zip(keys, cell.split(":"), strict=False))
        numbers = [int(last) for key in wanted if (last := values.get(key, "").rpartition(",")[2]).isdecimal()]
        reads.append(float(sum(numbers) if wanted else "1" in values.get("GT", "")))
    return reads


def _normals(path: Path, preamble: Preamble, reads: Doubles, choices: Choices) -> list[int]:
    """By the user or the header; else the sample that has next to no variants of its own; else the caller's order."""
    names = preamble.header[FORMAT + 1 :]
    if stated := named_normals(preamble.meta, preamble.header, choices.normals):
        return [column - FORMAT - 1 for column in stated]
    others = reads.sum(axis=0) - reads
    private = (others <= _MOST_IN_NORMAL * reads).sum(axis=1, where=reads > 0)
    fewest, next_fewest = np.sort(private)[:2]
    if next_fewest > _LOPSIDED * fewest:
        normal = int(np.argmin(private))
    elif any(map(_NORMAL_FIRST.match, preamble.meta)):
        normal = 0
    else:
        raise InputError(
            f"{path} does not show which of {examples(names)} is the normal. "
            f"Name it with {option('--normal', 'normals')}."
        )
    log.info("%s: column %d, %s, is taken as the normal.", path, normal + 1, names[normal])
    return [normal]
