"""The manual's tutorials run as they are written, and its links and command reference are current."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
TUTORIALS = [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))]


@pytest.fixture(scope="module")
def demo(run):
    return run("demo", "--no-report").folder


@pytest.mark.whole_product
@pytest.mark.skipif(sys.platform == "win32", reason="the tutorials are written for a POSIX shell")
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_tutorial_runs(page, data, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "oncofactor-demo")
    (tmp_path / "data").symlink_to(data)
    (tmp_path / "examples").mkdir()
    for example in (ROOT / "examples").iterdir():
        (tmp_path / "examples" / example.name).write_bytes(example.read_bytes())
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "tutorial"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            script = f'oncofactor() {{ {shlex.quote(sys.executable)} -m oncofactor "$@"; }}\n{code}'
            finished = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
            assert finished.returncode == 0, f"{code}\n{finished.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.whole_product
def test_reference_pages_are_current():
    from docs.reference import pages

    for name, text in pages().items():
        assert (ROOT / "docs" / name).read_text("utf-8") == text, "Run `python -m docs.reference`."
