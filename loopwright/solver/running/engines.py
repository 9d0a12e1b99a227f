"""The two ways to execute routines and kernels: as machine code, or slowly and plainly with NumPy."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import numpy as np

from loopwright.compiler.assembly import PREPARE, Assembly
from loopwright.compiler.graph import Floats
from loopwright.compiler.kernel import Kernel
from loopwright.compiler.machine import COMPILING, ROUTINE
from loopwright.compiler.memory import Layout, Routine, address_of
from loopwright.compiler.translator import compile_kernel

Entry = Callable[[Kernel, int], int]
"""Code to call with a kernel and the address of its memory."""


class Engine(ABC):
    interpret: Callable[[int, Floats], int] | None = None

    def __init__(self, routines: Mapping[str, Routine], layout: Layout) -> None:
        self.layout = layout
        self.addresses: dict[str, int] = {}
        self._add(routines)
        self._first_image = layout.image()

    def image(self) -> Floats:
        """Fresh memory for the routines that the engine started with."""
        return self._first_image.copy()

    def extended(self, name: str, build: Callable[[str], Routine], kernel: Kernel) -> Floats:
        """A kernel's memory, grown by what one more routine needs. `prepare` it before use."""
        with COMPILING:
            if name not in self.addresses:
                self._add({name: build(name)})
            memory = self.layout.image()
            memory[: kernel.memory.size] = kernel.memory
            type(kernel)(memory).connect(self.layout, self.addresses)
        return memory

    @abstractmethod
    def _add(self, routines: Mapping[str, Routine]) -> None: ...

    @abstractmethod
    def prepare(self, kernel: Kernel, address: int) -> None:
        """Do the work that depends on the parameters alone."""

    @abstractmethod
    def entry(self, name: str) -> Entry:
        """One of the routines."""

    @abstractmethod
    def loop(self, kind: type[Kernel], absent: frozenset[str]) -> Entry:
        """The method `run` of a kernel in which the fields in `absent` are zero."""


class Native(Engine):
    def __init__(self, routines: Mapping[str, Routine], layout: Layout) -> None:
        self._assemblies: list[tuple[Assembly, int, Callable[[int], int]]] = []
        super().__init__(routines, layout)

    def _add(self, routines: Mapping[str, Routine]) -> None:
        code = Assembly(routines, self.layout)
        self._assemblies.append((code, self.layout.size, code.function(PREPARE)))
        self.addresses |= {name: code.address(name) for name in routines}

    def prepare(self, kernel: Kernel, address: int) -> None:
        for _, size, prepare in self._assemblies:
            if size <= kernel.memory.size:
                prepare(address)

    def entry(self, name: str) -> Entry:
        return _entry(ROUTINE(self.addresses[name]))

    def loop(self, kind: type[Kernel], absent: frozenset[str]) -> Entry:
        return _entry(compile_kernel(kind, absent).function("run"))


def _entry(function: Callable[[int], int]) -> Entry:
    return lambda kernel, address: function(address)


class Interpreter(Engine):
    """A routine's address is its position in a list."""

    def __init__(self, routines: Mapping[str, Routine], layout: Layout) -> None:
        self._routines: list[Routine] = []
        self.interpret = self._call
        super().__init__(routines, layout)

    def _add(self, routines: Mapping[str, Routine]) -> None:
        self.addresses |= {name: number for number, name in enumerate(routines, len(self._routines))}
        self._routines += routines.values()

    def _call(self, address: int, memory: Floats) -> int:
        if address < len(self._routines):
            return self.layout.interpret(self._routines[address], memory)
        return int(ROUTINE(int(address))(address_of(memory)))

    def prepare(self, kernel: Kernel, address: int) -> None:
        """Nothing is hoisted."""

    def entry(self, name: str) -> Entry:
        return lambda kernel, address: kernel.call(self.addresses[name])

    def loop(self, kind: type[Kernel], absent: frozenset[str]) -> Entry:
        return np.errstate(all="ignore")(lambda kernel, address: int(kernel.run()))
