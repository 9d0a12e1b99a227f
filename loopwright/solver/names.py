"""Names of signals and of their elements, such as "plant", "plant.x" and "plant.x[0]"."""

import re
from collections.abc import Collection, Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from loopwright.errors import LoopwrightError, suggest

Names = object
"""One name or handle, or a list of them."""

_INDEXED = re.compile(r"(.*?)(?:\[\s*(-?\d{1,9}(?:\s*,\s*-?\d{1,9})*)\s*\])?", re.DOTALL)


def listed(names: Names) -> list[str]:
    if names is None:
        return []
    return [str(name) for name in names] if isinstance(names, list | tuple) else [str(names)]


def without_index(name: str) -> str:
    return _INDEXED.fullmatch(name)[1]  # type: ignore[index]


def full_name(name: str, known: Collection[str], noun: str = "signal") -> str:
    """The "block.port" among `known` that a name means. A bare block stands for its only port, or else for `y`."""
    name = without_index(name)
    if name in known:
        return name
    ports = [each for each in known if each.startswith(f"{name}.")]
    if len(ports) == 1 or f"{name}.y" in ports:
        return ports[0] if len(ports) == 1 else f"{name}.y"
    if ports:
        raise LoopwrightError(f"'{name}' has several {noun}s. Name one: {', '.join(ports)}.")
    raise LoopwrightError(f"There is no {noun} '{name:.100}'. {suggest(name, known)}")


def states_named(names: Names, states: Sequence[str]) -> list[int]:
    """The positions of the states that these subsystems, blocks, states or elements stand for."""
    found = []
    for name in listed(names):
        starts = tuple(name.replace(" ", "") + mark for mark in "/.[ ")
        if not (matches := [at for at, state in enumerate(states) if f"{state} ".startswith(starts)]):
            raise LoopwrightError(f"There is no state '{name:.100}'. {suggest(name, states)}")
        found += matches
    return found


def element_names(name: str, shape: tuple[int, ...]) -> list[str]:
    return [f"{name}[{','.join(map(str, index))}]" if index else name for index in np.ndindex(shape)]


def positions(name: str, shape: tuple[int, ...]) -> NDArray[np.intp]:
    """The elements that a name picks from its flattened signal: all, unless it ends in an index."""
    index = _INDEXED.fullmatch(name)[2]  # type: ignore[index]
    try:
        return np.ravel(np.arange(prod(shape)).reshape(shape)[tuple(map(int, index.split(","))) if index else ()])
    except IndexError:
        raise LoopwrightError(f"There is no '{name}': '{without_index(name)}' has the shape {shape}.") from None
