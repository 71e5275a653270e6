"""Imports go one way, importing is light, and the API reference is whole."""

import ast
import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import graphdist as gd

PACKAGE = Path(gd.__file__).parent
# A module imports from its own part of the package and from earlier rows: see docs/architecture.md.
LAYERS = [
    "_runtime __version__",
    "_tables",
    "domain",
    "inference files datasets",
    "interop _kernels",
    "_engine",
    "reference",
    "distance",
    "neighbors pairwise",
    "__init__ models plots dask interactions",
    "cli",
    "__main__ experiments",
]
LAYER_OF = {part: layer for layer, parts in enumerate(LAYERS) for part in parts.split()}


def parts_imported(node):
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    names = []
    if isinstance(node, ast.ImportFrom):
        names = [f"{node.module}.{alias.name}" for alias in node.names]
    elif isinstance(node, ast.Import):
        names = [f"{alias.name}.__init__" for alias in node.names]
    yield from (name.split(".")[1] for name in names if name.startswith("graphdist."))
    for child in ast.iter_child_nodes(node):
        yield from parts_imported(child)


def test_imports_point_one_way():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for other in set(parts_imported(ast.parse(path.read_text("utf-8")))) - {part}:
            if other == "interactions" or LAYER_OF.get(other, len(LAYERS)) >= LAYER_OF[part]:
                wrong.append(f"{path.relative_to(PACKAGE)} imports {other}")
    assert wrong == []


def test_importing_graphdist_loads_no_package_but_numpy():
    code = "import sys; old = set(sys.modules); import graphdist; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    packages = {name.split(".")[0] for name in loaded if "cython" not in name}
    assert packages - sys.stdlib_module_names - {"numpy"} == {"graphdist"}


@pytest.mark.parametrize("module", ["", ".datasets", ".models", ".plots", ".dask", ".interactions"])
def test_the_api_reference_names_everything_public(module):
    page = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
    package = importlib.import_module(f"graphdist{module}")
    assert all(hasattr(package, name) for name in package.__all__)
    missing = [
        name for name in package.__all__ if not any(f"`{name}{end}" in page for end in "`(.")
    ]
    assert missing == []
