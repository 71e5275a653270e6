"""Where results go: a file, written whole or not at all, or standard output."""

import argparse
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

from graphdist._runtime.progress import progress_bar
from graphdist._runtime.storage import atomic_write

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
#: The formats that people fill in.
SHEET_SUFFIXES = (".xlsx", ".csv", ".tsv")


def add_option(parser: argparse.ArgumentParser, suffixes: Collection[str], default: str) -> None:
    """Add --output. `default` says what happens without it."""
    parser.add_argument(
        "-o",
        "--output",
        type=lambda text: None if text == "-" else Path(text),
        metavar="FILE",
        help=f"a {' or '.join(suffixes)} file to write (default: {default})",
    )


def validate(
    path: Path | None, suffixes: Collection[str] | None, inputs: Iterable[Path | None]
) -> str:
    """Refuse a bad destination before any work is done, and return the format's name.

    Without `suffixes`, any name will do.
    """
    if path is None:
        return "csv"
    if path.exists() and any(source and path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is an input of this command. Write to another file.")
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Name a file to write.")
    if suffixes is not None and path.suffix.lower() not in suffixes:
        raise ValueError(f"{path}: the output's name must end in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise ValueError(f"{path}: there is no folder {path.parent}.")
    return path.suffix.lower()[1:]


@contextmanager
def opened(path: Path | None) -> Iterator[IO[bytes]]:
    """Yield the binary stream to write the result to."""
    if path is None:
        yield sys.stdout.buffer
    else:
        with atomic_write(path, "wb") as file:
            yield file


def progress(total: int, path: Path | None) -> AbstractContextManager[Callable[[int], object]]:
    """Return a bar that counts rows, shown on a terminal unless the result is printed there."""
    shown = sys.stderr.isatty() and not (path is None and sys.stdout.isatty())
    return progress_bar(total, "row", shown)
