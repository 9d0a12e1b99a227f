"""Tuners: searches for the parameters of a diagram that minimise one of its signals, off line or while it runs."""

from loopwright.library.tuning.objective import Objective
from loopwright.library.tuning.offline import Tuned, find_tuner, tune
from loopwright.library.tuning.tuner import Tuner

__all__ = ["Objective", "Tuned", "Tuner", "find_tuner", "tune"]
