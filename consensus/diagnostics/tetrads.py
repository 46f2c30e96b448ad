"""Which pairs of raters agree more than their agreement with the others explains.

If raters err independently, the correlation of two is the product of how well each
follows the class. So for any four, r[a, b] r[c, d] = r[a, c] r[b, d]: Spearman's tetrad
condition. No fit is needed, which matters, since a fit takes two copies for two
flawless raters and then finds fault with everybody else.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from consensus.numerics.kernels import compiled
from consensus.ratings import Ratings

BUSIEST = 60  # raters who are paired
MOST_RATINGS = 200_000  # of theirs, beyond which only some items are used
FEWEST_ITEMS = 10  # that a pair must share
LEAST_OVERLAP = 0.3  # the share of their items that a named pair must share
# The chance, if none is dependent, of being sure of any pair; and of finding any.
FALSE_ALARM, WRONG_PAIR = 0.005, 0.1
# A correlation that like habits of confusion can give, among many classes.
SLIGHT = 0.15


class Pair(NamedTuple):
    """Two raters, the more accurate first, and the correlation of their errors.

    On their shared `items`, the agreement `observed` is above that `expected`. Unless
    it `is_sure`, a pair needs other evidence that some raters are dependent.
    """

    lead: int
    other: int
    correlation: float
    items: int
    observed: float
    expected: float
    p_value: float
    is_sure: bool


def dependent_pairs(ratings: Ratings, families: Iterable = ()) -> list[Pair]:
    """Return the sure pairs and then the likely, each with the most correlated first.

    A dependent pair makes every other look a little so. Each pair found is therefore
    left out before the next is sought. Four raters cannot tell a pair from the opposite
    one; the pair that agrees more is named, since that leaves their skills most alike.
    Pairs within `families`, which hold positions, are left out from the start.
    """
    raters = ratings.busiest(BUSIEST)
    if len(raters) < 4:
        return []
    pairs = _Pairs.of(ratings, raters)
    correlation = pairs.correlation
    precision = pairs.precision(correlation)
    tests = max((precision > 0).sum() / 2, 1)
    sure, likely = -ndtri(FALSE_ALARM / tests), -ndtri(WRONG_PAIR / tests)
    # On a few items of their own, a pair may agree more only because those are easy.
    comparable = pairs.overlap >= LEAST_OVERLAP
    weight = precision.copy()
    for family in families:
        is_member = np.isin(raters, family)
        weight[np.ix_(is_member, is_member)] = 0
    found: list[Pair] = []
    is_sure = True
    while True:
        expected, variance, loading = _from_the_others(correlation, weight)
        with np.errstate(all="ignore"):
            score = (correlation - expected) / np.sqrt(
                variance + 1 / pairs.precision(expected)
            )
            excess = (correlation - expected) / (1 - expected)
        matters = (excess >= SLIGHT) & (weight > 0) & comparable
        is_sure = is_sure and bool((score[matters] > sure).any())
        matters &= score > (sure if is_sure else likely)
        if not matters.any():
            return found
        a, b = np.unravel_index(np.where(matters, excess, 0).argmax(), excess.shape)
        weight[a, b] = weight[b, a] = 0
        a, b = (a, b) if loading[a, b] >= loading[b, a] else (b, a)
        found.append(
            Pair(
                lead=int(raters[a]),
                other=int(raters[b]),
                correlation=excess[a, b],
                items=round(pairs.items[a, b]),
                observed=pairs.agreement(correlation)[a, b],
                expected=pairs.agreement(expected)[a, b],
                p_value=ndtr(-score[a, b]),
                is_sure=is_sure,
            )
        )


class _Pairs(NamedTuple):
    """Figures by (rater, rater), each on the items that the two share.

    A correlation is agreement beyond `chance`, over the `spread` of their answers: with
    two classes, Pearson's. It is 0, on 0 `items`, where it cannot be measured.
    """

    items: np.ndarray
    overlap: np.ndarray
    chance: np.ndarray
    spread: np.ndarray
    correlation: np.ndarray

    @classmethod
    def of(cls, ratings: Ratings, raters: np.ndarray) -> "_Pairs":
        answers, agreements = _tally(ratings, raters)
        items = answers.sum(2)
        shares = answers / np.maximum(items, 1)[..., None]
        chance = np.einsum("abl,bal->ab", shares, shares)
        impurity = (1 - (shares**2).sum(2)).clip(0)
        spread = np.sqrt(impurity * impurity.T)
        overlap = items / np.sqrt(np.outer(*[items.diagonal()] * 2)).clip(1)
        usable = (items >= FEWEST_ITEMS) & (spread > 1e-6)
        np.fill_diagonal(usable, False)
        beyond = agreements / np.maximum(items, 1) - chance
        correlation = usable * beyond / np.maximum(spread, 1e-6)
        return cls(items * usable, overlap, chance, spread, correlation)

    def agreement(self, correlation: np.ndarray) -> np.ndarray:
        """Return the chance of the same answer, at some correlations."""
        return (self.chance + correlation * self.spread).clip(0, 1)

    def precision(self, correlation: np.ndarray) -> np.ndarray:
        """Return 1 over what each adds to a tetrad's variance, at some true values."""
        # Agresti and Coull's adjustment keeps perfect agreement from seeming exact.
        agreement = (self.agreement(correlation) * self.items + 2) / (self.items + 4)
        # A rater's luck on the same items moves all their correlations, and cancels.
        level = correlation.clip(0, 0.9)
        left = 1 - self.overlap * 2 * level / (1 + level)
        return self.items * self.spread**2 / (agreement * (1 - agreement) * left)


def _tally(ratings: Ratings, raters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count answers by (rater, partner, rating), and agreements. Repeats are not."""
    size, categories = len(raters), len(ratings.categories)
    seat = np.full(len(ratings.raters), -1)
    seat[raters] = np.arange(size)
    ratings = ratings.only(seat[ratings.rater] >= 0).sample(MOST_RATINGS)
    rated = ratings.per_item() > 0
    table = np.full((rated.sum(), size), -1, np.int16)
    row = (rated.cumsum() - 1)[ratings.item]
    # Backward, so that the first of a rater's repeats stays.
    table[row[::-1], seat[ratings.rater[::-1]]] = ratings.rating[::-1]
    counts = ratings.counts[rated].astype(float)
    answers, alike = _count_pairs(table, counts, categories)
    return answers.transpose(0, 2, 1), alike


@compiled
def _count_pairs(
    table: np.ndarray, counts: np.ndarray, categories: int
) -> tuple[np.ndarray, np.ndarray]:
    size = table.shape[1]
    answers, alike = np.zeros((size, categories, size)), np.zeros((size, size))
    present = np.empty(size + 1, np.uint32)
    for i in range(len(table)):
        number = 0
        for a in range(size):
            present[number] = a
            number += table[i, a] >= 0
        for m in range(number):
            a, own = present[m], np.uint32(table[i, present[m]])
            for n in range(number):
                b = present[n]
                answers[a, own, b] += counts[i]
                alike[a, b] += counts[i] * (table[i, b] == own)
    return answers, alike


def _from_the_others(
    correlation: np.ndarray, precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Predict each pair's correlation from other pairs, over every tetrad with data.

    Return the prediction, its variance, and the first rater's mean correlation with the
    others. The prediction is NaN where the others do not surely agree among themselves.
    """
    known = (precision > 0).astype(float)
    values = correlation * known
    errors = np.divide(1, precision, out=np.zeros_like(known), where=precision > 0)

    def over_tetrads(ac: np.ndarray, cd: np.ndarray, db: np.ndarray) -> np.ndarray:
        """Sum the products over c and d, neither of which is a or b."""
        from_a, to_b = (ac * cd).sum(1), (cd * db).sum(0)
        return ac @ cd @ db - from_a[:, None] * db - ac * to_b + ac * cd * db

    with np.errstate(all="ignore"):
        tetrads = over_tetrads(known, known, known)
        own = over_tetrads(values, known, known) / tetrads
        between = over_tetrads(known, values, known) / tetrads
        expected = over_tetrads(values, known, values) / tetrads / between
        # Each of the three means rests on few distinct correlations.
        partners = known.sum(1)[:, None] - known
        own_error = over_tetrads(errors, known, known) / tetrads / partners
        pairs = np.minimum(tetrads, partners * (partners.T - 1)) / 2
        between_error = over_tetrads(known, errors, known) / tetrads / pairs.clip(1)
        variance = (
            own.T**2 * own_error + own**2 * own_error.T + expected**2 * between_error
        ) / between**2
        is_sure = (tetrads > 0.5) & (between > 2 * np.sqrt(between_error))
    return np.where(is_sure, expected.clip(0, 0.999), np.nan), variance, own
