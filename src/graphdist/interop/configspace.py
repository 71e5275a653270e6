"""Import a ConfigSpace search space, from an object or a file, and its configurations."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from graphdist._runtime.extras import needs_extra
from graphdist.domain import Domain, DomainError
from graphdist.interop._columns import Table, variable_columns
from graphdist.interop._pcs import parse_pcs
from graphdist.interop._serialized import space_to_domain


def from_configspace(space: Any, *, imputed: bool = False, strict: bool = True) -> Domain:
    """Return the domain of a ConfigSpace search space.

    Ranges, log scales, steps, conditions and forbidden clauses carry over. Priors, weights and
    defaults do not, since they say where to search and not which points exist.

    Parameters
    ----------
    space : ConfigurationSpace or path
        A path that ends in ``.json`` is read as ConfigSpace's JSON, of any version, and any other
        as PCS, in either syntax. Files do not need ConfigSpace to be installed.
    imputed, strict : bool
        As in `Domain`.

    Raises
    ------
    DomainError
        If a part of the space cannot be read or expressed. The message names the part.

    Examples
    --------
    >>> from ConfigSpace import ConfigurationSpace, EqualsCondition
    >>> space = ConfigurationSpace({"kernel": ["linear", "poly"], "degree": (2, 5)})
    >>> space.add(EqualsCondition(space["degree"], space["kernel"], "poly"))
    >>> list(from_configspace(space).parents("degree"))
    ['kernel']
    """
    if not isinstance(space, str | os.PathLike):
        return space_to_domain(serialize(space), imputed=imputed, strict=strict)
    path = Path(space)
    try:
        return space_to_domain(_read(path), imputed=imputed, strict=strict)
    except (ValueError, RecursionError) as error:
        raise DomainError(f"{path}: {error}") from None


def configspace_table(space: Any, configurations: Iterable[Mapping[str, Any]]) -> Table:
    """Return configurations as a dict of columns, one for each hyperparameter of the space.

    A domain takes a list of plain configurations as it is. This gives columns, with the levels
    that `from_configspace` has: a tuple as it is, and an object such as a class as text.

    Parameters
    ----------
    space : ConfigurationSpace
    configurations : iterable of Configuration or dict

    Examples
    --------
    >>> from ConfigSpace import ConfigurationSpace
    >>> space = ConfigurationSpace({"units": [(64,), (64, 32)]})
    >>> configspace_table(space, [{"units": (64, 32)}])["units"].tolist()
    [(64, 32)]
    """
    return variable_columns([dict(configuration) for configuration in configurations], space)


def serialize(space: Any) -> dict[str, Any]:
    """Return the serialised form of a ConfigurationSpace."""
    if not hasattr(space, "to_serialized_dict"):
        raise TypeError(
            "Expected a ConfigurationSpace of ConfigSpace 1.0 or later, or the path of a JSON or "
            f"PCS file, got {type(space).__name__}."
        )
    with needs_extra("configspace"):
        from ConfigSpace.read_and_write.dictionary import HYPERPARAMETER_ENCODERS

    # ConfigSpace looks encoders up by exact class, but a subclass has its base's set of values.
    encoders = {}
    for hyperparameter in space.values():
        kind = type(hyperparameter)
        base = next((base for base in kind.__mro__ if base in HYPERPARAMETER_ENCODERS), None)
        if base is None:
            raise DomainError(
                f"hyperparameter {hyperparameter.name!r}: the type {kind.__name__} has no "
                "counterpart in graphdist."
            )
        encoders[kind] = HYPERPARAMETER_ENCODERS[base]
    try:
        return dict(space.to_serialized_dict(encoders=encoders))
    except ValueError as error:
        raise DomainError(f"The space holds a rule of a custom type: {error}") from None


def _read(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".json":
        return json.loads(path.read_bytes())
    if suffix in (".yaml", ".yml"):
        raise DomainError("YAML is not read; pass ConfigurationSpace.from_yaml(path) instead.")
    return parse_pcs(path.read_text(encoding="utf-8-sig", errors="replace"))
