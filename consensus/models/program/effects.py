"""Item effects in a user's Stan program, which make it a mixture of Dawid-Skene models.

An item has one of Q levels of the effect, by ``effect_weight``, and its ratings are
independent given its class and that level, by ``conditional_confusion``.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from consensus.models.base.latent_class import LatentClass, draw_ratings
from consensus.models.base.likelihood import class_probabilities
from consensus.models.base.model import Scores
from consensus.models.base.variables import Draws, Point, count, select
from consensus.ratings import UNKNOWN
from consensus.ratings.patterns import Patterns

WEIGHT, CONDITIONAL = "effect_weight", "conditional_confusion"


class Mixture(LatentClass):
    """Scores and simulates by those two variables, if the model has them."""

    @property
    def is_independent(self) -> bool:  # type: ignore[override]
        """Whether there are no item effects."""
        return not {WEIGHT, CONDITIONAL} <= self.variables.keys()

    def score(
        self, draws: Draws, patterns: Patterns | None = None, *, pointwise: bool = False
    ) -> Scores:
        """Score the distinct items, or some other patterns."""
        if self.is_independent:
            return super().score(draws, patterns, pointwise=pointwise)
        patterns = self.patterns if patterns is None else patterns
        size, classes = len(patterns.copies), patterns.shape[2]
        # Each level of each class is a class of its own, among which gold picks a few.
        wide = patterns._replace(gold=np.full_like(patterns.gold, UNKNOWN))
        allowed = patterns.with_gold(np.ones((size, classes)))
        sums, kept = (
            np.zeros((size, classes)),
            np.empty((count(draws) * pointwise, size)),
        )
        for number in range(count(draws)):
            prevalence, confusion = _flattened(select(draws, number)).values()
            raters, mixed, categories = confusion.shape
            wide = wide._replace(shape=(1, raters, mixed, categories))
            chances, logs = class_probabilities(wide, prevalence, confusion)
            joint = (chances.reshape(size, -1, classes).sum(1) + 1e-300) * allowed
            sums += joint / joint.sum(1, keepdims=True)
            if pointwise:
                kept[number] = logs + np.log(joint.sum(1))
        return Scores(sums / count(draws), kept)

    def simulate(
        self, draws: Draws, design: Any, rng: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw, by draw, a class for each item of a design and each of its ratings."""
        if self.is_independent:
            return super().simulate(draws, design, rng)
        truth, ratings = draw_ratings(_flattened(draws), design, rng)
        return truth % len(self.ratings.classes), ratings

    def agreement(self, point: Point, raters: np.ndarray) -> np.ndarray:
        """Return the chance that two raters agree, by (rater, rater, class)."""
        if self.is_independent:
            return super().agreement(point, raters)
        rows = point[CONDITIONAL][:, raters]
        return np.einsum("q,qakl,qbkl->abk", point[WEIGHT], rows, rows)

    def for_raters(self, draws: Draws, rater: np.ndarray, newcomer: Point) -> Draws:
        """Return what `score` needs for other raters; a new one is independent."""
        own = super().for_raters(draws, rater, newcomer)
        if self.is_independent:
            return own
        conditional = draws[CONDITIONAL][:, :, rater]
        conditional[:, :, rater == UNKNOWN] = newcomer["confusion"]
        return own | {WEIGHT: draws[WEIGHT], CONDITIONAL: conditional}


def _flattened(values: Point) -> Point:
    """Return the prevalence and confusion whose classes are (level, class)."""
    joint = values[WEIGHT][..., None] * values["prevalence"]
    rows = np.moveaxis(values[CONDITIONAL], -4, -3)
    return {
        "prevalence": joint.reshape(*joint.shape[:-2], 1, -1),
        "confusion": rows.reshape(*rows.shape[:-3], -1, rows.shape[-1]),
    }
