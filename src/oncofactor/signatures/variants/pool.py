"""Classify the changes of many files together, contig by contig, so that the genome is read once."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.arrays import Integers
from oncofactor.runtime.limits import plan
from oncofactor.signatures.spellings import DBS78, ID83, SBS96
from oncofactor.signatures.variants.alleles import Change, Outcome
from oncofactor.signatures.variants.changes import Changes
from oncofactor.signatures.variants.ledger import Ledger, VariantFile
from oncofactor.signatures.variants.mutation_types import (
    UNKNOWN,
    Alleles,
    Bases,
    Fetch,
    classify,
    classify_doublets,
    classify_substitutions,
)
from oncofactor.signatures.variants.records import contig_key, recode, tally
from oncofactor.signatures.variants.regions import Targets

_CHANNELS = {"SBS96": SBS96, "DBS78": DBS78, "ID83": ID83}

# A stretch bounds the memory of one step: its span in the genome, and the weight of its changes.
_STRETCH_SPAN = 1 << 24
_STRETCH_WEIGHT = 1 << 17


class Pool:
    """The changes of all files in common codes, which uses up the files' own."""

    def __init__(
        self, files: Sequence[VariantFile], ledger: Ledger, targets: Targets | None, with_context: bool
    ) -> None:
        size = sum(len(batch.position) for file in files for batch in file.changes)
        plan("Counting", seconds=size * 5e-7, memory=size * 60)
        self.source, self.contig, self.position, self.allele = (np.empty(size, np.int32) for _ in range(4))
        self.is_first = np.empty(size, np.bool_)
        self.context = np.empty((size if with_context else 0, 3), np.uint8)
        self.outcome = np.full(size, Outcome.ABSENT_CONTIG, np.uint8)
        self.channel = np.zeros(size, np.uint8)
        self.doublets: list[Integers] = [np.empty((3, 0), np.int64)]  # The rows of their two bases, and the channel.
        self.contigs: dict[str, int] = {}
        self.changes: dict[Change, int] = {}
        start = 0
        for file in files:
            while file.changes:
                batch = file.changes.pop(0)
                start = self._add(batch, ledger.sources_of(file, batch.sample.names), start)
        self.samples: dict[str, int] = {}
        self.sample_of = recode((sample for _, sample in ledger.sources), self.samples)
        self.targets, self.design_of = targets, targets.numbers(self.samples) if targets else np.empty(0, np.int64)
        plan("Counting", memory=len(self.samples) * 8_000)
        self.alleles = Alleles.from_changes(list(self.changes))
        # The same change may come with or without an anchor base.
        distinct = sorted({(change.ref, change.alt) for change in self.changes})
        self.identity = recode(((c.ref, c.alt) for c in self.changes), {pair: i for i, pair in enumerate(distinct)})

    def _add(self, batch: Changes, sources: Integers, start: int) -> int:
        rows = slice(start, start + len(batch.position))
        self.source[rows] = sources[batch.sample.codes]
        self.contig[rows] = recode(map(contig_key, batch.contig.names), self.contigs)[batch.contig.codes]
        self.allele[rows] = recode(batch.alleles, self.changes)[batch.allele]
        self.position[rows], self.is_first[rows] = batch.position, batch.is_first
        if len(self.context):
            self.context[rows] = UNKNOWN if batch.context is None else batch.context
        return rows.stop

    def rows_by_contig(self) -> dict[str, Integers]:
        order = np.argsort(self.contig.astype(np.min_scalar_type(len(self.contigs))), kind="stable")
        ends = np.cumsum(np.bincount(self.contig, minlength=len(self.contigs)))
        return {key: rows for key, rows in zip(self.contigs, np.split(order, ends), strict=False) if len(rows)}

    def count_contig(self, key: str, rows: Integers, fetch: Fetch | None) -> None:
        rows = rows[np.argsort(self.position[rows], kind="stable")]
        for part in self._stretches(rows):
            allele = self.allele[part]
            if fetch:
                self.outcome[part], self.channel[part] = classify(fetch, self.position[part], allele, self.alleles)
            else:
                context = _forward_strand(self.context[part], self.alleles.ref[allele])
                outcome, self.channel[part] = classify_substitutions(context, allele, self.alleles)
                self.outcome[part] = np.where(self.alleles.length[allele] > 0, Outcome.NEEDS_GENOME, outcome)
        if self.targets:
            counted = rows[self.outcome[rows] == Outcome.COUNTED]
            designs = self.design_of[self.sample_of[self.source[counted]]]
            self.outcome[counted[~self.targets.covers(key, self._first_base(counted), designs)]] = (
                Outcome.OUTSIDE_REGIONS
            )
        self._pair_up(self._drop_duplicates(rows[self.outcome[rows] == Outcome.COUNTED]))

    def _stretches(self, rows: Integers) -> Iterator[Integers]:
        weight = np.cumsum(1 + 3 * self.alleles.length[self.allele[rows]])
        stretch = weight // _STRETCH_WEIGHT + self.position[rows] // _STRETCH_SPAN
        cuts = [0, *(np.flatnonzero(np.diff(stretch)) + 1), len(rows)]
        return (rows[start:stop] for start, stop in pairwise(cuts))

    def _first_base(self, rows: Integers) -> Integers:
        """An insertion goes by the base before it."""
        allele = self.allele[rows]
        return self.position[rows] - ((self.alleles.length[allele] > 0) & ~self.alleles.is_deletion[allele])

    def _drop_duplicates(self, rows: Integers) -> Integers:
        """From rows by position; returns the rest by sample and position."""
        sample = self.sample_of[self.source[rows]].astype(np.min_scalar_type(len(self.samples)))
        rows = rows[np.argsort(sample, kind="stable")]
        place = self._place(rows)
        shared = np.flatnonzero((np.diff(place, prepend=-1) == 0) | (np.diff(place, append=-1) == 0))
        rows[shared] = rows[shared[np.lexsort((self.identity[self.allele[rows[shared]]], place[shared]))]]
        repeated = (np.diff(place, prepend=-1) == 0) & (np.diff(self.identity[self.allele[rows]], prepend=-1) == 0)
        self.outcome[rows[repeated]] = Outcome.DUPLICATE
        return rows[~repeated]

    def _pair_up(self, rows: Integers) -> None:
        rows = rows[self.alleles.length[self.allele[rows]] == 0]
        left = np.flatnonzero(np.diff(self._place(rows)) == 1)
        channel = classify_doublets(self.allele[rows[left]], self.allele[rows[left + 1]], self.alleles)
        self.doublets.append(np.stack([rows[left], rows[left + 1], channel]))

    def _place(self, rows: Integers) -> NDArray[np.int64]:
        return (self.sample_of[self.source[rows]].astype(np.int64) << 32) + self.position[rows]

    def _counted(self) -> dict[str, tuple[Integers, Integers]]:
        """The rows and channels of each kind of mutation."""
        counted, is_indel = self.outcome == Outcome.COUNTED, (self.alleles.length > 0)[self.allele]
        singles, indels = np.flatnonzero(counted & ~is_indel), np.flatnonzero(counted & is_indel)
        left, _, channel = np.hstack(self.doublets)
        return {
            "SBS96": (singles, self.channel[singles]),
            "DBS78": (left, channel),
            "ID83": (indels, self.channel[indels]),
        }

    def catalogues(self) -> list[pd.DataFrame]:
        index = pd.Index(list(self.samples), name="sample")
        return [
            pd.DataFrame(
                tally(self.sample_of[self.source[rows]], channel, (len(index), len(names))), index, list(names)
            )
            for (rows, channel), names in zip(self._counted().values(), _CHANNELS.values(), strict=True)
        ]

    def mutations(self, kinds: Collection[str]) -> pd.DataFrame:
        """A row for each count in the catalogues of these `kinds`, by sample and place."""
        counted = {kind: found for kind, found in self._counted().items() if kind in kinds}
        rows, channel = (np.concatenate(parts) for parts in zip(*counted.values(), strict=True))
        kind = np.repeat([list(_CHANNELS).index(kind) for kind in counted], [len(one) for one, _ in counted.values()])
        channel = channel + np.cumsum([0, *map(len, _CHANNELS.values())])[kind]
        second = np.full(len(rows), len(self.changes))
        second[kind == 1] = self.allele[np.hstack(self.doublets)[1]]
        spelled = [change.as_in_maf()[1:] for change in self.changes] + [("", "")]
        pair, pairs = pd.factorize(self.allele[rows] * np.int64(len(spelled)) + second)
        halves = [(spelled[code // len(spelled)], spelled[code % len(spelled)]) for code in pairs.tolist()]
        table = pd.DataFrame(
            {
                "sample": pd.Categorical.from_codes(self.sample_of[self.source[rows]], pd.Index(list(self.samples))),
                "chromosome": pd.Categorical(list(self.contigs)).take(self.contig[rows]),
                "position": self._first_base(rows).astype(np.int64) + 1,
                "ref": pd.Categorical([one[0] + other[0] for one, other in halves]).take(pair),
                "alt": pd.Categorical([one[1] + other[1] for one, other in halves]).take(pair),
                "kind": pd.Categorical.from_codes(kind, pd.Index(list(_CHANNELS))),
                "channel": pd.Categorical.from_codes(channel, pd.Index([*SBS96, *DBS78, *ID83])),
            }
        )
        return table.sort_values(["sample", "chromosome", "position", "kind", "ref", "alt"], ignore_index=True)

    def record_outcomes(self) -> tuple[Integers, Integers]:
        """The source and the outcome of each record."""
        first = np.flatnonzero(self.is_first)
        return self.source[first], np.minimum.reduceat(self.outcome, first)


def _forward_strand(context: Bases, ref: Bases) -> Bases:
    """Turn round the contexts that a table gives on the pyrimidine's strand."""
    turned = np.array([3, 2, 1, 0, UNKNOWN], np.uint8)[context[:, ::-1]]
    return np.where((np.isin(ref, (0, 2)) & (turned[:, 1] == ref))[:, None], turned, context)
