"""Kernels: control flow written as plain Python, which runs as machine code or, for checking, as it stands.

A graph has no branches or loops, so solvers are kernels. A kernel's fields are annotations on its class, and live
in the first cells of the run's memory:

    float, int, bool   a number; graphs can read and write a float by its name
    Array              the layout's buffer of the same name
    Outside            an array outside the memory
    Call               a routine, called with no arguments; it returns 0 unless its check failed

`translator.py` says which Python a kernel's methods may use.
"""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from loopwright.compiler.graph import Floats
from loopwright.compiler.machine import ROUTINE
from loopwright.compiler.memory import Buffer, Layout, address_of

Array = np.ndarray[Any, np.dtype[np.float64]]
Outside = np.ndarray[tuple[int], np.dtype[np.float64]]
Call = Callable[[], int]


class Field(NamedTuple):
    cell: int
    kind: Any


def _accessor(name: str, field: Field) -> property:
    cell = field.cell

    def set_whole(kernel: Kernel, value: int) -> None:
        kernel._wholes[cell] = value

    def set_outside(kernel: Kernel, array: Floats) -> None:
        vars(kernel)[name], kernel._wholes[cell] = array, address_of(array)

    if field.kind is float:
        return property(
            lambda kernel: kernel.memory[cell], lambda kernel, value: kernel.memory.__setitem__(cell, value)
        )
    if field.kind is Array:
        return property(lambda kernel: kernel.memory[kernel._wholes[cell] :])
    if field.kind is Outside:
        return property(lambda kernel: vars(kernel)[name], set_outside)
    if field.kind is Call:
        return property(lambda kernel: kernel.routine(kernel._wholes[cell]))
    return property(lambda kernel: field.kind(kernel._wholes[cell]), set_whole)


class Kernel:
    """A view of a run's memory through the fields of the class."""

    fields: ClassVar[dict[str, Field]] = {}
    is_flat: ClassVar[bool] = False
    """Whether all hot functions are inlined. That pays where a step is so cheap that calls are much of it."""

    @staticmethod
    def is_hot(function: str) -> bool:
        """Whether a function is worth optimising, which makes its compilation six times slower."""
        return True

    def __init_subclass__(cls) -> None:
        cls.fields = dict(cls.fields)
        for name, kind in cls.__annotations__.items():
            cls.fields[name] = Field(len(cls.fields), kind)
            setattr(cls, name, _accessor(name, cls.fields[name]))

    def __init__(self, memory: Floats, interpret: Callable[[int, Floats], int] | None = None) -> None:
        """`interpret` stands in for the machine code of routines, given the number stored as their address."""
        self.memory = memory
        self._wholes = memory.view(np.int64)
        self._interpret = interpret

    def call(self, address: int) -> int:
        """Call the routine at an address."""
        if self._interpret:
            return self._interpret(address, self.memory)
        return int(ROUTINE(int(address))(address_of(self.memory)))

    def routine(self, address: int) -> Call:
        return lambda: self.call(address)

    def set_routine(self, name: str, address: int) -> None:
        """Set a `Call` field."""
        self._wholes[self.fields[name].cell] = address

    def adopt_outside(self, original: Kernel) -> None:
        """Keep alive the outside arrays that a copy of another kernel's memory points to."""
        vars(self).update({name: array for name, array in vars(original).items() if name in self.fields})

    def run(self) -> int:
        """The entry point."""
        raise NotImplementedError

    @classmethod
    def layout(cls, lanes: int = 1) -> Layout:
        """A layout that holds the fields, ready for the buffers to be added."""
        numbers = {name: Buffer(field.cell, 1, 1) for name, field in cls.fields.items() if field.kind is float}
        return Layout(lanes, len(cls.fields), numbers)

    def connect(self, layout: Layout, addresses: dict[str, int]) -> None:
        """Point the fields at their buffers and routines."""
        for name, field in self.fields.items():
            if field.kind is Array and name in layout.buffers:
                self._wholes[field.cell] = layout.buffers[name].start
            elif field.kind is Call and name in addresses:
                self.set_routine(name, addresses[name])
