"""Running measures of an error, and the block that ends a run."""

import numpy as np

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Event, Input, State


class _Measure(Block):
    u = Input()
    y = State(shape=(), output=True)


class IAE(_Measure):
    """The integral of the absolute error, summed over a vector's elements.

    y' = sum(|u|), from y = 0
    """

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": np.sum(abs(u.u))}


class ISE(_Measure):
    """The integral of the squared error, summed over a vector's elements.

    y' = sum(u^2), from y = 0
    """

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": np.sum(u.u * u.u)}


class ITAE(_Measure):
    """The integral of time times the absolute error, summed over a vector's elements.

    y' = t sum(|u|), from y = 0
    """

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": t * np.sum(abs(u.u))}


class Stop(Block):
    """Ends the run as soon as any element of its input is positive, or true.

    Simulink's stops on negative values too. Here a signal such as `level - 2` stops the run just where it crosses zero.
    """

    u = Input()

    def events(self, t: Signal, x: Signals, u: Signals) -> list[Event]:
        return [Event(u.u, "rising", stop=True)]
