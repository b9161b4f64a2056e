"""A random stream for each examinee.

A draw is a function of the seed, the examinee's index, a purpose and a counter (SplitMix64), and of nothing
else. So results cannot depend on batches or workers, and a saved test needs no generator state.
"""

import zlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shadowcat.arrays import Floats, RowWise
from shadowcat.errors import InputError

Words = NDArray[np.unsignedinteger]


# SplitMix64's constants. Making a NumPy scalar takes as long as using it.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIXES = (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)), (np.uint64(27), np.uint64(0x94D049BB133111EB))
_LAST_SHIFT = np.uint64(31)


def _split(state: Words, counter: ArrayLike) -> Words:
    z = state + (np.array(counter, ndmin=1).astype(np.uint64) * _GOLDEN + _GOLDEN)
    for shift, factor in _MIXES:
        z ^= z >> shift
        z *= factor
    z ^= z >> _LAST_SHIFT
    return z


@lru_cache(maxsize=16, typed=True)
def _first_state(seed: int) -> Words:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


@dataclass(frozen=True, eq=False)
class Streams(RowWise):
    keys: Words

    @classmethod
    def of(cls, seed: int, index: ArrayLike) -> "Streams":
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        return cls(_split(_first_state(seed), index))

    def fork(self, purpose: str, number: ArrayLike = 0) -> "Streams":
        """Independent streams for one purpose. `number` is one value, or one an examinee."""
        return Streams(_split(_split(self.keys, zlib.crc32(purpose.encode())), number))

    def uniform_at(self, counter: ArrayLike) -> Floats:
        """The U(0, 1) draws with these numbers: (n,) for all alike, or (examinees, n). Never 0 or 1."""
        bits = _split(self.keys[:, None], counter) >> np.uint64(12)
        return (bits.view(np.int64) + 0.5) * 2.0**-52

    def uniform(self, n: int) -> Floats:
        """The first n draws of each stream, shaped (examinees, n)."""
        return self.uniform_at(np.arange(n))

    def normal(self, n: int) -> Floats:
        """n standard normal draws an examinee, by Box and Muller's transform."""
        u = self.uniform(2 * n)
        return np.sqrt(-2 * np.log(u[:, ::2])) * np.cos(2 * np.pi * u[:, 1::2])
