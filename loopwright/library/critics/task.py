"""What a critic design is asked to do: the cost of a step, references to train on, and when a trial has failed."""

from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from loopwright.blocks import run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Event, Input, Output
from loopwright.blocks.shapes import check_square, common_shape, in_order
from loopwright.blocks.types import Array


class QuadraticUtility(Block):
    """The cost of one step.

    y = e' Q e + u' R u,  e = x - reference

    Wire the plant's state to `x` to charge the cost on x[k], or the model's `next` to charge it on x[k+1]. A reference
    shorter than x is for the first states, and the others should be 0. Q and R are matrices, diagonals or numbers.
    """

    Q: Array = Field(1.0, description="The weight of the state's error.")
    R: Array = Field(0.0, description="The weight of the action.")

    x = Input(kind="state")
    u = Input(kind="action", optional=True)
    reference = Input(optional=True)
    y = Output(shape=(), kind="utility")

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        state, wanted = np.ravel(u.x), np.ravel([] if u.reference is None else u.reference)
        if wanted.size > state.size:
            raise ValueError(f"the reference has {wanted.size} elements, but there are only {state.size} states.")
        cost = _quadratic("Q", self.Q, state - np.append(wanted, np.zeros(state.size - wanted.size)))
        if u.u is not None:
            return {"y": cost + _quadratic("R", self.R, np.ravel(u.u))}
        if np.any(np.asarray(self.R)):
            raise ValueError("R is not 0, but the input 'u' is open. Wire the action to it.")
        return {"y": cost}

    def caption(self) -> str:
        return "e'Qe + u'Ru"


def _quadratic(name: str, weight: Signal, vector: Signal) -> Signal:
    check_square(name, weight, vector.size)
    return vector @ (weight @ vector if np.ndim(weight) == 2 else weight * vector)


class RandomLevels(Block):
    """A reference that jumps to a new random level every few hits, seen one hit ahead and two.

    y = [r[k+1], r[k+2]],  r[k] = L[floor(k / hits)],  L[n] ~ U(lower, upper)

    r has an element for each element of the bounds. The levels follow from the run's seed and the block's path.
    """

    needs_rate: ClassVar[bool] = True

    hits: PositiveInt = Field(40, description="The number of hits for which a level holds.")
    lower: Array = Field(-1.0, description="The least level.")
    upper: Array = Field(1.0, description="The greatest level.")

    y = Output()

    def requirements(self) -> Values:
        return in_order(lower=self.lower, upper=self.upper)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        shape = common_shape(self.lower, self.upper)
        shares = [run.uniform(shape, index=np.floor((run.hit_number() + ahead) / self.hits)) for ahead in (1, 2)]
        return {"y": np.stack([self.lower + (self.upper - self.lower) * share for share in shares])}

    def caption(self) -> str:
        return "Random levels"


class Divergence(Block):
    """Ends the run as soon as any element of its input is larger in size than `limit`."""

    limit: PositiveFloat = Field(100.0, allow_inf_nan=False, description="The greatest size that is still in order.")

    u = Input()

    def events(self, t: Signal, x: Signals, u: Signals) -> list[Event]:
        return [Event(np.max(abs(u.u)) - self.limit, "rising", stop=True)]

    def caption(self) -> str:
        return "Stop if diverged"
