"""Models at the edges of rounding and scale, where a solver is tempted to give a plausible wrong answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import sici
from solver.systems import ball, ode, wired

import loopwright as lw
from loopwright import blocks

ADAPTIVE = [{"solver": name} for name in ("auto", "dop853", "stiff")]
SOLVERS = [*ADAPTIVE, {"solver": "rk4", "step": 0.01}]


def sawtooth(when):
    return ode(x=(0, "1"), events=[{"when": when, "direction": "rising", "set": {"x": "0"}}])


@pytest.mark.parametrize("options", SOLVERS)
def test_an_event_on_a_comparison_fires_every_time(options):
    assert lw.simulate(sawtooth("x > 1"), 3.5, **options).final["p.x_"] == pytest.approx(0.5)


@pytest.mark.parametrize("options", SOLVERS)
def test_a_row_at_the_time_of_an_event_shows_the_reset(options):
    result = lw.simulate(sawtooth("x - 1"), 10, times=np.arange(11), **options)
    assert_allclose(result["p.x_"], 0, atol=1e-10)


@pytest.mark.parametrize("options", SOLVERS)
def test_an_event_at_the_stop_time_fires_once_across_a_resume(options):
    counter = ode(n=(0, "0"), events=[{"when": "t - 1", "direction": "rising", "set": {"n": "n + 1"}}])
    first = lw.simulate(counter, 1, **options)
    assert first.final["p.n_"] == lw.simulate(counter, 2, resume=first.snapshot, **options).final["p.n_"] == 1


@pytest.mark.parametrize("options", SOLVERS)
def test_a_bounce_at_the_stop_time(options):
    assert lw.simulate(ball(9.81 / 2), 1, **options).final["p.v_"] == pytest.approx(0.8 * 9.81)


@pytest.mark.parametrize("options", SOLVERS)
def test_an_event_at_a_bound_fires(options):
    event = {"when": "u - 0.555", "direction": "rising", "set": {"seen": "t"}}
    timer = blocks.Equations(
        inputs=["u"], states={"seen": 0}, derivatives={"seen": "0"}, outputs={"y": "seen"}, events=[event]
    )
    diagram = wired(["one i", "i timer"], one=blocks.Constant(value=1), i=blocks.Integrator(upper=0.555), timer=timer)
    # A fixed step locates the event, but not the bound.
    assert lw.simulate(diagram, 2, **options).final["timer"] == pytest.approx(0.555, abs=options.get("step", 1e-9))


def test_an_event_without_a_value_is_reported():
    diagram = ode(x=(1, "-1"), events=[{"when": "sqrt(x) - 5", "set": {"x": "1"}}])
    with pytest.raises(lw.SimulationError, match="'p' produced NaN"):
        lw.simulate(diagram, 2)


@pytest.mark.parametrize("options", SOLVERS)
@pytest.mark.parametrize(
    ("floor", "drop", "drag"), [(0.1, 1, "0.1 * v * abs(v)"), (0.1, 1, "0.5 * sign(v)"), (1000, 1, "0"), (1, 1e-3, "0")]
)
def test_a_ball_never_falls_through_a_raised_floor(floor, drop, drag, options):
    event = {"when": f"h - {floor}", "direction": "falling", "set": {"v": "-0.8 * v"}}
    with pytest.raises(lw.SimulationError, match="pile up") as caught:
        lw.simulate(ode(h=(floor + drop, "v"), v=(0, f"-9.81 - {drag}"), events=[event]), 20, **options)
    assert caught.value.result["p.h_"].min() > floor - 1e-9


@pytest.mark.parametrize("options", SOLVERS)
def test_two_events_that_take_turns_pile_up(options):
    events = [{"when": tank, "direction": "falling", "set": {"m": mode}} for tank, mode in (("a", "1"), ("b", "0"))]
    tanks = ode(a=(1, "1.5 * m - 1"), b=(1, "1.5 * (1 - m) - 1"), m=(1, "0"), events=events)
    with pytest.raises(lw.SimulationError, match="pile up") as caught:
        lw.simulate(tanks, 10, **options)
    assert caught.value.time == pytest.approx(4, abs=1e-4)


@pytest.mark.parametrize("options", ADAPTIVE)
@pytest.mark.parametrize("scale", [1e-16, 1e-9])
def test_tiny_states_are_as_accurate_as_others(scale, options):
    diagram = wired(
        ["u slow", "slow fast", "fast g"],
        u=blocks.Constant(value=scale),
        slow=blocks.TransferFunction(num=[1], den=[1, 1]),
        fast=blocks.TransferFunction(num=[1], den=[0.01, 1]),
        g=blocks.Gain(k=1 / scale),
    )
    assert lw.simulate(diagram, 5, **options).final["g"] == pytest.approx(1 - np.exp(-5) / 0.99, abs=1e-5)


@pytest.mark.parametrize("options", ADAPTIVE[:2])
def test_an_asymptote_is_not_crossed(options):
    diagram = ode(x=(0, "1 - x"), events=[{"when": "x - 1.000000001", "direction": "rising", "set": {"x": "0"}}])
    assert not lw.simulate(diagram, 1000, **options).events


@pytest.mark.parametrize("options", ADAPTIVE)
def test_a_narrow_filtered_pulse_comes_through_a_delay(options):
    diagram = wired(
        ["u f", "f d", "d i"],
        u=blocks.Pulse(height=100, at=1, width=0.01),
        f=blocks.TransferFunction(num=[1], den=[1e-6, 2e-3, 1]),
        d=blocks.TransportDelay(delay=20),
        i=blocks.Integrator(),
    )
    assert lw.simulate(diagram, 100, **options).final["i"] == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("options", ADAPTIVE)
@pytest.mark.parametrize(("lag", "area"), [("5 - 0.5 * t", 2 / 3), ("where(t < 4, 1, 5)", 2)])
def test_a_pulse_comes_through_a_changing_delay(lag, area, options):
    diagram = wired(
        ["u d.u", "lag d.delay", "d i"],
        u=blocks.Pulse(height=100, at=1, width=0.01),
        lag=blocks.Equations(outputs={"y": lag}),
        d=blocks.TransportDelay(longest=5),
        i=blocks.Integrator(),
    )
    assert lw.simulate(diagram, 9, **options).final["i"] == pytest.approx(area, abs=1e-6)


@pytest.mark.parametrize("options", ADAPTIVE)
def test_sliding_runs_into_a_bound_and_leaves_it(options):
    parts = {"f": lambda u, t: -2 * np.sign(u - np.sin(t)), "i": blocks.Integrator(upper=0.5)}
    result = lw.simulate(wired(["i f", "f i"], **parts), 10, **options)
    assert_allclose(result["i"], np.minimum(np.sin(result.t), 0.5), atol=1e-5)


@pytest.mark.parametrize("options", ADAPTIVE)
def test_a_power_reaching_law_comes_to_rest(options):
    result = lw.simulate(ode(x=(1, "-5 * sign(x) * abs(x) ** 0.5 - x")), 10, **options)
    assert_allclose(result["p.x_"], np.maximum(6 * np.exp(-result.t / 2) - 5, 0) ** 2, atol=1e-5)


def test_a_run_resumes_while_it_slides():
    follower = ode(x=(1, "-2 * sign(x - sin(t))"))
    result = lw.simulate(follower, 6, resume=lw.simulate(follower, 3).snapshot)
    assert_allclose(result["p.x_"], np.sin(result.t), atol=1e-6)


@pytest.mark.parametrize("options", ADAPTIVE)
@pytest.mark.parametrize(
    ("rate", "area"),
    [
        ("where(t > 0, sin(t) / t, 1)", sici(10)[0]),
        ("sqrt(abs(3 * t - 0.9))", 2 / 9 * (0.9**1.5 + 29.1**1.5)),
        ("exp(-((t - 7) / 0.01) ** 2)", 0.01 * np.sqrt(np.pi)),
    ],
)
def test_awkward_functions_of_time(rate, area, options):
    assert lw.simulate(ode(x=(0, rate)), 10, **options).final["p.x_"] == pytest.approx(area, rel=1e-5)


@pytest.mark.parametrize("solver", ["auto", "stiff"])
def test_a_late_step_into_a_very_fast_lag(solver):
    diagram = wired(["u f"], u=blocks.Step(at=1000), f=blocks.TransferFunction(num=[1], den=[1e-9, 1]))
    assert lw.simulate(diagram, 2000, solver=solver).final["f"] == pytest.approx(1)


def test_a_loop_gain_that_rounding_keeps_from_one_is_singular():
    parts = {"u": blocks.Constant(value=1), "s": blocks.Sum(signs="++"), "a": blocks.Gain(k=49)}
    with pytest.raises(lw.LoopwrightError, match=r"b.y -> s.u2"):
        lw.simulate(wired(["u s.u1", "b s.u2", "s a", "a b"], b=blocks.Gain(k=1 / 49), **parts), 1)


def test_chatter_that_cannot_slide_is_reported():
    diagram = ode(s=([1, 2], "-2 * s / sqrt(sum(s * s)) + sin(t)"))
    with pytest.raises(lw.SimulationError, match="boundary layer"):
        lw.simulate(diagram, 100, times=[100])


def test_a_sweep_runs_a_row_whose_leading_coefficient_is_zero():
    diagram = wired(["u f"], u=blocks.Constant(value=1), f=blocks.TransferFunction(num=[1], den=[1, 2, 1]))
    runs = lw.sweep(diagram, {"f.den": [[1, 2, 1], [0, 1, 1], [-1, -2, -1]]}, 1)
    assert_allclose(runs.final["f"], [1 - 2 / np.e, 1 - 1 / np.e, 2 / np.e - 1], atol=1e-6)


@pytest.mark.parametrize("size", [1, 500], ids=["fused", "staged"])
def test_a_fixed_step_avoids_the_singular_point_at_a_jump(size):
    diagram = ode(x=([0] * size, "where(t > 0, sin(t) / t, 1) + 0 * x"))
    assert_allclose(lw.simulate(diagram, 10, solver="rk4", step=0.01).final["p.x_"], sici(10)[0], rtol=1e-9)


@pytest.mark.parametrize("source", [blocks.Sine(omega=4), blocks.Samples(times=[0, 0.11, 0.8], values=[0, -1, 1])])
@pytest.mark.parametrize("lag", [0.03, 0.345])
def test_resuming_leaves_no_mark_on_a_fixed_step_run(source, lag):
    diagram = wired(["u d", "d i"], u=source, d=blocks.TransportDelay(delay=lag), i=blocks.Integrator())
    fixed = {"solver": "rk4", "step": 0.05}
    resumed = lw.simulate(diagram, 2, resume=lw.simulate(diagram, 0.6, **fixed).snapshot, **fixed)
    assert resumed.final["i"] == lw.simulate(diagram, 2, **fixed).final["i"]


@pytest.mark.parametrize("options", SOLVERS)
@pytest.mark.parametrize("roundings", range(0, 100, 10))
def test_a_jump_just_before_a_hit_does_not_take_its_row(roundings, options):
    diagram = wired(
        ["t hold", "u i"],
        t=blocks.Clock(),
        hold=blocks.ZeroOrderHold(sample_time=0.1),
        u=blocks.Equations(outputs={"y": f"where(t > {0.5 - roundings * 2.0**-53!r}, 1, 0)"}),
        i=blocks.Integrator(),
    )
    assert lw.simulate(diagram, 1, times=[0.5], **options)["hold"] == pytest.approx([0.5])
