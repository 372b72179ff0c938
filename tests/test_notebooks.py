"""The example notebooks run, and show their results with nothing set up."""

import re
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "examples").glob("*.ipynb"))


@pytest.mark.whole_product
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebook_shows_notes_tables_figures_and_a_report(path, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(path, 4)
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    assert not re.search(r"logging|%matplotlib|(from|import) oncofactor\.", code)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    html = "".join(data.get("text/html", "") for data in shown)
    assert all(part in html for part in ("<li>Left out", "<table", "<iframe srcdoc"))
    assert sum("image/png" in data for data in shown) >= 2
    assert list(tmp_path.glob("*/summary.json"))
