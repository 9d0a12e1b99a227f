"""NumPy code to an array graph, its derivatives, and machine code. Nothing here knows of blocks."""

from loopwright.compiler import functions, ops, products
from loopwright.compiler.tracer import Tracer, concrete
from loopwright.compiler.transforms import RowFunction, derivative, gradient, jacobian, stop_gradient

__all__ = [
    "RowFunction",
    "Tracer",
    "concrete",
    "derivative",
    "functions",
    "gradient",
    "jacobian",
    "ops",
    "products",
    "stop_gradient",
]
