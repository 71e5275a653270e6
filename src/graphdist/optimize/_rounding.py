"""Recognise numbers that have lost digits, as in a spreadsheet or a printed table."""

import math
from decimal import Decimal
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats, Mask
from graphdist._tables.quantities import read_number
from graphdist.domain import Domain
from graphdist.domain.reading import Reading

_FLOAT32_ROUNDING = 2.0**-23
# The most that each kind of rounding moves a number, as a share of its variable's range.
_NOISE = 1e-4
_ONTO_A_RULE = 5e-3
_ONTO_A_POINT = 0.05
# A number that is given this finely does not agree with another by chance.
_TELLING = 1e-3


class Rounding:
    """How far the numbers of one domain may have moved. Values have a row per variable."""

    def __init__(self, domain: Domain) -> None:
        self._graph = domain._graph
        self._is_real = np.array([not variable.is_whole for variable in domain])
        self._is_continuous = self._is_real & [variable.step is None for variable in domain]
        self._ends = np.zeros((len(domain), 2))
        for column, variable in enumerate(domain):
            if variable.is_numeric:
                self._ends[column] = domain._range_of(column)
        lows, highs = self._ends.T
        self._spans = np.where(highs > lows, highs - lows, np.abs(highs))[:, None]

    def restore_levels(self, reading: Reading) -> None:
        """Put back, in place, the levels that are fractions: 0.333 is the level 1/3."""
        for column, row in np.argwhere(np.isinf(reading.values)).tolist():
            levels = self._graph.variables[column].levels
            fractions = {at: level for at, level in enumerate(levels) if type(level) is float}
            number = read_number(reading.cell(column, row)) if fractions else math.nan
            if math.isfinite(number):
                reach = min(_last_digit(number), _ONTO_A_RULE * abs(number))
                near = [at for at, level in fractions.items() if abs(level - number) <= reach]
                if len(near) == 1:
                    reading.values[column, row] = near[0]

    def restore_numbers(self, values: Floats) -> None:
        """Put back, in place, the numbers that rounding took past a bound or off a step."""
        with np.errstate(all="ignore"):
            for column in self._graph.order:
                if self._graph.variables[column].is_numeric:
                    self._restore(column, values)

    def _restore(self, column: int, values: Floats) -> None:
        variable, rules = self._graph.variables[column], self._graph.rules[column]
        cells, span = values[column], self._spans[column, 0]
        nearest, step = self._nearest_allowed(column, values)
        errors = np.abs(nearest - cells)
        rows = np.flatnonzero((errors > 0) & np.isfinite(errors))
        if not len(rows):
            return
        reach = _noise(cells[rows], span)
        if variable.is_whole:
            reach[cells[rows] % 1 == 0] = 0.0
        else:
            # The parents that a formula reads may have been rounded too, and by more.
            is_computed = rules.low.columns or rules.high.columns
            rounded = np.inf if is_computed else _last_digits(cells[rows])
            most = _ONTO_A_RULE * (np.abs(cells[rows]) * 10 if variable.log else span)
            steps = np.broadcast_to(step, cells.shape)[rows]
            most = np.minimum(most, np.where(steps > 0, steps / 10, np.inf))
            reach = np.maximum(reach, np.minimum(rounded, most))
        moved = rows[errors[rows] <= reach]
        cells[moved] = nearest[moved]

    def _nearest_allowed(self, column: int, values: Floats) -> tuple[Floats, Any]:
        """Return the nearest number that a variable may have at each point, and its step."""
        variable = self._graph.variables[column]
        low, high = self._graph.bounds(column, values)
        nearest = np.minimum(np.maximum(values[column], low), high)
        grid = self._graph.grid(column, values)
        if variable.step is not None:
            unused = np.random.default_rng(0)
            on_grid = grid.draw(low, high, len(nearest), unused, nearest)
            nearest = np.where(grid.step == 0, nearest, on_grid)
        return np.rint(nearest) if variable.is_whole else nearest, grid.step

    def are_alike(self, told: Floats, exact: Floats) -> Mask:
        """Say which points differ from others by no more than a number's type can explain."""
        reach = _noise(told, self._spans) * self._is_real[:, None]
        return np.asarray(_agree(told, exact, reach).all(axis=0))

    def pair(self, told: Floats, awaited: Floats, earlier: Floats | None) -> dict[int, int]:
        """Return the awaited point that each told one is a copy of, where there is one.

        Given the `earlier` points, it also pairs copies in which some cells were edited.
        """
        pairs = exact_pairs(told, awaited)
        if len(pairs) == min(told.shape[1], awaited.shape[1]) or not self._is_real.any():
            return pairs
        reach = self._reach(told)
        is_telling = (reach <= _TELLING * self._spans) & self._is_continuous[:, None]
        candidates = []
        for position in set(range(awaited.shape[1])).difference(pairs.values()):
            point = awaited[:, position, None]
            agrees = _agree(told, point, reach)
            fits = agrees.all(axis=0)
            if earlier is not None:
                is_filled = ~np.isnan(point)
                # Candidates inherit values from earlier points, and many lie on a bound.
                is_own = is_filled & ~(np.hstack([earlier, self._ends]) == point).any(1)[:, None]
                keeps_half = 2 * (agrees & is_filled).sum(axis=0) >= is_filled.sum()
                fits |= keeps_half & (agrees & is_telling & is_own).any(axis=0)
            for row in np.flatnonzero(fits).tolist():
                edits = int(np.count_nonzero(~agrees[:, row]))
                gaps = np.abs(told[:, row] - point[:, 0]) / np.maximum(self._spans[:, 0], 1e-300)
                candidates.append((edits, float(np.nansum(gaps[self._is_real])), row, position))
        taken = set(pairs.values())
        for *_, row, position in sorted(candidates):
            if row not in pairs and position not in taken:
                pairs[row] = position
                taken.add(position)
        return pairs

    def are_rounded(self, told: Floats, exact: Floats) -> Mask:
        """Say which points are other points with fewer digits."""
        return np.asarray(_agree(told, exact, self._reach(told)).all(axis=0))

    def _reach(self, told: Floats) -> Floats:
        """Return how far each cell may be from the number that it was rounded from."""
        reach = np.zeros(told.shape)
        for column in np.flatnonzero(self._is_real).tolist():
            cells, span = told[column], self._spans[column, 0]
            rounded = np.minimum(_last_digits(cells), _ONTO_A_POINT * span)
            with np.errstate(all="ignore"):
                step = self._graph.grid(column, told).step
            most = np.where(step > 0, 0.49 * step, np.inf)
            reach[column] = np.minimum(np.maximum(rounded, _noise(cells, span)), most)
        return reach


def exact_pairs(told: Floats, awaited: Floats) -> dict[int, int]:
    """Return the awaited point that each told one equals, where there is one."""
    positions: dict[bytes, list[int]] = {}
    for position, key in enumerate(_keys(awaited)):
        positions.setdefault(key, []).append(position)
    if not positions:
        return {}
    return {row: positions[key].pop(0) for row, key in enumerate(_keys(told)) if positions.get(key)}


def _keys(values: Floats) -> list[bytes]:
    # NaN and 0 each have several patterns of bits.
    canonical = np.where(np.isnan(values), np.nan, values + 0.0)
    return [point.tobytes() for point in canonical.T]


def _agree(told: Floats, exact: Floats, reach: Floats) -> Mask:
    return np.asarray((np.abs(told - exact) <= reach) | (np.isnan(told) & np.isnan(exact)))


def _noise(numbers: Floats, span: Any) -> Floats:
    return np.asarray(np.minimum(_FLOAT32_ROUNDING * np.abs(numbers), _NOISE * span))


def _last_digits(numbers: Floats) -> Floats:
    return np.array([_last_digit(number) for number in numbers.tolist()])


def _last_digit(number: float) -> float:
    """Return the unit of a number's last digit that is not 0: 0.01 for 3.14, and 100 for 2500."""
    exponent = Decimal(repr(number)).normalize().as_tuple().exponent
    return 10.0**exponent if isinstance(exponent, int) else 0.0
