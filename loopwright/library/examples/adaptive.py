"""Stable adaptive control of wing rock and of the ball on a beam, after Passino (2005)."""

from typing import Any

from loopwright import blocks
from loopwright.diagrams import Diagram
from loopwright.library.adaptive import (
    AdaptiveController,
    BoundaryLayer,
    DirectController,
    IndirectController,
    ReferenceModel,
    tracking_loop,
)
from loopwright.library.approximators import TakagiSugeno
from loopwright.library.plants import BallOnBeam, WingRock


def _roll_rules() -> TakagiSugeno:
    """Nine rules on the roll and its rate, each linear in the whole state."""
    return TakagiSugeno(inputs=3, premise_inputs=(0, 1), centres=[[-2, 0, 2], [-2, 0, 2]], spreads=2)


def wing_rock_indirect() -> Diagram:
    """A fuzzy model of a rocking wing is learned while the controller built on it levels the wing."""
    controller = IndirectController(
        approximator=_roll_rules(),
        gain_bounds=(10, 40),
        initial_gain=20,
        bandwidth=10,
        adaptation=2,
        gain_adaptation=2,
        error_bound=0.01,
    )
    return tracking_loop(WingRock(), controller, name="wing_rock_indirect", stop=20)


def wing_rock_direct() -> Diagram:
    """A fuzzy controller that starts from nothing learns to level a rocking wing."""
    controller = DirectController(
        approximator=_roll_rules(),
        gain_approximator=_roll_rules().replace(consequent_inputs=()),
        gain_bounds=(10, 40),
        nu_weight=0,
        bandwidth=10,
        adaptation=0.001,
        gain_adaptation=0.001,
        error_bound=0.1,
    )
    return tracking_loop(WingRock(), controller, name="wing_rock_direct", stop=20)


def _ball_beam(name: str, scheme: type[AdaptiveController], **tuning: Any) -> Diagram:
    friction = TakagiSugeno.grid(-0.04, 0.04, 5, clip=True, inputs=2, premise_inputs=(1,), consequent_inputs=())
    controller = scheme(
        approximator=friction,
        gain_bounds=(-525, -500),
        bandwidth=5,
        decay=10,
        sliding=BoundaryLayer(width=0.05),
        error_bound=2,
        **tuning,
    )
    return tracking_loop(BallOnBeam(), controller, blocks.Sine(amplitude=5), ReferenceModel(bandwidth=2), name, stop=30)


def ball_beam_indirect() -> Diagram:
    """A ball follows a sine wave along a beam, as five rules learn its friction. The input gain is negative."""
    return _ball_beam("ball_beam_indirect", IndirectController, initial_gain=-505, adaptation=200, gain_adaptation=100)


def ball_beam_direct() -> Diagram:
    """A ball follows a sine wave along a beam, under a controller that is learned from nothing."""
    return _ball_beam("ball_beam_direct", DirectController, nu_weight=0, adaptation=2, gain_adaptation=2e-4)
