"""Which raters are of no use, and what else a user should know of a numeric fit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from consensus.findings import Finding, Severity
from consensus.models.base.variables import Draws
from consensus.models.normal.counting import FEWEST_GOLD, Counting
from consensus.ratings import Measurements
from consensus.results import raters
from consensus.results.numeric.values import Values, mirrored
from consensus.results.raters import CONSTANT, GUESSING, INVERTED
from consensus.wording import counted, listed

# A rater's correlation with the truth: one that is next to nothing, and a fair one.
SLIGHT, FAIR = 0.1, 0.5
NEARLY_ALWAYS, BY_CHANCE = 0.9, 1e-4


def flags(values: Values) -> np.ndarray:
    """Return, by rater, the reason to doubt them, or ""."""
    correlation = values.correlation
    mean, sd = correlation.mean(0), correlation.std(0)
    clear = np.maximum(3 * sd, SLIGHT)
    guesses = (abs(mean) < clear) & (abs(mean) + 2 * sd < FAIR)
    share, chance = _habits(values.model.counted)
    is_constant = (chance < BY_CHANCE) & np.where(
        guesses, share >= NEARLY_ALWAYS, share == 1
    )
    reasons = [is_constant, guesses, mean <= -clear]
    return np.select(reasons, [CONSTANT, GUESSING, INVERTED], "")


def _habits(ratings: Measurements) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of each rater's commonest answer, and the chance of so many."""
    answer = pd.factorize(ratings.rating)[0]
    overall = np.bincount(answer) / len(answer)
    cell, cells = pd.factorize(answer * len(ratings.raters) + ratings.rater)
    answer, rater = np.divmod(cells, len(ratings.raters))
    times = np.bincount(cell)
    commonest = pd.Series(times).groupby(rater).idxmax().to_numpy()
    times, answer = times[commonest], answer[commonest]
    return times / ratings.per_rater(), overall[answer] ** (times - 1)


def of(values: Values, flagged: np.ndarray, draws: Draws) -> Iterator[Finding]:
    """Yield what the raters and the gold show. `draws` are the sampler's own."""
    ratings = values.model.ratings
    has_signal = not np.isin(flagged, [CONSTANT, GUESSING]).all()
    if not has_signal:
        yield Finding(
            "no-signal",
            Severity.WARNING,
            "The ratings say almost nothing about the true values.",
            "Check that the right columns were read, and that the items' names match.",
        )
    elif not ratings.n_gold and mirrored(draws).mean() > 0.05:
        yield Finding(
            "opposed-raters",
            Severity.WARNING,
            "Some raters go up where others go down, and the ratings cannot show who "
            "is right.",
            "The values may be upside down. A few gold items would settle it.",
        )
    elif not ratings.n_gold and _never_differ(ratings):
        yield Finding(
            "no-disagreement",
            Severity.WARNING,
            "The ratings of an item never differ, as if they were copies, so nothing "
            "shows how accurate they are.",
            "The ranges are too narrow. Add independent ratings, or gold items.",
        )
    table = pd.DataFrame({"flag": flagged, "original": ""}, ratings.raters)
    if has_signal:
        yield from raters.findings(table, ratings.per_rater())
    for family in values.model.counting.copies:
        yield Finding(
            "copied-raters",
            Severity.CAUTION,
            "Some raters nearly always give the very same rating, as copies would: "
            f"{listed(ratings.raters[family])}.",
            "They count as one rater.",
            {"sets": [ratings.raters[family].tolist()]},
        )
    yield from of_wild(values.model.counting, ratings)
    yield from _of_gold(values.model.counted)


def _never_differ(ratings: Measurements) -> bool:
    one_of_each = np.empty(len(ratings.items))
    one_of_each[ratings.item] = ratings.rating
    return np.array_equal(ratings.rating, one_of_each[ratings.item])


def of_wild(counting: Counting, ratings: Measurements) -> Iterator[Finding]:
    """Yield findings on ratings and gold too far off the scale to be believed."""
    if len(places := counting.wild(ratings)[0]):
        items = ratings.items[np.unique(ratings.item[places])]
        yield Finding(
            "wild-ratings",
            Severity.CAUTION,
            f"Far off the scale: {counted(len(places), 'rating')}, such as "
            f"{ratings.rating[places[0]]:g}, of {listed(items, 3)}.",
            "The item's other ratings were used in their place. Correct any typo, and "
            "give any code for no rating to --missing.",
            {"items": items.tolist()},
        )
    if (is_wild := counting.wild_gold(ratings)).any():
        items = ratings.items[is_wild]
        yield Finding(
            "wild-gold",
            Severity.CAUTION,
            f"Far off the scale: {counted(len(items), 'gold value')}, such as "
            f"{ratings.gold[is_wild][0]:g}, of {listed(items, 3)}.",
            "Such items were treated as having no gold. Correct any typo.",
            {"items": items.tolist()},
        )


def _of_gold(ratings: Measurements) -> Iterator[Finding]:
    if not ratings.n_gold:
        yield Finding(
            "no-gold",
            Severity.NOTE,
            "No true value is known, so the values are what the average rater would "
            "say.",
            "Their ranges leave some room for mistakes that raters share. To measure "
            "those, find the true value of 30 or more random items, and give them as "
            "gold.",
        )
    elif ratings.n_gold < FEWEST_GOLD:
        yield Finding(
            "little-gold",
            Severity.CAUTION,
            f"Every value rests on only {counted(ratings.n_gold, 'gold item')}.",
            "With 30 or more, chosen at random, the values would be surer.",
            {"gold": ratings.n_gold},
        )
    elif _is_untypical(ratings):
        yield Finding(
            "selected-gold",
            Severity.WARNING,
            "The gold items are rated unlike the other items.",
            "If they were picked for their true values, the others' values may be "
            "off. Pick gold items at random.",
        )


def _is_untypical(ratings: Measurements) -> bool:
    """Tell whether gold items' ranks, by plain mean, are off centre or off spread."""
    ranks = pd.Series(ratings.plain_means()).groupby(ratings.group).rank(pct=True)
    return any(
        abs(figure[ratings.is_gold].mean() - figure.mean())
        > 4 * figure.std() / np.sqrt(ratings.n_gold)
        for figure in (ranks, abs(ranks - 0.5))
    )
