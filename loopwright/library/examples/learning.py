"""Approximators that learn while a diagram runs."""

import numpy as np

from loopwright import blocks
from loopwright.blocks.block import Signal
from loopwright.diagrams import Diagram
from loopwright.library.approximators import Linear
from loopwright.library.learning import Learner, RecursiveLeastSquares

_EVENLY_MIXED = "2 * ((t + 1) * (sqrt(5) - 1) / 2 % 1) - 1"
"""Steps of the golden ratio cover [-1, 1] as evenly as any sequence can, and need no seed."""


def theme_function(x: Signal) -> Signal:
    """The curve on [-6, 6] that Passino's "Biomimicry for Optimization, Control, and Automation" fits in many ways."""
    bumps = [(1, 50, 1), (-0.5, 100, 1.2), (0.2, 10, -1), (-0.25, 20, -1.5), (0.1, 10, -2), (-0.2, 10, -3)]
    detail = sum(height * np.exp(-sharpness * (x - at) ** 2) for height, sharpness, at in bumps)
    return 2.15 + np.arctan(2 * x) + detail + np.where(x >= 0, 0.1 * (x - 2) ** 2 - 0.4, 0)


def time_varying_line() -> Diagram:
    """Recursive least squares follows a line whose slope drifts. Less `forgetting` follows it more closely."""
    diagram = Diagram("time_varying_line", {"forgetting": 0.95}, {"stop": 1000})
    equations = {"x": _EVENLY_MIXED, "slope": "sin(0.01 * (t + 1))", "y": "slope * x + 1"}
    line = diagram.add("line", blocks.Equations(outputs=equations, sample_time=1))
    update = RecursiveLeastSquares(forgetting="$forgetting")
    (line.x, line.y) >> diagram.add("learner", Learner(approximator=Linear(), update=update))
    return diagram


def plant_identification() -> Diagram:
    """The coefficients of a plant's difference equation are learned while it runs, and again when its gain doubles.

    y[k] = 1.5 y[k-1] - 0.7 y[k-2] + b u[k-1], where b jumps from 0.5 to 1 at k = 200
    """
    diagram = Diagram("plant_identification", {"forgetting": 0.9}, {"stop": 400})
    probe = diagram.add("probe", blocks.Equations(outputs={"y": _EVENLY_MIXED}, sample_time=1))
    plant = blocks.Equations(
        inputs=["u"],
        states={"x": [0, 0]},
        updates={"x": "[1.5 * x[0] - 0.7 * x[1] + where(t >= 199, 1, 0.5) * u, x[0]]"},
        outputs={"x": "x", "y": "x[0]"},
        sample_time=1,
    )
    y = probe >> diagram.add("plant", plant)
    y1 = y >> diagram.add("y1", blocks.UnitDelay())
    past = y1, y1 >> diagram.add("y2", blocks.UnitDelay()), probe >> diagram.add("u1", blocks.UnitDelay())
    update = RecursiveLeastSquares(forgetting="$forgetting")
    learner = diagram.add("learner", Learner(approximator=Linear(inputs=3, bias=False), update=update))
    (past >> diagram.add("past", blocks.Mux(inputs=3)), y) >> learner
    return diagram
