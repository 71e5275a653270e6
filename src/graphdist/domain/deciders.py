"""Which variable's change brought about each difference between two points."""

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.domain.formulas.evaluation import evaluate
from graphdist.domain.graph import Rule
from graphdist.domain.points import Points


def deciders(x: Points, y: Points) -> dict[str, str]:
    """Return, for each variable, the ancestor that has it included in just one point, or itself.

    That is the first cause: a gear ratio goes to the fan, if having no fan left no gearbox.
    """
    both = Points.concatenate([x, y])
    graph = both.domain._graph
    values = both._values()
    excluded = both.excluded
    causes = list(range(len(values)))
    with np.errstate(all="ignore"):
        for column in graph.order:
            when = graph.rules[column].when
            if when and excluded[0, column] != excluded[1, column]:
                parent = _deciding_parent(when, values)
                if parent is not None:
                    causes[column] = causes[parent]
    names = both.domain.names
    return {name: names[cause] for name, cause in zip(names, causes, strict=True)}


def _deciding_parent(when: Rule, values: Floats) -> int | None:
    """Return the parent at which a condition turns, as one point becomes the other."""
    holds = np.broadcast_to(evaluate(when.tree, values), 2)
    if holds[0] == holds[1]:  # The cell is optional.
        return None
    # From the side where it holds, so that the order of the points changes nothing.
    start, end = (0, 1) if holds[0] else (1, 0)
    between = values[:, [start]]
    for parent in when.columns:
        between[parent] = values[parent, end]
        if not np.all(evaluate(when.tree, between)):
            return parent
    return None
