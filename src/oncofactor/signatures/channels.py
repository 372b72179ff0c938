"""Check catalogues of mutations and align their channels by name, never by position."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.arrays import Integers
from oncofactor.errors import InputError, examples
from oncofactor.notes import logger
from oncofactor.signatures.spellings import (
    CHANNEL_SETS,
    CN48,
    DBS78,
    ID83,
    SBS96,
    SET_OF,
    SV32,
    Channel,
    parse_channels,
)
from oncofactor.tables.numbers import as_numbers
from oncofactor.tables.orientation import Certainty, orient

__all__ = [
    "CHANNEL_SETS",
    "CN48",
    "DBS78",
    "ID83",
    "SBS96",
    "SV32",
    "channel_families",
    "channel_set",
    "check_catalogue",
    "complete_sets",
    "count_channels",
    "holds_counts",
    "mutation_type_table",
    "recognise",
]

log = logger(__name__)

_SAMPLED = 200
_LARGEST = 1e12  # Far more than any genome has bases, and sums stay exact.


def recognise(labels: Iterable[object]) -> tuple[Channel | None, ...]:
    """The standard channel behind each label, or None."""
    return parse_channels(tuple(map(str, labels)))


def count_channels(labels: Sequence[object] | pd.Index, known: Collection[str] = ()) -> int:
    """How many of the first labels are standard or `known` channels, which tells channels from samples."""
    first = list(map(str, labels[:_SAMPLED]))
    return sum(bool(channel) or label in known for label, channel in zip(first, recognise(first), strict=True))


def complete_sets(channels: Iterable[object]) -> list[str]:
    """Which of `CHANNEL_SETS` these channels cover, directly or by collapsing."""
    present = {channel.standard for channel in recognise(channels) if channel}
    return [kind for kind, names in CHANNEL_SETS.items() if present.issuperset(names)]


def channel_set(channels: Iterable[object]) -> str | None:
    """The name of the standard set, such as ``"SBS96"``, if the channels are exactly that set, else None."""
    names = sorted(_standard_names(list(channels)))
    return next((kind for kind, known in CHANNEL_SETS.items() if names == sorted(known)), None)


def channel_families(channels: Iterable[object]) -> Integers:
    """A number for each channel's broad kind: the six substitutions, with C>T at CpG apart; else its standard set."""
    names = [channel.standard if channel else "" for channel in recognise(channels)]
    kinds = [
        "CpG" if name.endswith("[C>T]G") else name[2:5] if name in SBS96 else SET_OF.get(name, "") for name in names
    ]
    return np.unique(kinds, return_inverse=True)[1].astype(np.int64)


def holds_counts(catalogue: pd.DataFrame) -> bool:
    """Whether every value is a whole number, as opposed to a frequency."""
    return not _fractional(catalogue.to_numpy(np.float64)).any()


def mutation_type_table(catalogue: pd.DataFrame) -> pd.DataFrame:
    """Samples or signatures by channels, turned to the layout of SigProfiler's files."""
    table = catalogue.T.reset_index(drop=True).rename_axis(columns=None)
    table.insert(0, "MutationType", list(catalogue.columns), allow_duplicates=True)
    return table


def check_catalogue(
    catalogue: pd.DataFrame,
    channels: Sequence[str] | pd.Index | None = None,
    *,
    counts: bool = False,
    name: str = "the catalogue",
) -> pd.DataFrame:
    """Check a table of samples (or signatures) by channels, and align it by name.

    Parameters
    ----------
    catalogue
        Samples by channels, in any order and any known spelling. A table with standard
        channels in its rows is turned round.
    channels
        The channels of a model or reference. Finer ones, such as SBS1536 for SBS96, are
        summed, and others are left out. With None, standard channels get SigProfiler's
        spelling and order, and any other set is kept as it is.
    counts
        Refuse anything but whole numbers.
    name
        What to call the table in messages, unless it was read from a file, which is then named.

    Returns
    -------
    DataFrame of float64, (n_samples, n_channels).
    """
    if not isinstance(catalogue, pd.DataFrame):
        raise InputError(f"{name} must be a DataFrame of samples by named channels.")
    attrs = catalogue.attrs
    name = attrs.get("source", name)
    catalogue = _samples_in_rows(catalogue, channels)
    if catalogue.empty:
        raise InputError(f"{name} has no samples or no channels. Give a table with both.")
    if catalogue.index.nlevels > 1:
        raise InputError(f"{name} has several levels of sample names. Keep one, with droplevel.")
    if catalogue.index.has_duplicates:
        twice = catalogue.index[catalogue.index.duplicated()].unique()
        raise InputError(f"{name} names {examples(twice)} more than once. Give each its own name.")
    catalogue = _with_numbers(catalogue, name)
    catalogue = catalogue.set_axis(_unique_names(catalogue.columns, name), axis=1)
    if channels is None:
        catalogue = catalogue[_standard_order(list(catalogue.columns), name)]
    else:
        catalogue = _align(catalogue, channels, name)
    if counts:
        _require_counts(catalogue, name)
    catalogue.attrs = attrs
    return catalogue


def _standard_names(labels: Sequence[object] | pd.Index) -> list[str]:
    pairs = zip(labels, recognise(labels), strict=True)
    return [channel.name if channel else str(label) for label, channel in pairs]


def _samples_in_rows(catalogue: pd.DataFrame, channels: Sequence[str] | pd.Index | None) -> pd.DataFrame:
    if list(catalogue.columns).count("MutationType") == 1:
        return catalogue.set_index("MutationType").T.rename_axis(columns=None)
    if list(catalogue.columns).count("sample") == 1 and catalogue["sample"].dtype.kind == "O":
        catalogue = catalogue.set_index("sample")
    known = set(() if channels is None else map(str, channels))
    transposed, certainty = orient(catalogue, features=lambda axis: count_channels(axis, known), omics=False)
    return catalogue.T if transposed and certainty is Certainty.CERTAIN else catalogue


def _with_numbers(catalogue: pd.DataFrame, name: str) -> pd.DataFrame:
    try:
        values = catalogue.to_numpy(np.float64)
    except (TypeError, ValueError):
        values = np.column_stack([as_numbers(column, "sample") for _, column in catalogue.items()])
    if not (valid := (values >= 0) & (values <= _LARGEST)).all():
        values = np.where((values < 0) & (values > -1e-12), 0.0, values)  # A solver's rounding error.
        valid = (values >= 0) & (values <= _LARGEST)
    if not valid.all():
        row, column = np.argwhere(~valid)[0]
        value = catalogue.iat[row, column]
        found = "no value" if pd.isna(value) else f"the value {value}"
        raise InputError(
            f"{name} has {found} for {catalogue.index[row]} in channel "
            f"{catalogue.columns[column]}. Every cell must be a number that is not negative, at most {_LARGEST:g}; "
            "write 0 where there are no mutations."
        )
    return pd.DataFrame(values, catalogue.index, catalogue.columns, copy=False)


def _unique_names(labels: pd.Index, name: str) -> list[str]:
    names = _standard_names(labels)
    channel, copies = Counter(names).most_common(1)[0]
    if copies > 1:
        spellings = [label for label, one in zip(labels, names, strict=True) if one == channel]
        raise InputError(
            f"{name} has channel {channel} {copies} times (as {examples(spellings)}). Keep one, or add them up."
        )
    return names


def _absent(names: Sequence[str], name: str) -> InputError:
    noun = "channel" if len(names) == 1 else "channels"
    return InputError(
        f"{name} lacks the {noun} {examples(names)}. Every channel must be there, with zeros if "
        "need be; check that the table is whole."
    )


def _require_whole_sets(found: Sequence[Channel], kinds: Iterable[str], name: str) -> None:
    for kind in kinds:
        present = {channel for channel in found if SET_OF[channel.standard] == kind}
        details = sorted({channel.detail for channel in present})
        expected = [Channel(one, detail) for one in CHANNEL_SETS[kind] for detail in details]
        if kind == "DBS78":  # Only some doublets have a strand, so divisions are uneven.
            covered = {channel.standard for channel in present}
            expected = [Channel(one) for one in DBS78 if one not in covered]
        if absent := [channel.name for channel in expected if channel not in present]:
            raise _absent(absent, name)


def _standard_order(names: list[str], name: str) -> list[str]:
    found = [channel for channel in recognise(names) if channel]
    sizes = Counter(SET_OF[channel.standard] for channel in found)
    custom = len(found) < len(names)
    meant = [kind for kind, n in sizes.items() if not custom or 2 * n > len(CHANNEL_SETS[kind])]
    _require_whole_sets(found, meant, name)
    if custom:
        return names
    rank = {channel: position for position, channel in enumerate(SET_OF)}
    return sorted(names, key=lambda channel: (rank.get(channel, len(rank)), channel))


def _align(catalogue: pd.DataFrame, channels: Sequence[str] | pd.Index, name: str) -> pd.DataFrame:
    wanted = _standard_names(channels)
    lacking = set(wanted).difference(catalogue.columns)
    if lacking:
        catalogue = _collapse(catalogue, lacking, name)
    absent = [channel for channel in wanted if channel not in catalogue.columns]
    if len(absent) == len(wanted):
        raise InputError(
            f"{name} has the channels {examples(catalogue.columns)}, but {examples(wanted)} are "
            "needed. Give a table of the same kind of mutation."
        )
    if absent:
        raise _absent(absent, name)
    if len(unused := catalogue.columns.difference(wanted, sort=False)):
        log.info("Channels of %s that are not used: %s.", name, examples(unused))
    return catalogue[wanted].set_axis(list(channels), axis=1)


def _collapse(catalogue: pd.DataFrame, lacking: set[str], name: str) -> pd.DataFrame:
    """Sum the finer divisions of each standard channel in `lacking`."""
    finer = {
        label: channel
        for label, channel in zip(catalogue.columns, recognise(catalogue.columns), strict=True)
        if channel and channel.standard in lacking
    }
    if not finer:
        return catalogue
    kinds = sorted({SET_OF[channel.standard] for channel in finer.values()})
    _require_whole_sets(list(finer.values()), kinds, name)
    log.info("Collapsed the %d channels of %s to %s.", len(finer), name, " and ".join(kinds))
    groups = np.array([finer[one].standard if one in finer else one for one in catalogue.columns])
    return catalogue.T.groupby(groups, sort=False).sum().T


def _fractional(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.abs(values - np.rint(values)) > 1e-6


def _require_counts(catalogue: pd.DataFrame, name: str) -> None:
    values = catalogue.to_numpy()
    if (fractional := _fractional(values)).any():
        row, column = np.argwhere(fractional)[0]
        raise InputError(
            f"{name} holds frequencies or other fractions, not counts: {catalogue.index[row]} has "
            f"{values[row, column]:.4g} in {catalogue.columns[column]} and sums to "
            f"{values[row].sum():.6g}. Give whole numbers of mutations, since the result "
            "depends on how many there are."
        )
