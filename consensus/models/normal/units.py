"""The origin and unit in which the model works, so that its priors suit any ratings."""

from typing import NamedTuple

import numpy as np

from consensus.errors import InputError
from consensus.ratings import Measurements

FEWEST_SPARE = 5  # ratings beyond one a parameter, to estimate the noise from
LEAST_NOISE = 1e-4  # of the ratings' sd; sums of squares lose precision below it
PASSES = 10
LARGEST = 1e50  # of any number, and of 1 / a range: products of squares must be finite
MOST_EQUAL = 4  # gold values; with more, the likeliest truth is a constant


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
        """Measure some ratings; raise InputError if no unit would suit them."""
        _check(ratings.rating, ratings.gold[ratings.is_gold])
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


def rough_biases(ratings: Measurements) -> np.ndarray:
    """Return the raters' biases, on the way to a least-squares fit with the items."""
    item, rater = ratings.item, ratings.rater
    workload, sizes = ratings.per_rater(), ratings.per_item()
    bias = np.zeros(len(workload))
    for _ in range(PASSES):
        effect = np.bincount(item, ratings.rating - bias[rater]) / sizes
        bias = np.bincount(rater, ratings.rating - effect[item]) / workload
    return bias


def _check(rating: np.ndarray, gold: np.ndarray) -> None:
    if np.ptp(rating) == 0:
        raise InputError("The ratings are all the same, so there is nothing to fit.")
    if len(gold) > MOST_EQUAL and np.ptp(gold) == 0:
        raise InputError(
            "The gold values are all the same, so they cannot show how ratings rise "
            "with the truth. Add gold items with other values."
        )
    for name, values in {"ratings": rating, "gold values": gold}.items():
        if len(values) and (
            abs(values).max() > LARGEST or 0 < np.ptp(values) < 1 / LARGEST
        ):
            raise InputError(
                f"The {name} run from {values.min():g} to {values.max():g}, which is "
                "too large or too small to work with. Give them in another unit."
            )


def _spreads(ratings: Measurements) -> tuple[float, float]:
    """Return the ratings' sd less the raters' biases, and less the items' means too."""
    sd = ratings.rating.std()
    spare = len(ratings.item) - len(ratings.items) - len(ratings.raters)
    if spare < FEWEST_SPARE:
        return sd, sd * np.sqrt(0.5)
    unbiased = ratings.rating - rough_biases(ratings)[ratings.rater]
    effect = np.bincount(ratings.item, unbiased) / ratings.per_item()
    noise = np.linalg.norm(unbiased - effect[ratings.item]) / np.sqrt(spare)
    return max(unbiased.std(), LEAST_NOISE * sd), max(noise, LEAST_NOISE * sd)


def _ratio(gold: np.ndarray, rated: np.ndarray) -> float:
    """Return gold's unit over the ratings': 1, unless their spreads clearly differ."""
    if len(gold) < 2 or not (np.ptp(gold) and np.ptp(rated)):
        return 1
    ratio = gold.std() / rated.std()
    return ratio if abs(np.log(ratio)) * np.sqrt(len(gold) - 1) > 3 else 1
