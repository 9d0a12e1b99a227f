"""Wing rock and the ball on a beam, against tables from separate SciPy scripts (DOP853 at rtol 1e-12)."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import loopwright as lw
from loopwright import blocks, library
from loopwright.library import BoundingTerm, IdealSign

RK4 = {"solver": "rk4", "step": 0.001}
TIGHT = {"solver": "rk45", "rtol": 1e-10, "atol": 1e-12}
either_solver = pytest.mark.parametrize("solver", [RK4, TIGHT], ids=["rk4", "rk45"])

# t, x1, x2, x3, the gain estimate, the norm of the other parameters
WING_INDIRECT = np.array([
    [0.01, 3.999855831e-01, -4.211649920e-03, -5.315264819e-01, 1.697845833e01, 3.135309156e-01],
    [0.05, 3.986036685e-01, -7.510091546e-02, -1.553174711e00, 1.000000000e01, 1.970845891e00],
    [0.1, 3.919475570e-01, -1.885587548e-01, -1.371623854e00, 1.000000000e01, 4.239745775e00],
    [0.2, 3.644450717e-01, -3.453994036e-01, -7.299518308e-01, 1.000000000e01, 7.569726324e00],
    [0.5, 2.387215360e-01, -4.264111214e-01, 1.765873563e-01, 1.104440916e01, 1.223298191e01],
    [1, 7.389580169e-02, -2.236258157e-01, 2.725367300e-01, 1.357415223e01, 1.473826744e01],
    [2, -1.766934200e-02, -1.767785000e-02, 4.186047552e-02, 1.364979899e01, 1.445770420e01],
    [5, -1.550131290e-02, 2.076870804e-03, -4.224508293e-04, 1.361898101e01, 1.142553804e01],
    [10, -7.965916420e-03, 1.060148605e-03, -2.025338109e-04, 1.363327819e01, 9.119665497e00],
    [20, -2.105265035e-03, 2.801424296e-04, -5.351297496e-05, 1.364294136e01, 8.198038275e00],
])  # fmt: skip
# t, x1, x2, x3, the norm of all the parameters
WING_DIRECT = np.array([
    [0.1, 3.980975150e-01, -6.353564412e-02, -8.966586067e-01, 8.824238612e-02],
    [0.5, 2.807193454e-01, -4.091663146e-01, -2.451148730e-02, 1.368794771e-01],
    [1, 1.043512897e-01, -2.607964374e-01, 2.835078835e-01, 1.259648025e-01],
    [2, -3.196963566e-03, -1.399327263e-02, 5.391822727e-02, 1.235622457e-01],
    [5, -2.530777847e-05, 4.502555340e-08, -8.353915285e-07, 1.235733985e-01],
    [10, -2.530099018e-05, 2.924570055e-09, -2.512813144e-07, 1.235731394e-01],
])  # fmt: skip
# t, x1, x2, the model's output, the last rule's parameter, the gain estimate or 100 times the weight of nu
BALL = {
    "indirect": np.array([
        [0.5, 2.131149966e-01, 1.511691197e00, 2.553301887e-01, -1.722736877e01, -5.046295069e02],
        [1, 1.262642635e00, 2.596636633e00, 1.264977024e00, -1.645769203e01, -5.046449142e02],
        [2, 3.719088421e00, 1.574087896e00, 3.719118857e00, -1.637055687e01, -5.046464989e02],
        [5, -3.208021954e00, -2.389775543e00, -3.208083974e00, -1.621423886e01, -5.042888975e02],
        [10, 1.379487466e00, -3.754626755e00, 1.379378316e00, -1.622946586e01, -5.042881141e02],
        [30, -2.864796826e00, -2.791578093e00, -2.864880537e00, -1.622038421e01, -5.042801187e02],
    ]),
    "direct": np.array([
        [0.5, 2.334696915e-01, 1.247129602e00, 2.553301887e-01, -5.609804296e-02, -1.487398056e-02],
        [1, 1.264554439e00, 2.592184316e00, 1.264977024e00, -3.214983867e-02, -1.737343235e-02],
        [2, 3.719941318e00, 1.573234931e00, 3.719118857e00, -2.284086703e-02, -1.745826277e-02],
        [5, -3.208617852e00, -2.389291683e00, -3.208083974e00, -1.335758396e-02, -5.703510520e-02],
        [10, 1.378890539e00, -3.755166471e00, 1.379378316e00, -2.384231248e-02, -6.574294939e-02],
        [30, -2.865406822e00, -2.791194250e00, -2.864880537e00, -2.402978863e-02, -7.115060254e-02],
    ]),
}  # fmt: skip
DRIFT_BOUND = (
    "0.1 * abs(x[1]) + 0.2 * abs(measured[2]) + 40 * abs(x[2]) + 0.2 * abs(x[1])**3"
    " + 0.2 * (x[0]**2 + x[1]**2) * (abs(measured[2]) + abs(x[1]))"
)
WATCHED = ["plant.x", "controller.y", "controller.error", "controller.surface"]


def close(found, expected, tolerance):
    assert_allclose(found, expected, rtol=0, atol=tolerance)


def at_times_of(table, name, solver):
    return lw.simulate(lw.example(name), stop=table[-1, 0], times=table[:, 0], **solver)


def every_step(name, stop, step=0.001, **changes):
    parameters = {f"controller.{key}": value for key, value in changes.items()}
    return lw.simulate(lw.example(name), stop=stop, solver="rk4", step=step, record=WATCHED, parameters=parameters)


def ball_run(loop, changes=None):
    """The table's largest values are those at every 0.01 s."""
    return lw.simulate(loop, times=np.arange(3001) / 100, record=WATCHED, parameters=changes, **RK4)


def late_error(result):
    return abs(result["controller.error"][result.t >= 20]).max()


@either_solver
def test_wing_rock_indirect(solver):
    result = at_times_of(WING_INDIRECT, "wing_rock_indirect", solver)
    theta = result["controller.theta"]
    close(result["plant.x"][:, 0], WING_INDIRECT[:, 1], 1e-6)
    # At 0.05 s, just after the gain meets its bound, RK4 itself misses x3 by this much, as a plain NumPy loop shows.
    expected = WING_INDIRECT[:, 2:4].copy()
    expected[1, 1] -= 1.3729e-5 * (solver is RK4)
    close(result["plant.x"][:, 1:], expected, 1e-5)
    close(theta[:, -1], WING_INDIRECT[:, 4], 5e-5)
    close(np.linalg.norm(theta[:, :-1], axis=1), WING_INDIRECT[:, 5], 1e-5)


@pytest.mark.parametrize(
    ("step", "roll", "gain"),
    [
        (0.05, 2.7e-3, 3.2),
        (0.02, 7.4e-5, 1.5e-3),
        (0.01, 1.6e-5, 5.6e-4),
        (0.005, 2.8e-6, 3.0e-5),
        (0.002, 1.1e-7, 3.2e-6),
        (0.001, 9.7e-8, 3.7e-6),
        (0.0005, 8.3e-9, 9.4e-8),
        (0.0001, 1.5e-9, 6.0e-8),
    ],
)
def test_the_error_of_rk4_at_each_step(step, roll, gain):
    loop, signals = lw.example("wing_rock_indirect"), ["plant.y", "controller/gain.theta"]
    run = {"stop": 10, "times": np.arange(101) / 10, "record": signals}
    exact = lw.simulate(loop, solver="rk45", rtol=1e-13, atol=1e-14, **run)
    stepped = lw.simulate(loop, solver="rk4", step=step, **run)
    assert_allclose([abs(stepped[name] - exact[name]).max() for name in signals], [roll, gain], rtol=0.05)


def test_wing_rock_indirect_at_the_start_and_at_its_bound():
    result = lw.simulate(lw.example("wing_rock_indirect"), stop=1, **RK4)
    first = {"tracking.surface": -39.99404292, "main.y": -3.993447212, "sliding_gain.y": -0.001}
    for name, value in (first | {"gain_law.rate": -319.4281984}).items():
        assert result[f"controller/{name}"][0] == pytest.approx(value, rel=1e-9)
    gain = result["controller/gain.theta"]
    assert gain.min() == 10
    close(result.t[gain == 10][[0, -1]], [0.04, 0.315], 0.005)


@pytest.mark.parametrize(
    ("guess", "roll"), [(10, 0.07243), (15, 0.07278), (22.5, 0.07477), (30, 0.07909), (40, 0.08248)]
)
def test_wing_rock_from_any_guess_at_the_gain(guess, roll):
    close(every_step("wing_rock_indirect", 1, initial_gain=guess)["plant.x"][-1, 0], roll, 1e-5)


@either_solver
def test_wing_rock_direct(solver):
    result = at_times_of(WING_DIRECT, "wing_rock_direct", solver)
    close(result["plant.x"][:, 0], WING_DIRECT[:, 1], 1e-6)
    close(result["plant.x"][:, 1:], WING_DIRECT[:, 2:4], 1e-5)
    close(np.linalg.norm(result["controller.theta"], axis=1), WING_DIRECT[:, 4], 1e-5)


def test_direct_wing_rock_needs_its_adaptation():
    close(every_step("wing_rock_direct", 10, frozen=True)["plant.x"][-1, 0], -0.39, 0.005)


def test_the_ideal_sign_removes_the_offset_that_a_boundary_layer_leaves():
    smooth = lw.simulate(lw.example("wing_rock_direct"), stop=100)
    ideal = lw.simulate(lw.example("wing_rock_direct"), stop=100, parameters={"controller.sliding": IdealSign()})
    close(smooth.final["plant.y"], -2.5e-5, 1e-6)
    close(ideal.final["plant.y"], 0, 1e-8)
    assert len(ideal.t) < 5000


@pytest.mark.parametrize(
    ("name", "period", "largest"),
    [("indirect", 0.01, 1.1e-3), ("indirect", 0.001, 1.2e-4), ("direct", 0.01, 9.9e-4), ("direct", 0.001, 1.1e-4)],
)
def test_a_sample_time_gives_the_digital_controller(name, period, largest):
    continuous, digital = every_step(f"wing_rock_{name}", 10), every_step(f"wing_rock_{name}", 10, sample_time=period)
    assert digital.rate("controller.y") is not None
    assert abs(digital["plant.x"] - continuous["plant.x"])[:, 0].max() == pytest.approx(largest, rel=0.05)


@pytest.mark.parametrize(
    ("name", "frozen", "control", "entry", "largest", "roll"),
    [
        ("indirect", False, -15.97593, 0.0401, 9.988, -0.047392),
        ("direct", False, -8.007033, 0.0460, 9.847, -0.048756),
        ("direct", True, -8.007033, 0.0467, 9.746, -0.051577),
    ],
)
def test_the_bounding_term_confines_the_surface(name, frozen, control, entry, largest, roll):
    bounded = {"bounding": BoundingTerm(limit=10), "drift_bound": DRIFT_BOUND, "frozen": frozen}
    result = every_step(f"wing_rock_{name}", 3, 1e-4, **bounded)
    size = abs(result["controller.surface"])
    first = np.argmax(size <= 10)
    close(result["controller.y"][0], control, 1e-5)
    close(result.t[first], entry, 1e-4)
    close(size[first:].max(), largest, 1e-3)
    close(result["plant.x"][10_000, 0], roll, 1e-5)
    assert 113 <= round(abs(result["controller.y"]).max()) <= 119


@either_solver
@pytest.mark.parametrize(("name", "scale"), [("indirect", 1), ("direct", 100)])
def test_ball_on_beam(name, scale, solver):
    table = BALL[name]
    result = at_times_of(table, f"ball_beam_{name}", solver)
    # While the direct law rings, at 0.5 s, RK4 itself misses x2 by this much, as a plain NumPy loop shows.
    expected = table[:, 1:3].copy()
    expected[0, 1] -= 1.7601e-5 * (solver is RK4 and name == "direct")
    close(result["plant.x"], expected, 1e-5)
    close(result["model.y"], table[:, 3], 1e-5)
    close(result["controller.theta"][:, -2:] * [1, scale], table[:, 4:], 1e-5)


@pytest.mark.parametrize(
    ("name", "early", "late", "control"),
    [("indirect", 0.06536, 0.001395, 0.04616), ("direct", 0.06270, 0.006639, 0.07946)],
)
def test_ball_on_beam_beats_adaptation_off(name, early, late, control):
    loop = lw.example(f"ball_beam_{name}")
    result = ball_run(loop)
    error = abs(result["controller.error"])
    close([error[:1001].max(), late_error(result), abs(result["controller.y"]).max()], [early, late, control], 1e-5)
    assert late_error(ball_run(loop, {"controller.frozen": True})) > 100 * late


def test_ball_on_beam_without_learning_its_friction():
    close(late_error(ball_run(lw.example("ball_beam_indirect"), {"controller.adaptation": 0})), 0.261, 1e-3)


@pytest.mark.parametrize(("name", "late"), [("indirect", [0.00156, 0.00131]), ("direct", [0.00674, 0.00658])])
def test_ball_on_beam_at_both_ends_of_the_gain(name, late):
    for gain, expected in zip([500, 525], late, strict=True):
        close(late_error(ball_run(lw.example(f"ball_beam_{name}"), {"plant.gain": gain})), expected, 1e-5)


@pytest.mark.parametrize(("name", "late"), [("indirect", 0.00604), ("direct", 0.00638)])
def test_ball_on_beam_follows_a_square_wave(name, late):
    loop = lw.example(f"ball_beam_{name}").replace("command", blocks.Square(amplitude=5, period=10))
    close(late_error(lw.simulate(loop, record=WATCHED, **RK4)), late, 1e-5)


def test_a_sliding_term_of_the_wrong_sign_fails_quietly():
    close(late_error(ball_run(lw.example("ball_beam_indirect"), {"controller/sliding_gain.k": 1 / 500})), 0.0319, 1e-4)


def test_laws_of_the_wrong_sign_diverge():
    with pytest.raises(lw.SimulationError, match=r"At t = 0\.33"):
        lw.simulate(lw.example("ball_beam_direct"), parameters={"controller.gain_bounds": (500, 525)})
    result = lw.simulate(lw.example("ball_beam_indirect"), stop=2.8, parameters={"controller/reversed.k": 1})
    assert abs(result.final["controller.error"]) > 100


@pytest.mark.parametrize("sample_time", [None, 0.001])
@pytest.mark.parametrize("name", ["wing_rock_indirect", "wing_rock_direct"])
@pytest.mark.parametrize(
    "approximator",
    [
        library.Linear(inputs=3),
        library.Perceptron(inputs=3, hidden=[4], tuned="all"),
        library.RadialBasis.grid(-2, 2, [2, 2, 2]),
        library.FuzzySystem.grid(-2, 2, [2, 2, 2]),
    ],
    ids=lambda approximator: type(approximator).__name__,
)
def test_another_approximator_levels_the_wing_too(approximator, name, sample_time):
    changes = {"controller.approximator": approximator, "controller.sample_time": sample_time}
    result = lw.simulate(lw.example(name), record=["plant.y"], parameters=changes)
    assert abs(result["plant.y"][result.t > 15]).max() < 0.02 * 0.4  # Settled as the published runs are.


def test_swapping_the_controller_gives_the_direct_run_and_changes_one_block():
    indirect, direct = lw.example("wing_rock_indirect"), lw.example("wing_rock_direct")
    swapped = indirect.copy().replace("controller", direct["controller"])
    assert [name for name in swapped if swapped[name] != indirect[name]] == ["controller"]
    assert swapped.wires == indirect.wires
    assert_array_equal(lw.simulate(swapped)["plant.x"], lw.simulate(direct)["plant.x"])
