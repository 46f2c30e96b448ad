"""One accuracy for each rater; mistakes fall evenly on the other ratings."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from consensus.models.class_conditional import ClassConditional, draw_accuracies


@dataclass(frozen=True)
class OneCoin(ClassConditional):
    """Each rater has one accuracy, whatever the class, and no favourite mistake.

    Parameters
    ----------
    accuracy_prior : pair of floats, default (4, 2)
        Beta weights of a right and of a wrong rating.
    prevalence_prior : float, sequence or mapping, default 1
        Dirichlet weights: one for all classes, one for each in order, or by name.
    """

    name = "one-coin"
    _owner = "rater"

    @staticmethod
    def update(
        counts: np.ndarray,
        weights: np.ndarray,
        hidden: np.ndarray,
        confusion: np.ndarray,
        rng: Generator,
    ) -> None:
        """Draw each rater's accuracy from its beta."""
        draw_accuracies(counts, weights, confusion, counts.shape[1], rng)

    def _rows_each(self, classes: int) -> int:
        return classes
