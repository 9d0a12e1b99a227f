"""The source that plays back samples, given directly or in a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from loopwright.blocks import recordings
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.lookup import Interpolation, locate
from loopwright.blocks.ports import Output
from loopwright.blocks.types import Array, Vector, as_array
from loopwright.blocks.values import is_reference
from loopwright.files import FilePath

Column = str | NonNegativeInt

_diagram_folder: ContextVar[Path | None] = ContextVar("diagram folder", default=None)


@contextmanager
def beside(diagram_file: FilePath) -> Iterator[None]:
    """While a diagram is loaded or saved, makes the paths of data files relative to it."""
    token = _diagram_folder.set(Path(os.path.realpath(diagram_file)).parent)
    try:
        yield
    finally:
        _diagram_folder.reset(token)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and not is_reference(value) and "\0" not in str(value)


def _anchored(parameters: Values) -> Values:
    """The parameters with an absolute path, which later changes of the working directory cannot affect."""
    file, folder = parameters.get("file"), parameters.get("folder") or "."
    if not _is_path(folder):
        return parameters
    start = (_diagram_folder.get() or Path()) / folder
    if is_reference(file):
        return parameters | {"folder": os.path.realpath(start)}
    if not _is_path(file):
        return parameters
    path = start / parameters["file"]
    others = {name: value for name, value in parameters.items() if name != "folder"}
    return others | {"file": os.path.join(os.path.realpath(path.parent), path.name)}


def _from_diagram(path: str) -> str:
    start = _diagram_folder.get()
    if start is None or start.anchor != Path(path).anchor:
        return path
    relative = Path(os.path.relpath(path, start)).as_posix()
    return f"./{relative}" if is_reference(relative) else relative


class Samples(Block):
    """Plays back values at given times, from arrays or from a CSV, NPZ or MAT file.

    y = interpolate(times, values, t)

    A time that is given twice makes a jump. Before the first time and after the last, y is the nearest value, where
    Simulink's From Workspace extrapolates. A file is read when the block is made, and a saved diagram holds its path.
    """

    times: Vector | None = Field(None, description="The time of each sample, never falling.")
    values: Array | None = Field(None, description="The samples, of any shape, with time first.")
    interpolation: Interpolation = Field("linear", description="Straight lines between samples, or the last value.")
    file: str | None = Field(None, description="A file to take the times and values from, relative to the diagram's.")
    time: Column | None = Field(
        None, description='The name or position of the times in the file. By default "time", "t", or else the first.'
    )
    columns: Column | Annotated[list[Column], Field(min_length=1)] | None = Field(
        None, description="The name or position of the values in the file, or a list of them. By default all others."
    )
    decimal: Literal[".", ","] | None = Field(None, description="A text file's decimal mark, if it could be either.")
    encoding: Literal["utf-8", "utf-16", "cp1252"] = Field("utf-8", description="A text file's encoding.")
    folder: str | None = Field(None, description="Where a relative `file` starts, if not in the diagram's folder.")

    y = Output()

    def __init__(self, /, **parameters: Any) -> None:
        super().__init__(**_anchored(parameters))
        if self.file is None or self.references():
            return
        wanted = recordings.Wanted(self.time, self.columns)
        try:
            times, values = recordings.read(Path(self.file), wanted, self.decimal, self.encoding)
        except (OSError, ValueError) as error:
            reason = str(getattr(error, "strerror", None) or error).rstrip(".")
            raise self._refusal([f"'{self.file}': {reason}{'' if reason.endswith('?') else '.'}"]) from None
        # These do not count as given, so a saved diagram holds the path and not the data.
        vars(self).update(times=as_array(times), values=as_array(values))

    def requirements(self) -> Values:
        given = {name for name, value in self.given().items() if value is not None}
        if "file" in given:
            return {"give either 'file', or 'times' and 'values', not both": given.isdisjoint({"times", "values"})}
        if self.times is None or self.values is None:
            return {"give 'times' and 'values', or a 'file'": False}
        count, shape = len(self.times), np.shape(self.values)
        return {
            "'time' and 'columns' choose from a file, and there is no 'file'": given.isdisjoint({"time", "columns"}),
            f"there are {count} times, but 'values' has shape {shape}. Put time first": shape[:1] == (count,),
            "'times' must never fall": count == 1 or np.diff(self.times) >= 0,
        }

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": locate(t, self.times, self.interpolation).read(self.values)}

    def to_data(self) -> Values:
        data = super().to_data()
        data |= {name: _from_diagram(data[name]) for name in ("file", "folder") if _is_path(data.get(name))}
        return {name: value for name, value in data.items() if (name, value) != ("folder", ".")}

    def caption(self) -> str:
        return Path(self.file).name if self.file else "Samples"
