import numpy as np
import pytest
from scipy.stats import qmc

from loopwright.errors import LoopwrightError
from loopwright.solver import designs

BOX = {"pid.kp": (-5, 0), "n": (1, 4)}


def test_a_grid_changes_its_last_name_fastest_and_takes_vector_levels():
    design = designs.grid({"k": [1, 2, 3], "initial": [[0, 1], [2, 3]]})
    assert design["k"].tolist() == [1, 1, 2, 2, 3, 3]
    assert design["initial"].tolist() == [[0, 1], [2, 3]] * 3


def test_a_factorial_is_the_corners():
    assert np.column_stack(list(designs.factorial(BOX).values())).tolist() == [[-5, 1], [-5, 4], [0, 1], [0, 4]]


@pytest.mark.parametrize("make", [designs.random, designs.sobol])
def test_samples_are_seeded_and_uniform(make):
    a, b, c = (make(BOX, 4000, seed=seed, integer=["n"]) for seed in (1, 1, 2))
    assert (a["pid.kp"] == b["pid.kp"]).all() and (a["pid.kp"] != c["pid.kp"]).all()
    assert np.histogram(a["pid.kp"], 4, (-5, 0))[0] == pytest.approx([1000] * 4, abs=110)
    assert np.bincount(a["n"]) == pytest.approx([0] + [1000] * 4, abs=110)


def test_sobol_points_are_more_even_than_random_ones():
    square = {"a": (0, 1), "b": (0, 1)}
    even, uneven = (np.column_stack(list(make(square, 256).values())) for make in (designs.sobol, designs.random))
    assert qmc.discrepancy(even) < qmc.discrepancy(uneven) / 10


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: designs.grid({}), "no variables"),
        (lambda: designs.grid({"k": []}), "levels of 'k'"),
        (lambda: designs.grid(dict.fromkeys("abcdefgh", range(1000))), "limit"),
        (lambda: designs.factorial({"k": (2, 1)}), "'k'.*empty"),
        (lambda: designs.random({"k": (0, 1, 2)}, 5), "two finite numbers"),
        (lambda: designs.sobol(BOX, 0), "'runs' is 0"),
        (lambda: designs.sobol(BOX, 8, integer=["N"]), "Did you mean 'n'"),
    ],
)
def test_mistakes_are_explained(mistake, words):
    with pytest.raises(LoopwrightError, match=words):
        mistake()
