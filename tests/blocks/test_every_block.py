"""What must hold of every block that Loopwright ships. `samples.py` has the parameters that some of them need."""

from math import prod

import numpy as np
import pytest
from blocks.samples import SAMPLES, Sample
from numpy.testing import assert_allclose, assert_array_equal

import loopwright as lw
from loopwright import blocks
from loopwright.blocks.boundary import Boundary

OURS = {name: kind for name, kind in lw.registry.block_types().items() if kind.__module__.startswith("loopwright.")}
HOLD_CODE = (blocks.Function, blocks.PythonFunction)
RUN = {"stop": 0.3, "solver": "rk4", "step": 0.05, "seed": 3}
CASES = [
    pytest.param(kind, sample, id=f"{name}-{number}")
    for name, kind in OURS.items()
    for number, sample in enumerate(SAMPLES.get(name, [None]))
]


def nudged(kind):
    """A sample in which each number differs from its default, as far as the block allows."""
    required = [name for name, field in kind.model_fields.items() if field.is_required()]
    assert not required, f"{kind.__name__} needs a row in samples.py, for {required}"
    block = kind()
    for name, field in kind.parameter_names().items():
        default = getattr(block, field)
        if isinstance(default, float | np.ndarray):
            try:
                block = block.replace(**{name: 0.9 * default + 0.01})
            except lw.DiagramError:
                continue
    return Sample(block.given())


def source(name, port, sample, number):
    given = sample.inputs.get(name, port.shape or ())
    if isinstance(given, lw.Block):
        return given
    shape = tuple(sample.sizes.get(size, 3) if isinstance(size, str) else size for size in given)
    omega = 3 + number + np.linspace(0, 5, prod(shape)).reshape(shape)
    if port.dtype is float:
        return blocks.Sine(omega=omega, amplitude=0.3, bias=0.5)
    return blocks.Equations(parameters={"omega": omega}, outputs={"y": "sin(5 * omega * t + 1) > 0"})


def around(block, sample):
    """The block with its inputs driven. One that belongs inside a subsystem is put in one."""
    if isinstance(block, Boundary | blocks.Enable | blocks.Trigger):
        inside = lw.Diagram()
        part = inside.add("part", block)
        if isinstance(block, blocks.Outport):
            inside.add("u", blocks.Inport()) >> part
        else:
            part >> inside.add("y", blocks.Outport())
        block = inside.as_subsystem()
    diagram = lw.Diagram("sample")
    it = diagram.add("it", block)
    for number, (name, port) in enumerate(block.input_ports().items()):
        if name in sample.inputs or not (port.optional or port.default is not None):
            diagram.add(f"to_{name}", source(name, port, sample, number)) >> it[name]
    return diagram


def diagram_of(kind, sample):
    sample = sample or nudged(kind)
    block = kind(**sample.parameters)
    try:
        around(block, sample).check()
    except lw.DiagramError as error:
        if "sample_time" not in str(error):
            raise
        block = block.replace(sample_time=0.05)
    return around(block, sample)


def test_every_sample_belongs_to_a_block():
    assert SAMPLES.keys() <= OURS.keys()


@pytest.mark.parametrize("kind", OURS.values(), ids=OURS)
def test_is_documented(kind):
    assert kind.__doc__
    assert [name for name, field in kind.model_fields.items() if not field.description] == []


@pytest.mark.parametrize("kind", [kind for kind in OURS.values() if kind.__module__.startswith("loopwright.blocks.")])
def test_standard_block_is_exported(kind):
    assert kind.__name__ in blocks.__all__


@pytest.mark.parametrize(("kind", "sample"), CASES)
def test_survives_a_file(kind, sample, tmp_path):
    diagram = diagram_of(kind, sample)
    if kind in HOLD_CODE:
        with pytest.raises(lw.DiagramError, match="a file cannot hold"):
            diagram.save(tmp_path / "first.json")
        return
    if not diagram["it"].given():
        diagram.set("it.sample_time", "1/30")
    diagram.save(tmp_path / "first.json")
    loaded = lw.load(tmp_path / "first.json")
    loaded.save(tmp_path / "second.json")
    assert loaded.blocks == diagram.blocks
    assert (tmp_path / "second.json").read_text() == (tmp_path / "first.json").read_text()


@pytest.mark.parametrize(("kind", "sample"), CASES)
def test_compiled_runs_repeat_and_equal_the_evaluator(kind, sample):
    diagram = diagram_of(kind, sample)
    first, second = (lw.simulate(diagram, **RUN) for _ in range(2))
    evaluated = lw.simulate(diagram, engine="numpy", **RUN)
    assert first.signals
    for name in first.signals:
        assert_array_equal(second[name], first[name], err_msg=name)
        assert_allclose(evaluated[name], first[name], rtol=1e-9, atol=1e-12, equal_nan=False, err_msg=name)
