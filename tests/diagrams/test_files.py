import json
import re

import numpy as np
import pytest
from diagrams.parts import chain, driven, first, problems

import loopwright as lw
from loopwright import blocks

TEXT = """\
{
  "format": "loopwright/1",
  "name": "Füllstand",
  "parameters": {"k": 3},
  "blocks": {
    "r": {"type": "Step", "at": 0.0, "sample_time": "1/60"},
    "amp": {
      "type": "Subsystem",
      "blocks": {
        "u": {"type": "Inport"},
        "gain": {"type": "Gain", "k": "$k"},
        "y": {"type": "Outport"}
      },
      "wires": [
        ["u.y", "gain.u"],
        ["gain.y", "y.u"]
      ]
    },
    "it": {"type": "Saturation", "lower": "-inf", "upper": [2.5, "inf"]}
  },
  "wires": [
    ["r.y", "amp.u"],
    ["amp.y", "it.u"]
  ],
  "simulation": {"stop": 10.0}
}
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "diagram.json"


def holding(path, **entries):
    path.write_text(json.dumps({"format": "loopwright/1", "blocks": {}} | entries))
    return path


def test_the_text_of_a_file(path):
    diagram = lw.Diagram("Füllstand", {"k": 3}, {"stop": 10})
    r = diagram.add("r", blocks.Step(at=0, sample_time=1 / 60))
    amp = diagram.add("amp", chain(gain=blocks.Gain(k="$k")))
    r >> amp >> diagram.add("it", blocks.Saturation(lower=-np.inf, upper=[2.5, np.inf]))
    diagram.save(path)
    assert path.read_text(encoding="utf-8") == TEXT


def test_loading_and_saving_changes_nothing(path):
    path.write_text(TEXT, encoding="utf-8-sig")
    diagram = lw.load(path)
    assert first(diagram).tolist() == [2.5, 3]
    diagram.save(path)
    assert path.read_text(encoding="utf-8") == TEXT


def test_every_bit_of_a_number_is_kept(path):
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(size=50) * 10.0 ** rng.integers(-300, 300, 50), [-0.0, 5e-324])
    driven(blocks.Gain(k=values)).save(path)
    assert lw.load(path)["it"].k.tobytes() == values.tobytes()


@pytest.mark.parametrize("name", ['"\\\n', "\ud800", "\0", "振り子"], ids=ascii)
def test_any_text_can_be_a_diagrams_name(name, path):
    lw.Diagram(name).save(path)
    assert lw.load(path).name == name


def test_settings_have_defaults(path):
    settings = lw.load(holding(path)).simulation
    assert (settings.solver, settings.rtol, settings.atol, settings.seed) == ("auto", 1e-6, 1e-9, 0)


def test_all_faults_of_a_file_are_reported_at_once(path):
    entries = {
        "a": {"type": "Gian"},
        "b": {"type": "Gain", "gain": 2},
        "c": {"type": "Gain", "k": "$k"},
        "d": {"type": "Subsystem", "blocks": {"e": {"type": "Step", "at": []}, "f": 3, "g": {"type": "Math"}}},
        "h": {"type": "Clock"},
    }
    holding(path, blocks=entries, wires=[["a", "b"], ["h.x", "c"]], simulation={"solver": "ode45"})
    starts = [
        "simulation: 'solver' is 'ode45'",
        "'a': there is no block type 'Gian'. Did you mean 'Gain'?",
        "'b': Gain: there is no parameter 'gain'",
        "'d': 'f': a block is an object",
        "'d': 'g': Math: the parameter 'function' is missing",
        "'h' has no output 'x'",
        "'c': there is no parameter 'k'",
    ]
    found = problems(lambda: lw.load(path))
    assert [problem[: len(start)] for problem, start in zip(found, starts, strict=True)] == starts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1, column 1"),
        (b'{\n"format": "loopwright/1"\n"blocks": {}}', "line 3, column 1"),
        (b'{\n"name": "\xe9"}', "line 2: this is not UTF-8"),
        (b"[]", "not a diagram"),
        (b'{"format": "loopwright/2"}', "this release reads 'loopwright/1'"),
        (b'{"format": "loopwright/1", "blocks": {}, "wire": []}', "Did you mean 'wires'"),
        (b'{"format": "loopwright/1", "blocks": {}, "wires": [["a"]]}', "'wires.0.1' is missing"),
        (b'{"blocks": {"a": {}, "a": {}}}', "the key 'a' appears twice"),
        (b'{"parameters": {"k": Infinity}}', "Infinity is not a JSON number"),
    ],
)
def test_a_malformed_file_is_refused(content, message, path):
    path.write_bytes(content)
    with pytest.raises(lw.LoopwrightError, match=re.escape(message)):
        lw.load(path)


@pytest.mark.parametrize("use", [lw.load, lw.Diagram().save], ids=["load", "save"])
@pytest.mark.parametrize("place", ["missing/file.json", ".", "a\0b", None], ids=repr)
def test_a_bad_path_is_refused(use, place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(lw.LoopwrightError, match=r"Cannot (read|write)|not the path of a file"):
        use(place)


@pytest.mark.parametrize(
    "diagram", [lw.Diagram(name=3), lw.Diagram(parameters={"a b": 1}), lw.Diagram(parameters={"a": {1}}), driven(abs)]
)
def test_what_could_not_be_loaded_is_not_saved(diagram, path):
    with pytest.raises(lw.DiagramError):
        diagram.save(path)
    assert not path.exists()


def test_a_users_block_is_saved_by_name_beside_ours(path, monkeypatch):
    monkeypatch.setattr(lw.registry, "_theirs", {})

    class Gain(blocks.Gain):
        def outputs(self, t, x, u):
            return {"y": -self.k * u.u}

    driven(chain(theirs=Gain(k=2), ours=blocks.Gain(k=3))).save(path)
    assert first(lw.load(path)) == -6
