"""Linear systems: the integrator, transfer functions and state space."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Direction, Event, Input, Output, Port, State
from loopwright.blocks.shapes import common_shape, in_order, initial_of, wire_shape
from loopwright.blocks.types import Array, Bound, Matrix, Vector, as_array

MAX_ORDER = 1000


def _check_order(order: int) -> None:
    if order > MAX_ORDER:
        raise ValueError(f"the order is limited to {MAX_ORDER:,}. For a long filter, use a TappedDelay and a Dot")


def _without_leading_zeros(coefficients: Any) -> Any:
    first = next((at for at, coefficient in enumerate(coefficients) if coefficient), -1)
    _check_order(len(coefficients[first:]) - 1)
    return coefficients[first:]


Polynomial = Annotated[Vector, AfterValidator(_without_leading_zeros)]
"""Coefficients from the highest power down. The length gives the degree, so tracing never looks at the values."""


class Integrator(Block):
    """The integral of its input, with optional limits and reset.

    y' = u, with lower <= y <= upper

    y starts at `initial`. At a limit it stops, and it leaves as soon as u turns. With `reset`, y jumps whenever the
    input `reset` crosses zero in that direction: to the input `to` if that is wired, or else to `initial`. Unlike
    Simulink's external initial condition, `to` has no effect at time zero.
    """

    lower: Bound = Field(None, description="The least output.")
    upper: Bound = Field(None, description="The greatest output.")
    reset: Direction | None = Field(None, description="The crossing of the input `reset` that resets the output.")

    def ports(self) -> dict[str, Port]:
        resetting = {"reset": Input(), "to": Input(optional=True)} if self.reset else {}
        return {"u": Input(), **resetting, "y": State(lower=self.lower, upper=self.upper, output=True)}

    def requirements(self) -> Values:
        return in_order(lower=self.lower, upper=self.upper)

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.u}

    def events(self, t: Signal, x: Signals, u: Signals) -> list[Event]:
        if not self.reset:
            return []
        common_shape(u.u, u.reset, u.to)
        return [Event(u.reset, self.reset, {"y": initial_of(self, "y") if u.to is None else u.to})]

    def caption(self) -> str:
        return "1/s" if self.sample_time is None else "T/(z - 1)"


class _Linear(Block):
    """A system in s, or in z when it has a sample time of its own."""

    def advance(self, x: Signals, u: Signals) -> Values:
        """The states' rates in s, or their next values in z."""
        raise NotImplementedError

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return self.advance(x, u) if self.sample_time is None else {}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {} if self.sample_time is None else self.advance(x, u)


class _Rational(_Linear):
    """A ratio of polynomials, in observer form: the first state is the output, less what is fed through."""

    def polynomials(self) -> tuple[Signal, Signal]:
        """The numerator's and the denominator's coefficients."""
        raise NotImplementedError

    def order(self) -> int:
        raise NotImplementedError

    def ports(self) -> dict[str, Port]:
        return {"u": Input(), **{f"x{i + 1}": State() for i in range(self.order())}, "y": Output()}

    def _monic(self) -> tuple[list[Signal], list[Signal]]:
        """Both polynomials over the denominator's first coefficient, with None for the powers that are absent."""
        num, den = self.polynomials()
        if len(num) > len(den):
            raise ValueError(
                f"the numerator has degree {len(num) - 1}, above the denominator's {len(den) - 1}, "
                "so the output would need the input's future. Add poles, such as a fast filter's."
            )
        return [None] * (len(den) - len(num)) + [b / den[0] for b in num], [a / den[0] for a in den]

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        (direct, *_), _ = self._monic()
        first = next(iter(x), 0)
        return {"y": first if direct is None else first + direct * u.u}

    def advance(self, x: Signals, u: Signals) -> Values:
        (direct, *num), (_, *den) = self._monic()
        states, shape, values = [*x, 0], common_shape(u.u, *x), {}
        for i, (b, a) in enumerate(zip(num, den, strict=True)):
            value = states[i + 1] - a * states[0]
            if b is not None:
                # The input is the last value to be known, so it is added last.
                value = value + (b if direct is None else b - a * direct) * u.u
            values[f"x{i + 1}"] = np.broadcast_to(value, shape)
        return values


class TransferFunction(_Rational):
    """A ratio of polynomials in s, or in z when the block has its own sample time.

    y = num(s) / den(s) u

    It acts on each element of a vector. The states x1, x2, ... are those of the observer form and start at 0; with
    more poles than zeros, y is x1. In z, coefficients belong to falling powers of z, not to rising powers of 1/z.
    """

    num: Polynomial = Field([1.0], description="The numerator's coefficients, from the highest power down.")
    den: Polynomial = Field([1.0, 1.0], description="The denominator's coefficients, from the highest power down.")

    def polynomials(self) -> tuple[Signal, Signal]:
        return self.num, self.den

    def order(self) -> int:
        return len(self.den) - 1

    def requirements(self) -> Values:
        return {"the first coefficient of 'den' must not be zero": self.den[0] != 0}


def _roots(value: Any) -> Any:
    """Real roots as a vector, and others as rows of a real and an imaginary part, which is how a file holds them."""
    items = [np.asarray(item).tolist() for item in (value if isinstance(value, list | tuple) else np.atleast_1d(value))]
    pairs = as_array([(item.real, item.imag) if isinstance(item, int | float | complex) else item for item in items])
    if pairs.size and pairs.shape[1:] != (2,):
        raise ValueError("expected a list of numbers, or of pairs [real, imaginary]")
    _check_order(len(pairs))
    if not pairs.size:
        return []
    return pairs if pairs[:, 1].any() else as_array(pairs[:, 0])


Roots = Annotated[Any, PlainValidator(_roots), WithJsonSchema({"type": ["array", "number"]})]


def _expanded(roots: Signal) -> tuple[Signal, Signal]:
    """The real and imaginary parts of the monic polynomial that has these roots."""
    real, imaginary = np.ones(1), np.zeros(1)
    for root in roots:
        a, b = root if np.ndim(root) else (root, 0.0)
        real, imaginary = (
            np.append(real, 0.0) - np.append(0.0, a * real - b * imaginary),
            np.append(imaginary, 0.0) - np.append(0.0, a * imaginary + b * real),
        )
    return real, imaginary


def _come_in_pairs(roots: Signal) -> Signal:
    if np.ndim(roots) < 2:
        return True
    # The polynomial of the roots' negated sizes bounds each coefficient, and so the rounding in it.
    scale, _ = _expanded(-np.hypot(roots[:, 0], roots[:, 1]))
    return abs(_expanded(roots)[1]) <= 1e-9 * scale


class ZeroPoleGain(_Rational):
    """A transfer function given by its roots, in s, or in z when the block has its own sample time.

    y = gain (s - zeros[0]) (s - zeros[1]) ... / ((s - poles[0]) (s - poles[1]) ...) u

    Complex roots come with their conjugates, and a file holds each as [real, imaginary]. The states are those of
    `TransferFunction`, and start at 0.
    """

    zeros: Roots = Field([], description="The roots of the numerator.")
    poles: Roots = Field([-1.0], description="The roots of the denominator.")
    gain: float = Field(1.0, allow_inf_nan=False, description="The factor before the fraction, not the steady gain.")

    def polynomials(self) -> tuple[Signal, Signal]:
        return self.gain * _expanded(self.zeros)[0], _expanded(self.poles)[0]

    def order(self) -> int:
        return len(self.poles)

    def requirements(self) -> Values:
        return {
            f"each complex root in '{name}' needs its conjugate there too": _come_in_pairs(roots)
            for name, roots in (("zeros", self.zeros), ("poles", self.poles))
        }


class Matrices(NamedTuple):
    """The matrices of x' = A x + B u and y = C x + D u. A flat list for B, or for D, stands for one input."""

    A: Signal
    B: Signal | None
    C: Signal
    D: Signal | None

    @classmethod
    def checked(cls, A: Signal, B: Signal | None, C: Signal | None, D: Signal) -> Matrices:
        """Raises ValueError if the sizes disagree. Without C the outputs are the states, and D is None if all zero."""
        states = len(A)
        B = B.T if B is not None and B.shape == (1, states) and states > 1 else B
        C = np.eye(states) if C is None else C
        outputs, inputs = len(C), 0 if B is None else B.shape[1]
        if np.ndim(D) < 2 and np.size(D) == outputs * inputs and 1 in (outputs, inputs):
            D = np.reshape(D, (outputs, inputs))
        is_direct = bool(np.any(D != 0))
        system = cls(A, B, C, D if is_direct or np.ndim(D) else None)
        needed = (states, states), (states, inputs), (outputs, states), (outputs, inputs)
        for name, matrix, shape in zip(cls._fields, system, needed, strict=True):
            if matrix is not None and np.shape(matrix) != shape:
                sizes = f"states: {states}, inputs: {inputs}, outputs: {outputs}"
                raise ValueError(f"'{name}' has shape {np.shape(matrix)}, where {shape} is needed ({sizes}).")
        return system if is_direct else system._replace(D=None)

    def input_ports(self) -> dict[str, Port]:
        return {} if self.B is None else {"u": Input(shape=wire_shape(self.B.shape[1]))}

    def motion(self, state: Signal, u: Signals) -> Signal:
        return self.A @ state if self.B is None else self.A @ state + self.B @ np.ravel(u.u)

    def output(self, state: Signal, u: Signals) -> Signal:
        value = self.C @ state if self.D is None else self.C @ state + self.D @ np.ravel(u.u)
        return value.reshape(wire_shape(len(self.C)))


class StateSpace(_Linear):
    """A linear system in state space, which is discrete when the block has its own sample time.

    x' = A x + B u, or x[k + 1] = A x[k] + B u[k]
    y = C x + D u

    x starts at `initial`, and is an output too. With one input, or one output, that signal is a scalar.
    """

    A: Matrix = Field(description="How the states drive each other.")
    B: Matrix | None = Field(None, description="How the inputs drive the states. Without it there is no input.")
    C: Matrix | None = Field(None, description="How the states reach the outputs. By default they are the outputs.")
    D: Array = Field(0.0, description="How the inputs reach the outputs directly.")

    def matrices(self) -> Matrices:
        return Matrices.checked(self.A, self.B, self.C, self.D)

    def ports(self) -> dict[str, Port]:
        system = self.matrices()
        output = Output(shape=wire_shape(len(system.C)))
        return system.input_ports() | {"y": output, "x": State(shape=(len(self.A),), output=True)}

    def requirements(self) -> Values:
        self.matrices()
        return {}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": self.matrices().output(x.x, u)}

    def advance(self, x: Signals, u: Signals) -> Values:
        return {"x": self.matrices().motion(x.x, u)}
