"""Find the normals that neither a VCF's header nor its names tell, by their calls."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from oncofactor.signatures.variants.alleles import Outcome
from oncofactor.signatures.variants.callers import Caller
from oncofactor.signatures.variants.reads import VcfFields
from oncofactor.signatures.variants.records import Records
from oncofactor.signatures.variants.roles import Roles
from oncofactor.signatures.variants.selection import passes_filter
from oncofactor.signatures.variants.somatic import Judge

# These need the calls to agree: blood is the tumour in a leukaemia, and R may be a relapse.
_MAY_BE_NORMAL = re.compile(r"blood|pbmc|buffy|saliva|(\d|[_.-])(BL|BC|R|ref|match)$", re.IGNORECASE)


def find_pairs(
    roles: Roles,
    names: Mapping[int, str],
    callers: Sequence[Caller],
    sites: Records,
    fields: VcfFields,
    *,
    likely: bool,
) -> dict[int, int]:
    """The normal of each tumour that was called together with one other column, which `roles` takes for a tumour too.

    Unless pairs are `likely`, the normal's name must hint at it.
    """
    hinted = {column for column in roles.tumours if _MAY_BE_NORMAL.search(names[column])}
    if not (likely or hinted):
        return {}
    pairs = {}
    for run in _called_together(list(names), fields):
        if len(run) == 2 and set(run) <= set(roles.tumours):
            normal = _normal_of_two(run, callers, sites, fields)
            if normal is not None and normal not in roles.declared and (likely or normal in hinted):
                pairs[sum(run) - normal] = normal
    return pairs


def with_pairs(roles: Roles, pairs: Mapping[int, int]) -> Roles:
    """`roles` with the normals that `find_pairs` found."""
    normals = dict(zip(roles.tumours, roles.normals, strict=True)) | {tumour: [one] for tumour, one in pairs.items()}
    tumours = [column for column in roles.tumours if column not in pairs.values()]
    return Roles(tumours, [normals[column] for column in tumours], shares_run=len(tumours) > 1)


def _called_together(columns: list[int], fields: VcfFields) -> Iterator[list[int]]:
    """Neighbouring columns that have data in the same records. Merging leaves the others' cells empty."""
    run, before = columns[:1], fields.has_data(columns[0])
    for column in columns[1:]:
        present = fields.has_data(column)
        if 5 * np.sum(present ^ before) > np.sum(present | before):
            yield run
            run = []
        run, before = [*run, column], present
    yield run


def _normal_of_two(columns: list[int], callers: Sequence[Caller], sites: Records, fields: VcfFields) -> int | None:
    """Which of two columns is the normal, or None if they look like two tumours.

    Where both have data, a normal has next to no passing calls of its own. Only if neither has any does the
    caller's order decide, since tools further down a pipeline may sort the columns by name.
    """
    one, other = map(fields.has_data, columns)

    def own_calls(tumour: int, normal: int) -> int:
        records, seen = Judge(Roles([tumour], [[normal]]), callers, trust=False).decide(sites, fields)
        return int(
            np.sum((records.outcome == Outcome.COUNTED) & records.filter.each(passes_filter) & (one & other)[seen.row])
        )

    calls = [own_calls(*columns), own_calls(*columns[::-1])]
    if any(calls) or (one != other).any():
        return columns[int(np.argmin(calls))] if 0 < max(calls) >= 10 * min(calls) else None
    return next((columns[caller.normal_place] for caller in callers if caller.normal_place is not None), None)
