"""Decide which of a file's columns are read, under what names, and as what."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphdist._runtime.wording import Message, Option, brief, counted
from graphdist._tables.exports import Export, find_export
from graphdist._tables.names import distinct_names, is_version_name, normal_form
from graphdist.domain import Variable
from graphdist.files.errors import TableFileError
from graphdist.files.raw import RawTable
from graphdist.files.request import Request, selected


@dataclass(frozen=True)
class Heading:
    """What is known of a column before its cells are read."""

    #: Its position in the file, and its name in the frame.
    position: int
    name: str
    #: The variable that reads it as it is, if there is one.
    variable: Variable | None
    #: Whether the domain splits it into several variables.
    folded: bool
    #: Whether it holds labels, whatever those look like, although no variable says so.
    labels: bool
    #: Whether a doubt about it must stop the reading. Otherwise it stays text.
    needed: bool
    #: The cells that the caller calls empty.
    na_cells: set[str | float]


def file_names(table: RawTable, request: Request) -> list[str]:
    """Return the file's names, trimmed unless the domain spells them so, and all different."""
    return distinct_names(_trimmed(table, request))


def _trimmed(table: RawTable, request: Request) -> list[str]:
    return [name if request.is_known(name) else normal_form(name) for name in table.names]


def headings_of(table: RawTable, request: Request) -> list[Heading]:
    """Return a heading for each column that is to be read."""
    names = file_names(table, request)
    target = selected(names, request.targets)
    chosen = set(names) if request.columns is None else selected(names, request.columns)
    chosen = (chosen - selected(names, request.ignore)) | target
    kept = [name for name in names if name in chosen]

    if table.headless:
        matched = _by_position([name for name in kept if name not in target], request)
    else:
        matched = _by_name(kept, request)
        _refuse_repeats(table, names, chosen, request)
    if request.domain is not None:
        needed = set(matched)
    elif request.columns is None and (export := _export(names, kept, request)) is not None:
        needed = chosen.intersection(export.settings)
    else:
        needed = set(kept)
    labels = selected(kept, request.labels)

    headings = []
    for position, name in enumerate(names):
        if name in chosen or request.keeps_all:
            prefix, known = matched.get(name, ("", ""))
            heading = Heading(
                position=position,
                name=prefix + known if known else name,
                variable=request.variables.get(known),
                folded=known in request.folded,
                labels=name in labels or is_version_name(name),
                needed=name in needed or name in target,
                na_cells=request.na_cells(name) | request.na_cells(known or name),
            )
            headings.append(heading)
    return headings


def _export(names: Sequence[str], kept: Sequence[str], request: Request) -> Export[str] | None:
    """Return the export that inference will recognise, in the columns that it will see."""
    return find_export(names if request.keeps_all else kept)


def _by_position(names: Sequence[str], request: Request) -> dict[str, tuple[str, str]]:
    if request.domain is None:
        return {}
    wanted = request.domain.columns
    if len(names) > len(wanted) and set(names).issuperset(wanted):
        return {name: ("", name) for name in wanted}  # The domain was inferred from such a file.
    if len(names) != len(wanted):
        raise TableFileError(
            f"the file has {counted(len(names), 'column')} without names, but the domain reads "
            f"{len(wanted)}: {brief(list(wanted))}.",
            fix=Message(
                "Give them in that order, and leave out others by their position from 0, as in ",
                Option("ignore", [0]),
                ".",
            ),
        )
    return {name: ("", known) for name, known in zip(names, wanted, strict=True)}


def _by_name(names: Sequence[str], request: Request) -> dict[str, tuple[str, str]]:
    """Return the prefix and the domain's name for each column that the domain reads."""
    if request.domain is None:
        return {}
    is_export = find_export(names) is not None

    def rank(name: str) -> tuple[bool, bool]:
        """Where two columns fit one variable, the lower rank gets it."""
        prefix, fitting = request.meanings(name)
        # An export's own columns, such as "duration", may be called like a setting.
        is_unusual = not prefix if is_export else bool(prefix)
        is_loose = name.removeprefix(prefix) not in fitting
        return is_unusual, is_loose

    matched: dict[str, tuple[str, str]] = {}
    owners: dict[str, str] = {}
    for name in sorted(names, key=rank):
        prefix, fitting = request.meanings(name)
        lost = [known for known in fitting if known in owners and rank(owners[known]) < rank(name)]
        free = [known for known in fitting if known not in lost]
        if not free:
            continue
        if len(free) > 1:
            raise TableFileError(
                f"the column {name!r} could be the variable {free[0]!r} or {free[1]!r}.",
                column=name,
                fix="Spell it exactly as the domain does.",
            )
        [known] = free
        if known in owners:
            raise _twice(known, names, owners[known], name)
        owners[known] = name
        matched[name] = prefix, known
    return matched


def _refuse_repeats(
    table: RawTable, names: Sequence[str], chosen: set[str], request: Request
) -> None:
    """Refuse two columns of one name if the domain reads one of them, and cannot say which."""
    for name, given in zip(names, _trimmed(table, request), strict=True):
        if name != given and chosen >= {name, given} and not request.meanings(name)[1]:
            for known in request.meanings(given)[1]:
                raise _twice(known, names, given, name)


def _twice(known: str, names: Sequence[str], first: str, second: str) -> TableFileError:
    return TableFileError(
        f"the header names {known!r} twice: column {names.index(first) + 1} is {first!r} and "
        f"column {names.index(second) + 1} is {second!r}.",
        column=known,
        fix=Message("Rename one, or leave one out, as in ", Option("ignore", [second]), "."),
    )
