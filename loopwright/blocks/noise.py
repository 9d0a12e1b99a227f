"""Noise and test sequences. All are sampled, and hold their value between hits."""

from math import prod
from typing import ClassVar

import numpy as np
from pydantic import Field

from loopwright.blocks import run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Output, Port, State
from loopwright.blocks.shapes import common_shape, in_order, initial_of
from loopwright.blocks.types import Array

# The middle terms of a primitive polynomial of each degree, chosen so that the sequences equal SciPy's `max_len_seq`.
_TAPS = {
    2: [1], 3: [2], 4: [3], 5: [3], 6: [5], 7: [6], 8: [7, 6, 1], 9: [5], 10: [7], 11: [9], 12: [11, 10, 4],
    13: [12, 11, 8], 14: [13, 12, 2], 15: [14], 16: [15, 13, 4], 17: [14], 18: [11], 19: [18, 17, 14], 20: [17],
    21: [19], 22: [21], 23: [18], 24: [23, 22, 17], 25: [22], 26: [25, 24, 20], 27: [26, 25, 22], 28: [25], 29: [27],
    30: [29, 28, 7], 31: [28], 32: [31, 30, 10],
}  # fmt: skip


class _Noise(Block):
    needs_rate: ClassVar[bool] = True

    y = Output()


class GaussianNoise(_Noise):
    """An independent Gaussian value at each hit, for each element of its parameters.

    y ~ N(mean, std^2)

    The values follow from the run's seed, the block's path and the hit's number. Simulink's Random Number takes a
    variance, and a seed of its own.
    """

    mean: Array = Field(0.0, description="The mean.")
    std: Array = Field(1.0, description="The standard deviation.")

    def requirements(self) -> Values:
        return {"'std' must not be negative": self.std >= 0}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": self.mean + self.std * run.normal(common_shape(self.mean, self.std))}


class UniformNoise(_Noise):
    """An independent, evenly spread value at each hit, for each element of its parameters.

    y ~ U(lower, upper)

    The values follow from the run's seed, the block's path and the hit's number.
    """

    lower: Array = Field(-1.0, description="The least value.")
    upper: Array = Field(1.0, description="The greatest value.")

    def requirements(self) -> Values:
        return in_order(lower=self.lower, upper=self.upper)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": self.lower + (self.upper - self.lower) * run.uniform(common_shape(self.lower, self.upper))}


class WhiteNoise(_Noise):
    """Band-limited white noise, whose effect on a slower system does not depend on the sample time.

    y ~ N(0, power / sample_time)

    Its integral over a time T has the variance power T. The values follow from the run's seed, the block's path and
    the hit's number.
    """

    power: Array = Field(0.1, description="The height of the two-sided power spectral density.")

    def requirements(self) -> Values:
        return {"'power' must not be negative": self.power >= 0}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": np.sqrt(self.power / run.period()) * run.normal(np.shape(self.power))}


class PRBS(Block):
    """A pseudo-random binary sequence of maximal length, which repeats after 2^order - 1 hits.

    y = amplitude or -amplitude

    It does not depend on the seed. The state holds the next `order` signs, and starts as all 1. Another `initial`
    starts the same sequence at another place.
    """

    order: int = Field(10, ge=min(_TAPS), le=max(_TAPS), description="The length of the shift register.")
    amplitude: Array = Field(1.0, description="The size of the output.")

    def ports(self) -> dict[str, Port]:
        return {"signs": State(1.0, shape=(self.order,)), "y": Output()}

    def requirements(self) -> Values:
        signs = initial_of(self, "signs", default=1.0)
        return {"'initial' must hold only 1 and -1, and not only -1": np.all(abs(signs) == 1) & np.any(signs == 1)}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": self.amplitude * x.signs[0]}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        # For an even number of signs, the negated product is the exclusive or.
        return {"signs": np.append(x.signs[1:], -prod(x.signs[tap] for tap in [0, *_TAPS[self.order]]))}
