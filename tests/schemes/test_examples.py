"""What must hold of every scheme's example."""

import pytest
from numpy.testing import assert_array_equal

import loopwright as lw
from loopwright import library
from loopwright.library.examples import MODULES

NAMES = [name for name, module in MODULES.items() if module in ("schemes", "tanker")]


def states(diagram):
    stop = diagram.simulation.stop / 20
    return lw.simulate(diagram, stop=stop, record=["plant.x"])["plant.x"]


@pytest.mark.parametrize("name", NAMES)
def test_opened_controller_runs_the_same_from_a_file(name, tmp_path):
    diagram = lw.example(name)
    controller = diagram["controller"]
    opened = diagram.copy().replace("controller", controller.open().as_subsystem(sample_time=controller.sample_time))
    opened.save(tmp_path / "opened.json")
    assert_array_equal(states(lw.load(tmp_path / "opened.json")), states(diagram))


@pytest.mark.parametrize("name", NAMES)
def test_freeze_equals_the_frozen_parameter(name):
    diagram = lw.example(name)
    assert_array_equal(states(library.freeze(diagram)), states(diagram.with_parameters({"controller.frozen": True})))


@pytest.mark.parametrize("name", NAMES)
def test_next_run_starts_from_what_was_learned(name):
    first = lw.simulate(lw.example(name), stop=lw.example(name).simulation.stop / 20)
    second = lw.simulate(library.learned(first, frozen=True), stop=1)
    learned = [state for state in first.states if state.endswith("parameters.theta")]
    assert all(first.states[state].any() for state in learned) and learned
    for state in learned:
        assert_array_equal(second.states[state], first.states[state])
