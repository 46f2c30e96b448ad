"""The two ends of a Gibbs sweep, between which a model draws its raters."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from consensus.models.base.assignment import Assignment, reassign
from consensus.models.base.capabilities import Output
from consensus.models.base.likelihood import BLOCK, fill_table, padded, weigh
from consensus.numerics.dirichlet import draw_simplexes
from consensus.numerics.kernels import add, compiled, copy, pasted
from consensus.ratings.patterns import Patterns, part


class State(NamedTuple):
    """Where a chain is: its variables, the items' classes, and scratch space."""

    patterns: Patterns
    prevalence_prior: np.ndarray
    vector: np.ndarray  # of which each variable is a view
    prevalence: np.ndarray
    confusion: np.ndarray
    assignment: Assignment
    table: np.ndarray
    collapsed: np.ndarray  # patterns to draw again, with the raters integrated out


@pasted
def begin_sweep(state: State, rng: Generator) -> np.ndarray:
    """Draw the prevalence, given the classes; return the counts of the ratings."""
    for group in range(len(state.prevalence)):
        for k, weight in enumerate(state.prevalence_prior):
            state.prevalence[group, k] = weight + state.assignment.members[group, k]
    draw_simplexes(state.prevalence, rng)
    return state.assignment.counts


@pasted
def end_sweep(state: State, output: Output, draw: int, rng: Generator) -> None:
    """Write out the new variables, and draw the classes under them."""
    copy(state.vector, output.draws[draw])
    output.log_likelihood[draw] = classify(state, output.estimates, rng)


@compiled
def classify(state: State, estimates: np.ndarray, rng: Generator) -> float:
    """Draw the classes; return the log likelihood of all the ratings.

    Their probabilities are added to `estimates`, unless that has no rows.
    """
    (items, members, counts), prior = state.assignment, padded(state.prevalence)
    size, classes = items.shape
    block = np.empty((BLOCK // classes, classes))
    logs, total = np.empty(len(block)), 0.0
    fill_table(state.table, state.confusion)
    for first in range(0, size, len(block)):
        last = first + len(block)
        some = part(state.patterns, first, last)
        weigh(some, prior, state.table, block, logs)
        add(block, estimates[first:last])
        reassign(some, block, Assignment(items[first:last], members, counts), rng)
        for p, copies in enumerate(some.copies):
            total += copies * logs[p]
    return total
