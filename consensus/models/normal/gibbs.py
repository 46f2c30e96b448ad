"""Gibbs sweeps for numeric ratings.

Given the items' impressions, the raters' variables are easy to draw. By themselves
those draws would creep along the directions that ratings say little about, so each of
these has a move of its own, with other variables integrated out or carried along.
"""

from collections.abc import Callable
from functools import partial
from math import log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from consensus.models.base.capabilities import Output
from consensus.models.normal.calibration import draw_calibration
from consensus.models.normal.collapsed import Columns, draw_collapsed
from consensus.models.normal.density import (
    LEVEL_SD,
    Impressions,
    Prior,
    State,
    gold_gap,
    log_likelihood,
    weigh_gold,
    weigh_ratings,
)
from consensus.models.normal.leans import draw_leans, draw_spreads
from consensus.models.normal.raters import (
    Residuals,
    draw_loadings,
    draw_noises,
    draw_typical_noise,
)
from consensus.models.normal.ridges import propose_trade, stretch
from consensus.models.normal.rows import Rows
from consensus.models.normal.steps import accepts, gamma, normal
from consensus.numerics.elementary import STRIDE, standard_normal
from consensus.numerics.kernels import compiled, copy, inner, new_counter
from consensus.numerics.lanes import LANES, load, pack, plus, store, times


class Plan(NamedTuple):
    """The sweeps to a draw, and what a design needs besides.

    Attributes
    ----------
    repeats : int
    columns : Columns
    panel : ndarray
        The raters who rate most items. Two raters cannot show which is the noisier.
    is_sparse : bool
        Whether most items have one rating, which cannot tell noise from spread.
    """

    repeats: int
    columns: Columns
    panel: np.ndarray
    is_sparse: bool


def chain(
    rows: Rows, prior: Prior, plan: Plan, state: State, trial: State, rng: Generator
) -> Callable[[Output], None]:
    """Return sweeps that begin at `state`. `trial` is room for proposals."""
    seen, tried = Impressions.blank(rows), Impressions.blank(rows)
    weigh_ratings(rows, state, seen)
    weigh_gold(rows, state, prior, seen)
    residuals = Residuals(*np.empty((3, len(state.lean))))
    return partial(
        _sweeps, rows, prior, plan, state, seen, trial, tried, residuals, rng
    )


@compiled
def _sweeps(
    rows: Rows,
    prior: Prior,
    plan: Plan,
    state: State,
    seen: Impressions,
    trial: State,
    tried: Impressions,
    residuals: Residuals,
    rng: Generator,
    output: Output,
) -> None:
    """Make a draw for each row of the output, and keep `seen` true to the state."""
    for draw in range(len(output.draws)):
        for _ in range(plan.repeats):
            gold = _draw_impressions(rows, state, prior, seen, rng)
            draw_loadings(rows, state, prior, seen.lanes, residuals, rng)
            draw_noises(rows.workload, state, residuals, rng)
            draw_typical_noise(rows.workload, state, prior, residuals, rng)
            draw_spreads(rows.workload, state, prior, residuals, rng)
            draw_leans(rows.workload, state, prior, residuals, gold, rng)
            stretch(state, rng)
            weigh_ratings(rows, state, seen)
            draw_calibration(rows, state, prior, seen, rng)
            weigh_gold(rows, state, prior, seen)
            draw_collapsed(rows, plan.columns, state, prior, seen, rng)
            likelihood = log_likelihood(rows, state, prior, seen)
            ratio = propose_trade(state, trial, prior, plan.panel, plan.is_sparse, rng)
            if ratio > -np.inf:
                weigh_ratings(rows, trial, tried)
                weigh_gold(rows, trial, prior, tried)
                traded = log_likelihood(rows, trial, prior, tried)
                if accepts(rng, ratio + traded - likelihood):
                    copy(trial.vector, state.vector)
                    copy(tried.precision, seen.precision)
                    copy(tried.pull, seen.pull)
                    likelihood = traded
        copy(state.vector, output.draws[draw])
        output.log_likelihood[draw] = likelihood


@inner
def _draw_impressions(
    rows: Rows, state: State, prior: Prior, seen: Impressions, rng: Generator
) -> tuple[float, float]:
    """Draw the impressions, in place of their pulls, and then their levels and spread.

    Leave in each rater's lanes the sums of their impressions x ratings, impressions and
    squared impressions. Return the number of gold items, and the sum of their errors.
    """
    values, by_rater, by_group = seen.pull, seen.lanes, np.zeros((len(state.level), 2))
    counter = new_counter(rng)
    for r in range(len(values)):
        sd = 1 / sqrt(seen.precision[r])
        values[r] = sd * (sd * seen.pull[r] + standard_normal(counter))
        counter += STRIDE
    by_rater.fill(0)
    for r in range(len(values)):
        if rows.count[r] > 1:  # of its zeros, only the sum of squares matters
            values[r] = sqrt(gamma(rng, rows.count[r] / 2, seen.precision[r] / 2))
        plain, square = rows.one[r] * values[r], values[r] ** 2
        by_group[rows.group[r], 0] += plain
        by_group[rows.group[r], 1] += square
        terms = pack(values[r], plain, square, 0)
        for n in range(rows.first[r], rows.first[r + 1]):
            place, rated = LANES * rows.rater[n], pack(rows.rating[n], 1, 1, 1)
            store(by_rater, place, plus(load(by_rater, place), times(terms, rated)))
    golds = errors = 0.0
    for r in rows.gold_rows:
        golds += rows.count[r]
        error = gold_gap(rows, r, state, prior) - state.slope[0] * values[r]
        errors += rows.one[r] * error
    _draw_levels(rows.members, state, by_group, rng)
    return golds, errors


@inner
def _draw_levels(
    members: np.ndarray, state: State, sums: np.ndarray, rng: Generator
) -> None:
    """Draw each group's level, and the spread about them."""
    weight, items, squares = 1 / state.spread[0] ** 2, 0.0, 0.0
    for g, n in enumerate(members):
        level = normal(rng, weight * sums[g, 0], weight * n + 1 / LEVEL_SD**2)
        state.level[g] = level
        items += n
        squares += sums[g, 1] - 2 * level * sums[g, 0] + n * level**2
    spread = 1 / sqrt(gamma(rng, items / 2, squares / 2))
    if accepts(rng, (log(state.spread[0]) ** 2 - log(spread) ** 2) / 2):
        state.spread[0] = spread
