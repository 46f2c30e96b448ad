"""The model's density, with the items' impressions integrated out. Stan has a copy.

    impression ~ normal(level[group], spread)
    rating     ~ normal(lean[rater] + loading[rater] x impression, noise[rater])
    gold       ~ normal(offset + favour[group] + slope x impression, shared)

All is in the model's units, and every density is a logarithm, less a constant.
"""

from typing import NamedTuple

import numpy as np

from consensus.models.normal.rows import Rows
from consensus.numerics.elementary import log
from consensus.numerics.kernels import compiled, inlined, inner
from consensus.numerics.lanes import LANES, load, pack, plus, store, times, unpack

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


class Impressions(NamedTuple):
    """By row, a normal distribution: its precision, and its mean x precision.

    `lanes` is room for four numbers a rater.
    """

    precision: np.ndarray
    pull: np.ndarray
    lanes: np.ndarray

    @classmethod
    def blank(cls, rows: Rows) -> "Impressions":
        """Make room."""
        by_row = np.empty((2, len(rows.one)))
        return cls(by_row[0], by_row[1], np.empty(LANES * len(rows.workload)))


@inlined
def log_t(z: float) -> float:
    """Return the density of Student's t."""
    return -(TAILS + 1) / 2 * log(1 + z * z / TAILS)


@inner
def stretch_prior(state: State, factor: float) -> float:
    """Return the prior of all that multiplying each impression by `factor` changes.

    It is a density of the spread's logarithm.
    """
    total = log_t((state.slope[0] / factor - 1) / SLOPE_SD)
    total -= log(abs(factor) * state.spread[0]) ** 2 / 2
    for j in range(len(state.loading)):
        total += log_t((state.loading[j] / factor - 1) / LOADING_SD)
    for level in state.level:
        total -= (factor * level / LEVEL_SD) ** 2 / 2
    return total


@inlined
def shared_prior(shared: float, prior: Prior) -> float:
    """Return the prior of the logarithm of the shared error."""
    return -((log(shared / (SHARED * prior.noise)) / SHARED_SD) ** 2) / 2


@inlined
def lean_sd_prior(lean_sd: float, prior: Prior) -> float:
    """Return the prior of the logarithm of the leans' standard deviation."""
    return -((log(lean_sd / prior.noise) / LEAN_SD_SD) ** 2) / 2


@inner
def variance_prior(state: State, prior: Prior) -> float:
    """Return the prior of the squares of the noises and of the shared error."""
    total = shared_prior(state.shared[0], prior) - 2 * log(state.shared[0])
    for j in range(len(state.noise)):
        ratio = (state.noise[j] / state.typical_noise[0]) ** 2
        total += (NOISE_SHAPE - 1) * log(ratio) - 2 * NOISE_SHAPE * log(1 + ratio)
    return total


@compiled
def weigh_ratings(rows: Rows, state: State, seen: Impressions) -> None:
    """Fill in the impressions' distribution, given the ratings but not the gold."""
    weights, firmness = seen.lanes, 1 / state.spread[0] ** 2
    for j in range(len(state.noise)):
        weight = state.loading[j] / state.noise[j] ** 2
        terms = pack(weight, weight * state.lean[j], weight * state.loading[j], 0)
        store(weights, LANES * j, terms)
    for r in range(len(rows.one)):
        sums = pack(0, 0, 0, 0)
        for n in range(rows.first[r], rows.first[r + 1]):
            terms = load(weights, LANES * rows.rater[n])
            sums = plus(sums, times(terms, pack(rows.rating[n], 1, 1, 1)))
        pull, lean, precision, _ = unpack(sums)
        intercept = firmness * state.level[rows.group[r]] - lean
        seen.precision[r] = precision + firmness
        seen.pull[r] = pull + rows.one[r] * intercept


@inlined
def gold_gap(rows: Rows, r: int, state: State, prior: Prior) -> float:
    """Return a row's gold, less its intercept."""
    favour = prior.favour_sd * state.favour[rows.group[r]]
    return rows.gold[r] - rows.one[r] * (state.offset[0] + favour)


@compiled
def weigh_gold(rows: Rows, state: State, prior: Prior, seen: Impressions) -> None:
    """Add the gold to what `weigh_ratings` left."""
    weight = state.slope[0] / state.shared[0] ** 2
    for r in rows.gold_rows:
        seen.precision[r] += weight * state.slope[0]
        seen.pull[r] += weight * gold_gap(rows, r, state, prior)


@inner
def log_likelihood(rows: Rows, state: State, prior: Prior, seen: Impressions) -> float:
    """Return the density of ratings and gold, once both are weighed in `seen`."""
    shared, spread, total = state.shared[0], state.spread[0], 0.0
    # The density if every impression were 0 ...
    for j in range(len(state.noise)):
        n, lean, noise = rows.workload[j], state.lean[j], state.noise[j]
        squares = rows.squares[j] - 2 * lean * rows.total[j]
        squares += n * (lean**2 + JITTER * prior.noise**2)
        total -= n * log(noise) + squares / noise**2 / 2
    for g in range(len(state.level)):
        total -= rows.members[g] * (log(spread) + (state.level[g] / spread) ** 2 / 2)
    for r in rows.gold_rows:
        gap = gold_gap(rows, r, state, prior)
        total -= rows.count[r] * log(shared) + (gap / shared) ** 2 / 2
    # ... times a Gaussian integral for each.
    for r in range(len(rows.one)):
        precision = seen.precision[r]
        total += (seen.pull[r] ** 2 / precision - rows.count[r] * log(precision)) / 2
    return total
