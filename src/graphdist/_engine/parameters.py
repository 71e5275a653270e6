"""Check a distance's parameters, and spell them for its file."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from graphdist._runtime.arguments import as_number
from graphdist._runtime.wording import brief, suggestion
from graphdist.domain import Domain

PerVariable = float | Mapping[str, float] | None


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


def per_variable(
    domain: Domain, given: PerVariable, option: str, check: Callable[[object, str], float]
) -> dict[str, float]:
    """Return an option's checked value for every variable; one that is not named gets 1."""
    if given is None:
        return dict.fromkeys(domain.names, 1.0)
    items = getattr(given, "items", None)  # A pandas Series will do.
    if items is None:
        if not isinstance(given, Real | str):
            kind = type(given).__name__
            raise TypeError(f"{option} must be a number or a dict by variable name, not {kind}.")
        return dict.fromkeys(domain.names, check(given, option))
    values = dict.fromkeys(domain.names, 1.0)
    for name, value in items():
        if name not in values:
            hint = suggestion(name, domain.names)
            raise ValueError(f"{option} names {brief(name)}, which is not in the domain.{hint}")
        values[name] = check(value, f"{option}[{name!r}]")
    return values


def abbreviate(values: Mapping[str, float], spell: Callable[[float], Any] = float) -> Any:
    """Return the shortest argument that gives these values."""
    distinct = set(values.values())
    if len(distinct) == 1:
        return spell(distinct.pop())
    return {name: spell(value) for name, value in values.items() if value != 1}


def to_json(number: float) -> float | str:
    return "inf" if number == math.inf else number
