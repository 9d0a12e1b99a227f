"""The self-tuning regulator, and the pole placement that it repeats at every hit."""

from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from loopwright.blocks import Dot, Mux, Product, Sum, TappedDelay, UnitDelay
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.linear import Polynomial, Roots, ZeroPoleGain
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.types import Period, Vector
from loopwright.diagrams import Diagram
from loopwright.diagrams.handles import Handle
from loopwright.library.approximators import Linear
from loopwright.library.learning import Learner, RecursiveLeastSquares, Update
from loopwright.library.schemes.base import Scheme, inports, outports, stability, through

_TOLERANCE = 1e-8


class PolePlacement(Block):
    """The controller R u = T reference - S y that gives the plant A y = B u a chosen characteristic polynomial.

    A R + B S = characteristic,  T = characteristic(1) / B(1)

    All are polynomials in 1/z. `theta` holds the coefficients of A after its leading 1, and then the last ones of B,
    which has the same degree. The output R leaves out its leading 1. No zero is cancelled. While A and B share a root
    that the characteristic lacks, or B(1) is 0, there is no such controller, and the last one is kept; at first, 0.
    """

    order: PositiveInt = Field(1, le=50, description="The degree of A.")
    characteristic: Vector = Field([1.0, -0.5], description="The closed loop's polynomial, starting with 1.")
    integral: bool = Field(False, description="Whether R has a root at 1.")

    needs_rate: ClassVar[bool] = True

    def ports(self) -> dict[str, Port]:
        n = self.order
        outputs = {"R": Output(shape=(n,)), "S": Output(shape=(n + 1,)), "T": Output(shape=())}
        return {"theta": Input(shape=("p",), kind="parameters"), "last": State(shape=(2 * n + 2,)), **outputs}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        gains = self.updates(t, x, u)["last"]
        return {"R": gains[: self.order], "S": gains[self.order : -1], "T": gains[-1]}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        gains, exists = self.design(u.theta)
        return {"last": np.where(exists, gains, x.last)}

    def design(self, theta: Signal) -> tuple[Signal, Signal]:
        """R, S and T as one vector, and whether they solve the equation."""
        n, size = self.order, self.pole_count + 1
        if not n < len(theta) <= 2 * n:
            raise ValueError(f"'theta' has {len(theta)} elements. Order {n} takes from {n + 1} to {2 * n}.")
        a, b = self._with_integrator(np.append(1.0, theta[:n])), _padded(theta[n:], n + 1, 2 * n + 1 - len(theta))
        columns = [_padded(a, size, shift) for shift in range(n)]
        columns += [_padded(b, size, shift) for shift in range(size - n)]
        sylvester, wanted = np.stack(columns, axis=1), _padded(self.characteristic, size)
        solution = np.linalg.solve(sylvester, wanted)
        r, s = _padded(self._with_integrator(solution[:n]), n + 1), _padded(solution[n:], n + 1)
        is_solved = np.sum(abs(sylvester @ solution - wanted)) < _TOLERANCE
        has_gain = abs(np.sum(b)) > _TOLERANCE * np.sum(abs(b))
        return np.append(np.concatenate([r[1:], s]), np.sum(wanted) / np.sum(b)), is_solved & has_gain

    @property
    def pole_count(self) -> int:
        return 2 * self.order - 1 + self.integral

    def _with_integrator(self, polynomial: Signal) -> Signal:
        return np.append(polynomial, 0.0) - np.append(0.0, polynomial) if self.integral else polynomial

    def requirements(self) -> Values:
        too_many = f"the loop has {self.pole_count} pole(s) to place, not {len(self.characteristic) - 1}. Give fewer"
        return {
            too_many: len(self.characteristic) <= self.pole_count + 1,
            "'characteristic' must start with 1": self.characteristic[0] == 1,
        }

    def caption(self) -> str:
        return "A R + B S = P"


def _padded(coefficients: Signal, size: int, shift: int = 0) -> Signal:
    return np.concatenate([np.zeros(shift), coefficients, np.zeros(size - shift - len(coefficients))])


class SelfTuningRegulator(Scheme):
    """Estimates a plant in z at every hit, and places the poles for that estimate (Astrom and Wittenmark, 1973, 1980).

    measured = num(z) / den(z) u, whose coefficients theta = [den[1:], num] are learned
    R u = T reference - S measured, from `PolePlacement`, with u clipped to its limits

    `num` and `den` are the first guess, and their lengths fix the orders and the delay. The plant's zeros are kept, so
    they may be unstable. With `integral`, the estimator sees differences between hits, which a constant load does not
    bias. Signals before the start count as 0, and an estimate is used from the hit after it is made.
    """

    num: Polynomial = Field([1.0], description="The first guess at the numerator, in falling powers of z.")
    den: Polynomial = Field([1.0, -0.5], description="The first guess at the denominator, which has the higher degree.")
    poles: Roots = Field([0.5], description="The poles of the closed loop, in z. Any others are put at 0.")
    integral: bool = Field(False, description="Whether the controller has an integrator, against constant loads.")
    update: Update = Field(default_factory=RecursiveLeastSquares, description="How the coefficients are learned.")
    sample_time: Period = Field(description="The time between hits.")

    def build(self) -> Diagram:
        inside, order = Diagram(), len(self.den) - 1
        reference, measured = inports(inside, reference=1, measured=1)
        model = Linear(inputs=order + len(self.num), bias=False, weights=self._guess())
        estimator = inside.add("estimator", Learner(approximator=model, update=self.update, frozen=self.frozen))
        design = through("design", self._placement(), estimator.theta)

        outputs = through("outputs", TappedDelay(taps=order, newest_first=True, include_current=True), measured)
        controls = inside.add("controls", TappedDelay(taps=order, newest_first=True))
        terms = [
            through("feedforward", Product(), design.T, reference),
            through("feedback", Dot(), design.S, outputs),
            through("recursion", Dot(), design.R, controls),
        ]
        u = self.limited(through("control", Sum(signs="+--"), *terms))
        u >> controls

        if self.integral:
            outputs, controls = _differenced("earlier_outputs", outputs), _differenced("earlier_controls", controls)
        (through("past", Mux(), -outputs[1:], controls[-len(self.num) :]), outputs[0]) >> estimator
        outports(y=u, theta=estimator.theta)
        return inside

    def _guess(self) -> Signal:
        return np.concatenate([self.den[1:], self.num]) / self.den[0]

    def _placement(self) -> PolePlacement:
        _, characteristic = ZeroPoleGain(poles=self.poles).polynomials()
        return PolePlacement(order=len(self.den) - 1, characteristic=characteristic, integral=self.integral)

    def requirements(self) -> Values:
        if len(self.num) >= len(self.den):
            raise ValueError(
                "a control cannot act on the sample that it is computed from. Make 'den' longer than 'num'"
            )
        placement = self._placement()
        try:
            _, exists = placement.design(self._guess())
        except np.linalg.LinAlgError:
            exists = False
        hopeless = "no controller suits the first guess. Give a 'num' that has no root at 1, and none shared with 'den'"
        return (
            super().requirements() | stability("poles", np.roots(placement.characteristic), True) | {hopeless: exists}
        )

    def caption(self) -> str:
        return "Self-tuning regulator"


def _differenced(name: str, signal: Handle) -> Handle:
    return signal - through(name, UnitDelay(), signal)
