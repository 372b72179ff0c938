"""Account for every record: what is kept of each file once it is read, and the table of what became of its records."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from oncofactor.arrays import Integers
from oncofactor.errors import InputError, option
from oncofactor.notes import logger
from oncofactor.signatures.variants.alleles import REASONS, Outcome
from oncofactor.signatures.variants.changes import Changes
from oncofactor.signatures.variants.records import Records, combinations, tally

log = logger(__name__)

# Records that are dropped for these reasons are counted elsewhere, or are no part of what was asked for.
_NO_LOSS = (Outcome.COUNTED, Outcome.DUPLICATE, Outcome.OUTSIDE_REGIONS, Outcome.NEEDS_GENOME)
_ON_REQUEST = (Outcome.LOW_VAF, Outcome.LOW_DEPTH)
# These say that the file was misread, or does not fit the genome.
_MISFITS = (Outcome.NOT_CARRIED, Outcome.ABSENT_CONTIG, Outcome.PAST_CONTIG_END, Outcome.REF_MISMATCH)


class Tally(NamedTuple):
    """The outcomes of a batch's records so far, as samples by outcomes, and the failed filters by sample and value."""

    samples: list[str]
    outcomes: Integers
    filters: Counter[tuple[str, str]]

    @classmethod
    def of(cls, records: Records) -> "Tally":
        first, outcome = np.arange(len(records.outcome)), records.outcome
        if records.starts is not None:
            outcome = np.minimum.reduceat(outcome, first := np.flatnonzero(records.starts))
        counts = tally(records.sample.codes[first], outcome, (len(records.sample.names), len(Outcome)))
        if records.lines is not None:
            counts[:, Outcome.NOT_CARRIED] += records.lines - counts.sum(axis=1)
        filters: Counter[tuple[str, str]] = Counter()
        if len(failed := first[outcome == Outcome.FILTERED]):
            codes, pairs = combinations(records.sample.take(failed), records.filter.take(failed))
            for (sample, value), n in zip(pairs, np.bincount(codes).tolist(), strict=True):
                filters[sample, value] += n
        return cls(records.sample.names, counts, filters)


class VariantFile(NamedTuple):
    """What is kept of one file, batch by batch. `renamed` gives the final names of its samples, where they differ."""

    name: str
    samples: list[str]  # As the file names them.
    tallies: list[Tally]
    changes: list[Changes]
    calls: list[pa.Table]
    renamed: Mapping[str, str]
    sequenced: tuple[str, ...] = ()  # The samples that it lists apart from its records.

    def final(self, samples: Sequence[str]) -> list[str]:
        return list(map(self.renamed.get, samples, samples))


def all_samples(files: Sequence[VariantFile]) -> list[str]:
    """The final name of every sample, mutated or not."""
    return list(dict.fromkeys(name for file in files for name in file.final([*file.samples, *file.sequenced])))


class Ledger:
    """The outcomes of each source, which is one sample of one file."""

    def __init__(self, files: Sequence[VariantFile]) -> None:
        pairs = dict.fromkeys((file.name, name) for file in files for name in file.final(file.samples))
        self.sources = {pair: number for number, pair in enumerate(pairs)}
        self.outcomes = np.zeros((len(pairs), len(Outcome)), np.int64)
        self.filters: list[Counter[str]] = [Counter() for _ in pairs]
        for file in files:
            for batch in file.tallies:
                sources = self.sources_of(file, batch.samples)
                np.add.at(self.outcomes, sources, batch.outcomes)
                source_of = dict(zip(batch.samples, sources.tolist(), strict=True))
                for (name, value), n in batch.filters.items():
                    self.filters[source_of[name]][value] += n

    def sources_of(self, file: VariantFile, samples: Sequence[str]) -> Integers:
        return np.array([self.sources[file.name, name] for name in file.final(samples)], np.int32)

    def settle(self, sources: Integers, outcomes: Integers) -> None:
        """Give the last word on each record that was counted so far."""
        self.outcomes[:, Outcome.COUNTED] = 0
        self.outcomes += tally(sources, outcomes, (len(self.sources), len(Outcome)))

    def failed_filters(self) -> dict[str, int]:
        total: Counter[str] = Counter()
        for values in self.filters:
            total.update(values)
        return _commonest_first(total)

    def table(self) -> pd.DataFrame:
        """As records.tsv."""
        names = pd.DataFrame(list(self.sources), columns=["file", "sample"]).assign(read=self.outcomes.sum(axis=1))
        counts = pd.DataFrame(self.outcomes, columns=[outcome.column for outcome in Outcome])
        counts = counts.drop(columns=[reason.column for reason in _ON_REQUEST if not counts[reason.column].any()])
        filters = [", ".join(f"{value}={n}" for value, n in _commonest_first(one).items()) for one in self.filters]
        return pd.concat([names, counts], axis=1).assign(filters=filters)

    def refuse_emptied_files(self) -> None:
        """A file that lost all its calls is not a zero.

        Only the lesser part of a sample may fail whole, as the few indels of an exome can.
        """
        kept, read = self.outcomes[:, _NO_LOSS].sum(axis=1), self.outcomes.sum(axis=1)
        files, elsewhere = set(), Counter[str]()
        for (file, sample), source in self.sources.items():
            if kept[source]:
                files.add(file)
                elsewhere[sample] += read[source]
        emptied: dict[str, dict[str, int]] = {}
        for (file, sample), source in self.sources.items():
            if file not in files and self.outcomes[source].any():
                emptied.setdefault(file, {})[sample] = source
        for file, sources in emptied.items():
            message = self._all_dropped(file, list(sources.values()))
            counts = self.outcomes[list(sources.values())].sum(axis=0)
            if np.argmax(counts) in _MISFITS or any(read[at] > elsewhere[sample] for sample, at in sources.items()):
                others = f" So were those of {len(emptied) - 1:,} more of the files." * (len(emptied) > 1)
                raise InputError(f"{message}{others} {_remedy(counts)}")
            log.warning("%s Its sample has mutations in another file.", message)

    def _all_dropped(self, file: str, sources: list[int]) -> str:
        counts = self.outcomes[sources].sum(axis=0)
        reasons = "; ".join(f"{counts[reason]:,}: {REASONS[reason]}" for reason in REASONS if counts[reason])
        values = list(_commonest_first(sum((self.filters[source] for source in sources), Counter[str]())))[:3]
        return f"{file}: all its calls were dropped ({reasons}{', such as ' * bool(values)}{', '.join(values)})."


def _commonest_first(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _remedy(counts: Integers) -> str:
    keep = option("--keep-filtered", "keep_filtered=True")
    remedies = {
        Outcome.FILTERED: f"Accept some filters with {option('--keep-filters', 'keep_filtered')}, or all with {keep}",
        Outcome.NOT_CARRIED: f"Name the normal with {option('--normal', 'normals')} if it was taken for the tumour",
        Outcome.GERMLINE: f"Give the somatic calls, or count germline ones too with {keep}",
        Outcome.LOW_DEPTH: f"Lower {option('--min-depth')}",
        Outcome.LOW_VAF: f"Lower {option('--min-vaf')}",
        Outcome.ABSENT_CONTIG: "Give the whole genome that they were called on",
    }
    return f"{remedies.get(Outcome(int(np.argmax(counts))), 'Check its alleles and positions')}, or leave the file out."
