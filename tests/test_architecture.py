"""Imports go one way, importing is light, and the API reference is whole."""

import ast
import graphlib
import importlib
import subprocess
import sys
from pathlib import Path

import pytest
from imports import PYTHON, import_graph, module_name, sources, write_package

import graphdist as gd

PACKAGE = Path(gd.__file__).resolve().parent
# A part imports only from the rows above it and from its left: see docs/architecture.md.
ROWS = [
    "_runtime",
    "_tables",
    "domain",
    "files inference interop datasets",
    "_engine",
    "reference distance neighbors pairwise gower_distance",
    "__init__",
    "models cluster optimize interactions plots dask",
    "cli experiments __main__",
]
ORDER = " ".join(ROWS).split()
IN_THE_ENGINE = ("_kernels", "api")
DISTANCE_PRIVATE = {
    name
    for name in [*vars(gd.Distance), *gd.Distance.__annotations__]
    if name.startswith("_") and not name.endswith("__")
}


def part_of(module):
    if module.endswith(".__main__"):  # A command, whichever package it is run as.
        return "__main__"
    part = f"{module}.__init__".split(".")[1]
    return "_engine" if part in IN_THE_ENGINE else part


def imports_against_the_order(package):
    wrong = []
    for module, imported in import_graph(package).items():
        position = ORDER.index(part_of(module))
        later = [other for other in imported if ORDER.index(part_of(other)) > position]
        wrong += [f"{module} imports {other}" for other in sorted(later)]
    return wrong


def cycle_in(package):
    try:
        graphlib.TopologicalSorter(import_graph(package)).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def reaches_into_distance(package):
    """Return the uses of Distance's private names, but for other classes' own, on `self`."""
    found = []
    for path in sources(package):
        module = module_name(package, path)
        if path.suffix not in PYTHON or module == "graphdist.distance":
            continue
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            is_private = isinstance(node, ast.Attribute) and node.attr in DISTANCE_PRIVATE
            if is_private and ast.unparse(node.value) != "self":
                found.append(f"{module}: {ast.unparse(node)}")
    return found


def test_imports_point_one_way():
    assert imports_against_the_order(PACKAGE) == []


def test_no_modules_import_each_other_in_a_circle():
    assert cycle_in(PACKAGE) == []


def test_only_distance_uses_its_private_members():
    assert reaches_into_distance(PACKAGE) == []


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("low.py", "import graphdist.models.high"),
        ("low.py", "from graphdist.models import high"),
        ("low.py", "from graphdist.models.high import name as other"),
        ("low.py", "from ..models import high"),
        ("low/__init__.py", "from ...models.high import name"),
        ("low.py", "def late():\n    from graphdist.models.high import name"),
        ("low.py", "if TYPE_CHECKING:\n    from graphdist.models.high import Type"),
        ("low.py", "importlib.import_module('graphdist.models.high')"),
        ("low.pyi", "from graphdist.models.high import Type"),
        ("low.pyx", "cdef int f():\n    import graphdist.models.high"),
        ("low.pxd", "cimport graphdist.models.high as high"),
        ("low.pyx", "from ..models cimport (\n    high,  # a comment\n)\ncdef int n"),
        ("low.pxi", 'include "../models/high.pxi"'),
    ],
)
def test_every_form_of_import_is_seen(tmp_path, file, text):
    package = write_package(tmp_path, {f"domain/{file}": text, "models/high.pxi": ""})
    assert imports_against_the_order(package) == [
        "graphdist.domain.low imports graphdist.models.high"
    ]


def test_within_a_row_imports_point_left(tmp_path):
    files = {"reference.py": "from . import distance", "distance.py": "from . import reference"}
    wrong = imports_against_the_order(write_package(tmp_path, files))
    assert wrong == ["graphdist.reference imports graphdist.distance"]


def test_a_circle_within_one_part_is_seen(tmp_path):
    files = {
        "domain/__init__.py": "from graphdist.domain.a import A",
        "domain/a.py": "from . import b",
        "domain/b.py": "def late():\n    from graphdist.domain import A",
    }
    circle = cycle_in(write_package(tmp_path, files))
    assert set(circle) == {"graphdist.domain", "graphdist.domain.a", "graphdist.domain.b"}


def test_a_reach_into_distance_is_seen(tmp_path):
    package = write_package(tmp_path, {"plots.py": "self._terms = self.metric_._terms"})
    assert reaches_into_distance(package) == ["graphdist.plots: self.metric_._terms"]


def loaded_by(statement):
    code = f"import sys; old = set(sys.modules); {statement}; print(*set(sys.modules) - old)"
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_importing_a_distance_loads_no_package_but_numpy():
    loaded = loaded_by("from graphdist import Distance, cdist")
    packages = {name.split(".")[0] for name in loaded if "cython" not in name}
    assert packages - sys.stdlib_module_names - {"numpy"} == {"graphdist"}


def test_importing_graphdist_loads_only_domains():
    loaded = loaded_by("import graphdist")
    parts = {name.split(".")[1] for name in loaded if name.startswith("graphdist.")}
    assert parts == {"_runtime", "_tables", "domain"}


def test_each_public_package_is_an_attribute_without_an_import_of_its_own():
    packages = ["cluster", "dask", "datasets", "interactions", "models", "optimize", "plots"]
    packages += ["distance", "pairwise", "reference"]
    lazily = importlib.import_module("graphdist").__getattr__
    assert [lazily(name).__name__ for name in packages] == [f"graphdist.{n}" for n in packages]


@pytest.mark.parametrize(
    "module",
    ["", ".datasets", ".models", ".cluster", ".optimize", ".plots", ".dask", ".interactions"],
)
def test_the_api_reference_names_everything_public(module):
    page = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
    package = importlib.import_module(f"graphdist{module}")
    assert all(hasattr(package, name) for name in package.__all__)
    missing = [
        name for name in package.__all__ if not any(f"`{name}{end}" in page for end in "`(.")
    ]
    assert missing == []
