"""Extremum seeking."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from loopwright.blocks import Gain, Product, Sine, Sum, TransferFunction
from loopwright.blocks.block import Signal, Values
from loopwright.blocks.shapes import common_shape, only_for
from loopwright.blocks.types import Array, Initial
from loopwright.diagrams import Diagram
from loopwright.library.learning import Parameters
from loopwright.library.schemes.base import Scheme, SinceStart, inports, outports, through

_FILTER_SHARE = 0.2
"""The default corner of both filters, as a share of the slowest dither's frequency."""


class ExtremumSeeking(Scheme):
    """Finds the inputs that minimise or maximise a measured objective, without a model (Krstic and Wang, 2000).

    u = theta + amplitude sin(omega t)
    slope = low_pass / (s + low_pass) [2 / amplitude sin(omega t + phase) s / (s + high_pass) measured]
    theta' = -gain slope for a minimum, and gain slope for a maximum

    `slope` estimates the objective's gradient, so `gain` is the rate of a gradient search at any amplitude. There is
    one input for each frequency. theta starts at `initial`, and stays far enough inside the limits for u to keep them.
    The high-pass filter starts settled, so a constant in the objective has no effect.
    """

    goal: Literal["minimum", "maximum"] = Field("minimum", description="Which extremum to seek.")
    omega: Array = Field(10.0, description="The dither's frequency in rad/s, or a different one for each input.")
    amplitude: Array = Field(0.1, description="The dither's amplitude, for all the inputs or for each.")
    gain: Array = Field(0.1, description="The rate of the search, for all the inputs or for each.")
    phase: Array = Field(0.0, description="The plant's phase at each frequency, in radians. A lag is negative.")
    high_pass: PositiveFloat | None = Field(
        None, description="The corner of the filter before demodulation. By default, a fifth of the lowest frequency."
    )
    low_pass: PositiveFloat | None = Field(
        None, description="The corner of the filter after it, with the same default."
    )
    initial: Annotated[Initial, only_for("parameters")] = Field(None, description="Where the search starts.")

    def build(self) -> Diagram:
        inside = Diagram()
        (measured,) = inports(inside, measured=1)
        high, low = (corner or _FILTER_SHARE * np.min(self.omega) for corner in (self.high_pass, self.low_pass))

        change = through("change", SinceStart(), measured)
        ripple = through("high_pass", TransferFunction(num=[1, 0], den=[1, high]), change)
        carrier = inside.add("carrier", Sine(omega=self.omega, amplitude=2 / self.amplitude, phase=self.phase))
        demodulated = through("demodulator", Product(), ripple, carrier)
        slope = through("low_pass", TransferFunction(num=[low], den=[1, low]), demodulated)
        rate = through("gain", Gain(k=self.gain if self.goal == "maximum" else -self.gain), slope)
        theta = through("parameters", self._parameters(), rate)
        dither = inside.add("dither", Sine(omega=self.omega, amplitude=self.amplitude))
        outports(y=through("probe", Sum(), theta, dither), theta=theta, slope=slope)
        return inside

    def _parameters(self) -> Parameters:
        lower, upper = (None if np.isinf(bound).all() else bound for bound in self._room())
        return Parameters(initial=np.zeros(np.shape(self.omega)), lower=lower, upper=upper, frozen=self.frozen)

    def _room(self) -> tuple[Signal, Signal]:
        """The bounds of theta, which leave room for the dither."""
        return (
            -np.inf if self.lower is None else self.lower + self.amplitude,
            np.inf if self.upper is None else self.upper - self.amplitude,
        )

    def requirements(self) -> Values:
        start = self.initial.get("parameters", 0.0) if isinstance(self.initial, dict) else 0.0
        start = start.get("theta", 0.0) if isinstance(start, dict) else start
        shape = common_shape(self.omega, self.amplitude, self.gain, self.phase, self.lower, self.upper, start)
        if shape != np.shape(self.omega) or len(shape) > 1:
            raise ValueError(f"the inputs have shape {shape}. Give 'omega' as a list, with a frequency for each input")
        least, greatest = self._room()
        inside = "'initial' must lie at least 'amplitude' inside the limits. Move it, or make the dither smaller"
        needs = super().requirements() | {
            "'omega' and 'amplitude' must be positive": (self.omega > 0) & (self.amplitude > 0),
            "'gain' must not be negative. Set 'goal' to choose the direction": self.gain >= 0,
            "inputs that share a frequency cannot be told apart. Give each its own 'omega'": (
                np.unique(self.omega).size == np.size(self.omega)
            ),
            inside: (least <= start) & (start <= greatest),
        }
        if self.sample_time is not None:
            limit = np.pi / float(self.sample_time)
            needs[f"the samples would miss the dither. Keep 'omega' below pi / sample_time, {limit:g}"] = (
                self.omega < limit
            )
        return needs

    def caption(self) -> str:
        return "Extremum seeking"
