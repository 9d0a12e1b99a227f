"""What block authors and the library use of the compiler: derivatives of functions, and compiled functions."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from math import prod
from typing import Any

import numpy as np

from loopwright.compiler import derivatives
from loopwright.compiler import graph as g
from loopwright.compiler.assembly import PREPARE, Assembly
from loopwright.compiler.evaluator import evaluate
from loopwright.compiler.externals import take_raised
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.indexing import Shape
from loopwright.compiler.kernel import Array, Call, Kernel, Outside
from loopwright.compiler.linear import copy
from loopwright.compiler.memory import PARAMETERS, Routine, Slot, aligned_copy
from loopwright.compiler.tracer import Tracer, known, lift
from loopwright.compiler.tracing import trace
from loopwright.compiler.translator import compile_kernel

_variables = count()


def _differentiate(function: Callable[[Any], Any], at: Any, how: Callable[[Node, Node], Node]) -> Any:
    point = lift(at)
    variable = g.leaf(("variable", next(_variables)), point.shape)
    (result,) = g.substitute([how(lift(trace(function, Tracer(variable))), variable)], {variable: point})
    if g.leaves([result]) or known.get() is not None:
        return Tracer(result)
    return evaluate([result], g.data)[result][()]


def jacobian(function: Callable[[Any], Any], at: Any) -> Any:
    """The exact derivatives of `function` at a point, with the axes of its result first and those of `at` last."""
    return _differentiate(function, at, derivatives.jacobian)


def gradient(function: Callable[[Any], Any], at: Any, weights: Any = 1.0) -> Any:
    """The exact gradient of `sum(weights * function(x))` at a point, in one reverse pass. The weights are held."""
    return _differentiate(function, at, lambda y, x: derivatives.reverse(y, lift(weights), [x])[0])


def derivative(function: Callable[[Any], Any], at: Any, along: Any = 1.0) -> Any:
    """The exact rate of change of `function` as its argument moves from `at` with the velocity `along`."""
    return _differentiate(
        function, at, lambda y, x: derivatives.forward([y], {x: g.broadcast(lift(along), x.shape)})[0]
    )


def stop_gradient(value: Any) -> Any:
    """The same value, which derivatives treat as a constant."""
    return Tracer(g.surrogate(lift(value)))


class RowLoop(Kernel):
    rows: int
    given_width: int
    found_width: int
    given_rows: Outside
    found_rows: Outside
    given: Array
    found: Array
    function: Call

    def run(self) -> int:
        for row in range(self.rows):
            copy(self.given, self.given_rows[row * self.given_width :], self.given_width)
            if self.function():
                return 1
            copy(self.found_rows[row * self.found_width :], self.found, self.found_width)
        return 0


@lru_cache(maxsize=64)
def _assemble(result: Node, fixed_size: int, given_width: int) -> tuple[Assembly, Floats, slice]:
    layout = RowLoop.layout()
    for name, size in ((PARAMETERS, fixed_size), ("given", given_width), ("found", result.size)):
        layout.add(name, size)
    code = Assembly({"function": Routine(((Slot("found"), result),))}, layout)
    kernel = RowLoop(layout.image())
    kernel.connect(layout, {"function": code.address("function")})
    kernel.given_width, kernel.found_width = given_width, result.size
    start = layout.buffers[PARAMETERS].start
    return code, kernel.memory, slice(start, start + fixed_size)


class RowFunction:
    """A NumPy function compiled to run over many rows of data.

    `RowFunction(f, shared=1)(w, x, y)` is `f(w, x[i], y[i])` for every i, stacked. The first `shared` arguments are the
    same for all rows and hold no NaN. The function returns an array or a tuple of them. It is traced once for each
    combination of shapes.
    """

    def __init__(self, function: Callable[..., Any], shared: int = 0) -> None:
        self._function = function
        self._shared = shared
        self._traces: dict[tuple[Shape, ...], tuple[Node, list[Shape], bool]] = {}

    def __call__(self, *args: Any) -> Any:
        arrays = [np.asarray(arg, dtype=float) for arg in args]
        fixed, mapped = arrays[: self._shared], arrays[self._shared :]
        shapes = (*(array.shape for array in fixed), *(array.shape[1:] for array in mapped))
        if shapes not in self._traces:
            self._traces[shapes] = self._trace(shapes)
        result, result_shapes, is_tuple = self._traces[shapes]
        given = np.hstack([array.reshape(len(array), prod(array.shape[1:])) for array in mapped])
        found = self._run(result, np.concatenate([[], *(array.ravel() for array in fixed)]), given)
        columns = np.split(found, np.cumsum([prod(shape) for shape in result_shapes[:-1]], dtype=int), axis=1)
        results = tuple(part.reshape(len(found), *shape) for part, shape in zip(columns, result_shapes, strict=True))
        return results if is_tuple else results[0]

    def _trace(self, shapes: Sequence[Shape]) -> tuple[Node, list[Shape], bool]:
        args = []
        for buffer, group in ((PARAMETERS, shapes[: self._shared]), ("given", shapes[self._shared :])):
            args += [Tracer(Slot(buffer, sum(map(prod, group[:i]))).read(shape)) for i, shape in enumerate(group)]
        returned = trace(self._function, *args)
        nodes = [lift(value) for value in (returned if isinstance(returned, tuple) else [returned])]
        return g.concat(nodes), [node.shape for node in nodes], isinstance(returned, tuple)

    @staticmethod
    def _run(result: Node, fixed: Floats, given: Floats) -> Floats:
        code, image, parameters = _assemble(result, fixed.size, given.shape[1])
        memory, address = aligned_copy(image)
        memory[parameters] = fixed
        kernel, found = RowLoop(memory), np.empty((len(given), result.size))
        kernel.rows, kernel.given_rows, kernel.found_rows = len(given), given.ravel(), found.reshape(-1)
        code.function(PREPARE)(address)
        if compile_kernel(RowLoop).function("run")(address) and (raised := take_raised()):
            raise raised.error
        return found
