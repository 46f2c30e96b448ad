"""What the compiled code of models and engines shares: options and random draws."""

import numba
import numpy as np
from numpy.random import Generator

# Sums may be reordered, but infinities and NaN keep their meaning.
OPTIONS = {
    "cache": True,
    "error_model": "numpy",
    "fastmath": {"contract", "arcp", "nsz"},
}
compiled = numba.njit(nogil=True, **OPTIONS)

# No drawn probability is smaller, so that no rating is ever impossible.
TINY = 1e-100


def generator(seed: np.random.SeedSequence | int) -> Generator:
    """Return the quickest of NumPy's generators."""
    return Generator(np.random.SFC64(seed))


@compiled
def draw_gamma(shape: float, rng: Generator) -> float:
    """Draw from a gamma distribution of scale 1; the result is never 0."""
    if shape >= 1:
        return rng.standard_gamma(shape) + 1e-300
    # Stuart's identity takes half the time of NumPy's own method for small shapes.
    shrink = np.exp(-rng.standard_exponential() / shape)
    return rng.standard_gamma(shape + 1) * shrink + 1e-300


@compiled
def draw_beta(a: float, b: float, rng: Generator) -> float:
    """Draw from a beta distribution."""
    first = draw_gamma(a, rng)
    return first / (first + draw_gamma(b, rng))


@compiled
def draw_simplexes(weights: np.ndarray, rng: Generator) -> None:
    """Replace each row of Dirichlet weights, in place, with a draw."""
    rows, size = weights.shape
    for row in range(rows):
        total = 0.0
        for entry in range(size):
            weights[row, entry] = draw_gamma(weights[row, entry], rng)
            total += weights[row, entry]
        for entry in range(size):
            weights[row, entry] = max(weights[row, entry] / total, TINY)


@compiled
def choose(simplexes: np.ndarray, row: int, uniform: float) -> int:
    """Turn a uniform draw into a draw from one row of probabilities."""
    # Counting, rather than stopping early, leaves no branch to mispredict.
    chosen, total = 0, 0.0
    for entry in range(simplexes.shape[1] - 1):
        total += simplexes[row, entry]
        chosen += total <= uniform
    return chosen
