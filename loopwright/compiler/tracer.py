"""The stand-in for an array that records, as a graph, what NumPy code does to it."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from loopwright.compiler import graph as g
from loopwright.compiler.evaluator import evaluate
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.indexing import Index, Shape
from loopwright.compiler.ops import TRUTHS
from loopwright.errors import TraceError

RULES: dict[Any, Callable[..., Any]] = {}
"""How each NumPy function and ufunc is traced. `functions.py` fills it."""

_CURE = "Write it with other NumPy functions, or move it into a PythonFunction block."
_METHODS = frozenset(
    {"all", "any", "argmax", "argmin", "clip", "copy", "cumsum", "diagonal", "dot", "max", "mean", "min", "prod"}
    | {"ravel", "repeat", "round", "squeeze", "std", "sum", "swapaxes", "take", "trace", "var"}
)


@dataclass
class Known:
    """The inputs whose values are known while tracing, and those of them that Python code has looked at.

    Code that looks at a value may build another graph for another value, so it must be traced again when one changes.
    """

    values: dict[Node, Floats] = field(default_factory=dict)
    read: set[Node] = field(default_factory=set)


known: ContextVar[Known | None] = ContextVar("known", default=None)


def _operator(function: Any, reflected: bool = False) -> Callable[..., Any]:
    if reflected:
        return lambda self, other: RULES[function](other, self)
    return lambda *operands: RULES[function](*operands)


class Tracer:
    """An array whose value will be known only when the compiled code runs."""

    __slots__ = ("node",)
    dtype = np.dtype(float)

    def __init__(self, node: Node) -> None:
        self.node = node

    @property
    def shape(self) -> Shape:
        return self.node.shape

    @property
    def ndim(self) -> int:
        return len(self.node.shape)

    @property
    def size(self) -> int:
        return self.node.size

    @property
    def T(self) -> Tracer:
        return self.transpose()

    def transpose(self, *axes: Any) -> Tracer:
        return Tracer(g.rearrange(self.node, lambda positions: positions.transpose(*axes)))

    def reshape(self, *shape: Any, **options: Any) -> Tracer:
        return Tracer(g.rearrange(self.node, lambda positions: positions.reshape(*shape, **options)))

    def flatten(self, order: Any = "C") -> Tracer:
        return self.reshape(-1, order=order)

    def astype(self, dtype: Any) -> Any:
        kind = np.dtype(dtype).kind
        if kind == "b":
            return self != 0
        return (
            RULES[np.trunc](self) if kind in "iu" else Tracer(g.where(self.node, 1, 0) if is_truth(self) else self.node)
        )

    def __getattr__(self, name: str) -> Any:
        # NumPy applies a ufunc to an array of objects by calling the method of that name on each.
        if name in _METHODS or isinstance(vars(np).get(name), np.ufunc):
            return partial(getattr(np, name), self)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a signal has no attribute '{name}'")
        return getattr(concrete(self, f"The array method '{name}' cannot be compiled. {_CURE}"), name)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar signal has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tracer]:
        return iter([self[row] for row in range(len(self))])

    def __getitem__(self, key: Any) -> Tracer:
        keys = key if isinstance(key, tuple) else (key,)
        if not any(isinstance(part, Tracer) for part in keys):
            return Tracer(g.rearrange(self.node, lambda positions: positions[key]))
        if any(is_truth(part) for part in keys):
            return self[concrete(key, "A mask made from a signal would change the array's size. Use np.where.")]
        return self._at_signal(keys)

    def _at_signal(self, keys: tuple[Any, ...]) -> Tracer:
        count = sum(isinstance(part, Tracer | int) for part in keys)
        if any(not isinstance(part, Tracer | int) for part in keys[:count]) or count > self.ndim:
            raise TraceError("An index that is a signal must come before any slice. Transpose the array first.")
        row = g.ZERO
        for part, size in zip(keys[:count], self.shape, strict=False):
            whole = g.apply("floor", lift(part))
            row = row * size + g.clip(g.where(whole < 0, whole + size, whole), 0, size - 1)
        within = np.arange(self.size).reshape(self.shape)[(0,) * count]
        offsets = within[keys[count:]]
        start = g.reshape(row, row.shape + (1,) * offsets.ndim) * within.size
        return Tracer(g.take(self.node, start + g.const(offsets)))

    def __setitem__(self, key: Any, value: Any) -> None:
        new = lift(value)
        if is_truth(key) and key.shape == self.shape and new.size == 1:
            self.node = g.where(key.node, new, self.node)
            return
        positions = np.arange(self.size).reshape(self.shape)
        key = concrete(key, "Assigning at an index that is a signal cannot be compiled. Use np.where.")
        positions[key] = self.size + np.arange(new.size).reshape(new.shape)
        self.node = g.view(g.concat([self.node, new]), Index.of(positions))

    def __bool__(self) -> bool:
        return bool(
            concrete(
                self,
                "Python's if, and, or, min and max cannot look at a signal, whose value changes during the run. "
                "Use np.where(condition, a, b), &, |, np.minimum or np.maximum.",
            )
        )

    def __float__(self) -> float:
        return float(concrete(self, "A signal is not a Python number. Use NumPy's functions: np.sin, not math.sin."))

    def __int__(self) -> int:
        return int(float(self))

    __index__ = __int__

    def __format__(self, spec: str) -> str:
        return format(concrete(self)[()], spec) if is_known(self) else repr(self)

    def __repr__(self) -> str:
        return str(concrete(self).tolist()) if is_known(self) else f"<signal of shape {self.shape}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if is_known(self) or dtype not in (None, object):
            return np.asarray(concrete(self, f"A signal cannot become an array of numbers. {_CURE}"), dtype=dtype)
        elements = np.empty(self.size, dtype=object)
        for position in range(self.size):
            elements[position] = Tracer(g.stretch(self.node, position, ()))
        return elements.reshape(self.shape)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if "out" in options:
            raise TraceError("A signal cannot be written into an array of numbers. Write `a = a + b`, not `a += b`.")
        return self.__array_function__(ufunc if method == "__call__" else getattr(ufunc, method), (), args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function in RULES:
            return RULES[function](*args, **options)
        args, options = concrete((args, options), f"'{function.__name__}' cannot be compiled. {_CURE}")
        return function(*args, **options)

    def __round__(self, decimals: int = 0) -> Any:
        return RULES[np.round](self, decimals)

    __add__, __radd__ = _operator(np.add), _operator(np.add, reflected=True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, reflected=True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, reflected=True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, reflected=True)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide), _operator(np.floor_divide, reflected=True)
    __mod__, __rmod__ = _operator(np.remainder), _operator(np.remainder, reflected=True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, reflected=True)
    __matmul__, __rmatmul__ = _operator(np.matmul), _operator(np.matmul, reflected=True)
    __and__ = __rand__ = _operator(np.logical_and)
    __or__ = __ror__ = _operator(np.logical_or)
    __xor__ = __rxor__ = _operator(np.logical_xor)
    __neg__, __pos__ = _operator(np.negative), _operator(np.positive)
    __abs__, __invert__ = _operator(np.absolute), _operator(np.logical_not)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)


def lift(value: Any) -> Node:
    """The node for a tracer, a number, an array, or nested sequences of them."""
    if isinstance(value, Tracer):
        return value.node
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
        return lift(value)
    if isinstance(value, list | tuple) and not all(isinstance(item, float | int) for item in value):
        rows = [lift(item) for item in value]
        if len({row.shape for row in rows}) > 1:
            raise ValueError(f"the items of a list must have one shape, not {[row.shape for row in rows]}")
        return g.concat(rows, (len(rows), *rows[0].shape))
    if np.asarray(value).dtype.kind not in "biuf" and not isinstance(value, int):
        raise TypeError(f"expected real numbers, not {value!r:.60}")
    return g.const(value)


def is_truth(value: Any) -> bool:
    if not isinstance(value, Tracer):
        return False
    node = value.node
    while node.op == "view":
        node = node.args[0]
    return node.op in TRUTHS


def is_known(value: Tracer) -> bool:
    values = (known.get() or Known()).values
    return all(node in values for node in g.leaves([value.node]))


def concrete(value: Any, refusal: str = "A signal has no value until the run.") -> Any:
    """Replace the tracers in `value` by NumPy arrays, which is possible for those made of parameters alone."""
    if isinstance(value, list | tuple):
        return type(value)(concrete(item, refusal) for item in value)
    if isinstance(value, dict):
        return {key: concrete(item, refusal) for key, item in value.items()}
    if not isinstance(value, Tracer):
        return value
    if not is_known(value):
        raise TraceError(refusal)
    context = known.get() or Known()
    context.read.update(g.leaves([value.node]))
    array = evaluate([value.node], context.values.__getitem__)[value.node]
    return array.astype(bool) if is_truth(value) else array
