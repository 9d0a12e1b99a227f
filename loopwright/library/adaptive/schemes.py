"""The indirect and the direct adaptive controller, in the manner of Spooner and Passino (1996)."""

import numpy as np
from pydantic import Field, FiniteFloat

from loopwright.blocks import Constant, Gain, Product, Sum
from loopwright.blocks.block import Values
from loopwright.diagrams import Diagram
from loopwright.diagrams.handles import Handle
from loopwright.library.adaptive.controller import AdaptiveController, Formula
from loopwright.library.adaptive.estimates import CertaintyEquivalence, GainLimit

# The default gains of the two laws, for a plant whose input gain is 1.
_DRIFT_PACE = 10.0
_GAIN_PACE = 0.02


class IndirectController(AdaptiveController):
    """Learns the plant's drift and input gain, and applies the control that would be right if they were exact.

    main = (nu - known_drift - approximator(x)) / gain
    y = main + sliding(surface, error_bound + gain_error_bound |main|) / least_gain + bounding
    theta' = -adaptation phi surface,  and for the gain's parameters -gain_adaptation phi main surface

    The gain is one learned number, which starts at `initial_gain` and stays within `gain_bounds`. With `known_gain`
    or `gain_approximator` it is that known part, or `initial_gain`, plus a learned part, through a GainLimit.
    The ports are those of every `AdaptiveController`, and `TrackingSurface` defines `surface` and nu.
    """

    initial_gain: FiniteFloat | None = Field(None, description="The first guess at the gain. By default, mid-way.")
    known_drift: Formula | None = Field(None, description="The part of the drift that need not be learned.")
    known_gain: Formula | None = Field(None, description="The part of the gain that need not be learned.")
    gain_error_bound: Formula = Field(0.0, description="The most that the best approximation misses of the gain.")

    def default_gains(self) -> tuple[float, float]:
        return _DRIFT_PACE, _GAIN_PACE * self.middle_gain**2

    def main_term(self, inside: Diagram) -> Handle:
        tracking = inside.handle("tracking")
        error = tracking.surface >> inside.add("reversed", Gain(k=-1))
        main: Handle = (tracking.nu, self.estimate(inside, error)) >> inside.add("main", CertaintyEquivalence())
        if self.known_drift is not None:
            self.formula(inside, "known_drift") >> main.drift
        self._gain(inside, error, main) >> main.gain
        return main

    def _gain(self, inside: Diagram, error: Handle, main: Handle) -> Handle:
        (lower, upper), guess = self.gain_bounds, self.initial_gain or self.middle_gain
        if self.known_gain is None and self.gain_approximator is None:
            gain, weight = self.gain_estimate(inside, error, initial=guess, lower=lower, upper=upper)
            main >> weight
            return gain
        learned, weight = self.gain_estimate(inside, error)
        limit = (learned, error, main) >> inside.add("gain_limit", GainLimit(lower=lower, upper=upper))
        if self.known_gain is None:
            inside.add("initial_gain", Constant(value=guess)) >> limit
        else:
            self.formula(inside, "known_gain") >> limit
        limit.admitted >> weight
        return limit

    def gain_error(self, inside: Diagram, main: Handle) -> Handle | None:
        return self.times_size(inside, "gain_error_bound", main)

    def requirements(self) -> Values:
        (lower, upper), guess = self.gain_bounds, self.initial_gain
        needs = super().requirements()
        if guess is not None and not lower <= guess <= upper:
            raise ValueError(f"'initial_gain' is outside 'gain_bounds'. Choose one from {lower:g} to {upper:g}")
        return needs | {"give 'known_gain' or 'initial_gain', but not both": None in (guess, self.known_gain)}

    def caption(self) -> str:
        return "Indirect adaptive"


class DirectController(AdaptiveController):
    """Learns the ideal control (nu - drift) / gain itself, and never divides by an estimate.

    main = known_control + approximator(x) + gain nu
    y = main + sliding(surface, error_bound + gain_rate_bound |surface| / (2 |least_gain|)) / least_gain + bounding
    theta' = sign adaptation phi surface,  and for the gain's parameters sign gain_adaptation phi nu surface

    Here `gain` is the weight of nu, whose ideal is 1 over the plant's gain. It is one learned number that starts at
    `nu_weight`, or else that plus `gain_approximator`. A bound W on the error in the control is an `error_bound` of
    W |least_gain|. The ports are those of every `AdaptiveController`, and `TrackingSurface` defines `surface` and nu.
    """

    nu_weight: FiniteFloat | None = Field(None, description="The first weight of nu. By default, 1 / the middle gain.")
    known_control: Formula | None = Field(None, description="A fixed controller, to which the learned one is added.")
    gain_rate_bound: Formula = Field(0.0, description="The fastest that the plant's input gain can change.")

    def default_gains(self) -> tuple[float, float]:
        return _DRIFT_PACE / abs(self.middle_gain), _GAIN_PACE / abs(self.middle_gain)

    def main_term(self, inside: Diagram) -> Handle:
        tracking = inside.handle("tracking")
        error = tracking.surface >> inside.add("signed", Gain(k=np.sign(self.least_gain)))
        first = 1 / self.middle_gain if self.nu_weight is None else self.nu_weight
        gain, weight = self.gain_estimate(inside, error, initial=first)
        tracking.nu >> weight
        if self.gain_approximator is not None and first:
            gain = (gain, inside.add("nu_weight", Constant(value=first))) >> inside.add("whole_gain", Sum())
        parts = [self.estimate(inside, error), (gain, tracking.nu) >> inside.add("feedback", Product())]
        if self.known_control is not None:
            parts.append(self.formula(inside, "known_control"))
        return tuple(parts) >> inside.add("main", Sum(signs="+" * len(parts)))

    def gain_error(self, inside: Diagram, main: Handle) -> Handle | None:
        product = self.times_size(inside, "gain_rate_bound", inside.handle("tracking").surface)
        if product is None:
            return None
        share: Handle = product >> inside.add("gain_error_share", Gain(k=0.5 / abs(self.least_gain)))
        return share

    def caption(self) -> str:
        return "Direct adaptive"
