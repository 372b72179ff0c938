"""Finding a cancer type by the name that a user typed."""

import re
from collections.abc import Iterable

from oncofactor.tables.categories import category_key

_SHORTEST_PART = 4
_NOT_A_SIGN = re.compile(r"(?<=\w)-(?=\w)|[^\w+-]")


def types_spelled(name: str, types: Iterable[str]) -> list[str]:
    """The types that `name` spells: as a category or, if only one fits, with other punctuation but the same signs."""
    keys = {one: category_key(one) for one in types}
    if found := [one for one, key in keys.items() if key == category_key(name)]:
        return found
    found = [one for one, key in keys.items() if _NOT_A_SIGN.sub("", key) == _NOT_A_SIGN.sub("", category_key(name))]
    return found if len({keys[one] for one in found}) == 1 else []


def types_containing(name: str, types: Iterable[str]) -> list[str]:
    """The types that have `name` as a part, with its sign: ``ER+`` is in ``ER+/HER2-``, but ``HER2`` is not."""
    part = category_key(name)
    if part.endswith(("+", "-")):
        pattern = rf"(?<!\w){re.escape(part)}(?![+-]|pos|neg)"
    elif len(part) >= _SHORTEST_PART:
        pattern = rf"{re.escape(part)}(?!\+|-(?!\w))"
    else:
        return []
    return [one for one in types if re.search(pattern, category_key(one))]
