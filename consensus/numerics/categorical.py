"""Draws from rows of probabilities."""

from functools import reduce

import numpy as np
from numpy.random import Generator

from consensus.numerics.kernels import choose, compiled


def normalised(weights: np.ndarray) -> np.ndarray:
    """Scale the last axis to sum to 1."""
    return weights / np.einsum("...l->...", weights)[..., None]


def largest(values: np.ndarray) -> np.ndarray:
    """Return the maximum along the last axis. NumPy's is slow if that is short."""
    if values.shape[-1] > 16:
        return values.max(-1)
    return reduce(np.maximum, np.moveaxis(values, -1, 0))


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn scores into probabilities along the last axis, in place."""
    scores -= largest(scores)[..., None]
    np.exp(scores, scores)
    scores /= np.einsum("...l->...", scores)[..., None]
    return scores


@compiled
def draw_from_rows(
    simplexes: np.ndarray, rows: np.ndarray, rng: Generator
) -> np.ndarray:
    """Draw once from each of the given rows of probabilities."""
    drawn = np.empty(len(rows), np.int32)
    for n, row in enumerate(rows):
        drawn[n] = choose(simplexes, row, rng.random())
    return drawn


@compiled
def shares(counts: np.ndarray, pseudo: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """Normalise each row of the sum of the first two; if it is empty, of the third."""
    result = np.empty_like(counts)
    flat, size = result.ravel(), counts.shape[-1]
    for first in range(0, len(flat), size):
        total = 0.0
        for n in range(first, first + size):
            flat[n] = counts.flat[n] + pseudo.flat[n]
            total += flat[n]
        if total < 1e-290:  # too small to have a reciprocal
            total = 0.0
            for n in range(first, first + size):
                flat[n] = otherwise.flat[n]
                total += flat[n]
        for n in range(first, first + size):
            flat[n] /= total
    return result
