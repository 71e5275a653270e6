"""Compile axes, weights, thetas and p into the flat typed arrays that the kernel walks."""

import math
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphdist._engine.axes import Axis, Kind
from graphdist._engine.bands import sort_into_bands

# The structs of native/layout.pxd, which says what each field is.
_VARIABLE = np.dtype(
    [(name, "i8") for name in ("column", "kind", "levels", "matrix_start")]
    + [(name, "f8") for name in ("scale", "penalty", "cap", "low", "high", "least")]
)
_FEATURE = np.dtype([("column", "i8"), ("is_level", "i8"), ("own", "u8"), ("shared", "u8")])
_BAND = np.dtype([("stop", "i8"), ("constant", "u8"), ("unit", "f8")])


class Term(NamedTuple):
    """A variable's term: scale * min(gap, cap), or the penalty if just one side is excluded."""

    column: int
    axis: Axis
    scale: float
    penalty: float
    cap: float


@dataclass(frozen=True)
class Plan:
    """The arrays of one distance."""

    p: float
    columns: int
    wide: bool
    guarded: bool
    variables: NDArray[np.void]
    features: NDArray[np.void]
    bands: NDArray[np.void]
    matrix_terms: NDArray[np.float64]
    matrix_powers: NDArray[np.float64]


def weigh(
    axes: Iterable[Axis], weights: Iterable[float], thetas: Iterable[float], normalize: bool
) -> list[Term]:
    """Return the term of each axis that has a positive weight."""
    terms = []
    for column, (axis, weight, theta) in enumerate(zip(axes, weights, thetas, strict=True)):
        if weight == 0:
            continue
        bounded = axis.diameter < math.inf
        if axis.group is None:
            theta = 0.5
        if normalize and bounded:
            scale, penalty = weight / axis.diameter, weight * theta
        else:
            scale, penalty = weight, weight * theta * axis.diameter
        overflows = penalty == math.inf and bounded and theta < math.inf
        if overflows or min(scale, penalty) < sys.float_info.min or scale == math.inf:
            raise ValueError(
                f"The weight {weight:g} of {axis.name!r}, with its diameter {axis.diameter:g} and "
                f"theta {theta:g}, is beyond the range of float64. Rescale it or the values."
            )
        cap = axis.diameter if axis.has_levels else 2 * theta * axis.diameter
        terms.append(Term(column, axis, scale, penalty, cap))
    return terms


def compile_plan(terms: Sequence[Term], columns: int, p: float) -> Plan:
    """Return the plan for the p-norm of some terms, over points with `columns` coordinates."""
    terms = sorted(terms, key=lambda term: term.axis.kind)
    exponent = 1 if p == math.inf else p
    # Terms between these keep sums in the kernel's safe range, and distances in float32's.
    smallest = max(2 * 1e-150 ** (1 / exponent), 1e-37)
    largest = min(1e150 ** (1 / exponent), 1e38) / 2 / max(len(terms), 1) ** (1 / p)

    variables, matrices = [], [np.empty(0)]
    guarded, matrix_start = False, 0
    for column, axis, scale, penalty, cap in terms:
        levels = 0 if axis.matrix is None else len(axis.matrix)
        least = 0.0
        if axis.least_gap * scale < smallest:
            # Next to a value v, the nearest other double is about v * 2**-53 away.
            least = max(smallest / scale * 2**54, sys.float_info.min)
            guarded |= axis.kind != Kind.NUMBER
        guarded |= cap * scale > largest
        guarded |= axis.group is not None and not smallest <= penalty <= largest
        record = (column, axis.kind, levels, matrix_start, scale, penalty, cap)
        variables.append((*record, axis.low, axis.high, least))
        if axis.matrix is not None:
            with_unseen = np.pad(axis.matrix, (0, 1), constant_values=axis.diameter)
            matrices.append(np.pad(with_unseen * scale, (0, 1)).ravel())
            matrix_start += len(matrices[-1])

    matrix_terms = np.concatenate(matrices)
    with np.errstate(over="ignore", under="ignore"):
        matrix_powers = matrix_terms**exponent
        features, bands, wide = _discrete_part(terms, p)
    return Plan(
        p, columns, wide, guarded, np.array(variables, _VARIABLE), features, bands,
        matrix_terms, matrix_powers,
    )  # fmt: skip


def _discrete_part(
    terms: Sequence[Term], p: float
) -> tuple[NDArray[np.void], NDArray[np.void], bool]:
    """Write penalties and label terms as constant + own(x) + own(y) - shared, band by band."""
    groups: dict[Hashable, list[Term]] = defaultdict(list)
    for term in terms:
        if term.axis.group is not None:
            groups[term.axis.group].append(term)
    labels = [term for term in terms if term.axis.kind == Kind.LABEL]

    def amount(parts: list[float]) -> float:
        return (
            max(parts)
            if p == math.inf
            else math.fsum(min(np.float64(x) ** p, 1e300) for x in parts)
        )

    amounts = [amount([term.penalty for term in members]) for members in groups.values()]
    amounts += [amount([term.scale]) for term in labels]
    # Any member's cell tells whether its group is included.
    witnesses = [members[0].column for members in groups.values()]
    sorted_bands, wide = sort_into_bands(amounts, maximum=p == math.inf)

    features: list[tuple[int, bool, int, int]] = []
    bands = []
    for unit, counts in sorted_bands:
        constant = 0
        own: dict[int, int] = defaultdict(int)
        shared: dict[int, int] = defaultdict(int)
        levels = []
        for position, count in counts.items():
            if position < len(groups):
                # One side only = x has it + y has it - 2 * both have it.
                own[witnesses[position]] += count
                shared[witnesses[position]] += 2 * count
                continue
            # Labels differ = both are included - both are the same.
            label = labels[position - len(groups)]
            levels.append((label.column, True, 0, count))
            if label.axis.group is None:
                constant += count
            else:
                shared[groups[label.axis.group][0].column] -= count
        inclusions = [(column, False, own[column], shared[column] % 2**64) for column in shared]
        features += sorted(levels + inclusions)
        bands.append((len(features), constant, unit))
    return np.array(features, _FEATURE), np.array(bands, _BAND), wide
