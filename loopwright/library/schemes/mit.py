"""The MIT rule."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from loopwright.blocks import Dot, Mux, Sum, TransferFunction
from loopwright.blocks.block import Values
from loopwright.blocks.shapes import only_for
from loopwright.blocks.types import Array, Bound, Initial
from loopwright.diagrams import Diagram
from loopwright.library.adaptive.laws import AdaptationLaw, as_law
from loopwright.library.learning import Parameters
from loopwright.library.schemes.base import Scheme, inports, model_requirements, outports, through


class MITRule(Scheme):
    """Moves two gains down the gradient of the squared error from a reference model (Whitaker and others, 1958).

    u = theta @ [reference, -measured]
    theta' = sign adaptation (ym - measured) model([reference, -measured]),  where ym = model(reference)

    The model stands in for the unknown closed loop in the gradient. theta starts at `initial`. Nothing guarantees
    stability: a large gain or a large reference can make the loop diverge, and a law with `normalisation` removes the
    dependence on the reference.
    """

    model: TransferFunction = Field(default_factory=TransferFunction, description="The wanted response.")
    adaptation: AdaptationLaw | Array = Field(1.0, description="The update law, or the gain of a gradient law.")
    sign: Literal[-1, 1] = Field(1, description="The sign of the plant's gain, over that of the model's.")
    feedback: bool = Field(True, description="Whether there is a feedback gain. Without it, theta is one number.")
    parameter_bounds: tuple[Bound, Bound] = Field((None, None), description="The least and the greatest theta.")
    initial: Annotated[Initial, only_for("parameters")] = Field(None, description="The gains at the start.")

    def build(self) -> Diagram:
        inside, (lower, upper) = Diagram(), self.parameter_bounds
        reference, measured = inports(inside, reference=1, measured=1)
        signals = through("signals", Mux(), reference, -measured) if self.feedback else reference
        ym = through("model", self.model, reference)
        error = through("error", Sum(signs="+-" if self.sign > 0 else "-+"), ym, measured)
        sensitivity = through("sensitivity", self.model.replace(initial=None), signals)
        start = np.zeros(2) if self.feedback else 0.0
        theta = inside.add("parameters", Parameters(initial=start, lower=lower, upper=upper, frozen=self.frozen))
        through("law", as_law(self.adaptation), sensitivity, error, theta) >> theta.rate
        outports(y=self.limited(through("control", Dot(), theta, signals)), ym=ym, theta=theta)
        return inside

    def requirements(self) -> Values:
        as_law(self.adaptation)  # Refuses a bad gain now, at the line that gave it.
        return super().requirements() | model_requirements(self.model)

    def caption(self) -> str:
        return "MIT rule"
