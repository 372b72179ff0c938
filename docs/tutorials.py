"""Run the manual's `sh` and `python` blocks, for the tests and for the pictures."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

_BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)

TUTORIALS = [page for page in sorted(Path(__file__).parent.rglob("*.md")) if _BLOCK.search(page.read_text("utf-8"))]


def run_tutorial(page: Path, demo: Path, folder: Path) -> None:
    """Run a page in an empty `folder`, with nothing but a copy of what `oncofactor demo` wrote."""
    shutil.copytree(demo, folder / "oncofactor-demo")
    names = {"__name__": "tutorial"}
    with chdir(folder):
        for language, code in _BLOCK.findall(page.read_text("utf-8")):
            if language == "python":
                exec(compile(code, page.name, "exec"), names)
            else:
                script = f'oncofactor() {{ {shlex.quote(sys.executable)} -m oncofactor "$@"; }}\n{code}'
                subprocess.run(["bash", "-ec", script], check=True)
