"""Pattern counts: a wide table with a column that says how many items each row is."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.ratings import Ratings
from consensus.readers import long, wide
from consensus.readers.answers import Answers
from consensus.readers.columns import MISSING, Column, as_text
from consensus.readers.options import Options
from consensus.readers.table import Table
from consensus.readers.vocabulary import COUNT, ITEM
from consensus.wording import quoted

_WHOLE = re.compile(r"(\d{1,9}|\d{1,3}(?:[,\s]\d{3}){1,2})(?:[.,]00?)?", re.ASCII)
_ITEMS_AT_ONCE = 100_000


def count_columns(table: Table, options: Options) -> list[int]:
    """Find the columns named as a count is, that the user has no other use for."""
    mentioned = {i for name in options.columns for i in table.matching(name)}
    return [column for column in table.named(COUNT) if column not in mentioned]


def extract(table: Table, options: Options, numeric: bool = False) -> Answers:
    """Read each pattern as one item, with its count."""
    found = count_columns(table, options)
    column = found[-1] if found else len(table.names) - 1
    answers = wide.extract(table, options, numeric, count=column)
    if options.layout is None:
        _refuse_items(answers, column, options)
    if answers.item.frequencies().max(initial=0) > 1:
        again = answers.item.values[answers.item.frequencies().argmax()]
        raise InputError(f"the pattern {quoted(again)} has several rows: rename one")
    counts = _counts(answers.table, column, answers.row)
    return replace(
        answers,
        layout=f"pattern counts (in column {table.title(column)})",
        item=replace(answers.item, positional=False),
        counts=counts,
        unusable={"in patterns counted 0 times": counts[answers.row] == 0},
    )


def extract_long(table: Table, options: Options) -> Answers:
    """Read patterns as `Ratings.to_frame` gives them: item, rater, rating, count."""
    answers, column = long.extract(table, options), table.names.index("count")
    if long.varies_within(answers.item, table.encoded(column)):
        raise InputError(
            "column 'count' varies within an item, so it does not count patterns: "
            "give --layout long to ignore it"
        )
    counts = _counts(table, column, np.flatnonzero(answers.rating.codes != MISSING))
    return replace(
        answers,
        layout="pattern counts (in column 'count')",
        counts=counts,
        unusable={"in patterns counted 0 times": counts == 0},
    )


def expand(ratings: Ratings) -> Iterator[pd.DataFrame]:
    """Yield the long table in parts, each pattern repeated as items numbered from 1."""
    if (ratings.counts == 1).all():
        yield ratings.to_frame()
        return
    last_item = ratings.counts.cumsum()
    for start in range(0, ratings.n_items, _ITEMS_AT_ONCE):
        items = np.arange(start, min(start + _ITEMS_AT_ONCE, ratings.n_items)) + 1
        part = ratings.take(np.searchsorted(last_item, items)).to_frame()
        yield part.assign(item=part["item"] + start)


def _counts(table: Table, column: int, answered: np.ndarray) -> np.ndarray:
    cells = Column.of(table.cells(column))
    matches = [_WHOLE.fullmatch(as_text(value).strip()) for value in cells.values]
    values = [int(re.sub(r"\D", "", match[1])) if match else -1 for match in matches]
    counts = np.array([*values, -1])[cells.codes]
    for row in answered[counts[answered] < 0]:
        raise InputError(
            f"{table.place(row, column)} holds {quoted(table.cells(column).iloc[row])}"
            ", but a count is a whole number from 0 to 999,999,999"
        )
    return counts


def _refuse_items(answers: Answers, column: int, options: Options) -> None:
    """Stop if the rows look like items, so that ``n`` may be something else."""
    table = answers.table
    patterns = table.frame.iloc[np.unique(answers.row)]
    others = np.arange(len(table.names)) != column
    named = options.item is not None or table.candidates(ITEM, set())
    if named or patterns.iloc[:, others].astype(str).duplicated().any():
        raise InputError(
            f"column {table.title(column)} could count patterns, but the rows look "
            "like single items: give --layout counts if it does, or else "
            "--layout wide and --raters"
        )
