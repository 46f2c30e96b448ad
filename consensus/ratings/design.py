"""Who rated what: all that categorical and numeric ratings have in common."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from consensus.numerics import ragged
from consensus.ratings.names import ANONYMOUS
from consensus.wording import counted

FEWEST_SAMPLED = 50  # items


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Design:
    """Ratings of any kind, with the user's names beside them. It cannot be changed.

    Attributes
    ----------
    item, rater : ndarray of int32
        One entry for each rating, in the order read: positions in `items` and `raters`.
    rating : ndarray
        One entry for each rating.
    items, raters : Index
        The user's names. An item or rater may have no ratings.
    gold : ndarray
        For each item, its truth, where that is known.
    group : ndarray of int32
        For each item, its position in `groups`; all 0 if there are none.
    groups : Index
        Names of the groups of items; empty if there are none.
    counts : ndarray of int64
        For each item, how many identical items it stands for: 1, except in a
        table of pattern counts.
    text : Index of str, or None
        For each item, its text or link; "" where it has none.
    numbered_items, numbered_raters : bool
        Whether they have no names but the numbers of their rows, or columns.
    notes : tuple of str
        What the reader left out or merged, and why.
    """

    item: np.ndarray
    rater: np.ndarray
    rating: np.ndarray
    items: pd.Index
    raters: pd.Index
    gold: np.ndarray
    group: np.ndarray
    groups: pd.Index
    counts: np.ndarray
    text: pd.Index | None = None
    numbered_items: bool = False
    numbered_raters: bool = False
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @staticmethod
    def _fields(
        item: np.ndarray,
        rater: np.ndarray,
        *,
        items: Any,
        raters: Any,
        group: np.ndarray | None = None,
        groups: Any = (),
        counts: np.ndarray | None = None,
        text: Any = None,
        numbered_items: bool = False,
        numbered_raters: bool = False,
        notes: Any = (),
    ) -> dict[str, Any]:
        """Return the shared fields in their proper types, with defaults filled in."""
        items = pd.Index(items, name="item")
        return {
            "item": np.array(item, np.int32),
            "rater": np.array(rater, np.int32),
            "items": items,
            "raters": pd.Index(raters, name="rater"),
            "group": np.full(len(items), 0 if group is None else group, np.int32),
            "groups": pd.Index(groups, name="group"),
            "counts": np.full(len(items), 1 if counts is None else counts, np.int64),
            "text": None if text is None else pd.Index(text, dtype=str, name="text"),
            "numbered_items": numbered_items,
            "numbered_raters": numbered_raters,
            "notes": tuple(notes),
        }

    @property
    def is_gold(self) -> np.ndarray:
        """For each item, whether its truth is known."""
        raise NotImplementedError

    @property
    def anonymous(self) -> bool:
        """Whether the one rater stands for different people, who are not named."""
        return list(self.raters[:2]) == [ANONYMOUS]

    @property
    def is_counted(self) -> bool:
        """Whether these are pattern counts, in which one row stands for many items."""
        return bool((self.counts != 1).any())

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
        """The number of items whose truth is known."""
        return int(self.counts[self.is_gold].sum())

    def per_item(self) -> np.ndarray:
        """Count each item's ratings."""
        return np.bincount(self.item, minlength=len(self.items))

    def per_rater(self) -> np.ndarray:
        """Count each rater's ratings."""
        weights = self.counts[self.item]
        return np.bincount(self.rater, weights, len(self.raters)).astype(np.int64)

    def busiest(self, most: int) -> np.ndarray:
        """Return the positions, in order, of the raters with most ratings."""
        return np.sort(np.argsort(-self.per_rater(), kind="stable")[:most])

    def group_shares(self) -> np.ndarray:
        """Return each group's share of the items; with no groups, a single 1."""
        sizes = np.bincount(self.group, self.counts, max(len(self.groups), 1))
        return sizes / sizes.sum()

    def take(self, chosen: np.ndarray) -> Self:
        """Return the items at some positions, which may repeat, numbered from 1."""
        sizes = self.per_item()
        rows = np.argsort(self.item, kind="stable")[ragged.places(sizes, chosen)]
        return replace(
            self,
            item=np.arange(len(chosen), dtype=np.int32).repeat(sizes[chosen]),
            rater=self.rater[rows],
            rating=self.rating[rows],
            items=pd.RangeIndex(1, len(chosen) + 1, name="item"),
            **self._of_items(chosen),
            counts=np.ones(len(chosen), np.int64),
        )

    def sample(self, most: int) -> Self:
        """Return random items, always the same, if there are over `most` ratings."""
        if len(self.item) <= most:
            return self
        if self.is_counted:  # or a common pattern would be all in, or all out
            return self.expanded(most)
        chosen = np.random.default_rng(0).random(len(self.items)) < self._share(most)
        part = self.only(chosen[self.item])
        return replace(
            part,
            item=(chosen.cumsum(dtype=np.int32) - 1)[part.item],
            items=self.items[chosen],
            counts=self.counts[chosen],
            **self._of_items(chosen),
        )

    def only(self, chosen: np.ndarray) -> Self:
        """Return some of the ratings, by mask or position, of the same items."""
        columns = {n: getattr(self, n)[chosen] for n in ("item", "rater", "rating")}
        return replace(self, **columns)

    def with_more(self, item: Any, rater: Any, rating: Any) -> Self:
        """Return these ratings and then some others, which are coded alike."""
        columns = {"item": item, "rater": rater, "rating": rating}
        for name, more in columns.items():
            own = getattr(self, name)
            columns[name] = np.concatenate([own, more], dtype=own.dtype)
        return replace(self, **columns)

    def expanded(self, most: int | None = None) -> Self:
        """Return the ratings with each counted pattern as so many items.

        With `most`, those come in a random order, always the same, and stop at about
        that many ratings.
        """
        if not self.is_counted:
            return self
        if most is None:
            return self.take(np.arange(len(self.items)).repeat(self.counts))
        size = round(self._share(most) * self.n_items)
        chosen = np.random.default_rng(0).choice(self.n_items, size, replace=False)
        return self.take(self.counts.cumsum().searchsorted(chosen, "right"))

    def to_frame(self) -> pd.DataFrame:
        """Return the long table of item, rater and rating, in the order read.

        A table of pattern counts has a fourth column, ``count``.
        """
        frame = pd.DataFrame(
            {
                "item": self.items.take(self.item),
                "rater": self.raters.take(self.rater),
                "rating": self._answers(),
            }
        )
        if self.is_counted:
            frame["count"] = self.counts[self.item]
        return frame

    def _share(self, most: int) -> float:
        """Return the share of the items to sample, for `most` ratings."""
        return min(max(most / self.n_ratings, FEWEST_SAMPLED / self.n_items), 1)

    def _of_items(self, chosen: np.ndarray) -> dict[str, Any]:
        """Return the fields that say what is known of some items."""
        text = None if self.text is None else self.text[chosen]
        return {"gold": self.gold[chosen], "group": self.group[chosen], "text": text}

    def _answers(self) -> Any:
        """Return the ratings as the user wrote them."""
        return self.rating

    def __repr__(self) -> str:
        extras = [f"{self.n_gold:,} gold"] if self.n_gold else []
        extras += [counted(len(self.groups), "group")] if len(self.groups) else []
        raters = counted(len(self.raters), "rater")
        return (
            f"{counted(self.n_ratings, 'rating')} of {counted(self.n_items, 'item')}"
            + (f" ({', '.join(extras)})" if extras else "")
            + f" by {'anonymous raters' if self.anonymous else raters}"
        )

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>{self.to_frame().to_html(max_rows=6, index=False)}"
