"""Keep text that a spreadsheet would run as a formula as text, in a way that can be undone."""

import re

# Apostrophes count as part of the start, so that escaping is one-to-one.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")  # noqa: RUF001


def escape(text: str) -> str:
    """Put an apostrophe before text that starts like a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape(text: str) -> str:
    """Undo `escape`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
