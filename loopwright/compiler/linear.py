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


def factor(matrix: Array, pivots: Array, size: int, band: int) -> None:
    """LU decomposition in place, with row pivoting, of a matrix that is zero beyond `band` from its diagonal.

    Pivoting can double the band above the diagonal, so that part must hold its zeros.
    """
    for column in range(size):
        bottom, end = min(column + band + 1, size), min(column + 2 * band + 1, size)
        best = column
        for row in range(column + 1, bottom):
            if abs(matrix[row * size + column]) > abs(matrix[best * size + column]):
                best = row
        pivots[column] = best
        top = matrix[column * size :]
        if best != column:
            other = matrix[best * size :]
            for j in range(column, end):
                top[j], other[j] = other[j], top[j]
        while end > column and top[end - 1] == 0:
            end -= 1
        for row in range(column + 1, bottom):
            below = matrix[row * size :]
            if below[column] != 0:
                ratio = below[column] / top[column]
                below[column] = ratio
                for j in range(column + 1, end):
                    below[j] -= ratio * top[j]


def back_solve(matrix: Array, pivots: Array, size: int, band: int, right: Array) -> None:
    """Solve in place with a factored matrix. A singular one gives infinities or NaN."""
    for column in range(size):
        other = int(pivots[column])
        right[column], right[other] = right[other], right[column]
        known = right[column]
        for row in range(column + 1, min(column + band + 1, size)):
            right[row] -= matrix[row * size + column] * known
    for row in range(size - 1, -1, -1):
        total = right[row]
        for j in range(row + 1, min(row + 2 * band + 1, size)):
            total -= matrix[row * size + j] * right[j]
        right[row] = total / matrix[row * size + row]
