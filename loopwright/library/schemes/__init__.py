"""Adaptive control schemes. Each is a diagram of small blocks, which `open` shows."""

from loopwright.library.schemes.base import SinceStart
from loopwright.library.schemes.heuristic import FMRLC, Reinforcement, ReinforcementController
from loopwright.library.schemes.mit import MITRule
from loopwright.library.schemes.mrac import DirectMRAC, IndirectMRAC, L1Adaptive
from loopwright.library.schemes.rejection import ADRC
from loopwright.library.schemes.seeking import ExtremumSeeking
from loopwright.library.schemes.self_tuning import PolePlacement, SelfTuningRegulator

__all__ = [
    "ADRC",
    "FMRLC",
    "DirectMRAC",
    "ExtremumSeeking",
    "IndirectMRAC",
    "L1Adaptive",
    "MITRule",
    "PolePlacement",
    "Reinforcement",
    "ReinforcementController",
    "SelfTuningRegulator",
    "SinceStart",
]
