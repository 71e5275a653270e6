"""Compile terms and p into the flat typed arrays that the kernel walks."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.axes import Kind
from graphdist._engine.features import DiscretePart, discrete_part
from graphdist._engine.terms import Term
from graphdist._runtime.arrays import Floats

# The struct of native/layout.pxd, which says what each field is.
_INTEGER_FIELDS = ("column", "kind", "levels", "matrix_start", "grows")
_REAL_FIELDS = (
    "scale", "penalty", "cap", "low", "high", "least", "centre", "typical", "origin", "lift",
)  # fmt: skip
VARIABLE = np.dtype(
    [(name, "i8") for name in _INTEGER_FIELDS] + [(name, "f8") for name in _REAL_FIELDS]
)

# With fewer numbers, products save less than the norms and their check cost.
_LEAST_DENSE = 16


@dataclass(frozen=True)
class Plan:
    """The arrays of one distance."""

    p: float
    columns: int
    variables: NDArray[np.void]
    #: How many of the first variables are never-excluded numbers that need no step of their own.
    #: A distance sums them as products.
    dense: int
    discrete: DiscretePart
    guarded: bool = False
    #: No term grows, has a lift or is dense.
    regular: bool = False
    matrix_terms: Floats = field(default_factory=lambda: np.empty(0))
    matrix_powers: Floats = field(default_factory=lambda: np.empty(0))


class _SafeTerms(NamedTuple):
    """Terms between these keep sums in the kernel's safe range, and distances in float32's."""

    smallest: float
    largest: float


def compile_plan(terms: Sequence[Term], columns: int, p: float) -> Plan:
    """Return the plan for the p-norm of some terms, over points with `columns` coordinates."""
    dense = [term for term in terms if _can_be_dense(term)] if p == 2 else []
    if len(dense) < _LEAST_DENSE:
        dense = []
    others = [term for term in terms if not (dense and _can_be_dense(term))]
    terms = dense + sorted(others, key=lambda term: term.axis.kind)
    exponent = 1 if p == math.inf else p
    largest_distance = min(1e150 ** (1 / exponent), 1e38)
    safe = _SafeTerms(
        smallest=max(2 * 1e-150 ** (1 / exponent), 1e-37),
        largest=largest_distance / 2 / max(len(terms), 1) ** (1 / p),
    )

    variables = []
    matrices = [np.empty(0)]
    matrix_start = 0
    for term in terms:
        variables.append(_variable_record(term, p, safe, matrix_start))
        if term.axis.matrix is not None:
            with_unseen = np.pad(term.axis.matrix, (0, 1), constant_values=term.axis.diameter)
            # The row of NaN holds zeros, since the discrete part pays for it.
            with_empty = np.pad(with_unseen * term.scale, (0, 1))
            matrices.append(with_empty.ravel())
            matrix_start += with_empty.size

    matrix_terms = np.concatenate(matrices)
    with np.errstate(over="ignore", under="ignore"):
        return Plan(
            p=p,
            columns=columns,
            guarded=any(_may_be_unsafe(term, p, safe) for term in terms),
            dense=len(dense),
            regular=not dense and not any(term.axis.unknown or term.grows for term in terms),
            variables=np.array(variables, VARIABLE),
            discrete=discrete_part(terms, p),
            matrix_terms=matrix_terms,
            matrix_powers=matrix_terms**exponent,
        )


def _can_be_dense(term: Term) -> bool:
    axis = term.axis
    is_plain_number = axis.kind == Kind.NUMBER and term.cap == math.inf
    return is_plain_number and axis.group is None and axis.diameter < math.inf


def _variable_record(
    term: Term, p: float, safe: _SafeTerms, matrix_start: int
) -> tuple[float, ...]:
    axis = term.axis
    levels = 0 if axis.matrix is None else len(axis.matrix)
    low, high = _ordinary_values(term, safe)
    least = 0.0
    if axis.least_gap * term.scale < safe.smallest:
        # Next to a value v, the nearest other double is about v * 2**-53 away.
        least = max(safe.smallest / term.scale * 2**54, sys.float_info.min)
    integers = (term.column, axis.kind, levels, matrix_start, term.grows)
    reals = (term.scale, term.penalty, term.cap, low, high, least, axis.centre, axis.typical)
    origin = axis.centre if math.isnan(axis.typical) else axis.typical
    return (*integers, *reals, origin, term.lift(p))


def _ordinary_values(term: Term, safe: _SafeTerms) -> tuple[float, float]:
    """Return the range in which no cap binds, no exclusion grows and no term is too large."""
    axis = term.axis
    if term.cap < math.inf:
        return axis.low, axis.high
    if axis.diameter == math.inf:
        return -math.inf, math.inf  # The whole plan is guarded.
    radius = (term.penalty if term.grows else safe.largest / 2) / term.scale
    return min(axis.low, axis.centre - radius), max(axis.high, axis.centre + radius)


def _may_be_unsafe(term: Term, p: float, safe: _SafeTerms) -> bool:
    """Return whether ordinary values can give a term that is not safe."""
    axis = term.axis
    longest_gap = term.cap if term.cap < math.inf else axis.diameter
    if longest_gap * term.scale > safe.largest:
        return True
    if term.grows and 2 * term.penalty > safe.largest:
        return True
    # Numbers that may be too near are found point by point, through `least`.
    if axis.kind != Kind.NUMBER and axis.least_gap * term.scale < safe.smallest:
        return True
    if_empty = term.lift(p) if axis.group is None else term.penalty
    # An infinite penalty makes the sum infinite, which is right as it is.
    return 0 < if_empty < math.inf and not safe.smallest <= if_empty <= safe.largest
