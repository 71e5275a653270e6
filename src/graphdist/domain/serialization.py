"""A domain as plain data, in the spelling of its JSON file."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import Any

from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import brief, suggestion
from graphdist.domain.variables import Categorical, Integer, Ordinal, Real, Variable

_TYPES = {kind.__name__: kind for kind in (Real, Integer, Ordinal, Categorical)}


def variable_to_dict(variable: Variable) -> dict[str, Any]:
    """Return a variable as data that is valid JSON."""
    entry = {"type": type(variable).__name__, **variable.arguments()}
    for side in ("low", "high"):
        if entry.get(side) in (math.inf, -math.inf):
            entry[side] = str(entry[side])
    if "levels" in entry:
        entry["levels"] = [_level_to_json(level) for level in entry["levels"]]
    if "distances" in entry:
        entry["distances"] = [list(row) for row in entry["distances"]]
    if "allowed" in entry:
        pairs = [[_level_to_json(level), rule] for level, rule in entry["allowed"].items()]
        # The keys of a JSON object are all text.
        entry["allowed"] = dict(pairs) if all(isinstance(p[0], str) for p in pairs) else pairs
    return entry


def variable_from_dict(entry: Any, position: int) -> Variable:
    """Return the variable that an entry of a file declares."""
    where = f"variables[{position}]"
    if not isinstance(entry, Mapping):
        raise DomainError(f"{where} must be an object, got {brief(entry)}.")
    if "name" in entry:
        where += f" ({brief(entry['name'])})"
    arguments = dict(entry)
    name = arguments.pop("type", None)
    if not isinstance(name, str) or name not in _TYPES:
        raise DomainError(
            f'{where}: "type" must be one of {", ".join(_TYPES)}; got {brief(name)}.'
            + suggestion(name, _TYPES)
        )
    fields = dataclasses.fields(_TYPES[name])
    required = [field.name for field in fields if field.default is dataclasses.MISSING]
    check_keys(where, arguments, [field.name for field in fields], required)
    if isinstance(arguments.get("levels"), list):
        arguments["levels"] = [_level_from_json(level) for level in arguments["levels"]]
    if isinstance(arguments.get("allowed"), list):
        arguments["allowed"] = [
            [_level_from_json(part) for part in pair] if isinstance(pair, list) else pair
            for pair in arguments["allowed"]
        ]
    variable: Variable = _TYPES[name](**arguments)
    return variable


def check_keys(where: str, entry: Any, known: Collection[str], required: Collection[str]) -> None:
    """Refuse what is no mapping, has an unknown key, or lacks a required one."""
    if not isinstance(entry, Mapping):
        raise DomainError(f"{where} must be an object, got {brief(entry)}.")
    for key in entry:
        if key not in known:
            hint = suggestion(key, known) or f" The keys are {', '.join(known)}."
            raise DomainError(f"{where}: unknown key {brief(key)}.{hint}")
    for key in required:
        if key not in entry:
            raise DomainError(f"{where}: the key {key!r} is missing.")


def _level_to_json(level: Any) -> Any:
    return {"number": str(level)} if level in (math.inf, -math.inf) else level


def _level_from_json(level: Any) -> Any:
    return float(level["number"]) if level in ({"number": "inf"}, {"number": "-inf"}) else level
