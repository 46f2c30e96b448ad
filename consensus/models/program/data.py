"""Ratings as the plain data that a textbook Stan program declares."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from consensus.errors import InputError
from consensus.ratings import Ratings
from consensus.ratings.patterns import Patterns


def plain_data(
    ratings: Ratings, takes_counts: bool, more: Mapping[str, Any]
) -> dict[str, Any]:
    """Return a program's data, with `more` of the user's.

    A program that takes a ``count`` gets identical items once, unless the user has
    data by item or by rating, which merging would put out of step.
    """
    lengths = {size for values in more.values() for size in np.shape(values)}
    counts = ratings.counts
    if not takes_counts:
        ratings = ratings.expanded()
    elif not lengths & {len(ratings.items), len(ratings.item)}:
        patterns = Patterns.of(ratings)
        examples = np.unique(patterns.of_item, return_index=True)[1]
        ratings, counts = ratings.take(examples), patterns.copies
    data = dict(zip("JKL", ratings.shape[1:], strict=True))
    data |= {"N": len(ratings.item), "I": len(ratings.items)}
    arrays = {n: getattr(ratings, n) + 1 for n in ("item", "rater", "rating", "gold")}
    if takes_counts:
        arrays["count"] = counts
    if taken := sorted(more.keys() & {*data, *arrays}):
        raise InputError(
            f"{', '.join(taken)} comes from the ratings, so leave it out of the data."
        )
    return {**data, **arrays, **more}
