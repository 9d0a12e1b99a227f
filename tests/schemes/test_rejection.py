import numpy as np
import pytest
from numpy.testing import assert_allclose
from schemes.loops import TIGHT, late_errors, loop, solved
from scipy.special import gammainc

import loopwright as lw
from loopwright import blocks
from loopwright.library import ADRC

TIMES = np.linspace(0, 6, 61)


def chain(order, gain):
    return blocks.TransferFunction(num=[gain], den=[1] + [0] * order)


@pytest.mark.parametrize(("order", "gain"), [(1, 2.0), (2, -0.5), (4, 3.0)])
def test_chain_of_integrators_responds_with_all_poles_at_the_bandwidth(order, gain):
    diagram = loop(ADRC(order=order, b0=gain, bandwidth=2), chain(order, gain), blocks.Constant())
    result = lw.simulate(diagram, stop=6, times=TIMES, **TIGHT)
    assert_allclose(result["plant.y"], gammainc(order, 2 * TIMES), atol=1e-8)


def test_limited_nonlinear_loop_equals_scipy():
    def rates(t, state):
        y, v, z1, z2, f = state
        u, miss = np.clip((9 * (1 - z1) - 6 * z2 - f) / 1.5, -2, 2), y - z1
        return [v, 2 * u - v * abs(v) - 3 * np.sin(y), z2 + 60 * miss, f + 1.5 * u + 1200 * miss, 8000 * miss]

    motion = {"y": "v", "v": "2 * u - v * abs(v) - 3 * sin(y)"}
    plant = blocks.Equations(inputs=["u"], states={"y": 0, "v": 0}, derivatives=motion)
    controller = ADRC(b0=1.5, bandwidth=3, observer_bandwidth=20, lower=-2, upper=2)
    result = lw.simulate(loop(controller, plant, blocks.Constant()), stop=6, times=TIMES, **TIGHT)
    expected = solved(rates, np.zeros(5), TIMES)
    assert result["controller.y"].max() == 2
    assert_allclose(result["plant.y"], expected[:, 0], atol=1e-7)
    assert_allclose(result["controller.disturbance"], expected[:, 4], atol=1e-6)


@pytest.mark.parametrize("sample_time", [None, 0.01])
def test_estimate_settles_on_a_constant_load(sample_time):
    plant = blocks.Equations(inputs=["u"], states={"y": 0}, derivatives={"y": "u - 0.7"})
    result = lw.simulate(loop(ADRC(order=1, sample_time=sample_time), plant, blocks.Constant()), stop=20)
    assert result.final["controller.disturbance"] == pytest.approx(-0.7, abs=1e-5)
    assert result.final["plant.y"] == pytest.approx(1, abs=1e-5)


def test_beats_the_loop_that_does_not_estimate_the_disturbance():
    adaptive, fixed = late_errors(lw.example("servo_adrc"), "plant.y", "reference.y", since=8)
    assert adaptive < fixed / 50


@pytest.mark.parametrize(
    ("parameters", "cure"),
    [
        ({"b0": 0}, "sign and rough size"),
        ({"bandwidth": 20, "sample_time": 0.01}, "up to 1 / sample_time, 100"),
        ({"lower": 1, "upper": 0}, "'lower' must not be above 'upper'"),
    ],
)
def test_bad_input_is_refused(parameters, cure):
    with pytest.raises(lw.DiagramError, match=cure):
        ADRC(**parameters)
