"""A fit as a least-squares problem in the flat vector of tuned parameters."""

from typing import Any

import numpy as np

from loopwright.compiler import RowFunction
from loopwright.compiler.graph import Floats
from loopwright.errors import LoopwrightError
from loopwright.library.approximators import Approximator
from loopwright.library.approximators.data import Samples, as_rows

MOST_MATRIX_ENTRIES = 100_000_000


class Problem:
    """Minimise the weighted squared errors of a model over samples, within bounds."""

    def __init__(self, model: Approximator, samples: Samples, weights: Any, bounds: dict[str, Any]) -> None:
        self.model, self.samples = model, samples
        self.weights = np.ones((len(samples.x), 1)) if weights is None else _checked_weights(weights, len(samples.x))
        try:
            self.lower, self.upper = model.flat_bounds(bounds)
        except ValueError as error:
            raise LoopwrightError(f"fit: {error}.") from None
        if np.any(self.lower > self.upper):
            raise LoopwrightError("fit: a lower bound is above its upper bound. Give each pair as (lower, upper).")
        self.start = self.projected(model.flatten())
        self.rank: int | None = None
        """The rank of the last linear system that was solved without damping."""
        self._outputs = RowFunction(lambda theta, x: model.evaluate(x, model.unflatten(theta)), shared=1)
        self._slopes = RowFunction(lambda theta, x: model.regressor(x, model.unflatten(theta)), shared=1)

    def projected(self, theta: Floats) -> Floats:
        return np.clip(theta, self.lower, self.upper)

    def largest_in_group(self, values: Floats) -> Floats:
        """For each parameter, the largest of the values that belong to its group."""
        largest: Floats = self.model.flatten({name: np.max(v) for name, v in self.model.unflatten(values).items()})
        return largest

    def residuals(self, theta: Floats, samples: Samples) -> Floats:
        if not np.isfinite(theta).all():
            return np.full(samples.y.shape, np.inf)
        residuals: Floats = samples.y - self._outputs(theta, samples.x).reshape(samples.y.shape)
        return residuals

    def cost(self, theta: Floats) -> float:
        """The weighted mean squared error."""
        return float(np.mean(self.weights * self.residuals(theta, self.samples) ** 2) / np.mean(self.weights))

    def linearised(self, theta: Floats, rows: Any = slice(None)) -> tuple[Floats, Floats]:
        """The weighted Jacobian of the outputs and the weighted residuals, with a row for each sample and output."""
        samples, roots = Samples(self.samples.x[rows], self.samples.y[rows]), np.sqrt(self.weights[rows])
        check_size(samples.y.size, theta.size)
        slopes = self._slopes(theta, samples.x).reshape(*samples.y.shape, -1)
        slopes *= roots[:, :, None]
        if not np.isfinite(slopes).all():
            raise LoopwrightError("The fit overflowed: a gradient is not finite. Use scale=True, or give bounds.")
        return slopes.reshape(-1, theta.size), (roots * self.residuals(theta, samples)).ravel()


def check_size(rows: int, parameters: int) -> None:
    if rows * parameters > MOST_MATRIX_ENTRIES:
        raise LoopwrightError(
            f"The fit needs a matrix of {rows:,} by {parameters:,}, and the limit is {MOST_MATRIX_ENTRIES:,} entries. "
            'Tune fewer parameters, or use method="steepest_descent" with a batch_size.'
        )


def _checked_weights(weights: Any, count: int) -> Floats:
    column = as_rows(weights, "weights", 1)
    if len(column) != count:
        raise LoopwrightError(f"'weights' has shape {np.shape(weights)}. Give one for each sample: shape ({count},).")
    if column.min() < 0 or not column.any():
        row = int(column.argmin())
        raise LoopwrightError(f"Row {row} of 'weights' is {column[row, 0]}. None may be negative, nor all of them 0.")
    return column
