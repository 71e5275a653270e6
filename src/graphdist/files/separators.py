"""Find the character between the fields of a text file, and refuse signs of a wrong one."""

import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import Message, Option, brief
from graphdist.files.errors import TableFileError
from graphdist.files.headers import GridRow
from graphdist.files.numerals import is_numeral
from graphdist.files.raw import NO_SEPARATOR
from graphdist.files.request import Request

_SEPARATORS = ",;\t|"
#: The header that R's write.table gives by default.
_SPACED_NAMES = re.compile(r'"[^"]*"(?: "[^"]*")+')
_ONE_NAME_ABOVE_A_ROW_LABEL = re.compile(r'"[^"]*"\n"1" \S')


def detect_separator(data: bytes, path: Path) -> str:
    """Return the separator that the first lines show, or `NO_SEPARATOR`."""
    sample = _sample(data)
    if path.suffix.lower() == ".tsv" and "\t" in sample:
        return "\t"  # TSV quotes nothing, so a list such as 64,32 would pass for two fields.
    first_line = sample.partition("\n")[0]
    if _SPACED_NAMES.fullmatch(first_line) or _ONE_NAME_ABOVE_A_ROW_LABEL.match(sample):
        return " "

    with needs_extra("files"):
        import clevercsv

    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=list(_SEPARATORS))
    except clevercsv.Error as error:
        raise TableFileError(
            f"no separator can be detected ({error}).",
            fix=Message("Name it, as in ", Option("separator", ","), "."),
        ) from None
    return dialect.delimiter if dialect and dialect.delimiter else NO_SEPARATOR


def _sample(data: bytes) -> str:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    sample = ""
    for count, line in enumerate(islice(lines, 50)):
        # Detection takes time in proportion to the sample, so wide files give it only two lines.
        if count >= 2 and len(sample) > 10_000:
            break
        sample += line.rstrip("\r\n")[:100_000] + "\n"
    return sample


def refuse_split_numbers(head: Sequence[GridRow]) -> None:
    """Refuse one column of numbers with decimal commas, which looks like two without names."""
    split = [row for row in head if len(row.cells) > 1]
    if not split or split[0] == head[0]:
        return
    if all(is_numeral(",".join(row.cells)) for row in head[1:]):
        line, text = split[0].line, ",".join(split[0].cells)
        raise TableFileError(
            f"line {line}, {brief(text)}, has more fields than line {head[0].line} has names.",
            line=line,
            value=text,
            fix=Message("If it is one number, pass ", Option("separator", ";"), "."),
        )


def refuse_unsplit(first: GridRow, head: Sequence[GridRow], request: Request) -> None:
    """Refuse a table of one column whose first row seems to hold several fields."""
    [text] = first.cells
    if request.count_known([text]):
        return
    marks = [mark for mark in _SEPARATORS if mark in text]
    # Names and levels hold spaces too, so those count only above as many words, with a number.
    words = len(text.split())
    below = [row.cells[0].split() for row in head if row.line > first.line]
    is_aligned = {len(row) for row in below} in ({words}, {words + 1})  # One more: R's row labels.
    if words > 1 and is_aligned and any(map(is_numeral, below[0])):
        marks.append(" ")
    if marks:
        raise TableFileError(
            f"line {first.line} reads as one column named {brief(text)}.",
            line=first.line,
            value=text,
            fix=Message(
                "Say what separates the fields, as in ", Option("separator", marks[0]), "."
            ),
        )
