"""The plants, against known values, conserved quantities and each other."""

import numpy as np
import pytest
from blocks.bench import TIGHT, response, value, wired
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import loopwright as lw
from loopwright import blocks, library
from loopwright.library import AffinePlant, BallOnBeam, CartPole, SurgeTank, Tanker, WingRock

ROLL = "a @ [x1, x2, x2**3, x1**2 * x2, x1 * x2**2] + 1.5 * x3"


def test_wing_rock_grows_into_its_limit_cycle():
    roll = response([10, 50, 100, 200], WingRock(), 0.0)
    assert_allclose(roll, [0.105463017, 0.956569974, 1.417543542, 0.659748709], atol=1e-7)
    assert response(np.arange(900, 960, 0.01), WingRock(), 0.0).max() == pytest.approx(1.63453935, abs=1e-6)


def test_the_ball_moves_steadily_when_the_tilt_balances_its_friction():
    for speed, friction in ((0.01, -4.885228647), (1, -15.358239135)):
        assert response([1e-3], BallOnBeam(initial=[0, speed]), friction / 514.96)[0] == pytest.approx(1e-3 * speed)


def test_the_cart_and_pole_gain_the_momentum_and_energy_that_the_force_gives():
    times = np.linspace(0, 3, 31)
    position, speed, angle, rate = response(times, CartPole(), 2.0, port="x").T
    energy = 0.55 * speed**2 + 0.05 * speed * rate * np.cos(angle) + 0.05 / 3 * rate**2 + 0.49 * np.cos(angle)
    assert_allclose(1.1 * speed + 0.05 * rate * np.cos(angle), 2 * times, atol=1e-7)
    assert_allclose(energy - energy[0], 2 * position, atol=1e-7)


def ship(t, x):
    gain, *lags = (5.88, -16.91, 0.45, 1.43) if t < 150 else (0.83, -2.88, 0.38, 1.07)
    gain, (tau1, tau2, tau3) = gain * 3 / 350, np.array(lags) * 350 / 3
    rudder = np.deg2rad(80) + 0.1 * np.sin(0.05 * t)
    turn = x[2] + gain * tau3 / (tau1 * tau2) * rudder
    return [x[1], turn, -(1 / tau1 + 1 / tau2) * turn + (gain * rudder - x[1] ** 3 - x[1]) / (tau1 * tau2)]


def test_the_tanker_under_wind_a_change_of_load_and_a_rudder_at_its_limit():
    loop = wired(Tanker(speed=3), 2.0, load=blocks.Step(at=150), wind=blocks.Sine(amplitude=0.1, omega=0.05), noise=0.5)
    final = lw.simulate(loop, stop=400, **TIGHT).final
    expected = solve_ivp(ship, (0, 400), [0, 0, 0], rtol=1e-11, atol=1e-14).y[:, -1]
    assert_allclose(final["it.x"], expected, rtol=1e-6)
    assert_allclose(final["it.ys"], expected[:2] + np.array([0.5, 0]), rtol=1e-6)


def test_the_tankers_load_can_be_a_parameter():
    assert response([100], Tanker(load=1), 0.1) == pytest.approx(response([100], Tanker(), 0.1, 1.0))
    assert response([100], Tanker(load=1), 0.1) != pytest.approx(response([100], Tanker(), 0.1))


@pytest.mark.parametrize("flow", [-3, 4, 80])
def test_the_sampled_surge_tank_is_the_books_difference_equation(flow):
    levels = [1.0]
    for _ in range(10):
        h = levels[-1]
        levels.append(max(0.001, h + 0.1 * (min(flow, 50) - np.sqrt(19.6 * h)) / abs(0.01 * h + 0.2)))
    assert_allclose(response(np.arange(11) / 10, SurgeTank(sample_time=0.1), flow), levels, rtol=1e-9)


def test_wing_rock_from_its_equations_has_the_same_output_derivatives():
    plant = AffinePlant(f=["x2", ROLL, "-15 * x3"], g=[0, 0, 15], parameters={"a": WingRock().a}, initial=[0.4, 0, 0])
    assert plant.relative_degree == 3
    found, expected = (
        response([0, 1, 5], block, blocks.Sine(amplitude=0.1), port="ys") for block in (plant, WingRock())
    )
    assert_allclose(found, expected, atol=1e-9)


def test_output_derivatives_include_those_by_time():
    plant = AffinePlant(states=["p", "v"], f=["v + t**2", "-p"], g=[0, 1], h="p**2 + sin(t)", initial=[3, 5])
    result = lw.simulate(wired(plant, 1.0), stop=2)
    (p, v), t = result["it.x"].T, result.t
    assert_allclose(result["it.ys"][:, 1], 2 * p * (v + t**2) + np.cos(t))


@pytest.mark.parametrize("degree", range(1, 5))
def test_the_relative_degree_survives_a_change_of_coordinates(degree):
    turn = np.linalg.qr(np.random.default_rng(degree).normal(size=(4, 4)))[0]
    a, b, c = turn @ np.eye(4, k=1) @ turn.T, turn[:, degree - 1], turn[:, 0]
    plant = AffinePlant(f="A @ x", g="B", h="C @ x", parameters={"A": a, "B": b, "C": c}, initial=turn @ [1, 2, 3, 4])
    assert_allclose(value(plant, 7.0, port="ys"), [1, 2, 3, 4][:degree])


def test_a_gain_that_vanishes_at_the_start_still_counts():
    assert AffinePlant(f=["x2", "0"], g=["sqrt(x1 - 0.7)", 1]).relative_degree == 1
    assert AffinePlant(f=["x2", "0"], g=["x1", 1]).relative_degree == 1


def test_the_relative_degree_follows_the_parameters():
    plant = AffinePlant(f=["x2", "-x1"], g=["leak", 1], parameters={"leak": 0})
    assert [plant.relative_degree, plant.with_parameters({"leak": 0.1}).relative_degree] == [2, 1]


class Swing(library.AffineSystem):
    stiffness: float = 3.0

    x = lw.State((1.0, 0.5), output=True)

    def drift(self, t, x):
        return np.array([x[1], -self.stiffness * np.sin(x[0])])

    def input_gain(self, t, x):
        return [0, 2]


@pytest.mark.parametrize(
    "plant", [Swing(), AffinePlant(f=lambda x: np.array([x[1], -3 * np.sin(x[0])]), g=[0, 2], initial=[1, 0.5])]
)
def test_python_functions_and_subclasses(plant):
    expected = solve_ivp(lambda t, x: [x[1], 1 - 3 * np.sin(x[0])], (0, 2), [1, 0.5], rtol=1e-11, atol=1e-12).y[:, -1]
    assert_allclose(response([2], plant, 0.5, port="ys")[0], expected, atol=1e-8)


@pytest.mark.parametrize("scheme", [library.IndirectController, library.DirectController])
@pytest.mark.parametrize(
    ("plant", "inputs", "bounds", "goal"), [(CartPole(), 4, (-1.6, -1.2), 0), (SurgeTank(), 1, (3, 5), 3)]
)
def test_default_controllers_hold_a_set_point(scheme, plant, inputs, bounds, goal):
    controller = scheme(approximator=library.Linear(inputs=inputs), gain_bounds=bounds)
    assert abs(lw.simulate(library.tracking_loop(plant, controller, goal, stop=30)).final["plant.y"] - goal) < 1e-3
