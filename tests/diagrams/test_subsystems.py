"""Rates, and subsystems that are plain, sampled, enabled or triggered."""

from fractions import Fraction

import numpy as np
import pytest
from diagrams.parts import chain, driven, first, problems
from numpy.testing import assert_allclose, assert_array_equal

import loopwright as lw
from loopwright import blocks

HALVES = np.arange(9) / 2
ON_OFF = blocks.Pulse(at=1, width=1, period=2)
"""High from 1 to 2, from 3 to 4, and so on."""


def gated(gate, inside, signal=1.0, control=ON_OFF):
    inside.add("gate", gate)
    return driven(inside, (signal, control))


def at(times, diagram, **options):
    return lw.simulate(diagram, times=times, **options)["it.y"]


def test_ports_are_named_by_their_blocks_and_inner_signals_by_their_paths():
    inside = lw.Diagram()
    difference = inside.add("a", blocks.Inport()) - inside.add("b", blocks.Inport(default=10))
    difference >> inside.add("inner", chain(amp=blocks.Gain(k=2))) >> inside.add("out", blocks.Outport())
    diagram = driven(inside, (3,))
    assert (list(diagram["it"].input_ports()), list(diagram["it"].output_ports())) == (["a", "b"], ["out"])
    assert first(diagram, "it.out") == first(diagram, "it/inner/amp.y") == -14


def test_one_subsystem_used_twice_has_two_states():
    lag = chain(state=blocks.Integrator()).as_subsystem()
    assert_allclose(at(HALVES, driven(chain(a=lag, b=lag))), HALVES**2 / 2, atol=1e-9)


def test_adding_a_diagram_takes_it_as_it_is_then():
    inside = chain(amp=blocks.Gain(k=2))
    diagram = driven(inside)
    inside.set("amp.k", 3)
    diagram["it"].open().set("amp.k", 4)
    assert first(diagram) == 2


@pytest.mark.parametrize(
    ("given", "exact"), [(0.1, "1/10"), (0.1 * 3, "3/10"), (1 / 60, "1/60"), ("1/60", "1/60"), (np.int64(2), "2")]
)
def test_sample_times_are_exact(given, exact):
    assert blocks.Clock(sample_time=given).sample_time == Fraction(exact)


@pytest.mark.parametrize("given", [0, -1, True, "1/0", "fast", "1e99", 10**400, np.inf, np.nan, [1]], ids=repr)
def test_other_sample_times_are_refused(given):
    with pytest.raises(lw.DiagramError, match="'sample_time' is"):
        blocks.Clock(sample_time=given)


def test_a_block_shows_initial_until_its_first_hit():
    diagram = driven(blocks.ZeroOrderHold(sample_time=1.5, offset=1, initial=-1), blocks.Clock())
    assert_array_equal(at(HALVES, diagram), [-1, -1, 1, 1, 1, 2.5, 2.5, 2.5, 4])


def test_a_subsystems_rate_passes_to_blocks_that_have_none():
    inside = chain(deeper=chain(state=blocks.Integrator()), own=blocks.ZeroOrderHold(sample_time=2))
    result = lw.simulate(driven(inside.as_subsystem(sample_time=1), blocks.Clock()), times=HALVES)
    assert_array_equal(result["it/deeper.y"], [0, 0, 0, 0, 1, 1, 3, 3, 6])
    assert_array_equal(result["it.y"], [0, 0, 0, 0, 1, 1, 1, 1, 6])


def test_a_discrete_block_takes_its_inputs_one_rate():
    inside = chain(amp=blocks.Gain(k=2), delay=blocks.UnitDelay())
    assert_array_equal(at(HALVES, driven(inside, blocks.Clock(sample_time=1))), [0, 0, 0, 0, 2, 2, 4, 4, 6])


@pytest.mark.parametrize(
    ("other", "arriving"),
    [(blocks.Clock(sample_time=2), "rate 1 and rate 2"), (blocks.Clock(), "continuous signals and rate 1")],
)
def test_a_discrete_block_between_rates_is_refused(other, arriving):
    diagram = lw.Diagram()
    diagram.add("a", blocks.Clock(sample_time=1)) + other >> diagram.add("it", blocks.UnitDelay())
    assert problems(diagram.check) == (
        f"'it' runs only at hits, and its inputs have {arriving}. Give it a sample_time.",
    )


@pytest.mark.parametrize("options", [{}, {"solver": "rk4", "step": 0.3}])
@pytest.mark.parametrize("sample_time", [None, 0.25])
@pytest.mark.parametrize(
    ("reset", "expected"), [(False, [0, 0, 0, 0.5, 1, 1, 1, 1.5]), (True, [0, 0, 0, 0.5, 1, 1, 0, 0.5])]
)
def test_an_enabled_subsystems_states_hold_or_start_again(reset, expected, sample_time, options):
    diagram = gated(blocks.Enable(reset=reset), chain(state=blocks.Integrator(sample_time=sample_time)))
    assert_allclose(lw.simulate(diagram, times=HALVES[:-1], **options)["it/state.y"], expected, atol=1e-9)


def test_a_disabled_subsystem_holds_its_output():
    inside = chain(amp=blocks.Gain(k=2)).replace("y", blocks.Outport(initial=-1))
    assert_allclose(at(HALVES, gated(blocks.Enable(), inside, blocks.Clock())), [-1, -1, 2, 3, 4, 4, 6, 7, 8])


def test_an_inner_subsystem_runs_only_while_the_outer_one_does():
    inner = chain(state=blocks.Integrator())
    inner.add("gate", blocks.Enable(default=1))
    outer = lw.Diagram()
    outer.add("u", blocks.Inport()) >> outer.add("inner", inner) >> outer.add("y", blocks.Outport())
    assert_allclose(at(HALVES, gated(blocks.Enable(), outer)), [0, 0, 0, 0.5, 1, 1, 1, 1.5, 2], atol=1e-9)


@pytest.mark.parametrize(
    ("edge", "expected"),
    [
        ("rising", [0, 0, 1, 1, 1, 1, 3, 3, 3]),
        ("falling", [0, 0, 0, 0, 2, 2, 2, 2, 4]),
        ("either", [0, 0, 1, 1, 2, 2, 3, 3, 4]),
    ],
)
def test_a_triggered_subsystem_samples_at_its_edges(edge, expected):
    assert_allclose(at(HALVES, gated(blocks.Trigger(edge=edge), chain(), blocks.Clock())), expected)


def test_a_trigger_locates_a_smooth_crossing_and_steps_its_states_once():
    inside = chain(delay=blocks.UnitDelay(initial=-1))
    diagram = gated(blocks.Trigger(), inside, blocks.Clock(), blocks.Sine(phase=-1))
    assert_allclose(at([0.5, 2, 8, 14], diagram), [0, -1, 1, 1 + 2 * np.pi], rtol=1e-6)


def test_a_triggered_subsystem_refuses_continuous_states():
    (problem,) = problems(gated(blocks.Trigger(), chain(state=blocks.Integrator())).check)
    assert problem.startswith("'it/state': a triggered subsystem has no rate")


def test_a_subsystem_takes_one_gate():
    inside = chain()
    inside.add("other", blocks.Trigger())
    assert "one Enable or Trigger" in problems(gated(blocks.Enable(), inside).check)[0]
