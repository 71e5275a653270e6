"""Match the users' tables to each other by row, and to the trees' variables by column."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d

from graphdist._runtime.arrays import Floats, Indices
from graphdist.interactions.hierarchy import Hierarchy
from graphdist.interactions.inputs import as_matrix, column_names


def is_pair(X: Any) -> bool:
    return isinstance(X, tuple | list) and len(X) == 2 and all(np.ndim(view) == 2 for view in X)


def _check_same_samples(**tables: Any) -> None:
    (a, first), (b, second) = tables.items()
    for row, (in_a, in_b) in enumerate(zip(first.index, second.index, strict=True)):
        if str(in_a) != str(in_b):
            raise ValueError(
                f"{a} and {b} list different samples: row {row} is {in_a!r} in {a} and {in_b!r} in "
                f"{b}. Align them, as with {b}.loc[{a}.index], or pass {b}.to_numpy() if the rows "
                "are already in the same order."
            )


def join_views(X: Any, min_samples: int) -> Floats:
    """Return the numbers of one table, or of a pair of tables side by side."""
    if not is_pair(X):
        return as_matrix(X, "X", min_samples)
    g, m = as_matrix(X[0], "G", min_samples), as_matrix(X[1], "M", min_samples)
    if len(g) != len(m):
        raise ValueError(f"G has {len(g)} rows and M has {len(m)}; both need one row per sample.")
    if all(hasattr(view, "iloc") for view in X):
        _check_same_samples(G=X[0], M=X[1])
    return np.hstack([g, m])


def as_response(y: Any, X: Any, n_samples: int) -> Floats:
    """Return the numbers of y, once sure that they are for the rows of X."""
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    values = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    response: Floats = column_or_1d(values, warn=True)
    if len(response) != n_samples:
        raise ValueError(f"X has {n_samples} rows and y has {len(response)}; they must match.")
    for name, table in zip("GM", X, strict=True) if is_pair(X) else [("X", X)]:
        if hasattr(table, "iloc") and hasattr(y, "iloc"):
            # Row numbers on one side and sample names on the other cannot contradict each other.
            alike = (table.index.dtype.kind in "iu") == (y.index.dtype.kind in "iu")
            if alike or not set(map(str, table.index)).isdisjoint(map(str, y.index)):
                _check_same_samples(**{name: table}, y=y)
    return response


def _follow_numbers(table: Any, columns: Indices, tree: Hierarchy) -> Indices:
    """Reorder a frame's columns 0, 1, 2... for a tree that lists those numbers in another order."""
    if not hasattr(table, "columns") or tree.names is None:
        return columns
    places = dict(zip(map(str, np.asarray(table.columns)[columns]), columns, strict=True))
    return np.array([places[n] for n in tree.names]) if set(places) == set(tree.names) else columns


def match_columns(
    table: Any,
    n_columns: int,
    trees: Mapping[str, Hierarchy],
    usual: Sequence[Indices] | None = None,
) -> list[Indices]:
    """Return where each tree's variables are: by name, or else at the usual places or in order."""
    sizes = [tree.n_variables for tree in trees.values()]
    if n_columns != sum(sizes):
        counts = " and ".join(f"{key} has {tree.n_variables}" for key, tree in trees.items())
        raise ValueError(f"The table has {n_columns} columns, but {counts} variables.")
    in_order = np.split(np.arange(n_columns), np.cumsum(sizes)[:-1])
    names = column_names(table)
    if names is None:
        places = zip(usual or in_order, trees.values(), strict=True)
        return [_follow_numbers(table, columns, tree) for columns, tree in places]
    if all(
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
    X: Any, n_columns: int, trees: Sequence[Hierarchy], usual: Sequence[Indices] | None = None
) -> list[Indices]:
    """Return the columns of ``join_views(X)`` that hold each tree's variables.

    ``usual`` is where a fit found them, which is the order that tables with no names are taken in.
    """
    if not is_pair(X):
        return match_columns(X, n_columns, {"tree_g": trees[0], "tree_m": trees[1]}, usual)
    width = np.shape(X[0])[1]
    ranks = [np.argsort(np.argsort(columns)) for columns in usual or ()]
    (g,) = match_columns(X[0], width, {"tree_g": trees[0]}, ranks[:1])
    (m,) = match_columns(X[1], n_columns - width, {"tree_m": trees[1]}, ranks[1:])
    return [g, m + width]


def joined_names(X: Any) -> list[str | None]:
    """Return the name of each column of ``join_views(X)``, or None where it has none."""
    tables = X if is_pair(X) else [X]
    return [name for t in tables for name in column_names(t) or [None] * np.asarray(t).shape[1]]
