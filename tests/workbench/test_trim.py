import control
import numpy as np
import pytest
from numpy.testing import assert_allclose
from workbench.test_linearize import alone, loop, predator_and_prey

import loopwright as lw
from loopwright import blocks

TANK = blocks.Equations(inputs=["u"], states={"h": 0}, parameters={"a": 0.5}, derivatives={"h": "u - a * sqrt(h)"})


def test_the_input_that_holds_a_level_from_a_start_with_no_slope():
    point = lw.trim(alone(TANK), {"plant": 4})
    assert point.found == {"u.default": pytest.approx(1)}
    assert point["y"] == pytest.approx(4)
    assert pytest.approx(-0.125) == lw.linearize(point).A


def test_a_parameter_can_be_free():
    point = lw.trim(alone(TANK), {"plant.h": 9}, free="plant.a", parameters={"u.default": 6})
    assert point.found["plant.a"] == pytest.approx(2)


def test_it_agrees_with_python_control():
    system = control.nlsys(predator_and_prey, None, states=2, inputs=1)
    point = lw.trim(alone(system), parameters={"plant.initial": [20, 20]})
    assert_allclose(point["plant.x"], control.find_operating_point(system, [20, 20], 0).states, rtol=1e-7)
    assert point["plant.x[0]"] == pytest.approx(0.56 * 50 / (0.6 * 3.2 - 0.56), rel=1e-12)


@pytest.mark.parametrize("sample_time", [None, 0.01])
def test_only_a_working_integral_removes_the_offset(sample_time):
    assert lw.trim(loop(blocks.PID(kp=3, sample_time=sample_time)), time=2)["plant"] == pytest.approx(0.75)
    assert lw.trim(loop(blocks.PID(kp=3, ki=1, sample_time=sample_time)), time=2)["plant"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("controller", "level"),
    [(blocks.Integrator(upper=0.3), 0.3), (blocks.TransportDelay(), 0.5), (blocks.RateLimiter(), 0.5)],
)
def test_bounds_delays_and_rate_limits(controller, level):
    assert lw.trim(loop(controller), time=2)["plant"] == pytest.approx(level)


def test_states_that_never_rest_are_named():
    car = blocks.Equations(inputs=["u"], states={"x": [7, 0]}, derivatives={"x": "[x[1], u - 0.01 * x[1]**2]"})
    with pytest.raises(lw.LoopwrightError, match=r"'plant\.x\[0\]' still changes.*'moving'"):
        lw.trim(alone(car), {"plant.x[1]": 20})
    point = lw.trim(alone(car), {"plant.x[1]": 20}, moving="plant.x[0]")
    assert_allclose([*point["plant"], point["u"]], [7, 20, 4])


@pytest.mark.parametrize("rate", ["1 + x**2", "exp(-x)", "1"])
def test_no_equilibrium_is_an_error(rate):
    diagram = lw.Diagram()
    diagram.add("plant", blocks.Equations(states={"x": 0}, derivatives={"x": rate}))
    with pytest.raises(lw.LoopwrightError, match="No equilibrium"):
        lw.trim(diagram)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"free": "plant.b"}, "no numeric parameter"),
        ({"free": "plant"}, "not an Inport or a Constant"),
        ({"moving": "plant.g"}, "Did you mean 'plant.h'"),
        ({"targets": {"plant": [1, 2]}}, "The target of 'plant'"),
        ({"targets": {"plant": np.nan}}, "The target of 'plant'"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(lw.LoopwrightError, match=words):
        lw.trim(alone(TANK), **options)
