"""The ratings of a data set, integer-coded, with the user's names beside them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from consensus.wording import counted

UNKNOWN = -1


def positions(names: Iterable, among: pd.Index) -> np.ndarray:
    """Find each name in an index, or give `UNKNOWN`; 7 and "7" are the same name."""
    return among.astype(str).get_indexer(pd.Index(list(names), dtype=object).map(str))


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Who rated what, and how. Made by `consensus.read`; it cannot be changed.

    Attributes
    ----------
    item, rater, rating : ndarray of int32
        One entry for each rating, in the order read: positions in `items`,
        `raters` and `categories`.
    items, raters : Index
        The user's names. An item or rater may have no ratings.
    classes : Index
        What an item can truly be.
    categories : Index
        What a rater can answer: the classes, then any others such as "unsure".
        If no answer is a class, the answers alone.
    gold : ndarray of int32
        For each item, its position in `classes`, or -1 if that is not known.
    group : ndarray of int32
        For each item, its position in `groups`; all 0 if there are none.
    groups : Index
        Names of the groups that each have a prevalence; empty if there are none.
    counts : ndarray of int64
        For each item, how many identical items it stands for: 1, except in a
        table of pattern counts.
    notes : tuple of str
        What the reader left out or merged, and why.
    """

    item: np.ndarray
    rater: np.ndarray
    rating: np.ndarray
    items: pd.Index
    raters: pd.Index
    classes: pd.Index
    categories: pd.Index
    gold: np.ndarray
    group: np.ndarray
    groups: pd.Index
    counts: np.ndarray
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @classmethod
    def from_codes(
        cls,
        item: np.ndarray,
        rater: np.ndarray,
        rating: np.ndarray,
        *,
        items: Iterable,
        raters: Iterable,
        classes: Iterable,
        categories: Iterable | None = None,
        gold: np.ndarray | None = None,
        group: np.ndarray | None = None,
        groups: Iterable = (),
        counts: np.ndarray | None = None,
        notes: Iterable[str] = (),
    ) -> "Ratings":
        """Build from positions that are known to be valid; nothing is checked."""
        item_names, classes = (
            pd.Index(items, name="item"),
            pd.Index(classes, name="class"),
        )

        def by_item(values: np.ndarray | None, default: int, dtype: type) -> np.ndarray:
            if values is None:
                return np.full(len(item_names), default, dtype)
            return np.array(values, dtype)

        return cls(
            item=np.array(item, np.int32),
            rater=np.array(rater, np.int32),
            rating=np.array(rating, np.int32),
            items=item_names,
            raters=pd.Index(raters, name="rater"),
            classes=classes,
            categories=pd.Index(
                classes if categories is None else categories, name="rating"
            ),
            gold=by_item(gold, UNKNOWN, np.int32),
            group=by_item(group, 0, np.int32),
            groups=pd.Index(groups, name="group"),
            counts=by_item(counts, 1, np.int64),
            notes=tuple(notes),
        )

    @property
    def n_items(self) -> int:
        """The number of items, with each pattern counted as often as it occurs."""
        return int(self.counts.sum())

    @property
    def n_ratings(self) -> int:
        """The number of ratings, with each pattern counted as often as it occurs."""
        return int(self.counts[self.item].sum())

    @property
    def n_gold(self) -> int:
        """The number of items whose class is known."""
        return int(self.counts[self.gold != UNKNOWN].sum())

    @property
    def answers_are_classes(self) -> bool:
        """Whether the categories begin with the classes, so a rating can be right."""
        return list(self.categories[: len(self.classes)]) == list(self.classes)

    @property
    def positive_class(self) -> object:
        """Of two classes, the one that sensitivity is about.

        It is the second (1, True, "yes", "positive"), unless only the first reads as
        a finding, as with "abnormal" and "normal", or "spam" and "not spam".
        """
        first, second = (str(name).casefold() for name in self.classes[:2])
        denies = re.match(r"(no|not|non|none|neg|negative|normal|healthy)\b", second)
        reads_first = denies or first in ("1", "+", "true", "yes", "pos", "positive")
        return self.classes[0 if reads_first and second != "2" else 1]

    def per_rater(self) -> np.ndarray:
        """Count each rater's ratings."""
        weights = self.counts[self.item]
        return np.bincount(self.rater, weights, len(self.raters)).astype(np.int64)

    def votes(self) -> np.ndarray:
        """Count the ratings of each item (rows) in each category (columns)."""
        shape = len(self.items), len(self.categories)
        cell = self.item.astype(np.int64) * shape[1] + self.rating
        return np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape)

    def take(self, chosen: np.ndarray) -> "Ratings":
        """Return the items at some positions, which may repeat, numbered from 1."""
        sizes = np.bincount(self.item, minlength=len(self.items))
        first, sizes = (sizes.cumsum() - sizes)[chosen], sizes[chosen]
        shift = np.repeat(first - (sizes.cumsum() - sizes), sizes)
        rows = np.argsort(self.item, kind="stable")[np.arange(sizes.sum()) + shift]
        return replace(
            self,
            item=np.arange(len(chosen), dtype=np.int32).repeat(sizes),
            rater=self.rater[rows],
            rating=self.rating[rows],
            items=pd.RangeIndex(1, len(chosen) + 1, name="item"),
            gold=self.gold[chosen],
            group=self.group[chosen],
            counts=np.ones(len(chosen), np.int64),
        )

    def expanded(self) -> "Ratings":
        """Return the ratings with each counted pattern as so many items."""
        if (self.counts == 1).all():
            return self
        return self.take(np.arange(len(self.items)).repeat(self.counts))

    def to_frame(self) -> pd.DataFrame:
        """Return the long table of item, rater and rating, in the order read.

        A table of pattern counts has a fourth column, ``count``.
        """
        frame = pd.DataFrame(
            {
                "item": self.items.take(self.item),
                "rater": self.raters.take(self.rater),
                "rating": self.categories.take(self.rating),
            }
        )
        if (self.counts != 1).any():
            frame["count"] = self.counts[self.item]
        return frame

    def __repr__(self) -> str:
        extras = [f"{self.n_gold:,} gold"] if self.n_gold else []
        extras += [counted(len(self.groups), "group")] if len(self.groups) else []
        return (
            f"{counted(self.n_ratings, 'rating')} of {counted(self.n_items, 'item')}"
            + (f" ({', '.join(extras)})" if extras else "")
            + f" by {counted(len(self.raters), 'rater')}"
            + f", in {len(self.classes)} classes"
        )

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>{self.to_frame().to_html(max_rows=6, index=False)}"
