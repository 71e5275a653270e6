"""Settings for `make docs`. The pages are plain Markdown; site/ has what only Sphinx needs."""

from importlib import import_module

from sphinx.util.logging import getLogger

import graphdist

project = "graphdist"
release = graphdist.__version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
]
templates_path = ["site/templates"]
exclude_patterns = ["site/templates"]

# Links such as `models.md#accuracy` then work as they do in a repository.
myst_heading_anchors = 3
# Otherwise the two dashes of a command's option become one long one.
smartquotes = False

PACKAGES = [
    "graphdist",
    "graphdist.models",
    "graphdist.cluster",
    "graphdist.optimize",
    "graphdist.plots",
    "graphdist.interactions",
    "graphdist.dask",
    "graphdist.datasets",
    "graphdist.reference",
]
# Taken from `__all__`, since autosummary's own search misses the names that load on first use.
PUBLIC_NAMES = {
    package: [
        name for name in import_module(package).__all__ if f"{package}.{name}" not in PACKAGES
    ]
    for package in PACKAGES
}
autosummary_context = {"public_names": PUBLIC_NAMES}
# Some file systems would take this for the page of the class `Recovery`.
autosummary_filename_map = {"graphdist.interactions.recovery": "graphdist.interactions.recovery_"}
# The docstrings give the types, in plainer words than the annotations.
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
# autodoc lists the members, so numpydoc need not list them again.
numpydoc_show_class_members = False
default_role = "py:obj"

html_theme = "furo"
html_title = f"graphdist {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["site/manual.css"]
html_css_files = ["manual.css"]
toc_object_entries_show_parents = "hide"


def skip_foreign_members(app, what, name, member, skip, options):
    """Leave out what classes inherit from other libraries, whose own manuals describe it."""
    # A property keeps its function in `fget`, and a cached one in `func`.
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    owner = getattr(function, "__module__", None) or ""
    if what == "class" and name.islower() and not owner.startswith("graphdist"):
        return True
    return None


def check_reference(app, environment):
    """Fail the build if a public name has no entry."""
    described = environment.domains["py"].objects
    for package, names in PUBLIC_NAMES.items():
        for name in names:
            if f"{package}.{name}" not in described:
                getLogger(__name__).warning(f"The reference lacks {package}.{name}")


def setup(app):
    app.connect("env-check-consistency", check_reference)
    app.connect("autodoc-skip-member", skip_foreign_members)
