"""The one compiled pass over the ratings, and the counts that go the other way.

Both work on tables with a row for each cell and a column for each class, so that
a rating touches one short run of memory. Everything else in the package sees
arrays by (rater, class, rating).
"""

import numpy as np

from consensus.numerics.kernels import add, compiled, pasted
from consensus.numerics.lanes import LANES, load, plus, store, times
from consensus.ratings.patterns import Patterns, part

BLOCK = 4096  # probabilities, which a kernel uses up while they are in the cache


def class_probabilities(
    patterns: Patterns,
    prevalence: np.ndarray,
    confusion: np.ndarray,
    scratch: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return Pr(class | ratings) and the log likelihood of each pattern.

    A gold pattern has probability 1 on its class. A pattern that is impossible
    has log likelihood -inf, and the prevalence as its probabilities. A loop can lend
    a `scratch` table from `new_table`, as fresh memory is slow.
    """
    table = new_table(patterns.shape) if scratch is None else scratch
    fill_table(table, np.ascontiguousarray(confusion, float))
    probabilities = np.empty((len(patterns.copies), patterns.shape[2]))
    log_likelihood = np.empty(len(patterns.copies))
    prevalence = np.ascontiguousarray(prevalence, float).reshape(patterns.shape[0], -1)
    weigh(patterns, padded(prevalence), table, probabilities, log_likelihood)
    return probabilities, log_likelihood


def count_ratings(
    patterns: Patterns, probabilities: np.ndarray, scratch: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Count items by (group, class) and ratings by (rater, class, rating).

    Each pattern's items are shared among the classes by its `probabilities`.
    """
    table = new_table(patterns.shape) if scratch is None else scratch
    table.fill(0)
    return _count(patterns, np.ascontiguousarray(probabilities, float), table)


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
def padded(prevalence: np.ndarray) -> np.ndarray:
    """Return the prevalence with its columns padded as a table's are."""
    groups, classes = prevalence.shape
    result = np.zeros((groups, -(-classes // LANES) * LANES))
    for g in range(groups):
        for k in range(classes):
            result[g, k] = prevalence[g, k]
    return result


@compiled
def weigh(
    patterns: Patterns,
    prevalence: np.ndarray,
    table: np.ndarray,
    probabilities: np.ndarray,
    log_likelihood: np.ndarray,
) -> None:
    """Write each pattern's class probabilities and log likelihood into the last two.

    The prevalence must be `padded`.
    """
    start, cell = patterns.start, patterns.cell
    gold, group = patterns.gold, patterns.group
    classes, width = probabilities.shape[1], table.shape[1]
    joint = np.empty(width)

    for p in range(len(gold)):
        total = 0.0
        for k in range(0, width, LANES):
            product = load(prevalence, group[p] * width + k)
            for n in range(start[p], start[p + 1]):
                product = times(product, load(table, cell[n] * width + k))
            store(joint, k, product)
            total += (joint[k] + joint[k + 1]) + (joint[k + 2] + joint[k + 3])
        for k in range(classes):
            probabilities[p, k] = joint[k] / total
        if gold[p] >= 0:
            total = joint[gold[p]]
            for k in range(classes):
                probabilities[p, k] = k == gold[p]
        log_likelihood[p] = total

    for p in range(len(gold)):
        # Products only shrink, so beside a larger total any that underflowed are nil.
        if log_likelihood[p] > 1e-250:
            log_likelihood[p] = np.log(log_likelihood[p])
        else:
            log_likelihood[p] = _weigh_in_logs(
                patterns, p, prevalence, table, probabilities
            )


@compiled
def weigh_draws(
    patterns: Patterns,
    prevalence: np.ndarray,
    confusion: np.ndarray,
    table: np.ndarray,
    sums: np.ndarray,
    log_likelihood: np.ndarray,
) -> None:
    """Add each draw's class probabilities to `sums`, and write its log likelihoods."""
    size, classes = sums.shape
    block = np.empty((BLOCK // classes, classes))
    for draw in range(len(prevalence)):
        fill_table(table, confusion[draw])
        prior = padded(prevalence[draw])
        for first in range(0, size, len(block)):
            last = first + len(block)
            logs = log_likelihood[draw, first:last]
            weigh(part(patterns, first, last), prior, table, block, logs)
            add(block, sums[first:last])


@pasted
def _weigh_in_logs(
    patterns: Patterns,
    p: int,
    prevalence: np.ndarray,
    table: np.ndarray,
    probabilities: np.ndarray,
) -> float:
    """Write an underflowing pattern's probabilities; return its log likelihood."""
    gold, prior, joint = (
        patterns.gold[p],
        prevalence[patterns.group[p]],
        probabilities[p],
    )
    shift, total = -np.inf, 0.0
    for k in range(len(joint)):
        logged, product = np.log(prior[k]), 1.0
        for n in range(patterns.start[p], patterns.start[p + 1]):
            product *= table[patterns.cell[n], k]
            if product < 1e-150:
                logged, product = logged + np.log(product), 1.0
        joint[k] = logged + np.log(product) if gold < 0 or gold == k else -np.inf
        shift = max(shift, joint[k])
    for k in range(len(joint)):
        if shift > -np.inf:
            joint[k] = np.exp(joint[k] - shift)
        else:
            joint[k] = prior[k] if gold < 0 else gold == k
        total += joint[k]
    for k in range(len(joint)):
        joint[k] /= total
    return shift + np.log(total)


@compiled
def _count(
    patterns: Patterns, probabilities: np.ndarray, table: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    groups, raters, classes, categories = patterns.shape
    members = np.zeros((groups, classes))
    start, cell = patterns.start, patterns.cell
    copies, group = patterns.copies, patterns.group
    width = table.shape[1]
    row = np.zeros(width)
    for p in range(len(copies)):
        for k in range(classes):
            row[k] = copies[p] * probabilities[p, k]
            members[group[p], k] += row[k]
        for k in range(0, width, LANES):
            if (row[k] + row[k + 1]) + (row[k + 2] + row[k + 3]) > 1e-30:
                items = load(row, k)
                for n in range(start[p], start[p + 1]):
                    place = cell[n] * width + k
                    store(table, place, plus(items, load(table, place)))

    counts = np.empty((raters, classes, categories))
    for rater in range(raters):
        for k in range(classes):
            for rating in range(categories):
                counts[rater, k, rating] = table[rater * categories + rating, k]
    return members, counts
