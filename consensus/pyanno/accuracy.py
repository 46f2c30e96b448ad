"""What the models with one accuracy for each annotator share: fitting and sampling."""

import warnings
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from consensus.errors import FitWarning
from consensus.models import OneCoin
from consensus.models.base.likelihood import class_probabilities
from consensus.models.base.variables import Point
from consensus.pyanno import arguments
from consensus.pyanno.abstract_model import AbstractModel
from consensus.pyanno.arguments import Seed, generator_from
from consensus.pyanno.metropolis import Metropolis, Tuning
from consensus.pyanno.thinning import kept_steps, thinned
from consensus.ratings import Ratings
from consensus.ratings.patterns import Patterns

ACCURACY_PRIOR = (2.0, 1.0)
USUAL_ACCURACIES = (0.6, 0.95)
SETTLED = 1e-8  # EM stops once no parameter moves further in a step
MOST_STEPS = 100_000


def confusion_of(theta: np.ndarray, nclasses: int) -> np.ndarray:
    """Return the confusion array in which mistakes fall evenly on the other classes."""
    right = theta[:, None, None]
    return np.where(np.eye(nclasses), right, (1 - right) / (nclasses - 1))


def initial_parameters(
    nclasses: int,
    nannotators: int,
    shares: ArrayLike | None,
    theta: ArrayLike | None,
    rng: Generator,
) -> tuple[ArrayLike, ArrayLike]:
    """Return the classes' shares and the accuracies, drawing any that are not given."""
    if shares is None:
        shares = rng.dirichlet([2] * arguments.count("nclasses", nclasses, least=2))
    if theta is None:
        size = arguments.count("nannotators", nannotators, least=1)
        theta = rng.uniform(*USUAL_ACCURACIES, size)
    return shares, theta


class AccuracyModel(AbstractModel):
    """A model in which annotator j is right with probability theta[j] ~ Beta(2, 1)."""

    def __init__(
        self, nclasses: int, nannotators: int, theta: ArrayLike, **traits: Any
    ) -> None:
        super().__init__(nclasses, nannotators, **traits)
        self.theta = arguments.parameter("theta", theta, axes=1)

    def sample_posterior_over_accuracy(
        self,
        annotations: ArrayLike,
        nsamples: int,
        burn_in_samples: int = 100,
        thin_samples: int = 5,
        target_rejection_rate: float = 0.3,
        rejection_rate_tolerance: float = 0.2,
        step_optimization_nsamples: int = 500,
        adjust_step_every: int = 100,
        *,
        rng: Seed = None,
    ) -> np.ndarray:
        """Draw theta by Metropolis sampling, with gamma or omega held fixed.

        The chain starts at the current theta, which stays as it is. A sweep proposes
        a move for each annotator in turn. The step sizes are tuned first, then fixed.

        Parameters
        ----------
        annotations : array_like, shape (nitems, nannotators)
        nsamples : int
            How many draws to return.
        burn_in_samples, thin_samples : int
            How many sweeps to drop after tuning, and how many lie between kept ones.
        target_rejection_rate, rejection_rate_tolerance : float
            Tuning ends once each annotator's rejection rate is this near the target.
        step_optimization_nsamples : int
            The most sweeps to spend on tuning.
        adjust_step_every : int
            How many sweeps lie between changes of the step sizes.
        rng : int or Generator, optional
            Without it, the draws follow `np.random.seed`.

        Returns
        -------
        ndarray, shape (nsamples, nannotators)
        """
        kept = kept_steps(nsamples, burn_in_samples, thin_samples)
        tuning = Tuning.of(
            target_rejection_rate,
            rejection_rate_tolerance,
            step_optimization_nsamples,
            adjust_step_every,
        )
        ratings, prevalence, _ = self._mixture(self._ratings(annotations))

        def weigh(patterns: Patterns, theta: np.ndarray) -> np.ndarray:
            confusion = confusion_of(theta, self.nclasses)
            return class_probabilities(patterns, prevalence, confusion)[0]

        start, rng = self._accuracies(), generator_from(rng)
        chain = Metropolis(Patterns.of(ratings), weigh, ACCURACY_PRIOR, start, rng)
        chain.tune(tuning)
        return np.reshape(list(thinned(chain, kept)), (len(kept), self.nannotators))

    def _accuracies(self) -> np.ndarray:
        return arguments.probabilities("theta", self.theta, self.nannotators)

    def _confusion(self) -> np.ndarray:
        return confusion_of(self._accuracies(), self.nclasses)

    def _fit_theta(
        self, method: str, ratings: Ratings, *, hold_prevalence: bool
    ) -> np.ndarray:
        """Set theta to its optimum by EM, and return the prevalence there."""
        ratings, prevalence, _ = self._mixture(ratings)
        model = OneCoin(accuracy_prior=ACCURACY_PRIOR).bind(ratings)
        theta = np.full(self.nannotators, np.mean(USUAL_ACCURACIES))
        start = {
            "prevalence": prevalence,
            "confusion": confusion_of(theta, self.nclasses),
        }
        steps = model.em_steps(
            start, use_prior=method == "map", hold_prevalence=hold_prevalence
        )
        # The objective can be flat far from its peak, so the parameters are watched.
        for (before, _), (point, _) in islice(pairwise(steps), MOST_STEPS):
            if _distance(before, point) < SETTLED:
                break
        else:
            message = f"EM had not converged after {MOST_STEPS:,} steps."
            warnings.warn(message, FitWarning, stacklevel=4)
        self.theta = point["confusion"][:, 0, 0].copy()
        return point["prevalence"]


def _distance(first: Point, second: Point) -> float:
    return max(
        abs(first["prevalence"] - second["prevalence"]).max(),
        abs(first["confusion"][:, 0, 0] - second["confusion"][:, 0, 0]).max(),
    )
