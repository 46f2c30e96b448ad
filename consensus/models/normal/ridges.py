"""Moves along the directions that the ratings hardly constrain."""

from math import sqrt

import numpy as np
from numpy.random import Generator

from consensus.models.normal.density import (
    LOADING_SD,
    Prior,
    State,
    log_t,
    stretch_prior,
    variance_prior,
)
from consensus.models.normal.steps import TRIES, accepts, any_step
from consensus.numerics.elementary import exp, log
from consensus.numerics.kernels import copy, inner


@inner
def stretch(state: State, rng: Generator) -> None:
    """Stretch or mirror all impressions, which only the priors notice."""
    power = len(state.level) - len(state.loading) - 1  # of the Jacobian
    factor, here = 1.0, stretch_prior(state, 1.0)
    for attempt in range(TRIES):
        step = 3 * LOADING_SD * rng.standard_normal() / sqrt(len(state.loading))
        new = factor * exp(step) if attempt else -factor
        there = stretch_prior(state, new) + power * log(abs(new))
        if accepts(rng, there - here):
            factor, here = new, there
    state.spread[0] *= abs(factor)
    state.slope[0] /= factor
    for j in range(len(state.loading)):
        state.loading[j] /= factor
    for g in range(len(state.level)):
        state.level[g] *= factor


@inner
def propose_trade(
    state: State,
    trial: State,
    prior: Prior,
    panel: np.ndarray,
    is_sparse: bool,
    rng: Generator,
) -> float:
    """Propose to trade signal for noise, keeping each rater's variance, and gold's.

    Return the log of Metropolis's ratio, but for the likelihood; -inf if there is
    nothing to try. See `Plan` for the designs that need it.
    """
    if not (is_sparse or len(panel) > 1):
        return -np.inf
    copy(state.vector, trial.vector)
    step, ratio = any_step(rng, 0.1) / 4, 0.0
    if is_sparse:
        trial.spread[0] *= exp(step)
        trial.slope[0] *= exp(-2 * step)
        ratio -= 2 * step  # the Jacobian
        for g in range(len(state.level) if prior.favour_sd else 0):
            lost = (state.slope[0] - trial.slope[0]) * state.level[g]
            trial.favour[g] += lost / prior.favour_sd
            ratio += log_t(trial.favour[g]) - log_t(state.favour[g])
    else:
        size = len(panel)
        one = int(size * rng.random())
        other = (one + 1 + int((size - 1) * rng.random())) % size
        trial.loading[panel[one]] *= exp(step)
        trial.loading[panel[other]] *= exp(-step)

    old, new = state.spread[0], trial.spread[0]
    for j in range(len(state.noise)):
        lost = (old * state.loading[j]) ** 2 - (new * trial.loading[j]) ** 2
        if state.noise[j] ** 2 + lost <= 0:
            return -np.inf
        trial.noise[j] = sqrt(state.noise[j] ** 2 + lost)
    lost = (old * state.slope[0]) ** 2 - (new * trial.slope[0]) ** 2
    if state.shared[0] ** 2 + lost <= 0:
        return -np.inf
    trial.shared[0] = sqrt(state.shared[0] ** 2 + lost)
    ratio += stretch_prior(trial, 1.0) + variance_prior(trial, prior)
    return ratio - stretch_prior(state, 1.0) - variance_prior(state, prior)
