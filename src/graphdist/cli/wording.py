"""Explain the library's messages to someone who has files and options, not rows and arguments."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from graphdist._runtime.errors import Problem
from graphdist._runtime.wording import Row, Wording

if TYPE_CHECKING:
    import pandas as pd

# Keyed by public names, which outlast the sentences around them.
_COUNTERPARTS = {
    "ignore=": "ignore is --ignore COLUMN",
    "overrides": "overrides are --categorical COLUMN and --ordinal COLUMN=FIRST,...,LAST",
    "Domain.check": "Domain.check is `graphdist check`",
    "imputed=True": 'imputed=True is "imputed": true in the domain file',
    "strict=False": 'strict=False is "strict": false in the domain file',
    "optional=True": 'optional=True is "optional": true in the domain file',
}


def with_options(message: object) -> str:
    """Return the message, and what the command takes for each Python name in it."""
    text = str(message)
    notes = [
        note
        for name, note in _COUNTERPARTS.items()
        if name in text and f"--{name.rstrip('=')}" not in text
    ]
    return f"{text}\nOn the command line, {'; '.join(notes)}." if notes else text


def with_lines(error: Problem, paths: Sequence[Path], tables: Sequence[pd.DataFrame]) -> str:
    """Return the message of an error of `infer_domain`, with a file and a line for each row."""

    class Lines(Wording):
        def row(self, row: Row) -> str:
            table = row.table or 0
            index = tables[table].index
            return f"{index.name} {index[row.position]} of {paths[table]}"

    return error.worded(Lines())
