"""Load a text file, and count its lines as an editor does."""

import codecs
from pathlib import Path

import numpy as np

from graphdist._runtime.wording import Message, Option
from graphdist.files.errors import TableFileError


def load_utf8(path: Path, encoding: str | None) -> bytes:
    """Return the file's text as UTF-8 without a byte-order mark, which is what Arrow parses."""
    data = path.read_bytes()
    try:
        text = data.decode(encoding or "utf-8")
    except LookupError:
        raise TableFileError(f"{encoding!r} is not a known text encoding.") from None
    except UnicodeDecodeError as error:
        line = count_lines(error.object[: error.start] + b"?")
        byte = error.object[error.start]
        raise TableFileError(
            f"line {line}: the byte 0x{byte:02x} is not {encoding or 'UTF-8'} text.",
            line=line,
            fix=Message(
                "Save the file as UTF-8, or name its encoding, as in ",
                Option("encoding", "cp1252"),
                " or 'utf-16'.",
            ),
        ) from None
    if encoding is not None:
        data = text.encode()
    nul = data.find(b"\0")
    if nul >= 0:
        line = count_lines(data[: nul + 1])
        raise TableFileError(
            f"line {line} holds a NUL character.",
            line=line,
            fix=Message(
                "Remove it or, if the file is not UTF-8, name its encoding, as in ",
                Option("encoding", "utf-16-le"),
                ".",
            ),
        )
    return data.removeprefix(codecs.BOM_UTF8)


def count_lines(data: bytes) -> int:
    """Count lines that end in LF, CRLF or CR, and a last one that may end in nothing."""
    ends = _count_byte(data, b"\n")
    if b"\r" in data:
        ends += _count_byte(data, b"\r") - data.count(b"\r\n")
    is_ended = data[-1:] in (b"", b"\n", b"\r")
    return ends if is_ended else ends + 1


def _count_byte(data: bytes, byte: bytes) -> int:
    """Count one byte, several times quicker than `bytes.count` does."""
    values = np.frombuffer(data, np.uint8)
    step = 2**18  # Each comparison's result then stays in the cache.
    blocks = (values[start : start + step] for start in range(0, len(values), step))
    return sum(int(np.count_nonzero(block == ord(byte))) for block in blocks)
