import numpy as np
import pytest
from numpy.polynomial.polynomial import polyadd, polymul
from numpy.testing import assert_allclose
from schemes.loops import loop, rms
from scipy.signal import cont2discrete, lfilter

import loopwright as lw
from loopwright import blocks
from loopwright.library import PolePlacement, RecursiveLeastSquares, SelfTuningRegulator, freeze

SQUARE = blocks.Square(period=40)
NUM, DEN = [0.5, 0.75], [1, -1.9, 0.84, 0]  # An unstable pole, an unstable zero and a delay of two hits.
PLANT = blocks.TransferFunction(num=NUM, den=DEN, sample_time=1)


@pytest.mark.parametrize("integral", [False, True])
@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_design_gives_the_characteristic_polynomial(order, integral):
    rng = np.random.default_rng(order)
    for zeros in range(order):
        a, b = np.poly(rng.uniform(-1.2, 1.2, order)), rng.normal(size=zeros + 1)
        wanted = np.poly(rng.uniform(0, 0.8, order))
        gains, exists = PolePlacement(order=order, characteristic=wanted, integral=integral).design(np.r_[a[1:], b])
        r, s = np.r_[1, gains[:order]], gains[order:-1]
        closed = polyadd(polymul(a, r), polymul(np.r_[np.zeros(order - zeros), b], s))
        assert exists
        assert_allclose(polyadd(closed, -wanted), 0, atol=1e-8)
        assert (abs(r.sum()) < 1e-8) == integral


def test_design_is_kept_while_none_exists():
    diagram = lw.Diagram()
    estimates = [[-1.2, 0.35, 0, 0], [-1.2, 0.35, 1, 0.5], [-1.2, 0.35, 1, -0.7], [-1.2, 0.35, 1, -1], [0, 0, 0, 0]]
    theta = diagram.add("theta", blocks.Samples(times=np.arange(5), values=estimates))
    theta >> diagram.add("design", PolePlacement(order=2, sample_time=1))
    result = lw.simulate(diagram, stop=4, times=np.arange(5))
    assert_allclose(result["design.T"], [0, 1 / 3, 1 / 3, 1 / 3, 1 / 3])


def test_first_order_loop_equals_a_plain_simulation():
    theta, covariance, y, phi, expected = np.array([-0.5, 1.0]), 100 * np.eye(2), 0.0, np.zeros(2), []
    for k in range(60):
        expected.append(y)
        u = np.clip((0.4 * (1 if k % 40 < 20 else -1) + (0.6 + theta[0]) * y) / theta[1], -1, 1)
        gain = covariance @ phi / (1 + phi @ covariance @ phi)
        theta, covariance = theta + gain * (y - phi @ theta), covariance - np.outer(gain, phi @ covariance)
        phi, y = np.array([-y, u]), 0.9 * y + 0.3 * u

    plant = blocks.TransferFunction(num=[0.3], den=[1, -0.9], sample_time=1)
    controller = SelfTuningRegulator(poles=[0.6], lower=-1, upper=1, sample_time=1)
    result = lw.simulate(loop(controller, plant, SQUARE), stop=59, times=np.arange(60))
    assert result["controller.y"].min() == -1
    assert_allclose(result["plant.y"], expected, atol=1e-10)


@pytest.mark.parametrize("integral", [False, True])
def test_learns_an_unstable_nonminimum_phase_plant_and_gives_the_designed_response(integral):
    poles, update = [0.5 + 0.2j, 0.5 - 0.2j], RecursiveLeastSquares(covariance=1e6, forgetting=0.95)
    controller = SelfTuningRegulator(
        num=[1, 0.2], den=[1, -1, 0.3, 0], poles=poles, integral=integral, update=update, sample_time=1
    )
    result = lw.simulate(loop(controller, PLANT, SQUARE), stop=300, times=np.arange(301))
    wanted = np.poly(poles)
    designed = lfilter(np.r_[0, 0, NUM] * wanted.sum() / sum(NUM), wanted, result["reference.y"])
    assert_allclose(result.final["controller.theta"], DEN[1:] + NUM, atol=1e-7)
    assert_allclose(result["plant.y"][200:], designed[200:], atol=1e-6)


def test_integral_action_removes_a_constant_load():
    plant = blocks.Equations(inputs=["u"], states={"y": 0}, updates={"y": "0.9 * y + 0.3 * u - 0.2"}, sample_time=1)
    controller = SelfTuningRegulator(integral=True, update=RecursiveLeastSquares(forgetting=0.9), sample_time=1)
    result = lw.simulate(loop(controller, plant, SQUARE), stop=219)
    assert_allclose(result.final["controller.theta"], [-0.9, 0.3], atol=1e-6)
    assert result.final["plant.y"] == pytest.approx(1, abs=1e-5)


def test_beats_the_design_for_the_first_guess():
    diagram, wanted = lw.example("motor_self_tuning"), np.poly([0.5 + 0.2j, 0.5 - 0.2j])
    num = cont2discrete(([3], [1, 1, 0]), 0.5)[0][0]

    def miss(loop):
        """From the designed response, once the motor has changed."""
        result = lw.simulate(loop, times=np.arange(251) / 2)
        return rms((result["plant.y"] - lfilter(num * wanted.sum() / num.sum(), wanted, result["reference.y"]))[150:])

    assert miss(diagram) < miss(freeze(diagram)) / 10


@pytest.mark.parametrize(
    ("parameters", "cure"),
    [
        ({"poles": [1.1]}, "pole at 1.1. Move every pole inside the unit circle"),
        ({"poles": [0.1, 0.2]}, "1 pole.s. to place, not 2"),
        ({"num": [1, 0.5]}, "Make 'den' longer"),
        ({"num": [0]}, "no controller suits"),
        ({"num": [1, -0.5], "den": [1, -1.2, 0.35]}, "none shared with 'den'"),
        ({"den": [1, -1.2, 0.35], "poles": [0.5j]}, "conjugate"),
    ],
)
def test_bad_input_is_refused(parameters, cure):
    with pytest.raises(lw.DiagramError, match=cure):
        SelfTuningRegulator(sample_time=1, **parameters)
