"""Adaptive critics: controllers that learn from an estimate of the cost to go."""

from loopwright.library.critics.loops import critic_loop
from loopwright.library.critics.models import Episodes, PlantModel
from loopwright.library.critics.networks import Actor, Critic, SquaredError, Tangent, share
from loopwright.library.critics.task import Divergence, QuadraticUtility, RandomLevels
from loopwright.library.critics.tracking import tracking_design, tracking_test
from loopwright.library.critics.training import Training, Trials, train, trials

__all__ = [
    "Actor",
    "Critic",
    "Divergence",
    "Episodes",
    "PlantModel",
    "QuadraticUtility",
    "RandomLevels",
    "SquaredError",
    "Tangent",
    "Training",
    "Trials",
    "critic_loop",
    "share",
    "tracking_design",
    "tracking_test",
    "train",
    "trials",
]
