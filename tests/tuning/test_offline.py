"""Whole searches: what they find, how costs combine, resuming, files and refusals."""

import json
from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tuning.loops import bowl, explosive, formula

import loopwright as lw
from loopwright import blocks
from loopwright.diagrams.settings import Settings
from loopwright.library import Tuner, search, tune
from loopwright.library.tuning import Objective, checkpoints


@pytest.mark.parametrize("method", search.METHODS)
def test_every_method_finds_the_bottom_of_a_bowl(method):
    tuned = tune(bowl(method=method), workers=1)
    assert tuned.parameters == pytest.approx({"a": 1, "b": -2}, abs=0.05)
    assert lw.simulate(tuned.diagram)["cost"][-1] == tuned.cost == tuned.history.best_cost[-1]


def test_the_optimal_feedback_gain_of_an_integrator():
    """For x' = -k x from 1, the integral of x^2 + u^2 / 4 is (1 + k^2 / 4) / 2k: least at k = 2."""
    loop = lw.Diagram(simulation={"stop": 20, "rtol": 1e-10})
    plant, gain = loop.add("plant", blocks.Integrator(initial=1)), loop.add("gain", blocks.Gain())
    plant >> gain >> plant
    score = blocks.Equations(inputs=["x", "u"], states={"y": 0}, derivatives={"y": "x * x + u * u / 4"})
    (plant, gain) >> loop.add("cost", score)
    tuned = tune(Tuner(diagram=loop, bounds={"gain.k": (-9, -0.5)}, cost="cost", method="CoordinateSearch"))
    assert (tuned.parameters["gain.k"], tuned.cost) == pytest.approx((-2, 0.5), abs=1e-4)


def test_real_integer_and_array_parameters_together():
    diagram = formula("sum((w - [[1, 2], [3, 4]]) ** 2) + (n - 2.7) ** 2 + a * a", w=np.zeros((2, 2)), n=0, a=1)
    bounds = {"n": (0, 9), "w": (0, [[5, 5], [5, 3.5]]), "a": (-1, 2)}
    tuned = tune(Tuner(diagram=diagram, bounds=bounds, integer=["n"], cost="cost", method="CoordinateSearch"))
    assert tuned.parameters["n"] == 3 and type(tuned.parameters["n"]) is int
    assert_allclose(tuned.parameters["w"], [[1, 2], [3, 3.5]], atol=1e-4)
    assert tuned.names == ("n", "w[0,0]", "w[0,1]", "w[1,0]", "w[1,1]", "a")


def averager():
    """The mean of the last n values of a clock, at t = 9, is 9 - (n - 1) / 2."""
    diagram = lw.Diagram(simulation={"stop": 9})
    mean = diagram.add("t", blocks.Clock()) >> diagram.add("mean", blocks.MovingAverage(samples=1, sample_time=1))
    mean >> diagram.add("cost", blocks.Equations(inputs=["u"], outputs={"y": "abs(u - 8)"}))
    return diagram


def test_an_integer_that_changes_the_structure():
    diagram, path = averager(), "mean.samples"
    tuned = tune(Tuner(diagram=diagram, bounds={path: (1, 4)}, integer=[path], cost="cost", method="CoordinateSearch"))
    assert (tuned.diagram["mean"].samples, tuned.cost) == (3, 0)


@pytest.mark.parametrize("upper", [8, 9])
def test_a_count_must_be_declared_an_integer(upper):
    tuner = Tuner(diagram=averager(), bounds={"mean.samples": (1, upper)}, cost="cost", method="NelderMead")
    with pytest.raises(lw.DiagramError, match=r"'mean\.samples' takes only whole numbers, list it in 'integer'"):
        tune(tuner)


def test_integers_that_a_machine_word_cannot_hold():
    objective = bowl(bounds={"a": (0, 1e30)}, integer=["a"]).objective()
    assert objective([[1e25], [np.nan], [1.2]]).tolist() == pytest.approx([1e50, np.inf, 5])


@pytest.mark.parametrize(("combine", "reduce"), [("mean", np.mean), ("sum", np.sum), ("worst", np.max)])
@pytest.mark.parametrize(("seeds", "used"), [(1, [0]), (3, [0, 1, 2]), ([7, 4], [7, 4])])
def test_scenarios_and_seeds_combine_the_costs_of_single_runs(combine, reduce, seeds, used):
    scenarios = [{"spread": 1}, {"centre": -3, "noise.mean": 2, "spread": 4}]
    tuner, points = bowl(scenarios=scenarios, seeds=seeds, combine=combine), [(0.5, 1), (-4, 2)]
    diagram = tuner.open()

    def alone(a, b):
        overrides = [{"a": a, "b": b} | scenario for scenario in scenarios]
        return [lw.simulate(diagram, parameters=each, seed=seed)["cost"][-1] for each in overrides for seed in used]

    assert_allclose(tuner.objective()(points), [reduce(alone(*point)) for point in points], rtol=1e-12)


def test_fresh_noise_differs_for_every_run_and_yet_repeats():
    tuner = bowl(scenarios=[{"spread": 1}], fresh_noise=True, seeds=4)
    objective, points = tuner.objective(), np.tile([1, -2], (2000, 1))
    first, second = objective(points, [0]), objective(points, [1])
    assert (first.mean(), first.std(), np.corrcoef(first, second)[0, 1]) == pytest.approx((1, 0.5, 0), abs=0.06)
    tuned = tune(tuner)
    assert tuned.cost == tune(tuner).cost == tuned.history.cost[-1] > tuned.outcome.cost
    assert list(tuned.parameters.values()) == tuned.history.path[-1].tolist()


def test_the_seed_comes_from_the_call_or_from_the_diagram_around():
    around = lw.Diagram(simulation={"seed": 5})
    around.add("tuner", bowl())
    assert tune(around).parameters == tune(bowl(), seed=5).parameters != tune(around, seed=0).parameters


def test_where_a_population_starts():
    assert bowl(start={"a": 3}, all_at_start=True).search().ask().tolist() == [[3, 0]] * 8
    assert (bowl(start={"a": 3}).search().ask() == (3, 0)).all(axis=1).tolist() == [True] + [False] * 7


def test_a_diverging_candidate_ranks_last():
    tuner = Tuner(diagram=explosive(), bounds={"cost.k": (0, 5)}, cost="cost")
    assert tuner.objective()([[0], [0.25], [1], [5]]).tolist() == pytest.approx([-1, -2, np.inf, np.inf])
    assert tuner.replace(scenarios=[{}, {"cost.initial": 4}]).objective()([[0], [0.25]]).tolist() == [-2.5, np.inf]


def test_a_candidate_that_a_block_refuses_ranks_last():
    objective = bowl(bounds={"noise.std": (-1, 1)}).objective()
    assert objective([[-1], [1]]).tolist() == [np.inf, 6] and objective([[-0.5]]).tolist() == [np.inf]


def test_if_all_diverge_the_error_says_so_and_why():
    tuner = Tuner(diagram=explosive(), bounds={"cost.k": (1, 5)}, cost="cost", method=bowl().method)
    with pytest.raises(lw.LoopwrightError, match=r"All 48 candidates diverged.*cost\.k.*At t = .*'cost'"):
        tune(tuner)


def interrupt_at(batch, monkeypatch):
    calls, call = [], Objective.__call__

    def counted(*arguments):
        calls.append(arguments)
        if len(calls) == batch:
            raise KeyboardInterrupt
        return call(*arguments)

    monkeypatch.setattr(Objective, "__call__", counted)
    return calls


def test_an_interrupted_search_goes_on_with_the_same_bits(tmp_path, monkeypatch):
    noisy = {"scenarios": [{"spread": 1}], "fresh_noise": True}
    whole, calls = tune(bowl(**noisy)), interrupt_at(4, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        tune(bowl(**noisy), checkpoint=tmp_path / "search.json")
    for _ in range(2):
        resumed = tune(bowl(**noisy), checkpoint=tmp_path / "search.json")
        assert len(calls) == 6 + 1 and resumed.parameters == whole.parameters
        for ours, theirs in zip(astuple(resumed.history), astuple(whole.history), strict=True):
            assert_array_equal(ours, theirs)


def test_the_checkpoint_is_kept_up_for_a_process_that_is_killed(tmp_path, monkeypatch):
    path, saved = tmp_path / "search.json", []
    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN_SAVES", 0)

    def cost(a):
        saved.append(len(json.loads(path.read_text())["search"]["history"]))
        return a * a

    diagram = lw.Diagram(simulation={"stop": 0})
    diagram.add("a", blocks.Constant(sample_time=1)) >> diagram.add("cost", blocks.PythonFunction(function=cost))
    tune(bowl(diagram=diagram, bounds={"a.value": (-1, 1)}), checkpoint=path)
    assert sorted(set(saved)) == list(range(6))


def test_a_checkpoint_never_replaces_another_file(tmp_path):
    ours, other = tmp_path / "search.json", tmp_path / "diagram.json"
    tune(bowl(), checkpoint=ours)
    explosive().save(other)
    before = ours.read_text(), other.read_text()
    for tuner, seed in [(bowl(), 1), (bowl().with_parameters({"diagram.centre": 2}), 0), (bowl(seeds=2), 0)]:
        with pytest.raises(lw.LoopwrightError, match="another tuner or seed"):
            tune(tuner, seed=seed, checkpoint=ours)
    with pytest.raises(lw.LoopwrightError, match="not a tuner's checkpoint"):
        tune(bowl(), checkpoint=other)
    assert (ours.read_text(), other.read_text()) == before


@pytest.mark.parametrize("changed", ["first.csv", "second.csv"])
def test_a_checkpoint_does_not_outlive_its_data(tmp_path, changed):
    def fit():
        diagram = lw.Diagram(parameters={"data": str(tmp_path / "first.csv")}, simulation={"stop": 1})
        error = diagram.add("measured", blocks.Samples(file="$data")) - diagram.add("a", blocks.Constant())
        error >> diagram.add("cost", blocks.ISE())
        scenarios = [{}, {"data": str(tmp_path / "second.csv")}]
        tuner = bowl(diagram=diagram, bounds={"a.value": (0, 9)}, scenarios=scenarios)
        return tune(tuner, checkpoint=tmp_path / "search.json").parameters

    for name in ("first.csv", "second.csv"):
        (tmp_path / name).write_text("t,v\n0,2\n1,2\n")
    assert fit() == fit()
    (tmp_path / changed).write_text("t,v\n0,7\n1,7.0\n")
    with pytest.raises(lw.LoopwrightError, match="other data"):
        fit()


def test_a_checkpoint_is_a_path():
    with pytest.raises(lw.LoopwrightError, match="True is not the path"):
        tune(bowl(), checkpoint=True)


def test_a_file_holds_the_tuner_with_its_references(tmp_path):
    around = lw.Diagram("around", {"top": 4, "centre": 3})
    inner = bowl().open()
    del inner.parameters["centre"]
    settings = {"scenarios": [{"spread": 0.1}, {}], "seeds": [3, 4], "combine": "worst", "start": {"b": 1}}
    around.add("tuner", bowl(diagram=inner, bounds={"a": (0, "$top"), "b": (-5, 5)}, integer=["b"], **settings))
    around.save(tmp_path / "first.json")
    loaded = lw.load(tmp_path / "first.json")
    loaded.save(tmp_path / "second.json")
    assert (tmp_path / "second.json").read_text() == (tmp_path / "first.json").read_text()
    assert loaded["tuner"] == around["tuner"] and tune(loaded).parameters == tune(around).parameters
    assert tune(loaded.with_parameters({"top": 2, "tuner.method": "CoordinateSearch"})).parameters == {"a": 2, "b": -2}


def test_overrides_reach_into_the_tuner():
    around = lw.Diagram()
    around.add("tuner", bowl())
    changes = {"tuner/centre": 2, "tuner/noise.std": 3, "tuner.method.members": 5, "tuner.simulation.stop": 4}
    tuner = around.with_parameters(changes | {"tuner.bounds.a": [0, 1]})["tuner"]
    inside = tuner.open()
    assert (inside.parameters["centre"], inside["noise"].std, inside.simulation.stop) == (2, 3, 4)
    assert (tuner.method.members, tuner.method.iterations, tuner.objective().space.upper[0]) == (5, 6, 1)


@pytest.mark.parametrize("method", [{}, {"method": search.GeneticAlgorithm(members=9)}, {"method": "GeneticAlgorithm"}])
@pytest.mark.parametrize("top", [1, "$top"])
def test_one_setting_of_a_method_however_that_was_given(method, top):
    around = lw.Diagram(parameters={"top": 1})
    around.add("tuner", Tuner(diagram=explosive(), bounds={"cost.k": (0, top)}, cost="cost", **method))
    assert around.with_parameters({"tuner.method.members": 5})["tuner"].method == search.GeneticAlgorithm(members=5)
    other = around.with_parameters({"tuner.method.iterations": 5, "tuner.method": "SPSA"})
    assert other["tuner"].method == search.SPSA(iterations=5)


@pytest.mark.parametrize("change", [{"stop": 1}, Settings(stop=1)])
def test_a_change_to_the_settings_keeps_the_others(change):
    given = {"diagram": explosive(), "bounds": {"cost.k": (0, 1)}, "cost": "cost"}
    for tuner in (Tuner(**given, simulation=change), Tuner(**given).replace(simulation=change)):
        assert tuner.simulation == Settings(stop=1, solver="rk4", step=0.01)


def test_another_diagram_never_runs_with_the_old_settings_unasked():
    given = {"diagram": explosive(), "bounds": {"cost.k": (0, 1)}}
    with pytest.raises(lw.DiagramError, match="other settings"):
        bowl().replace(**given)
    assert bowl().replace(**given, simulation={}).simulation == explosive().simulation
    assert bowl().replace(diagram=formula("a + b", a=0, b=0)).objective()([[1, 2]]).tolist() == [3]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bounds": {"centr": (0, 1)}}, "no parameter 'centr'. Did you mean 'centre'"),
        ({"bounds": {"noise.sdt": (0, 1)}}, "no parameter 'sdt'. Did you mean 'std'"),
        ({"bounds": {"nose.std": (0, 1)}}, "no block 'nose'. Did you mean 'noise'"),
        ({"bounds": {}}, "'bounds' is empty"),
        ({"bounds": {"a": (1, 1)}}, "bounds of 'a'.* are empty"),
        ({"bounds": {"a": (2, 1)}}, "bounds of 'a'.* are empty"),
        ({"bounds": {"a": (0.2, 0.8)}, "integer": ["a"]}, "are empty.*whole"),
        ({"bounds": {"a": ([], [])}}, "bounds of 'a' have the shapes"),
        ({"bounds": {"a": ([0, 0], [1, 1, 1])}}, "bounds of 'a' have the shapes"),
        ({"bounds": {"a": (0, np.inf)}}, "finite"),
        ({"bounds": {"a": []}}, "bounds.a"),
        ({"integer": ["aa"]}, "'integer' names 'aa'.* Did you mean 'a'"),
        ({"start": {"a": 9}}, "'a' starts at 9"),
        ({"start": {"a": [1, 2]}}, "'a' starts with the shape"),
        ({"cost": "cots.y"}, "no signal 'cots.y'. Did you mean 'cost.y'"),
        ({"diagram": formula("[a, b]", a=0, b=0)}, "one number"),
        ({"diagram": formula("a + b", a=0, b=0, seed=0), "seeds": 2}, "hides the seed"),
        ({"method": "SPSSA"}, "Did you mean 'SPSA'"),
        ({"method": {"type": "SPSA", "gian": 1}}, "Did you mean 'gain'"),
        ({"scenarios": [{"a": 1}]}, "'a' is tuned"),
        ({"scenarios": [{"sprad": 1}]}, "Did you mean 'spread'"),
        ({"method": "DifferentialEvolution", "all_at_start": True}, "Leave out 'all_at_start'"),
        ({"seeds": []}, "seeds"),
        ({"seeds": 100_000, "method": {"type": "SetBasedSearch", "members": 1000}}, "fewer members or seeds"),
        ({"diagram": formula("a + b", a=0, b=0).as_subsystem(sample_time=2)}, "would be lost"),
        ({"simulation": {"stop": None}}, "no end"),
        ({"window": 5}, "needs a sample_time"),
        ({"window": 5, "sample_time": 1}, "works on line"),
        ({"wired_states": ["cost"]}, "needs a 'window'"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(lw.LoopwrightError, match=message):
        tune(bowl(**changes))


@pytest.mark.parametrize("points", [[1, 2], [[1, 2, 3]], [], "points"])
def test_points_come_as_rows(points):
    with pytest.raises(lw.LoopwrightError, match="Give rows of a, b"):
        bowl().objective()(points)
