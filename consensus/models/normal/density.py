"""The model's density, with the items' impressions integrated out. Stan has a copy.

    impression ~ normal(level[group], spread)
    rating     ~ normal(lean[rater] + loading[rater] x impression, noise[rater])
    gold       ~ normal(offset + favour[group] + slope x impression, shared)

All is in the model's units, and every density is a logarithm, less a constant.
"""

from math import log, log1p
from typing import NamedTuple

import numpy as np

from consensus.models.normal.rows import Rows
from consensus.numerics.kernels import compiled, inlined

TAILS = 4.0  # degrees of freedom of each Student's t
LOADING_SD, SLOPE_SD, LEVEL_SD = 0.1, 0.25, 3.0
NOISE_SHAPE = 8.0  # noise^2 / typical_noise^2 is F, with twice these degrees of freedom
SHARED = 0.65  # of the noise, so that two raters' errors have a correlation of 0.3
SHARED_SD, LEAN_SD_SD = 0.7, 1.5  # of logarithms
# Added to each squared error, in rough noises, or raters who always agree, or always
# give one answer, would have an unbounded likelihood.
JITTER = 0.02**2


class Prior(NamedTuple):
    """What the priors take from the data. `State.favour` is in `favour_sd`s."""

    noise: float
    offset_mean: float
    offset_sd: float
    favour_sd: float


class State(NamedTuple):
    """Views of one vector, by rater, by group, or of length 1."""

    lean: np.ndarray
    loading: np.ndarray
    noise: np.ndarray
    level: np.ndarray
    favour: np.ndarray
    spread: np.ndarray
    lean_sd: np.ndarray
    typical_noise: np.ndarray
    offset: np.ndarray
    slope: np.ndarray
    shared: np.ndarray
    vector: np.ndarray


@inlined
def log_t(z: float) -> float:
    """Return the density of Student's t."""
    return -(TAILS + 1) / 2 * log1p(z * z / TAILS)


@compiled
def stretch_prior(state: State, factor: float) -> float:
    """Return the prior of all that multiplying each impression by `factor` changes.

    It is a density of the spread's logarithm.
    """
    total = log_t((state.slope[0] / factor - 1) / SLOPE_SD)
    total -= log(abs(factor) * state.spread[0]) ** 2 / 2
    for loading in state.loading:
        total += log_t((loading / factor - 1) / LOADING_SD)
    for level in state.level:
        total -= (factor * level / LEVEL_SD) ** 2 / 2
    return total


@inlined
def shared_prior(shared: float, prior: Prior) -> float:
    """Return the prior of the logarithm of the shared error."""
    return -((log(shared / (SHARED * prior.noise)) / SHARED_SD) ** 2) / 2


@compiled
def variance_prior(state: State, prior: Prior) -> float:
    """Return the prior of the squares of the noises and of the shared error."""
    total = shared_prior(state.shared[0], prior) - 2 * log(state.shared[0])
    for noise in state.noise:
        ratio = (noise / state.typical_noise[0]) ** 2
        total += (NOISE_SHAPE - 1) * log(ratio) - 2 * NOISE_SHAPE * log1p(ratio)
    return total


@compiled
def weigh(state: State, weights: np.ndarray) -> None:
    """Fill in, by rater, the three factors that `impression` needs."""
    for j in range(len(weights)):
        weight = state.loading[j] / state.noise[j] ** 2
        weights[j, 0] = weight
        weights[j, 1] = weight * state.loading[j]
        weights[j, 2] = weight * state.lean[j]


@inlined
def impression(
    rows: Rows, r: int, state: State, weights: np.ndarray
) -> tuple[float, float]:
    """Return a row's impression given its ratings: precision, and mean x precision."""
    precision = 1 / state.spread[0] ** 2
    intercept, pull = precision * state.level[rows.group[r]], 0.0
    for n in range(rows.first[r], rows.first[r + 1]):
        j = rows.rater[n]
        pull += weights[j, 0] * rows.rating[n]
        precision += weights[j, 1]
        intercept -= weights[j, 2]
    return precision, pull + rows.one[r] * intercept


@inlined
def gold_gap(rows: Rows, r: int, state: State, prior: Prior) -> float:
    """Return a row's gold, less its intercept."""
    favour = prior.favour_sd * state.favour[rows.group[r]]
    return rows.gold[r] - rows.one[r] * (state.offset[0] + favour)


@compiled
def log_likelihood(
    rows: Rows, state: State, prior: Prior, weights: np.ndarray, given: np.ndarray
) -> float:
    """Return the density of ratings and gold, and leave the impressions in `given`.

    That has, by row, their mean and variance.
    """
    weigh(state, weights)
    slope, shared, total = state.slope[0], state.shared[0], 0.0
    # The density if every impression were 0 ...
    for j, n in enumerate(rows.workload):
        lean, noise = state.lean[j], state.noise[j]
        squares = rows.squares[j] - 2 * lean * rows.total[j]
        squares += n * (lean**2 + JITTER * prior.noise**2)
        total -= n * log(noise) + squares / noise**2 / 2
    for g, n in enumerate(rows.members):
        spread = state.spread[0]
        total -= n * (log(spread) + (state.level[g] / spread) ** 2 / 2)
    # ... times a Gaussian integral for each.
    for r in range(len(given)):
        precision, pull = impression(rows, r, state, weights)
        if rows.is_gold[r]:
            gap = gold_gap(rows, r, state, prior)
            precision += (slope / shared) ** 2
            pull += slope * gap / shared**2
            total -= rows.count[r] * log(shared) + (gap / shared) ** 2 / 2
        given[r, 0], given[r, 1] = pull / precision, 1 / precision
        total += (pull * given[r, 0] - rows.count[r] * log(precision)) / 2
    return total
