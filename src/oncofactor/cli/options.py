"""Types of option that several commands share."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., None])

MAX_RANKS = 200
MAX_WHOLE_NUMBER = 10**8


class _Input(click.Path):
    """A path that exists, perhaps followed by `:SHEET` or `:COLUMNS`, which the table reader takes off."""

    def convert(self, value: Any, parameter: click.Parameter | None, context: click.Context | None) -> Path:
        from oncofactor.io.files import split_part

        super().convert(split_part(value)[0], parameter, context)
        return Path(value)


class _Ranks(click.ParamType):
    """`5`, `2..10`, `10,20,40` or a mixture, as a sorted list."""

    name = "ranks"

    def convert(self, value: Any, parameter: click.Parameter | None, context: click.Context | None) -> list[int]:
        ranks: set[int] = set()
        for part in str(value).split(","):
            bounds = re.fullmatch(r"\s*([1-9]\d{0,5})(?:\.\.([1-9]\d{0,5}))?\s*", part)
            if not bounds or int(bounds[1]) > int(bounds[2] or bounds[1]):
                self.fail(f"{value!r} is not a list of ranks. Write 5, 2..10 or 10,20,40.", parameter, context)
            ranks.update(range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1))
        if len(ranks) > MAX_RANKS:
            self.fail(f"{value!r} is over {MAX_RANKS} ranks, the limit. List fewer.", parameter, context)
        return sorted(ranks)


class _Names(click.ParamType):
    """`A,B,C` as a list without repeats."""

    name = "a,b,..."

    def convert(self, value: Any, parameter: click.Parameter | None, context: click.Context | None) -> list[str]:
        names = [name for part in str(value).split(",") if (name := part.strip())]
        if not names:
            self.fail("No names were given. Separate them with commas.", parameter, context)
        return list(dict.fromkeys(names))


class ListOption(click.Option):
    """A repeatable option of a `ListCommand` that takes every word up to the next option, as in `--sets A B`."""


class ListCommand(click.Command):
    """Click gives an option one value, so `--sets A B` is passed on as `--sets A --sets B`.

    A whole number that no option could use is refused here, before it overflows an array's type.
    """

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        lists = {flag for option in self.params if isinstance(option, ListOption) for flag in option.opts}
        spread: list[str] = []
        flag = ""
        for word in words:
            if word.startswith("-"):
                flag = word.partition("=")[0]
            elif flag in lists and spread[-1] != flag:
                spread.append(flag)
            spread.append(word)
        rest = super().parse_args(context, spread)
        for option in self.params:
            value = context.params.get(option.name or "")
            if isinstance(value, int) and abs(value) > MAX_WHOLE_NUMBER and option.name != "seed":
                raise click.BadParameter(f"The limit is {MAX_WHOLE_NUMBER:,}.", context, option)
        return rest


INPUT_FILE = _Input(exists=True, dir_okay=False)
INPUT_PATH = _Input(exists=True)


def together(*parameters: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """One decorator that adds these options and arguments, in this order."""

    def decorate(function: Function) -> Function:
        for parameter in reversed(parameters):
            function = parameter(function)
        return function

    return decorate


RANKS = _Ranks()
NAMES = _Names()
