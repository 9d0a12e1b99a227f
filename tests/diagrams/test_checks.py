"""What is found before a run: shapes, number types, units, kinds and wiring."""

import numpy as np
import pytest
from diagrams.parts import chain, driven, first, problems
from numpy.testing import assert_array_equal

import loopwright as lw
from loopwright import blocks


class Weigh(lw.Block, abstract=True):
    phi = lw.Input(shape=("p",), kind="regressor")
    theta = lw.Input(shape=("p",), kind="parameters")
    y = lw.Output()

    def outputs(self, t, x, u):
        return {"y": u.phi @ u.theta}


class Negate(lw.Block, abstract=True):
    u = lw.Input(dtype=bool)
    y = lw.Output(dtype=bool)

    def outputs(self, t, x, u):
        return {"y": ~u.u}


def between(given, taken):
    """A source in one unit, wired through a subsystem to an input in another."""
    diagram = lw.Diagram()
    source = diagram.add("source", blocks.Inport(unit=given, default=1))
    source >> diagram.add("wall", chain()) >> diagram.add("it", blocks.Outport(unit=taken))
    return diagram


def test_all_problems_are_reported_at_once():
    diagram = lw.Diagram()
    diagram.add("open", blocks.Gain())
    twice = 1 >> diagram.add("twice", blocks.Gain())
    2 >> twice
    ([1, 2], [1, 2, 3]) >> diagram.add("shapes", blocks.Sum())
    blocks.Clock() >> diagram.add("unit", blocks.Outport(unit="m"))
    blocks.Sine() >> diagram.add("rate", blocks.UnitDelay())
    diagram.add("reference", blocks.Constant(value="$missing"))
    diagram.add("offset", blocks.Clock(offset=1))
    found = problems(diagram.check)
    names = ["offset", "open.u", "rate", "reference", "shapes", "twice.u", "unit.u"]
    assert sorted(problem.split("'")[1] for problem in found) == names
    assert problems(lambda: lw.simulate(diagram, stop=1)) == found


def test_one_fault_makes_one_problem():
    inside = chain(bad=blocks.Select(index=5), after=blocks.Select(index=1), last=blocks.Gain(k=np.eye(2)))
    (problem,) = problems(driven(inside, [1, 2]).check)
    assert problem.startswith("'it/bad': there is nothing at [5]")


def test_a_subsystems_ports_are_named_as_they_were_wired():
    diagram = lw.Diagram()
    sub = diagram.add("sub", chain())
    it = sub >> diagram.add("it", blocks.Gain())
    1 >> it
    assert [problem.split(". ")[0] for problem in problems(diagram.check)] == [
        "The input 'it.u' is driven by 'constant1.y' and 'sub.y'",
        "The input 'sub.u' is open",
    ]


def test_a_shape_goes_round_a_loop():
    diagram = lw.Diagram()
    state = diagram.add("it", blocks.Integrator(initial=1))
    np.ones((2, 3)) - state >> state
    assert_array_equal(first(diagram), np.ones((2, 3)), strict=True)


def test_a_named_size_reaches_a_state():
    diagram = lw.Diagram()
    theta = 0 >> diagram.add("theta", blocks.Integrator(initial=2))
    ([1, 2, 3], theta) >> diagram.add("it", Weigh())
    assert first(diagram) == 12


def test_a_named_size_must_agree():
    (problem,) = problems(driven(Weigh(), ([1, 2, 3], [1, 2])).check)
    assert problem == "'it.theta' takes shape (3,), but 'constant2.y' gives shape (2,)."


@pytest.mark.parametrize("other", [np.ones((2, 1)), np.ones(1), np.ones((2, 2))])
def test_only_a_scalar_expands(other):
    assert "do not match" in problems(driven(blocks.Sum(), ([1, 2], other)).check)[0]


def test_a_signal_that_grows_round_a_loop_is_refused():
    diagram = lw.Diagram()
    joined = diagram.add("it", blocks.Mux())
    (1, joined) >> joined
    assert "grows on every pass" in problems(diagram.check)[0]


def test_a_wrong_kind_is_named_with_the_outputs_that_would_do():
    diagram = lw.Diagram()
    basis = chain().replace("y", blocks.Outport(kind="regressor")).replace("u", blocks.Inport(kind="regressor"))
    [1, 2] >> diagram.add("basis", basis)
    theta = diagram.add("theta", blocks.Inport(kind="parameters", default=[1, 2]))
    (theta, theta) >> diagram.add("law", Weigh())
    assert problems(diagram.check) == (
        "'law.phi' takes regressor, but 'theta.y' carries parameters. Outputs of that kind in this diagram: 'basis.y'.",
    )


def test_number_types():
    assert first(driven(Negate(), 1)) == 0
    assert first(driven(Negate(), lambda t: t > 1)) == 1
    assert first(driven(chain(test=blocks.Compare(to=0), wall=chain(), negate=Negate()), -2)) == 1
    for source in (0.5, blocks.Sine()):
        assert "takes bool values" in problems(driven(Negate(), source).check)[0]


@pytest.mark.parametrize(
    ("given", "taken"), [("N*m", "J"), ("m^2 s^-2", "J/kg"), ("m²", "m*m"), ("1/s", "Hz"), ("pu", "pu"), (None, "m")]
)
def test_spellings_of_one_unit_fit(given, taken):
    assert first(between(given, taken)) == 1


@pytest.mark.parametrize(
    ("given", "taken", "cure"),
    [
        ("km", "m", "Gain of 1000."),
        ("deg", "rad", "Gain of 0.01745329252."),
        ("kHz", "rad/s", "Gain of 6283.185307."),
        ("rpm", "Hz", "Gain of 0.01666666667."),
        ("degC", "degF", "multiply by 1.8 and add 32."),
        ("m", "s", "do not measure the same thing."),
        ("m", "wugs", "'wugs' is not a known unit"),
        ("9^(9*9^9)", "m", "is not a known unit"),
        ("((min^999)^999)^999", "((s^999)^999)^999", "do not measure the same thing."),
    ],
)
def test_other_units_are_refused_with_the_cure(given, taken, cure):
    (problem,) = problems(between(given, taken).check)
    assert problem.startswith(f"'it.u' takes {taken}, but 'wall.y' gives {given}.")
    assert cure in problem
