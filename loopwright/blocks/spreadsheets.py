"""Tables of numbers in text, as spreadsheets and instruments save them. Faults are ValueErrors that name the row.

A log may have millions of cells. So they are held in arrays, and each column is checked and converted as one text.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loopwright.compiler.graph import Floats

# A comma comes after the delimiters that allow decimal commas, and a space after all that allow spaces within cells.
_DELIMITERS = "\t;,| "
_MOST_ROWS_BEFORE_DATA = 1000

_NUMBER = re.compile(r"[-+]?+(?:[0-9]++(?:[.,][0-9]++)*+\.?+|[.,][0-9]++)(?:[eE][-+]?[0-9]++)?+")
_BEFORE_NO_NUMBER = re.compile(rf"\n(?!{_NUMBER.pattern}\n|\Z)")
_GROUPED = {
    ",": re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?"),
    ".": re.compile(r"[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?"),
}
_OTHER_MARK = {".": ",", ",": "."}
_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]$")


class Row(NamedTuple):
    number: int
    cells: list[str]

    def count_numbers(self) -> int:
        return sum(bool(_NUMBER.fullmatch(cell)) for cell in self.cells)


@dataclass
class Rows:
    """All cells end to end, and for each row its number, the place of its first cell, and how many it has."""

    cells: NDArray[np.object_]
    numbers: NDArray[np.intp]
    starts: NDArray[np.intp]
    widths: NDArray[np.intp]

    def __iter__(self) -> Iterator[Row]:
        for number, start, width in zip(self.numbers.tolist(), self.starts, self.widths, strict=True):
            yield Row(number, self.cells[start : start + width].tolist())

    def where(self, kept: NDArray[np.bool_]) -> Rows:
        return Rows(self.cells, self.numbers[kept], self.starts[kept], self.widths[kept])

    def column(self, position: int) -> NDArray[np.object_]:
        cells = self.cells.take(self.starts + position, mode="clip")
        cells[self.widths <= position] = ""
        return cells


class _Column(NamedTuple):
    """`text` has each cell between two line breaks."""

    heading: str
    row_numbers: NDArray[np.intp]
    text: str

    def find(self, pattern: str | re.Pattern[str]) -> Iterator[_Cell]:
        """The cells in which matches end."""
        return (_Cell(self, match.end()) for match in re.finditer(pattern, self.text))


class _Cell(NamedTuple):
    column: _Column
    offset: int

    def text(self) -> str:
        text = self.column.text
        return text[text.rindex("\n", 0, self.offset) + 1 : text.index("\n", self.offset)]

    def row(self) -> int:
        return int(self.column.row_numbers[self.column.text.count("\n", 1, self.offset)])

    def place(self) -> str:
        return f"row {self.row()}, column '{self.column.heading:.40}'"

    def shown(self) -> str:
        return f"{self.place()} has '{self.text():.40}'"

    def is_grouped_by(self, mark: str) -> bool:
        return bool(_GROUPED[mark].fullmatch(self.text()))


def spellings(heading: str) -> tuple[str, str]:
    """A heading without its case and spacing, and the same without a unit in brackets at its end."""
    folded = re.sub(r"[\s_]+", "", heading.casefold()).lstrip("#")
    return folded, _UNIT.sub("", folded)


@dataclass
class Sheet:
    """The rows of data, and a heading for each column. Without a header, the headings are positions."""

    headings: list[str]
    rows: Rows
    delimiter: str

    @classmethod
    def parse(cls, text: str, expected: Collection[str]) -> Sheet:
        """`expected` has headings that tell the header from a title or a row of units."""
        names = {spellings(name)[0] for name in expected}
        for delimiter in _DELIMITERS:
            opening = list(_split(text, delimiter, _MOST_ROWS_BEFORE_DATA))
            if full := _first_full_row(opening, names):
                header, first = _header_and_start([row for row in opening if row.number < full.number], full, names)
                rows = _split(text, delimiter)
                rows = rows.where((rows.numbers >= first.number) & ~_opens_remark(rows.column(0)))
                return cls(_headings(header, rows), rows, delimiter)
        raise ValueError(
            "it has no data: no row holds a time and a value as plain numbers, with a comma, semicolon or tab between "
            "them. Dates and clock readings are not read"
        )

    def numbers(self, positions: Sequence[int], decimal: str | None) -> list[Floats]:
        """The values in some columns. Without `decimal`, the mark is the one that they use."""
        columns = [self._column(position) for position in positions]
        if fault := _first(columns, _BEFORE_NO_NUMBER):
            cure = f"'{fault.text():.40}' is not a plain number. Correct" if fault.text() else "the cell is empty. Fill"
            raise ValueError(f"{fault.place()}: {cure} it, or delete the row")
        mark = decimal or _decimal_mark(columns, usual="," if self.delimiter == ";" else ".")
        return [_values(column, mark) for column in columns]

    def _column(self, position: int) -> _Column:
        text = "\n".join(["", *self.rows.column(position).tolist(), ""])
        return _Column(self.headings[position], self.rows.numbers, text)


def _first(columns: Iterable[_Column], pattern: str | re.Pattern[str]) -> _Cell | None:
    """The first cell that matches, row by row."""
    return min((cell for column in columns for cell in islice(column.find(pattern), 1)), key=_Cell.row, default=None)


def _decimal_mark(columns: Sequence[_Column], usual: str) -> str:
    other, cure = _OTHER_MARK[usual], 'Set decimal to "." or ","'
    if not (unusual := _first(columns, f"[{other}]")):
        return usual
    if mixed := _first(columns, f"[{usual}]"):
        raise ValueError(f"both points and commas are in use: {mixed.shown()}, and {unusual.shown()}. {cure}")
    if all(cell.is_grouped_by(other) for column in columns for cell in column.find(f"[{other}]")):
        raise ValueError(f"{unusual.shown()}, in which '{other}' may mark decimals or thousands. {cure}")
    return other


def _values(column: _Column, mark: str) -> Floats:
    grouping = _OTHER_MARK[mark]
    # Two searches that each start with one character are faster than one for either.
    grouped, marked_twice = column.find(f"[{grouping}]"), column.find(f"[{mark}][0-9]*+[{mark}]")
    for cell in merge(grouped, marked_twice, key=lambda cell: cell.offset):
        if not cell.is_grouped_by(grouping):
            raise ValueError(f"{cell.place()}: '{cell.text():.40}' is no number with the decimal mark '{mark}'")
    return np.fromstring(column.text.replace(grouping, "").replace(mark, "."), sep="\n")


def _split(text: str, delimiter: str, most: int | None = None) -> Rows:
    """The rows that are not blank, without their empty cells at the end."""
    texts, numbers, ends = _records(text.replace("\N{MINUS SIGN}", "-"), delimiter, most)
    cells = np.fromiter(map(str.strip, texts), object, len(texts))
    # Only a quoted cell can hold a line break, which a column's text needs for itself.
    for at in [at for at, cell in enumerate(cells) if "\n" in cell] if '"' in text else ():
        if delimiter in cells[at] and _NUMBER.match(cells[at].rpartition("\n")[2]):
            raise ValueError(f"row {numbers[ends > at][0]}: a quotation mark above is never closed")
        cells[at] = cells[at].replace("\n", " ")
    starts = ends - np.diff(ends, prepend=0)
    filled_up_to = np.maximum.accumulate(np.arange(1, len(cells) + 1) * cells.astype(bool))
    widths = filled_up_to[ends - 1] - starts
    return Rows(cells, numbers, starts, widths).where(widths > 0)


def _records(text: str, delimiter: str, most: int | None) -> tuple[list[str], NDArray[np.intp], NDArray[np.intp]]:
    """All cells end to end, the number of each row, and where its cells end."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(
        map(str.strip, lines) if delimiter == " " else lines, delimiter=delimiter, skipinitialspace=True
    )
    cells, numbers, ends = [], [], []
    try:
        for record in islice(filter(any, reader), most):
            cells += record
            numbers.append(reader.line_num)
            ends.append(len(cells))
    except csv.Error as error:
        raise ValueError(f"row {reader.line_num}: {error}") from None
    return cells, np.array(numbers, np.intp), np.array(ends, np.intp)


def _opens_remark(first_cells: ArrayLike) -> NDArray[np.bool_]:
    # Without the space it may be a spreadsheet's error value, such as #N/A.
    return np.isin(np.asarray(first_cells, "U2"), ["#", "# "])


def _matches(row: Row, names: set[str]) -> int:
    return sum(not names.isdisjoint(spellings(cell)) for cell in row.cells)


def _first_full_row(rows: list[Row], names: set[str]) -> Row | None:
    """The first row with two numbers, apart from settings such as "Range, 0, 10" above a header."""
    last_header = max((row.number for row in rows if _matches(row, names)), default=0)
    full = (
        row for row in rows if row.count_numbers() >= 2 and not _matches(row, names) and not _opens_remark(row.cells[0])
    )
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


def _headings(header: Row | None, rows: Rows) -> list[str]:
    if header is None:
        return [str(position) for position in range(rows.widths.max())]
    headings = header.cells[1:] if header.cells[0] == "#" and len(header.cells) > rows.widths[0] else header.cells
    if row := next(iter(rows.where(rows.widths > len(headings))), None):
        raise ValueError(
            f"row {row.number} has {len(row.cells)} cells, but the header in row {header.number} has "
            f"{len(headings)}. Name every column, and with decimal commas put semicolons between columns"
        )
    return headings
