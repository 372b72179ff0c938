import ast
import graphlib
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import oncofactor

LAYERS = [
    ("arrays", "errors"),
    ("notes",),
    ("runtime", "results", "archive"),
    ("stats", "tables"),
    ("solvers",),
    ("modules", "signatures", "biomarkers"),
    ("discover",),
    ("io",),
    ("report",),
    ("cli",),
    ("__main__",),
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}
ROOT = Path(oncofactor.__file__).parent
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text(encoding="utf-8"))
    for path in ROOT.rglob("*.py")
    if path.name != "__init__.py"
}


def imported(module):
    """Every import, those inside functions and those for annotations too."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


GRAPH = {
    module: {name.removeprefix("oncofactor.") for name in imported(module) if name.startswith("oncofactor.")}
    & TREES.keys()
    for module in TREES
}


def test_imports_run_one_way():
    pairs = {(module.split(".")[0], other.split(".")[0], module) for module in GRAPH for other in GRAPH[module]}
    assert [(module, used) for user, used, module in pairs if user != used and LEVELS[used] >= LEVELS[user]] == []


def test_no_import_runs_in_a_circle():
    assert set(graphlib.TopologicalSorter(GRAPH).static_order()) == TREES.keys()


def test_the_array_layers_use_no_tables():
    arrays_only = [module for module in TREES if module.startswith(("solvers.", "stats.", "runtime."))]
    assert [module for module in arrays_only if "pandas" in imported(module)] == []


def test_a_class_name_means_one_thing():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


@pytest.mark.parametrize("package", ["modules", "signatures", "biomarkers", "discover", "io", "report"])
def test_every_public_name_exists(package):
    module = getattr(oncofactor, package)
    assert module.__all__
    assert all(getattr(module, name) is not None for name in module.__all__)


def test_help_imports_nothing_heavy():
    program = """
import sys
from oncofactor.cli.main import run
for group in ([], ["modules"], ["signatures"], ["biomarkers"], ["resources"]):
    run([*group, "--help"])
sys.exit(" ".join({"numpy", "pandas", "numba", "matplotlib"} & set(sys.modules)) or 0)
"""
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


def test_every_figure_is_drawn_in_the_house_style():
    drawers = [
        (module, node)
        for module, tree in TREES.items()
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and node.returns and ast.unparse(node.returns).strip("'") == "Figure"
    ]
    assert [
        (module, node.name) for module, node in drawers if "styled" not in map(ast.unparse, node.decorator_list)
    ] == []
