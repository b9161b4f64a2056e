"""A first pass over a workbook's XML, which keeps nothing of its cells.

openpyxl builds a whole row, or a whole part, before any limit can be applied to it. Its streaming reader
also shows neither merged cells nor which values come from formulas.
"""

import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from shadowcat.errors import Fault, InputError
from shadowcat.io import limits
from shadowcat.io.limits import within

NEVER_OPENED = re.compile(r"xl/(calcChain|pivotCache/|externalLinks/|comments|media/)")
AS_CSV = "; save the table as CSV"


class Address(NamedTuple):
    row: int
    column: str  # its letters


@dataclass
class Sheet:
    """What openpyxl does not show of a sheet. Each formula is the first of its kind."""

    rows: int = 0
    merged: list[str] = field(default_factory=list)  # ranges such as B4:C5
    formula: Address | None = None
    formula_without_result: Address | None = None
    formula_with_zero: Address | None = None  # or with an empty text


class Survey:
    """Refuses a workbook that is past a limit. `sheets` is keyed by the path within the archive."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.sheets: dict[str, Sheet] = {}
        self.calculation: dict[str, str] = {}  # the workbook's calcPr
        self._markup = 0
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            within(limits.MAX_WORKBOOK_BYTES, size, f"bytes in a workbook, unpacked{AS_CSV}", self.name)
            for member in archive.infolist():
                if not NEVER_OPENED.match(member.filename):
                    self._read(archive, member)

    def _read(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
        self._sheet = self.sheets[member.filename] = Sheet()
        self._cells = self._width = self._row = 0
        self._held = -1  # the elements of the open row or shared text; -1 outside them
        self._cell: dict[str, str] = {}
        self._result: list[str] | None = None  # of the open formula
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype
        # A part may be no XML at all. If it should be, openpyxl stops at the same place and says so.
        with archive.open(member) as file, suppress(expat.ExpatError):
            self._parser.ParseFile(file)

    def _refuse_doctype(self, *_: object) -> None:
        raise InputError(Fault("not an .xlsx workbook, since its XML declares a document type", self.name))

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if self._held < 0:
            self._start_outside(tag, attributes)
            return
        self._held += 1
        within(limits.MAX_WORKBOOK_MARKUP, self._held, f"XML elements in a row{AS_CSV}", self.name)
        if tag == "c":
            self._cell, self._width = attributes, self._width + 1
            within(limits.MAX_SHEET_COLUMNS, self._width, "cells in a row of a sheet", self.name)
        elif tag == "f":
            self._result = []
        elif tag in ("v", "t") and self._result is not None:
            self._parser.CharacterDataHandler = self._result.append

    def _start_outside(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "row":
            self._held = self._width = 0
            self._row = int(float(attributes.get("r", self._row + 1)))
            self._sheet.rows += 1
            within(limits.MAX_ROWS, self._sheet.rows, "rows", self.name)
        elif tag == "si":
            self._held, self._width = 0, 1  # a shared text counts as a cell
        else:
            self._markup += 1
            within(
                limits.MAX_WORKBOOK_MARKUP,
                self._markup,
                f"styles, merges and other markup{AS_CSV}",
                self.name,
            )
            if tag == "mergeCell":
                self._sheet.merged.append(attributes["ref"])
            elif tag == "calcPr":
                self.calculation = attributes

    def _end(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        if tag in ("row", "si"):
            self._held, self._cells = -1, self._cells + self._width
            within(limits.MAX_WORKBOOK_CELLS, self._cells, f"cells in a sheet{AS_CSV}", self.name)
        elif self._result is not None and tag == "c":
            self._note_formula("".join(self._result).strip())
            self._result = self._parser.CharacterDataHandler = None

    def _note_formula(self, result: str) -> None:
        sheet = self._sheet
        place = Address(self._row, self._cell.get("r", "").rstrip("0123456789") or str(self._width))
        sheet.formula = sheet.formula or place
        if not result and self._cell.get("t", "n") == "n":
            sheet.formula_without_result = sheet.formula_without_result or place
        elif not result or (re.fullmatch(r"0(\.0*)?", result) and self._cell.get("t") != "s"):
            sheet.formula_with_zero = sheet.formula_with_zero or place
