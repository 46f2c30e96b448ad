"""Which ratings count. A repeat would pass for precision, and a typo ruin all."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from consensus.numerics.kernels import generator
from consensus.ratings import Measurements

COMPARED, SAMPLE, FEWEST_SHARED = 50, 100_000, 20  # raters, ratings and items
# In interquartile ranges of the distinct ratings, beyond the quartiles.
USUAL, WILD = 3, 10
SLIPS = 0.1  # the share of a rater's ratings that can be typos
FEWEST_GOLD = 10  # items, to show a scale
RARELY = 0.1  # how often copies differ, against other pairs of raters


@dataclass(frozen=True)
class Counting:
    """How a fit counts ratings, old or new.

    Attributes
    ----------
    averages_repeats : bool
        Whether a rater's ratings of one item count as one. They do, unless no item has
        two raters, so that repeats are all there is to tell the noise from.
    copies : list of list of int
        Sets of raters who nearly always give the very same rating.
    quartiles : list of float
        Of the distinct ratings, by which wild ones are known.
    """

    averages_repeats: bool
    copies: list[list[int]]
    quartiles: list[float]

    @classmethod
    def of(cls, ratings: Measurements) -> "Counting":
        """Examine some ratings."""
        once = ratings.without_repeats()
        return cls(
            len(once.item) > len(once.items),
            _copies(once.sample(SAMPLE)),
            _quartiles(ratings.rating),
        )

    def wild(self, ratings: Measurements) -> tuple[np.ndarray, np.ndarray]:
        """Find ratings far off the scale, of items that others rate on it.

        Return their positions, and for each the mean of those other ratings.
        """
        usual = ratings.only(~_is_beyond(ratings.rating, self.quartiles, USUAL))
        is_wild = _is_beyond(ratings.rating, self.quartiles, WILD)
        is_wild &= (usual.per_item() > 0)[ratings.item]
        # A rater with many has a scale of their own.
        slips = ratings.only(is_wild).per_rater() <= 1 + SLIPS * ratings.per_rater()
        places = np.flatnonzero(is_wild & slips[ratings.rater])
        totals = np.bincount(usual.item, usual.rating, len(usual.items))
        items = ratings.item[places]
        return places, totals[items] / usual.per_item()[items]

    def wild_gold(self, ratings: Measurements) -> np.ndarray:
        """Tell which items have gold far off its scale, but ratings on theirs."""
        if ratings.n_gold < FEWEST_GOLD:
            return np.zeros(len(ratings.items), bool)
        quartiles = _quartiles(ratings.gold[ratings.is_gold])
        is_usual = ~_is_beyond(ratings.plain_means(), self.quartiles, USUAL)
        return is_usual & _is_beyond(ratings.gold, quartiles, WILD)

    def apply(
        self, ratings: Measurements, rater: np.ndarray | None = None
    ) -> Measurements:
        """Return the ratings that count; `rater` finds new raters among the fit's."""
        (places, instead), tamed = self.wild(ratings), ratings.rating.copy()
        tamed[places] = instead
        gold = np.where(self.wild_gold(ratings), np.nan, ratings.gold)
        ratings = replace(ratings, rating=tamed, gold=gold)
        ratings = ratings.without_repeats() if self.averages_repeats else ratings
        known = ratings.rater if rater is None else rater[ratings.rater]
        is_kept = np.ones(len(known), bool)
        for family in self.copies:  # of which each item keeps one, at random
            places = generator(0).permutation(np.flatnonzero(np.isin(known, family)))
            is_kept[places] = ~pd.Index(ratings.item[places]).duplicated()
            if rater is None:  # the model needs a rating of everyone
                is_kept[places] |= ~pd.Index(known[places]).duplicated()
        return ratings if is_kept.all() else ratings.only(is_kept)


def _quartiles(values: np.ndarray) -> list[float]:
    return np.quantile(pd.unique(values), [0.25, 0.75]).tolist()


def _is_beyond(values: np.ndarray, quartiles: list[float], ranges: int) -> np.ndarray:
    low, high = quartiles
    return np.maximum(low - values, values - high) > ranges * (high - low)


def _copies(ratings: Measurements) -> list[list[int]]:
    busiest = ratings.busiest(COMPARED)
    theirs = ratings.only(np.isin(ratings.rater, busiest))
    table = np.full((len(busiest), len(ratings.items)), np.nan)
    table[np.searchsorted(busiest, theirs.rater), theirs.item] = theirs.rating
    rated = np.isfinite(table).astype(float)
    shared = rated @ rated.T
    same = np.array([(table == row).sum(1) for row in table])
    can_tell = np.triu(shared >= FEWEST_SHARED, 1)
    if not can_tell.any():
        return []
    differ = 1 - same / np.maximum(shared, 1)
    usual = np.quantile(differ[can_tell], 0.75)
    # Where others seldom differ either, agreeing on a few items is no sign.
    links = can_tell & (differ < RARELY * usual) & (shared * usual >= FEWEST_SHARED / 2)
    family = connected_components(links, directed=False)[1]
    large = np.flatnonzero(np.bincount(family) > 1)
    return [busiest[family == number].tolist() for number in large]
