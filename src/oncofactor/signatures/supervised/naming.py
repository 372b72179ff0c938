"""What each supervised signature stands for, and its name."""

import pandas as pd

_SHARED_RATIO = 1.25


def find_meanings(by_group: pd.DataFrame) -> pd.DataFrame:
    """What each signature stands for, from the mean shares of (class, group) rows, in the order to show them.

    A signature stands for the class that uses it clearly most, or failing that for the class of such a group. It
    stands for that class's leading group alone if the class has other signatures.
    """
    rows = {}
    for position, share in by_group.items():
        label = _clear_leader(share.groupby("class").mean()) or _clear_leader(share.groupby("class").max())
        group = share[label].idxmax() if label and len(share[label]) > 1 else ""
        rows[position] = (not label, label, "" if group == label else group, -share.max())
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["shared", "class", "group", "rank"])
    table["group"] = table["group"].where(table["class"].duplicated(keep=False), "")
    return table.sort_values(list(table.columns))[["class", "group"]]


def _clear_leader(by_class: pd.Series) -> str:
    ranked = by_class.sort_values(ascending=False)
    return str(ranked.index[0]) if ranked.iloc[0] > _SHARED_RATIO * ranked.iloc[1:].max() else ""


def name_signatures(meanings: pd.DataFrame) -> list[str]:
    """``MMRd``, ``BERd-OGG1`` or ``Shared``, with numbers where those would repeat."""
    stems = ["-".join(filter(None, parts)) or "Shared" for parts in meanings.to_numpy().tolist()]
    taken = {"sample", "MutationType", *(stem for stem in stems if stems.count(stem) > 1)}
    names = []
    for stem in stems:
        name, number = stem, 0
        while name in taken or (number and name in stems):
            number += 1
            name = f"{stem}-{number}"
        taken.add(name)
        names.append(name)
    return names
