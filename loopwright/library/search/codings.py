"""How the genetic algorithm writes traits as genes, and crosses and mutates them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from loopwright.errors import LoopwrightError
from loopwright.library.search.space import Array, Space

Integers = NDArray[np.int64]

MAX_DIGITS = {10: 15, 2: 52}  # What a float holds exactly.


class Digits:
    """Chromosomes of `digits` genes per trait, in some base.

    A trait's genes are the digits of one integer, so crossover and mutation are arithmetic on an array with one
    entry per trait, and the genes are never spelt out.
    """

    def __init__(self, space: Space, base: int, digits: int) -> None:
        self.space, self.base, self.digits = space, base, digits
        self.genes = digits * space.size
        self._places = base ** np.arange(digits)
        genes_after_site = digits * np.arange(1, space.size + 1) - np.arange(self.genes + 1)[:, None]
        self._tail_moduli = base ** np.clip(genes_after_site, 0, digits)

    def splice(self, heads: Integers, tails: Integers, sites: Integers) -> Integers:
        """Each row has its first `sites` genes from `heads`, and the rest from `tails`."""
        moduli = self._tail_moduli.take(sites, axis=0)
        return np.asarray(heads - heads % moduli + tails % moduli)

    def mutate(self, words: Integers, probability: float, rng: np.random.Generator) -> Integers:
        """Each gene becomes, with `probability`, one of the other digits."""
        draws = rng.random(words.size * self.digits)
        (hits,) = (draws < probability).nonzero()
        word, position = np.divmod(hits, self.digits)
        places = self._places[position]
        mutated = words.flatten()
        old = mutated[word] // places % self.base
        new = (old + 1 + (rng.random(hits.size) * (self.base - 1)).astype(np.int64)) % self.base
        np.add.at(mutated, word, (new - old) * places)
        return mutated.reshape(words.shape)


class Decimal(Digits):
    """A sign gene (below 5 is negative), then `digits` decimal digits, `whole_digits` of them before the point."""

    def __init__(self, space: Space, digits: int, whole_digits: int | None) -> None:
        super().__init__(space, 10, digits + 1)
        self._sign_place = 10**digits
        # Far from zero, a narrow range would spend its genes on leading digits that cannot change.
        remote = (np.abs(space.snap(np.zeros(space.size))) > space.width) & (whole_digits is None)
        self._origin = np.where(remote, space.lower + space.width / 2, 0.0)
        largest = np.maximum(space.upper - self._origin, self._origin - space.lower)
        needed = np.floor(np.log10(largest)) + 1
        if whole_digits is not None and whole_digits < needed.max():
            raise LoopwrightError(
                f"'whole_digits' is {whole_digits}, but '{space.names[needed.argmax()]}' reaches "
                f"{largest.max():g}. Raise it to {needed.max():.0f}, or leave it out."
            )
        self._scale = 10.0 ** (digits - (needed if whole_digits is None else whole_digits))

    def encode(self, points: Array) -> Integers:
        counts = (points - self._origin) * self._scale
        magnitudes: Integers = np.minimum(np.rint(np.abs(counts)), self._sign_place - 1).astype(np.int64)
        return np.asarray(np.where(counts < 0, magnitudes, magnitudes + 9 * self._sign_place))

    def decode(self, words: Integers) -> Array:
        counts = np.copysign(words % self._sign_place, words - 5 * self._sign_place)
        return np.asarray(counts / self._scale + self._origin)


class Binary(Digits):
    """`digits` bits that count equal steps from the lower bound to the upper."""

    def __init__(self, space: Space, digits: int) -> None:
        super().__init__(space, 2, digits)
        self._step = space.width / (2**digits - 1)

    def encode(self, points: Array) -> Integers:
        counts = np.rint((points - self.space.lower) / self._step)
        return np.asarray(np.minimum(counts, 2**self.digits - 1), np.int64)

    def decode(self, words: Integers) -> Array:
        return np.asarray(self.space.lower + words * self._step)


class Real:
    """Each trait is one gene, which mutates by a normal step."""

    def __init__(self, space: Space, spread: float) -> None:
        self.genes = space.size
        self._deviations = space.lengths("spread", None, spread)

    def encode(self, points: Array) -> Array:
        return points

    def decode(self, traits: Array) -> Array:
        return traits

    def splice(self, heads: Array, tails: Array, sites: Integers) -> Array:
        """Each row has its first `sites` genes from `heads`, and the rest from `tails`."""
        return np.where(np.arange(self.genes) < sites[:, None], heads, tails)

    def mutate(self, traits: Array, probability: float, rng: np.random.Generator) -> Array:
        """Each gene takes a step with `probability`."""
        hit = rng.random(traits.shape) < probability
        return traits + hit * self._deviations * rng.standard_normal(traits.shape)


@lru_cache(maxsize=32)
def coding_for(
    space: Space, name: str, digits: int | None, whole_digits: int | None, spread: float
) -> Decimal | Binary | Real:
    """The coding of that name, whose tables are built once for a search."""
    if name == "real":
        return Real(space, spread)
    base, digits = (10, digits or 6) if name == "decimal" else (2, digits or 20)
    if digits > MAX_DIGITS[base]:
        raise LoopwrightError(f"'digits' is {digits}, but a {name} trait holds at most {MAX_DIGITS[base]}.")
    return Decimal(space, digits, whole_digits) if name == "decimal" else Binary(space, digits)
