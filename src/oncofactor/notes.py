"""What the library tells its user on the way to a result, and how the result keeps it."""

from __future__ import annotations

import functools
import inspect
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, ParamSpec, TypeVar

from oncofactor.errors import blaming

WARNING = "Warning: "

Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Origin:
    """The call that made a result: the function, its plain arguments and the files that its tables were read from."""

    function: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    sources: tuple[str, ...] = ()
    seconds: float = 0.0


@dataclass(frozen=True)
class _Audience:
    lists: tuple[list[str], ...] = ()
    prefix: str = ""
    muted: bool = False


_audience: ContextVar[_Audience] = ContextVar("audience", default=_Audience())  # noqa: B039 (it is frozen)


class _Log(logging.LoggerAdapter):
    def log(self, level: int, msg: object, *args: object, **options: Any) -> None:
        audience = _audience.get()
        transient = options.get("extra", {}).get("transient", False)
        if audience.muted and not transient:
            return
        text = audience.prefix + (str(msg) % args if args else str(msg))
        if level >= logging.INFO and not transient:
            for notes in audience.lists:
                notes.append(WARNING * (level >= logging.WARNING) + text)
        self.logger.log(level, "%s", text, **options)


def logger(name: str) -> logging.LoggerAdapter:
    """A module's logger, whose messages also become the notes of results.

    A message with ``extra={"transient": True}`` is about this run alone, and is not kept.
    """
    return _Log(logging.getLogger(name))


def noted(function: Callable[Parameters, Value]) -> Callable[Parameters, Value]:
    """Make a public function's value keep the notes of the call, after those that its arguments brought.

    A DataFrame keeps them in ``attrs["notes"]``, as does each one in a dict; an object with `notes` keeps them there.
    """

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **options: Parameters.kwargs) -> Value:
        given = list(_parts([*arguments, *options.values()]))
        notes = [note for part in given for note in _notes_of(part)]
        started = time.perf_counter()
        with _addressing(lists=(*_audience.get().lists, notes)):
            value = function(*arguments, **options)
        seconds, kept = round(time.perf_counter() - started, 3), tuple(dict.fromkeys(notes))
        for part in _parts([value]):
            if any(part is argument for argument in given):
                continue
            if _is_table(part):
                part.attrs.update({"notes": kept} if kept else {})
                continue
            object.__setattr__(part, "notes", kept)  # Results are frozen.
            if hasattr(part, "origin"):
                bound = inspect.signature(function).bind(*arguments, **options)
                bound.apply_defaults()
                plain = {name: setting for name, setting in bound.arguments.items() if _is_plain(setting)}
                sources = dict.fromkeys(source for table in given for source in _sources_of(table))
                object.__setattr__(part, "origin", Origin(function.__name__, plain, tuple(sources), seconds))
        return value

    return call


@contextmanager
def speaking_of(name: str) -> Iterator[None]:
    """Put a data set's name in front of the notes and refusals from the block."""
    with _addressing(prefix=f"{_audience.get().prefix}{name}: "), blaming(name):
        yield


def muted() -> AbstractContextManager[None]:
    """Drop the notes from the block: for an inner analysis, whose advice is not for the user."""
    return _addressing(muted=True)


@contextmanager
def _addressing(**changes: Any) -> Iterator[None]:
    token = _audience.set(replace(_audience.get(), **changes))
    try:
        yield
    finally:
        _audience.reset(token)


def _parts(values: list[Any]) -> Iterator[Any]:
    """The tables and the objects with notes among `values`, or directly inside the dicts among them."""
    for value in values:
        for part in value.values() if isinstance(value, dict) else [value]:
            if _is_table(part) or isinstance(getattr(type(part), "notes", None), tuple):
                yield part


def _is_table(value: object) -> bool:
    return hasattr(type(value), "attrs") and hasattr(type(value), "iloc")  # Without importing pandas.


def _notes_of(part: Any) -> tuple[str, ...]:
    return part.attrs.get("notes", ()) if _is_table(part) else part.notes


def _sources_of(part: Any) -> Iterator[str]:
    with suppress(KeyError, AttributeError):
        yield from [str(part.attrs["source"])] if _is_table(part) else part.origin.sources


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple | range | dict):
        return len(value) <= 1000 and all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | int | float)
