"""A rough, quick fit, which tells whether batches differ and who says nothing."""

from itertools import islice

import numpy as np
from scipy.special import entr

from consensus.models.base.variables import Point, select
from consensus.models.dawid_skene import DawidSkene
from consensus.numerics.categorical import normalised
from consensus.ratings import Ratings

STEPS = 15
MATTERS = 0.02  # nats an item: less information than this is as good as none
SURE = 3.0  # nats in all, beyond what luck should give
PREDICTABLE = 0.8  # of the classes' entropy, below which answers are suspiciously even
SWAY = 0.4  # the share of the ratings from which idle raters can capture the model


class Pilot:
    """A few steps of EM for Dawid-Skene, under a weak prior."""

    def __init__(self, ratings: Ratings) -> None:
        _, _, classes, categories = ratings.shape
        prior = 1 + 1 / categories + np.eye(classes, categories)
        self.ratings = ratings
        self.model = DawidSkene(prior, prevalence_prior=1 + 1 / classes).bind(ratings)
        self.point = self._climbed(self.model.vote)
        if may_have_idlers(ratings):  # who would have captured the vote as well
            other = self._climbed(self._surprising_votes())
            luck = SURE + other["confusion"][..., 1:].size / 4
            if self._log_likelihood(other) > self._log_likelihood(self.point) + luck:
                self.point = other
        scores = self.model.score(select(self.point, None))
        self.counts = self.model.expected_counts(scores.estimates)

    def batches_differ(self, batches: int) -> bool:
        """Tell whether the prevalence differs within each run of so many groups."""
        ratings, items = self.ratings, self.counts.items
        together = items.reshape(-1, batches, items.shape[1]).sum(1)
        shared = {"prevalence": normalised(together + 1e-9).repeat(batches, 0)}
        gain = self._log_likelihood(self.point) - self._log_likelihood(
            self.point | shared
        )
        # Batches were cut along the raters' answers, so each rater adds some luck too.
        free = (
            1.5 * len(items) + len(ratings.raters) * ratings.n_items / ratings.n_ratings
        )
        return gain > MATTERS * ratings.n_items + free * (items.shape[1] - 1) + SURE

    def idlers(self) -> np.ndarray:
        """Return raters who mostly give one answer whatever the class, if many.

        The model gives a few such raters no weight. Many, it takes for flawless.
        """
        counts = self.counts.ratings
        raters, classes, categories = counts.shape
        of_classes, of_answers = _entropy(counts.sum(2)), _entropy(counts.sum(1))
        information = of_classes + of_answers - _entropy(counts.reshape(raters, -1))
        luck = (classes - 1) * (categories - 1) / 2 + SURE
        is_blind = information < MATTERS * of_classes + luck
        return _with_sway(
            counts.sum(1), _is_predictable(of_answers, of_classes) & is_blind
        )

    def _surprising_votes(self) -> np.ndarray:
        """Count each vote for how far it departs from its rater's mix of answers."""
        _, _, classes, categories = self.ratings.shape
        answers = self.ratings.answers()
        mixes = normalised(answers + normalised(answers.sum(0)))
        surprise = np.eye(categories, classes) - mixes[:, None, :classes]
        support = self.model.patterns.total(surprise.reshape(-1, classes))
        return normalised(support.clip(0) + 0.05)

    def _climbed(self, probabilities: np.ndarray) -> Point:
        start = self.model.em_start(probabilities, use_prior=True)
        return next(islice(self.model.em_steps(start, use_prior=True), STEPS, None))[0]

    def _log_likelihood(self, point: Point) -> float:
        return float(self.model.log_likelihood(select(point, None))[0])


def may_have_idlers(ratings: Ratings) -> bool:
    """Tell, with no fit, whether `Pilot.idlers` could find any."""
    answers = ratings.answers()
    most = answers.sum(1) * np.log(len(ratings.classes))
    return bool(len(_with_sway(answers, _is_predictable(_entropy(answers), most))))


def _is_predictable(of_answers: np.ndarray, of_classes: np.ndarray) -> np.ndarray:
    return of_answers < PREDICTABLE * of_classes - 2 * SURE


def _with_sway(answers: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return the chosen raters if they gave enough of the ratings."""
    share = answers[chosen].sum() / answers.sum()
    return np.flatnonzero(chosen & (share >= SWAY))


def _entropy(counts: np.ndarray) -> np.ndarray:
    """Return each row's entropy, times its total."""
    return entr(counts).sum(1) - entr(counts.sum(1))
