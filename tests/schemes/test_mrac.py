import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from schemes.loops import TIGHT, late_errors, loop, rms, solved
from scipy.linalg import solve_continuous_lyapunov

import loopwright as lw
from loopwright import blocks
from loopwright.library import DirectMRAC, GradientLaw, IndirectMRAC, L1Adaptive, Polynomial

# Three states, two inputs and one reference, so that no transposed matrix can go unnoticed.
A = np.array([[0, 1, 0], [0.5, 0, 1], [0, -1, 0]])
B = np.array([[0, 0], [1, 0.5], [0, -1]])
KX, KR = np.array([[-4.5, -4.5, -2.5], [0, -1, 3]]), np.array([[3], [-1]])
AM, BM, Q = A + B @ KX, B @ KR, np.diag([4.0, 2, 1])
P = solve_continuous_lyapunov(AM.T, -Q)
GAIN, THETA, CURVE = np.array([0.6, 1.8]), np.array([[1, 0.5, 0], [-0.5, 0, 1]]), np.array([0.4, -0.3])
START, TIMES = np.array([0.5, 0, -0.2]), np.linspace(0, 8, 81)

PLANT = blocks.Equations(
    inputs=["u"],
    states={"x": START},
    parameters={"A": A, "B": B, "gain": GAIN, "Theta": THETA, "curve": CURVE},
    derivatives={"x": "A @ x + B @ (gain * u + Theta @ x + curve * x[0]**2)"},
)
DESIGN = {"A": A, "B": B, "Am": AM, "Bm": BM, "Q": Q, "approximator": Polynomial(powers=[(2, 0, 0)])}
FIRST_ORDER = {"Am": -2, "Bm": 2, "B": 1}
SCHEMES = [DirectMRAC, IndirectMRAC, L1Adaptive]


def motion(x, u):
    return A @ x + B @ (GAIN * u + THETA @ x + CURVE * x[0] ** 2)


def run(scheme, reference=None, stop=8, times=TIMES, **parameters):
    controller = scheme(**DESIGN | {"adaptation": 5, "disturbance_adaptation": 3} | parameters)
    return lw.simulate(loop(controller, PLANT, reference or blocks.Sine()), stop=stop, times=times, **TIGHT)


def weights(result, term):
    return result[f"controller/{term}_term.theta"].reshape(len(result.t), 2, -1)


def test_direct_equals_scipy():
    def rates(t, state):
        x, xm, W, r = state[:3], state[3:6], state[6:].reshape(2, 5), np.sin([t])
        phi = np.r_[x, r, x[0] ** 2]
        learning = np.outer(B.T @ P @ (x - xm), phi * [5, 5, 5, 5, 3])
        return np.r_[motion(x, KX @ x + KR @ r - W @ phi), AM @ xm + BM @ r, learning.ravel()]

    assert_allclose(run(DirectMRAC)["plant.x"], solved(rates, np.r_[START, np.zeros(13)], TIMES)[:, :3], atol=1e-7)


@pytest.mark.parametrize("scheme", [IndirectMRAC, L1Adaptive])
def test_predicting_scheme_equals_scipy(scheme):
    def rates(t, state):
        x, xp, gain, v, W = state[:3], state[3:6], state[6:8], state[8:10], state[10:].reshape(2, 4)
        phi, error = np.r_[x, x[0] ** 2], B.T @ P @ (x - xp)
        wanted = KX @ x + KR @ np.sin([t]) - W @ phi
        u = wanted / gain if scheme is IndirectMRAC else KX @ x + v
        predicted = A @ x + B @ (gain * u + W @ phi) - AM @ (x - xp)
        learning = np.outer(error, phi * [5, 5, 5, 3]).ravel()
        return np.r_[motion(x, u), predicted, 5 * error * u, 10 * (wanted - gain * u), learning]

    expected = solved(rates, np.r_[START, START, 1, 1, np.zeros(10)], TIMES)
    result = run(scheme)
    assert_allclose(result["plant.x"], expected[:, :3], atol=1e-7)
    assert_allclose(result["controller/gain.y"], expected[:, 6:8], atol=1e-7)


def test_direct_lyapunov_function_never_rises():
    result, by_row = run(DirectMRAC), GAIN[:, None]
    ideal = {"state": KX + (THETA - KX) / by_row, "reference": KR - KR / by_row, "disturbance": CURVE[:, None] / by_row}
    error = result["plant.x"] - result["controller.xm"]
    V = np.sum(error @ P * error, axis=1)
    for (term, best), rate in zip(ideal.items(), (5, 5, 3), strict=True):
        V += np.sum(by_row * (weights(result, term) - best) ** 2, axis=(1, 2)) / rate
    assert np.all(np.diff(V) < 0)


def test_indirect_identifies_the_plant_even_while_saturated():
    """Under one reference, the third state would be all but a combination of the other two."""
    rich = blocks.Equations(outputs={"y": "2 * (sin([0.7, 1.1] * t) + sin([1.9, 4.3] * t))"})
    times = np.linspace(0, 900, 901)
    result = run(IndirectMRAC, rich, 900, times, Bm=B, adaptation=10, disturbance_adaptation=10, lower=-3, upper=3)
    assert result["controller.y"].max() == 3
    assert_allclose(result["controller/gain.y"][-1], GAIN, atol=1e-3)
    assert_allclose(weights(result, "state")[-1], THETA, atol=1e-3)
    assert_allclose(weights(result, "disturbance")[-1, :, 0], CURVE, atol=1e-3)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_saturation_of_the_nominal_plant_teaches_nothing(scheme):
    plant = blocks.StateSpace(A=-2, B=1)
    result = lw.simulate(loop(scheme(**FIRST_ORDER, upper=1), plant, blocks.Constant()), stop=8, **TIGHT)
    assert result.final["plant.y"] == pytest.approx(0.5, abs=1e-6)
    assert_allclose(result["controller.uncertainty"], 0, atol=1e-7)


def test_l1_nears_its_ideal_loop_as_adaptation_quickens():
    def ideal(t, state):
        x, v = state
        return [-x + 2 * v + np.sin(t), 10 * (2 - 2 * v - x - np.sin(t))]

    plant = blocks.Equations(inputs=["u"], states={"x": 0}, derivatives={"x": "-x + 2 * u + sin(t)"})
    times, misses = np.linspace(0, 3, 301), []
    for adaptation in (1e2, 1e4, 1e6):
        diagram = loop(L1Adaptive(**FIRST_ORDER, adaptation=adaptation), plant, blocks.Constant())
        misses.append(
            abs(lw.simulate(diagram, stop=3, times=times)["plant.x"] - solved(ideal, [0, 0], times)[:, 0]).max()
        )
    assert misses[2] < misses[1] / 10 < misses[0] / 100


def test_bounds_hold_and_laws_can_be_changed():
    result = run(
        IndirectMRAC, adaptation=GradientLaw(gain=50, sigma=0.01), parameter_bounds=(-0.2, 0.2), gain_bounds=(0.8, 1.2)
    )
    assert abs(weights(result, "state")).max() == 0.2
    assert_allclose([result["controller/gain.y"].min(), result["controller/gain.y"].max()], [0.8, 1.2])


@pytest.mark.parametrize(("name", "since"), [("carts_direct_mrac", 100), ("carts_indirect_mrac", 100), ("arm_l1", 0)])
def test_beats_the_baseline(name, since):
    adaptive, fixed = late_errors(lw.example(name), "plant.x", "controller.xm", since)
    assert adaptive < fixed / 10


def test_the_carts_learn_their_motors():
    assert_allclose(lw.simulate(lw.example("carts_indirect_mrac")).final["controller/gain.y"], [0.5, 2], rtol=0.1)


def test_direct_and_indirect_swap_in_one_line():
    swapped = lw.example("carts_direct_mrac").replace("controller", lw.example("carts_indirect_mrac")["controller"])
    first, second = (lw.simulate(diagram, stop=5) for diagram in (swapped, lw.example("carts_indirect_mrac")))
    assert_array_equal(first["plant.x"], second["plant.x"])


@pytest.mark.parametrize("scheme", SCHEMES)
def test_sampled_version_nears_the_continuous_one_in_first_order(scheme):
    continuous = run(scheme)["plant.x"]
    coarse, fine = (rms(run(scheme, sample_time=period)["plant.x"] - continuous) for period in (0.004, 0.002))
    assert coarse / fine == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(
    ("parameters", "cure"),
    [
        ({"Am": A}, "'Am' is not stable.*Move every pole into the left half-plane"),
        ({"Am": [[1, 2, 3]]}, "Make it square"),
        ({"B": [1, 0]}, r"'B' has shape \(1, 2\), but 'Am' has 3 states"),
        ({"A": np.eye(2)}, "Make it 3 by 3"),
        ({"B": [[0, 0], [1, 2], [1, 2]]}, "not independent"),
        ({"Am": -np.eye(3)}, r"set Am = A \+ B K"),
        ({"Bm": [1, 0, 0]}, "set Bm = B K"),
        ({"Q": [1, 0, 1]}, "positive definite"),
        ({"Q": [1, 1]}, "Make it 3 by 3"),
        ({"approximator": Polynomial(inputs=2)}, "must have 3 input"),
        ({"gain_bounds": (-1, 2)}, "Put the sign of an input in its column"),
        ({"gain_bounds": (2, 3)}, "must enclose 1"),
        ({"parameter_bounds": (1, 2)}, "within its bounds"),
        ({"adaptation": -1}, "must not be negative"),
        ({"lower": [1, 2, 3]}, "do not match"),
    ],
)
def test_bad_input_is_refused(parameters, cure):
    with pytest.raises(lw.DiagramError, match=cure):
        loop(IndirectMRAC(**DESIGN | parameters), PLANT, blocks.Sine()).check()
