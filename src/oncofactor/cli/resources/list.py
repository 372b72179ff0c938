"""`oncofactor resources list`."""

import click


@click.command("list")
@click.option("--addresses", is_flag=True, help="Also show each file's address and checksum.")
def command(addresses: bool) -> None:
    """List what can be fetched, with each licence and what the cache holds."""
    from oncofactor.io.knowledge.resource_list import RESOURCES
    from oncofactor.io.knowledge.resources import cache_folder, cached

    for name, resource in RESOURCES.items():
        size = sum(download.size or 0 for download in resource.downloads)
        pinned = all(download.checksum for download in resource.downloads)
        lines = [
            resource.description + (f"; {size / 1e6:,.0f} MB" if size >= 1e6 else ""),
            f"licence: {resource.licence}",
            f"checksum: {'pinned' if pinned else 'no published one is known; that of the first download is recorded'}",
            f"fetched: {cached(name) or 'no'}",
        ]
        if addresses:
            lines += [f"{download.url} {download.checksum or ''}".strip() for download in resource.downloads]
        click.echo(f"{name:<15}" + f"\n{'':<15}".join(lines))
    click.echo(f"Cache: {cache_folder()}")
