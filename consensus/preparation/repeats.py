"""A rater's own repeats, which count for as much as they differ."""

import numpy as np
import pandas as pd

from consensus.ratings import Ratings

# A model that takes n ratings as independent, when their errors have a correlation r,
# overstates their worth by the design effect, 1 + (n - 1) r. This much is tolerated.
DESIGN_EFFECT = 4 / 3
ALL = 2**30
POOLING = 5  # items or disagreements that each rater borrows from the rest


def worth_keeping(correlation: np.ndarray | float) -> np.ndarray:
    """Return how many ratings with such correlated errors can pass as independent."""
    more = (DESIGN_EFFECT - 1) / np.maximum(correlation, 1 / ALL)
    return 1 + more.astype(int)


def limits(ratings: Ratings) -> list[int]:
    """Return, by rater, how many ratings of one item are worth keeping; [] if all are.

    The correlation of a rater's errors is the share that is missing of the differences
    that independent repeats would show. Their agreement with others tells how many
    that is; without two others, only repeats that never differ can be told.
    """
    raters, categories = len(ratings.raters), len(ratings.categories)
    item, rater = ratings.item.astype(np.int64), ratings.rater
    if raters == 1:  # a lone name may stand for a crowd
        return []
    if np.diff(np.sort(item * raters + rater)).all():
        return []
    own = company(item * raters + rater)
    own_alike = company((item * raters + rater) * categories + ratings.rating)
    others = company(item) - own
    others_alike = company(item * categories + ratings.rating) - own_alike

    def differing(partners: np.ndarray, alike: np.ndarray) -> list[np.ndarray]:
        """Count each rater's items with partners: by how much they differ, and all."""
        weights = ratings.counts[item] * (partners > 0) / (1 + own)
        share = 1 - alike / np.maximum(partners, 1)
        return [np.bincount(rater, w, raters) for w in (weights * share, weights)]

    observed, repeated = differing(own, own_alike)
    differ, compared = differing(others, others_alike)
    most = np.where(observed > 0, ALL, 1)
    if np.count_nonzero(compared) >= 3 and observed.any():
        expected = repeated * _own_disagreement(
            differ, compared, ratings.answers().sum(0)
        )
        evidence = expected + POOLING
        ratio = (
            observed + POOLING * observed.sum() / max(expected.sum(), 1)
        ) / evidence
        most = worth_keeping(
            1 - ratio - np.sqrt(ratio / evidence)
        )  # less a standard error
    return most.tolist() if (own >= most[rater]).any() else []


def _own_disagreement(
    differ: np.ndarray, compared: np.ndarray, answers: np.ndarray
) -> np.ndarray:
    """Return how often each rater would differ from an independent twin.

    In agreement beyond chance, theirs with the twin times the others' among themselves
    is the square of theirs with the others.
    """
    borrowed = POOLING * differ.sum() / compared.sum()
    with_others = (differ + borrowed) / (compared + POOLING)
    rest, rest_compared = (np.maximum(a.sum() - 2 * a, 0) for a in (differ, compared))
    among_others = (rest + borrowed) / (rest_compared + POOLING)
    chance = 1 - ((answers / answers.sum()) ** 2).sum()
    theirs, others = (
        np.maximum(1 - d / chance, 0.05) for d in (with_others, among_others)
    )
    return np.maximum(chance * (1 - theirs**2 / others), with_others / 2)


def thinned(ratings: Ratings, limits: list[int]) -> Ratings:
    """Keep at most each rater's limit of their ratings of an item.

    The places are shared among the answers by Sainte-Laguë's method, so a single one
    goes to the commonest answer and, on a tie, to the first.
    """
    if not limits:
        return ratings
    raters = len(ratings.raters)
    most = np.pad(limits, (0, raters - len(limits)), "median")[ratings.rater]
    place = ratings.item.astype(np.int64) * raters + ratings.rater
    keep = company(place) < most
    rows = np.flatnonzero(~keep)
    answer = place[rows] * len(ratings.categories) + ratings.rating[rows]
    claim = (1 + company(answer)) / (2 * _earlier(answer) + 1)
    rows = rows[np.argsort(-claim, kind="stable")]
    keep[rows] = _earlier(place[rows]) < most[rows]
    return ratings.only(keep)


def company(keys: np.ndarray) -> np.ndarray:
    """Count, for each key, the others that equal it."""
    is_dense = keys.max(initial=0) < 8 * len(keys)  # then a table beats hashing
    codes = keys if is_dense else pd.factorize(keys)[0]
    return np.bincount(codes)[codes] - 1


def _earlier(keys: np.ndarray) -> np.ndarray:
    """Count, for each key, the earlier ones that equal it."""
    return pd.Series(keys).groupby(keys).cumcount().to_numpy()
