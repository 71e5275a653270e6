"""Settings for `make docs`. The pages are plain Markdown; site/ has what only Sphinx needs."""

import graphdist

project = "graphdist"
release = graphdist.__version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
]
templates_path = ["site/templates"]
exclude_patterns = ["site/templates"]

# Links such as `models.md#accuracy` then work as they do in a repository.
myst_heading_anchors = 3
# Otherwise the two dashes of a command's option become one long one.
smartquotes = False

# A package's `__all__` lists its public names.
autosummary_ignore_module_all = False
# The docstrings give the types, in plainer words than the annotations.
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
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
    owner = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return skip or (what == "class" and not owner.startswith("graphdist") and name.islower())


def setup(app):
    app.connect("autodoc-skip-member", skip_foreign_members)
