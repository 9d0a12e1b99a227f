"""One loop for each of the classic adaptive schemes."""

from typing import Any

import numpy as np

from loopwright import blocks
from loopwright.blocks.block import Block
from loopwright.diagrams import Diagram
from loopwright.library.approximators import Polynomial
from loopwright.library.learning import RecursiveLeastSquares
from loopwright.library.schemes import (
    ADRC,
    DirectMRAC,
    ExtremumSeeking,
    IndirectMRAC,
    L1Adaptive,
    MITRule,
    SelfTuningRegulator,
)


def closed_loop(name: str, reference: Block, controller: Block, plant: Block, **simulation: Any) -> Diagram:
    """A loop that feeds back the plant's state if the controller has an input for it, and otherwise its output."""
    loop = Diagram(name, simulation=simulation)
    command = loop.add("reference", reference)
    control, process = loop.add("controller", controller), loop.add("plant", plant)
    (command, process.x if "x" in controller.ports() else process.y) >> control >> process
    return loop


def _plant(start: Any, rate: str, y: str = "x[0]", **parameters: float) -> Block:
    return blocks.Equations(
        inputs=["u"], states={"x": start}, parameters=parameters, derivatives={"x": rate}, outputs={"x": "x", "y": y}
    )


def servo_adrc() -> Diagram:
    """A servo with drag, a spring and a load from t = 6 is positioned, knowing only its order and its rough gain."""
    rate = "[x[1], gain * u - x[1] * abs(x[1]) - 3 * sin(x[0]) - where(t >= 6, load, 0)]"
    controller = ADRC(order=2, b0=1.5, bandwidth=3, observer_bandwidth=30, lower=-5, upper=5)
    return closed_loop("servo_adrc", blocks.Step(), controller, _plant([0, 0], rate, gain=2, load=4), stop=12)


def hill_extremum_seeking() -> Diagram:
    """Two inputs climb to the top of a hill, of height 10, by its height alone. At t = 50 the hill moves."""
    height = "10 - (x[0] - where(t >= 50, 1, 2))**2 - 2 * (x[1] + 1)**2"
    omega = np.array([10.0, 14.0])
    controller = ExtremumSeeking(goal="maximum", omega=omega, gain=0.1, phase=-np.arctan(omega / 20))
    loop = Diagram("hill_extremum_seeking", simulation={"stop": 100})
    control = loop.add("controller", controller)
    control >> loop.add("plant", _plant([0, 0], "20 * (u - x)", height)) >> control
    return loop


def lag_mit_rule() -> Diagram:
    """Two gains make the lag 0.5 / (s + 1) respond as 2 / (s + 2). They approach the right values, 4 and 2."""
    controller = MITRule(model=blocks.TransferFunction(num=[2], den=[1, 2]), adaptation=2)
    plant = _plant(0, "gain * u - x", "x", gain=0.5)
    return closed_loop("lag_mit_rule", blocks.Square(period=20), controller, plant, stop=200)


def motor_self_tuning() -> Diagram:
    """A motor's position loop is designed anew at every sample, and recovers when the gain trebles at t = 52."""
    plant = _plant([0, 0], "[x[1], where(t >= 52, 3, 1) * gain * u - x[1]]", gain=1)
    controller = SelfTuningRegulator(
        num=[0.2, 0.1],
        den=[1, -1.4, 0.4],
        poles=[0.5 + 0.2j, 0.5 - 0.2j],
        update=RecursiveLeastSquares(forgetting=0.9),
        lower=-4,
        upper=4,
        sample_time=0.5,
    )
    return closed_loop("motor_self_tuning", blocks.Square(period=25), controller, plant, stop=125)


def _carts(name: str, scheme: type[Block]) -> Diagram:
    """Two carts that a hardening spring joins, with x = [positions, speeds]. The design takes them to be free."""
    spring = "[1, -1] * ((x[1] - x[0]) + 0.5 * (x[1] - x[0])**3)"
    plant = _plant(
        [0, 0, 0, 0], f"concatenate([x[2:], [motor1, motor2] * u + {spring}])", "x[:2]", motor1=0.5, motor2=2
    )
    cubics = Polynomial(powers=tuple((power, 3 - power, 0, 0) for power in range(4)))
    A, B, Am = (np.kron(cart, np.eye(2)) for cart in ([[0, 1], [0, 0]], [[0], [1]], [[0, 1], [-4, -4]]))
    controller = scheme(A=A, B=B, Am=Am, Bm=4 * B, adaptation=100, approximator=cubics)
    # With one sine each, the carts would follow as well, but could not tell their motors from their spring.
    commands = blocks.Equations(outputs={"y": "sin([0.5, 0.8] * t) + 0.5 * sin([2.3, 3.1] * t)"})
    return closed_loop(name, commands, controller, plant, stop=120)


def carts_direct_mrac() -> Diagram:
    """Two carts learn the gains that let each follow its own command, against a spring and two unknown motors."""
    return _carts("carts_direct_mrac", DirectMRAC)


def carts_indirect_mrac() -> Diagram:
    """Two carts learn their spring and their motors, and so each follows its own command."""
    return _carts("carts_indirect_mrac", IndirectMRAC)


def arm_l1() -> Diagram:
    """A robot arm follows its model from the first move, under gravity, an unknown inertia and a varying load."""
    plant = _plant([0, 0], "[x[1], gain * u - 3 * cos(x[0]) - x[1] + load * sin(1.5 * t)]", gain=1.5, load=1)
    controller = L1Adaptive(
        A=[[0, 1], [0, 0]],
        B=[0, 1],
        Am=[[0, 1], [-4, -4]],
        Bm=[0, 4],
        adaptation=1e4,
        bandwidth=50,
        gain_bounds=(0.5, 3),
        parameter_bounds=(-10, 10),
    )
    return closed_loop("arm_l1", blocks.Square(period=10), controller, plant, stop=20)
