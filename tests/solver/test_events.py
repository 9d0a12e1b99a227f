"""Declared events, delays, algebraic loops, and how runs fail."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import lambertw
from solver.systems import ball, ode, wired

import loopwright as lw
from loopwright import blocks

SOLVERS = [*({"solver": name} for name in ("auto", "dop853", "stiff")), {"solver": "rk4", "step": 0.01}]


@pytest.mark.parametrize("options", SOLVERS)
def test_a_ball_bounces_at_the_times_of_the_closed_form(options):
    result = lw.simulate(ball(), 10, **options)
    flights = np.sqrt(20 / 9.81) * np.array([1, *(2 * 0.8 ** np.arange(1, 7))])
    assert_allclose([event.time for event in result.events], np.cumsum(flights), rtol=1e-10)
    assert result["p.h_"].min() > -1e-12


@pytest.mark.parametrize("options", SOLVERS)
def test_bounces_that_pile_up_are_reported_with_the_result_so_far(options):
    with pytest.raises(lw.SimulationError, match="events of 'p' pile up") as caught:
        lw.simulate(ball(), 20, **options)
    assert caught.value.time == pytest.approx(9 * np.sqrt(20 / 9.81), rel=1e-5)
    assert caught.value.result.t[-1] == pytest.approx(caught.value.time, abs=0.011)


@pytest.mark.parametrize(("direction", "count"), [("rising", 100), ("falling", 100), ("either", 200)])
def test_many_crossings_within_one_step_are_all_found(direction, count):
    counter = ode(n=(0, "0"), events=[{"when": "sin(200 * pi * t + 1)", "direction": direction, "set": {"n": "n + 1"}}])
    assert lw.simulate(counter, 1, step=1).final["p.n_"] == count


def test_each_element_has_its_own_event():
    event = {"when": "x - 1", "direction": "rising", "set": {"x": "0"}}
    result = lw.simulate(ode(x=([0, 0], "k"), parameters={"k": [1, 0.3]}, events=[event]), 4.5)
    assert_allclose(result.final["p.x_"], [0.5, 0.35], atol=1e-12)


@pytest.mark.parametrize("options", SOLVERS)
def test_a_stop_block_ends_the_run_at_the_crossing(options):
    diagram = wired(["t level", "level end"], t=blocks.Clock(), level=lambda u: u * u - 2, end=blocks.Stop())
    result = lw.simulate(diagram, 10, **options)
    assert (result.stopped_by, result.t[-1]) == ("end", pytest.approx(np.sqrt(2), abs=1e-12))


def delay_loop(delay):
    parts = {"i": blocks.Integrator(initial=1), "d": blocks.TransportDelay(delay=delay, initial=1)}
    return wired(["i d", "d g", "g i"], g=blocks.Gain(k=-1), **parts)


@pytest.mark.parametrize("options", SOLVERS)
@pytest.mark.parametrize("delay", [1, 0.3, 0.004])
def test_a_delayed_loop_follows_the_method_of_steps(delay, options):
    terms = range(min(int(5 / delay) + 2, 60))
    exact = sum((-1) ** k * max(5 - (k - 1) * delay, 0) ** k / math.factorial(k) for k in terms)
    assert lw.simulate(delay_loop(delay), 5, **options).final["i"] == pytest.approx(exact, abs=2e-6)


def test_a_variable_delay():
    diagram = wired(
        ["u d.u", "lag d.delay"],
        u=blocks.Sine(omega=3),
        lag=blocks.Sine(amplitude=0.5, bias=0.5),
        d=blocks.TransportDelay(longest=1),
    )
    result = lw.simulate(diagram, 20)
    assert_allclose(result["d"], np.sin(3 * np.maximum(result.t - result["lag"], 0)), atol=2e-6)


def test_a_delay_keeps_sampled_steps_sharp():
    diagram = wired(
        ["t hold", "hold d"],
        t=blocks.Clock(),
        hold=blocks.ZeroOrderHold(sample_time=0.1),
        d=blocks.TransportDelay(delay=0.25),
    )
    assert_allclose(
        lw.simulate(diagram, 9, times=[0.349999, 0.35, 8.049999, 8.05])["d"], [0, 0.1, 7.7, 7.8], atol=1e-12
    )


def test_the_past_of_a_delay_is_bounded_by_the_delay():
    assert len(lw.simulate(delay_loop(0.1), 1000, solver="rk4", step=0.01, times=[]).snapshot.past) < 20


@pytest.mark.parametrize("options", SOLVERS)
def test_a_nonlinear_loop_is_solved(options):
    diagram = wired(["t f.a", "f f.b", "f i"], t=blocks.Clock(), f=lambda a, b: a * np.exp(-b), i=blocks.Integrator())
    result = lw.simulate(diagram, np.e, **options)
    assert_allclose(result["f"], lambertw(result.t).real, atol=1e-10)
    assert result.final["i"] == pytest.approx(np.e - 1, abs=1e-6)


def test_a_loop_through_a_sampled_block():
    diagram = wired(
        ["t e.u1", "g e.u2", "e g"], t=blocks.Clock(), e=blocks.Sum(signs="+-"), g=blocks.Gain(k=3, sample_time=1)
    )
    result = lw.simulate(diagram, 3, times=[1, 1.5, 2.5])
    assert_allclose([result["g"], result["e"]], [[0.75, 0.75, 1.5], [0.25, 0.75, 1]])


def test_a_loop_that_loses_its_solution_is_listed_port_by_port():
    diagram = wired(["t f.a", "g f.b", "f g"], t=blocks.Clock(), f=lambda a, b: a + b * b, g=blocks.Gain(k=1))
    with pytest.raises(lw.SimulationError) as caught:
        lw.simulate(diagram, 1)
    assert "f.y -> g.u" in str(caught.value)
    assert "g.y -> f.b" in str(caught.value)


def spoilt(size=None, **timing):
    """`root` fails just after t = 1, two blocks before any state."""
    return wired(
        ["t root", "root g", "g i"],
        t=blocks.Ramp(slope=-1 if size is None else [-1] * size, before=1),
        root=blocks.Equations(inputs=["u"], outputs={"y": "sqrt(u)"}, **timing),
        g=blocks.Gain(k=2),
        i=blocks.Integrator(**timing),
    )


@pytest.mark.parametrize("options", SOLVERS)
@pytest.mark.parametrize("size", [None, 100])
@pytest.mark.parametrize("timing", [{}, {"sample_time": 0.01}])
def test_a_nan_is_traced_to_its_block(size, timing, options):
    with pytest.raises(lw.SimulationError, match=r"'root' produced NaN.*sqrt\(-") as caught:
        lw.simulate(spoilt(size, **timing), 2, record=["i"], **options)
    assert (caught.value.block, caught.value.time) == ("root", pytest.approx(1, abs=0.011))
    assert np.isfinite(caught.value.result["i"]).all()
    assert caught.value.result.t[-1] > 0.98


@pytest.mark.parametrize("options", [*SOLVERS, {"solver": "euler", "step": 0.01}])
def test_overflow_is_reported(options):
    with pytest.raises(lw.SimulationError, match="'p"):
        lw.simulate(ode(x=(1, "50 * x")), 100, **options)


def test_a_nan_in_the_branch_not_taken_is_harmless():
    result = lw.simulate(ode(x=(-1, "where(x > 0, sqrt(x), -1e6 * (x + 2))")), 100)
    assert result.final["p.x_"] == pytest.approx(-2)


def test_an_exception_in_python_code_names_its_block():
    diagram = wired(
        ["t f"], t=blocks.Clock(), f=blocks.PythonFunction(function=lambda u: math.log(1 - u), sample_time=0.25)
    )
    with pytest.raises(lw.SimulationError, match="t = 1, the Python code of 'f' raised ValueError") as caught:
        lw.simulate(diagram, 2)
    assert isinstance(caught.value.__cause__, ValueError)


def test_an_interrupt_inside_python_code_is_not_swallowed():
    def impatient(u):
        if u > 0.5:
            raise KeyboardInterrupt
        return u

    diagram = wired(
        ["t f", "f i"], t=blocks.Clock(), f=blocks.PythonFunction(function=impatient), i=blocks.Integrator()
    )
    with pytest.raises(KeyboardInterrupt):
        lw.simulate(diagram, 1)
