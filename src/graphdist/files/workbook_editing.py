"""Add cells to a sheet of an xlsx workbook, and leave all else as it is, to the byte.

A library that loads and saves the whole workbook would lose what it does not know, such as shapes,
and the results of all formulas, which only a spreadsheet can compute again. So this edits the XML
of the one sheet, and copies the other parts of the archive.
"""

import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from graphdist.files.carried import DOMAIN_SHEET
from graphdist.files.uncomputed import sheet_path
from graphdist.files.workbook_writing import Cell, check_size

_BOOK, _BOOK_LINKS, _TYPES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "[Content_Types].xml"
_SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
#: What XML cannot hold, and text that would pass for the escape of such a character.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

Element = Any


class _Parts(dict[str, Element]):
    """The parts of an archive that have been parsed, and will be written anew."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive

    def read(self, name: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
        return etree.fromstring(self.archive.read(name), parser)

    def __missing__(self, name: str) -> Element:
        self[name] = self.read(name)
        return self[name]

    def save(self, file: IO[bytes]) -> None:
        with ZipFile(file, "w", ZIP_DEFLATED) as copy:
            for name in dict.fromkeys([*self.archive.namelist(), *self]):
                if name in self:
                    options = {"xml_declaration": True, "encoding": "UTF-8", "standalone": True}
                    copy.writestr(name, etree.tostring(self[name], **options))
                else:
                    copy.writestr(name, self.archive.read(name))


def extend_workbook(
    path: Path,
    sheet_name: str,
    header_line: int,
    last_line: int,
    names: Mapping[int, str],
    rows: Sequence[Mapping[int, Cell]],
    carried: Sequence[str],
    file: IO[bytes],
) -> None:
    """Write a workbook again with more names in its header, and more rows below its table.

    Names and cells are by column, from 0. The `carried` lines, if any, replace the hidden sheet's.
    """
    with ZipFile(path) as archive:
        parts = _Parts(archive)
        part = sheet_path(archive, parts.read(_BOOK), sheet_name)
        sheet = _Sheet(parts[part])
        header_style = sheet.style(header_line, min(names, default=0) - 1)
        for column, name in names.items():
            sheet.put(header_line, column, name, header_style)
            sheet.widen(column, len(name) + 3)

        # A result's formula may have been filled down for runs to come, and then it stays.
        filled = {column for row in rows for column, cell in row.items() if cell is not None}
        first = 1 + max(last_line, sheet.last_used(filled))
        last = first + len(rows) - 1
        check_size(last - 1, max(names, default=0) + 1)
        models = sheet.cells(last_line) if last_line > header_line else {}
        for line, row in enumerate(rows, first):
            for column in sorted({*row, *models}):
                style = sheet.style(last_line, column) if column in models else None
                sheet.put(line, column, row.get(column), style)
        sheet.drop_extent()
        _extend_ranges(parts, part, _Growth(header_line, last_line, last, names))
        if carried:
            _carry(parts, carried)
        parts.save(file)


def _child(parent: Element, name: str, /, **attributes: str) -> Element:
    """Return a new element in its parent's namespace, which is not yet among its children."""
    return parent.makeelement(etree.QName(etree.QName(parent).namespace, name), attributes)


def _corners(reference: str) -> tuple[int, int, int, int]:
    """Return the top line, left column, bottom line and right column of a range such as A1:C9."""
    first, _, last = reference.partition(":")
    (top, left), (bottom, right) = xl_cell_to_rowcol(first), xl_cell_to_rowcol(last or first)
    return top + 1, left, bottom + 1, right


class _Sheet:
    """The XML of one sheet. Lines count from 1, and columns from 0."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self.data = root.find("{*}sheetData")
        self.rows: dict[int, Element] = {}
        self._cells: dict[int, dict[int, Element]] = {}
        line = 0
        for row in self.data.iterfind("{*}row"):
            line = int(row.get("r", line + 1))  # A writer may leave out what follows from order.
            row.set("r", str(line))
            self.rows[line] = row

    def cells(self, line: int) -> dict[int, Element]:
        """Return the cells that a row has, by column."""
        if line not in self._cells:
            found = self._cells[line] = {}
            column = -1
            for cell in self.rows[line].iterfind("{*}c") if line in self.rows else ():
                column = xl_cell_to_rowcol(cell.get("r"))[1] if cell.get("r") else column + 1
                cell.set("r", f"{xl_col_to_name(column)}{line}")
                found[column] = cell
        return self._cells[line]

    def style(self, line: int, column: int) -> str | None:
        cell = self.cells(line).get(column)
        return None if cell is None else str(cell.get("s", "0"))

    def last_used(self, columns: set[int]) -> int:
        """Return the last line with a value, a formula or a merged cell in some columns."""
        last = 0
        for merged in self.root.iterfind("{*}mergeCells/{*}mergeCell"):
            _, left, bottom, right = _corners(merged.get("ref"))
            if any(left <= column <= right for column in columns):
                last = max(last, bottom)
        for line in sorted(self.rows, reverse=True):
            if any(len(cell) for column, cell in self.cells(line).items() if column in columns):
                return max(last, line)
        return last

    def put(self, line: int, column: int, value: Cell, style: str | None) -> None:
        """Fill an empty cell. One that is there already keeps its own style."""
        cells = self.cells(line)
        if line not in self.rows:
            _insert(self.data, self.rows, line, _child(self.data, "row", r=str(line)))
        row = self.rows[line]
        row.attrib.pop("spans", None)
        if column not in cells:
            _insert(row, cells, column, _child(row, "c", r=f"{xl_col_to_name(column)}{line}"))
            if style is not None:
                cells[column].set("s", style)
        if value is not None:
            _fill(cells[column], value)

    def widen(self, column: int, width: int) -> None:
        """Set the width of a column, if it lies beyond all that have one."""
        columns = self.root.find("{*}cols")
        if columns is None:
            columns = _child(self.root, "cols")
            self.data.addprevious(columns)
        if all(int(each.get("max")) <= column for each in columns.iterfind("{*}col")):
            place = str(column + 1)
            columns.append(
                _child(columns, "col", min=place, max=place, width=str(width), customWidth="1")
            )

    def drop_extent(self) -> None:
        """Remove the optional note of the cells in use, at which some readers would stop."""
        for extent in self.root.findall("{*}dimension"):
            self.root.remove(extent)


def _insert(parent: Element, siblings: dict[int, Element], place: int, child: Element) -> None:
    before = place - 1
    if before not in siblings:
        before = max((other for other in siblings if other < place), default=-1)
    if before in siblings:
        siblings[before].addnext(child)
    else:
        parent.insert(0, child)
    siblings[place] = child


def _fill(cell: Element, value: str | float | bool) -> None:
    cell[:] = [_child(cell, "is" if isinstance(value, str) else "v")]
    if isinstance(value, str):
        cell.set("t", "inlineStr")
        text = _child(cell, "t")
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        text.text = _escaped(value)
        cell[0].append(text)
    else:
        cell.set("t", "b" if isinstance(value, bool) else "n")
        cell[0].text = repr(value + 0)  # Adding 0 turns True into 1.


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


class _Growth(NamedTuple):
    """How a table has grown: from one last line to another, and by some names, by column."""

    header_line: int
    old: int
    new: int
    names: Mapping[int, str]

    def extended(self, reference: str, *, widens: bool = True) -> str:
        """Return a range with the new cells, if it spans the table's rows."""
        top, left, bottom, right = _corners(reference)
        if top != self.header_line or bottom < self.old:
            return reference
        if widens and right + 1 == min(self.names, default=0):
            right = max(self.names)
        return f"{xl_col_to_name(left)}{top}:{xl_col_to_name(right)}{max(bottom, self.new)}"


def _extend_ranges(parts: _Parts, part: str, growth: _Growth) -> None:
    """Take the new cells into filters and formatted tables, or sorting would tear rows apart."""
    for ranged in parts[part].iterfind("{*}autoFilter[@ref]"):
        if re.search(r"[A-Z]\$?\d", ranged.get("ref")):  # Not whole columns, such as A:D.
            ranged.set("ref", growth.extended(ranged.get("ref")))
    folder, name = posixpath.split(part)
    links = f"{folder}/_rels/{name}.rels"
    for link in parts.read(links) if links in parts.archive.namelist() else ():
        if link.get("Type", "").endswith("/table"):
            target = posixpath.normpath(posixpath.join("/", folder, link.get("Target"))).lstrip("/")
            table = parts.read(target)
            if table.get("totalsRowCount", "0") == "0" and _extend_table(table, growth):
                parts[target] = table


def _extend_table(table: Element, growth: _Growth) -> bool:
    """Extend a formatted table, and say whether it has changed."""
    columns = table.find("{*}tableColumns")
    added = [_escaped(name).replace("\n", "_x000a_") for name in growth.names.values()]
    # Excel refuses a table in which two names differ only in case.
    folded = [name.lower() for name in (*(column.get("name") for column in columns), *added)]
    old = table.get("ref")
    new = growth.extended(old, widens=len(set(folded)) == len(folded))
    if new == old:
        return False
    for ranged in (table, *table.iterfind("{*}autoFilter")):
        ranged.set("ref", new)
    if _corners(new)[3] > _corners(old)[3]:
        first = 1 + max(int(column.get("id")) for column in columns)
        for number, name in enumerate(added, first):
            columns.append(_child(columns, "tableColumn", id=str(number), name=name))
        columns.set("count", str(len(columns)))
    return True


def _carry(parts: _Parts, lines: Sequence[str]) -> None:
    """Put some lines on the hidden sheet, which is added if there is none."""
    book = parts.read(_BOOK)
    if any(sheet.get("name") == DOMAIN_SHEET for sheet in book.iterfind("{*}sheets/{*}sheet")):
        part = sheet_path(parts.archive, book, DOMAIN_SHEET)
    else:
        part = _add_hidden_sheet(parts)
    namespace = etree.QName(book).namespace
    parts[part] = etree.Element(etree.QName(namespace, "worksheet"), nsmap={None: namespace})
    parts[part].append(_child(parts[part], "sheetData"))
    sheet = _Sheet(parts[part])
    for line, text in enumerate(lines, 1):
        sheet.put(line, 0, text, None)


def _add_hidden_sheet(parts: _Parts) -> str:
    sheets, links, types = parts[_BOOK].find("{*}sheets"), parts[_BOOK_LINKS], parts[_TYPES]
    number = 1 + max(int(sheet.get("sheetId")) for sheet in sheets.iterfind("{*}sheet"))
    link, target = f"graphdist{number}", f"worksheets/graphdist{number}.xml"
    # Strict and ordinary workbooks name links in different namespaces.
    link_key = next(key for key in sheets.find("{*}sheet").attrib if key.endswith("}id"))
    link_type = f"{etree.QName(link_key).namespace}/worksheet"
    entry = {"name": DOMAIN_SHEET, "sheetId": str(number), "state": "hidden", link_key: link}
    sheets.append(_child(sheets, "sheet", **entry))
    links.append(_child(links, "Relationship", Id=link, Type=link_type, Target=target))
    types.append(_child(types, "Override", PartName=f"/xl/{target}", ContentType=_SHEET_TYPE))
    return f"xl/{target}"
