"""The two ends of a Gibbs sweep, between which a model draws its raters."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from consensus.models.base.assignment import Assignment, reassign
from consensus.models.base.capabilities import Output
from consensus.models.base.likelihood import fill_table, weigh
from consensus.numerics.dirichlet import draw_simplexes
from consensus.numerics.kernels import add, copy, pasted
from consensus.ratings.patterns import Patterns


class State(NamedTuple):
    """Where a chain is: its variables, the items' classes, and scratch space."""

    patterns: Patterns
    prevalence_prior: np.ndarray
    vector: np.ndarray  # of which each variable is a view
    prevalence: np.ndarray
    confusion: np.ndarray
    assignment: Assignment
    table: np.ndarray
    probabilities: np.ndarray
    log_likelihood: np.ndarray
    collapsed: np.ndarray  # patterns to draw again, with the raters integrated out


@pasted
def begin_sweep(state: State, rng: Generator) -> np.ndarray:
    """Draw the classes and the prevalence; return the counts of the ratings."""
    reassign(state.patterns, state.probabilities, state.assignment, rng)
    draw_prevalence(state, rng)
    return state.assignment.counts


@pasted
def draw_prevalence(state: State, rng: Generator) -> None:
    """Draw the prevalence, given the classes."""
    for group in range(len(state.prevalence)):
        for k, weight in enumerate(state.prevalence_prior):
            state.prevalence[group, k] = weight + state.assignment.members[group, k]
    draw_simplexes(state.prevalence, rng)


@pasted
def end_sweep(state: State, output: Output, draw: int) -> None:
    """Weigh the classes under the new variables, and write them out."""
    patterns, log_likelihood = state.patterns, state.log_likelihood
    fill_table(state.table, state.confusion)
    weigh(patterns, state.prevalence, state.table, state.probabilities, log_likelihood)
    copy(state.vector, output.draws[draw])
    add(state.probabilities, output.estimates)
    total = 0.0
    for p, copies in enumerate(patterns.copies):
        total += copies * log_likelihood[p]
    output.log_likelihood[draw] = total
