"""Equilibria and linear models of diagrams."""

from loopwright.solver.analysis.linear import Linearization
from loopwright.solver.analysis.linearizing import linearize, loop_gain
from loopwright.solver.analysis.points import OperatingPoint
from loopwright.solver.analysis.trimming import trim

__all__ = ["Linearization", "OperatingPoint", "linearize", "loop_gain", "trim"]
