"""An adaptive Metropolis sampler of the annotators' accuracies, one at a time.

The classes of doubtful items are summed out, so that the chain mixes well. Those of
the other items are drawn now and then, and in between cost nothing but two counts for
each annotator. The target is the same however the items are divided.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from consensus.models.base.assignment import Assignment, reassign
from consensus.numerics.kernels import compiled
from consensus.pyanno import arguments
from consensus.pyanno.class_weights import ClassWeights, log_ratio, reweigh
from consensus.pyanno.util import PyannoValueError
from consensus.ratings.patterns import Patterns

MARGIN = 1e-6  # a start at 0 or 1, as a fit may leave, is moved this far inside
REDRAW = 20  # sweeps between draws of the classes
DOUBTFUL = 0.25  # the share of an item's information that its unknown class may hide


class Tuning(NamedTuple):
    """The rejection rate to aim for and how nearly, and the sweeps to spend on it."""

    target: float
    tolerance: float
    sweeps: int
    every: int

    @classmethod
    def of(cls, target: float, tolerance: float, sweeps: int, every: int) -> "Tuning":
        """Check the tuning arguments."""
        if not (0 < target < 1 and tolerance >= 0):
            raise PyannoValueError(
                "target_rejection_rate must lie strictly between 0 and 1, and "
                "rejection_rate_tolerance must not be negative."
            )
        return cls(
            target,
            tolerance,
            arguments.count("step_optimization_nsamples", sweeps),
            arguments.count("adjust_step_every", every, least=1),
        )


class Metropolis(Iterator[np.ndarray]):
    """An endless chain, which gives the accuracies after each sweep.

    Parameters
    ----------
    patterns : Patterns
        The ratings, with at most one from an annotator on an item.
    weigh : callable
        Gives some patterns' class probabilities at some accuracies.
    prior : pair of floats
        Beta weights of a right and of a wrong rating.
    start : ndarray
        The first accuracies.
    rng : Generator
    """

    def __init__(
        self,
        patterns: Patterns,
        weigh: Callable[[Patterns, np.ndarray], np.ndarray],
        prior: tuple[float, float],
        start: np.ndarray,
        rng: Generator,
    ) -> None:
        self._patterns, self._weigh, self._rng = patterns, weigh, rng
        self._prior, self._theta = prior, start.clip(MARGIN, 1 - MARGIN)
        # About the posterior's standard deviation, were the classes known.
        rater = patterns.cell // patterns.shape[3]
        seen = np.bincount(rater, patterns.copies.repeat(patterns.sizes), len(start))
        self._step = 0.5 / np.sqrt(seen + sum(prior))
        self._divide()

    def __next__(self) -> np.ndarray:
        self._sweep()
        return self._theta.copy()

    def tune(self, tuning: Tuning) -> None:
        """Move on, adjusting each annotator's step toward the target rejection rate."""
        for _ in range(tuning.sweeps // tuning.every):
            rejected = sum(self._sweep() for _ in range(tuning.every))
            # One imagined proposal at the target keeps the rate off 0 and 1.
            rate = (rejected + tuning.target) / (tuning.every + 1)
            # On a normal posterior, the step is in proportion to tan(pi rate / 2).
            self._step *= np.tan(np.pi / 2 * tuning.target) / np.tan(np.pi / 2 * rate)
            if np.all(abs(rejected / tuning.every - tuning.target) <= tuning.tolerance):
                break
        self._divide()

    def _divide(self) -> None:
        """Choose the doubtful items. Like tuning, this must end before sampling."""
        patterns, theta = self._patterns, self._theta
        doubt = 1 - self._weigh(patterns, theta).max(1)
        by_cell = 1 / (theta * (1 - theta)).repeat(patterns.shape[3])
        is_doubtful = doubt * patterns.total(by_cell[:, None])[:, 0] > DOUBTFUL
        self._doubtful = patterns.take(np.flatnonzero(is_doubtful))
        self._clear = patterns.take(np.flatnonzero(~is_doubtful))
        self._weights = ClassWeights.of(self._doubtful)
        self._classes, self._sweeps = Assignment.empty(self._clear), 0

    def _redraw(self) -> None:
        """Draw the clear items' classes, which add to the prior's weights."""
        probabilities = self._weigh(self._clear, self._theta)
        reassign(self._clear, probabilities, self._classes, self._rng)
        right = self._classes.counts.trace(axis1=1, axis2=2)
        wrong = self._classes.counts.sum((1, 2)) - right
        self._beta = np.column_stack([right, wrong]) + self._prior
        # Weighing afresh brings back any weight that has underflowed.
        self._weights.fill(self._weigh(self._doubtful, self._theta))

    def _sweep(self) -> np.ndarray:
        if self._sweeps % REDRAW == 0:
            self._redraw()
        self._sweeps += 1
        return _step_each(self._weights, self._beta, self._theta, self._step, self._rng)


@compiled
def _step_each(
    weights: ClassWeights,
    beta: np.ndarray,
    theta: np.ndarray,
    step: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """Propose a normal step for each accuracy in turn; return which were rejected."""
    rejected = np.ones(len(theta), np.int64)
    for j in range(len(theta)):
        proposal = theta[j] + step[j] * rng.standard_normal()
        if not 0 < proposal < 1:
            continue
        if_right, if_wrong = proposal / theta[j], (1 - proposal) / (1 - theta[j])
        gain = (beta[j, 0] - 1) * np.log(if_right) + (beta[j, 1] - 1) * np.log(if_wrong)
        gain += log_ratio(weights, j, if_right, if_wrong)
        if gain > -rng.standard_exponential():
            theta[j], rejected[j] = proposal, 0
            reweigh(weights, j, if_right / if_wrong)
    return rejected
