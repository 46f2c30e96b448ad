"""What more gold items, or more ratings of each item, are expected to buy.

This is a preposterior analysis on a sample of the items. Each draw of their class
probabilities stands for one way in which the ratings may relate to the truth. Ratings
are added by simulation. Gold tells the draws apart, as far as a linear update can.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import ndtri

from consensus.engines.settings import whole_number
from consensus.errors import InputError
from consensus.models.base.variables import count, select
from consensus.numerics.categorical import draw_from_rows, normalised
from consensus.numerics.kernels import generator
from consensus.numerics.threads import one_thread
from consensus.ratings import Ratings
from consensus.recalibration import joint
from consensus.results.findings import expected_right
from consensus.results.result import Result

GOLD, RATINGS = (25, 50, 100, 200, 400), (0, 1, 2)
MOST_RATINGS = 100  # to add to each item
DRAWS = 128
ITEMS, WORK = (200, 1000), 200_000  # in the sample, and its ratings times its classes


@one_thread()
def plan(
    fit: Result, gold: Iterable[int] | None, ratings: Iterable[int] | None
) -> pd.DataFrame:
    """Return `Fit.plan`."""
    free = fit.ratings.n_items - fit.ratings.n_gold
    if gold is None:
        gold = [0, *([n for n in GOLD if n <= free / 2] or [free // 2])]
    gold = _amounts("gold", gold)
    ratings = _amounts("ratings", RATINGS if ratings is None else ratings)
    if ratings[-1] > MOST_RATINGS:
        raise InputError(f"A plan can add up to {MOST_RATINGS} ratings an item.")
    if (right := expected_right(fit)) is None:
        raise InputError("Every item is gold already, so there is nothing to plan.")
    outlooks = dict(_outlooks(fit, {0, *ratings}))
    now, rows = outlooks[0], {}
    present = now.labels(0)
    for settled in gold:
        bought = min(settled, free)
        for added in ratings:
            then = outlooks[added]
            gain = then.accuracy(then.labels(bought)) - then.accuracy(present)
            accuracy = float(np.clip(right + gain, right, 1))
            row = {"accuracy": accuracy, "wrong": (1 - accuracy) * (free - bought)}
            if fit.posterior.sd is not None:
                row["prevalence_width"] = _width(fit, now, then, bought)
            rows[settled, added] = row
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.rename_axis(["gold", "ratings"])


def to_settle(fit: Result, n: int) -> pd.DataFrame:
    """Return `Fit.next_to_settle`."""
    ratings = fit.ratings
    if ratings.is_counted:
        raise InputError("Pattern counts name no items. Choose your own, at random.")
    # One order for every n, and not a stream that anything in the fit has used.
    order = generator(fit.settings.seed).spawn(1)[0].permutation(len(ratings.items))
    chosen = order[~ratings.is_gold[order]][: whole_number("n", n, 0)]
    text = {} if ratings.text is None else {"text": ratings.text[chosen]}
    return pd.DataFrame(text | {"truth": None}, ratings.items[chosen])


@dataclass(frozen=True)
class _Outlook:
    """Draws of some items' class probabilities, and what gold would tell of them.

    Attributes
    ----------
    mean, departures : ndarray
        By (item, class), and from that by (draw, item, class).
    directions, information : ndarray
        The eigenvectors, over the draws, and eigenvalues of what one gold item tells.
    shared : ndarray
        By (direction, group, class), the variance of the items' mean probability.
    own : ndarray
        By (group, class), that of an item's class given its probability.
    """

    mean: np.ndarray
    departures: np.ndarray
    directions: np.ndarray
    information: np.ndarray
    shared: np.ndarray
    own: np.ndarray

    @classmethod
    def of(cls, draws: np.ndarray, items: Ratings) -> "_Outlook":
        mean = draws.mean(0)
        departures = np.subtract(draws, mean, dtype=np.float32)
        flat = (departures / np.sqrt(mean + 1e-9)).reshape(len(draws), -1)
        values, vectors = np.linalg.eigh(flat @ flat.T / (len(draws) * len(mean)))

        def by_group(by_item: np.ndarray) -> np.ndarray:
            sums = np.zeros((items.shape[0], *by_item.shape[1:]))
            np.add.at(sums, items.group, by_item)
            return (sums.T / np.bincount(items.group, minlength=len(sums)).clip(1)).T

        shares = by_group(departures.swapaxes(0, 1))
        shared = np.tensordot(vectors, shares, (0, 1)) ** 2 / len(draws)
        own = by_group((draws * (1 - draws)).mean(0))
        return cls(mean, departures, vectors, np.maximum(values, 0), shared, own)

    def unresolved(self, gold: int) -> np.ndarray:
        """Return the share of the variance that is left, in each direction."""
        return 1 / (1 + gold * self.information)

    def labels(self, gold: int) -> np.ndarray:
        """Label the items, by (draw, item), as each draw's own gold would have us."""
        if not gold:
            return self.mean.argmax(1)[None]
        left = self.unresolved(gold)
        noise = generator(0).standard_normal(self.directions.shape) / len(left) ** 0.5
        update = self.directions * (1 - left) + noise * np.sqrt(left * (1 - left))
        weights = np.float32(update @ self.directions.T)
        return (self.mean + np.tensordot(weights, self.departures, 1)).argmax(2)

    def accuracy(self, labels: np.ndarray) -> float:
        """Return the expected share of some labels that are right."""
        cells = labels + np.arange(len(self.mean)) * self.mean.shape[1]
        right = self.mean.take(cells).mean()
        if len(labels) > 1:  # or the departures cancel
            flat = self.departures.reshape(len(labels), -1)
            right += np.take_along_axis(flat, cells, 1).mean()
        return float(right)

    def shared_variance(self, gold: int) -> np.ndarray:
        """Return what is left of `shared`, by (group, class)."""
        return np.tensordot(self.unresolved(gold), self.shared, 1) + 1e-12


def _width(fit: Result, now: _Outlook, then: _Outlook, gold: int) -> float:
    """Return the mean width of the intervals for prevalence.

    Their variance has three parts: from what all items' probabilities share; from each
    item's own class; and from having only so many items, which nothing here removes.
    """
    ratings, table, prevalence = fit.ratings, fit.prevalence, fit.mean.prevalence
    widths = (table["upper"] - table["lower"]).to_numpy().reshape(prevalence.shape)
    items = np.maximum(ratings.n_items * ratings.group_shares()[:, None], 1)
    unknown = 1 - (ratings.n_gold + np.array([0, gold])) / ratings.n_items
    own, own_then = (
        (prevalence * (1 - prevalence) + share * outlook.own) / items
        for share, outlook in zip(unknown, (now, then), strict=True)
    )
    variance = (widths / (2 * ndtri((1 + fit.settings.interval) / 2))) ** 2
    shared = np.maximum(variance - own, 1e-12) / unknown[0] ** 2
    # The sample says how the shared part changes, and the intervals how large it is.
    before, after = then.shared_variance(0), then.shared_variance(gold)
    precision = now.shared_variance(0) / (shared * before) + 1 / after - 1 / before
    ratio = (unknown[1] ** 2 / precision + own_then) / (unknown[0] ** 2 * shared + own)
    return float(np.mean(widths * np.sqrt(np.minimum(ratio, 1))))


def _outlooks(fit: Result, amounts: set[int]) -> Iterator[tuple[int, _Outlook]]:
    """Yield the outlook with each of some numbers of ratings added to every item."""
    ratings, model, rng = fit.ratings, fit.bound, generator(fit.settings.seed)
    cost = len(ratings.classes) * (1 + len(ratings.item) / len(ratings.items))
    ends = np.cumsum(ratings.counts * ~ratings.is_gold)
    size = int(np.clip(WORK // cost, min(ITEMS[0], ends[-1]), ITEMS[1]))
    # A systematic sample, in which the items of a small set come several times.
    places = (np.arange(size) + rng.random(size)) * ends[-1] / size
    chosen = ends.searchsorted(places, "right")
    given, seen = ratings.take(chosen), model.ratings.take(chosen)
    more = _with_more_ratings(fit, seen, rng)
    for added, extended in zip(range(max(amounts) + 1), more, strict=False):
        if added in amounts:
            yield added, _Outlook.of(_draws(fit, extended, given), given)


def _with_more_ratings(fit: Result, seen: Ratings, rng: Generator) -> Iterator[Ratings]:
    """Yield some items, again and again, each time with one more rating of each.

    Its rater is drawn by workload, and answers by the class that the rating model sees,
    so a mistake that the raters share is made again.
    """
    model, mean, items = fit.bound, fit.posterior.mean, np.arange(len(seen.items))
    patterns, workload = model.merge(seen), normalised(model.ratings.per_rater())
    own = model.score(select(mean, None), patterns).estimates
    perceived = draw_from_rows(own, patterns.of_item, rng)
    rows = np.array(mean["confusion"], float).reshape(-1, len(seen.categories))
    while True:
        yield seen
        rater = rng.choice(len(workload), len(items), p=workload)
        rating = draw_from_rows(rows, rater * len(seen.classes) + perceived, rng)
        seen = seen.with_more(items, rater, rating)


def _draws(fit: Result, seen: Ratings, given: Ratings) -> np.ndarray:
    """Return some items' class probabilities, by (draw, item, class)."""
    model, posterior = fit.bound, fit.posterior
    if recalibration := fit.recalibration:
        raters = np.arange(len(seen.raters))
        items = recalibration.evidence.items(seen, given, posterior.mean, raters)
        draws = joint.item_draws(recalibration, items, DRAWS, generator(0))
        return np.array([chances for _, chances in draws])[:, items.seen.of_item]
    patterns, own = model.merge(seen), posterior.pooled(DRAWS)
    each = (select(own, slice(n, n + 1)) for n in range(count(own)))
    scores = [model.score(one, patterns).estimates for one in each]
    return np.array(scores)[:, patterns.of_item]


def _amounts(name: str, given: Iterable[int] | int) -> list[int]:
    amounts = given if isinstance(given, Iterable) else [given]
    return sorted({whole_number(name, amount, 0) for amount in amounts}) or [0]
