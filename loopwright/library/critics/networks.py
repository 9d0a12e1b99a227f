"""The actor and the critic: approximators that descend a gradient taken along the diagram's wires.

The critic's output `cost` is the Bellman sum, utility + discount * J(next state). Its gradient by the action is what
the actor descends, and its gradient by the state is the target of DHP. Both pass through whatever blocks lie between,
so neither network knows of the model, the utility or the other.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from loopwright.blocks.arithmetic import Gain, Sum
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.boundary import Inport, Outport
from loopwright.blocks.gradients import Gradient, StopGradient
from loopwright.blocks.ports import Input, Output
from loopwright.blocks.routing import Mux
from loopwright.blocks.types import Array
from loopwright.compiler import stop_gradient
from loopwright.diagrams import Composite, Diagram
from loopwright.diagrams.handles import Handle
from loopwright.errors import DiagramError
from loopwright.library.approximators import Approximator
from loopwright.library.approximators.base import check_shape
from loopwright.library.learning import Parameters


class Network(Composite, abstract=True):
    """An approximator with a Parameters block for each group that learns. The block has the group's name."""

    approximator: Approximator = Field(description="The structure. Learning starts from its stored values.")
    gains: dict[str, Array] | float = Field(
        0.01, description="The step size of each group that learns, or one for all the approximator's tuned groups."
    )
    lower: dict[str, Array] = Field({}, description="Least values, by group. By default, the approximator's own.")
    upper: dict[str, Array] = Field({}, description="Greatest values, by group.")
    tracking: bool = Field(False, description="Whether the approximator sees a reference after the state.")
    lends: tuple[str, ...] = Field((), description="Groups that this network keeps for another too.")
    borrows: tuple[str, ...] = Field((), description="Groups that another network keeps.")

    def gain_of(self) -> Values:
        """The step size of each group that this network trains."""
        if isinstance(self.gains, dict):
            return self.gains
        return dict.fromkeys(self.approximator.tuned_groups(), self.gains)

    def kept_groups(self) -> list[str]:
        """The groups that have a Parameters block here."""
        changing = {*self.gain_of(), *self.lends} - {*self.borrows}
        return [name for name in self.approximator.shapes() if name in changing]

    def requirements(self) -> Values:
        self.approximator.check_names([*self.gain_of(), *self.lower, *self.upper, *self.lends, *self.borrows])
        for side in ("lower", "upper"):
            for name, bound in getattr(self, side).items():
                check_shape(f"{side}.{name}", bound, self.approximator.shapes()[name])
        gains = self.gain_of().values()
        return {
            "each gain must be one number, not negative": all(np.ndim(gain) == 0 and gain >= 0 for gain in gains),
            "a group cannot be both lent and borrowed": {*self.lends}.isdisjoint(self.borrows),
            "bounds on a borrowed group belong to its lender": {*self.lower, *self.upper}.isdisjoint(self.borrows),
        }

    def _add_groups(self, inside: Diagram) -> dict[str, Handle]:
        """The wire that carries each group which is not constant."""
        wires = {name: inside.add(f"shared_{name}", Inport(kind="parameters")) for name in self.borrows}
        for name in self.kept_groups():
            lower, upper = self.approximator.safe_bounds().get(name, (None, None))
            bounds = {"lower": self.lower.get(name, lower), "upper": self.upper.get(name, upper)}
            wires[name] = inside.add(name, Parameters(initial=self.approximator.groups()[name], **bounds))
        for name in self.lends:
            wires[name] >> inside.add(f"shared_{name}", Outport(kind="parameters"))
            nothing = np.zeros(self.approximator.shapes()[name])
            inside.add(f"{name}_increment", Inport(default=nothing)) >> wires[name].increment
        # A gradient by this branch of a shared wire leaves out the paths through the other network.
        shared = (*self.lends, *self.borrows)
        return wires | {name: wires[name] >> inside.add(f"own_{name}", StopGradient()) for name in shared}

    def _add_approximator(self, inside: Diagram, name: str, seen: list[Handle], groups: dict[str, Handle]) -> Handle:
        block = inside.add(name, self.approximator)
        tuple(seen) >> inside.add(f"{name}_input", Mux(inputs=len(seen))) >> block.u
        for group, wire in groups.items():
            wire >> block[group]
        return block

    def _add_descent(self, inside: Diagram, loss: Handle, groups: dict[str, Handle]) -> None:
        for name, gain in self.gain_of().items():
            slope = (loss, groups[name]) >> inside.add(f"{name}_gradient", Gradient())
            step = slope >> inside.add(f"{name}_step", Gain(k=-gain))
            if name in self.borrows:
                step >> inside.add(f"{name}_increment", Outport())
            else:
                step >> inside.handle(name).increment


class Actor(Network):
    """A controller that learns to lower the cost that a critic gives it.

    u = approximator([x, reference]; theta),  theta[k+1] = theta[k] - gain * d cost / d theta

    theta starts at the approximator's stored values. With `cost` open, it stays there and the actor only controls.
    """

    def build(self) -> Diagram:
        inside = Diagram()
        seen = [inside.add("x", Inport(kind="state"))]
        seen += [inside.add("reference", Inport())] if self.tracking else []
        cost = inside.add("cost", Inport(shape=(), kind="cost", default=0.0))
        groups = self._add_groups(inside)
        self._add_approximator(inside, "policy", seen, groups) >> inside.add("u", Outport(kind="action"))
        self._add_descent(inside, cost, groups)
        return inside

    def caption(self) -> str:
        return f"Actor: {self.approximator.caption()}"


class Critic(Network):
    """Learns the cost to go J, or its gradient, by one of Werbos's methods.

    cost = utility + discount * J(next_x),  theta[k+1] = theta[k] - gain * learn * d loss / d theta

    hdp    J = approximator([x, reference])          loss = (J - cost)^2 / 2
    adhdp  J = approximator([x, reference, u])       the same
    dhp    dJ/dx = approximator([x, reference])      loss = |dJ/dx - d cost / dx|^2 / 2
    gdhp   J as in hdp                               loss = balance * hdp's + (1 - balance) * dhp's

    The targets count as constants. d cost / dx follows every wire from x: through the actor, the model and the utility.
    DHP knows only the slope of J, so there the value of `cost` is just the utility, though its gradients are complete.
    theta starts at the approximator's stored values, and `estimate` is the approximator's output at x.
    """

    method: Literal["dhp", "hdp", "adhdp", "gdhp"] = Field("dhp", description="What is learned, and from which error.")
    discount: float = Field(1.0, ge=0, le=1, description="The weight of the next step's cost to go.")
    balance: float = Field(0.5, ge=0, le=1, description="In gdhp, the share of the loss that is on the value of J.")

    def build(self) -> Diagram:
        inside = Diagram()
        kinds = {"x": "state"} | ({"reference": None} if self.tracking else {})
        kinds |= {"u": "action"} if self.method == "adhdp" else {}
        seen, seen_next = (
            [inside.add(prefix + name, Inport(kind=kind)) for name, kind in kinds.items()] for prefix in ("", "next_")
        )
        utility = inside.add("utility", Inport(shape=(), kind="utility"))
        groups = self._add_groups(inside)
        now = self._add_approximator(inside, "now", seen, groups)
        ahead = self._add_approximator(inside, "ahead", seen_next, groups)
        if self.method == "dhp":
            ahead = (ahead, seen_next[0]) >> inside.add("tangent", Tangent())
        discounted = ahead >> inside.add("discount", Gain(k=self.discount))
        cost = (utility, discounted) >> inside.add("bellman", Sum())
        cost >> inside.add("cost", Outport(shape=(), kind="cost"))
        now >> inside.add("estimate", Outport())
        self._add_descent(inside, self._add_loss(inside, now, cost, seen[0]), groups)
        return inside

    def _add_loss(self, inside: Diagram, now: Handle, cost: Handle, x: Handle) -> Handle:
        learn = inside.add("learn", Inport(shape=(), default=1.0))
        if self.method in ("hdp", "adhdp"):
            return (now, cost, learn) >> inside.add("value_loss", SquaredError())
        target = (cost, x) >> inside.add("target", Gradient())
        if self.method == "dhp":
            return (now, target, learn) >> inside.add("slope_loss", SquaredError())
        slope = (now, x) >> inside.add("slope", Gradient())
        of_value = (now, cost, self.balance * learn) >> inside.add("value_loss", SquaredError())
        of_slope = (slope, target, (1 - self.balance) * learn) >> inside.add("slope_loss", SquaredError())
        return (of_value, of_slope) >> inside.add("loss", Sum())

    def requirements(self) -> Values:
        is_scalar = self.method == "dhp" or self.approximator.output_count == 1
        return super().requirements() | {f"{self.method} needs an approximator with one output": is_scalar}

    def caption(self) -> str:
        return f"{self.method.upper()} critic: {self.approximator.caption()}"


class Tangent(Block):
    """Stands for a function of x of which only the gradient is known.

    y = 0,  dy/dx = slope
    """

    slope = Input()
    x = Input()
    y = Output(shape=())

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        _check_sizes(u.slope, u.x, "the slope has {} elements, but x has {}. Give a DHP critic one for each state.")
        return {"y": np.sum(stop_gradient(u.slope) * (u.x - stop_gradient(u.x)))}


class SquaredError(Block):
    """A loss whose target and weight count as constants in gradients.

    y = weight * |estimate - target|^2 / 2
    """

    estimate = Input()
    target = Input()
    weight = Input(shape=(), default=1.0)
    y = Output(shape=())

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        _check_sizes(u.estimate, u.target, "the estimate has {} elements, but its target has {}.")
        error = u.estimate - stop_gradient(u.target)
        return {"y": stop_gradient(u.weight) * np.sum(error * error) / 2}

    def caption(self) -> str:
        return "|e|² / 2"


def _check_sizes(first: Signal, second: Signal, complaint: str) -> None:
    if first.size != second.size:
        raise ValueError(complaint.format(first.size, second.size))


def share(lender: Handle, borrower: Handle) -> None:
    """Wire the groups that one network borrows from another, and the increments that go back."""
    keeper, user = (_network(handle) for handle in (lender, borrower))
    for name in user.borrows:
        if name not in keeper.lends:
            raise DiagramError(f"'{borrower}' borrows '{name}', which '{lender}' does not lend. Add it to 'lends'.")
        lender[f"shared_{name}"] >> borrower[f"shared_{name}"]
        if name in user.gain_of():
            borrower[f"{name}_increment"] >> lender[f"{name}_increment"]


def _network(handle: Handle) -> Network:
    block = handle.diagram[str(handle)]
    if not isinstance(block, Network):
        raise DiagramError(f"'{handle}' must be an Actor or a Critic, not a {type(block).__name__}.")
    return block
