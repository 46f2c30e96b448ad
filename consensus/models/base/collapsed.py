"""Drawing classes with a population's confusion rows integrated out.

A drawn row echoes the classes that the rater's items were last given, and so holds them
there, wherever an entry has few ratings: those of light raters, and of rare or many
classes. With the rows integrated out, an item sees only the rater's other items (Liu,
1994).
"""

import numpy as np
from numpy.random import Generator

from consensus.models.base.sweep import State
from consensus.numerics.kernels import GOLDEN, choose, new_counter, pasted, uniform
from consensus.numerics.population import Population, prior_weight
from consensus.ratings import UNKNOWN
from consensus.ratings.patterns import Patterns

ECHO = 1  # in log odds: how far an item must hold itself in place for this to pay


def worth_collapsing(patterns: Patterns) -> np.ndarray:
    """Return the patterns to draw so: single, in doubt, echoed, with no rater twice."""
    _, raters, classes, categories = patterns.shape
    sizes, votes = patterns.sizes, patterns.votes()
    pattern = np.arange(len(sizes)).repeat(sizes)
    entry = patterns.cell * np.int64(categories) + votes.argmax(1)[pattern]
    own_share = 1 / np.bincount(entry, patterns.copies[pattern])[entry]
    chosen = np.bincount(pattern, own_share, len(sizes)) >= ECHO
    chosen &= (patterns.copies == 1) & (patterns.gold == UNKNOWN)

    places = np.flatnonzero(chosen)
    second, first = np.sort(votes[places])[:, -2:].T
    # A vote says more where there are more classes to choose from.
    places = places[first - second <= 2 * np.sqrt(sizes[places] / np.log2(classes))]
    some = patterns.take(places)
    pairs = np.sort(places.repeat(some.sizes) * raters + some.cell // categories)
    return np.setdiff1d(places, pairs[1:][np.diff(pairs) == 0] // raters)


@pasted
def reassign_collapsed(state: State, population: Population, rng: Generator) -> None:
    """Draw the classes of `State.collapsed` anew, each given those of all others."""
    if not len(state.collapsed):
        return
    start, cell, group = state.patterns.start, state.patterns.cell, state.patterns.group
    (items, members, counts), prevalence = state.assignment, state.prevalence
    raters, classes, categories = counts.shape

    # A rating's chance is its weight over its row's total. The table is ours until the
    # end of the sweep fills it in afresh.
    weights, totals = state.table, np.zeros((raters, classes))
    for j in range(raters):
        for rating in range(categories):
            for k in range(classes):
                weight = counts[j, k, rating] + prior_weight(population, j, k, rating)
                weights[j * categories + rating, k] = weight
                totals[j, k] += weight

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
