"""Loops over plain arrays that kernels share: copies, sums of vectors, and Gaussian elimination."""

from loopwright.compiler.kernel import Array
from loopwright.compiler.memory import LINE


def copy(target: Array, source: Array, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


def fill(target: Array, value: float, count: int) -> None:
    for i in range(count):
        target[i] = value


def copy_lines(target: Array, source: Array, count: int) -> None:
    """Copy whole cache lines. Like all that works by lines, it needs both arrays padded."""
    for i in range(0, count, LINE):
        target[i : i + LINE] = source[i : i + LINE]


def add_scaled(target: Array, scale: float, source: Array, count: int) -> None:
    for i in range(0, count, LINE):
        target[i : i + LINE] += scale * source[i : i + LINE]


def factor(matrix: Array, pivots: Array, size: int, stride: int) -> None:
    """LU decomposition in place, with row pivoting. Zeros are skipped, which makes a banded matrix cheap."""
    for column in range(size):
        best = column
        for row in range(column + 1, size):
            if abs(matrix[row * stride + column]) > abs(matrix[best * stride + column]):
                best = row
        pivots[column] = best
        top = matrix[column * stride :]
        if best != column:
            other = matrix[best * stride :]
            for j in range(size):
                top[j], other[j] = other[j], top[j]
        end = size
        while end > column and top[end - 1] == 0:
            end -= 1
        for row in range(column + 1, size):
            below = matrix[row * stride :]
            if below[column] != 0:
                ratio = below[column] / top[column]
                below[column] = ratio
                for j in range(column + 1, end):
                    below[j] -= ratio * top[j]


def back_solve(matrix: Array, pivots: Array, size: int, stride: int, right: Array) -> None:
    """Solve in place with a factored matrix. A singular one gives infinities or NaN."""
    for row in range(size):
        other = int(pivots[row])
        right[row], right[other] = right[other], right[row]
        total = right[row]
        for j in range(row):
            total -= matrix[row * stride + j] * right[j]
        right[row] = total
    for row in range(size - 1, -1, -1):
        total = right[row]
        for j in range(row + 1, size):
            total -= matrix[row * stride + j] * right[j]
        right[row] = total / matrix[row * stride + row]
