"""The keys of a study file, and the check that a file has only those, with values of the right kind.

msgspec and pydantic check as much, but name no remedy and speak of arrays and objects where TOML has ``[[cohorts]]``.
Rewording their errors needs this same table of keys.
"""

import difflib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from oncofactor.errors import InputError, examples


class Key(NamedTuple):
    """What a key's value must be. `keys` describes the tables inside it."""

    description: str
    accepts: Callable[[Any], bool]
    required: bool = False
    keys: Mapping[str, "Key"] | None = None


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_texts(value: Any) -> bool:
    return _is_text(value) or (isinstance(value, list) and all(map(_is_text, value)))


def _whole(least: int, most: int) -> Key:
    return Key(
        f"a whole number from {least:,} to {most:,}", lambda value: type(value) is int and least <= value <= most
    )


def _choice(*choices: str) -> Key:
    return Key(f"one of {examples(choices)}", lambda value: value in choices)


def _mapping(description: str, accepts: Callable[[Any], bool]) -> Key:
    return Key(f"a table of {description}", lambda value: isinstance(value, dict) and all(map(accepts, value.values())))


def _table(**keys: Key) -> Key:
    return Key("a table, started with [name]", lambda value: isinstance(value, dict), keys=keys)


def _tables(**keys: Key) -> Key:
    def accepts(value: Any) -> bool:
        return isinstance(value, list) and all(isinstance(item, dict) for item in value)

    return Key("tables, each started with [[name]] in double brackets", accepts, keys=keys)


def _required(key: Key) -> Key:
    return key._replace(required=True)


_TEXT = Key("text in quotes", _is_text)
_TEXTS = Key("text in quotes, or a list of such", _is_texts)

LAYOUT = {
    "title": _TEXT,
    "blocks": _required(_mapping('name = "file"', _is_text)),
    "modules": _table(
        k=_whole(1, 1000),
        restarts=_whole(1, 10_000),
        scale=_mapping('block = "how"', _is_text),
        expression=_TEXT,
        duplicates=_choice("mean", "max", "sum", "first"),
        id_length=_whole(1, 1000),
        top=_whole(1, 10**7),
        transpose=_TEXTS,
    ),
    "cancer_types": _table(file=_TEXT, columns=_TEXTS, block=_TEXT, groups=_mapping('name = ["type", ...]', _is_texts)),
    "knowledge": _required(
        _table(networks=_required(_TEXTS), gene_sets=_TEXTS, hgnc=_TEXT, depth=_whole(1, 3), draws=_whole(100, 10**6))
    ),
    "candidates": _table(per_module=_whole(1, 1000), genes=_TEXTS),
    "cohorts": _tables(
        name=_required(_TEXT),
        cancer_type=_required(_TEXT),
        expression=_required(_TEXT),
        clinical=_TEXT,
        probes=_TEXT,
        time=_TEXTS,
        event=_TEXT,
        event_value=Key("a value or a list of values", lambda value: not isinstance(value, dict)),
        cut=_choice("median", "best"),
        patient=_TEXT,
        where=_mapping("column = value", lambda value: not isinstance(value, dict)),
    ),
    "screens": _tables(name=_required(_TEXT), effects=_required(_TEXT), models=_TEXT),
    "knockouts": _tables(name=_required(_TEXT), cancer_type=_required(_TEXT), file=_required(_TEXT), control=_TEXTS),
}


def check_layout(table: Mapping[str, Any], keys: Mapping[str, Key] = LAYOUT, place: str = "the file") -> None:
    """Refuse a key that is unknown, missing or of the wrong kind."""
    for name in table:
        if name not in keys:
            near = difflib.get_close_matches(name, keys, 1)
            remedy = f"Did you mean {near[0]!r}?" if near else f"It can have {examples(keys, len(keys))}."
            raise InputError(f"{place} has an unknown key, {name!r}. {remedy}")
    for name, key in keys.items():
        value = table.get(name)
        if key.required and value in (None, [], {}):
            raise InputError(f"{place} needs {name!r}: {key.description.replace('[name]', f'[{name}]')}.")
        if value is None:
            continue
        if not key.accepts(value):
            description = key.description.replace("[name]", f"[{name}]")
            raise InputError(f"in {place}, {name!r} must be {description}, not {examples([value])}.")
        if key.keys is not None and isinstance(value, dict):
            check_layout(value, key.keys, f"[{name}]")
        elif key.keys is not None:
            for number, item in enumerate(value, 1):
                check_layout(item, key.keys, f"[[{name}]] number {number}")
            if len({item["name"] for item in value}) < len(value):
                raise InputError(f"two of the [[{name}]] have one name. Give each its own.")
