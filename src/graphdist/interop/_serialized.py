"""Translate ConfigSpace's serialised form, old or new, into a domain.

Objects, JSON files, PCS files and SMT spaces all pass through this one form.
"""

import math
import operator
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from graphdist._runtime.wording import brief
from graphdist._tables.levels import as_level
from graphdist.domain import Categorical, Domain, DomainError, Integer, Ordinal, Real, Variable
from graphdist.domain.formulas import reference
from graphdist.interop._expressions import expression_formula
from graphdist.interop._literals import is_among, never, source

_Item = Mapping[str, Any]

_REALS = {"uniform_float", "normal_float", "beta_float"}
_INTEGERS = {"uniform_int", "normal_int", "beta_int"}
_CONSTANTS = {"constant", "unparametrized"}
_SIGNS = {
    **dict.fromkeys(["EQ", "EQUALS"], "=="),
    **dict.fromkeys(["LT", "LESS"], "<"),
    **dict.fromkeys(["LE", "LESSEQUAL"], "<="),
    **dict.fromkeys(["GT", "GREATER"], ">"),
    **dict.fromkeys(["GE", "GREATEREQUAL"], ">="),
}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_DECIMALS = 13  # ConfigSpace rounds real bounds and values to this many places.
_MAX_NESTING = 200
_MAX_RELATION_PAIRS = 1_000_000


@dataclass(frozen=True)
class _Hyperparameter:
    name: str
    kind: str
    levels: tuple[Any, ...] | None = None
    low: float = -math.inf
    high: float = math.inf
    log: bool = False
    step: float | None = None
    fails_if_inactive: bool = False  # Whether it can be inactive, and even != is then false.

    @cached_property
    def _by_equality(self) -> dict[Any, Any]:
        # ConfigSpace finds a choice by equality, so a rule may say 1 for the choice True.
        return {level: level for level in self.levels or ()}

    def variable(self) -> Variable:
        if self.levels is not None:
            choice = Ordinal if self.kind == "ordinal" else Categorical
            return choice(self.name, self.levels)
        number = Integer if self.kind in _INTEGERS else Real
        return number(self.name, self.low, self.high, log=self.log, step=self.step)

    def literal(self, value: Any) -> str:
        """Spell one of this hyperparameter's values for a formula."""
        if self.levels is None:
            return source(_number(value))
        level = as_level(value)
        if level not in self._by_equality:
            values = brief(list(self.levels))
            raise DomainError(f"{level!r} is not among the values of {self.name!r}, {values}.")
        return source(self._by_equality[level])


def _as_number(level: float) -> str:
    return source(int(level) if isinstance(level, bool) else level)


def space_to_domain(space: Any, *, imputed: bool, strict: bool) -> Domain:
    """Return the domain of a serialised configuration space."""
    if not isinstance(space, Mapping) or not space.get("hyperparameters"):
        raise DomainError("found no hyperparameters: this is empty or no configuration space.")

    known: dict[str, _Hyperparameter] = {}
    variables: dict[str, Variable] = {}
    for item in _section(space, "hyperparameters"):
        with _blame(item, "hyperparameter"):
            if item["name"] in known:
                raise DomainError("it is declared twice.")
            hyperparameter = _hyperparameter(item)
            known[item["name"]] = hyperparameter
            variables[item["name"]] = hyperparameter.variable()

    rules = defaultdict(list)
    for item in _section(space, "conditions"):
        with _blame(item, "condition"):
            child = _find(item["child"], known)
            known[child.name] = replace(child, fails_if_inactive=not _is_version_1(space))
            rules[child.name].append(item)
            _rule(item, known)  # Only to blame this very line for a fault.

    forbidden = []
    for item in _section(space, "forbiddens"):
        with _blame(item, "forbidden clause"):
            if "expression" in item:
                forbidden.append(expression_formula(item["expression"], variables))
            else:
                forbidden.append(_rule(item, known))

    for name, conditions in rules.items():
        # A PCS file may give a child several condition lines, which must all hold.
        variables[name] = variables[name].replace(when=_join("AND", conditions, known))
    return Domain(list(variables.values()), forbidden=forbidden, imputed=imputed, strict=strict)


def _is_version_1(space: _Item) -> bool:
    """Say whether ConfigSpace 1.0 or later wrote the space. PCS and early JSON name no version."""
    # Before 1.0 the key was json_format_version. ConfigSpace 1.0.0 still calls itself 0.7.2.
    version = str(space.get("python_module_version", "0."))
    return "format_version" in space or not version.startswith("0.")


def _section(space: _Item, key: str) -> list[_Item]:
    items = space.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, Mapping) for item in items):
        raise DomainError(f"{key!r} must be a list of objects, as ConfigSpace writes it.")
    return items


@contextmanager
def _blame(item: _Item, what: str) -> Iterator[None]:
    """Say which entry of the space an error is about."""
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        line = f"line {item['line']}: " if "line" in item else ""
        subject = what
        if "child" in item:
            subject += f" of {brief(item['child'])}"
        elif item.get("name"):
            subject += f" {brief(item['name'])}"
        cause = f"the field {error} is missing." if isinstance(error, KeyError) else error
        raise DomainError(f"{line}{subject}: {cause}") from None


def _hyperparameter(item: _Item) -> _Hyperparameter:
    name, kind = item["name"], item["type"]
    if kind in _CONSTANTS:
        return _Hyperparameter(name, kind, (as_level(item["value"]),))
    if kind in ("categorical", "ordinal"):
        choices = _listed(item["sequence" if kind == "ordinal" else "choices"])
        return _Hyperparameter(name, kind, tuple(map(as_level, choices)))
    if kind not in _REALS | _INTEGERS:
        raise DomainError(f"the type {kind!r} has no counterpart in graphdist.")

    log = item.get("log") or False
    if log not in (True, False):
        raise DomainError(f"'log' must be true or false, not {log!r}.")
    if kind.startswith("normal") and item.get("lower") is None and item.get("upper") is None:
        least_positive = 1 if kind in _INTEGERS else sys.float_info.min
        low = least_positive if log else -math.inf
        return _Hyperparameter(name, kind, None, low, math.inf, bool(log))
    low, high = _number(item["lower"]), _number(item["upper"])
    step = None if item.get("q") is None else _number(item["q"])
    if step is not None and not 0 < step < math.inf:
        raise DomainError(f"'q' must be a positive number, not {brief(item['q'])}.")
    if step is not None and kind.startswith("normal"):
        # These take the multiples of q around their bounds. The others count from `lower`.
        low, high = _multiple(low, step, math.floor), _multiple(high, step, math.ceil)
        if log:
            low = max(low, step)
    if kind in _REALS:
        # A file's bound of 2**-15 must admit the slightly smaller number that ConfigSpace logs.
        rounded_low, rounded_high = _rounded(low), _rounded(high)
        if rounded_low != 0 or not log:
            low = min(low, rounded_low)
        high = max(high, rounded_high)
    return _Hyperparameter(name, kind, None, low, high, bool(log), step)


def _multiple(bound: float, step: float, direction: Callable[[float], int]) -> float:
    count = direction(round(bound / step, 9))
    return round(count * step, _DECIMALS)


def _listed(values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise DomainError(f"its values must be a list, not {values!r}.")
    return list(values)


def _rounded(bound: float) -> float:
    with np.errstate(over="ignore"):
        rounded = float(np.round(float(bound), _DECIMALS))
    return rounded if math.isfinite(rounded) else bound


def _number(value: Any) -> float:
    """Read a number, which a PCS file gives as text, keeping every digit of an integer."""
    try:
        return int(str(value))
    except ValueError:
        try:
            return float(value)
        except (TypeError, ValueError):
            raise DomainError(f"expected a number, got {value!r}.") from None


def _find(name: str, known: Mapping[str, _Hyperparameter]) -> _Hyperparameter:
    if name not in known:
        raise DomainError(f"no hyperparameter is called {name!r}.")
    return known[name]


def _rule(item: _Item, known: Mapping[str, _Hyperparameter], depth: int = 0) -> str:
    """Return the formula of a condition or a forbidden clause; the two share their grammar."""
    kind = str(item["type"])
    if kind in ("AND", "OR"):
        return _join(kind, _parts(item), known, depth)
    comparison = item["lambda"] if kind == "RELATION" else kind.rpartition("_")[2]
    if comparison not in (*_SIGNS, "IN", "NEQ"):
        raise DomainError(f"the type {comparison!r} has no counterpart in graphdist.")
    if kind.startswith("RELATION"):
        left, right = _find(item["left"], known), _find(item["right"], known)
        return _relation(left, _SIGNS[comparison], right)

    subject = _find(item["parent" if "parent" in item else "name"], known)
    name = reference(subject.name)
    if comparison == "IN":
        values = [subject.literal(value) for value in _listed(item["values"])]
        return is_among(name, values)
    if comparison == "NEQ":
        # From ConfigSpace 1.0 on, != holds for an inactive parent. A formula's != does not.
        literal = subject.literal(item["value"])
        return f"{name} != {literal}" if subject.fails_if_inactive else f"not {name} == {literal}"
    if _SIGNS[comparison] != "==" and subject.levels is not None and subject.kind != "ordinal":
        raise DomainError(f"the values of {subject.name!r} have no order.")
    return f"{name} {_SIGNS[comparison]} {subject.literal(item['value'])}"


def _parts(item: _Item) -> Any:
    return item["clauses" if "clauses" in item else "conditions"]


def _join(kind: str, parts: Any, known: Mapping[str, _Hyperparameter], depth: int = 0) -> str:
    if depth > _MAX_NESTING:
        raise DomainError(f"conjunctions are nested more than {_MAX_NESTING} deep.")
    if not parts:
        raise DomainError(f"an {kind} conjunction is empty.")
    formulas = [_rule(part, known, depth + 1) for part in parts]
    if kind == "OR":
        return " or ".join(formulas)
    if len(formulas) == 1:
        return formulas[0]
    # The test also fires on a level that holds " or ", where the parentheses do no harm.
    return " and ".join(f"({formula})" if " or " in formula else formula for formula in formulas)


def _relation(left: _Hyperparameter, sign: str, right: _Hyperparameter) -> str:
    """Compare by value, as ConfigSpace does, where a formula would compare levels by rank."""
    a, b = reference(left.name), reference(right.name)
    if left.levels is not None and right.levels is not None:
        if len(left.levels) * len(right.levels) > _MAX_RELATION_PAIRS:
            raise DomainError(f"{a} {sign} {b} spans over {_MAX_RELATION_PAIRS:,} pairs of levels.")
        holds = _OPERATORS[sign]
        try:
            partners = [(x, [y for y in right.levels if holds(x, y)]) for x in left.levels]
        except TypeError:
            raise _unordered(left, sign, right) from None
        cases = [
            f"{a} == {source(x)} and {b} in [{', '.join(map(source, ys))}]"
            for x, ys in partners
            if ys
        ]
    elif left.levels is None and right.levels is None:
        return f"{a} {sign} {b}"
    else:
        levels = left.levels or right.levels or ()
        numbers = [x for x in levels if isinstance(x, int | float)]
        if sign != "==" and len(numbers) < len(levels):
            raise _unordered(left, sign, right)
        if left.levels is None:
            cases = [f"{b} == {source(x)} and {a} {sign} {_as_number(x)}" for x in numbers]
        else:
            cases = [f"{a} == {source(x)} and {_as_number(x)} {sign} {b}" for x in numbers]
    # Where no pair of values is related, the clause never holds.
    return " or ".join(cases) or never(a)


def _unordered(left: _Hyperparameter, sign: str, right: _Hyperparameter) -> DomainError:
    return DomainError(f"{left.name!r} {sign} {right.name!r} compares values that have no order.")
