"""Controllers that adaptive critics train."""

from math import pi, sqrt, tan

import numpy as np

from loopwright import blocks
from loopwright.diagrams import Diagram
from loopwright.library.approximators import Perceptron
from loopwright.library.critics import Actor, Critic, Episodes, QuadraticUtility, critic_loop, tracking_design
from loopwright.library.plants import CartPole


def dhp_tracking() -> Diagram:
    """Dual heuristic programming trains a fuzzy controller to track, as in Rogers, Shannon and Lendaris (2001).

    This is their case 4: the controller and the critic share their membership functions, and both train them.
    Step k is made at time k. `reference` gives the rows r[k+1] and r[k+2], and any source of that shape can replace it.
    """
    diagram = tracking_design(case=4, sets="basic")
    diagram.name = "dhp_tracking"
    return diagram


def dhp_moving_reference() -> Diagram:
    """The same design learns to track far better from a reference that keeps moving: low-pass filtered noise.

    Levels that hold for 40 steps teach a controller that the reference stays put, so it lags behind one that moves.
    """
    source = Diagram()
    num, den = _butterworth(cutoff=0.1)
    noise_gain = np.sqrt(np.mean(abs(np.fft.fft(num, 512) / np.fft.fft(den, 512)) ** 2))
    noise = source.add("noise", blocks.GaussianNoise(std=[0.75 / noise_gain] * 2))
    smooth = noise >> source.add("filter", blocks.TransferFunction(num=num, den=den, sample_time=1))
    limited = smooth >> source.add("limit", blocks.Saturation(lower=-1.5, upper=1.5))
    rows = limited >> source.add("rows", blocks.TappedDelay(taps=1, include_current=True))
    rows >> source.add("y", blocks.Outport())
    diagram = dhp_tracking().replace("reference", source.as_subsystem(sample_time=1))
    diagram.name = "dhp_moving_reference"
    return diagram


def _butterworth(cutoff: float) -> tuple[list[float], list[float]]:
    """A second-order low-pass filter in z, with its cutoff as a share of the Nyquist frequency."""
    w = tan(pi * cutoff / 2)
    return [w * w, 2 * w * w, w * w], [1 + sqrt(2) * w + w * w, 2 * (w * w - 1), 1 - sqrt(2) * w + w * w]


def cart_pole_critic() -> Diagram:
    """Two perceptrons learn by dual heuristic programming to balance a pole and bring its cart to the middle.

    The controller starts at zero, so at first the pole falls. Each episode starts from a random state, and ends after
    four seconds or when the pole or the cart is too far out.
    """
    reach = np.array([1.0, 1.0, 0.3, 1.0])
    plant = Episodes(plant=CartPole(), hits=80, lower=-reach, upper=reach, limit=[3, 6, 0.8, 6], sample_time=0.05)
    actor = Actor(approximator=Perceptron(inputs=4, hidden=(12,), scale=2 * reach, tuned="all"), gains=0.3)
    slopes = Perceptron(inputs=4, outputs=4, hidden=(24,), scale=2 * reach, tuned="all", seed=1)
    utility = QuadraticUtility(Q=[0.05, 0.01, 0.5, 0.01], R=0.001)
    diagram = critic_loop(plant, actor, Critic(approximator=slopes, gains=0.003, discount=0.99), utility, limit=None)
    diagram.name, diagram.simulation = "cart_pole_critic", {"stop": 10_000}
    return diagram
