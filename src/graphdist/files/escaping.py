"""Keep text that a spreadsheet would run as a formula as text, in a way that can be undone."""

import re
from typing import Any

import pyarrow.compute as pc

# Apostrophes count as part of the start, so that escaping is one-to-one. Some spreadsheets also
# take the full-width signs.
_START = "'*(?: *[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r\n])"
_FORMULA = re.compile(_START)


def escape(text: str) -> str:
    """Put an apostrophe before text that starts like a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape(text: str) -> str:
    """Undo `escape`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def unescape_column(text: Any) -> Any:
    """Undo `escape` in each cell of an Arrow column."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({_START})", r"\1", max_replacements=1)
