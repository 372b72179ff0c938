"""The one catalogue to fit, out of all that was read."""

from collections.abc import Mapping
from typing import TypeAlias

import pandas as pd

from oncofactor.errors import InputError
from oncofactor.signatures.channels import CHANNEL_SETS, channel_set
from oncofactor.signatures.variants.counting import VariantCounts

Counts: TypeAlias = pd.DataFrame | VariantCounts | Mapping[str, pd.DataFrame]

_UNITS = {"CN48": "segments", "SV32": "rearrangements"}
_NEEDS = {
    "ID83": "variant files that hold indels, with their genome",
    "CN48": "copy-number segments",
    "SV32": "structural variants",
}


def choose_counts(counts: Counts, kind: str | None) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The catalogue of one kind, by default the first, and the mutations that it counts if they are known."""
    if isinstance(counts, VariantCounts):
        tables, mutations = counts.catalogues(), counts.mutations
    elif isinstance(counts, Mapping):
        tables, mutations = dict(counts), counts.get("mutations")
    else:
        return counts, None
    present = [name for name in ("other", *CHANNEL_SETS) if name in tables]
    if kind is None and present:
        kind = next((name for name in present if tables[name].any(axis=None)), present[0])
    if kind not in present and "other" in present:
        kind = "other"
    if kind not in present:
        held = ", ".join(name for name in present if name != "other") or "no standard catalogue"
        raise InputError(
            f"{kind or 'Standard'} counts are needed, and the input gives {held}. Counts and signatures must be of the "
            f"same kind of mutation: give {_NEEDS.get(str(kind), 'variant files')}, or a table of such counts."
        )
    if mutations is None or not (counted := mutations["kind"] == kind).any():
        return tables[kind], None
    return tables[kind], mutations[counted].drop(columns="kind")


def unit_of(channels: pd.Index) -> str:
    """What is counted in these channels."""
    return _UNITS.get(channel_set(channels) or "", "mutations")
