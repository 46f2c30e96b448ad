"""Ratings as the engines want them: sparse, with identical items merged."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from consensus.numerics import ragged
from consensus.numerics.kernels import GOLDEN, compiled, pasted, scramble
from consensus.ratings.categorical import Ratings

RUN = 2**18  # patterns times classes, that are worked on together


class Patterns(NamedTuple):
    """The distinct items of a data set. A cell is `rater * categories + rating`.

    Attributes
    ----------
    start : ndarray
        Pattern p has the cells ``cell[start[p]:start[p + 1]]``.
    cell : ndarray
        One entry for each rating of each pattern.
    copies, gold, group : ndarray
        For each pattern: how many items have it, their known class or -1, and
        their group.
    of_item : ndarray
        For each item, its pattern.
    features : ndarray
        By pattern: those of `Ratings.features`, which are mostly none.
    shape : tuple
        The numbers of groups (at least 1), raters, classes and categories.
    """

    start: np.ndarray
    cell: np.ndarray
    copies: np.ndarray
    gold: np.ndarray
    group: np.ndarray
    of_item: np.ndarray
    features: np.ndarray
    shape: tuple[int, int, int, int]

    @classmethod
    def of(cls, ratings: Ratings) -> "Patterns":
        """Merge the items that have the same ratings, gold, group and features."""
        shape = ratings.shape
        cell = (ratings.rater * shape[3] + ratings.rating).astype(np.uint32)
        prints = _fingerprints(ratings.item, cell, ratings.gold, ratings.group)
        features = np.empty((len(prints), 0))
        if ratings.has_outside_evidence and (features := ratings.features()).size:
            prints += hash_pandas_object(pd.DataFrame(features), index=False).to_numpy()
        of_item, distinct = pd.factorize(prints)
        example = np.empty(len(distinct), np.int64)
        example[of_item] = np.arange(len(of_item))
        start, cell = _gather(ratings.item, cell, of_item, example)
        return cls(
            start=start,
            cell=cell,
            copies=np.bincount(of_item, ratings.counts).astype(np.int64),
            gold=ratings.gold[example],
            group=ratings.group[example],
            of_item=of_item,
            features=np.ascontiguousarray(features[example]),
            shape=shape,
        )

    @property
    def sizes(self) -> np.ndarray:
        """How many ratings each pattern has."""
        return np.diff(self.start).astype(np.int64)

    @property
    def work(self) -> int:
        """Roughly what one draw costs, in multiplications: a billion to the second."""
        _, raters, classes, categories = self.shape
        ratings = len(self.cell) + 10 * len(self.copies)
        return classes * (ratings + 40 * raters * categories)

    def total(self, by_cell: np.ndarray) -> np.ndarray:
        """Add up, for each pattern, the rows of an array with a row for each cell."""
        return _total(self.start, self.cell, np.ascontiguousarray(by_cell, float))

    def votes(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Count each pattern's ratings by category, with a weight for each rater."""
        _, raters, _, categories = self.shape
        weights = np.ones(raters) if weights is None else np.asarray(weights, float)
        return _votes(self.start, self.cell, weights, np.uint32(categories))

    def with_gold(self, probabilities: np.ndarray) -> np.ndarray:
        """Put each gold pattern's probability on its class, in place."""
        known = np.flatnonzero(self.gold >= 0)
        probabilities[known] = 0
        probabilities[known, self.gold[known]] = 1
        return probabilities

    def runs(self) -> Iterator[tuple[slice, "Patterns"]]:
        """Yield a few patterns at a time, with where they are among all."""
        step = RUN // self.shape[2]
        for first in range(0, len(self.copies), step):
            yield slice(first, first + step), part(self, first, first + step)

    def take(self, chosen: np.ndarray) -> "Patterns":
        """Return some of the patterns, each as an item of its own."""
        sizes = self.sizes
        return Patterns(
            start=np.concatenate([[0], sizes[chosen].cumsum()]).astype(np.uint64),
            cell=self.cell[ragged.places(sizes, chosen)],
            copies=self.copies[chosen],
            gold=self.gold[chosen],
            group=self.group[chosen],
            of_item=np.arange(len(chosen)),
            features=self.features[chosen],
            shape=self.shape,
        )


@pasted
def part(patterns: Patterns, first: int, last: int) -> Patterns:
    """Return a run of the patterns, mostly as views: a quick `take`, with no items."""
    start, cell, copies, gold, group, of_item, features, shape = patterns
    own = start[first : last + 1].copy()
    for p in range(len(own)):
        own[p] -= start[first]
    return Patterns(
        own,
        cell[start[first] : start[first] + own[-1]],
        copies[first:last],
        gold[first:last],
        group[first:last],
        of_item[:0],
        features[first:last],
        shape,
    )


@compiled
def _fingerprints(
    item: np.ndarray, cell: np.ndarray, gold: np.ndarray, group: np.ndarray
) -> np.ndarray:
    """Hash each item. A million distinct items clash once in 30 million data sets."""
    prints = np.empty(len(gold), np.uint64)
    for i in range(len(gold)):
        # Negative, so that it cannot be taken for a cell.
        prints[i] = scramble(GOLDEN * np.uint64(-2 - gold[i] - (group[i] << 32)))
    for n in range(len(item)):
        prints[item[n]] += scramble(GOLDEN * np.uint64(cell[n] + 1))
    return prints


@compiled
def _gather(
    item: np.ndarray, cell: np.ndarray, of_item: np.ndarray, example: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Collect the cells of one example item for each pattern, by counting sort."""
    sizes = np.zeros(len(of_item), np.int64)
    for n in range(len(item)):
        sizes[item[n]] += 1
    start = np.zeros(len(example) + 1, np.uint64)
    place = np.full(len(of_item), -1)
    total = 0
    for p, i in enumerate(example):
        place[i] = total
        total += sizes[i]
        start[p + 1] = total
    cells = np.empty(total, np.uint32)
    for n, i in enumerate(item):
        if place[i] >= 0:
            cells[place[i]] = cell[n]
            place[i] += 1
    return start, cells


@compiled
def _total(start: np.ndarray, cell: np.ndarray, by_cell: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(start) - 1, by_cell.shape[1]))
    for p in range(len(totals)):
        for n in range(start[p], start[p + 1]):
            for column in range(by_cell.shape[1]):
                totals[p, column] += by_cell[cell[n], column]
    return totals


@compiled
def _votes(
    start: np.ndarray, cell: np.ndarray, weights: np.ndarray, categories: np.uint32
) -> np.ndarray:
    votes = np.zeros((len(start) - 1, categories))
    for p in range(len(votes)):
        for n in range(start[p], start[p + 1]):
            votes[p, cell[n] % categories] += weights[cell[n] // categories]
    return votes
