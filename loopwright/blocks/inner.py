"""For blocks that use another block's equations as a model, with all its states in one vector."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate
from math import prod

import numpy as np

from loopwright.blocks.block import Signal, Values
from loopwright.compiler.functions import traced
from loopwright.compiler.indexing import Shape
from loopwright.compiler.tracing import trace


class _Signals:
    """Values that a model's equations can read as their states or inputs."""

    def __init__(self, values: Values) -> None:
        vars(self).update(values)

    def __getitem__(self, name: str) -> Signal:
        return vars(self)[name]

    def __iter__(self) -> Iterator[Signal]:
        return iter(vars(self).values())


def evaluate(method: Callable[..., Values], t: Signal, states: Values, inputs: Values) -> Values:
    """What one of a model's methods gives."""
    return dict(trace(method, t, _Signals(states), _Signals(inputs)))


def split(vector: Signal, shapes: Mapping[str, Shape]) -> Values:
    ends = accumulate(map(prod, shapes.values()))
    return {
        name: vector[end - prod(shape) : end].reshape(shape)
        for (name, shape), end in zip(shapes.items(), ends, strict=True)
    }


def joined(parts: Iterable[Signal]) -> Signal:
    return np.concatenate([np.ravel(part) for part in parts])


def joined_like(values: Values, states: Values) -> Signal:
    """A vector laid out as the states are, with zeros for those that have no value."""
    return joined(np.broadcast_to(traced(values.get(name, 0)), state.shape) for name, state in states.items())


def runge_kutta(rate: Callable[[Signal, Signal], Signal], t: Signal, state: Signal, length: Signal) -> Signal:
    """The state after one step of the classic fourth-order method."""
    slopes = [rate(t, state)]
    for ahead in (length / 2, length / 2, length):
        slopes.append(rate(t + ahead, state + ahead * slopes[-1]))
    return state + length / 6 * (slopes[0] + 2 * (slopes[1] + slopes[2]) + slopes[3])
