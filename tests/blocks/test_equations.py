"""Blocks whose equations are text or a plain function."""

import math

import pytest
from blocks.bench import response, value, wired
from numpy.testing import assert_allclose

import loopwright as lw
from loopwright import blocks

NAMES = {"a": 2, "v": [3, -4], "m": [[2, 0], [1, 4]], "lambda": 5, "µ": 7}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a ** 2 + 7 // a + -7 % 3 + 1 / a", 1.5),
        ("1 < a < 3 and not a == 3", 1),
        ("(a > 1) + (a > 0)", 2),
        ("10 if a > 3 else 20", 20),
        ("norm(v) + sum(m, axis=0)", [8, 9]),
        ("solve(m, m @ v)[::-1]", [-4, 3]),
        ("m[a - 1, 0] + v[-1]", -3),
        ("concatenate([a, v])", [2, 3, -4]),
        ("where(v > 0, sqrt(v), cos(pi))", [3**0.5, -1]),
        ("round(2.5) + atan2(0, 1)", 2),
        ("lambda * µ", 35),
        ("a  # the first term\n + 1  # and the second", 3),
        ("1.5e308 / 1e308", 1.5),
        ([1, "a"], [1, 2]),
    ],
)
def test_text_means_what_it_does_in_numpy(text, expected):
    assert_allclose(value(blocks.Equations(parameters=NAMES, outputs={"y": text})), expected, rtol=1e-14)


def test_outputs_may_use_each_other():
    tank = blocks.Equations(states={"h": 4}, derivatives={"h": "-y"}, outputs={"y": "2 * root", "root": "sqrt(h)"})
    assert_allclose(response([0, 0.5, 1], tank), [4, 3, 2])


def test_updates_and_bounds():
    counter = blocks.Equations(states={"y": 1}, updates={"y": "2 * y"}, upper={"y": 5}, sample_time=1)
    assert_allclose(response(range(5), counter), [1, 2, 4, 5, 5])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"outputs": {"y": "t ^ 2"}}, r"Write a power as \*\*"),
        ({"outputs": {"y": "np.sin(t)"}}, r"write sin\(x\)"),
        ({"outputs": {"y": "sine(t)"}}, "no function 'sine'. Did you mean 'sin'"),
        ({"outputs": {"y": "max(t, 1)"}}, r"write maximum\(a, b\)"),
        ({"outputs": {"y": "t +"}}, "invalid syntax at the end"),
        ({"states": {"level": 1}, "outputs": {"y": "levle"}}, r"unknown name 'levle'. Did you mean 'level'\?$"),
        ({"outputs": {"a": "b", "b": "a"}}, "defined by each other"),
        ({"derivatives": {"x": "1"}}, "'x' is not a state"),
        ({"states": {"x": 1}, "parameters": {"x": 1}}, "'x' has two meanings"),
        ({"parameters": {"k": 1}, "outputs": {"k": "2", "y": "k"}}, "the output 'k' has the name of"),
        ({"outputs": {"y": "[1, 2] + [1, 2, 3]"}}, r"In the equation '\[1, 2\] \+ \[1, 2, 3\]' for 'y'"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(lw.DiagramError, match=message):
        wired(blocks.Equations(**parameters)).check()


def test_a_functions_arguments_are_its_inputs_and_the_time():
    block = blocks.Function(function=lambda t, a, b, scale=10: scale * (a - b) + t)
    assert_allclose(response([0, 1], block, 5, 3), [20, 21])


def test_a_python_function_runs_what_cannot_be_traced():
    block = blocks.PythonFunction(function=lambda u: [math.gamma(u), 1 if u > 4 else 0], shape=(2,))
    assert_allclose(response([0, 1, 2], block, blocks.Ramp(before=3)), [[2, 0], [6, 0], [24, 1]])
