"""Translating a kernel's methods from Python to LLVM IR.

A method may use ints, floats, bools and arrays; arithmetic, comparisons and logic; `if`, `while` and `for` over a
`range`; constants of its module; other methods and annotated functions; `abs`, `min`, `max`, `int`, `float`, `bool`;
and `math`'s `floor`, `sqrt`, `isnan` and `isfinite`. `a[i:]` is an array that starts later, and `a[i : i + LINE]` is a
vector. A variable keeps the type of its first value. Nothing checks an index, and `//` and `%` want
positive numbers.
"""

import ast
import builtins
import linecache
import math
from collections.abc import Callable, Hashable, Sequence
from functools import cache, reduce
from types import FunctionType
from typing import Any, cast

from loopwright.compiler.ir import INTEGER, MEMORY, POINTER, REAL, TRUTH, Builder, Module, Value, integer, real
from loopwright.compiler.kernel import Array, Call, Kernel, Outside
from loopwright.compiler.machine import COMPILING, MachineCode
from loopwright.compiler.memory import LINE

_KINDS: dict[Any, str] = {float: REAL, int: INTEGER, bool: TRUTH, Array: POINTER, Call: INTEGER, None: TRUTH}
_INSTRUCTIONS: dict[type, tuple[str | None, str | None]] = {
    ast.Add: ("add", "fadd contract"),
    ast.Sub: ("sub", "fsub contract"),
    ast.Mult: ("mul", "fmul contract"),
    ast.Div: (None, "fdiv"),
    ast.FloorDiv: ("sdiv", None),
    ast.Mod: ("srem", None),
    ast.Lt: ("icmp slt", "fcmp olt"),
    ast.LtE: ("icmp sle", "fcmp ole"),
    ast.Gt: ("icmp sgt", "fcmp ogt"),
    ast.GtE: ("icmp sge", "fcmp oge"),
    ast.Eq: ("icmp eq", "fcmp oeq"),
    ast.NotEq: ("icmp ne", "fcmp une"),
}
_INTRINSICS: dict[Any, str] = {abs: "llvm.fabs", math.sqrt: "llvm.sqrt", math.floor: "llvm.floor"}
_FALSE = Value("false", TRUTH)
_INLINED_LINES = 25


def compile_kernel(kernel: type[Kernel], absent: frozenset[str] = frozenset()) -> MachineCode:
    """Machine code for the method `run` and all that it calls. It serves every layout, so it is made once.

    The fields in `absent` are promised to stay zero. Code that is behind a test of one is left out.
    """
    with COMPILING:
        return _compiled(cast(Hashable, kernel), absent)


@cache
def _compiled(kernel: type[Kernel], absent: frozenset[str]) -> MachineCode:
    module = Module()
    _Translator(module, kernel, absent, cast(FunctionType, kernel.run)).define("run", exported=True)
    return MachineCode(module, tidy=True)


@cache
def _definitions(filename: str) -> dict[int, ast.FunctionDef]:
    tree = ast.parse("".join(linecache.getlines(filename)))
    scopes: list[ast.Module | ast.ClassDef] = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
    return {node.lineno: node for scope in scopes for node in scope.body if isinstance(node, ast.FunctionDef)}


def _signature(function: FunctionType) -> tuple[dict[str, str], str]:
    kinds = {name: _KINDS[annotation] for name, annotation in function.__annotations__.items()}
    return kinds, kinds.pop("return")


class _Translator(Builder):
    def __init__(self, module: Module, kernel: type[Kernel], absent: frozenset[str], function: FunctionType) -> None:
        super().__init__(module)
        self.kernel = kernel
        self.absent = absent
        self.function = function
        self.parameters, self.returns = _signature(function)
        self.variables: dict[str, Value] = {}
        self.loops: list[tuple[str, str]] = []

    def define(self, name: str, exported: bool = False) -> None:  # type: ignore[override]
        self.module.functions[name] = ""
        parameters = [Value(f"%given.{parameter}", kind) for parameter, kind in self.parameters.items()]
        for parameter, value in zip(self.parameters, parameters, strict=True):
            self.assign(ast.Name(parameter), value)
        self.statements(_definitions(self.function.__code__.co_filename)[self.function.__code__.co_firstlineno].body)
        self.lines.append(f"ret {self.returns} zeroinitializer")
        is_hot = self.kernel.is_hot(self.function.__name__)
        attributes = "" if is_hot else "noinline optnone"
        if len(self.lines) <= _INLINED_LINES or (is_hot and self.kernel.is_flat):
            attributes = "alwaysinline"
        self.lines[:0] = [f"{variable.name} = alloca {variable.type}" for variable in self.variables.values()]
        super().define(name, f"{'' if exported else 'internal '}{self.returns}", [MEMORY, *parameters], attributes)

    # Statements.

    def statements(self, body: Sequence[ast.stmt]) -> None:
        for statement in body:
            self.statement(statement)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Expr(value):
                self.value(value)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for target, computed in zip(targets, [self.value(value) for value in values], strict=True):
                    self.assign(target, computed)
            case ast.Assign(targets, value):
                computed = self.value(value)
                for target in targets:
                    self.assign(target, computed)
            case ast.AugAssign(target, op, value):
                self.assign(target, self.arithmetic(op, self.value(target), self.value(value)))
            case ast.If(test, _, otherwise) if self.is_never(test):
                self.statements(otherwise)
            case ast.If(test, body, otherwise):
                self.either(self.value(test), lambda: self.statements(body), lambda: self.statements(otherwise))
            case ast.While(test, body, []):
                self.repeat(lambda: self.value(test), body, lambda: None)
            case ast.For(target, ast.Call(ast.Name("range"), bounds), body, []):
                self.count(target, [self.value(bound) for bound in bounds], body)
            case ast.Return(value):
                self.leave(f"ret {self.convert(self.value(value) if value else _FALSE, self.returns)}")
            case ast.Continue() | ast.Break():
                self.leave(f"br label %{self.loops[-1][isinstance(node, ast.Break)]}")
            case _:
                raise self.unsupported(node)

    def leave(self, terminator: str) -> None:
        self.lines.append(terminator)
        self.start(self.fresh())

    def either(self, condition: Value, yes: Callable[[], None], no: Callable[[], None]) -> None:
        first, second, done = self.fresh(), self.fresh(), self.fresh()
        self.branch(condition, first, second)
        for block, fill in ((first, yes), (second, no)):
            self.start(block)
            fill()
            self.jump(done)
        self.start(done)

    def repeat(self, test: Callable[[], Value], body: Sequence[ast.stmt], advance: Callable[[], None]) -> None:
        top, inside, following, done = self.fresh(), self.fresh(), self.fresh(), self.fresh()
        self.jump(top)
        self.start(top)
        self.branch(test(), inside, done)
        self.start(inside)
        self.loops.append((following, done))
        self.statements(body)
        self.loops.pop()
        self.jump(following)
        self.start(following)
        advance()
        self.jump(top)
        self.start(done)

    def count(self, counter: ast.expr, bounds: list[Value], body: Sequence[ast.stmt]) -> None:
        first, last, step = [*([integer(0)] if len(bounds) == 1 else []), *bounds, integer(1)][:3]
        before = ast.Gt() if step.name.startswith("-") else ast.Lt()
        self.assign(counter, first)
        self.repeat(
            lambda: self.arithmetic(before, self.value(counter), last),
            body,
            lambda: self.assign(counter, self.arithmetic(ast.Add(), self.value(counter), step)),
        )

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.variables.setdefault(target.id, value._replace(name=f"%local.{target.id}"))
        place = self.place(target)
        if value.kind == REAL and place.kind != REAL:
            raise self.unsupported(target)
        self.store(self.convert(value, place.kind, place.width), Value(place.name, POINTER))

    def place(self, node: ast.expr) -> Value:
        """The address of a variable, a field or an element, with the type of what is there."""
        match node:
            case ast.Name(name):
                return self.variables[name]
            case ast.Attribute(ast.Name("self"), name):
                cell, kind = self.kernel.fields[name]
                return Value(self.offset(MEMORY, cell).name, REAL if kind is float else INTEGER)
            case ast.Subscript(array, ast.Slice(ast.expr() as start, ast.BinOp(right=ast.Name("LINE")))):
                return Value(self.offset(self.value(array), self.value(start)).name, REAL, LINE)
            case ast.Subscript(array, index):
                return Value(self.offset(self.value(array), self.value(index)).name)
        raise self.unsupported(node)

    # Expressions.

    def is_never(self, node: ast.expr) -> bool:
        match node:
            case ast.Attribute(ast.Name("self"), name):
                return name in self.absent
            case ast.BoolOp(op, terms):
                return (any if isinstance(op, ast.And) else all)(map(self.is_never, terms))
        return False

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.BoolOp() if self.is_never(node):
                return _FALSE
            case ast.IfExp(test, _, otherwise) if self.is_never(test):
                return self.value(otherwise)
            case ast.Attribute(ast.Name("self"), name):
                return self.field(name, self.contents(node))
            case ast.Subscript(array, ast.Slice(ast.expr() as start, None)):
                return self.offset(self.value(array), self.value(start))
            case ast.Subscript() | ast.Name() if not isinstance(node, ast.Name) or node.id in self.variables:
                return self.contents(node)
            case ast.Constant() | ast.Name() | ast.Attribute() | ast.UnaryOp(ast.USub(), ast.Constant()):
                number = self.static(node)
                if isinstance(number, bool):
                    return Value(str(number).lower(), TRUTH)
                return integer(int(number)) if isinstance(number, int) else real(number)
            case ast.UnaryOp(ast.Not(), operand):
                return self.native("not", [self.value(operand)])
            case ast.UnaryOp(ast.USub(), operand):
                return self.arithmetic(ast.Mult(), integer(-1), self.value(operand))
            case ast.BinOp(left, op, right):
                return self.arithmetic(op, self.value(left), self.value(right))
            case ast.Compare(left, ops, rest):
                terms = [self.value(term) for term in (left, *rest)]
                tests = [self.arithmetic(op, a, b) for op, a, b in zip(ops, terms, terms[1:], strict=False)]
                return reduce(lambda a, b: self.native("and", [a, b]), tests)
            case ast.BoolOp(op, [first, *rest]):
                others = ast.BoolOp(op, rest) if len(rest) > 1 else rest[0]
                if isinstance(op, ast.And):
                    return self.choose(first, others, ast.Constant(False), TRUTH)
                return self.choose(first, ast.Constant(True), others, TRUTH)
            case ast.IfExp(test, chosen, otherwise):
                return self.choose(test, chosen, otherwise)
            case ast.Call(callee, args, []):
                return self.invoke(callee, [self.value(arg) for arg in args])
        raise self.unsupported(node)

    def contents(self, node: ast.expr) -> Value:
        place = self.place(node)
        return self.load(Value(place.name, POINTER), place.kind, place.width)

    def field(self, name: str, cell: Value) -> Value:
        kind = self.kernel.fields[name].kind
        if kind is Array:
            return self.offset(MEMORY, cell)
        if kind is Outside:
            return self.cast("inttoptr", cell, POINTER)
        return self.convert(cell, TRUTH) if kind is bool else cell

    def static(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self.function.__globals__[name] if name in self.function.__globals__ else getattr(builtins, name)
            case ast.Attribute(owner, name):
                return getattr(self.static(owner), name)
        return ast.literal_eval(node)

    def choose(self, test: ast.expr, chosen: ast.expr, otherwise: ast.expr, kind: str | None = None) -> Value:
        result = ast.Name(self.fresh())

        def compute(node: ast.expr) -> None:
            value = self.value(node)
            self.assign(result, self.convert(value, kind or value.kind))

        self.either(self.value(test), lambda: compute(chosen), lambda: compute(otherwise))
        return self.value(result)

    def arithmetic(self, op: ast.AST, left: Value, right: Value) -> Value:
        if isinstance(op, ast.Pow):
            return self.native("llvm.pow", [left, right])
        on_integers, on_reals = _INSTRUCTIONS[type(op)]
        if on_integers and REAL not in (left.kind, right.kind):
            return self.binary(on_integers, left, right, INTEGER)
        if on_reals is None:
            raise self.unsupported(op)
        return self.binary(on_reals, left, right)

    def invoke(self, callee: ast.expr, args: list[Value]) -> Value:
        match callee:
            case ast.Attribute(ast.Name("self"), "call"):
                return self.call_address(args[0], MEMORY)
            case ast.Attribute(ast.Name("self"), "routine"):
                return args[0]
            case ast.Name(name) if name in self.variables:
                return self.call_address(self.value(callee), MEMORY)
            case ast.Attribute(ast.Name("self"), name) if name in self.kernel.fields:
                assert self.kernel.fields[name].kind is Call
                return self.call_address(self.value(callee), MEMORY)
            case ast.Attribute(ast.Name("self"), name):
                function = getattr(self.kernel, name)
            case _:
                function = self.static(callee)
        if not isinstance(function, FunctionType):
            return self.builtin(function, args)
        if function.__qualname__ not in self.module.functions:
            _Translator(self.module, self.kernel, self.absent, function).define(function.__qualname__)
        parameters, returns = _signature(function)
        given = [self.convert(arg, kind) for arg, kind in zip(args, parameters.values(), strict=True)]
        return self.call(function.__qualname__, [MEMORY, *given], returns)

    def builtin(self, function: Any, args: list[Value]) -> Value:
        if function in (min, max):
            # As in Python, the first of the arguments wins unless a later one beats it, so a NaN in front stays.
            beats = ast.Lt() if function is min else ast.Gt()
            kind = REAL if any(arg.kind == REAL for arg in args) else INTEGER
            return reduce(lambda best, arg: self.select(self.arithmetic(beats, arg, best), arg, best, kind), args)
        if function in (int, float, bool):
            return self.convert(args[0], _KINDS[function])
        if function is math.isnan:
            return self.binary("fcmp uno", args[0], args[0])
        if function is math.isfinite:
            return self.binary("fcmp olt", self.native("llvm.fabs", args), real(math.inf))
        return self.native(_INTRINSICS[function], args)

    def unsupported(self, node: ast.AST) -> NotImplementedError:
        return NotImplementedError(f"{self.function.__qualname__}: a kernel cannot use {ast.dump(node)}")
