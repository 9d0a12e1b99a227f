"""Whatever a file or an equation holds, the outcome is a result or a LoopwrightError, and no code is run."""

import copy
import json
import random
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from blocks.bench import wired
from blocks.test_every_block import CASES, HOLD_CODE, diagram_of
from sturdiness.trials import seeds

import loopwright as lw
from loopwright import blocks
from loopwright.blocks.expressions import FUNCTIONS
from loopwright.diagrams.linking import link
from loopwright.diagrams.storage import to_data

FILES = sorted((Path(__file__).parents[1] / "cases").glob("*.json"))
SAMPLES = [case.values for case in CASES if case.values[0] not in HOLD_CODE]
CODE = ["__import__('os').system('exit')", "().__class__.__bases__", "exec('1')", "(lambda: 1)()", "[x for x in u]"]
ODD_VALUES = [
    *(None, True, 0, -1, 1, 2, 3, 0.5, -0.0, 1e-320, 1e308, -1e308, 2**63, 10**400),
    *("", "u", "y", "t", "a.b", "a/b", "$k", "$list", "$text", "$", "inf", "nan", "1/0", "1/3", "\0", "\ud800", *CODE),
    *([], [[]], [0], [1, 2], [1, 2, 3], [[1, 2], [3, 4]], [[1], [2, 3]], [[[1]]], [None], ["u"], ["$k", 1], [{}]),
    *({}, {"y": 1}, {"y": [1, 2]}, {"y": "u"}, {"": None}, {"y": {"y": 1}}, {"type": "Gain"}, {"type": "os.system"}),
    *({"type": "Subsystem"}, {"type": "Function", "function": "os.system"}, {"type": "Gain", "k": "$k"}),
]


def tried(make, solver="rk4"):
    """Build a diagram, run it briefly unless it asks for very many hits, and look at the result."""
    with suppress(lw.LoopwrightError):
        diagram = make()
        to_data(diagram)
        if all(rate.period > 1e-5 for rate in link(diagram).rates):
            result = lw.simulate(diagram, stop=0.1, solver=solver, step=0.05)
            assert all(len(result[name]) == len(result.t) for name in result)


def solver_for(seed):
    return ["rk4", "auto", "stiff"][seed % 3]


# Files.


def diagram_data(rng):
    if rng.random() < 0.25:
        data = json.loads(rng.choice(FILES).read_text())["diagram"]
    else:
        data = to_data(diagram_of(*rng.choice(SAMPLES)))
    return data | {"parameters": {"k": 2, "list": [1, 2], "text": "u"} | data.get("parameters", {})}


def places(value):
    """Each container in a file's data, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutate(data, rng):
    everywhere, types = list(places(data)), lw.registry.block_types()
    (container, key), draw = rng.choice(everywhere), rng.random()
    odd = copy.deepcopy(rng.choice(ODD_VALUES))
    typed = [each for each, name in everywhere if name == "type" and str(each[name]) in types]
    if draw < 0.6 and typed:
        block = rng.choice([typed[0], rng.choice(typed)])
        block[rng.choice(list(types[block["type"]].parameter_names()))] = odd
    elif draw < 0.65 and typed:
        rng.choice(typed)["type"] = rng.choice([name for name in types if types[name].__module__.startswith("loopw")])
    elif draw < 0.75:
        del container[key]
    elif draw < 0.85:
        other, place = rng.choice(everywhere)
        container[key] = copy.deepcopy(other[place])
    else:
        container[key] = odd


def mutant_file(seed):
    rng = random.Random(seed)
    data = diagram_data(rng)
    for _ in range(rng.choice([1, 1, 2, 3])):
        mutate(data, rng)
    text = bytearray(json.dumps(data).encode())
    if rng.random() < 0.1:
        start = rng.randrange(len(text))
        text[start : start + rng.choice([0, 1, 5, len(text)])] = rng.randbytes(rng.randrange(3))
    return bytes(text)


@pytest.mark.parametrize("seed", seeds(150))
def test_damaged_file(seed, tmp_path):
    path = tmp_path / "mutant.json"
    path.write_bytes(mutant_file(seed))
    tried(lambda: lw.load(path), solver_for(seed))


# Equations.

ATOMS = ["t", "u", "x", "v", "v", "m", "0", "1", "2", "-1", "0.5", "7", "1e308", "1e999", "9" * 30, "inf", "[]", "True"]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "@", "<", ">=", "==", "!=", "and", "or", "&", "|"]
SCRAPS = [*"()[],:.'\"#\\\n\0^~=*µ²\ud800", "...", "None", "1j", "lambda", " in ", " if ", ":=", "{}", "f'{u}'", *CODE]


def expression(rng, depth):
    def part():
        return expression(rng, depth - rng.randint(1, 2))

    def index():
        return rng.choice([part(), part(), "0", "-1", "5", ":", "1:", "::-1", "3:1", "::0", "9" * 30])

    def call():
        name = rng.choice(sorted(FUNCTIONS))
        axis = f", axis={rng.choice([0, 1, -1, 5, 2**70])}" * (rng.random() < 0.1)
        return f"{name}({', '.join(part() for _ in range(FUNCTIONS[name][1]))}{axis})"

    forms = [
        call,
        call,
        call,
        lambda: f"({part()} {rng.choice(OPERATORS)} {part()})",
        lambda: f"({rng.choice(['-', '~', 'not '])}{part()})",
        lambda: f"({part()} if {part()} else {part()})",
        lambda: f"[{part()}, {part()}]",
        lambda: rng.choice([f"v[{index()}]", f"m[{index()}, {index()}]", f"({part()})[{index()}]"]),
    ]
    return rng.choice(forms)() if depth > 0 else rng.choice(ATOMS)


def mutant_equation(seed):
    rng = random.Random(seed)
    text = expression(rng, rng.randint(1, 3))
    if rng.random() < 0.2:
        start = rng.randrange(len(text))
        text = text[:start] + rng.choice(SCRAPS) + text[start + rng.randrange(2) :]
    return text


def with_equation(text, role="outputs"):
    uses = {
        "outputs": {"outputs": {"y": text}},
        "derivatives": {"derivatives": {"x": f"sum({text})"}},
        "events": {"events": [{"when": text, "set": {"x": "0"}}]},
    }
    states = {"x": 0.3, "v": [1, -2, 0.5], "m": np.eye(3) + 1}
    diagram = lw.Diagram()
    blocks.Sine() >> diagram.add("it", blocks.Equations(inputs=["u"], states=states, **uses[role]))
    return diagram


def role_for(seed):
    return ["outputs", "outputs", "derivatives", "events"][seed % 4]


@pytest.mark.parametrize("seed", seeds(100))
def test_random_equation(seed):
    tried(lambda: with_equation(mutant_equation(seed), role_for(seed)), solver_for(seed))


def test_signals_without_elements():
    tried(lambda: with_equation("[] + t", "events"))
    tried(lambda: wired(blocks.TransportDelay(longest=0.2, initial=[]), 1, 0.1))


@pytest.mark.parametrize(
    "text",
    [
        "open('witness', 'w')",
        "__import__('pathlib').Path('witness').touch()",
        "[open('witness', 'w') for _ in [1]]",
        "(lambda: open('witness', 'w'))()",
        "sin(u, out=open('witness', 'w'))",
        'f\'{open("witness", "w")}\'',
        "u.tofile('witness')",
    ],
)
def test_an_equation_runs_no_code(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(lw.DiagramError):
        lw.simulate(with_equation(text), stop=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "block",
    [
        {"type": "witness"},
        {"type": "witness.Block"},
        {"type": "witness:Block"},
        {"type": "Function", "function": "witness.function"},
        {"type": "PythonFunction", "function": {"type": "witness.function"}},
    ],
)
def test_a_file_imports_nothing(block, tmp_path, monkeypatch):
    (tmp_path / "witness.py").write_text("")
    (tmp_path / "file.json").write_text(json.dumps({"format": "loopwright/1", "blocks": {"it": block}}))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(lw.DiagramError):
        lw.load(tmp_path / "file.json")
    assert "witness" not in sys.modules
