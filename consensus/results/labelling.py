"""Items with class probabilities, and the tables that follow from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from consensus.ratings import Ratings

ROUNDING = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Labelling:
    """Labels for some ratings: a `Fit`'s own, or those that it predicts.

    Attributes
    ----------
    ratings : Ratings
    item_probabilities : ndarray
        By (item, class).
    tie_margins : ndarray
        By item, the gap between two probabilities that is only Monte Carlo error.
    """

    ratings: Ratings
    item_probabilities: np.ndarray
    tie_margins: np.ndarray

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Pr(class | ratings), items by classes. A gold item has 1 on its class."""
        return pd.DataFrame(
            self.item_probabilities, self.ratings.items, self.ratings.classes
        )

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Each item's most probable class, beside its majority vote.

        The columns are ``label`` and its ``probability``; ``tied``, if another class is
        as probable, within Monte Carlo error; ``vote`` and ``vote_tied``, likewise;
        and the number of ``ratings``. A tie goes to the first class. Where they apply:
        ``gold``, ``group``, a pattern's ``count``, and the item's ``text``.
        """
        ratings, probabilities = self.ratings, self.item_probabilities
        label, tied = _leader(probabilities, self.tie_margins[:, None])
        votes = ratings.votes()
        class_votes = votes[:, : len(ratings.classes)]
        if not ratings.answers_are_classes:
            class_votes = np.zeros_like(probabilities)
        vote, vote_tied = _leader(class_votes)
        voted = class_votes.any(1)
        names = ratings.classes if voted.all() else ratings.classes.astype(object)
        columns = {
            "label": ratings.classes.take(label),
            "probability": probabilities[np.arange(len(label)), label],
            "tied": tied,
            "vote": names.take(vote).where(voted, None),
            "vote_tied": vote_tied & voted,
            "ratings": votes.sum(1),
        }
        if ratings.n_gold:
            columns["gold"] = ratings.is_gold
        if len(ratings.groups):
            columns["group"] = ratings.groups.take(ratings.group)
        if ratings.is_counted:
            columns["count"] = ratings.counts
        if ratings.text is not None:
            columns["text"] = ratings.text
        return pd.DataFrame(columns, ratings.items)

    def __repr__(self) -> str:
        return repr(self.labels)

    def _repr_html_(self) -> str:
        return self.labels.to_html(max_rows=10, float_format="{:.3f}".format)


def _leader(
    scores: np.ndarray, margin: np.ndarray | float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first of each row's highest scores, and whether it has company."""
    leaders = scores >= scores.max(1, keepdims=True) - margin - ROUNDING
    return leaders.argmax(1), leaders.sum(1) > 1
