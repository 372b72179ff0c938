"""Redraw the tutorials' pictures: `python -m docs.pictures`.

A page's ``pictures/FOLDER.NAME.svg`` is ``FOLDER/figures/NAME.svg`` from its own commands.
"""

import re
import shutil
import tempfile
from pathlib import Path

from docs.tutorials import TUTORIALS, run_tutorial
from oncofactor.cli.main import run

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(["demo", "--no-report", "-o", str(demo := Path(scratch, "demo"))])
        for page in TUTORIALS:
            if wanted := re.findall(r"\]\((pictures/([\w-]+)\.([\w-]+)\.svg)\)", page.read_text("utf-8")):
                run_tutorial(page, demo, folder := Path(scratch, page.stem))
                for picture, result, name in wanted:
                    shutil.copy(folder / result / "figures" / f"{name}.svg", page.parent / picture)
