"""Estimates of a plant's unknown parts, and the control that trusts them."""

import numpy as np
from pydantic import Field

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.boundary import Inport, Outport
from loopwright.blocks.gradients import Gradient
from loopwright.blocks.ports import Input, Output
from loopwright.diagrams import Diagram
from loopwright.library.adaptive.laws import AdaptationLaw, GradientLaw
from loopwright.library.learning import LearningModel

_MARGIN = 0.1
"""How far a limited gain may pass its bounds, as a share of the one that is nearer to zero."""

GAIN_BOUNDS_NEED = "the input gain needs a known sign. Give two finite bounds on one side of zero, the lower one first"


def are_gain_bounds(lower: Signal, upper: Signal) -> Signal:
    return (lower <= upper) & (lower * upper > 0) & np.isfinite(upper - lower)


class AdaptiveTerm(LearningModel):
    """An approximator whose parameters follow an update law.

    y = approximator(u; theta),  theta' = law(weight dy/dtheta, error)

    `theta` starts at the approximator's stored values. A positive product of `error` and `weight` raises y.
    """

    law: AdaptationLaw = Field(default_factory=GradientLaw, description="How the parameters move.")

    def build(self) -> Diagram:
        inside = Diagram()
        u, error = inside.add("u", Inport()), inside.add("error", Inport())
        weight = inside.add("weight", Inport(default=1.0))
        theta, y = inside.add("parameters", self.parameters_block()), inside.add("approximator", self.approximator)
        u >> y
        theta >> y.theta
        # A gradient along the wire reuses the approximator's own memberships, where a Regressor would compute its own.
        phi = (y, theta) >> inside.add("regressor", Gradient())
        (phi, error, theta, weight) >> inside.add("law", self.law) >> theta.rate
        y >> inside.add("y", Outport())
        theta >> inside.add("theta", Outport())
        return inside

    def requirements(self) -> Values:
        self.law.check_start(self.approximator.flatten())
        need = "the approximator must have one output. Use a term for each"
        return super().requirements() | {need: self.approximator.output_count == 1}

    def caption(self) -> str:
        return f"Adaptive {self.approximator.caption()}"


class CertaintyEquivalence(Block):
    """The control that would give the output the derivative nu, if the estimates of the plant were right.

    y = (nu - drift) / gain

    The wires into `drift` are added, so known parts go in beside the estimate.
    """

    nu = Input(shape=())
    drift = Input(shape=(), summed=True, default=0.0)
    gain = Input(shape=())
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": (u.nu - u.drift) / u.gain}

    def caption(self) -> str:
        return "(nu - drift) / gain"


class GainLimit(Block):
    """Keeps an estimate of the input gain away from zero, whatever its approximator and its known part.

    y = clip(u, lower - margin, upper + margin),  where the margin is a tenth of the bound that is nearer to zero
    admitted = weight, faded to 0 across the margin while weight error moves u further out

    The wires into `u` are added. `admitted` takes the place of `weight` in the estimate's update law. That projects the
    estimate itself, and keeps the Lyapunov function from rising while the true gain is within the bounds.
    """

    lower: float = Field(1.0, description="The least that the true gain can be.")
    upper: float = Field(2.0, description="The greatest that the true gain can be.")

    u = Input(shape=(), summed=True)
    error = Input(shape=())
    weight = Input(shape=())
    y = Output()
    admitted = Output()

    def requirements(self) -> Values:
        return {GAIN_BOUNDS_NEED: are_gain_bounds(self.lower, self.upper)}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        margin = _MARGIN * np.minimum(abs(self.lower), abs(self.upper))
        beyond = np.where(u.weight * u.error > 0, u.u - self.upper, self.lower - u.u)
        return {
            "y": np.clip(u.u, self.lower - margin, self.upper + margin),
            "admitted": u.weight * np.clip(1 - beyond / margin, 0, 1),
        }

    def caption(self) -> str:
        return "Gain limit"
