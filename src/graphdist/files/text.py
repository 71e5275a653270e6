"""Load a text file, and count its lines as an editor does."""

from pathlib import Path

import numpy as np

from graphdist.files.errors import TableFileError, option


def load_utf8(path: Path, encoding: str | None) -> bytes:
    """Return the file's text as UTF-8 without a byte-order mark, which is what Arrow parses."""
    try:
        data = path.read_bytes().decode(encoding or "utf-8").removeprefix("\ufeff").encode()
    except LookupError:
        raise TableFileError(f"{encoding!r} is not a known text encoding.") from None
    except UnicodeDecodeError as error:
        line = count_lines(error.object[: error.start] + b"?")
        raise TableFileError(
            f"line {line}: the byte 0x{error.object[error.start]:02x} is not {encoding or 'UTF-8'} "
            "text. Save the file as UTF-8, or name its encoding, as in "
            f"{option('encoding', 'cp1252')} or 'utf-16'."
        ) from None
    if (nul := data.find(b"\0")) >= 0:
        raise TableFileError(
            f"line {count_lines(data[: nul + 1])} holds a NUL character. Remove it or, if the "
            f"file is not UTF-8, name its encoding, as in {option('encoding', 'utf-16-le')}."
        )
    return data


def count_lines(data: bytes) -> int:
    """Count lines that end in LF, CRLF or CR, and a last one that may end in nothing."""
    ends = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))  # Beats bytes.count.
    if b"\r" in data:
        ends += data.count(b"\r") - data.count(b"\r\n")
    return ends + (data[-1:] not in (b"", b"\n", b"\r"))
