"""Options of the commands that use reference signatures."""

import click

# The library checks the word, and knows its synonyms.
ASSAY = "genome|exome"

reference_assay_option = click.option(
    "--reference-assay",
    metavar=ASSAY,
    help="What the reference describes.  [default: exome if its file's name says so, else genome]",
)
