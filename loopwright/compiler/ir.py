"""Writing LLVM IR as text, on scalars and vectors alike. Text is many times quicker to make than llvmlite's objects."""

import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from loopwright.compiler.ops import MIXING_INCREMENT, MIXING_ROUNDS

REAL, TRUTH, INTEGER, POINTER = "double", "i1", "i64", "ptr"

_CONVERSIONS = {(TRUTH, REAL): "uitofp", (TRUTH, INTEGER): "zext", (INTEGER, REAL): "sitofp", (REAL, INTEGER): "fptosi"}


class Value(NamedTuple):
    name: str
    kind: str = REAL
    width: int = 1

    @property
    def type(self) -> str:
        return type_name(self.kind, self.width)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


MEMORY = Value("%memory", POINTER)
"""The first argument of every routine."""


def type_name(kind: str, width: int) -> str:
    return kind if width == 1 else f"<{width} x {kind}>"


def real(number: float) -> Value:
    return Value(f"0x{struct.pack('>d', number).hex()}")


def integer(number: int) -> Value:
    return Value(str(number), INTEGER)


def integers(numbers: Sequence[int], kind: str = INTEGER) -> Value:
    return Value(f"<{', '.join(f'{kind} {number}' for number in numbers)}>", kind, len(numbers))


class Module:
    """Definitions, and the declarations that they need."""

    def __init__(self) -> None:
        self.functions: dict[str, str] = {}

    def __str__(self) -> str:
        return "\n".join(self.functions.values())


class Builder:
    """The body of one function. Scalars that meet vectors are widened, and truths and numbers converted, as needed."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.lines: list[str] = []
        self.block = "entry"
        self._names = 0

    def define(self, name: str, returns: str, parameters: Sequence[object], attributes: str = "") -> None:
        header = f'define {returns} @"{name}"({", ".join(map(str, parameters))}) nounwind {attributes} {{\nentry:'
        self.module.functions[name] = "\n".join([header, *self.lines, "}"])

    def fresh(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def emit(self, instruction: str, kind: str = REAL, width: int = 1) -> Value:
        self._names += 1
        self.lines.append(f"%v{self._names} = {instruction}")
        return Value(f"%v{self._names}", kind, width)

    # Types.

    def convert(self, value: Value, kind: str, width: int = 1) -> Value:
        if value.kind != kind and kind == TRUTH:
            test = "fcmp une" if value.kind == REAL else "icmp ne"
            value = self.emit(f"{test} {value}, zeroinitializer", TRUTH, value.width)
        elif value.kind != kind:
            value = self.cast(_CONVERSIONS[value.kind, kind], value, kind)
        if value.width >= width:
            return value
        if not value.name.startswith("%"):
            return Value(f"splat ({value})", kind, width)
        single = self.emit(f"insertelement <2 x {kind}> poison, {value}, i64 0", kind, 2)
        return self.shuffle(single, single, [0] * width)

    def cast(self, instruction: str, value: Value, kind: str) -> Value:
        return self.emit(f"{instruction} {value} to {type_name(kind, value.width)}", kind, value.width)

    def alike(self, values: Sequence[Value], kind: str) -> list[Value]:
        width = max(value.width for value in values)
        return [self.convert(value, kind, width) for value in values]

    def shuffle(self, first: Value, second: Value, lanes: Sequence[int]) -> Value:
        if len(lanes) == 1:
            return self.emit(f"extractelement {first}, i64 {lanes[0]}", first.kind)
        return self.emit(f"shufflevector {first}, {second}, {integers(lanes, 'i32')}", first.kind, len(lanes))

    # Arithmetic.

    def binary(self, instruction: str, left: Value, right: Value, kind: str = REAL) -> Value:
        left, right = self.alike((left, right), kind)
        return self.emit(f"{instruction} {left}, {right.name}", TRUTH if "cmp" in instruction else kind, left.width)

    def select(self, condition: Value, chosen: Value, otherwise: Value, kind: str = REAL) -> Value:
        width = max(condition.width, chosen.width, otherwise.width)
        chosen, otherwise = self.convert(chosen, kind, width), self.convert(otherwise, kind, width)
        return self.emit(f"select {self.convert(condition, TRUTH)}, {chosen}, {otherwise}", kind, width)

    def call(self, name: str, args: Sequence[Value], kind: str = REAL, width: int = 1) -> Value:
        returns = type_name(kind, width)
        if name not in self.module.functions:
            self.module.functions[name] = f'declare {returns} @"{name}"({", ".join(arg.type for arg in args)}) nounwind'
        return self.emit(f'call {returns} @"{name}"({", ".join(map(str, args))})', kind, width)

    def call_address(self, address: Value, memory: Value) -> Value:
        return self.emit(f"call i64 {self.cast('inttoptr', address, POINTER).name}({memory})", INTEGER)

    def native(self, name: str, args: Sequence[Value]) -> Value:
        """An operation by the name that the table of operations gives its machine form."""
        match name:
            case "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fcmp olt" | "fcmp ole" | "fcmp oeq":
                return self.binary(name, args[0], args[1])
            case "and" | "or":
                return self.binary(name, args[0], args[1], TRUTH)
            case "not":
                return self.binary("xor", args[0], Value("true", TRUTH), TRUTH)
            case "select":
                return self.select(args[0], args[1], args[2])
        args = self.alike(args, REAL)
        width = args[0].width
        match name:
            case "fneg":
                return self.emit(f"fneg {args[0]}", REAL, width)
            case "two_to":
                biased = self.cast("bitcast", self.binary("fadd", args[0], real(2.0**52 + 1023)), INTEGER)
                return self.cast("bitcast", self.binary("shl", biased, integer(52), INTEGER), REAL)
            case "noise":
                return self._noise(*(self.cast("bitcast", arg, INTEGER) for arg in args))
        if name.startswith("llvm."):
            return self.call(f"{name}.{f'v{width}' if width > 1 else ''}f64", args, REAL, width)
        return self.call(name, args) if width == 1 else self._lane_by_lane(name, args)

    def _lane_by_lane(self, function: str, args: Sequence[Value]) -> Value:
        result = Value("poison", REAL, args[0].width)
        for lane in range(result.width):
            value = self.call(function, [self.shuffle(arg, arg, [lane]) for arg in args])
            result = self.emit(f"insertelement {result}, {value}, i64 {lane}", REAL, result.width)
        return result

    def _noise(self, key: Value, counter: Value) -> Value:
        def mix(bits: Value) -> Value:
            bits = self.binary("add", bits, integer(MIXING_INCREMENT), INTEGER)
            for shift, multiplier in MIXING_ROUNDS:
                bits = self.binary("xor", bits, self.binary("lshr", bits, integer(shift), INTEGER), INTEGER)
                bits = self.binary("mul", bits, integer(multiplier), INTEGER)
            return bits

        whole = self.binary("lshr", mix(self.binary("xor", mix(key), counter, INTEGER)), integer(12), INTEGER)
        return self.binary("fmul", self.binary("fadd", whole, real(0.5)), real(2.0**-52))

    # Memory.

    def offset(self, pointer: Value, elements: Value | int) -> Value:
        if elements == 0:
            return pointer
        distance = integer(elements) if isinstance(elements, int) else elements
        return self.emit(f"getelementptr double, {pointer}, {distance}", POINTER, distance.width)

    def load(self, pointer: Value, kind: str = REAL, width: int = 1) -> Value:
        """Read neighbouring elements, or one element for each of a vector of pointers."""
        if pointer.width == 1:
            return self.emit(f"load {type_name(kind, width)}, {pointer}, align 8", kind, width)
        n = pointer.width
        name = f"llvm.masked.gather.v{n}{'f64' if kind == REAL else kind}.v{n}p0"
        return self.call(name, [pointer, Value("splat (i1 true)", TRUTH, n), Value("poison", kind, n)], kind, n)

    def store(self, value: Value, pointer: Value) -> None:
        self.lines.append(f"store {value}, {pointer}, align 8")

    # Control.

    def start(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block

    def jump(self, block: str) -> None:
        self.lines.append(f"br label %{block}")

    def branch(self, condition: Value, yes: str, no: str) -> None:
        self.lines.append(f"br {self.convert(condition, TRUTH)}, label %{yes}, label %{no}")

    def return_if(self, condition: Value, result: Value) -> None:
        leave, stay = self.fresh(), self.fresh()
        self.branch(condition, leave, stay)
        self.start(leave)
        self.lines.append(f"ret {result}")
        self.start(stay)

    def loop(self, count: int, carried: list[Value], body: Callable[[Value, list[Value]], list[Value]]) -> list[Value]:
        """Run `body(i, carried)` for i below a positive count, feeding what it returns to the next pass."""
        before, top, done = self.block, self.fresh(), self.fresh()
        initial = [integer(0), *carried]
        current = [Value(f"%{self.fresh()}", value.kind, value.width) for value in initial]
        self.jump(top)
        self.start(top)
        phis_at = len(self.lines)
        results = body(current[0], current[1:])
        following = [self.binary("add nuw nsw", current[0], integer(1), INTEGER), *results]
        self.branch(self.binary("icmp ne", following[0], integer(count), INTEGER), top, done)
        self.lines[phis_at:phis_at] = [
            f"{now.name} = phi {now.type} [{first.name}, %{before}], [{later.name}, %{self.block}]"
            for now, first, later in zip(current, initial, following, strict=True)
        ]
        self.start(done)
        return results
