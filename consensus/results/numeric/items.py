"""Each item's true value, for the items of a fit and for new ones."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from consensus.models.base.variables import Draws, batches, count, select
from consensus.models.normal.density import LOADING_SD
from consensus.models.normal.model import BY_RATER
from consensus.ratings import UNKNOWN, Measurements, positions
from consensus.readers import read_numeric
from consensus.results.numeric import findings
from consensus.results.numeric.values import Values
from consensus.results.prediction import same_groups, same_raters
from consensus.wording import counted, listed

log = logging.getLogger(__name__)

WORK, FEWEST_DRAWS = 20_000_000, 100  # ratings x draws to spend on averaging


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """True values of new items.

    Attributes
    ----------
    ratings : Measurements
    items : DataFrame
        As `NormalFit.items`.
    """

    ratings: Measurements
    items: pd.DataFrame

    def __repr__(self) -> str:
        return f"True values from {self.ratings!r}: see .items"


def truths(
    values: Values, ratings: Measurements, draws: Draws
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each truth's mean and variance by (item, draw), a few draws at a time.

    `draws` are the model's, for the raters and groups of `ratings`, and the line's.
    """
    impressions, gold = values.model.impressions(ratings), ratings.is_gold
    for batch in batches(draws, len(ratings.items)):
        seen, doubt = impressions(batch)
        mean = batch["intercept"].T[ratings.group] + batch["slope"] * seen
        variance = batch["slope"] ** 2 * doubt + batch["sd"] ** 2
        mean[gold], variance[gold] = ratings.gold[gold, None], 0
        yield mean, variance


def table(
    values: Values,
    ratings: Measurements,
    once: Measurements,
    draws: Draws,
    interval: float,
) -> pd.DataFrame:
    """Return `NormalFit.items`, from the ratings that count `once`; see `truths`."""
    sums, origin = np.zeros((2, len(ratings.items))), None
    for mean, variance in truths(values, once, draws):
        # Distances from the first draw keep a small variance precise.
        origin = mean[:, :1] if origin is None else origin
        sums += (mean - origin).sum(1), ((mean - origin) ** 2 + variance).sum(1)
    assert origin is not None
    distance, square = sums / count(draws)
    mean, sd = origin[:, 0] + distance, np.sqrt(square - distance**2)
    reach = ndtri((1 + interval) / 2) * sd
    columns = {"mean": mean, "sd": sd, "lower": mean - reach, "upper": mean + reach}
    columns |= {"plain_mean": ratings.plain_means(), "ratings": ratings.per_item()}
    if ratings.n_gold:
        columns["gold"] = once.is_gold
    if len(ratings.groups):
        columns["group"] = ratings.groups.take(ratings.group)
    if ratings.text is not None:
        columns["text"] = ratings.text
    return pd.DataFrame(columns, ratings.items)


def disagreement(values: Values) -> np.ndarray:
    """Return, by item, how far its raters differ beyond their bias, scale and noise.

    It is the cube root of a chi-square, and so about standard normal.
    """
    model, ratings = values.model, values.model.counted
    mean = {name: a.mean(0) for name, a in values.own.items()}
    seen = model.impressions(ratings)(select(mean, None))[0][ratings.item, 0]
    lean, loading, noise = (mean[name][ratings.rater] for name in BY_RATER)
    errors = model.units.standard(ratings.rating) - lean - loading * seen
    sizes = ratings.per_item()
    freedom = np.maximum(sizes - 1, 1)
    root = np.cbrt(np.bincount(ratings.item, (errors / noise) ** 2) / freedom)
    variance = 2 / (9 * freedom)
    return np.where(sizes > 1, (root - 1 + variance) / np.sqrt(variance), np.nan)


def enough_draws(values: Values, ratings: Measurements) -> Draws:
    """Return as many draws as some ratings are worth, for the fit's own raters."""
    draws = values.own | values.line
    most = max(WORK // len(ratings.item), FEWEST_DRAWS)
    return select(draws, slice(0, None, -(-count(draws) // most)))


def predict(
    values: Values, source: Any, reading: dict[str, Any], interval: float
) -> Prediction:
    """Read new ratings, and find their items' true values; see `NormalFit.predict`."""
    fitted, new = values.model.ratings, read_numeric(source, **reading)
    new = replace(new, **same_groups(new, fitted))
    rater, draws = same_raters(new, fitted), enough_draws(values, new)
    again = new.items[positions(new.items, fitted.items) != UNKNOWN]
    if len(again):
        log.warning(
            "The fit already has %s with these names (%s), and their earlier ratings "
            "are not used. If they are the same items, fit all the ratings together.",
            counted(len(again), "item"),
            listed(again, 3),
        )
    for finding in findings.of_wild(values.model.counting, new):
        log.warning("%s", finding)
    if not len(new.groups):
        draws = _without_groups(draws, fitted.group_shares())
    # A newcomer is typical, and what is unknown of their lean and loading is noise.
    loading = draws["loading"] @ values.weights
    doubt = np.hypot(draws["lean_sd"], LOADING_SD * draws["spread"])
    noise = np.hypot(doubt, draws["typical_noise"])
    for name, typical in zip(BY_RATER, (0 * noise, loading, noise), strict=True):
        draws[name] = np.column_stack([draws[name], typical])[:, rater]
    once = values.model.counting.apply(new, rater)
    return Prediction(new, table(values, new, once, draws, interval))


def _without_groups(draws: Draws, shares: np.ndarray) -> Draws:
    """Make one group of all, whose differences add to the spread and the error."""
    merged = {}
    for centre, sd in [("level", "spread"), ("intercept", "sd")]:
        merged[centre] = draws[centre] @ shares[:, None]
        between = (draws[centre] - merged[centre]) ** 2 @ shares
        merged[sd] = np.sqrt(draws[sd] ** 2 + between)
    return draws | merged
