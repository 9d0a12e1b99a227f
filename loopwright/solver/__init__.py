"""Runs, sweeps and their results."""

from loopwright.solver.results import Result
from loopwright.solver.simulation import simulate
from loopwright.solver.snapshots import Snapshot

__all__ = ["Result", "Snapshot", "simulate"]
