"""What every approximator is: a function of an input and of named groups of parameters."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from math import prod
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt
lazy from matplotlib.axes import Axes

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port
from loopwright.blocks.types import Array, Bound
from loopwright.compiler import RowFunction, jacobian
from loopwright.compiler.graph import Floats
from loopwright.compiler.indexing import Shape
from loopwright.errors import LoopwrightError, suggest
from loopwright.files import FilePath
from loopwright.library.approximators.data import Errors, Samples, as_rows
lazy from loopwright.library.approximators import plots
lazy from loopwright.library.fitting import Report

MOST_PARAMETERS = 10_000_000

Groups = Mapping[str, Any]
"""An array, or a signal, for each group of parameters."""


class Approximator(Block, abstract=True):
    """A function with parameters to learn, as a block without states.

    The parameters come in named groups. Each group has an input port, and takes the block's stored value while that
    port is open. The port `theta` takes all the tuned groups at once, as one vector.

    A structure defines `shapes`, `linear_groups` and `function`. The other methods work on arrays and on signals alike.
    """

    inputs: PositiveInt | None = Field(None, description="The number of inputs, if the structure does not show it.")
    output_count: PositiveInt = Field(1, alias="outputs", description="The number of outputs.")
    tuned: tuple[str, ...] | Literal["all"] | None = Field(
        None, description="The groups that `theta` holds. By default, those in which the output is linear."
    )
    lower: Bound = Field(None, description="Smaller inputs are raised to this.")
    upper: Bound = Field(None, description="Larger inputs are lowered to this.")
    shift: Array | None = Field(None, description="What is then subtracted from the inputs.")
    scale: Array | None = Field(None, description="What they are then divided by.")

    # What a structure defines.

    def shapes(self) -> dict[str, Shape]:
        """The shape of each group."""
        raise NotImplementedError

    def linear_groups(self) -> tuple[str, ...]:
        """The groups in which the output is linear, taken together."""
        raise NotImplementedError

    def function(self, z: Signal, groups: Groups) -> Signal:
        """The vector of outputs, for a vector of inputs that are already clipped and scaled."""
        raise NotImplementedError

    @property
    def input_count(self) -> int:
        return self.inputs or 1

    def stored(self) -> Values:
        """The groups as they were given, where a number stands for a whole group."""
        return {name: getattr(self, name) for name in self.shapes()}

    def with_groups(self, groups: Groups) -> Self:
        """A copy that stores other values for some groups."""
        return self.replace(**groups)

    def safe_bounds(self) -> dict[str, tuple[Any, Any]]:
        """The lower and upper bounds that keep the function defined while its groups are tuned."""
        return {}

    # Parameters.

    def groups(self) -> Values:
        """The stored value of each group, in its full shape."""
        stored = self.stored()
        return {name: np.broadcast_to(stored[name], shape) for name, shape in self.shapes().items()}

    def tuned_groups(self) -> tuple[str, ...]:
        """The groups in `theta`, in their order there."""
        chosen = self.linear_groups() if self.tuned is None else self.shapes() if self.tuned == "all" else self.tuned
        return tuple(name for name in self.shapes() if name in chosen)

    def is_linear(self) -> bool:
        """Whether the output is linear in `theta`."""
        return set(self.tuned_groups()) <= set(self.linear_groups())

    @property
    def size(self) -> int:
        """The length of `theta`."""
        return sum(prod(self.shapes()[name]) for name in self.tuned_groups())

    def flatten(self, groups: Groups | None = None) -> Signal:
        """`theta`: the tuned groups as one vector. Those not given have their stored values."""
        values, shapes = {**self.groups(), **(groups or {})}, self.shapes()
        return np.concatenate([np.ravel(np.broadcast_to(values[name], shapes[name])) for name in self.tuned_groups()])

    def unflatten(self, theta: Signal) -> Values:
        """The tuned groups that a vector holds."""
        if np.shape(theta) != (self.size,):
            raise self._refusal([f"theta has shape {np.shape(theta)}, but the tuned groups hold {self.size} numbers."])
        shapes = {name: self.shapes()[name] for name in self.tuned_groups()}
        starts = accumulate(map(prod, shapes.values()), initial=0)
        return {
            name: np.reshape(theta[start : start + prod(shape)], shape)
            for (name, shape), start in zip(shapes.items(), starts, strict=False)
        }

    def flat_bounds(self, bounds: Mapping[str, Any] | None = None) -> tuple[Floats, Floats]:
        """The bounds of `theta`, from a pair (lower, upper) for some groups and the safe bounds of the others."""
        self.check_names(bounds or {})
        pairs, shapes = {**self.safe_bounds(), **(bounds or {})}, self.shapes()
        lower, upper = dict.fromkeys(shapes, -np.inf), dict.fromkeys(shapes, np.inf)
        for name, (low, high) in pairs.items():
            for side, bound in ((lower, low), (upper, high)):
                if bound is not None:
                    check_shape(f"a bound of {name}", bound, shapes[name])
                    side[name] = bound
        return self.flatten(lower), self.flatten(upper)

    def with_theta(self, theta: Any) -> Self:
        """A copy that stores what a vector of the tuned groups holds."""
        return self.with_groups(self.unflatten(np.asarray(theta)))

    # The function.

    def scaled(self, u: Signal) -> Signal:
        """The input as the structure sees it: a vector, clipped and scaled."""
        if np.ndim(u) > 1 or np.size(u) != self.input_count:
            raise self._refusal([f"it has {self.input_count} input(s), but was given shape {np.shape(u)}."])
        z = np.reshape(u, self.input_count)
        z = z if self.lower is None else np.maximum(z, self.lower)
        z = z if self.upper is None else np.minimum(z, self.upper)
        z = z if self.shift is None else z - self.shift
        return z if self.scale is None else z / self.scale

    def unscaled(self, z: Floats) -> Floats:
        """The inputs that the structure sees as `z`."""
        return z * (1.0 if self.scale is None else self.scale) + (0.0 if self.shift is None else self.shift)

    def rescaled(self, shift: Floats, scale: Floats) -> Self:
        """A copy with another scaling of its inputs."""
        return self.replace(shift=shift, scale=scale)

    def span(self) -> Floats:
        """The lowest inputs that the structure is laid out for, and the highest."""
        return self.unscaled(np.outer([-1.0, 1.0], np.ones(self.input_count)))

    def evaluate(self, u: Signal, groups: Groups | None = None) -> Signal:
        """The output at one input: a scalar if there is one output. Groups not given have their stored values."""
        y = self.function(self.scaled(u), {**self.groups(), **(groups or {})})
        return y[0] if self.output_count == 1 else y

    def regressor(self, u: Signal, groups: Groups | None = None) -> Signal:
        """The gradient of the output by `theta`, with a row for each output if there are several."""
        given = dict(groups or {})
        return jacobian(lambda theta: self.evaluate(u, given | self.unflatten(theta)), self.flatten(given))

    # Data.

    def predict(self, x: Any) -> Floats:
        """The output for each row of `x`."""
        groups = self.groups()
        rows = RowFunction(
            lambda *args: self.evaluate(args[-1], dict(zip(groups, args, strict=False))), shared=len(groups)
        )
        y: Floats = rows(*groups.values(), as_rows(x, "x", self.input_count))
        return y

    def samples(self, pair: Any, name: str = "") -> Samples:
        """A pair (x, y), checked against the numbers of inputs and outputs."""
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise LoopwrightError(f"'{name}' must be a pair (x, y), not {pair!r:.60}.")
        return Samples.checked(pair[0], pair[1], self.input_count, self.output_count, name and f"{name} ")

    def errors(self, x: Any, y: Any) -> Errors:
        """How far the outputs at the rows of `x` are from the rows of `y`."""
        x, y = self.samples((x, y))
        return Errors.of(y - self.predict(x).reshape(y.shape))

    @cached_property
    def report(self) -> Report:
        """How the fit went. `fit` leaves this on the model that it returns. Copies and files do not keep it."""
        raise AttributeError("Only a model that `fit` returned has a report.")

    def plot(
        self,
        file: FilePath | None = None,
        *,
        over: Any = None,
        data: Any = None,
        inputs: Sequence[int] | None = None,
        at: Any = None,
        output: int = 0,
        axes: Axes | None = None,
    ) -> Axes:
        """Draw an output as a curve over one input, or as a surface over two, and save any `file`.

        `over` is (lower, upper) and `data` is (x, y). Other inputs are held at the point `at`, or else mid-range.
        """
        return plots.plot_function(self, file, over, data, inputs, at, output, axes)

    # The block.

    def ports(self) -> dict[str, Port]:
        shapes = self.shapes() | {"theta": (self.size,)}
        return {
            "u": Input(shape=(self.input_count,) if self.input_count > 1 else None),
            **{name: Input(shape=shape, kind="parameters", optional=True) for name, shape in shapes.items()},
            "y": Output(shape=(self.output_count,) if self.output_count > 1 else ()),
        }

    def wired_groups(self, u: Signals) -> Values:
        """The groups that arrive at a block which has this one's inputs."""
        wired = {name: u[name] for name in self.shapes() if u[name] is not None}
        if u.theta is None:
            return wired
        if twice := [name for name in self.tuned_groups() if name in wired]:
            raise ValueError(f"'{twice[0]}' is wired, but is also part of 'theta'. Remove a wire, or change 'tuned'.")
        return wired | self.unflatten(u.theta)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": self.evaluate(u.u, self.wired_groups(u))}

    def requirements(self) -> Values:
        shapes = self.shapes()
        if (size := sum(map(prod, shapes.values()))) > MOST_PARAMETERS:
            raise ValueError(
                f"it would have {size:,} parameters, and the limit is {MOST_PARAMETERS:,}. Make it smaller: "
                "a grid has a rule for every combination of sets, so use fewer sets or inputs, or scattered rules"
            )
        self.check_names(self.tuned if isinstance(self.tuned, tuple) else ())
        for name, value in self.stored().items():
            check_shape(name, value, shapes[name])
        for name in ("lower", "upper", "shift", "scale"):
            check_shape(name, getattr(self, name), (self.input_count,))
        return {
            "'tuned' must name at least one group": self.tuned != (),
            "'scale' must be positive": self.scale is None or self.scale > 0,
            "'lower' must not exceed 'upper'": self.lower is None or self.upper is None or self.lower <= self.upper,
        }

    def check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.shapes():
                raise self._refusal([f"there is no group '{name:.60}'. {suggest(name, self.shapes())}"])


def check_shape(name: str, value: Any, shape: Shape) -> None:
    """Only a number and leading axes of length one may stretch: a row per input is too easily taken for a column."""
    given = np.shape(value)
    if given and (given != shape[-len(given) :] or prod(given) != prod(shape)):
        raise ValueError(f"'{name}' has shape {given}. Give one number, or an array of shape {shape}")


class Regressor(Block):
    """The gradient of an approximator's output by its tuned parameters. It has the approximator's inputs.

    phi = dy / dtheta, so that y = phi @ theta when the linear groups are tuned
    """

    approximator: Approximator = Field(description="The structure to differentiate.")

    def ports(self) -> dict[str, Port]:
        return {**self.approximator.input_ports(), "phi": Output(kind="regressor")}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"phi": self.approximator.regressor(u.u, self.approximator.wired_groups(u))}

    def caption(self) -> str:
        return f"∂ {self.approximator.caption()} / ∂θ"
