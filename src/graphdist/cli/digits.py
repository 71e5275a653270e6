"""Round new points to the digits that a person would set, and keep them valid and new."""

import math

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.domain import Domain, Points
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.sampling import where_test
from graphdist.optimize._design.groups import keys_of

#: A range is cut into at least this many steps, and this many for each point.
_STEPS, _STEPS_PER_POINT = 500, 5
_MOST_EXTRA_DIGITS = 10


def rounded(points: Points, others: Points | None, where: str | None) -> Points:
    """Return the points with few digits. One that this would spoil keeps more, or all."""
    domain: Domain = points.domain
    # A lenient domain would not notice a bound, or a variable that has come or gone.
    strict = domain.replace(strict=True, imputed=False)
    test = where_test(domain._reader, where)
    values = points._values()
    taken = {*keys_of(values), *(() if others is None else keys_of(others._values()))}
    steps = max(_STEPS, _STEPS_PER_POINT * len(points))
    waiting = np.arange(len(points))
    with np.errstate(all="ignore"):
        for extra in range(_MOST_EXTRA_DIGITS):
            exact = values[:, waiting]
            short = _shortened(domain, exact, steps * 10**extra)
            faults = strict._validator.faults(short)
            fits = np.ones(len(waiting), dtype=bool)
            if faults is not None:
                fits &= ~faults.any(axis=0)
            if test is not None:
                fits &= evaluate(test, short)
            for at, (key, own) in enumerate(zip(keys_of(short), keys_of(exact), strict=True)):
                fits[at] &= key == own or key not in taken
                if fits[at]:
                    taken.add(key)
            values[:, waiting[fits]] = short[:, fits]
            waiting = waiting[~fits]
            if not len(waiting):
                break
    return domain._points(values, {})


def _shortened(domain: Domain, exact: Floats, steps: int) -> Floats:
    graph, values = domain._graph, exact.copy()
    for column in graph.order:
        variable, cells = domain.variables[column], values[column]
        rows = np.flatnonzero(~np.isnan(cells))
        if variable.is_whole or variable.step is not None or not len(rows):
            continue
        low, high = (np.broadcast_to(end, len(cells))[rows] for end in graph.bounds(column, values))
        # The parents have been rounded, and may have moved a bound.
        numbers = np.clip(cells[rows], low, high)
        spans = numbers * np.minimum(np.log(high / low), 5) if variable.log else high - low
        spans = np.where(np.isfinite(spans) & (spans > 0), spans, np.abs(numbers))
        open_low, open_high = variable.open_ends
        low = np.nextafter(low, np.inf) if open_low else low
        high = np.nextafter(high, -np.inf) if open_high else high
        each = (part.tolist() for part in (numbers, spans / steps, low, high))
        cells[rows] = list(map(_short, *each))
    return values


def _short(number: float, most: float, low: float, high: float) -> float:
    """Return a near multiple of a power of ten, of at most `most`, that lies within bounds."""
    if not most > 0:
        return number
    decimals = -math.floor(math.log10(most))
    unit = 10.0**-decimals
    nearby = (round(number + shift, decimals) + 0.0 for shift in (0, -unit, unit))
    return next((short for short in nearby if low <= short <= high), number)
