"""Expectation-maximisation, for the most probable or the most likely parameters."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.random import Generator

from consensus.engines.assignment import draw_classes
from consensus.engines.problem import Problem
from consensus.likelihood import class_probabilities, count_ratings
from consensus.models.base import Point, Priors, normalised
from consensus.progress import progress_bar

PILOT_STEPS = 10


@dataclass(frozen=True)
class Optimum:
    """Where EM stopped, and the objective at its start and after each step."""

    point: Point
    objective: np.ndarray
    converged: bool


def pseudo_counts(problem: Problem, method: str, rng: Generator) -> Priors:
    """Return what the prior adds to the counts: nothing, if the method is "mle"."""
    priors = problem.priors
    if method == "mle":
        return Priors(0 * priors.prevalence, 0 * priors.confusion)
    prevalence = np.maximum(priors.prevalence - 1, 0)
    counts = problem.vote_counts[1]
    if problem.has_hyperparameters:
        # They are learned from counts, and the vote's make raters look too alike.
        rough = Priors(prevalence, priors.confusion)
        start = maximise(problem, rough, *problem.vote_counts)
        point, _ = next(islice(steps(problem, rough, start), PILOT_STEPS, None))
        classes, _ = class_probabilities(
            problem.patterns, point.prevalence, point.confusion
        )
        counts = draw_classes(problem.patterns, classes, rng).counts
    return Priors(prevalence, problem.model.pseudo_counts(priors, counts, rng))


def maximise(
    problem: Problem, pseudo: Priors, members: np.ndarray, counts: np.ndarray
) -> Point:
    """Return the best point for some counts; a row with none gets its prior mean."""
    return Point(
        _shares(members + pseudo.prevalence, problem.priors.prevalence),
        _shares(problem.model.tie(counts + pseudo.confusion), problem.priors.confusion),
    )


def steps(
    problem: Problem, pseudo: Priors, point: Point, *, hold_prevalence: bool = False
) -> Iterator[tuple[Point, float]]:
    """Yield a point and its objective, then those after each step, without end.

    The objective is the log likelihood plus the log prior, less its constant.
    """
    patterns = problem.patterns
    count = patterns.copies.astype(float)
    # Only entries with pseudo-counts are logged: the others may be 0.
    pulled = np.flatnonzero(pseudo.confusion)
    pull = pseudo.confusion.ravel()[pulled]
    while True:
        classes, log_likelihood = class_probabilities(
            patterns, point.prevalence, point.confusion
        )
        objective = (
            np.einsum("p,p", count, log_likelihood)
            + np.sum(pseudo.prevalence * _log(point.prevalence))
            + np.einsum("n,n", pull, _log(point.confusion.ravel()[pulled]))
        )
        yield point, float(objective)
        best = maximise(problem, pseudo, *count_ratings(patterns, classes))
        point = Point(point.prevalence, best.confusion) if hold_prevalence else best


def optimise(
    problem: Problem, pseudo: Priors, start: Point, *, max_iter: int, tol: float
) -> Optimum:
    """Step until the objective gains less than `tol` a rating, or `max_iter` times."""
    enough = tol * (problem.patterns.copies @ problem.patterns.sizes)
    point, trace = start, [-np.inf]
    with progress_bar("EM", max_iter + 1) as bar:
        for point, objective in islice(steps(problem, pseudo, start), max_iter + 1):
            trace.append(objective)
            bar.update()
            if abs(trace[-1] - trace[-2]) < enough:
                return Optimum(point, np.array(trace[1:]), converged=True)
    return Optimum(point, np.array(trace[1:]), converged=False)


def _shares(weights: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    totals = np.einsum("...l->...", weights)[..., None]
    if totals.all():
        return weights / totals
    return normalised(np.where(totals > 0, weights, otherwise))


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, 1e-300))
