"""The manual's tutorials run as they are written, with no reference data, and its links and reference are current."""

import re
import sys
from pathlib import Path

import pytest

from docs.tutorials import TUTORIALS, run_tutorial

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture(scope="module")
def demo(run):
    return run("demo", "--no-report").folder


@pytest.mark.whole_product
@pytest.mark.skipif(sys.platform == "win32", reason="the tutorials are written for a POSIX shell")
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_tutorial_runs(page, demo, tmp_path):
    run_tutorial(page, demo, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.whole_product
def test_reference_pages_are_current():
    from docs.reference import pages

    for name, text in pages().items():
        assert (ROOT / "docs" / name).read_text("utf-8") == text, "Run `python -m docs.reference`."
