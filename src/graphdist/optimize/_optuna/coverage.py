"""Have every level of every choice tried, since any of them may lead to an unknown branch."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from graphdist.domain import Domain, Role, Variable
from graphdist.inference.evidence import SWITCH_VALUES

_POOL = 200
# A guess at the rules may be wrong, so that asking for a level does not get it tried.
_MOST_ATTEMPTS = 3
# One untried level counts for more than any number of them a fork further down.
_DEPTH_DISCOUNT = 1e-3


class Coverage:
    """Picks untried levels, as many as fit into one point."""

    def __init__(self) -> None:
        self._attempts: Counter[tuple[str, float]] = Counter()

    def pick(
        self,
        domain: Domain,
        is_tried: Callable[[tuple[str, float]], bool],
        held: Mapping[str, float],
        random: np.random.Generator,
    ) -> dict[str, float]:
        """Return untried levels that go with the `held` values, and the choices on the way."""
        roles = domain.roles
        untried = {}
        for column, variable in enumerate(domain):
            levels = [(variable.name, level) for level in _levels(variable, roles[variable.name])]
            wanted = [
                level[1]
                for level in levels
                if not is_tried(level) and self._attempts[level] < _MOST_ATTEMPTS
            ]
            if wanted and variable.name not in held:
                untried[column] = wanted
        if not untried:
            return {}

        graph = domain._graph
        pool = domain.sample(_POOL, random, where=held)._values()
        is_untried = np.array([np.isin(pool[column], untried[column]) for column in untried])
        weights = [_DEPTH_DISCOUNT ** len(graph.ancestors(column)) for column in untried]
        best = int(np.argmax(weights @ is_untried))
        picked: dict[str, float] = {}
        for column in np.array(list(untried))[is_untried[:, best]].tolist():
            self._attempts[domain.names[column], pool[column, best]] += 1
            for other in [column, *graph.ancestors(column)]:
                if domain.variables[other].is_whole and not np.isnan(pool[other, best]):
                    picked[domain.names[other]] = int(pool[other, best])
        return picked


def _levels(variable: Variable, role: Role) -> range:
    """Return the levels of a choice, or the values of a small integer that decides others."""
    low, high = variable.bounds
    if isinstance(low, str) or isinstance(high, str) or isinstance(variable.step, str):
        return range(0)
    if not variable.is_whole:
        return range(0)
    values = range(int(low), int(high) + 1, int(variable.step or 1))
    is_switch = role in (Role.META, Role.META_DECREED) and len(values) <= SWITCH_VALUES
    return values if is_switch or not variable.is_numeric else range(0)
