"""Known jumps, located switches, bounds and sliding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from solver.systems import ode, wired

import loopwright as lw
from loopwright import blocks

SOLVERS = [{"solver": name} for name in ("auto", "dop853", "stiff")]
ALL_SOLVERS = [*SOLVERS, {"solver": "rk4", "step": 0.37}, {"solver": "euler", "step": 0.37}]


def integral(source, stop, **options):
    return lw.simulate(wired(["u i"], u=source, i=blocks.Integrator()), stop, **options)


@pytest.mark.parametrize("options", ALL_SOLVERS)
@pytest.mark.parametrize(
    ("source", "area"),
    [
        (blocks.Pulse(height=100, at=0.05, width=0.001, period=0.1), 10),
        (blocks.Square(period=0.3, duty=0.25), 33 * -0.15 + 0.05),
        (blocks.Samples(times=[0, 1.001, 1.002, 7], values=[1, 500, 0, 2], interpolation="hold"), 7.501),
        (blocks.Equations(outputs={"y": "floor(7 * t) + round(t) + (t > 2.5)"}), 345 + 50 + 7.5),
        (blocks.Equations(outputs={"y": "floor(5 - t) + sign(3 - t)"}), -5 - 4),
    ],
)
def test_known_jumps_are_landed_on(source, area, options):
    assert integral(source, 10, **options).final["i"] == pytest.approx(area, abs=1e-9)


def test_table_corners_are_landed_on():
    table = blocks.Samples(times=[0, 0.11, 0.12, 0.13, 1], values=[0, 0, 100, 0, 0])
    assert integral(table, 1, solver="rk4", step=0.25).final["i"] == pytest.approx(1, abs=1e-12)


def test_the_record_shows_both_sides_of_a_jump():
    result = lw.simulate(wired(u=blocks.Step(at=0.3)), 1)
    at = int(np.searchsorted(result.t, 0.3))
    assert (result.t[at], result["u"][at], result["u"][at - 1]) == (0.3, 1, 0)
    assert result.t[at - 1] == pytest.approx(0.3, abs=1e-13)


def test_a_sampled_block_sees_a_jump_that_rounding_puts_just_after_its_hit():
    diagram = wired(["u hold"], u=blocks.Square(period=0.2), hold=blocks.ZeroOrderHold(sample_time=0.1))
    assert (lw.simulate(diagram, 100, times=np.arange(1001) / 10)["hold"] == (-1) ** np.arange(1001)).all()


@pytest.mark.parametrize("options", SOLVERS)
@pytest.mark.parametrize(
    ("rate", "area"),
    [
        ("abs(sin(50 * pi * t))", 20 / np.pi),
        ("sin(50 * pi * t) > 0.999", 10 * np.arccos(0.999) / np.pi),
        ("floor(t * t)", sum(10 - np.sqrt(k) for k in range(1, 101))),
        ("(t * t) % 7", 1000 / 3 - 7 * sum(10 - np.sqrt(7 * k) for k in range(1, 15))),
        ("interp(t * t, [1, 4], [0, 3])", 4 / 3 + 24),
        ("sqrt(maximum(25 - t * t, 0))", 25 * np.pi / 4),
        ("where(t * t < 25, sqrt(25 - t * t), 0)", 25 * np.pi / 4),
    ],
)
def test_switches_are_located(rate, area, options):
    assert lw.simulate(ode(x=(0, rate)), 10, rtol=1e-9, **options).final["p.x_"] == pytest.approx(area, rel=1e-6)


def test_a_switch_that_reaches_no_state_does_not_affect_the_steps():
    plain, watched = ode(x=(1, "-x")), ode(x=(1, "-x"), outputs={"y": "sign(sin(100 * x))"})
    assert lw.simulate(plain, 5).final["p.x_"] == lw.simulate(watched, 5).final["p.x_"]


def test_pulse_width_modulation_at_ten_kilohertz():
    loop = wired(
        ["plant duty", "duty above.u1", "carrier above.u2", "above plant"],
        carrier=blocks.Sawtooth(period=1e-4, amplitude=0.5, bias=0.5),
        duty=blocks.Equations(inputs=["u"], outputs={"y": "0.9 - 0.5 * u"}),
        above=blocks.Equations(inputs=["u1", "u2"], outputs={"y": "u1 > u2"}),
        plant=blocks.TransferFunction(num=[1], den=[0.5, 1]),
    )
    y = 0.0
    for _ in range(10_000):
        on = brentq(lambda s, y=y: 0.9 - 0.5 * (1 + (y - 1) * np.exp(-2 * s)) - s * 1e4, 0, 1e-4, xtol=1e-18)
        y = (1 + (y - 1) * np.exp(-2 * on)) * np.exp(-2 * (1e-4 - on))
    assert lw.simulate(loop, 1).final["plant"] == pytest.approx(y, abs=1e-8)


def test_a_relay_makes_a_triangle_wave():
    loop = wired(
        ["i relay", "relay i"], relay=blocks.Relay(on_above=1, off_below=-1, on=-1, off=1), i=blocks.Integrator()
    )
    result = lw.simulate(loop, 41)
    assert_allclose(result["i"], 2 / np.pi * np.arcsin(np.sin(np.pi * result.t / 2)), atol=1e-7)


@pytest.mark.parametrize("options", SOLVERS)
def test_bounds_hold_exactly_and_release_at_once(options):
    diagram = wired(["u i"], u=blocks.Sine(phase=np.pi / 2), i=blocks.Integrator(lower=-0.5, upper=0.5))
    result = lw.simulate(diagram, 6, **options)
    t, y = result.t, result["i"]
    middle = np.maximum(np.sin(t) - 0.5, -0.5)
    assert_allclose(
        y, np.select([t < np.pi / 2, t < 1.5 * np.pi], [np.minimum(np.sin(t), 0.5), middle], np.sin(t) + 0.5), atol=2e-6
    )
    assert (y.min(), y.max()) == (-0.5, 0.5)


@pytest.mark.parametrize("options", SOLVERS)
def test_sliding_shows_the_equivalent_value_and_ends_when_overpowered(options):
    result = lw.simulate(ode(x=(0.46, "t / 5 - sign(x)"), outputs={"u": "sign(x)"}), 7, **options)
    reached = 5 - np.sqrt(25 - 4.6)
    sliding = (result.t > reached + 1e-6) & (result.t < 5)
    assert_allclose(result["p.u"][sliding], result.t[sliding] / 5, atol=1e-9)
    assert result.final["p.x_"] == pytest.approx(0.4, abs=1e-7)
    assert [(event.block, event.kind) for event in result.events] == [("p", "sliding starts"), ("p", "sliding ends")]
    assert_allclose([event.time for event in result.events], [reached, 5], atol=1e-7)


@pytest.mark.parametrize(
    "push",
    [
        "-sign(x)",
        "sign(-x)",
        "where(x > 0, -1, 1)",
        "1 * (x < 0) - 1 * (x > 0)",
        "-0.5 * sign(x) - 0.5 * sign(2 * x)",
        "-sign(x) * (1 + abs(x))",
        "1 - 2 * heaviside(x, 0.5)",
        "-2 * floor(x) - 1",
        "-sign(sign(x))",
        "-x / abs(x)",
        "-1.5 * x / abs(x)",
    ],
)
def test_every_way_to_write_a_switch_slides(push):
    result = lw.simulate(ode(x=(0.5, f"0.3 * sin(t) + ({push})")), 100)
    assert abs(result["p.x_"][result.t > 2]).max() < 1e-8
    assert result.statistics["steps"] < 1000


@pytest.mark.parametrize("count", [3, 100])
def test_independent_surfaces_slide_in_any_number(count):
    loads = np.linspace(-0.9, 0.9, count)
    diagram = ode(
        x=(np.linspace(0.01, 0.1, count).tolist(), "d - sign(x)"), outputs={"u": "sign(x)"}, parameters={"d": loads}
    )
    result = lw.simulate(diagram, 10, record=[])
    assert_allclose(result.final["p.x_"], 0, atol=1e-9)
    assert_allclose(result.final["p.u"], loads, atol=1e-9)


def test_coupled_surfaces_slide():
    rates = {"a": (1, "0.2 - sign(a) - 0.5 * sign(b)"), "b": (-0.4, "0.1 + 0.3 * sign(a) - sign(b)")}
    result = lw.simulate(ode(**rates, outputs={"u": "sign(a)", "v": "sign(b)"}), 20)
    assert_allclose([result.final["p.u"], result.final["p.v"]], np.linalg.solve([[1, 0.5], [-0.3, 1]], [0.2, 0.1]))


def test_dry_friction_brings_a_spring_to_rest():
    # Each half swing loses twice the friction: 1, -0.7, 0.4, and then -0.1, where the spring is too weak.
    result = lw.simulate(ode(x=(1, "v"), v=(0, "-x - 0.15 * sign(v)")), 50)
    assert result.final["p.x_"] == pytest.approx(-0.1, abs=1e-5)
    assert result.events[0].time == pytest.approx(3 * np.pi, abs=1e-4)


def test_sliding_keeps_to_a_curved_surface():
    pull = "sign(x * x + y * y - 1)"
    result = lw.simulate(ode(x=(2, f"-y - x * {pull}"), y=(0, f"x - y * {pull}")), 200)
    assert abs(np.hypot(result["p.x_"], result["p.y_"])[result.t > 1] - 1).max() < 1e-5


def test_a_jump_of_the_surface_ends_sliding():
    result = lw.simulate(ode(x=(0, "-sign(x - (t >= 2))")), 4, times=[1, 2.5, 4])
    assert_allclose(result["p.x_"], [0, 0.5, 1], atol=1e-9)


def test_super_twisting_rejects_a_moving_disturbance():
    rates = {"x": (1, "-1.5 * sqrt(abs(x)) * sign(x) + w + 0.5 * sin(t)"), "w": (0, "-1.1 * sign(x)")}
    result = lw.simulate(ode(**rates), 100)
    late = result.t > 10
    assert abs(result["p.x_"][late]).max() < 1e-6
    assert_allclose(result["p.w_"][late], -0.5 * np.sin(result.t[late]), atol=1e-4)
    assert result.statistics["steps"] < 5000


def test_twisting_reaches_the_origin():
    result = lw.simulate(ode(x=(1, "v"), v=(0, "-2 * sign(x) - sign(v)")), 100)
    assert_allclose([result.final["p.x_"], result.final["p.v_"]], 0, atol=1e-6)
    assert result.statistics["steps"] < 5000


def test_bang_bang_control_is_right_up_to_the_origin_where_it_cannot_slide():
    with pytest.raises(lw.SimulationError, match="boundary layer") as caught:
        lw.simulate(ode(x=(1, "v"), v=(0, "-sign(x + v * abs(v) / 2)")), 10, times=[1, 1.5, 2])
    assert_allclose(caught.value.result["p.x_"], [0.5, 0.125, 0], atol=1e-6)


def test_chatter_that_cannot_be_located_fails_promptly_with_the_cure():
    with pytest.raises(lw.SimulationError, match="boundary layer"):
        lw.simulate(ode(x=([1, 2], "[0.3, 0.1] - x / sqrt(sum(x * x))")), 100, times=[])


def test_a_disabled_subsystem_holds_the_value_that_it_had_reached():
    inside = wired(
        ["one i", "i y"], on=blocks.Enable(), one=blocks.Constant(), i=blocks.Integrator(), y=blocks.Outport()
    )
    result = lw.simulate(wired(["wave s.on"], wave=blocks.Sine(omega=np.pi), s=inside), 5.5)
    assert result.final["s.y"] == pytest.approx(3, abs=1e-9)


def test_tables_in_series_leave_their_corners_from_rest():
    table = blocks.Lookup1D(points=[-2, 0, 1], values=[-1.1, 0, 1])
    parts = {"u": blocks.Constant(value=-0.7), "x": blocks.Integrator(), "i": blocks.Integrator()}
    diagram = wired(["u x", "x a", "a b", "b i"], a=table, b=table, **parts)
    assert lw.simulate(diagram, 1).final["i"] == pytest.approx(-0.35 * 0.55**2)
