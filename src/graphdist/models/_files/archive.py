"""Write and read the archive: ``model.json``, and ``arrays/0``, ``arrays/1`` and so on.

Nothing is compressed, so a file cannot unpack to more than its size. Zip's checksums tell damage.
"""

import json
import os
import zipfile
from typing import IO, Any

import numpy as np

from graphdist._runtime.storage import ARCHIVE_START, FilePath, atomic_write, stated_kind
from graphdist._runtime.wording import brief
from graphdist.domain import Domain
from graphdist.models._files.cells import ModelFileError
from graphdist.models._files.values import Reader, Storable, Writer, order_of

VERSION = 1
_FORMAT = "graphdist.model"
_DOCUMENT = "model.json"
# All that reading arbitrary bytes, or a document of the wrong shape, can raise.
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
)


def write_model(path: FilePath, model: Storable) -> None:
    """Write a model, and leave an earlier file as it is if that fails."""
    writer = Writer()
    body = writer.write(model)
    domains = [domain.to_dict() for domain in writer.domains]
    document = {"format": _FORMAT, "version": VERSION, "domains": domains, "model": body}
    with atomic_write(path, "wb") as file, zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo has no date, so the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
        for position, array in enumerate(writer.arrays):
            content = array.ravel(order_of(array)).view(np.uint8)
            archive.writestr(zipfile.ZipInfo(f"arrays/{position}"), content.data)


def read_model(path: FilePath) -> Any:
    """Return what `write_model` wrote."""
    with open(path, "rb") as file:
        try:
            return _read(file)
        except ModelFileError as error:
            raise ModelFileError(f"{os.fspath(path)}: ", error.cause, fix=error.fix) from None
        except _DAMAGE as error:
            raise ModelFileError(
                f"{os.fspath(path)}: the model file is cut short or damaged ({error!s:.200}).",
                fix="Copy it again, or fit and save the model again.",
            ) from error


def _read(file: IO[bytes]) -> Any:
    start = file.read(256)
    if not start.startswith(ARCHIVE_START):
        raise _no_model(start)
    with zipfile.ZipFile(file) as archive:
        if _DOCUMENT not in archive.namelist():
            raise _no_model(start)
        document = json.loads(_member(archive, _DOCUMENT))
        if not isinstance(document, dict) or document.get("format") != _FORMAT:
            raise _no_model(start)
        if document["version"] > VERSION:
            raise ModelFileError(
                f"the file has version {brief(document['version'])}, which is newer than the "
                f"version {VERSION} that this graphdist reads.",
                fix="Upgrade graphdist.",
            )
        domains = [Domain.from_dict(data) for data in document["domains"]]
        reader = Reader(domains, lambda position: _member(archive, f"arrays/{position}"))
        return reader.read(document["model"])


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed")
    return archive.read(name)


def _no_model(start: bytes) -> ModelFileError:
    kind = stated_kind(start)
    if kind in ("domain", "distance"):
        return ModelFileError(
            f"this is the file of a {kind}, not of a model: it has no rows to predict from.",
            fix=f"Read it with {kind.title()}.load, or save the fitted model itself.",
        )
    if not start:
        return ModelFileError("the file is empty.")
    return ModelFileError("this is not a model file that graphdist saved.")
