"""How NumPy's linear algebra is traced. Every contraction is a broadcast product and a sum, fused in one loop."""

from string import ascii_letters
from typing import Any

import numpy as np

from loopwright.compiler import graph as g
from loopwright.compiler.functions import rule, traced
from loopwright.compiler.graph import Node
from loopwright.compiler.indexing import Index, dense_strides
from loopwright.compiler.tracer import Tracer, lift
from loopwright.errors import TraceError

Term = tuple[Node, str]
"""An array with a letter for each axis."""


@rule(np.einsum)
def einsum(subscripts: str, *operands: Any, optimize: Any = False) -> Tracer:
    nodes = [lift(operand) for operand in operands]
    inputs, output = _parse(subscripts, nodes)
    terms = list(zip(nodes, inputs, strict=True))
    sizes = _sizes(terms)
    while len(terms) > 2:
        needed = output + "".join(letters for _, letters in terms[2:])
        kept = "".join(dict.fromkeys(letter for letter in terms[0][1] + terms[1][1] if letter in needed))
        terms[:2] = [(_contract(terms[:2], kept, sizes), kept)]
    return Tracer(_contract(terms, output, sizes))


def _parse(subscripts: str, nodes: list[Node]) -> tuple[list[str], str]:
    """The letters of each operand and of the result, with any ellipsis spelt out."""
    left, arrow, output = subscripts.replace(" ", "").partition("->")
    spare = "".join(letter for letter in ascii_letters if letter not in subscripts)
    inputs, longest = [], 0
    for letters, node in zip(left.split(","), nodes, strict=True):
        hidden = len(node.shape) - len(letters.replace("...", "")) if "..." in letters else 0
        inputs.append(letters.replace("...", spare[:hidden][::-1]))
        longest = max(longest, hidden)
        if len(inputs[-1]) != len(node.shape):
            raise ValueError(f"the subscripts '{letters}' do not fit an array of shape {node.shape}")
    if not arrow:
        output = "..." + "".join(sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1))
    return inputs, output.replace("...", spare[:longest][::-1])


def _sizes(terms: list[Term]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for node, letters in terms:
        for letter, size in zip(letters, node.shape, strict=True):
            if sizes.get(letter, 1) == 1:
                sizes[letter] = size
            elif size not in (1, sizes[letter]):
                raise ValueError(f"the shapes {' and '.join(str(node.shape) for node, _ in terms)} do not fit")
    return sizes


def _contract(terms: list[Term], output: str, sizes: dict[str, int]) -> Node:
    # The axes run in the order that the largest operand lies in memory, so that vector loads are contiguous.
    node, letters = max(reversed(terms), key=lambda term: term[0].size)
    strides = dict(zip(letters, node.attr.strides if node.op == "view" else dense_strides(node.shape), strict=True))
    present = dict.fromkeys(letter for _, letters in terms for letter in letters)
    order = "".join(sorted(present, key=lambda letter: -abs(strides.get(letter, np.inf))))
    product = g.ONE
    for term in terms:
        product = product * _arranged(term, order, sizes)
    total = g.reduce("sum", product, tuple(axis for axis, letter in enumerate(order) if letter not in output))
    return _arranged((total, "".join(letter for letter in order if letter in output)), output, sizes)


def _arranged(term: Term, order: str, sizes: dict[str, int]) -> Node:
    node, letters = term
    steps = list(zip(letters, dense_strides(node.shape), strict=True))
    strides = tuple(sum(stride for letter, stride in steps if letter == wanted) for wanted in order)
    return g.view(node, Index(tuple(sizes[letter] for letter in order), 0, strides))


@rule(np.tensordot)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = traced(a), traced(b)
    mine, theirs = (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(np.atleast_1d, axes)
    left, right = ascii_letters[: a.ndim], list(ascii_letters[a.ndim : a.ndim + b.ndim])
    for i, j in zip(mine, theirs, strict=True):
        if not (a.ndim and b.ndim) or a.shape[i] != b.shape[j]:
            raise ValueError(f"the shapes {a.shape} and {b.shape} do not fit a matrix product")
        right[j] = left[i]
    return einsum(f"{left},{''.join(right)}", a, b)


@rule(np.dot)
def _dot(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    return _tensordot(a, b, (-1, max(b.ndim - 2, 0))) if a.ndim and b.ndim else a * b


@rule(np.matmul)
def _matmul(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    if min(a.ndim, b.ndim) < 2 or b.ndim == 2 or a.shape[-1] != b.shape[-2]:
        return _tensordot(a, b, (-1, max(b.ndim - 2, 0)))
    return einsum("...ik,...kj->...ij", a, b)


@rule(np.inner)
def _inner(a: Any, b: Any) -> Any:
    return _tensordot(a, b, (-1, -1)) if np.ndim(a) and np.ndim(b) else a * b


@rule(np.vdot)
def _vdot(a: Any, b: Any) -> Any:
    return _dot(traced(a).flatten(), traced(b).flatten())


@rule(np.kron)
def _kron(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    if max(a.ndim, b.ndim) <= 1:
        return np.outer(a, b).flatten()
    a, b = np.atleast_2d(a), np.atleast_2d(b)
    return einsum("ij,kl->ikjl", a, b).reshape(len(a) * len(b), -1)


@rule(np.cross)
def _cross(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    if a.shape[-1:] != (3,) or b.shape[-1:] != (3,):
        raise ValueError(f"cross needs vectors of three elements, not shapes {a.shape} and {b.shape}")
    return a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]


@rule(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    if ord not in (None, "fro") and (isinstance(axis, tuple) or (axis is None and x.ndim > 1)):
        raise TraceError("Of the matrix norms, only Frobenius's can be compiled.")
    if ord in (None, "fro", 2):
        return np.sqrt(np.sum(x * x, axis, keepdims=keepdims))
    if np.isinf(ord):
        return (np.max if ord > 0 else np.min)(abs(x), axis, keepdims=keepdims)
    return (
        np.sum(abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord) if ord else np.sum(x != 0, axis, keepdims=keepdims)
    )


@rule(np.linalg.solve)
def _solve(a: Any, b: Any) -> Tracer:
    matrix, right = lift(a), lift(b)
    if len(right.shape) not in (1, 2) or matrix.shape != right.shape[:1] * 2:
        raise ValueError(f"solve needs a square matrix and a matching right side, not {matrix.shape} and {right.shape}")
    return Tracer(right / g.reshape(matrix, ()) if matrix.size == 1 else g.solve(matrix, right))


@rule(np.linalg.inv)
def _inverse(a: Tracer) -> Any:
    return _solve(a, np.eye(len(a)))
