"""Check a distance's parameters, and spell them for its file."""

import math
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any

from graphdist._runtime.arguments import as_number
from graphdist._runtime.wording import brief, suggestion
from graphdist.domain import Domain

PerVariable = float | Mapping[str, float] | None
#: Returns a value as a float, or refuses it under the name that it is given.
Check = Callable[[object, str], float]


def check_p(p: object) -> float:
    number = as_number(p, "p")
    if not number >= 1:
        raise ValueError(
            f"p must be at least 1, or math.inf, not {number:g}: "
            "below 1 the triangle inequality fails."
        )
    return number


def check_weight(weight: object, what: str) -> float:
    number = as_number(weight, what)
    if not 0 <= number < math.inf:
        raise ValueError(f"{what} must be finite and not negative, but it is {number:g}.")
    return number


def check_theta(theta: object, what: str) -> float:
    number = as_number(theta, what)
    if not number >= 0.5:
        raise ValueError(
            f"{what} must be at least 0.5, but it is {number:g}. It is in diameters, and below "
            "half of one the way through an excluded value would be shorter than the direct one."
        )
    return number


def by_name(
    names: Collection[str], given: PerVariable, option: str, check: Check, where: str
) -> dict[str, float]:
    """Return an option's checked value for every name; one that is not given gets 1."""
    if given is None:
        return dict.fromkeys(names, 1.0)
    items = getattr(given, "items", None)  # A pandas Series will do for a dict.
    if items is None:
        if not isinstance(given, Real | str):
            kind = type(given).__name__
            raise TypeError(f"{option} must be a number or a dict by variable name, not {kind}.")
        return dict.fromkeys(names, check(given, option))
    values = dict.fromkeys(names, 1.0)
    for key, value in items():
        name = str(key)  # As a table's columns are named.
        if name not in values:
            hint = suggestion(name, names) or f" The names are {brief(list(names))}."
            raise ValueError(f"{option} names {brief(key)}, which is not in {where}.{hint}")
        values[name] = check(value, f"{option}[{name!r}]")
    return values


def per_variable(domain: Domain, given: PerVariable, option: str, check: Check) -> dict[str, float]:
    """Return `by_name` for a domain's variables. A folded column stands for all of its own."""
    items = getattr(given, "items", None)
    if items is None or not domain.folds:
        return by_name(domain.names, given, option, check, "the domain")
    names = [*domain.names, *(fold.name for fold in domain.folds)]
    checked = by_name(names, given, option, check, "the domain")
    named = [str(key) for key, _ in items()]
    # The widest first, so that a part's own value wins over its column's.
    named.sort(key=lambda name: (-len(domain.variables_of(name)), len(name)))
    values = dict.fromkeys(domain.names, 1.0)
    for name in named:
        values.update(dict.fromkeys(domain.variables_of(name), checked[name]))
    return values


def abbreviate(
    domain: Domain, values: Mapping[str, float], spell: Callable[[float], Any] = float
) -> Any:
    """Return a short argument for which `per_variable` gives these values."""
    distinct = set(values.values())
    if len(distinct) == 1:
        return spell(distinct.pop())
    needed = {name for name, value in values.items() if value != 1}
    # A variable that has its column's name speaks for the column's others, unless they are named.
    for fold in domain.folds:
        if fold.name in needed:
            needed.update(domain.variables_of(fold.name))
    return {name: spell(value) for name, value in values.items() if name in needed}


def to_json(number: float) -> float | str:
    return "inf" if number == math.inf else number
