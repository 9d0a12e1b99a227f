"""Runs and sweeps as CSV, NPZ and MAT files, and as pandas tables."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray
lazy from scipy.io import savemat

from loopwright.errors import LoopwrightError
from loopwright.files import FilePath, replacing
from loopwright.solver.names import element_names
from loopwright.solver.optional import require
from loopwright.solver.results import Result
from loopwright.solver.sweeps import Sweep

Arrays = dict[str, NDArray[Any]]

_CELLS_AT_ONCE = 200_000
_LONGEST_MATLAB_NAME = 63


def save(result: Result, path: FilePath) -> None:
    """Write the time `t` and every recorded signal, in the format that the suffix names."""
    _write(_signals(result), path)


def to_pandas(result: Result) -> Any:
    """A DataFrame over the time, with a column for each element of each recorded signal."""
    return require("pandas").DataFrame(by_element(_signals(result))).set_index("t")


def save_table(sweep: Sweep, path: FilePath) -> None:
    """Write a row for each run: its values, whether it finished, each recorded signal's last value, and its failure."""
    _write(_outcomes(sweep), path)


def table(sweep: Sweep) -> Any:
    """What `save_table` writes, as a DataFrame."""
    return require("pandas").DataFrame(by_element(_outcomes(sweep))).rename_axis("run")


def _signals(result: Result) -> Arrays:
    """The top level comes first, so that a spreadsheet opens on the user's own blocks."""
    return {"t": result.t} | {name: result[name] for name in sorted(result.signals, key=lambda name: name.count("/"))}


def _outcomes(sweep: Sweep) -> Arrays:
    given = {name: _plain(column) for name, column in sweep.rows.items()}
    failures = [str(sweep.failures.get(row, "")) for row in range(len(sweep))]
    found = {"ok": sweep.ok} | {name: sweep.final[name] for name in sweep.signals} | {"failure": np.array(failures)}
    # A parameter and a signal can share a name, as a state and its initial value may.
    return given | {f"{name} (final)" if name in given else name: values for name, values in found.items()}


def _plain(column: Any) -> NDArray[Any]:
    """Numbers, or else text: files hold no Python objects."""
    try:
        array = np.asarray(column)
    except ValueError:
        array = np.asarray(None)
    return np.array([str(value) for value in column]) if array.dtype == object else array


def by_element(arrays: Arrays) -> Arrays:
    """A column for each element of each array."""
    return {
        label: values[(slice(None), *index)]
        for name, values in arrays.items()
        for label, index in zip(element_names(name, values.shape[1:]), np.ndindex(values.shape[1:]), strict=True)
    }


def _write(arrays: Arrays, path: FilePath) -> None:
    if (writer := _WRITERS.get(Path(path).suffix.lower())) is None:
        raise LoopwrightError(f"Cannot tell how to save '{path}'. End the name with one of {', '.join(SUFFIXES)}.")
    with replacing(path) as draft:
        writer(arrays, draft)


def _write_csv(arrays: Arrays, path: Path) -> None:
    columns = by_element(arrays)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_as_text, columns))
        for rows in _batches(list(columns.values())):
            writer.writerows(rows)


def _batches(columns: list[NDArray[Any]]) -> Iterator[Iterator[tuple[Any, ...]]]:
    size = max(_CELLS_AT_ONCE // len(columns), 1)
    for start in range(0, len(columns[0]), size):
        parts = (column[start : start + size] for column in columns)
        yield zip(*(map(_as_text, part) if part.dtype.kind == "U" else part.tolist() for part in parts), strict=True)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else str(cell)


def _write_npz(arrays: Arrays, path: Path) -> None:
    # `np.savez` takes its names as keywords, so it could not hold a parameter called "file".
    with ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)


def _write_mat(arrays: Arrays, path: Path) -> None:
    if too_large := [name for name, values in arrays.items() if values.nbytes >= 2**31]:
        raise LoopwrightError(f"'{too_large[0]}' is over the 2 GB that a MAT variable can hold. Save it as .npz.")
    variables: Arrays = {"names": np.empty((len(arrays), 2), dtype=object)}
    for row, (name, values) in enumerate(arrays.items()):
        stem = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"[^A-Za-z0-9]", "_", name))[: _LONGEST_MATLAB_NAME - 6]
        variable = next(free for n in count(1) if (free := stem + f"_{n}" * (n > 1)) not in variables)
        variables["names"][row] = variable, name
        variables[variable] = values.astype(object) if values.dtype.kind == "U" else values
    savemat(path, variables, appendmat=False, oned_as="column")


_WRITERS: dict[str, Callable[[Arrays, Path], None]] = {".csv": _write_csv, ".npz": _write_npz, ".mat": _write_mat}
SUFFIXES = tuple(_WRITERS)
