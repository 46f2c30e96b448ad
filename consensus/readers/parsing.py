"""Take the answers that a schema points to. Nothing is guessed here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.ratings import ANONYMOUS
from consensus.readers.columns import MISSING, Column, Position, identifiers
from consensus.readers.schema import Schema
from consensus.readers.spelling import NOT_AVAILABLE, folded, number
from consensus.wording import quoted

MOST_VOTES = 50_000_000
_THOUSANDS = re.compile(r"(?<=\d)[,\s](?=\d{3}\b)")


@dataclass(frozen=True)
class Answers:
    """Who answered what, with an entry for each answer in the first five fields."""

    item: Column
    rater: Column
    rating: Column
    row: np.ndarray  # Where in the schema's table the answer is.
    column: np.ndarray
    schema: Schema
    item_of_row: Column  # The item that each row of the table is about, if any.
    counts: np.ndarray | None  # How many items each row stands for.
    left_out: Sequence[str] = ()
    notes: Sequence[str] = ()
    tags: tuple = ()  # As in `Ratings`.

    def take(self, chosen: np.ndarray) -> "Answers":
        """Select answers by position or mask."""
        named = {n: getattr(self, n).take(chosen) for n in ("item", "rater", "rating")}
        return replace(self, **named, row=self.row[chosen], column=self.column[chosen])

    def place(self, answer: Position) -> str:
        """Say where an answer is."""
        return self.schema.table.place(self.row[answer], self.column[answer])

    def example(self, value: Position) -> str:
        """Say where a value of `rating` is first given, and what it is."""
        place = self.place(np.argmax(self.rating.codes == value))
        return f"{place} holds {quoted(self.rating.values[value])}"


def parse(schema: Schema) -> Answers:
    """Give each answer its item and rater, from its row or from its column's name."""
    table, columns = schema.table, np.array(sorted(schema.answers), np.int32)
    if schema.layout == "long":
        cell = table.encoded(columns[0])
        row: np.ndarray = np.arange(len(table.frame), dtype=np.int32)
        place: np.ndarray = np.zeros(len(row), np.int8)
    else:
        grid = table.grid(columns)
        row, place = np.nonzero(grid.codes != MISSING)
        cell = replace(grid, codes=grid.codes[row, place])
    if schema.layout == "votes":
        votes = _whole(schema, cell, row, columns[place])
        if votes.sum() > MOST_VOTES:
            raise InputError(
                f"the counts add up to {votes.sum():,} votes, over the limit of "
                f"{MOST_VOTES:,}: name the columns of counts with --raters"
            )
        row, place = row.repeat(votes), place.repeat(votes)
    names = pd.Index([schema.answers[i] for i in columns], tupleize_cols=False)
    head = replace(identifiers(names, False), positional=not table.headed).take(place)

    if schema.layout == "transposed":
        item, rater = head, _of_rows(schema, schema.rater, row).take(row)
        of_row = replace(head, codes=np.full(len(table.frame), MISSING))
    else:
        of_row = _of_rows(schema, schema.item, row)
        item, rater = of_row.take(row), head
        if schema.rater is not None:
            rater = table.encoded(schema.rater)
        elif schema.layout != "wide":
            rater = Column(np.zeros(len(row), np.int32), pd.Index([ANONYMOUS]))
    rating, counts = head if schema.layout == "votes" else cell, None
    if schema.count is not None:
        rated, counts = row[rating.codes != MISSING], np.zeros(len(table.frame), int)
        cells, where = table.encoded(schema.count), np.full(len(rated), schema.count)
        counts[rated] = _whole(schema, cells.take(rated), rated, where)
        item = replace(item, positional=False)
    return Answers(item, rater, rating, row, columns[place], schema, of_row, counts)


def _of_rows(schema: Schema, column: int | None, answered: np.ndarray) -> Column:
    """Name rows after a column or the caller's index, or number a file's from 1."""
    table = schema.table
    if column is not None:
        return table.encoded(column)
    if not table.from_file:
        index = table.frame.index.to_flat_index()
        return replace(identifiers(index, from_file=False), positional=True)
    codes = np.arange(len(table.frame), dtype=np.int32)
    if table.part is not None and schema.rater == table.part:
        parts = table.encoded(table.part).codes  # Each rater's rows count from 1.
        codes = codes - np.searchsorted(parts, parts)
    used = np.max(codes[answered], initial=-1) + 1
    codes = np.where(codes < used, codes, MISSING)
    return Column(codes, pd.RangeIndex(1, used + 1), positional=True)


def _whole(schema: Schema, cells: Column, row: np.ndarray, column: np.ndarray) -> Any:
    values = [_count(value, schema.layout == "votes") for value in cells.values]
    counts = np.array([*values, -1])[cells.codes]
    for cell in np.flatnonzero(counts < 0):
        table, at = schema.table, (row[cell], column[cell])
        raise InputError(
            f"{table.place(*at)} holds {quoted(table.frame.iat[at])}, "
            "but a count is a whole number: correct it, or leave it out with --raters"
        )
    return counts


def _count(value: Any, may_be_blank: bool) -> int:
    """Return the count that a value spells, or -1. "2.000" could be 2 or 2,000."""
    count = number(text := _THOUSANDS.sub("", str(value)))
    if count is None or count % 1 or count >= 1e9 or re.search(r"\.\d{3}$", text):
        return 0 if may_be_blank and folded(value) in NOT_AVAILABLE | {"-"} else -1
    return int(count)
