"""Ratings that are numbers on a continuous scale."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from consensus.ratings.design import Design


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Measurements(Design):
    """Numeric ratings: `rating` and `gold` are floats, and NaN is no gold value."""

    @classmethod
    def from_codes(
        cls,
        item: np.ndarray,
        rater: np.ndarray,
        rating: np.ndarray,
        *,
        gold: np.ndarray,
        **design: Any,
    ) -> "Measurements":
        """Build from positions that are known to be valid; nothing is checked."""
        return cls(
            rating=np.array(rating, float),
            gold=np.array(gold, float),
            **cls._fields(item, rater, **design),
        )

    @property
    def is_gold(self) -> np.ndarray:
        """For each item, whether its true value is known."""
        return ~np.isnan(self.gold)

    def plain_means(self) -> np.ndarray:
        """Return the mean of each item's ratings."""
        return np.bincount(self.item, self.rating, len(self.items)) / self.per_item()

    def without_repeats(self) -> "Measurements":
        """Return the ratings with each rater's ratings of one item as their mean."""
        cell, cells = pd.factorize(self.item * np.int64(len(self.raters)) + self.rater)
        if len(cells) == len(cell):
            return self
        item, rater = np.array(np.divmod(cells, len(self.raters)), np.int32)
        rating = np.bincount(cell, self.rating) / np.bincount(cell)
        return replace(self, item=item, rater=rater, rating=rating)
