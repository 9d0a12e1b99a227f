import numpy as np
import pytest
from blocks.bench import response
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

import loopwright as lw
from loopwright import blocks

T = np.linspace(0, 4, 33)
CLOSED_FORMS = [
    (blocks.Constant(value=[1, 2]), np.tile([1, 2], (len(T), 1))),
    (blocks.Clock(), T),
    (blocks.Step(at=[1, 2], before=-1, after=3), np.where(T[:, None] >= [1, 2], 3, -1)),
    (blocks.Ramp(slope=2, at=1, before=3), np.where(T < 1, 3, 1 + 2 * T)),
    (blocks.Sine(omega=2), np.sin(2 * T)),
    (blocks.Sine(omega=[1, 3], amplitude=2, phase=np.pi / 2, bias=1), 1 + 2 * np.cos(np.outer(T, [1, 3]))),
    (blocks.Chirp(omega=2 * np.pi, omega_end=6 * np.pi, duration=3), signal.chirp(T, 1, 3, 3, phi=-90)),
    (blocks.Pulse(height=2, at=1, width=0.5), 2 * ((T >= 1) & (T < 1.5))),
    (blocks.Pulse(at=1, width=0.25, period=2), np.isin(T, [1, 1.125, 3, 3.125])),
    (blocks.Square(period=2, duty=0.25, amplitude=3), 3 * signal.square(np.pi * (T + 1e-12), 0.25)),
    (blocks.Sawtooth(period=0.5, bias=1), 1 + signal.sawtooth(4 * np.pi * (T + 1e-12))),
    (blocks.Samples(times=[1, 2, 3.5], values=[1, 3, 0]), np.interp(T, [1, 2, 3.5], [1, 3, 0])),
    (blocks.Samples(times=[1, 2], values=[5, 7], interpolation="hold"), np.where(T < 2, 5, 7)),
    (blocks.Samples(times=[0, 2, 2, 4], values=[0, 2, 0, 2]), np.where(T < 2, T, T - 2)),
    (blocks.Samples(times=[1], values=[3]), np.full(len(T), 3)),
    (blocks.Samples(times=[0, 4], values=[np.zeros((2, 2)), 4 * np.eye(2)]), np.multiply.outer(T, np.eye(2))),
]


@pytest.mark.parametrize(("block", "expected"), CLOSED_FORMS, ids=[type(case[0]).__name__ for case in CLOSED_FORMS])
def test_closed_form(block, expected):
    assert_allclose(response(T, block), expected, atol=1e-10)


@pytest.mark.parametrize("options", [{}, {"solver": "rk4", "step": 0.07}], ids=["auto", "rk4"])
@pytest.mark.parametrize(
    ("source", "area"),
    [
        (blocks.Square(period=0.1, duty=0.3), -1.2),
        (blocks.Sawtooth(period=0.4), -0.1),
        (blocks.Ramp(at=1), 2),
        (blocks.Samples(times=[1, 1.001, 1.002], values=[0, 1000, 0]), 1),
        (blocks.Samples(times=[0, 1, 1.001], values=[0, 1000, 0], interpolation="hold"), 1),
    ],
)
def test_solvers_land_on_corners(source, area, options):
    assert_allclose(response([3], blocks.Integrator(), source, **options), [area], atol=1e-9)


def test_sampled_playback_does_not_slip():
    values = np.arange(200.0)
    source = blocks.Samples(times=0.1 * values, values=values, interpolation="hold", sample_time=0.1)
    assert_array_equal(response(values / 10, source), values)


@pytest.mark.parametrize("order", [2, 5, 8, 13, 19, 24, 32])
def test_prbs_is_the_maximal_sequence(order):
    bits, _ = signal.max_len_seq(order, length=300)
    assert_array_equal(response(np.arange(300), blocks.PRBS(order=order, amplitude=2, sample_time=1)), 4 * bits - 2)


def test_prbs_refuses_the_state_that_never_changes():
    with pytest.raises(lw.DiagramError, match="not only -1"):
        blocks.PRBS(initial=-1)


@pytest.mark.parametrize(
    ("block", "law"),
    [
        (blocks.GaussianNoise(mean=[1, 1], std=3), stats.norm(1, 3)),
        (blocks.UniformNoise(lower=2, upper=[5, 5]), stats.uniform(2, 3)),
        (blocks.WhiteNoise(power=[0.5, 0.5]), stats.norm(0, np.sqrt(0.5 / 0.02))),
    ],
)
def test_noise_is_white_with_the_stated_distribution(block, law):
    count = 100_000
    first, second = response(np.arange(count) / 50, block.replace(sample_time=0.02)).T
    assert stats.kstest(first, law.cdf).pvalue > 1e-3
    assert first.std() == pytest.approx(law.std(), rel=0.01)
    for other in [second, *(np.roll(first, lag) for lag in range(1, 6))]:
        assert abs(np.corrcoef(first, other)[0, 1]) < 4 / np.sqrt(count)


def noise_of(names, **options):
    diagram = lw.Diagram()
    for name in names:
        diagram.add(name, blocks.GaussianNoise(sample_time=0.1)) >> blocks.TransferFunction()
    return lw.simulate(diagram, stop=2, times=np.arange(21) / 10, **options)


def test_noise_depends_on_seed_path_and_hit_alone():
    alone, crowded = noise_of(["a"])["a.y"], noise_of(["b", "a"], solver="rk4", step=0.03)
    assert_array_equal(crowded["a.y"], alone)
    assert (crowded["b.y"] != alone).all()
    assert (noise_of(["a"], seed=1)["a.y"] != alone).all()


def test_noise_needs_a_rate():
    with pytest.raises(lw.DiagramError, match=r"'it'.*sample_time"):
        response([1], blocks.WhiteNoise())
