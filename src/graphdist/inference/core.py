"""Put a domain together from the columns of one or more tables."""

import inspect
import math
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.wording import Message, brief
from graphdist._tables.columns import Column, NumberColumn
from graphdist._tables.frames import read_columns
from graphdist._tables.levels import FIRST_UNSEEN_CODE
from graphdist._tables.selection import Selection, entries, no_such_column, select
from graphdist.domain import (
    Categorical,
    Domain,
    DomainError,
    Integer,
    InvalidPointError,
    Ordinal,
    Points,
    Real,
    Variable,
)
from graphdist.inference.contents import Contents
from graphdist.inference.evidence import Evidence, Kind
from graphdist.inference.kinds import infer_variable
from graphdist.inference.rules import find_rules
from graphdist.inference.wording import formula

_MOST_LISTED = 10


class InferenceWarning(UserWarning):
    """A column was left out of an inferred domain, or could be read in two ways."""


def infer_domain(
    table: Any,
    *more_tables: Any,
    columns: Selection | None = None,
    ignore: Selection = (),
    overrides: Iterable[Variable] = (),
) -> Domain:
    """Return the domain that a table shows: types, ranges, scales and inclusion rules.

    A column with empty cells gets the simplest rule that says where they are, or is optional if
    none does. The order of the rows has no effect.

    Parameters
    ----------
    table, *more_tables : table
        Tables with the same columns, which match by name and are read as one. The columns of a
        2-D array are named ``x0``, ``x1`` and so on. `Points` give the domain that they have.
    overrides : iterable of variables
        Variables to use for their columns. The inclusion rule of one that has no `when`, and is
        not optional, is still inferred.
    columns, ignore : str or list of str, optional
        The columns to use, and those to leave out, by name or by a pattern such as ``"hp_*"``.

    Returns
    -------
    Domain
        With ``strict=False``, so that later points may leave the ranges seen here.

    Raises
    ------
    DomainError
        If a column is a variable that cannot be read, such as numbers with a stray word.

    Warns
    -----
    InferenceWarning
        If a column is left out as an identifier or as free text, or could be read in two ways.

    Examples
    --------
    >>> runs = {"layers": [1, 2, 3, 2], "width_2": [None, 16, 64, 8], "loss": [0.9, 0.4, 0.3, 0.5]}
    >>> infer_domain(runs, ignore=["loss"]).variables
    (Integer('layers', 1, 3), Integer('width_2', 8, 64, when='layers >= 2'))
    """
    tables = (table, *more_tables)
    if any(isinstance(table, Iterator) for table in tables):
        raise TypeError("Inference would use up an iterator of rows. Pass list(rows) instead.")
    declared = _by_name(overrides)
    ignored = entries(ignore)
    if own := [table.domain for table in tables if isinstance(table, Points)]:
        return _shared_domain(own, changed=bool(declared or ignored) or columns is not None)

    sources = _read_together(tables, declared, columns, ignored)
    contents = {name: [Contents(source[name]) for source in sources] for name in sources[0]}
    variables, notices = _variables(contents, declared, _category_types(tables))
    _check_named(
        tables, [variable.name for variable in variables], notices or ignored or entries(columns)
    )

    evidence = _evidence(variables, tables, contents, declared)
    wanted = {variable.name for variable in variables if not (variable.when or variable.optional)}
    arcs = {}
    if declared:
        draft = Domain(variables, strict=False)
        arcs = {name: draft.parents(name) for name in declared}
    rules = find_rules(evidence, np.array([e.values for e in evidence]), wanted, arcs)
    for at, (variable, column) in enumerate(zip(variables, evidence, strict=True)):
        if variable.name in rules:
            variables[at] = variable.replace(
                when=formula(rules[variable.name]), optional=rules[variable.name].has_gaps
            )
        elif variable.name in wanted and column.count < len(column.values):
            variables[at] = variable.replace(optional=True)
    for notice in notices:
        warnings.warn(notice, InferenceWarning, stacklevel=_caller_level())
    return Domain(variables, strict=False)


def _by_name(overrides: Iterable[Variable]) -> dict[str, Variable]:
    declared: dict[str, Variable] = {}
    for variable in [overrides] if isinstance(overrides, Variable) else overrides:
        if not isinstance(variable, Variable):
            raise DomainError(
                "overrides must be a list of Real, Integer, Ordinal or Categorical variables, "
                f"but holds {brief(variable)}."
            )
        if variable.name in declared:
            raise DomainError(f"overrides declares {variable.name!r} twice.")
        declared[variable.name] = variable
    return declared


def _shared_domain(domains: Sequence[Domain], changed: bool) -> Domain:
    if changed:
        raise DomainError(
            "Points already have a domain, so overrides and ignore do not apply. "
            "To infer another, pass points.domain.decode(points)."
        )
    if any(domain != domains[0] for domain in domains[1:]):
        raise DomainError("The Points were encoded by different domains; encode them by one.")
    return domains[0]


def _read_together(
    tables: Sequence[Any],
    declared: Mapping[str, Variable],
    columns: Selection | None,
    ignored: Sequence[str],
) -> list[dict[str, Column]]:
    """Return each table's columns, under the same names in the same order."""
    sources = [read_columns(table) for table in tables]
    every = dict.fromkeys(name for source in sources for name in source)
    names = select(every, columns, ignored)
    for name in declared:
        if name not in every:
            raise no_such_column(name, every, "overrides")
        if name not in names:
            raise DomainError(f"{name!r} is both in overrides and left out.")
    for at, source in enumerate(sources):
        if missing := [name for name in names if name not in source]:
            try:  # Among dicts, an absent key is only an empty cell.
                sources[at] = read_columns(tables[at], names)
            except InvalidPointError:
                raise InvalidPointError(
                    f"The tables differ in their columns: table {at + 1} lacks {brief(missing)}, "
                    f"and has {brief(list(source))}. Give all tables the same columns, or leave "
                    "some out with infer_domain(..., ignore=[...])."
                ) from None
    return [{name: source[name] for name in names} for source in sources]


def _category_types(tables: Sequence[Any]) -> dict[str, Any]:
    """Return the type of each column that pandas holds as categories, and so not as numbers."""
    pandas = sys.modules.get("pandas")
    return {
        str(name): column.dtype
        for table in reversed(tables)
        if pandas and isinstance(table, pandas.DataFrame | Mapping)
        for name, column in table.items()
        if isinstance(getattr(column, "dtype", None), pandas.CategoricalDtype)
    }


def _variables(
    contents: Mapping[str, Sequence[Contents]],
    declared: Mapping[str, Variable],
    dtypes: Mapping[str, Any],
) -> tuple[list[Variable], list[str]]:
    """Return the variables and the notices, or raise for all unreadable columns at once."""
    variables, notices, problems = [], [], []
    for name, parts in contents.items():
        if name in declared:
            variables.append(declared[name])
            continue
        try:
            variable, notice = infer_variable(name, parts, dtypes.get(name))
        except DomainError as error:
            problems.append(error.message)
            continue
        variables += [variable] if variable else []
        notices += [notice] if notice else []
    if problems:
        if more := len(problems[_MOST_LISTED:]):
            problems[_MOST_LISTED:] = [Message(f"{more} more columns cannot be read.")]
        raise DomainError(Message.joined("\n", problems))
    if not variables:
        raise DomainError("\n".join(["The table has no column to use as a variable.", *notices]))
    return variables, notices


def _check_named(tables: Sequence[Any], names: Sequence[str], reasons: Sequence[str]) -> None:
    """Refuse to leave a column out of an array, whose others could then not be told apart."""
    for table in tables if reasons and all(name[1:].isdecimal() for name in names) else ():
        try:
            read_columns(table, names)
        except InvalidPointError:
            raise DomainError(
                "Columns without names match by position, so none can be left out. Remove these "
                "from the array, or use a table with names:\n" + "\n".join(reasons)
            ) from None


def _evidence(
    variables: Sequence[Variable],
    tables: Sequence[Any],
    contents: Mapping[str, Sequence[Contents]],
    declared: Mapping[str, Variable],
) -> list[Evidence]:
    """Return each column as the finished domain will read it, so that the rules hold there too."""
    loose = Domain(map(_unconstrained, variables), strict=False)
    # Only the table itself tells a declared level None from an absent key.
    reread = any(None in getattr(variable, "levels", ()) for variable in declared.values())
    blocks = []
    for at, table in enumerate(tables):
        columns = {
            variable.name: _as_numbers(contents[variable.name][at])
            if isinstance(variable, Real | Integer) and variable.name not in declared
            else contents[variable.name][at].column
            for variable in variables
        }
        blocks.append(loose.encode(table if reread else columns).coordinates.T)
    values = np.concatenate(blocks, axis=1) if blocks[1:] else blocks[0]
    return [_as_evidence(variable, row) for variable, row in zip(variables, values, strict=True)]


def _as_numbers(part: Contents) -> Column:
    """Return the column of a variable found to be numeric, whose only word can be "None"."""
    if part.kind != "labels":
        return part.column
    return NumberColumn(np.where(np.isinf(part.numbers), np.nan, part.numbers), "real")


def _unconstrained(variable: Variable) -> Variable:
    if isinstance(variable, Real | Integer):
        return type(variable)(variable.name, -math.inf, math.inf)
    if variable.when or variable.allowed:
        return Categorical(variable.name, variable.levels)
    return variable


def _as_evidence(variable: Variable, values: Floats) -> Evidence:
    name = variable.name
    if isinstance(variable, Real | Integer):
        return Evidence(name, values, "integer" if isinstance(variable, Integer) else "real")
    if (values >= FIRST_UNSEEN_CODE).any():
        # No formula can name a level that an override omits, so only the emptiness is kept.
        return Evidence(name, values * 0, "real")
    kind: Kind = "ordinal" if isinstance(variable, Ordinal) else "categorical"
    return Evidence(name, values, kind, tuple(variable.levels))


def _caller_level() -> int:
    """Return the stack level of the user's line, which may have come through `pdist` or a model."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "graphdist":
        frame, level = frame.f_back, level + 1
    return level
