"""Parameter values as files hold them: plain JSON data, in which `"$name"` refers to a diagram's parameter."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import PurePath
from typing import Any, Protocol, runtime_checkable

import numpy as np
from pydantic import BaseModel, ValidationError

from loopwright.errors import DiagramError, suggest


@runtime_checkable
class _Nested(Protocol):
    def to_data(self) -> dict[str, Any]: ...
    def references(self) -> set[str]: ...
    def bind(self, parameters: Mapping[str, Any]) -> Any: ...


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("$")


def references(value: Any) -> Iterator[str]:
    """The names of the parameters that a value refers to."""
    if is_reference(value):
        yield value[1:]
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, float | int):
                yield from references(item)
    elif isinstance(value, BaseModel) and isinstance(value, _Nested):
        yield from value.references()


def bound(value: Any, parameters: Mapping[str, Any]) -> Any:
    """A value with its references replaced."""
    if is_reference(value):
        if value[1:] not in parameters:
            raise DiagramError(f"there is no parameter '{value[1:60]}'. {suggest(value[1:], parameters)}")
        return parameters[value[1:]]
    if isinstance(value, dict):
        return {key: bound(item, parameters) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [bound(item, parameters) for item in value]
    return value.bind(parameters) if isinstance(value, BaseModel) and isinstance(value, _Nested) else value


def plain(value: Any) -> Any:
    """A value as strict JSON can hold it."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(float(value))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind == "f" and np.isfinite(value).all() else plain(value.tolist())
    if isinstance(value, Fraction):
        return float(value) if Fraction(f"{float(value):.11e}") == value else str(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, PurePath):
        return value.as_posix()
    if isinstance(value, BaseModel):
        return value.to_data() if isinstance(value, _Nested) else value.model_dump(mode="json", by_alias=True)
    raise DiagramError(
        f"a file cannot hold {value!r:.60}. Write Python code as an Equations block or as a subclass of Block."
    )


def explain(error: ValidationError, names: Mapping[str, Any]) -> list[str]:
    """Pydantic's findings, one sentence each."""
    problems = []
    for finding in error.errors(include_url=False):
        place = ".".join(str(part) for part in finding["loc"] if "[" not in str(part))
        reason = finding["msg"].removeprefix("Value error, ").rstrip(".")
        if finding["type"] == "extra_forbidden":
            hint = f" {suggest(place, names)}" if len(finding["loc"]) == 1 else ""
            problems.append(f"there is no parameter '{place:.60}'.{hint}")
        elif finding["type"] == "missing":
            problems.append(f"the parameter '{place}' is missing.")
        else:
            problems.append(f"'{place:.60}' is {finding['input']!r:.60}: {reason}." if place else f"{reason}.")
    return problems
