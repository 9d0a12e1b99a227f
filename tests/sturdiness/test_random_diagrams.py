"""What must hold of any diagram. For a longer search: LOOPWRIGHT_TRIALS=1000 pytest tests/sturdiness"""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sturdiness.random_diagrams import build, nested, random_parts, shrunk
from sturdiness.trials import seeds

import loopwright as lw
from loopwright.blocks.parameters import numbers
from loopwright.diagrams.storage import from_data, to_text

TIMES = np.arange(21) / 20
FIXED = [{"solver": "rk4", "step": 0.05}, {"solver": "euler", "step": 0.025}]
ADAPTIVE = [{"solver": solver, "rtol": 1e-9, "atol": 1e-11} for solver in ("auto", "rk45", "dop853", "stiff")]
WITHIN_TOLERANCE = 1e-5
"""For adaptive runs whose steps may differ. Errors add up over steps, and grow round loops."""


def signals(result, parts, paths=None):
    return {name: result[f"{paths[name] if paths else name}.y"] for name in parts}


def run(diagram, options, **more):
    return lw.simulate(diagram, **({"stop": 1, "times": TIMES, "seed": 5} | options | more))


def assert_same(found, expected, tolerance=0.0):
    for name, values in found.items():
        assert_allclose(values, expected[name], rtol=tolerance, atol=tolerance, equal_nan=False, err_msg=name)


def compiled_equals_the_evaluator(parts, options, rng):
    tolerance = 1e-10 if "step" in options else WITHIN_TOLERANCE
    brief = {} if "step" in options else {"stop": 0.3, "times": TIMES[:7]}
    native, evaluated = (run(build(parts), options | brief, engine=engine) for engine in ("native", "numpy"))
    assert_same(signals(native, parts), signals(evaluated, parts), tolerance)


def flat_equals_nested(parts, options, rng):
    diagram, paths = nested(parts, rng)
    tolerance = 1e-12 if "step" in options else WITHIN_TOLERANCE
    assert_same(signals(run(diagram, options), parts, paths), signals(run(build(parts), options), parts), tolerance)


def saved_equals_loaded(parts, options, rng):
    diagram, paths = nested(parts, rng)
    loaded = from_data(json.loads(to_text(diagram)))
    assert to_text(loaded) == to_text(diagram)
    assert_same(signals(run(loaded, options), parts, paths), signals(run(diagram, options), parts, paths))


def resumed_equals_uninterrupted(parts, options, rng):
    diagram, cut = build(parts), rng.integers(1, 20)
    first = run(diagram, options, stop=TIMES[cut], times=TIMES[: cut + 1])
    second = run(diagram, options, times=TIMES[cut + 1 :], resume=first.snapshot)
    joined = {name: np.concatenate([first[f"{name}.y"], second[f"{name}.y"]]) for name in parts}
    assert_same(joined, signals(run(diagram, options), parts), 0 if "step" in options else WITHIN_TOLERANCE)


def in_a_sweep_equals_alone(parts, options, rng):
    diagram, count = build(parts), 5
    values = {f"{name}.{path}": value for name, part in parts.items() for path, value in numbers(part.block).items()}
    rows = {
        path.replace(".blocks.", "/"): [value * rng.uniform(0.9, 1) for _ in range(count)]
        for path, value in values.items()
        if rng.random() < 0.3 and not path.endswith(("lower", "upper"))
    }
    runs = lw.sweep(diagram, rows | {"seed": range(count)}, stop=1, times=TIMES, **options)
    for row in range(count):
        alone = run(diagram, options, parameters={path: each[row] for path, each in rows.items()}, seed=row)
        assert_same({name: each[row] for name, each in signals(runs, parts).items()}, signals(alone, parts), 1e-12)


def order_of_declaration_changes_nothing(parts, options, rng):
    assert_same(signals(run(build(parts, rng), options), parts), signals(run(build(parts), options), parts))


def what_is_recorded_changes_nothing(parts, options, rng):
    diagram, last = build(parts), list(parts)[-1]
    everything = run(diagram, options)
    little = run(diagram, options, times=TIMES[3::4], record=f"{last}.y")
    assert_same(signals(little, [last]), {last: everything[f"{last}.y"][3::4]})
    for other in (little, run(diagram, options, times=None)):
        assert_same(other.states, everything.states)
        assert other.events == everything.events


def adaptive_solvers_agree(parts, options, rng):
    one, other = (run(build(parts), ADAPTIVE[choice]) for choice in rng.permutation(len(ADAPTIVE))[:2])
    assert_same(signals(one, parts), signals(other, parts), WITHIN_TOLERANCE)


PROPERTIES = [
    compiled_equals_the_evaluator,
    flat_equals_nested,
    saved_equals_loaded,
    resumed_equals_uninterrupted,
    in_a_sweep_equals_alone,
    order_of_declaration_changes_nothing,
    what_is_recorded_changes_nothing,
    adaptive_solvers_agree,
]


def options_for(seed):
    return FIXED[seed // 2 % 2] if seed % 2 else ADAPTIVE[seed // 2 % 4]


def fault(holds, parts, seed):
    try:
        holds(parts, options_for(seed), np.random.default_rng(seed))
    except (AssertionError, lw.LoopwrightError) as error:
        return error
    return None


@pytest.mark.parametrize("holds", PROPERTIES)
@pytest.mark.parametrize("seed", seeds(4))
def test_property(holds, seed):
    parts = random_parts(seed)
    if error := fault(holds, parts, seed):
        small = shrunk(parts, lambda fewer: type(fault(holds, fewer, seed)) is type(error))
        pytest.fail(f"{fault(holds, small, seed)}\nwith {options_for(seed)} in\n{to_text(build(small))}")
