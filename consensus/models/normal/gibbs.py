"""Gibbs sweeps for numeric ratings.

Given the items' impressions, the raters' variables are conjugate. By themselves those
draws would creep along the directions that ratings say little about, so each of these
has a move of its own, with the impressions integrated out or carried along.
"""

from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from consensus.models.base.capabilities import Output
from consensus.models.normal.density import (
    JITTER,
    LEAN_SD_SD,
    LEVEL_SD,
    LOADING_SD,
    NOISE_SHAPE,
    SLOPE_SD,
    TAILS,
    Prior,
    State,
    gold_gap,
    impression,
    log_likelihood,
    log_t,
    shared_prior,
    stretch_prior,
    variance_prior,
    weigh,
)
from consensus.models.normal.rows import Rows
from consensus.numerics.kernels import compiled, copy

TRIES = 4  # of each Metropolis step that does not read all the ratings


class Plan(NamedTuple):
    """The sweeps to a draw, and what a design needs besides.

    Attributes
    ----------
    repeats : int
    gold_rows : ndarray
    panel : ndarray
        The raters who rate most items. Two raters cannot show which is the noisier.
    is_sparse : bool
        Whether most items have one rating, which cannot tell noise from spread.
    """

    repeats: int
    gold_rows: np.ndarray
    panel: np.ndarray
    is_sparse: bool


@compiled
def sweeps(
    rows: Rows,
    prior: Prior,
    plan: Plan,
    state: State,
    trial: State,
    rng: Generator,
    output: Output,
) -> None:
    """Make a draw for each row of the output. `trial` is room for proposals."""
    raters, groups = len(state.lean), len(state.level)
    weights, given = np.empty((raters, 3)), np.empty((len(rows.one), 2))
    by_rater, by_group = np.empty((raters, 3)), np.empty((groups, 2))
    likelihood = log_likelihood(rows, state, prior, weights, given)
    for draw in range(len(output.draws)):
        for _ in range(plan.repeats):
            gold = _draw_impressions(rows, state, prior, given, by_rater, by_group, rng)
            _draw_levels(rows, state, by_group, rng)
            _draw_loadings(rows, state, by_rater, rng)
            _draw_noises(rows, state, prior, by_rater, rng)
            _draw_leans(rows, state, prior, by_rater, gold, rng)
            _stretch(state, rng)
            weigh(state, weights)
            _draw_calibration(rows, state, prior, plan.gold_rows, weights, rng)
            if plan.is_sparse or len(plan.panel) > 1:
                _trade(rows, state, trial, prior, plan, weights, given, rng)
            likelihood = log_likelihood(rows, state, prior, weights, given)
        copy(state.vector, output.draws[draw])
        output.log_likelihood[draw] = likelihood


@compiled
def _normal(rng: Generator, pull: float, precision: float) -> float:
    return pull / precision + rng.standard_normal() / sqrt(precision)


@compiled
def _gamma(rng: Generator, shape: float, rate: float) -> float:
    return rng.standard_gamma(shape) / rate


@compiled
def _t_precision(rng: Generator, z: float) -> float:
    """Draw the precision of the normal from which a Student's t came."""
    return _gamma(rng, (TAILS + 1) / 2, (TAILS + z * z) / 2)


@compiled
def _step(rng: Generator, least: float) -> float:
    """Draw a step whose size is anywhere from `least` to 1, so none needs tuning."""
    return 2 * rng.standard_normal() * least ** rng.random()


@compiled
def _accepts(rng: Generator, log_ratio: float) -> bool:
    return log(rng.random()) < log_ratio


@compiled
def _draw_impressions(
    rows: Rows,
    state: State,
    prior: Prior,
    given: np.ndarray,
    by_rater: np.ndarray,
    by_group: np.ndarray,
    rng: Generator,
) -> tuple[float, float]:
    """Sum the impressions, their squares and, by rater, their products with ratings.

    Return the number of gold items, and the sum of their errors.
    """
    by_rater.fill(0)
    by_group.fill(0)
    golds, errors = 0.0, 0.0
    for r in range(len(given)):
        z = rng.standard_normal()
        if rows.count[r] > 1:  # of its zeros, only the sum of squares matters
            z = sqrt(_gamma(rng, rows.count[r] / 2, 0.5))
        value = given[r, 0] + z * sqrt(given[r, 1])
        plain, square = rows.one[r] * value, value * value
        by_group[rows.group[r], 0] += plain
        by_group[rows.group[r], 1] += square
        for n in range(rows.first[r], rows.first[r + 1]):
            j = rows.rater[n]
            by_rater[j, 0] += plain
            by_rater[j, 1] += square
            by_rater[j, 2] += value * rows.rating[n]
        if rows.is_gold[r]:
            golds += rows.count[r]
            errors += rows.one[r] * gold_gap(rows, r, state, prior)
            errors -= state.slope[0] * plain
    return golds, errors


@compiled
def _draw_levels(rows: Rows, state: State, sums: np.ndarray, rng: Generator) -> None:
    """Draw each group's level, and the spread about them."""
    weight, items, squares = 1 / state.spread[0] ** 2, 0.0, 0.0
    for g, n in enumerate(rows.members):
        level = _normal(rng, weight * sums[g, 0], weight * n + 1 / LEVEL_SD**2)
        state.level[g] = level
        items += n
        squares += sums[g, 1] - 2 * level * sums[g, 0] + n * level**2
    spread = 1 / sqrt(_gamma(rng, items / 2, squares / 2))
    if _accepts(rng, (log(state.spread[0]) ** 2 - log(spread) ** 2) / 2):
        state.spread[0] = spread


@compiled
def _draw_loadings(rows: Rows, state: State, sums: np.ndarray, rng: Generator) -> None:
    for j in range(len(sums)):
        firmness = _t_precision(rng, (state.loading[j] - 1) / LOADING_SD)
        firmness /= LOADING_SD**2
        weight = 1 / state.noise[j] ** 2
        pull = firmness + weight * (sums[j, 2] - state.lean[j] * sums[j, 0])
        state.loading[j] = _normal(rng, pull, firmness + weight * sums[j, 1])


@compiled
def _draw_noises(
    rows: Rows, state: State, prior: Prior, sums: np.ndarray, rng: Generator
) -> None:
    """Draw the noises, whose F prior is a gamma of a gamma, and the typical one."""
    typical, rates = 1 / state.typical_noise[0] ** 2, 0.0
    ratings, misfit = 0.0, 0.0
    for j, n in enumerate(rows.workload):
        lean, loading = state.lean[j], state.loading[j]
        squares = rows.squares[j] + n * (lean**2 + JITTER * prior.noise**2)
        squares += loading * (loading * sums[j, 1] - 2 * sums[j, 2])
        squares += 2 * lean * (loading * sums[j, 0] - rows.total[j])
        rate = _gamma(rng, 2 * NOISE_SHAPE, typical + 1 / state.noise[j] ** 2)
        precision = _gamma(rng, NOISE_SHAPE + n / 2, rate + squares / 2)
        state.noise[j] = 1 / sqrt(precision)
        rates += rate
        ratings += n
        misfit += precision * squares
    typical = _gamma(rng, 1 + NOISE_SHAPE * len(sums), prior.noise**2 + rates)
    # Then all together: raters with few ratings hold the typical noise where it is.
    factor = _gamma(rng, 1 + ratings / 2, prior.noise**2 * typical + misfit / 2)
    state.typical_noise[0] = 1 / sqrt(typical * factor)
    for j in range(len(sums)):
        state.noise[j] /= sqrt(factor)


@compiled
def _draw_leans(
    rows: Rows,
    state: State,
    prior: Prior,
    sums: np.ndarray,
    gold: tuple[float, float],
    rng: Generator,
) -> None:
    """Draw `lean_sd`, a shift of every impression, and the leans, which sum to 0."""
    raters = len(sums)
    gaps, errors = np.empty(raters), np.empty(raters)  # a lean's estimate, and variance
    for j, n in enumerate(rows.workload):
        gaps[j] = (rows.total[j] - state.loading[j] * sums[j, 0]) / n
        errors[j] = state.noise[j] ** 2 / n
    here, pull, precision = _without_leans(state.lean_sd[0], state, prior, gaps, errors)
    for _ in range(TRIES):
        lean_sd = state.lean_sd[0] * exp(_step(rng, 1 / sqrt(raters)))
        there = _without_leans(lean_sd, state, prior, gaps, errors)
        if _accepts(rng, there[0] - here):
            state.lean_sd[0] = lean_sd
            here, pull, precision = there

    for level in state.level:
        pull -= level / LEVEL_SD**2
        precision += 1 / LEVEL_SD**2
    if gold[0]:  # with the offset integrated out; `_draw_calibration` draws it again
        gap = gold[1] / gold[0] + state.offset[0] - prior.offset_mean
        error = state.shared[0] ** 2 / gold[0]
        pull += state.slope[0] * gap / (prior.offset_sd**2 + error)
        precision += state.slope[0] ** 2 / (prior.offset_sd**2 + error)
    shift = _normal(rng, pull, precision)
    for g in range(len(state.level)):
        state.level[g] += shift

    total, variances = 0.0, 0.0
    for j in range(raters):
        pull = (gaps[j] - state.loading[j] * shift) / errors[j]
        errors[j] = 1 / (1 / errors[j] + 1 / state.lean_sd[0] ** 2)
        state.lean[j] = _normal(rng, pull, 1 / errors[j])
        total += state.lean[j]
        variances += errors[j]
    for j in range(raters):
        state.lean[j] -= total * errors[j] / variances


@compiled
def _without_leans(
    lean_sd: float, state: State, prior: Prior, gaps: np.ndarray, errors: np.ndarray
) -> tuple[float, float, float]:
    """Integrate the leans out: the density of log `lean_sd`, and the shift's terms."""
    density = log(lean_sd) - (log(lean_sd / prior.noise) / LEAN_SD_SD) ** 2 / 2
    pull = precision = total = loadings = variances = 0.0
    for j, gap in enumerate(gaps):
        weight, loading = 1 / (lean_sd**2 + errors[j]), state.loading[j]
        density += (log(weight) - weight * gap**2) / 2
        pull += weight * loading * gap
        precision += weight * loading**2
        # Their sum is normal, and is known to be 0.
        trust = weight * lean_sd**2
        total += trust * gap
        loadings += trust * loading
        variances += trust * errors[j]
    density -= (log(variances) + total**2 / variances) / 2
    pull += loadings * total / variances
    return density, pull, precision + loadings**2 / variances


@compiled
def _stretch(state: State, rng: Generator) -> None:
    """Stretch or mirror all impressions, which only the priors notice."""
    power = len(state.level) - len(state.loading) - 1  # of the Jacobian
    factor, here = 1.0, stretch_prior(state, 1.0)
    for attempt in range(TRIES):
        step = 3 * LOADING_SD * rng.standard_normal() / sqrt(len(state.loading))
        new = factor * exp(step) if attempt else -factor
        there = stretch_prior(state, new) + power * log(abs(new))
        if _accepts(rng, there - here):
            factor, here = new, there
    state.spread[0] *= abs(factor)
    state.slope[0] /= factor
    for j in range(len(state.loading)):
        state.loading[j] /= factor
    for g in range(len(state.level)):
        state.level[g] *= factor


@compiled
def _draw_calibration(
    rows: Rows,
    state: State,
    prior: Prior,
    gold_rows: np.ndarray,
    weights: np.ndarray,
    rng: Generator,
) -> None:
    """Draw what links impressions to gold, with the impressions integrated out."""
    slope, shared, golds = state.slope[0], state.shared[0], 1.0
    table = np.empty((len(gold_rows), 4))  # mean, variance, count and gold's gap
    sums = np.zeros((len(state.level), 2))  # pull and precision of each intercept
    for n, r in enumerate(gold_rows):
        precision, pull = impression(rows, r, state, weights)
        table[n, 0], table[n, 1] = pull / precision, 1 / precision
        table[n, 2] = rows.count[r]
        golds += rows.count[r]
        weight = rows.one[r] / (slope**2 / precision + shared**2)
        gap = rows.gold[r] - rows.one[r] * prior.offset_mean - slope * table[n, 0]
        sums[rows.group[r], 0] += weight * gap
        sums[rows.group[r], 1] += weight * rows.one[r]
    _draw_intercepts(state, prior, sums, rng)
    for n, r in enumerate(gold_rows):
        table[n, 3] = gold_gap(rows, r, state, prior)

    here = _calibration_density(slope, shared, prior, table)
    for attempt in range(2 * TRIES):
        new_slope, new_shared = slope, shared
        if attempt % 2:
            new_shared *= exp(_step(rng, 1 / sqrt(golds)))
        else:
            new_slope += _step(rng, prior.noise / sqrt(golds)) / sqrt(golds)
        there = _calibration_density(new_slope, new_shared, prior, table)
        if _accepts(rng, there - here):
            slope, shared, here = new_slope, new_shared, there
    state.slope[0], state.shared[0] = slope, shared


@compiled
def _draw_intercepts(
    state: State, prior: Prior, sums: np.ndarray, rng: Generator
) -> None:
    """Draw the offset with the favours integrated out, and then each of those."""
    firmness, pull, precision = np.empty(len(sums)), 0.0, 0.0
    for g in range(len(sums)):
        firmness[g] = _t_precision(rng, state.favour[g])
        left = 1 / (1 + sums[g, 1] * prior.favour_sd**2 / firmness[g])
        pull += left * sums[g, 0]
        precision += left * sums[g, 1]
    sd = prior.offset_sd
    offset = sd * _normal(rng, sd * pull, 1 + sd**2 * precision)
    state.offset[0], sd = prior.offset_mean + offset, prior.favour_sd
    for g in range(len(sums)):
        pull = sd * (sums[g, 0] - sums[g, 1] * offset)
        state.favour[g] = _normal(rng, pull, firmness[g] + sd**2 * sums[g, 1])


@compiled
def _calibration_density(
    slope: float, shared: float, prior: Prior, table: np.ndarray
) -> float:
    total = log_t((slope - 1) / SLOPE_SD) + shared_prior(shared, prior)
    for n in range(len(table)):
        variance = slope**2 * table[n, 1] + shared**2
        error = table[n, 3] - slope * table[n, 0]
        total -= (table[n, 2] * log(variance) + error**2 / variance) / 2
    return total


@compiled
def _trade(
    rows: Rows,
    state: State,
    trial: State,
    prior: Prior,
    plan: Plan,
    weights: np.ndarray,
    given: np.ndarray,
    rng: Generator,
) -> None:
    """Trade signal for noise, so that each rater's variance, and gold's, is kept."""
    copy(state.vector, trial.vector)
    step, ratio = _step(rng, 0.1) / 4, 0.0
    if plan.is_sparse:
        trial.spread[0] *= exp(step)
        trial.slope[0] *= exp(-2 * step)
        ratio -= 2 * step  # the Jacobian
        for g in range(len(state.level) if prior.favour_sd else 0):
            lost = (state.slope[0] - trial.slope[0]) * state.level[g]
            trial.favour[g] += lost / prior.favour_sd
            ratio += log_t(trial.favour[g]) - log_t(state.favour[g])
    else:
        size = len(plan.panel)
        one = int(size * rng.random())
        other = (one + 1 + int((size - 1) * rng.random())) % size
        trial.loading[plan.panel[one]] *= exp(step)
        trial.loading[plan.panel[other]] *= exp(-step)

    old, new = state.spread[0], trial.spread[0]
    for j, noise in enumerate(state.noise):
        lost = (old * state.loading[j]) ** 2 - (new * trial.loading[j]) ** 2
        trial.noise[j] = np.sqrt(noise**2 + lost)
    lost = (old * state.slope[0]) ** 2 - (new * trial.slope[0]) ** 2
    trial.shared[0] = np.sqrt(state.shared[0] ** 2 + lost)
    for sign, point in ((1, trial), (-1, state)):
        density = stretch_prior(point, 1.0) + variance_prior(point, prior)
        ratio += sign * (density + log_likelihood(rows, point, prior, weights, given))
    if _accepts(rng, ratio):  # never if a variance fell below 0, since that is NaN
        copy(trial.vector, state.vector)
