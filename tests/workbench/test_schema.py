import json
from pathlib import Path

import pytest
from blocks.samples import SAMPLES
from jsonschema import Draft202012Validator

import loopwright as lw
from loopwright.blocks import registry
from loopwright.diagrams import storage
from loopwright.diagrams.schema import schema
from loopwright.library.examples import MODULES

CASES = sorted((Path(__file__).parents[1] / "cases").glob("*.json"))


@pytest.fixture(scope="module")
def validator():
    return Draft202012Validator(json.loads(json.dumps(schema(), allow_nan=False)))


def holding(block):
    return {"format": "loopwright/1", "blocks": {"it": block}}


def test_it_is_a_schema(validator):
    Draft202012Validator.check_schema(validator.schema)


def test_the_cases_are_valid_but_for_the_misspelt_one(validator):
    invalid = [case.stem for case in CASES if not validator.is_valid(json.loads(case.read_text())["diagram"])]
    assert invalid == ["unknown_key_is_refused"]


@pytest.mark.parametrize("name", MODULES)
def test_saved_examples_are_valid(validator, name):
    validator.validate(json.loads(storage.to_text(lw.example(name))))


def test_saved_blocks_are_valid(validator):
    for name, samples in SAMPLES.items():
        for sample in samples if "Function" not in name else ():
            validator.validate(holding(registry.lookup(name)(**sample.parameters).to_data()))


@pytest.mark.parametrize(
    "block",
    [
        {"type": "Gain", "k": "$k", "sample_time": "$period"},
        {"type": "TransferFunction", "den": [1, "$a"]},
        {"type": "Mux", "inputs": "$count"},
        {"type": "Equations", "parameters": {"a": "$a"}},
        {"type": "Learner", "approximator": {"type": "Linear", "inputs": "$n"}},
    ],
)
def test_references_are_allowed(validator, block):
    validator.validate(holding(block))


@pytest.mark.parametrize(
    "block",
    [
        {"type": "Gian"},
        {"k": 2},
        {"type": "Gain", "k": "two"},
        {"type": "StateSpace"},
        {"type": "PID", "anti_windup": "clamp"},
        {"type": "Subsystem", "blocks": {"inner": {"type": "Gain", "gain": 2}}},
        {"type": "Learner", "approximator": {"type": "Gain"}},
    ],
)
def test_slips_are_found(validator, block):
    assert not validator.is_valid(holding(block))


def test_an_editor_finds_descriptions_and_defaults(validator):
    kp = validator.schema["$defs"]["PID"]["properties"]["kp"]
    assert (kp["description"], kp["default"]) == ("The proportional gain.", 1)


def test_a_file_keeps_the_address_of_its_schema(validator, tmp_path):
    path = tmp_path / "d.json"
    path.write_text(json.dumps({"$schema": "./loopwright.schema.json"} | holding({"type": "Clock"})))
    lw.load(path).with_parameters({}).save(path)
    validator.validate(saved := json.loads(path.read_text()))
    assert saved["$schema"] == "./loopwright.schema.json"
