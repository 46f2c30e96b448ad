"""What the compiled code of models and engines shares: options and random draws."""

import logging
from typing import Any

import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.random import Generator

from consensus.numerics.caching import cached_njit

# Arithmetic may be fused and rearranged a little; infinities keep their meaning.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,  # which only takes time to compile
    "fastmath": {"contract", "arcp", "nsz"},
}
compiled = cached_njit(nogil=True, **OPTIONS)
# For small functions in hot loops: the compiler must merge them into their callers.
inlined = cached_njit(forceinline=True, **OPTIONS)
# For a function with one caller. Numba optimises a kernel again in each kernel above
# it, so pasting its text into the caller saves a round.
pasted = cached_njit(inline="always", **OPTIONS)
# For a function that only kernels call, which saves compiling a way in from Python. Its
# sums may be added in any order, so that their loops can be vectorised.
inner = register_jitable(**OPTIONS | {"fastmath": OPTIONS["fastmath"] | {"reassoc"}})

# No drawn probability is smaller, so that no rating is ever impossible.
TINY = 1e-100
GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class _Notice(event.Listener):
    """Says, once, why the first fit after installing is slow."""

    said = False

    def on_start(self, happening: event.Event) -> None:
        kernel = happening.data["dispatcher"]
        is_ours = (kernel.py_func.__module__ or "").startswith("consensus.")
        if not self.said and is_ours and kernel.stats.cache_path:
            self.said = True
            logging.getLogger(__name__).info(
                "Compiling code for this task. It is kept, so only the first run waits."
            )

    def on_end(self, happening: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


def generator(seed: np.random.SeedSequence | int) -> Generator:
    """Return the quickest of NumPy's generators."""
    return Generator(np.random.SFC64(seed))


@inlined
def scramble(value: np.uint64) -> np.uint64:
    """Hash 64 bits. Of a counter that steps by `GOLDEN`, this is SplitMix64."""
    x = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def new_counter(rng: Generator) -> np.uint64:
    """Begin a SplitMix64 stream, for loops in which a call to NumPy costs too much."""
    return scramble(np.uint64(rng.random() * 2**53))


@inlined
def uniform(counter: np.uint64) -> float:
    """Return the draw, between 0 and 1 and never either, at a value of a counter."""
    return (np.int64(scramble(counter) >> np.uint64(12)) + 0.5) * 2.0**-52


@inlined
def choose(simplexes: np.ndarray, row: int, point: float) -> int:
    """Turn a uniform draw into a draw from one row of probabilities."""
    # Counting, rather than stopping early, leaves no branch to mispredict.
    chosen, total = 0, 0.0
    for entry in range(simplexes.shape[1] - 1):
        total += simplexes[row, entry]
        chosen += total <= point
    return chosen


@compiled
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """Copy an array. Assigning to a slice takes numba seconds longer to compile."""
    for n in range(source.size):
        target.flat[n] = source.flat[n]


@compiled
def add(source: np.ndarray, target: np.ndarray) -> None:
    """Add to an array, in place, as many rows of another as it has."""
    ours, theirs = source.ravel(), target.ravel()
    for n in range(len(theirs)):
        theirs[n] += ours[n]
