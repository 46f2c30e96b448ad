"""What every layout hands on: the cells that should be ratings, and their places."""

from dataclasses import dataclass, field

import numpy as np

from consensus.readers.columns import Column, Position
from consensus.readers.table import Table


@dataclass(frozen=True)
class Answers:
    """Answers as they were written, before any is judged to be missing.

    Attributes
    ----------
    table : Table
        Where they came from.
    layout : str
        How the table was understood, in words.
    item : Column
        The item of each row of the table.
    rater, rating : Column
        One cell for each answer.
    row, column : ndarray
        Where in the table each answer is.
    unusable : dict of str to ndarray
        For each reason to leave answers out, a mask of them.
    gold, group : int, optional
        The columns that hold these facts about a row's item.
    counts : ndarray, optional
        How many items each row stands for.
    time : ndarray, optional
        Sorts the answers from oldest to newest, if their own order does not.
    """

    table: Table
    layout: str
    item: Column
    rater: Column
    rating: Column
    row: np.ndarray
    column: np.ndarray
    unusable: dict[str, np.ndarray] = field(default_factory=dict)
    gold: int | None = None
    group: int | None = None
    counts: np.ndarray | None = None
    time: np.ndarray | None = None

    def place(self, answer: Position) -> str:
        """Say where an answer is."""
        return self.table.place(self.row[answer], self.column[answer])

    def place_of(self, value: Position) -> str:
        """Say where a value of `rating` is first given."""
        return self.place(self.rating.first(value))
