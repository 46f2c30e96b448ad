"""Steps for single raters, with their items' impressions integrated out.

They cost several passes over a rater's ratings, so only two kinds of rater get them.
A dominant rater has much of the say on their items, whose impressions then hold the
noise where it is. An odd rater has a few ratings far from the others', which a large
noise could explain, or else an unusual loading.
"""

from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from consensus.models.normal.density import (
    JITTER,
    LOADING_SD,
    NOISE_SHAPE,
    Impressions,
    Prior,
    State,
    log_t,
)
from consensus.models.normal.rows import Rows
from consensus.models.normal.steps import FEW, accepts, slice_step
from consensus.numerics.elementary import exp, log
from consensus.numerics.kernels import inner

DOMINANT = 2 / 3  # of all else that is known of a rater's impressions
ODD, MOST_RATINGS = 0.01, 50  # the share who count as odd, of raters with no more
JUMPS = 8  # that an odd rater tries in a sweep
STEEPNESS = 3  # of a logistic that is a little wider than a log variance's prior


class Columns(NamedTuple):
    """The ratings by rater. Rater j has those from `first[j]` to the next's.

    Attributes
    ----------
    first, row, rating : ndarray
    rivals : ndarray
        By rater, the mean number of other ratings of their items; infinite for those
        who are never taken as dominant.
    is_odd : ndarray
        By rater.
    """

    first: np.ndarray
    row: np.ndarray
    rating: np.ndarray
    rivals: np.ndarray
    is_odd: np.ndarray

    @classmethod
    def of(cls, rows: Rows, prior: Prior) -> "Columns":
        """Rearrange the rows, and choose the odd raters."""
        table = sparse.csr_array((rows.rating, rows.rater, rows.first)).tocsc()
        can_step = table.has_canonical_format  # unless a rater rates an item twice
        first, row, rating = table.indptr, table.indices, table.data
        others = np.diff(rows.first) - 1.0
        rivals = np.add.reduceat((rows.count * others)[row], first[:-1]) / rows.workload
        # Each rating's squared error, if it were predicted from the item's others.
        weight = others[row] + prior.noise**2
        errors = rating - (table.sum(1)[row] - rating) / weight
        errors = errors**2 / (1 + 1 / weight)
        # How far a rater's sum of those exceeds the usual, in proportion to its sd.
        excess = np.add.reduceat(errors - errors.mean(), first[:-1])
        excess /= np.sqrt(rows.workload)

        rivals[(rows.workload <= FEW) | (not can_step)] = np.inf
        few = np.flatnonzero((rows.workload <= MOST_RATINGS) & can_step)
        is_odd = np.zeros(len(rivals), bool)
        is_odd[few[np.argsort(-excess[few])[: ceil(ODD * len(few))]]] = True
        return cls(
            first.astype(np.uint32), row.astype(np.uint32), rating, rivals, is_odd
        )


@inner
def draw_collapsed(
    rows: Rows,
    columns: Columns,
    state: State,
    prior: Prior,
    seen: Impressions,
    rng: Generator,
) -> None:
    """Step each dominant or odd rater in turn, and keep `seen` true to the state."""
    typical, firmness = state.typical_noise[0] ** 2, 1 / state.spread[0] ** 2
    for j in range(len(state.noise)):
        lean, loading, variance = state.lean[j], state.loading[j], state.noise[j] ** 2
        bar = DOMINANT * (firmness + columns.rivals[j] / typical)
        if not (loading**2 / variance > bar or columns.is_odd[j]):
            continue
        first, weight = columns.first[j], loading / variance
        # The rating less the lean; the impression's mean and variance without it.
        table = np.empty((4, columns.first[j + 1] - first))
        for n in range(table.shape[1]):
            r = columns.row[first + n]
            rating = columns.rating[first + n] - rows.one[r] * lean
            seen.precision[r] -= weight * loading
            seen.pull[r] -= weight * rating
            table[0, n], table[1, n] = rating, seen.pull[r] / seen.precision[r]
            table[2, n], table[3, n] = 1 / seen.precision[r], rows.count[r]
        given = table, typical, rows.workload[j] * JITTER * prior.noise**2
        if columns.is_odd[j]:
            loading, variance = _jump(loading, variance, given, rng)
        if loading**2 / variance > bar:
            held = loading, variance, bar, given
            variance *= exp(slice_step(rng, _dominant_density, held))
        state.loading[j], state.noise[j] = loading, sqrt(variance)
        for n in range(table.shape[1]):
            r = columns.row[first + n]
            seen.precision[r] += loading / variance * loading
            seen.pull[r] += loading / variance * table[0, n]


@inner
def _density(loading: float, variance: float, given: tuple) -> float:
    """Return the log density of a loading, and of the log of its noise's variance."""
    table, typical, jitter = given
    misfit = jitter / variance
    for n in range(table.shape[1]):
        whole = variance + loading**2 * table[2, n]
        error = table[0, n] - loading * table[1, n]
        misfit += table[3, n] * log(whole) + error**2 / whole
    noise_prior = NOISE_SHAPE * log(variance / (variance + typical) ** 2)
    return log_t((loading - 1) / LOADING_SD) + noise_prior - misfit / 2


@inner
def _dominant_density(step: float, held: tuple) -> float:
    """Keep the rater dominant, or the step could not be reversed."""
    loading, variance, bar, given = held
    variance *= exp(step)
    if loading**2 / variance > bar:
        return _density(loading, variance, given)
    return -np.inf


@inner
def _jump(
    loading: float, variance: float, given: tuple, rng: Generator
) -> tuple[float, float]:
    """Propose a loading afresh, with heavy tails, and a noise that suits it."""
    here = _importance(loading, variance, _suited(loading, given), given)
    for _ in range(JUMPS):
        place, size = rng.random(), rng.random()
        new_loading = 1 + (place - 0.5) / min(place, 1 - place)
        suited = _suited(new_loading, given)
        new_variance = suited * (size / (1 - size)) ** (1 / STEEPNESS)
        there = _importance(new_loading, new_variance, suited, given)
        if accepts(rng, there - here):
            loading, variance, here = new_loading, new_variance, there
    return loading, variance


@inner
def _suited(loading: float, given: tuple) -> float:
    """Return roughly the variance of the noise that would go with a loading."""
    table, typical, _ = given
    squares = 2 * NOISE_SHAPE * typical
    for n in range(table.shape[1]):
        share = typical / (typical + loading**2 * table[2, n])
        squares += share * (table[0, n] - loading * table[1, n]) ** 2
    return squares / (2 * NOISE_SHAPE + table.shape[1])


@inner
def _importance(loading: float, variance: float, suited: float, given: tuple) -> float:
    """Return the log of the density over that of `_jump`'s proposal."""
    odds = (variance / suited) ** STEEPNESS
    proposal = odds / ((1 + odds) * (1 + abs(loading - 1))) ** 2
    return _density(loading, variance, given) - log(proposal)
