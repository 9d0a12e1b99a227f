"""Response surfaces: the cost over a design, a polynomial fitted to it, and their contours."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import MaxNLocator
lazy from matplotlib.tri import Triangulation
lazy from scipy.optimize import lsq_linear

from loopwright.errors import LoopwrightError, suggest
from loopwright.files import FilePath, replacing
from loopwright.library.search import Outcome, Space
from loopwright.library.search.space import Array
from loopwright.solver import designs

MAX_SADDLE_VARIABLES = 12  # The search of a box's faces takes 3^n points.


class Optimum(NamedTuple):
    """The lowest point of a surface, by name, and the cost there."""

    point: dict[str, float]
    cost: float


class Surface:
    """The costs at the rows of a design. A NaN or an infinity marks a failed run, which ranks last.

    `costs` has one entry per row. With one such list for each condition, the surface is their sum.
    """

    def __init__(self, design: Mapping[str, ArrayLike], costs: ArrayLike) -> None:
        self.names = tuple(design)
        try:
            self.points = np.array([design[name] for name in self.names], float).T
            table = np.atleast_2d(np.asarray(costs, float))
        except TypeError, ValueError:
            raise LoopwrightError("A surface needs columns of numbers and lists of costs, all of one length.") from None
        if self.points.ndim != 2 or not self.points.size or not np.isfinite(self.points).all():
            raise LoopwrightError("A surface needs a design with one finite number in each row of each column.")
        if table.shape[1:] != (rows := len(self.points),) or not table.size:
            raise LoopwrightError(
                f"The costs have shape {np.shape(costs)}, but the design has {rows} rows. "
                f"Give shape ({rows},), or (conditions, {rows})."
            )
        self.costs: Array = np.where(np.isfinite(table), table, np.inf).sum(axis=0)
        if np.isinf(self.costs).all():
            raise LoopwrightError(f"All {rows} candidates diverged: none has a finite cost. Narrow the design.")

    def optimum(self) -> Optimum:
        """The row with the lowest cost."""
        return _lowest(self.names, self.points, self.costs)

    def fit(self, order: int = 2) -> Polynomial:
        """The least-squares polynomial of order 1 or 2 through the runs that did not fail."""
        if order not in (1, 2):
            raise LoopwrightError(f"The order is {order!r}. Give 1 for a plane or 2 for a quadratic.")
        box = Space(self.points.min(axis=0), self.points.max(axis=0), names=self.names)
        finite = np.isfinite(self.costs)
        coded, costs = _coded(box, self.points[finite]), self.costs[finite]
        first, second = np.triu_indices(box.size if order == 2 else 0)
        terms = np.column_stack([np.ones(len(coded)), coded, coded[:, first] * coded[:, second]])
        weights, _, rank, _ = np.linalg.lstsq(terms, costs)
        if rank < len(weights):
            raise LoopwrightError(
                f"The {len(costs)} usable runs fix only {rank} of the {len(weights)} coefficients of order {order}. "
                f"Use more runs, with at least {order + 1} levels of each variable."
            )
        products = np.zeros((box.size, box.size))
        products[first, second] = weights[1 + box.size :]
        residual = float(np.sqrt(np.mean((terms @ weights - costs) ** 2)))
        return Polynomial(box, float(weights[0]), weights[1 : 1 + box.size], products + products.T, residual)

    def plot(
        self,
        file: FilePath | None = None,
        *,
        path: Outcome | ArrayLike | None = None,
        axes: Axes | None = None,
        log: bool = False,
    ) -> Axes:
        """Draw the contours of a surface of two variables, its optimum and a search's `path`, and save any `file`.

        `log` spaces the contours by ratio. Without `axes` the figure is a new one, which opens no window.
        """
        if len(self.names) != 2:
            raise LoopwrightError(f"Contours need two variables, not {len(self.names)}. Hold the others fixed.")
        axes = axes or Figure(layout="constrained").add_subplot()
        self._draw_contours(axes, log)
        if path is not None:
            _draw_path(axes, _route(path) if isinstance(path, Outcome) else np.asarray(path, float))
        best = self.optimum()
        axes.plot(*best.point.values(), "*", ms=14, mfc="gold", mec="black", clip_on=False, label="lowest")
        axes.set_xlabel(self.names[0], parse_math=False)
        axes.set_ylabel(self.names[1], parse_math=False)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1.02), ncols=3, frameon=False, borderaxespad=0)
        if file is not None:
            _save(axes.get_figure(root=True), file)
        return axes

    def _draw_contours(self, axes: Axes, log: bool) -> None:
        finite, spans = np.isfinite(self.costs), np.ptp(self.points, axis=0)
        if np.linalg.matrix_rank(self.points - self.points[0]) < 2:
            raise LoopwrightError("The design's points lie on one line, so they have no contours. Vary both variables.")
        low, high = float(self.costs.min()), float(self.costs[finite].max())
        if log and low <= 0:
            raise LoopwrightError(f"log=True needs positive costs, but the lowest is {low:g}. Leave it out.")
        # Triangles are chosen in a square box, or else variables of unlike sizes would make slivers of them.
        triangles = Triangulation(*(self.points / spans).T).triangles
        whole = triangles[finite[triangles].all(axis=1)]
        if not len(whole):
            raise LoopwrightError("So many runs failed that no three neighbours are left to draw. Narrow the design.")
        mesh = Triangulation(self.points[:, 0], self.points[:, 1], whole)
        log = log and high > low
        levels = np.geomspace(low, high, 21) if log else MaxNLocator(20).tick_values(low, high)
        heights = np.where(finite, self.costs, high)
        bands = axes.tricontourf(mesh, heights, levels=levels, norm="log" if log else None, cmap="viridis")
        axes.figure.colorbar(bands, ax=axes, label="cost", format="%.3g")


@dataclass(frozen=True)
class Polynomial:
    """cost = constant + gradient . z + z . hessian . z / 2, where each z runs from -1 to 1 across the box.

    `residual` is the root mean square of the fit's errors.
    """

    box: Space
    constant: float
    gradient: Array
    hessian: Array
    residual: float

    def __call__(self, points: ArrayLike) -> Array:
        """The fitted cost at a point, or at each row."""
        if np.shape(points)[-1:] != (self.box.size,):
            raise LoopwrightError(
                f"The points have shape {np.shape(points)}. Give {', '.join(self.box.names)} in each."
            )
        z = _coded(self.box, np.asarray(points, float))
        return np.asarray(self.constant + ((self.gradient + z @ self.hessian / 2) * z).sum(axis=-1))

    def optimum(self) -> Optimum:
        """The lowest point within the box, be the polynomial a plane, a bowl, a saddle or a dome."""
        points = self.box.clip(self.box.lower + (self._candidates() + 1) / 2 * self.box.width)
        return _lowest(self.box.names, points, self(points))

    def surface(self, levels: int = 61) -> Surface:
        """The polynomial on a grid over the box, for plotting."""
        lines = np.linspace(self.box.lower, self.box.upper, levels).T
        design = designs.grid(dict(zip(self.box.names, lines, strict=True)))
        return Surface(design, self(np.column_stack(list(design.values()))))

    def _candidates(self) -> Array:
        """Coded points, one of which is the lowest in the box."""
        if not self.hessian.any():
            return -np.sign(self.gradient)[None]
        if _is_bowl(self.hessian):
            unit = np.abs(self.hessian).max()  # The solver's tolerance is absolute.
            root = np.linalg.cholesky(self.hessian / unit)
            target = -np.linalg.solve(root, self.gradient / unit)
            return np.array([lsq_linear(root.T, target, (-1, 1), method="bvls").x])
        if self.box.size > MAX_SADDLE_VARIABLES:
            raise LoopwrightError(
                f"The fit is not convex and has {self.box.size} variables, over the limit of {MAX_SADDLE_VARIABLES} "
                "for an exact optimum. Pass it to search.minimize instead."
            )
        return np.vstack([self._face_minima(free) for free in designs.corner_signs(self.box.size) > 0])

    def _face_minima(self, free: Any) -> Array:
        """The stationary point of each face of the box along which the `free` variables vary, if it is a minimum."""
        curvature = self.hessian[np.ix_(free, free)]
        if not _is_bowl(curvature):
            return np.empty((0, self.box.size))
        corners = designs.corner_signs(int((~free).sum()))
        z = np.zeros((len(corners), self.box.size))
        z[:, ~free] = corners
        z[:, free] = -np.linalg.solve(curvature, (self.gradient + z @ self.hessian)[:, free].T).T
        return z


def _is_bowl(hessian: Array) -> bool:
    curvatures = np.linalg.eigvalsh(hessian)
    return bool((curvatures > 1e-12 * curvatures.max(initial=0)).all())


def _coded(box: Space, points: Array) -> Array:
    return np.asarray(2 * (points - box.lower) / box.width - 1)


def _lowest(names: tuple[str, ...], points: Array, costs: Array) -> Optimum:
    best = costs.argmin()
    return Optimum(dict(zip(names, points[best].tolist(), strict=True)), float(costs[best]))


def _route(outcome: Outcome) -> Array:
    if outcome.start is not None and len(outcome.start) == 1:
        return np.vstack([outcome.start, outcome.history.path])
    return outcome.history.path


def _draw_path(axes: Axes, path: Array) -> None:
    if path.shape[1:] != (2,) or not path.size:
        raise LoopwrightError(f"The path has shape {path.shape}. Give one row of two numbers for each point.")
    style: dict[str, Any] = {"color": "orangered", "clip_on": False}
    axes.plot(*path.T, ".-", linewidth=1.2, label="search", **style)
    axes.plot(*path[0], "o", mfc="white", label="start", **style)


def _save(figure: Any, file: FilePath) -> None:
    formats = figure.canvas.get_supported_filetypes()
    with replacing(file) as draft:
        if (kind := draft.suffix[1:].lower()) not in formats:
            raise LoopwrightError(f"'{file}' does not end in the name of a picture format. {suggest(kind, formats)}")
        figure.savefig(draft)
