"""Wide tables: one row for each item, and one column for each rater."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers import doubts
from consensus.readers.answers import Answers
from consensus.readers.columns import MISSING, Column, identifiers
from consensus.readers.long import given_columns
from consensus.readers.options import Options, as_list
from consensus.readers.spelling import folded
from consensus.readers.table import Table
from consensus.readers.vocabulary import ITEM, is_unnamed
from consensus.wording import listed, quoted

_FOOTER_ROWS = 10
_TOTALS = ["total", "totals", "grand total", "sum", "mean", "average", "count"]


def extract(
    table: Table, options: Options, numeric: bool = False, count: int | None = None
) -> Answers:
    """Take an answer from each filled cell of the rater columns.

    `numeric` says that the ratings are measurements, which need not recur, and
    `count` is the column of a table of pattern counts that holds them.
    """
    options.refuse("a wide table", "rater", "rating", "question")
    table = _without_totals(table)
    given = given_columns(table, options)
    taken = {*given.values(), count} - {None}
    named = _named_raters(table, options.raters, taken)
    item = given.get("item")
    if item is None:
        item = _id_column(table, options, {*taken, *named}, numeric)
    raters = named or {
        column: name
        for column, name in enumerate(table.frame.columns)
        if column not in (*taken, item) and (column or not is_unnamed(str(name)))
    }
    if not raters:
        raise InputError(f"no rater columns among {listed(table.names)}")

    columns = np.array(sorted(raters))
    cells = identifiers(_stacked(table.frame.iloc[:, columns]), table.from_file)
    codes = cells.codes.reshape(len(columns), -1).T
    row, place = np.nonzero(codes != MISSING)
    names = pd.Index([raters[column] for column in columns], tupleize_cols=False)
    rater = identifiers(names, from_file=False)
    answers = Answers(
        table,
        f"a wide table ({'' if table.headed else 'no header, '}"
        f"{'items by row' if item is None else f'item {table.title(item)}'})",
        item=_by_row(table, row) if item is None else table.encoded(item),
        rater=replace(rater.take(place), positional=not table.headed),
        rating=Column(codes[row, place], cells.values),
        row=row,
        column=columns[place],
        gold=given.get("gold-column"),
        group=given.get("group"),
    )
    if table.from_file and not table.headed and options.layout != "mace":
        doubts.refuse_pyanno_marks(answers, options)
    guessed = not named and _may_hold_other_columns(table, options)
    if guessed:
        doubts.refuse_odd_names(table, list(raters))
    if (guessed or named) and not numeric:
        doubts.refuse_odd_answers(answers, options)
    if guessed and options.layout is None and count is None:
        doubts.refuse_long_table(table, list(raters))
        doubts.refuse_vote_counts(answers)
    return answers


def _stacked(frame: pd.DataFrame) -> pd.Series | np.ndarray:
    """Put the columns end to end, keeping text in Arrow, where it encodes faster."""
    if (frame.dtypes == "str").all():
        return pd.concat([column for _, column in frame.items()], ignore_index=True)
    return frame.to_numpy().ravel(order="F")


def _may_hold_other_columns(table: Table, options: Options) -> bool:
    """Tell a sheet from an array, or from a layout in which all columns are raters."""
    plain_array = not table.from_file and not table.headed
    return not plain_array and options.layout not in ("mace", "pyanno")


def _without_totals(table: Table) -> Table:
    """Drop the sums and means that a spreadsheet has below its last item."""
    if not (table.from_file and table.headed):
        return table
    first = table.cells(0).tail(_FOOTER_ROWS).astype(str).str.strip(" :")
    first = first[first != ""][::-1]
    totals = first[first.str.lower().isin(_TOTALS).cummin()][::-1]
    if totals.empty:
        return table
    note = f"Passed over {listed(totals)} below the table."
    frame = table.frame.drop(totals.index)
    return replace(table, frame=frame, notes=(*table.notes, note))


def _named_raters(table: Table, raters: Any, taken: set) -> dict[int, Any]:
    """Map the columns that --raters names to their raters."""
    if isinstance(raters, Mapping):
        pairs = list(raters.items())
    else:
        pairs = [_column_and_rater(table, entry) for entry in as_list(raters)]
    found = {}
    for name, rater in pairs:
        columns = table.matching(name) or [
            column
            for column, own in enumerate(table.names)
            if fnmatchcase(own, str(name)) and column not in taken
        ]
        for column in columns or [table.find(name, "raters")]:
            if column in taken:
                raise InputError(
                    f"--raters names {quoted(name)}, a column that has another purpose"
                )
            if rater is not None or column not in found:
                found[column] = table.frame.columns[column] if rater is None else rater
    return found


def _column_and_rater(table: Table, entry: Any) -> tuple[Any, Any]:
    """Split "a_retest=a", unless a column has that very name."""
    if not isinstance(entry, str) or "=" not in entry or table.matching(entry):
        return entry, None
    column, _, rater = entry.rpartition("=")
    return column.strip(), rater.strip()


def _id_column(table: Table, options: Options, taken: set, numeric: bool) -> int | None:
    if candidates := table.candidates(ITEM, taken):
        column = table.only(candidates, ITEM)
        repeated = table.encoded(column).frequencies().max(initial=0) > 1
        if repeated and table.words[column] not in ITEM.usual:
            raise InputError(
                f"column {table.title(column)} repeats values, so it may not name the "
                "items: name the column that does with --item"
            )
        return column
    if 0 in taken or not _may_hold_other_columns(table, options):
        return None
    if is_unnamed(table.names[0]):
        return 0
    if not table.from_file and not isinstance(table.frame.index, pd.RangeIndex):
        return None
    first = table.encoded(0)
    if len(first.values) < 2 or first.frequencies().max() > 1:
        return None
    if options.raters is not None:
        return 0
    keys = [folded(value) for value in first.values[:1000]]
    in_sequence = keys in (list(range(len(keys))), list(range(1, len(keys) + 1)))
    words = all(isinstance(key, str) for key in keys)
    others = pd.Series(table.frame.iloc[:1000, 1:].to_numpy().ravel()).dropna()
    answers = {folded(value) for value in others.unique()}
    shared = sum(key in answers for key in keys)
    mostly_new = not numeric and shared * 2 < len(keys)
    if numeric and words:
        return 0
    if mostly_new and (shared == 0 or in_sequence or len(keys) > 10):
        return 0
    if mostly_new or (in_sequence and len(keys) > 2):
        raise InputError(
            f"column {table.title(0)} could number the items or hold ratings: "
            "name it with --item, or all the rater columns with --raters"
        )
    return None


def _by_row(table: Table, answered: np.ndarray) -> Column:
    """Name items after the caller's index, or number a file's rows from 1."""
    if not table.from_file:
        index = table.frame.index.to_flat_index()
        return replace(identifiers(index, from_file=False), positional=True)
    codes = np.arange(len(table.frame), dtype=np.int32)
    used = answered.max(initial=-1) + 1
    codes[used:] = MISSING
    return Column(codes, pd.RangeIndex(1, used + 1), positional=True)
