"""Control terms that push the tracking surface to zero against what the approximators miss."""

import numpy as np
from pydantic import Field, PositiveFloat

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, State


class SlidingTerm(Block, abstract=True):
    """A term y that takes `surface` to zero, where surface' = disturbance - y. The wires into `bound` are added."""

    surface = Input()
    bound = Input(shape=(), default=1.0, summed=True)
    y = Output()


class IdealSign(SlidingTerm):
    """Switches with the surface, and removes any disturbance smaller than `bound`.

    y = bound sign(surface)

    Adaptive solvers slide along the surface. With fixed steps, or when sampled, y chatters.
    """

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.bound * np.sign(u.surface)}

    def caption(self) -> str:
        return "sign"


class BoundaryLayer(SlidingTerm):
    """A smoothed switch, which holds the surface within `width` against any disturbance smaller than `bound`.

    y = bound clip(surface / width, -1, 1)
    """

    width: PositiveFloat = Field(0.01, description="The size of the surface at which the term reaches its bound.")

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.bound * np.clip(u.surface * (1 / self.width), -1, 1)}

    def caption(self) -> str:
        return "Boundary layer"


class SuperTwisting(SlidingTerm):
    """A continuous term that removes any disturbance whose rate is smaller than `bound` (Levant, 1993).

    y = k1 sqrt(bound |surface|) sign(surface) + integral
    integral' = k2 bound sign(surface), from 0
    """

    k1: PositiveFloat = Field(1.5, description="The gain of the square root.")
    k2: PositiveFloat = Field(1.1, description="The gain of the integral, which should be above 1.")

    integral = State()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": self.k1 * np.sqrt(u.bound * abs(u.surface)) * np.sign(u.surface) + x.integral}

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"integral": self.k2 * u.bound * np.sign(u.surface)}

    def caption(self) -> str:
        return "Super-twisting"


class BoundingTerm(Block):
    """Overrules the other terms where the surface is large, so that it returns within `limit` whatever is learned.

    y = sign(least_gain surface) share (|main| + |sliding| + (drift_bound + |nu|) / |least_gain|)

    The share rises from 0 to 1 over the last part, `fade`, of the way to the limit. `main` and `sliding` are the other
    terms of the control, `drift_bound` bounds the size of the plant's drift, and `least_gain` is the input gain that is
    nearest to zero. The term can ask for very large controls.
    """

    limit: PositiveFloat = Field(1.0, description="The size that the surface is kept within.")
    fade: float = Field(0.5, gt=0, le=1, description="The share of the limit over which the term comes in.")

    surface = Input(shape=())
    nu = Input(shape=())
    main = Input(shape=())
    sliding = Input(shape=(), default=0.0)
    drift_bound = Input(shape=())
    least_gain = Input(shape=(), default=1.0)
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        quiet = (1 - self.fade) * self.limit
        signed_share = np.clip((u.surface - np.clip(u.surface, -quiet, quiet)) / (self.fade * self.limit), -1, 1)
        others = np.sign(u.least_gain) * (abs(u.main) + abs(u.sliding))
        return {"y": signed_share * (others + (u.drift_bound + abs(u.nu)) / u.least_gain)}

    def caption(self) -> str:
        return "Bounding term"
