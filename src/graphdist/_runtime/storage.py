"""Write files atomically, and read and write graphdist's versioned JSON."""

import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from graphdist._runtime.wording import brief

VERSION = 2
MAX_FILE_BYTES = 64 * 2**20
MAX_JSON_DEPTH = 32
MAX_JSON_BRACKETS = 2_000_000  # An empty list takes 25 times more memory than text.
#: The first bytes of a zip archive, which a model file is.
ARCHIVE_START = b"PK\x03\x04"

FilePath = str | os.PathLike[str]


class JsonLine(str):
    """A value that is JSON already, for `save_json` to write as it is, however often."""

    @classmethod
    def of(cls, value: Any) -> "JsonLine":
        """Return a value as one line of JSON."""
        return cls(_one_line(value))


@contextmanager
def atomic_write(path: FilePath, mode: str = "w") -> Iterator[IO[Any]]:
    """Yield a file that replaces `path` once the block ends without an error.

    Text is UTF-8 with its line ends left alone. An existing file keeps its permissions.
    """
    if mode not in ("w", "wt", "wb"):
        raise ValueError(f"mode must be 'w' or 'wb', got {mode!r}.")
    text: dict[str, Any] = {} if mode == "wb" else {"encoding": "utf-8", "newline": ""}
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device must be written to, not replaced.
        with open(path, mode, **text) as file:
            yield file
        return
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".graphdist-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, mode.replace("w", "x"), **text) as file:
            with suppress(FileNotFoundError):
                os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if error.filename == temporary:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(temporary)


def save_json(path: FilePath, kind: str, body: dict[str, Any]) -> None:
    """Save `body` under a header that gives its format and version."""
    text = _laid_out({"format": f"graphdist.{kind}", "version": VERSION, **body}) + "\n"
    content = text.encode("utf-8", "backslashreplace")
    _check_size(path, content)
    with atomic_write(path, "wb") as file:
        file.write(content)


def load_json(path: FilePath, kind: str) -> dict[str, Any]:
    """Return the body of a file that `save_json`, or a person, wrote."""
    with open(path, "rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if content.startswith(ARCHIVE_START) and stated_kind(content) == "model":
        raise ValueError(
            f"{path}: this is the file of a model, not of a {kind}. "
            "Read it with graphdist.models.load."
        )
    _check_size(path, content)
    try:
        body = json.loads(content, object_pairs_hook=_without_duplicate_keys)
        too_deep = _is_too_deep(body)
    except RecursionError:
        too_deep = True
    except ValueError as error:
        raise ValueError(f"{path}: not valid JSON: {error}") from None
    if too_deep:
        raise ValueError(f"{path}: the JSON is nested deeper than the limit, {MAX_JSON_DEPTH}.")

    expected = f"graphdist.{kind}"
    found = body.pop("format", None) if isinstance(body, dict) else None
    if found != expected:
        actual = "it states no format" if found is None else f"its format is {brief(found)}"
        raise ValueError(
            f'{path}: expected a JSON object with "format": "{expected}", but {actual}.'
        )
    version = body.pop("version", None)
    if type(version) is not int or version < 1:
        raise ValueError(f'{path}: expected "version": {VERSION}, got {brief(version)}.')
    if version > VERSION:
        raise ValueError(
            f"{path}: the file has version {version}, which is newer than the version {VERSION} "
            "that this graphdist reads. Upgrade graphdist."
        )
    return dict(body)


def stated_kind(content: bytes) -> str | None:
    """Return the kind, such as "domain", that the start of one of graphdist's files states."""
    found = re.search(rb'"format":\s*"graphdist\.(\w+)"', content[:256])
    return found[1].decode() if found else None


def _check_size(path: FilePath, content: bytes) -> None:
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"{path}: the file is larger than the limit, {MAX_FILE_BYTES >> 20} MiB.")
    if content.count(b"[") + content.count(b"{") > MAX_JSON_BRACKETS:
        raise ValueError(f"{path}: the file has more brackets than the limit, {MAX_JSON_BRACKETS}.")


def _without_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a JSON object's members, as an `object_pairs_hook` that refuses a repeated key."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"duplicate key {key!r:.80} in one object")
        members[key] = value
    return members


def _is_too_deep(body: Any) -> bool:
    layer = [body] if isinstance(body, dict | list) else []
    for _ in range(MAX_JSON_DEPTH):
        layer = [
            child
            for parent in layer
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
    return bool(layer)


def _laid_out(value: Any, indent: str = "") -> str:
    """Return JSON with one variable, or one weight, to a line: easy to edit and to compare."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{_one_line(str(key))}: {_laid_out(item, inner)}" for key, item in value.items()]
        opening, closing = "{}"
    elif isinstance(value, list | tuple) and value:
        lines = [_one_line(item) for item in value]
        opening, closing = "[]"
    else:
        return _one_line(value)
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"


def _one_line(value: Any) -> str:
    if isinstance(value, JsonLine):
        return value
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
