"""Find formulas that a script wrote and no spreadsheet computed. calamine shows only results."""

import posixpath
import re
from xml.etree import ElementTree
from zipfile import ZipFile

from graphdist.files.errors import TableFileError

#: The end of a formula, and the result that is stored after it.
_RESULT = re.compile(rb"(?:</f>|<f [^<>]*/>)(?:<v ?/>|<v>([^<]*)</v>)?</c>")
_REFERENCE = re.compile(rb' r="([A-Z]+([0-9]+))"')


def refuse_uncomputed(archive: ZipFile, sheet: str) -> None:
    """Raise `TableFileError` if a formula on this sheet has no result, or only a placeholder."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    xml = archive.read(sheet_path(archive, book, sheet))
    if b"</f>" not in xml:
        return
    # XlsxWriter stores 0 for each formula, and asks for them all to be computed on opening.
    # A spreadsheet that has done so drops the request when it saves.
    settings = book.find("{*}calcPr")
    is_pending = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")

    for found in _RESULT.finditer(xml):
        result = found[1]
        if result and not (is_pending and result == b"0"):
            continue
        cell = xml[xml.rfind(b"<c ", 0, found.start()) : found.start()]
        if b't="str"' in cell and not is_pending:
            continue  # The result is empty text.
        reference = _REFERENCE.search(cell)
        place = f"cell {reference[1].decode()}" if reference else "a cell"
        raise TableFileError(
            f"{place} holds a formula that was never computed.",
            line=int(reference[2]) if reference else None,
            fix="Open the workbook in a spreadsheet, recalculate it, and save it.",
        )


def sheet_path(archive: ZipFile, book: ElementTree.Element, name: str) -> str:
    """Return where the archive keeps a sheet: the workbook names a link, which names the part."""
    sheets = {sheet.get("name"): sheet for sheet in book.iterfind("{*}sheets/{*}sheet")}
    link = {key.rpartition("}")[2]: value for key, value in sheets[name].items()}["id"]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {each.get("Id"): each.get("Target", "") for each in links}
    return posixpath.normpath(posixpath.join("/xl", targets[link])).lstrip("/")
