"""Drawing classes with a population's confusion rows integrated out.

A light rater's drawn rows echo the classes that their few items were last given, and so
hold them there. With the rows integrated out, an item sees only the rater's other items
(Liu, 1994). That halves the sweeps that a crowd of light raters needs.
"""

import numpy as np
from numpy.random import Generator

from consensus.models.base.sweep import State
from consensus.numerics.kernels import GOLDEN, choose, new_counter, pasted, uniform
from consensus.numerics.population import Population
from consensus.ratings import UNKNOWN
from consensus.ratings.patterns import Patterns

LIGHT = 4  # ratings in the average confusion row, beyond which this does not pay


def worth_collapsing(patterns: Patterns) -> np.ndarray:
    """Return the patterns to draw so: single ones, in doubt, with no rater twice."""
    _, raters, classes, categories = patterns.shape
    if patterns.copies @ patterns.sizes > LIGHT * raters * classes:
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
    start, cell, group = state.patterns.start, state.patterns.cell, state.patterns.group
    (items, members, counts), prevalence = state.assignment, state.prevalence
    strength, guess, skills = population.strength[0], population.guess, population.skill
    classes, categories = counts.shape[1], np.uint32(counts.shape[2])
    joint, floor, counter = np.empty((1, classes)), 1 / categories, new_counter(rng)
    for p in state.collapsed:
        old = 0
        for k in range(classes):
            joint[0, k] = prevalence[group[p], k]
            old += k * int(items[p, k])
        for n in range(start[p], start[p + 1]):
            j, rating = cell[n] // categories, cell[n] % categories
            knows = strength * skills[j] if len(skills) else 0.0
            for k in range(classes):
                row = 1 + strength - (k == old)
                for other in range(categories):
                    row += counts[j, k, other]
                weight = floor + (strength - knows) * guess[k, rating]
                weight += knows * (k == rating) + (counts[j, k, rating] - (k == old))
                joint[0, k] *= weight / row
        total = 0.0
        for k in range(classes):
            total += joint[0, k]
        counter += GOLDEN
        new = choose(joint, 0, total * uniform(counter))
        # The total owes nothing to the old class, so staying on underflow is no bias.
        if new == old or total < 1e-250:
            continue
        for k, change in ((old, -1), (new, 1)):
            items[p, k] += change
            members[group[p], k] += change
            for n in range(start[p], start[p + 1]):
                counts[cell[n] // categories, k, cell[n] % categories] += change
