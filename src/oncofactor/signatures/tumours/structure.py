"""The evidence of HR deficiency in copy number and structural variants."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from oncofactor.arrays import Flags, Floats
from oncofactor.signatures.spellings import CN48, SCARS, SHORT_SEGMENTS, SV32
from oncofactor.signatures.tumours.labels import SCARRED
from oncofactor.solvers.supervised.fit import shares

COLUMNS = {"scars": (*SCARS, SHORT_SEGMENTS), "CN48": CN48, "SV32": SV32}
PARTS = {"scars": "copy_number", "CN48": "copy_number", "SV32": "rearrangements"}
# The weight of the evidence before this part, which tells much the same.
EARLIER = "earlier"

_SIZES = {"0-100kb": 0.1, "100kb-1Mb": 1, "1Mb-10Mb": 10, "10Mb-40Mb": 40, ">40Mb": 150}
_MEGABASES = np.array([_SIZES.get(channel.split(":")[2], 10) for channel in CN48])
_POOLS = {
    f"{state}:{size}": np.array([channel.endswith(f"{state}:{size}") for channel in CN48])
    for state in ("LOH", "het")
    for size in _SIZES
}
_ALTERED = ~pd.Index(CN48).str.startswith("2:het")
_SV_KINDS = [channel.removeprefix("clustered_") for channel in SV32[:16]]
_SMALLEST = np.char.endswith(_SV_KINDS, "_1-10Kb")
_FEW_REARRANGEMENTS, _MANY_REARRANGEMENTS = 10, 20
# Most inherited variants are deletions of 1 to 10 kb. A tumour's own seldom pass a number, or from a lesser number, a
# share of all its variants or a multiple of its larger deletions.
_MOST_SMALL, _FEW_SMALL, _SMALL_SHARE, _SMALL_RATIO = 200, 12, 0.45, 3.2
# Very many segments of 1 to 10 Mb come from noise or from other defects, and inflate the scars. A coarse caller finds
# few in any tumour, so only those between these two numbers count.
_MANY_SHORT = (64, 225)
# From this score, the lesser of those numbers is enough to leave a tumour in doubt.
_VERY_SCARRED = 55
# A genome with such a score, or so many segments of 10 to 40 Mb, nearly always has some long LOH.
_MANY_BREAKS = 15

STRUCTURE_TERMS = {
    "scars": ("intercept", *SCARS, SHORT_SEGMENTS, EARLIER),
    "CN48": ("intercept", *CN48, *_POOLS, EARLIER),
    "SV32": ("intercept", *_SV_KINDS, EARLIER),
}


class Structure(NamedTuple):
    """Under each key of `COLUMNS`, an array of n tumours by those columns, with NaN for a tumour that has none."""

    tables: dict[str, Floats]

    def take(self, rows: slice | np.ndarray) -> "Structure":
        """Some of the tumours."""
        return Structure({kind: table[rows] for kind, table in self.tables.items()})

    @property
    def scar_scores(self) -> Floats:
        """(n,) the sums of the three scars."""
        return self.tables["scars"][:, SCARS.index("score")]

    def too_fragmented(self) -> Flags:
        """(n,) the scarred tumours with so many short segments that noise cannot be told from a deficiency."""
        most = np.where(self.scar_scores >= _VERY_SCARRED, *_MANY_SHORT)
        return np.asarray((self.scar_scores >= SCARRED) & (self.tables["scars"][:, -1] > most))

    def lack_loh(self) -> Flags:
        """(n,) the tumours with many breaks and no long LOH, as where a caller gave every allele a copy too many."""
        lost, lost_whole, kept = (
            self.tables["CN48"][:, _POOLS[pool]].sum(axis=1) for pool in ("LOH:10Mb-40Mb", "LOH:>40Mb", "het:10Mb-40Mb")
        )
        by_scars = (self.tables["scars"][:, SCARS.index("loh")] == 0) & (self.scar_scores >= _MANY_BREAKS)
        return np.asarray(by_scars | ((lost + lost_whole == 0) & (kept >= _MANY_BREAKS)))

    def usable(self, targeted: Flags) -> dict[str, Flags]:
        """The tumours for which each kind is evidence. `targeted` marks the exomes and panels.

        Scar scores go before CN48, which depends more on the segmentation and must span most of the genome. The
        rearrangements beside an exome are only those that it happened to cover.
        """
        scars = ~np.isnan(self.tables["scars"]).any(axis=1)
        return {
            "scars": scars,
            "CN48": ~scars & ((self.tables["CN48"] * _MEGABASES).sum(axis=1) >= 2000),
            "SV32": ~targeted & (self.tables["SV32"].sum(axis=1) > 0) & ~self.inherited() & ~self.incomplete(),
        }

    def inherited(self) -> Flags:
        """(n,) the tumours whose structural variants seem to be inherited, which would pass for the loss of BRCA2."""
        kinds = _by_kind(self.tables["SV32"])
        usual = np.minimum(_SMALL_SHARE * kinds.sum(axis=1), _SMALL_RATIO * kinds[:, 1:5].sum(axis=1))
        return np.asarray(kinds[:, 0] > np.clip(usual, _FEW_SMALL, _MOST_SMALL))

    def incomplete(self) -> Flags:
        """(n,) the tumours with many structural variants, but no translocation or none under 10 kb, as if filtered."""
        kinds = _by_kind(self.tables["SV32"])
        lacking = (kinds[:, _SMALLEST].sum(axis=1) == 0) | (kinds[:, -1] == 0)
        return np.asarray(lacking & (kinds.sum(axis=1) >= _MANY_REARRANGEMENTS))

    def telling(self) -> dict[str, Flags]:
        """The tumours for which each kind is enough for a call. A flat genome may be a sample with no tumour in it."""
        return {
            "scars": self.scar_scores > 0,
            "CN48": self.tables["CN48"][:, _ALTERED].sum(axis=1) > 0,
            "SV32": self.tables["SV32"].sum(axis=1) >= _FEW_REARRANGEMENTS,
        }

    def terms(self, kind: str, earlier: Floats) -> Floats:
        """(n, terms): the kind's `STRUCTURE_TERMS`, given what the `earlier` evidence added to the prior log odds."""
        table = self.tables[kind]
        if kind == "SV32":
            terms = np.log1p(_by_kind(table))
        elif kind == "CN48":
            terms = np.sqrt(
                np.column_stack([100 * shares(table), *(table[:, pool].sum(axis=1) for pool in _POOLS.values())])
            )
        else:
            short = np.clip(table[:, -1], *_MANY_SHORT)
            terms = np.column_stack([np.sqrt(table[:, :-1]), np.sqrt(short) - np.sqrt(_MANY_SHORT[0])])
        return np.column_stack([np.ones(len(table)), terms, earlier])


def _by_kind(sv32: Floats) -> Floats:
    """(n, 16) counts by type and size. Callers and catalogues differ on what is clustered."""
    return sv32[:, :16] + sv32[:, 16:]
