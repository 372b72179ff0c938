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

Written by `python -m docs.reference`; `help()` and the manual's site have each name's full description. Samples are in
rows, and bad input raises `oncofactor.InputError`. The notebooks in `examples/` show each paper's method.

An analysis returns a result, which a notebook displays with its notes and tables.

| on a result | gives |
|---|---|
| `notes` | what was left out, changed or doubted, from the reading of the files on |
| `tables()`, `headline()`, `describe()` | the tables by name, the figures of `summary.json`, and the finding in words |
| `plots()`, `plot(name)` | the names of the figures, and one of them as a Matplotlib figure |
| `report()` | the page, which a notebook displays and whose `.save("report.html")` writes it |
| `save(folder)` | the folder that the command writes |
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


def briefly(parameter: inspect.Parameter) -> inspect.Parameter:
    """With no annotation, and with a long default, such as the 96 channels, left out."""
    shown = repr(parameter.default)
    is_long = parameter.default is not parameter.empty and (len(shown) > 60 or " at 0x" in shown)
    return parameter.replace(annotation=parameter.empty, default=... if is_long else parameter.default)


def python_section(package) -> str:
    rows = []
    for name in sorted(package.__all__, key=str.lower):
        member = getattr(package, name)
        if not callable(member):
            continue
        if inspect.isfunction(member) or hasattr(member, "get_params"):
            signature = inspect.signature(member)
            bare = [briefly(parameter) for parameter in signature.parameters.values()]
            name += str(inspect.Signature(bare)).replace("Ellipsis", "...")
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
