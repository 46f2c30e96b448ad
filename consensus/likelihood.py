"""The one compiled pass over the ratings, and the counts that go the other way.

Both work on tables with a row for each cell and a column for each class, so that
a rating touches one short run of memory. Everything else in the package sees
arrays by (rater, class, rating).
"""

import numpy as np

from consensus.kernels import compiled
from consensus.patterns import Patterns

# Classes are multiplied this many at a time, so that the products stay in registers.
LANES = 4


def class_probabilities(
    patterns: Patterns, prevalence: np.ndarray, confusion: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return Pr(class | ratings) and the log likelihood of each pattern.

    A gold pattern has probability 1 on its class. A pattern that is impossible
    has log likelihood -inf, and the prevalence as its probabilities.
    """
    table = new_table(patterns.shape)
    fill_table(table, np.ascontiguousarray(confusion, float))
    probabilities = np.empty((len(patterns.copies), patterns.shape[2]))
    log_likelihood = np.empty(len(patterns.copies))
    prevalence = np.ascontiguousarray(prevalence, float).reshape(patterns.shape[0], -1)
    weigh(patterns, prevalence, table, probabilities, log_likelihood)
    return probabilities, log_likelihood


def count_ratings(
    patterns: Patterns, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Count items by (group, class) and ratings by (rater, class, rating).

    `items` says how many of each pattern's items are in each class; it need not
    hold whole numbers.
    """
    groups, raters, classes, categories = patterns.shape
    members = np.zeros((groups, classes))
    table = new_table(patterns.shape)
    _scatter(patterns, np.ascontiguousarray(items, float), members, table)
    by_cell = table[:, :classes].reshape(raters, categories, classes)
    return members, np.ascontiguousarray(by_cell.transpose(0, 2, 1))


@compiled
def new_table(shape: tuple[int, int, int, int]) -> np.ndarray:
    """Return a table of zeros, with its columns padded to whole lanes."""
    _, raters, classes, categories = shape
    return np.zeros((raters * categories, -(-classes // LANES) * LANES))


@compiled
def fill_table(table: np.ndarray, confusion: np.ndarray) -> None:
    """Copy a confusion array into a table."""
    raters, classes, categories = confusion.shape
    for rater in range(raters):
        for rating in range(categories):
            for k in range(classes):
                table[rater * categories + rating, k] = confusion[rater, k, rating]


@compiled
def weigh(
    patterns: Patterns,
    prevalence: np.ndarray,
    table: np.ndarray,
    probabilities: np.ndarray,
    log_likelihood: np.ndarray,
) -> None:
    """Write each pattern's class probabilities and log likelihood into the last two."""
    start, cell, gold, group = (
        patterns.start,
        patterns.cell,
        patterns.gold,
        patterns.group,
    )
    classes = prevalence.shape[1]
    joint = np.empty(table.shape[1])
    for p in range(len(gold)):
        for lane in range(len(joint) // LANES):
            k = lane * LANES
            a = b = c = d = 1.0
            for n in range(start[p], start[p + 1]):
                a *= table[cell[n], k]
                b *= table[cell[n], k + 1]
                c *= table[cell[n], k + 2]
                d *= table[cell[n], k + 3]
            joint[k], joint[k + 1], joint[k + 2], joint[k + 3] = a, b, c, d
        total = shift = 0.0
        for k in range(classes):
            allowed = gold[p] < 0 or gold[p] == k
            joint[k] *= prevalence[group[p], k] * allowed
            total += joint[k]
        # Products only shrink, so beside a larger total any that underflowed are nil.
        if total < 1e-250:
            cells = cell[start[p] : start[p + 1]]
            shift = _weigh_in_logs(cells, prevalence[group[p]], gold[p], table, joint)
            total = joint[:classes].sum()
        for k in range(classes):
            probabilities[p, k] = joint[k] / total
        log_likelihood[p] = shift + np.log(total)


@compiled
def _weigh_in_logs(
    cells: np.ndarray,
    prevalence: np.ndarray,
    gold: int,
    table: np.ndarray,
    joint: np.ndarray,
) -> float:
    """Write joint probabilities scaled up to at most 1; return the log of the scale."""
    shift = -np.inf
    for k in range(len(prevalence)):
        logged, product = np.log(prevalence[k]), 1.0
        for cell in cells:
            product *= table[cell, k]
            if product < 1e-150:
                logged, product = logged + np.log(product), 1.0
        joint[k] = logged + np.log(product) if gold < 0 or gold == k else -np.inf
        shift = max(shift, joint[k])
    for k in range(len(prevalence)):
        if shift > -np.inf:
            joint[k] = np.exp(joint[k] - shift)
        else:
            joint[k] = prevalence[k] if gold < 0 else gold == k
    return shift


@compiled
def _scatter(
    patterns: Patterns, items: np.ndarray, members: np.ndarray, table: np.ndarray
) -> None:
    start, cell, group = patterns.start, patterns.cell, patterns.group
    row = np.zeros(table.shape[1])
    for p in range(len(items)):
        for k in range(items.shape[1]):
            row[k] = items[p, k]
            members[group[p], k] += row[k]
        for lane in range(len(row) // LANES):
            k = lane * LANES
            a, b, c, d = row[k], row[k + 1], row[k + 2], row[k + 3]
            if a + b + c + d > 1e-30:
                for n in range(start[p], start[p + 1]):
                    table[cell[n], k] += a
                    table[cell[n], k + 1] += b
                    table[cell[n], k + 2] += c
                    table[cell[n], k + 3] += d
