"""Parameter values as files hold them: plain JSON data, in which `"$name"` refers to a diagram's parameter."""

import math
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import PurePath
from typing import Any, Protocol, runtime_checkable

import numpy as np
from pydantic import BaseModel, ValidationError

from loopwright.errors import DiagramError, suggest

MAX_EXPANSION = 1_000_000
_MAX_EXPANSION_DEPTH = 30
_INERT = (float, int, np.ndarray, type(None))
"""What is common and cannot hold a reference."""
_TYPE_TAG = re.compile(r"(constrained-)?(int|float|str|bool)|.*\[.*")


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
            if not isinstance(item, _INERT):
                yield from references(item)
    elif isinstance(value, BaseModel) and isinstance(value, _Nested):
        yield from value.references()


def refers(value: Any) -> bool:
    return any(True for _ in references(value))


def contents(value: Any) -> Iterator[tuple[int, Any]]:
    """A value and all that its lists and dicts hold, each with the number of those that lie around it."""
    open_containers = [iter([value])]
    while open_containers:
        for item in open_containers[-1]:
            yield len(open_containers) - 1, item
            if isinstance(item, list | tuple | dict):
                open_containers.append(iter(item.values() if isinstance(item, dict) else item))
                break
        else:
            open_containers.pop()


def bound(values: dict[str, Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Named values with their references replaced."""
    found = {name: _looked_up(name, parameters) for name in dict.fromkeys(references(values))}
    results = {name: _replaced(value, found) for name, value in values.items()}
    _check_expansion([results[name] for name in values if _repeats(values[name])])
    return results


def _replaced(value: Any, parameters: Mapping[str, Any]) -> Any:
    if is_reference(value):
        return parameters[value[1:]]
    if isinstance(value, dict):
        return {key: _replaced(item, parameters) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replaced(item, parameters) for item in value]
    return value.bind(parameters) if isinstance(value, BaseModel) and isinstance(value, _Nested) else value


def _repeats(value: Any) -> bool:
    """Whether a value builds something new from references. A reference, or a dict of them, only passes values on."""
    items = value.values() if isinstance(value, dict) else [value]
    return any(refers(item) and not is_reference(item) for item in items)


def _check_expansion(built: Any) -> None:
    """Lists of references to lists of references would let a small file fill any memory."""
    count = 0
    for depth, item in contents(built):
        count += item.size if isinstance(item, np.ndarray) else 1
        if count > MAX_EXPANSION or depth > _MAX_EXPANSION_DEPTH:
            raise DiagramError(
                f"references within lists are limited to {MAX_EXPANSION:,} values in {_MAX_EXPANSION_DEPTH} levels. "
                "Refer to one whole array."
            )


def _looked_up(name: str, parameters: Mapping[str, Any]) -> Any:
    if name not in parameters:
        raise DiagramError(f"there is no parameter '{name:.60}'. {suggest(name, parameters)}")
    if refers(parameters[name]):
        raise DiagramError(f"the parameter '{name}' refers to another. Give it a value of its own.")
    return parameters[name]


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
    problems: dict[str, str] = {}
    for finding in error.errors(include_url=False):
        place = ".".join(str(part) for part in finding["loc"][:1] + tuple(filter(_is_place, finding["loc"][1:])))
        reason = as_sentence(finding["msg"].removeprefix("Value error, "))
        if finding["type"] == "extra_forbidden":
            hint = f" {suggest(place, names)}" if len(finding["loc"]) == 1 else ""
            problem = f"there is no parameter '{place:.60}'.{hint}"
        elif finding["type"] == "missing":
            problem = f"the parameter '{place}' is missing."
        else:
            problem = f"'{place:.60}' is {finding['input']!r:.60}: {reason}" if place else reason
        problems.setdefault(place or problem, problem)  # A value fails each member of a union; the first will do.
    return list(problems.values())


def _is_place(part: str | int) -> bool:
    """False for the names of types, which pydantic puts among the keys that lead to a value."""
    return not _TYPE_TAG.fullmatch(str(part))


def as_sentence(text: str) -> str:
    text = text.strip()
    return text if text.endswith((".", "?")) else f"{text}."
