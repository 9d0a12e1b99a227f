import control
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import loopwright as lw
from loopwright import blocks

W = np.geomspace(0.01, 20, 30)
S = control.tf("s")
PLANT = 1 / (S**2 + 0.6 * S + 1)
PID = 2 + 1 / S + 0.5 * 100 * S / (S + 100)


def loop(controller=None, plant=PLANT):
    diagram = lw.Diagram()
    r, c = diagram.add("r", blocks.Step(at=1)), diagram.add("pid", controller or blocks.PID(kp=2, ki=1, kd=0.5))
    p = diagram.add("plant", plant)
    r - p >> c >> p
    return diagram


def alone(block, shape=None):
    diagram = lw.Diagram()
    diagram.add("u", blocks.Inport(shape=shape)) >> diagram.add("plant", block) >> diagram.add("y", blocks.Outport())
    return diagram


def assert_same(model, system):
    points = np.exp(1j * W * system.dt) if system.dt else 1j * W
    assert model.sample_time == (system.dt or None)
    assert_allclose(model.response(W), system(points), rtol=1e-7, atol=1e-12)


def test_the_gang_of_four():
    sensitivity = 1 / (1 + PID * PLANT)
    assert_same(lw.linearize(loop(), "r", "plant"), 1 - sensitivity)
    assert_same(lw.linearize(loop(), "r", "sum1"), sensitivity)
    assert_same(lw.linearize(loop(), "r", "plant.u"), PID * sensitivity)
    assert_same(lw.linearize(loop(), "plant.u", "plant.y"), PLANT * sensitivity)


@pytest.mark.parametrize("place", ["pid", "plant", "sum1", "plant.u", "sum1.u2"])
def test_the_loop_gain_is_the_same_wherever_the_loop_is_cut(place):
    assert_same(lw.loop_gain(loop(), place), PID * PLANT)


def test_an_output_is_read_before_an_input_at_the_same_place():
    assert_same(lw.linearize(loop(), "pid", "pid"), -control.feedback(PID * PLANT))


def test_states_off_the_way_are_left_out():
    diagram = loop(blocks.PID(kp=3))
    diagram.handle("sum1") >> diagram.add("logger", blocks.UnitDelay(sample_time=0.1))
    model = lw.linearize(diagram, "r", "plant")
    assert (model.states, model.inputs, model.outputs) == (("plant.x1", "plant.x2"), ("r.y",), ("plant.y",))
    assert model.sample_time is None
    assert model.dc_gain() == pytest.approx(0.75)
    assert len(lw.linearize(loop(blocks.PID(kp=3))).states) == 4


def test_frozen_states_are_constants():
    assert_same(lw.loop_gain(loop(), "pid", frozen="pid.integral"), (PID - 1 / S).minreal() * PLANT)


def test_a_large_learner_must_be_frozen():
    with pytest.raises(lw.LoopwrightError, match=r"the limit is 5,000.*'frozen'"):
        lw.linearize(lw.example("dhp_tracking"))
    model = lw.loop_gain(lw.example("dhp_tracking"), "plant.u", frozen=["controller", "critic"], all_states=True)
    assert [name for name in model.states if name.startswith("plant")] == [f"plant.x[{i}]" for i in range(3)]


def car(t, x, u, params):
    return np.array([np.cos(x[2]) * u[0], np.sin(x[2]) * u[0], u[0] / 3 * np.tan(u[1])])


def predator_and_prey(t, x, u, params):
    eaten = 3.2 * x[0] * x[1] / (50 + x[0])
    return [(1.6 + u[0]) * x[0] * (1 - x[0] / 125) - eaten, 0.6 * eaten - 0.56 * x[1]]


def branching(t, x, u, params):
    return [x[1], u[0] - x[0] ** 3 if x[0] > 0 else u[0]]


@pytest.mark.parametrize("dt", [0, 0.1])
@pytest.mark.parametrize(("update", "states", "inputs"), [(car, 3, 2), (predator_and_prey, 2, 1), (branching, 2, 1)])
def test_nonlinear_systems_agree_with_python_control(update, states, inputs, dt):
    system = control.nlsys(
        update, lambda t, x, u, p: [x[0] * x[1], u[0] ** 2], states=states, inputs=inputs, outputs=2, dt=dt
    )
    x, u = np.random.default_rng(states).uniform(0.3, 1.2, (2, 3))
    x, u = x[:states], u[:inputs]
    at = {"plant.initial": x, "u.default": u.squeeze()}
    ours, theirs = lw.linearize(alone(system), parameters=at, all_states=True), system.linearize(x, u, eps=1e-7)
    assert ours.sample_time == (dt or None)
    for name in "ABCD":
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-6)


def test_derivatives_are_exact():
    pendulum = blocks.Equations(
        inputs=["u"], states={"a": 1, "w": 0}, derivatives={"a": "w", "w": "exp(u) - 9 * sin(a)"}, outputs={"y": "a"}
    )
    model = lw.linearize(alone(pendulum), parameters={"u.default": 2})
    assert_allclose(model.A, [[0, 1], [-9 * np.cos(1), 0]], rtol=1e-15)
    assert_allclose(model.B, [[0], [np.exp(2)]], rtol=1e-15)


def test_elements_are_picked_by_index():
    model = lw.linearize(alone(blocks.Gain(k=[[1, 2], [3, 4]]), (2,)), "u[1]", ["y[1]", "plant"])
    assert model.D.tolist() == [[4], [2], [4]]
    assert model.outputs == ("y.y[1]", "plant.y[0]", "plant.y[1]")


def test_a_sampled_loop_is_exact():
    controller = control.tf([3, -2.5], [1, -1], 0.1)
    held = control.c2d(PLANT, 0.1)
    assert_same(lw.linearize(loop(controller), "r", "plant"), control.feedback(controller * held))
    assert_same(lw.loop_gain(loop(controller), "pid"), controller * held)
    assert_same(lw.linearize(loop(controller), "plant.u", "plant", opened="plant.u"), PLANT)
    assert len(lw.loop_gain(loop(controller), "pid").states) == 3


def test_a_cut_leaves_inherited_rates():
    diagram = loop(blocks.Gain(k=2, sample_time=0.1), blocks.UnitDelay())
    assert_same(lw.loop_gain(diagram, "plant.u"), control.tf([2], [1, 0], 0.1))


def test_a_late_hold_is_a_fractional_delay():
    diagram = lw.Diagram()
    early, late = (blocks.ZeroOrderHold(sample_time=1, offset=offset) for offset in (0, 0.25))
    diagram.add("u", blocks.Inport()) >> diagram.add("early", early) >> diagram.add("late", late)
    diagram.handle("late") >> diagram.add("plant", blocks.Integrator())
    assert_same(lw.linearize(diagram, "u", "plant"), control.tf([0.75, 0.25], [1, -1, 0], 1))


def test_signals_inside_subsystems_and_algebraic_loops():
    inside = lw.Diagram()
    e, cube = inside.add("e", blocks.Inport(default=2)), inside.add("cube", lambda u: u**3)
    e - cube >> (cube, inside.add("y", blocks.Outport()))
    diagram = alone(inside).with_parameters({"u.default": 2})  # y + y**3 = 2, so y = 1.
    assert pytest.approx(0.25) == lw.linearize(diagram).D
    assert pytest.approx(3) == lw.loop_gain(diagram, "plant/cube").D
    assert pytest.approx(1) == lw.linearize(diagram, "plant.e", "plant.y", opened="plant/cube").D


def test_delays_need_an_order():
    diagram = loop(blocks.TransportDelay(delay=0.3))
    with pytest.raises(lw.LoopwrightError, match=r"'pid' holds a delay.*pade="):
        lw.loop_gain(diagram, "plant")
    assert_allclose(lw.loop_gain(diagram, "plant", pade=12).response(W), PLANT(1j * W) * np.exp(-0.3j * W), rtol=1e-7)
    assert_same(lw.linearize(diagram, "pid", "plant", opened="pid"), PLANT)


@pytest.mark.parametrize(
    ("block", "u", "gain"),
    [
        (blocks.Saturation(lower=-1, upper=1), 0.5, 1),
        (blocks.Saturation(lower=-1, upper=1), 2, 0),
        (blocks.RateLimiter(), 3, 1),
    ],
)
def test_limits(block, u, gain):
    assert lw.linearize(alone(block), parameters={"u.default": u}).dc_gain() == gain


def test_a_state_pushed_against_its_bound_does_not_move():
    diagram = alone(blocks.Integrator(upper=1, initial=1))
    assert lw.linearize(diagram, parameters={"u.default": 1}).states == ()
    assert lw.linearize(diagram, parameters={"u.default": -1}).B == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"inputs": "plnt.y"}, "Did you mean 'plant.y'"),
        ({"outputs": "plant[1]"}, r"has the shape \(\)"),
        ({"opened": "plant[0]"}, "as a whole"),
        ({"pade": 0}, "from 1 to"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(lw.LoopwrightError, match=words):
        lw.linearize(loop(), **options)


def test_an_infinite_slope_is_named():
    with pytest.raises(lw.LoopwrightError, match=r"'y\.y' has no finite slope by 'u\.y'"):
        lw.linearize(alone(np.sqrt))


@pytest.mark.parametrize("seed", range(12))
def test_margins_agree_with_python_control(seed):
    random = np.random.default_rng(seed)
    system = control.zpk([-random.uniform(1, 9)], [0, *-random.uniform(0.2, 9, 3)], random.uniform(1, 40))
    if seed % 3 == 0:
        system = system * 25 / (S**2 + 0.02 * S + 25)
    ours = lw.linearize(alone(system)).margins()
    gain, phase, modulus, phase_crossover, gain_crossover, _ = control.stability_margins(system)
    assert_allclose([ours.gain, ours.phase, ours.modulus], [gain, phase, modulus], rtol=1e-6)
    assert_allclose([ours.phase_crossover, ours.gain_crossover], [phase_crossover, gain_crossover], rtol=1e-6)


def test_margins_in_closed_form():
    margins = lw.linearize(alone(2 / S)).margins()
    assert margins[:3] == pytest.approx((np.inf, 90, np.pi / 4))
    assert lw.linearize(alone(2 / (S - 1))).margins().gain == pytest.approx(0.5)
    assert lw.linearize(alone(control.tf([0.5], [1, -1], 0.1))).margins().gain == pytest.approx(4)


def test_poles_zeros_and_discretisation():
    model = lw.linearize(alone((S + 3) / (S + 1) / (S + 2) / (S + 5)))
    assert_allclose(model.poles(), [-5, -2, -1])
    assert_allclose(model.zeros(), [-3])
    assert model.is_stable()
    assert_allclose(model.discretize(0.1).A, expm(0.1 * model.A))
    assert_same(model.discretize(0.1, "tustin"), control.c2d(model.to_control(), 0.1, "tustin"))
    assert not model.discretize(1, "euler").is_stable()
