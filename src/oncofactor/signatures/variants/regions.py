"""The parts of a genome that each sample's assay covers."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from oncofactor.arrays import Flags, Integers
from oncofactor.errors import InputError, counted, examples, option
from oncofactor.signatures.assay import ASSAYS, assay_name
from oncofactor.signatures.variants.records import SEX_CHROMOSOMES
from oncofactor.tables.columns import text_column
from oncofactor.tables.samples import find_rows

Regions = Mapping[str, tuple[Integers, Integers]]
"""By `contig_key`, the starts and ends of sorted intervals that do not touch, counted as in a BED file."""

UNCUT = ""

_OTHER_NAME = SEX_CHROMOSOMES | {name: number for number, name in SEX_CHROMOSOMES.items()}


class Targets(NamedTuple):
    """The regions of each panel by name, and each sample's panel: `UNCUT` for none. With None there is one for all."""

    designs: Mapping[str, Regions]
    panels: "pd.Series[str] | None" = None

    def numbers(self, samples: Collection[str]) -> Integers:
        """The position among the designs of each sample's panel, or -1."""
        if self.panels is None:
            return np.zeros(len(samples), np.int64)
        return pd.Index(list(self.designs)).get_indexer(pd.Index(panels_of(samples, self.panels))).astype(np.int64)

    def covers(self, contig: str, positions: Integers, numbers: Integers) -> Flags:
        """As `covers`, with each position in the design of its number."""
        designs, inside = list(self.designs.values()), numbers < 0
        for number in np.flatnonzero(np.bincount(numbers + 1)[1:]):
            rows = numbers == number
            inside[rows] = covers(designs[number], contig, positions[rows])
        return inside

    def tables(self) -> dict[str, pd.DataFrame]:
        """``regions``, with chrom, start and end as in a BED file; and ``panels``, if samples have their own."""
        parts = (
            pd.DataFrame({"chrom": key, "start": starts, "end": ends, "panel": name})
            for name, regions in self.designs.items()
            for key, (starts, ends) in regions.items()
        )
        tables = {"regions": pd.concat(parts, ignore_index=True)}
        return tables if self.panels is None else tables | {"panels": self.panels.to_frame("panel")}


def match_panels(samples: Iterable[str], sheet: pd.DataFrame, designs: Collection[str]) -> "pd.Series[str]":
    """The design of each sample that has a ``panel`` in the sheet."""
    rows, _, _ = find_rows(sheet, pd.Index(sorted(samples), name="sample"), "the table of panels", ["panel"])
    given = text_column(rows, "panel")
    given, names = given[given != ""], {}
    for panel in given.unique():
        if len(alike := _designs_called(panel, designs)) != 1:
            raise InputError(
                f"{given.index[given == panel][0]} was read on the panel {panel!r}, but the regions are those of "
                f"{examples(list(designs))}. Give its targets in one file of that name, or leave its samples out."
            )
        names[panel] = alike[0]
    return given.map(names)


def _designs_called(panel: str, designs: Collection[str]) -> list[str]:
    """Those of that name, or else those whose name goes on after an underscore, as a file's often does.

    A genome or exome needs none, so with one design a table of assays will do.
    """
    if assay_name(panel) == "panel" and len(designs) == 1:
        return list(designs)
    same = [name for name in designs if name.casefold() == panel.casefold()]
    longer = [name for name in designs if name.casefold().startswith(f"{panel.casefold()}_")]
    return same or longer or [UNCUT] * (assay_name(panel) in ASSAYS)


def panels_of(samples: Collection[str], panels: "pd.Series[str]") -> "pd.Series[str]":
    """The panel of each sample, which must have one."""
    found = panels.reindex(list(samples))
    if len(lacking := found.index[found.isna()]):
        raise InputError(
            f"No panel is given for {counted(len(lacking), 'sample')}: {examples(lacking, 3)}. "
            f"Add them to the table of {option('--panels')}."
        )
    return found


def merge_intervals(starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
    """The same bases, as `Regions` holds them."""
    order = np.argsort(starts)
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    gap = starts[1:] > ends[:-1]
    return starts[np.append(True, gap)], ends[np.append(gap, True)]


def covers(regions: Regions, contig: str, positions: Integers) -> Flags:
    """Which positions of one contig, counting from 0, lie inside. X may be 23 on either side, and Y 24."""
    if contig not in regions and (contig := _OTHER_NAME.get(contig, contig)) not in regions:
        return np.zeros(len(positions), np.bool_)
    starts, ends = regions[contig]
    last = np.searchsorted(starts, positions, side="right") - 1
    return (last >= 0) & (positions < ends[last])


def region_size(regions: Regions) -> int:
    """The number of bases."""
    return sum(int((ends - starts).sum()) for starts, ends in regions.values())
