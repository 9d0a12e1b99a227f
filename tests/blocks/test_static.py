"""Blocks without memory, the running measures, and gradients."""

import typing

import numpy as np
import pytest
from blocks.bench import response, value, wired
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RegularGridInterpolator

import loopwright as lw
from loopwright import blocks
from loopwright.blocks.nonlinear import FunctionName

U = [-2, -0.25, 0, 0.25, 0.75, 2]
P, Q = [0, 0, 2, -1], [0, 3, 0, 1]
TABLE = {"points": [-1, 0, 1], "values": [2, 0, 4]}
MATRIX = np.arange(12.0).reshape(3, 4)
VALUES = [
    (blocks.Saturation(lower=-1, upper=0.5), [U], [-1, -0.25, 0, 0.25, 0.5, 0.5]),
    (blocks.Saturation(upper=[1, 3]), [2], [1, 2]),
    (blocks.DeadZone(lower=-1, upper=0.5), [U], [-1, 0, 0, 0, 0.25, 1.5]),
    (blocks.Quantizer(interval=0.5), [U], [-2, -0.5, 0, 0.5, 1, 2]),
    (blocks.Sign(), [U], [-1, -1, 0, 1, 1, 1]),
    (blocks.Abs(), [U], [2, 0.25, 0, 0.25, 0.75, 2]),
    (blocks.MinMax(inputs=1), [U], -2),
    (blocks.MinMax(function="max", inputs=3), [P, Q, 0.5], [0.5, 3, 2, 1]),
    (blocks.Switch(threshold=0.25), [1, U, -1], [-1, -1, -1, -1, 1, 1]),
    (blocks.Switch(op="!="), [Q, P, 9], [9, 9, 0, 1]),
    (blocks.Compare(op="<"), [P, Q], [0, 1, 0, 1]),
    (blocks.Compare(op="=="), [P, Q], [1, 0, 0, 0]),
    (blocks.Compare(op=">=", to=0), [P], [1, 1, 1, 0]),
    (blocks.Compare(op="<=", to=0), [P], [1, 1, 0, 1]),
    (blocks.Logic(op="and"), [P, Q], [0, 0, 0, 1]),
    (blocks.Logic(op="or"), [P, Q], [0, 1, 1, 1]),
    (blocks.Logic(op="nand"), [P, Q], [1, 1, 1, 0]),
    (blocks.Logic(op="nor"), [P, Q], [1, 0, 0, 0]),
    (blocks.Logic(op="xor", inputs=3), [P, Q, 1], [1, 0, 0, 1]),
    (blocks.Logic(op="not"), [P], [1, 1, 0, 0]),
    (blocks.Logic(op="or", inputs=1), [P], 1),
    (blocks.Lookup1D(**TABLE), [U], [4, 0.5, 0, 1, 3, 8]),
    (blocks.Lookup1D(**TABLE, extrapolate=False), [U], [2, 0.5, 0, 1, 3, 4]),
    (blocks.Lookup1D(**TABLE, interpolation="hold"), [U], [2, 2, 0, 0, 0, 4]),
    (blocks.Sum(signs="-+-"), [P, Q, 1], [-1, 2, -3, 1]),
    (blocks.Product(ops="*/"), [P, 4], [0, 0, 0.5, -0.25]),
    (blocks.Gain(k=[1, 2, 3, 4]), [Q], [0, 6, 0, 4]),
    (blocks.Gain(k=MATRIX), [Q], [6, 22, 38]),
    (blocks.Gain(k=[[0, 1], [2, 0]]), [[[1, 2], [3, 4]]], [[3, 4], [2, 4]]),
    (blocks.Dot(), [P, Q], -1),
    (blocks.Mux(inputs=3), [7, [1, 2], np.eye(2)], [7, 1, 2, 1, 0, 0, 1]),
]


@pytest.mark.parametrize(("block", "inputs", "expected"), VALUES, ids=[type(case[0]).__name__ for case in VALUES])
def test_value(block, inputs, expected):
    assert_array_equal(value(block, *inputs), np.array(expected, dtype=float), strict=True)


@pytest.mark.parametrize("name", typing.get_args(FunctionName))
def test_math(name):
    points = [1.2, 1.7] if name == "arccosh" else [0.2, 0.7]
    assert_allclose(value(blocks.Math(function=name), points), getattr(np, name)(points), rtol=1e-14)


def test_two_dimensional_lookup_agrees_with_scipy():
    rng = np.random.default_rng(0)
    rows, columns, values, at = [0, 1, 3], [-1, 0, 0.5, 2], rng.normal(size=(3, 4)), rng.uniform(-2, 4, (60, 2))
    table = blocks.Lookup2D(rows=rows, columns=columns, values=values)
    expected = RegularGridInterpolator((rows, columns), values, bounds_error=False, fill_value=None)
    assert_allclose(value(table, *at.T), expected(at))
    assert_allclose(value(table.replace(extrapolate=False), *at.T), expected(np.clip(at, [0, -1], [3, 2])))


@pytest.mark.parametrize(
    ("block", "area"),
    [(blocks.Lookup1D(**TABLE, extrapolate=False), 13), (blocks.Quantizer(interval=0.4), 2.48), (blocks.DeadZone(), 2)],
)
def test_corners_are_located(block, area):
    diagram = wired(block, blocks.Equations(states={"y": -2}, derivatives={"y": 1}))
    diagram.handle("it") >> diagram.add("area", blocks.Integrator())
    assert lw.simulate(diagram, stop=5).final["area.y"] == pytest.approx(area)


@pytest.mark.parametrize("key", np.s_[1, -1, [2, 0], 1:, :-1, ::-2, (0, 1), np.s_[:, 2], np.s_[1:, ::2], np.int64(2)])
def test_square_brackets_mean_what_they_do_in_numpy(key):
    diagram = wired(blocks.Constant(value=MATRIX))
    chosen = diagram.handle("it")[key]
    assert_array_equal(lw.simulate(diagram, stop=1).final[f"{chosen}.y"], MATRIX[key], strict=True)


def test_demux():
    assert_array_equal(value(blocks.Demux(outputs=[3, 1, 2]), U, port="y2"), 0.25, strict=True)
    assert_array_equal(value(blocks.Demux(outputs=2), U, port="y2"), U[3:], strict=True)


@pytest.mark.parametrize(("kind", "expected"), [(blocks.IAE, 12), (blocks.ISE, 5 * np.pi), (blocks.ITAE, 12 * np.pi)])
def test_measures(kind, expected):
    assert_allclose(response([2 * np.pi], kind(), blocks.Sine(amplitude=[1, -2])), [expected], rtol=1e-8)


def test_stop_ends_the_run_at_the_crossing():
    result = lw.simulate(wired(blocks.Stop(), blocks.Sine(bias=[-2, -0.5])), stop=5)
    assert result.t[-1] == pytest.approx(np.pi / 6)


def test_gradient_follows_wires_and_stops_where_told():
    diagram = lw.Diagram()
    x = diagram.add("x", blocks.Constant(value=[0.5, 2]))
    signal = (x >> blocks.Math(function="sin")) * (x >> blocks.StopGradient())
    (signal, x) >> diagram.add("plain", blocks.Gradient())
    (signal, x, 3 * x) >> diagram.add("weighted", blocks.Gradient())
    final, at = lw.simulate(diagram, stop=1).final, np.array([0.5, 2])
    assert_allclose(final["plain.y"], at * np.cos(at))
    assert_allclose(final["weighted.y"], 3 * at**2 * np.cos(at))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: value(blocks.Saturation(upper=[1, 2]), [[1], [2]]), "do not match"),
        (lambda: value(blocks.Select(index=6), U), r"nothing at \[6\]"),
        (lambda: value(blocks.Select(index="4:2"), U), r"nothing at \[4:2\]"),
        (lambda: blocks.Select(index="len(u)"), "index"),
        (lambda: value(blocks.Demux(outputs=4), U), "6 elements do not make 4"),
        (lambda: blocks.Lookup1D(points=[0, 0], values=[1, 2]), "must rise"),
        (lambda: blocks.Lookup2D(rows=[0, 1], columns=[0, 1, 2], values=np.eye(2)), r"grid has shape \(2, 3\)"),
        (lambda: blocks.Math(function="load"), "tanh"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(lw.DiagramError, match=message):
        make()
