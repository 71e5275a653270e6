"""Import an SMT design space, and its arrays of level indices as a table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import brief
from graphdist._tables.levels import as_level
from graphdist.domain import EXC, Domain, DomainError
from graphdist.interop._columns import Table, column
from graphdist.interop._serialized import space_to_domain
from graphdist.interop.configspace import serialize

_NAME_FIELDS = {"name", "child", "parent", "left", "right"}
_PART_FIELDS = {"conditions", "clauses"}


def from_smt(
    design_space: Any,
    names: Sequence[str] | None = None,
    *,
    imputed: bool = True,
    strict: bool = True,
) -> Domain:
    """Return the domain of an SMT design space.

    Pass SMT's arrays through `smt_table`: they hold level indices, and a domain takes values.

    Parameters
    ----------
    design_space : smt.design_space.DesignSpace
        Or the ``ConfigSpaceDesignSpaceImpl`` of SMT's extension, with its nested variables and
        value constraints.
    names : sequence of str, optional
        One for each variable. The default is ``x0``, ``x1``, ...
    imputed, strict : bool
        As in `Domain`. `imputed` is on, since SMT puts filler in the cells that do not act.

    Examples
    --------
    >>> from smt.design_space import CategoricalVariable, DesignSpace, FloatVariable
    >>> space = DesignSpace([CategoricalVariable(["jet", "fan"]), FloatVariable(2, 12)])
    >>> space.declare_decreed_var(decreed_var=1, meta_var=0, meta_value=["fan"])
    >>> list(from_smt(space, ["engine", "bypass"]).parents("bypass"))
    ['engine']
    """
    variables = _variables(design_space, names)
    space = {"hyperparameters": variables, **_rules(design_space, variables)}
    return space_to_domain(space, imputed=imputed, strict=strict)


def smt_table(design_space: Any, X: ArrayLike, names: Sequence[str] | None = None) -> Table:
    """Return an SMT array as a dict of columns, with each level index replaced by its level.

    Filler stays where it is: the domain of `from_smt` ignores it.

    Parameters
    ----------
    design_space : smt.design_space.DesignSpace
    X : array of shape (rows, variables), or one row
        As from ``design_space.sample_valid_x``. NaN is an excluded cell.
    names : sequence of str, optional
        As given to `from_smt`.

    Examples
    --------
    >>> from smt.design_space import CategoricalVariable, DesignSpace, FloatVariable
    >>> space = DesignSpace([CategoricalVariable(["jet", "fan"]), FloatVariable(2, 12)])
    >>> smt_table(space, [[1, 9.5], [0, 7.0]])["x0"].tolist()
    ['fan', 'jet']
    """
    variables = _variables(design_space, names)
    array = np.atleast_2d(np.asarray(X, dtype=float))
    if array.ndim != 2 or array.shape[1] != len(variables):
        raise ValueError(
            f"X has shape {array.shape}, but the design space has {len(variables)} variables. "
            "If X is unfolded (one-hot), pass design_space.fold_x(X)[0]."
        )
    table = {}
    for variable, cells in zip(variables, array.T.copy(), strict=True):
        name, choices = variable["name"], _choices(variable)
        if choices is None:
            table[name] = cells
            continue
        empty = np.isnan(cells)
        wrong = np.flatnonzero(~empty & ~np.isin(cells, np.arange(len(choices))))
        if wrong.size:
            raise ValueError(
                f"row {wrong[0]}: {name!r} is {cells[wrong[0]]:g}, but SMT's arrays hold the index "
                f"of a level there, a whole number from 0 to {len(choices) - 1}."
            )
        levels: list[Any] = [as_level(choice) for choice in choices]
        if empty.any():
            cells[empty] = len(levels)
            levels.append(EXC)
        table[name] = column(levels)[cells.astype(np.intp)]
    return table


def _variables(design_space: Any, names: Sequence[str] | None) -> list[dict[str, Any]]:
    """Describe the variables in ConfigSpace's serialised form."""
    with needs_extra("smt"):
        from smt import design_space as smt

    if not isinstance(design_space, smt.BaseDesignSpace):
        raise TypeError(f"Expected an SMT design space, got {type(design_space).__name__}.")
    count = len(design_space.design_variables)
    names = [f"x{i}" for i in range(count)] if names is None else names
    if isinstance(names, str) or not len(names) == len(set(names)) == count:
        raise ValueError(
            f"names must be {count} different names, one a variable; got {brief(names)}."
        )

    variables: list[dict[str, Any]] = []
    for name, one in zip(names, design_space.design_variables, strict=True):
        if isinstance(one, smt.CategoricalVariable):
            variables.append({"name": name, "type": "categorical", "choices": list(one.values)})
        elif isinstance(one, smt.OrdinalVariable):
            variables.append({"name": name, "type": "ordinal", "sequence": list(one.values)})
        elif isinstance(one, smt.IntegerVariable | smt.FloatVariable):
            kind = "uniform_int" if isinstance(one, smt.IntegerVariable) else "uniform_float"
            variables.append({"name": name, "type": kind, "lower": one.lower, "upper": one.upper})
        else:
            raise DomainError(f"{name!r} is a {type(one).__name__}, which has no counterpart here.")
    return variables


def _choices(variable: Mapping[str, Any]) -> list[Any] | None:
    return variable.get("choices") or variable.get("sequence")


def _rules(design_space: Any, variables: list[dict[str, Any]]) -> dict[str, Any]:
    """Read the rules, which SMT has no public way to list."""
    from smt.design_space import DesignSpace

    if getattr(design_space, "_cs", None) is not None:
        names = {f"x{i}": variable["name"] for i, variable in enumerate(variables)}
        space = serialize(design_space._cs)
        return {
            "conditions": _renamed(space["conditions"], names),
            "forbiddens": _renamed(space["forbiddens"], names),
            "format_version": space["format_version"],
        }
    if type(design_space)._correct_get_acting is DesignSpace._correct_get_acting:
        return {"conditions": _decrees(design_space._meta_vars, variables)}
    if np.any(design_space.is_conditionally_acting):
        raise DomainError(
            f"{type(design_space).__name__} decides in its own code which variables act, so its "
            "rules cannot be read. Declare the domain, or use infer_domain on a sample with NaN in "
            "the cells that do not act."
        )
    return {}


def _renamed(rules: Sequence[Mapping[str, Any]], names: Mapping[str, str]) -> list[dict[str, Any]]:
    renamed = []
    for rule in rules:
        copy = dict(rule)
        for key in _NAME_FIELDS & rule.keys():
            copy[key] = names[rule[key]]
        for key in _PART_FIELDS & rule.keys():
            copy[key] = _renamed(rule[key], names)
        renamed.append(copy)
    return renamed


def _decrees(
    decrees: Mapping[int, Mapping[Any, list[int]]], variables: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Turn SMT's {meta variable: {value or level index: decreed variables}} into conditions."""
    values = defaultdict(list)
    for meta, children in decrees.items():
        parent = variables[meta]["name"]
        choices = _choices(variables[meta])
        for code, decreed in children.items():
            if isinstance(code, str) or (choices and code not in range(len(choices))):
                raise DomainError(
                    f"{variables[decreed[0]]['name']!r} is decreed by {parent!r} being {code!r}, "
                    "which it never is. SMT reads a meta_value that is a string letter by letter: "
                    "put it in a list."
                )
            for child in decreed:
                value = choices[int(code)] if choices else code
                values[variables[child]["name"], parent].append(value)
    if nested := {child for child, _ in values} & {parent for _, parent in values}:
        raise DomainError(
            f"{min(nested)!r} is both meta and decreed, which SMT's DesignSpace does not support. "
            "Use ConfigSpaceDesignSpaceImpl, from SMT's extension."
        )
    return [
        {"type": "IN", "child": child, "parent": parent, "values": allowed}
        for (child, parent), allowed in values.items()
    ]
