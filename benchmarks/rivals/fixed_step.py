"""RK4 as a solver for `solve_ivp`. bdsim and python-control have no fixed step, but pass a solver class on."""

from math import floor

import numpy as np
from problems import STEP
from scipy.integrate import DenseOutput, OdeSolver


class RK4(OdeSolver):
    def __init__(self, fun, t0, y0, t_bound, vectorized=False, **unused):
        super().__init__(fun, t0, y0, t_bound, vectorized)

    def _step_impl(self):
        t, y, end = self.t, self.y, STEP * (floor(self.t / STEP + 1e-6) + 1)
        end = self.t_bound if end > self.t_bound - 1e-9 else end
        h, k1 = end - t, self.fun(t, y)
        k2 = self.fun(t + h / 2, y + h / 2 * k1)
        k3 = self.fun(t + h / 2, y + h / 2 * k2)
        self.t, self.y_old, self.y = end, y, y + h / 6 * (k1 + 2 * (k2 + k3) + self.fun(end, y + h * k3))
        return True, None

    def _dense_output_impl(self):
        return _Line(self.t_old, self.t, self.y_old, self.y)


class _Line(DenseOutput):
    """The workloads record at the ends of steps, where a straight line is exact."""

    def __init__(self, t_old, t, y_old, y):
        super().__init__(t_old, t)
        self.ends = np.array([y_old, y]).T

    def _call_impl(self, t):
        share = (t - self.t_old) / (self.t - self.t_old)
        return self.ends @ np.array([1 - share, share])
