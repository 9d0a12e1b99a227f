"""What a block's equations can ask of the run: its rate, noise, the past, and derivatives along wires."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import accumulate
from math import pi, prod
from typing import Any, NamedTuple

import numpy as np

from loopwright.compiler import externals
from loopwright.compiler import graph as g
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.indexing import Shape
from loopwright.compiler.memory import Slot
from loopwright.compiler.tracer import Tracer, lift
from loopwright.errors import TraceError

TIME = Slot("time").read()
PERIOD, HIT_NUMBER, NOISE_KEY = g.leaf("period"), g.leaf("hit number"), g.leaf("noise key")


class Delay(NamedTuple):
    """`output` is `signal` as it was `lag` ago, and `initial` before the run began."""

    output: Node
    signal: Node
    lag: Node
    longest: Node
    initial: Node


@dataclass
class Context:
    """The block being traced."""

    sampled: bool
    delays: dict[tuple[Node, ...], Delay] = field(default_factory=dict)


context: ContextVar[Context | None] = ContextVar("context", default=None)


def is_sampled() -> bool:
    """Whether the block runs at hits, by its own sample time or an inherited one."""
    current = context.get()
    return current is not None and current.sampled


def _of_sampled_block(node: Node) -> Any:
    if not is_sampled():
        raise TraceError("This block runs only at hits. Give it a sample_time.")
    return Tracer(node)


def period() -> Any:
    """The time between the block's hits."""
    return _of_sampled_block(PERIOD)


def hit_number() -> Any:
    """0 at the block's first hit, 1 at the next, and so on."""
    return _of_sampled_block(HIT_NUMBER)


def uniform(shape: Shape = (), stream: int = 0, index: Any = None) -> Any:
    """Noise, uniform on (0, 1), that is a function of the seed, the block's path, `stream` and the hit number.

    With an `index`, that takes the hit number's place.
    """
    elements = g.const(np.arange(prod(shape)).reshape(shape))
    keys = g.apply("noise", g.apply("noise", NOISE_KEY, stream), elements)
    return Tracer(g.apply("noise", keys, lift(hit_number() if index is None else index)))


def normal(shape: Shape = (), stream: int = 0, index: Any = None) -> Any:
    """Standard Gaussian noise, by the Box-Muller transform of `uniform`."""
    radius, turn = (uniform(shape, -2 * stream - part, index) for part in (1, 2))
    return np.sqrt(-2 * np.log(radius)) * np.cos(2 * pi * turn)


def delayed(signal: Any, lag: Any, initial: Any = 0.0, longest: Any = None) -> Any:
    """The signal as it was `lag` ago. A lag that is itself a signal is held between 0 and the parameter `longest`."""
    current = context.get()
    if current is None:
        raise TraceError("`delayed` works only in a block's equations.")
    node, lag_node, initial_node = lift(signal), lift(lag), lift(initial)
    shape = np.broadcast_shapes(node.shape, lag_node.shape, initial_node.shape)
    limit = lag_node if longest is None else lift(longest)
    parts = tuple(g.broadcast(part, shape) for part in (node, lag_node, limit, initial_node))
    return Tracer(current.delays.setdefault(parts, Delay(g.leaf(("delay", len(current.delays)), shape), *parts)).output)


def rate(signal: Any) -> Any:
    """The signal's exact derivative in time, from the equations of the blocks that drive it. It is 0 at jumps."""
    node = lift(signal)
    return Tracer(g.make("rate", (node,), node.shape))


def wire_gradient(of: Any, by: Any, weights: Any = 1.0) -> Any:
    """The gradient of `sum(weights * of)` by the input `by`, along the wires between the two, with states held."""
    target, source = lift(of), lift(by)
    return Tracer(g.make("wire gradient", (target, source, g.broadcast(lift(weights), target.shape)), source.shape))


def python(function: Callable[..., Any], args: Sequence[Any], shapes: Sequence[Shape]) -> list[Any]:
    """Call code that cannot be traced. It gets NumPy values, and returns a sequence of one value for each shape."""
    nodes = [lift(arg) for arg in args]
    adapter = _Adapter(function, tuple(node.shape for node in nodes), tuple(shapes))
    size = sum(map(prod, shapes))
    found = externals.call(externals.PythonCall(adapter, sum(node.size for node in nodes), size), nodes, size)
    starts = accumulate(map(prod, shapes), initial=0)
    return [Tracer(g.stretch(found, start, shape)) for start, shape in zip(starts, shapes, strict=False)]


@dataclass(frozen=True)
class _Adapter:
    function: Callable[..., Any]
    given: tuple[Shape, ...]
    found: tuple[Shape, ...]

    def __call__(self, flat: Floats) -> Floats:
        starts = accumulate(map(prod, self.given), initial=0)
        args = [flat[at : at + prod(shape)].reshape(shape)[()] for at, shape in zip(starts, self.given, strict=False)]
        results = [np.asarray(result, dtype=float) for result in self.function(*args)]
        if (shapes := tuple(result.shape for result in results)) != self.found:
            raise ValueError(f"it returned the shapes {list(shapes)}, not the declared {list(self.found)}")
        return np.concatenate([result.ravel() for result in results])
