import numpy as np
import pytest
from numpy.testing import assert_allclose
from schemes.loops import TIGHT, late_errors, solved

import loopwright as lw
from loopwright import blocks
from loopwright.library import ExtremumSeeking


def search(objective, **parameters):
    diagram = lw.Diagram()
    plant = diagram.add("plant", blocks.Equations(inputs=["u"], outputs={"y": objective}))
    plant >> diagram.add("controller", ExtremumSeeking(**parameters)) >> plant
    return diagram


def test_equals_scipy():
    def rates(t, state):
        theta, mean, slope = state
        ripple = (theta + 0.2 * np.sin(8 * t) - 2) ** 2 - mean
        return [-0.1 * slope, ripple, 2 * (ripple * 10 * np.sin(8 * t - 0.1) - slope)]

    times = np.linspace(0, 10, 51)
    diagram = search("(u - 2)**2", omega=8, amplitude=0.2, phase=-0.1, high_pass=1, low_pass=2, initial=0.5)
    result = lw.simulate(diagram, stop=10, times=times, **TIGHT)
    assert_allclose(result["controller.theta"], solved(rates, [0.5, 1.5**2, 0], times)[:, 0], atol=1e-7)


@pytest.mark.parametrize("amplitude", [0.01, 0.3])
def test_slope_is_the_gradient_times_what_the_high_pass_lets_through(amplitude):
    diagram = search("3 * u[0] - u[1]**2", omega=[10, 30], amplitude=amplitude, initial=[0, 1], frozen=True)
    result = lw.simulate(diagram, stop=20, times=15 + np.arange(100) * 2 * np.pi / 1000, **TIGHT)
    assert_allclose(result["controller.slope"].mean(axis=0), [3 * 100 / 104, -2 * 900 / 904], rtol=1e-6)


def test_constant_in_the_objective_has_no_effect():
    plain, raised = (lw.simulate(search(f"(u - 1)**2 + {c}"), stop=5, times=[1, 5], **TIGHT) for c in (0, 1000))
    assert_allclose(raised["controller.theta"], plain["controller.theta"], atol=1e-7)


@pytest.mark.parametrize("sample_time", [None, 0.02])
@pytest.mark.parametrize(("goal", "sign"), [("minimum", 1), ("maximum", -1)])
def test_finds_the_extremum(goal, sign, sample_time):
    result = lw.simulate(search(f"{sign} * (u - 1)**2", goal=goal, sample_time=sample_time), stop=60)
    assert result.final["controller.theta"] == pytest.approx(1, abs=1e-3)


def test_dither_stays_within_the_limits():
    result = lw.simulate(search("(u - 5)**2", upper=1), stop=20)
    assert 0.999 < result["controller.y"].max() <= 1


def test_beats_the_loop_that_only_dithers():
    adaptive, fixed = late_errors(lw.example("hill_extremum_seeking"), "plant.y", 10.0, since=80)
    assert adaptive < fixed / 50


@pytest.mark.parametrize(
    ("parameters", "cure"),
    [
        ({"omega": [5, 5]}, "its own 'omega'"),
        ({"initial": [1, 2]}, "a frequency for each input"),
        ({"omega": [5, 7], "gain": [1, 2, 3]}, "do not match"),
        ({"initial": 0.95, "upper": 1}, "inside the limits"),
        ({"lower": -0.05, "upper": 0.05, "initial": -0.05}, "inside the limits"),
        ({"amplitude": 0}, "must be positive"),
        ({"gain": -1}, "Set 'goal'"),
        ({"sample_time": 0.5}, "below pi / sample_time"),
    ],
)
def test_bad_input_is_refused(parameters, cure):
    with pytest.raises(lw.DiagramError, match=cure):
        ExtremumSeeking(**parameters)
