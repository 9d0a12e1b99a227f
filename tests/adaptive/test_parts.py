"""The small blocks on their own, against closed forms and SciPy."""

import numpy as np
import pytest
from blocks.bench import TIGHT, response, value, wired
from numpy.testing import assert_allclose
from scipy import signal

import loopwright as lw
from loopwright import blocks, library
from loopwright.library import GradientLaw, LeastSquaresLaw, Parameters, ReferenceModel, TrackingSurface
from loopwright.library.adaptive.tracking import is_hurwitz

PHI, THETA = np.array([1.0, -2.0]), np.array([0.6, 0.8])
TRUE = np.array([2.0, -1.0])


def test_the_hurwitz_test_agrees_with_the_roots():
    random, stable = np.random.default_rng(0), 0
    for _ in range(500):
        polynomial = random.choice([-2, 1]) * np.poly(random.normal(size=(n := random.integers(1, 7), n)) - np.eye(n))
        stable += (expected := np.all(np.roots(polynomial).real < 0))
        assert is_hurwitz(polynomial) == expected
    assert 100 < stable < 400


@pytest.mark.parametrize(
    ("model", "den"),
    [
        (ReferenceModel(order=1, bandwidth=3), [1, 3]),
        (ReferenceModel(order=4, bandwidth=2), np.poly([-2] * 4)),
        (ReferenceModel(den=[2, 3, 5, 4], gain=-3), [2, 3, 5, 4]),
    ],
)
def test_the_reference_model_gives_every_derivative(model, den):
    times = np.linspace(0, 4, 9)
    expected = [signal.step(([model.gain * den[-1], *[0] * k], den), T=times)[1] for k in range(len(den))]
    assert_allclose(response(times, model, 1.0, port="ys"), np.transpose(expected), atol=1e-8)


@pytest.mark.parametrize("degree", range(1, 6))
def test_nu_makes_the_surface_decay_at_any_relative_degree(degree):
    random = np.random.default_rng(degree)
    reference, measured = random.normal(size=degree + 2), random.normal(size=degree)
    block, weights = TrackingSurface(bandwidth=3, decay=0.7), np.atleast_1d(np.poly([-3] * (degree - 1)))[::-1]
    surface, nu = (value(block, reference, measured, port=port) for port in ("surface", "nu"))
    errors = reference[:-1] - np.append(measured, nu)
    assert_allclose([surface, -0.7 * surface], [weights @ errors[:-1], weights @ errors[1:]], rtol=1e-10)
    assert value(TrackingSurface(polynomial=2 * weights[::-1], decay=0.7), reference, measured, port="nu") == (
        pytest.approx(nu)
    )


def test_a_scalar_reference_is_a_set_point():
    assert value(TrackingSurface(bandwidth=3, decay=2), 1.0, [0.25, 0.5], port="nu") == 2 * (2.25 - 0.5) - 1.5


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (GradientLaw(gain=3), 3 * -0.5 * PHI),
        (GradientLaw(gain=[3, 0]), [-1.5, 0]),
        (GradientLaw(gain=[[2, 1], [1, 2]]), [0, 1.5]),
        (GradientLaw(normalisation=2), -0.5 * PHI / 11),
        (GradientLaw(gain=2, sigma=0.1, centre=[1, 0]), -PHI - 0.2 * (THETA - [1, 0])),
        (GradientLaw(e_modification=0.1), -0.5 * PHI - 0.05 * THETA),
        (GradientLaw(dead_zone=0.2), -0.3 * PHI),
        (GradientLaw(dead_zone=0.6), [0, 0]),
        (GradientLaw(radius=2), -0.5 * PHI),
        (GradientLaw(radius=1), -0.5 * PHI - 0.5 * THETA),
    ],
)
def test_gradient_laws(law, expected):
    assert_allclose(value(law, PHI, -0.5, THETA, port="rate"), expected, atol=1e-14)


def test_a_ball_lets_parameters_move_inward():
    assert_allclose(value(GradientLaw(radius=1), PHI, 0.5, THETA, port="rate"), 0.5 * PHI)


def identification(law, sample_time=None):
    """A law that learns TRUE from the regressor [1, sin(t)]."""
    inside = lw.Diagram()
    phi = inside.add("phi", blocks.Equations(outputs={"y": "[1, sin(t)]"}))
    theta = inside.add("parameters", Parameters(initial=[0, 0]))
    error = (phi, TRUE - theta) >> inside.add("error", blocks.Dot())
    (phi, error, theta) >> inside.add("law", law) >> theta.rate
    theta >> inside.add("y", blocks.Outport())
    return wired(inside.as_subsystem(sample_time=sample_time))


def test_continuous_least_squares_is_the_regularised_fit():
    t = 3.0
    information = np.array([[t, 1 - np.cos(t)], [1 - np.cos(t), t / 2 - np.sin(2 * t) / 4]])
    result = lw.simulate(identification(LeastSquaresLaw(gain=[5, 2])), stop=t, **TIGHT)
    assert_allclose(result.final["it.y"], np.linalg.solve(information + np.diag([0.2, 0.5]), information @ TRUE))


def test_sampled_least_squares_is_exact_at_any_gain():
    rows = np.column_stack([np.ones(6), np.sin(0.5 * np.arange(6))])
    information = 0.5 * rows.T @ rows
    result = lw.simulate(identification(LeastSquaresLaw(gain=1000), 0.5), stop=3)
    assert_allclose(result.final["it.y"], np.linalg.solve(information + np.eye(2) / 1000, information @ TRUE))


@pytest.mark.parametrize("sample_time", [None, 0.01, 1])
def test_forgetting_restores_the_gain_but_never_winds_it_up(sample_time):
    loop = wired(LeastSquaresLaw(gain=4, forgetting=3, sample_time=sample_time), blocks.Pulse(width=2), 0.0)
    stops = np.array([2, 3, 50])
    gains = [4 + lw.simulate(loop, stop=stop, **TIGHT).states["it.change"].item() for stop in stops]
    # 1 / gain is 1 / 4, plus what the pulse has taught, which fades at the rate of forgetting.
    fading = np.expm1(3 * sample_time) / sample_time if sample_time else 3
    taught = (1 - np.exp(-3 * 2)) / fading * np.exp(-3 * (stops - 2))
    assert_allclose(gains, 1 / (1 / 4 + taught), rtol=1e-8)


@pytest.mark.parametrize("sample_time", [None, 0.3])
def test_parameters_stay_in_the_ball(sample_time):
    result = lw.simulate(identification(GradientLaw(gain=5, radius=1.5), sample_time), stop=30, **TIGHT)
    assert 1.49 < np.linalg.norm(result["it.y"], axis=1).max() < 1.5 + 1e-8


def test_sliding_terms():
    surface = np.array([-4, -0.25, 0, 0.25])
    assert_allclose(value(library.IdealSign(), surface, 2), [-2, -2, 0, 2])
    assert_allclose(value(library.BoundaryLayer(width=0.5), surface, 2), [-2, -1, 0, 1])
    assert_allclose(response([0, 2], library.SuperTwisting(), -0.25, 4), [-1.5, -1.5 - 2 * 4.4])


def test_a_gain_error_bound_grows_the_sliding_term_with_the_control():
    result = lw.simulate(lw.example("wing_rock_indirect"), stop=0.1, parameters={"controller.gain_error_bound": 3})
    assert_allclose(result["controller/sliding.y"], -0.01 - 3 * abs(result["controller/main.y"]))


@pytest.mark.parametrize(
    ("estimate", "error", "limited", "admitted"),
    [(-15, 1, -15, 2), (-9.5, 1, -9.5, 1), (-9.5, -1, -9.5, 2), (3, 1, -9, 0), (3, -1, -9, 2), (-30, -1, -21, 0)],
)
def test_a_gain_limit_stops_only_outward_updates(estimate, error, limited, admitted):
    block = library.GainLimit(lower=-20, upper=-10)
    assert [value(block, estimate, error, 2, port=port) for port in ("y", "admitted")] == [limited, admitted]
