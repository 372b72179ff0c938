"""Join catalogues of several kinds of mutation by sample, so that one model takes their channels side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.notes import logger
from oncofactor.signatures.channels import check_catalogue, complete_sets, recognise
from oncofactor.tables.columns import source_of

log = logger(__name__)

SeveralCatalogues: TypeAlias = pd.DataFrame | Mapping[str, pd.DataFrame] | Sequence[pd.DataFrame]

_NAME = "the table of counts"
_NOT_CATALOGUES = ("scars", "regions", "panels", "calls", "mutations")  # What else `read_mutations` returns.
_RARE = 5


class JoinedCatalogue(NamedTuple):
    """Samples by all the channels, and for each sample a kind of mutation that it has no counts of, or ""."""

    counts: pd.DataFrame
    lacking: pd.Series


def join_catalogues(catalogues: SeveralCatalogues, channels: Sequence[str] | None = None) -> JoinedCatalogue:
    """Check one catalogue or join several, keeping all their channels or the `channels` of a model."""
    if isinstance(catalogues, pd.DataFrame):
        table = check_catalogue(catalogues, channels, name=source_of(catalogues, _NAME))
        return JoinedCatalogue(table, pd.Series("", table.index, dtype=object))
    tables = _stacked(list(_tables(catalogues)))
    parts = _distinct(tables) if channels is None else _needed(tables, channels)
    for part in parts[1:]:
        if not part.index.isin(parts[0].index).any():
            raise InputError(
                f"No samples in common: the {_kind(parts[0])} counts are of {examples(parts[0].index, 3)}, and the "
                f"{_kind(part)} counts of {examples(part.index, 3)}. Use the same sample names in every table."
            )
    joined = pd.concat(parts, axis=1, sort=False).fillna(0)
    lacking = pd.Series("", joined.index, dtype=object)
    for part in parts:
        absent, totals = ~joined.index.isin(part.index), part.sum(axis=1)
        # A table of rare mutations, such as doublets, often lists only the samples that have one.
        if absent.any() and totals.min() > 0 and totals.median() <= _RARE:
            log.info("%s samples are not among the %s counts, and are taken to have none.", absent.sum(), _kind(part))
        else:
            lacking[absent] = _kind(part)
    joined.attrs = {"source": " with ".join(source_of(part, f"the {_kind(part)} counts") for part in parts)}
    return JoinedCatalogue(check_catalogue(joined, channels), lacking)


def _tables(catalogues: SeveralCatalogues) -> Iterator[pd.DataFrame]:
    named = catalogues if isinstance(catalogues, Mapping) else {}
    tables = [table for key, table in named.items() if key not in (*_NOT_CATALOGUES, "other")]
    if isinstance(catalogues, list | tuple):
        tables = list(catalogues)
    if "other" in named:  # Files with different channels lie one above the other there.
        other = named["other"]
        layouts = other.notna().apply(lambda row: row.to_numpy().tobytes(), axis=1).to_numpy()
        tables += [rows.dropna(axis=1) for _, rows in other.groupby(layouts, sort=False)]
    if not tables:
        raise InputError("There is no catalogue. Give a DataFrame of samples by channels, or a list or dict of them.")
    for table in tables:
        checked = check_catalogue(table, name=_NAME)
        yield checked.set_axis(checked.index.map(str))


def _stacked(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """One table for each set of channels."""
    alike: dict[frozenset[str], list[pd.DataFrame]] = {}
    for table in tables:
        alike.setdefault(frozenset(table.columns), []).append(table)
    stacked = [pd.concat(parts) if len(parts) > 1 else parts[0] for parts in alike.values()]
    for table in stacked:
        if len(twice := table.index[table.index.duplicated()]):
            raise InputError(f"Two tables have {_kind(table)} counts of {examples(twice, 3)}. Give each sample once.")
    return stacked


def _distinct(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """The tables, widest first, less those that count mutations that a wider one has too."""
    parts, taken = [], set[str]()
    for table in sorted(tables, key=lambda table: -table.shape[1]):
        counted = _standard(table)
        if counted <= taken:
            log.info("The %s counts are part of a wider table, and are used once.", _kind(table))
            continue
        if twice := sorted(counted & taken):
            raise InputError(f"Two catalogues have the channels {examples(twice, 3)}. Give each channel once.")
        parts.append(table)
        taken |= counted
    return parts


def _needed(tables: list[pd.DataFrame], channels: Sequence[str]) -> list[pd.DataFrame]:
    """The tables that supply the `channels`, as they are or by summing finer ones."""
    parts, wanted = [], list(channels)
    for table in tables:
        supplied = _standard(table).union(table.columns)
        if found := [channel for channel in wanted if channel in supplied]:
            parts.append(check_catalogue(table, found))
            wanted = [channel for channel in wanted if channel not in supplied]
    if wanted:
        raise InputError(
            f"The model needs counts of {' and '.join(complete_sets(wanted)) or examples(wanted, 3)}, and the input "
            f"has {' and '.join(map(_kind, tables))}. Add the variant files or the table of those mutations."
        )
    return parts


def _standard(table: pd.DataFrame) -> set[str]:
    pairs = zip(table.columns, recognise(table.columns), strict=True)
    return {channel.standard if channel else name for name, channel in pairs}


def _kind(table: pd.DataFrame) -> str:
    return " and ".join(complete_sets(table.columns)) or f"{table.columns[0]!r}..."
