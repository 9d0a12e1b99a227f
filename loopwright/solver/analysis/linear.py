"""A linear model in state space, and what is read from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from matplotlib.figure import Figure
lazy from scipy.linalg import eigvals
lazy from scipy.signal import StateSpace, cont2discrete

from loopwright.blocks.block import Block
from loopwright.blocks.foreign import from_system
from loopwright.compiler.graph import Floats
from loopwright.errors import LoopwrightError, suggest
from loopwright.solver.analysis.margins import Margins, find_margins
from loopwright.solver.optional import require
lazy from loopwright.solver.reporting.bode import plot_bode

_METHODS = {"zoh": "zoh", "foh": "foh", "tustin": "bilinear", "euler": "euler", "backward": "backward_diff"}


@dataclass(frozen=True, repr=False, eq=False)
class Linearization:
    """x' = A x + B u, or x[k + 1] = A x[k] + B u[k] with a sample time, and y = C x + D u.

    x, u and y are departures from the operating point. `states`, `inputs` and `outputs` name their elements.
    """

    A: Floats
    B: Floats
    C: Floats
    D: Floats
    sample_time: float | None
    states: tuple[str, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def __repr__(self) -> str:
        timing = f"sampled every {self.sample_time:g}" if self.sample_time else "continuous"
        lines = [f"{side}: {', '.join(getattr(self, side)) or 'none'}" for side in ("states", "inputs", "outputs")]
        lines += [f"{name} = {np.array2string(getattr(self, name), prefix='A = ')}" for name in "ABCD"]
        return "\n".join([f"Linear model, {timing}", *lines])

    @property
    def dt(self) -> float | None:
        """The sample time, under the name that SciPy and python-control use."""
        return self.sample_time

    def poles(self) -> NDArray[np.complex128]:
        return np.sort(np.linalg.eigvals(self.A).astype(complex))

    def zeros(self) -> NDArray[np.complex128]:
        """The invariant zeros of a model with as many inputs as outputs."""
        if len(self.inputs) != len(self.outputs) or not self.inputs:
            raise LoopwrightError("Zeros need a model with as many inputs as outputs.")
        pencil = np.block([[self.A, self.B], [self.C, self.D]])
        values = eigvals(pencil, np.diag((np.arange(len(pencil)) < len(self.A)).astype(float)))
        # Zeros at infinity come out as huge finite ones.
        return np.sort(np.asarray(values[abs(values) < 1e10 * (1 + np.linalg.norm(self.A))], dtype=complex))

    def is_stable(self) -> bool:
        return bool(np.all(abs(self.poles()) < 1 if self.sample_time else self.poles().real < 0))

    def response(self, frequencies: ArrayLike) -> Any:
        """The complex gain at frequencies in rad/s. With several outputs or inputs, their two axes come last."""
        s = 1j * np.asarray(frequencies, dtype=float)
        points = np.exp(s * self.sample_time) if self.sample_time else s
        gains = np.reshape([self._gain_at(point) for point in points.ravel()], s.shape + self.D.shape)
        return gains[..., 0, 0][()] if self.D.shape == (1, 1) else gains

    def dc_gain(self) -> Any:
        """The gain for constant inputs. It is infinite where the model integrates."""
        return np.real(self.response(0.0))

    def _gain_at(self, point: complex) -> Any:
        try:
            return self.C @ np.linalg.solve(point * np.eye(len(self.A)) - self.A, self.B) + self.D
        except np.linalg.LinAlgError:
            return np.full(self.D.shape, np.inf, dtype=complex)

    def frequencies(self, beyond: float = 1.0) -> Floats:
        """A grid that reaches `beyond` decades past the poles and zeros, and is fine where they are lightly damped."""
        roots = np.append(self.poles(), self.zeros() if self.D.shape == (1, 1) else [])
        if self.sample_time:
            roots = np.log(roots[abs(roots) > 1e-9]) / self.sample_time
        roots = roots[abs(roots) > 1e-7 * abs(roots).max(initial=0)]
        corners = abs(roots) if roots.size else np.ones(1)
        highest = np.pi / self.sample_time if self.sample_time else corners.max() * 10**beyond
        lowest = min(corners.min(), highest / 10) / 10**beyond
        widths = np.maximum(abs(roots.real), 1e-6 * abs(roots))
        peaks = (abs(roots.imag) + np.outer(np.sinh(np.linspace(-3, 3, 24)), widths)).ravel()
        grid = np.geomspace(lowest, highest, int(80 * np.log10(highest / lowest)))
        return np.union1d(grid, peaks[(lowest < peaks) & (peaks < highest)])

    def margins(self) -> Margins:
        """The stability margins of a loop gain, as `loop_gain` gives it."""
        if self.D.shape != (1, 1):
            raise LoopwrightError(f"Margins need one input and one output, not {self.D.shape[1]} and {len(self.D)}.")
        return find_margins(self.response, self.frequencies(beyond=6), is_sampled=bool(self.sample_time))

    def bode(self, frequencies: ArrayLike | None = None, **options: Any) -> Figure:
        """Gain and phase against frequency. See `reporting.bode.plot_bode` for the options."""
        return plot_bode(self, frequencies, **options)

    def discretize(self, sample_time: float, method: str = "zoh") -> Linearization:
        """The sampled model, by "zoh", "foh", "tustin", "euler" or "backward"."""
        if self.sample_time:
            raise LoopwrightError(f"The model is sampled already, every {self.sample_time:g}.")
        if method not in _METHODS:
            raise LoopwrightError(f"There is no method '{method}'. {suggest(method, _METHODS)}")
        if not 0 < sample_time < np.inf:
            raise LoopwrightError(f"The sample time is {sample_time}. Give a positive number.")
        convert: Any = cont2discrete
        A, B, C, D, _ = convert((self.A, self.B, self.C, self.D), float(sample_time), _METHODS[method])
        return replace(self, A=A, B=B, C=C, D=D, sample_time=float(sample_time))

    def to_block(self, **parameters: Any) -> Block:
        return from_system(self, **parameters)

    def to_scipy(self) -> Any:
        """A `scipy.signal.StateSpace`."""
        timing: dict[str, Any] = {"dt": self.sample_time} if self.sample_time else {}
        return StateSpace(self.A, self.B, self.C, self.D, **timing)

    def to_control(self) -> Any:
        """A `control.StateSpace`. Its labels cannot hold a dot, so they have "_" there."""
        labels = {side: [n.replace(".", "_") for n in getattr(self, side)] for side in ("states", "inputs", "outputs")}
        return require("control").ss(self.A, self.B, self.C, self.D, self.sample_time or 0, **labels)
