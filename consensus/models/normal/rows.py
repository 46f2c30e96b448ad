"""The ratings as both samplers read them: a row an item, but fewer for a panel.

Items with the same raters and group are independent draws of one multivariate normal,
so rotating them among themselves leaves the likelihood as it is. A QR decomposition
finds the rotation that makes all but a few of them zero, and one row stands for those.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from consensus.models.normal.units import Units
from consensus.numerics import ragged
from consensus.numerics.kernels import generator
from consensus.ratings import Measurements


class Rows(NamedTuple):
    """Ratings in the model's units. Row r has those from `first[r]` to the next's.

    Attributes
    ----------
    first, rater, rating : ndarray
    one : ndarray
        By row, what multiplies every intercept: 1, unless the row was rotated.
    count : ndarray
        By row, how many it stands for: 1, unless it is all zeros.
    group, gold : ndarray
        By row; `gold` is 0 where it is not known.
    gold_rows : ndarray
        Where it is.
    workload, total, squares : ndarray
        By rater, the number of ratings, their sum, and the sum of their squares.
    members : ndarray
        By group, the number of items.
    """

    first: np.ndarray
    rater: np.ndarray
    rating: np.ndarray
    one: np.ndarray
    count: np.ndarray  # type: ignore[assignment]
    group: np.ndarray
    gold: np.ndarray
    gold_rows: np.ndarray
    workload: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    members: np.ndarray

    @classmethod
    def of(cls, ratings: Measurements, units: Units) -> "Rows":
        """Arrange some ratings."""
        cell = ratings.item.astype(np.int64) * len(ratings.raters) + ratings.rater
        order, sizes = np.argsort(cell, kind="stable"), ratings.per_item()
        rater = ratings.rater[order]
        rating = units.standard(ratings.rating[order])
        gold = np.nan_to_num((ratings.gold - units.gold_origin) / units.gold_unit)
        first = sizes.cumsum() - sizes

        pattern = _patterns(ratings, rater, first)
        is_common = np.bincount(pattern)[pattern] > 3 * (sizes + 3)
        rare, common = np.flatnonzero(~is_common), np.flatnonzero(is_common)
        # In order of size, so that the processor can foresee where each row ends.
        rare, ones = rare[np.argsort(sizes[rare], kind="stable")], np.ones(len(rare))
        parts = [(rare, rating[ragged.places(sizes, rare)], ones, gold[rare], ones)]
        for places in pd.Series(common).groupby(pattern[common]).indices.values():
            items = common[places]
            block = rating[first[items, None] + np.arange(sizes[items[0]])]
            block = np.column_stack([np.ones(len(items)), gold[items], block])
            block = np.vstack([np.linalg.qr(block, "r"), np.zeros(block.shape[1])])
            count = np.append(np.ones(len(block) - 1), len(items) - len(block) + 1)
            values = block[:, 2:].ravel(), block[:, 0], block[:, 1], count
            parts.append((items[: len(block)], *values))
        like, rotated, one, gold, count = map(np.concatenate, zip(*parts, strict=True))
        return cls(
            np.append(0, sizes[like].cumsum()).astype(np.uint32),
            rater[ragged.places(sizes, like)].astype(np.uint32),
            rotated,
            one,
            count,
            ratings.group[like].astype(np.uint32),
            gold,
            np.flatnonzero(ratings.is_gold[like]),
            ratings.per_rater().astype(float),
            np.bincount(rater, rating),
            np.bincount(rater, rating**2),
            np.bincount(ratings.group).astype(float),
        )


def _patterns(
    ratings: Measurements, rater: np.ndarray, first: np.ndarray
) -> np.ndarray:
    """Number the items' distinct raters, group and having gold, by a 64-bit hash."""
    kind = 2 * ratings.group + ratings.is_gold
    of_rater, of_kind = (
        stream.integers(2**64, size=codes.max() + 1, dtype=np.uint64)[codes]
        for stream, codes in zip(generator(0).spawn(2), (rater, kind), strict=True)
    )
    return pd.factorize(np.add.reduceat(of_rater, first) + of_kind)[0]
