"""Autopilots that learn to steer a tanker, from Passino's "Biomimicry for Optimization, Control, and Automation"."""

import numpy as np

from loopwright import blocks
from loopwright.blocks.block import Block
from loopwright.diagrams import Diagram
from loopwright.library.approximators import FuzzySystem, RadialBasis
from loopwright.library.examples.schemes import closed_loop
from loopwright.library.plants import Tanker
from loopwright.library.schemes import FMRLC, ReinforcementController

_MODEL = blocks.TransferFunction(num=[1], den=[150, 1])


def _voyage(name: str, controller: Block) -> Diagram:
    """The course changes by 45 degrees every 1500 s, and the ship is loaded at t = 9000."""
    course = blocks.Equations(outputs={"y": "where(t >= 100 and t % 3000 < 1500, pi / 4, 0)"})
    loop = closed_loop(name, course, controller, Tanker(), stop=20000, solver="rk4", step=1)
    loop.add("cargo", blocks.Step(at=9000)) >> loop.handle("plant").load
    return loop


def _rules(error: float, rate: float, table: np.ndarray) -> FuzzySystem:
    """Eleven triangles on each input, up to these sizes."""
    return FuzzySystem.grid([-error, -rate], [error, rate], 11, table=table, defuzzification="centre_of_gravity")


def tanker_fmrlc() -> Diagram:
    """A fuzzy autopilot rewrites its rules until the ship turns like its model, and again when the ship is loaded."""
    level = np.add.outer(np.arange(-5, 6), np.arange(-5, 6)).clip(-5, 5)
    rudder = -np.sign(level) * np.interp(abs(level), range(6), [0, 0.1, 0.3, 0.6, 0.8, 1]) * np.deg2rad(80)
    controller = FMRLC(
        rules=_rules(np.pi / 2, 1 / 250, rudder),
        inverse=_rules(np.pi / 2, 1 / 10, -0.4 * level / 5),
        model=_MODEL,
        threshold=0.004,
        sample_time=10,
    )
    return _voyage("tanker_fmrlc", controller)


def tanker_rbf() -> Diagram:
    """A radial basis network that starts from nothing learns to steer, by reinforcement of its last action."""
    reach = np.array([np.pi / 2, 0.01])
    network = RadialBasis.grid(-reach, reach, 11, spreads=0.7 * 2 * reach / 11 / np.sqrt(2))
    controller = ReinforcementController(
        network=network, model=_MODEL, gain=-1, horizon=20, threshold=0.005, sample_time=10
    )
    return _voyage("tanker_rbf", controller)
