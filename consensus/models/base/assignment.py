"""Drawing the items' classes, and keeping the counts that depend on them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from consensus.models.base.likelihood import fill_table, new_table, padded, weigh
from consensus.numerics.kernels import (
    GOLDEN,
    choose,
    compiled,
    new_counter,
    uniform,
)
from consensus.ratings.patterns import Patterns

FEW = 24  # up to this many identical items are quicker drawn one by one


class Assignment(NamedTuple):
    """Items by (pattern, class), and by (group, class); ratings as in confusion."""

    items: np.ndarray
    members: np.ndarray
    counts: np.ndarray

    @classmethod
    def empty(cls, patterns: Patterns) -> "Assignment":
        """Return an assignment in which no item has a class yet."""
        groups, raters, classes, categories = patterns.shape
        return cls(
            np.zeros((len(patterns.copies), classes)),
            np.zeros((groups, classes)),
            np.zeros((raters, classes, categories)),
        )


def draw_classes(
    patterns: Patterns, probabilities: np.ndarray, rng: Generator
) -> Assignment:
    """Draw a class for every item, from probabilities by pattern."""
    assignment = Assignment.empty(patterns)
    reassign(patterns, probabilities, assignment, rng)
    return assignment


def count_at_draws(
    patterns: Patterns,
    prevalence: np.ndarray,
    confusion: np.ndarray,
    reference: np.ndarray,
    rng: Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw the classes at each draw of the parameters.

    Returns, by draw, the assignment's members and counts, and how much of each class's
    items the `reference` probabilities put in each class.
    """
    members, counts = np.zeros_like(prevalence), np.zeros_like(confusion)
    overlaps = np.zeros((len(prevalence), *[reference.shape[1]] * 2))
    table = new_table(patterns.shape)
    for draw in range(len(prevalence)):
        fill_table(table, confusion[draw])
        prior = padded(prevalence[draw])
        for rows, some in patterns.runs():
            chances, items = np.zeros((2, *reference[rows].shape))
            weigh(some, prior, table, chances, np.empty(len(items)))
            reassign(some, chances, Assignment(items, members[draw], counts[draw]), rng)
            overlaps[draw] += items.T @ reference[rows]
    return members, counts, overlaps


@compiled
def reassign(
    patterns: Patterns,
    probabilities: np.ndarray,
    assignment: Assignment,
    rng: Generator,
) -> None:
    """Draw the classes anew, touching the counts only where one has changed."""
    start, cell, count, group = (
        patterns.start,
        patterns.cell,
        patterns.copies,
        patterns.group,
    )
    items, members, counts = assignment
    classes, categories = counts.shape[1], np.uint32(counts.shape[2])
    drawn, counter = np.empty(classes), new_counter(rng)
    for p in range(len(count)):
        if 0 < count[p] <= FEW:
            counter += GOLDEN
            k = choose(probabilities, p, uniform(counter))
            if count[p] == 1 and items[p, k] == 1:
                continue
            for other in range(classes):
                drawn[other] = other == k
            for _ in range(count[p] - 1):
                counter += GOLDEN
                drawn[choose(probabilities, p, uniform(counter))] += 1
        else:
            split(count[p], probabilities[p], drawn, rng)
        for k in range(classes):
            change = drawn[k] - items[p, k]
            if change:
                items[p, k] = drawn[k]
                members[group[p], k] += change
                for n in range(start[p], start[p + 1]):
                    counts[cell[n] // categories, k, cell[n] % categories] += change


@compiled
def split(
    count: int, probabilities: np.ndarray, drawn: np.ndarray, rng: Generator
) -> None:
    """Draw from a multinomial, one binomial at a time."""
    left = 1.0
    for k in range(len(drawn) - 1):
        share = probabilities[k] / left if probabilities[k] < left else 1.0
        taken = rng.binomial(count, share) if count else 0
        drawn[k] = taken
        count -= taken
        left -= probabilities[k]
    drawn[-1] = count
