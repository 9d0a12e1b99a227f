"""Model reference adaptive control by state feedback: direct, indirect and L1. All three have the same ports."""

import numpy as np
from pydantic import Field, FiniteFloat, PositiveFloat

from loopwright.blocks import Constant, Gain, Integrator, Product, StateSpace, Sum
from loopwright.blocks.block import Values
from loopwright.blocks.shapes import wire_shape
from loopwright.blocks.types import Array
from loopwright.diagrams.handles import Handle
from loopwright.library.adaptive.laws import AdaptationLaw, as_law
from loopwright.library.approximators import Approximator, Polynomial
from loopwright.library.schemes.base import SinceStart, through
from loopwright.library.schemes.state_feedback import StateFeedbackScheme


class DirectMRAC(StateFeedbackScheme):
    """Learns the controller's gains from the error between the plant and the reference model.

    u = baseline - Theta x - Psi reference - f(x)
    Theta' = adaptation B' P e x',  and likewise Psi and f,  where e = x - xm

    `StateFeedbackScheme` gives the plant, the baseline and P. Theta and Psi start at 0. With limits, e leaves out the
    model's response to the part of the control that they cut off, so that saturation is not learned as a fault.
    """

    def control(self, reference: Handle, x: Handle, xm: Handle, baseline: Handle) -> Handle:
        design, is_limited = self.design(), self.lower is not None or self.upper is not None
        error = through("error", Sum(signs="+--" if is_limited else "+-"), x, xm)
        weighted = self.weighted(error)
        feedforward = self.linear_term("reference_term", design.Bm.shape[1], reference, weighted)
        wanted = through("control", Sum(signs="+-"), baseline, self.uncertainty(x, weighted, feedforward))
        u = self.limited(wanted)
        if is_limited:
            through("shortfall", StateSpace(A=self.Am, B=design.B), u - wanted) >> error.u3
        return u

    def caption(self) -> str:
        return "Direct MRAC"


class _Predicting(StateFeedbackScheme):
    """Learns the plant, from the error of a model that predicts its state."""

    gain_bounds: tuple[FiniteFloat, FiniteFloat] = Field(
        (0.1, 10.0), description="The least and the greatest that an input's effect can be, as multiples of B's."
    )

    def inverted(self, baseline: Handle, uncertainty: Handle, gain: Handle) -> Handle:
        """Add the blocks that give the u for which gain u + uncertainty follows the baseline."""
        raise NotImplementedError

    def control(self, reference: Handle, x: Handle, xm: Handle, baseline: Handle) -> Handle:
        design, (least, greatest) = self.design(), self.gain_bounds
        motion = x.diagram.add("predictor", Integrator(initial=np.zeros(wire_shape(len(self.Am)))))
        error = through("error", Sum(signs="+-"), through("moved", SinceStart(), x), motion)
        weighted = self.weighted(error)
        uncertainty = self.uncertainty(x, weighted)
        # The change from 1 is what is learned, so that a law's leak pulls toward the nominal plant.
        constant, bounds = _constant(len(self.Am)), (least - 1, greatest - 1)
        change = self.term("gain_term", constant, as_law(self.adaptation), bounds, x, weighted)
        gain = through("gain", Sum(), change, x.diagram.add("one", Constant()))
        u = self.limited(self.inverted(baseline, uncertainty, gain))
        u >> change.weight
        terms = [
            through("A", Gain(k=design.A), x),
            through("B", Gain(k=design.B), gain * u + uncertainty),
            through("Am", Gain(k=self.Am), error),
        ]
        through("rate", Sum(signs="++-"), *terms) >> motion
        return u

    def requirements(self) -> Values:
        least, greatest = self.gain_bounds
        return super().requirements() | {
            "'gain_bounds' must be positive. Put the sign of an input in its column of 'B'": least > 0,
            "'gain_bounds' must enclose 1, where the estimate starts. Scale 'B' to suit": least <= 1 <= greatest,
        }


def _constant(inputs: int) -> Polynomial:
    return Polynomial(inputs=inputs, degree=0)


class IndirectMRAC(_Predicting):
    """Learns the plant from the error of a state predictor, and inverts what it has learned.

    u = (baseline - Theta x - f(x)) / gain
    xp' = A x + B (gain u + Theta x + f(x)) - Am e,  where e = x - xp
    Theta' = adaptation B' P e x',  and likewise f and, with u as its regressor, gain

    `StateFeedbackScheme` gives the plant, the baseline and P. xp starts at x, Theta at 0 and gain at 1. The predictor
    sees the limited control, so saturation does not disturb the estimates.
    """

    def inverted(self, baseline: Handle, uncertainty: Handle, gain: Handle) -> Handle:
        return through("control", Product(ops="*/"), baseline - uncertainty, gain)

    def caption(self) -> str:
        return "Indirect MRAC"


class L1Adaptive(_Predicting):
    """Learns the plant very fast, and cancels only what passes a low-pass filter (Cao and Hovakimyan, 2008).

    u = Kx x + v,  v' = bandwidth (baseline - gain u - Theta x - f(x)),  from v = 0

    The estimates are those of `IndirectMRAC`. By default f is one number for each input, which follows a disturbance
    that varies in time. `adaptation` sets how closely the loop follows its ideal, in which the estimates are right, and
    `bandwidth` trades the ideal's accuracy against its tolerance of delay. That the ideal is stable is not checked: the
    bandwidth must be high enough for the largest Theta. The filter uses u before its limits, so it does not wind up.
    """

    adaptation: AdaptationLaw | Array = Field(1000.0, description="The update law, or the gain of a gradient law.")
    bandwidth: PositiveFloat = Field(10.0, allow_inf_nan=False, description="The filter's corner at gain 1, in rad/s.")

    def disturbance_model(self) -> Approximator:
        return self.approximator or _constant(len(self.Am))

    def inverted(self, baseline: Handle, uncertainty: Handle, gain: Handle) -> Handle:
        inside = baseline.diagram
        filtered = inside.add("filter", Integrator(initial=np.zeros(wire_shape(self.design().B.shape[1]))))
        u = through("control", Sum(), inside.handle("Kx"), filtered)
        mismatch = through("mismatch", Sum(signs="+--"), baseline, gain * u, uncertainty)
        through("bandwidth", Gain(k=self.bandwidth), mismatch) >> filtered
        return u

    def caption(self) -> str:
        return "L1 adaptive"
