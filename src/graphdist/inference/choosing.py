"""Which columns of some tables, and which parts of them, inference reads."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from graphdist._runtime.errors import DomainError, InvalidPointError
from graphdist._runtime.wording import Message, Option, brief, counted
from graphdist._tables.columns import Column
from graphdist._tables.exports import find_export
from graphdist._tables.names import misspelling_of, name_key
from graphdist._tables.selection import Selection, entries, matches, no_such_column
from graphdist._tables.table import Table
from graphdist.inference.evidence import bitset
from graphdist.inference.problems import InferenceWarning


class Choice:
    """What `columns`, `ignore`, `overrides` and a tool's signature make of the tables' names.

    An entry may name a part of a column, such as ``net.seed``, which comes to light only when the
    column is unfolded. So `check_all_matched` comes last.

    Attributes
    ----------
    names : list of str
        The columns to read.
    export : Export, optional
        The tool that wrote the tables.
    """

    def __init__(
        self,
        tables: Sequence[Table],
        columns: Selection | None,
        ignore: Selection,
        declared: Collection[str],
    ) -> None:
        self._all = dict.fromkeys(name for table in tables for name in table.names)
        self._parts: list[str] = []
        self._wanted = None if columns is None else entries(columns)
        self._ignored = entries(ignore)
        self._declared = declared
        self._unmatched = {
            "columns": dict.fromkeys(self._wanted or ()),
            "ignore": dict.fromkeys(self._ignored),
            "overrides": dict.fromkeys(name for name in declared if name not in self._all),
        }
        self._export = find_export(self._all)
        #: The export of a tuner or a tracker. A survey's answers are read as any other table.
        self.export = None if self._export and self._export.is_survey else self._export
        self._settings: set[str] = set()
        if self.export and self.export.separated:
            self._settings.update(self.export.settings)
        #: The columns and parts of which only some parts are wanted.
        self._partly: set[str] = set()

        kept = self._kept()
        dropped = {name for entry in self._ignored for name in self._match(entry, "ignore")}
        self.names = [name for name in self._all if name in kept and name not in dropped]
        self.leaves_out = len(self.names) < len(self._all)
        for name in declared:
            if name in self._all and (name in dropped or name not in kept):
                raise DomainError(f"{name!r} is both in ", Option("overrides"), " and left out.")
        # An entry that can name no part is refused before any column is read.
        for option in self._unmatched:
            self._refuse_unmatched(option, unless_part=True)

    def _kept(self) -> Collection[str]:
        if self._wanted is None and self._export:
            return {*self._export.settings, *self._declared}
        if self._wanted is None:
            return self._all
        kept = {name for entry in self._wanted for name in self._match(entry, "columns")}
        self._partly = {name for name in self._all.keys() - kept if self._has_wanted_part(name)}
        return kept | self._partly

    def _match(self, entry: str, option: str) -> list[str]:
        matched = matches(self._all, entry)
        if matched:
            self._unmatched[option].pop(entry, None)
        return matched

    def _has_wanted_part(self, name: str) -> bool:
        wanted = self._wanted or ()
        return any(entry.startswith(f"{name}.") and entry not in self._all for entry in wanted)

    def keeps_part(self, column: str, part: str) -> bool:
        """Whether a part of a column is wanted."""
        self._parts.append(part)
        if column in self._settings:
            self._settings.add(part)
        self._unmatched["overrides"].pop(part, None)
        is_ignored = self._names_part(self._ignored, part, "ignore")
        is_wanted = self._names_part(self._wanted or (), part, "columns")
        if column in self._partly and not is_wanted and self._has_wanted_part(part):
            self._partly.add(part)
            is_wanted = True
        return not is_ignored and (is_wanted or column not in self._partly)

    def _names_part(self, given: Collection[str], part: str, option: str) -> bool:
        named = [
            entry
            for entry in given
            if entry not in self._all and (entry == part or fnmatchcase(part, entry))
        ]
        for entry in named:
            self._unmatched[option].pop(entry, None)
        return bool(named)

    def asks_for(self, name: str) -> bool:
        """Whether `columns` has this very name, so that the column is not to be left out."""
        return self._wanted is not None and name in self._wanted

    def leads_others(self, name: str) -> bool:
        """Whether this is the table's first column, and others are read too."""
        return len(self.names) > 1 and name == next(iter(self._all))

    def check_all_matched(self) -> None:
        """Refuse an entry that has matched neither a column nor a part of one."""
        for option in self._unmatched:
            self._refuse_unmatched(option, unless_part=False)

    def _refuse_unmatched(self, option: str, *, unless_part: bool) -> None:
        for entry in self._unmatched[option]:
            may_be_part = "." in entry or "*" in entry
            if not (unless_part and may_be_part):
                raise no_such_column(entry, [*self._all, *self._parts], option)

    def is_setting(self, name: str) -> bool:
        """Whether a tool marked this column, or the one that it is a part of, as a setting."""
        return name in self._settings

    def notice(self) -> InferenceWarning | None:
        """Return the warning that says which columns of an export are kept."""
        export = self._export
        if export is None or self._wanted is not None or len(export.settings) == len(self._all):
            return None
        kept = f"{counted(len(self.names), 'column')}, {brief(self.names)}"
        if export.separated or export.is_survey:
            what = "answers" if export.is_survey else "settings"
            cause = f"The table is an export of {export.tool}, so only its {what} are used: {kept}."
            fix = Message("To choose others, pass ", Option("columns"), ".")
        else:
            cause = (
                f"The table is an export of {export.tool}, which does not tell settings from "
                f"results. Its bookkeeping is left out, which leaves {kept}."
            )
            fix = Message(
                "Choose the settings with ", Option("columns"), ", or leave the results out with ",
                Option("ignore"), ".",
            )  # fmt: skip
        return InferenceWarning(cause, fix=fix)


def read_together(tables: Sequence[Table], names: Sequence[str]) -> dict[str, list[Column]]:
    """Return each column as every table has it."""
    for position, table in enumerate(tables):
        missing = [] if table.sparse else [name for name in names if name not in table]
        if missing:
            raise InvalidPointError(
                f"The tables differ in their columns: table {position + 1} lacks "
                f"{brief(missing)}, and has {brief(table.names)}.",
                column=missing[0],
                fix=Message(
                    "Give all tables the same columns, or pass ", Option("ignore", missing), "."
                ),
            )
    read = [table.read(names) for table in tables]
    return {name: [columns[name] for columns in read] for name in names}


def refuse_two_spellings(columns: Mapping[str, Sequence[Column]]) -> None:
    """Refuse keys of records, such as `rate` and `Rate`, that are one column in two spellings."""
    by_key: dict[str, tuple[str, int]] = {}
    by_absent_rows: dict[int, list[str]] = {}
    for name, parts in columns.items():
        if len(name) == 1:  # C and c differ on purpose.
            continue
        masks = [np.zeros(len(part), bool) if part.mask is None else part.mask for part in parts]
        absent = np.concatenate(masks)
        rows = bitset(~absent)
        other, other_rows = by_key.setdefault(name_key(name), (name, rows))
        if other != name and not rows & other_rows:
            raise _two_spellings(other, name)
        # A key that one row has in place of all the others' is a slip, if it looks like one.
        is_lopsided = len(absent) > 2 and rows.bit_count() in (1, len(absent) - 1)
        if is_lopsided and (slip := misspelling_of(name, by_absent_rows.get(rows, ()))):
            raise _two_spellings(slip, name)
        by_absent_rows.setdefault(bitset(absent), []).append(name)


def _two_spellings(first: str, second: str) -> DomainError:
    return DomainError(
        f"Some rows have the key {first!r} and others {second!r}, which look like one column.",
        column=second,
        fix=Message("Spell it one way, or declare both in ", Option("overrides"), "."),
    )
