import numpy as np
import pytest
from numpy.testing import assert_allclose
from schemes.loops import TIGHT, late_errors, loop, solved

import loopwright as lw
from loopwright import blocks
from loopwright.library import GradientLaw, MITRule

TIMES = np.linspace(0, 10, 51)
RESONANT = blocks.TransferFunction(den=[1, 1, 1])


@pytest.mark.parametrize("gain", [2, -2])
def test_gain_of_a_static_plant_is_learned_exponentially(gain):
    model = blocks.TransferFunction(num=[3], den=[1])
    controller = MITRule(model=model, adaptation=0.05, feedback=False, sign=int(np.sign(gain)))
    result = lw.simulate(loop(controller, blocks.Gain(k=gain), blocks.Constant(value=2)), stop=10, times=TIMES, **TIGHT)
    assert_allclose(result["controller.theta"], 3 / gain * (1 - np.exp(-0.05 * 3 * 2 * 2**2 * TIMES)), atol=1e-8)


def test_two_gains_equal_scipy():
    def rates(t, state):
        y, ym, filtered, forward, back = state
        r, error = np.sin(t), ym - y
        return [
            0.5 * (forward * r - back * y) - y,
            2 * (r - ym),
            2 * (y - filtered),
            2 * error * ym,
            -2 * error * filtered,
        ]

    diagram = lw.example("lag_mit_rule").replace("reference", blocks.Sine())
    result = lw.simulate(diagram, stop=10, times=TIMES, parameters={"controller.initial": [1, 0.5]}, **TIGHT)
    assert_allclose(result["controller.theta"], solved(rates, [0, 0, 0, 1, 0.5], TIMES)[:, 3:], atol=1e-8)


@pytest.mark.parametrize(
    ("size", "law", "is_stable"), [(0.9, 1, True), (1.1, 1, False), (30, GradientLaw(gain=0.5, normalisation=1), True)]
)
def test_diverges_past_rouths_limit_unless_normalised(size, law, is_stable):
    """The loop's polynomial is s^3 + s^2 + s + adaptation size^2."""
    controller = MITRule(model=RESONANT, adaptation=law, feedback=False)
    diagram = loop(controller, RESONANT, blocks.Constant(value=size))
    miss = abs(lw.simulate(diagram, stop=100, times=np.linspace(90, 100, 50))["controller.theta"] - 1).max()
    assert miss < 0.05 if is_stable else miss > 5


def test_finds_the_matching_gains():
    assert_allclose(lw.simulate(lw.example("lag_mit_rule"), stop=1000).final["controller.theta"], [4, 2], atol=1e-3)


def test_beats_fixed_gains():
    diagram = lw.example("lag_mit_rule").with_parameters({"controller.initial": [2, 0]})  # The right gain at rest.
    adaptive, fixed = late_errors(diagram, "plant.y", "controller.ym", since=160)
    assert adaptive < fixed / 10


@pytest.mark.parametrize(
    ("parameters", "cure"),
    [
        ({"model": blocks.TransferFunction(den=[1, -2])}, "pole at 2. Move every pole into the left half-plane"),
        ({"model": blocks.TransferFunction(den=[1, 0])}, "pole at 0"),
        ({"model": blocks.TransferFunction(den=[1, 1.5], sample_time=1)}, "inside the unit circle"),
        ({"model": blocks.TransferFunction(num=[1, 0, 0])}, "Add poles"),
        ({"adaptation": -1}, "must not be negative"),
        ({"initial": [3, 0], "parameter_bounds": (-1, 1)}, "within its bounds"),
    ],
)
def test_bad_input_is_refused(parameters, cure):
    with pytest.raises(lw.DiagramError, match=cure):
        loop(MITRule(**parameters), RESONANT, blocks.Step()).check()
