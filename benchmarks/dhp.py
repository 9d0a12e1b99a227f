"""Time a DHP training step against the same step written by hand for Numba, and the wait for the first step.

Run `python benchmarks/dhp.py`, with Numba installed. Times are CPU times, best of several runs taken in turn.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle threads would count as CPU time.

import subprocess
import sys
from math import cos, exp, sin
from time import process_time

import numba
import numpy as np

import loopwright as lw

STEPS, REPEATS, RULES = 240_000, 7, 243
FIRST_STEP = """
import time, loopwright as lw
lw.simulate(lw.example("dhp_tracking"), stop=1)
print(time.process_time())
"""

# Plain fastmath would let the compiler assume that there is no NaN, and drop the test for divergence.
compiled = numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy")


@compiled
def fire(z, centres, spreads, d, p, w):
    """The distances d, normalised memberships p and rule strengths w."""
    for i in range(5):
        for m in range(3):
            d[i, m] = (z[i] - centres[i, m]) / spreads[i, m]
        least = min(d[i, 0] ** 2, d[i, 1] ** 2, d[i, 2] ** 2)
        for m in range(3):
            p[i, m] = exp(0.5 * (least - d[i, m] ** 2))
        share = 1 / (p[i, 0] + p[i, 1] + p[i, 2])
        for m in range(3):
            p[i, m] *= share
    w[0], size = 1.0, 1
    for i in range(4, -1, -1):
        low, middle, high = w[:size], w[size : 2 * size], w[2 * size : 3 * size]
        a, b, c = p[i, 0], p[i, 1], p[i, 2]
        for j in range(size):
            middle[j], high[j], low[j] = b * low[j], c * low[j], a * low[j]
        size *= 3


@compiled
def forward(W, z, w, f, y):
    z0, z1, z2, z3, z4 = z[0], z[1], z[2], z[3], z[4]
    for o in range(len(W)):
        total = 0.0
        for j in range(RULES):
            rule = W[o, 0, j] * z0 + W[o, 1, j] * z1 + W[o, 2, j] * z2 + W[o, 3, j] * z3 + W[o, 4, j] * z4 + W[o, 5, j]
            f[o, j] = rule
            total += rule * w[j]
        y[o] = total


@compiled
def backward(v, w, f, y, h, S):
    """S[i, m]: the gradient of v.y by the logarithm of each membership."""
    h[:] = 0.0
    for o in range(len(f)):
        weight, mean = v[o], y[o]
        for j in range(RULES):
            h[j] += weight * (f[o, j] - mean) * w[j]
    size = RULES
    for i in range(5):
        size //= 3
        low, middle, high = h[:size], h[size : 2 * size], h[2 * size : 3 * size]
        a = b = c = 0.0
        for j in range(size):
            a, b, c = a + low[j], b + middle[j], c + high[j]
            low[j] += middle[j] + high[j]
        S[i, 0], S[i, 1], S[i, 2] = a, b, c


@compiled
def descend(W, gain, v, z, w):
    for o in range(len(W)):
        for k in range(6):
            step = gain * v[o] * z[k]
            for j in range(RULES):
                W[o, k, j] -= step * w[j]


@compiled
def train_by_hand(r, centres, spreads, steps):
    """Case 4, in which both networks share, and train, one set of antecedents. Returns the last state."""
    Wa, Wc = np.zeros((2, 6, RULES)), np.zeros((3, 6, RULES))
    fa, fc, h, w, w_next = np.zeros((2, RULES)), np.zeros((3, RULES)), np.zeros(RULES), np.zeros(RULES), np.zeros(RULES)
    d, d_next, p, Sa, Sc = np.zeros((5, 3)), np.zeros((5, 3)), np.zeros((5, 3)), np.zeros((5, 3)), np.zeros((5, 3))
    z, z_next, u, v, g, e = np.ones(6), np.ones(6), np.zeros(2), np.zeros(2), np.zeros(3), np.zeros(3)
    estimate = np.zeros(3)
    x1 = x2 = x3 = 0.0
    for t in range(steps):
        z[0], z[1], z[2], z[3], z[4] = x1, x2, x3, r[t + 1, 0], r[t + 1, 1]
        fire(z, centres, spreads, d, p, w)
        forward(Wa, z, w, fa, u)
        u1, u2 = u[0], u[1]
        q = x1 * u1
        by_q, by_x1, by_x3 = 1 / (1 + q * q), 1 / (1 + x1 * x1), 1 / (1 + x3 * x3)
        b11, b12, b32 = 2 + 3 * q * by_q**2, x1 + 2 * x1 * by_x1, 3 + sin(2 * x1)
        n1 = 0.9 * x1 * sin(x2) + (2 + 1.5 * q * by_q) * u1 + b12 * u2
        n2, n3 = x3 * (1 + sin(4 * x3) + by_x3), b32 * u2
        if not (abs(n1) <= 100 and abs(n2) <= 100 and abs(n3) <= 100):
            break
        z_next[0], z_next[1], z_next[2], z_next[3], z_next[4] = n1, n2, n3, r[t + 2, 0], r[t + 2, 1]
        fire(z_next, centres, spreads, d_next, p, w_next)
        forward(Wc, z_next, w_next, fc, g)
        forward(Wc, z, w, fc, estimate)
        g[0] += n1 - z[3]
        g[1] += n2 - z[4]
        v[0], v[1] = b11 * g[0], b12 * g[0] + b32 * g[2]
        backward(v, w, fa, u, h, Sa)
        a11 = 0.9 * sin(x2) + 1.5 * u1 * u1 * (1 - q * q) * by_q**2 + (1 + 2 * (1 - x1 * x1) * by_x1**2) * u2
        e[0] = estimate[0] - a11 * g[0] - 2 * cos(2 * x1) * u2 * g[2]
        e[1] = estimate[1] - 0.9 * x1 * cos(x2) * g[0]
        e[2] = estimate[2] - (1 + sin(4 * x3) + 4 * x3 * cos(4 * x3) + (1 - x3 * x3) * by_x3**2) * g[1]
        for i in range(3):
            through_actor, v1, v2 = 0.0, v[0], v[1]
            for j in range(RULES):
                through_actor += (v1 * Wa[0, i, j] + v2 * Wa[1, i, j]) * w[j]
            for m in range(3):
                through_actor -= Sa[i, m] * d[i, m] / spreads[i, m]
            e[i] -= through_actor
        backward(e, w, fc, estimate, h, Sc)
        descend(Wc, 0.005, e, z, w)
        descend(Wa, 0.002, v, z, w)
        for i in range(5):
            for m in range(3):
                step = (0.0002 * Sa[i, m] + 0.000005 * Sc[i, m]) * d[i, m] / spreads[i, m]
                centres[i, m] -= step
                spreads[i, m] = max(spreads[i, m] - step * d[i, m], 0.05)
        x1, x2, x3 = n1, n2, n3
    else:
        return np.array([x1, x2, x3])
    raise ArithmeticError("The trial diverged.")


def seconds(work, *args):
    start = process_time()
    work(*args)
    return process_time() - start


def main():
    design = lw.example("dhp_tracking")
    sets = design["controller"].approximator.groups()
    rows = lw.simulate(design, stop=STEPS, record=["reference.y"])["reference.y"]
    r = np.vstack([rows[:1, 0], rows[:, 0]])

    def by_hand(steps):
        return train_by_hand(r, sets["centres"].copy(), sets["spreads"].copy(), steps)

    def as_diagram(steps):
        return lw.simulate(design, stop=steps, times=[steps], record=["plant.x"])["plant.x"][-1]

    numba_start = seconds(by_hand, 1)
    np.testing.assert_allclose(as_diagram(1000), by_hand(1000), rtol=0, atol=1e-9)
    runs = [[seconds(work, steps) for work in (as_diagram, by_hand) for steps in (1, STEPS)] for _ in range(REPEATS)]
    setting_up, ours, _, theirs = np.min(runs, axis=0)
    stepping = ours - setting_up
    first = min(float(subprocess.check_output([sys.executable, "-c", FIRST_STEP])) for _ in range(3))
    print(f"step, by hand in Numba   {theirs / STEPS * 1e6:5.2f} us")
    print(f"step, as a diagram       {stepping / STEPS * 1e6:5.2f} us, {stepping / theirs:.2f} times")
    print(f"whole call of simulate   {ours:5.2f} s, {ours / theirs:.2f} times")
    print(f"first step               {first:5.2f} s from the start of Python; Numba compiles for {numba_start:.2f} s")


if __name__ == "__main__":
    main()
