"""Times and values from CSV, NPZ and MAT files. Faults are ValueErrors."""

import zipfile
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.io import loadmat, whosmat

from loopwright.blocks.spreadsheets import Sheet, spellings
from loopwright.compiler.graph import Floats
from loopwright.errors import suggest

MAX_TEXT_BYTES = 50_000_000
MAX_ARRAY_BYTES = 400_000_000

_TIME_NAMES = ("time", "t")
_MAT_NUMBERS = ("double", "single", "logical", "int", "uint")

Column = str | int


class Wanted(NamedTuple):
    """The columns to take, by name or position."""

    time: Column | None
    values: Column | list[Column] | None

    def listed(self) -> list[Column]:
        return [] if self.values is None else self.values if isinstance(self.values, list) else [self.values]

    def positions(self, names: Sequence[str]) -> list[int]:
        """The time's position, then those of the values."""
        first = next((i for i, name in enumerate(names) if name), 0)
        usual = next((name for name in _TIME_NAMES if _candidates(name, names)), first)
        time = _position(usual if self.time is None else self.time, names)
        values = [_position(column, names) for column in self.listed()]
        if not (values := values or [i for i, name in enumerate(names) if name and i != time]):
            raise ValueError("it holds times but no values")
        return [time, *values]


def read(path: Path, wanted: Wanted, decimal: str | None, encoding: str) -> tuple[Floats, Floats]:
    """The times, which never fall, and the values with time first."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise ValueError("there is no such file")
    if suffix in (".npz", ".mat"):
        _check_size(path.stat().st_size, MAX_ARRAY_BYTES)
        arrays = _read_arrays(path, wanted)
        names, (times, *columns) = [name for name, _ in arrays], [array for _, array in arrays]
        rows: Sequence[int] = range(1, times.size + 1)
    else:
        _check_size(path.stat().st_size, MAX_TEXT_BYTES)
        expected = [name for name in (wanted.time, *wanted.listed(), *_TIME_NAMES) if isinstance(name, str)]
        sheet = Sheet.parse(_decoded(path.read_bytes(), encoding), expected)
        positions = wanted.positions(sheet.headings)
        names, (times, *columns) = [sheet.headings[i] for i in positions], sheet.numbers(positions, decimal)
        rows = sheet.rows.numbers.tolist()
    _check_series(names, times, columns, rows)
    return times, columns[0] if len(columns) == 1 and not isinstance(wanted.values, list) else np.stack(columns, axis=1)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        cure = "Save it as NPZ, or keep" if limit == MAX_TEXT_BYTES else "Keep"
        raise ValueError(f"it is over the limit of {limit // 10**6} MB. {cure} only the part that is needed")


def _decoded(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        row = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"row {row} is not {encoding} text. Save the file as CSV in UTF-8, or set 'encoding'"
        ) from None


def _candidates(name: str, names: Sequence[str]) -> list[int]:
    """The columns that match exactly, or else apart from case and spacing, or else apart from a unit too."""
    forms = [(each, *spellings(each)) for each in names]
    folded = spellings(name)[0]
    matches = ([i for i, form in enumerate(forms) if form[k] == key] for k, key in enumerate([name, folded, folded]))
    return next((found for found in matches if found), [])


def _position(column: Column, names: Sequence[str]) -> int:
    if isinstance(column, int):
        if column >= len(names):
            raise ValueError(f"there is no column {column}: its {len(names)} columns are counted from 0")
        return column
    found = _candidates(column, names)
    if not found:
        raise ValueError(f"there is no column '{column:.60}'. {suggest(column, [name[:60] for name in names])}")
    if len(found) > 1:
        raise ValueError(f"'{column:.60}' could be any of the columns {found}. Give its position instead")
    return found[0]


def _read_arrays(path: Path, wanted: Wanted) -> list[tuple[str, Floats]]:
    try:
        arrays = _read_npz(path, wanted) if path.suffix.lower() == ".npz" else _read_mat(path, wanted)
    except ValueError, OSError:
        raise
    except NotImplementedError:
        raise ValueError("this version of the format cannot be read. In MATLAB, save it with -v7") from None
    except Exception as error:  # A damaged file makes the readers raise many kinds of exception.
        raise ValueError(f"it is damaged, or not what its suffix says ({error})") from None
    for name, array in arrays:
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
            raise ValueError(f"'{name:.60}' does not hold real numbers. Name the arrays to take in 'columns'")
    return [(name, array.astype(float)) for name, array in arrays]


def _read_npz(path: Path, wanted: Wanted) -> list[tuple[str, Any]]:
    with zipfile.ZipFile(path) as archive:
        _check_size(sum(entry.file_size for entry in archive.infolist()), MAX_ARRAY_BYTES)
    with np.load(path, allow_pickle=False) as arrays:
        return [(arrays.files[i], arrays[arrays.files[i]]) for i in wanted.positions(arrays.files)]


def _read_mat(path: Path, wanted: Wanted) -> list[tuple[str, Any]]:
    listed = [entry for entry in whosmat(path) if entry[2].startswith(_MAT_NUMBERS)]
    if not listed:
        raise ValueError("it holds no numeric arrays. Save the times and values as variables, not in a struct or table")
    chosen = [listed[i] for i in wanted.positions([name for name, _, _ in listed])]
    _check_size(8 * sum(prod(shape) for _, shape, _ in chosen), MAX_ARRAY_BYTES)
    arrays = loadmat(path, variable_names=[name for name, _, _ in chosen])
    # MATLAB has no vectors, only matrices of one row or one column.
    return [
        (name, arrays[name].ravel() if len(shape) == 2 and 1 in shape else arrays[name]) for name, shape, _ in chosen
    ]


def _check_series(names: list[str], times: Floats, columns: list[Floats], rows: Sequence[int]) -> None:
    if times.ndim != 1 or not times.size:
        raise ValueError(f"the times in '{names[0]:.60}' have shape {times.shape}, and must be a vector. Set 'time'")
    needed = (len(times), *columns[0].shape[1:])
    for name, column in zip(names[1:], columns, strict=True):
        if column.shape != needed:
            raise ValueError(
                f"'{name:.60}' has shape {column.shape}, where {needed} is needed, with time first. Set 'columns'"
            )
    for name, column in zip(names, [times, *columns], strict=True):
        if (faults := np.argwhere(~np.isfinite(column))).size:
            raise ValueError(f"row {rows[faults[0, 0]]}, column '{name:.60}': the value is not finite")
    if (falls := np.flatnonzero(np.diff(times) < 0)).size:
        before, after = times[falls[0] : falls[0] + 2]
        raise ValueError(
            f"row {rows[falls[0] + 1]}, column '{names[0]:.60}': time runs backwards, from {before} to {after}. "
            "Sort the rows, or name the right column in 'time'"
        )
