import numpy as np
import pytest
from blocks.bench import TIGHT, response, sequence, value, wired
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import loopwright as lw
from loopwright import blocks
from loopwright.diagrams.linking import link

T = np.linspace(0, 4, 33)
NOISE = np.random.default_rng(0).normal(size=(30, 2))
HITS = np.arange(len(NOISE))


def has_feedthrough(block):
    diagram = lw.Diagram()
    it = diagram.add("it", block)
    1 - it >> it
    return bool(link(diagram).loops)


def structural(block):
    return [end.port for end, parameter in link(wired(block, 1)).parameters.items() if parameter.structural]


def test_integrator_stops_at_each_limit_and_leaves_at_once():
    y = response(T, blocks.Integrator(upper=[0.5, 2]), lambda t: np.cos(t) * np.ones(2))
    assert_allclose(y[:, 0], np.where(np.pi / 2 > T, np.minimum(np.sin(T), 0.5), np.sin(T) - 0.5), atol=1e-8)
    assert_allclose(y[:, 1], np.sin(T), atol=1e-8)


@pytest.mark.parametrize("sample_time", [None, 0.125])
@pytest.mark.parametrize(("reset", "last"), [("rising", [0, 1, 1]), ("falling", [0, 0, 2]), ("either", [0, 1, 2])])
def test_integrator_resets_to_its_initial_value(reset, last, sample_time):
    integrator = blocks.Integrator(reset=reset, initial=5, sample_time=sample_time)
    times = np.array([0.5, 1.5, 2.5])
    assert_allclose(response(times, integrator, 1, blocks.Pulse(at=1, width=1)), 5 + times - last)


def test_integrator_resets_to_a_wired_value():
    y = response([1, 3], blocks.Integrator(reset="rising"), 1, lambda t: t - 2, lambda t: 10 * t)
    assert_allclose(y, [1, 21])


@pytest.mark.parametrize("seed", range(6))
def test_random_transfer_functions_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    order = 1 + seed % 3
    num, den = rng.normal(size=order + seed % 2), 3 * np.poly(-rng.uniform(0.2, 0.9, order))
    assert_allclose(
        response(T, blocks.TransferFunction(num=num, den=den), 1), signal.step((num, den), T=T)[1], atol=1e-8
    )
    expected = signal.lfilter(np.pad(num, (len(den) - len(num), 0)), den, NOISE, axis=0)
    sampled = blocks.TransferFunction(num=num, den=den, sample_time=1)
    assert_allclose(response(HITS, sampled, sequence(NOISE)), expected, atol=1e-10)


def test_transfer_function_stays_in_s_under_a_subsystems_rate():
    lag = wired(blocks.TransferFunction(num=[1], den=[2, 1]), 1).as_subsystem(sample_time=1)
    assert_allclose(lw.simulate(wired(lag), stop=3, times=[0, 1, 2, 3])["it/it.y"], [0, 0.5, 0.75, 0.875])


def test_lag_starts_at_its_initial_output():
    y = response(T, blocks.TransferFunction(num=[5], den=[2, 1], initial=[1, 3]), 0)
    assert_allclose(y, np.outer(np.exp(-T / 2), [1, 3]), atol=1e-8)


def test_feedthrough_follows_the_coefficients():
    assert not has_feedthrough(blocks.TransferFunction(num=[0, 1], den=[1, 1]))
    assert has_feedthrough(blocks.TransferFunction(num=[1e-30, 1], den=[1, 1]))
    assert not has_feedthrough(blocks.StateSpace(A=-1, B=1, C=1, D=[[0]]))
    assert has_feedthrough(blocks.StateSpace(A=-1, B=1, C=1, D=2))
    assert not has_feedthrough(blocks.TransportDelay(delay=0.1))
    assert has_feedthrough(blocks.TransportDelay(delay=0))


def test_coefficients_are_run_time_data():
    assert structural(blocks.TransferFunction(num=[1, 2], den=[1, 2, 3])) == []
    assert structural(blocks.ZeroPoleGain(zeros=[1], poles=[-1 + 1j, -1 - 1j])) == []
    assert structural(blocks.PID(kp=2, ki=1, kd=1, upper=3, sample_time=0.01)) == []
    assert structural(blocks.StateSpace(A=-1, B=1, C=1)) == ["D"]


def test_zero_pole_gain_agrees_with_scipy():
    zeros, poles = [0.5j, -0.5j], [-0.3, -0.2 + 0.7j, -0.2 - 0.7j]
    block = blocks.ZeroPoleGain(zeros=zeros, poles=poles, gain=3)
    assert_allclose(response(T, block, 1), signal.step((zeros, poles, 3), T=T)[1], atol=1e-8)
    expected = signal.dlsim((zeros, poles, 3, 1), NOISE[:, 0])[1][:, 0]
    assert_allclose(response(HITS, block.replace(sample_time=1), sequence(NOISE[:, 0])), expected, atol=1e-10)
    assert block == blocks.ZeroPoleGain(zeros=[[0, 0.5], [0, -0.5]], poles=[-0.3, [-0.2, 0.7], [-0.2, -0.7]], gain=3)


def test_state_space_agrees_with_scipy():
    rng = np.random.default_rng(1)
    shapes = {"A": (3, 3), "B": (3, 2), "C": (4, 3), "D": (4, 2)}
    system = {name: 0.4 * rng.normal(size=shape) for name, shape in shapes.items()}
    block, start = blocks.StateSpace(**system, initial=[1, 2, 3]), [1, 2, 3]
    expected = signal.lsim(tuple(system.values()), np.outer(T, [1, -2]), T, start)[1]
    assert_allclose(response(T, block, blocks.Ramp(slope=[1, -2])), expected, atol=1e-8)
    expected = signal.dlsim((*system.values(), 1), NOISE, x0=start)[1]
    assert_allclose(response(HITS, block.replace(sample_time=1), sequence(NOISE)), expected, atol=1e-10)


def test_one_input_or_output_is_a_scalar():
    assert_allclose(response(T, blocks.StateSpace(A=[[0, 1], [0, 0]], B=[0, 1], C=[1, 0]), 2), T**2, strict=True)
    assert_array_equal(value(blocks.Gain(k=[[1, 2]]), [3, 4]), 11.0, strict=True)
    assert_array_equal(value(blocks.Gain(k=[[1], [2]]), 3), [3.0, 6.0], strict=True)


def test_derivative_of_a_ramp():
    assert_allclose(response(T, blocks.Derivative(n=3), blocks.Ramp(slope=2)), 2 - 2 * np.exp(-3 * T), atol=1e-8)


def test_pid_step_response_on_a_vector():
    y = response(T, blocks.PID(kp=[2, 3], ki=0.5, kd=0.1, n=4, initial=7), [1, 1])
    assert_allclose(y, 7 + np.add.outer(0.5 * T + 0.4 * np.exp(-4 * T), [2, 3]), atol=1e-8)


def test_pid_weights_the_reference():
    y = response(T, blocks.PID(kp=2, ki=0.5, kd=0.1, n=4, b=0.7, c=0), 3, 1)
    assert_allclose(y, 2 * (0.7 * 3 - 1) + 0.5 * 2 * T - 0.4 * np.exp(-4 * T), atol=1e-8)


def test_sampled_pid_is_forward_euler():
    error = NOISE[:, 0]
    expected = 2 * error + signal.lfilter([0, 0.3], [1, -1], error) + signal.lfilter([2, -2], [1, -0.6], error)
    pid = blocks.PID(kp=2, ki=3, kd=0.5, n=4, sample_time=0.1)
    assert_allclose(response(HITS / 10, pid, sequence(error, 0.1)), expected, atol=1e-12)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("method", "integral"), [("none", 4), ("clamping", 1), ("back-calculation", 2 - np.exp(-3))])
def test_anti_windup(method, integral, side):
    pid = blocks.PID(kp=1, ki=1, lower=-2, upper=2, anti_windup=method)
    result = lw.simulate(wired(pid, side), stop=4, **TIGHT)
    assert result.final["it.y"] == pytest.approx(2 * side)
    assert result.states["it.integral"] == pytest.approx(side * integral)


def test_clamped_pid_rides_its_limit_while_the_error_falls():
    result = lw.simulate(wired(blocks.PID(kp=1, ki=1, upper=3), lambda t: 3 - 0.1 * t), stop=10)
    assert result.states["it.integral"] == pytest.approx(1, abs=1e-5)


def test_pid_loop_meets_its_reference_value():
    loop = lw.Diagram()
    plant = loop.add("plant", blocks.TransferFunction(num=[1], den=[1, 0.6, 1]))
    1 - plant >> blocks.PID(kp=2, ki=1, kd=0.1, n=100) >> blocks.Saturation(lower=-2, upper=2) >> plant
    assert lw.simulate(loop, stop=20, solver="rk4", step=0.001).final["plant.y"] == pytest.approx(1.010697427156, 1e-10)


def test_multirate_loop_meets_its_reference_value():
    loop = lw.Diagram()
    plant = loop.add("plant", blocks.TransferFunction(num=[1], den=[1, 0.6, 1]))
    reference = 1 + 0.5 * (1 - plant) >> blocks.ZeroOrderHold(sample_time=0.01)
    reference - plant >> blocks.PID(kp=2, ki=1, sample_time=0.001) >> plant
    assert lw.simulate(loop, stop=20, solver="rk4", step=0.001).final["plant.y"] == pytest.approx(1.012791743987, 1e-10)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: blocks.TransferFunction(den=[0, 0]), "must not be zero"),
        (lambda: value(blocks.ZeroPoleGain(zeros=[1, 2]), 1), "degree 2"),
        (lambda: blocks.ZeroPoleGain(poles=[-1 + 1j, -2 - 1j]), "conjugate"),
        (lambda: blocks.StateSpace(A=np.eye(2), B=[1, 2, 3]), r"'B' has shape \(1, 3\)"),
        (lambda: blocks.StateSpace(A=np.eye(2), B=np.eye(2), D=1), r"'D' has shape \(\)"),
        (lambda: value(blocks.StateSpace(A=np.eye(2), B=np.eye(2)), 1), r"takes shape \(2,\)"),
        (lambda: value(blocks.Gain(k=np.eye(2)), [1, 2, 3]), r"takes shape \(2,\), not \(3,\)"),
        (lambda: blocks.PID(kd=1, sample_time=0.1), "unstable.*20"),
        (lambda: blocks.Integrator(lower=1, upper=0), "'lower' must not be above"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(lw.DiagramError, match=message):
        make()
