"""What an update changed: which labels, and which raters."""

from dataclasses import dataclass

import pandas as pd

from consensus.findings import paragraph
from consensus.results.result import Result
from consensus.wording import counted, listed

MOVED = 0.05  # of accuracy


@dataclass(frozen=True, repr=False)
class Changes:
    """How a fit differs from the one that it updates. It prints in plain words.

    Attributes
    ----------
    labels : DataFrame
        The items whose label changed: ``before``, ``label`` and its ``probability``.
    raters : DataFrame
        The raters whose flag changed, or whose accuracy moved by five points or more:
        ``accuracy_before``, ``accuracy``, ``flag_before`` and ``flag``.
    new_items, new_raters : Index
    """

    labels: pd.DataFrame
    raters: pd.DataFrame
    new_items: pd.Index
    new_raters: pd.Index

    @classmethod
    def between(cls, old: Result, new: Result) -> "Changes":
        """Compare two fits. The new one's items and raters begin with the old's."""
        items, raters = len(old.labels), len(old.raters)
        labels = new.labels[["label", "probability"]].iloc[:items]
        labels.insert(0, "before", old.labels["label"].to_numpy())
        before, after = (
            fit.raters.iloc[:raters].reindex(columns=["accuracy", "flag"])
            for fit in (old, new)
        )
        table = pd.concat(
            [before.add_suffix("_before").set_axis(after.index), after], axis=1
        )
        moved = (table["accuracy"] - table["accuracy_before"]).abs() >= MOVED
        return cls(
            labels[labels["before"].map(str) != labels["label"].map(str)],
            table[moved | (table["flag"] != table["flag_before"])].iloc[
                :, [0, 2, 1, 3]
            ],
            new.ratings.items[items:],
            new.ratings.raters[raters:],
        )

    def __str__(self) -> str:
        def named(table: pd.DataFrame, noun: str) -> str:
            some = f" ({listed(table.index, 5)})" * (len(table) > 0)
            return counted(len(table), noun) + some

        return (
            f"The update changed the label of {named(self.labels, 'item')}, and the "
            f"accuracy or flag of {named(self.raters, 'rater')}. It added "
            f"{counted(len(self.new_items), 'item')} and "
            f"{counted(len(self.new_raters), 'rater')}."
        )

    def __repr__(self) -> str:
        return paragraph(str(self))
