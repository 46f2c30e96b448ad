"""Ratings that are categories, of items that each have a class."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.ratings.design import Design
from consensus.ratings.names import UNKNOWN, plainly_better, plainly_positive, positions
from consensus.wording import listed, quoted

LEAST_PREDICTION = 1e-4  # added to each, since classifiers are often wrongly certain


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ratings(Design):
    """Who rated what, and how. Made by `consensus.read`; it cannot be changed.

    Attributes
    ----------
    item, rater, rating : ndarray of int32
        One entry for each rating, in the order read: positions in `items`,
        `raters` and `categories`.
    items, raters, groups : Index
        The user's names. An item or rater may have no ratings.
    classes : Index
        What an item can truly be.
    categories : Index
        What a rater can answer: the classes, then any others such as "unsure".
        If no answer is a class, the answers alone.
    gold : ndarray of int32
        For each item, its position in `classes`, or -1 if that is not known.
    positive : int
        The position of the class that the user called positive, or -1.
    ordered : bool
        Whether the user listed the classes, and so gave them an order.
    covariates : DataFrame or None
        A row for each item, in order. Each column is of numbers, or categorical.
    predictions : ndarray or None
        A classifier's probabilities, by (item, class); NaN where it gave none.
    tags : tuple
        If the ratings say whether a tag applies: that tag, then the source's others.
    group, counts, text, numbered_items, numbered_raters, notes
        As in `Design`.
    """

    classes: pd.Index
    categories: pd.Index
    positive: int = UNKNOWN
    ordered: bool = False
    covariates: pd.DataFrame | None = None
    predictions: np.ndarray | None = None
    tags: tuple = ()

    @classmethod
    def from_codes(
        cls,
        item: np.ndarray,
        rater: np.ndarray,
        rating: np.ndarray,
        *,
        classes: Iterable,
        categories: Iterable | None = None,
        gold: np.ndarray | None = None,
        positive: int = UNKNOWN,
        ordered: bool = False,
        covariates: pd.DataFrame | None = None,
        predictions: np.ndarray | None = None,
        tags: Iterable = (),
        **design: Any,
    ) -> "Ratings":
        """Build from positions that are known to be valid; nothing is checked."""
        shared = cls._fields(item, rater, **design)
        classes = pd.Index(classes, name="class")
        return cls(
            rating=np.array(rating, np.int32),
            classes=classes,
            categories=pd.Index(
                classes if categories is None else categories, name="rating"
            ),
            gold=np.full(
                len(shared["items"]), UNKNOWN if gold is None else gold, np.int32
            ),
            positive=positive,
            ordered=ordered,
            covariates=covariates,
            predictions=predictions,
            tags=tuple(tags),
            **shared,
        )

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """The numbers of groups (at least 1), raters, classes and categories."""
        sizes = len(self.raters), len(self.classes), len(self.categories)
        return (max(len(self.groups), 1), *sizes)

    @property
    def is_gold(self) -> np.ndarray:
        """For each item, whether its class is known."""
        return self.gold != UNKNOWN

    @property
    def answers_are_classes(self) -> bool:
        """Whether the categories begin with the classes, so a rating can be right."""
        return list(self.categories[: len(self.classes)]) == list(self.classes)

    @property
    def positive_class(self) -> object:
        """Of two classes, the one that sensitivity is about; None if that is open.

        It is the one given as `positive`, or else the one that the names leave in no
        doubt: 1 beside 0, "yes" beside "no", "spam" beside "not spam".
        """
        place = self.positive
        if place == UNKNOWN:
            place = plainly_positive(self.classes)
        return None if place == UNKNOWN else self.classes[place]

    def scores(self) -> np.ndarray | None:
        """Return what each class scores, or None if the classes have no order.

        Numbers score themselves, and words their places, from 1, in the order that the
        user gave. Of two classes, a positive or better one scores 1 and the other 0.
        """
        if self.positive_class is not None:
            return (self.classes == self.positive_class).astype(float)
        numbers = pd.to_numeric(self.classes.map(str), errors="coerce")
        if np.isfinite(numbers).all():
            return numbers.to_numpy(float)
        if (better := plainly_better(self.classes)) != UNKNOWN:
            return np.eye(2)[better]
        places = np.arange(len(self.classes), dtype=float) + (len(self.classes) > 2)
        return places if self.ordered else None

    @property
    def can_rank(self) -> bool:
        """Whether there are groups to compare, and scores to compare them by."""
        return len(self.groups) > 1 and self.scores() is not None

    def positive_position(self, subject: str) -> int:
        """Return where `positive_class` is, or say that some `subject` needs one."""
        if len(self.classes) != 2 or not self.answers_are_classes:
            raise InputError(
                f"{subject} needs two classes that raters can answer, but the classes "
                f"are {listed(self.classes)} and the ratings {listed(self.categories)}."
            )
        if self.positive_class is None:
            raise InputError(
                f"{subject} needs to know which class is the positive one. Give "
                f"positive=, or --positive, one of {listed(self.classes)}."
            )
        return self.classes.tolist().index(self.positive_class)

    def with_positive(self, name: object) -> "Ratings":
        """Return the ratings with one of their two classes called positive."""
        if len(self.classes) != 2:
            raise InputError(
                f"--positive needs two classes, but there are {len(self.classes)}"
            )
        if (place := int(positions([name], self.classes)[0])) == UNKNOWN:
            raise InputError(
                f"--positive is {quoted(name)}, which is not one of the classes "
                f"({listed(self.classes)})"
            )
        return replace(self, positive=place)

    @property
    def has_outside_evidence(self) -> bool:
        """Whether there are covariates or predictions."""
        return self.covariates is not None or self.predictions is not None

    def terms(self) -> pd.Index:
        """Name each numeric covariate, and each level of the others but the first."""
        return pd.Index(self._coded().columns, name="covariate")

    def features(self) -> np.ndarray:
        """Return, by item, the `terms` and then the log of each class's prediction.

        An item with no prediction gets the mean of the others'.
        """
        coded = self._coded().to_numpy(float)
        if (given := self.predictions) is None:
            return coded
        filled = np.where(np.isnan(given), np.nanmean(given, 0), given)
        return np.column_stack([coded, np.log(filled + LEAST_PREDICTION)])

    def _coded(self) -> pd.DataFrame:
        if self.covariates is None:
            return pd.DataFrame(index=range(len(self.items)))
        return pd.get_dummies(self.covariates, prefix_sep="=", drop_first=True)

    def _of_items(self, chosen: np.ndarray) -> dict[str, Any]:
        own: dict[str, Any] = {}
        if self.covariates is not None:
            own["covariates"] = self.covariates.iloc[chosen]
        if self.predictions is not None:
            own["predictions"] = self.predictions[chosen]
        return super()._of_items(chosen) | own

    def votes(self) -> np.ndarray:
        """Count the ratings of each item (rows) in each category (columns)."""
        shape = len(self.items), len(self.categories)
        cell = self.item.astype(np.int64) * shape[1] + self.rating
        return np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape)

    def answers(self) -> np.ndarray:
        """Count the ratings of each rater (rows) in each category (columns)."""
        shape = len(self.raters), len(self.categories)
        cell = self.rater.astype(np.int64) * shape[1] + self.rating
        counts = np.bincount(cell, self.counts[self.item], shape[0] * shape[1])
        return counts.reshape(shape)

    def _answers(self) -> pd.Index:
        return self.categories.take(self.rating)

    def __repr__(self) -> str:
        return f"{super().__repr__()}, in {len(self.classes)} classes"
