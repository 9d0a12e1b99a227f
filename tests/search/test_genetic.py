"""The genetic algorithm's operators, and its statistics on Passino's surface."""

import numpy as np
import pytest
from scipy import stats
from search.problems import FIELD, hills, side_by_side

from loopwright.errors import LoopwrightError
from loopwright.library.search import GeneticAlgorithm, Search, Space, minimize
from loopwright.library.search.codings import Binary, Decimal

WIDE = Space([-30] * 3, 30)


def test_decimal_genes_are_a_sign_and_six_digits():
    coding = Decimal(WIDE, 6, None)
    assert coding.encode(np.array([5.12, 0.1, -2.137])).tolist() == [9_051200, 9_001000, 21370]
    assert coding.decode(np.array([5_051200, 4_001000, 21370])).tolist() == [5.12, -0.1, -2.137]


def test_crossing_after_the_third_gene():
    coding = Decimal(Space(-30, 30), 6, None)
    parents = coding.encode(np.array([[2.9845], [1.9322]]))
    assert coding.decode(coding.splice(parents, parents[::-1], np.array([3, 3]))).tolist() == [[2.9322], [1.9845]]


def test_splicing_is_that_of_strings_at_every_site():
    heads, tails = np.random.default_rng(0).integers(10**7, size=(2, 22, 3))
    children = Decimal(WIDE, 6, None).splice(heads, tails, np.arange(22))
    for site, rows in enumerate(zip(heads, tails, children, strict=True)):
        head, tail, child = ("".join(f"{word:07}" for word in row) for row in rows)
        assert child == head[:site] + tail[site:]


@pytest.mark.parametrize("bounds", [(0, 30), (-500, -100), (0, 1e-7), (-1e9, 1e9), (1000, 1000.001)])
def test_codings_resolve_any_range(bounds):
    space = Space(*bounds)
    points = np.vstack([space.lower, space.upper, space.sample(50, np.random.default_rng(0))])
    for coding in (Decimal(space, 6, None), Binary(space, 20)):
        assert np.abs(coding.decode(coding.encode(points)) - points).max() < 1e-5 * space.width


def test_a_gene_mutates_to_each_other_digit_alike():
    words = Decimal(WIDE, 6, None).mutate(np.full((5000, 3), 3_333333), 0.45, np.random.default_rng(0))
    for place in 10 ** np.arange(7):
        counts = np.bincount(words.ravel() // place % 10)
        assert stats.chisquare(counts, words.size * np.where(np.arange(10) == 3, 0.55, 0.05)).pvalue > 1e-4


@pytest.mark.parametrize("sites", [1, 2, 3])
def test_crossover_alternates_between_the_slot_and_another(sites):
    method = GeneticAlgorithm(coding="real", crossover=1, mutation=0, sites=sites)
    parents = np.tile(np.arange(200.0)[:, None], 12)
    children = method.breed(Space(np.zeros(12), 200), parents, np.random.default_rng(0))
    switches = (np.diff(children) != 0).sum(axis=1)
    assert switches.max() == sites and (switches % 2 == sites % 2).all()
    assert (children[:, 0] == parents[:, 0]).all() and max(len(set(child)) for child in children) == 2


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({"selection": "roulette", "fitness_offset": 5}, [3, 0, 5, 4]),
        ({"selection": "roulette"}, [0, 0, 2, 1]),
        ({"selection": "roulette", "fitness": "inverse"}, [1 / 2.1, 0, 1 / 0.1, 1 / 1.1]),
        ({"selection": "rank"}, [2, 1, 4, 3]),
        ({"selection": "tournament"}, [3, 1, 7, 5]),
        ({"selection": "tournament", "entrants": 3}, [7, 1, 37, 19]),
    ],
)
def test_selection_probabilities(settings, shares):
    method, rng = GeneticAlgorithm(**settings), np.random.default_rng(0)
    chosen = np.concatenate([method.select(np.array([2, np.inf, 0, 1]), rng) for _ in range(3000)])
    assert np.bincount(chosen, minlength=4) / chosen.size == pytest.approx(np.divide(shares, sum(shares)), abs=0.018)


def test_a_negative_fitness_is_refused():
    with pytest.raises(LoopwrightError, match="Raise 'fitness_offset'"):
        minimize(lambda x: 6.0, FIELD, GeneticAlgorithm(selection="roulette", fitness_offset=5))


@pytest.mark.parametrize("elitism", [True, False])
def test_only_elitism_keeps_the_best(elitism):
    history = minimize(hills, FIELD, GeneticAlgorithm(members=10, elitism=elitism), batched=True).history
    assert (np.diff(history.cost) <= 0).all() == elitism


def test_patience_counts_small_changes_in_a_row():
    search = Search(FIELD, GeneticAlgorithm(members=2, patience=2, tolerance=0.01))
    for cost in (5, 5, 4, 3.995, 3.99):
        assert not search.done
        search.tell([cost, 9])
    assert search.done and search.outcome().converged


@pytest.mark.parametrize(
    ("settings", "seeds", "final", "ever"),
    [({"elitism": False}, 30, 0.10, 0.80), ({"elitism": False, "members": 40}, 30, 0.60, 0.98), ({}, 100, 0.72, 0.72)],
)
def test_success_rates_agree_with_those_of_200_reference_runs(settings, seeds, final, ever):
    textbook = {"members": 20, "selection": "roulette", "fitness_offset": 5, "iterations": 1000, "patience": 100}
    outcomes = side_by_side(lambda x: -hills(x), FIELD, GeneticAlgorithm(**textbook | settings), seeds)
    counts = sum(-each.history.cost[-1] > 4.5 for each in outcomes), sum(-each.cost > 4.9 for each in outcomes)
    for count, rate in zip(counts, (final, ever), strict=True):
        reference = round(200 * rate)
        assert stats.fisher_exact([[count, seeds - count], [reference, 200 - reference]]).pvalue > 0.002
    generations = np.median([each.iterations for each in outcomes])
    assert generations == (1000 if settings else pytest.approx(127, abs=15))
