"""Finding every signal's shape, along wires and round loops, by tracing blocks until nothing changes."""

from collections import Counter, defaultdict, deque

from loopwright.blocks.behaviour import Behaviour
from loopwright.blocks.block import Block
from loopwright.blocks.boundary import Inport
from loopwright.blocks.likeness import Traces
from loopwright.blocks.ports import Input
from loopwright.compiler.indexing import Shape
from loopwright.diagrams.diagram import End
from loopwright.diagrams.flattening import GATE, Flat

_MOST_RETRACES = 30


def infer(flat: Flat) -> dict[str, Behaviour]:
    """Every block's behaviour. Problems are added to `flat`."""
    inference = _Inference(flat)
    inference.settle()
    flat.problems += inference.problems()
    return inference.behaviours


def passed_input(behaviour: Behaviour, output: str) -> str | None:
    """The input that an output merely repeats, if any."""
    return next((name for name, node in behaviour.inputs.items() if node is behaviour.outputs.get(output)), None)


def origin(flat: Flat, behaviours: dict[str, Behaviour], end: End) -> list[End]:
    """An output, and the outputs before it whose value it merely repeats."""
    chain = [end]
    while end.block in behaviours and (name := passed_input(behaviours[end.block], end.port)):
        sources = flat.drivers.get(End(end.block, name), [])
        if len(sources) != 1 or (end := sources[0]) in chain or len(chain) > 200:
            break
        chain.append(end)
    return chain


class _Inference:
    def __init__(self, flat: Flat) -> None:
        self.flat = flat
        self.behaviours: dict[str, Behaviour] = {}
        self.traces = Traces()
        self.growing: set[str] = set()
        self.shapes: dict[End, Shape] = {}
        self.wanted: defaultdict[str, dict[str, Shape]] = defaultdict(dict)
        self.sources: defaultdict[str, dict[str, list[End]]] = defaultdict(dict)
        self.readers: defaultdict[End, list[str]] = defaultdict(list)
        for end, sources in flat.drivers.items():
            if end.port != GATE:
                self.sources[end.block][end.port] = sources
                for source in sources:
                    self.readers[source].append(end.block)

    def settle(self) -> None:
        visits: Counter[str] = Counter()
        pending = list(self.flat.parts)
        while pending:
            queue, queued = deque(pending), set(pending)
            while queue:
                queued.remove(path := queue.popleft())
                visits[path] += 1
                if visits[path] > _MOST_RETRACES + 2 * len(self.sources[path]):
                    self.growing.add(path)
                    continue
                stale = [
                    reader
                    for reader in dict.fromkeys(self.trace(path))
                    if reader not in queued and reader in self.flat.parts
                ]
                queue.extend(stale)
                queued.update(stale)
            pending = self.ask_states_for_shapes()

    def arriving(self, path: str) -> dict[str, Shape | None]:
        block = self.flat.parts[path].block
        if path in self.flat.external and isinstance(block, Inport):
            return {"u": block.shape or getattr(block.default, "shape", ())}
        return {
            port: max((self.shapes[s] for s in sources if s in self.shapes), key=len, default=None)
            for port, sources in self.sources[path].items()
        }

    def trace(self, path: str) -> list[str]:
        """Trace one block, and return the blocks that assumed another shape for its outputs."""
        block, rate, surroundings = self.flat.parts[path]
        open_inputs = {name: None for name, port in block.ports().items() if _must_be_wired(port)}
        arriving = open_inputs | self.arriving(path)
        sampled = rate is not None or surroundings.triggered or _is_discrete_only(block)
        behaviour = self.behaviours[path] = self.traces.behaviour(block, arriving, self.wanted[path], sampled)
        stale = []
        for port, node in behaviour.outputs.items():
            end = End(path, port)
            if self.shapes.get(end, ()) != node.shape:
                stale += self.readers[end]
            self.shapes[end] = node.shape
        return stale

    def ask_states_for_shapes(self) -> list[str]:
        """Give a scalar state that could have any shape the one that its reader declares, and return its block."""
        affected = []
        for path, behaviour in self.behaviours.items():
            for port, node in behaviour.inputs.items():
                for source in self.sources[path].get(port, []) if node.shape else []:
                    affected += self.ask_state(source, node.shape) if self.shapes.get(source) == () else []
        return list(dict.fromkeys(affected))

    def ask_state(self, source: End, shape: Shape) -> list[str]:
        owner, port = origin(self.flat, self.behaviours, source)[-1]
        found = self.behaviours.get(owner, Behaviour())
        for name in found.flexible - self.wanted[owner].keys():
            if found.outputs.get(port) is found.states[name].leaf:
                self.wanted[owner][name] = shape
                return [owner]
        return []

    def problems(self) -> list[str]:
        """What is wrong, leaving out failures that only follow from another's."""
        if self.growing:
            return [f"'{min(self.growing)}': its signal grows on every pass round a loop. Fix a shape in the loop."]
        certain, doubtful = list[str](), list[str]()
        for path, behaviour in self.behaviours.items():
            wired = self.sources[path]
            is_guess = any(source not in self.shapes for sources in wired.values() for source in sources)
            is_open = any(name not in wired for name in behaviour.inputs) and path not in self.flat.external
            mismatches = [problem for port in behaviour.inputs for problem in self.mismatches(End(path, port))]
            if mismatches:
                certain += mismatches
            elif behaviour.failure:
                arrivals = [
                    f"{p} has shape {self.shapes[s[0]]} from '{s[0]}'"
                    for p, s in wired.items()
                    if self.shapes.get(s[0])
                ]
                context = f"\n  Its input {'; '.join(arrivals)}." if arrivals else ""
                (doubtful if is_guess or is_open else certain).append(f"'{path}': {behaviour.failure}{context}")
        return certain or ([] if self.flat.problems else doubtful)

    def mismatches(self, end: End) -> list[str]:
        behaviour = self.behaviours[end.block]
        port, traced = behaviour.ports[end.port], behaviour.inputs[end.port].shape
        expected = traced if port.shape is None or len(port.shape) == len(traced) else port.shape
        return [
            f"'{self.flat.shown(end)}' takes {_described(expected)}, "
            f"but '{self.flat.shown(source)}' gives {_described(self.shapes[source])}."
            for source in self.sources[end.block].get(end.port, [])
            if self.shapes.get(source, expected) != expected
        ]


def _must_be_wired(port: object) -> bool:
    return isinstance(port, Input) and port.default is None and not port.optional


def _is_discrete_only(block: Block) -> bool:
    kind = type(block)
    return block.needs_rate or (kind.updates is not Block.updates and kind.derivatives is Block.derivatives)


def _described(shape: tuple[int | str, ...]) -> str:
    return f"shape {shape}".replace("'", "") if shape else "a scalar"
