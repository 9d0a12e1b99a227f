import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import loopwright as lw
from loopwright import blocks


def cart():
    diagram = lw.Diagram(simulation={"stop": 1})
    outputs = {"x": "x", "reward": "-x[0]**2", "far": "x[0] > 2"}
    plant = blocks.Equations(inputs=["u"], states={"x": [0, 0]}, derivatives={"x": "[x[1], u]"}, outputs=outputs)
    plant = diagram.add("u", blocks.Inport()) >> diagram.add("plant", plant)
    plant.x + diagram.add("noise", blocks.GaussianNoise(sample_time=0.1)) >> diagram.add("seen", blocks.Outport())
    plant.reward >> diagram.add("reward", blocks.Outport())
    plant.far >> diagram.add("terminated", blocks.Outport())
    return diagram


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("start", [None, lambda random: {"plant.initial": random.normal(size=2)}])
def test_it_passes_the_checker_without_a_warning(start):
    check_env(lw.Environment(cart(), {"u": (-1, 1)}, 0.1, start=start), skip_render_check=True)


def episode(environment, action, **options):
    environment.reset(**options)
    steps = [environment.step(np.array([action]))]
    while not any(steps[-1][2:4]):
        steps.append(environment.step(np.array([action])))
    return steps


def test_an_episode_follows_the_equations_with_its_action_clipped():
    steps = episode(lw.Environment(cart(), {"u": (-1, 1)}, 0.1, observations="plant.x"), 5)
    observation, reward, *ending = steps[-1]
    assert (len(steps), ending) == (10, [False, True, {"t": 1}])
    assert [*observation, reward] == pytest.approx([0.5, 1, -0.25])


def test_overrides_last_for_one_episode():
    environment = lw.Environment(cart(), {"u": (-1, 1)}, 0.1)
    assert episode(environment, 0, options={"plant.initial": [1.75, 1]})[-1][2:] == (True, False, {"t": 0.3})
    assert len(episode(environment, 0)) == 10


def test_a_stop_block_terminates():
    diagram = cart()
    diagram.handle("plant").x[1] - 0.45 >> diagram.add("halt", blocks.Stop())
    assert episode(lw.Environment(diagram, {"u": (-1, 1)}, 0.1), 1)[-1][2:] == (True, False, {"t": pytest.approx(0.45)})


def test_each_episode_has_its_own_noise_and_a_seed_repeats_it():
    environment = lw.Environment(cart(), {"u": (-1, 1)}, 0.1)
    first, second, again = (environment.reset(seed=seed)[0][0] for seed in (3, None, 3))
    assert first == again != second


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"actions": {"v": (-1, 1)}}, "not an Inport"),
        ({"actions": {"u": (1, -1)}}, "The limits of 'u'"),
        ({"actions": {"u": 1}}, "The limits of 'u'"),
        ({"reward": "plant.x"}, "one number"),
        ({"observations": "plnt.x"}, r"plant\.x"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(lw.LoopwrightError, match=words):
        lw.Environment(cart(), **{"actions": {"u": (-1, 1)}, "period": 0.1} | options)
