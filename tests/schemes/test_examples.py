"""What must hold of the example of every adaptive scheme."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import loopwright as lw
from loopwright import library
from loopwright.library.examples import MODULES

CONTROL = [name for name, module in MODULES.items() if module in ("adaptive", "schemes", "tanker")]
LEARNING = [name for name, module in MODULES.items() if module == "learning"]
every_controller = pytest.mark.parametrize("name", CONTROL)


def states(diagram):
    return lw.simulate(diagram)["plant.x"]


@pytest.mark.parametrize("name", CONTROL + LEARNING)
def test_a_saved_example_gives_the_same_bits(name, tmp_path):
    lw.example(name).save(tmp_path / "loop.json")
    first, second = lw.simulate(lw.example(name)), lw.simulate(lw.load(tmp_path / "loop.json"))
    assert first.signals == second.signals
    for signal in first.signals:
        assert_array_equal(second[signal], first[signal], err_msg=signal)


@pytest.mark.parametrize("name", [*CONTROL, "plant_identification"])
def test_the_plant_starts_where_it_is_told(name):
    diagram = lw.example(name)
    start = states(diagram)[0] + 1e-4
    assert_array_equal(lw.simulate(diagram, parameters={"plant.initial": start})["plant.x"][0], start)


@every_controller
def test_opened_controller_runs_the_same_from_a_file(name, tmp_path):
    diagram = lw.example(name)
    controller = diagram["controller"]
    opened = diagram.copy().replace("controller", controller.open().as_subsystem(sample_time=controller.sample_time))
    opened.save(tmp_path / "opened.json")
    assert_array_equal(states(lw.load(tmp_path / "opened.json")), states(diagram))


@every_controller
def test_next_run_starts_from_what_was_learned(name):
    first = lw.simulate(lw.example(name))
    kept = library.learned(first, frozen=True)
    assert kept["controller"].frozen
    second = lw.simulate(kept, stop=kept.simulation.stop / 20)
    learned = [state for state in first.states if state.endswith(".theta")]
    assert learned
    for state in learned:
        assert np.any(first.states[state])
        assert_array_equal(second.states[state], first.states[state])


@pytest.mark.parametrize("name", ["ball_beam_indirect", "carts_direct_mrac", "tanker_rbf"])
def test_freeze_reaches_into_a_controller_that_was_opened(name):
    diagram = lw.example(name)
    opened = diagram.copy().replace("controller", diagram["controller"].edited(lambda inside: None))
    assert_array_equal(states(library.freeze(opened)), states(diagram.with_parameters({"controller.frozen": True})))
