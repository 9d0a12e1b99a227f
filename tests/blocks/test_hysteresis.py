import numpy as np
import pytest
from blocks.bench import response, sequence, wired
from numpy.testing import assert_allclose, assert_array_equal

import loopwright as lw
from loopwright import blocks

FINE = np.linspace(0, 10, 200_001)
T = FINE[::2000]
SOLVERS = ["auto", "rk45", "dop853", "stiff"]


def stepped(inputs, rule):
    """A rule applied sample by sample, from 0."""
    outputs = [0.0]
    for u in inputs.tolist():
        outputs.append(rule(outputs[-1], u))
    return np.array(outputs[1:])


def play(y, u):
    return min(max(y, u - 0.25), u + 0.25)


def slew(step, rising=1, falling=-1):
    return lambda y, u: min(max(u, y + falling * step), y + rising * step)


def two_tones(t):
    return np.sin(t) + 0.4 * np.sin(3.7 * t)


def test_relay_switches_on_reaching_each_threshold():
    relay = blocks.Relay(on_above=1, off_below=-1, on=5, off=2, sample_time=1)
    assert_array_equal(response(range(6), relay, sequence([0.9, 1, 0, -0.9, -1, 0.9])), [2, 5, 5, 5, 2, 2])
    assert_array_equal(response([1], relay.replace(initial=[1, 0]), 0), [[5, 2]])


@pytest.mark.parametrize("solver", SOLVERS)
def test_relay_makes_a_triangle_wave(solver):
    loop = lw.Diagram()
    level = loop.add("level", blocks.Integrator())
    level >> blocks.Relay(on_above=0.7, off_below=-0.7, on=-1, off=1) >> level
    y = lw.simulate(loop, stop=10, times=T, solver=solver)["level.y"]
    assert_allclose(y, abs((T - 0.7) % 2.8 - 1.4) - 0.7, atol=1e-6)


def test_relay_sees_a_brief_peak_between_records():
    assert_array_equal(response([1, 3], blocks.Relay(on_above=0.99, off_below=-0.5), blocks.Sine()), [0, 1])


@pytest.mark.parametrize("solver", SOLVERS)
def test_backlash_leaves_its_output_where_the_input_turns(solver):
    y = response(T, blocks.Backlash(width=0.5), two_tones, solver=solver, rtol=1e-6, atol=1e-9)
    assert_allclose(y, stepped(two_tones(FINE), play)[::2000], atol=1e-6)


def test_backlash_after_a_state_and_at_jumps():
    spring = blocks.Equations(states={"a": 0, "b": 1}, derivatives={"a": "b", "b": "-a"}, outputs={"y": "a"})
    assert_allclose(response(T, blocks.Backlash(width=0.5), spring), stepped(np.sin(FINE), play)[::2000], atol=1e-7)
    teeth = blocks.Samples(times=[0, 1, 1, 3], values=[0, 1, 0.9, 0.9])
    assert_allclose(response([3], blocks.Backlash(width=0.5), teeth), [0.75])


def test_rate_limiter_ramps_to_steps():
    y = response(T, blocks.RateLimiter(rising=2, falling=-0.5), blocks.Pulse(height=[1, -1], at=1, width=4))
    assert_allclose(y[:, 0], np.interp(T, [1, 1.5, 5, 7], [0, 1, 1, 0]), atol=1e-9)
    assert_allclose(y[:, 1], np.interp(T, [1, 3, 5, 5.5], [0, -1, -1, 0]), atol=1e-9)


def test_rate_limiter_starts_from_initial():
    assert_allclose(response([0, 1, 4], blocks.RateLimiter(initial=[2, -3]), 0), [[2, -3], [1, -2], [0, 0]])


@pytest.mark.parametrize("solver", SOLVERS)
def test_rate_limiter_lets_go_where_the_input_gets_too_steep(solver):
    y = response(T, blocks.RateLimiter(rising=0.8), lambda t: 1 - np.cos(t), solver=solver, rtol=1e-6, atol=1e-9)
    assert_allclose(y, stepped(1 - np.cos(FINE), slew(FINE[1], 0.8, -0.8))[::2000], atol=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_rate_limiter_turns_where_it_meets_a_fast_input(solver):
    y = response(T, blocks.RateLimiter(), blocks.Sine(omega=3), solver=solver, rtol=1e-6, atol=1e-9)
    # The reference turns up to one of its own steps late, and starts one early.
    assert_allclose(y, stepped(np.sin(3 * FINE), slew(FINE[1]))[::2000], atol=4 * FINE[1])


@pytest.mark.parametrize(("block", "rule"), [(blocks.Backlash(width=0.5), play), (blocks.RateLimiter(), slew(0.1))])
def test_sampled_blocks_follow_the_recurrence(block, rule):
    assert_allclose(
        response(T, block.replace(sample_time=0.1), lambda t: 1 + two_tones(t)), stepped(1 + two_tones(T), rule)
    )


def test_fixed_steps_follow_the_recurrence():
    result = lw.simulate(wired(blocks.RateLimiter(), blocks.Ramp(slope=3)), stop=10, solver="euler", step=0.1)
    assert_allclose(result["it.y"], stepped(3 * T, slew(0.1)))


@pytest.mark.parametrize("options", [{}, {"solver": "rk4", "step": 0.025}])
def test_backlashes_in_series_add_their_widths(options):
    times, source = np.linspace(0, 8, 33), blocks.Sine(omega=1.3)
    diagram = wired(blocks.Backlash(width=0.3), source)
    second = diagram.handle("it") >> blocks.Backlash(width=0.5)
    expected = response(times, blocks.Backlash(width=0.8), source)
    assert_allclose(lw.simulate(diagram, times=times, **options)[second], expected, atol=1e-9)
