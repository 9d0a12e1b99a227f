"""What the state-feedback schemes share: a nominal design, and terms that learn what the nominal plant misses."""

from typing import NamedTuple

import numpy as np
from pydantic import Field
lazy from scipy.linalg import solve_continuous_lyapunov

from loopwright.blocks import Gain, Inport, Mux, StateSpace, Sum
from loopwright.blocks.block import Block, Values
from loopwright.blocks.types import Array, Bound, Matrix
from loopwright.compiler.graph import Floats
from loopwright.diagrams import Diagram
from loopwright.diagrams.diagram import blaming
from loopwright.diagrams.handles import Handle
from loopwright.library.adaptive import AdaptiveTerm
from loopwright.library.adaptive.laws import AdaptationLaw, as_law
from loopwright.library.approximators import Approximator, Linear
from loopwright.library.schemes.base import Scheme, inports, outports, stability, through

_MATCHING_TOLERANCE = 1e-6


class Design(NamedTuple):
    """The matrices of a state-feedback scheme in their full shapes, with A + B Kx = Am and B Kr = Bm."""

    A: Floats
    B: Floats
    Bm: Floats
    Q: Floats
    Kx: Floats
    Kr: Floats


class StateFeedbackScheme(Scheme, abstract=True):
    """Makes the state x of a plant follow xm' = Am xm + Bm reference, though only A and B are known of

    x' = A x + B (gain u + Theta x + f(x)),  where gain is diagonal and positive

    The baseline control Kx x + Kr reference would do that for the nominal plant. The rest learns from an error e in the
    state, through B' P e, where Am' P + P Am = -Q. Each input of the plant has its own copy of each learned term. xm
    starts at 0. The output `uncertainty` is the sum of the learned terms that the control cancels.
    """

    Am: Matrix = Field(description="The reference model's state matrix, which must be stable.")
    Bm: Matrix = Field(description="The reference model's input matrix. A flat list is one column.")
    B: Matrix = Field(description="The nominal input matrix. Each column must have the right direction and sign.")
    A: Matrix | None = Field(None, description="The nominal state matrix. By default it is Am, and Kx is 0.")
    Q: Array = Field(1.0, description="The weights of the state's errors: a number, a diagonal or a matrix.")
    adaptation: AdaptationLaw | Array = Field(1.0, description="The update law, or the gain of a gradient law.")
    approximator: Approximator | None = Field(None, description="A function of x with one output, which learns f.")
    disturbance_adaptation: AdaptationLaw | Array | None = Field(
        None, description="The law, or the gain, for `approximator`. By default it is `adaptation`."
    )
    parameter_bounds: tuple[Bound, Bound] = Field((None, None), description="Two numbers that bound every weight.")

    def control(self, reference: Handle, x: Handle, xm: Handle, baseline: Handle) -> Handle:
        """Add the blocks that give the control, and return it."""
        raise NotImplementedError

    def disturbance_model(self) -> Approximator | None:
        return self.approximator

    def design(self) -> Design:
        """Raises ValueError if the sizes disagree."""
        n = len(self.Am)
        B, Bm = (matrix.T if matrix.shape == (1, n) else matrix for matrix in (self.B, self.Bm))
        A = self.Am if self.A is None else self.A
        Q = self.Q * np.eye(n) if np.shape(self.Q) in ((), (n,)) else self.Q
        if self.Am.shape != (n, n):
            raise ValueError(f"'Am' has shape {self.Am.shape}. Make it square, with a row for each state")
        for name, matrix, columns in (("A", A, n), ("Q", Q, n), ("B", B, B.shape[1]), ("Bm", Bm, Bm.shape[1])):
            if matrix.shape != (n, columns):
                raise ValueError(
                    f"'{name}' has shape {matrix.shape}, but 'Am' has {n} states. Make it {n} by {columns}"
                )
        inverse = np.linalg.pinv(B)
        return Design(A, B, Bm, Q, inverse @ (self.Am - A), inverse @ Bm)

    def build(self) -> Diagram:
        inside, design = Diagram(), self.design()
        (reference,) = inports(inside, reference=design.Bm.shape[1])
        # One state arrives as a scalar from some plants, and as a vector from others.
        x = inports(inside, x=len(self.Am))[0] if len(self.Am) > 1 else [[1]] @ inside.add("x", Inport())
        xm = through("model", StateSpace(A=self.Am, B=design.Bm), reference)
        parts = through("Kx", Gain(k=design.Kx), x), through("Kr", Gain(k=design.Kr), reference)
        outports(y=self.control(reference, x, xm, through("baseline", Sum(), *parts)), xm=xm)
        return inside

    def weighted(self, error: Handle) -> Handle:
        """Add B' P, which turns an error in the state into one for each input."""
        design = self.design()
        return through("BP", Gain(k=design.B.T @ solve_continuous_lyapunov(self.Am.T, -design.Q)), error)

    def uncertainty(self, x: Handle, error: Handle, *others: Handle) -> Handle:
        """Add the terms that learn Theta x and f(x), and their sum with some others."""
        terms = [self.linear_term("state_term", len(self.Am), x, error), *others]
        if (f := self.disturbance_model()) is not None:
            law = self.adaptation if self.disturbance_adaptation is None else self.disturbance_adaptation
            terms.append(self.term("disturbance_term", f, as_law(law), self.parameter_bounds, x, error))
        total = through("learned", Sum(signs="+" * len(terms)), *terms) if len(terms) > 1 else terms[0]
        outports(uncertainty=total)
        return total

    def linear_term(self, name: str, size: int, signal: Handle, error: Handle) -> Handle:
        """Add a learned matrix times a signal."""
        plane = Linear(inputs=size, bias=False)
        return self.term(name, plane, as_law(self.adaptation), self.parameter_bounds, signal, error)

    def term(
        self, name: str, approximator: Approximator, law: AdaptationLaw, bounds: tuple[Bound, Bound], *signals: Handle
    ) -> Handle:
        """Add an AdaptiveTerm for each input of the plant, with two signals as its `u` and `error`."""
        with blaming(name):
            one = AdaptiveTerm(approximator=approximator, law=law, lower=bounds[0], upper=bounds[1], frozen=self.frozen)
        count = self.design().B.shape[1]
        return through(name, one if count == 1 else _side_by_side(one, count), *signals)

    def requirements(self) -> Values:
        (A, B, Bm, Q, Kx, Kr), n = self.design(), len(self.Am)
        if np.linalg.matrix_rank(B) < B.shape[1]:
            raise ValueError("the columns of 'B' are not independent. Drop the inputs that add no direction")
        f = self.approximator
        feedback = "no feedback through 'B' turns 'A' into 'Am'. Choose a gain K, and set Am = A + B K"
        return {
            **super().requirements(),
            **stability("Am", np.linalg.eigvals(self.Am)),
            feedback: _match(A + B @ Kx, self.Am),
            "no input through 'B' gives 'Bm'. Choose a gain K, and set Bm = B K": _match(B @ Kr, Bm),
            "'Q' must be symmetric and positive definite": _match(Q, Q.T) and np.linalg.eigvalsh(Q)[0] > 0,
            f"'approximator' must have {n} input(s), for x, and one output. Each input of the plant gets a copy": (
                f is None or (f.input_count, f.output_count) == (n, 1)
            ),
        }


def _match(matrix: Floats, wanted: Floats) -> bool:
    return bool(np.max(abs(matrix - wanted)) <= _MATCHING_TOLERANCE * np.max(abs(wanted)))


def _side_by_side(term: Block, count: int) -> Diagram:
    """Copies of a term that share `u`, and each take one element of the other inputs."""
    inside = Diagram()
    u, error = inside.add("u", Inport()), inside.add("error", Inport())
    weight = inside.add("weight", Inport(default=np.ones(count)))
    copies = [through(f"input{i + 1}", term, u, error[i], weight[i]) for i in range(count)]
    outports(
        y=through("outputs", Mux(inputs=count), *copies),
        theta=through("weights", Mux(inputs=count), *(copy.theta for copy in copies)),
    )
    return inside
