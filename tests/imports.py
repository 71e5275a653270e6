"""Read what each module of a package imports, from its Python, stub and Cython sources."""

import ast
import re
from pathlib import Path

PYTHON = (".py", ".pyi")
CYTHON = (".pyx", ".pxd", ".pxi")

_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+[\w.]+[ \t]+)?c?import\b(?:[ \t]*\([^)]*\)|(?:\\\n|.)*)", re.MULTILINE
)
_INCLUDE = re.compile(r"""^[ \t]*include[ \t]+["'](.+?)["']""", re.MULTILINE)
_TRIPLE_QUOTED = re.compile(r'""".*?"""', re.DOTALL)


def sources(package):
    return sorted(path for path in package.rglob("*") if path.suffix in PYTHON + CYTHON)


def module_name(package, path):
    parts = path.relative_to(package.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def import_graph(package):
    """Return the package's own modules that each of its modules imports, wherever it does so."""
    graph = {module_name(package, path): set() for path in sources(package)}
    for path in sources(package):
        module = module_name(package, path)
        for name in _names_imported(package, path):
            # In `from a import b`, b is a module or else one of a's names.
            while name and name not in graph:
                name = name.rpartition(".")[0]
            if name and name != module:
                graph[module].add(name)
    return graph


def _names_imported(package, path):
    text = path.read_text("utf-8")
    if path.suffix in CYTHON:
        text = _TRIPLE_QUOTED.sub("", text)
        for included in _INCLUDE.findall(text):
            yield module_name(package, (path.parent / included).resolve())
        # Cython's imports are Python's, but for the keyword.
        statements = [statement.strip() for statement in _IMPORT.findall(text)]
        text = re.sub(r"\bcimport\b", "import", "\n".join(statements))

    folders = path.parent.relative_to(package.parent).parts
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = list(folders[: len(folders) + 1 - node.level]) if node.level else []
            if node.module:
                start.append(node.module)
            yield from (".".join([*start, alias.name]) for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            yield from (name.value for name in node.args[:1] if isinstance(name, ast.Constant))


def write_package(folder: Path, files):
    """Write a small package from the text of its files, and return its path."""
    package = folder.resolve() / "graphdist"
    for name, text in {"__init__.py": "", **files}.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text + "\n")
    return package
