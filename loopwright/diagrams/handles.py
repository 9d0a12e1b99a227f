"""Wiring with operators: `r - plant >> pid >> plant` reads like the drawing."""

from itertools import count
from typing import Any

import numpy as np

from loopwright.blocks.arithmetic import Gain, Product, Sum
from loopwright.blocks.block import Block
from loopwright.blocks.nonlinear import Abs
from loopwright.blocks.routing import Select
from loopwright.blocks.sources import Constant
from loopwright.errors import DiagramError, suggest
lazy from loopwright.diagrams.diagram import Diagram


class _NoSuchPort(DiagramError, AttributeError):
    """An AttributeError too, which is what `hasattr`, notebooks and debuggers expect."""


class Handle:
    """A block of a diagram, or one of its ports: `plant`, `plant.x` or `plant["x"]`.

    `a >> b` wires a to b and stands for b's block. A tuple on the left fills the inputs in order, and one on the right
    branches. Arithmetic and indexing add the Sum, Gain, Product, Abs, Constant and Select blocks they need.
    """

    __array_ufunc__ = None  # Makes NumPy leave `array * handle` to `__rmul__`.

    def __init__(self, diagram: Diagram, name: str, port: str = "") -> None:
        self.diagram = diagram
        self._name = name
        self._port = port

    def __str__(self) -> str:
        return f"{self._name}.{self._port}" if self._port else self._name

    def __repr__(self) -> str:
        return f"<Handle '{self}'>"

    def __getattr__(self, port: str) -> Handle:
        if port.startswith("_"):
            raise AttributeError(port)
        try:
            return self[port]
        except DiagramError as error:
            raise _NoSuchPort(*error.problems) from None

    def __getitem__(self, key: str | int | slice | list[int]) -> Handle:
        if isinstance(key, str):
            ports = [*self.diagram.ports(self._name, "input"), *self.diagram.ports(self._name, "output")]
            if key not in ports:
                raise DiagramError(f"'{self._name}' has no port '{key}'. {suggest(key, ports)}")
            return Handle(self.diagram, self._name, key)
        return self._through(Select.from_key(key), self)

    def __iter__(self) -> Any:
        raise TypeError("A signal's length is not known while wiring. Index it: x[0], x[1].")

    def __rshift__(self, target: Any) -> Any:
        if isinstance(target, tuple | list):
            return tuple(self >> each for each in target)
        handle = target if isinstance(target, Handle) else self._add(target)
        self.diagram.connect(self, handle)
        return Handle(self.diagram, handle._name)

    def __rrshift__(self, sources: Any) -> Handle:
        if isinstance(sources, list) and any(isinstance(source, Handle) for source in sources):
            sources = tuple(sources)
        if not isinstance(sources, tuple):
            self._signal(sources) >> self
            return Handle(self.diagram, self._name)
        inputs = list(self.diagram.ports(self._name, "input"))
        if len(sources) > len(inputs):
            raise DiagramError(f"'{self._name}' has the inputs {inputs}, too few for {len(sources)} signals.")
        for source, port in zip(sources, inputs, strict=False):
            self._signal(source) >> self[port]
        return Handle(self.diagram, self._name)

    def __add__(self, other: Any) -> Handle:
        return self._through(Sum(signs="++"), self, other)

    def __radd__(self, other: Any) -> Handle:
        return self._through(Sum(signs="++"), other, self)

    def __sub__(self, other: Any) -> Handle:
        return self._through(Sum(signs="+-"), self, other)

    def __rsub__(self, other: Any) -> Handle:
        return self._through(Sum(signs="+-"), other, self)

    def __mul__(self, other: Any) -> Handle:
        if isinstance(other, Handle) or np.asarray(other, dtype=object).ndim > 1:
            return self._through(Product(ops="**"), self, other)
        return self._through(Gain(k=other), self)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Handle:
        return self._through(Product(ops="*/"), self, other)

    def __rtruediv__(self, other: Any) -> Handle:
        return self._through(Product(ops="*/"), other, self)

    def __rmatmul__(self, matrix: Any) -> Handle:
        return self._through(Gain(k=np.atleast_2d(matrix)), self)

    def __neg__(self) -> Handle:
        return self * -1

    def __abs__(self) -> Handle:
        return self._through(Abs(), self)

    def _through(self, block: Block, *sources: Any) -> Handle:
        return sources >> self._add(block)

    def _signal(self, value: Any) -> Handle:
        if isinstance(value, Handle):
            return value
        return self._add(value if isinstance(value, Block) or callable(value) else Constant(value=value))

    def _add(self, block: Any) -> Handle:
        stem = type(block).__name__.lower().strip("_")
        taken = self.diagram.graph.graph.setdefault("numbered", {})  # Where to start looking for a free number.
        taken[stem] = next(n for n in count(taken.get(stem, 1)) if f"{stem}{n}" not in self.diagram)
        return self.diagram.add(f"{stem}{taken[stem]}", block)
