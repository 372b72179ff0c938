"""Keep the records that are somatic, passed their filters, and have enough allele fraction and depth."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from oncofactor.arrays import Flags
from oncofactor.errors import InputError, option
from oncofactor.signatures.variants.alleles import Outcome
from oncofactor.signatures.variants.callers import CALLERS, NOT_SOMATIC, SOMATIC, verdict_of
from oncofactor.signatures.variants.reads import Support
from oncofactor.signatures.variants.records import Labels, Records
from oncofactor.tables.categories import category_key
from oncofactor.tables.missing import MISSING

_PASSING = frozenset(map(category_key, ("PASS", *MISSING)))


@dataclass(frozen=True)
class Criteria:
    """The user's choices; see `count_variants`."""

    keep_filtered: bool | Collection[str] = False
    min_vaf: float = 0
    min_depth: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.min_vaf <= 1:
            raise InputError(f"{option('--min-vaf')} is {self.min_vaf:g}. Give a fraction from 0 to 1, such as 0.05.")
        if not 0 <= self.min_depth <= 10**9:
            raise InputError(f"{option('--min-depth')} is out of range. Give a number of reads, such as 20.")


def select(records: Records, selection: Criteria) -> Records:
    """Mark the rows to drop. One whose allele fraction or depth is unknown is not dropped for it."""
    outcome = records.outcome
    if selection.keep_filtered is True:
        outcome = np.where(outcome == Outcome.GERMLINE, 0, outcome)
    failures = {Outcome.FILTERED: ~records.filter.each(lambda value: passes_filter(value, selection.keep_filtered))}
    if records.vaf is not None and records.depth is not None:
        failures[Outcome.LOW_VAF] = records.vaf < selection.min_vaf - 1e-9
        failures[Outcome.LOW_DEPTH] = records.depth < selection.min_depth
    for reason, fails in failures.items():
        outcome = np.maximum(outcome, fails * np.uint8(reason))
    return records._replace(outcome=outcome)


def refuse_unfiltered(source: str, header: str, selection: Criteria) -> None:
    """Before a caller's filters have run, every record looks as if it passed."""
    for caller in CALLERS if selection.keep_filtered is not True else ():
        if caller.unfiltered and caller.unfiltered in header and "source=FilterMutectCalls" not in header:
            raise InputError(
                f"{source} holds {caller.name}'s unfiltered calls, as its header says: germline variants and "
                "artefacts are not marked. Run FilterMutectCalls first, or count them all with "
                f"{option('--keep-filtered', 'keep_filtered=True')}."
            )


def passes_filter(value: str, keep_filtered: bool | Collection[str] = False) -> bool:
    """Whether a FILTER is PASS, missing, or made of the values to keep."""
    if keep_filtered is True:
        return True
    allowed = _PASSING | {*map(category_key, keep_filtered or ())}
    return allowed.issuperset(category_key(part) for part in re.split("[;,]", value))


def judge_table_rows(status: Labels, in_normal: Flags, support: Support) -> NDArray[np.uint8]:
    """The outcomes of a table's rows. A stated status comes before the normal's alleles and the tumour's reads."""
    verdict = status.each(verdict_of, np.int8)
    unstated = verdict != SOMATIC
    reasons = [(verdict == NOT_SOMATIC) | (unstated & in_normal), unstated & (support.vaf == 0)]
    return np.select(reasons, [Outcome.GERMLINE, Outcome.NOT_CARRIED]).astype(np.uint8)


def is_in_normal(ref: pa.Array, alt: pa.Array, normal_alleles: list[pa.Array]) -> Flags:
    """Whether one of the normal's alleles is the ALT. Some files write ``-`` for a normal that was not genotyped."""
    found = np.zeros(len(ref), np.bool_)
    for allele in normal_alleles:
        if not (same := pc.equal(allele, alt)).true_count:
            continue
        dash = pc.equal(allele, "-")
        if pc.and_(dash, pc.and_(pc.not_equal(ref, "-"), pc.not_equal(alt, "-"))).true_count:
            same = pc.and_not(same, dash)
        found |= np.asarray(pc.and_(same, pc.and_(pc.not_equal(alt, ref), pc.not_equal(alt, ""))))
    return found
