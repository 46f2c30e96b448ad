"""`GoldCheck`: labels and probabilities, scored on gold items that were held out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from consensus.ratings import Ratings

FEWEST_GOLD = 10


def has_enough_gold(ratings: Ratings) -> bool:
    """Tell whether there are enough gold items to cross-validate."""
    return bool(np.count_nonzero(ratings.is_gold) >= FEWEST_GOLD)


@dataclass(frozen=True, repr=False)
class GoldCheck:
    """How the fit does on gold items whose class it was not told.

    Attributes
    ----------
    items : int
        How many gold items there are.
    accuracy, vote_accuracy : float
        The share that the labels, and the majority vote, get right. There is no vote,
        and so NaN, if the answers are not classes.
    confidence : float
        The labels' mean probability, which should be near `accuracy`.
    log_loss : float
        The mean of minus the log probability of the true class.
    calibration : DataFrame
        By band of the label's probability: ``items``, ``confidence``, ``accuracy``.
    probabilities : DataFrame
        The cross-validated probabilities, gold items by classes.
    """

    items: int
    accuracy: float
    vote_accuracy: float
    confidence: float
    log_loss: float
    calibration: pd.DataFrame
    probabilities: pd.DataFrame

    @classmethod
    def of(cls, ratings: Ratings, held_out: np.ndarray) -> "GoldCheck":
        """Score cross-validated probabilities."""
        gold = np.flatnonzero(ratings.is_gold)
        truth, count = ratings.gold[gold], ratings.counts[gold]
        votes = ratings.votes()[gold, : len(ratings.classes)]
        leaders = votes == votes.max(1, keepdims=True)
        vote_right = (leaders * (np.arange(votes.shape[1]) == truth[:, None])).sum(1)
        if not ratings.answers_are_classes:
            vote_right = np.full(len(gold), np.nan)
        confidence, on_truth = held_out.max(1), held_out[np.arange(len(gold)), truth]
        sums = pd.DataFrame(
            {
                "items": count,
                "confidence": count * confidence,
                "accuracy": count * (held_out.argmax(1) == truth),
            }
        )
        names = ["under 60%", "60% to 80%", "80% to 90%", "90% to 99%", "over 99%"]
        bands = pd.cut(confidence, [0, 0.6, 0.8, 0.9, 0.99, 2], labels=names)
        table = sums.groupby(bands, observed=True).sum().rename_axis("probability")
        means = ["confidence", "accuracy"]
        table[means] = table[means].div(table["items"], axis=0)
        items = int(count.sum())
        return cls(
            items,
            float(sums["accuracy"].sum() / items),
            float(count @ (vote_right / leaders.sum(1)) / items),
            float(sums["confidence"].sum() / items),
            float(-count @ np.log(np.maximum(on_truth, 1e-12)) / items),
            table,
            pd.DataFrame(held_out, ratings.items[gold], ratings.classes),
        )

    def __repr__(self) -> str:
        vote = f"; a majority vote got {self.vote_accuracy:.1%}"
        return (
            f"With their answers hidden, {self.accuracy:.1%} of the {self.items:,} "
            f"gold items were labelled rightly, where {self.confidence:.1%} was "
            f"expected{'' if np.isnan(self.vote_accuracy) else vote}."
        )
