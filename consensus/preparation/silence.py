"""Raters who only ever give one answer: labelling rules, or people who are idle.

A rule names one class or abstains. Its answer says nothing, but its silence does.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from consensus.ratings import Ratings
from consensus.ratings.names import SILENT

MOST_RATINGS = 20_000_000  # that rules and their silences may come to
FEWEST_SLIPS = 0.03  # the share of wrong answers that is expected of any person
EXCESS = 0.25  # the share of the raters who give one answer, beyond that expected
WITNESSES = 30  # other ratings of their items, from which those can show them idle
LIFT = 0.2  # of the way from chance to certainty, that a rule's answer is borne out


def single_minded(ratings: Ratings) -> list[int]:
    """Return the raters who give only one answer, if they are too many for chance.

    Diligent people do so too, on few items or on items of one class, but they slip.
    """
    answers = ratings.answers()
    workload, enough = answers.sum(1), EXCESS * len(answers)
    single = np.flatnonzero(np.count_nonzero(answers, axis=1) == 1)
    if len(single) <= enough:
        return []
    slips = max(_disagreement(ratings) / 2, FEWEST_SLIPS)
    # If some raters show that other answers are possible, they also show how rare.
    if len(single) < np.count_nonzero(workload):
        slips = min(slips, 1 - answers.sum(0).max() / answers.sum())
    expected = ((1 - slips) ** (workload[workload > 0] - 1)).sum()
    return single.tolist() if len(single) - expected > enough else []


def are_rules(ratings: Ratings, raters: list[int]) -> bool:
    """Tell whether it means something that these raters answered an item.

    It does not if the others give that answer hardly more often there than elsewhere.
    """
    if len(raters) * len(ratings.items) > MOST_RATINGS:
        return False
    theirs = np.isin(ratings.rater, raters)
    votes = ratings.only(~theirs).votes() * ratings.counts[:, None]
    item, rating = ratings.item[theirs], ratings.rating[theirs]
    beside = votes.sum(1)[item]
    if beside.sum() < WITNESSES:
        return True
    chance = beside @ (votes.sum(0) / votes.sum())[rating]
    return votes[item, rating].sum() - chance > LIFT * (beside.sum() - chance)


def with_silence(ratings: Ratings, rules: list[int]) -> Ratings:
    """Give each rule a rating, in a new last category, of every item that it passed."""
    if not rules:
        return ratings
    seat = np.full(len(ratings.raters), len(rules))
    seat[rules] = np.arange(len(rules))
    silent = np.ones((len(ratings.items), len(rules) + 1), bool)
    silent[ratings.item, seat[ratings.rater]] = False
    item, rule = np.nonzero(silent[:, :-1])
    added = item, np.take(rules, rule), np.full(len(item), len(ratings.categories))
    categories = pd.Index([*ratings.categories, SILENT], name="rating")
    return replace(ratings.with_more(*added), categories=categories)


def _disagreement(ratings: Ratings) -> float:
    """Return the chance that two ratings of an item differ; 0 if no item has two."""
    votes = ratings.votes()
    sizes = votes.sum(1)
    differ = (sizes**2 - (votes**2).sum(1)) / np.maximum(sizes * (sizes - 1), 1)
    return ratings.counts @ differ / max(ratings.counts @ (sizes > 1), 1)
