"""Match the columns of the users' tables to the variables of the trees."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from .active_set import Floats
from .hierarchy import Hierarchy, Indices
from .tables import as_matrix, column_names


def is_pair(X: Any) -> bool:
    return isinstance(X, tuple | list) and len(X) == 2 and all(np.ndim(view) == 2 for view in X)


def join_views(X: Any, min_samples: int) -> Floats:
    """Return the numbers of one table, or of a pair of tables side by side."""
    if not is_pair(X):
        return as_matrix(X, "X", min_samples)
    g, m = as_matrix(X[0], "G", min_samples), as_matrix(X[1], "M", min_samples)
    if len(g) != len(m):
        raise ValueError(f"G has {len(g)} rows and M has {len(m)}; both need one row per sample.")
    if all(hasattr(view, "iloc") for view in X):
        for row, (in_g, in_m) in enumerate(zip(X[0].index, X[1].index, strict=True)):
            if str(in_g) != str(in_m):
                raise ValueError(
                    f"G and M list different samples: row {row} is {in_g!r} in G and {in_m!r} in "
                    "M. Align them, as with M.loc[G.index], or give both the same index."
                )
    return np.hstack([g, m])


def match_columns(table: Any, n_columns: int, trees: Mapping[str, Hierarchy]) -> list[Indices]:
    """Return where each tree's variables are: by name where both have names, else in order."""
    sizes = [tree.n_variables for tree in trees.values()]
    if n_columns != sum(sizes):
        counts = " and ".join(f"{key} has {tree.n_variables}" for key, tree in trees.items())
        raise ValueError(f"The table has {n_columns} columns, but {counts} variables.")
    in_order = np.split(np.arange(n_columns), np.cumsum(sizes)[:-1])
    names = column_names(table)
    if names is None or all(
        tree.names in (None, tuple(names[j] for j in columns))
        for tree, columns in zip(trees.values(), in_order, strict=True)
    ):
        return in_order
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} columns are called {name!r}, so the trees cannot find theirs.")
    free = {name: j for j, name in enumerate(names)}
    found = {}
    for key, tree in trees.items():
        if absent := [name for name in tree.names or () if name not in free]:
            raise ValueError(
                f"The table has no column for {len(absent)} of the variables of {key}: "
                f"{absent[:5]}. Build the tree from the same variables as the table."
            )
        found[key] = [free.pop(name) for name in tree.names or ()]
    return [np.array(columns or list(free.values()), dtype=np.intp) for columns in found.values()]


def locate_views(
    X: Any, n_columns: int, tree_g: Hierarchy, tree_m: Hierarchy
) -> tuple[Indices, Indices]:
    """Return the columns of ``join_views(X)`` that hold each tree's variables."""
    if not is_pair(X):
        g, m = match_columns(X, n_columns, {"tree_g": tree_g, "tree_m": tree_m})
        return g, m
    width = np.shape(X[0])[1]
    (g,) = match_columns(X[0], width, {"tree_g": tree_g})
    (m,) = match_columns(X[1], n_columns - width, {"tree_m": tree_m})
    return g, m + width


def joined_names(X: Any) -> list[str | None]:
    """Return the name of each column of ``join_views(X)``, or None where it has none."""
    tables = X if is_pair(X) else [X]
    return [name for t in tables for name in column_names(t) or [None] * np.asarray(t).shape[1]]
