"""Compress each group of variables to one feature: its mean, or its first HMFA component.

Both are linear, and a variable is in one group per height, so one weight per variable and height
describes either.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse

from graphdist._runtime.arrays import Floats, Indices
from graphdist.interactions.hierarchy import Hierarchy
from graphdist.interactions.inputs import Standardizer, as_matrix
from graphdist.interactions.views import match_columns


def summing(codes: Indices, weights: Floats) -> Any:
    """Return the sparse matrix of each group's weight for each variable."""
    return sparse.csr_array((weights, (codes, np.arange(len(codes)))))


def compress(scaled: Floats, matrix: Any) -> Floats:
    """Return each group's weighted sum of columns, by a matrix from `summing`."""
    features: Floats = (matrix @ scaled.T).T
    return features


def _mean_weights(scaled: Floats, tree: Hierarchy) -> Floats:
    varies = scaled.any(axis=0)
    weights = np.empty(tree.codes.shape)
    for row, codes in zip(weights, tree.codes, strict=True):
        n_varying = np.maximum(np.bincount(codes, varies), 1)
        row[:] = varies / n_varying[codes]
        # Opposite variables cancel, and the solvers would magnify the rounding that is left.
        cancelled = np.abs(compress(scaled, summing(codes, row))).max(axis=0) <= 1e-10
        row[cancelled[codes]] = 0
    return weights


def _sign(axis: Floats) -> float:
    """Orient an axis with most of its variables, or with the first where they balance."""
    total = axis.sum()
    if abs(total) > 1e-8:
        return float(np.sign(total))
    first = np.argmax(np.abs(axis) > 1e-8)
    return float(np.sign(axis[first]))


def _first_axis(block: Floats) -> tuple[float, Floats]:
    n, width = block.shape
    if not block.any():
        return 1.0, np.zeros(width)
    if width == 1:
        return float(block[:, 0] @ block[:, 0]) / n, np.ones(1)
    gram = block.T @ block if width <= n else block @ block.T
    values, vectors = linalg.eigh(gram, check_finite=False, driver="evd")
    axis = vectors[:, -1] if width <= n else vectors[:, -1] @ block / np.sqrt(values[-1])
    return float(values[-1]) / n, axis * _sign(axis)


def _balance(scaled: Floats, tree: Hierarchy) -> tuple[Floats, Floats]:
    """Return the factor of each column in its group's block, and its loading, at each height."""
    factors, axes = np.ones(tree.codes.shape), np.empty(tree.codes.shape)
    for height in range(tree.depth, -1, -1):
        sizes = np.bincount(tree.codes[min(height + 1, tree.depth)])
        for members in tree.members(height):
            factor = factors[height, members]
            if height < tree.depth and len(members) == sizes[tree.codes[height + 1, members[0]]]:
                # An only child's block is balanced already, and keeps its axis.
                eigenvalue, axes[height, members] = 1.0, axes[height + 1, members]
            else:
                eigenvalue, axes[height, members] = _first_axis(scaled[:, members] * factor)
            if height:
                factors[height - 1, members] = factor / np.sqrt(eigenvalue)
    return factors, axes


def _hmfa_weights(scaled: Floats, tree: Hierarchy) -> Floats:
    factors, axes = _balance(scaled, tree)
    return factors * axes * scaled.any(axis=0)


COMPRESSIONS: dict[str, Callable[[Floats, Hierarchy], Floats]] = {
    "mean": _mean_weights,
    "hmfa": _hmfa_weights,
}


def hmfa(X: Any, tree: Hierarchy) -> tuple[Floats, Floats]:
    """Return the eigenvalues and scores of a hierarchical multiple factor analysis.

    Columns are standardised. A group's block joins its children's blocks, each divided by the root
    of its first eigenvalue, and the result is the principal component analysis of the root's block.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_samples, n_variables)
    tree : Hierarchy

    Returns
    -------
    eigenvalues : ndarray of shape (n_components,)
        In falling order; there are ``min(n_samples - 1, n_variables)``.
    scores : ndarray of shape (n_samples, n_components)

    Examples
    --------
    Two copies of a variable weigh as much together as the other group does alone.

    >>> X = [[1, 1, 1], [1, 1, -1], [-1, -1, 1], [-1, -1, -1]]
    >>> hmfa(X, Hierarchy.from_labels([["a", "a", "b"]]))[0].round(6).tolist()
    [1.0, 1.0, 0.0]
    """
    values = as_matrix(X, "X")
    (columns,) = match_columns(X, values.shape[1], {"tree": tree})
    values = values[:, columns]
    scaled = Standardizer.of(values)(values)
    factors, _ = _balance(scaled, tree)
    left, singular, axes = linalg.svd(scaled * factors[0], full_matrices=False)
    scores = left * singular * [_sign(axis) for axis in axes]
    n = len(values)
    return singular[: n - 1] ** 2 / n, scores[:, : n - 1]
