"""What every method promises."""

import json

import numpy as np
import pytest
from pydantic import BaseModel
from search.problems import FIELD, hills

from loopwright.errors import LoopwrightError
from loopwright.library.search import METHODS, SPSA, AnyMethod, GeneticAlgorithm, Search, Space, as_method, minimize

VARIANTS = [
    *({"type": name} for name in METHODS),
    {"type": "GeneticAlgorithm", "coding": "binary", "selection": "rank", "sites": 3},
    {"type": "GeneticAlgorithm", "coding": "real", "selection": "roulette"},
]
every_method = pytest.mark.parametrize("settings", VARIANTS, ids=lambda each: "-".join(map(str, each.values())))
MIXED = Space([-2, 1, 100], [3, 20, 900], integer=[False, True, False])


def bowl(points):
    return (((points - [0.7, 13, 250]) / MIXED.width) ** 2).sum(axis=-1)


def bowl_with_cliff(points):
    return np.select([points[:, 0] > 2, points[:, 0] > 1.5, points[:, 0] > 1], [-np.inf, np.inf, np.nan], bowl(points))


@every_method
def test_defaults_solve_a_badly_scaled_problem_with_allowed_points(settings):
    def cost(points):
        np.testing.assert_array_equal(points, MIXED.snap(points))
        return bowl(points)

    outcome = minimize(cost, MIXED, settings, batched=True)
    assert outcome.cost == bowl(outcome.point) == outcome.history.best_cost[-1] < 1e-3
    assert outcome.point[1] == 13
    assert (np.diff(outcome.history.best_cost) <= 0).all()


@every_method
def test_an_optimum_on_a_bound_is_found(settings):
    outcome = minimize(lambda x: (x[:, 0] - 2) ** 2, None, settings, lower=-1, upper=1, start=-1, batched=True)
    assert outcome.point == pytest.approx([1], abs=1e-3)


@every_method
def test_failed_candidates_rank_last(settings):
    outcome = minimize(bowl_with_cliff, MIXED, settings, start=[0.95, 5, 700], batched=True)
    assert 0 <= outcome.cost < 0.01


@every_method
def test_it_is_an_error_when_all_diverge(settings):
    with pytest.raises(LoopwrightError, match=r"All \d+ candidates diverged"):
        minimize(lambda x: np.nan, MIXED, {**settings, "iterations": 8})


@every_method
def test_resuming_at_every_batch_equals_an_uninterrupted_search(settings):
    settings = {**settings, "iterations": 25}
    plain, saved, packed = (Search(MIXED, settings, seed=7) for _ in range(3))
    size = packed.pack().size
    while not plain.done:
        saved = Search.from_dict(json.loads(json.dumps(saved.to_dict(), allow_nan=False)))
        vector, packed = packed.pack(), Search(MIXED, settings)
        assert vector.shape == (size,) and np.isfinite(vector).all()
        packed.unpack(vector)
        for each in (plain, saved, packed):
            each.tell(bowl_with_cliff(each.ask()))
    assert saved.done and packed.done
    assert saved.to_dict() == plain.to_dict()
    np.testing.assert_array_equal(packed.pack(), plain.pack())


@pytest.mark.parametrize("name", ["GeneticAlgorithm", "SetBasedSearch", "DifferentialEvolution", "SPSA"])
def test_the_seed_decides_the_path(name):
    a, b, c = (minimize(hills, FIELD, {"type": name, "iterations": 9}, seed=seed).history.path for seed in (1, 1, 2))
    assert (a == b).all() and (a != c).any()


def test_the_caller_may_change_what_ask_returned():
    search = Search(FIELD, "GeneticAlgorithm")
    search.ask()[:] = -1
    assert (search.ask() >= 0).all()


@every_method
def test_a_method_saves_inside_another_model(settings):
    class Holder(BaseModel):
        method: AnyMethod

    holder = Holder(method=settings)
    assert holder.model_dump(exclude_defaults=True) == {"method": settings}
    assert Holder.model_validate_json(holder.model_dump_json()) == holder
    assert all(field.description for name, field in type(holder.method).model_fields.items() if name != "type")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: Space([0, 2], [1, 2], names=["kp", "kd"]), "'kd'.*empty"),
        (lambda: Space(3, 1), "empty"),
        (lambda: Space(0.2, 0.8, integer=True), "whole numbers"),
        (lambda: Space(0, np.inf), "finite"),
        (lambda: Space([], []), "at least one"),
        (lambda: Space([0, 0], [1, 1, 1]), "do not match"),
        (lambda: as_method("neldermead"), "Did you mean 'NelderMead'"),
        (lambda: GeneticAlgorithm(member=3), "Did you mean 'members'"),
        (lambda: GeneticAlgorithm(mutation=2), "'mutation' is 2"),
        (lambda: GeneticAlgorithm(fitness="inverse"), "roulette"),
        (lambda: Search(FIELD, GeneticAlgorithm(whole_digits=1)), "Raise it to 2"),
        (lambda: Search(FIELD, GeneticAlgorithm(digits=16)), "at most 15"),
        (lambda: Search(FIELD, SPSA(probe=(1, 2, 3))), "one for each of x1, x2"),
        (lambda: Search(FIELD, "SPSA", start=[1, 31]), "'x2' starts at 31"),
        (lambda: Search(FIELD, "SPSA", start=[[1, 2], [3, 4]]), "one point"),
        (lambda: Search(FIELD, "SPSA", seed=-1), "seed"),
        (lambda: Search(Space(np.zeros(40), 1), "FactorialSearch"), "limit"),
        (lambda: Search(FIELD, "SPSA").tell([1, 2, 3]), "each of the 2 points"),
        (lambda: Search(FIELD, "SPSA").outcome(), "no outcome yet"),
        (lambda: Search(FIELD, "SPSA").unpack([1.0]), "packs"),
        (lambda: Search.from_dict({"format": "loopwright-search/1"}), "'space' is missing"),
        (lambda: minimize(lambda x: None, FIELD), "real number"),
        (lambda: minimize(hills, lower=0), "both lower= and upper="),
    ],
)
def test_mistakes_are_explained(mistake, words):
    with pytest.raises(LoopwrightError, match=words):
        mistake()
