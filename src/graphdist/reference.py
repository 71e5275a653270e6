"""The distance in pure NumPy, a column at a time: the definition that the kernel is tested against.

It shares the variables' axes with the kernel, and none of its plan or arithmetic.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from graphdist._engine.axes import Axis, Kind, axes_of
from graphdist._engine.terms import NUMBER_LIFT
from graphdist._runtime.arrays import Floats
from graphdist._runtime.results import Distances, result_array
from graphdist.domain import Domain, Points

# Blocks of this many pairs stay in cache from one column to the next.
__all__ = ["cdist", "pdist"]

_BLOCK_PAIRS = 2**15


class _Definition(Protocol):
    """What defines a `Distance`, which is all that the reference reads of one."""

    domain: Domain
    p: float
    weights: Mapping[str, float]
    theta: Mapping[str, float]
    normalize: bool

    def encode(self, table: Any) -> Points: ...


def cdist(distance: _Definition, X: Any, Y: Any = None) -> Distances:
    """Return the distance from each row of X to each row of Y, or of X if Y is omitted.

    Examples
    --------
    >>> import graphdist as gd
    >>> distance = gd.Distance(gd.Domain([gd.Real("x", 0, 4, optional=True)]))
    >>> gd.reference.cdist(distance, {"x": [0, None]}, {"x": [1, 2]})
    array([[0.25, 0.5 ],
           [1.  , 1.  ]])
    """
    x = distance.encode(X).coordinates
    y = x if Y is None else distance.encode(Y).coordinates
    out = result_array((len(x), len(y)), np.float64, None)
    rows = _BLOCK_PAIRS // max(len(y), 1) + 1
    for start in range(0, len(x), rows):
        out[start : start + rows] = _norms(distance, x[start : start + rows, None], y[None])
    return out


def pdist(distance: _Definition, X: Any) -> Distances:
    """Return the distances between the rows of X, in SciPy's condensed order."""
    x = distance.encode(X).coordinates
    out = result_array((len(x) * (len(x) - 1) // 2,), np.float64, None)
    rows = _BLOCK_PAIRS // max(len(x), 1) + 1
    written = 0
    for start in range(0, len(x), rows):
        block = _norms(distance, x[start : start + rows, None], x[None, start:])
        for i, row in enumerate(block):
            right_of_diagonal = row[i + 1 :]
            out[written : written + len(right_of_diagonal)] = right_of_diagonal
            written += len(right_of_diagonal)
    return out


def _norms(distance: _Definition, x: Floats, y: Floats) -> Floats:
    """Return the distances between points that broadcast, with variables on the last axis."""
    p = distance.p
    total = np.zeros(np.broadcast_shapes(x.shape, y.shape)[:-1])
    with np.errstate(over="ignore", under="ignore"):
        for term in _weighted_terms(distance, x, y):
            if p == math.inf:
                np.maximum(total, term, out=total)
            else:
                term **= p
                total += term
        unsafe = (total < 1e-200) | (total == math.inf)
        if p < math.inf:
            total **= 1 / p
        if unsafe.any():
            x, y = np.broadcast_arrays(x, y)
            total[unsafe] = _scaled_norms(distance, x[unsafe], y[unsafe])
    return total


def _scaled_norms(distance: _Definition, x: Floats, y: Floats) -> Floats:
    """Divide by the largest term first, for pairs whose powers underflow or overflow."""
    stacked = np.array([np.zeros(len(x)), *_weighted_terms(distance, x, y)])
    norms: Floats = stacked.max(axis=0)
    scalable = (norms > 0) & (norms < math.inf)
    ratios = stacked[:, scalable] / norms[scalable]
    with _refusing_overflow():
        norms[scalable] *= (ratios**distance.p).sum(axis=0) ** (1 / distance.p)
    return norms


def _refusing_overflow() -> np.errstate:
    def refuse(*_: object) -> None:
        raise OverflowError("A distance is too large for float64. Rescale the weights.")

    return np.errstate(over="call", call=refuse)


def _weighted_terms(distance: _Definition, x: Floats, y: Floats) -> Iterator[Floats]:
    for column, axis in enumerate(axes_of(distance.domain)):
        weight, theta = distance.weights[axis.name], distance.theta[axis.name]
        if weight == 0:
            continue
        if distance.normalize and axis.diameter < math.inf:
            weight /= axis.diameter
        u, v = x[..., column], y[..., column]
        with _refusing_overflow():
            if axis.unknown:
                term = _term_with_unknowns(axis, u, v, weight, distance.p)
            else:
                term = _term_with_exclusions(axis, u, v, weight, theta)
        yield term


def _term_with_exclusions(axis: Axis, u: Floats, v: Floats, weight: float, theta: float) -> Floats:
    term = _difference(axis, u, v)
    term *= weight
    if axis.group is None:
        return term
    np.fmax(term, 0, out=term)  # Turns the NaN of an excluded side into 0.
    one_excluded = np.isnan(u) != np.isnan(v)
    penalty = weight * axis.diameter * theta
    np.putmask(term, one_excluded, penalty)
    if axis.open_ended and penalty < math.inf:
        for values in (u, v):
            outside = (values < axis.low) | (values > axis.high)
            if outside.any():
                from_centre = weight * np.abs(values - axis.centre)
                np.maximum(term, from_centre, out=term, where=one_excluded & outside)
    return term


def _term_with_unknowns(axis: Axis, u: Floats, v: Floats, weight: float, p: float) -> Floats:
    one_unknown = np.isnan(u) != np.isnan(v)
    diameter = axis.diameter if axis.diameter < math.inf else 1.0
    if axis.kind != Kind.NUMBER:
        term = weight * np.fmax(_difference(axis, u, v), 0)
        np.putmask(term, one_unknown, weight * diameter * 0.5 ** (1 / p))
        return term
    u, v = (np.where(np.isnan(values), axis.typical, values) for values in (u, v))
    term = weight * _difference(axis, u, v)
    lift = weight * diameter * NUMBER_LIFT
    larger = np.maximum(term[one_unknown], lift)
    smaller = np.minimum(term[one_unknown], lift)
    term[one_unknown] = larger * (1 + (smaller / larger) ** p) ** (1 / p)
    return term


def _difference(axis: Axis, u: Floats, v: Floats) -> Floats:
    """Return d(u, v), or NaN where a side is NaN."""
    gap = u - v
    np.abs(gap, out=gap)
    if axis.kind != Kind.NUMBER:
        np.minimum(gap, 1, out=gap)
    elif axis.has_levels:
        np.minimum(gap, axis.diameter, out=gap)  # An unseen level has a code far from the rest.
    if axis.matrix is not None:
        with_unseen = np.pad(axis.matrix, (0, 1), constant_values=axis.diameter)
        row, column = (np.fmin(codes, len(axis.matrix)).astype(np.intp) for codes in (u, v))
        gap *= with_unseen[row, column]
    return gap
