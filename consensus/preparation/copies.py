"""Raters who are copies, exact or near, and so count as one."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from consensus.diagnostics.tetrads import Pair
from consensus.preparation import repeats
from consensus.ratings import Ratings


def find(dependent: list[Pair]) -> list[list[int]]:
    """Return sets of raters whose errors are too alike to count twice, best first."""
    pairs = [
        (pair.lead, pair.other)
        for pair in dependent
        if pair.is_sure and repeats.worth_keeping(pair.correlation) == 1
    ]
    families: dict[int, set[int]] = {}
    links, defeats = set(map(frozenset, pairs)), Counter[int]()
    for lead, other in pairs:
        defeats.update({lead: -1, other: 1})
        ours, theirs = (families.get(rater, {rater}) for rater in (lead, other))
        # Average linkage, or a chain of pairs could swallow a whole crowd.
        linked = sum({a, b} in links for a in ours for b in theirs)
        if 2 * linked > len(ours) * len(theirs):
            families |= dict.fromkeys(ours | theirs, ours | theirs)
    distinct = sorted({tuple(sorted(family)) for family in families.values()})
    return [sorted(family, key=defeats.__getitem__) for family in distinct]


def merged(ratings: Ratings, families: list[list[int]]) -> Ratings:
    """Give each item one rating from each family: its majority's, or else its best's.

    It stands under the first member if they all agree, and otherwise under the second,
    so that the rating model learns what each of those is worth.
    """
    if not families:
        return ratings
    raters = len(ratings.raters)
    first, second, rank = np.full((3, raters), -1)
    for family in families:
        first[family], second[family] = family[:2]
        rank[family] = range(len(family))
    kept = rank[ratings.rater] < 0
    rows = np.flatnonzero(~kept)
    who = ratings.rater[rows]
    place = pd.factorize(ratings.item[rows].astype(np.int64) * raters + first[who])[0]
    others = np.bincount(place)[place] - 1
    alike = repeats.company(place * len(ratings.categories) + ratings.rating[rows])
    # Of each place's ratings: the commonest, then the best rater's, then the earliest.
    claim = (alike * (rank.max() + 1) - rank[who]) * len(rows) - np.arange(len(rows))
    best = np.full(len(rows), claim.min(initial=0))
    np.maximum.at(best, place, claim)
    kept[rows] = claim == best[place]
    shared = np.where(alike < others, second[who], first[who])
    seat = ratings.rater.copy()
    seat[rows] = np.where(others > 0, shared, who)
    return replace(ratings, rater=seat).only(kept)
