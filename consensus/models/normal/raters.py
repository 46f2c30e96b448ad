"""Drawing the raters' variables, given the items' impressions.

A precise rater holds the impressions near their own ratings, and is held by them in
turn. So loadings and noises are overrelaxed: each is drawn on the far side of its
conditional distribution, which about halves the sweeps needed.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from consensus.models.normal.density import (
    JITTER,
    LOADING_SD,
    NOISE_SHAPE,
    Prior,
    State,
)
from consensus.models.normal.rows import Rows
from consensus.models.normal.steps import FEW, slice_step, t_precision
from consensus.numerics.elementary import STRIDE, exp, log, standard_normal, uniforms
from consensus.numerics.kernels import inlined, inner, new_counter
from consensus.numerics.lanes import LANES

OVERRELAXATION = 0.6  # minus the correlation of one loading with the next
LOGISTIC = 1.7  # how steep one must be to match a standard normal


class Residuals(NamedTuple):
    """By rater, of their ratings less loading x impression.

    Attributes
    ----------
    mean, squares : ndarray
        The mean, which estimates the lean, and the sum of squares about it.
    spare : ndarray
        Room for whichever step needs it.
    """

    mean: np.ndarray
    squares: np.ndarray
    spare: np.ndarray


@inner
def draw_loadings(
    rows: Rows,
    state: State,
    prior: Prior,
    sums: np.ndarray,
    residuals: Residuals,
    rng: Generator,
) -> None:
    """Draw the loadings by Adler's (1981) overrelaxation, and fill in the residuals.

    `sums` has each rater's lanes: impressions x ratings, impressions, their squares.
    """
    firmness, counter = residuals.spare, new_counter(rng)
    for j in range(len(firmness)):
        z = (state.loading[j] - 1) / LOADING_SD
        firmness[j] = t_precision(counter, z) / LOADING_SD**2
        counter += STRIDE + STRIDE
    for j in range(len(firmness)):
        n, weight, at = rows.workload[j], 1 / state.noise[j] ** 2, LANES * j
        product, plain, square = sums[at], sums[at + 1], sums[at + 2]
        variance = 1 / (firmness[j] + weight * square)
        mean = variance * (firmness[j] + weight * (product - state.lean[j] * plain))
        loading = mean - OVERRELAXATION * (state.loading[j] - mean)
        loading += sqrt((1 - OVERRELAXATION**2) * variance) * standard_normal(counter)
        counter += STRIDE
        state.loading[j] = loading
        residuals.mean[j] = gap = (rows.total[j] - loading * plain) / n
        squares = rows.squares[j] + loading * (loading * square - 2 * product)
        residuals.squares[j] = squares + n * (JITTER * prior.noise**2 - gap**2)


@inner
def draw_noises(
    workload: np.ndarray, state: State, residuals: Residuals, rng: Generator
) -> None:
    """Draw each noise, by a Metropolis step for the log of its precision.

    A logistic distribution with the same mode and curvature has heavier tails, so no
    rater can stick. The proposal is near the opposite quantile of that.
    """
    typical, counter = 1 / state.typical_noise[0] ** 2, new_counter(rng)
    for j in range(len(workload)):
        n, old = workload[j], 1 / state.noise[j] ** 2
        shape = NOISE_SHAPE + n / 2
        rate = _squares(workload, state, residuals, j) / 2
        b = rate * typical + 2 * NOISE_SHAPE - shape
        mode = 2 * shape * typical / (b + sqrt(b * b + 4 * rate * shape * typical))
        curvature = mode * (rate + 2 * NOISE_SHAPE * typical / (typical + mode) ** 2)
        steepness = LOGISTIC * sqrt(curvature)

        # The logistic's mass above the old value becomes that below the new, roughly.
        blur, test = uniforms(counter)
        here = log(old / mode)
        odds = exp(-abs(here) * steepness)
        above = (odds if here > 0 else 1) / (1 + odds)
        below = 1 - abs(1 - abs(above + blur - 0.5))  # folded into (0, 1)
        there = log(below / (1 - below)) / steepness
        new = mode * exp(there)

        gain = shape * (there - here) - rate * (new - old) - abs(here) * steepness
        loss = ((typical + new) / (typical + old)) ** int(2 * NOISE_SHAPE)
        loss *= below * (1 - below) * (1 + odds) ** 2
        precision = new if log(loss * test) < gain else old
        state.noise[j] = 1 / sqrt(precision)
        counter += STRIDE


@inner
def draw_typical_noise(
    workload: np.ndarray,
    state: State,
    prior: Prior,
    residuals: Residuals,
    rng: Generator,
) -> None:
    """Draw the typical noise, and carry along the noises of raters with few ratings.

    Those follow it more than their ratings, and would otherwise hold it where it is.
    """
    typical, busy = state.typical_noise[0], 0
    shape, rate, ratios = 1.0, (prior.noise / typical) ** 2, residuals.spare
    for j in range(len(workload)):
        is_light = workload[j] <= FEW
        misfit = _squares(workload, state, residuals, j) / state.noise[j] ** 2
        shape += is_light * workload[j] / 2
        rate += is_light * misfit / 2
        ratios[busy] = (state.noise[j] / typical) ** 2
        busy += not is_light
    factor = exp(slice_step(rng, _typical_density, (shape, rate, ratios[:busy])))
    state.typical_noise[0] *= factor
    for j in range(len(workload)):
        state.noise[j] *= factor if workload[j] <= FEW else 1


@inner
def _typical_density(step: float, given: tuple) -> float:
    shape, rate, ratios = given
    square, logs = exp(2 * step), 0.0
    for j in range(len(ratios)):
        logs += log(square + ratios[j])
    busy = 2 * NOISE_SHAPE * (len(ratios) * step - logs)
    return busy - 2 * shape * step - rate / square


@inlined
def _squares(workload: np.ndarray, state: State, residuals: Residuals, j: int) -> float:
    """Return the sum of a rater's squared errors."""
    return residuals.squares[j] + workload[j] * (residuals.mean[j] - state.lean[j]) ** 2
