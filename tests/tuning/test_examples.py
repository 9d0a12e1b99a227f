"""The examples against published values and statistics."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from search.problems import side_by_side, tanker

import loopwright as lw
from loopwright.library import Tuner, tune
from loopwright.library.examples import MODULES

SCRIPTS = Path(__file__).parents[2] / "examples"


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(SCRIPTS / f"tuning_{name}.py"))


@pytest.mark.parametrize("name", [name for name, module in MODULES.items() if module == "tuning"])
def test_survives_a_file(name, tmp_path):
    lw.example(name).save(tmp_path / "first.json")
    loaded = lw.load(tmp_path / "first.json")
    loaded.save(tmp_path / "second.json")
    assert loaded.blocks == lw.example(name).blocks
    assert (tmp_path / "second.json").read_text() == (tmp_path / "first.json").read_text()


def test_the_tanker_turns_as_published():
    result = lw.simulate(lw.example("tanker_pd"), times=[110, 200, 400, 1200])
    assert_allclose(result["plant.y"], [0.014728996, 0.350782235, 0.690151107, 0.785782773], atol=1e-9)
    assert_allclose(result["model.y"], [0.074371730, 0.395265347, 0.682611075, 0.784902892], atol=1e-9)
    assert result["cost.y"][-1] == pytest.approx(0.751491869, abs=1e-9)


def test_the_three_tanker_optima(script):
    surfaces = script("tanker_surface")["surfaces"]
    for name, column, cost in [("Ballast", 7, 0.751491869), ("Full", 9, 1.499212256), ("Sum", 8, 2.508720823)]:
        best = surfaces[name].optimum()
        assert (*best.point.values(), best.cost) == pytest.approx((-5 + column * 4.5 / 19, -500, cost), abs=1e-9)
    assert_allclose(surfaces["Ballast"].costs, tanker(surfaces["Ballast"].points), rtol=1e-9)


def test_the_best_gain_for_both_loads_lies_off_the_grid():
    settings = {"scenarios": [{"plant.load": 0}, {"plant.load": 1}], "method": "CoordinateSearch"}
    tuned = tune(lw.example("tanker_ga")["tuner"].replace(bounds={"kp": (-5, -0.5)}, **settings))
    assert tuned.parameters["kp"] == pytest.approx(-3.11984, abs=1e-4)


def test_the_genetic_algorithm_tunes_the_tanker_on_19_of_20_seeds():
    diagram = lw.example("tanker_ga")
    assert sum(0.750298 < tune(diagram, seed=seed, workers=1).cost < 0.76 for seed in range(20)) >= 19


def test_spsa_tunes_the_tanker_through_sensor_noise():
    tuner = lw.example("tanker_spsa")["tuner"]
    noisy, start = tuner.objective(), list(tuner.start.values())
    assert len(set(noisy([start] * 8))) == 8 and noisy([start]) == pytest.approx(70.2065, abs=0.1)
    costs = tanker([each.history.path[-1] for each in side_by_side(noisy, noisy.space, tuner.method, 50, start)])
    assert np.median(costs) == pytest.approx(0.752, abs=0.003) and np.mean(costs < 1.01) > 0.85


def test_tuned_adaptation_beats_the_controllers_own():
    tuner = lw.example("wing_rock_gains")["tuner"]
    tuned = tune(tuner)

    def worst(diagram):
        return max(lw.simulate(diagram, parameters=each, record="cost")["cost"][-1] for each in tuner.scenarios)

    assert worst(tuned.diagram) == pytest.approx(tuned.cost, rel=1e-12) and tuned.cost < 0.95 * worst(tuner.open())


def test_genetic_adaptive_control_of_the_surge_tank():
    def errors(diagram, seeds):
        runs = lw.sweep(diagram, {"seed": range(seeds)}, record=["plant.y", "reference.y"])
        return np.sqrt(np.mean((runs["plant.y"] - runs["reference.y"])[:, 500:] ** 2, axis=1))

    diagram = lw.example("surge_tank_genetic")
    adapting = errors(diagram, 3)
    assert np.median(adapting) == pytest.approx(0.19, abs=0.08) and adapting.max() < 0.53
    never = {"tuner.window": 1002}
    assert errors(diagram.with_parameters(never), 1) == pytest.approx(3.11, abs=0.01)


def test_the_error_falls_with_the_size_of_the_approximator(script):
    found = script("approximator_size")
    errors = [found["mean_error"](size // 2) for size in (4, 6, 8, 10, 12, 20, 40)]
    assert_allclose(errors, [0.098, 0.044, 0.031, 0.026, 0.023, 0.020, 0.016], atol=1e-3)
    assert found["best"].cost == min(found["cost"]([rules]) for rules in found["RULES"])


def expected_cost(instinct, n, memory_price=0.01, instinct_price=0.05, deviation=0.5):
    errors = deviation**2 / n * (200 - (n - 1) / 2) + (instinct - 2) ** 2 * (n - 1) * (2 * n - 1) / (6 * n)
    return memory_price * n + errors / 200 + instinct_price * np.exp(-100 * (instinct - 2) ** 2)


def test_many_lifetimes_cost_what_the_closed_form_says():
    bounds, points = {"instinct": (0, 4), "memory": (1, 20)}, np.array([(1.641, 5), (0, 20), (2, 1)])
    objective = Tuner(diagram=lw.example("instinct_lifetime"), bounds=bounds, cost="cost", seeds=20_000).objective()
    assert expected_cost(1.641, 5) == pytest.approx(0.100273, abs=1e-6)
    assert_allclose(objective(points), expected_cost(*points.T), atol=6e-4)  # Three standard errors at n = 1.


def test_the_instinct_surfaces(script):
    surfaces = script("instinct_surface")["surfaces"].values()
    worlds = [((0.01, 0.05, 0.5), {5}), ((0.1, 0.05, 0.5), {2}), ((0.01, 0.005, 0.75), {7, 8})]
    for surface, (world, memories) in zip(surfaces, worlds, strict=True):
        expected = expected_cost(*surface.points.T, *world)
        assert_allclose(surface.costs, expected, rtol=0.04)
        assert surface.optimum().point["memory"] in memories
        assert expected[surface.costs.argmin()] < expected.min() + 5e-4


def test_memory_evolves_to_be_longer_in_a_noisier_world():
    runs = lw.sweep(lw.example("instinct_evolution"), {"seed": range(4)}, times=200 * np.arange(200), record="tuner.*")
    assert runs["tuner.memory"].reshape(4, 2, 100).mean(axis=(0, 2)) == pytest.approx([4.4, 6.5], abs=0.4)
