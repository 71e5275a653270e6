"""Choose columns by name or by pattern, for the `columns` and `ignore` arguments."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import Option, brief, suggestion

#: A name, a pattern such as "params_*", or a list of them. A number is a name, as in pandas.
Selection = str | int | Iterable[str | int]


def entries(selection: Selection | None) -> list[str]:
    """Return a selection as a list of names and patterns."""
    if selection is None:
        return []
    if isinstance(selection, str) or not isinstance(selection, Iterable):
        return [str(selection)]
    return [str(entry) for entry in selection]


def matches(names: Collection[str], entry: str) -> list[str]:
    """Return the names that one entry stands for: itself if it is one, or those of its pattern."""
    if entry in names:
        return [entry]
    return [name for name in names if fnmatchcase(name, entry)]


def matching(names: Collection[str], selection: Selection, option: str) -> list[str]:
    """Return the names that the argument called `option` selects, in the table's order.

    An entry that selects nothing is a `DomainError`.
    """
    known = dict.fromkeys(names)
    found: set[str] = set()
    for entry in entries(selection):
        matched = matches(known, entry)
        if not matched:
            raise no_such_column(entry, known, option)
        found.update(matched)
    return [name for name in known if name in found]


def select(
    names: Collection[str], columns: Selection | None = None, ignore: Selection = ()
) -> list[str]:
    """Return the names that `columns` keeps and `ignore` does not drop, in the table's order.

    Examples
    --------
    >>> select(["hp_rate", "hp_seed", "loss"], columns="hp_*", ignore="hp_seed")
    ['hp_rate']
    """
    kept = names if columns is None else matching(names, columns, "columns")
    dropped = set(matching(names, ignore, "ignore"))
    return [name for name in kept if name not in dropped]


def no_such_column(entry: str, names: Collection[str], option: str) -> DomainError:
    """Return the error for an entry of an argument that matches no column."""
    hint = suggestion(entry, names) or f"The columns are {brief(list(names))}."
    return DomainError(
        Option(option),
        f" names {brief(entry)}, which matches no column.",
        column=entry,
        fix=hint.strip(),
    )
