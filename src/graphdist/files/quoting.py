"""Where the records of a CSV file start and end, which Arrow does not tell, and faults in quotes.

Nothing here reads a cell. Arrow counts no lines, and lets a stray quote swallow rows.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from graphdist._runtime.wording import brief
from graphdist.files.errors import TableFileError

_QUOTED = rb'"[^"]*(?:""[^"]*)*"(?!")'
_QUOTED_ON_ONE_LINE = rb'"[^"\r\n]*(?:""[^"\r\n]*)*"(?!")'


class Record(NamedTuple):
    """One row's text without its line end, its first line, and the offset of the next row."""

    line: int
    text: bytes
    end: int


class Quoting:
    """The quotes of a file with one separator."""

    def __init__(self, separator: str) -> None:
        self.separator = separator.encode()
        mark = re.escape(self.separator)
        self._field_start = rb"(?<![^%b\r\n])" % mark
        rest = rb"[^%b\r\n]*" % mark
        # Text may follow a quote that closes on its own line, as in: "Jaws" again.
        field = b"|".join(
            [
                rb'(?!")' + rest,
                _QUOTED_ON_ONE_LINE + rest,
                rb"(?!%b)%b" % (_QUOTED_ON_ONE_LINE, _QUOTED),
            ]
        )
        self._record = re.compile(
            rb"((?:%b)(?:%b(?:%b))*) *(?:\r\n|\r|\n|\Z)" % (field, mark, field)
        )
        self._quoted_field = re.compile(self._field_start + _QUOTED)

    def without_padding(self, data: bytes) -> bytes:
        """Remove the spaces that would hide an opening quote, or count as separators."""
        # One byte is found many times quicker than three.
        is_padded = b" " in data and b'"' in data and self.separator + b' "' in data
        if self.separator != b" " and not is_padded:
            return data
        # A quoted field is matched whole and put back, so that its own spaces stay.
        return re.sub(self._field_start + rb"(?: *(%b)| +)" % _QUOTED, rb"\1", data)

    def records(self, data: bytes, line: int, start: int = 0) -> Iterator[Record]:
        """Yield the records that have more than spaces and separators. `start` is on `line`."""
        while start < len(data):
            found = self._record.match(data, start)
            if found is None:
                raise _unclosed(data, start, line)
            text = found[1]
            start = found.end()
            if text.strip(b" \t" + self.separator):
                yield Record(line, text, start)
            line += max(len(text.splitlines()), 1)

    def is_closed(self, line: bytes) -> bool:
        """Say whether a line closes each quote that it opens."""
        return self._record.fullmatch(line) is not None

    def bare_fields(self, record: Record) -> list[bytes]:
        """Return the record's fields, with a lone quote in place of each quoted text."""
        return self._quoted_field.sub(b'"', record.text).split(self.separator)

    def joined_rows(self, record: Record, width: int) -> str | None:
        """Return a quoted text that spans lines which would each be a whole row, if there is one.

        Two ditto marks make one, and so do stray quotes in a TSV file.
        """
        lines = record.text.splitlines()
        if len(lines) < 2 or any(line.count(self.separator) != width - 1 for line in lines):
            return None
        edges = (self.separator, b"\r", b"\n")
        for field in self._quoted_field.findall(record.text):
            text = field[1:-1]
            if len(field.splitlines()) > 1:
                between_dittos = text.startswith(edges) and text.endswith(edges)
                if between_dittos or (self.separator == b"\t" and b"\t" in text):
                    return str(text.replace(b'""', b'"').decode())
        return None


def _unclosed(data: bytes, start: int, line: int) -> TableFileError:
    text = data[start : start + 1000].splitlines()[0]
    shown = text.decode(errors="ignore")
    return TableFileError(
        f"line {line}, {brief(shown)}, is not valid CSV: it opens a quote that no field closes.",
        line=line,
        value=shown,
        fix='Close each quote just before the separator, write a quote inside a field as "", and '
        "write the value in place of a ditto mark.",
    )
