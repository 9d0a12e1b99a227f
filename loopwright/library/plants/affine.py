"""Plants of the form x' = f(x) + g(x) u, whose relative degree and output derivatives are found from f and g."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, PositiveInt
from pydantic.json_schema import SkipJsonSchema

from loopwright.blocks.block import Signal, Signals, Values
from loopwright.blocks.equations import Text
from loopwright.blocks.expressions import CONSTANTS, parse
from loopwright.blocks.ports import Port, State
from loopwright.blocks.shapes import initial_of
from loopwright.blocks.types import Array, Name
from loopwright.compiler import derivative, gradient
from loopwright.compiler.functions import traced
from loopwright.compiler.tracing import traceable
from loopwright.errors import TraceError, suggest
from loopwright.library.plants.base import Plant

_PROBE_RANGES = ((0.05, 0.5), (-0.5, -0.05), (-3.0, 3.0), (1.0, 20.0))
_ROUNDING = 1e-9


def _texts(*fields: Any) -> list[str]:
    entries = [entry for field in fields for entry in (field if isinstance(field, list) else [field])]
    return [entry for entry in entries if isinstance(entry, str)]


def _parsable(field: Any) -> Any:
    """Refuses a bad equation once, where each member of a union would refuse it in turn."""
    for text in _texts(field):
        parse(text)
    return field


ScalarField = Annotated[Text | SkipJsonSchema[Callable[..., Any]], BeforeValidator(_parsable)]
VectorField = Annotated[list[Text] | ScalarField, Field(union_mode="left_to_right"), BeforeValidator(_parsable)]


class AffineSystem(Plant, abstract=True):
    """x' = drift(t, x) + input_gain(t, x) u,  y = measure(t, x)

    A subclass declares the vector state `x` and defines the three functions. The derivatives of y are its exact Lie
    derivatives along the drift. The relative degree is the first that u affects, at any of a few trial states.
    """

    relative_degree: PositiveInt | None = Field(None, description="The length of `ys`. By default it is found.")

    def __init__(self, /, **parameters: Any) -> None:
        super().__init__(**parameters)
        if self.relative_degree is None and not self.references():
            # Found once, from the numbers. Found while tracing, it would make a sweep trace each of its rows.
            vars(self)["relative_degree"] = self._find_degree()

    def drift(self, t: Signal, x: Signal) -> Signal:
        raise NotImplementedError

    def input_gain(self, t: Signal, x: Signal) -> Signal:
        raise NotImplementedError

    def measure(self, t: Signal, x: Signal) -> Signal:
        return x[0]

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        point = np.append(t, x.x)
        return {"x": self._field("drift", point) + self._field("input_gain", point) * u.u}

    def output_derivatives(self, t: Signal, x: Signals, u: Signals) -> list[Signal]:
        return [self._lie(order, np.append(t, x.x)) for order in range(self.relative_degree or 1)]

    def requirements(self) -> Values:
        degree = self.relative_degree or 1
        if degree > self._size():
            raise ValueError(f"'relative_degree' is {degree}, but there are only {self._size()} states. Leave it out")
        need = "u already affects derivative {} of y, so the relative degree is not {}. Leave 'relative_degree' out"
        return {need.format(order + 1, degree): np.logical_not(self._is_driven(order)) for order in range(degree - 1)}

    # A point is [t, *x], so that time is differentiated like a state whose rate is 1.

    def _size(self) -> int:
        state = self.ports().get("x")
        if not isinstance(state, State) or not (sizes := state.shape or np.shape(state.initial)):
            raise ValueError("declare the state as a vector, as in x = lw.State(shape=(2,), output=True)")
        return int(sizes[0])

    def _field(self, name: str, point: Signal) -> Signal:
        value = np.ravel(traced(traceable(getattr(self, name))(point[0], point[1:])))
        if value.size != point.size - 1:
            raise TraceError(f"The {name} has {value.size} entries for {point.size - 1} states. Give one for each.")
        return value

    def _lie(self, order: int, point: Signal) -> Signal:
        if order:
            return derivative(lambda p: self._lie(order - 1, p), point, np.append(1.0, self._field("drift", point)))
        y = traced(traceable(self.measure)(point[0], point[1:]))
        if y.size != 1:
            raise TraceError(f"The output has shape {y.shape}. Give one number.")
        return np.reshape(y, ())

    def _is_driven(self, order: int) -> Signal:
        """Whether u appears in the rate of a derivative of y. Terms that cancel to rounding do not count."""
        random, driven = np.random.default_rng(0), False
        start = np.append(0.0, np.broadcast_to(initial_of(self, "x"), (self._size(),)))
        for low, high in _PROBE_RANGES:
            point = traced(start + random.uniform(low, high, start.size))
            terms = gradient(lambda p: self._lie(order, p), point)[1:] * self._field("input_gain", point)
            driven = driven | (abs(np.sum(terms)) > _ROUNDING * np.sum(abs(terms)))
        return driven

    def _find_degree(self) -> int:
        try:
            for order in range(self._size()):
                if self._is_driven(order):
                    return order + 1
        except (TraceError, ValueError, TypeError, IndexError) as error:
            raise self._refusal([str(error)]) from error
        raise self._refusal(["u never reaches y at the trial states. Check the equations, or give 'relative_degree'."])


class AffinePlant(AffineSystem):
    """A plant from its equations. Its relative degree, and the derivatives of y in `ys`, are found from them.

    x' = f + g u,  y = h

        AffinePlant(f=["x2", "-k * sin(x1)"], g=[0, 1], h="x1", parameters={"k": 9.8})

    Equations can use `t`, the parameters, the vector `x`, and its entries x1, x2, ... or the names in `states`. In
    place of each of f, g and h, a NumPy function of x will do, but a file cannot hold that. x starts at 0.
    """

    f: VectorField = Field(description="The rate of each state when u is 0.")
    g: VectorField = Field(description="What a unit of u adds to the rate of each state.")
    h: ScalarField = Field("x[0]", description="The output.")
    states: list[Name] | None = Field(None, min_length=1, description="A name for each entry of x.")
    parameters: dict[Name, Array] = Field({}, description="Named numbers, which runs and sweeps can override.")

    def _counts(self) -> dict[str, int]:
        """The number of states, by each parameter that shows it."""
        lists = {"states": self.states, "f": self.f, "g": self.g}
        counts = {name: len(value) for name, value in lists.items() if isinstance(value, list)}
        return counts | ({"initial": len(initial)} if np.ndim(initial := initial_of(self, "x")) else {})

    def _state_names(self) -> list[str]:
        if not (count := next(iter(self._counts().values()), 0)):
            raise ValueError("the number of states is not known. Give 'states', a vector 'initial', or f as a list")
        return self.states or [f"x{i + 1}" for i in range(count)]

    def ports(self) -> dict[str, Port]:
        return super().ports() | {"x": State(shape=(len(self._state_names()),), output=True)}

    def drift(self, t: Signal, x: Signal) -> Signal:
        return self._computed(self.f, t, x)

    def input_gain(self, t: Signal, x: Signal) -> Signal:
        return self._computed(self.g, t, x)

    def measure(self, t: Signal, x: Signal) -> Signal:
        return self._computed(self.h, t, x)

    def _computed(self, equation: Any, t: Signal, x: Signal) -> Signal:
        if isinstance(equation, list):
            return [self._computed(entry, t, x) for entry in equation]
        if callable(equation):
            return traceable(equation)(x)
        names = CONSTANTS | {"t": t, "x": x} | self.parameters | dict(zip(self._state_names(), x, strict=True))
        return parse(equation)[0](names.__getitem__)

    def requirements(self) -> Values:
        names, size = ["t", "x", *self._state_names(), *self.parameters], len(self._state_names())
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the name '{twice[0]}' has two meanings. Rename one")
        for label, count in self._counts().items():
            if count != size:
                raise ValueError(f"'{label}' has {count} entries for {size} states. Give one for each")
        for text in _texts(self.f, self.g, self.h):
            for name in sorted(parse(text)[1].difference(names, CONSTANTS)):
                cure = "Put what multiplies u in g." if name == "u" else suggest(name, names)
                raise ValueError(f"'{text:.60}' uses the unknown name '{name}'. {cure.rstrip('.')}")
        return super().requirements()

    def caption(self) -> str:
        return "x' = f(x) + g(x) u"
