from itertools import permutations

import pytest
from diagrams.parts import chain, driven, first
from numpy.testing import assert_array_equal

import loopwright as lw
from loopwright import blocks


class Twice(lw.Composite, abstract=True):
    """Two gains in a row."""

    k: float = 1.0

    def build(self):
        return chain(a=blocks.Gain(k=self.k), b=blocks.Gain(k=self.k))


def test_a_reference_means_the_nearest_parameter():
    inner = chain({"k": 2}, own=blocks.Gain(k="$k"), far=blocks.Gain(k="$m"))
    diagram = driven(chain({"k": 3}, inner=inner, own=blocks.Gain(k="$k")), k=5, m=7)
    assert first(diagram) == 2 * 7 * 3
    assert first(diagram, parameters={"k": 0, "m": 10, "it/inner/k": 1}) == 10 * 3


def test_a_reference_may_be_an_element_a_rate_or_a_count():
    diagram = lw.Diagram(parameters={"a": 4, "period": "1/4", "n": 2})
    source = diagram.add("source", blocks.Ramp(slope=[1, "$a"], sample_time="$period"))
    source >> diagram.add("split", blocks.Demux(outputs="$n"))
    assert_array_equal(lw.simulate(diagram, times=[0.2, 0.3, 0.6])["split.y2"], [0, 1, 2])


def test_a_block_takes_its_values_along():
    home = driven(chain(amp=blocks.Gain(k="$k")), k=3)
    assert home["it/amp"].k == 3
    assert first(driven(home["it"], k=100)) == 3


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, 2 * 3 * 5),
        ({"k": 7}, 7 * 3 * 5),
        ({"it/plain.k": 1}, 2 * 5),
        ({"it/linked.k": 1, "k": 7}, 3 * 5),
        ({"it/plain.k": 1, "k": 7}, 7 * 5),
        ({"it/text.a": 1, "constant1.value": 2}, 2 * 2 * 3),
        ({"it/text.parameters.a": "$k"}, 2 * 3 * 2),
    ],
)
def test_override_paths(overrides, expected):
    text = blocks.Equations(inputs=["u"], parameters={"a": 5}, outputs={"y": "a * u"})
    diagram = driven(chain(linked=blocks.Gain(k="$k"), plain=blocks.Gain(k=3), text=text), k=2)
    assert first(diagram, parameters=overrides) == expected
    assert first(diagram) == 30


def test_a_change_inside_a_subsystem_keeps_its_references():
    inside = chain({"m": "$k"}, a=blocks.Gain(k="$k"), b=blocks.Gain(k="$m"), c=blocks.Gain(), d=blocks.Gain())
    diagram = driven(inside.as_subsystem(sample_time="$k"), k=2)
    diagram.set("it/c.k", 5)
    diagram.replace("it/d", blocks.Gain(k=7))
    diagram.set("k", 3)
    assert (first(diagram), diagram["it"].sample_time) == (3 * 3 * 5 * 7, 3)


def test_a_change_inside_a_subsystem_keeps_its_initial_values():
    inside = chain(a=blocks.Integrator(), b=blocks.Integrator())
    diagram = driven(inside.as_subsystem(initial={"a": "$start", "b": 1}), start=2)
    diagram.set("it/b.initial", 5)
    diagram.set("start", 3)
    assert (first(diagram, "it/a"), first(diagram, "it/b")) == (3, 5)


@pytest.mark.parametrize("overrides", list(permutations([("k", 3), ("it/a.k", 5), ("it.sample_time", 1)])))
def test_the_order_of_overrides_does_not_matter(overrides):
    assert first(driven(Twice(k="$k"), k=2), parameters=dict(overrides)) == 15


def test_overrides_are_checked_together():
    diagram = driven(chain(limit=blocks.Saturation(lower=0, upper=1)))
    assert first(diagram, parameters={"it/limit.lower": 5, "it/limit.upper": 9}) == 5


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [({"it.initial": [3, 4]}, [3, 4]), ({"it.initial": {"b": 4}}, [1, 4]), ({"it.initial.a": 3}, [3, 2])],
)
def test_initial_sets_states_by_name_or_in_order(overrides, expected):
    diagram = driven(blocks.Equations(inputs=["u"], states={"a": 1, "b": 2}, derivatives={"a": "b", "b": "u"}))
    assert [first(diagram, f"it.{state}", parameters=overrides) for state in "ab"] == expected


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"gian": 1}, "no parameter 'gian'. Did you mean 'gain'"),
        ({"ti.k": 1}, "no block 'ti'"),
        ({"it/amp.kk": 1}, "'it': 'amp': Gain: there is no parameter 'kk'. Did you mean 'k'"),
        ({"it/amp.k.x": 1}, "'k' has no part 'x'"),
        ({"it/amp/x.k": 1}, "'amp': it is not a subsystem"),
        ({"it.parameters.typo": 1}, "no parameter 'typo'"),
        ({"gain": "high"}, "'it': 'amp': Gain: 'k' is 'high'"),
        ({"gain": float("nan")}, "expected finite numbers"),
        ({"gain": "$gain"}, "'gain' refers to another"),
        ({"it/amp.k": "$gaim"}, "no parameter 'gaim'. Did you mean 'gain'"),
        ([("gain", 1)], "Give a dict"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(lw.DiagramError, match=message):
        first(driven(chain(amp=blocks.Gain(k="$gain")), gain=2), parameters=overrides)
