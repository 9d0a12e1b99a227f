"""Two controllers that learn by heuristics, after Passino's "Biomimicry for Optimization, Control, and Automation"."""

import numpy as np
from pydantic import Field, NonNegativeFloat

from loopwright.blocks import Compare, Gain, Mux, Product, Sum, TransferFunction, UnitDelay
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output
from loopwright.blocks.types import Period
from loopwright.diagrams import Diagram
from loopwright.diagrams.handles import Handle
from loopwright.library.approximators import Approximator, FuzzySystem, Regressor
from loopwright.library.learning import Parameters
from loopwright.library.schemes.base import Scheme, inports, model_requirements, outports, through

_FIRED = 1e-12
"""The share of the output from which a rule counts as fired. Rounding gives less to the neighbours of a set's peak."""


class Reinforcement(Block):
    """Passes a learning signal whole, unless it is too small to act on.

    y = u if |u| >= threshold, and 0 otherwise or when frozen
    """

    threshold: NonNegativeFloat = Field(0.0, description="The least magnitude that passes.")
    frozen: bool = Field(False, description="Whether nothing passes.")

    u = Input()
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": np.zeros_like(u.u) if self.frozen else np.where(abs(u.u) >= self.threshold, u.u, 0)}


class _Heuristic(Scheme):
    """A function of the error and its rate, which is corrected by how far the plant strays from a reference model."""

    model: TransferFunction = Field(
        default_factory=TransferFunction, description="The wanted response. One in s is sampled by Tustin's rule."
    )
    threshold: NonNegativeFloat = Field(0.0, description="The least correction that is acted on.")
    sample_time: Period = Field(description="The time between hits.")

    def _errors(self) -> tuple[Handle, Handle]:
        """In a new diagram, the error from the reference and the error from the model, each with its rate."""
        reference, measured = inports(Diagram(), reference=1, measured=1)
        ym = through("model", self._sampled_model(), reference)
        outports(ym=ym)
        return self._with_rate("error", reference, measured), self._with_rate("model_error", ym, measured)

    def _with_rate(self, name: str, wanted: Handle, measured: Handle) -> Handle:
        error = through(name, Sum(signs="+-"), wanted, measured)
        rate = TransferFunction(num=[1, -1], den=[float(self.sample_time), 0], **self._timing())
        return through(f"{name}_and_rate", Mux(), error, through(f"{name}_rate", rate, error))

    def _timing(self) -> Values:
        return {"sample_time": self.sample_time, "offset": self.offset}

    def _sampled_model(self) -> TransferFunction:
        if self.model.sample_time is not None:
            return self.model
        order, scale = len(self.model.den) - 1, float(2 / self.sample_time)
        # Row k is s^k, with s = scale (z - 1) / (z + 1), over the common denominator (z + 1)^order.
        powers = np.array([scale**k * np.atleast_1d(np.poly([1] * k + [-1] * (order - k))) for k in range(order + 1)])
        num, den = (part[::-1] @ powers[: len(part)] for part in (self.model.num, self.model.den))
        return self.model.replace(num=num, den=den, **self._timing())

    def _parameters(self, approximator: Approximator) -> Parameters:
        return Parameters(initial=approximator.flatten(), frozen=self.frozen)

    def requirements(self) -> Values:
        shapes = {
            f"'{name}' must have two inputs, an error and its rate, and one output": (
                (part.input_count, part.output_count) == (2, 1)
            )
            for name, part in vars(self).items()
            if isinstance(part, Approximator)
        }
        return super().requirements() | model_requirements(self.model) | shapes


class FMRLC(_Heuristic):
    """Fuzzy model reference learning control (Layne and Passino, 1993).

    u[k] = rules(e, e'; table[k]), where e = reference - measured
    p[k] = inverse(ye, ye'), where ye = model(reference) - measured, and 0 if |p| < threshold
    table[k + 1] = table[k] + p[k], for the rules that fired at hit k - 1

    A rate is the change since the last hit over the sample time, and signals before the start count as 0. The table
    starts as that of `rules`.
    """

    rules: FuzzySystem = Field(description="The controller at the start. Its sets must be triangles or trapezoids.")
    inverse: Approximator = Field(description="The inverse model: what the control lacked, given ye and its rate.")

    def build(self) -> Diagram:
        errors, model_errors = self._errors()
        shares = through("regressor", Regressor(approximator=self.rules), errors)
        fired = through("fired_before", UnitDelay(), through("fired", Compare(to=_FIRED), shares))
        correction = through("inverse", self.inverse, model_errors)
        p = through("reinforcement", Reinforcement(threshold=self.threshold, frozen=self.frozen), correction)
        table = errors.diagram.add("parameters", self._parameters(self.rules))
        through("credit", Product(), fired, p) >> table.increment
        rules = through("rules", self.rules, errors)
        table >> rules.theta
        outports(y=self.limited(rules), theta=table)
        return errors.diagram

    def requirements(self) -> Values:
        return super().requirements() | {
            "Gaussian rules all fire at once. Give 'rules' triangles or trapezoids": self.rules.sets != "gaussian",
            "only the table of 'rules' can learn. Leave out its 'tuned'": self.rules.is_linear(),
        }


class ReinforcementController(_Heuristic):
    """A network, usually of radial basis functions, whose last action is reinforced by how well the model is followed.

    R[k] = gain (ye + horizon ye'), where ye = model(reference) - measured, and 0 if |R| < threshold
    theta[k] = theta[k - 1] + R[k] phi[k - 1], where phi is the gradient of the network by theta
    u[k] = network(e, e'; theta[k]), where e = reference - measured

    A rate is the change since the last hit over the sample time, and signals before the start count as 0. theta starts
    at the network's stored values. The output `theta` is from before the hit's reinforcement.
    """

    network: Approximator = Field(description="The controller at the start. It must be linear in what is tuned.")
    gain: float = Field(1.0, allow_inf_nan=False, description="The learning rate, with the sign of the plant's gain.")
    horizon: NonNegativeFloat = Field(0.0, description="The time by which the model error is extrapolated.")

    def build(self) -> Diagram:
        errors, model_errors = self._errors()
        phi = through("regressor", Regressor(approximator=self.network), errors)
        before = through("regressor_before", UnitDelay(initial=self.network.regressor(np.zeros(2))), phi)
        verdict = through("critic", Gain(k=[[self.gain, self.gain * self.horizon]]), model_errors)
        reward = through("reinforcement", Reinforcement(threshold=self.threshold, frozen=self.frozen), verdict)
        increment = through("credit", Product(), before, reward)
        theta = errors.diagram.add("parameters", self._parameters(self.network))
        increment >> theta.increment
        network = through("network", self.network, errors)
        through("updated", Sum(), theta, increment) >> network.theta
        outports(y=self.limited(network), theta=theta)
        return errors.diagram

    def requirements(self) -> Values:
        nonlinear = "only the output weights of 'network' can learn. Leave out its 'tuned'"
        return super().requirements() | {nonlinear: self.network.is_linear()}

    def caption(self) -> str:
        return "Reinforcement controller"
