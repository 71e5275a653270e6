"""Match the users' tables to each other by row, and to the trees' variables by column."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.wording import brief
from graphdist._tables.frames import open_table
from graphdist._tables.matrices import is_plain_numbers, is_whole_table, row_index
from graphdist.interactions.hierarchy import Hierarchy
from graphdist.interactions.inputs import as_matrix, column_keys, column_names


def is_pair(X: Any) -> bool:
    return isinstance(X, tuple | list) and len(X) == 2 and all(map(is_whole_table, X))


def _check_same_samples(a: str, index_a: Any, b: str, index_b: Any) -> None:
    for row, (in_a, in_b) in enumerate(zip(index_a, index_b, strict=True)):
        if str(in_a) != str(in_b):
            raise ValueError(
                f"{a} and {b} list different samples: row {row} is {brief(in_a)} in {a} and "
                f"{brief(in_b)} in {b}. Align them, as with {b}.loc[{a}.index], or pass "
                f"{b}.to_numpy() if the rows are already in the same order."
            )


def _are_comparable(index_a: Any, index_b: Any) -> bool:
    """Row numbers on one side and sample names on the other cannot contradict each other."""
    if (index_a.dtype.kind in "iu") == (index_b.dtype.kind in "iu"):
        return True
    return not set(map(str, index_a)).isdisjoint(map(str, index_b))


def join_views(X: Any, min_samples: int) -> Floats:
    """Return the numbers of one table, or of a pair of tables side by side."""
    if not is_pair(X):
        return as_matrix(X, "X", min_samples)
    g, m = as_matrix(X[0], "G", min_samples), as_matrix(X[1], "M", min_samples)
    if len(g) != len(m):
        raise ValueError(f"G has {len(g)} rows and M has {len(m)}; both need one row per sample.")
    index_g, index_m = map(row_index, X)
    if index_g is not None and index_m is not None:
        _check_same_samples("G", index_g, "M", index_m)
    return np.hstack([g, m])


def check_rows(other: Any, what: str, n_rows: int, X: Any, n_samples: int) -> None:
    """Make sure that the rows of y, or of the covariates, are those of X."""
    if n_rows != n_samples:
        raise ValueError(f"X has {n_samples} rows and {what} has {n_rows}; they must match.")
    tables = {"G": X[0], "M": X[1]} if is_pair(X) else {"X": X}
    theirs = row_index(other)
    for name, table in tables.items():
        index = row_index(table)
        if index is not None and theirs is not None and _are_comparable(index, theirs):
            _check_same_samples(name, index, what, theirs)


def _follow_numbers(table: Any, columns: Indices, tree: Hierarchy) -> Indices:
    """Reorder a frame's columns 0, 1, 2... for a tree that lists those numbers in another order."""
    keys = column_keys(table)
    if keys is None or tree.names is None:
        return columns
    places = {keys[column]: column for column in columns}
    if set(places) != set(tree.names):
        return columns
    return np.array([places[name] for name in tree.names])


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
    rest = list(free.values())  # A tree without names takes the columns that the other left.
    return [np.array(columns or rest, dtype=np.intp) for columns in found.values()]


def locate_views(
    X: Any, n_columns: int, trees: Sequence[Hierarchy], usual: Sequence[Indices] | None = None
) -> list[Indices]:
    """Return the columns of ``join_views(X)`` that hold each tree's variables.

    ``usual`` is where a fit found them, which is the order that tables with no names are taken in.
    """
    if not is_pair(X):
        return match_columns(X, n_columns, {"tree_g": trees[0], "tree_m": trees[1]}, usual)
    width = _width(X[0])
    ranks = [np.argsort(np.argsort(columns)) for columns in usual or ()]
    (g,) = match_columns(X[0], width, {"tree_g": trees[0]}, ranks[:1])
    (m,) = match_columns(X[1], n_columns - width, {"tree_m": trees[1]}, ranks[1:])
    return [g, m + width]


def joined_names(X: Any) -> list[str | None]:
    """Return the name of each column of ``join_views(X)``, or None where it has none."""
    tables = X if is_pair(X) else [X]
    names: list[str | None] = []
    for table in tables:
        names += column_names(table) or [None] * _width(table)
    return names


def _width(table: Any) -> int:
    if is_plain_numbers(table):  # Opening it would make up a name for each of many columns.
        return int(table.shape[1])
    return len(open_table(table).names)
