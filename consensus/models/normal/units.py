"""The origin and unit in which the model works, so that its priors suit any ratings."""

from typing import NamedTuple

import numpy as np

from consensus.ratings import Measurements

FEWEST_SPARE = 5  # ratings beyond one a parameter, to estimate the noise from
LEAST_NOISE = 1e-4  # in units; sums of squares lose their precision below it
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
        """Measure some ratings."""
        item, rater, means = ratings.item, ratings.rater, ratings.plain_means()
        origin, workload, sizes = means.mean(), ratings.per_rater(), ratings.per_item()
        centred, effect = ratings.rating - origin, means - origin
        for _ in range(PASSES):  # toward a least-squares fit of items and raters
            bias = np.bincount(rater, centred - effect[item]) / workload
            effect = np.bincount(item, centred - bias[rater]) / sizes
        unbiased = centred - bias[rater]
        unit = max(unbiased.std(), LEAST_NOISE * centred.std())
        noise, spare = np.sqrt(0.5), len(item) - len(sizes) - len(workload)
        if spare >= FEWEST_SPARE:
            noise = np.linalg.norm(unbiased - effect[item]) / np.sqrt(spare) / unit
        gold, rated = ratings.gold[ratings.is_gold], means[ratings.is_gold]
        ratio = _ratio(gold, rated)
        gold_origin = (gold - ratio * (rated - origin)).mean() if len(gold) else origin
        measures = origin, unit, gold_origin, ratio * unit, max(noise, LEAST_NOISE)
        return cls(*map(float, measures))

    def standard(self, ratings: np.ndarray) -> np.ndarray:
        """Return some ratings as the model's numbers."""
        return (ratings - self.origin) / self.unit


def _ratio(gold: np.ndarray, rated: np.ndarray) -> float:
    """Return gold's unit over the ratings': 1, unless their spreads clearly differ."""
    if len(gold) < 2 or not (np.ptp(gold) and np.ptp(rated)):
        return 1
    ratio = gold.std() / rated.std()
    return ratio if abs(np.log(ratio)) * np.sqrt(len(gold) - 1) > 3 else 1
