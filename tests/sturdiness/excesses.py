"""Things that go past a limit. Run as a script, it tries them all with little memory, and prints how each ended."""

import json
import os
import sys
from pathlib import Path

import numpy as np

import loopwright as lw
from loopwright import blocks
from loopwright.files import MAX_JSON_BYTES

MEMORY_CAP = 2**30
"""In bytes, on top of what the process has after its imports."""
EXCESSES = {}


def refused_with(words):
    def note(excess):
        EXCESSES[excess.__name__] = excess, words

    return note


def loaded(text):
    Path("file.json").write_text(text)
    return lw.load("file.json")


def holding(block, **entries):
    return loaded(json.dumps({"format": "loopwright/1", "blocks": {"it": block}} | entries))


def within(levels, block, **entries):
    for _ in range(levels):
        block = {"type": "Subsystem", "blocks": {"it": block}} | entries
    return block


def run(source, *rest, stop=1, **options):
    diagram = lw.Diagram()
    signal = diagram.add("source", source)
    for block in rest:
        signal = signal >> block
    lw.simulate(diagram, stop=stop, **options)


def equation(text, **parameters):
    return blocks.Equations(parameters=parameters, outputs={"y": text})


@refused_with("over the limit of")
def file_size():
    with open("large.json", "wb") as file:
        file.truncate(MAX_JSON_BYTES + 1)
    lw.load("large.json")


@refused_with("nested too deeply")
def brackets_in_a_file():
    loaded("[" * 1_000_000)


@refused_with("50 levels")
def subsystems_in_a_file():
    holding(within(200, {"type": "Clock"}))


@refused_with("50 levels")
def subsystems_in_python():
    block = blocks.Clock()
    for _ in range(51):
        block = blocks.Subsystem(blocks={"it": block})


@refused_with("references within lists are limited")
def references_that_multiply():
    block = within(30, {"type": "Constant", "value": "$a"}, parameters={"a": ["$a"] * 10})
    holding(block, parameters={"a": 1}).check()


@refused_with("references within lists are limited")
def references_to_a_large_array():
    diagram = lw.Diagram(parameters={"a": np.zeros(100_000)})
    diagram.add("it", blocks.Constant(value=["$a"] * 100_000))
    diagram.check()


@refused_with("10,000 characters")
def equation_length():
    equation("t + " * 1_000_000 + "t")


@refused_with("200 levels")
def equation_depth():
    equation("-" * 9000 + "t")


@refused_with("too many nested parentheses")
def brackets_in_an_equation():
    equation("(" * 4000 + "t" + ")" * 4000)


@refused_with("infinite value")
def tower_of_powers():
    run(equation("9 ** 9 ** 9 ** 9"))


@refused_with("50,000,000")
def array_from_an_equation():
    run(equation("outer(outer(v, v), outer(v, v))", v=np.ones(1000)))


@refused_with("50,000,000")
def array_from_a_shape():
    run(blocks.Inport(shape=[10**6, 10**6], default=0))


@refused_with("50,000,000")
def array_from_a_delay_line():
    run(blocks.Constant(value=np.ones(1000)), blocks.TappedDelay(taps=10**6, sample_time=1))


@refused_with("50,000,000")
def array_from_doubling():
    doubled = {f"a{i + 1}": f"concatenate([a{i}, a{i}])" for i in range(60)}
    run(blocks.Equations(outputs={"a0": "[t]"} | doubled))


@refused_with("50,000,000")
def many_large_arrays():
    outputs = {f"y{i}": f"outer(v, sin(v * t + {i}))" for i in range(100)}
    run(blocks.Equations(parameters={"v": np.ones(7000)}, outputs=outputs), record="source.*", times=[1])


@refused_with("10000")
def ports():
    blocks.Mux(inputs=10**9)


@refused_with("order is limited")
def order():
    blocks.TransferFunction(den=np.ones(10**6))


@refused_with("500 unknowns")
def algebraic_loop():
    diagram = lw.Diagram()
    gain = diagram.add("gain", blocks.Gain(k=0.5))
    np.ones(10_000) - gain >> gain
    diagram.check()


@refused_with("record=[...]")
def record_size():
    run(blocks.Clock(sample_time=1e-6), stop=1e6)


@refused_with("record=[...]")
def record_within_the_limit_but_not_the_memory():
    run(blocks.Clock(sample_time=1e-6), stop=200)


@refused_with("record=[...]")
def record_of_a_sweep():
    diagram = lw.Diagram()
    diagram.add("it", blocks.Sine())
    lw.sweep(diagram, {"it.omega": np.arange(100_000)}, times=np.arange(100_000))


@refused_with("too short")
def hits():
    run(blocks.Clock(sample_time=1e-15), times=[1])


@refused_with("pile up")
def events_that_pile_up():
    bounce = {"when": "h", "direction": "falling", "set": {"v": "-v / 2"}}
    run(blocks.Equations(states={"h": 1, "v": 0}, derivatives={"h": "v", "v": "-10"}, events=[bounce]), stop=10)


@refused_with("5,000,000")
def number_of_events():
    wrap = {"when": "x - 1", "direction": "rising", "set": {"x": "0"}}
    run(blocks.Equations(states={"x": np.zeros(1000)}, derivatives={"x": "1"}, events=[wrap]), stop=1e5, times=[1e5])


def outcome(excess):
    try:
        excess()
    except Exception as error:
        return [isinstance(error, lw.LoopwrightError), repr(error)]
    return [False, "It was accepted."]


def cap_memory():
    import resource

    size = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE") + MEMORY_CAP
    resource.setrlimit(resource.RLIMIT_AS, (size, size))


if __name__ == "__main__":
    cap_memory()
    json.dump({name: outcome(excess) for name, (excess, _) in EXCESSES.items()}, sys.stdout)
