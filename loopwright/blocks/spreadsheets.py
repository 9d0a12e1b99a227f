"""Tables of numbers in text, as spreadsheets and instruments save them. Faults are ValueErrors that name the row."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from loopwright.compiler.graph import Floats

# A comma comes after the delimiters that allow decimal commas, and a space after all that allow spaces within cells.
_DELIMITERS = "\t;,| "
_MOST_ROWS_BEFORE_DATA = 1000

_NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]+)*\.?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_GROUPED = {
    ",": re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?"),
    ".": re.compile(r"[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?"),
}
_OTHER_MARK = {".": ",", ",": "."}
_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]$")


class Row(NamedTuple):
    number: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def count_numbers(self) -> int:
        return sum(bool(_NUMBER.fullmatch(cell)) for cell in self.cells)


def spellings(heading: str) -> tuple[str, str]:
    """A heading without its case and spacing, and the same without a unit in brackets at its end."""
    folded = re.sub(r"[\s_]+", "", heading.casefold()).lstrip("#")
    return folded, _UNIT.sub("", folded)


@dataclass
class Sheet:
    """The rows of data, and a heading for each column. Without a header, the headings are positions."""

    headings: list[str]
    rows: list[Row]
    delimiter: str

    @classmethod
    def parse(cls, text: str, expected: Collection[str]) -> "Sheet":
        """`expected` has headings that tell the header from a title or a row of units."""
        names = {spellings(name)[0] for name in expected}
        for delimiter in _DELIMITERS:
            opening = list(islice(_rows(text, delimiter), _MOST_ROWS_BEFORE_DATA))
            if full := _first_full_row(opening, names):
                header, first = _header_and_start([row for row in opening if row.number < full.number], full, names)
                rows = [row for row in _rows(text, delimiter) if row.number >= first.number and not _is_remark(row)]
                return cls(_headings(header, rows), rows, delimiter)
        raise ValueError(
            "it has no data: no row holds a time and a value as plain numbers, with a comma, semicolon or tab between "
            "them. Dates and clock readings are not read"
        )

    def numbers(self, columns: Sequence[int], decimal: str | None) -> list[Floats]:
        """The values in some columns. Without `decimal`, the mark is the one that they use."""
        for row in self.rows:
            for column in columns:
                if not _NUMBER.fullmatch(cell := row.cell(column)):
                    fault = f"'{cell:.40}' is not a plain number. Correct it" if cell else "the cell is empty. Fill it"
                    raise ValueError(f"{self._place(row, column)}: {fault}, or delete the row")
        mark = decimal or self._decimal_mark(columns)
        return [np.array([self._number(row, column, mark) for row in self.rows]) for column in columns]

    def _place(self, row: Row, column: int) -> str:
        return f"row {row.number}, column '{self.headings[column]:.40}'"

    def _decimal_mark(self, columns: Sequence[int]) -> str:
        def cells_with(mark: str) -> Iterator[tuple[Row, int]]:
            return ((row, column) for row in self.rows for column in columns if mark in row.cells[column])

        def shown(row: Row, column: int) -> str:
            return f"{self._place(row, column)} has '{row.cells[column]:.40}'"

        usual = "," if self.delimiter == ";" else "."
        other, cure = _OTHER_MARK[usual], 'Set decimal to "." or ","'
        if not (unusual := next(cells_with(other), None)):
            return usual
        if mixed := next(cells_with(usual), None):
            raise ValueError(f"both points and commas are in use: {shown(*mixed)}, and {shown(*unusual)}. {cure}")
        if all(_GROUPED[other].fullmatch(row.cells[column]) for row, column in cells_with(other)):
            raise ValueError(f"{shown(*unusual)}, in which '{other}' may mark decimals or thousands. {cure}")
        return other

    def _number(self, row: Row, column: int, mark: str) -> float:
        cell, grouping = row.cells[column], _OTHER_MARK[mark]
        if cell.count(mark) > 1 or (grouping in cell and not _GROUPED[grouping].fullmatch(cell)):
            raise ValueError(f"{self._place(row, column)}: '{cell:.40}' is no number with the decimal mark '{mark}'")
        return float(cell.replace(grouping, "").replace(mark, "."))


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """The rows that are not blank, without their empty cells at the end."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(
        map(str.strip, lines) if delimiter == " " else lines, delimiter=delimiter, skipinitialspace=True
    )
    try:
        for record in reader:
            cells = [cell.strip().replace("\N{MINUS SIGN}", "-") for cell in record]
            if any("\n" in cell and _NUMBER.match(cell.rpartition("\n")[2]) and delimiter in cell for cell in cells):
                raise csv.Error("a quotation mark above is never closed")
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(reader.line_num, cells)
    except csv.Error as error:
        raise ValueError(f"row {reader.line_num}: {error}") from None


def _is_remark(row: Row) -> bool:
    # Without the space it may be a spreadsheet's error value, such as #N/A.
    return row.cells[0] == "#" or row.cells[0].startswith("# ")


def _matches(row: Row, names: set[str]) -> int:
    return sum(not names.isdisjoint(spellings(cell)) for cell in row.cells)


def _first_full_row(rows: list[Row], names: set[str]) -> Row | None:
    """The first row with two numbers, apart from settings such as "Range, 0, 10" above a header."""
    last_header = max((row.number for row in rows if _matches(row, names)), default=0)
    full = (row for row in rows if row.count_numbers() >= 2 and not _matches(row, names) and not _is_remark(row))
    return next((row for row in full if row.number > last_header or _NUMBER.fullmatch(row.cells[0])), None)


def _header_and_start(above: list[Row], full: Row, names: set[str]) -> tuple[Row | None, Row]:
    """The header, and the first row of data. That may be a faulty one above `full`, the first with two numbers."""
    candidates = [row for row in above if len(row.cells) > 1 and (_matches(row, names) or not row.count_numbers())]
    header = max(candidates, key=lambda row: (_matches(row, names), row.number), default=None)
    if header:
        data = (row for row in above if row.number > header.number and row.count_numbers())
    else:
        data = (row for row in above if _NUMBER.fullmatch(row.cells[0]) or (not row.cells[0] and row.count_numbers()))
    return header, next(data, full)


def _headings(header: Row | None, rows: list[Row]) -> list[str]:
    if header is None:
        return [str(position) for position in range(max(len(row.cells) for row in rows))]
    headings = header.cells[1:] if header.cells[0] == "#" and len(header.cells) > len(rows[0].cells) else header.cells
    for row in rows:
        if len(row.cells) > len(headings):
            raise ValueError(
                f"row {row.number} has {len(row.cells)} cells, but the header in row {header.number} has "
                f"{len(headings)}. Name every column, and with decimal commas put semicolons between columns"
            )
    return headings
