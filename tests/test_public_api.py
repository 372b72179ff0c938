"""What a Python user reads: docstrings, and messages that name Python's own arguments."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import oncofactor
from oncofactor.results import Result

PACKAGES = ("modules", "signatures", "biomarkers", "discover", "io", "report")
PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (oncofactor, *(getattr(oncofactor, name) for name in PACKAGES))
    for name in package.__all__
    if callable(getattr(package, name))
}
ROOT = Path(oncofactor.__file__).parent
FLAGS = {flag for path in (ROOT / "cli").rglob("*.py") for flag in re.findall(r'"(--[a-z-]+)', path.read_text("utf-8"))}


def section(member, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)", inspect.getdoc(member), re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def undocumented(member):
    is_function = inspect.isfunction(inspect.unwrap(member))
    if not is_function and not hasattr(member, "get_params"):
        return []
    signature = inspect.signature(member)
    named = re.findall(r"\w+", " ".join(re.findall(r"^\S[^:\n]*", section(member, "Parameters"), re.MULTILINE)))
    missing = [name for name in signature.parameters if name not in named]
    gives = is_function and signature.return_annotation not in (None, "None", "Iterator[None]")
    return missing + ["Returns"] * (gives and not section(member, "Returns"))


def test_public_functions_document_their_parameters_and_results():
    assert {name: missing for name, member in PUBLIC.items() if (missing := undocumented(member))} == {}


def test_every_result_class_is_exported():
    def kinds(base):
        return [found for kind in base.__subclasses__() for found in (kinds(kind) or [kind])]

    own = [kind for kind in kinds(Result) if kind.__module__.split(".")[1:2] in [[name] for name in PACKAGES]]
    assert [kind.__name__ for kind in own if kind not in PUBLIC.values()] == []


@pytest.mark.parametrize("package", [*PACKAGES[:-1], "tables", "solvers", "runtime"])
def test_messages_name_options_only_through_option(package):
    bare = []
    for path in (ROOT / package).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "option"]
        allowed = {id(part) for call in calls for part in ast.walk(call)}
        allowed |= {id(node.value) for node in nodes if isinstance(node, ast.Expr)}  # Docstrings.
        texts = [node for node in nodes if isinstance(node, ast.Constant) and id(node) not in allowed]
        bare += [
            (path.name, flag)
            for node in texts
            for flag in re.findall(r"(?<=.)--[a-z-]+", str(node.value))
            if flag in FLAGS
        ]
    assert bare == []
