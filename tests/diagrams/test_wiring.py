import copy
import pickle

import networkx as nx
import numpy as np
import pytest
from diagrams.parts import chain, driven, first, problems
from numpy.testing import assert_allclose, assert_array_equal

import loopwright as lw
from loopwright import blocks

A, B, MATRIX = np.array([1.0, -2, 4]), np.array([3.0, 5, -8]), np.array([[1.0, 2, 3], [4, 5, 6]])


def wires(diagram):
    return sorted(f"{start} {end}" for start, end in diagram.wires)


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: a + b - (2 - a) + (b - 1) + (3 + a),
        lambda a, b: a * b + a / b + 2 / a + a / 4,
        lambda a, b: -a + 2 * b + b * np.float64(3) + abs(a),
        lambda a, b: B * a + a * B + (A - b),
        lambda a, b: MATRIX @ a,
        lambda a, b: (MATRIX * a[1])[:, 1:] * MATRIX[:, :2],
        lambda a, b: a[::-1] + b[[2, 0, 0]] + a[-1],
        lambda a, b: sum([a, b, a]),
    ],
)
def test_operators_mean_what_they_do_in_numpy(formula):
    diagram = lw.Diagram()
    signal = formula(diagram.add("a", blocks.Constant(value=A)), diagram.add("b", blocks.Constant(value=B)))
    assert_allclose(first(diagram, signal), formula(A, B), rtol=1e-14, strict=True)


def test_a_loop_reads_like_its_drawing():
    loop = lw.Diagram("cruise")
    r, pid = loop.add("r", blocks.Step(at=0)), loop.add("pid", blocks.PID(kp=2))
    plant = loop.add("plant", blocks.Integrator())
    r - plant >> pid >> plant
    assert wires(loop) == ["pid.y plant.u", "plant.y sum1.u2", "r.y sum1.u1", "sum1.y pid.u"]
    result = lw.simulate(loop, stop=2)
    assert_allclose(result[plant], 1 - np.exp(-2 * result.t), atol=1e-5)


@pytest.mark.parametrize("group", [tuple, list])
def test_several_signals_fill_inputs_in_order_and_branch(group):
    diagram = lw.Diagram()
    a = diagram.add("a", blocks.Constant(value=5))
    twice, thrice = a >> group([blocks.Gain(k=2), blocks.Gain(k=3)])
    group([thrice, 7, twice]) >> diagram.add("it", blocks.Mux(inputs=3))
    assert_array_equal(first(diagram), [15, 7, 10])


def test_blocks_and_functions_join_a_chain_under_free_names():
    diagram = lw.Diagram()
    end = blocks.Constant(value=9) >> diagram.add("gain1", blocks.Gain()) >> blocks.Gain(k=4) >> np.sqrt
    assert first(diagram, end >> (lambda u: u + 1)) == 7
    assert {"constant1", "gain1", "gain2"} <= set(diagram)


def test_ports_are_attributes_or_keys():
    diagram = lw.Diagram()
    split = [3, 4] >> diagram.add("split", blocks.Demux())
    it = diagram.add("it", blocks.Sum(signs="+-"))
    split.y2 >> it["u1"]
    diagram.connect("split.y1", "it.u2")
    assert first(diagram) == 1
    assert not hasattr(split, "y3")


def test_the_graph_is_the_only_store():
    diagram = driven(blocks.Gain(k=2))
    assert isinstance(diagram.graph, nx.MultiDiGraph)
    assert first(diagram) == 2
    diagram.graph.remove_node("constant1")
    diagram.graph.add_node("five", block=blocks.Constant(value=5))
    diagram.graph.add_edge("five", "it", output="y", input="u")
    assert first(diagram) == 10


def test_disconnect_and_remove():
    diagram = lw.Diagram()
    a = diagram.add("a", blocks.Clock())
    it = (a, a) >> diagram.add("it", blocks.Sum())
    diagram.disconnect(it.u1)
    assert wires(diagram) == ["a.y it.u2"]
    diagram.remove(a)
    assert (list(diagram), diagram.wires, diagram[it]) == (["it"], [], blocks.Sum())


@pytest.mark.parametrize("copied", [lw.Diagram.copy, copy.deepcopy, lambda d: pickle.loads(pickle.dumps(d))])
def test_a_copy_is_independent(copied):
    diagram = driven(chain(amp=blocks.Gain(k="$k")), k=2)
    twin = copied(diagram)
    twin.set("k", 3)
    twin.replace("constant1", blocks.Constant(value=10))
    assert (first(diagram), first(twin)) == (2, 30)


def test_replace_keeps_the_wires():
    diagram = driven(chain(amp=blocks.Gain(k=2)), -3)
    assert first(diagram.replace("it/amp", blocks.Abs())) == 3
    assert first(diagram.replace("it", blocks.Gain(k=5))) == -15
    assert first(diagram.replace("it", chain(amp=blocks.Sign()))) == -1


def test_replace_names_every_missing_port_and_changes_nothing():
    diagram = chain(it=blocks.Gain())
    assert [problem.split(",")[0] for problem in problems(lambda: diagram.replace("it", blocks.Equations()))] == [
        "The new 'it' has no input 'u'",
        "The new 'it' has no output 'y'",
    ]
    assert diagram["it"] == blocks.Gain()


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda d: d.add("split", blocks.Gain()), "already a block 'split'"),
        (lambda d: d.add("a.b", blocks.Gain()), "cannot be a name"),
        (lambda d: d.add("new", blocks.Gain), r"must be a block such as blocks.Gain\(k=2\)"),
        (lambda d: d.connect("splat", "total.u1"), "Did you mean 'split'"),
        (lambda d: d.connect("split", "total.u1"), "Name one: split.y1, split.y2"),
        (lambda d: d.connect("total.u1", "split"), "'total' has no output 'u1'"),
        (lambda d: d.handle("split").y3, "'split' has no port 'y3'"),
        (lambda d: (1, 2, 3) >> d.handle("total"), "too few for 3 signals"),
        (lambda d: d.handle("total") >> chain().handle("y"), "not in one diagram"),
        (lambda d: d.handle("total")[np.array([False, True])], "not a mask"),
        (lambda d: d.handle("total") * [1, [2]], "rows of equal length"),
        (lambda d: d["total/inner"], "'total': it is not a subsystem"),
        (lambda d: d.replace("total/inner", blocks.Gain()), "'total': it is not a subsystem"),
        (lambda d: setattr(d["total"], "signs", "+-"), r"Use block.replace\(signs="),
        (lambda d: setattr(d, "simulation", 10), "Give a dict"),
    ],
)
def test_slips(slip, message):
    diagram = lw.Diagram()
    diagram.add("split", blocks.Demux())
    diagram.add("total", blocks.Sum())
    with pytest.raises(lw.DiagramError, match=message):
        slip(diagram)
