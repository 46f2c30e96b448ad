"""The origin and unit in which the model works, so that its priors suit any ratings."""

from typing import NamedTuple

import numpy as np

from consensus.errors import InputError
from consensus.ratings import Measurements

FEWEST_SPARE = 5  # ratings beyond one a parameter, to estimate the noise from
LEAST_NOISE = 1e-4  # of the ratings' sd; sums of squares lose precision below it
PASSES = 10


class Units(NamedTuple):
    """A rating is `origin` + `unit` x the model's number, and likewise for gold.

    `noise` is a rough estimate of the raters' noise, in units.
    """

    origin: float
    unit: float
    gold_origin: float
    gold_unit: float
    noise: float

    @classmethod
    def of(cls, ratings: Measurements) -> "Units":
        """Measure some ratings; raise InputError if they do not vary."""
        if np.ptp(ratings.rating) == 0:
            raise InputError(
                "The ratings are all the same, so there is nothing to fit."
            )
        means = ratings.plain_means()
        origin, (unit, noise) = means.mean(), _spreads(ratings)
        gold, rated = ratings.gold[ratings.is_gold], means[ratings.is_gold]
        ratio = _ratio(gold, rated)
        gold_origin = (gold - ratio * (rated - origin)).mean() if len(gold) else origin
        measures = origin, unit, gold_origin, ratio * unit, noise / unit
        return cls(*map(float, measures))

    def standard(self, ratings: np.ndarray) -> np.ndarray:
        """Return some ratings as the model's numbers."""
        return (ratings - self.origin) / self.unit


def _spreads(ratings: Measurements) -> tuple[float, float]:
    """Return the ratings' sd less the raters' biases, and less the items' means too."""
    item, rater, sd = ratings.item, ratings.rater, ratings.rating.std()
    workload, sizes = ratings.per_rater(), ratings.per_item()
    if (spare := len(item) - len(sizes) - len(workload)) < FEWEST_SPARE:
        return sd, sd * np.sqrt(0.5)
    effect = ratings.plain_means()
    for _ in range(PASSES):  # toward a least-squares fit of items and raters
        bias = np.bincount(rater, ratings.rating - effect[item]) / workload
        unbiased = ratings.rating - bias[rater]
        effect = np.bincount(item, unbiased) / sizes
    noise = np.linalg.norm(unbiased - effect[item]) / np.sqrt(spare)
    return max(unbiased.std(), LEAST_NOISE * sd), max(noise, LEAST_NOISE * sd)


def _ratio(gold: np.ndarray, rated: np.ndarray) -> float:
    """Return gold's unit over the ratings': 1, unless their spreads clearly differ."""
    if len(gold) < 2 or not (np.ptp(gold) and np.ptp(rated)):
        return 1
    ratio = gold.std() / rated.std()
    return ratio if abs(np.log(ratio)) * np.sqrt(len(gold) - 1) > 3 else 1
