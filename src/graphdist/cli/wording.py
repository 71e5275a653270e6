"""Reword the library's messages for someone who has files and options, not rows and arguments."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_OPTIONS = {
    r"infer_domain\(\.\.\., ignore=\[(.{1,200}?)\]\)": r"--ignore \1",
    r"ignore=\[(.{1,200}?)\] to infer_domain": r"--ignore \1",
    r"(?:as [\w ]{,30} )?in (?:infer_domain's )?overrides": "in a domain file or by --categorical",
    r"Domain\.check": "`graphdist check`",
    r"Domain\(\.\.\., imputed=True\)": '"imputed": true in the domain file',
    r"Domain\(\.\.\., strict=False\)": '"strict": false in the domain file',
    r"with optional=True": 'with "optional": true',
    r" pandas reads the level .*?keep_default_na=False\.": "",
}


def with_options(message: object) -> str:
    """Return the message with each Python argument replaced by what the command takes."""
    text = str(message)
    for argument, option in _OPTIONS.items():
        text = re.sub(argument, option, text)
    return text


def with_lines(message: object, paths: Sequence[Path], tables: Sequence[pd.DataFrame]) -> str:
    """Return a message of `infer_domain` with each row's position replaced by its file and line."""

    def place(match: re.Match[str]) -> str:
        at = int(match[2] or 1) - 1
        index = tables[at].index
        return f"holds numbers, but {index.name} {index[int(match[1])]} of {paths[at]}"

    return re.sub(r"holds numbers, but row (\d+)(?: of table (\d+))?", place, str(message))
