"""Carry a domain in a hidden sheet of a workbook, since a few rows do not show it."""

import json
from pathlib import Path

from graphdist._runtime.errors import DomainError
from graphdist.domain import Domain
from graphdist.files.reading import naming_file
from graphdist.files.workbook import opened_workbook

DOMAIN_SHEET = "graphdist domain"
_NOTE = "The variables of these runs, as JSON, for graphdist suggest. Its --domain replaces them."
_CHARACTERS_PER_CELL = 8_000


def carried_lines(domain: Domain) -> list[str]:
    """Return the cells of the sheet's only column."""
    # A spreadsheet may trim a cell, and only the strings of this JSON have spaces.
    text = json.dumps(domain.to_dict(), separators=(",", ":")).replace(" ", r"\u0020")
    starts = range(0, len(text), _CHARACTERS_PER_CELL)
    return [_NOTE, *(text[start : start + _CHARACTERS_PER_CELL] for start in starts)]


def carried_domain(path: Path) -> Domain | None:
    """Return the domain that a workbook carries, if it does."""
    with naming_file(path), opened_workbook(path) as (_, book):
        if DOMAIN_SHEET not in book.sheet_names:
            return None
        rows = book.get_sheet_by_name(DOMAIN_SHEET, load_merged_cells=False).to_python()
    try:
        return Domain.from_dict(json.loads("".join(str(row[0]) for row in rows[1:])))
    except (ValueError, RecursionError) as error:
        raise DomainError(
            f"{path}: the sheet {DOMAIN_SHEET!r} holds no valid domain ({error}).",
            fix="Name the domain's file with --domain, which mends the sheet.",
        ) from None
