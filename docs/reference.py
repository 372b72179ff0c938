"""Write the command and Python reference pages from the code: `python -m docs.reference`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import click

import oncofactor
from oncofactor.cli.main import root

COMMON = {"output", "force", "seed", "threads", "scheduler", "no_report", "figures", "quiet"}

COMMANDS = """# Commands

Written by `python -m docs.reference`. Every command that takes `-o DIR` also takes the
[common options](running.md#common-options).
"""

PYTHON = """# Python

Written by `python -m docs.reference`; `help()` has each name's full description. Samples are in rows. An analysis
returns a result with `tables()`, `headline()` and `describe()`, which a notebook displays, and bad input raises
`oncofactor.InputError`. A function of `oncofactor.report` returns a page: `.save("report.html")` writes it. Notes go to
the `oncofactor` logger; `logging.basicConfig(level="INFO")` shows them all.
"""


def command_sections(command: click.Command, context: click.Context) -> Iterator[str]:
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            child = command.get_command(context, name)
            yield from command_sections(child, click.Context(child, context, name))
        return
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield f"## {context.command_path.removeprefix('oncofactor ')}\n\n    {usage}\n"
    yield re.sub(r"(?m)^\x08\n", "", inspect.cleandoc(command.help)) + "\n"
    records = [option.get_help_record(context) for option in command.params if isinstance(option, click.Option)]
    names = [option.name for option in command.params if isinstance(option, click.Option)]
    rows = [record for name, record in zip(names, records, strict=True) if record and name not in COMMON]
    if rows:
        cells = [(flag.replace("|", "\\|"), " ".join(text.replace("|", "\\|").split())) for flag, text in rows]
        yield "| option | meaning |\n|---|---|\n" + "".join(f"| `{flag}` | {text} |\n" for flag, text in cells)


def python_section(package) -> str:
    rows = []
    for name in sorted(package.__all__, key=str.lower):
        member = getattr(package, name)
        if not callable(member):
            continue
        if inspect.isfunction(member) or hasattr(member, "get_params"):
            signature = inspect.signature(member)
            empty = inspect.Parameter.empty
            bare = [p.replace(annotation=empty) for p in signature.parameters.values()]
            name += re.sub(r"=\w+\([^()]*(\(\)[^()]*)*\)|=<.*? at 0x\w+>", "=...", str(inspect.Signature(bare)))
        summary = " ".join(inspect.getdoc(member).split("\n\n")[0].split()).replace("|", "\\|")
        rows.append(f"| `{name}` | {summary} |\n")
    return f"## {package.__name__}\n\n| name | what it does |\n|---|---|\n{''.join(rows)}"


def pages() -> dict[str, str]:
    packages = [
        getattr(oncofactor, name) for name in ("modules", "signatures", "biomarkers", "discover", "io", "report")
    ]
    context = click.Context(root, info_name="oncofactor", show_default=True)
    return {
        "commands.md": "\n".join([COMMANDS, *command_sections(root, context)]),
        "python.md": "\n".join([PYTHON, *map(python_section, [oncofactor, *packages])]),
    }


if __name__ == "__main__":
    for file, text in pages().items():
        (Path(__file__).parent / file).write_text(text, encoding="utf-8")
