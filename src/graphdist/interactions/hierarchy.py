"""A tree over one view's variables, kept as nested partitions."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.cluster.hierarchy import is_valid_linkage, linkage
from scipy.sparse.csgraph import connected_components

from graphdist._runtime.arrays import Floats, Indices
from graphdist.interactions.inputs import (
    Standardizer,
    as_matrix,
    column_names,
    label_rows,
    row_names,
)

MAX_CLUSTERED = 30_000  # variables; Ward's method holds every pair's distance, twice


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Nested groups of variables, from the root (height 0) down.

    Build one with `from_labels`, `from_taxonomy`, `from_linkage` or `from_data`.

    Attributes
    ----------
    codes : ndarray of shape (depth + 1, n_variables)
        Each variable's group at each height. Groups are numbered so that siblings are adjacent.
    labels : tuple of tuple
        Each group's label at each height; None where it has none.
    names : tuple of str, or None
        The variables' names.
    ranks : tuple of str
        Each height's name, such as "genus"; empty where it has none.

    Examples
    --------
    >>> tree = Hierarchy.from_labels([["x", "x", "y"]], names=["a", "b", "c"])
    >>> tree.n_groups
    (1, 2, 3)
    >>> tree.groups(1)
    {'x': ('a', 'b'), 'y': ('c',)}
    """

    codes: Indices
    labels: tuple[tuple[str | None, ...], ...]
    names: tuple[str, ...] | None
    ranks: tuple[str, ...]

    def __post_init__(self) -> None:
        self.codes.flags.writeable = False
        if self.names is None:
            return
        if len(self.names) != self.n_variables:
            raise ValueError(f"Got {len(self.names)} names for {self.n_variables} variables.")
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise ValueError(f"Variables need distinct names, but {count} are called {name!r}.")

    def __repr__(self) -> str:
        return f"Hierarchy(n_variables={self.n_variables}, n_groups={self.n_groups})"

    @property
    def n_variables(self) -> int:
        """The number of variables."""
        return int(self.codes.shape[1])

    @property
    def depth(self) -> int:
        """The greatest height."""
        return len(self.codes) - 1

    @property
    def n_groups(self) -> tuple[int, ...]:
        """The number of groups at each height."""
        return tuple(map(len, self.labels))

    def members(self, height: int) -> list[Indices]:
        """Return the positions of the variables of each group at a height."""
        codes = self.codes[height]
        return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])

    def groups(self, height: int) -> dict[str, tuple[str, ...]]:
        """Return the names of each group's variables at a height, by the group's name.

        A group with no label is named after its first variable: "ACC1 +4" has four more.
        """
        names = self.names or tuple(f"x{j}" for j in range(self.n_variables))
        groups = {}
        for label, members in zip(self.labels[height], self.members(height), strict=True):
            name = label or names[members[0]]
            if not label and len(members) > 1:
                name += f" +{len(members) - 1}"
            while name in groups:
                name += "'"
            groups[name] = tuple(names[j] for j in members)
        return groups

    @classmethod
    def from_labels(
        cls,
        labels: Any,
        *,
        names: Iterable[str] | None = None,
        ranks: Iterable[str] | None = None,
        missing: Collection[str] = (),
        leaves: bool = True,
    ) -> Self:
        """Return the tree that a table of group labels describes.

        Parameters
        ----------
        labels : array-like or DataFrame of shape (n_heights, n_variables)
            One row per height, coarsest first. A root is put on top unless the first row is one
            group. The variables of a group that have no label (None, NaN or "") at the next
            height stay together there.
        names, ranks : iterable of str, optional
            The names of the variables and of the rows; by default a DataFrame's own.
        missing : collection of str
            More labels that mean "no label", such as "uncultured".
        leaves : bool
            Whether to end with a height of single variables, if the last row is not one already.

        Examples
        --------
        >>> Hierarchy.from_labels([["x", "x", "x", "y"], ["p", None, None, "q"]]).groups(2)
        {'p': ('x0',), 'x (other)': ('x1', 'x2'), 'q': ('x3',)}
        """
        rows = label_rows(labels, missing)
        if not rows or not rows[0] or any(len(row) != len(rows[0]) for row in rows):
            raise ValueError(
                "labels needs one row per height, each with one label per variable; got rows of "
                f"lengths {[len(row) for row in rows[:10]]}. Use None where a label is missing."
            )
        names = column_names(labels) if names is None else tuple(map(str, names))
        ranks = row_names(labels) if ranks is None else tuple(map(str, ranks))
        if ranks is not None and len(ranks) != len(rows):
            raise ValueError(f"Got {len(ranks)} ranks for {len(rows)} rows of labels.")
        return cls._nest(rows, names, ranks or ("",) * len(rows), leaves)

    @classmethod
    def from_taxonomy(
        cls,
        taxonomy: Any,
        *,
        names: Iterable[str] | None = None,
        missing: Collection[str] = (),
        leaves: bool = True,
    ) -> Self:
        """Return the tree of a taxonomy, which lists each variable's lineage, coarsest rank first.

        Parameters
        ----------
        taxonomy : DataFrame, mapping or sequence
            One row per variable. Lineages may differ in length. A pandas index or a mapping's keys
            name the variables, and a DataFrame's columns name the ranks.
        names, missing, leaves
            As in `from_labels`.

        Examples
        --------
        >>> lineages = {"otu1": ["Bacillota", "Blautia"], "otu2": ["Bacillota"], "otu3": ["Other"]}
        >>> Hierarchy.from_taxonomy(lineages).groups(1)
        {'Bacillota': ('otu1', 'otu2'), 'Other': ('otu3',)}
        """
        if isinstance(taxonomy, Mapping):
            if names is None:
                names = list(taxonomy)
            taxonomy = list(taxonomy.values())
        lineages = label_rows(taxonomy, missing)
        rows = list(zip_longest(*lineages))
        names = row_names(taxonomy) if names is None else names
        return cls.from_labels(rows, names=names, ranks=column_names(taxonomy), leaves=leaves)

    @classmethod
    def from_linkage(
        cls,
        merges: ArrayLike,
        *,
        n_groups: Sequence[int] | None = None,
        names: Iterable[str] | None = None,
    ) -> Self:
        """Return the tree made by cutting a SciPy linkage at several numbers of groups.

        Parameters
        ----------
        merges : array-like of shape (n_variables - 1, 4)
            What `scipy.cluster.hierarchy.linkage` returns for the variables.
        n_groups : sequence of int, optional
            The number of groups at each height below the root; by default 2, 4, 8 and so on, then
            the single variables.
        names : iterable of str, optional

        Examples
        --------
        >>> Hierarchy.from_linkage(linkage([[0], [1], [10], [12]])).groups(1)
        {'x0 +1': ('x0', 'x1'), 'x2 +1': ('x2', 'x3')}
        """
        table = np.asarray(merges, dtype=np.float64)
        if table.shape != (0, 4):
            is_valid_linkage(table, throw=True, name="merges")
        n = len(table) + 1
        if n_groups is None:
            # A power of two just short of n would add a height that is nearly the leaves.
            powers = [2**height for height in range(n.bit_length())]
            n_groups = [*(count for count in powers if 1.5 * count <= n), n]
        if any(count != int(count) or not 1 <= count <= n for count in n_groups):
            raise ValueError(f"n_groups must be whole numbers from 1 to {n}; got {n_groups}.")
        rows = []
        for count in sorted({1, *map(int, n_groups)}):
            children = table[: n - count, :2].astype(np.int32).ravel()
            parents = n + np.arange(len(children), dtype=np.int32) // 2
            edges = sparse.coo_array((np.ones(len(children)), (children, parents)), (2 * n, 2 * n))
            _, components = connected_components(edges, directed=False)
            rows.append(components[:n].tolist())
        names = None if names is None else tuple(map(str, names))
        tree = cls._nest(rows, names, ("",) * len(rows), leaves=False)
        return replace(tree, labels=tuple((None,) * count for count in tree.n_groups))

    @classmethod
    def from_data(
        cls,
        X: Any,
        *,
        n_groups: Sequence[int] | None = None,
        names: Iterable[str] | None = None,
    ) -> Self:
        """Return the tree that Ward's method finds from the correlations of a table's columns.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_variables)
            At most 30,000 columns. A constant one counts as uncorrelated with all others.
        n_groups, names
            As in `from_linkage`; the names are by default a DataFrame's own.

        Examples
        --------
        >>> Hierarchy.from_data(np.random.default_rng(0).normal(size=(30, 20))).n_groups
        (1, 2, 4, 8, 20)
        """
        values = as_matrix(X, "X")
        n = values.shape[1]
        if n > MAX_CLUSTERED:
            raise ValueError(
                f"from_data clusters at most {MAX_CLUSTERED:,} variables; got {n:,}. "
                "Filter them, or pass a tree from elsewhere to from_linkage or from_labels."
            )
        merges = linkage(_correlation_distances(values), "ward") if n > 1 else np.empty((0, 4))
        names = column_names(X) if names is None else names
        return cls.from_linkage(merges, n_groups=n_groups, names=names)

    @classmethod
    def _nest(
        cls,
        rows: Sequence[Sequence[Any]],
        names: tuple[str, ...] | None,
        ranks: tuple[str, ...],
        leaves: bool,
    ) -> Self:
        n = len(rows[0])
        codes: list[list[int]] = [[0] * n]
        labels: list[tuple[str | None, ...]] = [("all",)]
        known = ["all"]  # The nearest label at or above each group.
        for number, row in enumerate(rows):
            keys = list(zip(codes[-1], row, strict=True))
            groups = sorted(dict.fromkeys(keys), key=lambda key: key[0])
            parents: dict[Any, int] = {}
            for parent, label in groups:
                if label is not None and parents.setdefault(label, parent) != parent:
                    where = ranks[number] or f"level {number}"
                    raise ValueError(
                        f"The labels do not nest: {label!r} at {where} lies under both "
                        f"{labels[-1][parents[label]]!r} and {labels[-1][parent]!r}. Give the "
                        "coarsest level first and distinct groups distinct labels, or pass "
                        f"missing=[{label!r}] if it is a placeholder."
                    )
            numbers = {key: code for code, key in enumerate(groups)}
            codes.append([numbers[key] for key in keys])
            shown, nearest = [], []
            for parent, label in groups:
                shown.append(f"{known[parent]} (other)" if label is None else str(label))
                nearest.append(known[parent] if label is None else str(label))
            labels.append(tuple(shown))
            known = nearest
        if len(labels[1]) == 1:  # The first row is a root already.
            del codes[0], labels[0]
        else:
            ranks = ("", *ranks)
        if leaves and len(labels[-1]) < n:
            codes.append(np.argsort(np.argsort(codes[-1], kind="stable")).tolist())
            labels.append((None,) * n)
            ranks = (*ranks, "")
        return cls(np.array(codes, dtype=np.intp), tuple(labels), names, ranks)


def _correlation_distances(values: Floats) -> Floats:
    """Return the root of one minus the correlation of each pair of columns, in condensed order."""
    n_samples, n = values.shape
    scaled = Standardizer.of(values)(values)
    distances = np.empty(n * (n - 1) // 2)
    start = 0
    for first in range(0, n, 256):  # In blocks, so that no square matrix is held.
        products = scaled[:, first : first + 256].T @ scaled[:, first:]
        for i, row in enumerate(products):
            later = row[i + 1 :]
            distances[start : start + len(later)] = np.maximum(1 - later / n_samples, 0)
            start += len(later)
    return np.sqrt(distances, out=distances)
