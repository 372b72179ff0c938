"""`oncofactor resources fetch`."""

import click

from oncofactor.cli.console import collect_notes, progress_bar


@click.command("fetch")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--mirror", metavar="URL", help="Download from this copy of a cache folder, not from the publishers.")
@click.option("--quiet", is_flag=True, help="Print only the paths, and errors.")
def command(names: tuple[str, ...], mirror: str | None, quiet: bool) -> None:
    """Download resources into the cache, check them, and print their paths.

    A file that is already there is checked and not downloaded again. ONCOFACTOR_CACHE sets the cache folder.
    """
    from oncofactor.io.knowledge.resources import fetch, resource_name

    with collect_notes(quiet=quiet):
        for name in dict.fromkeys([resource_name(name) for name in names]):
            click.echo(fetch(name, mirror=mirror, progress=None if quiet else progress_bar))
