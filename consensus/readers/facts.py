"""Facts about items, beside their ratings: the truth, the group and the text."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.ratings import Design, Ratings, positions
from consensus.readers import files, header, labels, tags
from consensus.readers.columns import MISSING, Column, identifiers
from consensus.readers.options import Options
from consensus.readers.sources import naming
from consensus.readers.spelling import NOT_AVAILABLE, folded, number
from consensus.readers.table import Table
from consensus.readers.vocabulary import ITEM, TRUTH
from consensus.wording import counted, listed, quoted, unrated

AnyRatings = TypeVar("AnyRatings", bound=Design)
# A table, one of its columns, and each row's position among the items, or `MISSING`.
Facts = tuple[Table, int, np.ndarray]


def with_groups(ratings: AnyRatings, facts: Facts) -> AnyRatings:
    """Give each item its group, with the groups in natural order."""
    group = cells_by_item(ratings.items, facts, "group")
    return replace(ratings, group=group.codes, groups=group.values.rename("group"))


def with_text(ratings: AnyRatings, facts: Facts) -> AnyRatings:
    """Give each item the first text in its rows."""
    table, column, item = facts
    cells = table.encoded(column)
    rows = np.flatnonzero((item != MISSING) & (cells.codes != MISSING))[::-1]
    codes = np.full(len(ratings.items), MISSING)
    codes[item[rows]] = cells.codes[rows]
    text = cells.values.astype(str).insert(len(cells.values), "")[codes]
    return replace(ratings, text=text.rename("text"))


def cells_by_item(items: pd.Index, facts: Facts, noun: str) -> Column:
    """Return the one cell that each item must have, with values in natural order."""
    table, column, _ = facts
    cells = table.encoded(column)
    by_row = np.where(cells.codes == MISSING, np.nan, cells.codes)
    codes = _settle(facts, by_row, pd.Series(np.nan, items), noun)
    for item in items[np.isnan(codes)]:
        raise InputError(f"item {quoted(item)} has no {noun} in {table.title(column)}")
    own = Column(codes.astype(int), cells.values)
    return own.selected(np.unique(own.codes)).typed(table.from_file).ordered()


def with_gold(
    ratings: AnyRatings, facts: Facts, options: Options, listed_rows: np.ndarray
) -> AnyRatings:
    """Add gold items, which must agree with any that the ratings have.

    `listed_rows` marks those that are gold even if they hold no tags.
    """
    table, column, used = *facts[:2], facts[2] != MISSING
    if options.tag is not None and isinstance(ratings, Ratings):
        table = tags.truths(*facts, listed_rows, ratings, options)
    cells, marks = table.encoded(column), set(map(folded, options.missing))
    meaning: Callable = number
    noun, expected = "gold value", "a number"
    if isinstance(ratings, Ratings):
        meaning, noun = labels.Names(ratings.classes).find, "gold class"
        expected = f"among {listed(ratings.classes)}: add it to --classes or --missing"
        cells = labels.single(cells, used, [*ratings.classes], table.place, False)
    meanings = np.full(len(cells.values) + 1, np.nan)
    for position in np.flatnonzero(cells.take(used).frequencies()):
        if folded(value := cells.values[position]) in marks:
            continue
        if (meant := meaning(value)) is not None:
            meanings[position] = meant
        elif folded(value) not in NOT_AVAILABLE:
            place = table.place(np.argmax(cells.codes == position), column)
            raise InputError(f"the gold {quoted(value)} in {place} is not {expected}")
    known = pd.Series(ratings.gold, ratings.items).where(ratings.is_gold)
    gold = _settle(facts, meanings[cells.codes], known, noun)
    gold = np.where(np.isnan(gold), ratings.gold, gold)
    return replace(ratings, gold=gold.astype(ratings.gold.dtype))


def with_gold_from(ratings: AnyRatings, source: Any, options: Options) -> tuple:
    """Add gold from a separate source, and say which of its items were left out."""
    if source is None:
        return ratings, []
    with naming(source):
        table = open_gold(source, ratings.items)
        facts, absent = find_gold(table, ratings.items, options)
        is_rated = facts[2] != MISSING
        ratings = with_gold(ratings, facts, options, is_rated)
    left_out = [unrated(absent, "gold item")] if len(absent) else []
    if blank := int((~ratings.is_gold[np.unique(facts[2][is_rated])]).sum()):
        left_out.append(f"{counted(blank, 'gold item')} with no answer")
    return ratings, left_out


def find_gold(
    table: Table, items: pd.Index, options: Options
) -> tuple[Facts, pd.Index]:
    """Match a table of gold to the items; also return its items that are not those."""
    if table.frame.empty:
        table = Table(pd.DataFrame({"truth": []}), from_file=False)
    item, truth = gold_columns(table, options)
    index = identifiers(table.frame.index, from_file=False)
    named = index if item is None else table.encoded(item)
    given = table.encoded(truth).codes != MISSING
    for row in np.flatnonzero(given & (named.codes == MISSING)):
        raise InputError(f"{table.place(row)} has a gold answer but no item")
    found = np.append(positions(named.values, items), MISSING)[named.codes]
    absent = named.values[np.unique(named.codes[given & (found == MISSING)])]
    if len(absent) and (found[given] == MISSING).all():
        raise InputError(
            f"no gold item ({listed(absent, 3)}) is among the items rated "
            f"({listed(items, 3)}): the ids must be written alike"
        )
    return (table, truth, found), absent


def open_gold(source: Any, items: pd.Index) -> Table:
    """Return gold as a table."""
    if isinstance(source, Table):
        return source
    if isinstance(source, Mapping | pd.Series):
        source = pd.Series(source, dtype=object).to_frame("truth")
    if isinstance(source, pd.DataFrame):
        return Table(source, from_file=False, row_noun="gold row")
    if not isinstance(source, str | os.PathLike):
        raise InputError("gold must be a path, a DataFrame, a Series or a mapping")
    table = files.load_one(Path(source))
    if table.headed:
        return table
    by_line = header.numbered(table)
    if len(by_line.names) == 1 and isinstance(items, pd.RangeIndex):
        return by_line  # MACE's controls: the line's number is the item.
    return header.gold_header(table, items)


def gold_columns(table: Table, options: Options) -> tuple[int | None, int]:
    """Find the item's column (None for the index) and the truth's."""
    if len(table.names) == 1:
        if table.from_file and table.headed:
            raise InputError("a gold file needs two columns, item and truth")
        return None, 0
    items = table.matching(options.item) or table.candidates(ITEM, ())
    truths = table.candidates(TRUTH, items)
    if len(items) == len(truths) == 1:
        return items[0], truths[0]
    if len(table.names) == 2:
        return (1, 0) if items == [1] or truths == [0] else (0, 1)
    raise InputError(
        f"cannot tell which of the gold columns {listed(table.names)} to use: "
        "name two of them item and truth"
    )


def _settle(facts: Facts, given: np.ndarray, known: pd.Series, noun: str) -> np.ndarray:
    """Give each item the one value that its rows, and what is `known`, agree on."""
    table, column, item = facts
    rows = np.flatnonzero((item != MISSING) & ~np.isnan(given))
    settled = np.full(len(known), np.nan)
    settled[item[rows[::-1]]] = given[rows[::-1]]
    settled = np.where(known.isna(), settled, known)
    for row in rows[settled[item[rows]] != given[rows]]:
        raise InputError(
            f"item {quoted(known.index[item[row]])} has more than one {noun}: "
            f"{table.place(row, column)} differs from the first"
        )
    return settled
