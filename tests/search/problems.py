"""Costs with known answers, after Passino. Each takes points as rows."""

import numpy as np

from loopwright.library import search

HILLS = np.array([
    (5, 0.1, 15, 20), (-2, 0.08, 20, 15), (3, 0.08, 25, 10), (2, 0.1, 10, 10), (-2, 0.5, 5, 10),
    (-4, 0.1, 15, 5), (-2, 0.5, 8, 25), (-2, 0.5, 21, 25), (2, 0.5, 25, 16), (2, 0.5, 5, 14),
])  # fmt: skip
FIELD = search.Space([0, 0], [30, 30])
LOWEST_POINT, LOWEST = (15.01617295, 4.98368154), -3.986696127
GAINS = search.Space([-5, -500], [0, 0], names=["kp", "kd"])


def hills(points):
    height, sharpness, x, y = HILLS.T
    points = np.asarray(points)
    return np.exp(-sharpness * ((points[..., :1] - x) ** 2 + (points[..., 1:] - y) ** 2)) @ height


def tanker(gains, load=(5.88, -16.91, 0.45, 1.43), noise=None):
    """The cost of a 45 degree turn under PD steering, by RK4 in steps of 1 s. `noise` is the heading sensor's RNG."""
    kp, kd = np.transpose(gains)
    k, (tau1, tau2, tau3) = load[0] / 70, np.multiply(load[1:], 70)

    def rates(x, rudder):
        turn = x[2] + k * tau3 / (tau1 * tau2) * rudder
        drive = (k * rudder - x[1] * x[1] * x[1] - x[1]) / (tau1 * tau2)
        return np.array([x[1], turn, drive - (1 / tau1 + 1 / tau2) * turn])

    x, cost, error, model, wanted = np.zeros((3, len(kp))), 0.0, 0.0, 0.0, 0.0
    for t in range(1201):
        if t % 10 == 0:
            before, wanted = wanted, np.radians(45) * (t >= 100)
            measured = x[0] + (np.radians(noise.uniform(-0.01, 0.01, len(kp))) if noise else 0)
            previous, error = error, wanted - measured
            rudder = np.clip(kp * error + kd * (error - previous) / 10, -np.radians(80), np.radians(80))
            model = (29 * model + wanted + before) / 31
        cost = cost + (x[0] - model) ** 2 + 0.01 * rudder**2
        a = rates(x, rudder)
        b = rates(x + a / 2, rudder)
        c = rates(x + b / 2, rudder)
        x = x + (a + 2 * b + 2 * c + rates(x + c, rudder)) / 6
    return cost


def side_by_side(cost, space, method, seeds, start=None):
    """The outcomes of one search per seed, whose batches are evaluated together."""
    searches = [search.Search(space, method, start=start, seed=seed) for seed in range(seeds)]
    while running := [each for each in searches if not each.done]:
        costs = cost(np.vstack([each.ask() for each in running]))
        for each, share in zip(running, np.split(costs, len(running)), strict=True):
            each.tell(share)
    return [each.outcome() for each in searches]
