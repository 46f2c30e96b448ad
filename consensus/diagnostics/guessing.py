"""Raters whose answers do not follow the items, or follow them the wrong way round.

Each rating is held against what the item's *other* ratings, or its gold, say of it.
A rater's own fitted matrix would not do: it is pulled toward everyone else's.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln

from consensus.numerics.categorical import normalised
from consensus.numerics.kernels import compiled
from consensus.ratings import Ratings
from consensus.ratings.patterns import Patterns

CLEAR = 3.0  # standard errors by which answers must follow the items, either way
LIFT = 0.15  # agreement with the others, beyond chance, that clears a rater anyway
HABIT, TYPICAL = 0.5, 25.0  # prior weights: of each answer, and of the typical matrix
# The log Bayes factor that marks a guesser. After a trial of so many ratings, on items
# of which the others explain so much, it is enough that guessing is the likelier.
DECISIVE, TRIAL, TELLING = 6.0, 100, 0.1
MOST_COUNTED = 200_000  # ratings of a table of pattern counts


class Suspects(NamedTuple):
    """By rater: whether they are guessing, and whether their answers are inverted."""

    guessing: np.ndarray
    inverted: np.ndarray


class _Sums(NamedTuple):
    """Each rater's ratings, beside the class probabilities that the others give.

    Attributes
    ----------
    tables, verdicts : ndarray
        By (rater, class, rating): the sum of those, and how often the class leads.
    squares : ndarray
        By (rater, class), the sum of their squares.
    as_typical : ndarray
        By rater, the log probability of their answers if they are much like the rest.
    """

    tables: np.ndarray
    verdicts: np.ndarray
    squares: np.ndarray
    as_typical: np.ndarray


def suspects(
    ratings: Ratings, prevalence: np.ndarray, confusion: np.ndarray
) -> Suspects:
    """Test each rater, given the means of a fit in which the answers are classes."""
    classes = len(ratings.classes)
    found = _against_the_others(ratings, prevalence, confusion)
    answers, sums = found.tables.sum(1), found.tables.sum(2)
    workload = np.maximum(found.verdicts.sum((1, 2)), 1)[:, None]
    shares = (answers / workload)[:, :classes]
    spread = np.maximum(found.squares - sums**2 / workload, 0)

    def z_score(order: slice) -> np.ndarray:
        """Score the answers' covariance with the classes, taken in some order."""
        hits = found.tables[:, order].trace(axis1=1, axis2=2)
        # Each bounds a guesser's variance; the first is exact with two classes.
        bounds = np.array([2 * shares * (1 - shares), shares]) * spread[:, order]
        variance = bounds.sum(2).min(0) + 0.01
        return (hits - (shares * sums[:, order]).sum(1)) / np.sqrt(variance)

    following, backward = z_score(np.s_[:]), z_score(np.s_[::-1])
    # Someone who is only given one class has no differences to follow, but is right.
    right = found.verdicts.trace(axis1=1, axis2=2) / workload[:, 0]
    lift = right - shares @ normalised(found.verdicts.sum((0, 2)))

    overall = normalised(sums.sum(0))
    is_telling = spread.sum(1) > TELLING * workload[:, 0] * (1 - overall @ overall)
    needed = np.where(is_telling & (workload[:, 0] >= TRIAL), 0, DECISIVE)
    is_guessing = _as_guesses(answers) - found.as_typical > needed
    return Suspects(
        guessing=is_guessing & (following < CLEAR) & (lift < LIFT),
        inverted=(following < -CLEAR) | (backward > np.maximum(following, 0) + CLEAR),
    )


def _as_guesses(answers: np.ndarray) -> np.ndarray:
    """Return the log probability of each rater's answers, if they ignore the item."""
    total = HABIT * answers.shape[1]
    each = (gammaln(HABIT + answers) - gammaln(HABIT)).sum(1)
    return each - gammaln(total + answers.sum(1)) + gammaln(total)


def _against_the_others(
    ratings: Ratings, prevalence: np.ndarray, confusion: np.ndarray
) -> _Sums:
    ratings = ratings.expanded(MOST_COUNTED)
    place = ratings.item.astype(np.int64) * len(ratings.raters) + ratings.rater
    ratings = ratings.only(~pd.Index(place).duplicated())  # or they would vouch
    patterns, classes = Patterns.of(ratings), len(ratings.classes)

    by_cell = np.log(confusion + 1e-3).swapaxes(1, 2).reshape(-1, classes)
    logs = np.log(prevalence + 1e-9)[patterns.group] + patterns.total(by_cell)
    known = np.flatnonzero(patterns.gold >= 0)
    logs[known, patterns.gold[known]] += 1e6
    informedness = np.maximum(confusion.trace(axis1=1, axis2=2) - 1, 1e-3)
    weights = np.sqrt(ratings.per_rater()) * informedness**2
    typical = normalised(np.average(confusion, 0, weights) + 1e-3)
    pattern = patterns.of_item[ratings.item]
    given = pattern, ratings.rater, ratings.rating
    return _Sums(*_sums(*given, logs, np.ascontiguousarray(by_cell), typical))


@compiled
def _sums(
    pattern: np.ndarray,
    rater: np.ndarray,
    rating: np.ndarray,
    logs: np.ndarray,
    by_cell: np.ndarray,
    typical: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return `_Sums`. A rater's Dirichlet rows learn from each answer in turn."""
    classes, categories = typical.shape
    raters = len(by_cell) // categories
    shape = raters, classes, categories
    tables, verdicts, learned = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    squares, rows = np.zeros((raters, classes)), np.zeros((raters, classes))
    as_typical, chances = np.zeros(raters), np.zeros(classes)
    for n in range(len(rater)):
        j, answer, leader, total, predicted = rater[n], rating[n], 0, 0.0, 0.0
        for k in range(classes):
            chances[k] = logs[pattern[n], k] - by_cell[j * categories + answer, k]
            leader = k if chances[k] > chances[leader] else leader
        verdicts[j, leader, answer] += 1
        most = chances[leader]
        for k in range(classes):
            chances[k] = np.exp(chances[k] - most)
            total += chances[k]
        for k in range(classes):
            chances[k] /= total
            tables[j, k, answer] += chances[k]
            squares[j, k] += chances[k] ** 2
            weight = TYPICAL * typical[k, answer] + learned[j, k, answer]
            chances[k] *= weight / (TYPICAL + rows[j, k])
            predicted += chances[k]
        for k in range(classes):
            learned[j, k, answer] += chances[k] / predicted
            rows[j, k] += chances[k] / predicted
        as_typical[j] += np.log(predicted)
    return tables, verdicts, squares, as_typical
