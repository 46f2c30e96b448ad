"""The likelihood with the classes summed out, as one accuracy moves at a time.

An item's likelihood is linear in each accuracy. So the weights of its classes are all
that is needed to judge a move, which changes one weight on each of the annotator's
items.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from consensus.numerics.kernels import inlined
from consensus.ratings.patterns import Patterns


class ClassWeights(NamedTuple):
    """A flat table with a row for each pattern, and each rating's row and place in it.

    Annotator j has the runs ``first_run[j]`` to ``first_run[j + 1]``. Run r has the
    ratings ``start[r]`` to ``start[r + 1]``, whose patterns have ``copies[r]`` each.
    Indices are unsigned, which spares the compiled loops a test for negative ones.
    """

    table: np.ndarray
    width: int
    places: np.ndarray  # by (pattern, class)
    first_run: np.ndarray
    start: np.ndarray
    copies: np.ndarray
    row: np.ndarray
    place: np.ndarray
    scratch: np.ndarray

    @classmethod
    def of(cls, patterns: Patterns) -> "ClassWeights":
        """Lay out a table, for `fill`."""
        _, raters, _, categories = patterns.shape
        # The classes that nobody gave keep their proportions, so they share a column.
        given = patterns.votes() > 0
        column = np.where(given, given.cumsum(1) - 1, given.sum(1, keepdims=True))
        width = int(column.max(initial=0)) // 2 * 2 + 2  # columns are added in pairs
        places = width * np.arange(len(column))[:, None] + column

        pattern = np.arange(len(column)).repeat(patterns.sizes)
        rater, rating = np.divmod(patterns.cell.astype(np.int64), categories)
        span = patterns.copies.max(initial=0) + 1
        run = rater * span + patterns.copies[pattern]
        order = np.argsort(run, kind="stable")
        runs, start, sizes = np.unique(run[order], True, return_counts=True)
        return cls(
            table=np.zeros(len(column) * width),
            width=width,
            places=places,
            first_run=np.searchsorted(runs // span, range(raters + 1)).astype(uint64),
            start=np.append(start, len(order)).astype(uint64),
            copies=runs % span,
            row=(width * pattern[order]).astype(np.uint32),
            place=places[pattern, rating][order].astype(np.uint32),
            scratch=np.empty((2, sizes.max(initial=0))),
        )

    def fill(self, probabilities: np.ndarray) -> None:
        """Set the weights, from probabilities by (pattern, class)."""
        places = self.places.ravel()
        self.table[:] = np.bincount(places, probabilities.ravel(), len(self.table))


@inlined
def log_ratio(weights: ClassWeights, j: int, if_right: float, if_wrong: float) -> float:
    """Return the change in log likelihood when j's two chances are multiplied so."""
    table, change = weights.table, 0.0
    own, totals = weights.scratch[0], weights.scratch[1]
    for run in range(weights.first_run[j], weights.first_run[j + 1]):
        first, last = weights.start[run], weights.start[run + 1]
        row, place = weights.row[first:last], weights.place[first:last]
        # Loops that do nothing but fetch have many fetches under way at once.
        for n in range(len(row)):
            own[n], totals[n] = table[place[n]], 0.0
        for column in range(0, weights.width, 2):
            for n in range(len(row)):
                k = uint64(row[n] + column)
                totals[n] += table[k] + table[k + uint64(1)]

        logged, product = 0.0, 1.0
        for n in range(len(row)):
            product *= if_wrong + (if_right - if_wrong) * (own[n] / totals[n])
            # Logarithms are slow, so ratios are multiplied for as long as that is safe.
            if not 1e-100 < product < 1e100:
                logged, product = logged + np.log(product), 1.0
            if not 1e-20 < totals[n] < 1e20:
                for column in range(weights.width):
                    table[row[n] + column] /= totals[n]
        change += weights.copies[run] * (logged + np.log(product))
    return change


@inlined
def reweigh(weights: ClassWeights, j: int, odds: float) -> None:
    """On each of j's items, multiply the weight of the class that j gave."""
    table, start, first_run = weights.table, weights.start, weights.first_run
    for place in weights.place[start[first_run[j]] : start[first_run[j + 1]]]:
        table[place] *= odds
