"""Variables and folds as plain data, in the spelling of the domain's JSON file."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any, get_args

from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import brief, suggestion
from graphdist._tables.structure import Fold
from graphdist.domain.variables import Variable
from graphdist.domain.variables.discrete import level_from_json, level_to_json


def variable_to_dict(variable: Variable) -> dict[str, Any]:
    """Return a variable as data that is valid JSON."""
    return {"type": type(variable).__name__, **variable.to_json()}


def variable_from_dict(entry: Any, position: int) -> Variable:
    """Return the variable that an entry of a file declares."""
    kind, arguments = _declaration(entry, f"variables[{position}]", get_args(Variable))
    variable: Variable = kind.from_json(arguments)
    return variable


def fold_to_dict(fold: Fold) -> dict[str, Any]:
    """Return a fold as data that is valid JSON."""
    arguments = {key: level_to_json(value) for key, value in dataclasses.asdict(fold).items()}
    return {"type": type(fold).__name__, **arguments}


def fold_from_dict(entry: Any, position: int) -> Fold:
    """Return the fold that an entry of a file declares."""
    kind, arguments = _declaration(entry, f"folds[{position}]", get_args(Fold))
    fold: Fold = kind(**{key: level_from_json(value) for key, value in arguments.items()})
    return fold


def _declaration(entry: Any, where: str, kinds: Collection[Any]) -> tuple[Any, dict[str, Any]]:
    """Return the class that an entry names, and its arguments."""
    if not isinstance(entry, Mapping):
        raise DomainError(f"{where} must be an object, got {brief(entry)}.")
    if "name" in entry:
        where += f" ({brief(entry['name'])})"
    by_name = {kind.__name__: kind for kind in kinds}
    arguments = dict(entry)
    name = arguments.pop("type", None)
    if not isinstance(name, str) or name not in by_name:
        raise DomainError(
            f'{where}: "type" must be one of {", ".join(by_name)}; got {brief(name)}.'
            + suggestion(name, by_name)
        )
    fields = dataclasses.fields(by_name[name])
    required = [field.name for field in fields if field.default is dataclasses.MISSING]
    check_keys(where, arguments, [field.name for field in fields], required)
    return by_name[name], arguments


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
