"""Drawing classes with a population's confusion rows integrated out.

A light rater's drawn rows echo the classes that their few items were last given, and so
hold them there. With the rows integrated out, an item sees only the rater's other items
(Liu, 1994). That halves the sweeps that a crowd of light raters needs.
"""

import numpy as np
from numpy.random import Generator

from consensus.models.base.likelihood import fill_table
from consensus.models.base.sweep import State
from consensus.numerics.kernels import GOLDEN, add, choose, new_counter, pasted, uniform
from consensus.numerics.population import Population, fill_weights
from consensus.ratings import UNKNOWN
from consensus.ratings.patterns import Patterns

LIGHT = 2  # ratings for the average confusion entry, beyond which this does not pay


def worth_collapsing(patterns: Patterns) -> np.ndarray:
    """Return the patterns to draw so: single ones, in doubt, with no rater twice."""
    _, raters, classes, categories = patterns.shape
    if patterns.copies @ patterns.sizes > LIGHT * raters * classes * categories:
        return np.empty(0, np.int64)
    chosen = (patterns.copies == 1) & (patterns.gold == UNKNOWN)
    second, first = np.sort(patterns.votes())[:, -2:].T
    chosen &= first - second <= 2 * np.sqrt(patterns.sizes)
    pattern = np.arange(len(chosen)).repeat(patterns.sizes)
    pairs = np.sort(pattern * raters + patterns.cell // categories)
    chosen[pairs[1:][np.diff(pairs) == 0] // raters] = False
    return np.flatnonzero(chosen)


@pasted
def reassign_collapsed(state: State, population: Population, rng: Generator) -> None:
    """Draw the classes of `State.collapsed` anew, each given those of all others."""
    if not len(state.collapsed):
        return
    start, cell, group = state.patterns.start, state.patterns.cell, state.patterns.group
    (items, members, counts), prevalence = state.assignment, state.prevalence
    raters, classes, categories = counts.shape

    # A rating's chance is its weight over its row's total. The sweep will fill in the
    # confusion and the table afresh, so until then they are ours.
    weights, totals = state.table, np.zeros((raters, classes))
    fill_weights(state.confusion, population)
    add(counts, state.confusion)
    fill_table(weights, state.confusion)
    for j in range(raters):
        for k in range(classes):
            for rating in range(categories):
                totals[j, k] += state.confusion[j, k, rating]

    def move(p: int, k: int, change: int) -> None:
        items[p, k] += change
        members[group[p], k] += change
        for n in range(start[p], start[p + 1]):
            j, rating = divmod(cell[n], np.uint32(categories))
            counts[j, k, rating] += change
            weights[cell[n], k] += change
            totals[j, k] += change

    joint, counter = np.empty((1, classes)), new_counter(rng)
    for p in state.collapsed:
        old = 0
        for k in range(classes):
            joint[0, k] = prevalence[group[p], k]
            old += k * int(items[p, k])
        own = prevalence[group[p], old]
        for n in range(start[p], start[p + 1]):
            j = cell[n] // np.uint32(categories)
            own *= (weights[cell[n], old] - 1) / (totals[j, old] - 1)
            for k in range(classes):
                joint[0, k] *= weights[cell[n], k] / totals[j, k]
        joint[0, old], total = own, 0.0
        for k in range(classes):
            total += joint[0, k]
        counter += GOLDEN
        new = choose(joint, 0, total * uniform(counter))
        # The total owes nothing to the old class, so staying on underflow is no bias.
        if new != old and total > 1e-250:
            move(p, old, -1)
            move(p, new, 1)
