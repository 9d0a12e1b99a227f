"""Functions that a graph calls but does not contain: linear solves, and Python code."""

import ctypes
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from loopwright.compiler import graph as g
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.kernel import Array, Kernel
from loopwright.compiler.linear import back_solve, factor
from loopwright.compiler.machine import ROUTINE, owned
from loopwright.compiler.memory import Layout
from loopwright.compiler.translator import compile_kernel


class Site(NamedTuple):
    """The code to call, where the memory that it gets starts, and where its argument and result lie."""

    address: int
    start: int
    given: int
    found: int


class External(Hashable, Protocol):
    """A function from a vector to a vector."""

    def install(self, layout: Layout) -> Site:
        """Reserve the memory for one call of it."""

    def evaluate(self, given: Floats) -> Floats:
        """Compute it for the NumPy evaluator."""


def call(external: External, given: Sequence[Node], size: int) -> Node:
    return g.make("call", (g.concat(given),), (size,), external)


class Elimination(Kernel):
    size: int
    sides: int
    system: Array
    """The matrix, then each right side, which its solution replaces."""
    pivots: Array

    def run(self) -> int:
        n = self.size
        factor(self.system, self.pivots, n, n)
        for side in range(self.sides):
            back_solve(self.system, self.pivots, n, n, self.system[n * (n + side) :])
        return 0


@dataclass(frozen=True)
class _LinearSolver:
    size: int
    sides: int

    def install(self, layout: Layout) -> Site:
        own = Elimination.layout()
        own.add("system", self.size * (self.size + self.sides))
        own.add("pivots", self.size)
        kernel = Elimination(own.image())
        kernel.connect(own, {})
        kernel.size, kernel.sides = self.size, self.sides
        start = layout.preset(kernel.memory)
        given = start + own.buffers["system"].start
        return Site(compile_kernel(Elimination).address("run"), start, given, given + self.size**2)

    def evaluate(self, given: Floats) -> Floats:
        rows = given.reshape(-1, self.size)
        return np.asarray(np.linalg.solve(rows[: self.size], rows[self.size :].T).T.ravel(), float)


def call_solvers(roots: list[Node]) -> list[Node]:
    """Turn each `solve` into a call of the elimination kernel."""

    def rule(node: Node, args: list[Node]) -> Node | None:
        if node.op != "solve":
            return None
        matrix, right = args
        solver = _LinearSolver(matrix.shape[0], right.size // matrix.shape[0])
        found = call(solver, [matrix, g.rearrange(right, np.transpose)], right.size)
        return g.rearrange(found, lambda positions: positions.reshape(right.shape[::-1]).T)

    if not any(node.op == "solve" for node in g.walk(roots)):
        return roots
    return list(map(g.Rewriter(rule), roots))


_raised = threading.local()


class Raised(NamedTuple):
    error: BaseException
    source: object


def take_raised() -> Raised | None:
    """The exception that made a Python call fail in this thread, if there is one. Machine code cannot carry it."""
    raised: Raised | None = vars(_raised).pop("last", None)
    return raised


class Callback:
    """A Python function of a memory's address, as a routine. If it raises, the routine returns 1."""

    def __init__(self, function: Callable[[int], None], source: object = None) -> None:
        def guarded(address: int) -> int:
            if (earlier := vars(_raised).get("last")) and not isinstance(earlier.error, Exception):
                return 1  # After Ctrl-C, a solver that tries a shorter step must get nowhere.
            try:
                function(address)
            except BaseException as error:
                _raised.last = Raised(error, source)
                return 1
            return 0

        self._code = ROUTINE(guarded)
        self.address = ctypes.cast(self._code, ctypes.c_void_p).value or 0


@dataclass(frozen=True)
class PythonCall:
    """A call back into Python."""

    function: Callable[[Floats], Floats]
    given_size: int
    found_size: int

    def evaluate(self, given: Floats) -> Floats:
        return self.function(given.copy())

    def install(self, layout: Layout) -> Site:
        start = layout.reserve(self.given_size + self.found_size)
        return Site(self._callback.address, start, start, start + self.given_size)

    @owned
    def _callback(self) -> Callback:
        array_type = ctypes.c_double * (self.given_size + self.found_size)

        def compute(address: int) -> None:
            memory = np.frombuffer(memoryview(array_type.from_address(address)))
            memory[self.given_size :] = self.evaluate(memory[: self.given_size])

        return Callback(compute, self)
