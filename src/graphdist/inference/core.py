"""Put a domain together from the columns of one or more tables."""

import inspect
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import Message, Option, Part, brief
from graphdist._tables.cells import Empty
from graphdist._tables.frames import lone_columns, open_table
from graphdist._tables.selection import Selection, entries
from graphdist._tables.table import Table
from graphdist.domain import Domain, Points, Variable
from graphdist.inference.choosing import Choice, read_together, refuse_two_spellings
from graphdist.inference.contents import Contents
from graphdist.inference.gaps import finish
from graphdist.inference.kinds import Reader
from graphdist.inference.problems import together


def infer_domain(
    table: Any,
    *more_tables: Any,
    columns: Selection | None = None,
    ignore: Selection = (),
    overrides: Iterable[Variable] = (),
    empty: Empty = "unknown",
) -> Domain:
    """Return the domain that a table shows: types, ranges, scales and inclusion rules.

    A column with empty cells gets the simplest rule that says where they are, or is optional if
    none does. Of a tuner's export, only the settings are used. The order of the rows has no effect.

    Parameters
    ----------
    table, *more_tables : table
        Tables with the same columns, which match by name and are read as one. The columns of a
        2-D array are named ``x0``, ``x1`` and so on. `Points` give the domain that they have.
    columns, ignore : str or list of str, optional
        The columns to use, and those to leave out, by name or by a pattern such as ``"hp_*"``.
        Either may name a part of a column, such as ``"net.seed"``.
    overrides : iterable of variables
        Variables to use for their columns or parts. The inclusion rule of one that has no `when`,
        and is not optional, is still inferred.
    empty : {"unknown", "excluded"}
        What an empty cell is that no rule explains. An unknown one stands at its column's typical
        value. In a tuner's export, and in a column that says ``EXC``, it is always excluded.

    Returns
    -------
    Domain
        With ``strict=False``, so that later points may leave the ranges seen here.

    Raises
    ------
    DomainError
        If columns are variables that cannot be read, such as numbers with a stray word.

    Warns
    -----
    InferenceWarning
        If a column is left out as bookkeeping, an identifier or free text.

    Examples
    --------
    >>> runs = {"layers": [1, 2, 3, 2], "width_2": [None, 16, 64, 8], "loss": [0.9, 0.4, 0.3, 0.5]}
    >>> infer_domain(runs, ignore="loss", empty="excluded").variables
    (Integer('layers', 1, 3), Integer('width_2', 8, 64, when='layers >= 2'))
    """
    given = (table, *more_tables)
    if any(isinstance(table, Iterator) for table in given):
        raise TypeError("Inference would use up an iterator of rows. Pass list(rows) instead.")
    if empty not in ("unknown", "excluded"):
        raise DomainError(Option("empty"), f" must be 'unknown' or 'excluded', not {brief(empty)}.")
    declared = _by_name(overrides)
    ignored = entries(ignore)
    if own := [table.domain for table in given if isinstance(table, Points)]:
        return _shared_domain(own, changed=bool(declared or ignored) or columns is not None)

    tables = [open_table(table) for table in lone_columns(given)]
    choice = Choice(tables, columns, ignored, declared)
    read = read_together(tables, choice.names)
    if any(table.sparse for table in tables) and not choice.export:
        refuse_two_spellings({name: read[name] for name in read if name not in declared})
    reader = Reader(choice, declared)
    reader.read_all([Contents(name, parts) for name, parts in read.items()])
    _check(reader, tables)

    gaps_are_unknown = empty == "unknown" and choice.export is None
    variables = finish(reader.drafts, gaps_are_unknown=gaps_are_unknown)
    domain = Domain(variables, strict=False, folds=reader.folds)
    for notice in filter(None, [choice.notice(), *reader.left_out, *reader.notices]):
        warnings.warn(notice, stacklevel=_caller_level())
    return domain


def _by_name(overrides: Iterable[Variable]) -> dict[str, Variable]:
    declared: dict[str, Variable] = {}
    for variable in [overrides] if isinstance(overrides, Variable) else overrides:
        if not isinstance(variable, Variable):
            raise DomainError(
                Option("overrides"),
                " must be a list of Real, Integer, Ordinal or Categorical variables, "
                f"but holds {brief(variable)}.",
            )
        if variable.name in declared:
            raise DomainError(
                Option("overrides"), f" declares {variable.name!r} twice.", column=variable.name
            )
        declared[variable.name] = variable
    return declared


def _shared_domain(domains: Sequence[Domain], changed: bool) -> Domain:
    if changed:
        raise DomainError(
            "Points already have a domain, so columns, ignore and overrides do not apply.",
            fix="To infer another, pass points.domain.decode(points).",
        )
    if any(domain != domains[0] for domain in domains[1:]):
        raise DomainError("The Points were encoded by different domains; encode them by one.")
    return domains[0]


def _check(reader: Reader, tables: Sequence[Table]) -> None:
    """Raise for all that stands between the columns that were read and a domain."""
    if reader.errors:
        raise together(reader.errors)
    reader.choice.check_all_matched()
    reasons: list[Part] = [notice.message for notice in reader.left_out]
    if not reader.drafts:
        lines = ["The table has no column to use as a variable.", *reasons]
        raise DomainError(Message.joined("\n", lines))
    if (reasons or reader.choice.leaves_out) and not all(table.named for table in tables):
        cause = "Columns without names match by position, so none can be left out."
        raise DomainError(
            Message.joined("\n", [cause, *(notice.cause for notice in reader.left_out)]),
            fix="Remove such columns from the array, or use a table with names.",
        )


def _caller_level() -> int:
    """Return the stack level of the user's line, which may have come through `pdist` or a model."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "graphdist":
        frame, level = frame.f_back, level + 1
    return level
