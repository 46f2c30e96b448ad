"""Drawing what links the impressions to gold."""

from math import sqrt

import numpy as np
from numpy.random import Generator

from consensus.models.normal.density import (
    SLOPE_SD,
    Impressions,
    Prior,
    State,
    gold_gap,
    log_t,
    shared_prior,
)
from consensus.models.normal.rows import Rows
from consensus.models.normal.steps import TRIES, accepts, any_step, normal, t_precision
from consensus.numerics.elementary import exp, log
from consensus.numerics.kernels import inner, new_counter


@inner
def draw_calibration(
    rows: Rows,
    state: State,
    prior: Prior,
    seen: Impressions,
    rng: Generator,
) -> None:
    """Draw what links impressions to gold, with the impressions integrated out."""
    slope, shared, golds = state.slope[0], state.shared[0], 1.0
    table = np.empty((4, len(rows.gold_rows)))  # mean, variance, count and gold's gap
    sums = np.zeros((len(state.level), 2))  # pull and precision of each intercept
    for n, r in enumerate(rows.gold_rows):
        precision, pull = seen.precision[r], seen.pull[r]
        table[0, n], table[1, n] = pull / precision, 1 / precision
        table[2, n] = rows.count[r]
        golds += rows.count[r]
        weight = rows.one[r] / (slope**2 / precision + shared**2)
        gap = rows.gold[r] - slope * table[0, n]
        sums[rows.group[r], 0] += weight * gap
        sums[rows.group[r], 1] += weight * rows.one[r]
    _draw_intercepts(state, prior, sums, rng)
    for n, r in enumerate(rows.gold_rows):
        table[3, n] = gold_gap(rows, r, state, prior)

    here = _calibration_density(slope, shared, prior, table)
    for attempt in range(2 * TRIES):
        new_slope, new_shared = slope, shared
        if attempt % 2:
            new_shared *= exp(any_step(rng, 1 / sqrt(golds)))
        else:
            new_slope += any_step(rng, prior.noise / sqrt(golds)) / sqrt(golds)
        there = _calibration_density(new_slope, new_shared, prior, table)
        if accepts(rng, there - here):
            slope, shared, here = new_slope, new_shared, there
    state.slope[0], state.shared[0] = slope, shared


@inner
def _draw_intercepts(
    state: State, prior: Prior, sums: np.ndarray, rng: Generator
) -> None:
    """Draw the offset with the favours integrated out, and then each of those."""
    firmness, pull, precision = np.empty(len(sums)), 0.0, 0.0
    for g in range(len(sums)):
        firmness[g] = t_precision(new_counter(rng), state.favour[g])
        left = 1 / (1 + sums[g, 1] * prior.favour_sd**2 / firmness[g])
        pull += left * sums[g, 0]
        precision += left * sums[g, 1]
    sd = prior.offset_sd  # which may be 0
    narrowing = 1 + sd**2 * precision
    offset = (prior.offset_mean + sd**2 * pull) / narrowing
    offset += sd / sqrt(narrowing) * rng.standard_normal()
    state.offset[0], sd = offset, prior.favour_sd
    for g in range(len(sums)):
        pull = sd * (sums[g, 0] - sums[g, 1] * offset)
        state.favour[g] = normal(rng, pull, firmness[g] + sd**2 * sums[g, 1])


@inner
def _calibration_density(
    slope: float, shared: float, prior: Prior, table: np.ndarray
) -> float:
    total = log_t((slope - 1) / SLOPE_SD) + shared_prior(shared, prior)
    for n in range(table.shape[1]):
        variance = slope**2 * table[1, n] + shared**2
        error = table[3, n] - slope * table[0, n]
        total -= (table[2, n] * log(variance) + error**2 / variance) / 2
    return total
