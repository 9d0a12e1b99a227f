"""The tuner in a running diagram: what it replays, and that its search belongs to the run."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tuning.loops import bowl, explosive

import loopwright as lw
from loopwright import blocks
from loopwright.library import Tuner
from loopwright.library.search import GeneticAlgorithm, Search

FEW = GeneticAlgorithm(members=6)


def watcher(inside, source, **settings):
    """A tuner whose inputs all come from one source, at a period of 1/2."""
    tuner = Tuner(diagram=inside, cost="cost.y", sample_time=0.5, **{"method": FEW} | settings)
    diagram = lw.Diagram()
    signal, block = diagram.add("source", source), diagram.add("tuner", tuner)
    for name in tuner.input_ports():
        signal >> block[name]
    return diagram


def scorer(update, **parameters):
    inside = lw.Diagram(parameters={"a": 0.0})
    parameters["a"] = "$a"
    cost = blocks.Equations(inputs=["u"], states={"y": 0}, parameters=parameters, updates={"y": update})
    inside.add("u", blocks.Inport()) >> inside.add("cost", cost)
    return inside


def follower(**settings):
    """Follows a sine wave with the constant that is nearest to its last three samples."""
    return watcher(scorer("y + (u - a) ** 2"), blocks.Sine(), bounds={"a": (-1, 1)}, window=3, **settings)


@pytest.mark.parametrize(
    ("include_current", "costs"), [(False, [0, 0, 0, 123, 234, 345]), (True, [0, 0, 123, 234, 345, 456])]
)
def test_the_window_is_replayed_oldest_first(include_current, costs):
    counter = blocks.Equations(outputs={"y": "1 + 2 * t"})
    settings = {"bounds": {"a": (0, 1)}, "start": {"a": 0.25}, "window": 3, "include_current": include_current}
    result = lw.simulate(watcher(scorer("10 * y + u"), counter, **settings), times=np.arange(6) / 2)
    assert result["tuner.cost"].tolist() == costs and result["tuner.a"][:3].tolist() == [0.25] * 3


def test_the_outputs_are_a_candidate_and_its_cost():
    t = np.arange(40) / 2
    result = lw.simulate(follower(), times=t)
    windows = np.lib.stride_tricks.sliding_window_view(np.sin(t), 3)[:-1]
    assert_allclose(result["tuner.cost"][3:], ((windows - result["tuner.a"][3:, None]) ** 2).sum(axis=1), rtol=1e-12)


def test_a_replay_starts_from_initial_or_from_the_wired_state():
    """An integrator of the held samples of a clock, over a window of two."""
    inside = lw.Diagram(parameters={"a": 0.0})
    inside.add("u", blocks.Inport()) >> inside.add("cost", blocks.Integrator(initial=100))
    t, settings = np.arange(2, 8) / 2, {"bounds": {"a": (0, 1)}, "window": 2}
    gained = 0.5 * (t - 1) + 0.5 * (t - 0.5)
    for wired, start in (([], 100), (["cost"], t - 1)):
        result = lw.simulate(watcher(inside, blocks.Clock(), wired_states=wired, **settings), times=t)
        assert_allclose(result["tuner.cost"], start + gained, rtol=1e-12)


def test_a_wired_state_must_be_one():
    inside = scorer("y + u")
    inside.handle("cost") >> inside.add("twice", blocks.Gain(k=2))
    with pytest.raises(lw.DiagramError, match="'twice' has no state"):
        watcher(inside, blocks.Clock(), bounds={"a": (0, 1)}, window=2, wired_states=["twice"]).check()


def test_arrays_go_in_and_come_out():
    inside = scorer("y + sum((u - w) ** 2)", w=[0, 0])
    method = {"type": "SetBasedSearch", "scatter": 0.05}
    diagram = watcher(
        inside, blocks.Constant(value=[0.3, -0.6]), bounds={"cost.w": ([-1, -1], 1)}, window=2, method=method
    )
    assert_allclose(lw.simulate(diagram, 20)["tuner.cost_w"][-1], [0.3, -0.6], atol=0.01)


def test_one_generation_runs_at_each_hit(monkeypatch):
    told, tell = [], Search.tell
    monkeypatch.setattr(Search, "tell", lambda search, costs: (told.append(search.batches), tell(search, costs)))
    diagram = follower()
    diagram.handle("tuner").a >> diagram.add("lag", blocks.TransferFunction())
    lw.simulate(diagram, 5)
    assert told == list(range(8))


def test_a_snapshot_holds_the_population_and_its_random_state(tmp_path):
    diagram, t = follower(fresh_noise=True), np.arange(13, 30) / 2
    whole = lw.simulate(diagram, times=t, seed=3)
    lw.simulate(diagram, 6.5, seed=3).snapshot.save(tmp_path / "snapshot.json")
    diagram.save(tmp_path / "diagram.json")
    resumed = lw.simulate(
        lw.load(tmp_path / "diagram.json"), times=t, resume=lw.Snapshot.load(tmp_path / "snapshot.json")
    )
    for name in ("tuner.a", "tuner.cost"):
        assert_array_equal(resumed[name], whole[name])


@pytest.mark.parametrize("method", [FEW, "SetBasedSearch"])
def test_a_run_that_resumes_with_other_bounds_keeps_to_them(method):
    diagram = follower(method=method)
    snapshot = lw.simulate(diagram, 2.5).snapshot
    resumed = lw.simulate(diagram, times=np.arange(6, 12) / 2, resume=snapshot, parameters={"tuner.bounds.a": [5, 6]})
    assert ((resumed["tuner.a"] >= 5) & (resumed["tuner.a"] <= 6)).all()


def test_a_sweep_over_a_setting_of_the_method():
    t, sizes = np.arange(12) / 2, [4, 8]
    alone = [lw.simulate(follower(method=GeneticAlgorithm(members=n)), times=t)["tuner.a"] for n in sizes]
    assert_array_equal(lw.sweep(follower(), {"tuner.method.members": sizes}, times=t)["tuner.a"], alone)


def test_runs_are_pure_and_follow_the_seed():
    diagram, t = follower(), np.arange(12) / 2
    alone = [lw.simulate(diagram, times=t, seed=seed)["tuner.a"] for seed in (0, 1, 2, 3, 0)]
    assert len({each.tobytes() for each in alone}) == 4
    assert_array_equal(lw.sweep(diagram, {"seed": [0, 1, 2, 3, 0]}, times=t)["tuner.a"], alone)


def test_without_a_window_a_run_shows_the_search():
    diagram = lw.Diagram()
    diagram.add("tuner", bowl(method="CoordinateSearch"))
    result = lw.simulate(diagram, 60)
    assert (np.diff(result["tuner.cost"]) <= 0).all()
    assert [result[f"tuner.{name}"][-1] for name in ("a", "b", "cost")] == pytest.approx([1, -2, 1], abs=1e-4)


def test_a_generation_in_which_all_diverge_is_an_error():
    diagram = lw.Diagram()
    diagram.add("tuner", Tuner(diagram=explosive(), bounds={"cost.k": (1, 5)}, cost="cost", method=FEW))
    with pytest.raises(lw.SimulationError, match=r"'tuner'.*All 6 candidates of generation 1 diverged"):
        lw.simulate(diagram, 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bounds": {"cost.aa": (0, 1)}}, r"'tuner'.*Did you mean 'a'"),
        ({"bounds": {"a": (0, 1)}, "wired_states": ["cots"]}, r"no block 'cots'. Did you mean 'cost'"),
        ({"bounds": {"cost.initial": (0, 1)}, "wired_states": ["cost"]}, "'cost.initial' comes from a wire"),
        ({"bounds": {"a": (0, 1)}, "wired_states": ["cost"], "scenarios": [{"cost.initial.y": 1}]}, "from a wire"),
        ({"bounds": {"u": (0, 1)}}, "two ports would be named 'u'"),
    ],
)
def test_faults_are_found_before_the_run(settings, message):
    with pytest.raises(lw.DiagramError, match=message):
        watcher(scorer("y + u"), blocks.Sine(), window=2, **settings).check()
