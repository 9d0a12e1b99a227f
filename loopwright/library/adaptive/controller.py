"""What the direct and the indirect adaptive controller share: their ports, their surface and their robust terms."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, FiniteFloat, PositiveFloat
lazy from scipy.linalg import block_diag

from loopwright.blocks import Abs, Constant, Equations, Gain, Inport, Mux, Outport, Product, Sum
from loopwright.blocks.block import Block, Values
from loopwright.blocks.equations import Text
from loopwright.blocks.expressions import parse
from loopwright.blocks.types import Array, Bound, Vector
from loopwright.diagrams import Composite, Diagram
from loopwright.diagrams.diagram import blaming
from loopwright.diagrams.handles import Handle
from loopwright.errors import DiagramError
from loopwright.library.adaptive.estimates import GAIN_BOUNDS_NEED, AdaptiveTerm, are_gain_bounds
from loopwright.library.adaptive.laws import AdaptationLaw, GradientLaw, LyapunovMonitor, as_law
from loopwright.library.adaptive.sliding import BoundaryLayer, BoundingTerm, SlidingTerm
from loopwright.library.adaptive.tracking import TrackingSurface
from loopwright.library.approximators import Approximator
from loopwright.library.learning import Parameters

Formula = Annotated[FiniteFloat | Text, Field(union_mode="left_to_right")]
"""A number, or an equation in the time `t` and the signals of `_FORMULA_SIGNALS`."""

_FORMULA_SIGNALS = {"x": "x", "measured": "measured", "nu": "tracking.nu", "surface": "tracking.surface"}


class AdaptiveController(Composite, abstract=True):
    """A controller for a plant whose d-th output derivative is drift(x) + gain(x) u, with both functions unknown.

    Inputs: `reference` (a reference model's `ys`, a scalar set-point, or open for 0), `measured` (the plant's `ys`) and
    `x` (what the approximators see). Outputs: the control `y`, the tracking `error`, the `surface`, and `theta`, which
    holds the parameters of `approximator` and then those of the gain.
    """

    approximator: Approximator = Field(description="The function of x that learns to cancel the drift.")
    gain_bounds: tuple[float, float] = Field(description="The least and the greatest that the input gain can be.")
    sign: Literal[-1, 1] | None = Field(None, description="The sign of the input gain, as a check on its bounds.")
    gain_approximator: Approximator | None = Field(None, description="A function of x for a gain that varies.")

    bandwidth: PositiveFloat | None = Field(5.0, description="How fast the error dies away on the surface, in 1/s.")
    polynomial: Vector | None = Field(None, description="The surface's coefficients, in place of `bandwidth`.")
    decay: PositiveFloat = Field(2.0, description="How fast the surface is approached, in 1/s.")

    adaptation: AdaptationLaw | Array | None = Field(
        None, description="The law for `approximator`, or the gain of a gradient law. By default it suits the bounds."
    )
    gain_adaptation: AdaptationLaw | Array | None = Field(None, description="The same for the gain's parameters.")
    parameter_bounds: tuple[Bound, Bound] = Field((None, None), description="A box for `approximator`'s parameters.")
    frozen: bool = Field(False, description="Whether adaptation is off.")

    sliding: SlidingTerm = Field(default_factory=BoundaryLayer, description="The term that meets `error_bound`.")
    error_bound: Formula = Field(0.0, description="The most that the best approximation misses of the drift.")
    bounding: BoundingTerm | None = Field(None, description="A term that limits the surface, given `drift_bound`.")
    drift_bound: Formula | None = Field(None, description="The most that the size of the whole drift can be.")

    # What a scheme defines.

    def default_gains(self) -> tuple[float, float]:
        """The gains of the two laws, chosen so that the response does not depend on the unit of the control."""
        raise NotImplementedError

    def main_term(self, inside: Diagram) -> Handle:
        """Add the adaptive part of the control, with its parameters in the blocks `estimate` and `gain`."""
        raise NotImplementedError

    def gain_error(self, inside: Diagram, main: Handle) -> Handle | None:
        """Add what the sliding term must meet, beyond `error_bound`, because the input gain varies."""
        raise NotImplementedError

    # The diagram.

    def build(self) -> Diagram:
        inside = Diagram()
        signals = inside.add("reference", Inport(default=0.0)), inside.add("measured", Inport())
        inside.add("x", Inport())
        shape = {"bandwidth": self.bandwidth} if self.polynomial is None else {"polynomial": self.polynomial}
        surface = TrackingSurface(decay=self.decay, **shape)
        tracking = signals >> inside.add("tracking", surface)
        main = self.main_term(inside)
        terms = [main, self._sliding_term(inside, main)]
        if self.bounding is not None:
            limits = self.formula(inside, "drift_bound"), inside.add("least_gain", Constant(value=self.least_gain))
            terms.append((tracking.surface, tracking.nu, *terms, *limits) >> inside.add("bounding", self.bounding))
        control = tuple(terms) >> inside.add("control", Sum(signs="+" * len(terms)))
        theta = (inside.handle("estimate").theta, inside.handle("gain").theta) >> inside.add("parameters", Mux())
        for name, signal in {"y": control, "error": tracking.error, "surface": tracking.surface}.items():
            signal >> inside.add(name, Outport())
        theta >> inside.add("theta", Outport(kind="parameters"))
        return inside

    def _sliding_term(self, inside: Diagram, main: Handle) -> Handle:
        term = inside.add("sliding", self.sliding)
        inside.connect("tracking.surface", term.surface)
        for bound in (self.formula(inside, "error_bound"), self.gain_error(inside, main)):
            if bound is not None:
                bound >> term.bound
        scaled: Handle = term >> inside.add("sliding_gain", Gain(k=1 / self.least_gain))
        return scaled

    def formula(self, inside: Diagram, name: str) -> Handle:
        """Add a block that computes the parameter of this name."""
        value = getattr(self, name)
        if not isinstance(value, str):
            return inside.add(name, Constant(value=value))
        used = [signal for signal in _FORMULA_SIGNALS if signal in parse(value)[1]]
        try:
            block = inside.add(name, Equations(inputs=used, outputs={"y": value}))
        except DiagramError:
            raise ValueError(f"'{name}' can use only the names t, {', '.join(_FORMULA_SIGNALS)} and pi") from None
        for signal in used:
            inside.connect(_FORMULA_SIGNALS[signal], block[signal])
        return block

    def times_size(self, inside: Diagram, name: str, signal: Handle) -> Handle | None:
        """Add the product of a parameter and the size of a signal, unless the parameter is zero."""
        if getattr(self, name) == 0:
            return None
        factors = self.formula(inside, name), signal >> inside.add("size", Abs())
        return factors >> inside.add("gain_error", Product())

    def estimate(self, inside: Diagram, error: Handle) -> Handle:
        """Add `approximator` with its law."""
        lower, upper = self.parameter_bounds
        with blaming("approximator"):
            term = self._term(self.approximator, self.laws()[0], lower=lower, upper=upper)
        return (inside.handle("x"), error) >> inside.add("estimate", term)

    def gain_estimate(self, inside: Diagram, error: Handle, **constant: Any) -> tuple[Handle, Handle]:
        """Add `gain_approximator`, or else a Parameters block, with its law. Returns it and the law's open weight."""
        law = self.laws()[1]
        if self.gain_approximator is not None:
            with blaming("gain_approximator"):
                term = (inside.handle("x"), error) >> inside.add("gain", self._term(self.gain_approximator, law))
            return term, term.weight
        law.check_start(constant.get("initial", 0.0))
        theta, update = inside.add("gain", Parameters(frozen=self.frozen, **constant)), inside.add("gain_law", law)
        error >> update.error
        theta >> update.theta >> theta.rate
        return theta, update.weight

    def _term(self, approximator: Approximator, law: AdaptationLaw, **bounds: Any) -> Block:
        return AdaptiveTerm(approximator=approximator, law=law, frozen=self.frozen, **bounds)

    # Parameters.

    @property
    def least_gain(self) -> float:
        """The input gain that is nearest to zero, with its sign."""
        return min(self.gain_bounds, key=abs)

    @property
    def middle_gain(self) -> float:
        return sum(self.gain_bounds) / 2

    def laws(self) -> list[AdaptationLaw]:
        """The laws of `approximator` and of the gain."""
        given = zip((self.adaptation, self.gain_adaptation), self.default_gains(), strict=True)
        return [as_law(default if law is None else law) for law, default in given]

    def monitor(self, ideal: Any, input_gain: float = 1.0) -> LyapunovMonitor:
        """The block that gives V from this controller's `surface` and `theta`, where `ideal` is the best theta.

        For the direct scheme, give the plant's `input_gain` too.
        """
        if not all(isinstance(law, GradientLaw) for law in self.laws()):
            raise self._refusal(["V is known for gradient laws only. Use those to watch it."])
        sizes = self.approximator.size, self.gain_approximator.size if self.gain_approximator else 1
        gains = zip((law.gain for law in self.laws()), sizes, strict=True)
        matrix = block_diag(*(gain if np.ndim(gain) == 2 else gain * np.eye(size) for gain, size in gains))
        is_diagonal = np.array_equal(matrix, np.diag(np.diag(matrix)))
        return LyapunovMonitor(ideal=ideal, gain=np.diag(matrix) if is_diagonal else matrix, input_gain=input_gain)

    def requirements(self) -> Values:
        if not are_gain_bounds(*self.gain_bounds):
            raise ValueError(f"'gain_bounds' is {self.gain_bounds}, but {GAIN_BOUNDS_NEED}")
        if self.sign not in (None, np.sign(self.least_gain)):
            raise ValueError(f"'sign' is {self.sign}, but 'gain_bounds' is {self.gain_bounds}. Give both the true sign")
        if self.bounding is not None and self.drift_bound is None:
            raise ValueError("'bounding' needs 'drift_bound', a number or an equation such as \"2 + abs(x[0])\"")
        self.open()  # The blocks inside refuse their own parameters now, at the line that gave them.
        if self.polynomial is not None and self.given().get("bandwidth") is not None:
            raise ValueError("give 'polynomial' or 'bandwidth', but not both. Leave one out, or set it to None")
        numbers = {name: value for name, value in self if name.endswith("_bound") and isinstance(value, float)}
        return {f"'{name}' must not be negative": value >= 0 for name, value in numbers.items()}
