"""Explain the library's messages to someone who has files and options, not rows and arguments."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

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


def with_lines(message: object, paths: Sequence[Path], tables: Sequence[pd.DataFrame]) -> str:
    """Return a message of `infer_domain` with the row's position replaced by its file and line."""

    def place(match: re.Match[str]) -> str:
        at = int(match[2] or 1) - 1
        index = tables[at].index
        return f", but {index.name} {index[int(match[1])]} of {paths[at]} is "

    return re.sub(r", but row (\d+)(?: of table (\d+))? is ", place, str(message), count=1)
