import numpy as np
import pytest
from blocks.bench import TIGHT, response, sequence, wired
from numpy.testing import assert_allclose
from scipy import linalg

import loopwright as lw
from loopwright import blocks

A, B, C = np.array([[0.9, 0.2], [-0.3, 0.8]]), np.array([[0.0], [1]]), np.array([[1.0, 0.5]])
Q, R = np.diag([0.1, 0.2]), 0.3
INPUT, MEASURED = np.random.default_rng(0).normal(size=(2, 60))


def filtered(block):
    result = lw.simulate(wired(block, sequence(INPUT), sequence(MEASURED)), stop=59, times=np.arange(60))
    return result["it.x"], result["it.P"]


def test_filter_of_a_constant_is_the_running_mean():
    x = response(range(60), blocks.KalmanFilter(A=1, Q=0, sample_time=1), sequence(MEASURED), port="x")
    assert_allclose(x[:, 0], np.cumsum(MEASURED) / np.arange(2, 62))


def test_discrete_filter_settles_to_the_riccati_solution():
    x, P = filtered(blocks.KalmanFilter(A=A, B=B, C=C, D=2, Q=Q, R=R, sample_time=1))
    prior = linalg.solve_discrete_are(A.T, C.T, Q, R)
    gain = prior @ C.T / (C @ prior @ C.T + R)
    assert_allclose(P[-1], prior - gain @ C @ prior, atol=1e-12)
    predicted = A @ x[-2] + B @ INPUT[-2:-1]
    assert_allclose(x[-1], predicted + gain @ (MEASURED[-1] - C @ predicted - 2 * INPUT[-1]))


def test_continuous_filter_of_a_constant():
    result = lw.simulate(wired(blocks.KalmanFilter(A=0, Q=0, R=2, initial=1), 5), stop=3, times=[3], **TIGHT)
    assert_allclose(result["it.P"], [[[2 / 5]]])
    assert_allclose(result["it.x"], [[5 - 4 * 2 / 5]])


def test_continuous_filter_settles_to_the_riccati_solution():
    P = response([30], blocks.KalmanFilter(A=A, B=B, C=C, Q=Q, R=R), 0, 0, port="P")
    assert_allclose(P[0], linalg.solve_continuous_are(A.T, C.T, Q, R), rtol=1e-7)


def test_extended_filter_follows_the_textbook_recurrence():
    model = blocks.Equations(inputs=["u"], states={"s": 1}, updates={"s": "sin(s) + u"}, outputs={"y": "s + s**3"})
    x, P = filtered(blocks.ExtendedKalmanFilter(model=model, Q=0.1, R=R, sample_time=1))
    s, p = 1.0, 1.0
    for k in range(60):
        h = 1 + 3 * s**2
        gain = p * h / (h * p * h + R)
        s, p = s + gain * (MEASURED[k] - s - s**3), (1 - gain * h) * p
        assert_allclose([x[k, 0], P[k, 0, 0]], [s, p])
        s, p = np.sin(s) + INPUT[k], np.cos(s) ** 2 * p + 0.1


def test_extended_filter_of_a_linear_model_is_the_linear_filter():
    model = blocks.StateSpace(A=A, B=B, C=C, initial=[1, 2], sample_time=1)
    extended = filtered(blocks.ExtendedKalmanFilter(model=model, Q=Q, R=R, sample_time=1))
    linear = filtered(blocks.KalmanFilter(A=A, B=B, C=C, Q=Q, R=R, initial=[1, 2], sample_time=1))
    assert_allclose(extended[0], linear[0])


class SwingingArm(lw.Block):
    damping: float = 0.1
    torque = lw.Input()
    x = lw.State([1.0, 0.0], output=True)
    y = lw.Output()

    def outputs(self, t, x, u):
        return {"y": np.sin(x.x[0])}

    def derivatives(self, t, x, u):
        angle, rate = x.x
        return {"x": np.array([rate, u.torque - self.damping * rate - 4 * np.sin(angle)])}


@pytest.mark.parametrize("sample_time", [None, 0.05])
def test_extended_filter_finds_a_pendulums_rate(sample_time):
    loop = lw.Diagram()
    plant = 0.5 >> loop.add("plant", SwingingArm())
    estimator = blocks.ExtendedKalmanFilter(model=SwingingArm(), R=0.01, initial=[0.5, 1], sample_time=sample_time)
    (0.5, plant.y) >> loop.add("filter", estimator)
    final = lw.simulate(loop, stop=20).final
    assert_allclose(final["filter.x"], final["plant.x"], atol=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: blocks.KalmanFilter(A=A, R=0), "'R' must be symmetric and positive"),
        (lambda: blocks.KalmanFilter(A=A, Q=[[1, 2], [2, 1]]), "'Q' must be symmetric and positive"),
        (lambda: blocks.KalmanFilter(A=A, P0=[1, 2, 3]), r"'P0' has shape \(3,\)"),
        (lambda: blocks.ExtendedKalmanFilter(model=blocks.Gain()), "states of its own"),
        (lambda: blocks.ExtendedKalmanFilter(model=SwingingArm(), measures=["angle"]), "Choose from: x, y"),
        (lambda: wired(blocks.ExtendedKalmanFilter(model=SwingingArm()), 0, [1, 2]).check(), "2 elements"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(lw.DiagramError, match=message):
        make()
