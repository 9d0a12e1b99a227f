import numpy as np
import pytest
from blocks.bench import response, sequence
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from loopwright import blocks

T = np.linspace(0, 4, 33)
COUNT = sequence([1, 2, 3, 4])


def test_hold():
    assert_allclose(response(T, blocks.ZeroOrderHold(sample_time=0.5), blocks.Clock()), np.floor(2 * T) / 2)


def test_unit_delay_takes_its_inputs_rate_and_shape():
    source = blocks.Ramp(slope=[1, 2], sample_time=1)
    assert_array_equal(response([0, 1, 2.5], blocks.UnitDelay(initial=9), source), [[9, 9], [0, 0], [1, 2]])


@pytest.mark.parametrize("delay", [0, 0.01, 1.3])
def test_transport_delay(delay):
    y = response(T, blocks.TransportDelay(delay=delay, initial=5), blocks.Sine(omega=[1, 3]))
    assert_allclose(y, np.where(T[:, None] < delay, 5, np.sin(np.outer(T - delay, [1, 3]))), atol=1e-7)


def test_variable_delay_is_held_within_its_limit():
    y = response(T, blocks.TransportDelay(longest=1), blocks.Sine(), lambda t: t / 2 - 0.25)
    assert_allclose(y, np.sin(T - np.clip(T / 2 - 0.25, 0, 1)), atol=1e-7)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[0, 0], [0, 1], [1, 2], [2, 3]]),
        ({"initial": [7, 8], "newest_first": True}, [[8, 7], [1, 8], [2, 1], [3, 2]]),
        ({"include_current": True}, [[0, 0, 1], [0, 1, 2], [1, 2, 3], [2, 3, 4]]),
    ],
)
def test_tapped_delay(options, expected):
    assert_array_equal(response(range(4), blocks.TappedDelay(taps=2, sample_time=1, **options), COUNT), expected)


def test_tapped_delay_of_a_vector_has_a_row_for_each_hit():
    y = response([3], blocks.TappedDelay(taps=3, sample_time=1), blocks.Ramp(slope=[1, 10]))
    assert_array_equal(y[0], [[0, 0], [1, 10], [2, 20]])


@pytest.mark.parametrize("samples", [1, 4, 70])
def test_moving_average_of_samples(samples):
    values = np.random.default_rng(0).normal(size=(100, 2))
    y = response(range(100), blocks.MovingAverage(samples=samples, sample_time=1), sequence(values))
    assert_allclose(y, signal.lfilter(np.ones(samples) / samples, 1, values, axis=0), atol=1e-12)


def test_moving_average_over_time():
    y = response(T, blocks.MovingAverage(duration=2), lambda t: np.cos(t))
    assert_allclose(y, (np.sin(T) - np.sin(np.maximum(T - 2, 0))) / 2, atol=1e-7)
