"""Word the library's messages for someone who has files and flags, not rows and arguments."""

from __future__ import annotations

import json
import shlex
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from graphdist._runtime.errors import Problem
from graphdist._runtime.wording import Call, Option, Row, Wording

if TYPE_CHECKING:
    import pandas as pd

_FLAGS = {
    "columns": "--columns",
    "decimal": "--decimal",
    "empty": "--empty",
    "encoding": "--encoding",
    "family": "--family",
    "header": "--header",
    "ignore": "--ignore",
    "min_cluster_size": "--min-cluster-size",
    "min_samples": "--min-samples",
    "n_clusters": "-k",
    "n_neighbors": "-k",
    "na_values": "--na-values",
    "p": "-p",
    "power": "--power",
    "radius": "--radius",
    "separator": "--separator",
    "sheet": "--sheet",
    "theta": "--theta",
    "threads": "--threads",
    "weights": "--weight",
}
#: Arguments that the command takes in another form, whatever their value.
_PHRASES = {
    "overrides": "the option --categorical COLUMN or --ordinal COLUMN=FIRST,...,LAST",
    "normalize": "--normalize or --no-normalize",
    "tune": "--no-tune",
}
_IN_THE_DOMAIN_FILE = ("imputed", "strict", "optional", "unknown", "log", "step", "when")
_COMMANDS = {"Domain.check": "`graphdist check`", "infer_domain": "`graphdist infer`"}


class CommandWording(Wording):
    """Words arguments as flags, or as entries of the domain file."""

    def option(self, option: Option) -> str:
        if option.name in _PHRASES:
            return _PHRASES[option.name]
        if option.name in _IN_THE_DOMAIN_FILE:
            value = f": {json.dumps(option.value)}" if option.has_value else ""
            return f'"{option.name}"{value} in the domain file'
        flag = _FLAGS.get(option.name)
        if flag is None:
            return super().option(option)
        if not option.has_value:
            return flag
        values = option.value if isinstance(option.value, list) else [option.value]
        return " ".join(f"{flag} {_typed(value)}" for value in values)

    def call(self, call: Call) -> str:
        return _COMMANDS.get(call.name, call.name)


def _typed(value: object) -> str:
    """Return a value as it is typed in a shell."""
    if value is None:
        return "none"
    return shlex.quote(str(value).replace("\t", r"\t"))


class TableWording(CommandWording):
    """Also words a row as its line in one of some files. Their tables are indexed by line."""

    def __init__(self, paths: Sequence[Path], tables: Sequence[pd.DataFrame]) -> None:
        self.paths = paths
        self.tables = tables

    def row(self, row: Row) -> str:
        table = row.table or 0
        lines = self.tables[table].index
        return f"{lines.name} {lines[row.position]} of {self.paths[table]}"


class EditorWording(TableWording):
    """Words a row as FILE:LINE, which editors follow, for messages that start with one."""

    def row(self, row: Row) -> str:
        table = row.table or 0
        return f"{self.paths[table]}:{self.tables[table].index[row.position]}"


@contextmanager
def citing_lines(paths: Sequence[Path], tables: Sequence[pd.DataFrame]) -> Iterator[None]:
    """Give the errors and warnings of a block the lines of these tables in place of their rows."""
    wording = TableWording(paths, tables)
    try:
        with warnings.catch_warnings(record=True) as caught:
            yield
    except Problem as error:
        raise ValueError(error.worded(wording)) from None
    for each in caught:
        message = each.message
        text = message.worded(wording) if isinstance(message, Problem) else str(message)
        warnings.warn(text, each.category, stacklevel=1)
