"""Runs, sweeps and their results."""

from loopwright.solver.results import Result
from loopwright.solver.simulation import simulate
from loopwright.solver.snapshots import Snapshot
from loopwright.solver.stepper import Stepper
from loopwright.solver.sweeps import Sweep, sweep

__all__ = ["Result", "Snapshot", "Stepper", "Sweep", "simulate", "sweep"]
